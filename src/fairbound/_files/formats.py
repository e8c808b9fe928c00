"""Telling Parquet from other files, without importing a reader."""

from pathlib import Path

PARQUET_SUFFIXES = ".parquet", ".parq", ".pq"
_WRITERS_SUFFIXES = "", ".br", ".gz", ".gzip", ".lz4", ".snappy", ".zst", ".zstd"


def starts_as_parquet(start: bytes) -> bool:
    """Whether a file's first eight bytes are Parquet's, and not a header whose first name is PAR1."""
    return start.startswith(b"PAR1") and not start.decode("latin-1").isprintable()


def is_parquet(path: Path) -> bool:
    """Whether a path is named as Parquet, or is Parquet under a name that writers give, and no backup."""
    suffix = path.suffix.lower()
    if suffix not in _WRITERS_SUFFIXES or not path.is_file():
        return suffix in PARQUET_SUFFIXES
    with path.open("rb") as stream:
        return starts_as_parquet(stream.read(8))
