"""The trade-off between accuracy and the gap, as a result to read."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from fairbound._audit import Figures, measure, phrases
from fairbound._data import Groups
from fairbound._rates import RATES, Aim, Bound, Notion, Tally, is_degenerate
from fairbound._render import (
    Block,
    Document,
    LineChart,
    Noted,
    Paragraph,
    Report,
    Section,
    Series,
    Table,
    Verdict,
    prose,
)

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_COLUMNS = 4  # so that a table of rates fits a page


class Point(NamedTuple):
    """One model's tallies, on the rows where its bound holds and on held-out rows. No bound is None."""

    max_gap: float | None
    tally: Tally
    held_out_tally: Tally


@dataclass(frozen=True)
class HeldOutRate:
    """One group's rate on the held-out rows, and its change from the unconstrained model."""

    rate: str
    columns: tuple[str, ...]
    group: str
    value: float
    change: float


@dataclass(frozen=True)
class PointFigures:
    """One model on the frontier. `gap`, `ratio` and `accuracy` are on the rows where its bound holds."""

    max_gap: float | None
    gap: float
    ratio: float
    accuracy: float
    objective_value: float
    degenerate: bool
    held_out_gap: float
    held_out_ratio: float
    held_out_accuracy: float
    held_out_objective_value: float
    held_out_rates: tuple[HeldOutRate, ...]


class Frontier(Report):
    """Accuracy against the gap, from the unconstrained model to the fairest.

    Print it for a table, or use `plot`, `to_dict` or `to_html`.

    Attributes:
        constraint: The fairness notion.
        points: One record a model, the unconstrained one first. Each has its `max_gap`; its `gap`, `ratio`
            and `accuracy` on the rows where the bound holds; and its `held_out_gap`, `held_out_ratio`,
            `held_out_accuracy` and `held_out_rates`. It is `degenerate` if nearly everyone gets one decision.
            `objective_value` and `held_out_objective_value` are the accuracy, balanced accuracy or cost aimed for.
    """

    def __init__(
        self, groups: Groups, notion: Notion, points: Sequence[Point], aim: Aim, cap: float | None = None
    ) -> None:
        present = points[0].held_out_tally.by_group > 0  # a group absent from a sample must not undo its gap
        seen = groups.only(np.flatnonzero(present))
        counted = [measure(groups, point.tally, notion, aim=aim) for point in points]
        held_out = [measure(seen, point.held_out_tally.only(present), notion, aim=aim) for point in points]
        self.constraint, self.aim = notion.constraint, aim
        self.points = tuple(_figures(*each, held_out[0], cap) for each in zip(points, counted, held_out, strict=True))
        cautions = phrases.uncovered(groups, notion.crossed)
        crossing = phrases.unbounded_crossing(counted[-1], groups.columns, notion, Bound())
        cautions += [f"{sentence} That is under the tightest bound." for sentence in crossing]
        if absent := [groups.names[index] for index in np.flatnonzero(~present)]:
            cautions.append(f"The held-out figures leave out {prose.names(absent)}, with no rows there.")
        if cap is not None:
            cautions.append(
                f"Every model selects at most {prose.percent(cap)} of the rows, also the one without a bound."
            )
        summary = {
            "kind": "frontier",
            **vars(notion),
            "columns": groups.columns,
            **vars(aim),
            "max_selection_rate": cap,
            "points": self.points,
            "cautions": cautions,
        }
        super().__init__(summary, _document(self, phrases.across(notion, groups.columns), cautions))

    def plot(self, path: str | os.PathLike[str] | None = None) -> "Figure":
        """Draw the held-out objective, and each group's held-out rate, against the gap.

        Args:
            path: A file to save the picture in. Its suffix chooses the format, such as `.png` or `.svg`.

        Returns:
            The Matplotlib figure.
        """
        from fairbound._render.charts import plot_lines

        rate_charts = [_rate_chart(self.points, cells) for cells in _comparisons(self.points)]
        return plot_lines([merit_chart(self), *rate_charts], path)


def merit_chart(frontier: Frontier, *marks: Series, held_out: bool = True) -> LineChart:
    """The objective against the gap, on the held-out rows or on those where the bound holds."""
    gaps = [point.held_out_gap if held_out else point.gap for point in frontier.points]
    merits = [point.held_out_objective_value if held_out else point.objective_value for point in frontier.points]
    rows, aim = "Held-out" if held_out else "Training", frontier.aim
    lines = [Series("With a bound", gaps, merits), Series("Without a bound", gaps[:1], merits[:1], "hollow"), *marks]
    return LineChart(f"{rows} gap", f"{rows} {aim.title}", lines, shares=not aim.is_cost)


def merit_table(frontier: Frontier, chart: LineChart, chosen: float | None = None) -> Table:
    """Each bound with the gaps and the objective that it gave."""
    aim, free = frontier.aim, frontier.points[0].held_out_objective_value

    def merit(point: PointFigures) -> Noted:
        value = point.held_out_objective_value
        if not aim.is_cost:
            return _changed(point, value, value - free)
        return Noted(prose.number(value), "" if point.max_gap is None else f"{value - free:+z.3f}")

    rows: list[list[str | Noted]] = [
        [
            _bound(point)
            + " (chosen)" * (chosen is not None and point.max_gap == chosen)
            + " (degenerate)" * point.degenerate,
            prose.number(point.gap, at_most=point.max_gap),
            prose.number(point.held_out_gap, at_most=point.max_gap),
            merit(point),
        ]
        for point in frontier.points
    ]
    caption = f"{aim.title.capitalize()} against the gap, with its change{' in percentage points' * (not aim.is_cost)}"
    return Table(caption, ["Bound", "Training gap", "Held-out gap", f"Held-out {aim.title}"], rows, chart)


def _figures(point: Point, own: Figures, held_out: Figures, free: Figures, cap: float | None) -> PointFigures:
    rates = tuple(
        HeldOutRate(after.rate, after.columns, group.group, group.rate, group.rate - earlier.rate)
        for after, before in zip(held_out.bounded, free.bounded, strict=True)
        for group, earlier in zip(after.groups, before.groups, strict=True)
    )
    return PointFigures(
        point.max_gap,
        own.gap,
        own.ratio,
        own.accuracy,
        own.objective_value,
        is_degenerate(point.tally, cap),
        held_out.gap,
        held_out.ratio,
        held_out.accuracy,
        held_out.objective_value,
        rates,
    )


def _document(frontier: Frontier, subtitle: str, cautions: list[str]) -> Document:
    points, aim = frontier.points, frontier.aim
    free = points[0]
    fairest = min(points, key=lambda point: (point.max_gap is None, point.degenerate, point.max_gap))
    details = [
        "Each bound holds exactly on the rows that its model was tuned on (the training gap). The held-out "
        "figures are estimates, and carry no guarantee."
    ]
    if any(point.degenerate for point in points):
        details.append("A model marked degenerate gives nearly everyone the same decision, which meets any gap.")
    details += cautions
    before, after = (phrases.merit(aim, point.held_out_objective_value) for point in (free, fairest))
    headline = (
        f"On held-out rows, a bound of {_bound(fairest)} takes the gap from {prose.number(free.held_out_gap)} to "
        f"{prose.number(fairest.held_out_gap)}, and {aim.title} from {before} to {after}."
    )
    if fairest is free:
        headline = "None of the bounds could be met, so only the unconstrained model is shown."
    who: list[Block] = [
        Paragraph(
            "Each group's rate on the held-out rows, with its change from the unconstrained model in "
            "percentage points. Where rates only fall, the gap was closed by levelling down."
        )
    ]
    for cells in _comparisons(points):
        who += _rate_tables(points, cells)
    sections = [
        Section("What each bound costs", [merit_table(frontier, merit_chart(frontier))]),
        Section("Who gains and who loses", who),
    ]
    return Document("Fairness frontier", subtitle, Verdict("neutral", "Trade-off", headline, details), sections)


def _comparisons(points: Sequence[PointFigures]) -> list[list[int]]:
    """The positions in ``held_out_rates`` of each comparison's groups."""
    positions: dict[object, list[int]] = {}
    for position, rate in enumerate(points[0].held_out_rates):
        positions.setdefault((rate.rate, rate.columns), []).append(position)
    return list(positions.values())


def _rate_chart(points: Sequence[PointFigures], cells: list[int]) -> LineChart:
    gaps, rates = [point.gap for point in points], points[0].held_out_rates
    lines = [Series(rates[cell].group, gaps, [point.held_out_rates[cell].value for point in points]) for cell in cells]
    return LineChart("Training gap", f"Held-out {RATES[rates[cells[0]].rate].title}", lines)


def _rate_tables(points: Sequence[PointFigures], cells: list[int]) -> Iterator[Table]:
    """Bounds against groups, the longer list running down, cut into tables that fit a page."""
    rates = points[0].held_out_rates
    grid: list[list[str | Noted]] = [["Bound", *(rates[cell].group for cell in cells)]]
    for point in points:
        own = [point.held_out_rates[cell] for cell in cells]
        grid.append([_bound(point), *(_changed(point, rate.value, rate.change) for rate in own)])
    if len(cells) > max(len(points), _COLUMNS):
        grid = [list(column) for column in zip(*grid, strict=True)]
        grid[0] = ["Group", *("No bound" if bound == "none" else f"Bound {bound}" for bound in grid[0][1:])]
    caption = phrases.title(rates[cells[0]].rate, rates[cells[0]].columns)
    for start in range(1, len(grid[0]), _COLUMNS):
        header, *rows = ([row[0], *row[start : start + _COLUMNS]] for row in grid)
        chart = _rate_chart(points, cells) if start == 1 else None
        yield Table(caption if chart else f"{caption}, continued", list(map(str, header)), rows, chart)


def _bound(point: PointFigures) -> str:
    return "none" if point.max_gap is None else f"{point.max_gap:.4g}"


def _changed(point: PointFigures, value: float, change: float) -> Noted:
    return Noted(prose.percent(value), "" if point.max_gap is None else prose.points(change))
