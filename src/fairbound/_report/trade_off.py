"""The trade-off between accuracy and the gap or the ratio, as a result to read."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from fairbound._audit import Figures, measure, phrases
from fairbound._data import Groups
from fairbound._rates import Aim, Bound, Counted, Criterion
from fairbound._render import Report, prose
from fairbound._report.cautions import estimate_troubles, lacking_strata, unknown_rows
from fairbound._report.merit import Merit
from fairbound._report.points import Incumbent, Measured, Point, held_out_figures, point_figures
from fairbound._report.samples import weighted_counts
from fairbound._report.terms import Terms, present_in
from fairbound._report.trade_off_wording import charts, describe, merit_chart as merit_chart, merit_table as merit_table

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_NO_BOUND = Bound()


class Frontier(Report):
    """Accuracy against the gap or the ratio, from the unconstrained model to the fairest.

    Print it for a table, or use `plot`, `to_dict`, `to_html` or `to_excel`.

    Attributes:
        constraint: The fairness notion.
        over: What the bounds are on: `"gap"` or `"ratio"`.
        points: One record a model, the unconstrained one first. Each has its `max_gap` or `min_ratio`; its `gap`,
            `ratio` and `accuracy` on the rows where the bound holds; and its `held_out_gap`, `held_out_ratio`,
            `held_out_accuracy`, `held_out_selection_rate`, `held_out_auc`, `held_out_bad_rate` (unfavourable labels
            among those selected) and `held_out_rates`. It is `degenerate` if nearly everyone gets one decision.
            `objective_value` and `held_out_objective_value` are the accuracy, balanced accuracy, cost or gain per row
            aimed for. `cutoffs` and `held_out_cutoffs` hold the gap and ratio at its own cut-off and at each tier's,
            and for estimated groups also those by weighted counts.
        incumbent: The same held-out figures for the model in use, or None.

    Examples:
        >>> from fairbound import FairClassifier, datasets, frontier
        >>> data = datasets.make_preference(n_samples=1000)
        >>> X, y, group = data.X, data.y, data.sensitive_features
        >>> result = frontier(FairClassifier(), X, y, sensitive_features=group, ratios=[0.6])
        >>> result.over
        'ratio'
        >>> [point.ratio >= 0.6 for point in result.points]
        [False, True]
        >>> figure = result.plot("frontier.svg")
    """

    def __init__(
        self,
        groups: Groups,
        criterion: Criterion,
        points: Sequence[Point],
        aim: Aim,
        bound: Bound = _NO_BOUND,
        *,
        over: str = "gap",
        incumbent: Incumbent | None = None,
        unmet: Sequence[Bound] = (),
        notes: Sequence[str] = (),
    ) -> None:
        trained, first = points[0].counts[0], points[0].held_out_counts[0]
        self.constraint, self.over, self.pins = criterion.constraint, over, bound.pins
        self.merit, self.terms = Merit.of(aim, trained), Terms.of(criterion, trained)

        def measured(counts: Sequence[Counted], seen: Groups, places: Any) -> list[Measured]:
            found = []
            for whole in counts:
                compared, tally = whole.regrouped(places, len(seen)), whole.tally
                overall: dict[str, Any] = {"accuracy": tally.accuracy, "selection_rate": tally.selection_rate}
                figures = replace(
                    measure(seen, compared, criterion), objective_value=self.merit.value(whole), **overall
                )
                found.append(Measured(figures, weighted_counts(seen, compared, criterion)))
            return found

        present = present_in(groups, criterion, first)
        counted = [measured(point.counts, groups, np.arange(len(groups))) for point in points]
        held_out = [measured(point.held_out_counts, *present) for point in points]
        free = held_out[0][0].figures
        self.points = tuple(
            point_figures(*each, free, bound, trained.tally) for each in zip(points, counted, held_out, strict=True)
        )
        self.incumbent = None
        cautions = [*self.terms.sentences(), *notes]
        if incumbent:
            found, tally = measured(incumbent.counts, *present), incumbent.counts[0].tally
            self.incumbent = held_out_figures(found, free, tally, incumbent.auc, bound.tiers)
            cautions.append(incumbent.note)
        cautions += phrases.too_small(criterion) + phrases.uncovered(groups, criterion.crossed)
        crossing = phrases.unbounded_crossing(counted[-1][0].figures, groups.columns, criterion, Bound())
        cautions += [f"{sentence} That is under the tightest bound." for sentence in crossing]
        cautions += unknown_rows(groups, trained, "the rows that the model without a bound is counted on")
        cautions += _of_held_out_rows(groups, first, free)
        where = "On the held-out rows, without a bound"
        cautions += estimate_troubles(
            criterion.cells(present[0]), [first.regrouped(present[1], len(present[0]))], Bound(), where
        )
        if unmet:
            bounds = [f"{each.max_gap if over == 'gap' else each.min_ratio:.4g}" for each in unmet]
            cautions.append(f"No model was found for a bound of {prose.series(bounds)}.")
        cautions += _of_cutoffs(bound)
        summary = {
            "kind": "frontier",
            **vars(criterion),
            **self.terms.record,
            "columns": groups.columns,
            **self.merit.record,
            **{name: getattr(bound, name) for name in ("max_selection_rate", "selection_rate", "tiers")},
            "over": over,
            "points": self.points,
            "incumbent": self.incumbent,
            "cautions": cautions,
        }
        super().__init__(summary, describe(self, self.terms.subtitle(criterion, groups.columns), cautions))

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


def _of_held_out_rows(groups: Groups, counted: Counted, free: Figures) -> Iterator[str]:
    sizes, strangers = np.split(counted.tally.by_group, [len(groups)])
    if absent := [groups.names[index] for index in np.flatnonzero((sizes == 0) & ~groups.unknown)]:
        yield f"The held-out figures leave out {prose.names(absent)}, with no rows there."
    if apart := strangers.sum() + sizes[groups.unknown].sum():
        share = prose.percent(apart / counted.tally.total)
        yield f"The group of {share} of the held-out rows is unknown or new. They enter no gap or ratio that needs it."
    yield from lacking_strata(free) if counted.strata else ()


def _of_cutoffs(bound: Bound) -> Iterator[str]:
    for share, words in ((bound.max_selection_rate, "at most "), (bound.selection_rate, "")):
        if share is not None:
            yield f"Every model selects {words}{prose.percent(share)} of the rows, also the one without a bound."
    if bound.tiers:
        yield f"Each bound holds {bound.tier_words}. Figures are at a model's own cut-off unless they name a tier."
