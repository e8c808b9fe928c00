"""Recognising rows: a hash of a whole table, and whether two tables share their rows."""

import platform
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy
from blake3 import blake3
from numpy.typing import NDArray
from scipy import sparse

from fairbound import __version__
from fairbound._data.backends.blocks import Block, Blocks
from fairbound._data.columns import factorize
from fairbound._data.features.frames import as_frame, as_numbers
from fairbound._data.features.schema import only_columns

_COMPARED_ROWS = 100_000  # bounds the hashes that travel between blocks, at 800 kB
_HASHED_COLUMNS = 6  # evenly spaced; enough to tell two samples apart, at a small part of the cost of a fit
_DEVIATIONS = 5  # standard errors above the repeats expected, so that fresh rows are all but never refused
_Counted = tuple[NDArray[np.uint64], NDArray[Any]]


@dataclass(frozen=True)
class Provenance:
    """What is needed to repeat a fit: its seed, the libraries' versions and a hash of its rows.

    ``features_hash`` is that of `features_hash`. Models from releases 1.0 and 1.1 have none.
    """

    seed: int | None
    versions: dict[str, str]
    data_hash: str
    features_hash: str | None = None


def provenance(rows: Blocks[Block], seed: int) -> Provenance:
    """The seed, the versions, and a hash of the features, labels, groups and weights in their order."""
    import sklearn

    libraries = {"numpy": np.__version__, "scipy": scipy.__version__, "scikit-learn": sklearn.__version__}
    versions = {"fairbound": __version__, "python": platform.python_version(), **libraries}
    digest, total = rows.fold(_joint_digest, _digest)
    return Provenance(seed, versions, digest.hex(), _written(total))


def features_hash(rows: Blocks[Block], added_to: str | None = None) -> str:
    """A hash that recognises a set of rows in any order and from any file. It is a sum, so more rows can be added."""
    return _written(rows.sum(_hash_sum) + int(added_to or "0", 16))


def _written(total: int) -> str:
    return f"{total % 2**64:016x}"


def _hash_sum(block: Block) -> int:
    X = block.X
    if len(getattr(X, "shape", ())) == 2 and not sparse.issparse(X):
        X = only_columns(X, np.unique(np.linspace(0, X.shape[1] - 1, _HASHED_COLUMNS).astype(int)).tolist())
    hashes = row_hashes(X, np.ones(len(block), np.uint64))
    return int((hashes ^ (hashes >> np.uint64(29))).sum())


def refuse_reuse(training: Blocks[Block], further: Blocks[Block], name: str, earlier: str = "training") -> None:
    """Raise an error if further rows, called ``name``, repeat training rows far more than those repeat each other.

    Of a long table only the rows with the lowest hashes are compared, a sample that keeps equal rows together.
    """
    seen, counts = training.fold(_lowest, _hash_counts)
    sampled = len(seen) == _COMPARED_ROWS
    repeated, compared = further.sum(_repeats, seen, sampled)
    if not compared:
        return
    unseen = (counts == 1).sum() / counts.sum()  # Good and Turing's estimate of the chance that a fresh row is new
    noise = np.sqrt((1 - unseen + 1 / counts.sum()) * unseen * (2 / counts.sum() + 1 / compared))
    if repeated / compared > 1 - unseen + _DEVIATIONS * noise:
        raise ValueError(
            f"{repeated:,} of {'a sample of' if sampled else 'the'} {compared:,} {name} rows are also {earlier} "
            "rows. They must be rows that nothing was learned from: give others, or let fit split them off."
        )


def _hash_counts(block: Block) -> _Counted:
    hashes = row_hashes(block.X, block.code)
    return _lowest([(hashes, np.ones(len(hashes)))])


def _lowest(parts: list[_Counted]) -> _Counted:
    hashes, counts = map(np.concatenate, zip(*parts, strict=True))
    distinct, which = np.unique(hashes, return_inverse=True)
    return distinct[:_COMPARED_ROWS].copy(), np.bincount(which, counts)[:_COMPARED_ROWS].copy()


def _repeats(block: Block, seen: NDArray[np.uint64], sampled: bool) -> tuple[int, int]:
    hashes = row_hashes(block.X, block.code)
    compared = hashes[hashes <= seen[-1]] if sampled else hashes
    return int(np.isin(compared, seen).sum()), len(compared)


def _joint_digest(parts: list[tuple[bytes, int]]) -> tuple[bytes, int]:
    digests, totals = zip(*parts, strict=True)
    return blake3(b"".join(digests)).digest(), sum(totals)


def _digest(block: Block) -> tuple[bytes, int]:
    digest = blake3()  # SHA-256 can take as long as the fit
    details = (each for each in block.details if each is not None)
    for array in (block.code.astype(np.int32), block.weight, *details, *_arrays(block.X)):
        digest.update(np.ascontiguousarray(array).reshape(-1).view(np.uint8).data)
    return digest.digest(), _hash_sum(block)


def _arrays(X: Any) -> Iterator[NDArray[Any]]:
    """Arrays of numbers that together determine the rows."""
    if sparse.issparse(X):
        yield from (X.data, X.indices, X.indptr)
    elif (frame := as_frame(X)) is not None:
        for column in frame.iter_columns():
            yield as_numbers(column, column.name) if column.dtype.is_numeric() else _checksums(column.to_native())
    elif (array := np.asarray(X)).dtype.kind in "biuf":
        yield array
    else:
        yield from map(_checksums, array.reshape(len(array), -1).T)


def _checksums(column: Any) -> NDArray[np.float64]:
    codes, values = factorize(column)
    return np.array([*(zlib.crc32(repr(value).encode()) for value in values), -1.0])[codes]


def row_hashes(X: Any, seeds: NDArray[Any]) -> NDArray[np.uint64]:
    """A hash of each row's values and its seed."""
    arrays = _arrays(X)
    if sparse.issparse(X):
        arrays = iter([X @ np.random.default_rng(0).random(X.shape[1])])
    hashes = seeds.astype(np.uint64)
    for array in arrays if len(hashes) else ():
        for column in np.nan_to_num(array.astype(float), nan=np.pi).reshape(len(hashes), -1).T:
            hashes = (hashes ^ (hashes >> np.uint64(29)) ^ column.view(np.uint64)) * np.uint64(0x9E3779B97F4A7C15)
    return hashes
