"""A frontier in words, tables and charts."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from fairbound._rates import RATES, UNSUPPORTED
from fairbound._rates.guarantee import KNOWN_ROWS
from fairbound._render import (
    Bullets,
    Cell,
    Document,
    Element,
    LineChart,
    Number,
    Paragraph,
    Scope,
    Section,
    Series,
    Table,
    Verdict,
    level,
    number,
    percent,
    points,
)
from fairbound._report.points import FrontierPoint, HeldOutMetrics
from fairbound._reporting import (
    phrases,
)

if TYPE_CHECKING:
    from fairbound._report.frontier_result import Frontier

_MOST_GROUPS_ACROSS = 4  # so many always stand as columns, since they fit a page


def describe(frontier: "Frontier", subtitle: str, favourable: Any, finding: str, data: str) -> Document:
    """The whole report."""
    models, objective, over = frontier.points, frontier.training_objective, frontier.over
    free, assume = models[0], frontier.terms.assume
    fairest = max(reversed(models), key=lambda point: (point is not free, not point.degenerate))
    holds = "holds for the estimated rates" if frontier.terms.estimated else "holds exactly"
    method = (
        f"A model was trained for each bound. Each bound {holds} on the rows that its model was tuned on (the training "
        f"{over}). The test results are estimates, and have no guarantee."
    )
    details: list[str] = []
    is_uncorrected = frontier.terms.estimated and not frontier.terms.partly_known
    if frontier.terms.partly_known:
        details.append(f"Estimated groups are corrected by those that are known. {KNOWN_ROWS.format(given='features')}")
    if estimated := is_uncorrected or free.held_out_cutoffs[0].weighted_counts_gap is not None:
        details.append(
            f"Groups are estimated from probabilities, so their rates are not exact. They are "
            f"{phrases.by_estimator(assume)}, and those by weighted counts are shown below, with what each assumes."
        )
    if is_uncorrected and not assume:
        method += f" {UNSUPPORTED} {phrases.ASSUME}"
    if favourable is not None:
        data += f" {phrases.favourable(favourable)}"
    if any(point.degenerate for point in models):
        details.append(f"A model marked degenerate gives nearly everyone the same decision, which meets any {over}.")

    def metrics(own: HeldOutMetrics) -> tuple[Number, Number]:
        return number(getattr(own, f"held_out_{over}")), objective.written(own.held_out_objective_value)

    change, value = (f"{before} to {after}" for before, after in zip(metrics(free), metrics(fairest), strict=True))
    headline = (
        f"On test rows, a bound of {_name(fairest)} takes the {over} from {change}, and {objective.title} from {value}."
    )
    if fairest is free:
        headline = "None of the bounds could be met, so only the unconstrained model is shown."
    if frontier.incumbent:
        its_disparity, its_value = metrics(frontier.incumbent)
        headline += f" The incumbent's {over} is {its_disparity}, and its {objective.title} {its_value}."
    who: list[Element] = [
        Paragraph(
            "Each group's rate on the test rows, with its change from the unconstrained model in "
            "percentage points. If no group's rate rises, the gap was closed only by lowering the higher rates."
        )
    ]
    for cells in _comparisons(models):
        who += _rate_tables(frontier, cells)
    main = objective_table(frontier, objective_chart(frontier))
    sections = [
        Section("What each bound costs", [main, _ranking_table(frontier)]),
        Section("Who gains and who loses", who),
    ]
    if len(free.cutoffs) > 1:
        sections.insert(
            1, Section("At the tiers", [_threshold_table(frontier, at) for at in range(1, len(free.cutoffs))])
        )
    if estimated:
        notes = Bullets([*phrases.ASSUMPTIONS.values(), phrases.UNCONFIRMED])
        sections.insert(1, Section("Estimated groups", [_threshold_table(frontier, 0), notes]))
    verdict = Verdict("neutral", "Trade-off", headline, details)
    return Document("Fairness frontier", subtitle, finding, verdict, main, Scope(data, method), sections)


def charts(frontier: "Frontier") -> list[LineChart]:
    """The panels of the picture."""
    lending = _ranking_charts(frontier) if frontier.incumbent or frontier.over == "ratio" else []
    return [objective_chart(frontier), *lending, *(_rate_chart(frontier, own) for own in _comparisons(frontier.points))]


def objective_chart(frontier: "Frontier", *marks: Series, held_out: bool = True) -> LineChart:
    """The objective against the gap or the ratio, on the test rows or on those where the bound holds."""
    objective = frontier.training_objective
    return _chart(frontier, "objective_value", objective.title, *marks, shares=objective.is_share, held_out=held_out)


def objective_table(frontier: "Frontier", chart: LineChart, chosen: float | None = None) -> Table:
    """Each bound with the gaps or ratios, and the objective, that it gave."""
    objective, over, free = frontier.training_objective, frontier.over, frontier.points[0]

    def row(own: HeldOutMetrics) -> list[Cell]:
        name, limits = _name(own), dict[str, Any]()
        training: Cell = ""
        if isinstance(own, FrontierPoint):
            limits = {"at_most": own.max_gap, "at_least": own.min_ratio}
            name += " (chosen)" * (own is not free and chosen == _limit(own)) + " (degenerate)" * own.degenerate
            training = number(getattr(own, over), **limits)
        change = own.held_out_objective_value - free.held_out_objective_value
        value = objective.written(own.held_out_objective_value)
        value = value if own is free else value.with_change(objective.change(change))
        return [name, training, number(getattr(own, f"held_out_{over}"), **limits), value]

    caption = f"{objective.title.capitalize()} against the {over}, with its change"
    header = ["Bound", f"Training {over}", f"Test {over}", f"Test {objective.title}"]
    return Table(caption + " in percentage points" * objective.is_share, header, [*map(row, _shown(frontier))], chart)


def _chart(
    frontier: "Frontier", metric: str, title: str, *marks: Series, shares: bool = True, held_out: bool = True
) -> LineChart:
    prefix, rows = ("held_out_", "Test") if held_out else ("", "Training")

    def placed(models: Sequence[HeldOutMetrics]) -> tuple[list[float], list[float]]:
        x, y = ([getattr(own, prefix + name) for own in models] for name in (frontier.over, metric))
        return x, y

    lines = [
        Series("With a bound", *placed(frontier.points)),
        Series("Without a bound", *placed(frontier.points[:1]), "hollow"),
    ]
    if frontier.incumbent and held_out and not np.isnan(getattr(frontier.incumbent, prefix + metric)):
        lines.append(Series("Incumbent", *placed([frontier.incumbent]), "diamond"))
    return LineChart(f"{rows} {frontier.over}", f"{rows} {title}", [*lines, *marks], shares, frontier.over == "gap")


def _ranking_charts(frontier: "Frontier") -> list[LineChart]:
    return [_chart(frontier, "auc", "AUC", shares=False), _chart(frontier, "bad_rate", "bad rate among selected")]


def _ranking_table(frontier: "Frontier") -> Table:
    rows: list[list[Cell]] = [
        [
            _name(own),
            percent(own.held_out_selection_rate),
            number(own.held_out_auc),
            percent(own.held_out_bad_rate, places=2),
        ]
        for own in _shown(frontier)
    ]
    caption = (
        "Ranking and selection on the test rows. The bad rate is the share of those selected who have the "
        "unfavourable label"
    )
    return Table(caption, ["Bound", "Selected", "AUC", "Bad among the selected"], rows, _ranking_charts(frontier)[0])


def _threshold_table(frontier: "Frontier", at: int) -> Table:
    """The gaps or ratios at one threshold, by each estimate that there is."""
    over, free = frontier.over, frontier.points[0]
    columns = {
        f"{rows} {over}{words}": (where, how + over)
        for rows, where in (("Training", "cutoffs"), ("Test", "held_out_cutoffs"))
        for words, how in (("", ""), (" by weighted counts", "weighted_counts_"))
        if getattr(getattr(free, where)[at], how + over) is not None
    }

    def cell(own: HeldOutMetrics, where: str, metric: str) -> Cell:
        found, limits = getattr(own, where, ()), (getattr(own, name, None) for name in ("max_gap", "min_ratio"))
        if at >= len(found):
            return ""
        return number(getattr(found[at], metric), at_most=next(limits), at_least=next(limits))

    rows: list[list[Cell]] = [
        [_name(own), *(cell(own, *each) for each in columns.values())] for own in _shown(frontier)
    ]
    tier = free.cutoffs[at].tier
    caption = f"Where {level(tier)} are selected" if tier else "By each estimate"
    return Table(caption, ["Bound", *columns], rows)


def _comparisons(points: Sequence[FrontierPoint]) -> list[list[int]]:
    """The positions in ``held_out_rates`` of each comparison's groups."""
    positions: dict[object, list[int]] = {}
    for position, rate in enumerate(points[0].held_out_rates):
        positions.setdefault((rate.rate, rate.columns), []).append(position)
    return list(positions.values())


def _rate_chart(frontier: "Frontier", cells: list[int]) -> LineChart:
    points, over = frontier.points, frontier.over
    x, rates = [getattr(point, over) for point in points], points[0].held_out_rates
    lines = [Series(rates[cell].group, x, [point.held_out_rates[cell].value for point in points]) for cell in cells]
    title = RATES[rates[cells[0]].rate].title
    return LineChart(f"Training {over}", f"Test {title}", lines, from_zero=over == "gap")


def _rate_tables(frontier: "Frontier", cells: list[int]) -> list[Table]:
    """Bounds against groups, with the longer list running down."""
    models = _shown(frontier)
    rates = [models[0].held_out_rates[cell] for cell in cells]

    def changed(model: HeldOutMetrics, cell: int) -> Number:
        rate = model.held_out_rates[cell]
        return percent(rate.value).with_change(None if model is models[0] else points(rate.change))

    rows: list[list[Cell]]
    if len(cells) > max(len(models), _MOST_GROUPS_ACROSS):
        header = ["Group", *map(_heading, models)]
        rows = [[rate.group, *(changed(own, cell) for own in models)] for rate, cell in zip(rates, cells, strict=True)]
    else:
        header = ["Bound", *(rate.group for rate in rates)]
        rows = [[_name(own), *(changed(own, cell) for cell in cells)] for own in models]
    caption = phrases.rate_by(rates[0].rate, rates[0].columns)
    return Table(caption, header, rows, _rate_chart(frontier, cells)).in_parts(f"{caption}, continued")


def _shown(frontier: "Frontier") -> list[HeldOutMetrics]:
    return [*frontier.points, *filter(None, [frontier.incumbent])]


def _limit(point: FrontierPoint) -> float | None:
    return point.min_ratio if point.max_gap is None else point.max_gap


def _heading(model: HeldOutMetrics) -> str:
    if not isinstance(model, FrontierPoint):
        return "Incumbent"
    return "No bound" if _limit(model) is None else f"Bound {_name(model)}"


def _name(model: HeldOutMetrics) -> str:
    if not isinstance(model, FrontierPoint):
        return "incumbent"
    return "none" if _limit(model) is None else f"{_limit(model):.4g}"
