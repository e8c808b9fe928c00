"""The terms on which a bound compares groups, and reading further rows on the same terms."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from fairbound._base import listing
from fairbound._data import Groups, Population
from fairbound._rates import Counts, Criterion
from fairbound._reporting import (
    Diagnostic,
    advisory,
    phrases,
)


@dataclass(frozen=True)
class Terms:
    """What a gap means, beside its constraint. Figures on different terms do not belong on one chart."""

    control: tuple[tuple[str, Any], ...] = ()
    stratified: bool = False
    estimated: bool = False
    assume: str | None = None
    partly_known: bool = False

    @classmethod
    def of(cls, criterion: Criterion, counted: Counts) -> "Terms":
        moments = counted.moments
        return cls(
            criterion.control,
            bool(counted.strata),
            moments is not None,
            moments.assume if moments else None,
            counted.known_share is not None,
        )

    def subtitle(self, criterion: Criterion, columns: tuple[str, ...]) -> str:
        across = phrases.across(criterion, columns, estimated=self.estimated)
        return across + ", within strata" * self.stratified

    def diagnostics(self) -> Iterator[Diagnostic]:
        """Whatever makes a gap mean something else than a plain difference between all groups."""
        if self.control:
            yield advisory("control_group", groups=phrases.control_names(self.control))
        if self.stratified:
            yield advisory("within_strata")


def check_terms(trained: Population, further: Population) -> None:
    """Raise an error for test rows that would be compared in another way than the model's own."""
    if further.strata and not trained.strata:
        raise ValueError(
            "The test rows have strata, but the bound is on pooled rates. Leave them out, or give them to fit "
            "too; or compare within them with audit."
        )
    more = zip(further.groups.names, further.groups.unknown, strict=True)
    new = [name for name, unknown in more if not unknown and name not in trained.groups.names]
    if further.estimated and new:
        raise ValueError(
            f"The test rows have probabilities of {listing(new)}, which training did not have. Name the columns "
            f"after its groups: {listing(trained.groups.names)}."
        )


def present_in(groups: Groups, criterion: Criterion, counted: Counts) -> tuple[Groups, Any]:
    """Those of the groups that have rows, and where each group that was counted falls among them, or -1.

    A group that is absent from a sample must not undo its gap. But without the control group there is none.
    """
    sizes = counted.by_group
    present, cells = sizes[: len(groups)] > 0, criterion.cells(groups)
    for each in cells.comparisons:
        if each.control is not None and not present[members := cells.groups[each.control] > 0].any():
            present |= members
    places = np.full(len(sizes), -1)
    places[np.flatnonzero(present)] = np.arange(present.sum())
    return groups.only(np.flatnonzero(present)), places
