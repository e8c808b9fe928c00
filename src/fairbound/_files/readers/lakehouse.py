"""Lakehouse formats, in which a transaction log says which Parquet files are current.

Their folders also hold superseded files, so reading one as a plain folder would count some rows twice.
"""

from collections.abc import Iterable
from pathlib import Path, PurePath

import polars as pl

from fairbound._base import import_extra

_LOGS = {
    "_delta_log/*": "a Delta Lake table",
    "metadata/[v0-9]*.metadata.json*": "an Iceberg table",
    ".hoodie/*": "a Hudi table",
    "snapshot/snapshot-[0-9]*": "a Paimon table",
    "_spark_metadata/*": "the output of a Spark stream",
    "ducklake-*.parquet": "a DuckLake table",
}
"""The files that mark each format, relative to the folder that holds the whole of it."""


def is_delta(path: Path) -> bool:
    """Whether a path is the top folder of a Delta Lake table."""
    return (path / "_delta_log").is_dir()


def scan_delta(folder: Path) -> pl.LazyFrame:
    """The current version of a Delta Lake table."""
    library = import_extra("deltalake", "delta", "Reading a Delta Lake table")
    try:
        return pl.scan_delta(library.DeltaTable(folder.absolute()))
    except library.exceptions.DeltaError as error:
        raise ValueError(f"The Delta Lake table cannot be read ({error}). Export it as plain Parquet.") from error


def check_no_log(what: str, files: Iterable[PurePath], parents: Iterable[Path] = ()) -> None:
    """Raise an error if a log is among the files of a folder or an archive, or in one of the folders above it."""
    above = (file for parent in parents for log in _LOGS for file in parent.glob(log))
    for file in (*files, *above):
        for log, kind in _LOGS.items():
            if file.match(log):
                delta = ", or give its top folder, unpacked and without --scheduler" * log.startswith("_delta")
                raise ValueError(
                    f"{what} holds all or part of {kind}, and only its log says which files are current. "
                    f"Export the current version as plain Parquet{delta}."
                )
