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
            aimed for. `cutoffs` and `held_out_cutoffs` hold the gap and ratio at its own threshold and at each tier's,
            and for estimated groups also those by weighted counts.
        incumbent: The same test metrics for the model in use, or None.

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
        """Draw the test objective, and each group's test rate, against the gap or the ratio.

        Over ratios, or with an incumbent, the AUC and the bad rate among those selected are drawn too.

        Args:
            path: A file to save the picture in. Its suffix chooses the format, such as `.png` or `.svg`.
            overwrite: Needed to replace any file other than an earlier chart of a frontier.

        Returns:
            The Matplotlib figure.
        """
        from fairbound._render.charts import plot_lines

        if path is not None:
            check_overwrite(path, CHART_FILE, overwrite)
        return plot_lines(charts(self), path)
