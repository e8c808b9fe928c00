"""What `monitor` returns: its JSON here, and its document in the modules of this package."""

import hashlib
from typing import Any

from fairbound._monitoring.fairness import Fairness
from fairbound._monitoring.findings import Findings
from fairbound._monitoring.rates import GroupRates
from fairbound._monitoring.result.document import describe
from fairbound._monitoring.result.tables import evidence_of
from fairbound._monitoring.settings import LABEL_DELAY
from fairbound._rates import RATE_METRICS, Bound, Criterion
from fairbound._render import (
    Report,
)
from fairbound._reporting import (
    Source,
    library_versions,
    record_section,
    schema,
    with_diagnostics,
    written_call,
)


class MonitorResult(Report):
    """The result of `monitor`: the metrics and alarms for each period, for a model or any system's decisions.

    Print it, show it in a notebook, or use its `to_dict`, `to_html` or `to_excel`.

    Attributes:
        breach: The first period in which the test showed a breach of the bound, or None.
        drift: The first period in which the test showed drift in a feature or in the selection rate, or None.
        tested_through: The period up to which the bound was tested for every group, or None.
        verdict: `"breach"` if a breach was found, and otherwise `"drift"` if drift was found. If neither was found, the
            verdict is `"inconclusive"` if the bound could not be tested in the latest period, or if nothing could be
            tested. In every other case it is `"no_alarm"`, which does not prove that the bound holds.

    Examples:
        >>> from fairbound import FairClassifier, datasets, monitor
        >>> toy = datasets.make_toy()
        >>> X, y, group = toy.X, toy.y, toy.sensitive_features
        >>> model = FairClassifier(max_gap=0.1).fit(X, y, sensitive_features=group)
        >>> new = datasets.make_toy(900, random_state=1)
        >>> month = ["2025-01"] * 300 + ["2025-02"] * 300 + ["2025-03"] * 300
        >>> result = monitor(model, new.X, period=month, sensitive_features=new.sensitive_features)
        >>> result.verdict, result.breach, result.drift
        ('no_alarm', None, None)
    """

    def __init__(self, found: Findings) -> None:
        self.breach, self.drift, self.tested_through = (
            None if at is None else found.history.calendar.periods[at]
            for at in (found.breach, found.drift.first, found.through)
        )
        self.verdict = found.verdict
        source, data_hash = _source(found), _hash(found)
        fit = getattr(getattr(found.monitored.model, "guarantee_", None), "provenance", None)
        training_hash = fit and fit.data_hash
        record = _json(found, source) | {"data_hash": data_hash, "training_data_hash": training_hash}
        facts = {"Favourable label": None if (label := found.history.favourable) is None else str(label)}
        hashes = {"Hash of the counts": data_hash, "Hash of the model's training data": training_hash}
        document = describe(found, source, record_section(source, facts, hashes))
        rows = [_frame_row(_period_json(found, at)) for at in range(len(found.names))]
        super().__init__(*with_diagnostics(record, document, found.diagnostics), rows)


def _json(found: Findings, source: Source) -> schema.Json:
    history, settings, fairness = found.history, found.settings, found.fairness
    compared = schema.who_is_compared(fairness.criterion if fairness else Criterion())
    return {
        "kind": "monitor",
        "verdict": found.verdict,
        "breach": _period(found, found.breach),
        "drift": _period(found, found.drift.first),
        "tested_through": _period(found, found.through),
        "worst_period": _worst(found),
        "pooled": fairness and _rates(fairness, fairness.pooled, fairness.pooled_metrics, 0),
        "checked": {
            "bound": found.through is not None and not found.blocked,
            "selection_rate": found.drift.trained_rate is not None,
            "features": found.drift.names,
        },
        **(compared if fairness else dict.fromkeys(compared)),
        **schema.fairness_bound(fairness.bound if fairness else Bound()),
        "confidence": settings.confidence,
        "max_shift": settings.max_shift,
        "every": settings.every,
        "label_delay": settings.label_delay,
        "drift_only": settings.drift_only,
        "columns": history.groups.columns if history.groups else (),
        "stratified": history.stratified,
        "pos_label": found.history.favourable,
        "n_rows": int(found.rows.sum()),
        "n_people": history.n_people,
        "training_selection_rate": found.drift.trained_rate,
        "periods": [_period_json(found, at) for at in range(len(found.names))],
        "provenance": source.to_json(),
        "versions": library_versions(),
    }


def _period(found: Findings, at: int | None) -> Any:
    """A period as a number if it is one, and otherwise by its name."""
    if at is None:
        return None
    period = found.history.calendar.periods[at]
    return period if isinstance(period, int | float) else found.names[at]


def _period_json(found: Findings, at: int) -> schema.Json:
    fairness, drift = found.fairness, found.drift
    evidence, metrics = fairness.evidence if fairness else None, {name: own[at] for name, own in found.metrics.items()}
    no_groups: schema.Json = {**_disparity({}), "groups": []}
    return {
        "period": _period(found, at),
        "n_rows": int(found.rows[at]),
        "labelled_rows": int(found.labelled[at]),
        "selection_rate": found.selection_rates[at],
        "selection_rate_drifted": drift.of_decisions[at],
        "accuracy": found.accuracies[at],
        **(_rates(fairness, fairness.by_period, metrics, at) if fairness else no_groups),
        "tested": bool(fairness and evidence and fairness.coverage.compared[at].all()),
        "lapses": [each.code for each in (fairness.coverage.untested if fairness else ()) if each.periods[at]],
        "evidence": evidence_of(evidence.log_evidence[at]) if evidence else None,
        "shifts": dict(zip(drift.names, drift.shifts[at].tolist(), strict=False)),
        "drifted": [drift.names[feature] for feature in drift.features_in(at)],
    }


def _frame_row(period: schema.Json) -> schema.Json:
    columns = "period", "n_rows", "selection_rate", "gap", "ratio", "lowest_rate", "accuracy", "tested", "evidence"
    return {name: period[name] for name in columns} | {"largest_shift": max(period["shifts"].values(), default=None)}


def _rates(fairness: Fairness, found: GroupRates, metrics: dict[str, float], at: int) -> schema.Json:
    groups = [
        {
            "columns": each.columns,
            "group": name,
            "measure": each.rate.name,
            "rate": found.rates[at, cell],
            "rows": int(found.rows[at, cell]),
            "compared": fairness.compared[cell],
        }
        for each in fairness.shown.comparisons
        for name, cell in zip(each.names, each.cells, strict=True)
    ]
    return {**_disparity(metrics), "groups": groups}


def _disparity(metrics: dict[str, float]) -> schema.Json:
    return {name.replace(" ", "_"): metrics.get(name) for name in ("gap", "ratio", *RATE_METRICS)}


def _worst(found: Findings) -> schema.Json | None:
    if not found.fairness or not (worst := found.fairness.worst):
        return None
    groups = zip(worst.groups, worst.rates, worst.rows, strict=True)
    return {
        "period": _period(found, worst.period),
        "columns": worst.comparison.columns,
        "measure": worst.comparison.rate.name,
        "groups": [{"group": name, "rate": rate, "rows": rows} for name, rate, rows in groups],
        **_disparity(worst.metrics),
    }


def _source(found: Findings) -> Source:
    settings, undated = found.settings, found.history.undated
    arguments = {"confidence": settings.confidence, "every": settings.every, "max_shift": settings.max_shift}
    arguments |= settings.comparison
    if settings.label_delay != LABEL_DELAY:
        arguments["label_delay"] = settings.label_delay
    if settings.drift_only:
        arguments["drift_only"] = True
    call = written_call(
        "monitor",
        {name: value for name, value in arguments.items() if value is not None},
        *["person_id=..."] * bool(found.history.windows),
    )
    return Source.today(settings.origin, call, int(found.rows.sum()), {"with no period": undated} if undated else {})


def _hash(found: Findings) -> str:
    history = found.history
    digest = hashlib.sha256(repr([found.names, history.groups and history.groups.names]).encode())
    for counts in (history.counts.table, history.bins):
        digest.update(b"" if counts is None else counts.astype("<i8").tobytes())
    for each in history.windows:
        digest.update(f"{each.people.products.sum():.0f} ".encode())
    return digest.hexdigest()
