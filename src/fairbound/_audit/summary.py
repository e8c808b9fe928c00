"""From counts to everything that an audit found."""

import hashlib
import shlex
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from fairbound._audit.audit_data import AuditData, OneVsRest
from fairbound._audit.diagnostics import diagnose
from fairbound._audit.four_fifths import LowGroup, hidden_by_a_small_group, low_groups, verdict_of_rule
from fairbound._audit.metrics.all_thresholds import Curves, measure_all_thresholds
from fairbound._audit.metrics.group_rates import measure
from fairbound._audit.metrics.performance import Performance, performance
from fairbound._audit.metrics.records import Metrics
from fairbound._audit.metrics.strata import StratifiedComparison, within_strata
from fairbound._audit.settings import AuditSettings
from fairbound._audit.verdict import Outcome, Shortfall, shortfalls, verdict_of, verdict_of_gap
from fairbound._base import argument, listing
from fairbound._data import MAX_GROUPS, check_groups, chosen_values
from fairbound._rates import Counts
from fairbound._reporting import Diagnostic, checks, prevents_pass

_READINGS = "--missing", "--not-missing"


class NothingToCompare(ValueError):
    """The rows hold too few groups, or lack the control group. One part of an audit may, while the others go on."""


@dataclass(frozen=True)
class Summary:
    """Everything that an audit found. With strata, ``pooled`` holds the metrics that disregard them.

    With estimated groups, ``metrics`` are those of the estimator that is assumed, or else the regression's, and
    ``regression`` and ``weighted_counts`` hold both estimates. They are None if known rows correct the estimate.
    ``low_groups`` are found only under the four-fifths rule.
    """

    settings: AuditSettings
    counts: AuditData
    favourable: Any
    metrics: Metrics
    pooled: Metrics | None
    regression: Metrics | None
    weighted_counts: Metrics | None
    stratified: list[StratifiedComparison]
    curves: list[Curves]
    performance: list[Performance]
    verdict: Outcome | None
    diagnostics: tuple[Diagnostic, ...]
    shortfalls: tuple[Shortfall, ...] | None
    data_hash: str
    low_groups: list[LowGroup]


def summarise(counts: AuditData, settings: AuditSettings) -> Summary:
    """Judge the counts of all the rows, unless the verdict turns on a guess at which groups are unknown."""
    marks = {column for own in settings.naming.indicators.values() for column in own}  # in these, a word is no group
    if marks:
        counts = counts.with_unknown({name: own for name, own in settings.presumed_missing.items() if name in marks})
    presumed = {name: own for name, own in settings.presumed_missing.items() if name not in marks}
    guessed = [(name, word) for name, own in presumed.items() for word in own]
    if not guessed:
        return _summary(counts, settings)
    words = " and ".join(f"{word!r} in {name!r}" for name, word in guessed)
    flags = [" ".join(f"{flag} {shlex.quote(f'{name}={word}')}" for name, word in guessed) for flag in _READINGS]
    try:
        unknown = _summary(counts.with_unknown(settings.presumed_missing), settings)
    except ValueError as error:
        raise type(error)(f"{error} {words} was read as an unknown group; {flags[1]} reads it as a group.") from None
    if unknown.verdict in ("pass", "inconclusive") and len(counts.groups) <= MAX_GROUPS:  # one more group ends no fail
        named = _summary(counts, settings)
        if named.verdict != unknown.verdict:
            first, second = (
                f"{each.verdict} (gap {each.metrics.gap:.3f}, ratio {each.metrics.ratio:.3f})"
                for each in (unknown, named)
            )
            raise ValueError(
                f"{words} could mean an unknown group, and then the verdict is {first}; or a group of its own, and "
                f"then it is {second}. Say which, with {flags[0]} or {flags[1]}."
            )
    return replace(unknown, diagnostics=(*unknown.diagnostics, *checks.read_as_unknown(presumed)))


def _summary(counts: AuditData, settings: AuditSettings) -> Summary:
    counts = settings.naming.apply(counts)
    if settings.is_part:
        counts, settings = _among_those_present(counts, settings)
    groups, confidence, by_class = counts.groups, settings.confidence, counts.by_class
    try:
        _check(counts, settings)
        settings = replace(settings, criterion=settings.criterion.resolve(groups, counts.rows.by_group))
        cells = settings.criterion.cells(groups)
    except ValueError as error:
        raise (NothingToCompare(error) if settings.is_part else error) from None
    criterion, bound = settings.criterion, settings.bound
    reference = chosen_values(groups, settings.reference, "reference")

    def measured(own: OneVsRest | None, confidence: float | None = confidence, reference: Any = reference) -> Metrics:
        return measure(
            groups,
            Counts.pooled(counts.counted.weights),
            criterion,
            confidence=confidence,
            labelled=counts.labels is not None,
            everything=True,
            reference=reference,
            by_class=own,
        )

    if settings.task == "regression":
        metrics, curves = measure_all_thresholds(counts, settings, reference)
        verdict = None if bound.max_gap is None else verdict_of_gap(metrics, bound.max_gap)
    else:
        metrics, curves = measured(by_class), []
        verdict = verdict_of(cells, by_class.values(), bound, confidence) if bound else None
    low = low_groups(measured(by_class, reference={}) if reference else metrics) if settings.rule else []
    verdict = verdict_of_rule(low) if settings.rule else verdict
    stratified = list(within_strata(groups, by_class, metrics, confidence, weighted=counts.weighted))
    diagnostics = tuple(diagnose(counts, settings, metrics, by_class, stratified))
    if verdict == "inconclusive" and not counts.repeated:
        diagnostics += tuple(hidden_by_a_small_group(low))
    blocked = prevents_pass(diagnostics)
    if verdict == "pass" and blocked:
        verdict = "inconclusive"
    plain = not (counts.weighted or stratified or counts.moments) and settings.task == "binary"
    unsettled = verdict == "inconclusive" and plain and not (blocked or settings.rule)
    has_two_estimates = counts.moments and counts.basis != "known"
    return Summary(
        settings=settings,
        counts=counts,
        favourable=counts.favourable,
        metrics=metrics,
        pooled=measured({name: own.without_strata() for name, own in by_class.items()}) if stratified else None,
        regression=measured({None: counts.counted.assuming("regression")}, None) if has_two_estimates else None,
        weighted_counts=measured(None, None) if has_two_estimates else None,
        stratified=stratified,
        curves=curves,
        performance=[] if counts.moments else list(performance(counts, settings, by_class, reference)),
        verdict=verdict,
        diagnostics=diagnostics,
        shortfalls=shortfalls(cells, counts.counted, bound, settings.confidence) if unsettled else None,
        data_hash=_hash(counts, by_class),
        low_groups=low,
    )


def _among_those_present(counts: AuditData, settings: AuditSettings) -> tuple[AuditData, AuditSettings]:
    """A part's counts without the attributes that do not vary in it, such as sex in a job that only men applied for.

    Its reference group is dropped if it has no rows here. The whole audit has resolved that and the control by column.
    """
    known = {name: counts.groups.project((name,))[0].given for name in counts.groups.columns}
    if (varying := tuple(name for name, own in known.items() if len(own) > 1)) and len(varying) < len(known):
        places = [counts.groups.columns.index(name) for name in varying]
        counts = counts.renamed(varying, lambda values: tuple(values[at] for at in places), [])
    control = {name: own for name, own in (settings.criterion.control_group or {}).items() if name in varying}
    reference = {
        name: own for name, own in (settings.reference or {}).items() if name in varying and own in known[name]
    }
    criterion = settings.criterion.updated(control_group=control or None)
    return counts, replace(settings, criterion=criterion, reference=reference or None)


def _check(counts: AuditData, settings: AuditSettings) -> None:
    groups = counts.groups
    if not counts.rows.total:
        why = listing(dict.fromkeys(reason for reason, _ in counts.left_out), most=4)
        raise ValueError(f"There are no rows to audit.{f' All were left out: {why}.' * bool(why)}")
    if counts.moments and counts.unknown.total == counts.rows.total:
        raise ValueError("The group probabilities are blank, so the group is unknown in every row. Check the columns.")
    if settings.rule and (counts.weighted or counts.strata):
        given, instead = ("strata", "by") if counts.strata else ("sample_weight", "counts")
        raise ValueError(
            f"{argument('rule', settings.rule)} compares plain counts of people, so it takes no {argument(given)}. "
            f"Give {argument(instead)} in its place, or give {argument('min_ratio', 0.8)} in place of the rule."
        )
    if counts.labels is None and settings.criterion.needs_labels:
        raise ValueError(
            f"{settings.criterion.constraint!r} compares error rates, so it needs the true labels. "
            f"Give {argument('y_true')}, or audit 'demographic_parity'."
        )
    for view, _ in map(groups.project, groups.views(settings.criterion.crossed)):
        check_groups(view)
        if len(view) < 2:
            found = f"only one group ({listing(view.names)})" if view.names else "no known group"
            raise ValueError(
                f"There is {found} in {listing(view.columns)}, so there is nothing to compare. "
                "Give rows of at least two groups."
            )


def _hash(counts: AuditData, by_class: OneVsRest) -> str:
    """A fingerprint of the counts that the verdict depends on, in any order of the rows."""
    tables = np.concatenate([own_counts.table for own_counts in by_class.values()], axis=1)
    if moments := counts.moments:
        tables = moments.products[:, np.argsort(counts.groups.names)].astype("f4")  # sums of fractions round by order
    lines = [
        ascii((name, [f"{weight:.12g}" for weight in own.flat]))
        for name, own in zip(counts.groups.names, tables, strict=True)
    ]
    if people := counts.counted.people:
        lines.append(ascii((counts.n_people, f"{people.summary.products.sum():.9g}")))
    for key, own in counts.scores.items():
        if own.values is not None and own.most == np.inf:  # without a threshold, every score matters
            curve = own.curve(counts.weighted)
            lines.append(
                ascii((key, hashlib.sha256(curve.values.tobytes() + curve.sums.astype("f4").tobytes()).hexdigest()))
            )
    return hashlib.sha256("\n".join(sorted(lines)).encode()).hexdigest()
