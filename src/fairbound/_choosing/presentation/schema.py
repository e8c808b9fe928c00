"""The JSON of a comparison and of `drivers`."""

from collections.abc import Mapping
from typing import Any

from fairbound._audit import Summary
from fairbound._audit.schema import left_out_json
from fairbound._choosing.attribution import Driver, Drivers, GroupDrivers
from fairbound._choosing.paired import Change
from fairbound._choosing.results import GroupResult, ModelResult, Swaps
from fairbound._rates import Bound
from fairbound._reporting import Source, library_versions, schema
from fairbound._reporting.schema import Json


def comparison_json(
    models: Mapping[str, ModelResult],
    audit: Summary,
    favourable: Any,
    source: Source,
    trained_here: list[str],
    selection_rate: float | None,
    bound: Bound,
) -> Json:
    """``audit`` is that of the incumbent, which is the first of the ``models``."""
    counts, settings = audit.counts, audit.settings
    return {
        "kind": "comparison",
        "incumbent": next(iter(models)),
        "fairer": [name for name, own in models.items() if own.finding == "fairer"],
        **schema.who_is_compared(settings.criterion),
        "columns": counts.groups.columns,
        "strata": counts.strata,
        "assume": settings.assume,
        "trained_here": trained_here,
        "selection_rate": selection_rate,
        **schema.rate_bound(bound),
        "confidence": settings.confidence,
        "pos_label": favourable,
        "n_rows": counts.n_rows,
        "n_people": counts.n_people,
        "unknown_rows": round(counts.unknown.total),
        "left_out": left_out_json(counts),
        "models": {name: _model(own) for name, own in models.items()},
        "provenance": source.to_json(),
        "versions": library_versions(),
    }


def _change(change: Change | None) -> Json | None:
    return None if change is None else {"value": change.value, "interval": change.interval}


def _model(model: ModelResult) -> Json:
    return {
        "source": model.source,
        "finding": model.finding,
        "same_rate": model.same_rate,
        "moved": model.moved,
        "selection_rate": model.selection_rate,
        "accuracy": model.accuracy,
        "auc": model.auc,
        "bad_rate": model.bad_rate,
        "gap": model.gap,
        "gap_interval": model.gap_interval,
        "ratio": model.ratio,
        "ratio_interval": model.ratio_interval,
        "weighted_counts_ratio": model.weighted_counts_ratio,
        "swapped_in": model.swapped_in,
        "swapped_out": model.swapped_out,
        "changes": {metric: _change(change) for metric, change in model.changes.items()},
        "groups": [_group(each) for each in model.groups],
        "swaps": [_swaps(each) for each in model.swaps],
    }


def _group(group: GroupResult) -> Json:
    return {
        "group": group.group,
        "columns": group.columns,
        "measure": group.measure,
        "rows": group.rows,
        "rate": group.rate,
        "ratio": group.ratio,
        "too_small": group.too_small,
        "rate_change": _change(group.rate_change),
        "ratio_change": _change(group.ratio_change),
    }


def _swaps(swaps: Swaps) -> Json:
    return {
        "group": swaps.group,
        "columns": swaps.columns,
        "in_good": swaps.in_good,
        "in_bad": swaps.in_bad,
        "out_good": swaps.out_good,
        "out_bad": swaps.out_bad,
    }


def drivers_json(found: Drivers) -> Json:
    return {
        "kind": "drivers",
        "method": "exact" if found.exact else "estimate",
        "scale": found.scale,
        "pos_label": found.favourable,
        "columns": found.columns,
        "reference": found.reference,
        "groups": [_group_drivers(each) for each in found.groups],
    }


def _group_drivers(group: GroupDrivers) -> Json:
    return {
        "group": group.group,
        "rows": group.rows,
        "mean_score": group.mean_score,
        "difference": group.difference,
        "features": [_driver(each) for each in group.features],
    }


def _driver(driver: Driver) -> Json:
    return {
        "feature": driver.feature,
        "contribution": driver.contribution,
        "standard_error": driver.standard_error,
        "share": driver.share,
        "proxy_auc": driver.proxy_auc,
    }


def drivers_records(found: Drivers) -> list[Json]:
    """The rows of a data frame: one for each group and feature."""
    return [{"group": group.group, **_driver(each)} for group in found.groups for each in group.features]


def comparison_records(models: Mapping[str, ModelResult]) -> list[Json]:
    """The rows of a data frame: one for each model."""
    columns = "finding", "ratio", "gap", "selection_rate", "bad_rate", "auc", "accuracy"
    return [{"model": name, **{key: getattr(own, key) for key in columns}} for name, own in models.items()]
