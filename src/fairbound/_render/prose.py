"""How names and lists are written in a sentence."""

import re
from collections.abc import Sequence
from typing import Any


def level(confidence: float) -> str:
    """A confidence or a share as it was typed, in per cent."""
    return f"{100 * confidence:.10g}%"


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
