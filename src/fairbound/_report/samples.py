"""A fitted model on one set of rows, beside the unconstrained and the constant model."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial

from fairbound._audit import ComparisonFigures, Figures, measure, phrases
from fairbound._data import Groups
from fairbound._rates import RATES, SELECTION_RATE, Aim, Bound, Notion, Tally
from fairbound._render import Block, Bullets, Dot, DotChart, Noted, Paragraph, Section, Table, prose

_MOST_NAMED = 5  # the largest changes get a sentence each, and the rest share one
_LOPSIDED = 0.8  # when one label has this share of the rows, accuracy alone flatters the constant model


@dataclass(frozen=True)
class Sample:
    """Three models on the same rows. ``confidence`` is the level of the model's intervals, if it has any."""

    n_rows: int
    confidence: float | None
    model: Figures
    unconstrained: Figures | None
    constant: Figures


def measure_sample(
    groups: Groups,
    notion: Notion,
    aim: Aim,
    tally: Tally,
    free: Tally | None,
    n_rows: int,
    confidence: float | None = None,
) -> Sample:
    """The figures of a model's tally. The constant model gives everyone the decision that costs less."""
    figures = partial(measure, groups, notion=notion, aim=aim)
    return Sample(
        n_rows,
        confidence,
        figures(tally, confidence=confidence),
        figures(free) if free else None,
        replace(figures(aim.best_constant(tally)), comparisons=()),
    )


def sample_blocks(sample: Sample, bound: Bound, aim: Aim) -> list[Block]:
    """The three models side by side, and then each group's rates before and after."""
    constant = "Selecting everyone" if sample.constant.selection_rate else "Selecting no one"
    models = (
        ("This model", sample.model),
        ("Without a bound", sample.unconstrained),
        (constant, sample.constant),
    )
    merits: dict[str, Callable[[Figures], str]] = {aim.title: lambda own: phrases.merit(aim, own.objective_value)}
    merits.setdefault("accuracy", lambda own: prose.percent(own.accuracy))
    if _LOPSIDED <= max(sample.constant.accuracy, 1 - sample.constant.accuracy) < 1:
        merits.setdefault("balanced accuracy", lambda own: prose.percent(own.balanced_accuracy))
    rows: list[list[str | Noted]] = [
        [
            name,
            phrases.gap(own, bound),
            phrases.ratio(own, bound),
            prose.percent(own.selection_rate),
            *(write(own) for write in merits.values()),
        ]
        for name, own in models
        if own is not None
    ]
    overview = Table("", ["Model", "Gap", "Ratio", "Selected", *map(str.capitalize, merits)], rows)
    return [overview, *(_rates(sample, after, before) for after, before in _paired(sample))]


def gains_and_losses(sample: Sample, rows: str) -> Section:
    """Which groups are selected more often than without a bound, and which less."""
    blocks: list[Block] = [
        Paragraph(
            f"Favourable decisions on the {rows}, against the model without a bound. The changes are net: "
            "within one group, some people may gain while others lose."
        )
    ]
    for after, before in _paired(sample):
        if before is not None and after.rate == SELECTION_RATE.name:
            blocks.append(Bullets(list(_changes(after, before))))
    return Section("Who gains and who loses", blocks)


def _paired(sample: Sample) -> Iterator[tuple[ComparisonFigures, ComparisonFigures | None]]:
    for position, after in enumerate(sample.model.comparisons):
        yield after, None if sample.unconstrained is None else sample.unconstrained.comparisons[position]


def _rates(sample: Sample, after: ComparisonFigures, before: ComparisonFigures | None) -> Table:
    earlier = [math.nan] * len(after.groups) if before is None else [group.rate for group in before.groups]
    rows: list[list[str | Noted]] = [
        [
            own.group,
            prose.count(own.rows),
            prose.percent(was),
            prose.share(own.rate, own.rate_interval),
            prose.points(own.rate - was),
        ]
        for own, was in zip(after.groups, earlier, strict=True)
    ]
    if after.unknown.rows:
        rows.append(["(unknown)", prose.count(after.unknown.rows), "", prose.percent(after.unknown.rate), ""])
    size = "Rows" if sample.model.rows == sample.n_rows else "Weight"
    header = ["Group", size, "Without a bound", "This model", "Change (points)"]
    shown = (0, 1, 3) if before is None else range(len(header))
    dots = [
        Dot(own.group, own.rate, own.rate_interval, None if before is None else was)
        for own, was in zip(after.groups, earlier, strict=True)
    ]
    interval = "" if sample.confidence is None else f"{prose.level(sample.confidence)} interval"
    legend = ("This model", interval, "" if before is None else "Without a bound")
    return Table(
        phrases.title(after.rate, after.columns) + ("" if after.bounded else " (not bounded)"),
        [header[column] for column in shown],
        [[row[column] for column in shown] for row in rows],
        DotChart(RATES[after.rate].title.capitalize(), dots, legend),
    )


def _changes(after: ComparisonFigures, before: ComparisonFigures) -> Iterator[str]:
    pairs = [(now, was) for now, was in zip(after.groups, before.groups, strict=True) if now.rows]
    pairs.sort(key=lambda pair: -abs(pair[0].rate - pair[1].rate))
    gaining = [(now, was) for now, was in pairs if now.rate > was.rate]
    losing = [(now, was) for now, was in pairs if now.rate < was.rate]
    for verb, more, movers in (("gains", "more", gaining), ("loses", "fewer", losing)):
        for now, was in movers[:_MOST_NAMED]:
            yield (
                f"'{now.group}' {verb}: {prose.percent(now.rate)} are selected instead of {prose.percent(was.rate)}, "
                f"which is {prose.count(abs(now.selected - was.selected))} {more} out of {prose.count(now.rows)}."
            )
        if rest := [now.group for now, _ in movers[_MOST_NAMED:]]:
            yield f"Smaller {'gains' if movers is gaining else 'losses'}: {prose.names(rest)}."
    if same := [now.group for now, was in pairs if now.rate == was.rate]:
        yield f"No change for {prose.names(same)}."
    if losing and not gaining:
        yield f"No group of {phrases.crossing(after.columns)} gains: the rates were levelled down."
