"""Gradient boosting on the Lagrangian, with the multipliers updated after each tree.

The first trees are *plain*: they learn the label alone. For the *penalised* trees that follow, the gradient of row i is
``cost_i (sigmoid(f_i) - target_i) + penalty_i K(f_i - threshold)``, where K is a bell-shaped kernel. A `Controller`
sets the penalty from the smoothed rates on the validation set.

With cross-fitting, there is an ensemble for each fold. They grow side by side, and one controller sees all the folds.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from fairbound._base import announce
from fairbound._data import Floats
from fairbound._learners.boosting.controller import BinnedRows, Controller, ControlStep, Singles, sigmoid
from fairbound._learners.trees.lightgbm_trees import lightgbm_module
from fairbound._rates import Bound, System

_PLAIN_SHARE = 0.5  # of the trees: a penalty from the start would distort the splits that matter most
_PATIENCE = 10  # trees without a gain on the validation set, after which the label has been learned
_FEWEST_PENALISED = 20  # the multipliers need about so many trees to settle
_RATE_FACTOR = 2  # the penalised trees' learning rate is this much higher, since they learn two things
_LEAST_CURVATURE = 0.1  # or a penalty on rows with extreme scores would give their leaves huge values
_FOLD_SPEED = 2  # a fold's ensemble takes this many times fewer and longer steps, since the mean of three is smoother
# A fold's penalised trees have a further ridge penalty and few leaves. They would otherwise memorise the members of
# small groups, and the final model must meet the bound on those rows too.
_FOLD_RIDGE, _FOLD_LEAVES = 30, 16
_FOLD_LEAST_CURVATURE = 0.04  # lower, because that ridge penalty also keeps the leaves' values in check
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


class Split(NamedTuple):
    """The rows of one ensemble."""

    training: BinnedRows
    validation: BinnedRows


def boost(
    settings: dict[str, Any],
    n_trees: int,
    splits: list[Split],
    bound: Bound,
    system: System,
    error: Floats,
) -> list[Ensemble]:
    """Grow an ensemble for each split, towards the ``system`` at each of the bound's thresholds.

    ``error``, shape (n_codes,), is the cost of accepting a row: about 1 or -1.
    """
    penalised, least_curvature = {}, _LEAST_CURVATURE
    if len(splits) > 1:
        settings = settings | {"learning_rate": min(_FOLD_SPEED * settings["learning_rate"], 1)}
        n_trees = max(n_trees // _FOLD_SPEED, 2)
        penalised["reg_lambda"] = settings["reg_lambda"] + _FOLD_RIDGE
        penalised["num_leaves"] = min(settings["num_leaves"], _FOLD_LEAVES)
        least_curvature = _FOLD_LEAST_CURVATURE
    members = [_Member(settings, split, error, least_curvature) for split in splits]
    learned = _grow_plain(members, max(1, round(_PLAIN_SHARE * n_trees)))
    penalised["learning_rate"] = min(_RATE_FACTOR * settings["learning_rate"], 1)
    for member in members:
        member.start_penalised(penalised, learned)
    n_plain = max(member.n_plain for member in members)

    # With folds, every row is in a validation set, so the controller needs no training rows.
    code = np.concatenate([each.validation.code for each in splits])
    weight = np.concatenate([each.validation.weight for each in splits])
    validation = BinnedRows(None, code, weight)
    training = splits[0].training if len(splits) == 1 else BinnedRows(None, code[:0], weight[:0])
    controllers = [
        Controller(training, validation, system, share, bound.max_selection_rate) for share in bound.fixed_shares
    ]
    history: list[list[ControlStep]] = []
    for _ in range(min(n_trees - n_plain, max(n_plain, _FEWEST_PENALISED))):
        announce("Training")
        scores = np.concatenate([member.validation_scores() for member in members], dtype=np.float32)
        own = _scores(members[0].booster.eval_train).astype(np.float32) if len(training.code) else scores[:0]
        history.append([each.step(own, scores) for each in controllers])
        if all([member.booster.update(fobj=partial(member.objective, history[-1])) for member in members]):  # noqa: C419
            break
    last = zip(*history[-len(history) // _SETTLED :], strict=True)
    settled = [ControlStep(*(np.mean(each, axis=0) for each in zip(*steps, strict=True))) for steps in last]
    return [member.finished(settled) for member in members]


def _grow_plain(members: list["_Member"], n_trees: int) -> bool:
    """Whether the label was learned before the trees ran out.

    It ends on a change to the trees, since LightGBM would otherwise show these probabilities again as the raw scores.
    """
    losses: list[float] = []
    for member in members:
        member.booster.update()
    for _ in range(n_trees - 1):
        announce("Training")
        losses.append(sum(member.validation_loss() for member in members))
        if len(losses) - np.argmin(losses) > _PATIENCE:
            for member in members * _PATIENCE:
                member.booster.rollback_one_iter()
            return True
        if any([member.booster.update() for member in members]):  # noqa: C419  (nothing is left to split)
            return True
    return False


def _scores(evaluate: Callable[..., Any]) -> Floats:
    """The probabilities, or raw scores under a custom objective. LightGBM shows them only to a metric."""
    shown: list[Floats] = []

    def metric(scores: Floats, _: Any) -> list[Any]:
        shown.append(scores.copy())
        return []

    evaluate(metric)
    return shown[0]


class _Member:
    """One ensemble while it grows."""

    n_plain: int
    first: tuple[Singles, Floats]
    latest: Singles

    def __init__(self, settings: dict[str, Any], split: Split, error: Floats, least_curvature: float) -> None:
        (training, validation), self.least_curvature = split, least_curvature
        self.booster = lightgbm_module().Booster(settings, training.data)
        self.booster.add_valid(validation.data, "held out")
        self.code, self.weight = training.code, training.weight.astype(np.float32)
        self.priced = self.weight * np.abs(error).astype(np.float32)[training.code]
        self.target: Singles = (error < 0)[training.code].astype(np.float32)
        self.unfavourable = (error >= 0)[validation.code].astype(np.float32)
        self.validation_price = (validation.weight * np.abs(error)[validation.code]).astype(np.float32)

    def validation_scores(self) -> Floats:
        return _scores(self.booster.eval_valid)

    def validation_loss(self) -> float:
        right = np.abs(self.validation_scores() - self.unfavourable)
        return -float(self.validation_price @ np.log(right + np.finfo(np.float32).tiny))

    def start_penalised(self, settings: dict[str, Any], learned: bool) -> None:
        self.n_plain = self.booster.current_iteration()
        self.booster.reset_parameter(settings | {"objective": "none"})
        self.first = _scores(self.booster.eval_train).astype(np.float32), self.validation_scores()
        self.target = sigmoid(self.first[0]) if learned else self.target  # more of the label would only be overfitted

    def objective(self, steps: list[ControlStep], scores: Floats, _: Any) -> tuple[Singles, Singles]:
        """Each training row's gradient and curvature, from the label's loss and the penalty at each threshold."""
        self.latest = scores.astype(np.float32)
        probability = sigmoid(self.latest)
        gradient = self.priced * (probability - self.target)
        for step in steps:
            gradient += step.gradient(self.latest, self.code, self.weight)
        return gradient, self.priced * np.maximum(probability * (1 - probability), self.least_curvature)

    def finished(self, settled: list[ControlStep]) -> Ensemble:
        training, validation = (self.first[0], self.latest), (self.first[1], self.validation_scores())
        return Ensemble(self.booster.model_to_string(), self.n_plain, training, validation, self.target, settled)
