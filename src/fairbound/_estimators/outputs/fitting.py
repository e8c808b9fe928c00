"""A whole fit with several classes or an amount: split the rows, train both models, correct them, and count."""

import warnings
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from fairbound._base import (
    DegenerateModelWarning,
    FairnessError,
    UnsupportedBoundWarning,
    announce,
    argument,
    listing,
    tidied,
)
from fairbound._data import FitArguments, Floats, provenance, refuse_dask
from fairbound._drift import profile_of
from fairbound._estimators.base import confirm_read_columns
from fairbound._estimators.further_rows import set_aside
from fairbound._estimators.outputs.certification import certify
from fairbound._estimators.outputs.fitted import PostProcessed
from fairbound._estimators.outputs.guarantee import OutputBound, OutputGuarantee
from fairbound._estimators.outputs.rule import CorrectedRule, Correction
from fairbound._estimators.outputs.solver import solve, solve_with_margin
from fairbound._estimators.outputs.training import Trained, outputs_of, rows_of, trained_on
from fairbound._estimators.outputs.tuning import AmountRows, Rows
from fairbound._estimators.problem import SMALL_GROUP, FitInput
from fairbound._learners import stating_reads
from fairbound._learners.learner import BLIND
from fairbound._rates import ASSUMPTIONS, BY_PERSON, FEW, Bound, Certificate, Forecast, forecast_of
from fairbound._rates.new_data import wording
from fairbound._rates.new_data.forecast import disparities
from fairbound._rates.new_data.margin import SUPPORTED
from fairbound._serialization.pickling import default_settings
from fairbound._serialization.schema import ESTIMATORS

_MOST_RATES = 2000  # classes times groups; each step of the solver takes time in proportion to its cube
_CHEAP = 0.02  # of a constant model's error: a margin that costs no more is always kept
_COSTLY = 0.05  # a share of the error that is too large to be chance
_LEAST_KEPT = 0.25  # of the unconstrained model's variety
_MODELLED = (
    "The sensitive attribute was used in training, to count the groups' rates and to fit a model of group "
    f"membership from the features. That model is part of this one, and so of every prediction. {BLIND}"
)
_BINARY_SETTINGS = (
    *("pos_label", "min_rate", "control_group", "strategy", "objective", "false_positive_cost", "false_negative_cost"),
    *("max_selection_rate", "selection_rate", "tiers"),
)
_COVERED = "It covers the listed groups only, and the output of predict only."


def for_several_classes(model: Any, arguments: FitArguments, given: FitInput) -> FitInput:
    """A `FairClassifier`'s problem with its bound on every class. An option that needs two classes is an error."""
    defaults, problem = default_settings(ESTIMATORS["FairClassifier"].cls), given.problem
    unusable = [name for name in _BINARY_SETTINGS if not np.array_equal(getattr(model, name), defaults[name])]
    unusable += [name for name in ("gain", "strata", "group_probabilities") if getattr(arguments, name) is not None]
    labels = f"y holds {len(given.population.classes)} labels ({listing(given.population.classes)})"
    spellings = Counter(tidied(label) for label in given.population.classes)
    if alike := [label for label in given.population.classes if spellings[tidied(label)] > 1]:
        raise ValueError(
            f"{labels}, and {listing(alike)} differ only in spaces or letter case. Spell each label in one way, or if "
            "they are different classes, give them different names."
        )
    if unusable:
        raise ValueError(
            f"{labels}, and {', '.join(map(argument, unusable))} can be used only with two. Leave that out, or merge "
            "the labels into a favourable and an unfavourable one."
        )
    if model.constraint not in ("demographic_parity", "equal_opportunity"):
        raise ValueError(
            f"{labels}, and {model.constraint} can be trained only with two. Use demographic_parity or "
            "equal_opportunity, or merge the labels into a favourable and an unfavourable one."
        )
    bound = OutputBound(problem.bound.max_gap, problem.bound.min_ratio)
    return given._replace(problem=replace(problem, criterion=replace(problem.criterion, bound=bound)))


def fit_post_processed(given: FitInput, confidence: float | None, certification: Any) -> PostProcessed:
    """The problem's bound is an `OutputBound`, and each row's target is in its ``details.gain``."""
    problem, schema, population, everything, validation = given
    refuse_dask("Several classes or an amount", spread=everything.positions is None)
    cells = problem.criterion.cells(population.groups)
    cells.check(population.weight)
    if len(cells) * len(population.classes) > _MOST_RATES:
        raise ValueError(
            f"{len(population.classes)} classes in {len(cells)} groups make more than {_MOST_RATES:,} rates to bound. "
            "Merge some classes or groups."
        )
    if confidence is None and certification is not None:
        raise ValueError("Certification rows were given without a confidence. Set confidence, such as 0.95.")
    data, test = (everything, None) if confidence is None else set_aside(given, certification)
    announce("Training")
    (models, tuning, rows), correction = _chosen(trained_on(given, data), problem.margin)
    free, certificate = next(rows.starts()), None
    if test and confidence:
        tested = rows_of(outputs_of(models, test.data), problem.criterion, population, test.data)
        correction, *tally = certify(rows, tested, confidence, problem.margin, partial(_is_useful, rows))
        assumptions = BY_PERSON if problem.has_people else ASSUMPTIONS[0], *ASSUMPTIONS[1:-1], _COVERED
        counts = tested.counts(tested.decisions(correction))
        certificate = Certificate(confidence, counts, test.data.positions, *tally, assumptions)  # type: ignore[arg-type,call-arg]

    rule = CorrectedRule(models, correction)
    population = confirm_read_columns(population, schema, everything, rule)  # type: ignore[arg-type]
    decisions = [rows.decisions(each) for each in (correction, free, rows.constant(free))]
    rows_by_group = problem.rows_by_group if validation is None else rows.by_group.sign().sum(axis=1)
    forecast, mean_forecast = _forecasts(rows, correction, rows_by_group)
    is_everything = len(tuning) == len(everything) + everything.dropped
    guarantee = OutputGuarantee(
        criterion=problem.criterion,
        grouping=population.groups,
        counted_on="validation" if validation else "training" if tuning is data else "held_out",
        n_rows=len(tuning),
        rows=None if validation or (is_everything and not rows.by_fold) else tuning.positions,
        counts=rows.counts(decisions[0]),
        unconstrained_counts=rows.counts(decisions[1]),
        weighted=(validation or everything).is_weighted(),
        pretrained=problem.learner.is_pretrained,
        degenerate=not _is_useful(rows, correction),
        sensitive_use=stating_reads(_MODELLED, population.read_columns),
        certificate=certificate,
        provenance=provenance(everything.rows, problem.seed),
        read_columns=population.read_columns,
        margin=problem.margin,
        cross_fitted=bool(rows.by_fold),
        forecast=forecast,
        n_people=None if rows.person is None else len(np.unique(rows.person)),
        repeats=population.repeats,
        errors=tuple(map(rows.error, decisions)),
        means=np.array([rows.members @ each for each in decisions[:2]]) / rows.totals[0] if rows.has_mean else None,
        mean_forecast=mean_forecast,
    )
    _warn(guarantee, rows.variety(decisions[1]))
    return PostProcessed(schema, population, rule, guarantee, profile=profile_of(data, schema, models.encoder))


def _is_useful(rows: Rows, correction: Correction) -> bool:
    """Whether its predictions vary. A class that nearly everyone has is a good reason for few other predictions."""
    own, free = (rows.variety(rows.decisions(each)) for each in (correction, next(rows.starts())))
    return own > max(min(FEW, rows.variety(rows.target) / 2), _LEAST_KEPT * free)


def _chosen(candidates: Iterator[Trained], keeps_margin: bool) -> tuple[Trained, Correction]:
    """The first models and their correction, unless they are cross-fitted and a single fold's do better.

    Cross-fitted models must meet the bound on their training rows as well as on new ones, which can be costly.
    """

    def solved(own: Trained) -> tuple[Correction, float, float]:
        """The correction, the probability that it keeps the bound on new data, and its error there."""
        probability, _, error = _outlook(own.rows, found := _cheapest(own.rows, keeps_margin))
        return found, min(probability, SUPPORTED) * _is_useful(own.rows, found), error

    if not (first := next(candidates)).rows.by_fold:
        return first, _cheapest(first.rows, keeps_margin)
    correction, probability, error = solved(first)
    if probability < SUPPORTED or error > (1 + _COSTLY) * _outlook(first.rows, next(first.rows.starts())).error:
        with suppress(FairnessError):  # one fold may lack a small group
            other, its_probability, its_error = solved(second := next(candidates))
            if (its_probability, -(1 + _COSTLY) * its_error) > (probability, -error):
                return second, other
    return first, correction


def _cheapest(rows: Rows, keeps_margin: bool) -> Correction:
    """As for two classes, a margin that cannot support the bound is kept only if it pays for itself.

    If every group is small, a margin would follow only noise, so none is tried.
    """
    found = solve_with_margin(rows) if keeps_margin and rows.is_attainable and rows.sizes.max() >= SMALL_GROUP else None
    if found is None or not _is_useful(rows, found) or _outlook(rows, found).probability < SUPPORTED:
        other = solve(rows, None)
        if found is None or (other and _is_useful(rows, other) and not _pays(rows, found, other)):
            found = other
    if found is None:
        raise FairnessError(
            f"No model was found that meets the bound ({rows.bound}). A ratio is undefined for a class that is never "
            f"predicted. Merge rare classes, loosen the bound, or use {argument('max_gap')}."
        )
    return found


class _Outlook(NamedTuple):
    """On new data: the probability that the bound holds, the gap, and the error as a share of a constant model's."""

    probability: float
    gap: float
    error: float


def _outlook(rows: Rows, correction: Correction) -> _Outlook:
    estimates = rows.estimates(correction).only(rows.bounded)
    error = rows.error(correction.decisions(*rows.out_of_fold or (rows.base, rows.groups)))
    constant = rows.error(rows.decisions(rows.constant(correction))) or 1
    gap = float(disparities(rows.cells, estimates.draws())[0].mean())
    return _Outlook(estimates.probability(rows.searched_bound), gap, error / constant)


def _pays(rows: Rows, with_margin: Correction, without: Correction) -> bool:
    """Whether the margin leaves a useful model, and lowers the expected gap by more than it raises the error."""
    own, other = _outlook(rows, with_margin), _outlook(rows, without)
    return _is_useful(rows, with_margin) and own.error - other.error <= max(other.gap - own.gap, _CHEAP)


def _forecasts(rows: Rows, correction: Correction, rows_by_group: Floats) -> tuple[Forecast, Forecast | None]:
    """The forecast of the rates, whose probability is that of the whole bound; and that of the means."""
    estimates = rows.estimates(correction)
    if np.ptp(rows.decisions(correction)) == 0 and not correction.coef.any():
        estimates = estimates.of_constant_model()  # type: ignore[assignment]
    whole = forecast_of(estimates.only(rows.bounded), rows.searched_bound, rows_by_group)
    if not isinstance(rows, AmountRows):
        return whole, None
    rates, means = (forecast_of(estimates.only(at), Bound(max_gap=1), rows_by_group) for at in np.s_[:-1, -1:])
    blank: dict[str, Any] = dict.fromkeys(("ratio", "lowest_rate"), np.nan)  # neither has a meaning for amounts
    whole = replace(whole, **blank, **{f"{name}_interval": (np.nan, np.nan) for name in blank})  # type: ignore[arg-type]
    low, middle, high = (rows.unit * each for each in (means.gap_interval[0], means.gap, means.gap_interval[1]))
    return replace(whole, gap=rates.gap, gap_interval=rates.gap_interval), replace(
        whole, gap=middle, gap_interval=(low, high)
    )


def _warn(guarantee: OutputGuarantee, unconstrained_variety: float) -> None:
    if guarantee.degenerate:
        advice = f"Try a looser bound or more rows, or leave small groups out with {argument('min_group_size')}."
        if unconstrained_variety <= FEW:
            advice = "The bound is not the cause: the model without it does so too. Add features that tell rows apart."
        message = f"The model gives nearly everyone the same prediction, so its fairness says little. {advice}"
        warnings.warn(message, DegenerateModelWarning, stacklevel=4)
    if reason := guarantee.why_unsupported:
        if guarantee.forecast and not guarantee.repeats:
            reason += f" {guarantee.expectation} {wording.advice(guarantee.forecast)}"
        warnings.warn(reason, UnsupportedBoundWarning, stacklevel=4)
