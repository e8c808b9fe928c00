"""The trade-off between accuracy and the gap or the ratio, as a result to read."""

import os
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from fairbound._audit import measure
from fairbound._audit.diagnostics import intersection_not_bounded
from fairbound._audit.metrics import disparity
from fairbound._base import CHART_FILE, check_overwrite
from fairbound._data import Groups
from fairbound._rates import Bound, Counts, Criterion, DecisionCosts
from fairbound._render import (
    Report,
    count,
)
from fairbound._report.diagnostics import of_frontier_held_out_rows, of_frontier_thresholds, of_probabilities, on
from fairbound._report.objective import TrainingObjective
from fairbound._report.points import Incumbent, Measured, Point, frontier_point, held_out_metrics
from fairbound._report.presentation.frontier import charts, describe
from fairbound._report.presentation.schema import frontier_json
from fairbound._report.splits import weighted_counts
from fairbound._report.terms import Terms, present_in
from fairbound._reporting import (
    Diagnostic,
    advisory,
    checks,
    with_diagnostics,
)

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_NO_BOUND = Bound()


class Frontier(Report):
    """The result of `frontier`: the trade-off between accuracy and the gap or the ratio.

    The models range from the unconstrained model to the fairest one. Print the result to see a table, or use its
    `plot`, `to_dict`, `to_html` or `to_excel`.

    Attributes:
        constraint: The fairness metric, such as `"demographic_parity"`.
        over: Whether the bounds apply to the `"gap"` or to the `"ratio"`.
        points: One record for each model, starting with the unconstrained model. A record has the model's `max_gap` or
            `min_ratio`, and its `gap`, `ratio` and `accuracy` on the rows that were used to tune the bound. The fields
            that start with `held_out` are measured on the test set: `held_out_gap`, `held_out_ratio`,
            `held_out_accuracy`, `held_out_selection_rate`, `held_out_auc`, `held_out_bad_rate` (the share of
            unfavourable labels among those selected) and `held_out_rates`. `degenerate` is true if nearly everyone gets
            the same decision. `objective_value` and `held_out_objective_value` give the metric that training optimised,
            which is the accuracy, the balanced accuracy, or the cost or gain per row. `cutoffs` and `held_out_cutoffs`
            give the gap and the ratio at the model's threshold and at each tier's threshold. For estimated groups, they
            also give the estimates from weighted counts.
        incumbent: The same metrics on the test set for the model in use, or None.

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
        decision_costs: DecisionCosts,
        bound: Bound = _NO_BOUND,
        *,
        over: str = "gap",
        incumbent: Incumbent | None = None,
        unmet: Sequence[Bound] = (),
        favourable: Any = None,
        diagnostics: Sequence[Diagnostic] = (),
    ) -> None:
        trained, first = points[0].counts[0], points[0].held_out_counts[0]
        self.constraint, self.over, self.fixed_shares = criterion.constraint, over, bound.fixed_shares
        self.training_objective, self.terms = (
            TrainingObjective.of(decision_costs, trained),
            Terms.of(criterion, trained),
        )

        def measured(counts: Sequence[Counts], seen: Groups, places: Any) -> list[Measured]:
            found = []
            for whole in counts:
                compared, tally = whole.regrouped(places, len(seen)), whole
                overall: dict[str, Any] = {"accuracy": tally.accuracy, "selection_rate": tally.selection_rate}
                metrics = replace(
                    measure(seen, compared, criterion), objective_value=self.training_objective.value(whole), **overall
                )
                found.append(Measured(metrics, weighted_counts(seen, compared, criterion)))
            return found

        present = present_in(groups, criterion, first)
        counted = [measured(point.counts, groups, np.arange(len(groups))) for point in points]
        held_out = [measured(point.held_out_counts, *present) for point in points]
        free = held_out[0][0].metrics
        self.points = tuple(
            frontier_point(*each, free, bound, trained) for each in zip(points, counted, held_out, strict=True)
        )
        self.incumbent = None
        diagnostics = [*self.terms.diagnostics(), *diagnostics]
        if incumbent:
            found, tally = measured(incumbent.counts, *present), incumbent.counts[0]
            self.incumbent = held_out_metrics(found, free, tally, incumbent.auc, bound.tiers)
            diagnostics.append(incumbent.diagnostic)
        seen, unbounded = first.regrouped(present[1], len(present[0])), replace(criterion, bound=Bound())
        diagnostics += [
            *checks.groups_too_small(criterion),
            *checks.groups_without_rows(groups, criterion.crossed),
            *on("tightest_bound", intersection_not_bounded(counted[-1][0].metrics, groups.columns, unbounded)),
            *on("unconstrained_training", checks.rows_without_group(groups, trained, weighted=True)),
            *of_frontier_held_out_rows(groups, first, free),
            *of_probabilities("unconstrained_held_out", criterion, present[0], [seen]),
        ]
        if unmet:
            limits = [each.max_gap if over == "gap" else each.min_ratio for each in unmet]
            diagnostics.append(advisory("bounds_not_met", bounds=limits))
        diagnostics += of_frontier_thresholds(bound)
        by = Bound(max_gap=1) if over == "gap" else Bound(min_ratio=0)
        opening = f"without a bound{', within strata' * bool(first.strata)}, "
        finding = disparity.finding(free, by, opening, estimated=first.moments is not None)
        data = (
            f"The bounds were tuned on {count(round(trained.total))} rows, and tested on {count(round(first.total))}."
        )
        document = describe(self, self.terms.subtitle(criterion, groups.columns), favourable, finding, data)
        record = frontier_json(self, criterion, bound, groups.columns)
        records = [
            {key: own for key, own in each.items() if not isinstance(own, list | tuple)} for each in record["points"]
        ]
        super().__init__(*with_diagnostics(record, document, diagnostics), records)

    def plot(self, path: str | os.PathLike[str] | None = None, *, overwrite: bool = False) -> "Figure":
        """Plot the objective, such as accuracy, and each group's rate against the gap or the ratio.

        Both are measured on the test set. If the bounds are on the ratio, or if there is an incumbent, the chart also
        shows the AUC and the bad rate, which is the share of unfavourable labels among those selected.

        Args:
            path: The file in which to save the chart. Its suffix, such as `.png` or `.svg`, chooses the format.
            overwrite: Set this to replace an existing file that is not an earlier chart of a frontier.

        Returns:
            The Matplotlib figure.
        """
        from fairbound._render.charts import plot_lines

        if path is not None:
            check_overwrite(path, CHART_FILE, overwrite)
        return plot_lines(charts(self), path)
