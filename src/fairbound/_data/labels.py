"""Which of two labels is the favourable one."""

import warnings
from collections.abc import Sequence
from typing import Any

from fairbound._base import listing

_CONVENTIONS = (("0", "1"), ("-1", "1"), ("false", "true"), ("no", "yes"))


def conventional_favourable(labels: Sequence[Any]) -> Any | None:
    """The favourable label among 0/1, -1/1, true/false or yes/no labels; None for any others.

    Given only the unfavourable label, the answer is the convention's other word, which equals no label.
    """
    words = {str(label).strip().lower().removesuffix(".0").removeprefix("+"): label for label in labels}
    for pair in _CONVENTIONS:
        if len(words) == len(labels) and set(words) <= set(pair):
            return words.get(pair[1], pair[1])
    return None


def warn_if_unconventional(classes: Sequence[Any], advice: str, stacklevel: int) -> None:
    """Warn of taking the second class as favourable, unless a convention says so too."""
    if conventional_favourable(classes) != classes[1]:
        message = f"Taking {classes[1]!r} as the favourable label and {classes[0]!r} as the unfavourable one. {advice}"
        warnings.warn(message, UserWarning, stacklevel=stacklevel + 1)


def sorted_classes(labels: Sequence[Any]) -> list[Any]:
    """The two training labels in scikit-learn's order, or an error if there are not exactly two."""
    if len(labels) == 2:
        try:
            return sorted(labels)
        except TypeError:
            return sorted(labels, key=str)
    if len(labels) < 2:
        raise ValueError(
            f"y holds only one class ({listing(labels)}), so there is nothing to learn. Give rows of both labels."
        )
    if any(isinstance(label, float) and not label.is_integer() for label in labels):
        raise ValueError("Unknown label type: y is continuous. Cut it into a favourable and an unfavourable label.")
    raise ValueError(
        f"Only binary classification is supported. y holds {len(labels)} labels ({listing(labels)}): "
        "merge them into a favourable and an unfavourable one."
    )
