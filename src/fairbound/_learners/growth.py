"""Growing one ensemble whose multipliers are steered as it grows.

The first trees learn the label alone. The later ones go on learning it, with each row's gradient pushed by the
multipliers of its cells, and after each of them the multipliers follow the smoothed rates on the held-out rows.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fairbound._base import announce
from fairbound._data import Floats
from fairbound._learners.trees import lightgbm_module
from fairbound._rates import System

FEW_ROWS = 100  # a cell with so many held-out rows has a standard error as large as a usual bound
_PLAIN_SHARE = 0.5  # of the trees: steering from the start would bend the splits that matter most
_PATIENCE = 10  # trees without a gain on the held-out rows, after which the label has been learned
_FEWEST_STEERED = 20  # the multipliers need about so many trees to settle
_HASTE = 2  # the steered trees' rate, over the plain ones': they have two things to learn, and as long to do it
_SMOOTHING = 0.05  # of the scores' standard deviation
_PROPORTIONAL, _INTEGRAL = 4, 0.8  # the controller's gains; with the second alone, the rates ring
_REACH = 2  # in logits: a row this far from the cut-off is pushed half as hard, which spares the ranking
_LEAST_CURVATURE = 0.1  # or a push on rows that are already sure would send their leaves far off
_SETTLED = 3  # the last third of the multipliers are averaged
_WORTH_POOLING = 0.1  # the training rows are read only for cells in whose rate they would have this share

_Singles = NDArray[np.floating[Any]]  # single precision, which is LightGBM's own for gradients


class Side(NamedTuple):
    """The training or the held-out rows: LightGBM's binned copy, and each row's kind and weight."""

    data: Any
    kind: NDArray[np.intp]
    weight: Floats


class Grown(NamedTuple):
    """An ensemble, in LightGBM's text.

    Attributes:
        n_plain: How many trees came before the steering.
        training: The training rows' scores before the steering, and before its last tree.
        held_out: The held-out rows' scores before the steering, and at the end.
        target: What the steered trees took as each training row's label.
        multipliers: Where the steering settled.
    """

    text: str
    n_plain: int
    training: tuple[_Singles, _Singles]
    held_out: tuple[Floats, Floats]
    target: _Singles
    multipliers: Floats


def grow(settings: dict[str, Any], n_trees: int, sides: tuple[Side, Side], system: System, price: Floats) -> Grown:
    """Grow at most ``n_trees``. ``price`` is that of an error on each kind of row, and is about 1."""
    training, held_out = sides
    booster = lightgbm_module().Booster(settings, training.data)
    booster.add_valid(held_out.data, "held out")
    unfavourable = (~system.cells.kinds.favourable[held_out.kind]).astype(np.float32)
    weight = (held_out.weight * price[held_out.kind]).astype(np.float32)
    learned = _grow_plain(booster, max(1, round(_PLAIN_SHARE * n_trees)), unfavourable, weight)
    n_plain = booster.current_iteration()
    booster.reset_parameter({"learning_rate": min(_HASTE * settings["learning_rate"], 1)})
    steering = _Steering(booster, sides, system, price, learned)
    for _ in range(min(n_trees - n_plain, max(n_plain, _FEWEST_STEERED))):
        announce("Training")
        if booster.update(fobj=steering.objective):
            break
    settled = np.mean(steering.trail[-len(steering.trail) // _SETTLED :], axis=0)
    (first, held_first), ends = steering.first, (steering.latest, _held_out(booster))
    return Grown(booster.model_to_string(), n_plain, (first, ends[0]), (held_first, ends[1]), steering.target, settled)


def _grow_plain(booster: Any, n_trees: int, unfavourable: _Singles, weight: _Singles) -> bool:
    """Whether the label was learned before the trees ran out.

    It ends on a change to the trees, since LightGBM would otherwise show these chances again as the raw scores.
    """
    losses: list[float] = []
    booster.update()
    for _ in range(n_trees - 1):
        announce("Training")
        right = np.abs(_held_out(booster).astype(np.float32) - unfavourable)
        losses.append(-float(weight @ np.log(right + np.finfo(np.float32).tiny)))
        if len(losses) - np.argmin(losses) > _PATIENCE:
            for _ in range(_PATIENCE):
                booster.rollback_one_iter()
            return True
        if booster.update():  # nothing is left to split
            return True
    return False


def _held_out(booster: Any) -> Floats:
    """The held-out rows' chances, or their raw scores once the objective is ours. Only a metric is shown them."""
    shown: list[Floats] = []

    def metric(scores: Floats, _: Any) -> list[Any]:
        shown.append(scores.copy())
        return []

    booster.eval_valid(metric)
    return shown[0]


class _Steering:
    """A proportional and integral controller of the multipliers, as LightGBM's objective.

    A small cell's held-out rate is mostly noise, so its training rows have a say in the rate that is steered.
    """

    first: tuple[_Singles, Floats]
    latest: _Singles
    target: _Singles

    def __init__(self, booster: Any, sides: tuple[Side, Side], system: System, price: Floats, learned: bool) -> None:
        self.booster, (self.training, self.held_out), self.system, self.learned = booster, sides, system, learned
        self.member, kinds = system.cells.member, system.cells.kinds
        own, other = (self.member @ np.bincount(side.kind, side.weight, len(kinds)) for side in sides[::-1])
        rows = self.member @ np.bincount(self.held_out.kind, minlength=len(kinds))
        self.say = FEW_ROWS / (FEW_ROWS + rows)  # of a training row, beside a held-out one
        self.say[self.say < _WORTH_POOLING] = 0
        self.pooled = np.flatnonzero((self.say @ self.member)[self.training.kind])
        self.total, self.size = own + self.say * other, own / self.held_out.weight.sum()
        group = np.bincount(kinds.group[self.held_out.kind], self.held_out.weight, kinds.n_groups)
        self.leverage = group.sum() / (system.cells.groups @ group)  # about how far a multiplier moves its rate
        self.integral, self.trail = np.zeros(len(rows)), list[Floats]()
        self.weight = self.training.weight.astype(np.float32)
        self.priced = self.weight * price.astype(np.float32)[self.training.kind]
        self.target = kinds.favourable[self.training.kind].astype(np.float32)

    def objective(self, scores: Floats, _: Any) -> tuple[_Singles, _Singles]:
        """Each training row's gradient and curvature."""
        self.latest, held_out = scores.astype(np.float32), _held_out(self.booster)
        chance = _squashed(self.latest)
        if not self.trail:
            self.first = self.latest, held_out
            self.target = chance if self.learned else self.target  # more of the label would only be overfitted
        self.trail.append(self._multipliers(held_out.astype(np.float32)))
        push = self.weight * (self.trail[-1] / self.size @ self.member / 2).astype(np.float32)[self.training.kind]
        gradient = self.priced * (chance - self.target) + push / (1 + (self.latest / _REACH) ** 2)
        return gradient, self.priced * np.maximum(chance * (1 - chance), _LEAST_CURVATURE)

    def _multipliers(self, held_out: _Singles) -> Floats:
        """The multipliers that would bring the smoothed rates inside the bound."""
        width = float(_SMOOTHING * held_out.std()) or 1

        def smoothed(side: Side, scores: _Singles, rows: Any) -> Floats:
            weight = side.weight[rows] * _squashed(scores[rows] / width)
            return self.member @ np.bincount(side.kind[rows], weight, self.member.shape[1])

        accepted = smoothed(self.held_out, held_out, ...) + self.say * smoothed(self.training, self.latest, self.pooled)
        multipliers, self.integral = (
            self.system.nearest(accepted / self.total + pull * self.integral, np.diag(np.sqrt(pull)))[1]
            for pull in (self.leverage / _PROPORTIONAL, self.leverage / _INTEGRAL)
        )
        return multipliers


def _squashed(scores: _Singles) -> _Singles:
    """`expit`, several times as fast in single precision."""
    return (1 + np.tanh(scores / 2)) / 2
