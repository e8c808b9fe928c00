"""All that an audit keeps of its rows. The counts can be put under other groups."""

from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any, TypeVar

from fairbound._audit.score_distributions import ScoreDistribution
from fairbound._data import (
    Groups,
    group_name,
    merge_groups,
)
from fairbound._rates import Counts, Moments

Values = tuple[Any, ...]
ScoresByCode = dict[tuple[Values, int], ScoreDistribution]
"""The scores, by their group's values and their label."""

OneVsRest = Mapping[str | None, Counts]
"""Yes-or-no readings of the decisions: the only one, under None, or each class against the rest, under its name."""

_Sum = TypeVar("_Sum", ScoreDistribution, int)


@dataclass(frozen=True)
class LeftOut:
    """Rows of one group that are in no metric. The group is None if it is unknown."""

    reason: str
    group: str | None
    rows: int


@dataclass(frozen=True, eq=False)
class AuditData:
    """All that an audit needs from its rows.

    Attributes:
        rows: The number of people by group, label and decision. Without true labels, everyone has label 0.
        counted: What the rates follow from. It is weighted if the weights are unequal.
        classes: With several classes, the same for each class against the rest.
        left_out: The people who are in none of the above, by the reason and their group's values.
        labels: The values of ``y_true``; None without it.
        decisions: The values of ``y_pred``; none for scores.
        favourable: The favourable label, if there is one.
        weighted: Whether the weights are unequal.
        whole_weights: Whether every weight is a whole number.
        score_range: The least and the greatest score, if there are scores.
        strata: The name of the column of strata, if there is one.
        n_people: How many people the rows belong to, if each row's person was given.
    """

    groups: Groups
    rows: Counts
    counted: Counts
    classes: dict[str, Counts]
    scores: ScoresByCode
    left_out: Counter[tuple[str, Values]]
    labels: tuple[Any, ...] | None
    decisions: tuple[Any, ...]
    favourable: Any
    weighted: bool
    whole_weights: bool
    score_range: tuple[float, float]
    strata: str | None
    n_people: int | None

    @property
    def n_rows(self) -> int:
        return round(self.rows.total)

    @property
    def approximate(self) -> bool:
        """Whether the intervals are only approximate, as with unequal weights, repeated people or estimated groups."""
        return self.weighted or self.repeated or self.moments is not None

    @property
    def repeated(self) -> bool:
        """Whether the intervals allow for people who have several rows."""
        return self.counted.people is not None

    @property
    def moments(self) -> Moments | None:
        return self.counted.moments

    @property
    def basis(self) -> str | None:
        """For estimated groups, see `Moments.basis`."""
        return self.moments.basis if self.moments else None

    @property
    def by_class(self) -> OneVsRest:
        return dict[str | None, Counts](self.classes.items()) or {None: self.counted}

    @property
    def unknown(self) -> Counts:
        """The rows whose group is missing in any column."""
        return self.rows.only([None in values for values in self.groups.values])

    @property
    def omissions(self) -> list[LeftOut]:
        """The rows left out, by their reason and their group's name."""
        sizes = Counter[tuple[str, str | None]]()
        for (reason, values), rows in self.left_out.items():
            sizes[reason, None if None in values else group_name(values)] += rows
        return [LeftOut(*key, sizes[key]) for key in sorted(sizes, key=str)]

    def anonymous(self) -> "AuditData":
        """Without each person's own counts, which only a comparison of models needs."""
        classes = {name: counts.anonymous() for name, counts in self.classes.items()}
        return replace(self, counted=self.counted.anonymous(), classes=classes)

    def with_unknown(self, missing: Mapping[str, list[str]]) -> "AuditData":
        """The same counts, with some values of the sensitive columns read as an unknown group."""
        words = {(name, word) for name, own in missing.items() for word in own}

        def blanked(values: Values) -> Values:
            return tuple(None if pair in words else pair[1] for pair in zip(self.groups.columns, values, strict=True))

        return self.renamed(self.groups.columns, blanked, [pair for pair in self.groups.declared if pair not in words])

    def renamed(
        self, columns: tuple[str, ...], rename: Callable[[Values], Values], declared: list[tuple[str, str]]
    ) -> "AuditData":
        """The counts with other values for each group. Groups that get the same values are merged."""
        each = Groups(columns, tuple(map(rename, self.groups.values)), tuple(declared))
        groups = merge_groups([each])
        places = groups.locate(each), len(groups)
        return replace(
            self,
            groups=groups,
            rows=self.rows.regrouped(*places),
            counted=self.counted.regrouped(*places),
            classes={name: counts.regrouped(*places) for name, counts in self.classes.items()},
            scores=summed(*(((rename(own), label), sums) for (own, label), sums in self.scores.items())),
            left_out=Counter(summed(*(((why, rename(own)), rows) for (why, own), rows in self.left_out.items()))),
        )


def summed(*pairs: tuple[Any, _Sum]) -> dict[Any, _Sum]:
    """The sum of the values that share each key."""
    sums: dict[Any, _Sum] = {}
    for key, value in pairs:
        sums[key] = sums[key] + value if key in sums else value
    return sums
