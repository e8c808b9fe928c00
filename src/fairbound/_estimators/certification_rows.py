"""Choosing the rows that a certificate is tested on, and checking that they can bear one."""

from dataclasses import replace
from functools import partial
from typing import Any

from fairbound._base import listing
from fairbound._data import Given, Intake, Kinds, Population, Schema, SetAside, at_random, refuse_reuse, take_in_more
from fairbound._learners import has_frozen_part

CERTIFICATION_SHARE = 0.35  # the rows that learn and the rows that test both add noise, and the learner needs more


def set_aside(
    model: Any, schema: Schema, population: Population, intake: Intake, certification: Any, seed: int
) -> tuple[Intake, Intake | None, Kinds]:
    """The rows to learn from, and the certification rows with their kinds, split before anything is learned."""
    if model.confidence is None:
        if certification is not None:
            raise ValueError("Certification rows were given without a confidence. Set confidence, such as 0.95.")
        return intake, None, population.kinds
    if population.estimated:
        raise ValueError(
            "confidence cannot be combined with group_probabilities, because estimated groups have no exact test. "
            "Leave it out, and audit fresh rows for an approximate interval."
        )
    if intake.is_weighted():
        raise ValueError(
            "confidence cannot be combined with unequal sample weights, because weighted rows are not "
            "independent trials. Leave out one of the two."
        )
    if isinstance(certification, SetAside | None):
        if has_frozen_part(model.estimator):
            raise ValueError(
                "A frozen estimator may have been trained on these rows, so they cannot certify it. Give rows "
                "that it has never seen as certification=(X, y, sensitive_features)."
            )
        draw = partial(at_random, CERTIFICATION_SHARE)
        training, untouched = intake.divide(certification.chosen) if certification else intake.split(draw, seed)
        return training, untouched.unweighted(), population.kinds
    wider, untouched = take_in_more(Given.of(certification, "certification", 3), schema, population)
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
    return intake, replace(untouched.unweighted(), positions=None), wider.kinds
