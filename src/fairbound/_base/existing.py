"""Keeping Python's writers from replacing a user's data when a path is mistyped."""

import os
import zipfile
from pathlib import Path

_DATA_SUFFIXES = ".csv", ".tsv", ".gz", ".parquet", ".jsonl", ".xls", ".sav", ".dta", ".sas7bdat", ".xpt"


def is_own_workbook(path: Path) -> bool:
    """Whether a file is a report's workbook that no one has edited. A spreadsheet program records the editor."""
    if not zipfile.is_zipfile(path):
        return False
    with zipfile.ZipFile(path) as archive:
        properties = archive.read("docProps/core.xml") if "docProps/core.xml" in archive.namelist() else b""
    return b"<cp:lastModifiedBy>fairbound<" in properties


def check_not_data(path: str | os.PathLike[str], overwrite: bool, *also: str) -> None:
    """Raise an error if the path holds data, someone's workbook, or a file with one of the suffixes in ``also``."""
    file = Path(path)
    if overwrite or not file.is_file() or not file.stat().st_size:
        return
    workbook = file.suffix.lower() == ".xlsx" and zipfile.is_zipfile(file) and not is_own_workbook(file)
    if workbook or file.suffix.lower() in (*_DATA_SUFFIXES, *also):
        raise ValueError(
            f"{os.fspath(path)!r} exists and holds something else. Choose another name, or give overwrite=True."
        )
