"""A monitor's findings as a document."""

from collections.abc import Iterator

import numpy as np

from fairbound._monitoring.fairness import Fairness
from fairbound._monitoring.findings import Findings
from fairbound._monitoring.result import tables
from fairbound._render import (
    Bullets,
    Cell,
    Document,
    Paragraph,
    Scope,
    Section,
    Tone,
    Verdict,
    level,
    names,
    number,
    percent,
    series,
)
from fairbound._reporting import (
    Disparity,
    Source,
    phrases,
)

_WORDS: dict[str, tuple[Tone, str]] = {
    "breach": ("bad", "Breach"),
    "drift": ("bad", "Drift"),
    "inconclusive": ("caution", "Inconclusive"),
    "no_alarm": ("neutral", "No alarm"),
}
_EXPLAINED = 3  # features whose drift is put in words beside the verdict


def describe(found: Findings, source: Source, record: Section) -> Document:
    periods, fairness = found.names, found.fairness
    subtitle = "drift from the training data"
    if fairness and found.history.groups:
        subtitle = phrases.across(fairness.criterion, found.history.groups.columns)
        subtitle += ", within strata" * found.history.stratified
    details = [*(_on_bound(found, fairness) if fairness else ()), *_on_drift(found)]
    verdict = Verdict(*_WORDS[found.verdict], headline(found), details, _latest(found), reasons=_warning(found))
    overview = tables.overview(found)
    sections = [
        Section("Period by period", [overview]),
        *([Section("Groups", tables.groups(found, fairness))] if fairness else []),
        *([Section("Features", tables.features(found))] if found.drift.names else []),
        Section("What the alarms mean", [Bullets(_promises(found)), Paragraph(phrases.LIMITS, aside=True)]),
        record,
    ]
    data = source.about(phrases.decisions(found.rows.sum(), found.history.n_people))
    span = f"{periods[0]} to {periods[-1]}, in {len(periods)} periods" if len(periods) > 1 else periods[0]
    scope = Scope(f"{data} {found.monitored.outcome(found.history.favourable)}", _method(found), span)
    return Document("Monitoring", subtitle, _finding(found), verdict, overview, scope, sections)


def _warning(found: Findings) -> list[str]:
    """The test is cautious, so the verdict says if the rates look bad before there is an alarm."""
    if found.breach is not None or not (fairness := found.fairness) or fairness.evidence is None:
        return []
    if 2 * fairness.outside.sum() <= len(found.names):
        return []
    return [
        "However, the observed rates are outside the bound in most periods. The monitor is slow to raise an alarm "
        "when groups are many or small, so audit these rows too."
    ]


def _method(found: Findings) -> str:
    tested = []
    if found.fairness and found.fairness.evidence:
        tested.append(f"the groups' rates were tested against the bound ({found.fairness.bound})")
    if found.drift.shifts.size:
        tested.append("the data were compared with the training data")
    return (
        f"After each period, {series(tested) or 'the decisions were counted'}. The chance of ever raising a false "
        f"alarm is at most {level(found.settings.alpha)}{' for each of the two' * (len(tested) > 1)}. The lack of an "
        "alarm does not prove that a bound holds."
    )


def headline(found: Findings) -> str:
    """The alarms, or that there were none, and up to which period the bound was tested."""
    alarms, drift = [], found.drift
    if found.fairness and found.breach is not None:
        alarms.append(
            f"A breach of the bound ({found.fairness.bound}) was established in {found.names_in_text[found.breach]}."
        )
    if (first := drift.first) is not None:
        features = [drift.names[at] for at in drift.features_in(first)]
        what = [names(features, _EXPLAINED + 1)] if features else []
        what += ["the selection rate"] if drift.of_decisions[first] else []
        alarms.append(f"Drift was established in {found.names_in_text[first]}, in {' and in '.join(what)}.")
    bounded = not (found.settings.drift_only or (found.settings.bound or found.monitored.bound.fairness).is_vacuous)
    extent = [_extent(found)] if bounded and found.breach is None else []
    if alarms:
        return " ".join(alarms + extent * found.blocked)
    if found.history.reused:
        return "The training rows cannot show how the model behaves in use."
    if found.verdict == "inconclusive":
        return " ".join(extent) or ("Some rows could not be tested." if found.blocked else "Nothing could be tested.")
    tested = [f"breach of the bound ({found.fairness.bound})"] if found.fairness and bounded else []
    if drift.shifts.size:
        tested.append("drift" if drift.names else "drift in the selection rate")
    return " ".join([f"No {' and no '.join(tested)} has been established.", *extent])


def _extent(found: Findings) -> str:
    through, latest = found.through, len(found.names) - 1
    if not found.blocked and through is not None:
        later = ", but not in full after that" * (through < latest)
        return f"The bound was tested up to {found.names_in_text[through]}{later}."
    if through is not None and through < latest:
        return f"The bound could not be tested in full after {found.names_in_text[through]}."
    return f"The bound could not be tested{' in full' * bool(found.fairness and found.fairness.evidence)}."


def _finding(found: Findings) -> str:
    """The worst period with its groups, and all the periods together. Without groups, it is about drift."""
    if not (fairness := found.fairness) or not (worst := fairness.worst):
        rate, when = percent(found.selection_rates[-1]), found.names_in_text[-1]
        latest = f"In {when}, {rate} got the favourable decision."
        return f"No groups were compared. {next(_on_drift(found), latest)}"
    each, when = worst.comparison, f"In {found.names_in_text[worst.period]}, the worst period,"
    together = {name: fairness.pooled_metrics[name] for name in ("gap", *found.limits)}
    pooled = f"With the periods{' that could be compared' * bool(fairness.coverage.misleading.any())} pooled"
    pooled += f", {series([f'the {name} is {tables.written(found, name, own)}' for name, own in together.items()])}."
    if len(worst.groups) == 1:
        who = phrases.people(each.columns, worst.groups[0])
        return f"{when} the {each.rate.title} of {who} was {percent(worst.rates[0])}. {pooled}"
    (low, high), (low_rate, high_rate) = worst.groups, worst.rates
    if low_rate >= high_rate:
        return f"No group had a lower {each.rate.title} than '{high}' in any period. {pooled}"
    disparity = Disparity(each.rate.name, each.columns, low, low_rate, high, high_rate)
    return f"{when} {disparity.rates()}, {disparity.size(fairness.bound)}. {pooled}"


def _on_bound(found: Findings, fairness: Fairness) -> Iterator[str]:
    if fairness.evidence is None or fairness.coverage.waiting.all():
        return
    outside = f"The rates seen are outside the bound in {fairness.outside.sum()} of the {len(found.names)} periods."
    if control := fairness.criterion.control:
        yield f"Each group is compared with {names(phrases.control_names(control))} alone."
    if (first := fairness.first) is None:
        short = f"{outside} The evidence is not yet strong enough for an alarm. " * bool(fairness.outside.any())
        yield f"{short}The lack of an alarm does not show that the bound holds; an audit can."
        return
    rates, ends = (
        fairness.by_period.rates[first, fairness.compared],
        (fairness.evidence.low[first], fairness.evidence.high[first]),
    )
    each = next(each for each in fairness.cells.comparisons if max(ends) in each.cells)
    who = {each.names[at - each.cells[0]]: rates[at] for at in ends if at >= 0}
    if (
        (worst := fairness.worst)
        and worst.period == first
        and worst.comparison is each
        and set(worst.groups) == set(who)
    ):
        yield outside  # the sentence on the worst period has given these rates
    else:
        seen = series([f"{percent(rate)} for '{name}'" for name, rate in who.items()])
        yield f"The breach is in the {each.rate.title}, which in {found.names_in_text[first]} was {seen}. {outside}"
    if (guarantee := found.monitored.guarantee) and not guarantee.certificate and not found.settings.bound:
        yield "The model has no certificate, so it may exceed its bound a little even if nothing has changed."


def _on_drift(found: Findings) -> Iterator[str]:
    drift, profile, bins = found.drift, found.monitored.profile, found.history.bins
    if (first := drift.first) is None:
        return
    when = found.names_in_text[first]
    if profile and bins is not None:
        for at in drift.features_in(first)[:_EXPLAINED]:
            yield f"Of the values of '{drift.names[at]}' in {when}, {profile.change(at, bins[first, at])}."
    if drift.trained_rate is not None:
        rate, trained = percent(found.selection_rates[first]), percent(drift.trained_rate)
        yield f"The selection rate in {when} was {rate}, against {trained} in training."
    later = first + 1 + np.flatnonzero(drift.alarms[first + 1 :].any(axis=1))
    if len(later):
        others = drift.alarms[later].any(axis=0) & ~drift.alarms[first]
        more = [name for name, new in zip(drift.names, others, strict=False) if new]
        also = f", and also in {names(more)}" if more else ""
        last = found.names_in_text[later[-1]]
        yield f"There is drift in {len(later)} of the later periods too, last in {last}{also}."
    elif first + 1 < len(found.names):
        yield "No later period has an alarm for drift."


def _latest(found: Findings) -> list[tuple[str, Cell]]:
    """The headline metrics: those of the latest period, and the first bounded one with the periods pooled."""
    when, trained = found.names_in_text[-1], found.drift.trained_rate
    rate = percent(found.selection_rates[-1]).with_note("" if trained is None else f"{percent(trained)} in training")
    metrics: list[tuple[str, Cell]] = [(f"Selected in {when}", rate)]
    notes = {name: "" if limit is None else f"bound {limit:g}" for name, limit in found.limits.items()}
    for name, note in notes.items():
        metrics.append((f"{name.capitalize()} in {when}", tables.metric(found, name, -1).with_note(note)))
    if found.fairness and found.fairness.worst and len(found.names) > 1:
        name = next(iter(notes))
        pooled = tables.written(found, name, found.fairness.pooled_metrics[name])
        metrics.append((f"Pooled {name}", pooled.with_note(notes[name])))
    if len(shifts := found.drift.shifts[-1, : len(found.drift.names)]):
        metrics.append((f"Largest shift in {when}", number(shifts.max()).with_note(found.drift.names[shifts.argmax()])))
    return metrics


def _promises(found: Findings) -> list[str]:
    settings, alpha = found.settings, level(1 - found.settings.confidence)
    breach = (
        f"A breach means that the true rates broke the bound in that period or an earlier one. If they never do, the "
        f"chance of ever declaring a breach is at most {alpha}, however many periods are watched. One is declared "
        f"when the evidence reaches {1 / settings.alpha:.4g}."
    )
    drift = (
        "A shift is the share of the rows that would have to change bins, or decisions, for a period to look like "
        f"training. Drift means a true shift above {settings.max_shift:g}, in that period or an earlier one. If there "
        f"never is one, the chance of ever declaring drift is at most {alpha}, with the training sample's error "
        "allowed for. Each feature is looked at alone."
    )
    return [
        *[breach] * bool(found.fairness and found.fairness.evidence),
        *[drift] * bool(found.drift.shifts.size),
        f"This assumes {phrases.independent(found.history.n_people)}, and "
        "that each run starts from the same first period, with the same settings, "
        "and only adds complete periods. The rates of a single period are as observed, and include its sampling error.",
    ]
