"""The trade-off between accuracy and the gap or the ratio, as a result to read."""

import os
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from fairbound._audit import Figures, measure, phrases
from fairbound._data import Groups
from fairbound._rates import Aim, Bound, Notion, Tally
from fairbound._render import Report, prose
from fairbound._report.points import Incumbent, Point, held_out_figures, point_figures
from fairbound._report.trade_off_wording import charts, describe, merit_chart as merit_chart, merit_table as merit_table

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Frontier(Report):
    """Accuracy against the gap or the ratio, from the unconstrained model to the fairest.

    Print it for a table, or use `plot`, `to_dict` or `to_html`.

    Attributes:
        constraint: The fairness notion.
        over: What the bounds are on: `"gap"` or `"ratio"`.
        points: One record a model, the unconstrained one first. Each has its `max_gap` or `min_ratio`; its `gap`,
            `ratio` and `accuracy` on the rows where the bound holds; and its `held_out_gap`, `held_out_ratio`,
            `held_out_accuracy`, `held_out_selection_rate`, `held_out_auc`, `held_out_bad_rate` (unfavourable labels
            among those selected) and `held_out_rates`. It is `degenerate` if nearly everyone gets one decision.
            `objective_value` and `held_out_objective_value` are the accuracy, balanced accuracy or cost aimed for.
        incumbent: The same held-out figures for the model in use, or None.
    """

    def __init__(
        self,
        groups: Groups,
        notion: Notion,
        points: Sequence[Point],
        aim: Aim,
        cap: float | None = None,
        *,
        over: str = "gap",
        incumbent: Incumbent | None = None,
        unmet: Sequence[Bound] = (),
    ) -> None:
        sizes, strangers = np.split(points[0].held_out_tally.by_group, [len(groups)])
        present = np.flatnonzero(sizes)  # a group absent from a sample must not undo its gap

        def tested(tally: Tally) -> Figures:
            compared = measure(groups.only(present), tally.only(present), notion)
            return replace(compared, accuracy=tally.accuracy, objective_value=aim.value(tally))

        counted = [measure(groups, point.tally, notion, aim=aim) for point in points]
        held_out = [tested(point.held_out_tally) for point in points]
        free = held_out[0]
        self.constraint, self.aim, self.over = notion.constraint, aim, over
        self.points = tuple(point_figures(*each, free, cap) for each in zip(points, counted, held_out, strict=True))
        self.incumbent = held_out_figures(tested(incumbent.tally), free, *incumbent[:2]) if incumbent else None
        cautions = [incumbent.note] if incumbent else []
        cautions += phrases.too_small(notion) + phrases.uncovered(groups, notion.crossed)
        crossing = phrases.unbounded_crossing(counted[-1], groups.columns, notion, Bound())
        cautions += [f"{sentence} That is under the tightest bound." for sentence in crossing]
        if absent := [groups.names[index] for index in np.flatnonzero(sizes == 0)]:
            cautions.append(f"The held-out figures leave out {prose.names(absent)}, with no rows there.")
        if strangers.any():
            share = prose.percent(strangers.sum() / points[0].held_out_tally.total)
            cautions.append(f"The group of {share} of the held-out rows is unknown or new. They enter no gap or ratio.")
        if unmet:
            bounds = [f"{each.max_gap if over == 'gap' else each.min_ratio:.4g}" for each in unmet]
            cautions.append(f"No model was found for a bound of {prose.series(bounds)}.")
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
            "over": over,
            "points": self.points,
            "incumbent": self.incumbent,
            "cautions": cautions,
        }
        super().__init__(summary, describe(self, phrases.across(notion, groups.columns), cautions))

    def plot(self, path: str | os.PathLike[str] | None = None) -> "Figure":
        """Draw the held-out objective, and each group's held-out rate, against the gap or the ratio.

        Over ratios, or with an incumbent, the AUC and the bad rate among those selected are drawn too.

        Args:
            path: A file to save the picture in. Its suffix chooses the format, such as `.png` or `.svg`.

        Returns:
            The Matplotlib figure.
        """
        from fairbound._render.charts import plot_lines

        return plot_lines(charts(self), path)
