"""Recognising formats by their first bytes and their suffixes, without importing a reader."""

import re
from pathlib import Path

PARQUET_SUFFIXES = ".parquet", ".parq", ".pq"
_WRITERS_SUFFIXES = "", ".br", ".gz", ".gzip", ".lz4", ".snappy", ".zst", ".zstd"
CATALOG_SUFFIX = ".sas7bcat"
_DATABASES = {"sqlite": rb"SQLite format 3\x00", "duckdb": rb".{8}DUCK..\x00{6}"}
_STATISTICS = {
    "sav": rb"\$FL[23]@\(#\)",
    "dta": rb"<stata_dta>|[\x68-\x73][\x01\x02]\x01",
    "sas7bdat": rb"\x00{12}\xc2\xea\x81\x60",
    "xport": rb"HEADER RECORD\*{7}LIB",
}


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


def statistics_format(start: bytes) -> str | None:
    """Which statistics package's format a file's first bytes are, by pyreadstat's name for it."""
    return next((kind for kind, pattern in _STATISTICS.items() if re.match(pattern, start)), None)


def database_format(start: bytes) -> str | None:
    """Which database a file's first bytes belong to."""
    return next((kind for kind, pattern in _DATABASES.items() if re.match(pattern, start, re.DOTALL)), None)
