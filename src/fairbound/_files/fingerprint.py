"""The SHA-256 hash of a table's bytes, for a report's record."""

import hashlib
import io
import os
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from fairbound._data import Blocks
from fairbound._files.logged_formats import is_delta
from fairbound._files.parquet_folder import Member, folder_members


def file_hash(file: os.PathLike[str]) -> str:
    """What ``sha256sum`` prints."""
    with Path(file).open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


@contextmanager
def fingerprinted(path: Path, blocks: type[Blocks[Any]] = Blocks) -> Iterator[Callable[[], str | None]]:
    """Gives a function to call for the hash once the table has been read. A named pipe has none.

    A folder's hash is that of a line for each of its files, as ``sha256sum`` prints them. They are read as ``blocks``.
    """

    def on_disk() -> str | None:
        if not path.is_dir():
            return file_hash(path) if path.is_file() else None
        if is_delta(path):  # the log names the current files, which never change
            log = sorted(file for file in (path / "_delta_log").glob("[0-9]*") if file.is_file())
            files = [Member(file, f"_delta_log/{file.name}") for file in log]
        else:
            files = folder_members(path, lambda _: None)
        hashes = blocks(files).gather(file_hash)
        lines = (f"{own}  {file.name}\n" for own, file in zip(hashes, files, strict=True))
        return hashlib.sha256("".join(lines).encode(errors="replace")).hexdigest()

    if str(path) != "-" or sys.stdin is None or sys.stdin.isatty():
        yield on_disk
        return
    with tempfile.TemporaryFile() as copy:  # standard input can be read only once, so the reader is given a copy
        shutil.copyfileobj(sys.stdin.buffer, copy)
        copy.seek(0)
        digest, pipe = hashlib.file_digest(copy, "sha256").hexdigest(), sys.stdin
        copy.seek(0)
        sys.stdin = io.TextIOWrapper(copy)
        try:
            yield lambda: digest
        finally:
            sys.stdin = pipe
