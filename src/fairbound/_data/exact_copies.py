"""Features that merely repeat the label or the sensitive attribute, under any name and in any coding.

Such a feature has one value for each label, or for each group, and is not constant. A few rows rule out nearly every
column, so the check costs next to nothing.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from fairbound._data.blocks import dense
from fairbound._data.columns import factorize
from fairbound._data.frames import as_frame, take

FEWEST_ROWS = 15  # for each label, or for each group on average; with fewer, a feature could match by chance
_FIRST_LOOK = 64  # rows on which every column is tried
_MOST_TRIED = 250  # columns that are then tried on all the rows: enough for an indicator of each group


class Copies(NamedTuple):
    """The names of such features. None means that the rows were too few to tell."""

    of_label: tuple[str, ...] | None = None
    of_groups: tuple[str, ...] | None = None

    @classmethod
    def of(cls, X: Any, label: NDArray[np.intp], group: NDArray[np.intp] | None) -> "Copies":
        """Given each row's code for its label, and for its group if that is known."""
        if len(getattr(X, "shape", ())) != 2 or not len(label) or label.min() < 0:
            return cls()
        two_labels = label.max() == 1 and np.bincount(label).min() >= FEWEST_ROWS
        of_label = _determined_by(X, label) if two_labels else None
        if group is None or not 0 < group.max() < len(group) / FEWEST_ROWS - 1:
            return cls(of_label)
        return cls(of_label, _determined_by(X, group))

    @classmethod
    def common(cls, blocks: Sequence["Copies"]) -> "Copies":
        """The features that are copies in every block that can tell."""

        def shared(found: Sequence[tuple[str, ...] | None]) -> tuple[str, ...] | None:
            told = [names for names in found if names is not None]
            return tuple(name for name in told[0] if all(name in names for names in told)) if told else None

        return cls(*map(shared, zip(*blocks, strict=True)))


def _determined_by(X: Any, codes: NDArray[np.intp]) -> tuple[str, ...]:
    """The columns whose value follows from the code, and differs between codes."""
    example = np.zeros(codes.max() + 1, np.intp)  # a row of each code
    example[codes] = np.arange(len(codes))
    rows = np.linspace(0, len(codes) - 1, _FIRST_LOOK).astype(np.intp)
    seen = _comparable(take(X, np.concatenate([example, rows])))
    examples, others = seen[: len(example)], seen[len(example) :]
    varies = np.ravel((examples != examples[np.zeros_like(example)]).sum(axis=0)) > 0
    follows = np.ravel((others != examples[codes[rows]]).sum(axis=0)) == 0
    frame, names = as_frame(X), []
    for at in np.flatnonzero(varies & follows)[:_MOST_TRIED].tolist():
        column = np.ravel(dense(X[:, [at]])) if frame is None else frame[:, at].to_native()
        values = factorize(column).codes
        if np.array_equal(values, values[example][codes]) and np.ptp(values):
            names.append(f"x{at}" if frame is None else str(frame.columns[at]))
    return tuple(names)


def _comparable(rows: Any) -> Any:
    """A few rows as a matrix whose cells can be compared, in which one missing value equals another."""
    if sparse.issparse(rows):
        return sparse.csr_array(rows)
    cells = np.asarray(rows if (frame := as_frame(rows)) is None else frame.to_numpy())
    return np.nan_to_num(cells, nan=np.pi) if cells.dtype.kind in "biuf" else np.frompyfunc(str, 1, 1)(cells)
