"""The JSON of what an audit measures. Reports on models and comparisons hold some of the same parts."""

from fairbound._audit.audit_data import AuditData
from fairbound._audit.metrics.all_thresholds import Curves
from fairbound._audit.metrics.performance import Band, Performance
from fairbound._audit.metrics.records import ComparisonMetrics, GroupMetrics, Metrics, Share
from fairbound._audit.metrics.strata import StratifiedComparison, StratifiedGroup
from fairbound._audit.verdict import Shortfall
from fairbound._reporting.schema import Json


def metrics_json(metrics: Metrics) -> Json:
    return {
        "rows": metrics.rows,
        "selection_rate": metrics.selection_rate,
        "accuracy": metrics.accuracy,
        "balanced_accuracy": metrics.balanced_accuracy,
        "objective_value": metrics.objective_value,
        "gap": metrics.gap,
        "gap_interval": metrics.gap_interval,
        "ratio": metrics.ratio,
        "ratio_interval": metrics.ratio_interval,
        "comparisons": [_comparison(each) for each in metrics.comparisons],
    }


def _comparison(comparison: ComparisonMetrics) -> Json:
    return {
        "rate": comparison.rate,
        "columns": comparison.columns,
        "bounded": comparison.bounded,
        "gap": comparison.gap,
        "gap_interval": comparison.gap_interval,
        "ratio": comparison.ratio,
        "ratio_interval": comparison.ratio_interval,
        "reference": comparison.reference,
        "groups": [_group(each) for each in comparison.groups],
        "unknown": _share(comparison.unknown),
        "control": comparison.control,
        "outcome": comparison.outcome,
        "cutoff": comparison.cutoff,
    }


def _group(group: GroupMetrics) -> Json:
    return {
        "group": group.group,
        "values": group.values,
        "rows": group.rows,
        "selected": group.selected,
        "rate": group.rate,
        "rate_interval": group.rate_interval,
        "impact_ratio": group.impact_ratio,
        "impact_ratio_interval": group.impact_ratio_interval,
        "error_rate": group.error_rate,
        "too_small": group.too_small,
        "ratio_to_highest": group.ratio_to_highest,
        "four_fifths": group.four_fifths,
        "fisher_p": group.fisher_p,
        "z": group.z,
        "shortfall": group.shortfall,
    }


def _share(share: Share) -> Json:
    return {"rows": share.rows, "selected": share.selected, "rate": share.rate}


def left_out_json(counts: AuditData) -> list[Json]:
    return [{"reason": each.reason, "group": each.group, "rows": each.rows} for each in counts.omissions]


def rows_needed_json(needed: Shortfall) -> Json:
    return {
        "rate": needed.rate,
        "columns": needed.columns,
        "group": needed.group,
        "rows": needed.rows,
        "rows_needed": needed.rows_needed,
        "outcome": needed.outcome,
    }


def strata_json(stratified: StratifiedComparison) -> Json:
    return {
        "rate": stratified.rate,
        "columns": stratified.columns,
        "outcome": stratified.outcome,
        "reference": stratified.reference,
        "strata": stratified.strata,
        "weights": stratified.weights,
        "groups": [_stratified_group(each) for each in stratified.groups],
        "reversed": stratified.reversed,
    }


def _stratified_group(group: StratifiedGroup) -> Json:
    return {
        "group": group.group,
        "pooled_rate": group.pooled_rate,
        "odds_ratio": group.odds_ratio,
        "odds_ratio_interval": group.odds_ratio_interval,
        "mantel_haenszel": group.mantel_haenszel,
        "mantel_haenszel_p": group.mantel_haenszel_p,
        "strata": [_share(each) for each in group.strata],
        "lacks": group.lacks,
        "rows_set_aside": group.rows_set_aside,
    }


def curves_json(curves: Curves) -> Json:
    return {
        "rate": curves.rate,
        "columns": curves.columns,
        "groups": curves.groups,
        "cutoffs": curves.thresholds,
        "rates": curves.rates,
        "margins": curves.margins,
    }


def performance_json(performance: Performance) -> Json:
    """Each group's metrics are already keyed by their published names."""
    groups = [
        own | {"calibration": [band_json(band) for band in own["calibration"]]} if "calibration" in own else own
        for own in performance.groups
    ]
    return {"columns": performance.columns, "reference": performance.reference, "groups": groups}


def band_json(band: Band) -> Json:
    return {
        "up_to": band.up_to,
        "rows": band.rows,
        "mean_score": band.mean_score,
        "rate": band.rate,
        "rate_interval": band.rate_interval,
    }
