"""A description of a model that is independent of the export format."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

from sklearn.utils.validation import check_is_fitted

from fairbound._data import Floats
from fairbound._estimators import BuiltInModel, FairClassifier, FairRegressor, PostProcessed
from fairbound._export.columns import InputColumn, inputs
from fairbound._export.formulas import Formula, steps_of
from fairbound._export.terms import LinearTerms, Tree, binary_columns, linear_terms, trees
from fairbound._learners import Encoder, Forest, Interval, Similarities

OUTPUTS = "prediction", "score"
_ADVICE = "Train a model with Linear or Boosted (--model linear, or --model boosted without --strategy)."


class Sum(NamedTuple):
    """A score that is the ``terms`` plus the ``intercept``."""

    terms: LinearTerms | list[Tree]
    intercept: float


@dataclass(frozen=True)
class CorrectedPlan:
    """A model with several classes, or a regressor. Its ``inputs`` and ``coded`` are those of a `Plan`.

    Attributes:
        sums: The scores that the first of the ``steps`` reads.
        steps: The last gives a score for each of the ``labels``, of which the highest wins. If there are no labels, it
            gives the amount.
    """

    inputs: list[InputColumn]
    coded: list[InputColumn]
    sums: list[Sum]
    steps: list[list[Formula]]
    labels: list[Any]
    tiers: ClassVar[dict[float, float]] = {}


@dataclass(frozen=True)
class Plan:
    """A model's score, which above 0 gives the second of the ``labels``.

    Attributes:
        inputs: The raw columns, in the user's order.
        coded: The same in the order that the terms count them: the numbers and dates, then the categories.
        decision: The decision score. It is the model's score, except within the ``intervals``.
        unconstrained: The score that ranks the rows within the ``intervals``, if there are any.
        intervals: Those of the model's `Ranking`.
        labels: The unfavourable label and the favourable one: both text, booleans, whole numbers or floats.
        tiers: The threshold on the score of each tier, by the share that it selects.
    """

    inputs: list[InputColumn]
    coded: list[InputColumn]
    decision: Sum
    unconstrained: Sum | None
    intervals: list[Interval]
    labels: list[Any]
    tiers: dict[float, float]


def plan_of(model: Any) -> Plan | CorrectedPlan:
    """Describe a linear model or a tree ensemble. Any other model is an error."""
    if not isinstance(model, FairClassifier | FairRegressor):
        raise ValueError(f"A {type(model).__name__} cannot be exported. {_ADVICE}")
    check_is_fitted(model)
    fitted = model.fitted_
    features: Any = fitted.rule.features
    if isinstance(fitted, PostProcessed) and isinstance(outcome := fitted.rule.folds[0].outcome, BuiltInModel):
        features = outcome.rules[0].features
    if fitted.rule.reads_groups:
        raise ValueError(
            "A model with one threshold for each group cannot be exported. Apply its thresholds_ to the score "
            f"yourself, or leave out that strategy. {_ADVICE}"
        )
    if not isinstance(features, Encoder | Forest):
        kind = "a kernel" if isinstance(features, Similarities) else "an existing score or an outside estimator"
        raise ValueError(f"A model with {kind} cannot be exported. {_ADVICE}")
    labels = fitted.population.class_array.tolist()[:: 1 if fitted.population.favourable else -1]
    if {type(label) for label in labels} not in ({bool}, {int}, {float}):
        labels = list(map(str, labels))
    if isinstance(fitted, PostProcessed):
        rules, steps = steps_of(fitted.rule)
        binary = set.intersection(*(set(binary_columns(each)) for each in {rule.features for rule in rules}))  # type: ignore[arg-type]
        columns = list(inputs(fitted.schema.columns, features.encoder, binary))
        sums = [_sum(rule.features, rule.coef) for rule in rules]  # type: ignore[arg-type]
        return CorrectedPlan(columns, [columns[at] for at in features.encoder.order], sums, steps, labels)
    # The trees of an earlier release come with categories that they do not use.
    layout = Forest.of(features.text, features.encoder).encoder if isinstance(features, Forest) else features
    columns = list(inputs(fitted.schema.columns, layout, binary_columns(features)))
    coded = [columns[at] for at in features.encoder.order]
    tiers = dict(zip(map(float, fitted.guarantee.bound.tiers), map(float, fitted.rule.tiers), strict=True))
    ranking = fitted.rule.ranking
    unconstrained, intervals = (_sum(features, ranking.coef), ranking.intervals) if ranking else (None, [])
    return Plan(columns, coded, _sum(features, fitted.rule.coef), unconstrained, intervals, labels, tiers)


def _sum(features: Encoder | Forest, coef: Floats) -> Sum:
    return Sum(trees(features, coef) if isinstance(features, Forest) else linear_terms(features, coef), float(coef[-1]))


def without_output_names(names: Sequence[str]) -> list[str]:
    """The names, with ``input_`` before any that is empty or is an output's, as `fairbound predict` does."""
    taken, found = {*OUTPUTS, "", *names}, []
    for name in names:
        if name in (*OUTPUTS, ""):
            while name in taken:
                name = f"input_{name}"
        found.append(name)
    return found
