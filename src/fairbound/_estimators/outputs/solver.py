"""Finding the cheapest correction that meets some constraints, by sequential quadratic programming.

With the coefficients c, the cost is about ``c' H c / 2`` and the rates are about ``r + J (c - c_now)``. Only H and J
are smoothed: r is counted exactly, with the true groups. In the coordinates ``H^(1/2) c``, each step solves a
least-distance problem (`System.nearest`).
"""

from dataclasses import replace

import numpy as np

from fairbound._data import Floats
from fairbound._estimators.outputs.estimates import OutputEstimates
from fairbound._estimators.outputs.rule import Correction
from fairbound._estimators.outputs.tuning import Rows, centred
from fairbound._rates import Margin, System, calibrated_margin
from fairbound._rates.new_data.margin import SUPPORTED, USUAL_Z

_MOST_STEPS, _MOST_REPAIRS = 25, 40
_SETTLED = 0.03  # of a rate's largest standard error: a step that moves no rate further is the last
_SMALL_STEP = 0.5  # in the same units: after a step that moves no rate further, the derivatives are used again
_DAMPING = 0.6  # Kesten's rule: the steps shrink by this factor whenever one turns back on the last
_SOFTNESS = 0.03  # the relative speed of slack variables, which spare the rates that only a huge step could move
_COLLINEAR = 1e-8  # of the largest curvature; a weaker direction is left alone
_LENGTHS = 1.0, 0.5, 2.0, 0.25  # of a repair's step, which are tried in this order
_FURTHER = np.array([0, 0.2, 0.5])  # standard errors that are added in turn to a margin that falls short
_DISAPPOINTING, _LEAST_GAIN = 0.89, 0.01  # a lower probability is worth another solve, if that promises this gain


def system_of(rows: Rows, margin: Margin | None = None) -> System:
    """The constraints on the rates of all the bounded outputs, flattened."""
    n_outputs, n_cells = rows.totals[rows.bounded].shape
    limits = (
        limit._replace(high=limit.high + at * n_cells, low=limit.low + at * n_cells)
        for at in range(n_outputs)
        for limit in (margin.at_threshold(at, rows.cells) if margin else rows.searched_bound.system(rows.cells)).limits
    )
    return System(rows.cells.repeated(n_outputs), tuple(limits))


def approach(rows: Rows, system: System, correction: Correction) -> Correction:
    """About the cheapest correction that meets the constraints. It may still break them by a few rows."""
    damping, last, errors = 1.0, None, 0.5 / np.sqrt(rows.sizes[rows.bounded].ravel())
    for _ in range(_MOST_STEPS):
        if last is None or damping * np.abs(last).max() > _SMALL_STEP:
            jacobian, root = _linearised(rows, correction)
        rates = _rates(rows, correction)
        coef = np.linalg.lstsq(rows.basis, correction.coef.T)[0].T.ravel()
        step = _nearest(system, rates - jacobian @ coef, jacobian, root) - coef
        change = jacobian @ step / errors
        damping *= _DAMPING if last is not None and change @ last < 0 else 1
        correction, last = _moved(rows, correction, damping * step), change
        if damping * np.abs(change).max() < _SETTLED:
            break
    return correction


def repair(rows: Rows, correction: Correction) -> Correction | None:
    """A nearby correction whose exact rates meet the bound, by projections that aim ever further inside it."""
    system, one_row = system_of(rows), 1 / rows.sizes[rows.bounded].ravel()

    def violation(own: Correction) -> float:
        return round(float(system.violation(_rates(rows, own)).sum()), 10)

    for attempt in range(_MOST_REPAIRS):
        if rows.meets_bound(correction):
            return correction
        step = _nearest(
            system, _rates(rows, correction), *_linearised(rows, correction), inset=0.25 * (1 + attempt) * one_row
        )
        correction = min((_moved(rows, correction, length * step) for length in _LENGTHS), key=violation)
    return None


def solve(rows: Rows, margin: Margin | None, start: Correction | None = None) -> Correction | None:
    """A correction that meets the bound exactly and about keeps a margin. None if even a constant breaks the bound."""
    system, starts = system_of(rows, margin), list(rows.starts())
    if rows.meets_bound(free := starts[0]) and system.admits(_rates(rows, free)):
        return free
    near = free
    for each in [start or free, *starts[1:]] if rows.is_attainable else []:
        if found := repair(rows, near := approach(rows, system, each)):
            return found
    return next(filter(rows.meets_bound, [*rows.towards_constant(near), rows.constant(near)]), None)


def estimates_near(rows: Rows, z: float = USUAL_Z) -> tuple[OutputEstimates, Correction]:
    """A correction that is near the margin of ``z``, and the estimates to calibrate a margin with."""
    near = next(rows.starts())
    for _ in range(1 if rows.out_of_fold is None else 2):  # the bias grows with the correction
        margin = Margin(rows.searched_bound, rows.estimates(near).only(rows.bounded), z)
        near = approach(rows, system_of(rows, margin), near)
    return _moved_outwards(rows, near), near


def solve_with_margin(rows: Rows) -> Correction | None:
    """Calibrate the margin near the solution, solve, and try larger margins if the forecast is worse than expected."""
    bound, (near, start) = rows.searched_bound, estimates_near(rows)
    if (found := solve(rows, calibrated_margin(bound, near), start)) is None:
        return None
    if (probability := rows.estimates(found).only(rows.bounded).probability(bound)) >= _DISAPPOINTING:
        return found
    margin = calibrated_margin(bound, _moved_outwards(rows, found))
    for z in margin.z + _FURTHER:
        if (margin := replace(margin, z=z)).probability() < max(probability + _LEAST_GAIN, SUPPORTED):
            continue
        other = solve(rows, margin, found) or found
        if (better := rows.estimates(other).only(rows.bounded).probability(bound)) > probability:
            found, probability = other, better
        if probability >= _DISAPPOINTING:
            break
    return found


def _moved_outwards(rows: Rows, correction: Correction) -> OutputEstimates:
    """Each rate is moved up to a standard error towards its unconstrained value, so that it binds at any margin."""
    own, free = rows.estimates(correction), rows.rates(rows.decisions(next(rows.starts())))
    pull = centred(free - own.rates, own.sizes)
    return replace(own, rates=own.rates + np.clip(pull, -own.errors, own.errors)).only(rows.bounded)


def _rates(rows: Rows, correction: Correction) -> Floats:
    return rows.rates(rows.decisions(correction))[rows.bounded].ravel()


def _linearised(rows: Rows, correction: Correction) -> tuple[Floats, Floats]:
    """The Jacobian of the bounded rates, and ``H^(-1/2)`` with shape (n_coef, n_directions)."""
    jacobian, hessian = rows.derivatives(correction)
    curvatures, axes = np.linalg.eigh(hessian)
    kept = curvatures > _COLLINEAR * curvatures.max()
    return jacobian[rows.bounded].reshape(-1, len(hessian)), axes[:, kept] / np.sqrt(curvatures[kept])


def _nearest(system: System, rates: Floats, jacobian: Floats, root: Floats, inset: Floats | float = 0) -> Floats:
    effect = jacobian @ root
    slack = _SOFTNESS * np.sqrt(np.sum(effect**2, axis=1) + 1e-3 * np.mean(effect**2) * effect.shape[1])
    return root @ system.nearest(rates, np.hstack([effect, np.diag(slack)]), inset)[0][: root.shape[1]]


def _moved(rows: Rows, correction: Correction, step: Floats) -> Correction:
    """After a step, which is shortened if it would change some row's score by more than the scores' scale."""
    change = step.reshape(len(correction.coef), -1) @ rows.basis.T
    reach = np.abs(correction.factors(rows.base) * (rows.groups @ change.T)).max() / rows.scale
    return replace(correction, coef=correction.coef + change / max(reach, 1))
