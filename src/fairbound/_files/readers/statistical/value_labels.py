"""A statistics package's column, whose codes may have labels or be declared missing."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import polars as pl

from fairbound._base import MOST_LISTED, listing
from fairbound._files.messages import Caution, counted, quote
from fairbound._files.parsing.numbers import number_text, whole_as_integers
from fairbound._files.parsing.text import keys
from fairbound._files.table import TableReader

Code = float | str


@dataclass(frozen=True)
class LabelledColumn:
    """A column as the file describes it.

    Attributes:
        storage: ReadStat's name for its type: string, double, float, int32 and so on.
        labels: The label of each code that has one.
        missing: The ranges of codes that the file declares missing, with both ends.
        named: Whether the command names the column, so that its missing values can affect the verdict.
    """

    name: str
    storage: str
    labels: Mapping[Code, str]
    missing: Sequence[tuple[Code, Code]]
    named: bool

    def read(self, values: list, table: TableReader) -> pl.Series:
        """The cells, as labels or as plain values, and null where they are missing."""
        sizes = Counter(value for value in values if value is not None and value == value and value != "")
        if absent := self._absent(list(sizes), table):
            size = counted(sum(sizes.pop(code) for code in absent), "row")
            said = f"Read {self._listing(absent)} in {self.name!r} as missing, in {size} (--not-missing overrides)."
            table.note(Caution(said) if self.named else said)
        if not self._by_label(list(sizes), table):
            return self._plain([value if value in sizes else None for value in values])
        names = {code: self._label(code) or _spelt(code) for code in sizes}
        if shared := [name for name, count in Counter(names.values()).items() if count > 1]:
            table.note(Caution(f"Merged the codes of {self.name!r} that share a label: {listing(shared)}."))
        return pl.Series(list(map(names.get, values)), dtype=pl.String)

    def _absent(self, codes: list[Code], table: TableReader) -> list[Code]:
        """The codes that the file calls missing, and labelled ones that the user does, by code or by label."""
        options = table.options.for_column(self.name)
        missing, real = (set(keys(words, numbers=True)) for words in (options.missing, options.not_missing))
        marked = [code for code in codes if code in self.labels or self._declared(code)]
        spelt = keys(map(_spelt, marked), numbers=True), keys((self.labels.get(c, c) for c in marked), numbers=True)
        return [
            code
            for code, *words in zip(marked, *spelt, strict=True)
            if (self._declared(code) or missing.intersection(words)) and not real.intersection(words)
        ]

    def _declared(self, code: Code) -> bool:
        """Among the numbers of Stata and SAS, the missing values .a to .z come as letters."""
        if isinstance(code, str):
            return self.storage != "string" or (code, code) in self.missing
        return any(type(low) is type(code) and low <= code <= high for low, high in self.missing)  # type: ignore[operator]

    def _by_label(self, codes: list[Code], table: TableReader) -> bool:
        """Whether to show labels. A column of numbers with only a few labels could be read in three ways."""
        labelled = [code for code in codes if self._label(code)]
        lettered = self.storage != "string" and any(isinstance(code, str) for code in codes)
        if not labelled or lettered:
            return lettered
        name, options, trained = self.name, table.options, table.trained.get(self.name)
        mostly = self.storage == "string" or 2 * len(labelled) >= len(codes)
        numeric = name in map(table.find, options.numeric)
        categorical = name in map(table.find, options.categorical) or (trained != "number" if trained else mostly)
        if numeric or not categorical:
            real = keys(options.for_column(name).not_missing, numbers=True)
            doubtful = [code for code in labelled if _spelt(code) not in real]
            if doubtful and not numeric and len(labelled) < len(codes):
                raise self._unclear(doubtful, trained=bool(trained))
            table.note(f"Read {name!r} as its codes, without the labels {self._listing(labelled)}.")
            return False
        bare = [code for code in codes if code not in self.labels]
        rest = f"; {self._listing(bare)} without one" if bare else ""
        table.note(f"Read {name!r} by its labels: {self._listing(labelled)}{rest} (--numeric {name} keeps the codes).")
        return True

    def _unclear(self, labelled: list[Code], *, trained: bool) -> ValueError:
        code = f"{self.name}={_spelt(max(labelled))}"
        other = (
            f"--not-missing {code}" if trained else f"--numeric {self.name} for numbers, or --categorical {self.name}"
        )
        return ValueError(
            f"Column {self.name!r} holds numbers, of which only some have a label: {self._listing(labelled)}. "
            f"If such a code is no real value, give --missing {code}. Otherwise give {other}."
        )

    def _label(self, code: Code) -> str | None:
        """A label that only repeats its code says nothing."""
        label = (self.labels.get(code) or "").strip()
        return label if label and label != _spelt(code) else None

    def _listing(self, codes: list[Code]) -> str:
        first = sorted(codes, key=lambda code: (isinstance(code, str), code))[:MOST_LISTED]
        shown = [_spelt(code) + (f" = {quote(label)}" if (label := self._label(code)) else "") for code in first]
        return ", ".join(shown) + f" and {len(codes) - len(first):,} more" * (len(codes) > len(first))

    def _plain(self, values: list) -> pl.Series:
        cells = pl.Series(values, dtype=pl.String if self.storage == "string" else None, strict=False)
        if not cells.dtype.is_float():
            return cells.cast(pl.String) if cells.dtype == pl.Null else cells
        if (cells := whole_as_integers(cells)).dtype.is_integer():
            return cells
        # Stata keeps 0.7 in single precision, where it is just under 0.7.
        return cells.cast(pl.Float32).cast(pl.String).cast(pl.Float64) if self.storage == "float" else cells


def _spelt(code: Code) -> str:
    return number_text(code) if isinstance(code, float) else str(code)
