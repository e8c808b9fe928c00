"""A score as a sum of terms over the coded columns, which are the numbers and dates and then the categories."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fairbound._data import Floats
from fairbound._learners import Encoder, Forest
from fairbound._learners.trees import lightgbm_text

_ZERO = float(np.float32(1e-35))  # LightGBM reads any number this small as 0
_CATEGORICAL, _DEFAULT_LEFT, _KNOWS_MISSING = 1, 2, 8  # the bits of its decision_type
_ROUNDING = 1e-9  # of a column's moments


@dataclass(frozen=True)
class LinearTerms:
    """A linear model. A number adds ``(value - shift) * slope``, or ``absent`` if missing or beyond its ``limits``.

    ``tables`` holds what each position of each category column adds.
    """

    shift: Floats
    slope: Floats
    absent: Floats
    limits: Floats
    tables: list[Floats]


class Split(NamedTuple):
    """Rows go left if among the ``members``, or without those if at most the ``threshold``."""

    column: int
    threshold: float
    members: list[int] | None
    missing_left: bool
    left: int
    right: int


class Tree(NamedTuple):
    """Its nodes are numbered from the root: the splits, each before its children, and then the leaves."""

    splits: list[Split]
    leaves: Floats


def linear_terms(encoder: Encoder, coef: Floats) -> LinearTerms:
    sizes = [len(encoder.fill), len(encoder.flagged), *map(len, encoder.categories)]
    slope, flags, *tables, _ = np.split(coef, np.cumsum(sizes))
    absent = (encoder.fill - encoder.shift) * slope
    absent[encoder.flagged] += flags
    limits = np.outer([-np.inf, np.inf], np.ones(len(slope))) if encoder.limits is None else encoder.limits
    return LinearTerms(encoder.shift, slope, absent, limits, tables)


def trees(forest: Forest, coef: Floats) -> list[Tree]:
    """Trees whose leaves are all 0 are left out, unless all the trees are."""
    leaves = np.split(coef, forest.starts[1:])
    found = [Tree(_splits(tree), own) for tree, own in zip(lightgbm_text.trees(forest.text), leaves, strict=False)]
    return [tree for tree in found if tree.leaves.any()] or found


def binary_columns(features: Encoder | Forest) -> list[int]:
    """The numbers that may have been booleans in training, since they were all 0 or 1."""
    if isinstance(features, Forest):
        ranges = lightgbm_text.header(features.text)["feature_infos"].split(" ")
        cuts = (split for tree in lightgbm_text.trees(features.text) for split in _splits(tree))
        graded = {split.column for split in cuts if _ZERO < split.threshold < 1}
        return [
            at for at, span in enumerate(ranges) if span in ("[0:1]", "[1:1]", "[0:0]", "none") and at not in graded
        ]
    mean, present = features.fill, np.ones(len(features.fill))
    present[features.flagged] -= features.mean[len(mean) :][: len(features.flagged)]
    return np.flatnonzero(np.abs(features.variance[: len(mean)] - present * mean * (1 - mean)) < _ROUNDING).tolist()


def _splits(tree: dict[str, str]) -> list[Split]:
    columns, kinds = (lightgbm_text.numbers(tree, name).tolist() for name in ("split_feature", "decision_type"))
    thresholds, pairs, splits = (
        lightgbm_text.numbers(tree, "threshold", float).tolist(),
        lightgbm_text.children(tree),
        [],
    )
    for column, kind, threshold, pair in zip(columns, kinds, thresholds, pairs.tolist(), strict=False):
        if kind & _CATEGORICAL:
            splits.append(Split(column, 0, lightgbm_text.members(tree, threshold), False, *pair))
            continue
        missing_left = bool(kind & _DEFAULT_LEFT) if kind & _KNOWS_MISSING else threshold >= 0
        if abs(threshold) <= _ZERO:
            threshold = _ZERO if threshold >= 0 else float(np.nextafter(-_ZERO, -1))
        splits.append(Split(column, threshold, None, missing_left, *pair))
    return splits
