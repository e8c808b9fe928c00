"""Where an audit came from: the file, the date, the command or the call, and what was left out."""

from collections import Counter
from dataclasses import dataclass
from datetime import UTC, datetime

from fairbound._audit import phrases
from fairbound._audit.counts import Counts
from fairbound._audit.settings import Origin, Settings
from fairbound._audit.summary import Summary
from fairbound._render import Facts, Section, prose


@dataclass(frozen=True)
class Source:
    """``exclusions`` counts, by reason, the rows that were read and not audited."""

    date: str
    command: str
    file: str | None
    sha256: str | None
    where: str | None
    rows_read: int
    exclusions: dict[str, int]


def provenance(summary: Summary) -> Source:
    """The record of an audit made today."""
    counts, reasons = summary.counts, Counter[str]()
    for each in counts.omissions:
        reasons[each.reason] += each.rows
    origin = summary.settings.origin or Origin(_call(summary.settings, counts))
    rows = counts.n_rows + reasons.total()
    return Source(datetime.now(UTC).date().isoformat(), *origin, rows, dict(sorted(reasons.items())))


def _call(settings: Settings, counts: Counts) -> str:
    """The call, with its settings in full and dots for its rows."""

    def arguments(own: Settings) -> dict[str, object]:
        names = "confidence", "pos_label", "threshold", "favorable_side", "reference", "task", "assume"
        return {
            **{
                name: getattr(own.criterion, name)
                for name in ("constraint", "crossed", "min_group_size", "control_group")
            },
            **{name: value for name, value in vars(own.bound).items() if name not in ("selection_rate", "tiers")},
            **{name: getattr(own, name) for name in names},
            "indicators": own.naming.indicators,
            "group_labels": own.naming.labels,
        }

    usual = arguments(Settings())
    given = [f"{name}={value!r}" for name, value in arguments(settings).items() if repr(value) != repr(usual[name])]
    given += [f"strata=<{counts.strata}>"] * (counts.strata is not None)
    given += ["group_probabilities=..."] * (counts.moments is not None)
    return f"audit({', '.join(['...', *given])})"


def record(summary: Summary, source: Source) -> Section:
    """The record as facts."""
    settings, counts = summary.settings, summary.counts
    left_out = "; ".join(f"{prose.count(rows)} {reason}" for reason, rows in source.exclusions.items())
    unknown = prose.count(counts.unknown.total)
    pairs = {
        "Date (UTC)": source.date,
        "File": source.file,
        "SHA-256 of the file": source.sha256,
        "Command" if settings.origin else "Call": source.command,
        "Filter": source.where,
        "Rows read": prose.count(source.rows_read),
        "Rows left out": left_out or "none",
        "Rows audited": f"{prose.count(counts.n_rows)}, {unknown} of unknown group",
        "Selected": None if settings.threshold is None else settings.selected.rstrip(","),
        "Favourable label": None if summary.favourable is None else str(summary.favourable),
    }
    known = [(term, value) for term, value in pairs.items() if value is not None]
    return Section(
        "Record", [Facts([*known, phrases.versions(summary.versions), ("Hash of the counts", summary.data_hash)])]
    )
