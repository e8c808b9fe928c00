"""Where a result came from: the date, the file, the command or call, the rows left out, and the libraries' versions."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from importlib import import_module

import numpy as np
import scipy

from fairbound import __version__
from fairbound._data import Provenance
from fairbound._render import Cell, Element, Facts, Paragraph, Section, count
from fairbound._reporting.schema import Json


@dataclass(frozen=True)
class Source:
    """The provenance of one run on some data.

    Attributes:
        command: The command that was typed or, if ``from_python``, the call.
        where: The command's filter.
        exclusions: By reason, the number of rows that were read but not used.
        left_out_groups: The same rows by group, in words, if their groups are known.
    """

    date: str
    command: str
    from_python: bool
    file: str | None
    sha256: str | None
    where: str | None
    rows_read: int
    exclusions: dict[str, int]
    left_out_groups: str | None = None

    @classmethod
    def today(
        cls,
        origin: tuple[str, str | None, str | None, str | None] | None,
        call: str,
        rows_used: int,
        exclusions: Mapping[str, int],
    ) -> "Source":
        """``origin`` is the command, the file, its hash and the filter; or None if the ``call`` was made in Python."""
        command, file, sha256, where = origin or (call, None, None, None)
        date, rows_read = datetime.now(UTC).date().isoformat(), rows_used + sum(exclusions.values())
        return cls(date, command, origin is None, file, sha256, where, rows_read, dict(sorted(exclusions.items())))

    def about(self, rows: str) -> str:
        """A sentence on the data: what the ``rows`` are, their file and their filter."""
        file = "" if self.file is None else f" from '{self.file}'"
        return f"{rows}{file}{'' if self.where is None else f', where {self.where}'}."

    def to_json(self) -> Json:
        return {
            "date": self.date,
            "command": self.command,
            "file": self.file,
            "sha256": self.sha256,
            "where": self.where,
            "rows_read": self.rows_read,
            "exclusions": self.exclusions,
        }


def written_call(function: str, arguments: Mapping[str, object], *more: str) -> str:
    """A call with dots for its rows, these keyword arguments, and any ``more`` that are already written."""
    given = [f"{name}={value!r}" for name, value in arguments.items()]
    return f"{function}({', '.join(['...', *given, *more])})"


def library_versions(*others: str) -> dict[str, str]:
    """The versions of the libraries that counts and tests depend on, and of any others."""
    own = {"fairbound": __version__, "numpy": np.__version__, "scipy": scipy.__version__}
    return own | {name: import_module(name).__version__ for name in others}


def record_section(source: Source, facts: Mapping[str, str | None], hashes: Mapping[str, str | None]) -> Section:
    """The source, a report's own ``facts``, the versions and the ``hashes``. Whatever is None is left out."""
    left_out = "; ".join(f"{count(rows)} {reason}" for reason, rows in source.exclusions.items())
    pairs: dict[str, Cell | None] = {
        "Date (UTC)": source.date,
        "File": source.file,
        "SHA-256 of the file": source.sha256,
        "Call" if source.from_python else "Command": source.command,
        "Filter": source.where,
        "Rows read": count(source.rows_read),
        "Rows left out": left_out or "none",
        "Their groups": source.left_out_groups,
        **facts,
        "Versions": _listed(library_versions()),
        **hashes,
    }
    return Section("Record", [Facts([(term, value) for term, value in pairs.items() if value is not None])])


def model_sections(
    promise: list[Element], sensitive_use: str, facts: list[tuple[str, str]], fit: Provenance
) -> list[Section]:
    """How a report on any model ends: its promise, its use of the sensitive attribute, and what repeats the fit."""
    seed = "none" if fit.seed is None else str(fit.seed)
    record = [*facts, ("Seed", seed), ("Versions", _listed(fit.versions)), ("Data hash", fit.data_hash)]
    return [
        Section("What is guaranteed", promise),
        Section("Where the sensitive attribute was used", [Paragraph(sensitive_use)]),
        Section("Record", [Facts(record)]),
    ]


def _listed(versions: Mapping[str, str]) -> str:
    return ", ".join(f"{name} {version}" for name, version in versions.items())
