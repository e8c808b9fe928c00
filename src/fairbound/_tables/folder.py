"""A folder of Parquet files, read by the workers of a Dask cluster: each file is one block of rows.

The functions are named after the readers in memory, and run those on each file. What only the whole table can
tell (each column's kind, and the usual spellings) is first judged by the same readers on a sample of every file.
"""

import shutil
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from operator import attrgetter
from pathlib import Path
from secrets import token_hex
from typing import Any

import numpy as np
import polars as pl

from fairbound._base.progress import announce
from fairbound._solver.blocks import Blocks
from fairbound._solver.cluster import ClusterBlocks
from fairbound._tables import decisions, training
from fairbound._tables.decisions import Decisions
from fairbound._tables.opening import open_table
from fairbound._tables.options import Note, Options
from fairbound._tables.output import write_table
from fairbound._tables.parquet import Member, members
from fairbound._tables.people import respell
from fairbound._tables.scoring import stream_decisions
from fairbound._tables.table import Rows
from fairbound._tables.text import counted
from fairbound._tables.training import Examples, Pattern, Roles

_SAMPLED_ROWS = 100_000
_DISTINCT = 300  # more labels or groups than these are refused, so no more need be collected
_NOTES = 10


@dataclass(frozen=True)
class SpreadExamples(Examples):
    """Labelled rows whose features, labels, groups and weights are blocks on the workers."""

    read_like: Pattern

    def pattern(self) -> Pattern:
        return self.read_like

    def labels(self) -> list[Any]:
        return self.parts()[1].fold(_distinct, _own_distinct).sort().to_list()

    def split(self, test_size: float, seed: int) -> tuple[Examples, Examples | None]:
        """Each file gives its share of the held-out rows."""
        if not test_size:
            return self, None
        labels = self.parts()[1]
        picked = labels.map(_pick, Blocks(np.random.SeedSequence(seed).spawn(len(labels.parts))), test_size)
        train, test = (
            SpreadExamples(
                *(part and part.map(_side, picked, side) for part in self.parts()), self.source, self.read_like
            )  # type: ignore[call-arg]
            for side in (False, True)
        )
        return train, test if picked.sum(np.count_nonzero) else None


def read_training(path: Path, roles: Roles, options: Options, note: Note) -> Examples:
    """Read a folder, of which every usable column without a role is a feature."""
    folder = _Folder(path, options, note)
    names = [roles.target, *(name for name in roles.sensitive if name not in roles.cuts)]
    return folder.examples(folder.judge(partial(_pattern, roles, options), None, names), roles)


def read_more(path: Path, like: Pattern, roles: Roles, options: Options, note: Note) -> Examples:
    """Read another labelled folder, with the features, labels and groups of the first."""
    return _Folder(path, options, note).examples(like, roles)


def read_decisions(path: Path, options: Options, note: Note, **settings: Any) -> tuple[Decisions, Decisions]:
    """The decisions, as blocks on the workers; and in memory, their distinct labels and groups."""
    folder = _Folder(path, options, note)
    read = partial(decisions.read_decisions, options=options, **settings)
    prediction, scores, weight = settings["prediction"], settings["scores"], settings["weight"]
    columns = [name for name in (prediction, settings["target"], weight, *settings["sensitive"]) if name is not None]
    amounts = [weight, prediction if scores else None, *settings["cuts"]]
    known = folder.judge(partial(_known, read, scores), columns, [name for name in columns if name not in amounts])
    rows = folder.read(partial(_decisions, read, known, scores, options), "prediction")
    fields = {name: None if part is None else rows.map(attrgetter(name)) for name, part in known._asdict().items()}
    return Decisions(**fields), known  # type: ignore[arg-type]


def write_decisions(
    model: Any, path: Path, out: Path, keep: Sequence[str], reasons: int, options: Options, note: Note
) -> None:
    """Have the workers write a Parquet file for each file read, in a new folder that appears once it is complete."""
    files, target = members(path, note), out.resolve()
    draft = target.with_name(f".{target.name[:100]}.{token_hex(4)}.part")
    draft.mkdir()
    try:
        announce("Deciding")
        names = Blocks[Path]([draft / f"part-{number:0{len(str(len(files)))}}.parquet" for number in range(len(files))])
        notes, n_notes = ClusterBlocks(files).fold(_first_notes, _write, names, model, keep, reasons, options)
        draft.replace(target)
    finally:
        shutil.rmtree(draft, ignore_errors=True)
    for text in notes:
        note(text)
    if n_notes > len(notes):
        note(f"Left out {counted(n_notes - len(notes), 'more note')} on the files.")


class _Folder:
    """The files that hold any rows."""

    def __init__(self, path: Path, options: Options, note: Note) -> None:
        announce("Reading rows")
        files: ClusterBlocks[Member] = ClusterBlocks(members(path, note))
        sizes = files.gather(_height, options)
        if not any(sizes):
            raise ValueError("The table has column names but no rows. Check the export that made it.")
        self.files, self.n_rows, self.options, self.note = files.only(np.flatnonzero(sizes)), sum(sizes), options, note

    def judge(self, reader: Callable[[Rows, Note], Any], columns: list[str] | None, names: list[str]) -> Any:
        """What a reader makes of a sample of the columns that holds every value of ``names``. It runs on a worker."""
        share = min(1, _SAMPLED_ROWS / self.n_rows)
        if share < 1:
            self.note(f"In a sample of the {self.n_rows:,} rows:")
        samples = self.files.map(_sample, columns, names, share, self.options)
        ((result, notes, cautions),) = samples.grouped([slice(None)]).gather(_judge, reader)
        for text in notes:
            self.note(text)
        for text in cautions:
            warnings.warn(text, stacklevel=2)
        return result

    def read(self, reader: Callable[[Member], Any], column: str) -> Blocks[Any]:
        """Every file's rows; ``column`` names a part of them to count."""
        rows = self.files.map(_naming_file, reader)
        n_rows = rows.sum(_length, column)
        if not n_rows:
            raise ValueError("Every row has a missing value. Check the column names.")
        left_out = f", and left out {self.n_rows - n_rows:,} with a missing value" * (n_rows < self.n_rows)
        self.note(f"The workers read {counted(n_rows, 'row')} from {counted(len(rows.parts), 'file')}{left_out}.")
        return rows

    def examples(self, like: Pattern, roles: Roles) -> SpreadExamples:
        rows = self.read(partial(training.read_more, like=like, roles=roles, options=self.options, note=_ignore), "y")
        X, y, groups = (rows.map(attrgetter(name)) for name in ("X", "y", "groups"))
        weight = None if roles.weight is None else rows.map(attrgetter("weight"))
        return SpreadExamples(X, y, groups, weight, like.source, like)  # type: ignore[arg-type]


def _ignore(_: str) -> None:
    """The sample's notes stand for those of the files."""


def _naming_file(file: Member, function: Callable[[Member], Any]) -> Any:
    try:
        return function(file)
    except ValueError as error:
        raise ValueError(f"In {file.name!r}: {error}") from None


def _height(file: Member, options: Options) -> int:
    with open_table(file, [], options, _ignore) as table:
        return sum(rows.cells.height for rows in table.batches(table.columns[:1]))


def _length(rows: Any, column: str) -> int:
    return len(getattr(rows, column))


def _sample(file: Member, columns: list[str] | None, names: list[str], share: float, options: Options) -> Rows:
    with open_table(file, [], options, _ignore) as table:
        rows = table.read(table.columns if columns is None else list(map(table.require, columns)))
        named = [rows.cells[table.require(name)] for name in names]
    chosen = np.random.default_rng(list(file.name.encode(errors="replace"))).random(rows.cells.height) < share
    for column in named:
        if not column.dtype.is_nested():
            chosen[column.arg_unique().head(_DISTINCT).to_numpy()] = True
    return Rows(rows.cells.filter(chosen), rows.lines.filter(chosen).cast(pl.String) + f" of {file.name!r}", rows.unit)


def _judge(samples: list[Rows], reader: Callable[[Rows, Note], Any]) -> tuple[Any, list[str], list[str]]:
    try:
        cells = pl.concat([sample.cells for sample in samples], how="diagonal_relaxed")
    except pl.exceptions.PolarsError as error:
        raise ValueError(f"The files differ in their columns' types ({error}). Export them alike.") from None
    notes: list[str] = []
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", UserWarning)
        result = reader(Rows(cells, pl.concat([sample.lines for sample in samples]), samples[0].unit), notes.append)
    return result, notes, [str(each.message) for each in caught if each.category is UserWarning]


def _pattern(roles: Roles, options: Options, sample: Rows, note: Note) -> Pattern:
    return training.read_training(sample, roles, options, note).pattern()


def _known(read: Callable[..., Decisions], scores: bool, sample: Rows, note: Note) -> Decisions:
    prediction, groups, target, weight = read(sample, note=note)
    labels = None if target is None else _own_distinct(target)
    groups = groups.unique(maintain_order=True).head(_DISTINCT**2)
    decided = prediction.clear() if scores else _own_distinct(prediction)
    return Decisions(decided, groups, labels, None if weight is None else weight.clear())


def _decisions(read: Callable[..., Decisions], known: Decisions, scores: bool, options: Options, file: Member) -> Any:
    prediction, groups, target, weight = read(file, note=_ignore)
    return Decisions(
        prediction if scores else respell(prediction, known.prediction, options),
        pl.DataFrame(
            [respell(new, old, options).rename(old.name) for new, old in zip(groups, known.groups, strict=True)]
        ),
        None if target is None or known.target is None else respell(target, known.target, options),
        weight,
    )


def _own_distinct(values: pl.Series) -> pl.Series:
    return values.unique(maintain_order=True).head(_DISTINCT)


def _distinct(parts: list[pl.Series]) -> pl.Series:
    return _own_distinct(pl.concat([part.to_frame("y") for part in parts], how="vertical_relaxed")["y"])


def _pick(labels: pl.Series, seed: np.random.SeedSequence, share: float) -> Any:
    return np.random.default_rng(seed).permutation(len(labels)) < round(share * len(labels))


def _side(part: Any, picked: Any, side: bool) -> Any:
    return part.filter(picked == side)


def _write(
    file: Member, out: Path, model: Any, keep: Sequence[str], reasons: int, options: Options
) -> tuple[list[str], int]:
    notes: list[str] = []
    decide = partial(stream_decisions, model, keep=keep, reasons=reasons, options=options, note=notes.append)
    _naming_file(file, lambda file: write_table(decide(file), out, notes.append))
    return [f"In {file.name!r}: {text}" for text in notes], len(notes)


def _first_notes(parts: list[tuple[list[str], int]]) -> tuple[list[str], int]:
    return [text for notes, _ in parts for text in notes][:_NOTES], sum(count for _, count in parts)
