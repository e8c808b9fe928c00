"""Any scikit-learn classifier as a learner, made fair by *adjust* or by *refit*."""

from dataclasses import replace
from functools import partial
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray
from sklearn.pipeline import Pipeline

from fairbound._base import check_choice
from fairbound._data import Blocks, by_kind, renumbered
from fairbound._learners.adjust import classes_of, prepare_adjust
from fairbound._learners.learner import BLIND, STEERED, Learner, Prepared, Task
from fairbound._learners.linear import Linear
from fairbound._learners.membership import fit_memberships
from fairbound._learners.outside import (
    Predictor,
    Trainer,
    has_frozen_part,
    has_frozen_predictor,
    is_frozen,
    is_monotone,
)
from fairbound._learners.refit import RefitFamily

HELD_OUT_SHARE = 0.25  # enough rows to land a bound on, while the estimator loses little by their absence
_RARE_ROWS, _RARE_PART = 400, 0.02  # a rare group has fewer rows, and with all rarer ones at most this part of them
_RARE_SHARE = 2 / 3  # held out of a rare group; the rest still shows what its members look like

_MODELLED = (
    "The sensitive attribute was used in training, to count the groups' rates and to fit a model of group "
    f"membership from the features. That model is part of this one, and so of every decision. {BLIND}"
)
_NOT_MONOTONE = (
    "The estimator has monotone constraints, and strategy='adjust' would break them, because it adds a model of the "
    "groups to the score. Use strategy='refit'{}, which keeps them. If the decisions need not be monotone, remove the "
    "constraints from the estimator's parameters."
)


class Outside(Learner):
    """Flexible estimators are far fairer on their own training rows than on new ones, so the bound is counted on
    rows held out from them."""

    reads_table: ClassVar = False

    def __init__(self, estimator: Any, strategy: str) -> None:
        self.estimator, self.strategy = estimator, strategy

    def prepare(self, task: Task) -> Prepared:
        estimator, population, kinds = self.estimator, task.population, task.cells.kinds
        order = np.array([1 - population.favourable, population.favourable])  # unfavourable first
        labels, frozen = population.class_array[order], is_frozen(estimator)
        fixed = frozen or has_frozen_predictor(estimator)
        if fixed and self.strategy == "refit":
            raise ValueError(
                "A frozen estimator cannot be trained again, alone or inside another. Use strategy='adjust', or give "
                "it unfrozen."
            )
        fitting, counted = (task.intake, task.intake) if frozen else task.intake.divide(hold_out(task))
        (training,), (held_out,) = fitting.rows.parts, counted.rows.parts
        coded = labels.dtype.kind == "i" and np.array_equal(labels, order)
        learn = Trainer(estimator, [labels] if fixed or coded else [labels, order], task.seed)
        outcome = (
            Predictor.of(estimator, labels.tolist()) if frozen else learn(training, kinds.favourable[training.kind])
        )
        if self.strategy == "adjust" and is_monotone(outcome.estimator):
            raise ValueError(_NOT_MONOTONE.format(" with the estimator unfrozen" * fixed))
        classes = classes_of(task.cells, task.means)
        memberships = fit_memberships(outcome, None if fixed else learn, fitting, classes, task.seed, frozen)
        adjust = prepare_adjust(outcome, tuple(memberships), held_out, classes)
        prepared = Prepared(adjust, counted, "held_out", _MODELLED, has_frozen_part(estimator))
        if self.strategy == "refit":
            return replace(
                prepared, family=RefitFamily(learn, training, held_out, kinds, adjust), sensitive_use=STEERED
            )
        return prepared


def hold_out(task: Task) -> Blocks[NDArray[np.bool_]]:
    """Which rows to count the bound on, and not to train on.

    More of a rare group's rows are held out: the estimator hardly misses them, and the group's rate is less noisy.
    """
    kinds, alike = task.sorts.kinds, task.sorts.strata_kind
    group = task.sorts.group[kinds.group]
    rows = np.bincount(group[task.intake.kind], minlength=len(task.population.groups))
    rare = (rows < _RARE_ROWS) & ((rows[None] <= rows[:, None]) @ rows <= _RARE_PART * rows.sum())
    shares = np.zeros(alike.max() + 1)
    shares[alike] = np.where(rare & (not task.population.estimated), _RARE_SHARE, HELD_OUT_SHARE)[group]
    picks = replace(task.intake, rows=task.intake.rows.map(renumbered, alike)).pick(partial(by_kind, shares), task.seed)
    if len(np.unique(kinds.favourable[task.intake.kind[~np.concatenate(picks.parts)]])) < 2:
        raise ValueError(
            "Once a quarter of the rows is held out, only one class is left to train the estimator on. "
            "Give more rows of the rarer label, or use Linear, which needs no held-out rows."
        )
    return picks


def as_learner(estimator: Any, strategy: str) -> Learner:
    """The learner that a user's ``estimator`` stands for."""
    check_choice("strategy", strategy, ("adjust", "refit"))
    if estimator is None or isinstance(estimator, Learner):
        if strategy not in (learner := estimator or Linear()).strategies:
            raise ValueError(f"strategy={strategy!r} is for outside estimators. Leave it out with {learner!r}.")
        return learner
    if isinstance(estimator, type) or not hasattr(estimator, "fit"):
        raise ValueError(f"estimator must be Linear(), Kernel(), Boosted() or a classifier object, not {estimator!r}.")
    if isinstance(estimator, Pipeline) and isinstance(estimator[-1], Learner):
        raise ValueError(
            f"{type(estimator[-1]).__name__} cannot end a Pipeline. Give it alone, since it encodes the columns "
            "itself, or end the Pipeline with a scikit-learn classifier such as LogisticRegression."
        )
    return Outside(estimator, strategy)
