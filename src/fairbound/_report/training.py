"""The provenance of a model: its rows, its learner and settings, and the command or the call that repeats it."""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator

from fairbound._audit import in_order, whole
from fairbound._estimators import FairClassifier, Fitted
from fairbound._learners import Learner, Linear
from fairbound._rates import Guarantee, regroup, share_of
from fairbound._reporting import (
    schema,
)

_LONGEST = 4000  # characters of one setting: any real estimator's, but not a whole model or table given as one


@dataclass(frozen=True)
class TrainingGroup:
    """One group's rows, or their weight, among all those given to ``fit``, and its share of favourable labels.

    An estimated group has its expected rows, and no share: weighted counts would pull it towards the others'.
    """

    columns: tuple[str, ...]
    group: str
    rows: float
    base_rate: float


@dataclass(frozen=True)
class TrainingData:
    """The rows given to ``fit``. Only the command line knows of ``files``, with their hashes, and ``exclusions``."""

    files: dict[str, str | None]
    exclusions: list[str]
    rows: float
    groups: list[TrainingGroup]
    unknown_rows: float


@dataclass(frozen=True)
class TrainingSettings:
    """Each setting as Python writes it. A model from the command line has its ``command``."""

    learner: str
    learner_settings: dict[str, str]
    settings: dict[str, str]
    call: str
    command: str | None


def training_data(fitted: Fitted[Guarantee]) -> TrainingData:
    """From the sums that the model keeps."""
    guarantee, population, source = fitted.guarantee, fitted.population, fitted.source or {}
    weight = population.coding.by_group(population.weight)
    if not guarantee.weighted:  # equal weights, whatever their size, count as rows
        weight = weight * guarantee.n_rows / guarantee.tally.sum()
        weight = weight if guarantee.estimated else np.round(weight)
    found = []
    for columns in population.groups.views(guarantee.crossed):
        groups, places = in_order(population.groups, columns)
        for name, own in zip(groups.names, regroup(weight, places, len(groups)), strict=True):
            base_rate = np.nan if guarantee.estimated else float(share_of(own[1], own.sum()))
            found.append(TrainingGroup(columns, name, whole(own.sum()), base_rate))
    unknown = whole(weight[population.groups.unknown].sum())
    return TrainingData(
        source.get("files", {}), source.get("exclusions", []), whole(weight.sum().round(6)), found, unknown
    )


def training_settings(model: FairClassifier) -> TrainingSettings:
    """What the fit recorded overrules a setting, which may have been left open, or changed since."""
    fitted, guarantee, given = model.fitted_, model.guarantee_, model.get_params(deep=False)
    certificate = guarantee.certificate
    recorded = {
        **schema.who_is_compared(guarantee.criterion),
        **schema.fairness_bound(guarantee.bound),
        **schema.selection_bound(guarantee.bound),
        **schema.objective(fitted.decision_costs),
        "tiers": guarantee.bound.tiers or None,
        "margin": guarantee.margin,
        "confidence": certificate and certificate.confidence,
        "random_state": guarantee.provenance.seed,
        "pos_label": fitted.favourable,
    }
    if len(guarantee.control) == 1:
        recorded["control_group"] = guarantee.control[0][1]
    if guarantee.grouping.unknown.any():
        recorded["unknown_groups"] = "keep"
    settings = {name: written(recorded.get(name, value)) for name, value in given.items()}
    usual = FairClassifier().get_params(deep=False)
    arguments = [f"{name}={text}" for name, text in settings.items() if text != written(usual.get(name))]
    rows = {
        "sensitive_features": not fitted.schema.sensitive
        and (fitted.population.partly_known or not guarantee.estimated),
        "group_probabilities": guarantee.estimated,
        "strata": guarantee.stratified,
        "gain": guarantee.counted.gain is not None,
        "sample_weight": guarantee.weighted,
        "person_id": guarantee.n_people is not None,
        "validation": guarantee.counted_on == "validation",
        "certification": _supplied(fitted),
    }
    data = ["X", "y" if guarantee.labelled else "None", *(f"{name}={name}" for name, used in rows.items() if used)]
    learner = Linear() if model.estimator is None else model.estimator
    own = learner.get_params(deep=False) if hasattr(learner, "get_params") else {}
    del settings["estimator"], settings["verbose"]
    if isinstance(learner, Learner) and not guarantee.reads_groups:
        del settings["strategy"]
    return TrainingSettings(
        type(learner).__name__,
        {name: written(value) for name, value in own.items()},
        settings,
        f"FairClassifier({', '.join(arguments)}).fit({', '.join(data)})",
        (fitted.source or {}).get("command"),
    )


def _supplied(fitted: Fitted[Guarantee]) -> bool:
    """Whether the certification rows came apart from the others. Those split off on Dask have no positions either."""
    guarantee = fitted.guarantee
    if guarantee.certificate is None or guarantee.certificate.rows is not None:
        return False
    return guarantee.counted_on != "training" or bool(np.isclose(guarantee.tally.sum(), fitted.population.weight.sum()))


def written(value: Any) -> str:
    value = value.tolist() if isinstance(value, np.generic) else value
    text = BaseEstimator.__repr__(value, _LONGEST) if isinstance(value, BaseEstimator) else repr(value)
    text = re.sub(r"\n\s*", " ", text)
    return text if len(text) <= _LONGEST else f"<{type(value).__name__}>"
