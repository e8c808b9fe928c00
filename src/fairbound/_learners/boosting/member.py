"""One ensemble while it grows: LightGBM's booster, and the gradients that it is given."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple, Protocol

import numpy as np

from fairbound._data import Floats
from fairbound._learners.boosting.controller import BinnedRows, ControlStep, ScoredRows, Singles, sigmoid
from fairbound._learners.trees.lightgbm_trees import lightgbm_module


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


class Growing(Protocol):
    """All that the loop asks of an ensemble, wherever its rows are."""

    def grow(self) -> bool:
        """Add a plain tree. The result is true if nothing was left to split."""

    def roll_back(self, n_trees: int) -> None:
        """Remove the last trees."""

    def start_penalised(self, settings: dict[str, Any], learned: bool) -> int:
        """End the plain trees, which may have ``learned`` the label in full, and return their number."""

    def grow_penalised(self, steps: list[ControlStep]) -> bool:
        """As `grow`, with the penalty at each threshold."""

    def training_scores(self) -> Singles: ...

    def validation_scores(self) -> Floats: ...

    def validation_loss(self) -> float: ...

    def finished(self, settled: list[ControlStep]) -> Ensemble: ...


NewMember = Callable[[dict[str, Any], Split, Floats, float], Growing]
"""Starts an ensemble, given the arguments of `Member`."""


def shown_scores(evaluate: Callable[..., Any]) -> list[Floats]:
    """Each data set's probabilities, or raw scores under a custom objective. LightGBM shows them only to a metric."""
    shown: list[Floats] = []

    def metric(scores: Floats, _: Any) -> list[Any]:
        shown.append(scores.copy())
        return []

    evaluate(metric)
    return shown


class Member:
    """An ensemble that grows on rows in this process."""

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

    def grow(self) -> bool:
        return self.booster.update()

    def roll_back(self, n_trees: int) -> None:
        for _ in range(n_trees):
            self.booster.rollback_one_iter()

    def training_scores(self) -> Singles:
        return shown_scores(self.booster.eval_train)[0].astype(np.float32)

    def validation_scores(self) -> Floats:
        return shown_scores(self.booster.eval_valid)[0]

    def validation_loss(self) -> float:
        right = np.abs(self.validation_scores() - self.unfavourable)
        return -float(self.validation_price @ np.log(right + np.finfo(np.float32).tiny))

    def start_penalised(self, settings: dict[str, Any], learned: bool) -> int:
        self.n_plain = self.booster.current_iteration()
        self.booster.reset_parameter(settings | {"objective": "none"})
        self.first = self.training_scores(), self.validation_scores()
        if learned:  # more of the label would only be overfitted
            self.target = sigmoid(shown_scores(self.booster.eval_train)[0].astype(np.float32))
        return self.n_plain

    def grow_penalised(self, steps: list[ControlStep]) -> bool:
        return self.booster.update(fobj=partial(self._objective, steps))

    def typical(self, own: ScoredRows) -> ScoredRows:
        """The rows that stand for the whole training set, given those that this member trains on."""
        return own

    def _objective(self, steps: list[ControlStep], scores: Floats, _: Any) -> tuple[Singles, Singles]:
        """Each training row's gradient and curvature, from the label's loss and the penalty at each threshold."""
        own = ScoredRows(scores.astype(np.float32), self.code, self.weight)
        typical, probability = self.typical(own), sigmoid(own.scores)
        self.latest, gradient = typical.scores, self.priced * (probability - self.target)
        for step in steps:
            gradient += step.gradient(own, typical)
        return gradient, self.priced * np.maximum(probability * (1 - probability), self.least_curvature)

    def finished(self, settled: list[ControlStep]) -> Ensemble:
        training, validation = (self.first[0], self.latest), (self.first[1], self.validation_scores())
        return Ensemble(self.booster.model_to_string(), self.n_plain, training, validation, self.target, settled)
