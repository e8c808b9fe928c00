"""The container: a zip of a JSON manifest, ``.npy`` arrays, and a checksum over them all."""

import hashlib
import io
import json
import math
import os
import zipfile
import zlib
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fairbound import __version__
from fairbound._base.atomic import atomic_write

FORMAT = "fairbound-model"
VERSION = 1
MAX_UNPACKED = 2**30
MAX_MANIFEST = 2**27
MAX_MEMBERS = 10_000

_MANIFEST, _CHECKSUM = "manifest.json", "sha256"
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, ValueError, OverflowError)


def write_archive(path: str | os.PathLike[str], tree: Any, arrays: list[NDArray[Any]]) -> None:
    """Write the model's JSON tree and its arrays. The same model always gives the same bytes."""
    manifest = {"format": FORMAT, "version": VERSION, "written_by": f"fairbound {__version__}", "model": tree}
    members = {_MANIFEST: json.dumps(manifest, indent=1, allow_nan=False).encode()}
    for number, array in enumerate(arrays):
        np.save(buffer := io.BytesIO(), np.ascontiguousarray(array), allow_pickle=False)
        members[f"arrays/{number}.npy"] = buffer.getvalue()
    if problem := _past_limits({name: len(content) for name, content in members.items()}):
        raise ValueError(f"This model cannot be saved: {problem}. Use fewer landmarks, columns or trees.")
    members[_CHECKSUM] = checksum(members)
    with atomic_write(path) as stream, zipfile.ZipFile(stream, "w") as archive:
        for name, content in members.items():
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)


def read_archive(path: str | os.PathLike[str]) -> tuple[Any, dict[str, NDArray[Any]]]:
    """The model's JSON tree and its arrays by name, once the format, version and checksum are right."""
    members = _members(path)
    try:
        manifest = json.loads(members[_MANIFEST])
    except (ValueError, RecursionError):
        raise refusal(path, "its manifest is not valid JSON") from None
    if not isinstance(manifest, dict) or manifest.get("format") != FORMAT:
        raise refusal(path, "it is not a fairbound model")
    version = manifest.get("version")
    if isinstance(version, int) and version > VERSION:
        raise ValueError(
            f"{os.fspath(path)!r} has format version {version}, from a newer release of fairbound; this one "
            f"({__version__}) reads up to version {VERSION}. Upgrade fairbound."
        )
    if members.pop(_CHECKSUM, None) != checksum(members) or version != VERSION:
        raise refusal(path, "it was altered or damaged after it was saved (its checksum does not match)")
    try:
        return manifest.get("model"), {name: _array(data) for name, data in members.items() if name != _MANIFEST}
    except Exception:  # NumPy's header parser raises whatever Python's tokeniser does
        raise refusal(path, "one of its arrays is damaged") from None


def checksum(members: dict[str, bytes]) -> bytes:
    """The SHA-256, in hex, of each member's name and SHA-256, in the order of their names."""
    lines = (f"{hashlib.sha256(members[name]).hexdigest()}  {name}\n" for name in sorted(members))
    return hashlib.sha256("".join(lines).encode()).hexdigest().encode()


def refusal(path: str | os.PathLike[str], cause: str) -> ValueError:
    return ValueError(
        f"Cannot load {os.fspath(path)!r}: {cause}. Give a whole file written by `fairbound fit` or fairbound.save."
    )


def _members(path: str | os.PathLike[str]) -> dict[str, bytes]:
    with open(path, "rb") as stream:  # noqa: PTH123
        is_zip = stream.read(2) == b"PK"
        try:
            with zipfile.ZipFile(stream) as archive:
                entries = {entry.filename: entry for entry in archive.infolist()}
                problem = _past_limits({name: entry.file_size for name, entry in entries.items()})
                methods = {entry.compress_type for entry in entries.values()}
                if _MANIFEST not in entries or not methods <= {zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED}:
                    problem = "it is not a fairbound model"
                if problem is None:
                    return {name: archive.open(entry).read(entry.file_size + 1) for name, entry in entries.items()}
        except _DAMAGE:
            problem = "it is cut short or damaged" if is_zip else "it is not a fairbound model"
    raise refusal(path, problem)


def _past_limits(sizes: dict[str, int]) -> str | None:
    if sum(sizes.values()) > MAX_UNPACKED or sizes.get(_MANIFEST, 0) > MAX_MANIFEST or len(sizes) > MAX_MEMBERS:
        return (
            f"it unpacks to {sum(sizes.values()):,} bytes in {len(sizes):,} parts, and the limits are "
            f"{MAX_UNPACKED >> 20:,} MB ({MAX_MANIFEST >> 20} MB of it text) and {MAX_MEMBERS:,} parts"
        )
    return None


def _array(data: bytes) -> NDArray[Any]:
    """``numpy.load`` would allocate whatever size the header claims before noticing that the data is short."""
    stream = io.BytesIO(data)
    np.lib.format.read_magic(stream)
    shape, fortran_order, dtype = np.lib.format.read_array_header_1_0(stream)
    if fortran_order or dtype.kind not in "biuf" or math.prod(shape) * dtype.itemsize != len(data) - stream.tell():
        raise ValueError
    return np.frombuffer(data, dtype, offset=stream.tell()).reshape(shape).copy()
