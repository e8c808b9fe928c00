"""A row's *code* stands for its group and its label, which is all that fairness needs to know of the row.

Costs, penalties and rates are arrays with one entry for each code, so they stay small however many rows there are. Only
this module knows how the codes are numbered.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class GroupLabelCoding:
    """The codes of so many groups. Index `group` or `favourable` by rows' codes to get the rows' own.

    ``strata`` names the strata that the rows' details number, if they have any. ``assume`` is the user's setting of
    that name, for groups that are only estimated. Label 0 is unfavourable and label 1 is favourable. A monitor
    has a third, for outcomes that are not known yet.
    """

    n_groups: int
    strata: tuple[str, ...] = ()
    assume: str | None = None
    n_labels: int = 2

    def __len__(self) -> int:
        return self.n_labels * self.n_groups

    def of(self, group: NDArray[np.intp], label: Any) -> NDArray[np.intp]:
        """The codes of rows with these groups and labels."""
        return self.n_labels * group + label

    @property
    def group(self) -> NDArray[np.intp]:
        return np.arange(len(self)) // self.n_labels

    @property
    def favourable(self) -> NDArray[np.bool_]:
        return np.arange(len(self)) % self.n_labels == 1

    def by_group(self, values: NDArray[Any]) -> NDArray[Any]:
        """A table by code as one by group and then label, the unfavourable first."""
        return values.reshape(self.n_groups, self.n_labels, *values.shape[1:])
