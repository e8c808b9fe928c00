"""Newton's method on the Lagrange multipliers, until the exact rates are close to the constraints.

For multipliers m, shape (n_rates,), the oracle minimises the costs ``error + m @ jacobian``. Its response and the
smoothed decisions give the sensitivity ``S = -d rates / d m``, shape (n_rates, n_rates). A step linearises the rates
as ``r(m') = r - S (m' - m)``, and takes the multipliers m' of the projection of ``r(0)`` onto the constraints, in the
metric ``S^-1``. Those satisfy the optimality (KKT) conditions of the linearised problem.
"""

from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from fairbound._base import announce
from fairbound._data import Floats
from fairbound._learners import Costs, Fit, Oracle, Rule
from fairbound._rates import Counts
from fairbound._search.constrained_problem import ConstrainedProblem
from fairbound._search.line_search import max_rounds
from fairbound._search.ties import rounded
from fairbound._search.working_set import Decisions, acceptance_gradient, count_decisions

_MAX_STEPS = 16  # Newton's method needs a handful where it works at all
_MAX_FAILURES = 4, 1  # with few rates and with hundreds; after so many, the augmented Lagrangian does better
_LONGEST_STEP = 0.5  # in the 1-norm of the multipliers, on a scale where all errors together cost 1
LOOSE, TIGHT = 0.012, 0.004  # residuals that line searches can make up, and that they make up at almost no cost
_WORKING_SET_USE = 0.1  # the largest share of its working set that the line search should have to flip
_LARGE_DATA_FACTOR = 2.5  # on data large enough to sample, the exact rates follow the linearisation this much further
_COARSEST = 0.02  # the most that one small group adds to the tolerance
_EIGENVALUE_FLOOR = 1e-4, 1e-12  # relative to the largest, and absolute; they keep every step finite


@dataclass(frozen=True, eq=False)
class Iterate:
    """The oracle's fit at some multipliers, and its decisions on the validation set."""

    multipliers: Floats
    fit: Fit
    decisions: Decisions
    jacobian: Floats

    @property
    def counts(self) -> Counts:
        return self.decisions.counts

    @property
    def rule(self) -> Rule:
        return self.fit.rule(self.fit.coef)

    @property
    def is_bounded(self) -> bool:
        """Whether any coefficient has a lower bound, as those of monotone trees do."""
        return bool(np.isfinite(self.fit.lowest).any())

    @cached_property
    def response(self) -> Floats:
        """``d coef / d multipliers``, shape (n_coef, n_rates). It has no columns if the oracle cannot tell."""
        return self.fit.response(self.jacobian.T)

    @cached_property
    def bias(self) -> Floats:
        """How much higher the rates are expected to be on new rows, shape (n_rates,)."""
        return self.jacobian @ self.fit.bias(0) if self.fit.bias else np.zeros(len(self.jacobian))

    @cached_property
    def surrogate(self) -> "Iterate":
        """The iterate of the fit's surrogate, if it has one."""
        if (fit := self.fit.surrogate) is None:
            return self
        return Iterate(self.multipliers, fit, count_decisions(fit.rows, fit.scores, self.counts.coding), self.jacobian)

    @cached_property
    def sensitivity_root(self) -> Floats:
        """R such that ``R @ R.T`` is the sensitivity, made symmetric and positive definite."""
        own, n_codes = self.surrogate, self.jacobian.shape[1]
        gradient = own.fit.rows.sum(acceptance_gradient, own.fit.scores, own.decisions.bandwidth, n_codes)
        sensitivity = -self.jacobian @ gradient.T @ own.response
        values, vectors = np.linalg.eigh((sensitivity + sensitivity.T) / 2)
        relative, absolute = _EIGENVALUE_FLOOR
        return vectors * np.sqrt(np.maximum(np.abs(values), relative * np.abs(values).max() + absolute))


def fit_at(
    oracle: Oracle, problem: ConstrainedProblem, multipliers: Floats, start: Iterate | None = None, cancel: bool = True
) -> Iterate:
    """Call the oracle at some multipliers, and count its decisions."""
    costs = Costs(problem.error, multipliers @ problem.jacobian, cancel)
    if start is None or not start.response.size:
        fit = oracle.fit(costs)
    else:
        fit = oracle.fit(costs, start.fit, start.response @ (multipliers - start.multipliers))
    return Iterate(multipliers, fit, count_decisions(fit.rows, fit.scores, problem.coding), problem.jacobian)


def residual(problem: ConstrainedProblem, at: Iterate) -> float:
    """The KKT residual in rates: the total violation, plus the mean slack of the rates, weighted by ``|m|``."""
    up, down = problem.system.room(problem.rates(at.counts))
    slack, size = np.maximum(np.where(at.multipliers > 0, up, down), 0), np.abs(at.multipliers)
    return rounded(problem.violation(at.counts).sum() + (size @ slack / size.sum() if size.any() else 0))


def has_converged(problem: ConstrainedProblem, at: Iterate, tolerance: float) -> bool:
    """Whether the line search can take over. No rate can be placed more finely than by one row of its group."""
    n_rows, cells = at.decisions.n_rows, problem.cells
    tolerance = min(tolerance, _WORKING_SET_USE * at.decisions.working_set_size / n_rows)
    tolerance *= _LARGE_DATA_FACTOR if at.fit.sample else 1
    sizes = cells.within @ problem.weight[: len(cells.coding)] * max(1, n_rows / problem.weight.sum())
    return residual(problem, at) <= tolerance * np.sqrt(len(cells) / 2) + np.minimum(1 / sizes, _COARSEST).sum()


def dual_newton(
    oracle: Oracle, problem: ConstrainedProblem, start: Iterate, tolerance: float, cancel: bool = True
) -> list[Iterate]:
    """All the iterates, with the smallest residual first. After a step that does not lower it, the next is halved."""
    best, iterates, damping, failures = start, [start], 1.0, 0
    for _ in range(_MAX_STEPS):
        if has_converged(problem, best, tolerance) or failures >= _MAX_FAILURES[not max_rounds(problem)]:
            break
        announce("Searching")
        step = _sample_step(problem, start, tolerance, cancel) if len(iterates) == 1 else None
        if step is None:
            step = _newton_step(problem, best, damping)
        iterates.append(fit_at(oracle, problem, best.multipliers + step, best, cancel))
        if residual(problem, iterates[-1]) < residual(problem, best):
            best, damping = iterates[-1], min(1, 1.5 * damping)
        else:
            damping, failures = damping / 2, failures + 1
    iterates.reverse()  # of equal residuals, the latest comes first
    return sorted(iterates, key=partial(residual, problem))


def _sample_step(problem: ConstrainedProblem, start: Iterate, tolerance: float, cancel: bool) -> Floats | None:
    """On large data, the step to the multipliers that solve the problem on the oracle's sample."""
    if start.fit.sample is None or has_converged(problem, start.surrogate, tolerance):
        return None
    return dual_newton(start.fit.sample, problem, start.surrogate, tolerance, cancel)[0].multipliers - start.multipliers


def _newton_step(problem: ConstrainedProblem, at: Iterate, damping: float) -> Floats:
    root = at.sensitivity_root
    at_zero = problem.rates(at.counts) + root @ (root.T @ at.multipliers)
    step = problem.system.nearest(at_zero, root)[1] - at.multipliers
    return step * (damping * min(1, _LONGEST_STEP / (np.abs(step).sum() or 1)))
