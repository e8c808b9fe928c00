"""Cut-offs that must select given shares: any family, with each of its fits moved to where they do.

A tier is a copy of the rows, with kinds of its own and one more feature, whose coefficient is minus its cut-off. The
rest of the search then sees one model with one cut-off, and a few more rows of the bound.
"""

from dataclasses import replace
from functools import partial
from typing import ClassVar

import numpy as np
from scipy import sparse

from fairbound._data import Block, Blocks, Floats
from fairbound._learners import Costs, Family, Fit, Rule
from fairbound._rates import FAR_FROM_PIN
from fairbound._search.goal import Goal
from fairbound._search.quantiles import cut_offs
from fairbound._search.steering import Probe
from fairbound._search.window import count_slopes, nearness

_TIERS_WORTH = 0.5  # errors at all the tiers together, beside those at the model's own cut-off
_BAND_ROWS, _LEAST_BAND = 2, 5e-4  # a walk must often pass through the band, though rows are tied
_BANDWIDTH = 0.1  # of the scores' mean distance from the cut-off
# Of a penalty on everyone, which a fixed selection rate cancels. The line search normalises its directions, so this
# remainder gives it one more to try. Without it, rounding error would decide whether that direction exists.
_REMAINDER = 1e-9
_ALL_FREE = 300  # one push cannot serve several cut-offs, so with up to so many coefficients, landing may move any


def with_tiers(goal: Goal) -> Goal:
    """The goal for a copy of the rows at each cut-off."""
    copies = len(goal.bound.pins)
    net = np.concatenate([goal.net, *[goal.net * _TIERS_WORTH / max(copies - 1, 1)] * (copies - 1)])
    return replace(goal, weight=np.tile(goal.weight, copies), net=net, n_rows=copies * goal.n_rows)


def around(goal: Goal, plain: Probe) -> Goal:
    """The goal with its band, which is as wide as the plain model's ties need, and its tolls."""
    pins, standing = goal.bound.pins, plain.standing
    near = plain.fit.rows.sum(count_slopes, plain.fit.scores, standing.bandwidth, len(goal.weight))[-1]
    near, net, accepted, weight = (
        each.reshape(len(pins), -1) for each in (near, goal.net, standing.tally.by_kind[1], goal.weight)
    )
    tolls = (near * net).sum(axis=1) / near.sum(axis=1) * [share is not None for share in pins]
    shares = accepted.sum(axis=1) / weight.sum(axis=1)
    miss = max(abs(own - share) for own, share in zip(shares, pins, strict=True) if share is not None)
    band = miss + max(_BAND_ROWS * len(pins) / goal.n_rows, _LEAST_BAND)
    return replace(goal, toll=np.repeat(tolls, near.shape[1]), band=band, ties=max(2 * band, FAR_FROM_PIN))


class Pinned:
    """A family whose cut-offs select the shares ``pins``. ``weight`` is that of each of its own kinds."""

    has_uncancelled_form: ClassVar[bool] = False

    def __init__(self, family: Family, pins: tuple[float | None, ...], weight: Floats) -> None:
        self.family, self.pins, self.weight, self.n_tiers = family, pins, weight, len(pins) - 1
        self.pinned = np.array([share is not None for share in pins])
        self._copied: tuple[Blocks[Block], Blocks[Block]] | None = None

    def fit(self, costs: Costs, start: Fit | None = None, guess: Floats | None = None) -> Fit:
        own = Costs(costs.net[: len(self.weight)], self._folded(costs.push[:, None])[:, 0], costs.cancel)
        return self._moved(self.family.fit(own, start and start.state))

    def _folded(self, pushes: Floats) -> Floats:
        """The pushes at all the cut-offs as one. At a pinned one, a push on everyone means nothing."""
        pushes = pushes.reshape(len(self.pins), len(self.weight), -1)
        level = self.weight @ pushes / self.weight.sum() * self.pinned[:, None]
        return (pushes - (1 - _REMAINDER) * level[:, None]).sum(axis=0)

    def _moved(self, fit: Fit) -> Fit:
        if self._copied is None or self._copied[0] is not fit.rows:
            self._copied = fit.rows, fit.rows.map(_copies, self.n_tiers, len(self.weight)) if self.n_tiers else fit.rows
        rows, coef = self._copied[1], self._with_cuts(fit.coef, cuts := self._cuts(fit.rows, fit.scores))
        lowest = np.insert(np.broadcast_to(fit.lowest, len(fit.coef)), [-1] * self.n_tiers, -np.inf)
        all_free = self.n_tiers and len(coef) <= _ALL_FREE and (fit.sample or fit.guide is None)
        first_free = 0 if all_free else len(fit.coef) - 1
        return Fit(
            rows,
            coef,
            rows.map(Block.scores, coef),
            partial(self._rule, fit),
            partial(self._response, fit, cuts),
            guide=fit.guide and Pinned(self.family, self.pins, self.weight)._moved(fit.guide),  # noqa: SLF001
            state=fit,
            lowest=lowest,
            free=tuple(range(first_free, len(coef) - 1)),
            settle=partial(self._settle, fit),
            sample=fit.sample and Pinned(fit.sample, self.pins, self.weight),
        )

    def _cuts(self, rows: Blocks[Block], scores: Blocks[Floats]) -> Floats:
        cuts = np.zeros(len(self.pins))
        cuts[self.pinned] = cut_offs(rows, scores, [share for share in self.pins if share is not None])
        return cuts

    def _with_cuts(self, coef: Floats, cuts: Floats) -> Floats:
        """The family's coefficients, or moves of them, with the cut-offs' own folded in."""
        return np.concatenate([coef[:-1], cuts[:1] - cuts[1:], coef[-1:] - cuts[:1]])

    def _own(self, coef: Floats) -> Floats:
        return np.append(coef[: len(coef) - 1 - self.n_tiers], coef[-1])

    def _settle(self, fit: Fit, coef: Floats) -> Floats:
        own = self._own(coef)
        return self._with_cuts(own, self._cuts(fit.rows, fit.rows.map(Block.scores, own)))

    def _rule(self, fit: Fit, coef: Floats) -> Rule:
        coef = self._settle(fit, coef)
        return replace(fit.rule(self._own(coef)), tiers=tuple((-coef[len(coef) - 1 - self.n_tiers : -1]).tolist()))

    def _response(self, fit: Fit, cuts: Floats, pushes: Floats) -> Floats:
        """Each pinned cut-off moves as the rows near it do."""
        moves = fit.response(self._folded(pushes))
        distance, total = fit.rows.sum(_distance, fit.scores, cuts[0])
        near = fit.rows.sum(_near, fit.scores, cuts, _BANDWIDTH * distance / total or 1.0)
        return self._with_cuts(moves, (near / near[-1] * self.pinned).T @ moves)


def _copies(block: Block, n_tiers: int, n_kinds: int) -> Block:
    marks = np.repeat(np.eye(n_tiers + 1)[:, 1:], len(block), axis=0)
    if sparse.issparse(block.X):
        X = sparse.hstack([sparse.vstack([block.X] * (n_tiers + 1)), sparse.csr_array(marks)], format="csr")
    else:
        X = np.hstack([np.tile(block.X, (n_tiers + 1, 1)), marks])
    kind = block.kind + n_kinds * np.arange(n_tiers + 1)[:, None]
    return Block(X, kind.ravel(), np.tile(block.weight, n_tiers + 1))


def _distance(block: Block, scores: Floats, cut: float) -> tuple[float, float]:
    return float(block.weight @ np.abs(scores - cut)), float(block.weight.sum())


def _near(block: Block, scores: Floats, cuts: Floats, bandwidth: float) -> Floats:
    return block.weighted_sum(block.weight[:, None] * nearness(scores[:, None] - cuts, bandwidth))
