"""A folder of Parquet files: which they are, what their subfolders' names say, and their columns' common types."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote

import polars as pl

from fairbound._base import listing
from fairbound._files.messages import Caution, Note
from fairbound._files.readers.lakehouse import check_no_log
from fairbound._files.readers.signatures import is_parquet, starts_as_parquet

_NO_VALUE = "__HIVE_DEFAULT_PARTITION__"
_HIDDEN = re.compile(r"\..*|_[^=]*")  # writers' own records, but not a partition such as _year=2024
_BACKUP = re.compile(r"(?i)(\.(bak|old|orig|crc)|~)$")
_PART = re.compile(r"(?i)(=[^/]*/|(^|/)part[-._]?[0-9])[^/]*\.(csv|tsv|jsonl?|orc|avro)(\.\w+)?$")


@dataclass(frozen=True)
class ParquetPart:
    """One file of a folder, with the values, as text, of the folder's partitions."""

    file: Path
    name: str
    partitions: tuple[tuple[str, str | None], ...] = ()

    def __fspath__(self) -> str:
        return str(self.file)


def parquet_parts(folder: Path, note: Note) -> list[ParquetPart]:
    """A folder's Parquet files in the order of their numbered names, or a lone file. The paths are absolute."""
    if not folder.is_dir():
        return [ParquetPart(folder.absolute(), folder.name)]
    entries = [path.relative_to(folder) for path in folder.rglob("*")]
    check_no_log(f"The folder {str(folder)!r}", entries, folder.resolve().parents)
    visible = [name for name in entries if not any(map(_HIDDEN.fullmatch, name.parts))]
    found = {name: is_parquet(folder / name) for name in visible if (folder / name).is_file()}
    if not (names := [name for name in found if found[name]]):
        raise ValueError(f"The folder {str(folder)!r} holds no .parquet files. Name a file instead.")
    for name in visible:
        if not found.get(name) and _may_hold_rows(folder, name):
            raise ValueError(
                f"{str(name)!r} in the folder {str(folder)!r} may be part of the data, but is not a .parquet file. "
                "Replace it with such files, or move it out of the folder."
            )
    _check_superseded(folder, entries)
    if others := sorted(str(name) for name in found if not found[name]):
        note(Caution(f"Left out the folder's files that are not named as Parquet: {listing(others)}."))
    names.sort(key=lambda name: re.sub(r"\d+", lambda digits: digits[0].zfill(20), str(name)))
    values = {name: _partitions(name) for name in names}
    keys = dict.fromkeys(key for each in values.values() for key in each)
    return [
        ParquetPart((folder / name).absolute(), str(name), tuple((key, values[name].get(key)) for key in keys))
        for name in names
    ]


def _may_hold_rows(folder: Path, name: Path) -> bool:
    """Whether an entry that would be left out is a link to a folder, Parquet by its contents, or named as a part."""
    path = folder / name
    if not path.is_file():
        return path.is_symlink()
    with path.open("rb") as stream:
        start = stream.read(8)
    return not _BACKUP.search(name.name) and (starts_as_parquet(start) or bool(_PART.search(name.as_posix())))


def _check_superseded(folder: Path, entries: list[Path]) -> None:
    """Databricks keeps the files of an overwritten folder for a while, and lists them as removed."""
    for record in (folder / name for name in entries if re.fullmatch(r"_committed_\d+", name.name)):
        if any((record.parent / name).is_file() for name in json.loads(record.read_bytes()).get("removed", ())):
            raise ValueError(
                f"The folder {str(folder)!r} still holds files that {record.name!r} lists as removed. "
                "Export the data to a new folder."
            )


def _partitions(name: Path) -> dict[str, str | None]:
    pairs = (part.split("=", 1) for part in name.parent.parts if "=" in part[1:])
    return {unquote(key): None if value == _NO_VALUE else unquote(value) for key, value in pairs}


def common_type(column: str, files: Mapping[str, pl.LazyFrame], types: Mapping[str, pl.DataType]) -> pl.DataType:
    """The type that holds a column's values from every file, unchanged. Both mappings are by the file's name."""
    if len(set(types.values())) > 1:
        # Writers give a column without values whatever type they like.
        types = {name: each for name, each in types.items() if _total(files[name], pl.col(column).count())} or types
    examples = {each: name for name, each in reversed(list(types.items()))}
    if len(examples) == 1:
        return next(iter(examples))
    families = set(map(_family, examples))
    if families == {"text"}:
        return pl.String()
    if len(families) == 1:
        try:
            empty = pl.concat([pl.DataFrame(schema={"x": each}) for each in examples], how="vertical_relaxed")
            common, values = empty["x"].dtype, pl.col(column)
            if not any(
                _total(files[name], values.cast(common).cast(each).ne_missing(values).sum())
                for name, each in types.items()
                if each != common
            ):
                return common
        except (pl.exceptions.SchemaError, pl.exceptions.InvalidOperationError):
            pass  # there is no common type, or a value does not fit it
    found = " and ".join(f"{each} in {name!r}" for each, name in reversed(examples.items()))
    raise ValueError(
        f"The files differ in the type of column {column!r}, and no one type holds all its values: {found}. "
        "Export them alike."
    )


def _total(file: pl.LazyFrame, count: pl.Expr) -> int:
    return int(file.select(count).collect().item())


def _family(dtype: pl.DataType) -> object:
    if dtype.is_numeric():
        return "number"
    if dtype in (pl.String, pl.Categorical, pl.Enum):
        return "text"
    if dtype in (pl.Date, pl.Datetime):
        return "moment", getattr(dtype, "time_zone", None) is None
    return dtype.base_type()
