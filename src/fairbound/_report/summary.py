"""The summary of a fitted model: what it promises, and what it does on each set of rows."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from fairbound._audit import Metrics, Outcome, verdict_of
from fairbound._audit.diagnostics import intersection_not_bounded
from fairbound._base import argument
from fairbound._data import Block, CheckedData, FitArguments, Population, at_random, itself, refuse_repeats
from fairbound._data.features.near_copies import SCREENED_ROWS
from fairbound._estimators import FairClassifier, Fitted, has_training_counts, has_training_hash
from fairbound._rates import Counts, Guarantee, RateEstimates
from fairbound._rates.new_data.planning import disparity_by_chance
from fairbound._report.diagnostics import feature_leaks, of_held_out_rows, of_probabilities, on
from fairbound._report.features import FeatureSummary, features_of
from fairbound._report.frontier_result import Frontier
from fairbound._report.incumbent import held_out_aucs
from fairbound._report.objective import TrainingObjective
from fairbound._report.ranking import ScorePerformance, low_risk_rejections, rank, scored
from fairbound._report.splits import SplitMetrics, measure_split
from fairbound._report.terms import Terms, check_terms, present_in
from fairbound._report.training import TrainingData, TrainingSettings, training_data, training_settings
from fairbound._reporting import (
    Diagnostic,
    advisory,
    checks,
    input_notes,
    prevents_pass,
)
from fairbound._search import evaluate_for_intervals

_CONFIDENCE = 0.95  # of the check on test rows: an audit's default
_MOST_RANKED = 200_000  # test rows, whose scores are sorted in this process: AUC is then good to about 0.002


class HeldOut(NamedTuple):
    """A model on test rows. ``screened`` holds those that the features are to be screened for leaks on.

    ``by_chance`` is the largest gap and the smallest ratio that a model with equal rates would usually show on them.
    """

    metrics: SplitMetrics
    verdict: Outcome | None
    weighted: bool
    ranking: ScorePerformance
    population: Population
    screened: list[Block]
    diagnostics: list[Diagnostic]
    by_chance: tuple[float, float] | None


@dataclass(frozen=True)
class ModelSummary:
    """All that is reported. ``tested`` holds the gap's and the ratio's worst limit in the certificate's tests."""

    guarantee: Guarantee
    objective: TrainingObjective
    favourable: Any
    counted: SplitMetrics
    certification: SplitMetrics | None
    tested: tuple[float, float] | None
    held_out: HeldOut | None
    diagnostics: list[Diagnostic]
    frontier: Frontier | None
    data: TrainingData
    features: FeatureSummary
    settings: TrainingSettings

    @property
    def terms(self) -> Terms:
        return Terms.of(self.guarantee.criterion, self.guarantee.counted)

    @property
    def split_name(self) -> str:
        """What the rows that the bound is counted on are called."""
        return "validation" if self.guarantee.counted_on == "held_out" else self.guarantee.counted_on

    @property
    def main_split(self) -> tuple[SplitMetrics, str]:
        """The rows that the finding is about, and their name. They are the test ones, if there are any."""
        return (self.held_out.metrics, "test") if self.held_out else (self.counted, self.split_name)


def summarise(model: FairClassifier, given: FitArguments | None, frontier: Frontier | None) -> ModelSummary:
    """Measure the model once on each split of the data. ``given`` holds any test rows."""
    fitted = model.fitted_
    guarantee, groups, criterion = fitted.guarantee, fitted.guarantee.grouping, fitted.guarantee.criterion
    objective, bound = TrainingObjective.of(fitted.decision_costs, guarantee.counted), guarantee.bound
    cutoffs = list(zip(bound.tiers, fitted.rule.tiers, strict=True))
    measure = partial(measure_split, criterion=criterion, objective=objective, cutoffs=cutoffs)
    # A model file may hold a baseline that was fitted without the cap, and so shows nothing of the bound's effect.
    free, cap = guarantee.unconstrained_counts, bound.max_selection_rate
    comparable = cap is None or free[0].selection_rate <= cap
    counts = guarantee.counts
    counted = measure(groups, counts=counts, free=free if comparable else (), n_rows=guarantee.n_rows)

    certification = tested = None
    if certificate := guarantee.certificate:
        own, confidence = certificate.counts, certificate.confidence
        gaps, ratios = np.transpose([each.worst_case(criterion.cells(groups), 1 - confidence) for each in own])
        tested = float(gaps.max()), float(ratios.min())
        certification = _bare(measure(groups, counts=own, free=(), n_rows=certificate.n_rows, confidence=confidence))

    held_out = None if given is None else _on_held_out_rows(fitted, given, measure, counted)
    features = features_of(fitted, *((held_out.population, held_out.screened) if held_out else (fitted.population, [])))
    data = training_data(fitted)
    diagnostics = [
        *_of_the_model(guarantee, counted, counts),
        *([] if comparable else [advisory("baseline_not_comparable")]),
        *(held_out.diagnostics if held_out else []),
        *feature_leaks(features),
        *input_notes(data.exclusions),
    ]
    splits = counted, certification, tested, held_out
    made = data, features, training_settings(model)
    return ModelSummary(guarantee, objective, fitted.favourable, *splits, diagnostics, frontier, *made)


def _of_the_model(guarantee: Guarantee, metrics: SplitMetrics, counts: Sequence[Counts]) -> Iterator[Diagnostic]:
    groups, criterion, tally = guarantee.grouping, guarantee.criterion, counts[0]
    if guarantee.degenerate:
        yield from checks.degenerate_model(tally, guarantee.unconstrained_counted, guarantee.bound.rare_share)
    yield from checks.reads_sensitive_feature(guarantee)
    if guarantee.reads_groups:
        yield advisory("group_thresholds")
    if not guarantee.labelled:
        yield advisory("fitted_without_labels")
    if guarantee.pretrained:
        yield advisory("pretrained_estimator")
    yield from Terms.of(criterion, guarantee.counted).diagnostics()
    yield from checks.groups_without_rows(groups, criterion.crossed)
    yield from checks.groups_too_small(criterion)
    yield from intersection_not_bounded(metrics.model, groups.columns, criterion)
    yield from on("training", checks.rows_without_group(groups, tally, weighted=True))
    yield from of_probabilities("training", criterion, groups, counts)


def _on_held_out_rows(
    fitted: Fitted[Guarantee], given: FitArguments, measure: Callable[..., SplitMetrics], training: SplitMetrics
) -> HeldOut:
    guarantee, criterion = fitted.guarantee, fitted.guarantee.criterion
    if given.gain is not None and training.total_gain is None:
        raise ValueError(
            f"{argument('gain')} was given, but the model was not trained on gains. Leave it out, or give it to fit."
        )
    population, rows = fitted.check_data(given)
    check_terms(fitted.population, population)
    refuse_repeats(population.repeats)
    reused = has_training_hash(fitted, rows)
    weighted = rows.is_weighted()  # equal weights add no evidence, so the intervals then count rows
    rows = rows if weighted else rows.unweighted()
    own, other = evaluate_for_intervals(rows, fitted.rules, population.coding)
    if not own.counted.total:
        raise ValueError("There are no test rows with any weight. Give some, or give the model alone.")
    reused = reused or has_training_counts(guarantee, own.counted.weights)
    seen, places = present_in(population.groups, criterion, own.counted)
    counts, free = ([each.regrouped(places, len(seen)) for each in evaluated.counts] for evaluated in (own, other))
    is_approximate = weighted or own.counted.people is not None
    confidence, n_rows = None if reused else _CONFIDENCE, len(rows) + rows.dropped
    free = free if training.unconstrained else []
    metrics = measure(seen, counts=counts, free=free, n_rows=n_rows, confidence=confidence)
    auc, without_bound = held_out_aucs(rows, fitted.rules, population.coding)
    if np.isfinite(auc):
        metrics = replace(metrics, auc=auc, unconstrained_auc=without_bound if free else None)

    parts = [part for part in _some(rows, _MOST_RANKED).rows.gather(scored, fitted, population.coding) if part]
    views = [] if population.estimated else guarantee.grouping.views(criterion.crossed)
    ranking = rank(parts, population, views, None if is_approximate else confidence)
    screened: list[Block] = []
    if "copies" not in (fitted.source or {}):
        screened = [block for block in _some(rows, SCREENED_ROWS).rows.gather(itself) if len(block)]

    same_decision = (each for each in checks.same_decision(criterion, seen, counts[0]) if each.blocks_pass)
    diagnostics = [
        *of_probabilities("held_out", criterion, seen, counts),
        *on("held_out", same_decision),
        *of_held_out_rows(training, metrics, weighted, reused),
        *on("held_out", checks.rows_without_group(seen, counts[0], weighted=True)),
        *low_risk_rejections(parts),
    ]
    verdict = verdict_of(criterion.cells(seen), counts, criterion.bound.fairness, confidence) if confidence else None
    if verdict == "pass" and prevents_pass(diagnostics):
        verdict = "inconclusive"
    by_chance = (
        disparity_by_chance(RateEstimates.of(criterion.cells(seen), counts))
        if confidence and not np.isnan(metrics.model.gap)
        else None
    )
    return HeldOut(metrics, verdict, is_approximate, ranking, population, screened, diagnostics, by_chance)


def _some(rows: CheckedData, most: int) -> CheckedData:
    """A random sample, if there are more rows than that."""
    return rows if len(rows) <= most else rows.side(rows.pick(partial(at_random, most / len(rows)), 0), True)


def _bare(split: SplitMetrics) -> SplitMetrics:
    """Without intervals for the gap and ratio: the certificate's own test is the statement about them."""
    bare: dict[str, Any] = {"gap_interval": None, "ratio_interval": None}

    def stripped(own: Metrics) -> Metrics:
        return replace(own, comparisons=tuple(replace(each, **bare) for each in own.comparisons), **bare)

    tiers = tuple(replace(tier, model=stripped(tier.model)) for tier in split.tiers)
    return replace(split, model=stripped(split.model), tiers=tiers)
