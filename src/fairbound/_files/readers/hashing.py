"""The SHA-256 hash of an input, for a report's provenance."""

import hashlib
import os
from pathlib import Path
from typing import Any

from fairbound._data import Blocks
from fairbound._files.messages import ignore
from fairbound._files.readers.lakehouse import is_delta
from fairbound._files.readers.parquet_folder import ParquetPart, parquet_parts
from fairbound._files.readers.signatures import is_parquet


def input_hash(path: Path, blocks: type[Blocks[Any]] = Blocks) -> str:
    """The hash of a file, or for a folder the hash of what ``sha256sum`` prints for its files.

    A folder's files are read as ``blocks``, which may be on a cluster.
    """
    if not path.is_dir():
        return _file_hash(path)
    if is_delta(path):  # the log names the current files, which never change
        log = sorted(file for file in (path / "_delta_log").glob("[0-9]*") if file.is_file())
        files = [ParquetPart(file, f"_delta_log/{file.name}") for file in log]
    else:
        files = parquet_parts(path, ignore)
    lines = (f"{digest}  {file.name}\n" for digest, file in zip(blocks(files).gather(_file_hash), files, strict=True))
    return hashlib.sha256("".join(lines).encode(errors="replace")).hexdigest()


def parquet_size(path: Path) -> int:
    """The bytes of a Parquet file or folder, and 0 for any other input."""
    if path.is_dir():
        return 0 if is_delta(path) else sum(part.file.stat().st_size for part in parquet_parts(path, ignore))
    return path.stat().st_size if is_parquet(path) else 0


def _file_hash(file: os.PathLike[str]) -> str:
    with Path(file).open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()
