"""How numbers and names are written."""

import math
import re
from collections.abc import Callable, Sequence
from typing import Any

from fairbound._render.document import Noted, Span

UNDEFINED = "undefined"


def number(value: float, *, at_most: float | None = None, at_least: float | None = None) -> str:
    """A number to three places, or to more where three would put it on the wrong side of its bound."""
    if not math.isfinite(value):
        return UNDEFINED if math.isnan(value) else "no limit"

    def meets(places: int) -> bool:
        shown = round(value, places)
        return (at_most is None or shown <= at_most) and (at_least is None or shown >= at_least)

    return f"{value:.{next(places for places in range(3, 11) if meets(places) == meets(10))}f}"


def percent(value: float, places: int = 1) -> str:
    """A share as a percentage. Only none is 0.0%, and only all is 100.0%."""
    if math.isnan(value):
        return UNDEFINED
    nearest_end = min(value, 1 - value)
    places = max(places, min(-math.floor(math.log10(nearest_end)) - 2, 5)) if 1e-9 < nearest_end < 5e-4 else places
    return f"{value:.{places}%}"


def p_value(p: float | None) -> str:
    """A p-value, with the digits that keep it on its side of 0.05."""
    if p is None or math.isnan(p):
        return ""
    return "< 0.0001" if p < 1e-4 else f"{p:.4f}" if abs(p - 0.05) > 1e-4 else f"{p:.6f}"


def level(confidence: float) -> str:
    """A confidence as it was typed, in per cent."""
    return f"{100 * confidence:.10g}%"


def points(change: float) -> str:
    """A change in a share, in percentage points."""
    return "" if math.isnan(change) else f"{100 * change:+z.1f}"


def count(rows: float) -> str:
    """A number of rows, or their weight."""
    return f"{rows:,.0f}" if rows >= 1000 or rows % 1 == 0 else f"{rows:.4g}"


def amount(value: float) -> str:
    """A gain in any unit: whole from a thousand up, and otherwise to four digits."""
    if math.isnan(value):
        return UNDEFINED
    return f"{value:z,.{max(3 - math.floor(math.log10(abs(value))), 0) if value else 0}f}"


def span(interval: Span | None, write: Callable[[float], str] = number) -> str:
    """An interval."""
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


def reading_order(value: Any) -> tuple[Any, ...]:
    """A key that sorts numbers before text, and ``band 2`` before ``band 10``."""
    if isinstance(value, int | float):
        return 0, value
    parts = re.split(r"(\d{1,18})", str(value).casefold())
    return 1, [int(part) if position % 2 else part for position, part in enumerate(parts)], str(value)
