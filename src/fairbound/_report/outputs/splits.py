"""What the report on a model with several classes, or on a regressor, measures."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.special import ndtri

from fairbound._audit.auditing import audit
from fairbound._data import FitArguments, Floats, Groups
from fairbound._estimators import PostProcessed, has_training_hash
from fairbound._estimators.outputs.training import outputs_of, rows_of
from fairbound._estimators.outputs.tuning import AmountRows
from fairbound._rates import Cells, Counts
from fairbound._reporting import Diagnostic, advisory

CONFIDENCE = 0.95


@dataclass(frozen=True)
class OutputSplit:
    """A model on one set of rows. The first axis of each array holds the model, and then the model without a bound.

    Attributes:
        sizes: The rows, or their weight, in each cell.
        rates: Shape (2, n_outputs, n_cells), where an output is a class or a threshold.
        means: For a regressor, the mean predictions, of shape (2, n_cells).
        errors: As in `OutputGuarantee`.
        verdict: On test rows, whether they confirm or refute the bound.
    """

    name: str
    n_rows: int
    cells: Cells
    sizes: Floats
    rates: Floats
    means: Floats | None
    errors: tuple[float, ...]
    verdict: str | None = None

    @classmethod
    def of(cls, name: str, n_rows: int, cells: Cells, counts: list[tuple[Counts, ...]], *rest: Any) -> "OutputSplit":
        rates = np.array([[cells.rates(each.weights) for each in own] for own in counts])
        return cls(name, n_rows, cells, cells.groups @ counts[0][0].by_group, rates, *rest)

    @property
    def metrics(self) -> dict[str, Floats]:
        """The worst gap, and the worst ratio or the mean gap, each with and without the bound."""
        gaps, ratios = np.array([[self.cells.worst(each) for each in own] for own in self.rates]).transpose(2, 0, 1)
        if self.means is None:
            return {"gap": gaps.max(axis=1), "ratio": ratios.min(axis=1)}
        return {"gap": gaps.max(axis=1), "mean_gap": np.array([self.cells.worst(each)[0] for each in self.means])}


def counted_split(fitted: PostProcessed) -> OutputSplit:
    """The rows on which the bound is exact."""
    own = fitted.guarantee
    name = "training" if own.counted_on == "training" else "validation"
    counts, cells = [own.counts, own.unconstrained_counts], own.criterion.cells(own.grouping)
    return OutputSplit.of(name, own.n_rows, cells, counts, own.means, own.errors)


def held_out_split(fitted: PostProcessed, given: FitArguments) -> tuple[OutputSplit, list[Diagnostic]]:
    """Further rows, and what a reader must know of them."""
    (population, data), guarantee, rule = fitted.check_data(given), fitted.guarantee, fitted.rule
    rows = rows_of(outputs_of(rule.features, data), guarantee.criterion, population, data)
    own = rule.correction
    free = replace(next(rows.starts()), coef=0 * own.coef, knots=own.knots)  # these rows may hold further groups
    decisions = [rows.decisions(each) for each in (rule.correction, free, rows.constant(free))]
    with np.errstate(invalid="ignore"):  # a group may have no rows here
        means = np.array([rows.members @ each for each in decisions[:2]]) / rows.totals[0] if rows.has_mean else None
    counts, errors = list(map(rows.counts, decisions[:2])), tuple(map(rows.error, decisions))
    split = OutputSplit.of("test", len(data), rows.cells, counts, means, errors)
    found = list(_diagnostics(fitted, population.groups, split))
    if has_training_hash(fitted, data):
        return split, [advisory("held_out_reused"), *found]
    verdicts = []
    if guarantee.bound.bounds_rates:
        verdicts.append(_verdict_of_rates(fitted, given))
    if guarantee.bound.max_mean_gap and isinstance(rows, AmountRows):
        verdicts.append(_verdict_of_means(rows, fitted))
    is_partial = population.repeats or not rows.totals.all()
    verdict = "fail" if "fail" in verdicts else "pass" if set(verdicts) == {"pass"} else "inconclusive"
    return replace(split, verdict="inconclusive" if is_partial else verdict), found


def _verdict_of_rates(fitted: PostProcessed, given: FitArguments) -> str | None:
    criterion, bound = fitted.guarantee.criterion, fitted.guarantee.bound
    return audit(
        given.y if criterion.needs_labels else None,
        fitted.predict(fitted.schema.features(given.X)),
        sensitive_features=fitted.schema.groups(given.X, given.sensitive_features),
        task="multiclass" if fitted.population.classes else "regression",
        constraint=criterion.constraint,
        max_gap=bound.max_gap,
        min_ratio=bound.min_ratio,
        crossed=criterion.crossed,
        min_group_size=criterion.min_group_size,
        confidence=CONFIDENCE,
        sample_weight=given.sample_weight,
        person_id=given.person_id,
    ).verdict


def _verdict_of_means(rows: AmountRows, fitted: PostProcessed) -> str:
    """By normal limits. A pass needs every pair to pass, and a failure is corrected for the number of pairs."""
    estimates, tail = rows.estimates(fitted.rule.correction), (1 - CONFIDENCE) / 2
    pairs = [(i, j) for each in rows.cells.comparisons for i in each.cells for j in each.cells if i != j]
    high, low = np.transpose(pairs)
    means, errors = estimates.rates[-1] * rows.unit, estimates.errors[-1] * rows.unit
    scores = (means[high] - means[low] - rows.bound.max_mean_gap) / np.hypot(errors[high], errors[low])
    return (
        "fail" if scores.max() > -ndtri(tail / len(pairs)) else "pass" if scores.max() < ndtri(tail) else "inconclusive"
    )


def _diagnostics(fitted: PostProcessed, groups: Groups, split: OutputSplit) -> Iterator[Diagnostic]:
    new = slice(len(fitted.population.groups), None)
    if unseen := [name for name, unknown in zip(groups.names[new], groups.unknown[new], strict=True) if not unknown]:
        yield advisory("held_out_new_groups", groups=unseen)
    names = [name for each in split.cells.comparisons for name in each.names]
    if absent := [name for name, size in zip(names, split.sizes, strict=True) if not size]:
        yield advisory("held_out_absent_groups", groups=absent)
