"""Validating a stored model with several classes, or a regressor."""

from collections.abc import Callable
from typing import Any

import numpy as np

from fairbound._model_file.checks import check_array, check_groups, is_record, require
from fairbound._serialization import build

OutputCount = Callable[[Any], int]
"""Checks a stored model of the target or of the groups, and gives the number of its outputs."""


def check_post_processed(fitted: Any, n_groups: int, n_outputs_of: OutputCount, filled: bool) -> None:
    """Raise an error unless its rule and its guarantee agree with its classes and groups."""
    rule, n_classes = fitted.rule, len(fitted.population.classes)
    require(is_record(rule, "CorrectedRule") and is_record(rule.correction, "Correction"), "the rule")
    folds = rule.features.folds if is_record(rule.features, "FoldModels") else (rule.features,)
    require(isinstance(folds, tuple) and folds and all(is_record(each, "BaseModels") for each in folds), "the rule")
    for each in folds:
        require(n_outputs_of(each.outcome) == max(n_classes, 1), "the labels")
        require(list(map(n_outputs_of, each.memberships)) == [n_groups], "the groups")
    own = rule.correction
    require((own.knots is None) == bool(n_classes) and isinstance(own.proportional, bool), "the correction")
    check_array(own.coef, n_classes or len(own.knots) or 1, n_groups, kinds="f")
    check_array(own.intercept, max(n_classes, 1), kinds="f")
    check_array(own.limits, 2, kinds="f")
    require(isinstance(own.resolution, float) and 0 < own.resolution < np.inf, "the correction")
    if not n_classes:
        check_array(own.knots, len(own.coef), kinds="f")
    if filled:
        require(np.isfinite(own.coef).all() and np.isfinite(own.intercept).all(), "the correction")
        require(own.limits[0] <= own.limits[1] and (n_classes or np.all(np.diff(own.knots) > 0)), "the correction")
    _guarantee(fitted.guarantee, n_groups, n_classes, filled)


def _guarantee(guarantee: Any, n_groups: int, n_classes: int, filled: bool) -> None:
    require(is_record(guarantee, "OutputGuarantee") and is_record(guarantee.bound, "OutputBound"), "the guarantee")
    require(check_groups(guarantee.grouping) == n_groups and is_record(guarantee.forecast, "Forecast"), "the guarantee")
    require(guarantee.bound.output == ("class" if n_classes else "threshold"), "the bound")
    require(
        len(guarantee.counts) == len(guarantee.unconstrained_counts) == (n_classes or len(guarantee.counts) or 1),
        "the counts",
    )
    certified = guarantee.certificate.counts if guarantee.certificate else ()
    for counted in (*guarantee.counts, *guarantee.unconstrained_counts, *certified):
        check_array(counted.tally.weights, n_groups, 2, 2)
    require(len(guarantee.errors) == 3 and all(isinstance(each, float) for each in guarantee.errors), "the errors")
    require((guarantee.means is None) == (guarantee.mean_forecast is None) == bool(n_classes), "the means")
    if filled:
        own = build(guarantee)
        require(n_classes or own.means.shape == (2, len(own.criterion.cells(own.grouping))), "the means")
        require(str(own), "the guarantee")
