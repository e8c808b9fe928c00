"""From rows to counts. What only all the rows can tell is checked later, on the sum of the blocks."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fairbound._audit.settings import Settings
from fairbound._base import listing
from fairbound._data import (
    Coded,
    Floats,
    Groups,
    Kinds,
    as_floats,
    check_length,
    check_weights,
    code_groups,
    conventional_favourable,
    factorize,
    group_name,
    merge_groups,
    single_column,
)
from fairbound._rates import Tally

_MOST_PEOPLE = 1e12  # in one row of a count table, so that sums of them stay exact in floating point


class Audited(NamedTuple):
    """The rows given to an audit. ``left_out`` says of each why it is in no figure, or nothing if it counts."""

    y_true: Any
    y_pred: Any
    sensitive_features: Any
    sample_weight: Any = None
    counts: Any = None
    left_out: Any = None


@dataclass(frozen=True)
class LeftOut:
    """Rows of one group that are in no figure. The group is None if it is unknown."""

    reason: str
    group: str | None
    rows: int


@dataclass(frozen=True, eq=False)
class Counts:
    """All that an audit needs from some rows. The counts of two blocks add with ``+``.

    Attributes:
        rows: The tally of the rows. Without true labels, every row has label 0.
        weights: The tally of their weights.
        weight_range: The least and the greatest weight.
        whole_weights: Whether every weight is a whole number.
        score_range: The least and the greatest score, if there are scores.
        labels: The values seen in ``y_true``; None without it.
        decisions: The values seen in ``y_pred``; none for scores.
        left_out: The rows that are in none of the above, by their reason and their group's values.
    """

    groups: Groups
    rows: Tally
    weights: Tally
    weight_range: tuple[float, float]
    whole_weights: bool
    score_range: tuple[float, float]
    labels: tuple[Any, ...] | None
    decisions: tuple[Any, ...]
    left_out: Counter[tuple[str, tuple[Any, ...]]]

    def __add__(self, other: "Counts") -> "Counts":
        groups = merge_groups([self.groups, other.groups])
        own, more = self.among(groups, self.groups), other.among(groups, other.groups)
        return Counts(
            groups,
            own.rows + more.rows,
            own.weights + more.weights,
            _range(np.array([self.weight_range, other.weight_range])),
            self.whole_weights and other.whole_weights,
            _range(np.array([self.score_range, other.score_range])),
            None if self.labels is None else tuple(dict.fromkeys(self.labels + (other.labels or ()))),
            tuple(dict.fromkeys(self.decisions + other.decisions)),
            self.left_out + other.left_out,
        )

    @property
    def weighted(self) -> bool:
        """Whether the weights are unequal. Equal ones change no rate, and add no evidence."""
        return self.weight_range[0] < self.weight_range[1]

    @property
    def tally(self) -> Tally:
        return self.weights if self.weighted else self.rows

    @property
    def unknown(self) -> Tally:
        """The rows whose group is missing in any column."""
        return self.rows.only([None in values for values in self.groups.values])

    @property
    def omissions(self) -> list[LeftOut]:
        """The rows left out, by their reason and their group's name."""
        sizes = Counter[tuple[str, str | None]]()
        for (reason, values), rows in self.left_out.items():
            sizes[reason, None if None in values else group_name(values)] += rows
        return [LeftOut(*key, sizes[key]) for key in sorted(sizes, key=str)]

    def with_unknown(self, missing: Mapping[str, list[str]]) -> "Counts":
        """The same counts, with some values of the sensitive columns read as an unknown group."""
        columns, words = self.groups.columns, {(name, word) for name, own in missing.items() for word in own}

        def blanked(values: tuple[Any, ...]) -> tuple[Any, ...]:
            return tuple(None if pair in words else pair[1] for pair in zip(columns, values, strict=True))

        declared = tuple(pair for pair in self.groups.declared if pair not in words)
        each = Groups(columns, tuple(map(blanked, self.groups.values)), declared)
        left_out = Counter[tuple[str, tuple[Any, ...]]]()
        for (reason, values), rows in self.left_out.items():
            left_out[reason, blanked(values)] += rows
        return replace(self.among(merge_groups([each]), each), left_out=left_out)

    def among(self, groups: Groups, own: Groups) -> "Counts":
        """The counts of these ``groups``, of which its tallies' rows are the ones called ``own``."""
        rows, weights = (each.regrouped(groups.locate(own), len(groups)) for each in (self.rows, self.weights))
        return replace(self, groups=groups, rows=rows, weights=weights)


def count_rows(settings: Settings, *columns: Any) -> Counts:
    """Count one block of the rows, whose columns are those of `Audited`."""
    given = Audited(*columns)
    if given.y_pred is None or given.sensitive_features is None:
        raise ValueError("An audit needs y_pred and sensitive_features, each with one value per row.")
    predicted = _coded(given.y_pred, "y_pred") if settings.threshold is None else _scores(given.y_pred)
    n_rows = len(predicted.codes if isinstance(predicted, Coded) else predicted)
    groups, group = code_groups(given.sensitive_features)
    check_length("sensitive_features", len(group), "y_pred", n_rows)
    truth = None if given.y_true is None else _coded(given.y_true, "y_true")
    if truth is not None:
        check_length("y_true", len(truth.codes), "y_pred", n_rows)
    weight, people = check_weights(given.sample_weight, n_rows), _people(given.counts, n_rows)

    kept, left_out = people > 0, Counter[tuple[str, tuple[Any, ...]]]()
    if given.left_out is not None:
        why, reasons = factorize(given.left_out)
        kept &= why < 0
        sizes = np.bincount((why + 1) * len(groups) + group, people)
        for at in np.flatnonzero(sizes[len(groups) :]):
            left_out[reasons[at // len(groups)], groups.values[at % len(groups)]] = int(sizes[len(groups) + at])
    if not kept.all():
        predicted = predicted.only(kept) if isinstance(predicted, Coded) else predicted[kept]
        (group, present), weight, people = factorize(group[kept]), weight[kept], people[kept]
        groups, truth = groups.only(present), truth and truth.only(kept)

    if isinstance(predicted, Coded):
        accepted = _favourable(predicted, "y_pred", settings.pos_label)
    else:
        accepted = _selected(predicted, settings)
    kinds = Kinds(len(groups))
    kind = kinds.of(group, 0 if truth is None else _favourable(truth, "y_true", settings.pos_label))
    rows = Tally.of(kinds, kind, accepted, None if given.counts is None else people)
    weighed = weight[:1] if given.sample_weight is None else weight
    return Counts(
        groups,
        rows,
        rows if given.sample_weight is None else Tally.of(kinds, kind, accepted, weight * people),
        _range(weighed),
        not np.any(weighed % 1),
        _range(np.empty(0) if isinstance(predicted, Coded) else predicted),
        truth and tuple(truth.values),
        tuple(predicted.values) if isinstance(predicted, Coded) else (),
        left_out,
    )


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


def _coded(data: Any, name: str) -> Coded:
    return factorize(single_column(data, name))


def _range(values: NDArray[Any]) -> tuple[float, float]:
    """The least of the first column and the greatest of the last, so that ranges have a range."""
    low, high = (values, values) if values.ndim == 1 else values.T
    return float(low.min(initial=np.inf)), float(high.max(initial=-np.inf))


def _people(counts: Any, n_rows: int) -> Floats:
    people = check_weights(counts, n_rows, "counts")
    if counts is not None and (bad := np.count_nonzero((people % 1 > 0) | (people > _MOST_PEOPLE))):
        raise ValueError(
            f"counts must be whole numbers of people, up to {_MOST_PEOPLE:g}, but is not in {bad:,} rows. "
            "Give other weights as sample_weight."
        )
    return people


def _selected(scores: NDArray[np.floating], settings: Settings) -> NDArray[np.bool_]:
    if missing := np.count_nonzero(np.isnan(scores)):
        raise ValueError(f"y_pred is missing in {missing:,} rows. Fill them in or leave them out.")
    return (scores >= (settings.threshold or 0)) ^ (settings.favorable_side == "low")


def _favourable(column: Coded, name: str, pos_label: Any) -> NDArray[np.bool_]:
    """Which rows hold the favourable label."""
    codes, values = column
    if missing := np.count_nonzero(codes < 0):
        without = ", or audit demographic parity without true labels" * (name == "y_true")
        raise ValueError(f"{name} is missing in {missing:,} rows. Fill them in or leave them out{without}.")
    _check_values(name, tuple(values), pos_label)
    favourable = conventional_favourable(values) if pos_label is None else pos_label
    return codes == (values.index(favourable) if favourable in values else -1)


def _check_values(name: str, values: tuple[Any, ...], pos_label: Any) -> None:
    numbers = name == "y_pred" and all(isinstance(value, int | float) for value in values)
    if len(values) > 2:
        fix = "If they are scores, give the cut-off as threshold (--threshold). " * numbers
        fix += "Merge them into a favourable and an unfavourable label (--favorable and --unfavorable, repeated)."
        raise ValueError(f"{name} holds {len(values):,} different values ({listing(values[:4])}...). {fix}")
    if pos_label is None and conventional_favourable(values) is None:
        raise ValueError(
            f"{name} holds {listing(values)}, and it is not clear which label is the favourable one. "
            "Name it with pos_label (--favorable)."
        )


def _scores(data: Any) -> NDArray[np.floating]:
    column = single_column(data, "y_pred")
    try:
        return as_floats(column)
    except (TypeError, ValueError) as error:
        raise ValueError(
            f"With a threshold, y_pred must hold a number in every row ({error}). "
            "Leave threshold out if it holds decisions."
        ) from error
