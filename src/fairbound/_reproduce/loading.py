"""Loading the data sets that an experiment runs on, before any work starts."""

from collections.abc import Callable, Mapping
from pathlib import Path

import numpy as np
import polars as pl

from fairbound._base import announce, listing
from fairbound._reproduce import Request
from fairbound.datasets import Dataset
from fairbound.datasets._dataset import encode
from fairbound.datasets._preference import TRAINING_SHARE
from fairbound.datasets._sources import data_folder

_MAX_TRAINING_ROWS = 10_000  # what the paper trains on in its largest tables
_MIN_ROWS_PER_GROUP_AND_LABEL = 10  # so that every fold is likely to hold each label in each group


def load_tables(
    request: Request, loaders: Mapping[str, Callable[[Path | None], Dataset]]
) -> tuple[dict[str, Dataset], list[str]]:
    """The tables by name, and a note on each that is unavailable. One that was asked for by name must load."""
    if request.own is not None:
        return {"own": request.own}, []
    folder = data_folder(request.folder)
    if folder is not None and not folder.is_dir():
        raise FileNotFoundError(f"There is no folder {str(request.folder)!r}. Name the one that holds the data sets.")
    tables, absent = {}, []
    for name, load in loaders.items():
        if name in (request.tables or loaders):
            announce(f"Loading {name}")
            try:
                tables[name] = load(folder)
            except OSError as error:
                if request.tables:
                    raise
                absent.append(f"Left out {name}: {error}")
    return tables, absent


def own_table(name: str, features: pl.DataFrame, favourable: pl.Series, group: pl.Series) -> Dataset:
    """A user's table, encoded as the paper's are, to train on 70% of its rows or at most 10,000."""
    groups = group.unique().sort().to_list()
    if len(groups) != 2:
        raise ValueError(
            f"The comparison needs two groups, but {group.name!r} has {len(groups)} ({listing(groups)}). "
            "Merge or select rows so that two remain."
        )
    fewest = np.bincount(2 * (group == groups[1]).to_numpy() + favourable.to_numpy(), minlength=4).min()
    if fewest < _MIN_ROWS_PER_GROUP_AND_LABEL:
        raise ValueError(
            f"Cross-validation needs {_MIN_ROWS_PER_GROUP_AND_LABEL} rows of each label in each group, but one has "
            f"{fewest}. Give more rows."
        )
    train_size = min(_MAX_TRAINING_ROWS, round(TRAINING_SHARE * len(group)))
    return encode(name, features, favourable, group, train_size, credit="")
