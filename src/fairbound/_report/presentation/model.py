"""A fitted model in plain words."""

import math
from collections.abc import Iterator
from dataclasses import replace

from fairbound._audit import both_estimates
from fairbound._audit.metrics import disparity
from fairbound._rates import Bound, cause_of_degeneracy
from fairbound._rates.guarantee import KNOWN_ROWS, READS_GROUP
from fairbound._rates.new_data import wording
from fairbound._render import (
    Bullets,
    Document,
    Element,
    Number,
    Paragraph,
    Scope,
    Section,
    Series,
    Table,
    Verdict,
    count,
    level,
    names,
    number,
    percent,
)
from fairbound._report.presentation.frontier import objective_chart, objective_table
from fairbound._report.presentation.ranking import ranking_section
from fairbound._report.presentation.splits import gains_and_losses, model_tables, rate_tables
from fairbound._report.presentation.training import data_section, features_section, settings_section
from fairbound._report.splits import SplitMetrics, TierMetrics
from fairbound._report.summary import ModelSummary
from fairbound._reporting import (
    model_sections,
    phrases,
)

HELD_OUT_VERDICTS = {
    "pass": "These rows confirm the bound.",
    "fail": "These rows show that the bound does not hold on new data.",
    "inconclusive": "These rows neither confirm nor refute the bound.",
}
_UNTRIED = (
    "Other learners, features and earlier runs are not recorded here. The search keeps the best model that it finds, "
    "and does not prove that no better one exists."
)


def describe(summary: ModelSummary) -> Document:
    """The verdict, each set of rows, who gains, the alternatives, the promise, and how the model was made."""
    guarantee, bound = summary.guarantee, summary.guarantee.bound

    worst: dict[str, Table] = {}

    def section(split: SplitMetrics, name: str, note: str) -> Section:
        rates = rate_tables(split, f"the {name} rows")
        worst[name] = rates[split.model.comparisons.index(disparity.worst_comparison(split.model, bound))]
        tables = [*model_tables(split, bound, summary.objective), *rates]
        return Section(f"On the {count(split.n_rows)} {name} rows", [Paragraph(note, aside=True), *tables])

    holds = "holds here for the estimated rates" if guarantee.estimated else "holds exactly here"
    note = f"The bound {holds}. The model was fitted to these rows, so they have no intervals."
    if guarantee.counted_on != "training":
        note = (
            f"These rows were not used to train the estimator, and the bound {holds}. "
            "The decision rule was tuned on them, so they have no intervals."
        )
    sections = [section(summary.counted, summary.split_name, note)]
    if summary.certification:
        note = (
            "Nothing was learned from these rows, but they chose among the candidate models. The certificate "
            "allows for that choice. The groups' intervals do not, so read them as a guide."
        )
        sections.append(section(summary.certification, "certification", note))
    checked = summary.held_out
    held_out, weighted = checked and checked.metrics, bool(checked and checked.weighted)
    if held_out:
        note = "These results are a check, and are not part of the guarantee."
        if held_out.confidence:
            how = "approximate, even" if held_out.is_estimated or weighted else "exact"
            note += f" The {level(held_out.confidence)} intervals are {how} if the rows are new and independent."
            note += " Each threshold's are its own, and the verdict allows for all of them." * bool(held_out.tiers)
        sections.append(section(held_out, "test", note))
    estimated = guarantee.estimated or bool(held_out and held_out.is_estimated)
    if summary.counted.weighted_counts or (held_out and held_out.weighted_counts):
        sections.append(Section("Estimated groups", [Bullets([*phrases.ASSUMPTIONS.values(), phrases.UNCONFIRMED])]))
    n_held_out = held_out.n_rows if held_out else None
    ranking = ranking_section(
        checked and checked.ranking, n_held_out or 0, held_out.confidence if held_out and not weighted else None
    )
    if estimated and checked and len(checked.ranking.groups) == 1:
        ranking = replace(
            ranking, elements=[*ranking.elements, Paragraph("Estimated groups have no AUC of their own.")]
        )
    sections.append(ranking)
    split, name = summary.main_split
    if split.unconstrained:
        sections.append(gains_and_losses(split, split.unconstrained, f"{name} rows"))
    *promise, record = _promise(summary)
    sections += [_alternatives(summary), *promise, data_section(summary.data, guarantee, n_held_out)]
    sections += [features_section(summary.features), settings_section(summary.settings), record]
    subtitle = summary.terms.subtitle(guarantee.criterion, guarantee.grouping.columns)
    finding = _finding(split, name, bound)
    return Document("Fairness report", subtitle, finding, _verdict(summary), worst[name], _scope(summary), sections)


def _finding(split: SplitMetrics, rows: str, bound: Bound) -> str:
    opening = f"on the {rows} rows{',' * bool(split.how)}{split.how}, "
    return disparity.finding(split.model, bound, opening, estimated=split.is_estimated)


def _scope(summary: ModelSummary) -> Scope:
    guarantee, held_out = summary.guarantee, summary.held_out
    files = f", from {names(list(summary.data.files))}" * bool(summary.data.files)
    tested = f" and {count(held_out.metrics.n_rows)} test rows" if held_out else ""
    data = f"{count(summary.data.rows)} {'weighted ' * guarantee.weighted}rows for training{tested}{files}."
    method = (
        f"The model ({summary.settings.learner}) was trained under a bound on "
        f"{phrases.constraint(guarantee.constraint)} ({guarantee.bound}), and is compared with the same model without "
        "a bound."
    )
    if held_out:
        checked = _on_held_out_rows(held_out.metrics, guarantee.bound, held_out.verdict, held_out.by_chance)
        method = " ".join([method, *checked])
    return Scope(f"{data} {phrases.favourable(summary.favourable)}", method)


def _alternatives(summary: ModelSummary) -> Section:
    """Only what this fit and its frontier tried: a report cannot know of other runs."""
    guarantee, frontier, bound = summary.guarantee, summary.frontier, summary.guarantee.bound
    tried = ["The same learner without a bound, shown above."] * bool(summary.counted.unconstrained)
    tried.append("One decision for everyone, shown above.")
    if guarantee.certificate:
        tried.append(f"{guarantee.certificate.candidates} candidates for the certificate, from the fairest up.")
    tried.append(
        f"A frontier of {len(frontier.points) - 1} bounds, shown below."
        if frontier
        else "No other bounds were tried for this report."
    )
    elements: list[Element] = [Bullets(tried), Paragraph(_UNTRIED)]
    if frontier:
        metrics = (summary.held_out.metrics if summary.held_out else summary.counted).model
        chosen = Series("This model", [getattr(metrics, frontier.over)], [metrics.objective_value], "star")
        placed = frontier.training_objective == summary.objective and not math.isnan(metrics.objective_value)
        chart = objective_chart(frontier, *[chosen] * placed, held_out=summary.held_out is not None)
        table = objective_table(frontier, chart, chosen=bound.max_gap if frontier.over == "gap" else bound.min_ratio)
        note = (
            f"{table.caption}. Each row is a separate model, without a certificate, and that includes the row with no "
            "bound. All were measured on the same rows, so an unlucky sample makes them all look worse. This model's "
            f"bound is: {bound}."
        )
        if frontier.fixed_shares != bound.fixed_shares:
            note += " The frontier uses another selection rate or other tiers, so it is not directly comparable."
        elif bound.tiers:
            note += " Each bound also holds at the tiers; the results shown are at each model's own threshold."
        elements += [replace(table, caption="What other bounds would cost"), Paragraph(note, aside=True)]
    return Section("Alternatives tried", elements)


def _verdict(summary: ModelSummary) -> Verdict:
    guarantee, counted, held_out = summary.guarantee, summary.counted, summary.held_out
    rows = f"{count(counted.n_rows)} {'weighted ' * guarantee.weighted}{summary.split_name} rows"
    met = f"The model meets the bound ({guarantee.bound}) on its {rows}"
    verdict = Verdict("good", "Bound met", f"{met}{', with a margin for new data' * guarantee.margin}.")
    details, reasons = list[str](), [guarantee.outlook]
    if counted.regression and counted.weighted_counts:
        verdict = Verdict("caution", "Bound met by estimate", f"{met}{phrases.if_assumed(guarantee.assume)}.")
        estimates = counted.regression, counted.weighted_counts
        details.insert(0, both_estimates(*estimates, guarantee.bound.fairness, guarantee.assume))
    if guarantee.known_share is not None:
        verdict = Verdict("good", "Bound met by estimate", verdict.headline)
        details.insert(0, phrases.known_rows(guarantee.known_share, "features"))
    if reason := guarantee.why_unsupported:
        verdict = Verdict("caution", "Inconclusive" if guarantee.lacks_assumption else "Bound not supported", reason)
        if guarantee.forecast and not (guarantee.lacks_assumption or guarantee.repeats):
            reasons += [f"{met}. {wording.advice(guarantee.forecast)}"]
    if guarantee.certificate:
        sure = level(guarantee.certificate.confidence)
        certified = replace(guarantee.bound.fairness, tiers=guarantee.bound.tiers)
        headline = f"The model meets the bound ({certified}) on the population, with {sure} confidence."
        verdict = Verdict("good", "Certified", headline)
        details = [f"The certificate rests on the assumptions listed below. {met}."]
        reasons = [wording.expectation(guarantee.forecast, guarantee.bound)] if guarantee.forecast else []
    if held_out and held_out.verdict == "fail":
        word = f"{verdict.word}, {'and' if reason else 'but'} broken on test rows"
        verdict = replace(verdict, tone="caution", word=word)
    elif held_out and held_out.verdict == "inconclusive" and _is_outside_by_chance(held_out.metrics, guarantee.bound):
        reasons.append("The test rows are outside the bound, but by no more than sampling error can explain.")
    if guarantee.degenerate:
        selected = counted.model.selection_rate
        decision = "favourable" if selected > 0.5 else "unfavourable"
        cause = cause_of_degeneracy(guarantee.unconstrained_counted, guarantee.bound.rare_share)
        free = guarantee.unconstrained_counted.selection_rate
        was = f", against {percent(free if selected > 0.5 else 1 - free)} without a bound" * (not cause)
        headline = (
            f"The model {'treats' if cause else 'meets the bound only by treating'} nearly everyone alike: "
            f"{percent(max(selected, 1 - selected))} of rows get the {decision} decision{was}."
        )
        verdict = Verdict("bad", "Degenerate model", headline)
        own, constant = (summary.objective.written(each.objective_value) for each in (counted.model, counted.constant))
        details.insert(0, f"Its {summary.objective.title} is {own}, and one decision for everyone scores {constant}.")
    reasons += [READS_GROUP] * guarantee.reads_groups
    return replace(verdict, reasons=reasons, details=details, metrics=list(_headline_metrics(summary)))


def _is_outside_by_chance(test: SplitMetrics, bound: Bound) -> bool:
    """For rows that do not refute the bound. With estimated groups or an undefined rate, chance is not the cause."""
    return not (test.is_estimated or math.isnan(test.model.ratio) or disparity.is_within(test.model, bound.fairness))


def _on_held_out_rows(
    held_out: SplitMetrics, bound: Bound, outcome: str | None, by_chance: tuple[float, float] | None
) -> Iterator[str]:
    def found(own: SplitMetrics | TierMetrics) -> str:
        text = disparity.clause(own.model, bound.fairness)
        if own.weighted_counts and held_out.assume != "weighted":
            return f"{text} by regression; by weighted counts {disparity.clause(own.weighted_counts, bound)}"
        return text

    yield f"On {count(held_out.n_rows)} test rows {found(held_out)}."
    for tier in held_out.tiers:
        yield f"At the tier of {level(tier.share)} {found(tier)}."
    if by_chance and (shown := bound.limits.keys() & {"gap", "ratio"}):
        found_by_chance = {
            "gap": f"a gap of up to {number(by_chance[0])}",
            "ratio": f"a ratio as low as {number(by_chance[1])}",
        }
        amounts = " and ".join(found_by_chance[each] for each in sorted(shown))
        yield f"A perfectly fair model could show {amounts} there by chance."
    if outcome:
        yield HELD_OUT_VERDICTS[outcome]
        if held_out.weighted_counts and held_out.assume:
            yield "That finding is approximate, and rests on the assumption about estimated groups."
    if held_out.known_share is not None:
        yield f"The group is known for {percent(held_out.known_share)} of them. {KNOWN_ROWS.format(given='features')}"


def _headline_metrics(summary: ModelSummary) -> Iterator[tuple[str, Number]]:
    """The bounded metrics and the objective on each split, without intervals, beside those without a bound."""
    bound, objective = summary.guarantee.bound, summary.objective
    splits = {summary.split_name.capitalize(): summary.counted}
    if summary.held_out:
        splits["Test"] = summary.held_out.metrics
    metrics = disparity.bounded(bound) | {objective.title: lambda own, _: objective.written(own.objective_value)}
    for name, metric in metrics.items():
        for rows, split in splits.items():
            if name == objective.title and math.isnan(split.model.objective_value):
                continue
            was = f"{metric(split.unconstrained, bound)} without a bound" if split.unconstrained else ""
            yield f"{rows} {name}", replace(metric(split.model, bound), interval=None, note=was)
    if summary.held_out and (auc := summary.held_out.metrics.auc) is not None:
        free = summary.held_out.metrics.unconstrained_auc
        yield "Test AUC", number(auc).with_note("" if free is None else f"{number(free)} without a bound")
    if bound.selection_rate is None:
        return
    if summary.held_out:  # accuracy says little when the share selected is fixed
        own, *others = map(percent, summary.held_out.metrics.bad_rates)
        yield "Test bad rate among the selected", own.with_note(f"{others[0]} without a bound" if others else "")
    asked = f"{level(bound.selection_rate)} asked for"
    for rows, split in splits.items():
        yield f"{rows} selection rate", percent(split.model.selection_rate).with_note(asked)


def _promise(summary: ModelSummary) -> list[Section]:
    guarantee = summary.guarantee
    promise: list[Element] = [Paragraph(str(guarantee))]
    if (certificate := guarantee.certificate) and summary.tested:
        gap = number(summary.tested[0], at_most=guarantee.bound.max_gap)
        ratio = number(summary.tested[1], at_least=guarantee.bound.min_ratio)
        worst = ", at the worst threshold," * bool(guarantee.bound.tiers)
        promise += [
            Paragraph(
                f"Of {certificate.candidates} candidates that were ordered beforehand, {certificate.passed} passed "
                "an exact test in turn, and the last to pass is this model. The certification rows would "
                f"support{worst} a gap of {gap} and a ratio of {ratio}, but only your bound is certified. The "
                "certificate assumes:"
            ),
            Bullets(certificate.assumptions),
        ]
    monotone = summary.settings.learner_settings.get("monotone_constraints", "None")
    if summary.settings.learner == "Boosted" and monotone != "None" and not guarantee.reads_groups:
        promise.append(
            Paragraph(
                f"These monotone constraints hold exactly, for everyone: {monotone}. With 1, a higher value never "
                "makes the favourable decision less likely. With -1, it never makes that decision more likely."
            )
        )
    tiers = " and those of its tiers" * bool(guarantee.bound.tiers)
    promise.append(Paragraph(f"The bound holds at the model's own threshold{tiers} only. {phrases.LIMITS}"))
    facts = [("Favourable label", str(summary.favourable)), ("Objective", summary.objective.words)]
    command = summary.settings.command
    facts.append(("Command that repeats it", command) if command else ("Call that repeats it", summary.settings.call))
    return model_sections(promise, guarantee.sensitive_use, facts, guarantee.provenance)
