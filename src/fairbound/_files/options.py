"""What the user may say about a file, to override what is detected."""

import csv
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

from fairbound._base import tidied


@dataclass(frozen=True, kw_only=True)
class Options:
    """Overrides for what is otherwise detected in a file.

    Attributes:
        separator: The character between fields, or the word tab or space.
        encoding: The encoding of text that is not UTF-8 and has no byte-order mark, such as cp1252.
        sheet: The workbook's sheet, by name or by number from 1.
        table: The table or view of a database, as NAME or SCHEMA.NAME. It is needed if there are several.
        header_row: The line that holds the column names, counted from 1; 0 if none does.
        names: Comma-separated column names, for a file without a header or to replace --header-row.
        skip_line: A line to leave out, such as a footnote. Repeat for more.
        totals: Whether rows that look like totals are left out (skip) or are read as people (keep).
        empty_rows: Whether a row of empty cells is left out (skip) or is a person with no known value (keep).
        decimal: The decimal mark.
        date_order: Whether 01/02/2024 has the day first (dmy) or the month first (mdy).
        short_years: Whether a column's two-digit years all lie in the past, as in born=past, or may lie in the
            future, as in due=future. Repeat for more.
        percent: Whether 12% is written 0.12 (fraction) or 12 (points) where the sign is left off.
        missing: Another value that means missing, such as -999, or race=9 for one column. Repeat for more.
        not_missing: A value that is normally read as missing but is real in this file, such as NA or race=NA. Repeat
            for more.
        numeric: A column to use as numbers, whatever it looks like. Separate several with commas.
        categorical: A column to use as categories, whatever it looks like. Separate several with commas.
        keep_spellings: Keep apart values that differ only in letter case, spaces or a final full stop.
    """

    separator: str | None = None
    encoding: str | None = None
    sheet: str | None = None
    table: str | None = None
    header_row: int | None = None
    names: str | None = None
    skip_line: Sequence[int] = ()
    totals: Literal["skip", "keep"] | None = None
    empty_rows: Literal["skip", "keep"] | None = None
    decimal: Literal["point", "comma"] | None = None
    date_order: Literal["dmy", "mdy"] | None = None
    short_years: Sequence[str] = ()
    percent: Literal["fraction", "points"] | None = None
    missing: Sequence[str] = ()
    not_missing: Sequence[str] = ()
    numeric: Sequence[str] = ()
    categorical: Sequence[str] = ()
    keep_spellings: bool = False

    def check_not_given(self, what: str, *names: str) -> None:
        """Raise an error if any of the named options is given, since the format has no use for it."""
        for name in names:
            if getattr(self, name) not in (None, (), []):
                raise ValueError(f"--{name.replace('_', '-')} does not apply to {what}. Leave it out.")

    def for_column(self, name: str) -> "Options":
        """The options with the missing codes of one column. A code given for it by name overrides a general one."""

        def own(codes: Sequence[str]) -> list[str]:
            return [code for typed in codes for column, code in splits(typed, "=") if tidied(column) == tidied(name)]

        missing, real = own(self.missing), own(self.not_missing)
        return replace(
            self,
            missing=[*(code for code in self.missing if code not in real), *missing],
            not_missing=[*(code for code in self.not_missing if code not in missing), *real],
        )

    def centuries(self) -> dict[str, str]:
        """Past or future, for each column that ``short_years`` names."""
        choices = {name: choice for name, _, choice in (text.rpartition("=") for text in self.short_years)}
        if "" in choices or not set(choices.values()) <= {"past", "future"}:
            raise ValueError("--short-years takes COLUMN=past or COLUMN=future.")
        return choices

    def check_columns(self, columns: Sequence[str]) -> None:
        """Raise an error if an option such as ``--missing race=9`` names no column, since it would do nothing."""
        known = set(map(tidied, columns))
        for name in self.centuries():
            if tidied(name) not in known:
                raise ValueError(f"--short-years names {name!r}, which is no column of the file. Correct the name.")
        for flag, codes in (("--missing", self.missing), ("--not-missing", self.not_missing)):
            for code in codes:
                names = [name for name, _ in splits(code, "=")]
                if names and any(map(str.isalpha, names[0])) and known.isdisjoint(map(tidied, names)):
                    raise ValueError(
                        f"{flag} {code!r} names no column of the file. Correct the name, or if the code itself "
                        f"contains =, give {flag} COLUMN={code}."
                    )


def splits(text: str, mark: str) -> list[tuple[str, str]]:
    """Every way to split the text at the mark into two parts that are not empty. A name may contain the mark."""
    return [(text[:at], text[at + 1 :]) for at in range(1, len(text) - 1) if text[at] == mark]


def split_names(text: str) -> list[str]:
    """Names separated by commas. As in CSV, a name that contains a comma is in double quotes."""
    return [name.strip() for name in next(csv.reader([" ".join(text.splitlines())], skipinitialspace=True))]
