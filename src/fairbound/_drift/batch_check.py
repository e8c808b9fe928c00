"""The warning that rows to be decided are far from the training rows. It looks at a small sample of them."""

import warnings
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np

from fairbound._data import Schema, is_dask, itself, n_rows, take
from fairbound._drift.distance import margin, shift
from fairbound._drift.profile import Profile

_LARGE = 1000  # rows in a large batch, and in the sample of one: fewer could show only the grossest shift
_FAR = 0.25  # the shift of a normal column that has moved by two thirds of its standard deviation
_ALPHA = 1e-3  # of a warning when a feature's shift is exactly `_FAR`; any nearer, and it is far less
_NAMED = 3  # features in the warning


class BatchCheck:
    """Sees one table, perhaps in batches, and judges it whole: a batch of a sorted file is like no other."""

    def __init__(self, profile: Profile | None) -> None:
        self._profile, self._rng = profile, np.random.default_rng(0)
        self._counts: Any = 0
        self._rows = 0

    def see(self, X: Any, features: Callable[[Any], Any] = itself) -> None:
        """Take note of a batch, from which ``features`` takes the model's feature columns."""
        if self._profile is None or not (size := n_rows(X)):
            return
        sample = X if size <= _LARGE else take(X, np.sort(self._rng.integers(size, size=_LARGE)))
        with suppress(TypeError, ValueError):  # whether the rows can be read is for the model to say
            counts = self._profile.count(features(sample), np.zeros(n_rows(sample), np.intp), 1)[0]
            self._counts, self._rows = self._counts + counts * size / n_rows(sample), self._rows + size

    def warning(self) -> str | None:
        """What to say of the rows seen, if anything."""
        if (profile := self._profile) is None or self._rows < _LARGE:
            return None
        shifts = shift(self._counts, profile.counts)
        far = shifts - margin(_LARGE, profile.n_rows, profile.n_bins, _ALPHA / len(shifts)) > _FAR
        if not (found := sorted(np.flatnonzero(far).tolist(), key=lambda at: -shifts[at])):
            return None
        changes = [f"in {profile.names[at]!r}, about {profile.change(at, self._counts[at])}" for at in found[:_NAMED]]
        changes += [f"and {len(found) - _NAMED:,} more features have moved"] * (len(found) > _NAMED)
        return (
            f"These rows are far from the training rows: {'; '.join(changes)}. Check the units and codes. The bound "
            "says nothing of rows like these."
        )


def warn_if_far(profile: Profile | None, schema: Schema, X: Any, stacklevel: int) -> None:
    """Warn of a large table in memory, as the user gave it, that is far from the training rows."""
    if profile is None or is_dask(X) or not hasattr(X, "shape") or X.shape[0] < _LARGE:
        return
    batch_check = BatchCheck(profile)
    batch_check.see(X, schema.features)
    if message := batch_check.warning():
        warnings.warn(message, UserWarning, stacklevel=stacklevel + 1)
