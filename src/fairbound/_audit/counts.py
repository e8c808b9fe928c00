"""All that an audit keeps of its rows. The counts of blocks add, and can be put under other groups."""

from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from fairbound._audit.scores import Scores
from fairbound._data import (
    Floats,
    Groups,
    group_name,
    merge_groups,
)
from fairbound._rates import Counted, Moments, Tally

Values = tuple[Any, ...]
_Sum = TypeVar("_Sum", Scores, Floats, int)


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
        cases: With strata or several classes, the rows, their weight and their squared weight, by group, stratum,
            label and decision.
        scores: The scores by group and label, if there are scores.
        strata: The name of the column of strata, if there is one.
        moments: If the groups are only estimated, the weighted moments. The tallies then hold weighted counts.
        squares: If there are weights, the tally and any moments with each weight squared.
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
    cases: dict[tuple[Values, Any, Any, Any], Floats]
    scores: dict[tuple[Values, int], Scores]
    strata: str | None
    moments: Moments | None = None
    squares: Counted | None = None

    def __add__(self, other: "Counts") -> "Counts":
        groups = merge_groups([self.groups, other.groups])
        own, more = self.among(groups, self.groups), other.among(groups, other.groups)
        return Counts(
            groups,
            own.rows + more.rows,
            own.weights + more.weights,
            range_of(np.array([self.weight_range, other.weight_range])),
            self.whole_weights and other.whole_weights,
            range_of(np.array([self.score_range, other.score_range])),
            None if self.labels is None else tuple(dict.fromkeys(self.labels + (other.labels or ()))),
            tuple(dict.fromkeys(self.decisions + other.decisions)),
            self.left_out + other.left_out,
            _summed(*self.cases.items(), *other.cases.items()),
            _summed(*self.scores.items(), *other.scores.items()),
            self.strata,
            own.moments + more.moments if own.moments and more.moments else None,
            own.squares + more.squares if own.squares and more.squares else None,
        )

    @property
    def n_rows(self) -> int:
        return round(self.rows.total)

    @property
    def weighted(self) -> bool:
        """Whether the weights are unequal. Equal ones change no rate, and add no evidence."""
        return self.weight_range[0] < self.weight_range[1]

    @property
    def approximate(self) -> bool:
        """Whether the intervals are only approximate, as they are for unequal weights and for estimated groups."""
        return self.weighted or self.moments is not None

    @property
    def tally(self) -> Tally:
        return self.weights if self.weighted else self.rows

    @property
    def evidence(self) -> Moments | None:
        """The moments. Equal weights add no evidence, so they are then those of the rows."""
        if self.moments is None or self.weighted:
            return self.moments
        return self.moments.scaled(1 / self.weight_range[0])

    @property
    def counted(self) -> Counted:
        """What the rates and their intervals follow from, pooled over any strata and classes."""
        return Counted(self.tally, moments=self.evidence, squares=self.squares if self.weighted else None)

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
        words = {(name, word) for name, own in missing.items() for word in own}

        def blanked(values: Values) -> Values:
            return tuple(None if pair in words else pair[1] for pair in zip(self.groups.columns, values, strict=True))

        return self.renamed(self.groups.columns, blanked, [pair for pair in self.groups.declared if pair not in words])

    def renamed(
        self, columns: tuple[str, ...], rename: Callable[[Values], Values], declared: list[tuple[str, str]]
    ) -> "Counts":
        """The counts with other values for each group. Groups that get the same values are merged."""
        each = Groups(columns, tuple(map(rename, self.groups.values)), tuple(declared))
        return replace(
            self.among(merge_groups([each]), each),
            left_out=Counter(_summed(*(((why, rename(own)), rows) for (why, own), rows in self.left_out.items()))),
            cases=_summed(*(((rename(own), *rest), sums) for (own, *rest), sums in self.cases.items())),
            scores=_summed(*(((rename(own), label), sums) for (own, label), sums in self.scores.items())),
        )

    def among(self, groups: Groups, own: Groups) -> "Counts":
        """The counts of these ``groups``, of which its tallies' rows are the ones called ``own``."""
        rows, weights = (each.regrouped(groups.locate(own), len(groups)) for each in (self.rows, self.weights))
        moments = self.moments and self.moments.regrouped(groups.locate(own), len(groups))
        squares = self.squares and self.squares.regrouped(groups.locate(own), len(groups))
        return replace(self, groups=groups, rows=rows, weights=weights, moments=moments, squares=squares)


def _summed(*pairs: tuple[Any, _Sum]) -> dict[Any, _Sum]:
    sums: dict[Any, _Sum] = {}
    for key, value in pairs:
        sums[key] = sums[key] + value if key in sums else value
    return sums


def range_of(values: NDArray[Any]) -> tuple[float, float]:
    """The least of the first column and the greatest of the last, so that ranges have a range."""
    low, high = (values, values) if values.ndim == 1 else values.T
    return float(low.min(initial=np.inf)), float(high.max(initial=-np.inf))
