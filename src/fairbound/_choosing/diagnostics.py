"""The checks of `compare` and `drivers`: what keeps a finding from meaning what it seems to."""

from collections.abc import Iterator, Mapping
from typing import Any

from fairbound._audit import AuditSettings
from fairbound._choosing.results import AuditedModel, ModelResult
from fairbound._rates import Bound, Guarantee
from fairbound._reporting import Diagnostic, advisory, blocking, checks, phrases


def diagnose_comparison(
    entries: Mapping[str, AuditedModel], results: Mapping[str, ModelResult], settings: AuditSettings
) -> Iterator[Diagnostic]:
    """A diagnostic that blocks a pass rules out a finding about the models that it names, or else about any."""
    yield from _of_decisions(entries, results, settings.bound)
    for name, own in entries.items():
        if own.output.guarantee:
            yield from _of_training(name, own.output.guarantee, own)
    yield from _of_audits(entries)
    yield from checks.read_as_unknown(settings.presumed_missing)
    counts = next(iter(entries.values())).audit.counts
    if counts.weighted:
        yield blocking("no_paired_intervals")
    if counts.counted.known_share is not None:
        yield advisory("known_rows", share=counts.rows.known_share)
    elif counts.moments:
        yield advisory("estimated_groups", assume=settings.assume)


def diagnose_drivers(trained: Guarantee | None, *, has_control: bool) -> Iterator[Diagnostic]:
    """Where the model's bound compares groups in another way than their mean scores do."""
    if trained and trained.control and not has_control:
        yield advisory("control_group_not_used", groups=phrases.control_names(trained.control))
    yield from checks.reads_sensitive_feature(trained)
    if trained and trained.stratified:
        yield advisory("strata_pooled")
    yield from checks.groups_taken_as_true(trained)


def _of_decisions(
    entries: Mapping[str, AuditedModel], results: Mapping[str, ModelResult], bound: Bound
) -> Iterator[Diagnostic]:
    incumbent, first = next(iter(results.items()))
    for name, own in results.items():
        output = entries[name].output
        if output.trained_here:
            yield blocking("trained_on_these_rows", model=name)
        if not own.same_rate:
            yield blocking(
                "selection_rates_differ",
                model=name,
                selection_rate=own.selection_rate,
                incumbent=incumbent,
                incumbent_selection_rate=first.selection_rate,
                without_scores=[each for each in (incumbent, name) if entries[each].output.scores is None],
            )
        if own.moved and output.own is not None:
            selected = {"own_selected": output.own.sum(), "selected": entries[name].decisions.sum()}
            yield advisory("threshold_moved", model=name, **selected, guaranteed=output.guaranteed)
        for metric in bound.on_single_rates.limits:
            wanted = {"at_least": 0.0, "at_most": 1.0} | bound.requirement(metric)
            compared = (each for each in own.groups if not each.too_small)
            if outside := [each.group for each in compared if not wanted["at_least"] <= each.rate <= wanted["at_most"]]:
                groups = list(dict.fromkeys(outside))
                yield advisory("rate_outside_bound", model=name, groups=groups, **bound.requirement(metric))


def _of_training(name: str, trained: Guarantee, own: AuditedModel) -> Iterator[Diagnostic]:
    """What a model was trained for that this comparison does not measure."""
    criterion = own.audit.settings.criterion
    pairs: dict[str, tuple[Any, Any]] = {
        "constraint": (trained.constraint, criterion.constraint),
        "control_group": (phrases.control_names(trained.control), phrases.control_names(criterion.control)),
        "stratified": (trained.stratified, own.audit.counts.strata is not None),
    }
    if differences := {setting: then for setting, (then, now) in pairs.items() if then != now}:
        yield advisory("criterion_differs", model=name, trained_with=differences)
    yield from (each.about(models=[name]) for each in checks.reads_sensitive_feature(trained))
    if trained.bound.tiers:
        yield advisory("tiers_not_compared", model=name, tiers=trained.bound.tiers)
    if trained.counted.gain is not None:
        yield advisory("gain_not_compared", model=name)


def _of_audits(entries: Mapping[str, AuditedModel]) -> Iterator[Diagnostic]:
    """The audits' diagnostics, each once, with the names of the models that it is about unless it is about all."""
    seen: list[Diagnostic] = []
    for position, entry in enumerate(entries.values()):
        for each in entry.audit.diagnostics:
            # A comparison has its own diagnostic for weights, and gives the people without a group once.
            if each in seen or each.code == "unequal_weights" or (position and each.code == "rows_without_group"):
                continue
            seen.append(each)
            models = [name for name, own in entries.items() if each in own.audit.diagnostics]
            yield each if len(models) == len(entries) else each.about(models=models)
