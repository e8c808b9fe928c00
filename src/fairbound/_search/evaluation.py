"""Evaluating trained models by their own predictions, which is the only test of feasibility."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial, reduce
from itertools import groupby
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fairbound._data import Block, Blocks, CheckedData, Floats, GroupLabelCoding, add
from fairbound._learners import Projection, Rule
from fairbound._rates import Cells, Counts
from fairbound._search.constrained_problem import Constraints

_Count = Callable[[Block, NDArray[np.bool_]], Counts]


class EvaluatedRule(NamedTuple):
    """A trained model, its counts at each threshold, and the least distance of any score from a threshold."""

    rule: Rule
    counts: tuple[Counts, ...]
    margin: float

    @property
    def counted(self) -> Counts:
        return self.counts[0]

    def rates(self, cells: Cells) -> Floats:
        """The cells' rates at each threshold, one threshold after another."""
        return np.concatenate([each.rates(cells) for each in self.counts])


class ValidationSet(NamedTuple):
    """The rows on which the constraints must hold, in the user's own columns and groups.

    Attributes:
        cells: All the rates that the bound is about.
        searched_cells: Those that the search constrains, which imply the others.
        is_held_out: Whether the learner was trained on other rows.
        is_binned: Whether the search divides the groups into bins, as it does for strata, gains and estimated groups.
        has_people: Whether a person may have several rows.
        projection: With cross-fitting, the rows hold the trained model's features in this form, and not the columns.
    """

    data: CheckedData
    coding: GroupLabelCoding
    cells: Cells
    searched_cells: Cells
    is_held_out: bool
    is_binned: bool
    has_people: bool = False
    projection: Projection | None = None

    @property
    def is_cross_fitted(self) -> bool:
        """Whether the search counts out-of-fold decisions, which differ from those of the trained model."""
        return self.projection is not None

    def evaluate(self, rules: Sequence[Rule]) -> list[EvaluatedRule]:
        scorers = [replace(rule, features=self.projection or rule.features) for rule in rules]
        models = evaluate_for_intervals(self.data, scorers, self.coding)
        return [model._replace(rule=rule) for model, rule in zip(models, rules, strict=True)]

    def check(self, model: EvaluatedRule, constraints: Constraints, band: float) -> tuple[bool, float]:
        """Whether a model meets the constraints, and by how much it exceeds the worst of them."""
        system = constraints.system(self.cells, band)
        rates = model.rates(constraints.constrained_cells(self.cells))
        return bool(system.admits(rates)), float(np.nan_to_num(system.excess(rates, rates)))


def evaluate_rules(rows: Blocks[Block], rules: Sequence[Rule], coding: GroupLabelCoding) -> list[EvaluatedRule]:
    """Count the decisions of trained models. Those that share their features share one pass over the rows."""
    return _evaluate(rows, rules, partial(Counts.of_block, coding), coding)


def evaluate_for_intervals(data: CheckedData, rules: Sequence[Rule], coding: GroupLabelCoding) -> list[EvaluatedRule]:
    """The same, with counts whose precision allows for weights and for people who have several rows."""
    models = _evaluate(data.rows, rules, partial(_count_for_intervals, coding, data.totals.extremes != (1, 1)), coding)
    return [model._replace(counts=tuple(each.anonymous() for each in model.counts)) for model in models]


def _count_for_intervals(coding: GroupLabelCoding, weighted: bool, block: Block, accepted: NDArray[np.bool_]) -> Counts:
    return Counts.for_intervals(coding, block.code, accepted, block.weight if weighted else None, block.details)


def _evaluate(
    rows: Blocks[Block], rules: Sequence[Rule], count: _Count, coding: GroupLabelCoding
) -> list[EvaluatedRule]:
    models: list[EvaluatedRule] = []
    for _, run in groupby(rules, key=lambda rule: id(rule.features)):
        alike = list(run)
        together = Rule(alike[0].features, np.column_stack([rule.coef for rule in alike]))
        models += map(
            EvaluatedRule,
            alike,
            *rows.fold(_overall, _evaluate_block, together, [rule.tiers for rule in alike], count, coding),
        )
    return models


_Found = tuple[tuple[tuple[Counts, ...], ...], Floats]


def _overall(parts: list[_Found]) -> _Found:
    counts, margins = zip(*parts, strict=True)
    return reduce(add, counts), np.min(margins, axis=0)


def _evaluate_block(
    block: Block, rules: Rule, tiers: list[tuple[float, ...]], count: _Count, coding: GroupLabelCoding
) -> _Found:
    scores = rules.scores(rules.input_of(block, coding)).T if len(block.code) else np.empty((rules.coef.shape[1], 0))
    above = [
        [own, *(own - threshold for threshold in thresholds)] for own, thresholds in zip(scores, tiers, strict=True)
    ]
    counts = tuple(tuple(count(block, each > 0) for each in own) for own in above)
    return counts, np.array([min(np.abs(each).min(initial=np.inf) for each in own) for own in above])
