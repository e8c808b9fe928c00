"""The provenance of an audit."""

from collections import Counter

from fairbound._audit.audit_data import AuditData
from fairbound._audit.settings import AuditSettings
from fairbound._audit.summary import Summary
from fairbound._reporting import Source, schema, written_call


def provenance(summary: Summary, call: str | None = None) -> Source:
    """The source of an audit made today. ``call`` names another function, if the audit was made for one."""
    counts, settings, reasons = summary.counts, summary.settings, Counter[str]()
    for each in counts.omissions:
        reasons[each.reason] += each.rows
    return Source.today(settings.origin, call or _call(settings, counts), counts.n_rows, reasons)


def _call(settings: AuditSettings, counts: AuditData) -> str:
    """The call, with the arguments that differ from their defaults."""
    defaults = _arguments(AuditSettings())
    given = {name: value for name, value in _arguments(settings).items() if repr(value) != repr(defaults[name])}
    columns = [] if counts.strata is None else [f"strata=<{counts.strata}>"]
    columns += [] if counts.moments is None else ["group_probabilities=..."]
    columns += [] if counts.n_people is None else ["person_id=..."]
    return written_call("audit", given, *columns)


def _arguments(settings: AuditSettings) -> dict[str, object]:
    criterion = settings.criterion
    return {
        "constraint": criterion.constraint,
        "crossed": criterion.crossed,
        "min_group_size": criterion.min_group_size,
        "control_group": criterion.control_group,
        **schema.fairness_bound(criterion.bound),
        "confidence": settings.confidence,
        "pos_label": settings.pos_label,
        "threshold": settings.threshold,
        "favorable_side": settings.favorable_side,
        "reference": settings.reference,
        "task": settings.task,
        "assume": settings.assume,
        "indicators": settings.naming.indicators,
        "group_labels": settings.naming.labels,
    }
