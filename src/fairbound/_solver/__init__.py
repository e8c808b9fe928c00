"""One solver for the two-sided cost-sensitive objective, over row blocks. It never hears of fairness."""

from fairbound._solver.curvature import WIDEST_FACTORED, Hessian, hessian
from fairbound._solver.losses import LOSSES, SMOOTH, logistic
from fairbound._solver.newton import Solution
from fairbound._solver.objective import Objective, Term
from fairbound._solver.solve import minimise
