"""Growing one ensemble whose multipliers are steered as it grows.

The first trees learn the label alone. The later ones go on learning it, with each row's gradient pushed by the
multipliers of its cells, and after each of them the multipliers follow the smoothed rates on the held-out rows.
"""

from typing import Any, NamedTuple

import numpy as np

from fairbound._base import announce
from fairbound._data import Floats
from fairbound._learners.control import Controller, Side, Singles, Step, squashed
from fairbound._learners.trees import lightgbm_module
from fairbound._rates import Bound, Cells

_PLAIN_SHARE = 0.5  # of the trees: steering from the start would bend the splits that matter most
_PATIENCE = 10  # trees without a gain on the held-out rows, after which the label has been learned
_FEWEST_STEERED = 20  # the multipliers need about so many trees to settle
_HASTE = 2  # the steered trees' rate, over the plain ones': they have two things to learn, and as long to do it
_LEAST_CURVATURE = 0.1  # or a push on rows that are already sure would send their leaves far off
_SETTLED = 3  # the last third of the multipliers are averaged


class Grown(NamedTuple):
    """An ensemble, in LightGBM's text.

    Attributes:
        n_plain: How many trees came before the steering.
        training: The training rows' scores before the steering, and before its last tree.
        held_out: The held-out rows' scores before the steering, and at the end.
        target: What the steered trees took as each training row's label.
        settled: Where the steering settled, at each cut-off.
    """

    text: str
    n_plain: int
    training: tuple[Singles, Singles]
    held_out: tuple[Floats, Floats]
    target: Singles
    settled: list[Step]


def grow(
    settings: dict[str, Any], n_trees: int, sides: tuple[Side, Side], bound: Bound, cells: Cells, net: Floats
) -> Grown:
    """Grow at most ``n_trees``. ``net`` is what accepting each kind of row costs, and is about 1 or -1."""
    training, held_out = sides
    booster = lightgbm_module().Booster(settings, training.data)
    booster.add_valid(held_out.data, "held out")
    unfavourable = (net >= 0)[held_out.kind].astype(np.float32)
    weight = (held_out.weight * np.abs(net)[held_out.kind]).astype(np.float32)
    learned = _grow_plain(booster, max(1, round(_PLAIN_SHARE * n_trees)), unfavourable, weight)
    n_plain = booster.current_iteration()
    booster.reset_parameter({"learning_rate": min(_HASTE * settings["learning_rate"], 1)})
    system = bound.fairness.system(cells)
    controllers = [Controller(sides, system, share, bound.max_selection_rate) for share in bound.pins]
    steering = _Steering(booster, training, controllers, net, learned)
    for _ in range(min(n_trees - n_plain, max(n_plain, _FEWEST_STEERED))):
        announce("Training")
        if booster.update(fobj=steering.objective):
            break
    last = zip(*steering.trail[-len(steering.trail) // _SETTLED :], strict=True)
    settled = [Step(*(np.mean(each, axis=0) for each in zip(*steps, strict=True))) for steps in last]
    (first, held_first), ends = steering.first, (steering.latest, _held_out(booster))
    return Grown(booster.model_to_string(), n_plain, (first, ends[0]), (held_first, ends[1]), steering.target, settled)


def _grow_plain(booster: Any, n_trees: int, unfavourable: Singles, weight: Singles) -> bool:
    """Whether the label was learned before the trees ran out.

    It ends on a change to the trees, since LightGBM would otherwise show these chances again as the raw scores.
    """
    losses: list[float] = []
    booster.update()
    for _ in range(n_trees - 1):
        announce("Training")
        right = np.abs(_held_out(booster) - unfavourable)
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
    """LightGBM's objective: the label's loss, and the controllers' pushes."""

    first: tuple[Singles, Floats]
    latest: Singles

    def __init__(self, booster: Any, training: Side, controllers: list[Controller], net: Floats, learned: bool) -> None:
        self.booster, self.controllers, self.learned, self.trail = booster, controllers, learned, list[list[Step]]()
        self.weight = training.weight.astype(np.float32)
        self.priced = self.weight * np.abs(net).astype(np.float32)[training.kind]
        self.target: Singles = (net < 0)[training.kind].astype(np.float32)

    def objective(self, scores: Floats, _: Any) -> tuple[Singles, Singles]:
        """Each training row's gradient and curvature."""
        self.latest, held_out = scores.astype(np.float32), _held_out(self.booster)
        chance = squashed(self.latest)
        if not self.trail:
            self.first = self.latest, held_out
            self.target = chance if self.learned else self.target  # more of the label would only be overfitted
        self.trail.append([each.step(self.latest, held_out.astype(np.float32)) for each in self.controllers])
        gradient = self.priced * (chance - self.target)
        for each, step in zip(self.controllers, self.trail[-1], strict=True):
            gradient += each.spread(step, self.latest, self.weight)
        return gradient, self.priced * np.maximum(chance * (1 - chance), _LEAST_CURVATURE)
