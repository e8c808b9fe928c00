"""Choosing the rows that a certificate is tested on, and checking that they are fit for that."""

from dataclasses import replace
from typing import Any, NamedTuple

from fairbound._base import argument, listing
from fairbound._data import (
    CheckedData,
    FitArguments,
    GroupLabelCoding,
    Population,
    Schema,
    SetAside,
    check_more_data,
    refuse_reuse,
)
from fairbound._estimators.problem import Problem
from fairbound._estimators.splits import random_split

CERTIFICATION_SHARE = 0.35  # the rows that learn and the rows that test both add noise, and the learner needs more


class CertificationSet(NamedTuple):
    """Rows that nothing learns from. ``share`` is their part of the user's data, unless they were given separately."""

    data: CheckedData
    coding: GroupLabelCoding
    share: float | None


def set_aside(
    problem: Problem, schema: Schema, population: Population, intake: CheckedData, certification: Any
) -> tuple[CheckedData, CertificationSet]:
    """The rows to learn from, and the certification rows. They are split before anything is learned."""
    if population.estimated:
        raise ValueError(
            f"confidence cannot be combined with {argument('group_probabilities')}, because estimated groups have no "
            "exact test. Leave it out, and audit fresh rows for an approximate interval."
        )
    if intake.is_weighted():
        raise ValueError(
            "confidence cannot be combined with unequal sample weights, because weighted rows are not "
            "independent trials. Leave out one of the two."
        )
    if isinstance(certification, SetAside | None):
        if problem.learner.is_pretrained:
            raise ValueError(
                "A frozen estimator may have been trained on these rows, so they cannot certify it. Give rows "
                "that it has never seen as certification=(X, y, sensitive_features)."
            )
        if certification is None:
            training, untouched = random_split(intake, CERTIFICATION_SHARE, problem.seed)
        else:
            training, untouched = intake.divide(certification.chosen)
        return training, CertificationSet(untouched.unweighted(), population.coding, CERTIFICATION_SHARE)
    wider, untouched = check_more_data(FitArguments.of(certification, "certification", 3), schema, population)
    if untouched.is_weighted() or wider.estimated or bool(wider.strata) != bool(population.strata):
        raise ValueError(
            "Certification rows take no weights or group probabilities, and strata only if the training rows do."
        )
    if new := wider.groups.names[len(population.groups) :]:
        raise ValueError(
            f"The certification rows have groups that are missing, or not in the training rows: {listing(new)}. "
            "Drop those rows, or train on those groups too."
        )
    refuse_reuse(intake.rows, untouched.rows)
    return intake, CertificationSet(replace(untouched.unweighted(), positions=None), wider.coding, None)
