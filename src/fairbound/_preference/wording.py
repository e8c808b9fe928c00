"""The report on a `PreferenceClassifier`."""

from dataclasses import replace
from operator import itemgetter
from typing import Any

from fairbound._data import FitArguments
from fairbound._estimators import Fitted
from fairbound._preference.guarantee import BASELINE_GAP, PreferenceGuarantee
from fairbound._preference.metrics import CONFIDENCE, PreferenceMetrics, Violation, on_held_out_rows, on_training_rows
from fairbound._preference.search import CrossCounts
from fairbound._rates import SELECTION_RATE, Counts, cause_of_degeneracy
from fairbound._render import (
    Bullets,
    Cell,
    Document,
    Element,
    Number,
    Paragraph,
    Report,
    Scope,
    Section,
    Table,
    Verdict,
    count,
    level,
    percent,
    points,
)
from fairbound._reporting import (
    Disparity,
    RateColumn,
    advisory,
    checks,
    model_sections,
    phrases,
    rates_table,
    schema,
    with_diagnostics,
)

_TITLES = {"impact": "preferred impact", "treatment": "preferred treatment", "both": "preferred impact and treatment"}
_MOST_NAMED = 12  # shortfalls grow with the square of the groups, and the tables show them all
_LIMITS = (
    "The groups' benefits may be far apart: this is not parity. Envy can also vanish because another group's "
    "classifier became harsher on this one, with nobody better off, so read the whole benefit matrix. None of "
    "this shows whether the labels are themselves fair, or whether any law is met."
)


def preference_report(fitted: Fitted[PreferenceGuarantee], held_out: FitArguments | None) -> Report:
    """The benefits beside the baseline's, the benefit matrix and any envy, on each set of rows."""
    guarantee, tested = fitted.guarantee, None
    diagnostics = list(checks.groups_without_rows(guarantee.grouping, crossed=True))
    if guarantee.degenerate:
        diagnostics += checks.degenerate_model(
            CrossCounts(guarantee.tallies).own, Counts.pooled(guarantee.unconstrained_tally)
        )
    counted = on_training_rows(guarantee)
    note = "The preference holds exactly here. The model was fitted to these rows."
    sections = [_section(guarantee, counted, "training", note)]
    if held_out is not None:
        tested = on_held_out_rows(fitted, held_out)
        note = (
            "These results are a check, and are not part of the guarantee. Each shortfall gets an exact one-sided "
            f"test, at {level(CONFIDENCE)} confidence over all comparisons, if the rows are new and independent."
        )
        sections.append(_section(guarantee, tested, "test", note))
        if (tested.rows, tested.benefits) == (counted.rows, counted.benefits):
            diagnostics.append(advisory("held_out_reused"))
        if absent := [name for name, rows in zip(guarantee.grouping.names, tested.rows, strict=True) if not rows]:
            diagnostics.append(advisory("held_out_absent_groups", groups=absent))
    subtitle = f"{_TITLES[guarantee.preference]} across {phrases.intersection(guarantee.grouping.columns)}"
    verdict = _verdict(guarantee, counted, tested)
    shown, rows = (tested, "test") if tested else (counted, "training")
    main = next(each for each in sections[-1].elements if isinstance(each, Table))
    data = f"{count(counted.n_rows)} training rows" + (f" and {count(tested.n_rows)} test rows" if tested else "")
    method = f"Each group has a classifier of its own. {guarantee.sensitive_use} {_on_other_rows(tested)}"
    scope = Scope(f"{data}. {phrases.favourable(fitted.favourable)}", method)
    sections += _promise(guarantee, fitted.favourable)
    document = Document("Fairness report", subtitle, _finding(guarantee, shown, rows), verdict, main, scope, sections)
    return Report(*with_diagnostics(_json(fitted, counted, tested), document, diagnostics), _records(guarantee, shown))


def _records(guarantee: PreferenceGuarantee, metrics: PreferenceMetrics) -> list[schema.Json]:
    return [
        {
            "group": name,
            "rows": metrics.rows[at],
            "benefit": metrics.benefits[at][at],
            "baseline_benefit": metrics.baseline_benefits[at],
            "unconstrained_benefit": metrics.unconstrained_benefits[at],
        }
        for at, name in enumerate(guarantee.grouping.names)
    ]


def _finding(guarantee: PreferenceGuarantee, metrics: PreferenceMetrics, rows: str) -> str:
    present = sorted((each for each in _records(guarantee, metrics) if each["rows"]), key=itemgetter("benefit"))
    low, high = (itemgetter("group", "benefit")(each) for each in (present[0], present[-1]))
    if low[1] == high[1]:
        return f"On the {rows} rows, {percent(low[1])} of each group got the favourable decision."
    found = Disparity(SELECTION_RATE.name, guarantee.grouping.columns, *low, *high)
    return f"On the {rows} rows, {found.rates()}. Their baseline is {percent(present[0]['baseline_benefit'])}."


def _on_other_rows(tested: PreferenceMetrics | None) -> str:
    if tested is None:
        return "Nothing is guaranteed for other rows."
    found = "the preference holds too"
    if any(each.requested for each in tested.shortfalls):
        found = f"the largest shortfall is {100 * tested.violation:.2g} points"
        found += ", and chance does not explain it all" if _is_broken(tested) else ", which chance could explain"
    return f"Nothing is guaranteed for other rows. On {count(tested.n_rows)} test rows {found}."


def _is_broken(tested: PreferenceMetrics) -> bool:
    return any(each.requested and each.beyond_chance for each in tested.shortfalls)


def _verdict(guarantee: PreferenceGuarantee, counted: PreferenceMetrics, tested: PreferenceMetrics | None) -> Verdict:
    verdict = Verdict("good", "Preference met", guarantee.promise)
    if tested and _is_broken(tested):
        verdict = replace(verdict, tone="caution", word="Preference met, but broken on test rows")
    if guarantee.degenerate:
        cause = cause_of_degeneracy(Counts.pooled(guarantee.unconstrained_tally))
        headline = "The model meets the preference only by giving nearly everyone the same decision."
        headline = "The model gives nearly everyone the same decision." if cause else headline
        verdict = Verdict("bad", "Degenerate model", headline)
    accuracies = [
        (f"{rows} accuracy", percent(metrics.accuracy).with_note(_other_accuracies(metrics)))
        for rows, metrics in (("Training", counted), ("Test", tested))
        if metrics
    ]
    return replace(verdict, metrics=accuracies)


def _other_accuracies(metrics: PreferenceMetrics) -> str:
    parity = "" if metrics.baseline_accuracy is None else f", {percent(metrics.baseline_accuracy)} under parity"
    return f"{percent(metrics.unconstrained_accuracy)} unconstrained{parity}"


def _section(guarantee: PreferenceGuarantee, metrics: PreferenceMetrics, rows: str, note: str) -> Section:
    groups, own = guarantee.grouping.names, [row[at] for at, row in enumerate(metrics.benefits)]
    benefits = rates_table(
        "Benefit: the share of each group given the favourable decision",
        "Benefit",
        groups,
        {"Rows": list(map(count, metrics.rows)), "Unconstrained": list(map(percent, metrics.unconstrained_benefits))},
        RateColumn("This model", own),
        baseline=RateColumn(
            "Supplied" if guarantee.baseline_tally is None else "Under parity", metrics.baseline_benefits
        ),
        further={
            "Change (points)": [points(now - was) for now, was in zip(own, metrics.baseline_benefits, strict=True)]
        },
    )
    worst = sorted(metrics.shortfalls, key=lambda each: (not each.requested, each.benefit - each.target))
    findings = [_sentence(each) for each in worst[:_MOST_NAMED]]
    if len(worst) > _MOST_NAMED:
        findings.append(f"There are {len(worst) - _MOST_NAMED:,} more shortfalls in the tables above.")
    if all(each.kind != "envy" for each in worst):
        findings.append("No envy: no group would do better with another group's classifier.")
    if all(each.kind != "impact" for each in worst):
        findings.append("No group's benefit is below the baseline's.")
    elements: list[Element] = [Paragraph(note, aside=True), benefits, *_matrix(groups, metrics), Bullets(findings)]
    return Section(f"On the {count(metrics.n_rows)} {rows} rows", elements)


def _matrix(groups: list[str], metrics: PreferenceMetrics) -> list[Table]:
    def cell(group: int, classifier: int) -> Number:
        row = metrics.benefits[group]
        note = "own" if classifier == group else "envy" if row[classifier] > row[group] else ""
        return percent(row[classifier]).with_note(note)

    rows: list[list[Cell]] = [[name, *(cell(at, own) for own in range(len(groups)))] for at, name in enumerate(groups)]
    header = ["Group", *(f"Classifier of {name}" for name in groups)]
    matrix = Table("Benefit matrix: each group under each group's classifier", header, rows)
    return matrix.in_parts("Benefit matrix, continued")


def _sentence(each: Violation) -> str:
    shares = f"{percent(each.benefit)} against {percent(each.target)}"
    text = f"'{each.group}' is below the baseline: {shares}."
    if each.kind == "envy":
        text = f"'{each.group}' envies the classifier of '{each.rival}': {shares}."
    if each.beyond_chance is not None:
        text += " Chance does not explain this." if each.beyond_chance else " Chance could explain this."
    return text if each.requested else f"{text} The model was not asked to prevent it."


def _promise(guarantee: PreferenceGuarantee, favourable: Any) -> list[Section]:
    parity = f"one classifier for all, with a demographic parity gap of at most {BASELINE_GAP} on the training rows"
    facts = [
        ("Baseline", "benefits supplied by the user" if guarantee.baseline_tally is None else parity),
        ("Unconstrained", "each group's classifier fitted alone"),
        ("Margin", "yes" if guarantee.margin else "no"),
        ("Favourable label", str(favourable)),
    ]
    promise: list[Element] = [Paragraph(guarantee.promise), Paragraph(_LIMITS)]
    return model_sections(promise, guarantee.sensitive_use, facts, guarantee.provenance)


def _json(
    fitted: Fitted[PreferenceGuarantee], counted: PreferenceMetrics, held_out: PreferenceMetrics | None
) -> schema.Json:
    guarantee = fitted.guarantee
    return {
        "kind": "preference_model",
        "verdict": "degenerate" if guarantee.degenerate else "met",
        "preference": guarantee.preference,
        "margin": guarantee.margin,
        "baseline": "supplied" if guarantee.baseline_tally is None else "parity",
        "columns": guarantee.grouping.columns,
        "groups": guarantee.grouping.names,
        "pos_label": fitted.favourable,
        "guarantee": {
            "statement": str(guarantee),
            "counted_on": "training",
            "degenerate": guarantee.degenerate,
            "sensitive_use": guarantee.sensitive_use,
        },
        "counted": _metrics_json(counted),
        "held_out": held_out and _metrics_json(held_out),
        **schema.fit_provenance(guarantee.provenance),
    }


def _metrics_json(metrics: PreferenceMetrics) -> schema.Json:
    return {
        "n_rows": metrics.n_rows,
        "rows": metrics.rows,
        "benefits": metrics.benefits,
        "baseline_benefits": metrics.baseline_benefits,
        "unconstrained_benefits": metrics.unconstrained_benefits,
        "accuracy": metrics.accuracy,
        "baseline_accuracy": metrics.baseline_accuracy,
        "unconstrained_accuracy": metrics.unconstrained_accuracy,
        "violation": metrics.violation,
        "shortfalls": [_violation_json(each) for each in metrics.shortfalls],
    }


def _violation_json(found: Violation) -> schema.Json:
    return {
        "kind": found.kind,
        "group": found.group,
        "rival": found.rival,
        "benefit": found.benefit,
        "target": found.target,
        "requested": found.requested,
        "beyond_chance": found.beyond_chance,
    }
