"""The certification set and the user's own validation set, and the checks that they are fit for their purpose."""

import traceback
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from sklearn.pipeline import Pipeline

from fairbound._base import MOST_LISTED, argument, listing
from fairbound._data import (
    CheckedData,
    FitArguments,
    GroupLabelCoding,
    Population,
    SetAside,
    check_more_data,
    refuse_dask,
    refuse_repeats,
    refuse_reuse,
)
from fairbound._estimators.problem import FitInput, Problem, has_people
from fairbound._estimators.splits import one_row_each, people_of, random_split

_X_ARGUMENTS = {"validation": "X_val", "certification": "X_cert"}
CERTIFICATION_SHARE = 0.35  # the rows that learn and the rows that test both add noise, and the learner needs more


class CertificationSet(NamedTuple):
    """Rows that nothing learns from. ``share`` is their part of the user's data, unless they were given separately."""

    data: CheckedData
    coding: GroupLabelCoding
    share: float | None


def set_aside(given: FitInput, certification: Any) -> tuple[CheckedData, CertificationSet]:
    """The rows to learn from, and the certification rows. They are split before anything is learned."""
    problem, _, population, intake, validation = given
    if population.estimated:
        raise ValueError(
            f"confidence cannot be combined with {argument('group_probabilities')}, because estimated groups have no "
            "exact test. Leave it out, and audit fresh rows for an approximate interval."
        )
    refuse_repeats(population.repeats)
    if problem.has_people:
        refuse_dask(f"A certificate with {argument('person_id')}", spread=intake.positions is None)
    if intake.is_weighted():
        raise ValueError(
            "confidence cannot be combined with unequal sample weights, because weighted rows are not "
            "independent trials. Leave out one of the two."
        )
    if isinstance(certification, SetAside | None):
        if problem.learner.is_pretrained:
            raise ValueError(
                "A frozen estimator, or the model behind a score, may have been trained on these rows, so they cannot "
                "certify it. Give rows that it has never seen as certification=(X, y, sensitive_features), or in the "
                "command as --certification FILE."
            )
        if certification is None:
            training, untouched = random_split(intake, CERTIFICATION_SHARE, problem.seed)
        else:
            training, untouched = intake.divide(certification.chosen)
        return training, CertificationSet(_independent(problem, untouched), population.coding, CERTIFICATION_SHARE)
    wider, untouched = _supplied("certification", certification, given)
    if untouched.is_weighted():
        raise ValueError("Certification rows take no weights, because weighted rows are not independent trials.")
    if validation is not None:
        _check_disjoint(problem, validation, "validation", untouched, "certification")
    return intake, CertificationSet(replace(_independent(problem, untouched), positions=None), wider.coding, None)


def _independent(problem: Problem, test: CheckedData) -> CheckedData:
    """The rows to test. The exact test needs independent rows, so it gets at most one of each person's."""
    if problem.has_people:
        test = one_row_each(test, problem.seed)
    return test.unweighted()


def validation_rows(validation: Any, given: FitInput) -> CheckedData | None:
    """The ``validation`` argument of `FairClassifier.fit`, checked."""
    if validation is None:
        return None
    wider, rows = _supplied("validation", validation, given)
    if new := wider.coding.strata[len(given.population.coding.strata) :]:
        raise ValueError(
            f"The validation rows have strata that are not in the training rows: {listing(new)}. Drop those rows, or "
            "train on those strata too."
        )
    cells, weight = given.problem.criterion.cells(given.population.groups), rows.weights(len(given.population.coding))
    if len(empty := np.flatnonzero(cells.within @ weight == 0)):
        raise ValueError(
            f"The validation set has no rows for {', '.join(map(cells.describe, empty[:MOST_LISTED]))}, so the bound "
            f"cannot be tuned on it. Add such rows, or leave the group out with {argument('min_group_size')}."
        )
    if bool(rows.totals.gain) != bool(given.data.totals.gain):
        raise ValueError(
            f"{argument('gain')} must be given for both the training rows and the validation rows, or for neither. "
            "Give validation as a dict of fit's arguments."
        )
    return rows


def _supplied(name: str, further: Any, given: FitInput) -> tuple[Population, CheckedData]:
    problem, schema, population, intake, _ = given
    if not population.labelled:
        raise ValueError(f"{name} needs a model that is fitted with labels. Give y, or leave {name} out.")
    wider, rows = check_more_data(arguments := FitArguments.of(further, name, 3), schema, population)
    own = wider.estimated, wider.partly_known, bool(wider.strata), has_people(arguments)
    if own != (population.estimated, population.partly_known, bool(population.strata), problem.has_people):
        raise ValueError(
            f"The {name} rows need strata, group probabilities, known groups and person_id if the training rows have "
            f"them, and not otherwise. Give {name} as a dict of fit's arguments."
        )
    refuse_repeats(wider.repeats if problem.checks_repeats else None)
    if new := wider.groups.names[len(population.groups) :]:
        raise ValueError(
            f"The {name} rows have groups that are missing, or not in the training rows: {listing(new)}. "
            "Drop those rows, or train on those groups too."
        )
    _check_disjoint(problem, intake, "training", rows, name)
    return wider, rows


def with_features(name: str, further: Any, X: Any) -> Any:
    """Further rows, with their X if it was given as an argument of its own, which a Pipeline can transform."""
    if X is not None or not isinstance(further, SetAside | None):
        _check_transformed(name, has_own_X=X is not None)
    if X is None:
        return further
    given = FitArguments.of({"X": None} | further if isinstance(further, dict) else further, name, 3)
    if given.X is not None:
        raise ValueError(f"Both {_X_ARGUMENTS[name]} and the X of {name} were given. Put None in place of the second.")
    return given._replace(X=X)._asdict()


def _check_transformed(name: str, *, has_own_X: bool) -> None:
    """A Pipeline passes further rows on as they are, unless its ``transform_input`` names their X.

    The rows cannot show that they missed a step such as an imputer, and scikit-learn tells an estimator nothing about
    its Pipeline. So this looks for one among the callers of ``fit``.
    """
    own = _X_ARGUMENTS[name]
    for frame, _ in traceback.walk_stack(None):
        caller = frame.f_locals.get("self")
        has_steps = isinstance(caller, Pipeline) and any(hasattr(step, "transform") for _, step in caller.steps[:-1])
        if has_steps and not (has_own_X and own in (getattr(caller, "transform_input", None) or ())):
            raise ValueError(
                f"The earlier steps of the Pipeline do not transform the {name} rows. Give the whole Pipeline as the "
                f"estimator. Or enable metadata routing, set transform_input=[{own!r}], and give {own}=X and "
                f"{name}=(None, y, sensitive_features)."
            )


def _check_disjoint(problem: Problem, seen: CheckedData, seen_name: str, new: CheckedData, name: str) -> None:
    if not problem.has_people:
        refuse_reuse(seen.rows, new.rows, name, seen_name)
    elif shared := len(np.intersect1d(people_of(seen), people_of(new))):
        raise ValueError(
            f"{shared:,} people in the {name} rows also have {seen_name} rows. Give each person's rows "
            "to one data set only."
        )
