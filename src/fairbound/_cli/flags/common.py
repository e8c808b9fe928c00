"""The sections of the help, and the flags for the input and the reports."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from cyclopts import Group, Parameter, Token

from fairbound._cli.outputs import REPORT, Output, check_outputs
from fairbound._cli.terminal import Notes, note
from fairbound._files.addresses import DatabaseUrl, is_url
from fairbound._files.options import Options

if TYPE_CHECKING:
    from fairbound._render import Report

COLUMNS = Group("Columns", sort_key=1)
BOUND = Group("Bound", sort_key=2)
MODEL = Group("Model", sort_key=3)
OUTPUT = Group("Output", sort_key=4)
READING = Group("Reading the file", sort_key=5)


def _path_or_url(_: Any, tokens: Sequence[Token]) -> Path | DatabaseUrl:
    return DatabaseUrl(text) if is_url(text := tokens[0].value) else Path(text)


PATH_OR_URL = Parameter(allow_leading_hyphen=True, converter=_path_or_url)
Data = Annotated[
    Path,
    PATH_OR_URL,
    Parameter(
        help="Delimited text (also gzipped), Excel, Parquet (also a folder), Delta Lake, JSON Lines, SPSS, Stata, "
        "SAS, a zip of one of these, or - for standard input. With --table, a DuckDB or SQLite file, or a database "
        "URL.",
    ),
]
Reading = Annotated[Options, Parameter(name="*", group=READING)]
Overwrite = Annotated[
    bool, Parameter(group=OUTPUT, help="Let an output replace a file that is not an earlier output of the same kind.")
]
DETECT = Options()


@dataclass(frozen=True, kw_only=True)
class _OptionsWithoutTable(Options):
    """The flags for reading, for a command that has a --table of its own."""

    table: Annotated[str | None, Parameter(parse=False)] = None


ReadingWithoutTable = Annotated[_OptionsWithoutTable, Parameter(name="*", group=READING)]
DETECT_WITHOUT_TABLE = _OptionsWithoutTable()


@Parameter(name="*", group=OUTPUT)
@dataclass(frozen=True, kw_only=True)
class ReportFlags:
    """Where a report goes.

    Attributes:
        report: Also write the report to this .html or .xlsx file. Repeat for both.
        data_period: The time that the data are from, as the report is to state it, such as "January to June 2026".
        json: Print JSON instead of text.
    """

    report: Sequence[Path] = ()
    data_period: str | None = None
    json: bool = False
    overwrite: Overwrite = False

    def check(self, *inputs: Path | None, others: Mapping[Output, Path | None] | None = None) -> None:
        """Check, before any work, that the reports and the other outputs can be written and will destroy nothing."""
        outputs = [*(others or {}).items(), *((REPORT, path) for path in self.report)]
        check_outputs(outputs, *inputs, overwrite=self.overwrite)

    def deliver(self, result: "Report", notes: Notes) -> None:
        """Write the report's files, which `check` has allowed, and print it on standard output."""
        result = result.noting(notes.cautions)
        if self.data_period is not None:
            result = result.with_period(self.data_period)
        for path in self.report:
            (result.to_excel if path.suffix.lower() == ".xlsx" else result.to_html)(path, overwrite=True)
            note(f"Wrote the report to {str(path)!r}.")
        print(json.dumps(result.to_dict(), indent=2) if self.json else result)


TEXT_REPORT = ReportFlags()


def check_no_type_flags(reading: Options) -> None:
    """Raise an error for the flags that would change the types of a saved model's columns."""
    if reading.numeric or reading.categorical:
        raise ValueError("--numeric and --categorical are for training: a model keeps its columns' types.")


def changed_flags(flags: Any, defaults: Any) -> list[str]:
    """The flags, such as ``--max-gap``, whose fields in a dataclass differ from those of ``defaults``."""
    return [f"--{name.replace('_', '-')}" for name, value in vars(flags).items() if value != getattr(defaults, name)]
