"""The interface that every format's reader returns: the column names, and the cells in batches."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal, NamedTuple, Protocol

import narwhals.stable.v2 as nw
import numpy as np
import polars as pl
from numpy.typing import NDArray

from fairbound._base import announce, check_choice, listing
from fairbound._files.limits import check_width
from fairbound._files.messages import NO_ROWS, Caution, Note
from fairbound._files.options import Options, split_names
from fairbound._files.parsing.dates import with_full_years
from fairbound._files.parsing.text import keys, stripped

_SAMPLE = 50  # times the root of the number of rows: enough to find repeated people even after a narrow --where


@dataclass(frozen=True)
class CellBatch:
    """Rows of uninterpreted cells, and the line or row that each came from.

    ``sample`` holds further columns for a random sample of the rows, and the positions of those rows. If an engine has
    counted the rows, ``copies`` says how many each stands for, and they have no place.
    """

    cells: pl.DataFrame
    lines: pl.Series
    unit: str
    sample: tuple[pl.DataFrame, NDArray[np.intp]] | None = None
    copies: pl.Series | None = None

    def n_rows(self, chosen: pl.Series | None = None) -> int:
        """How many of the input's rows these are, or those in a mask."""
        if self.copies is None:
            return self.cells.height if chosen is None else int(chosen.sum())
        return int((self.copies if chosen is None else self.copies.filter(chosen)).sum())

    def only(self, chosen: pl.Series | NDArray[np.bool_]) -> "CellBatch":
        """The chosen rows."""
        sample = None
        if self.sample is not None:
            (cells, positions), mask = self.sample, np.asarray(chosen)
            sample = cells.filter(mask[positions]), (np.cumsum(mask) - 1)[positions[mask[positions]]]
        copies = None if self.copies is None else self.copies.filter(chosen)
        return CellBatch(self.cells.filter(chosen), self.lines.filter(chosen), self.unit, sample, copies)

    def place(self, position: int) -> str:
        """Where a row is in the file, such as ``line 12``."""
        return f"{self.unit} {self.lines[position]}" if self.copies is None else f"some {self.unit}"

    def selected(self, columns: list[str]) -> Iterator["CellBatch"]:
        """These rows as the only batch of a scan."""
        yield CellBatch(pl.DataFrame([self.cells[name] for name in columns]), self.lines, self.unit)


class SqlCondition(NamedTuple):
    """Text that has been checked to be one expression in DuckDB's dialect, and the columns that it reads."""

    text: str
    columns: Sequence[str]


class Engine(Protocol):
    """A database, or a lazy scan of Parquet files."""

    def frame(self, columns: Sequence[str], condition: SqlCondition | None = None) -> nw.LazyFrame[Any]:
        """Some columns. With a condition on some of them, a further column called `MET` holds its value in each row."""

    def errors(self) -> AbstractContextManager[None]:
        """Turns the engine's own errors into ones that a user can act on."""


MET = "meets --where"


@dataclass
class TableReader:
    """An open data file, whose rows can be read once.

    Attributes:
        columns: The names, made distinct.
        scan: Yields at least one batch, perhaps empty, of the named columns.
        repeats: For each name that the header repeats, the names given to the later columns.
        separator: The character between fields, for delimited text.
        whole: False for one file of several, which need not have a usable row.
        labelled: The columns whose codes have labels, in the file of a statistics package.
        trained: The type of each feature of the model that reads the file. It decides between codes and labels.
        engine: What can run queries on the rows, if anything can.
    """

    columns: list[str]
    scan: Callable[[list[str]], Iterator[CellBatch]]
    options: Options
    note: Note
    repeats: dict[str, list[str]] = field(default_factory=dict)
    separator: str | None = None
    whole: bool = True
    labelled: set[str] = field(default_factory=set)
    trained: dict[str, str] = field(default_factory=dict)
    engine: "Engine | None" = None

    def __post_init__(self) -> None:
        check_width(len(self.columns))
        self.options = replace(
            self.options, numeric=self.listed(self.options.numeric), categorical=self.listed(self.options.categorical)
        )
        if lines := self.options.skip_line:
            self.note(Caution(f"Left out with --skip-line: {listing(sorted(set(lines)), most=100)}."))

    @cached_property
    def _by_key(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for key, name in zip(keys(self.columns), self.columns, strict=True):
            found.setdefault(key, []).append(name)
        return found

    def find(self, name: str) -> str | None:
        """The column of this name, disregarding letter case and stray spaces."""
        matches = self._by_key.get(keys([name])[0], [])
        if name in matches:
            return name
        if len(matches) > 1:
            raise ValueError(f"Column {name!r} could be any of {listing(matches)}. Spell it as the file does.")
        return matches[0] if matches else None

    def listed(self, texts: Sequence[str]) -> list[str]:
        """The names in some texts, each of which is a column's name or a list of names with commas."""
        return [name for text in texts for name in ([text] if self.find(text) or not text else split_names(text))]

    def require(self, name: str) -> str:
        """Like ``find``, but an unknown name is an error that lists the columns."""
        if (found := self.find(name)) is None:
            try:
                check_choice("column", name, self.columns)
            except ValueError as error:
                raise ValueError(f"{error}{self.header_advice()}") from None
        return found or name

    def is_given_as(self, name: str, kind: Literal["number", "category"]) -> bool:
        """Whether the user's flags, or else the model, say that a column holds numbers or categories."""
        flagged = self.options.numeric if kind == "number" else self.options.categorical
        return name in map(self.find, flagged) or self.trained.get(name) == kind

    def header_advice(self) -> str:
        """A sentence to add to an error, if the names look like a row of data."""
        numbers = pl.Series(self.columns, dtype=pl.String).cast(pl.Float64, strict=False)
        return " If the file has no header, give the names with --names a,b,c." if numbers.count() else ""

    def batches(self, columns: Sequence[str], *, unique: Sequence[str] = ()) -> Iterator[CellBatch]:
        """The named columns' cells. Those in ``unique`` may share a name only with identical columns."""
        pairs = [(name, other) for name in unique for other in self.repeats.get(name, ())]
        for name in columns:
            if name.startswith("^") and name.endswith("$"):  # polars would take it for a pattern
                raise ValueError(f"A column's name cannot start with ^ and end with $. Rename {name!r}.")
        centuries = {self.find(name): choice for name, choice in self.options.centuries().items()}
        done = 0
        for batch in self.scan(list(dict.fromkeys([*columns, *(other for _, other in pairs)]))):
            for name, other in pairs:
                if not stripped(batch.cells[name]).equals(stripped(batch.cells[other])):
                    raise ValueError(
                        f"Several columns are named {name!r} and their contents differ, so it is unclear "
                        "which is meant. Rename or remove one of them."
                    )
            if dated := [with_full_years(each, centuries[each.name]) for each in batch.cells if each.name in centuries]:
                batch = replace(batch, cells=batch.cells.with_columns(dated))
            done += batch.cells.height
            announce("Reading rows", done)
            yield batch

    def read(self, columns: Sequence[str], *, unique: Sequence[str] = (), sampled: Sequence[str] = ()) -> CellBatch:
        """Read all the batches as one, but keep only a sample of the ``sampled`` columns. No rows are an error."""
        parts, samples, n_rows, rng = [], [], 0, np.random.default_rng(0)
        for part in self.batches([*columns, *sampled], unique=unique):
            if sampled:  # the share that is kept only falls as rows are read, so the last sample lies within these
                draws = rng.random(part.cells.height)
                kept = np.flatnonzero(draws * (n_rows + len(draws)) ** 0.5 < _SAMPLE)
                samples.append((part.cells[kept, list(sampled)], n_rows + kept, draws[kept]))
                part = replace(part, cells=part.cells.drop(name for name in sampled if name not in columns))
            parts.append(part)
            n_rows += part.cells.height
        if not n_rows:
            raise ValueError(NO_ROWS)
        batch = CellBatch(
            pl.concat([part.cells for part in parts]), pl.concat([part.lines for part in parts]), part.unit
        )
        if not sampled:
            return batch
        cells, positions, drawn = zip(*samples, strict=True)
        chosen = np.concatenate(drawn) * n_rows**0.5 < _SAMPLE
        return replace(batch, sample=(pl.concat(cells).filter(chosen), np.concatenate(positions)[chosen]))
