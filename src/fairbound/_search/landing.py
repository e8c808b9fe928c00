"""Landing: from where steering ends to the cheapest model found that meets the bound exactly."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from fairbound._data import Block, Blocks, Floats
from fairbound._rates import ROUNDING, Counts
from fairbound._search.gliding import glide
from fairbound._search.goal import Goal
from fairbound._search.steering import Probe, is_close
from fairbound._search.ties import NOISE, first_minimum, rounded
from fairbound._search.walking import Walk, rounds
from fairbound._search.window import Standing, open_window, stand

SMALL_TABLE = 20_000  # on fewer rows, a lucky landing gains a thousandth or more, so the search takes more care
_PATIENCE = 4, 1  # rounds without a gain that end a careful walk, on a small table and on a long one
_WINDOWS = 12  # a walk that has left so many behind is not arriving
_LEAST_PENALTY, _ABOVE_PRICE = 0.02, 1.5  # a violation must cost more than the multipliers say that it saves
_WORTH_GLIDING = 0.004  # a glide may gain less by fitting the noise of a sample
_CUT_OFFS = np.sinh(np.linspace(-4, 4, 800)) / 2  # in mean scores: fine near the model's own, and reaching any row


class Landed(NamedTuple):
    cost: float
    coef: Floats


def land(start: Probe, goal: Goal, thorough: bool, far: bool) -> Landed | None:
    """Move along the probe's responses and the intercept to meet the goal; None if no such move was found.

    A ``thorough`` landing looks further and for longer, and goes on lowering the cost once the bound is met.
    One from ``far`` glides before it walks, as does one whose walk alone did not arrive.
    """
    rows, coef, standing = start.fit.rows, start.fit.coef, start.standing
    singly = np.equal.outer(np.arange(len(coef)), [*start.fit.free, len(coef) - 1])
    directions = np.column_stack([start.response, singly])
    # They may span no more than the coefficients themselves, or be blocked by the limit on any one of those.
    if (limited := np.isfinite(start.fit.lowest).any()) or directions.shape[1] >= len(coef):
        directions = np.eye(len(coef))
    found = []
    hopeless = limited and not thorough and not goal.is_met(standing.tally)  # those limits cut a walk's lines short
    if not hopeless and (not far or goal.n_rows <= SMALL_TABLE):  # there, only exact counts show chance differences
        found = _walk(start, coef, standing, directions, goal, thorough)
    if (far and standing.tally.by_decision.all()) or not found:  # among constant decisions, slopes are mostly rounding
        found += _retreat(rows, coef, standing, goal)  # a glide from nearly constant decisions may end anywhere
        stages = list(glide(start.fit, directions, standing, goal))
        met = [Landed(goal.cost(each.tally), at) for at, each in stages if goal.is_met(each.tally)]
        found += met or [end for stage in stages for end in _retreat(rows, *stage, goal)]
        best = min(stages, key=lambda stage: expected_cost(goal, stage[1].tally, np.ones(1)))
        found += _walk(start, *best, directions, goal, thorough)
    return min(found, key=lambda end: rounded(end.cost), default=None)


def gliding_may_pay(plain: Probe, steered: Probe, goal: Goal) -> bool:
    """Whether gliding from the plain fit may end cheaper than steering did. A long table's sample tells."""
    if plain.fit.sample is None:
        return True
    glided, landed = (land(each.guide, goal, thorough=False, far=each is plain) for each in (plain, steered))
    return landed is None or (glided is not None and glided.cost < landed.cost - _WORTH_GLIDING)


def _walk(
    start: Probe, coef: Floats, standing: Standing, directions: Floats, goal: Goal, thorough: bool
) -> list[Landed]:
    """Walk from these coefficients, window after window, until the bound is met."""
    rows, size = start.fit.rows, standing.window_size // (1 if thorough else 2)
    penalty = np.full(len(goal.share), max(_ABOVE_PRICE * np.abs(start.multipliers).max(), _LEAST_PENALTY))
    for _ in range(_WINDOWS if rounds(goal) else 0):
        headroom = coef - start.fit.lowest
        window = open_window(rows, coef, directions * (headroom > ROUNDING)[:, None], standing, size)
        walk = Walk(window, goal.narrow, standing, penalty, headroom)
        walk.run(thorough * _PATIENCE[standing.n_rows > SMALL_TABLE])
        if walk.best is not None:
            return [Landed(walk.best.cost, coef + window.basis @ walk.best.t)]
        if not walk.at_edge:
            break
        coef, penalty = coef + window.basis @ walk.here.t, walk.penalty
        standing = stand(rows, rows.map(Block.scores, coef), goal.kinds)
    return []


def must_glide(goal: Goal, start: Probe) -> bool:
    """Whether a walk alone could not reach the bound from there."""
    return not is_close(goal, start, thorough=False) or not (rounds(goal) or goal.is_met(start.standing.tally))


def expected_cost(goal: Goal, tally: Counts, multipliers: Floats) -> float:
    """The cost once the worst violation is bought off at the multipliers' price, on both of its sides."""
    return rounded(goal.cost(tally) + 2 * np.abs(multipliers).max() * goal.system.violation(goal.rates(tally)).max())


def _retreat(rows: Blocks[Block], coef: Floats, standing: Standing, goal: Goal) -> list[Landed]:
    """The best move of the cut-off alone, however far. Towards either end, all rates draw together."""
    if goal.bound.is_pinned:
        return []
    cuts, table = _CUT_OFFS * standing.spread, np.vstack([goal.accepting, goal.gauge.tracks])
    sums = rows.sum(_sums_above, coef, cuts, table)
    costs = goal.cost(standing.tally.constant(False)) + sums[0]
    costs[~goal.system.admits(goal.gauge.rates(sums[1:]), NOISE)] = np.inf
    best = first_minimum(costs)
    return [Landed(costs[best], np.append(coef[:-1], coef[-1] - cuts[best]))] if costs[best] < np.inf else []


def _sums_above(block: Block, coef: Floats, cuts: Floats, table: Floats) -> Floats:
    """Each row of a table by kind, summed over the weight above each cut-off."""
    places = np.searchsorted(cuts, block.scores(coef)), block.kind
    between = sparse.coo_array((block.weight, places), (len(cuts) + 1, table.shape[1]), dtype=float) @ table.T
    return np.cumsum(between[:0:-1], axis=0)[::-1].T
