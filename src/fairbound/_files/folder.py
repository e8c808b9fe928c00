"""A folder of Parquet files, read by the workers of a Dask cluster: each file is one block of rows.

The functions are named after the readers in memory, and run those on each file. What only the whole table can
tell (each column's kind, and the usual spellings) is first judged by the same readers on a sample of every file.
"""

import warnings
from collections.abc import Callable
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
from fairbound._data.cluster import ClusterBlocks
from fairbound._files import decisions, training
from fairbound._files.decisions import Decisions, Question
from fairbound._files.examples import Examples, Pattern
from fairbound._files.opening import open_table
from fairbound._files.options import Caution, Note, Options
from fairbound._files.output import write_table
from fairbound._files.parquet import members
from fairbound._files.parquet_folder import Member
from fairbound._files.people import respell, respell_groups
from fairbound._files.roles import Roles
from fairbound._files.scoring import Decider, Extras, stream_decisions
from fairbound._files.sides import HELD_OUT, TRAINING, Shares
from fairbound._files.table import Rows
from fairbound._files.text import counted

_SAMPLED_ROWS = 100_000  # the sample that the columns are judged on must fit in one worker's memory
_DISTINCT = 300  # more labels or groups than these are refused, so no more need be collected
_NOTES = 10  # every file may make the same notes, so only the first are shown

_Found = TypeVar("_Found")
_Reader = Callable[[Rows, Note, NDArray[np.int8]], _Found]
"""Reads a sample, given each row's side."""


@dataclass(frozen=True)
class SpreadExamples(Examples):
    """Labelled rows whose parts are blocks on the workers."""

    side: Blocks[NDArray[np.int8]]  # type: ignore[assignment]
    read_like: Pattern

    def pattern(self) -> Pattern:
        return self.read_like

    def labels(self) -> list[Any]:
        return self.parts()["y"].fold(_distinct, _own_distinct).sort().to_list()

    def only(self, chosen: Blocks[NDArray[np.bool_]]) -> Examples:  # type: ignore[override]
        parts = {name: part.map(_chosen, chosen) for name, part in self.parts().items()}
        return replace(self, **parts, side=self.side.map(_chosen, chosen))

    def split(self) -> tuple[Examples, Examples | None]:
        """Each file gives its share of the held-out rows."""
        held_out = self.side.map(partial(np.equal, HELD_OUT))
        if not held_out.sum(np.count_nonzero):
            return self, None
        return self.only(self.side.map(partial(ne, HELD_OUT))), self.only(held_out)

    def set_aside(self) -> Blocks[NDArray[np.bool_]]:
        return self.side.map(partial(ne, TRAINING))


def read_training(path: Path, roles: Roles, options: Options, note: Note) -> Examples:
    """Read a folder, of which every usable column without a role is a feature."""
    folder = Folder(path, options, note)
    names = [name for name in roles.needed if name not in roles.amounts]
    return folder.examples(folder.judge(partial(_pattern, roles, options), None, names, roles.shares), roles)


def read_more(path: Path, like: Pattern, roles: Roles, options: Options, note: Note) -> Examples:
    """Read another labelled folder, with the features, labels and groups of the first."""
    return Folder(path, options, note).examples(like, roles)


def read_decisions(path: Path, question: Question, options: Options, note: Note) -> tuple[Decisions, Decisions]:
    """The decisions, as blocks on the workers; and in memory, their distinct labels and groups."""
    folder = Folder(path, options, note)
    names = [name for name in question.columns if name not in question.amounts]
    known = folder.judge(partial(_known, question, options), question.columns, names, Shares())
    rows = folder.read(partial(_decisions, question, known, options), "prediction")
    fields = {name: None if part is None else rows.map(attrgetter(name)) for name, part in known._asdict().items()}
    return Decisions(**fields), known  # type: ignore[arg-type]


def write_decisions(model: Decider, path: Path, out: Path, extras: Extras, options: Options, note: Note) -> None:
    """Have the workers write a Parquet file for each file read, in a new folder that appears once it is complete."""
    files = members(path, note)
    with atomic_folder(out) as draft:
        announce("Deciding")
        names = Blocks[Path]([draft / f"part-{number:0{len(str(len(files)))}}.parquet" for number in range(len(files))])
        notes, n_notes = ClusterBlocks(files).fold(_first_notes, _write, names, model, extras, options)
    for text in notes:
        note(text)
    if n_notes > len(notes):
        note(f"Left out {counted(n_notes - len(notes), 'more note')} on the files.")


class Folder:
    """The files that hold any rows."""

    def __init__(self, path: Path, options: Options, note: Note) -> None:
        announce("Reading rows")
        files: ClusterBlocks[Member] = ClusterBlocks(members(path, note))
        sizes = files.gather(_height, options)
        if not any(sizes):
            raise ValueError("The table has column names but no rows. Check the export that made it.")
        self.files, self.n_rows, self.options, self.note = files.only(np.flatnonzero(sizes)), sum(sizes), options, note

    def judge(self, reader: _Reader[_Found], columns: list[str] | None, names: list[str], shares: Shares) -> _Found:
        """What a reader makes of a sample of the columns that holds every value of ``names``. It runs on a worker."""
        share = min(1, _SAMPLED_ROWS / self.n_rows)
        where = f"In a sample of the {self.n_rows:,} rows:"
        if share < 1:
            self.note(where)
        samples = self.files.map(_sample, columns, names, share, shares, self.options)
        ((result, notes, cautions),) = samples.grouped([slice(None)]).gather(_judge, reader)
        for text in notes:
            self.note(Caution(f"{where} {text}") if isinstance(text, Caution) and share < 1 else text)
        for text in cautions:
            warnings.warn(text, stacklevel=2)
        return result

    def read(self, reader: Callable[[Member], _Found], column: str) -> Blocks[_Found]:
        """Every file's rows; ``column`` names a part of them to count."""
        rows = self.files.map(_naming_file, reader)
        n_rows = rows.sum(_length, column)
        if not n_rows:
            raise ValueError("Every row has a missing value. Check the column names.")
        text = f"The workers read {counted(n_rows, 'row')} from {counted(len(rows.parts), 'file')}"
        lost = self.n_rows - n_rows
        self.note(Caution(f"{text}, and left out {lost:,} with a missing value.") if lost else f"{text}.")
        return rows

    def examples(self, like: Pattern, roles: Roles) -> SpreadExamples:
        rows = self.read(partial(_examples, like, roles, self.options), "y")
        X, y, groups, side = (rows.map(attrgetter(name)) for name in ("X", "y", "groups", "side"))
        weight, gain, strata = (
            getattr(roles, name) and rows.map(attrgetter(name)) for name in ("weight", "gain", "strata")
        )
        return SpreadExamples(X, y, groups, weight, gain, strata, side, like.source, like.estimated, like)  # type: ignore[arg-type]


def _ignore(_: str) -> None:
    """The sample's notes stand for those of the files."""


def _naming_file(file: Member, function: Callable[[Member], _Found]) -> _Found:
    try:
        return function(file)
    except ValueError as error:
        raise ValueError(f"In {file.name!r}: {error}") from None


def _height(file: Member, options: Options) -> int:
    with open_table(file, [], options, _ignore) as table:
        return sum(rows.cells.height for rows in table.batches(table.columns[:1]))


def _length(rows: Any, column: str) -> int:
    return len(getattr(rows, column))


def _salt(file: Member) -> list[int]:
    return list(file.name.encode(errors="replace"))


def _sample(
    file: Member, columns: list[str] | None, names: list[str], share: float, shares: Shares, options: Options
) -> tuple[Rows, NDArray[np.int8]]:
    with open_table(file, [], options, _ignore) as table:
        rows = table.read(table.columns if columns is None else list(map(table.require, columns)))
        named = [rows.cells[table.require(name)] for name in names]
    chosen = np.random.default_rng(_salt(file)).random(rows.cells.height) < share
    for column in named:
        if not column.dtype.is_nested():
            chosen[column.arg_unique().head(_DISTINCT).to_numpy()] = True
    sample = rows.only(chosen)
    lines = sample.lines.cast(pl.String) + f" of {file.name!r}"
    return replace(sample, lines=lines), shares.sides(len(chosen), *_salt(file))[chosen]


def _judge(parts: list[tuple[Rows, NDArray[np.int8]]], reader: _Reader[_Found]) -> tuple[_Found, list[str], list[str]]:
    samples, sides = zip(*parts, strict=True)
    try:
        cells = pl.concat([sample.cells for sample in samples], how="diagonal_relaxed")
    except pl.exceptions.PolarsError as error:
        raise ValueError(f"The files differ in their columns' types ({error}). Export them alike.") from None
    notes: list[str] = []
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", UserWarning)
        rows = Rows(cells, pl.concat([sample.lines for sample in samples]), samples[0].unit)
        result = reader(rows, notes.append, np.concatenate(sides))
    return result, notes, [str(each.message) for each in caught if each.category is UserWarning]


def _pattern(roles: Roles, options: Options, sample: Rows, note: Note, side: NDArray[np.int8]) -> Pattern:
    return training.read_training(sample, roles, options, note, side).pattern()


def _examples(like: Pattern, roles: Roles, options: Options, file: Member) -> Examples:
    return training.read_more(file, like, roles, options, _ignore, *_salt(file))


def _known(question: Question, options: Options, sample: Rows, note: Note, _: NDArray[np.int8]) -> Decisions:
    rows = decisions.read_decisions(sample, question, options, note)
    empty = Decisions(*(None if part is None else part.clear() for part in rows))  # type: ignore[arg-type]
    return empty._replace(
        target=None if rows.target is None else _own_distinct(rows.target),
        prediction=empty.prediction if question.scores else _own_distinct(rows.prediction),
        strata=None if rows.strata is None else rows.strata.unique(maintain_order=True).head(_DISTINCT**2),
        groups=rows.groups.unique(maintain_order=True).head(_DISTINCT**2),
    )


def _decisions(question: Question, known: Decisions, options: Options, file: Member) -> Decisions:
    rows = decisions.read_decisions(file, question, options, _ignore)
    return rows._replace(
        target=rows.target if question.estimates else _respelt(rows.target, known.target, options),
        strata=_respelt(rows.strata, known.strata, options),
        prediction=rows.prediction if question.scores else respell(rows.prediction, known.prediction, options),
        groups=respell_groups(rows.groups, known.groups, options),
    )


def _respelt(values: pl.Series | None, like: pl.Series | None, options: Options) -> pl.Series | None:
    return None if values is None or like is None else respell(values, like, options)


def _own_distinct(values: pl.Series) -> pl.Series:
    return values.unique(maintain_order=True).head(_DISTINCT)


def _distinct(parts: list[pl.Series]) -> pl.Series:
    return _own_distinct(pl.concat([part.to_frame("y") for part in parts], how="vertical_relaxed")["y"])


def _chosen(part: Any, chosen: NDArray[np.bool_]) -> Any:
    return part[chosen] if isinstance(part, np.ndarray) else part.filter(chosen)


def _write(file: Member, out: Path, model: Decider, extras: Extras, options: Options) -> tuple[list[str], int]:
    notes: list[str] = []
    decide = partial(stream_decisions, model, extras=extras, options=options, note=notes.append)
    _naming_file(file, lambda file: write_table(decide(file), out, notes.append))
    return [f"In {file.name!r}: {text}" for text in notes], len(notes)


def _first_notes(parts: list[tuple[list[str], int]]) -> tuple[list[str], int]:
    return [text for notes, _ in parts for text in notes][:_NOTES], sum(count for _, count in parts)
