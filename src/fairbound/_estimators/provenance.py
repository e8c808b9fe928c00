"""Recognising rows: a hash of a whole table, and whether two tables share their rows."""

import hashlib
import platform
import zlib
from collections.abc import Iterator
from typing import Any

import numpy as np
import scipy
import sklearn
from numpy.typing import NDArray
from scipy import sparse

from fairbound import __version__
from fairbound._learners.tables import as_frame
from fairbound._rates.columns import factorize
from fairbound._rates.guarantee import Provenance
from fairbound._solver.blocks import Block, Blocks


def provenance(rows: Blocks[Block], seed: int) -> Provenance:
    """The seed, the versions, and a hash of the features, labels, groups and weights in their order."""
    libraries = {"numpy": np.__version__, "scipy": scipy.__version__, "scikit-learn": sklearn.__version__}
    versions = {"fairbound": __version__, "python": platform.python_version(), **libraries}
    return Provenance(seed, versions, hashlib.sha256(b"".join(rows.gather(_digest))).hexdigest())


def refuse_reuse(training: Blocks[Block], certification: Blocks[Block]) -> None:
    """Refuse certification rows that repeat training rows far more often than training rows repeat each other."""
    seen, counts = np.unique(np.concatenate(training.gather(_row_hashes)), return_counts=True)
    repeated = np.isin(np.concatenate(certification.gather(_row_hashes)), seen)
    unseen = (counts == 1).sum() / counts.sum()  # Good and Turing's estimate of the chance that a fresh row is new
    noise = np.sqrt((1 - unseen + 1 / counts.sum()) * unseen * (2 / counts.sum() + 1 / len(repeated)))
    if repeated.mean() > 1 - unseen + 5 * noise:
        raise ValueError(
            f"{repeated.sum():,} of the {len(repeated):,} certification rows are also training rows. A certificate "
            "needs rows that nothing was learned from: give others, or let fit split them off."
        )


def _digest(block: Block) -> bytes:
    digest = hashlib.sha256()
    for array in (block.kind.astype(np.int32), block.weight, *_arrays(block.X)):
        digest.update(np.ascontiguousarray(array).view(np.uint8))
    return digest.digest()


def _arrays(X: Any) -> Iterator[NDArray[Any]]:
    """Arrays of numbers that together determine the rows."""
    if sparse.issparse(X):
        yield from (X.data, X.indices, X.indptr)
    elif (frame := as_frame(X)) is not None:
        for column in frame.iter_columns():
            yield (
                np.asarray(column.to_numpy(), float) if column.dtype.is_numeric() else _checksums(column.to_native())
            )
    elif (array := np.asarray(X)).dtype.kind in "biuf":
        yield array
    else:
        yield from map(_checksums, array.reshape(len(array), -1).T)


def _checksums(column: Any) -> NDArray[np.float64]:
    codes, values = factorize(column)
    return np.array([*(zlib.crc32(repr(value).encode()) for value in values), -1.0])[codes]


def _row_hashes(block: Block) -> NDArray[np.uint64]:
    arrays = _arrays(block.X)
    if sparse.issparse(block.X):
        arrays = iter([block.X @ np.random.default_rng(0).random(block.X.shape[1])])
    hashes = block.kind.astype(np.uint64)
    for array in arrays:
        for column in np.nan_to_num(array.astype(float), nan=np.pi).reshape(len(hashes), -1).T:
            hashes = (hashes ^ (hashes >> np.uint64(29)) ^ column.view(np.uint64)) * np.uint64(0x9E3779B97F4A7C15)
    return hashes
