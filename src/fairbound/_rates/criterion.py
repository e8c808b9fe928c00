"""The fairness criterion: which rates are bounded, by how much, and which groups are compared."""

import math
from dataclasses import dataclass, field, fields, replace
from itertools import compress
from numbers import Real
from typing import Any

import numpy as np

from fairbound._base import MOST_LISTED, argument, check_choice, listing
from fairbound._data import MAX_GROUPS, Floats, Groups, control_of, group_name
from fairbound._rates.arithmetic import share_of
from fairbound._rates.bound import Bound
from fairbound._rates.cells import Cells, Named, make_cells
from fairbound._rates.linear_constraints import System
from fairbound._rates.notions import SELECTION_RATE, Rate, rates_of


@dataclass(frozen=True)
class Criterion:
    """What training, audits, comparisons, reports and monitoring all mean by fair.

    The first five fields are what the user typed. `resolve` fills in ``control`` and ``small`` from the data.

    Attributes:
        constraint: The name of the rates that are compared, such as ``"equalized_odds"``.
        bound: What those rates must satisfy. It is empty if they are only measured.
        crossed: Whether the intersection of several sensitive columns is compared.
        min_group_size: The fewest people that a compared group may have, or if below 1 the least share of them all.
        control_group: The group that every other is compared with, as the user named it. None compares all pairs.
        control: Each sensitive column, with the control group's value in it.
        small: The groups that are under ``min_group_size``. They are in no comparison.
        each_column: With ``crossed``, whether each column is compared as well as the intersection.
    """

    constraint: str = "demographic_parity"
    bound: Bound = field(default_factory=Bound)
    crossed: bool = True
    min_group_size: float | None = None
    control_group: Any = None
    control: tuple[tuple[str, Any], ...] = ()
    small: tuple[Named, ...] = ()
    each_column: bool = True

    def __post_init__(self) -> None:
        rates_of(self.constraint)
        check_choice("value of crossed", self.crossed, (True, False))
        if (size := self.min_group_size) is not None and not (
            isinstance(size, Real)
            and not isinstance(size, bool)
            and 0 <= size < math.inf
            and (size < 1 or not size % 1)
        ):
            raise ValueError(
                f"{argument('min_group_size')} must be a number of rows, such as 30, or a share, such as 0.02, but "
                f"got {size!r}."
            )

    @classmethod
    def of(cls, **arguments: Any) -> "Criterion":
        """The criterion that a public function's arguments describe, such as ``constraint`` and ``max_gap``."""
        return cls().updated(**arguments)

    def updated(self, **arguments: Any) -> "Criterion":
        """With these public arguments in place of its own. Any part of a bound replaces the whole bound."""
        parts = {part.name: arguments.pop(part.name) for part in fields(Bound) if part.name in arguments}
        found = {"min_group_size": "small", "control_group": "control"}
        stale: dict[str, Any] = {found[name]: () for name in arguments if name in found}
        return replace(self, bound=Bound(**parts) if parts else self.bound, **arguments, **stale)

    @property
    def rates(self) -> tuple[Rate, ...]:
        return rates_of(self.constraint)

    @property
    def needs_labels(self) -> bool:
        """Whether the rates depend on the true labels. Only the selection rate does not."""
        return self.rates != (SELECTION_RATE,)

    @property
    def has_control(self) -> bool:
        return self.control_group is not None or bool(self.control)

    @property
    def is_symmetric(self) -> bool:
        """Whether it means the same whichever label is favourable. Only a gap between all groups can."""
        both_labels = self.constraint in ("demographic_parity", "equalized_odds")
        return both_labels and not self.has_control and self.bound.is_gap_only

    def views(self, groups: Groups) -> list[tuple[str, ...]]:
        """The sets of columns whose groups are compared. The intersection, if it is bounded, comes first."""
        if not (self.crossed and self.each_column and len(groups.columns) > 1):
            return groups.views(self.crossed)
        small = frozenset(self.small)
        sizes = {
            own: sum((own, name) not in small for name in groups.project(own)[0].names) for own in groups.views(False)
        }
        return [groups.columns, *(own for own, size in sizes.items() if size > 1)]

    def cells(self, groups: Groups) -> Cells:
        cells = make_cells(
            groups, self.rates, small=frozenset(self.small), control=self.control, views=self.views(groups)
        )
        for each in cells.comparisons:
            if self.control and each.control is None:
                name = group_name(map(dict(self.control).get, each.columns))
                why = (
                    f"has fewer rows than {argument('min_group_size')}"
                    if (each.columns, name) in self.small
                    else "has no rows"
                )
                raise ValueError(f"The control group, {name!r}, {why}. Choose from: {listing(each.names)}.")
        return cells

    def constraints(self, groups: Groups) -> System:
        """The bound as linear constraints on the rates of these groups."""
        return self.bound.system(self.cells(groups))

    def resolve(self, groups: Groups, rows_by_group: Floats) -> "Criterion":
        """With the control group and the small groups found among these groups, given the size of each."""
        return self.with_control(groups).with_small(groups, rows_by_group)

    def with_control(self, groups: Groups) -> "Criterion":
        """With the control group's value in each column, if the user named a control group."""
        return self if self.control_group is None else replace(self, control=control_of(groups, self.control_group))

    def with_small(self, groups: Groups, rows_by_group: Floats) -> "Criterion":
        """With the groups that are under ``min_group_size`` named, in each column and in the intersection."""
        if self.min_group_size is None:
            return self
        whole = np.sum(rows_by_group) if self.min_group_size < 1 else 1
        small: list[Named] = []
        intersection = groups.views(True) * (len(groups) <= MAX_GROUPS)
        for columns in dict.fromkeys(groups.views(self.crossed) + groups.views(False) + intersection):
            known, places = groups.project(columns)
            rows = np.bincount(places + 1, rows_by_group, len(known) + 1)[1:]
            lacking = share_of(rows, whole) < self.min_group_size
            small += [(columns, name) for name in compress(known.names, lacking)]
            if columns in groups.views(self.crossed) and lacking.any() and np.count_nonzero(~lacking) < 2:
                sizes = ", ".join(f"{known.names[at]!r} has {rows[at]:,.0f}" for at in np.argsort(-rows)[:MOST_LISTED])
                raise ValueError(
                    f"With {argument('min_group_size', self.min_group_size)}, fewer than two groups of "
                    f"{listing(columns)} are left, so there is nothing to compare (in rows, {sizes}). Lower it, or "
                    "merge groups."
                )
        return replace(self, small=tuple(small))
