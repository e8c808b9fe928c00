"""What an audit is asked, checked before any row is read."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from numbers import Real
from typing import Any

from fairbound._base import check_choice, check_share
from fairbound._rates import Bound, Notion


@dataclass(frozen=True)
class Settings:
    """The arguments of `audit` that are not rows.

    Attributes:
        presumed_missing: By sensitive column, the values that a file's reader took to mean an unknown group
            without being told so. They are counted apart, so that the other reading can be tried.
    """

    notion: Notion = field(default_factory=Notion)
    bound: Bound = field(default_factory=Bound)
    confidence: float = 0.95
    pos_label: Any = None
    threshold: float | None = None
    favorable_side: str | None = None
    reference: Any = None
    presumed_missing: Mapping[str, list[str]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if self.confidence is None:
            raise ValueError("An audit needs a confidence, such as 0.95.")
        check_share("confidence", self.confidence, ends=False)
        if self.threshold is not None and not (isinstance(self.threshold, Real) and math.isfinite(self.threshold)):
            raise ValueError(f"threshold must be a finite number, but got {self.threshold!r}.")
        if self.favorable_side is not None:
            check_choice("favorable_side", self.favorable_side, ("high", "low"))
            if self.threshold is None:
                raise ValueError("favorable_side says which side of a threshold is favourable. Give threshold too.")

    @property
    def selected(self) -> str:
        """Which scores get the favourable decision, in words."""
        return (
            f"a score below {self.threshold}"
            if self.favorable_side == "low"
            else f"a score of {self.threshold} or more"
        )
