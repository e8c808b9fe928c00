"""Noticing that a file holds several rows for each person, in columns that the command may have no other use for."""

from typing import Any

import numpy as np
import polars as pl

from fairbound._data import FitArguments, find_repeats, refuse_repeats, screened_columns, survey_rows
from fairbound._files.parsing.text import is_scalar, stripped
from fairbound._files.roles.declaration import Roles
from fairbound._files.roles.values import RoleValues
from fairbound._files.table import CellBatch, TableReader


def columns_to_screen(table: TableReader, roles: Roles) -> list[str]:
    """Those that could show repeated people. There are none if the user has said what a row is."""
    if roles.person is not None or roles.independent or roles.counts is not None:
        return []
    taken = roles.role_columns
    names = [name for name in table.columns if name not in taken and not name.startswith("^")]
    return [names[at] for at in screened_columns(names)]


def check_repeats(batch: CellBatch, values: RoleValues, used: Any = None) -> None:
    """Raise an error if the rows, or those in the mask ``used``, visibly repeat people."""
    if batch.sample is None:
        return
    cells, positions = batch.sample
    growth = batch.cells.height / max(len(positions), 1)
    if used is not None:
        cells, positions = cells.filter(used[positions]), positions[used[positions]]
    if not (len(positions) and (columns := [_typed(each) for each in cells if is_scalar(each)])):
        return
    if values.groups is not None and values.probabilities is None:
        group = values.groups[positions].hash_rows().to_numpy()
    elif values.probabilities is not None:
        label = values.prediction if values.target is None else values.target
        given = FitArguments(None, label[positions], group_probabilities=values.probabilities[positions])
        group = survey_rows(given, len(positions)).traits
    else:
        group = np.zeros(len(positions))
    refuse_repeats(find_repeats(pl.DataFrame(columns), np.unique(group, return_inverse=True)[1], growth))


def _typed(cells: pl.Series) -> pl.Series:
    """As numbers if most cells are plain numbers. A word that stands for a missing value is then blank."""
    if cells.dtype != pl.String:
        return cells
    text = stripped(cells)
    numbers = text.cast(pl.Float64, strict=False)
    is_long = (numbers.abs() > 2**53).any()  # a float would merge such identifiers
    return numbers if numbers.count() > text.count() / 2 and not is_long else text
