"""A model or a column, reduced to scores and decisions that point towards the favourable label."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from fairbound._base import argument, check_choice, listing
from fairbound._choosing.models import (
    classes_of,
    deciding_part,
    guarantee_of,
    is_model,
    knows_favourable,
    own_columns,
    score_method,
    scores_of,
)
from fairbound._data import Floats, as_floats, check_length, conventional_favourable, factorize, single_column
from fairbound._data.columns import refuse_missing
from fairbound._estimators import TableClassifier
from fairbound._rates import Guarantee
from fairbound._rates.auc import auc

Mask = NDArray[np.bool_]


@dataclass(frozen=True, eq=False)
class ModelOutput:
    """One way of deciding the rows. It has scores, or decisions of its own, or both.

    Attributes:
        source: What was given.
        towards: The label that a high score and a true decision stand for.
        guaranteed: Whether it promises something at its own threshold, with that label as the favourable one.
        guarantee: A `FairClassifier`'s.
        trained_here: Whether it was trained on the very rows that it is to be compared on.
    """

    source: Literal["model", "scores", "decisions"]
    scores: Floats | None
    own: Mask | None
    towards: Any
    guaranteed: bool = False
    guarantee: Guarantee | None = None
    trained_here: bool = False

    def only(self, rows: Any) -> "ModelOutput":
        """Some of the rows, by position or by mask."""
        scores, own = (None if each is None else each[rows] for each in (self.scores, self.own))
        return replace(self, scores=scores, own=own)

    def decisions(self, rate: float | None, weight: Floats | None) -> Mask:
        """Select as near this share of the rows as can be without splitting a tie. Without a share, its own choice."""
        if self.own is not None and (rate is None or self.scores is None):
            return self.own
        assert self.scores is not None and rate is not None
        values, place = np.unique(-self.scores, return_inverse=True)
        taken = np.append(0, np.cumsum(np.bincount(place, weight, len(values))))
        return place < np.abs(taken - rate * taken[-1]).argmin()

    def auc(self, good: Mask, weight: Floats | None) -> float:
        """NaN for decisions, which rank no one."""
        return np.nan if self.scores is None else auc(self.scores, good, weight)


def asked(value: Any, X: Any, sensitive_features: Any = None) -> Any:
    """A model's answers for some rows, as a `ModelOutput`. Anything else is left as it is."""
    if not is_model(value):
        return value
    classes, inner = classes_of(value), deciding_part(value)
    if X is None:
        raise ValueError("A model needs the features. Give X, or give its scores as a column.")
    groups = {}
    if isinstance(inner, TableClassifier) and inner.fitted_.reads_groups:
        groups = {} if inner.fitted_.schema.sensitive else {"sensitive_features": sensitive_features}
    else:
        X = own_columns(value, X)
    towards = getattr(inner, "favourable_", classes[1])
    scores = scores_of(value, X, towards, **groups) if score_method(value) else None
    own = np.asarray(value.predict(X, **groups)).ravel() == towards
    return ModelOutput("model", scores, own, towards, knows_favourable(inner), guarantee_of(value))


def of_rows(name: str, value: Any, rows: Any, other: str, n_rows: int) -> Any:
    """Some rows of a column, or of a model that has been `asked`, which must have as many as the ``other``."""
    if isinstance(value, ModelOutput):
        check_length(f"The answer of {name!r}", len(value.decisions(None, None)), other, n_rows)
        return value.only(rows)
    if isinstance(value, str) or not hasattr(value, "__len__"):
        raise ValueError(
            f"{name!r} must be a fitted classifier, or a column of scores or decisions: got {value!r:.60}."
        )
    column = single_column(value, name)
    check_length(repr(name), len(column), other, n_rows)
    return np.asarray(column)[rows]


def output_of(name: str, value: Any, side: str | None, labels: Sequence[Any], good: Mask) -> ModelOutput:
    """What `of_rows` gives, checked against the rows' labels: the unfavourable one first."""
    if side is not None:
        check_choice("favorable_side", side, ("high", "low"))
    if not isinstance(value, ModelOutput):
        return _of_column(name, value, side, labels, good)
    if side is not None:
        raise ValueError(
            f"{argument('favorable_side')} is for columns, and {name!r} is a model, which knows its side. Leave it out."
        )
    if value.towards not in labels:
        raise ValueError(
            f"{name!r} was trained on the label {value.towards!r}, but the true labels are {listing(labels)}. "
            "Use the same labels in both, or give the model's scores as a column."
        )
    assert value.own is not None
    refuse_missing(f"The score of {name!r}", 0 if value.scores is None else np.isnan(value.scores).sum())
    if value.towards == labels[1]:
        return value
    if value.guaranteed:
        raise ValueError(
            f"{name!r} was trained with {value.towards!r} as the favourable label, but here that is {labels[1]!r}. "
            f"Give the same {argument('pos_label')} to both."
        )
    return ModelOutput("model", None if value.scores is None else -value.scores, ~value.own, labels[1])


def _of_column(name: str, column: Any, side: str | None, labels: Sequence[Any], good: Mask) -> ModelOutput:
    try:
        numbers = as_floats(column).astype(float)
        found, missing = np.unique(numbers).tolist(), np.isnan(numbers).sum()
    except (TypeError, ValueError):
        numbers = None
    if numbers is None or len(found) <= 2:
        codes, found = factorize(column)
        missing = np.count_nonzero(codes < 0)
    refuse_missing(repr(name), missing)
    if numbers is not None and len(found) > 2:
        read = ModelOutput("scores", -numbers if side == "low" else numbers, None, labels[1])
    elif numbers is not None and side is not None and len(found) == 2:
        read = ModelOutput("decisions", None, (numbers == numbers.max()) ^ (side == "low"), labels[1])
    else:
        wanted = _favourable_value(name, found, side, labels)
        read = ModelOutput("decisions", None, np.array([each == wanted for each in found])[codes], labels[1])
    if side is None and numbers is not None:
        agreement = auc(np.asarray(read.own if read.scores is None else read.scores, float), good)
        if agreement < 0.5:
            raise ValueError(
                f"{name!r} runs against the outcome: as read, it favours the rows whose label is {labels[0]!r} (AUC "
                f"{agreement:.3f}). Say which of its values are favourable, with {argument('favorable_side', 'low')} "
                f"or {argument('favorable_side', 'high')}; and check that {labels[1]!r} is the favourable label."
            )
    return read


def _favourable_value(name: str, found: list[Any], side: str | None, labels: Sequence[Any]) -> Any:
    if side is not None:
        raise ValueError(
            f"{argument('favorable_side')} is for numbers that differ, and {name!r} holds {listing(found, 4)}."
        )
    wanted = labels[1] if all(each in labels for each in found) else conventional_favourable(found)
    if wanted is None:
        raise ValueError(
            f"{name!r} holds {listing(found, 4)}, and it is not clear which is the favourable decision. Give numbers "
            f"with {argument('favorable_side')}, the labels {listing(labels)}, or true and false."
        )
    return wanted
