"""A fitted model on one set of rows, beside the unconstrained and the constant model."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

from fairbound._audit import ComparisonFigures, Figures, by_estimator, measure, phrases
from fairbound._data import Groups
from fairbound._rates import RATES, SELECTION_RATE, Bound, Counted, Criterion
from fairbound._render import Block, Bullets, Dot, DotChart, Noted, Paragraph, Section, Table, prose
from fairbound._report.merit import Merit

_MOST_NAMED = 5  # the largest changes get a sentence each, and the rest share one
_LOPSIDED = 0.8  # when one label has this share of the rows, accuracy alone flatters the constant model


@dataclass(frozen=True)
class Tier:
    """The rows whose favourable score is above ``cutoff``, which were to be a ``share`` of those counted."""

    share: float
    cutoff: float
    model: Figures
    unconstrained: Figures | None
    weighted_counts: Figures | None


@dataclass(frozen=True)
class Sample:
    """Three models on the same rows. ``confidence`` is the level of the model's intervals, if it has any.

    If the groups are only estimated, the figures are those of the estimator that is assumed, or else the regression's.
    ``regression`` and ``weighted_counts`` hold both estimates.
    """

    n_rows: int
    confidence: float | None
    model: Figures
    unconstrained: Figures | None
    constant: Figures
    stratified: bool
    weighted_counts: Figures | None
    total_gain: float | None
    tiers: tuple[Tier, ...]
    regression: Figures | None
    assume: str | None

    @property
    def how(self) -> str:
        """How a group's rate is taken, if not by a plain count."""
        return " within strata" if self.stratified else f" {by_estimator(self.assume)}" if self.weighted_counts else ""


def measure_sample(
    groups: Groups,
    criterion: Criterion,
    merit: Merit,
    counts: Sequence[Counted],
    free: Sequence[Counted],
    n_rows: int,
    confidence: float | None = None,
    cutoffs: Sequence[tuple[float, float]] = (),
) -> Sample:
    """The figures of a model's ``counts``, at its own cut-off and at the tiers', each a share and its cut-off.

    ``free`` are those of the model without a bound, if it is to be shown.
    """

    def figures(counted: Counted, confidence: float | None = None) -> Figures:
        return replace(measure(groups, counted, criterion, confidence=confidence), objective_value=merit.value(counted))

    (model, unconstrained, weighted), *tiers = (
        (figures(own, confidence), figures(free[at]) if free else None, weighted_counts(groups, own, criterion))
        for at, own in enumerate(counts)
    )
    return Sample(
        n_rows,
        confidence,
        model,
        unconstrained,
        replace(figures(merit.constant(counts[0])), comparisons=()),
        counts[0].strata is not None,
        weighted,
        counts[0].gain,
        tuple(Tier(share, cutoff, *own) for (share, cutoff), own in zip(cutoffs, tiers, strict=True)),
        figures(counts[0].assuming("regression")) if counts[0].moments else None,
        counts[0].moments.assume if counts[0].moments else None,
    )


def weighted_counts(groups: Groups, counted: Counted, criterion: Criterion) -> Figures | None:
    """The second estimate, if the groups are only estimated."""
    return measure(groups, Counted(counted.tally), criterion) if counted.moments else None


def sample_blocks(sample: Sample, bound: Bound, merit: Merit) -> list[Block]:
    """The three models side by side, and then each group's rates before and after."""
    constant = "Selecting everyone" if sample.constant.selection_rate else "Selecting no one"
    models = (
        ("This model", sample.model),
        ("Without a bound", sample.unconstrained),
        (constant, sample.constant),
    )
    merits: dict[str, Callable[[Figures], str]] = {}
    if not math.isnan(sample.model.objective_value):
        merits[merit.title] = lambda own: merit.written(own.objective_value)
    if sample.total_gain is not None:
        merits["total gain"] = lambda own: prose.amount(own.objective_value * own.rows)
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
    other = "regression" if sample.assume == "weighted" else "weighted"
    if own := sample.regression if other == "regression" else sample.weighted_counts:
        disparity = phrases.gap(own, bound), phrases.ratio(own, bound)
        rows.insert(1, [f"This model, {by_estimator(other)}", *disparity, *[""] * (1 + len(merits))])
    overview = Table("", ["Model", "Gap", "Ratio", "Selected", *map(str.capitalize, merits)], rows)
    return [overview, *(_rates(sample, position) for position in range(len(sample.model.comparisons)))]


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
            blocks.append(Bullets(list(_changes(after, before, sample.how))))
    return Section("Who gains and who loses", blocks)


def _paired(sample: Sample) -> Iterator[tuple[ComparisonFigures, ComparisonFigures | None]]:
    for position, after in enumerate(sample.model.comparisons):
        yield after, None if sample.unconstrained is None else sample.unconstrained.comparisons[position]


def _rates(sample: Sample, position: int) -> Table:
    after, others = sample.model.comparisons[position], (sample.unconstrained, sample.weighted_counts)
    before, weighted = (own.comparisons[position] if own else None for own in others)
    size = "Rows" if math.isclose(sample.model.rows, sample.n_rows) else "Weight"
    if not RATES[after.rate].has_fixed_rows:
        size += " selected"
    earlier = [math.nan] * len(after.groups) if before is None else [group.rate for group in before.groups]
    names = [own.group + " (control)" * (own.group == after.control) for own in after.groups]
    columns: dict[str, list[str | Noted]] = {
        "Group": list(names),
        f"{size} expected" if weighted else size: [prose.count(own.rows) for own in after.groups],
    }
    if before:
        columns["Without a bound"] = list(map(prose.percent, earlier))
    columns["This model"] = [prose.share(own.rate, own.rate_interval) for own in after.groups]
    if before:
        columns["Change (points)"] = [prose.points(a.rate - b) for a, b in zip(after.groups, earlier, strict=True)]
    if after.control is not None:
        columns["Over the control"] = [prose.number(own.impact_ratio) for own in after.groups]
    if weighted:
        columns["By weighted counts"] = [prose.percent(own.rate) for own in weighted.groups]
    rows = [list(row) for row in zip(*columns.values(), strict=True)]
    if after.unknown.rows:
        rate = Noted(prose.percent(after.unknown.rate), "pooled" * sample.stratified)
        rest = (rate if name == "This model" else "" for name in list(columns)[2:])
        rows.append(["(unknown)", prose.count(after.unknown.rows), *rest])
    dots = [
        Dot(own.group, own.rate, own.rate_interval, None if before is None else was)
        for own, was in zip(after.groups, earlier, strict=True)
    ]
    interval = "" if sample.confidence is None else f"{prose.level(sample.confidence)} interval"
    legend = ("This model", interval, "" if before is None else "Without a bound")
    caption = phrases.title(after.rate, after.columns) + f",{sample.how}" * bool(sample.how)
    chart = DotChart(RATES[after.rate].title.capitalize(), dots, legend)
    return Table(caption + ("" if after.bounded else " (not bounded)"), list(columns), rows, chart)


def _changes(after: ComparisonFigures, before: ComparisonFigures, how: str) -> Iterator[str]:
    """A rate that is no plain count stands for no number of people."""
    pairs = [(now, was) for now, was in zip(after.groups, before.groups, strict=True) if now.rows]
    pairs.sort(key=lambda pair: -abs(pair[0].rate - pair[1].rate))
    gaining = [(now, was) for now, was in pairs if now.rate > was.rate]
    losing = [(now, was) for now, was in pairs if now.rate < was.rate]
    for verb, more, movers in (("gains", "more", gaining), ("loses", "fewer", losing)):
        for now, was in movers[:_MOST_NAMED]:
            rates = f"{prose.percent(now.rate)} are selected instead of {prose.percent(was.rate)}"
            people = f", which is {prose.count(abs(now.selected - was.selected))} {more} out of {prose.count(now.rows)}"
            yield f"'{now.group}' {verb}:{how}{',' * bool(how)} {rates}{'' if how else people}."
        if rest := [now.group for now, _ in movers[_MOST_NAMED:]]:
            yield f"Smaller {'gains' if movers is gaining else 'losses'}: {prose.names(rest)}."
    if same := [now.group for now, was in pairs if now.rate == was.rate]:
        yield f"No change for {prose.names(same)}."
    if losing and not gaining:
        yield f"No group of {phrases.crossing(after.columns)} gains: the rates were levelled down."
