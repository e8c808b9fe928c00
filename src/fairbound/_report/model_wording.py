"""A fitted model in plain words."""

from collections.abc import Iterator
from dataclasses import replace

from fairbound._rates.guarantee import PRETRAINED
from fairbound._report import wording
from fairbound._report.document import (
    Block,
    Bullets,
    Document,
    Facts,
    Noted,
    Paragraph,
    Section,
    Series,
    Verdict,
)
from fairbound._report.frontier import accuracy_chart, accuracy_table
from fairbound._report.model import Summary
from fairbound._report.samples import Sample, gains_and_losses, sample_blocks
from fairbound._report.wording import count, level, number, percent

_FINDINGS = {
    "pass": "These rows confirm the bound.",
    "fail": "These rows show that the bound does not carry over to them.",
    "inconclusive": "These rows neither confirm nor refute the bound.",
}


def describe(summary: Summary) -> Document:
    """The verdict, each set of rows, who gains, the frontier, and the promise."""
    guarantee, bound = summary.guarantee, summary.guarantee.bound

    def section(sample: Sample, rows: str, note: str) -> Section:
        blocks = [Paragraph(note, aside=True), *sample_blocks(sample, bound)]
        return Section(f"On the {count(sample.n_rows)} {rows}", blocks)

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
            note += f" The {level(fresh.confidence)} intervals are exact if the rows are new and independent."
        sections += [section(fresh, "held-out rows", note), gains_and_losses(fresh, "held-out rows")]
    else:
        sections.append(gains_and_losses(summary.counted, summary.counted_rows))
    if summary.frontier:
        figures = (fresh or summary.counted).model
        chosen = Series("This model", [figures.gap], [figures.accuracy], "star")
        chart = accuracy_chart(summary.frontier.points, chosen, held_out=fresh is not None)
        note = f"Each row is a separate model, without a certificate. This model's bound is: {bound}."
        table = accuracy_table(summary.frontier.points, chart, chosen=bound.max_gap)
        sections.append(Section("What other bounds would cost", [table, Paragraph(note, aside=True)]))
    subtitle = wording.notion(guarantee.constraint, guarantee.grouping.columns, guarantee.crossed)
    return Document("Fairness report", subtitle, _verdict(summary), [*sections, *_promise(summary)])


def _verdict(summary: Summary) -> Verdict:
    guarantee, counted, fresh = summary.guarantee, summary.counted, summary.held_out
    rows = f"{count(counted.n_rows)} {'weighted ' * guarantee.weighted}{summary.counted_rows}"
    met = f"The model meets the bound ({guarantee.bound}) on its {rows}."
    verdict = Verdict("good", "Bound met", met)
    details = ["Nothing is guaranteed for other rows, because the model has no certificate."]
    if guarantee.certificate:
        sure = level(guarantee.certificate.confidence)
        headline = f"The model meets the bound ({summary.fairness}) on the population, with {sure} confidence."
        verdict = Verdict("good", "Certified", headline)
        details = [f"The certificate rests on the assumptions listed below. {met}"]
    if guarantee.pretrained:
        details.append(PRETRAINED)
    if fresh:
        found = wording.bounded_figures(fresh.model, summary.fairness)
        finding = _FINDINGS.get(summary.held_out_verdict or "", "")
        details.append(f"On {count(fresh.n_rows)} held-out rows {found}. {finding}".rstrip())
        if summary.held_out_verdict == "fail":
            verdict = replace(verdict, tone="caution", word=f"{verdict.word}, but broken on held-out rows")
    if guarantee.degenerate:
        selected = counted.model.selection_rate
        decision = "favourable" if selected > 0.5 else "unfavourable"
        headline = (
            f"The model meets the bound only by treating nearly everyone alike: "
            f"{percent(max(selected, 1 - selected))} of rows get the {decision} decision."
        )
        verdict = Verdict("bad", "Degenerate model", headline)
        details.insert(
            0,
            f"Its accuracy is {percent(counted.model.accuracy)}, and one decision for everyone scores "
            f"{percent(counted.constant.accuracy)}. Its fairness says little. Try a looser bound, fewer "
            "groups, more features, or with a rare label, balanced accuracy.",
        )
    return replace(verdict, details=[*details, *summary.cautions], figures=list(_headline_figures(summary)))


def _headline_figures(summary: Summary) -> Iterator[tuple[str, Noted]]:
    bound = summary.guarantee.bound
    samples = [(summary.counted_rows.removesuffix(" rows").capitalize(), summary.counted)]
    samples += [("Held-out", summary.held_out)] if summary.held_out else []
    writers = wording.bounded(bound) | {"accuracy": lambda figures, _: Noted(percent(figures.accuracy))}
    for name, write in writers.items():
        for rows, sample in samples:
            now, was = write(sample.model, bound), write(sample.unconstrained or sample.model, bound)
            yield f"{rows} {name}", Noted(now.value, f"{was.value} without a bound")


def _promise(summary: Summary) -> list[Section]:
    guarantee, provenance = summary.guarantee, summary.guarantee.provenance
    promise: list[Block] = [Paragraph(str(guarantee))]
    if (certificate := guarantee.certificate) and summary.tested:
        gap, ratio = (
            number(summary.tested[0], max_gap=guarantee.bound.max_gap),
            number(summary.tested[1], min_ratio=guarantee.bound.min_ratio),
        )
        promise += [
            Paragraph(
                f"Of {certificate.candidates} candidates lined up beforehand, {certificate.passed} passed "
                f"an exact test in turn, and the last to pass is this model. The test's limits were a gap of "
                f"{gap} and a ratio of {ratio}, but only the bound itself is claimed. It assumes:"
            ),
            Bullets(certificate.assumptions),
        ]
    promise.append(Paragraph(f"The bound holds at the model's own cut-off only. {wording.LIMITS}"))
    record = [
        ("Favourable label", str(summary.favourable)),
        ("Seed", "none" if provenance.seed is None else str(provenance.seed)),
        ("Versions", ", ".join(f"{name} {version}" for name, version in provenance.versions.items())),
        ("Data hash", provenance.data_hash),
    ]
    return [
        Section("What is guaranteed", promise),
        Section("Where the sensitive attribute was used", [Paragraph(guarantee.sensitive_use)]),
        Section("Record", [Facts(record)]),
    ]
