"""How figures are written, and the phrases that several reports share."""

import math
from collections.abc import Sequence

from fairbound._rates.constraints import CONSTRAINTS, Bound
from fairbound._report.document import Noted, Span
from fairbound._report.figures import ComparisonFigures, Figures

RATES = {rate.name: rate for rates in CONSTRAINTS.values() for rate in rates}
UNDEFINED = "undefined"
LIMITS = (
    "A gap between rates is one measure of fairness. It does not show why groups differ, whether the labels "
    "are themselves fair, or whether any law is met."
)


def number(value: float, limit: float | None = None) -> str:
    """A gap or ratio to three places, or to as many as show which side of the limit it is on."""
    if not math.isfinite(value):
        return UNDEFINED if math.isnan(value) else "no limit"
    places = 3
    while limit is not None and places < 8 and round(value - limit, 12):
        if (round(value, places) - limit) * (value - limit) > 0:
            break
        places += 1
    return f"{value:.{places}f}"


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


def span(interval: Span | None, limit: float | None = None) -> str:
    """A gap's or ratio's interval."""
    return "" if interval is None else f"{number(interval[0], limit)} to {number(interval[1], limit)}"


def share(value: float, interval: Span | None) -> Noted:
    """A share with its interval."""
    return Noted(
        percent(value), "" if interval is None else f"{100 * interval[0]:.1f} to {100 * interval[1]:.1f}"
    )


def names(items: Sequence[str], most: int = 6) -> str:
    """Names in a sentence, as they were typed."""
    quoted = [f"'{item}'" for item in items]
    return series(quoted if len(quoted) <= most else [*quoted[: most - 1], f"{len(quoted) - most + 1} more"])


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
    parts = []
    if bound.max_gap is not None or bound.min_ratio is None:
        parts.append(("gap", figures.gap, figures.gap_interval, bound.max_gap))
    if bound.min_ratio is not None:
        parts.append(("ratio", figures.ratio, figures.ratio_interval, bound.min_ratio))
    return series(
        [
            f"the {name} is {number(value, limit)}"
            + (f" (interval {span(interval, limit)})" if interval and not math.isnan(value) else "")
            for name, value, interval, limit in parts
        ]
    )


def undefined_rates(figures: Figures) -> list[str]:
    """A sentence for each bounded rate that some group has no rows for."""
    return [
        f"The {RATES[each.rate].title} is undefined for {names(empty)}: there are no "
        f"{RATES[each.rate].rows}. An undefined rate never meets a bound."
        for each in figures.bounded
        if (empty := [group.group for group in each.groups if not group.rows])
    ]
