"""What each column adds to the difference between two groups' mean scores: exactly, or else by sampling."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from fairbound._base import announce
from fairbound._choosing.models import classes_of, scores_of
from fairbound._data import Floats, dense, take
from fairbound._data.features.frames import as_frame
from fairbound._estimators import TableClassifier
from fairbound._learners import as_trees
from fairbound._learners.explanations.reasons import contributions

PAIRS = 4000  # a column's standard error is then about a fiftieth of the spread that it causes in the scores
_CELLS = 2**18  # rows times columns at a time: a few megabytes, and a step of the progress bar every second or so
_ROUNDING = 1e-4  # of the largest score; a model may work in single precision

Positions = NDArray[np.intp]


@dataclass(frozen=True)
class Driver:
    """One feature's part in a difference. The ``standard_error`` is that of sampling, and NaN if it is exact."""

    feature: str
    contribution: float
    standard_error: float
    share: float
    proxy_auc: float


@dataclass(frozen=True)
class GroupDrivers:
    """A group's mean score, its ``difference`` from the reference group's, and the features that add up to that."""

    group: str
    rows: int
    mean_score: float
    difference: float
    features: list[Driver]


@dataclass(frozen=True)
class Drivers:
    """All that `drivers` found. ``groups`` run from the lowest mean score up, and ``scale`` names the score."""

    groups: list[GroupDrivers]
    reference: str
    columns: tuple[str, ...]
    favourable: Any
    scale: str
    exact: bool


def exact_means(model: Any, X: Any, group: Positions, towards: Any) -> tuple[Floats, str] | None:
    """For each group the mean of each column's part in the score and then of the baseline, and the score's name.

    None if the score is no sum of parts. Rows of group -1 are passed over.
    """
    split, positive, scale = _splitter(model)
    sizes, rows = np.bincount(group + 1)[1:], np.flatnonzero(group >= 0)
    sums, step = np.zeros((len(sizes), X.shape[1] + 1)), max(_CELLS // X.shape[1], 1)
    for start in range(0, len(rows), step):
        announce("Splitting the scores", start, len(rows))
        own = rows[start : start + step]
        try:
            parts = split(take(X, own))
        except (ValueError, TypeError):  # if the rows are at fault, the model will say so when it is asked for scores
            return None
        sums += sparse.eye_array(len(sizes), format="csc")[:, group[own]] @ parts
    return sums / sizes[:, None] * (1 if towards == positive else -1), scale


def _splitter(model: Any) -> tuple[Callable[[Any], Floats], Any, str]:
    """A function that splits rows' scores or raises ValueError, the label that they point to, and their name."""
    second = classes_of(model)[1]

    def own(X: Any) -> Floats:
        parts, baseline = contributions(model.fitted_.rule, X)
        return np.column_stack([parts, np.full(len(parts), baseline)])

    def linear(X: Any) -> Floats:
        if not (hasattr(model, "coef_") and hasattr(model, "decision_function")):
            raise ValueError("not linear")
        parts, scores = np.asarray(dense(X), dtype=float) * np.ravel(dense(model.coef_)), scores_of(model, X, second)
        rest = scores - parts.sum(axis=1)
        if not np.ptp(rest) <= _ROUNDING * np.abs(scores).max():
            raise ValueError("not linear")
        return np.column_stack([parts, rest])

    if isinstance(model, TableClassifier):
        return own, model.favourable_, "score"
    if trees := as_trees(model):
        return lambda X: trees.log_odds(X)[:, -1], second, "log-odds"
    return linear, second, "score"


def sampled_parts(
    score: Callable[[Any], Floats], X: Any, rows: tuple[Positions, Positions], whole: float, rng: np.random.Generator
) -> tuple[Floats, Floats]:
    """Shapley values and their standard errors, for the first rows' mean score less the second's, which is ``whole``.

    In random pairs, a row of the second kind is turned into one of the first, a column at a time in a random order.
    """
    table = take(X, np.concatenate([rng.choice(own, PAIRS) for own in rows]))
    table, pair, width = dense(table), np.arange(PAIRS), X.shape[1]
    turn = rng.permuted(np.tile(np.arange(width), (PAIRS, 1)), axis=1)
    path = np.empty((PAIRS, width + 1))
    for done in range(width + 1):
        announce("Sampling the scores", done, width + 1)
        mixed = _mixed(table, pair[:, None] + PAIRS * (turn >= done))
        path[:, done] = score(type(X)(mixed) if sparse.issparse(X) else mixed)
    steps, total = np.take_along_axis(np.diff(path), turn, axis=1), path[:, -1] - path[:, 0]
    # The whole is known, so the sample's error in it is shared out by regression, and the parts add up to it.
    spread = total - total.mean()
    slopes = spread @ steps / (spread @ spread) if np.ptp(total) > 0 else np.full(width, 1 / width)
    steps += np.outer(whole - total, slopes)
    return steps.mean(axis=0), steps.std(axis=0) / np.sqrt(PAIRS)


def _mixed(table: Any, rows: Positions) -> Any:
    """A table of the same kind, whose every cell comes from its own row."""
    if (frame := as_frame(table)) is None:
        return np.take_along_axis(np.asarray(table), rows, axis=0)
    columns = {column.name: column[own] for column, own in zip(frame.iter_columns(), rows.T, strict=True)}
    return nw.from_dict(columns, backend=frame.implementation).to_native()
