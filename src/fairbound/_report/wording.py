"""How figures are written, and the phrases that several reports share."""

import math
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from fairbound._rates.aim import Aim
from fairbound._rates.constraints import CONSTRAINTS, Bound
from fairbound._rates.groups import MAX_GROUPS, Groups
from fairbound._report.document import Noted, Span
from fairbound._report.figures import ComparisonFigures, Figures

RATES = {rate.name: rate for rates in CONSTRAINTS.values() for rate in rates}
UNDEFINED = "undefined"
LIMITS = (
    "A gap between rates is one measure of fairness. It does not show why groups differ, whether the labels "
    "are themselves fair, or whether any law is met."
)


def number(value: float, *, max_gap: float | None = None, min_ratio: float | None = None) -> str:
    """A gap or ratio to three places, or to more where three would put it on the wrong side of its bound."""
    if not math.isfinite(value):
        return UNDEFINED if math.isnan(value) else "no limit"

    def meets(places: int) -> bool:
        shown = round(value, places)
        return (max_gap is None or shown <= max_gap) and (min_ratio is None or shown >= min_ratio)

    return f"{value:.{next(places for places in range(3, 11) if meets(places) == meets(10))}f}"


def gap(figures: Figures | ComparisonFigures, bound: Bound) -> Noted:
    """A gap, with its interval if it has one."""
    write = partial(number, max_gap=bound.max_gap)
    return Noted(write(figures.gap), span(figures.gap_interval, write))


def ratio(figures: Figures | ComparisonFigures, bound: Bound) -> Noted:
    """A ratio, with its interval if it has one."""
    write = partial(number, min_ratio=bound.min_ratio)
    return Noted(write(figures.ratio), span(figures.ratio_interval, write))


def bounded(bound: Bound) -> dict[str, Callable[[Figures, Bound], Noted]]:
    """The writers of the gap, the ratio or both, whichever the bound is about."""
    if bound.min_ratio is None:
        return {"gap": gap}
    return {"ratio": ratio} if bound.max_gap is None else {"gap": gap, "ratio": ratio}


def percent(value: float) -> str:
    """A share as a percentage. Only none is 0.0%, and only all is 100.0%."""
    if math.isnan(value):
        return UNDEFINED
    nearest_end = min(value, 1 - value)
    places = min(-math.floor(math.log10(nearest_end)) - 2, 5) if 1e-9 < nearest_end < 5e-4 else 1
    return f"{value:.{places}%}"


def level(confidence: float) -> str:
    """A confidence as it was typed, in per cent."""
    return f"{100 * confidence:.10g}%"


def points(change: float) -> str:
    """A change in a share, in percentage points."""
    return "" if math.isnan(change) else f"{100 * change:+z.1f}"


def count(rows: float) -> str:
    """A number of rows, or their weight."""
    return f"{rows:,.0f}" if rows >= 1000 or rows % 1 == 0 else f"{rows:.4g}"


def span(interval: Span | None, write: Callable[[float], str] = number) -> str:
    """A gap's or ratio's interval."""
    return "" if interval is None else " to ".join(map(write, interval))


def inline(figure: Noted) -> str:
    """A figure and its interval in a sentence."""
    return f"{figure.value} (interval {figure.note})" if figure.note and figure.value != UNDEFINED else figure.value


def share(value: float, interval: Span | None) -> Noted:
    """A share with its interval."""
    return Noted(percent(value), "" if interval is None else f"{100 * interval[0]:.1f} to {100 * interval[1]:.1f}")


def names(items: Sequence[str], most: int = 6) -> str:
    """Names in a sentence, as they were typed."""
    quoted = [f"'{item}'" for item in items]
    return series(quoted if len(quoted) <= most else [*quoted[: most - 1], f"{len(quoted) - most + 1} others"])


def series(items: Sequence[str]) -> str:
    """Phrases joined as in ``a, b and c``."""
    return " and ".join(filter(None, (", ".join(items[:-1]), *items[-1:])))


def crossing(columns: Sequence[str]) -> str:
    """Sensitive columns taken together."""
    return " x ".join(columns)


def notion(constraint: str, columns: Sequence[str], crossed: bool) -> str:
    """A constraint and what it is across, such as ``equal opportunity across race x sex``."""
    across = crossing(columns) if crossed or len(columns) == 1 else f"{series(columns)}, each on its own"
    return f"{constraint.replace('_', ' ')} across {across}"


def title(comparison: ComparisonFigures) -> str:
    """A comparison as a caption."""
    return f"{RATES[comparison.rate].title.capitalize()} by {crossing(comparison.columns)}"


def bounded_figures(figures: Figures, bound: Bound) -> str:
    """The gap, the ratio or both, whichever the bound is about, as a clause."""
    return series([f"the {name} is {inline(write(figures, bound))}" for name, write in bounded(bound).items()])


def undefined_rates(figures: Figures) -> list[str]:
    """A sentence for each bounded rate that some group has no rows for."""
    return [
        f"The {RATES[each.rate].title} is undefined for {names(empty)}: there are no "
        f"{RATES[each.rate].rows}. An undefined rate never meets a bound."
        for each in figures.bounded
        if (empty := [group.group for group in each.groups if not group.rows])
    ]


def uncovered(groups: Groups, crossed: bool) -> list[str]:
    """A sentence on the groups that are known of and have no rows, if there are any."""
    absent = groups.uncovered(crossed)
    return [f"Not covered, for lack of rows: {names(absent, most=MAX_GROUPS)}."] if absent else []


def unbounded_crossing(figures: Figures, columns: tuple[str, ...], constraint: str, bound: Bound) -> list[str]:
    """A sentence on the crossing of columns that are bounded one by one, which can hide any gap."""
    if figures.bounded[0].columns == columns:
        return []
    rates = [rate.name for rate in CONSTRAINTS[constraint]]
    own = [each for each in figures.comparisons if each.columns == columns and each.rate in rates]
    text = f"The crossing, {crossing(columns)}, is not bounded"
    if not own:
        return [f"{text}, and has too many groups to show."]
    widest = number(np.max([each.gap for each in own]), max_gap=bound.max_gap)
    lowest = number(np.min([each.ratio for each in own]), min_ratio=bound.min_ratio)
    return [f"{text}: its gap is {widest} and its ratio {lowest}."]


def merit(aim: Aim, value: float) -> str:
    """A value of the objective."""
    return number(value) if aim.is_cost else percent(value)


def objective(aim: Aim) -> str:
    """The objective with its prices."""
    prices = (
        f"{aim.false_positive_cost:g} for a wrong favourable decision and {aim.false_negative_cost:g} for the other"
    )
    return f"{aim.title}, at {prices} error" if aim.is_cost else aim.title
