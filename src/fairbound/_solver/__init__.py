"""Newton's method for a cost-sensitive convex loss on blocks of rows. It knows nothing of fairness."""

from fairbound._solver.curvature import WIDEST_FACTORED, Hessian, hessian
from fairbound._solver.losses import LOSSES, SMOOTH, Duals, logistic
from fairbound._solver.newton import Minimum
from fairbound._solver.objective import Objective, Term
from fairbound._solver.principal_axes import PrincipalAxes
from fairbound._solver.solve import Tolerance, midway, minimise
