"""Gradient boosting on the Lagrangian, with the multipliers updated after each tree.

The first trees are *plain*: they learn the label alone. For the *penalised* trees that follow, the gradient of row i is
``cost_i (sigmoid(f_i) - target_i) + penalty_i K(f_i - threshold)``, where K is a bell-shaped kernel. A `Controller`
sets the penalty from the smoothed rates on the validation set.
"""

from typing import Any, NamedTuple

import numpy as np

from fairbound._base import announce
from fairbound._data import Floats
from fairbound._learners.boosting.controller import BinnedRows, Controller, ControlStep, Singles, sigmoid
from fairbound._learners.trees.lightgbm_trees import lightgbm_module
from fairbound._rates import Bound, Cells

_PLAIN_SHARE = 0.5  # of the trees: a penalty from the start would distort the splits that matter most
_PATIENCE = 10  # trees without a gain on the validation set, after which the label has been learned
_FEWEST_PENALISED = 20  # the multipliers need about so many trees to settle
_RATE_FACTOR = 2  # the penalised trees' learning rate is this much higher, since they learn two things
_LEAST_CURVATURE = 0.1  # or a penalty on rows with extreme scores would give their leaves huge values
_SETTLED = 3  # the last third of the multipliers are averaged


class Ensemble(NamedTuple):
    """An ensemble, in LightGBM's text.

    Attributes:
        n_plain: How many trees came before the penalised ones.
        training: The training rows' scores after the plain trees, and before the last tree.
        validation: The validation rows' scores after the plain trees, and at the end.
        target: What the penalised trees took as each training row's label.
        settled: The mean of the controller's last steps, at each threshold.
    """

    text: str
    n_plain: int
    training: tuple[Singles, Singles]
    validation: tuple[Floats, Floats]
    target: Singles
    settled: list[ControlStep]


def boost(
    settings: dict[str, Any],
    n_trees: int,
    training: BinnedRows,
    validation: BinnedRows,
    bound: Bound,
    cells: Cells,
    error: Floats,
) -> Ensemble:
    """Grow at most ``n_trees``. ``error``, shape (n_codes,), is the cost of accepting a row: about 1 or -1."""
    booster = lightgbm_module().Booster(settings, training.data)
    booster.add_valid(validation.data, "held out")
    unfavourable = (error >= 0)[validation.code].astype(np.float32)
    weight = (validation.weight * np.abs(error)[validation.code]).astype(np.float32)
    learned = _grow_plain(booster, max(1, round(_PLAIN_SHARE * n_trees)), unfavourable, weight)
    n_plain = booster.current_iteration()
    booster.reset_parameter({"learning_rate": min(_RATE_FACTOR * settings["learning_rate"], 1)})
    system = bound.fairness.system(cells)
    controllers = [
        Controller(training, validation, system, share, bound.max_selection_rate) for share in bound.fixed_shares
    ]
    lagrangian = _Lagrangian(booster, training, controllers, error, learned)
    for _ in range(min(n_trees - n_plain, max(n_plain, _FEWEST_PENALISED))):
        announce("Training")
        if booster.update(fobj=lagrangian.objective):
            break
    last = zip(*lagrangian.history[-len(lagrangian.history) // _SETTLED :], strict=True)
    settled = [ControlStep(*(np.mean(each, axis=0) for each in zip(*steps, strict=True))) for steps in last]
    (first, validation_first), ends = lagrangian.first, (lagrangian.latest, _validation_scores(booster))
    return Ensemble(
        booster.model_to_string(), n_plain, (first, ends[0]), (validation_first, ends[1]), lagrangian.target, settled
    )


def _grow_plain(booster: Any, n_trees: int, unfavourable: Singles, weight: Singles) -> bool:
    """Whether the label was learned before the trees ran out.

    It ends on a change to the trees, since LightGBM would otherwise show these probabilities again as the raw scores.
    """
    losses: list[float] = []
    booster.update()
    for _ in range(n_trees - 1):
        announce("Training")
        right = np.abs(_validation_scores(booster) - unfavourable)
        losses.append(-float(weight @ np.log(right + np.finfo(np.float32).tiny)))
        if len(losses) - np.argmin(losses) > _PATIENCE:
            for _ in range(_PATIENCE):
                booster.rollback_one_iter()
            return True
        if booster.update():  # nothing is left to split
            return True
    return False


def _validation_scores(booster: Any) -> Floats:
    """The validation probabilities, or raw scores under a custom objective. LightGBM shows them only to a metric."""
    shown: list[Floats] = []

    def metric(scores: Floats, _: Any) -> list[Any]:
        shown.append(scores.copy())
        return []

    booster.eval_valid(metric)
    return shown[0]


class _Lagrangian:
    """LightGBM's objective: the label's loss, and the controllers' penalties."""

    first: tuple[Singles, Floats]
    latest: Singles

    def __init__(
        self, booster: Any, training: BinnedRows, controllers: list[Controller], error: Floats, learned: bool
    ) -> None:
        self.booster, self.controllers, self.learned, self.history = (
            booster,
            controllers,
            learned,
            list[list[ControlStep]](),
        )
        self.weight = training.weight.astype(np.float32)
        self.priced = self.weight * np.abs(error).astype(np.float32)[training.code]
        self.target: Singles = (error < 0)[training.code].astype(np.float32)

    def objective(self, scores: Floats, _: Any) -> tuple[Singles, Singles]:
        """Each training row's gradient and curvature."""
        self.latest, validation = scores.astype(np.float32), _validation_scores(self.booster)
        probability = sigmoid(self.latest)
        if not self.history:
            self.first = self.latest, validation
            self.target = probability if self.learned else self.target  # more of the label would only be overfitted
        self.history.append([each.step(self.latest, validation.astype(np.float32)) for each in self.controllers])
        gradient = self.priced * (probability - self.target)
        for each, step in zip(self.controllers, self.history[-1], strict=True):
            gradient += each.gradient(step, self.latest, self.weight)
        return gradient, self.priced * np.maximum(probability * (1 - probability), _LEAST_CURVATURE)
