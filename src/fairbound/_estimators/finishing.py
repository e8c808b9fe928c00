"""From the model that a selector chose to the `Fitted` value, with its guarantee and the warnings that it calls for."""

import warnings
from dataclasses import replace

from fairbound._base import FairnessError, UnsupportedBoundWarning
from fairbound._data import provenance
from fairbound._drift import profile_of
from fairbound._estimators.base import confirm_read_columns
from fairbound._estimators.fitted import Fitted
from fairbound._estimators.problem import FitInput
from fairbound._estimators.reranking import reranked
from fairbound._estimators.risk import calibrated, risk_of
from fairbound._estimators.selection import Selection
from fairbound._learners import stating_reads
from fairbound._rates import FAR_FROM_SHARE, Counts, Guarantee, forecast_of, is_degenerate, warn_if_degenerate
from fairbound._rates.new_data import wording
from fairbound._reporting.phrases import ASSUME

_TOO_FAR_FROM_SHARE = 0.05  # a model that is five points off does not select the share that was asked for


def fitted_from(selection: Selection, given: FitInput) -> Fitted[Guarantee]:
    problem, schema, population, data, supplied = given
    has_validation = supplied is not None
    model, (search, sensitive_use) = selection.solution.model, selection.prepared
    free, validation, rare_share = search.unconstrained, search.prepared.validation, problem.bound.rare_share
    population, n_rows = confirm_read_columns(population, schema, data, model.rule), len(validation.data)
    is_everything = n_rows == len(data) + data.dropped and not validation.is_cross_fitted
    rows_by_group = problem.rows_by_group
    if has_validation:
        rows_by_group = validation.coding.by_group(validation.data.unweighted().weights(len(validation.coding))).sum(
            axis=1
        )
    estimates = selection.estimates if model.rule.coef[:-1].any() else selection.estimates.of_constant_model()
    guarantee = Guarantee(
        criterion=replace(problem.criterion, control_group=None),
        grouping=population.groups,
        counted_on="validation" if has_validation else "held_out" if validation.is_held_out else "training",
        n_rows=n_rows,
        rows=None if has_validation or is_everything else validation.data.positions,
        weighted=(validation.data if has_validation else data).is_weighted(),
        pretrained=problem.learner.is_pretrained,
        degenerate=is_degenerate(model.counted, rare_share, free.counted),
        sensitive_use=stating_reads(sensitive_use, population.read_columns),
        certificate=selection.certificate,
        provenance=provenance(data.rows, problem.seed),
        counts=tuple(map(_to_store, model.counts)),
        unconstrained_counts=tuple(map(_to_store, free.counts)),
        read_columns=population.read_columns,
        margin=problem.margin,
        cross_fitted=validation.is_cross_fitted,
        forecast=forecast_of(estimates, problem.bound, rows_by_group),
        n_people=model.counted.n_people,
        repeats=population.repeats,
        reads_groups=model.rule.reads_groups,
        labelled=population.labelled,
    )
    _check_ties(guarantee)
    problem.warn_of_small_cells(validation)
    warn_if_degenerate(model.counted, rare_share, free.counted)
    _warn_if_unsupported(guarantee)
    rule, scores = reranked(problem.learner, search, selection.solution)
    learned, coding = search.prepared.learned, search.prepared.problem.cells.coding
    weight = float(validation.data.weights(len(validation.coding)).sum())
    return Fitted(
        schema if schema.checked else schema.with_kinds(data.rows.parts[0].X),
        population,
        rule,
        guarantee,
        free.rule,
        decision_costs=problem.decision_costs,
        risk=risk_of(learned, coding, n_rows, weight) if population.labelled else None,
        calibration=calibrated(rule, learned.rows, scores, coding, n_rows, weight) if population.labelled else None,
        profile=profile_of(selection.data, schema, model.rule.features.encoder),
    )


def _to_store(counts: Counts) -> Counts:
    """Without what only intervals need. A model's own rows have no intervals."""
    return replace(counts, squares=None, people=None)


def _check_ties(guarantee: Guarantee) -> None:
    """Warn if equal scores leave a selection rate slightly off the one asked for, and raise an error if far off."""
    for share, counted in zip(guarantee.bound.fixed_shares, guarantee.counts, strict=True):
        if share and (miss := abs((seen := counted.selection_rate) - share)) > 1 / guarantee.n_rows:
            message = (
                f"A share of {share:g} was to be selected, but so many rows have equal scores that the nearest "
                f"threshold selects {seen:.3f}. Add a feature that tells them apart, or ask for that share."
            )
            if miss > _TOO_FAR_FROM_SHARE:
                raise FairnessError(message)
            if miss > FAR_FROM_SHARE:
                warnings.warn(message, UserWarning, stacklevel=3)


def _warn_if_unsupported(guarantee: Guarantee) -> None:
    if not (message := guarantee.why_unsupported):
        return
    if guarantee.lacks_assumption:
        message += f" {ASSUME}"
    elif (forecast := guarantee.forecast) and not guarantee.repeats:
        message += f" {wording.expectation(forecast, guarantee.bound)} {wording.advice(forecast)}"
    warnings.warn(message, UnsupportedBoundWarning, stacklevel=4)
