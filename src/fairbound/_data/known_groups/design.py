"""The columns from which the known rows' groups, and whether a row's group is known, are predicted."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from fairbound._data.backends.blocks import Floats
from fairbound._data.features.frames import Parsed, check_table, column_types, parse

_QUANTILES = 0.1, 0.3, 0.5, 0.7, 0.9  # a step at each lets a model follow a rule such as "above a limit"
_MOST_STEPPED = 60  # with more columns than this, each enters only as a straight line
_FURTHEST = 4  # standard deviations, so that an outlier is not extrapolated to
_MOST_CATEGORIES = 100  # of each column, the most common first


def parsed_features(X: Any) -> Parsed | None:
    """The features as numbers and categories, or None if they are no table, as an outside estimator may allow."""
    try:
        types = column_types(X := check_table(X))
        return parse(X, types, list(map(str, range(len(types)))))
    except (TypeError, ValueError):
        return None


@dataclass(frozen=True)
class Design:
    """Builds the matrix for some of the rows at a time, so that it is never held for all of them.

    Attributes:
        cases: Columns of 0 and 1 that come first: the intercept, the label and the decisions.
        numbers: The dense columns. ``centre``, ``scale`` and ``steps`` are their means, deviations and quantiles.
        indicators: The categories, and any sparse features.
    """

    cases: Floats
    numbers: Floats
    centre: Floats
    scale: Floats
    steps: Floats
    indicators: Any

    @classmethod
    def of(cls, cases: Floats, numbers: list[Any], features: Parsed | None) -> "Design":
        n_rows = len(cases)
        indicators = [sparse.csr_array((n_rows, 0))]
        if features and sparse.issparse(features.numbers):
            indicators.append(features.numbers.sign())
        elif features:
            numbers = [*numbers, features.numbers]
        for codes, _ in features.categories if features else ():
            common = np.argsort(-np.bincount(codes + 1), kind="stable")[:_MOST_CATEGORIES]
            indicators.append(sparse.csr_array((np.ones(n_rows), (np.arange(n_rows), codes + 1)))[:, common])
        dense = np.ma.masked_invalid(np.column_stack(numbers), copy=False)
        indicators.append(sparse.csr_array(np.ma.getmaskarray(dense)[:, dense.count(axis=0) < n_rows]))
        centre, scale = dense.mean(axis=0).filled(0), dense.std(axis=0).filled(0)
        varies = scale > 1e-9 * abs(centre)
        filled, centre, scale = np.where(dense.mask, centre, dense.data)[:, varies], centre[varies], scale[varies]
        steps = np.quantile(filled[:, :_MOST_STEPPED], _QUANTILES, axis=0) if varies.any() else filled[:0]
        return cls(cases, filled, centre, scale, steps, sparse.hstack(indicators, format="csr", dtype=float))

    def matrix(self, rows: Any) -> Any:
        own = self.numbers[rows]
        lines = np.clip((own - self.centre) / self.scale, -_FURTHEST, _FURTHEST)
        steps = [
            (own[:, : len(edges)] > edges) - (1 - share) for edges, share in zip(self.steps, _QUANTILES, strict=False)
        ]
        dense = np.hstack([self.cases[rows], lines, *steps])
        return sparse.hstack([sparse.csr_array(dense), self.indicators[rows]], "csr") if self.indicators.nnz else dense
