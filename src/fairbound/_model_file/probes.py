"""Checking that a copy of a model scores as the model does, on rows made up from what the model knows."""

import warnings
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np

from fairbound._estimators import BuiltInModel, CorrectedRule, TableEstimator
from fairbound._estimators.outputs.outside import regression_trees
from fairbound._learners import (
    Encoder,
    Forest,
    GroupThresholds,
    JointTrees,
    Layout,
    OneVsRestModel,
    Predictor,
    Rule,
    ScoreColumn,
    as_trees,
    folds_of,
    unwrap,
)
from fairbound._learners.trees import lightgbm_text
from fairbound._learners.trees.xgboost_text import trees as xgb_trees
from fairbound._learners.trees.xgboost_trees import XGBTrees

_MOST_ROWS = 1000  # each of a column's 250 categories, or of LightGBM's 255 thresholds, comes up several times
_FEWEST_ROWS, _MOST_CELLS = 4, 500_000  # keeps a wide model's check quick
_STEPS = np.array([-30, -3, -2, -1, -0.5, -0.1, 0, 0.1, 0.5, 1, 2, 3, 30])  # from a column's mean, in its scales
_FARTHEST = 1e30  # LightGBM writes 1e300 for "any number", which the encoder would refuse
_ROUNDING = 1e-9  # of the largest score: a copy's arrays may be laid out, and so summed, in another order


def decides_alike(model: Any, copy: Any) -> bool:
    """Whether the two have the same columns, labels, thresholds and calibration, and score every probe row alike."""
    if _plain(model) != _plain(copy):
        return False
    with warnings.catch_warnings(action="ignore"):  # made-up rows have no column names, and odd values
        for (own, source), (other, _) in zip(_scorers(model), _scorers(copy), strict=True):
            for rows in _probes(source):
                scores = own(rows)
                size = np.abs(scores[np.isfinite(scores)]).max(initial=0)
                if not np.allclose(other(rows), scores, rtol=0, atol=_ROUNDING * size, equal_nan=True):
                    return False
    return True


def _plain(model: Any) -> list[Any]:
    if not isinstance(model, TableEstimator):
        return [model.classes_.tolist()]
    fitted = model.fitted_
    labels = fitted.population.class_array.tolist(), fitted.population.favourable
    curves = [each and (each.scores.tolist(), each.chances.tolist()) for each in (fitted.risk, fitted.calibration)]
    return [*labels, fitted.schema, [rule.tiers for rule in fitted.rules], curves]


def _scorers(part: Any) -> Iterator[tuple[Any, Any]]:
    """Every function of rows in a model, with the part of it that knows what those rows look like."""
    if isinstance(part, Predictor):
        last = unwrap(part.estimator)[-1]
        if part.trees:
            yield part.chances, part.trees
        elif trees := as_trees(last) or regression_trees(last):
            yield trees.predict_proba, trees
        elif width := getattr(last, "n_features_in_", 0):
            yield partial(_chances_of_numbers, type(part)(last, part.positions)), np.outer(_STEPS, np.ones(width))
    elif isinstance(part, Rule) and isinstance(features := part.features, GroupThresholds):
        yield from _scorers(features.base)
        yield (
            partial(_by_group, features, part.coef),
            np.concatenate([each.scores for each in features.curves])[:, None],
        )
    elif isinstance(part, OneVsRestModel):
        yield from _scorers(part.rule)
    elif isinstance(part, JointTrees):
        yield from _scorers(part.groups)
        if part.groups.trees:
            yield part.layout.transform, (part.layout, part.groups.trees)
    elif isinstance(part, BuiltInModel):
        yield from (pair for rule in part.rules for pair in _scorers(rule))
    elif isinstance(part, CorrectedRule):
        models = [model for each in part.folds for model in (each.outcome, *each.memberships)]
        inner = [pair for model in models for pair in _scorers(model)]
        yield from inner
        if isinstance(models[0], BuiltInModel) or models[0].trees:
            yield part.scores, inner[0][1]
    elif isinstance(part, Rule) and isinstance(part.features, Forest):
        yield part.scores, (part.features.encoder, part.features.trees)
    elif isinstance(part, Rule) and not isinstance(part.features, ScoreColumn):
        folds = [each for each in folds_of(part.features) if hasattr(each, "outcome")]
        outside = [model for each in folds for model in (each.outcome, *getattr(each, "memberships", ()))]
        if part.features.encoder or outside[0].trees:
            yield part.scores, part.features.encoder or _for_trees(outside[0].trees)
        for inner in outside:
            yield from _scorers(inner)
    elif hasattr(part, "reason_points_"):
        yield part.decision_function, part.reason_points_
    elif hasattr(part, "fitted_"):
        for rule in part.fitted_.rules + ([part.fitted_.risk.rule] if part.fitted_.risk else []):
            yield from _scorers(rule)


def _chances_of_numbers(model: Predictor, rows: Any) -> Any:
    """No chances if the classifier takes no such rows, as it would if its columns held text."""
    try:
        return model.chances(rows)
    except (ValueError, TypeError):
        return np.zeros(0)


def _by_group(features: GroupThresholds, coef: Any, scores: Any) -> Any:
    return np.concatenate([*(each.at(scores[:, 0]) for each in features.curves), coef])


def _probes(source: Any) -> Iterator[Any]:
    """Tables for rows to mix, such as landmarks; an encoder; or trees with or without a layout."""
    if isinstance(source, np.ndarray):
        yield _mixed(source)
    elif isinstance(source, Encoder):
        yield _for_encoder(source)
    elif isinstance(source, tuple):
        yield _with_text(source[0], _for_trees(source[1])[:, : len(source[0].names) - len(source[0].categories)])
    elif source.encoder is not None:
        yield _for_encoder(source.encoder)
    else:
        yield _for_trees(source)


def _for_encoder(encoder: Encoder) -> Any:
    width = len(encoder.fill)
    numbers = _mixed(np.vstack([encoder.fill + np.outer(_STEPS, encoder.scale[:width]), np.full(width, np.nan)]))
    numbers = np.clip(numbers, -_FARTHEST, _FARTHEST)
    if encoder.limits is not None:  # a stray in each column that had one
        numbers[0] = np.where(np.isfinite(encoder.limits[1]), 2 * encoder.limits[1] - encoder.limits[0], numbers[0])
    return _with_text(encoder, numbers)


def _with_text(layout: Layout, numbers: Any) -> Any:
    """The numbers among category columns that hold each known value, a blank and an unseen one."""
    if not layout.categories:
        return numbers
    n_rows, categorical = min(len(numbers), _n_rows(len(layout.names))), np.array(layout.types) == "category"
    table = np.empty((n_rows, len(categorical)), dtype=object)
    table[:, ~categorical] = numbers[:n_rows]
    table[:, categorical] = _drawn(
        [np.array([*known, None, "unseen"], dtype=object) for known in layout.categories], n_rows
    )
    return table


def _for_trees(trees: Any) -> Any:
    """Values on both sides of each threshold, each category's code, 0 and NaN."""
    values = _xgboost_values(trees) if isinstance(trees, XGBTrees) else _lightgbm_values(trees.text)
    matrix = np.zeros((_n_rows(trees.width), trees.width))
    if values:
        matrix[:, list(values)] = _drawn([[*own, 0, np.nan] for own in values.values()], len(matrix))
    return np.clip(matrix, -_FARTHEST, _FARTHEST)


def _lightgbm_values(text: str) -> dict[int, list[float]]:
    values = defaultdict[int, list[float]](list)
    for tree in lightgbm_text.trees(text):
        for column, threshold in zip(tree["split_feature"].split(), tree["threshold"].split(), strict=True):
            values[int(column)] += float(threshold), np.nextafter(float(threshold), np.inf)
    ranges = lightgbm_text.header(text)["feature_infos"].replace("none", "nan").split(" ")
    return {at: [*own, *map(float, ranges[at].strip("[]").split(":"))] for at, own in values.items()}


def _xgboost_values(trees: XGBTrees) -> dict[int, list[float]]:
    values = defaultdict[int, list[float]](lambda: [trees.missing])
    for tree in xgb_trees(trees.model):
        for node in np.flatnonzero(np.array(tree["left_children"]) >= 0):
            cut = np.float32(tree["split_conditions"][node])
            sides = [float(cut), float(np.nextafter(cut, -np.inf))]
            values[tree["split_indices"][node]] += tree["categories"] if tree["split_type"][node] else sides
    return values or {at: [-1, 1] for at in range(trees.width)}  # a linear booster has no trees


def _n_rows(width: int) -> int:
    return int(np.clip(_MOST_CELLS // max(width, 1), _FEWEST_ROWS, _MOST_ROWS))


def _mixed(rows: Any) -> Any:
    """New rows, each cell taken from a random one of these."""
    shape = _n_rows(rows.shape[1]), rows.shape[1]
    return np.take_along_axis(rows, np.random.default_rng(0).integers(len(rows), size=shape), axis=0)


def _drawn(choices: Sequence[Any], n_rows: int) -> Any:
    rng = np.random.default_rng(0)
    return np.column_stack([rng.choice(each, n_rows) for each in choices])
