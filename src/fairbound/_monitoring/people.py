"""The counts of each window of periods, with what their sampling error follows from if people recur."""

from collections.abc import Iterator
from dataclasses import replace
from math import prod
from typing import NamedTuple

import numpy as np
from scipy import sparse

from fairbound._data import Floats
from fairbound._rates import Cells, Counts, People, PersonTables, Window, share_of


class PooledWindow(NamedTuple):
    """A window's table, by group, stratum, label and decision as in `History`, and its people."""

    window: Window
    table: Floats
    people: People

    @property
    def independent_share(self) -> float:
        """The effective number of people (Kish) for each row."""
        return float(np.nan_to_num(share_of(self.table.sum(), self.people.products.sum())))

    def design_effects(self, cells: Cells, strata: bool, *, needs_labels: bool) -> Floats:
        """Those of the rates that the monitor tests, which leave out the rows that lack a stratum or a needed label."""
        n_groups, n_strata = shape = len(self.table), self.table.shape[1] - 1
        group, stratum, label, decision = np.indices(self.table.shape).reshape(4, -1)
        counted = (stratum < n_strata) & ((label < 2) | (not needs_labels))
        entries = np.where(counted, 4 * (group * n_strata + stratum) + 2 * (label % 2) + decision, -1)
        table = np.bincount(entries + 1, self.table.ravel(), 4 * n_groups * n_strata + 1)[1:].reshape(*shape, 2, 2)
        counts = Counts(table.astype(float), people=self.people.moved(entries, table.shape))
        views = [counts.without_strata(), *[replace(counts, strata=("",) * n_strata)] * strata]
        return np.concatenate(
            [np.max([each.design_effects(own) for each in views], axis=0) for own in cells.per_comparison()]
        )


def pooled_windows(table: Floats, people: PersonTables) -> Iterator[PooledWindow]:
    """``table`` is by period, and so are each person's own counts."""
    columns, width = sparse.csc_array(people.tables), prod(table.shape[1:])
    for window in Window.every(len(table)):
        own = columns[:, window.start * width : window.stop * width].tocoo()
        pooled = PersonTables.of(own.row, own.col % width, own.data, table.shape[1:])
        yield PooledWindow(window, table[window.start : window.stop].sum(axis=0), pooled.summary)
