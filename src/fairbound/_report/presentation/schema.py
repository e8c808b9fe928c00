"""The JSON of a report on a model, and of a frontier."""

from typing import TYPE_CHECKING

from fairbound._audit import Metrics
from fairbound._audit.schema import band_json, metrics_json
from fairbound._rates import Bound, Criterion, Guarantee
from fairbound._report.features import FeatureSummary
from fairbound._report.points import FrontierPoint, HeldOutMetrics, HeldOutRate, ThresholdDisparity
from fairbound._report.ranking import GroupScorePerformance, ScorePerformance
from fairbound._report.splits import SplitMetrics, TierMetrics
from fairbound._report.terms import Terms
from fairbound._report.training import TrainingData
from fairbound._reporting import schema
from fairbound._reporting.schema import Json

if TYPE_CHECKING:
    from fairbound._report.frontier_result import Frontier
    from fairbound._report.summary import ModelSummary


def model_json(summary: "ModelSummary") -> Json:
    guarantee, held_out, settings = summary.guarantee, summary.held_out, summary.settings
    return {
        "kind": "model",
        "verdict": verdict_code(guarantee),
        **schema.who_is_compared(guarantee.criterion),
        **schema.fairness_bound(guarantee.bound),
        **schema.selection_bound(guarantee.bound),
        **schema.objective(summary.objective.decision_costs, gain=summary.objective.gain),
        **_terms(summary.terms),
        "columns": guarantee.grouping.columns,
        "pos_label": summary.favourable,
        "gap": summary.counted.model.gap,
        "ratio": summary.counted.model.ratio,
        "guarantee": _guarantee(guarantee, summary.tested),
        "counted": _split(summary.counted),
        "certification": summary.certification and _split(summary.certification),
        "held_out": held_out and _split(held_out.metrics),
        "held_out_verdict": held_out and held_out.verdict,
        "held_out_by_chance": held_out
        and held_out.by_chance
        and dict(zip(("gap", "ratio"), held_out.by_chance, strict=True)),
        "frontier": summary.frontier and [_point(each) for each in summary.frontier.points],
        "ranking": held_out and _ranking(held_out.ranking),
        "data": _data(summary.data),
        "features": _features(summary.features),
        "learner": settings.learner,
        "learner_settings": settings.learner_settings,
        "settings": settings.settings,
        "call": settings.call,
        "command": settings.command,
        **schema.fit_provenance(guarantee.provenance),
    }


def frontier_json(frontier: "Frontier", criterion: Criterion, bound: Bound, columns: tuple[str, ...]) -> Json:
    return {
        "kind": "frontier",
        **schema.who_is_compared(criterion),
        "control": criterion.control,
        **_terms(frontier.terms),
        "columns": columns,
        **schema.objective(frontier.training_objective.decision_costs, gain=frontier.training_objective.gain),
        **schema.rate_bound(bound),
        **schema.selection_bound(bound),
        "over": frontier.over,
        "points": [_point(each) for each in frontier.points],
        "incumbent": frontier.incumbent and _held_out(frontier.incumbent),
    }


def verdict_code(guarantee: Guarantee) -> str:
    if guarantee.degenerate:
        return "degenerate"
    return "certified" if guarantee.certificate else "inconclusive" if guarantee.why_unsupported else "met"


def _guarantee(guarantee: Guarantee, tested: tuple[float, float] | None) -> Json:
    certificate = None
    if (own := guarantee.certificate) and tested:
        certificate = {
            "confidence": own.confidence,
            "n_rows": own.n_rows,
            "candidates": own.candidates,
            "passed": own.passed,
            "gap_limit": tested[0],
            "ratio_limit": tested[1],
            "assumptions": own.assumptions,
        }
    return {
        "statement": str(guarantee),
        "scope": guarantee.scope,
        "counted_on": guarantee.counted_on,
        "groups": guarantee.groups,
        "weighted": guarantee.weighted,
        "pretrained": guarantee.pretrained,
        "degenerate": guarantee.degenerate,
        "supported": guarantee.supported,
        "margin": guarantee.margin,
        "cross_fitted": guarantee.cross_fitted,
        "n_people": guarantee.n_people,
        **_forecast(guarantee),
        "read_columns": guarantee.read_columns,
        "reads_groups": guarantee.reads_groups,
        "sensitive_use": guarantee.sensitive_use,
        "certificate": certificate,
    }


def _forecast(guarantee: Guarantee) -> Json:
    forecast = guarantee.forecast
    groups = forecast.small_groups if forecast else ()
    return {
        "expected_gap": guarantee.expected_gap,
        "expected_gap_interval": forecast and forecast.gap_interval,
        "expected_ratio": guarantee.expected_ratio,
        "expected_ratio_interval": forecast and forecast.ratio_interval,
        "expected_lowest_rate": forecast and forecast.lowest_rate,
        "expected_lowest_rate_interval": forecast and forecast.lowest_rate_interval,
        "probability": forecast and forecast.probability,
        "lacking_rows": [{"group": each.name, "rows": each.rows, "rows_needed": each.rows_needed} for each in groups],
    }


def _optional(metrics: Metrics | None) -> Json | None:
    return None if metrics is None else metrics_json(metrics)


def _terms(terms: Terms) -> Json:
    return {
        "stratified": terms.stratified,
        "estimated": terms.estimated,
        "assume": terms.assume,
        "partly_known": terms.partly_known,
    }


def _split(split: SplitMetrics) -> Json:
    return {
        "n_rows": split.n_rows,
        "confidence": split.confidence,
        "model": metrics_json(split.model),
        "unconstrained": _optional(split.unconstrained),
        "constant": metrics_json(split.constant),
        "stratified": split.stratified,
        "weighted_counts": _optional(split.weighted_counts),
        "total_gain": split.total_gain,
        "tiers": [_tier(each) for each in split.tiers],
        "regression": _optional(split.regression),
        "assume": split.assume,
        "known_share": split.known_share,
        "auc": split.auc,
        "unconstrained_auc": split.unconstrained_auc,
    }


def _tier(tier: TierMetrics) -> Json:
    return {
        "share": tier.share,
        "cutoff": tier.cutoff,
        "model": metrics_json(tier.model),
        "unconstrained": _optional(tier.unconstrained),
        "weighted_counts": _optional(tier.weighted_counts),
    }


def _ranking(ranking: ScorePerformance) -> Json:
    return {
        "n_rows": ranking.n_rows,
        "groups": [_group_ranking(each) for each in ranking.groups],
        "calibration": [band_json(each) for each in ranking.calibration],
    }


def _group_ranking(group: GroupScorePerformance) -> Json:
    return {
        "columns": group.columns,
        "group": group.group,
        "rows": group.rows,
        "auc": group.auc,
        "auc_interval": group.auc_interval,
        "risk_auc": group.risk_auc,
        "mean_risk": group.mean_risk,
        "observed": group.observed,
    }


def _data(data: TrainingData) -> Json:
    return {
        "files": [{"file": name, "sha256": digest} for name, digest in data.files.items()],
        "exclusions": data.exclusions,
        "rows": data.rows,
        "groups": [
            {"columns": each.columns, "group": each.group, "rows": each.rows, "base_rate": each.base_rate}
            for each in data.groups
        ],
        "unknown_rows": data.unknown_rows,
    }


def _features(features: FeatureSummary) -> Json:
    return {
        "names": features.names,
        "types": features.types,
        "left_out": [{"column": name, "reason": reason} for name, reason in features.left_out.items()],
        "screened_on": features.screened_on,
        "leaks": [{"feature": feature, "sensitive": sensitive} for feature, sensitive in features.leaks],
        "directions": features.directions,
    }


def _held_out(model: HeldOutMetrics) -> Json:
    return {
        "held_out_gap": model.held_out_gap,
        "held_out_ratio": model.held_out_ratio,
        "held_out_accuracy": model.held_out_accuracy,
        "held_out_objective_value": model.held_out_objective_value,
        "held_out_selection_rate": model.held_out_selection_rate,
        "held_out_auc": model.held_out_auc,
        "held_out_bad_rate": model.held_out_bad_rate,
        "held_out_rates": [_rate(each) for each in model.held_out_rates],
        "held_out_cutoffs": [_threshold(each) for each in model.held_out_cutoffs],
    }


def _point(point: FrontierPoint) -> Json:
    return {
        **_held_out(point),
        "max_gap": point.max_gap,
        "min_ratio": point.min_ratio,
        "gap": point.gap,
        "ratio": point.ratio,
        "accuracy": point.accuracy,
        "objective_value": point.objective_value,
        "degenerate": point.degenerate,
        "cutoffs": [_threshold(each) for each in point.cutoffs],
    }


def _rate(rate: HeldOutRate) -> Json:
    return {
        "rate": rate.rate,
        "columns": rate.columns,
        "group": rate.group,
        "value": rate.value,
        "change": rate.change,
    }


def _threshold(found: ThresholdDisparity) -> Json:
    return {
        "tier": found.tier,
        "selection_rate": found.selection_rate,
        "gap": found.gap,
        "ratio": found.ratio,
        "weighted_counts_gap": found.weighted_counts_gap,
        "weighted_counts_ratio": found.weighted_counts_ratio,
    }
