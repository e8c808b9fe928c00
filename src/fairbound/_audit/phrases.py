"""The phrases about gaps, ratios and groups that audits and reports share."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial

import numpy as np

from fairbound._audit.figures import ComparisonFigures, Figures, GroupFigures
from fairbound._data import MAX_GROUPS, Groups, Provenance
from fairbound._rates import RATES, Aim, Bound, Criterion
from fairbound._render import (
    Block,
    Facts,
    Noted,
    Paragraph,
    Section,
    inline,
    names,
    number,
    percent,
    reading_order,
    series,
    span,
)

LIMITS = (
    "A gap between rates is one measure of fairness. It does not show why groups differ, whether the labels "
    "are themselves fair, or whether any law is met."
)
REUSED = "The held-out rows are the rows that were given to fit, so they are no new evidence."


def gap(figures: Figures | ComparisonFigures, bound: Bound) -> Noted:
    """A gap, with its interval if it has one."""
    write = partial(number, at_most=bound.max_gap)
    return Noted(write(figures.gap), span(figures.gap_interval, write))


def ratio(figures: Figures | ComparisonFigures, bound: Bound) -> Noted:
    """A ratio, with its interval if it has one."""
    write = partial(number, at_least=bound.min_ratio)
    return Noted(write(figures.ratio), span(figures.ratio_interval, write))


def lowest_rate(figures: Figures, bound: Bound) -> Noted:
    """The lowest of the bounded rates."""
    rates = [group.rate for each in figures.bounded for group in each.compared]
    return Noted(number(np.min(rates or np.nan), at_least=bound.min_rate))


def bounded(bound: Bound) -> dict[str, Callable[[Figures, Bound], Noted]]:
    """The writers of the figures that the bound is about; without a bound, of the gap."""
    parts = ("gap", gap, bound.max_gap), ("ratio", ratio, bound.min_ratio), ("lowest rate", lowest_rate, bound.min_rate)
    return {name: write for name, write, value in parts if value is not None} or {"gap": gap}


def crossing(columns: Sequence[str]) -> str:
    """Sensitive columns taken together."""
    return " x ".join(columns)


def across(criterion: Criterion, columns: Sequence[str]) -> str:
    """A constraint and what it is across, such as ``equal opportunity across race x sex``."""
    groups = crossing(columns) if criterion.crossed or len(columns) == 1 else f"{series(columns)}, each on its own"
    return f"{criterion.constraint.replace('_', ' ')} across {groups}"


def held_against(control: Sequence[str]) -> str:
    """A sentence on the control group."""
    return (
        f"Each group is held against the control group alone, {names(control)}. A rate above the control's is no gap."
    )


def favourable(label: object, column: str | None = None) -> str:
    """The sentence that names the outcome which a report counts."""
    return f"The favourable decision, which counts as selected, is '{label}'{f' in {column!r}' * bool(column)}."


def title(rate: str, columns: Sequence[str]) -> str:
    """A comparison as a caption."""
    return f"{RATES[rate].title.capitalize()} by {crossing(columns)}"


def rate_name(rate: str, outcome: str | None) -> str:
    """A rate, and the class that it is about if there are several."""
    return RATES[rate].title + ("" if outcome is None else f" of class '{outcome}'")


def side(cutoff: float | None, *, low: bool) -> str:
    """The scores on the favourable side of a cut-off."""
    return f"scores below {cutoff:.6g}" if low else f"scores of {cutoff:.6g} or more"


def worst_pair(figures: Figures, bound: Bound) -> tuple[ComparisonFigures, GroupFigures, GroupFigures] | None:
    """The bounded comparison that is worst, its lowest group, and the group that this is held against."""
    if not (defined := [each for each in figures.bounded if each.gap > 0]):
        return None
    by_ratio = bound.max_gap is None and bound.min_ratio is not None
    worst = max(defined, key=lambda each: -each.ratio if by_ratio else each.gap)
    low, *_, high = sorted(worst.compared, key=lambda group: group.rate)
    return worst, low, next((group for group in worst.groups if group.group == worst.control), high)


def bounded_figures(figures: Figures, bound: Bound) -> str:
    """The figures that the bound is about, as a clause."""
    return series([f"the {name} is {inline(write(figures, bound))}" for name, write in bounded(bound).items()])


def undefined_rates(figures: Figures) -> list[str]:
    """A sentence for each bounded rate that some group has no rows for."""
    return [
        f"The {rate_name(each.rate, each.outcome)} is undefined for {names(empty)}: there are no "
        f"{RATES[each.rate].rows}. An undefined rate never meets a bound."
        for each in figures.bounded
        if (empty := [group.group for group in each.compared if not group.rows])
    ]


def uncovered(groups: Groups, crossed: bool) -> list[str]:
    """A sentence on the groups that are known of and have no rows, if there are any."""
    absent = groups.uncovered(crossed)
    return [f"Not covered, for lack of rows: {names(absent, most=MAX_GROUPS)}."] if absent else []


def too_small(criterion: Criterion) -> list[str]:
    """A sentence on the groups that `Criterion.resolve` found too small to compare, if there are any."""
    if not criterion.small or (size := criterion.min_group_size) is None:
        return []
    views: dict[tuple[str, ...], list[str]] = {}
    for columns, name in criterion.small:
        views.setdefault(columns, []).append(name)
    who = "; ".join(
        f"{names(sorted(own, key=reading_order), most=len(own))} in {crossing(key)}" for key, own in views.items()
    )
    least = f"under {100 * size:g}% of the rows" if size < 1 else f"fewer than {size:,.0f} rows"
    return [f"Too small to compare, with {least}: {who}. They are shown, but the bound does not cover them."]


def unbounded_crossing(figures: Figures, columns: tuple[str, ...], criterion: Criterion, bound: Bound) -> list[str]:
    """A sentence on the crossing of columns that are bounded one by one, which can hide any gap."""
    if figures.bounded[0].columns == columns:
        return []
    rates = [rate.name for rate in criterion.rates]
    own = [each for each in figures.comparisons if each.columns == columns and each.rate in rates]
    text = f"The crossing, {crossing(columns)}, is not bounded"
    if not own:
        return [f"{text}, and has too many groups to show."]
    widest = number(np.max([each.gap for each in own]), at_most=bound.max_gap)
    lowest = number(np.min([each.ratio for each in own]), at_least=bound.min_ratio)
    return [f"{text}: its gap is {widest}" + (f" and its ratio {lowest}." if own[0].cutoff is None else ".")]


def merit(aim: Aim, value: float) -> str:
    """A value of the objective."""
    return number(value) if aim.is_cost else percent(value)


def objective(aim: Aim) -> str:
    """The objective with its prices."""
    prices = (
        f"{aim.false_positive_cost:g} for a wrong favourable decision and {aim.false_negative_cost:g} for the other"
    )
    return f"{aim.title}, at {prices} error" if aim.is_cost else aim.title


def versions(libraries: Mapping[str, str]) -> tuple[str, str]:
    """The libraries' versions, as a fact."""
    return "Versions", ", ".join(f"{name} {version}" for name, version in libraries.items())


def closing(promise: list[Block], use: str, facts: list[tuple[str, str]], fit: Provenance) -> list[Section]:
    """How a report on any model ends: its promise, its use of the attribute, and what repeats the fit."""
    seed = "none" if fit.seed is None else str(fit.seed)
    return [
        Section("What is guaranteed", promise),
        Section("Where the sensitive attribute was used", [Paragraph(use)]),
        Section("Record", [Facts([*facts, ("Seed", seed), versions(fit.versions), ("Data hash", fit.data_hash)])]),
    ]
