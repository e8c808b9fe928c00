"""Finding the most accurate model whose exact rates meet linear constraints. docs/method.md describes the method."""

from fairbound._search.constrained_problem import ConstrainedProblem, Constraints
from fairbound._search.evaluation import EvaluatedRule, ValidationSet, evaluate_rules
from fairbound._search.prepared import PreparedOracle
from fairbound._search.search import Search, tightening
from fairbound._search.solve import Solution, solve, solve_path
