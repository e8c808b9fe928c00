"""A model's tables on one split of the data, and who gains and who loses."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace

from fairbound._audit import ComparisonMetrics, Metrics
from fairbound._audit.metrics import disparity
from fairbound._rates import RATES, SELECTION_RATE, Bound
from fairbound._render import (
    Bullets,
    Cell,
    Element,
    Number,
    Paragraph,
    Section,
    Table,
    amount,
    count,
    fixed,
    level,
    names,
    number,
    percent,
    points,
)
from fairbound._report.objective import TrainingObjective
from fairbound._report.splits import SplitMetrics
from fairbound._reporting import (
    RateColumn,
    phrases,
    rates_table,
)

_MOST_NAMED = 5  # the largest changes get a sentence each, and the rest share one
_LOPSIDED = 0.8  # when one label has this share of the rows, accuracy alone flatters the constant model


def model_tables(split: SplitMetrics, bound: Bound, objective: TrainingObjective) -> list[Table]:
    """The three models side by side, and the bound at each tier."""
    constant = "Selecting everyone" if split.constant.selection_rate else "Selecting no one"
    models = (
        ("This model", split.model),
        ("Without a bound", split.unconstrained),
        (constant, split.constant),
    )
    metrics: dict[str, Callable[[Metrics], Number]] = {}
    if not math.isnan(split.model.objective_value):
        metrics[objective.title] = lambda own: objective.written(own.objective_value)
    if split.total_gain is not None:
        metrics["total gain"] = lambda own: amount(own.objective_value * own.rows)
    metrics.setdefault("accuracy", lambda own: percent(own.accuracy))
    if _LOPSIDED <= max(split.constant.accuracy, 1 - split.constant.accuracy) < 1:
        metrics.setdefault("balanced accuracy", lambda own: percent(own.balanced_accuracy))
    if split.auc is not None:
        aucs = {id(split.model): split.auc, id(split.unconstrained): split.unconstrained_auc}
        metrics["AUC"] = lambda own: number(aucs.get(id(own)) or 0.5)
    rows: list[list[Cell]] = [
        [
            name,
            disparity.gap(own, bound),
            disparity.ratio(own, bound),
            percent(own.selection_rate),
            *(write(own) for write in metrics.values()),
        ]
        for name, own in models
        if own is not None
    ]
    other = "regression" if split.assume == "weighted" else "weighted"
    if own := split.regression if other == "regression" else split.weighted_counts:
        cells = disparity.gap(own, bound), disparity.ratio(own, bound)
        rows.insert(1, [f"This model, {phrases.by_estimator(other)}", *cells, *[""] * (1 + len(metrics))])
    overview = Table("", ["Model", "Gap", "Ratio", "Selected", *(each[0].upper() + each[1:] for each in metrics)], rows)
    tiers = [_tier_table(split, bound)] if split.tiers else []
    return [overview, *tiers]


def rate_tables(split: SplitMetrics, rows: str) -> list[Table]:
    """For each comparison, the groups' rates with and without the bound."""
    tables = (_rates(split, position) for position in range(len(split.model.comparisons)))
    return [replace(each, caption=f"{each.caption}, on {rows}", label=each.caption) for each in tables]


def gains_and_losses(split: SplitMetrics, unconstrained: Metrics, rows: str) -> Section:
    """Which groups are selected more often than without a bound, and which less."""
    elements: list[Element] = [
        Paragraph(
            f"Favourable decisions on the {rows}, against the model without a bound. The changes are net: "
            "within one group, some people may gain while others lose."
        )
    ]
    for after, before in zip(split.model.comparisons, unconstrained.comparisons, strict=True):
        if after.rate == SELECTION_RATE.name:
            elements.append(Bullets(list(_changes(after, before, split.how))))
    return Section("Who gains and who loses", elements)


def _rates(split: SplitMetrics, position: int) -> Table:
    after, others = split.model.comparisons[position], (split.unconstrained, split.weighted_counts)
    before, weighted = (own.comparisons[position] if own else None for own in others)
    size = "Rows" if math.isclose(split.model.rows, split.n_rows) else "Weight"
    size += "" if RATES[after.rate].has_fixed_rows else " selected"
    size += " expected" if weighted else ""
    interval = "" if split.confidence is None else f"{level(split.confidence)} interval"
    further: dict[str, list[Cell]] = {}
    if before:
        pairs = zip(after.groups, before.groups, strict=True)
        further["Change (points)"] = [points(now.rate - was.rate) for now, was in pairs]
    if after.control is not None:
        further["Ratio to the control group"] = [number(own.impact_ratio) for own in after.groups]
    if weighted:
        further["By weighted counts"] = [percent(own.rate) for own in weighted.groups]
    unknown = {
        size: count(after.unknown.rows),
        "This model": percent(after.unknown.rate).with_note("pooled" * split.stratified),
    }
    caption = phrases.rate_by(after.rate, after.columns) + f",{split.how}" * bool(split.how)
    table = rates_table(
        caption if after.bounded else f"{caption} (not bounded)",
        RATES[after.rate].title.capitalize(),
        [
            phrases.group_label(own.group + " (control)" * (own.group == after.control), own.too_small)
            for own in after.groups
        ],
        {size: [count(own.rows) for own in after.groups]},
        RateColumn(
            "This model", [own.rate for own in after.groups], [own.rate_interval for own in after.groups], interval
        ),
        baseline=RateColumn("Without a bound", [own.rate for own in before.groups]) if before else None,
        further=further,
        unknown=unknown if after.unknown.rows else None,
    )
    return replace(table, minor=[at for at, own in enumerate(after.groups) if own.too_small])


def _changes(after: ComparisonMetrics, before: ComparisonMetrics, how: str) -> Iterator[str]:
    """A rate that is no plain count stands for no number of people."""
    pairs = [(now, was) for now, was in zip(after.groups, before.groups, strict=True) if now.rows]
    pairs.sort(key=lambda pair: -abs(pair[0].rate - pair[1].rate))
    gaining = [(now, was) for now, was in pairs if now.rate > was.rate]
    losing = [(now, was) for now, was in pairs if now.rate < was.rate]
    for verb, more, movers in (("gains", "more", gaining), ("loses", "fewer", losing)):
        for now, was in movers[:_MOST_NAMED]:
            rates = f"{percent(now.rate)} are selected instead of {percent(was.rate)}"
            people = f", which is {count(abs(now.selected - was.selected))} {more} out of {count(now.rows)}"
            yield (
                f"By {phrases.intersection(after.columns)}, '{now.group}' {verb}:{how}{',' * bool(how)} "
                f"{rates}{'' if how else people}."
            )
        if rest := [now.group for now, _ in movers[_MOST_NAMED:]]:
            yield f"Smaller {'gains' if movers is gaining else 'losses'}: {names(rest)}."
    if same := [now.group for now, was in pairs if now.rate == was.rate]:
        yield f"No change for {names(same)}."
    if losing and not gaining:
        yield (
            f"No group of {phrases.intersection(after.columns)} gains: the gap was closed only by lowering the higher "
            "rates."
        )


def _tier_table(split: SplitMetrics, bound: Bound) -> Table:
    """The model's own threshold, which is 0, and then each tier's."""
    writers = {"gap": disparity.gap, "ratio": disparity.ratio} | disparity.bounded(bound)
    name, main = next(iter(disparity.bounded(bound).items()))

    def row(title: str, cutoff: float, own: Metrics, *others: Metrics | None) -> list[Cell]:
        cells = [write(own, bound) for write in writers.values()] + [main(each, bound) for each in others if each]
        return [title, fixed(cutoff, 4), percent(own.selection_rate), *cells]

    rows = [row("The model's own", 0, split.model, split.unconstrained, split.weighted_counts)]
    rows += [
        row(f"Tier of {level(tier.share)}", tier.cutoff, tier.model, tier.unconstrained, tier.weighted_counts)
        for tier in split.tiers
    ]
    header = ["Threshold", "Score above", "Selected", *map(str.capitalize, writers)]
    header += [f"{name.capitalize()} without a bound"] * bool(split.unconstrained)
    header += [f"{name.capitalize()} by weighted counts"] * bool(split.weighted_counts)
    return Table("The bound at each threshold of the favourable score", header, rows)
