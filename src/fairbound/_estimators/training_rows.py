"""Recognising a model's own training rows, which are no evidence about it."""

from typing import Any

import numpy as np

from fairbound._data import CheckedData, FitArguments, Floats, features_hash
from fairbound._estimators.fitted import Fitted
from fairbound._rates import Guarantee
from fairbound._search import evaluate_rules

_SAME = 1e-9  # shares this close are the same counts, added in another order


def has_training_hash(fitted: Fitted[Any], rows: CheckedData) -> bool:
    """Whether these are the rows that were given to ``fit``, or all those of the command's file, in any order."""
    known = fitted.guarantee.provenance.features_hash, (fitted.source or {}).get("features_hash")
    return any(known) and features_hash(rows.rows) in known


def has_training_counts(guarantee: Guarantee, weights: Floats) -> bool:
    """Whether a model's decisions have the very counts that it recorded, as those on its own rows do in any order.

    ``weights`` are by group, label and decision, or by group and decision if the labels are not known.
    """
    recorded = [guarantee.tally]
    if guarantee.certificate:
        recorded += [guarantee.certificate.tally, guarantee.tally + guarantee.certificate.tally]
    recorded = [own.sum(axis=1) if weights.ndim == 2 else own for own in recorded]
    shares = weights / weights.sum()  # equal weights may have been counted in one and not the other
    return any(own.shape == shares.shape and np.allclose(own / own.sum(), shares, _SAME, 0) for own in recorded)


def is_training_data(fitted: Fitted[Any], given: FitArguments) -> bool:
    """Either test, for a user's arguments. Rows that the model cannot take as further rows are not its own."""
    try:
        population, rows = fitted.check_data(
            given._replace(sensitive_features=None) if fitted.schema.sensitive else given
        )
    except ValueError:
        return False
    if has_training_hash(fitted, rows):
        return True
    if not isinstance(fitted.guarantee, Guarantee) or not fitted.population.is_binary:
        return False
    return has_training_counts(
        fitted.guarantee, evaluate_rules(rows.rows, [fitted.rule], population.coding)[0].counted.weights
    )
