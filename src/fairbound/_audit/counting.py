"""From rows to counts. What only all the rows can tell is checked later, on the sum of the blocks."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fairbound._base.errors import listing
from fairbound._rates.cells import Floats, count
from fairbound._rates.columns import check_length, check_weights, factorize, single_column
from fairbound._rates.groups import Groups, code_groups, merge_groups
from fairbound._rates.labels import conventional_favourable


@dataclass(frozen=True, eq=False)
class Counts:
    """All that an audit needs from some rows. The counts of two blocks add with ``+``.

    Attributes:
        rows: The tally of the rows. Without true labels, every row has label 0.
        weights: The tally of their weights.
        weight_range: The least and the greatest weight.
        labels: The values seen in ``y_true``; None without it.
        decisions: The values seen in ``y_pred``; none for scores.
    """

    groups: Groups
    rows: Floats
    weights: Floats
    weight_range: tuple[float, float]
    labels: tuple[Any, ...] | None
    decisions: tuple[Any, ...]

    def __add__(self, other: "Counts") -> "Counts":
        groups = merge_groups([self.groups, other.groups])
        rows, weights = np.zeros((2, len(groups), 2, 2))
        for part in (self, other):
            rows[groups.locate(part.groups)] += part.rows
            weights[groups.locate(part.groups)] += part.weights
        least, most = zip(self.weight_range, other.weight_range, strict=True)
        labels = None if self.labels is None else tuple(dict.fromkeys(self.labels + (other.labels or ())))
        decisions = tuple(dict.fromkeys(self.decisions + other.decisions))
        return Counts(groups, rows, weights, (min(least), max(most)), labels, decisions)

    @property
    def weighted(self) -> bool:
        """Whether the weights are unequal. Equal ones change no rate, and add no evidence."""
        return self.weight_range[0] < self.weight_range[1]

    @property
    def tally(self) -> Floats:
        return self.weights if self.weighted else self.rows


def count_rows(
    y_true: Any,
    y_pred: Any,
    sensitive_features: Any,
    sample_weight: Any,
    pos_label: Any,
    threshold: float | None,
) -> Counts:
    """Count one block of rows."""
    if y_pred is None or sensitive_features is None:
        raise ValueError("An audit needs y_pred and sensitive_features, each with one value per row.")
    if threshold is None:
        accepted, decisions = _favourable(y_pred, "y_pred", pos_label)
    else:
        accepted, decisions = _scores(y_pred) >= threshold, ()
    groups, group = code_groups(sensitive_features)
    check_length("sensitive_features", len(group), "y_pred", len(accepted))
    kind, labels = 2 * group, None
    if y_true is not None:
        favourable, labels = _favourable(y_true, "y_true", pos_label)
        check_length("y_true", len(favourable), "y_pred", len(accepted))
        kind += favourable
    rows = count(kind, accepted, None, len(groups))
    if sample_weight is None:
        return Counts(groups, rows, rows, (1.0, 1.0), labels, decisions)
    weight = check_weights(sample_weight, len(accepted))
    extremes = float(weight.min(initial=np.inf)), float(weight.max(initial=0))
    return Counts(groups, rows, count(kind, accepted, weight, len(groups)), extremes, labels, decisions)


def favourable_label(counts: Counts, pos_label: Any) -> Any:
    """The favourable label, after checking that the labels of all the blocks together make sense."""
    labels = counts.labels or ()
    for name, values in (("y_pred", counts.decisions), ("y_true", labels)):
        _check_values(name, values, pos_label)
    seen = list(dict.fromkeys(counts.decisions + labels))
    if pos_label is None:
        return conventional_favourable(counts.decisions or labels) if seen else None
    if len(seen) > 2:
        raise ValueError(
            f"y_true holds {listing(labels)} but y_pred holds {listing(counts.decisions)}. Use the same two "
            "labels in both, or give threshold (--threshold) if y_pred holds scores."
        )
    if len(seen) == 2 and pos_label not in seen:
        raise ValueError(f"The favourable label {pos_label!r} is not among the labels: {listing(seen)}.")
    return pos_label


def _favourable(data: Any, name: str, pos_label: Any) -> tuple[NDArray[np.bool_], tuple[Any, ...]]:
    """Which rows hold the favourable label, and the labels seen."""
    codes, values = factorize(single_column(data, name))
    if missing := np.count_nonzero(codes < 0):
        without = ", or audit demographic parity without true labels" * (name == "y_true")
        raise ValueError(f"{name} is missing in {missing:,} rows. Fill them in or leave them out{without}.")
    _check_values(name, tuple(values), pos_label)
    favourable = conventional_favourable(values) if pos_label is None else pos_label
    return codes == (values.index(favourable) if favourable in values else -1), tuple(values)


def _check_values(name: str, values: tuple[Any, ...], pos_label: Any) -> None:
    numbers = name == "y_pred" and all(isinstance(value, int | float) for value in values)
    if len(values) > 2:
        fix = (
            "If they are scores, give the cut-off as threshold (--threshold)."
            if numbers
            else "Merge them into a favourable and an unfavourable label."
        )
        raise ValueError(f"{name} holds {len(values):,} different values ({listing(values[:4])}...). {fix}")
    if pos_label is None and conventional_favourable(values) is None:
        raise ValueError(
            f"{name} holds {listing(values)}, and it is not clear which label is the favourable one. "
            "Name it with pos_label (--favorable)."
        )


def _scores(data: Any) -> NDArray[np.floating]:
    column = single_column(data, "y_pred")
    try:
        scores = np.asarray(column)
        # Narrow floats keep their type, so that a score typed like the threshold still equals it.
        scores = scores if scores.dtype.kind == "f" else scores.astype(float)
    except (TypeError, ValueError) as error:
        raise ValueError(
            f"With a threshold, y_pred must hold a number in every row ({error}). "
            "Leave threshold out if it holds decisions."
        ) from error
    if missing := np.count_nonzero(np.isnan(scores)):
        raise ValueError(f"y_pred is missing in {missing:,} rows. Fill them in or leave them out.")
    return scores
