"""Any scikit-learn classifier as a learner, made fair by *adjust* or by *refit*."""

from collections.abc import Sequence
from typing import Any, ClassVar, cast

import numpy as np
from sklearn.pipeline import Pipeline

from fairbound._base import check_choice
from fairbound._learners.adapters.adjust import MODELLED, AdjustOracle, FoldProbabilities, adjust_oracle, classes_of
from fairbound._learners.adapters.membership import fit_memberships
from fairbound._learners.adapters.predictor import (
    USE_SCORES,
    Predictor,
    Trainer,
    has_frozen_part,
    has_frozen_predictor,
    is_frozen,
    is_monotone,
)
from fairbound._learners.adapters.refit import LabelProbability, RefitOracle
from fairbound._learners.convex.linear import Linear
from fairbound._learners.learner import Learner, Prepared, Task
from fairbound._learners.postprocessing.thresholds import Thresholds
from fairbound._learners.rule import Rule

_NOT_MONOTONE = (
    "The estimator has monotone constraints, and strategy='adjust' would break them, because it adds a model of the "
    "groups to the score. Use strategy='refit'{}, which keeps them. If the decisions need not be monotone, remove the "
    "constraints from the estimator's parameters."
)


class Outside(Learner):
    """An estimator from another library."""

    reads_table: ClassVar = False

    def __init__(self, estimator: Any, strategy: str) -> None:
        self.estimator, self.strategy = estimator, strategy

    @property
    def needs_validation(self) -> bool:
        """A flexible estimator is far fairer on its own training rows than on new ones. A frozen one has seen none."""
        return not is_frozen(self.estimator)

    @property
    def can_cross_fit(self) -> bool:
        """The purpose of *refit* is to yield one ordinary model."""
        return self.needs_validation and self.strategy == "adjust"

    @property
    def can_rerank(self) -> bool:
        return self.strategy == "adjust"

    def cross_fit(self, tasks: Sequence[Task]) -> tuple[list[Prepared], FoldProbabilities]:
        members = [self.prepare(task, is_fold=True) for task in tasks]
        return members, FoldProbabilities(tuple(cast(AdjustOracle, each.oracle).features for each in members))

    @property
    def is_pretrained(self) -> bool:
        return has_frozen_part(self.estimator)

    def unconstrained(self, task: Task) -> Rule:
        return Rule(LabelProbability(self._outcome(task)[0]), np.array([1.0, 0.0]))

    @property
    def _is_fixed(self) -> bool:
        return is_frozen(self.estimator) or has_frozen_predictor(self.estimator)

    def _outcome(self, task: Task) -> tuple[Predictor, Trainer]:
        """The model of the label, and what trains further copies of the estimator."""
        estimator, population, favourable = self.estimator, task.population, task.cells.coding.favourable
        order = np.array([1 - population.favourable, population.favourable])  # unfavourable first
        labels = population.class_array[order]
        (training,), (validation,) = task.training.rows.parts, task.validation.rows.parts
        coded = labels.dtype.kind == "i" and np.array_equal(labels, order)
        learn = Trainer(estimator, [labels] if self._is_fixed or coded else [labels, order], task.seed)
        if is_frozen(estimator):
            outcome = Predictor.of(estimator, labels.tolist())
        else:
            outcome = learn(training, favourable[training.code], (validation, favourable[validation.code]))
        return outcome.centred_on(training), learn

    def prepare(self, task: Task, is_fold: bool = False) -> Prepared:
        coding, fixed, fitting = task.cells.coding, self._is_fixed, task.training
        if fixed and self.strategy == "refit":
            raise ValueError(
                "A frozen estimator cannot be trained again, alone or inside another. Use strategy='adjust', or give "
                "it unfrozen."
            )
        (training,), (validation,) = fitting.rows.parts, task.validation.rows.parts
        outcome, learn = self._outcome(task)
        if self.strategy == "adjust" and is_monotone(outcome.estimator):
            raise ValueError(_NOT_MONOTONE.format(" with the estimator unfrozen" * fixed))
        classes = classes_of(task.cells, task.means)
        memberships = fit_memberships(
            outcome, None if fixed else learn, fitting, classes, task.seed, task.held_out is None, is_fold
        )
        adjust = adjust_oracle(outcome, tuple(memberships), task.validation, classes)
        if self.strategy == "refit":
            return Prepared(RefitOracle(learn, training, validation, coding, adjust))
        return Prepared(adjust, MODELLED)


def as_learner(estimator: Any, strategy: str) -> Learner:
    """The learner that a user's ``estimator`` stands for."""
    check_choice("strategy", strategy, ("adjust", "refit", "thresholds"))
    if strategy == "thresholds":
        return Thresholds(as_learner(estimator, "adjust"))
    if estimator is None or isinstance(estimator, Learner):
        if strategy not in (learner := estimator or Linear()).strategies:
            raise ValueError(f"strategy={strategy!r} is for outside estimators. Leave it out with {learner!r}.")
        return learner
    if isinstance(estimator, type) or not hasattr(estimator, "fit"):
        raise ValueError(
            f"estimator must be Linear(), Kernel(), Boosted() or a classifier object, not {estimator!r:.80}. "
            f"{USE_SCORES}"
        )
    if not hasattr(estimator, "get_params"):
        raise ValueError(f"A {type(estimator).__name__} is not a scikit-learn estimator. {USE_SCORES}")
    if isinstance(estimator, Pipeline) and isinstance(estimator[-1], Learner):
        raise ValueError(
            f"{type(estimator[-1]).__name__} cannot end a Pipeline. Give it alone, since it encodes the columns "
            "itself, or end the Pipeline with a scikit-learn classifier such as LogisticRegression."
        )
    return Outside(estimator, strategy)
