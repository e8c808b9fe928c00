"""A monitor's tables, and its chart."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from fairbound._monitoring.fairness import Fairness
from fairbound._monitoring.findings import Findings
from fairbound._render import (
    Cell,
    Element,
    Number,
    Panel,
    Paragraph,
    Table,
    Timeline,
    Track,
    count,
    fixed,
    number,
    percent,
    reading_order,
)
from fairbound._reporting import (
    phrases,
)

_LISTED, _TRACED = 50, 3  # features in their table; and period by period, where more would not fit
_OVERWHELMING = 1e6  # more evidence than this need not be told apart
_MOST_LOG_EVIDENCE = 700  # more would overflow a float


def overview(found: Findings) -> Table:
    """The main metrics of each period, beside the chart."""
    periods, drift = range(len(found.names)), found.drift
    outside = found.fairness.outside if found.fairness and found.breach is not None else np.zeros(len(periods), bool)
    alarms = (
        ["breach"] * (at == found.breach)
        + ["still outside"] * bool(outside[at] and at > (found.breach or 0))
        + ["drift"] * bool(drift.alarms[at].any())
        for at in periods
    )
    columns: dict[str, Sequence[Cell]] = {
        "Alarm": list(map(", ".join, alarms)),
        "Rows": list(map(count, found.rows)),
        "Selected": list(map(percent, found.selection_rates)),
        **{name.capitalize(): [metric(found, name, at) for at in periods] for name in found.limits},
    }
    if found.fairness and found.fairness.evidence and not (compared := found.fairness.coverage.compared).all():
        columns["Bound tested"] = ["yes" if own.all() else "in part" if own.sum() > 1 else "no" for own in compared]
    if found.history.labelled:
        columns["Accuracy"] = [percent(value).or_text() for value in found.accuracies]
    if drift.names:
        columns["Largest shift"] = list(map(number, drift.shifts[:, : len(drift.names)].max(axis=1)))
    return replace(_by_period("", found, columns, Timeline(found.names, list(_panels(found)))), keeps="latest")


def metric(found: Findings, name: str, period: int) -> Number:
    """The gap, the ratio or the lowest rate in a period."""
    if found.fairness and found.fairness.coverage.waiting[period]:
        return number(np.nan).or_text("no labels")
    return written(found, name, found.metrics[name][period])


def written(found: Findings, name: str, value: float) -> Number:
    """A gap, a ratio or a lowest rate, with enough digits to show on which side of its bound it is."""
    return number(value, None, **(found.fairness.bound.requirement(name) if found.fairness else {}))


def groups(found: Findings, fairness: Fairness) -> list[Element]:
    """Each group's rate in each period, with the rows that it is taken over; and the evidence of a breach."""
    elements: list[Element] = []
    for each in fairness.shown.comparisons:
        columns: dict[str, Sequence[Cell]] = {}
        for name, cell in sorted(zip(each.names, each.cells, strict=True), key=lambda pair: reading_order(pair[0])):
            seen = zip(fairness.by_period.rates[:, cell], fairness.by_period.rows[:, cell], strict=True)
            heading = f"'{name}'" + " (not compared)" * (not fairness.compared[cell])
            columns[heading] = [percent(rate).with_note(f"of {count(rows)}") if rows else "" for rate, rows in seen]
        if fairness.evidence and each is fairness.shown.comparisons[-1]:
            columns["Evidence of any breach"] = list(map(_evidence, fairness.evidence.log_evidence))
        within = ", within strata" * found.history.stratified
        elements.append(_by_period(phrases.rate_by(each.rate.name, each.columns) + within, found, columns))
    return elements


def features(found: Findings) -> list[Element]:
    """Each feature's worst period, and every period of those that shifted most."""
    drift, ranked = found.drift, found.drift.ranked()
    rows: list[list[Cell]] = []
    for at in ranked[:_LISTED]:
        shifts, alarms = drift.shifts[:, at], np.flatnonzero(drift.alarms[:, at])
        largest = number(shifts.max()).with_note(f"in {found.names[shifts.argmax()]}")
        first = f"in {found.names[alarms[0]]}" if len(alarms) else "no"
        rows.append([drift.names[at], number(shifts[-1]), largest, number(drift.least[:, at].max()), first])
    header = "Feature", "Latest shift", "Largest shift", "Surely reached", "Drift established"
    traced = {f"'{drift.names[at]}'": list(map(number, drift.shifts[:, at])) for at in ranked[:_TRACED]}
    more = f"These are the {_LISTED} that shifted most, of {count(len(ranked))}. The JSON has every one."
    return [
        Table("Shift from the training rows", header, rows),
        *[Paragraph(more, aside=True)] * (len(ranked) > _LISTED),
        _by_period("Shift by period" + ", of those that shifted most" * (len(ranked) > _TRACED), found, traced),
    ]


def _by_period(
    caption: str, found: Findings, columns: Mapping[str, Sequence[Cell]], chart: Timeline | None = None
) -> Table:
    return Table(caption, ["Period", *columns], list(zip(found.names, *columns.values(), strict=True)), chart)


def _evidence(logarithm: float) -> Number:
    value = evidence_of(logarithm)
    # It is shown rounded down, so that it never seems to have reached the level of an alarm.
    shown = f"over {count(_OVERWHELMING)}" if value > _OVERWHELMING else f"{np.floor(10 * value) / 10:,.1f}"
    return replace(fixed(value, 1, grouped=True), text=shown)


def evidence_of(logarithm: float) -> float:
    """The evidence of a breach from its logarithm, capped so that it fits a float."""
    return float(np.exp(min(logarithm, _MOST_LOG_EVIDENCE)))


def _panels(found: Findings) -> Iterator[Panel]:
    drift = found.drift
    selected = Track("", found.selection_rates.tolist(), np.flatnonzero(drift.of_decisions).tolist())
    yield Panel("Selection rate", [selected], drift.trained_rate, "in training", "drift", shares=True)
    for name, limit in found.limits.items():
        if not np.isnan(found.metrics[name]).all():
            track = Track("", found.metrics[name].tolist(), [] if found.breach is None else [found.breach])
            yield Panel(name.capitalize(), [track], limit, "bound", "breach established")
    if ranked := drift.ranked():
        tracks = [
            Track(drift.names[at], drift.shifts[:, at].tolist(), np.flatnonzero(drift.alarms[:, at]).tolist())
            for at in ranked[:_TRACED]
        ]
        if others := ranked[_TRACED:]:
            tracks.append(Track("largest of the others", drift.shifts[:, others].max(axis=1).tolist(), [], faint=True))
        yield Panel("Shift of the features", tracks, found.settings.max_shift, "limit", "drift")
