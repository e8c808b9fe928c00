"""The report on a `PreferenceClassifier`."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from fairbound._audit import phrases
from fairbound._data import Given
from fairbound._estimators import Fitted
from fairbound._preference.figures import CONFIDENCE, Sample, Shortfall, on_held_out_rows, on_training_rows, record
from fairbound._preference.guarantee import BASELINE_GAP, PreferenceGuarantee
from fairbound._rates import Tally, cause_of_degeneracy
from fairbound._render import (
    Block,
    Bullets,
    Document,
    Dot,
    DotChart,
    Noted,
    Paragraph,
    Report,
    Section,
    Table,
    Verdict,
    prose,
)

_TITLES = {"impact": "preferred impact", "treatment": "preferred treatment", "both": "preferred impact and treatment"}
_COLUMNS_PER_TABLE = 4  # so that the benefit matrix fits a page
_MOST_NAMED = 12  # shortfalls grow with the square of the groups, and the tables show them all
_LIMITS = (
    "The groups' benefits may be far apart: this is not parity. Envy can also vanish because another group's "
    "classifier became harsher on this one, with nobody better off, so read the whole benefit matrix. None of "
    "this shows whether the labels are themselves fair, or whether any law is met."
)


def preference_report(fitted: Fitted[PreferenceGuarantee], held_out: Given | None) -> Report:
    """The benefits beside the baseline's, the benefit matrix and any envy, on each set of rows."""
    guarantee, fresh = fitted.guarantee, None
    cautions = phrases.uncovered(guarantee.grouping, crossed=True)
    counted = on_training_rows(guarantee)
    note = "The preference holds exactly here. The model was fitted to these rows."
    sections = [_section(guarantee, counted, "training", note)]
    if held_out is not None:
        fresh = on_held_out_rows(fitted, held_out)
        note = (
            "These figures are a check, and no part of the guarantee. Each shortfall gets an exact one-sided test, "
            f"at {prose.level(CONFIDENCE)} confidence over all comparisons, if the rows are new and independent."
        )
        sections.append(_section(guarantee, fresh, "held-out", note))
        if (fresh.rows, fresh.benefits) == (counted.rows, counted.benefits):
            cautions.append(phrases.REUSED)
        if absent := [name for name, rows in zip(guarantee.grouping.names, fresh.rows, strict=True) if not rows]:
            cautions.append(f"There are no held-out rows of {prose.names(absent)}.")
    subtitle = f"{_TITLES[guarantee.preference]} across {phrases.crossing(guarantee.grouping.columns)}"
    verdict = _verdict(guarantee, counted, fresh, cautions)
    document = Document("Fairness report", subtitle, verdict, [*sections, *_promise(guarantee, fitted.favourable)])
    return Report(record(fitted, counted, fresh, cautions), document)


def _verdict(guarantee: PreferenceGuarantee, counted: Sample, fresh: Sample | None, cautions: list[str]) -> Verdict:
    verdict = Verdict("good", "Preference met", guarantee.promise)
    details = [guarantee.sensitive_use, "Nothing is guaranteed for other rows."]
    if fresh:
        broken = [each for each in fresh.shortfalls if each.requested]
        finding = "the preference holds too"
        if broken:
            certain = any(each.beyond_chance for each in broken)
            finding = f"the largest shortfall is {100 * fresh.violation:.2g} points"
            finding += ", and chance does not explain it all" if certain else ", which chance could explain"
            if certain:
                verdict = replace(verdict, tone="caution", word="Preference met, but broken on held-out rows")
        details.append(f"On {prose.count(fresh.n_rows)} held-out rows {finding}.")
    if guarantee.degenerate:
        cause = cause_of_degeneracy(Tally(guarantee.unconstrained_tally))
        headline = "The model meets the preference only by giving nearly everyone the same decision."
        headline = f"The model gives nearly everyone the same decision. {cause}" if cause else headline
        verdict = Verdict("bad", "Degenerate model", headline)
    figures = [
        (f"{rows} accuracy", Noted(prose.percent(sample.accuracy), _other_accuracies(sample)))
        for rows, sample in (("Training", counted), ("Held-out", fresh))
        if sample
    ]
    return replace(verdict, details=[*details, *cautions], figures=figures)


def _other_accuracies(sample: Sample) -> str:
    parity = "" if sample.baseline_accuracy is None else f", {prose.percent(sample.baseline_accuracy)} under parity"
    return f"{prose.percent(sample.unconstrained_accuracy)} unconstrained{parity}"


def _section(guarantee: PreferenceGuarantee, sample: Sample, rows: str, note: str) -> Section:
    names = guarantee.grouping.names
    baseline = "Supplied" if guarantee.baseline_tally is None else "Under parity"
    own = [row[at] for at, row in enumerate(sample.benefits)]
    columns = list(zip(names, sample.rows, sample.unconstrained_benefits, sample.baseline_benefits, own, strict=True))
    benefits = Table(
        "Benefit: the share of each group given the favourable decision",
        ["Group", "Rows", "Unconstrained", baseline, "This model", "Change (points)"],
        [
            [name, prose.count(n), *map(prose.percent, (free, was, now)), prose.points(now - was)]
            for name, n, free, was, now in columns
        ],
        DotChart(
            "Benefit", [Dot(name, now, None, was) for name, _, _, was, now in columns], ("This model", "", baseline)
        ),
    )
    worst = sorted(sample.shortfalls, key=lambda each: (not each.requested, each.benefit - each.target))
    findings = [_sentence(each) for each in worst[:_MOST_NAMED]]
    if len(worst) > _MOST_NAMED:
        findings.append(f"There are {len(worst) - _MOST_NAMED:,} more shortfalls in the tables above.")
    if all(each.kind != "envy" for each in worst):
        findings.append("No envy: no group would do better with another group's classifier.")
    if all(each.kind != "impact" for each in worst):
        findings.append("No group's benefit is below the baseline's.")
    blocks: list[Block] = [Paragraph(note, aside=True), benefits, *_matrix(names, sample), Bullets(findings)]
    return Section(f"On the {prose.count(sample.n_rows)} {rows} rows", blocks)


def _matrix(names: list[str], sample: Sample) -> Iterator[Table]:
    """The benefit matrix, a few columns at a time so that it fits a page."""
    for first in range(0, len(names), _COLUMNS_PER_TABLE):
        shown = range(first, min(first + _COLUMNS_PER_TABLE, len(names)))
        rows: list[list[str | Noted]] = [
            [
                name,
                *(
                    Noted(prose.percent(row[at]), "own" if at == group else "envy" * (row[at] > row[group]))
                    for at in shown
                ),
            ]
            for group, (name, row) in enumerate(zip(names, sample.benefits, strict=True))
        ]
        caption = "Benefit matrix, continued" if first else "Benefit matrix: each group under each group's classifier"
        yield Table(caption, ["Group", *(f"Classifier of {names[at]}" for at in shown)], rows)


def _sentence(each: Shortfall) -> str:
    shares = f"{prose.percent(each.benefit)} against {prose.percent(each.target)}"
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
    promise: list[Block] = [Paragraph(guarantee.promise), Paragraph(_LIMITS)]
    return phrases.closing(promise, guarantee.sensitive_use, facts, guarantee.provenance)
