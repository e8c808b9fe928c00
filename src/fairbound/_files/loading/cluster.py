"""Loading a folder of Parquet files on the workers of a Dask cluster. Each file becomes one block of rows.

The functions here run the in-memory loaders on each file. Column types and the usual spelling of each label depend on
all the files, so they are first inferred, by the same loaders, from a sample of every file.
"""

import warnings
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import partial
from operator import attrgetter, ne
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import polars as pl
from numpy.typing import NDArray

from fairbound._base import announce, atomic_folder
from fairbound._data import Blocks
from fairbound._data.backends.cluster import ClusterBlocks
from fairbound._files.loading import training
from fairbound._files.loading.decisions import Loader
from fairbound._files.loading.labelled import NO_SPLIT, TEST, TRAINING, LabelledData, SplitSizes, TrainingLayout
from fairbound._files.loading.prediction import ExtraColumns, Predictor, stream_predictions
from fairbound._files.messages import NO_ROWS, Caution, Note, counted, ignore
from fairbound._files.options import Options
from fairbound._files.readers.opening import open_table
from fairbound._files.readers.parquet_folder import ParquetPart, parquet_parts
from fairbound._files.readers.signatures import is_parquet
from fairbound._files.roles.declaration import Roles
from fairbound._files.roles.repeats import columns_to_screen
from fairbound._files.roles.values import MOST_DISTINCT, RoleValues, parse_names
from fairbound._files.table import CellBatch
from fairbound._files.writing import write_table

_SAMPLED_ROWS = 100_000  # the sample must fit in one worker's memory
_MOST_NOTES = 10  # every file may make the same notes, so only the first are shown

_Result = TypeVar("_Result")
_Sample = tuple[CellBatch, NDArray[np.int8]]
"""Some rows, and the set of the split that each belongs to."""


@dataclass(frozen=True)
class DistributedData(LabelledData):
    """Labelled data whose columns and masks are blocks on the workers."""

    def labels(self) -> list[Any]:
        return self.values.target.fold(_distinct_of_all, _distinct).sort().to_list()

    def only(self, chosen: Any) -> LabelledData:
        values = {role: column.map(_filter, chosen) for role, column in self.values.present().items()}
        return DistributedData(RoleValues(**values), self.subset.map(_filter, chosen), self.layout)

    def train_test(self) -> tuple[LabelledData, LabelledData | None]:
        is_test = self.subset.map(partial(np.equal, TEST))
        if not is_test.sum(np.count_nonzero):
            return self, None
        return self.only(self.subset.map(partial(ne, TEST))), self.only(is_test)

    def set_aside(self) -> Any:
        return self.subset.map(partial(ne, TRAINING))


def read_training(path: Path, roles: Roles, options: Options, note: Note, split: SplitSizes) -> LabelledData:
    """Read a folder to train on. Each file gives its share of the test set."""
    folder = _Folder(path, options, note)
    layout = folder.on_sample(partial(_layout, roles, options), roles, all_columns=True, split=split)
    return folder.labelled(layout, roles, split)


def read_like(path: Path, layout: TrainingLayout, roles: Roles, options: Options, note: Note) -> LabelledData:
    """Read another labelled folder, with the features, labels and groups of the first."""
    return _Folder(path, options, note).labelled(layout, roles, NO_SPLIT)


def read_values(
    loader: Loader, path: Path, roles: Roles, options: Options, note: Note, *, all_columns: bool
) -> tuple[RoleValues, RoleValues]:
    """Run a loader on every file. Returns the values as blocks, and in memory their distinct labels and groups.

    ``all_columns`` says whether the loader reads columns besides those of the roles.
    """
    folder = _Folder(path, options, note)
    known = folder.on_sample(partial(_known_values, loader, roles, options), roles, all_columns=all_columns)
    if known.groups is not None and not roles.sensitive:  # the loader chose the groups, so every file must have them
        roles = replace(roles, sensitive=known.groups.columns)
    files = folder.files.map(_naming_file, partial(_file_values, loader, roles, options, known))
    return folder.columns(files.only(np.flatnonzero(files.gather(_length)).tolist() or [0]), known.present()), known


def write_predictions(
    model: Predictor, path: Path, out: Path, extras: ExtraColumns, options: Options, note: Note
) -> None:
    """Have the workers write a Parquet file for each file read, in a new folder that appears once it is complete."""
    files = _parts(path, note)
    with atomic_folder(out) as draft:
        announce("Deciding")
        names = Blocks[Path]([draft / f"part-{number:0{len(str(len(files)))}}.parquet" for number in range(len(files))])
        notes, n_notes = ClusterBlocks(files).fold(_first_notes, _write, names, model, extras, options)
    for text in notes:
        note(text)
    if n_notes > len(notes):
        note(f"Left out {counted(n_notes - len(notes), 'more note')} on the files.")


class _Folder:
    """The files of a folder that hold any rows."""

    def __init__(self, path: Path, options: Options, note: Note) -> None:
        announce("Reading rows")
        files: ClusterBlocks[ParquetPart] = ClusterBlocks(_parts(path, note))
        sizes = files.gather(_height, options)
        if not any(sizes):
            raise ValueError(NO_ROWS)
        self.files, self.n_rows, self.options, self.note = files.only(np.flatnonzero(sizes)), sum(sizes), options, note

    def on_sample(
        self,
        function: Callable[[_Sample, Note], _Result],
        roles: Roles,
        *,
        all_columns: bool,
        split: SplitSizes = NO_SPLIT,
    ) -> _Result:
        """Run a function, on a worker, on a sample that holds every label, group and stratum."""
        share = min(1, _SAMPLED_ROWS / self.n_rows)
        where = f"In a sample of the {self.n_rows:,} rows:"
        if share < 1:
            self.note(where)
        samples = self.files.map(_sample, roles, all_columns, share, split, self.options)
        ((result, notes, warned),) = samples.grouped([slice(None)]).gather(_on_joined_samples, function)
        for text in notes:
            self.note(Caution(f"{where} {text}") if isinstance(text, Caution) and share < 1 else text)
        for text in warned:
            warnings.warn(text, stacklevel=2)
        return result

    def columns(self, files: Blocks[RoleValues], present: Iterable[str]) -> RoleValues:
        """Turn blocks of values into a block of each column, and report how many rows were read."""
        if not (n_rows := files.sum(_length)):
            raise ValueError("Every row has a missing value, or does not meet --where. Check the column names.")
        text = f"The workers read {counted(n_rows, 'row')} from {counted(len(files.parts), 'file')}"
        lost = self.n_rows - n_rows
        self.note(Caution(f"{text}, and left out {lost:,} with a missing value or by --where.") if lost else f"{text}.")
        return RoleValues(**{role: files.map(attrgetter(role)) for role in present})

    def labelled(self, layout: TrainingLayout, roles: Roles, split: SplitSizes) -> DistributedData:
        """Read every file like the training file."""
        files = self.files.map(_naming_file, partial(_file_labelled, layout, roles, self.options, split))
        present = [role for role in layout.known.present() if role != "gain" or roles.gain]
        return DistributedData(
            self.columns(files.map(attrgetter("values")), present), files.map(attrgetter("subset")), layout
        )


def _parts(path: Path, note: Note) -> list[ParquetPart]:
    if not path.exists() and str(path) != "-":
        raise FileNotFoundError(f"There is no folder {str(path)!r}. Check the name.")
    if not (path.is_dir() or is_parquet(path)):
        raise ValueError(f"--scheduler takes a folder of Parquet files, and {str(path)!r} is not one.")
    return parquet_parts(path, note)


def _naming_file(file: ParquetPart, function: Callable[[ParquetPart], _Result]) -> _Result:
    try:
        return function(file)
    except ValueError as error:
        raise ValueError(f"In {file.name!r}: {error}") from None


def _height(file: ParquetPart, options: Options) -> int:
    with open_table(file, [], options, ignore) as table:
        return sum(batch.cells.height for batch in table.batches(table.columns[:1]))


def _length(values: RoleValues) -> int:
    return len(next(iter(values.present().values())))


def _salt(file: ParquetPart) -> list[int]:
    """A seed from the file's name, so that its random draws do not depend on the other files."""
    return list(file.name.encode(errors="replace"))


def _sample(
    file: ParquetPart, roles: Roles, all_columns: bool, share: float, split: SplitSizes, options: Options
) -> _Sample:
    with open_table(file, [], options, ignore) as table:
        columns = [*map(table.require, roles.columns), *columns_to_screen(table, roles)]
        batch = table.read(table.columns if all_columns else columns)
        person_id = parse_names(batch.cells[table.require(roles.person)], options, "person") if roles.person else None
        named = [batch.cells[table.require(name)] for name in roles.columns if name not in roles.numeric_columns]
    chosen = np.random.default_rng(_salt(file)).random(batch.cells.height) < share
    for column in named:
        if not column.dtype.is_nested():
            chosen[column.arg_unique().head(MOST_DISTINCT).to_numpy()] = True
    sample = batch.only(chosen)
    lines = sample.lines.cast(pl.String) + f" of {file.name!r}"
    return replace(sample, lines=lines), split.draw(len(chosen), *_salt(file), person_id=person_id)[chosen]


def _on_joined_samples(
    samples: list[_Sample], function: Callable[[_Sample, Note], _Result]
) -> tuple[_Result, list[str], list[str]]:
    """The function's result, with its notes and warnings, which the client must repeat."""
    batches, subsets = zip(*samples, strict=True)
    try:
        cells = pl.concat([batch.cells for batch in batches], how="diagonal_relaxed")
    except pl.exceptions.PolarsError as error:
        raise ValueError(f"The files differ in their columns' types ({error}). Export them alike.") from None
    notes: list[str] = []
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", UserWarning)
        joined = CellBatch(cells, pl.concat([batch.lines for batch in batches]), batches[0].unit)
        result = function((joined, np.concatenate(subsets)), notes.append)
    return result, notes, [str(each.message) for each in caught if each.category is UserWarning]


def _layout(roles: Roles, options: Options, sample: _Sample, note: Note) -> TrainingLayout:
    batch, subset = sample
    return training.read_training(batch, roles, options, note, subset).layout


def _known_values(loader: Loader, roles: Roles, options: Options, sample: _Sample, note: Note) -> RoleValues:
    return loader(sample[0], roles, options, note).distinct(roles)


def _file_labelled(
    layout: TrainingLayout, roles: Roles, options: Options, split: SplitSizes, file: ParquetPart
) -> LabelledData:
    return training.read_like(file, layout, roles, options, ignore, split, _salt(file))


def _file_values(loader: Loader, roles: Roles, options: Options, known: RoleValues, file: ParquetPart) -> RoleValues:
    """The notes are discarded, because those on the sample stand for them."""
    return loader(file, roles, options, ignore).respelt(known, options)


def _distinct(labels: pl.Series) -> pl.Series:
    return labels.unique(maintain_order=True).head(MOST_DISTINCT)


def _distinct_of_all(parts: list[pl.Series]) -> pl.Series:
    return _distinct(pl.concat([part.to_frame("y") for part in parts], how="vertical_relaxed")["y"])


def _filter(part: Any, chosen: NDArray[np.bool_]) -> Any:
    return part[chosen] if isinstance(part, np.ndarray) else part.filter(chosen)


def _write(
    file: ParquetPart, out: Path, model: Predictor, extras: ExtraColumns, options: Options
) -> tuple[list[str], int]:
    notes: list[str] = []
    predict = partial(stream_predictions, model, extras=extras, options=options, note=notes.append)
    _naming_file(file, lambda file: write_table(predict(file), out, notes.append))
    return [f"In {file.name!r}: {text}" for text in notes], len(notes)


def _first_notes(parts: list[tuple[list[str], int]]) -> tuple[list[str], int]:
    return [text for notes, _ in parts for text in notes][:_MOST_NOTES], sum(count for _, count in parts)
