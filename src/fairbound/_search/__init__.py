"""Finding the most accurate model whose exact rates meet linear constraints. See contributing/training-method.md."""

from fairbound._search.constrained_problem import ConstrainedProblem, Constraints
from fairbound._search.evaluation import EvaluatedRule, ValidationSet, evaluate_for_intervals, evaluate_rules
from fairbound._search.margins import estimates_near, solve_path_with_margins, solve_with_margin
from fairbound._search.prepared import PreparedOracle
from fairbound._search.search import Search, tightening
from fairbound._search.solve import Solution, solve, solve_path
