"""A fitted model in plain words."""

from collections.abc import Iterator
from dataclasses import replace

from fairbound._audit import phrases
from fairbound._rates import ADVICE, PRETRAINED, Tally, cause_of_degeneracy, notion_of
from fairbound._render import Block, Bullets, Document, Noted, Paragraph, Section, Series, Verdict, prose
from fairbound._report.features import features_section
from fairbound._report.making import data_section, recipe_section
from fairbound._report.model import Summary
from fairbound._report.ranking import ranking_section
from fairbound._report.samples import Sample, gains_and_losses, sample_blocks
from fairbound._report.trade_off import merit_chart, merit_table

_FINDINGS = {
    "pass": "These rows confirm the bound.",
    "fail": "These rows show that the bound does not carry over to them.",
    "inconclusive": "These rows neither confirm nor refute the bound.",
}
_UNTRIED = (
    "Other learners, features and earlier runs are not recorded here. The search keeps the best model that it finds, "
    "and does not prove that no better one exists."
)


def describe(summary: Summary) -> Document:
    """The verdict, each set of rows, who gains, the alternatives, the promise, and how the model was made."""
    guarantee, bound = summary.guarantee, summary.guarantee.bound

    def section(sample: Sample, rows: str, note: str) -> Section:
        blocks = [Paragraph(note, aside=True), *sample_blocks(sample, bound, summary.aim)]
        return Section(f"On the {prose.count(sample.n_rows)} {rows}", blocks)

    note = "The bound holds exactly here. The model was fitted to these rows, so they have no intervals."
    if guarantee.counted_on == "held_out":
        note = (
            "These rows were held out from the estimator's training, and the bound holds exactly here. "
            "The decision rule was tuned on them, so they have no intervals."
        )
    sections = [section(summary.counted, summary.counted_rows, note)]
    if summary.certification:
        note = (
            "Nothing was learned from these rows, but they chose among the candidate models. The certificate "
            "allows for that choice. The groups' intervals do not, so read them as a guide."
        )
        sections.append(section(summary.certification, "certification rows", note))
    if fresh := summary.held_out:
        note = "These figures are a check, and no part of the guarantee."
        if fresh.confidence:
            note += f" The {prose.level(fresh.confidence)} intervals are exact if the rows are new and independent."
        sections.append(section(fresh, "held-out rows", note))
    n_held_out = fresh.n_rows if fresh else None
    sections.append(ranking_section(summary.ranking, n_held_out or 0, fresh.confidence if fresh else None))
    if summary.counted.unconstrained:
        sections.append(gains_and_losses(fresh or summary.counted, "held-out rows" if fresh else summary.counted_rows))
    *promise, record = _promise(summary)
    sections += [_alternatives(summary), *promise, data_section(summary.data, guarantee, n_held_out)]
    sections += [features_section(summary.features), recipe_section(summary.recipe), record]
    subtitle = phrases.across(notion_of(guarantee), guarantee.grouping.columns)
    return Document("Fairness report", subtitle, _verdict(summary), sections)


def _alternatives(summary: Summary) -> Section:
    """Only what this fit and its frontier tried: a report cannot know of other runs."""
    guarantee, frontier, bound = summary.guarantee, summary.frontier, summary.guarantee.bound
    tried = ["The same learner without a bound, shown above."] * bool(summary.counted.unconstrained)
    tried.append("One decision for everyone, shown above.")
    if guarantee.certificate:
        tried.append(f"{guarantee.certificate.candidates} candidates for the certificate, from the fairest up.")
    tried.append(
        f"A frontier of {len(frontier.points) - 1} bounds, shown below."
        if frontier
        else "No frontier of other bounds was traced for this report."
    )
    blocks: list[Block] = [Bullets(tried), Paragraph(_UNTRIED)]
    if frontier:
        figures = (summary.held_out or summary.counted).model
        chosen = Series("This model", [getattr(figures, frontier.over)], [figures.objective_value], "star")
        chart = merit_chart(frontier, *[chosen] * (frontier.aim == summary.aim), held_out=summary.held_out is not None)
        table = merit_table(frontier, chart, chosen=bound.max_gap if frontier.over == "gap" else bound.min_ratio)
        note = f"{table.caption}. Each row is a separate model, without a certificate. This model's bound is: {bound}."
        blocks += [replace(table, caption="What other bounds would cost"), Paragraph(note, aside=True)]
    return Section("Alternatives tried", blocks)


def _verdict(summary: Summary) -> Verdict:
    guarantee, counted, fresh = summary.guarantee, summary.counted, summary.held_out
    rows = f"{prose.count(counted.n_rows)} {'weighted ' * guarantee.weighted}{summary.counted_rows}"
    met = f"The model meets the bound ({guarantee.bound}) on its {rows}."
    verdict = Verdict("good", "Bound met", met)
    details = ["Nothing is guaranteed for other rows, because the model has no certificate."]
    if guarantee.certificate:
        sure = prose.level(guarantee.certificate.confidence)
        headline = f"The model meets the bound ({guarantee.bound.fairness}) on the population, with {sure} confidence."
        verdict = Verdict("good", "Certified", headline)
        details = [f"The certificate rests on the assumptions listed below. {met}"]
    if guarantee.pretrained:
        details.append(PRETRAINED)
    if fresh:
        found = phrases.bounded_figures(fresh.model, guarantee.bound.fairness)
        finding = _FINDINGS.get(summary.held_out_verdict or "", "")
        details.append(f"On {prose.count(fresh.n_rows)} held-out rows {found}. {finding}".rstrip())
        if summary.held_out_verdict == "fail":
            verdict = replace(verdict, tone="caution", word=f"{verdict.word}, but broken on held-out rows")
    if guarantee.degenerate:
        selected = counted.model.selection_rate
        decision = "favourable" if selected > 0.5 else "unfavourable"
        cause = cause_of_degeneracy(Tally(guarantee.unconstrained_tally), guarantee.bound.max_selection_rate)
        headline = (
            f"The model {'treats' if cause else 'meets the bound only by treating'} nearly everyone alike: "
            f"{prose.percent(max(selected, 1 - selected))} of rows get the {decision} decision."
        )
        verdict = Verdict("bad", "Degenerate model", headline)
        own, constant = (phrases.merit(summary.aim, each.objective_value) for each in (counted.model, counted.constant))
        details.insert(
            0,
            f"Its {summary.aim.title} is {own}, and one decision for everyone scores {constant}. Its fairness says "
            f"little. {cause or ADVICE}",
        )
    return replace(verdict, details=[*details, *summary.cautions], figures=list(_headline_figures(summary)))


def _headline_figures(summary: Summary) -> Iterator[tuple[str, Noted]]:
    bound, aim = summary.guarantee.bound, summary.aim
    samples = [(summary.counted_rows.removesuffix(" rows").capitalize(), summary.counted)]
    samples += [("Held-out", summary.held_out)] if summary.held_out else []
    writers = phrases.bounded(bound) | {aim.title: lambda own, _: Noted(phrases.merit(aim, own.objective_value))}
    for name, write in writers.items():
        for rows, sample in samples:
            was = sample.unconstrained and f"{write(sample.unconstrained, bound).value} without a bound"
            yield f"{rows} {name}", Noted(write(sample.model, bound).value, was or "")


def _promise(summary: Summary) -> list[Section]:
    guarantee = summary.guarantee
    promise: list[Block] = [Paragraph(str(guarantee))]
    if (certificate := guarantee.certificate) and summary.tested:
        gap = prose.number(summary.tested[0], at_most=guarantee.bound.max_gap)
        ratio = prose.number(summary.tested[1], at_least=guarantee.bound.min_ratio)
        promise += [
            Paragraph(
                f"Of {certificate.candidates} candidates lined up beforehand, {certificate.passed} passed "
                f"an exact test in turn, and the last to pass is this model. The test's limits were a gap of "
                f"{gap} and a ratio of {ratio}, but only the bound itself is claimed. It assumes:"
            ),
            Bullets(certificate.assumptions),
        ]
    promise.append(Paragraph(f"The bound holds at the model's own cut-off only. {phrases.LIMITS}"))
    facts = [("Favourable label", str(summary.favourable)), ("Objective", phrases.objective(summary.aim))]
    command = summary.recipe.command
    facts.append(("Command that repeats it", command) if command else ("Call that repeats it", summary.recipe.call))
    return phrases.closing(promise, guarantee.sensitive_use, facts, guarantee.provenance)
