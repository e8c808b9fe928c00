"""The container: a zip of a JSON manifest, ``.npy`` arrays, and a checksum over them all."""

import hashlib
import io
import json
import math
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from fairbound import __version__
from fairbound._model_file.limits import CHUNK, MAX_MEMBERS, MAX_UNPACKED, past_sizes, past_structure
from fairbound._serialization import VERSION

FORMAT = "fairbound-model"

_MANIFEST, _CHECKSUM = "manifest.json", "sha256"
_FOREIGN = "it is not a fairbound model"
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, ValueError, OverflowError)
_HEADER = re.compile(
    rb"\x93NUMPY\x01\x00..\{'descr': '(\|[biu]1|[<>][iuf][248]|[<>]f16)', 'fortran_order': False, "
    rb"'shape': \(((?:\d{1,12},? ?){0,8}+)\), \} *\n",
    re.DOTALL,
)
_LONGEST_HEADER = 256  # NumPy pads it to 128 bytes, or a little more for many axes


class Refused(Exception):
    """Why a file cannot be loaded."""


class TooNew(Refused):
    """The file's format version, which is above this release's."""


def pack(tree: Any, arrays: list[NDArray[Any]]) -> io.BytesIO:
    """The file for a model's JSON tree and its arrays. The same model always gives the same bytes."""
    manifest = {"format": FORMAT, "version": VERSION, "written_by": f"fairbound {__version__}", "model": tree}
    members = {_MANIFEST: json.dumps(manifest, indent=1, allow_nan=False).encode()}
    for number, array in enumerate(arrays):
        np.save(buffer := io.BytesIO(), np.ascontiguousarray(array), allow_pickle=False)
        members[f"arrays/{number}.npy"] = buffer.getvalue()
    if problem := past_sizes(sum(map(len, members.values())), len(members[_MANIFEST]), len(members)):
        raise Refused(f"{problem}. Use fewer landmarks, columns or trees")
    members[_CHECKSUM] = checksum(members)
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        for name, content in members.items():
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
    return packed


def checksum(members: dict[str, bytes]) -> bytes:
    """The SHA-256, in hex, of each member's name and SHA-256, in the order of their names."""
    return _joint({name: hashlib.sha256(content).hexdigest() for name, content in members.items()})


class Archive:
    """An open file that is within the limits, and of the right format and version.

    Attributes:
        tree: The model's JSON tree, in the format of that `version`.
        arrays: Its arrays by name. They are zeros, which take no memory, until `fill` is called.
    """

    def __init__(self, stream: IO[bytes]) -> None:
        stream.seek(0)
        with _refusing("it is cut short or damaged" if stream.read(2) == b"PK" else _FOREIGN):
            self._zip = _opened(stream)
            text = b"".join(self._chunks(_MANIFEST))
        if problem := past_structure(text):
            raise Refused(problem)
        with _refusing("its manifest is not valid JSON"):
            manifest = json.loads(text.decode("ascii"))
        if not isinstance(manifest, dict) or manifest.get("format") != FORMAT:
            raise Refused(_FOREIGN)
        self.version, self.tree = manifest.get("version", 0), manifest.get("model", {})
        if type(self.version) is not int or self.version < 1:
            raise Refused(_FOREIGN)
        if self.version > VERSION:
            raise TooNew(self.version)
        with _refusing("one of its arrays is damaged"):
            names = [name for name in self._zip.namelist() if name not in (_MANIFEST, _CHECKSUM)]
            self.arrays = {name: self._blank(name) for name in names}

    def fill(self) -> None:
        """Read the arrays, once the checksum is known to be right."""
        with _refusing("it is cut short or damaged"):
            digests = {name: hashlib.sha256() for name in (_MANIFEST, *self.arrays)}
            for name, digest in digests.items():
                for chunk in self._chunks(name):
                    digest.update(chunk)
            stated = next(self._chunks(_CHECKSUM), None) if _CHECKSUM in self._zip.namelist() else None
            if stated != _joint({name: each.hexdigest() for name, each in digests.items()}):
                raise Refused("it was altered or damaged after it was saved (its checksum does not match)")
            for name, array in self.arrays.items():
                with self._zip.open(name) as member:
                    member.read(self._zip.getinfo(name).file_size - array.nbytes)
                    flat = array.reshape(-1).view(np.uint8)
                    for start in range(0, len(flat), CHUNK):
                        flat[start : start + CHUNK] = np.frombuffer(member.read(CHUNK), np.uint8)

    def _chunks(self, name: str) -> Iterator[bytes]:
        with self._zip.open(name) as member:
            while chunk := member.read(CHUNK):
                yield chunk

    def _blank(self, name: str) -> NDArray[Any]:
        with self._zip.open(name) as member:
            if not (header := _HEADER.match(member.read(_LONGEST_HEADER))):
                raise ValueError
        dtype, shape = np.dtype(header[1].decode()), tuple(map(int, re.findall(rb"\d+", header[2])))
        if math.prod(shape) * dtype.itemsize != self._zip.getinfo(name).file_size - header.end():
            raise ValueError
        return np.zeros(shape, dtype)


def _opened(stream: IO[bytes]) -> zipfile.ZipFile:
    """``zipfile`` lists every member before they can be counted, so the marks of their entries are counted first."""
    stream.seek(0)
    marks = 0
    while chunk := stream.read(CHUNK):
        marks += chunk.count(b"PK\x01\x02")
        if marks > 2 * MAX_MEMBERS or stream.tell() > 2 * MAX_UNPACKED:  # twice, since packing adds some of both
            raise Refused(f"it is past the limits of {MAX_UNPACKED >> 20:,} MB and {MAX_MEMBERS:,} parts")
    archive = zipfile.ZipFile(stream)
    entries = archive.infolist()
    methods = {entry.compress_type for entry in entries}
    if _MANIFEST not in archive.namelist() or not methods <= {zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED}:
        raise Refused(_FOREIGN)
    if problem := past_sizes(
        sum(each.file_size for each in entries), archive.getinfo(_MANIFEST).file_size, len(entries)
    ):
        raise Refused(problem)
    return archive


def _joint(digests: dict[str, str]) -> bytes:
    lines = "".join(f"{digests[name]}  {name}\n" for name in sorted(digests))
    return hashlib.sha256(lines.encode()).hexdigest().encode()


@contextmanager
def _refusing(cause: str) -> Iterator[None]:
    try:
        yield
    except _DAMAGE:
        raise Refused(cause) from None
