"""What must be said beside the verdict on a model: what its figures leave out, and why they may mislead."""

import math
from collections.abc import Iterator, Sequence

from fairbound._audit import Figures, phrases, troubles
from fairbound._data import Groups
from fairbound._rates import Bound, Cells, Counted
from fairbound._render import prose
from fairbound._report.samples import Sample


def unknown_rows(groups: Groups, counted: Counted, rows: str) -> Iterator[str]:
    """The share of some rows whose group is missing."""
    if (unknown := counted.tally.only(groups.unknown)).total:
        yield (
            f"The group is unknown for {prose.percent(unknown.total / counted.tally.total)} of {rows}, of which "
            f"{prose.percent(unknown.selection_rate)} are selected. They enter no gap that needs the missing value."
        )


def estimate_troubles(cells: Cells, counts: Sequence[Counted], bound: Bound, where: str) -> list[str]:
    """Why estimated groups cannot show the bound to be met, each said for the first cut-off that shows it."""
    found: dict[str, str] = {}
    for share, counted in zip((None, *bound.tiers), counts, strict=True):
        for text in troubles(counted.moments, cells) if counted.moments else ():
            tier = f", at the tier of {prose.level(share)}" if share else ""
            found.setdefault(text, f"{where}{tier}: t{text[1:]}")
    return list(found.values())


def one_sided(cells: Cells, counted: Counted) -> Iterator[str]:
    """One decision for everyone meets any gap, and on new rows most often means that they are in other units."""
    decisions = (counted.tally.only(cells.groups[each.cells].any(axis=0)).by_decision for each in cells.comparisons)
    if any(own.any() and not own.all() for own in decisions):
        yield "Every held-out row that is compared gets the same decision. That meets any gap, so it confirms nothing."


def held_out_cautions(counted: Sample, fresh: Sample, weighted: bool, reused: bool) -> Iterator[str]:
    """How the held-out rows differ from those that the bound is counted on."""
    if reused:
        yield phrases.REUSED
    elif weighted:
        yield "The held-out rows have unequal weights, so their intervals are approximate."
    if counted.total_gain is not None and fresh.total_gain is None:
        yield "The model was trained on gains, and none were given for the held-out rows, so their gain is not shown."
    if counted.weighted_counts and not fresh.weighted_counts:
        yield (
            "The held-out rows' groups are taken as the true ones. If each is only a row's likeliest group, their gap "
            "is understated."
        )
    covered, seen = (
        dict.fromkeys((each.columns, group.group) for each in sample.model.bounded for group in each.groups)
        for sample in (counted, fresh)
    )
    if unseen := [key[1] for key in seen if key not in covered]:
        yield f"The held-out figures include {prose.names(unseen)}, which the guarantee does not cover."
    if absent := [key[1] for key in covered if key not in seen]:
        yield f"There are no held-out rows of {prose.names(absent)}."
    undefined = phrases.undefined_rates(fresh.model)
    for sentence in undefined:
        yield f"On the held-out rows, t{sentence[1:]}"
    for tier in fresh.tiers:
        for sentence in sorted(set(phrases.undefined_rates(tier.model)) - set(undefined)):
            yield f"On the held-out rows, at the tier of {prose.level(tier.share)}, t{sentence[1:]}"
    yield from lacking_strata(fresh.model) if fresh.stratified else ()


def lacking_strata(figures: Figures) -> Iterator[str]:
    """The groups that have held-out rows, but not in every stratum."""
    groups = (group for each in figures.bounded for group in each.compared)
    if lacking := list(dict.fromkeys(own.group for own in groups if own.rows and math.isnan(own.rate))):
        yield (
            f"Some stratum has no held-out rows of {prose.names(lacking)}, so the rate and the gap there are "
            "undefined. Give more rows, or merge strata."
        )
