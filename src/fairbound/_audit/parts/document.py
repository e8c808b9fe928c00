"""An audit in parts, in plain words: every part's verdict, where each group is lost, and then each part's tables."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from fairbound._audit.metrics import disparity
from fairbound._audit.metrics.records import ComparisonMetrics, GroupMetrics
from fairbound._audit.parts import Part, Parts
from fairbound._audit.result import first_page
from fairbound._audit.result.document import main_table, method_section, record, subtitle_of, tables_of
from fairbound._audit.summary import Summary
from fairbound._data import Floats
from fairbound._rates import share_of
from fairbound._render import (
    Bullets,
    Cell,
    Document,
    Dot,
    DotChart,
    Element,
    LineChart,
    Paragraph,
    Section,
    Series,
    Table,
    Verdict,
    count,
    level,
    names,
    number,
    percent,
    series,
)
from fairbound._reporting import Source, phrases, sentences

_TITLES = {"decisions": "Selection rate", "process": "The whole process", "scores": "Scoring rate"}
_MOST_NAMED = 3  # parts in the verdict's sentence


def title_of(part: Part, found: Parts) -> str:
    what = part.step or _TITLES[part.kind]
    if part.by is None:
        return what
    return part.by if all(each.kind == "decisions" for each in found.parts) else f"{part.by}: {what}"


def describe(found: Parts, source: Source) -> Document:
    overview, worst = _overview(found), next(iter(_worst_first(found)))
    funnels = {(by, each.columns): _funnel(found, by, each) for by, whole in _processes(found) for each in whole}
    sections = [Section("Every part", [overview, *_failures(found)])] if found.by or found.steps else []
    sections += [Section("Pass rates at each step", list(funnels.values()))]
    sections += [_section(title_of(part, found), part) for part in found.parts]
    if found.by:
        sections.append(_section("Everyone together", Part("decisions", None, None, found.overall), is_judged=False))
    sections += [method_section(found.overall), record(found.overall, source)]
    main = overview
    if funnels and not found.by and worst.summary:
        main = funnels.get((None, first_page.main_comparison(worst.summary).columns), overview)
    elif not found.by and worst.summary:
        main = main_table(worst.summary)
    subtitle = subtitle_of(found.overall) + ", step by step" * bool(found.steps)
    subtitle += f", for each {phrases.intersection(found.by)}" * bool(found.by)
    scope = first_page.scope(found.overall, source)
    scope = replace(scope, method=f"{_division(found)} {scope.method}")
    return Document("Fairness audit", subtitle, _finding(found, worst), _verdict(found), main, scope, sections)


def _by_gap(found: Parts) -> bool:
    """Whether the parts are described by their gaps, and not by their ratios."""
    bound = found.settings.bound
    return found.settings.task == "regression" or (bound.max_gap is not None and bound.min_ratio is None)


def _worst_first(found: Parts) -> list[Part]:
    """Failures first, the whole process before its steps, and then by the disparity that is certain.

    That is the end of its interval nearest to parity, so that a few dozen people do not hide a large group's gap.
    """

    def rank(part: Part) -> tuple[bool, bool, bool, float]:
        if not part.summary:
            return True, True, True, math.inf
        own = part.summary.metrics
        size = -(own.gap_interval or [own.gap])[0] if _by_gap(found) else (own.ratio_interval or [own.ratio])[-1]
        return part.verdict != "fail", False, part.kind == "step", math.inf if math.isnan(size) else size

    return sorted(found.parts, key=rank)


def _finding(found: Parts, worst: Part) -> str:
    if not worst.summary:
        return first_page.finding(found.overall, "with all the rows together, ")
    where = "" if worst.by is None else f"for {phrases.intersection(found.by)} '{worst.by}', "
    text = first_page.finding(worst.summary, where)
    if worst.kind == "process" and (pair := first_page.main_pair(worst.summary)):
        comparison, low, high = pair
        steps = _step_rates(found, worst.by, comparison.columns)
        ratios = {
            step: float(share_of(own[low.group].rate, own[high.group].rate))
            for step, own in steps.items()
            if all(each.group in own and not own[each.group].too_small for each in (low, high))
        }
        if ratios := {step: ratio for step, ratio in ratios.items() if ratio < 1}:
            text = f"{text.removesuffix('.')}, and they lose most at '{min(ratios, key=ratios.__getitem__)}'."
    return text


def _verdict(found: Parts) -> Verdict:
    settings, n_parts = found.settings, len(found.parts)
    test = "the four-fifths rule" if settings.rule else f"the bound ({settings.bound})"
    tally = Counter(part.verdict for part in found.parts)
    failed = names([title_of(part, found) for part in _worst_first(found) if part.verdict == "fail"], _MOST_NAMED)
    if found.verdict is None:
        headline = "No bound or rule was set, so there is no verdict."
    elif found.verdict == "fail":
        headline = (
            f"{tally['fail']} of the {n_parts} audits {'fails' if tally['fail'] == 1 else 'fail'} {test}: {failed}."
        )
    elif found.verdict == "pass":
        headline = f"{'Both' if n_parts == 2 else f'All {n_parts}'} audits meet {test}."
    elif failed:
        headline = f"On its own, {failed} fails {test}. Among {n_parts} audits, that could be chance."
    else:
        headline = f"None of the {n_parts} audits fails {test}, but {tally['inconclusive']} cannot show that it is met."
        headline = headline if tally["inconclusive"] else f"Each audit meets {test}, but together they cannot pass."
    tiles: list[tuple[str, Cell]] = [("Decisions", count(found.overall.counts.n_rows))]
    if not (found.by or found.steps):
        tiles += [
            (f"{title_of(part, found)}: lowest ratio", number(part.summary.metrics.ratio).with_note(part.verdict or ""))
            for part in found.parts
            if part.summary
        ]
    elif found.verdict:
        words = {"fail": "Audits failed", "inconclusive": "Inconclusive", "pass": "Passed"}
        tiles += [(word, count(tally[outcome])) for outcome, word in words.items()]  # type: ignore[index]
    reasons, failing_by = [], {part.by for part in found.parts if part.verdict == "fail"}
    if len(failing_by) > 1:
        reasons.append(
            f"There are failures for {len(failing_by)} values of {phrases.intersection(found.by)}. This report leads "
            "with the one whose disparity is largest after allowing for chance."
        )
    if (found.by or found.steps) and (failing := [(own[0], title) for title, own in _failing_groups(found).items()]):
        group, title = max(failing, key=lambda each: each[0].rows)
        reasons.append(f"The failure that affects the most people is that of '{group.group}', in '{title}'.")
    return Verdict(*first_page.WORDS[found.verdict], headline, metrics=tiles, reasons=reasons)


def _division(found: Parts) -> str:
    """How the rows were divided into parts."""
    said = []
    if found.steps:
        labels = list(
            dict.fromkeys(
                "1, true or yes" if own is None else f"'{own}'".replace(" or ", "' or '")
                for own in found.steps.values()
            )
        )
        said.append(
            f"The steps are {names(list(found.steps), most=len(found.steps))}, and a result of {' or '.join(labels)} "
            "passes a step. Each is audited among those who reached it, and so is the whole process."
        )
    if any(part.kind == "scores" for part in found.parts):
        side = "below" if found.settings.low else "above"
        said.append(f"The scoring rate is the share of a group that scored {side} the median.")
    if found.by:
        said.append(f"Each {phrases.intersection(found.by)} is audited separately.")
    if found.verdict and not found.settings.rule:
        sure = level(found.settings.confidence)
        said.append(
            "Several audits give several chances of a false failure. So the report as a whole needs stronger "
            f"evidence than a single audit does, to fail with {sure} confidence."
        )
    return " ".join(said)


def _overview(found: Parts) -> Table:
    bound, by_gap = found.settings.bound, _by_gap(found)
    rows, dots = list[list[Cell]](), []
    for part in _worst_first(found) if found.by else found.parts:
        title, verdict = title_of(part, found), [part.verdict or ""] * bool(found.verdict)
        if not (summary := part.summary):
            rows.append([title, "", "no comparison", "", *verdict])
            dots.append(Dot(title, np.nan))
            continue
        pair, size = (
            first_page.main_pair(summary),
            (disparity.gap if by_gap else disparity.ratio)(summary.metrics, bound),
        )
        if summary.low_groups:
            size = number(disparity.between(*summary.low_groups[0]).ratio, at_least=bound.min_ratio)
        size = replace(size, interval=None) if found.settings.rule else size
        rows.append(
            [
                title,
                count(summary.counts.n_rows),
                f"{pair[1].group} ({count(pair[1].rows)})" if pair else "none",
                size,
                *verdict,
            ]
        )
        dots.append(Dot(title, size.value, size.interval and (size.interval[0].value, size.interval[1].value)))
    name, limit = ("Gap", bound.max_gap) if by_gap else ("Ratio", bound.min_ratio)
    interval = "" if found.settings.rule else f"{level(found.settings.confidence)} interval"
    chart = DotChart(name, dots, (name, interval, ""), "number", limit, "" if limit is None else "Bound")
    header = ["Audit", "Decisions", "Lowest group (its size)", name, *["Verdict"] * bool(found.verdict)]
    return Table("The result of each audit", header, rows, chart)


def _failing_groups(found: Parts) -> dict[str, list[GroupMetrics]]:
    """By each part's title, the groups that fail the four-fifths rule there, with the largest first."""
    failing = {
        title_of(part, found): [each.group for each in part.summary.low_groups if each.is_significant]
        for part in _worst_first(found)
        if part.summary and part.verdict == "fail"
    }
    return {title: sorted(own, key=lambda each: -each.rows) for title, own in failing.items() if own}


def _failures(found: Parts) -> list[Element]:
    items = [
        f"In '{title}', the rule is broken for {names([each.group for each in own], len(own))}."
        for title, own in _failing_groups(found).items()
    ]
    return [Bullets(items)] if items else []


def _processes(found: Parts) -> Iterator[tuple[str | None, Sequence[ComparisonMetrics]]]:
    """For each value of ``by``, the comparisons of the whole process."""
    return ((part.by, part.summary.metrics.bounded) for part in found.parts if part.kind == "process" and part.summary)


def _step_rates(found: Parts, by: str | None, columns: tuple[str, ...]) -> dict[str, dict[str, GroupMetrics]]:
    """For each step, the groups of some sensitive columns that reached it."""
    steps: dict[str, dict[str, GroupMetrics]] = {step: {} for step in found.steps}
    for part in found.parts:
        if part.step is not None and part.by == by and part.summary:
            own = (each for each in part.summary.metrics.bounded if each.columns == columns)
            steps[part.step] = {group.group: group for each in own for group in each.groups}
    return steps


def _funnel(found: Parts, by: str | None, whole: ComparisonMetrics) -> Table:
    """Each group's pass rate at each step, beside a chart of how its ratio to the reference group changes."""
    steps, rows, lines = _step_rates(found, by, whole.columns), list[list[Cell]](), []

    def cell(own: GroupMetrics | None) -> Cell:
        if own is None:
            return ""
        ratio = number(own.impact_ratio, at_least=found.settings.bound.min_ratio).or_text()
        return percent(own.rate).with_note("too few" if own.too_small else str(ratio))

    def remaining(group: str | None) -> Floats:
        return np.cumprod([1, *(own[group].rate if group in own else np.nan for own in steps.values())], dtype=float)

    for group in sorted(whole.groups, key=lambda each: (each.too_small, each.rate)):
        own = [each.get(group.group) for each in steps.values()]
        label = phrases.group_label(group.group, group.too_small)
        rows.append([label, count(group.rows), *map(cell, [*own, group])])
        relative = share_of(remaining(group.group), remaining(whole.reference)).tolist()
        lines += [Series(group.group, range(len(relative)), relative)] * (not group.too_small)
    what, axis = f"Share who pass each step, by {phrases.intersection(whole.columns)}", "Ratio after each step"
    chart = LineChart("", axis, lines, shares=False, from_zero=False, steps=["start", *steps])
    standard = "the highest at that step" if not (found.settings.reference or whole.control) else f"'{whole.reference}'"
    note = (
        f"Each rate is among those who reached the step. Beside it is its ratio to {standard}. People who withdrew "
        "count only in the steps that they completed."
    )
    caption, header = what if by is None else f"{by}: {what}", ["Group", "At the start", *steps, "All steps"]
    return Table(
        caption, header, rows, None if found.by else chart, f"{by or 'Steps'} by {series(whole.columns)}", note
    )


def _section(title: str, part: Part, *, is_judged: bool = True) -> Section:
    """A part's finding, verdict and tables. Its charts are left out, since the summary has one for all the parts."""
    if not part.summary:
        return Section(title, [Paragraph(part.problem or "")])
    summary: Summary = part.summary
    verdict = first_page.verdict(summary)
    judged = f"{verdict.word}. {verdict.headline}" if is_judged else "This is not part of the verdict."
    elements: list[Element] = [Paragraph(f"{first_page.finding(summary)} {judged}")]
    elements += [Paragraph(first_page.outcome(summary) or "")] * (part.kind == "scores")
    elements += [Bullets(sentences(summary.diagnostics))] * bool(summary.diagnostics)
    for table in tables_of(summary):
        label = f"{title}, {(table.label or table.caption).rpartition(' by ')[2]}"
        elements.append(replace(table, chart=None, label=label))
    return Section(title, elements)
