"""The provenance of an audit."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from fairbound._audit.audit_data import AuditData
from fairbound._audit.schema import left_out_json
from fairbound._audit.settings import AuditSettings, Origin
from fairbound._audit.summary import Summary
from fairbound._reporting import Source, phrases, schema, written_call


def provenance(summary: Summary, settings: AuditSettings | None = None, more: Sequence[str] = ()) -> Source:
    """The source of an audit made today. For one in parts, give the user's own settings and its ``more`` arguments."""
    settings = settings or summary.settings
    return source_of(summary.counts, settings.origin, _call(settings, summary.counts, more))


def source_of(counts: AuditData, origin: Origin | None, call: str) -> Source:
    """The source of any result on these counts. ``call`` is shown if no command made it."""
    reasons = Counter[str]()
    for each in counts.omissions:
        reasons[each.reason] += each.rows
    groups = phrases.rows_by_group(left_out_json(counts)) if reasons and not counts.moments else None
    return replace(Source.today(origin, call, counts.n_rows, reasons), left_out_groups=groups)


def _call(settings: AuditSettings, counts: AuditData, more: Sequence[str]) -> str:
    """The call, with the arguments that differ from their defaults."""
    defaults = _arguments(AuditSettings())
    given = {name: value for name, value in _arguments(settings).items() if repr(value) != repr(defaults[name])}
    columns = [] if counts.strata is None else [f"strata=<{counts.strata}>"]
    columns += [] if counts.moments is None else ["group_probabilities=..."]
    columns += [] if counts.n_people is None else ["person_id=..."]
    return written_call("audit", given, *columns, *more, *["scores=..."] * settings.has_score_column)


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
        "rule": settings.rule,
        "assume": settings.assume,
        "indicators": settings.naming.indicators,
        "group_labels": settings.naming.labels,
    }
