"""A fitted model in plain words."""

import math
from collections.abc import Iterator
from dataclasses import replace

from fairbound._audit import ASSUMPTIONS, UNCONFIRMED, both_estimates, if_assumed, phrases
from fairbound._rates import ADVICE, PRETRAINED, UNSUPPORTED, Bound, cause_of_degeneracy, reads_attribute
from fairbound._render import Block, Bullets, Document, Noted, Paragraph, Section, Series, Verdict, prose
from fairbound._report.features import features_section
from fairbound._report.making import data_section, recipe_section
from fairbound._report.model import Summary
from fairbound._report.ranking import ranking_section
from fairbound._report.samples import Sample, Tier, gains_and_losses, sample_blocks
from fairbound._report.tiers import tier_table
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
        overview, *rates = sample_blocks(sample, bound, summary.merit)
        tiers = [tier_table(sample, bound)] if sample.tiers else []
        blocks = [Paragraph(note, aside=True), overview, *tiers, *rates]
        return Section(f"On the {prose.count(sample.n_rows)} {rows}", blocks)

    holds = "holds here for the estimated rates" if guarantee.estimated else "holds exactly here"
    note = f"The bound {holds}. The model was fitted to these rows, so they have no intervals."
    if guarantee.counted_on == "held_out":
        note = (
            f"These rows were held out from the estimator's training, and the bound {holds}. "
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
            how = "approximate, even" if fresh.weighted_counts or summary.held_out_weighted else "exact"
            note += f" The {prose.level(fresh.confidence)} intervals are {how} if the rows are new and independent."
            note += " Each cut-off's are its own, and the verdict allows for all of them." * bool(fresh.tiers)
        sections.append(section(fresh, "held-out rows", note))
    if estimated := guarantee.estimated or bool(fresh and fresh.weighted_counts):
        sections.append(Section("Estimated groups", [Bullets([*ASSUMPTIONS.values(), UNCONFIRMED])]))
    n_held_out = fresh.n_rows if fresh else None
    ranking = ranking_section(
        summary.ranking, n_held_out or 0, fresh.confidence if fresh and not summary.held_out_weighted else None
    )
    if estimated and summary.ranking and len(summary.ranking.groups) == 1:
        ranking = replace(ranking, blocks=[*ranking.blocks, Paragraph("Estimated groups have no AUC of their own.")])
    sections.append(ranking)
    if summary.counted.unconstrained:
        sections.append(gains_and_losses(fresh or summary.counted, "held-out rows" if fresh else summary.counted_rows))
    *promise, record = _promise(summary)
    sections += [_alternatives(summary), *promise, data_section(summary.data, guarantee, n_held_out)]
    sections += [features_section(summary.features), recipe_section(summary.recipe), record]
    subtitle = summary.terms.subtitle(guarantee.criterion, guarantee.grouping.columns)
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
        placed = frontier.merit == summary.merit and not math.isnan(figures.objective_value)
        chart = merit_chart(frontier, *[chosen] * placed, held_out=summary.held_out is not None)
        table = merit_table(frontier, chart, chosen=bound.max_gap if frontier.over == "gap" else bound.min_ratio)
        note = f"{table.caption}. Each row is a separate model, without a certificate. This model's bound is: {bound}."
        if frontier.pins != bound.pins:
            note += " The frontier was traced with another selection rate or other tiers, so it is no like comparison."
        elif bound.tiers:
            note += " Each bound also holds at the tiers; the figures are at each model's own cut-off."
        blocks += [replace(table, caption="What other bounds would cost"), Paragraph(note, aside=True)]
    return Section("Alternatives tried", blocks)


def _verdict(summary: Summary) -> Verdict:
    guarantee, counted, fresh = summary.guarantee, summary.counted, summary.held_out
    rows = f"{prose.count(counted.n_rows)} {'weighted ' * guarantee.weighted}{summary.counted_rows}"
    met = f"The model meets the bound ({guarantee.bound}) on its {rows}."
    verdict = Verdict("good", "Bound met", met)
    details = ["Nothing is guaranteed for other rows, because the model has no certificate."]
    if counted.regression and counted.weighted_counts:
        verdict = Verdict("caution", "Bound met by estimate", f"{met[:-1]}{if_assumed(guarantee.assume)}.")
        estimates = counted.regression, counted.weighted_counts
        details.insert(0, both_estimates(*estimates, guarantee.bound.fairness, guarantee.assume))
    if not guarantee.supported:
        verdict = Verdict("caution", "Inconclusive", UNSUPPORTED)
    if guarantee.certificate:
        sure = prose.level(guarantee.certificate.confidence)
        certified = replace(guarantee.bound.fairness, tiers=guarantee.bound.tiers)
        headline = f"The model meets the bound ({certified}) on the population, with {sure} confidence."
        verdict = Verdict("good", "Certified", headline)
        details = [f"The certificate rests on the assumptions listed below. {met}"]
    details.append(phrases.favourable(summary.favourable))
    if guarantee.read_columns:
        details.append(reads_attribute(guarantee.read_columns))
    if guarantee.pretrained:
        details.append(PRETRAINED)
    details += summary.terms.sentences()
    if fresh:
        details.append(" ".join(_on_held_out_rows(fresh, guarantee.bound, summary.held_out_verdict)))
        if summary.held_out_verdict == "fail":
            verdict = replace(verdict, tone="caution", word=f"{verdict.word}, but broken on held-out rows")
    if guarantee.degenerate:
        selected = counted.model.selection_rate
        decision = "favourable" if selected > 0.5 else "unfavourable"
        cause = cause_of_degeneracy(guarantee.unconstrained_counted.tally, guarantee.bound.rarest)
        free = guarantee.unconstrained_counted.tally.selection_rate
        was = f", against {prose.percent(free if selected > 0.5 else 1 - free)} without a bound" * (not cause)
        headline = (
            f"The model {'treats' if cause else 'meets the bound only by treating'} nearly everyone alike: "
            f"{prose.percent(max(selected, 1 - selected))} of rows get the {decision} decision{was}."
        )
        verdict = Verdict("bad", "Degenerate model", headline)
        own, constant = (summary.merit.written(each.objective_value) for each in (counted.model, counted.constant))
        details.insert(
            0,
            f"Its {summary.merit.title} is {own}, and one decision for everyone scores {constant}. Its fairness says "
            f"little. {cause or ADVICE}",
        )
    return replace(verdict, details=[*details, *summary.cautions], figures=list(_headline_figures(summary)))


def _on_held_out_rows(fresh: Sample, bound: Bound, outcome: str | None) -> Iterator[str]:
    def found(own: Sample | Tier) -> str:
        text = phrases.bounded_figures(own.model, bound.fairness)
        if own.weighted_counts and fresh.assume != "weighted":
            return f"{text} by regression; by weighted counts {phrases.bounded_figures(own.weighted_counts, bound)}"
        return text

    yield f"On {prose.count(fresh.n_rows)} held-out rows {found(fresh)}."
    for tier in fresh.tiers:
        yield f"At the tier of {prose.level(tier.share)} {found(tier)}."
    if outcome:
        yield _FINDINGS[outcome]
        if fresh.weighted_counts and fresh.assume:
            yield "That finding is approximate, and rests on the assumption about estimated groups."


def _headline_figures(summary: Summary) -> Iterator[tuple[str, Noted]]:
    bound, merit = summary.guarantee.bound, summary.merit
    samples = [(summary.counted_rows.removesuffix(" rows").capitalize(), summary.counted)]
    samples += [("Held-out", summary.held_out)] if summary.held_out else []
    writers = phrases.bounded(bound) | {merit.title: lambda own, _: Noted(merit.written(own.objective_value))}
    for name, write in writers.items():
        for rows, sample in samples:
            if name == merit.title and math.isnan(sample.model.objective_value):
                continue
            was = sample.unconstrained and f"{write(sample.unconstrained, bound).value} without a bound"
            yield f"{rows} {name}", Noted(write(sample.model, bound).value, was or "")
    if bound.selection_rate is not None:
        for rows, sample in samples:
            asked = f"{prose.level(bound.selection_rate)} asked for"
            yield f"{rows} selection rate", Noted(prose.percent(sample.model.selection_rate), asked)


def _promise(summary: Summary) -> list[Section]:
    guarantee = summary.guarantee
    promise: list[Block] = [Paragraph(str(guarantee))]
    if (certificate := guarantee.certificate) and summary.tested:
        gap = prose.number(summary.tested[0], at_most=guarantee.bound.max_gap)
        ratio = prose.number(summary.tested[1], at_least=guarantee.bound.min_ratio)
        worst = ", at the worst cut-off," * bool(guarantee.bound.tiers)
        promise += [
            Paragraph(
                f"Of {certificate.candidates} candidates lined up beforehand, {certificate.passed} passed "
                f"an exact test in turn, and the last to pass is this model. The test's limits were{worst} a gap of "
                f"{gap} and a ratio of {ratio}, but only the bound itself is claimed. It assumes:"
            ),
            Bullets(certificate.assumptions),
        ]
    tiers = " and those of its tiers" * bool(guarantee.bound.tiers)
    promise.append(Paragraph(f"The bound holds at the model's own cut-off{tiers} only. {phrases.LIMITS}"))
    facts = [("Favourable label", str(summary.favourable)), ("Objective", summary.merit.words)]
    command = summary.recipe.command
    facts.append(("Command that repeats it", command) if command else ("Call that repeats it", summary.recipe.call))
    return phrases.closing(promise, guarantee.sensitive_use, facts, guarantee.provenance)
