"""Which way a numeric column moves a model's score: for one person's reason, and for the model as a whole.

A linear model's coefficient says so. For trees, the column is set to values on each side of the trees' thresholds while
the rest of the row stays as it is, which gives the row's individual conditional expectation curve. The mean of such
curves over made-up rows is the column's partial dependence.
"""

import warnings
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl
from scipy import sparse

from fairbound._data import Column, Floats, row_slices, take
from fairbound._data.features.frames import with_columns
from fairbound._learners.adapters.library_input import order_of
from fairbound._learners.adapters.membership import JointTrees, OneVsRestModel
from fairbound._learners.boosting.forest import Forest
from fairbound._learners.encoding.encoder import Encoder
from fairbound._learners.rule import Rule, folds_of
from fairbound._learners.trees import lightgbm_text, xgboost_text
from fairbound._learners.trees.lightgbm_trees import Trees
from fairbound._learners.trees.xgboost_trees import XGBTrees

_QUANTILES = np.linspace(0, 1, 10)  # of a column's thresholds, at which one person's curve is evaluated
_STEPS = np.array([0.1, 0.3, 0.9])
_BEYOND = 1e-3  # how far past the outermost thresholds to look, relative to their size
_LARGEST = 1e30  # LightGBM separates missing values from all others with a larger threshold
_MADE_UP_ROWS = 100
_SCORED_ROWS, _FEWEST_CURVES = 20_000, 5  # a model with many thresholds is tested on fewer of those rows
_ROUNDING = 1e-6  # of the largest coefficient: XGBoost works in single precision


@dataclass(frozen=True)
class Directions:
    """The directions of a model that has reasons. Columns are given by their position among ``columns``."""

    rule: Rule
    columns: Sequence[Column]

    def of_values(self, X: Any, at: int, values: Floats, scores: Floats, parts: Floats) -> Any:
        """For each row, "low", "high" or "missing"; or None if no other value would undo what it adds.

        ``parts`` are what the column adds to the rows' ``scores``. A value is low if higher values would undo more of
        that than lower values would. So where a higher value never lowers the score, a value that counts against a
        person is low, even if it is above the average.
        """
        if self.columns[at].kind == "boolean":
            sides = np.where(values > 0, 1, -1)
        elif isinstance(self.rule.features, Encoder):
            sides = np.sign(self._coefficients[at] * parts)
        elif self._thresholds is None:
            sides = self._sides_in_own_units(X, at, values, scores, parts)
        else:
            grid = self._grid(at, _QUANTILES)
            undone = np.maximum(-np.sign(parts)[:, None] * self._changes(X, at, grid, values, scores), 0)
            sides = np.sign(np.nansum(np.sign(values[:, None] - grid) * undone, axis=1))
        found = np.array([None, "high", "low"])[sides.astype(np.intp)]
        return np.where(self._is_missing(at, values), "missing", found)

    def _sides_in_own_units(self, X: Any, at: int, values: Floats, scores: Floats, parts: Floats) -> Floats:
        """Without known thresholds, each row's value is moved down and up by a few multiples of its own size."""
        sides = np.zeros(len(values))
        for step in (*_STEPS, *-_STEPS):
            size = np.where(values == 0, 1, np.abs(values))
            moved = with_columns(X, {at: values + step * size})
            try:
                with warnings.catch_warnings(action="ignore"):  # these rows are not the user's own
                    change = self._without_rounding(self.rule.scores(moved) - scores)
            except ValueError:  # such as a number that an encoder takes for an unknown category
                continue
            sides -= np.sign(step) * np.nan_to_num(np.maximum(-np.sign(parts) * change, 0))
        return np.sign(sides)

    def of_model(self) -> list[dict[str, str]] | None:
        """Whether the score is "rising", "falling", "mixed" or "flat" in each numeric column. None if it is unknown."""
        numeric = [at for at, column in enumerate(self.columns) if column.kind != "category"]
        if isinstance(self.rule.features, Encoder):
            steps = {at: np.array([self._coefficients[at]]) for at in numeric}
        elif self._thresholds is None:
            return None
        else:
            grids = {at: self._grid(at) for at in numeric}
            X = self._made_up[: max(_SCORED_ROWS // max(sum(map(len, grids.values())), 1), _FEWEST_CURVES)]
            steps = {at: self._without_rounding(np.diff(self._curves(X, at, grid))) for at, grid in grids.items()}
        words = "flat", "rising", "falling", "mixed"
        return [
            {"column": self.columns[at].name, "direction": words[(own > 0).any() + 2 * (own < 0).any()]}
            for at, own in steps.items()
        ]

    def _changes(self, X: Any, at: int, grid: Floats, values: Floats, scores: Floats) -> Floats:
        """The change in each row's score at each value of ``grid``, with shape (n_rows, n_values).

        A Shapley value mixes a column's effect on this row with its effect on other rows, so the change in score is
        that of the row's own curve plus that of the partial dependence.
        """
        mean = self._curves(self._made_up, at, grid).mean(axis=0)
        changes = mean - np.interp(values, grid, mean)[:, None] - scores[:, None]
        for rows in row_slices(len(values), len(self.columns) * len(grid)):
            changes[rows] += self._curves(take(X, rows), at, grid)
        return self._without_rounding(changes)

    def _grid(self, at: int, quantiles: Floats | None = None) -> Floats:
        """Rising values on each side of a column's thresholds, or of some quantiles of them."""
        if self.columns[at].kind == "boolean":
            return np.arange(2.0)
        every = (self._thresholds or {}).get(at, [-1.0, 1.0])  # XGBoost's linear booster has no thresholds
        own = np.unique(every) if quantiles is None else np.quantile(every, quantiles, method="nearest")
        step = _BEYOND * max(np.abs(own).max(), np.ptp(own), _BEYOND)
        return np.concatenate([own[:1] - step, (own[:-1] + own[1:]) / 2, own[-1:] + step])

    def _curves(self, X: Any, at: int, grid: Floats) -> Floats:
        """The score of each row with the column set to each value of ``grid``, with shape (n_rows, n_values)."""
        n_rows = X.shape[0]
        moved = with_columns(take(X, np.repeat(np.arange(n_rows), len(grid))), {at: np.tile(grid, n_rows)})
        with warnings.catch_warnings(action="ignore"):  # these rows are not the user's own
            return self.rule.scores(sparse.csr_array(moved) if sparse.issparse(X) else moved).reshape(n_rows, -1)

    def _without_rounding(self, changes: Floats) -> Floats:
        return changes * (np.abs(changes) > _ROUNDING * np.abs(self.rule.coef[:-1]).max(initial=0))

    def _is_missing(self, at: int, values: Floats) -> Any:
        """Whether the model takes each value for a missing one, as it does an outlier beyond the encoder's limits."""
        features = folds_of(self.rule.features)[0]
        if isinstance(features, Encoder) and features.limits is not None:
            low, high = features.limits[:, np.argmax(features.origin == at)]
            return ~((low <= values) & (values <= high))
        trees = features.outcome.trees if hasattr(features, "outcome") else None
        return np.isnan(values) | (values == getattr(trees, "missing", np.nan))

    @cached_property
    def _made_up(self) -> pl.DataFrame:
        """Rows with random categories, and random values from each side of the thresholds."""
        rng, table = np.random.default_rng(0), []
        for at, column in enumerate(self.columns):
            if column.kind == "category":
                values = pl.Series(column.name, column.categories or [None], pl.String)
            else:
                values = pl.Series(column.name, self._grid(at))
            table.append(values.gather(rng.integers(len(values), size=_MADE_UP_ROWS)))
        return pl.DataFrame(table)

    @cached_property
    def _coefficients(self) -> dict[int, float]:
        encoder = self.rule.features
        assert isinstance(encoder, Encoder)
        return dict(zip(encoder.origin[: len(encoder.fill)].tolist(), self.rule.coef, strict=False))

    @cached_property
    def _thresholds(self) -> dict[int, list[float]] | None:
        """The values at which the score changes, by input column. None unless the model is boosted trees."""
        found = defaultdict(list)
        for features in folds_of(self.rule.features):
            if (pairs := self._split_points(features)) is None:
                return None
            for column, value in pairs:
                found[column].append(value)
        return dict(found)

    def _split_points(self, features: Any) -> list[tuple[int, float]] | None:
        if isinstance(features, Forest):
            pairs = list(split_points(features))
        elif (trees := getattr(getattr(features, "outcome", None), "trees", None)) is None:
            return None
        elif encoder := trees.encoder:
            pairs = list(_splits(trees, encoder.origin[: len(encoder.shift)], encoder.shift))
        else:
            names = [column.name for column in self.columns]
            pairs = list(_splits(trees, order_of(names, features.outcome.names) or range(len(names))))
        for groups in getattr(features, "memberships", ()):
            if isinstance(groups, JointTrees) and groups.groups.trees:
                pairs += _splits(groups.groups.trees, groups.layout.order)
            elif isinstance(groups, OneVsRestModel):
                pairs += _usual_range(groups.rule.features)
        return pairs


def split_points(features: Forest | Encoder) -> Iterator[tuple[int, float]]:
    """The input columns of a built-in learner's features, each with values around which its score may change."""
    return _splits(features.trees, features.encoder.order) if isinstance(features, Forest) else _usual_range(features)


def _splits(trees: Trees | XGBTrees, origin: Any, shift: Floats | None = None) -> Iterator[tuple[int, float]]:
    """The input column and the threshold of every split.

    ``origin`` gives the input column behind each of the trees' first columns, and ``shift`` what was taken off it.
    """
    splits: list[tuple[Any, Any]] = []
    if isinstance(trees, XGBTrees):
        for tree in xgboost_text.trees(trees.model):
            nodes = zip(tree["split_indices"], tree["split_conditions"], tree["left_children"], strict=True)
            splits += ((column, float(threshold)) for column, threshold, child in nodes if child >= 0)
    else:
        for own in lightgbm_text.trees(trees.text):
            splits += zip(map(int, own["split_feature"].split()), map(float, own["threshold"].split()), strict=True)
    for column, threshold in splits:
        if column < len(origin) and abs(threshold) < _LARGEST:
            yield int(origin[column]), threshold + (0 if shift is None else shift[column])


def _usual_range(encoder: Any) -> Iterator[tuple[int, float]]:
    """A linear model has no thresholds. In their place, each numeric column's mean plus and minus its deviation."""
    for column, mean, variance in zip(encoder.origin.tolist(), encoder.fill, encoder.variance, strict=False):
        yield from ((column, mean + sign * np.sqrt(variance)) for sign in (-1, 1))
