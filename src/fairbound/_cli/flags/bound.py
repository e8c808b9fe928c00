"""The flags of the fairness criterion, for every command. Each has the name of its argument in Python."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

from cyclopts import Parameter

from fairbound._cli.flags.common import BOUND

if TYPE_CHECKING:
    import polars as pl

    from fairbound._cli.flags.columns import GroupFlags

Constraint = Literal[
    "demographic_parity", "equal_opportunity", "false_positive_rate_parity", "equalized_odds", "predictive_parity"
]


@Parameter(name="*", group=BOUND)
@dataclass(frozen=True, kw_only=True)
class ComparisonFlags:
    """What is compared. ``frontier`` and ``compare`` take only these, since they vary or measure the rest.

    Attributes:
        constraint: Which rates are compared across groups.
        control_group: Compare each group with this one alone. A rate above this group's does not count as a gap. With
            several sensitive columns, give COLUMN=GROUP for each.
        min_group_size: A number of rows, or a share such as 0.02. Smaller groups are shown, but are not compared.
        min_rate: The lowest rate that any group may have.
    """

    constraint: Constraint = "demographic_parity"
    control_group: Sequence[str] = ()
    min_group_size: float | None = None
    min_rate: float | None = None

    def arguments(self) -> dict[str, Any]:
        """The flags as Python's keyword arguments, except the control group, whose spelling depends on the data."""
        return {name: value for name, value in vars(self).items() if value is not None and name != "control_group"}

    def control_argument(self, flags: "GroupFlags", groups: "pl.DataFrame") -> dict[str, Any]:
        """The control group as a keyword argument, spelt as among these groups. It is empty if there is none."""
        control = flags.named("--control-group", self.control_group, groups)
        return {"control_group": control} if control else {}


@Parameter(name="*", group=BOUND)
@dataclass(frozen=True, kw_only=True)
class BoundFlags(ComparisonFlags):
    """What is compared, and the bound on it.

    Attributes:
        max_gap: The largest difference allowed between two groups' rates. 0.05 means five percentage points.
        min_ratio: The smallest value allowed for the lowest group's rate divided by the highest, such as 0.8.
    """

    max_gap: float | None = None
    min_ratio: float | None = None


@Parameter(name="*", group=BOUND)
@dataclass(frozen=True, kw_only=True)
class BoundOverrides(BoundFlags):
    """Replacements for parts of a saved model's own criterion.

    Attributes:
        constraint: Which rates are compared across groups, in place of the model's own.
    """

    constraint: Constraint | None = None  # type: ignore[assignment]


NO_COMPARISON, NO_BOUND, NO_OVERRIDES = ComparisonFlags(), BoundFlags(), BoundOverrides()
