"""Evaluating trained models by their own predictions, which is the only test of feasibility."""

from collections.abc import Sequence
from functools import reduce
from itertools import groupby
from typing import NamedTuple

import numpy as np

from fairbound._data import Block, Blocks, CheckedData, Floats, GroupLabelCoding, add
from fairbound._learners import Rule
from fairbound._rates import Cells, Counts
from fairbound._search.constrained_problem import Constraints


class EvaluatedRule(NamedTuple):
    """A trained model, its counts at each threshold, and the least distance of any score from a threshold."""

    rule: Rule
    counts: tuple[Counts, ...]
    margin: float

    @property
    def counted(self) -> Counts:
        return self.counts[0]


class ValidationSet(NamedTuple):
    """The rows on which the constraints must hold, in the user's own columns and groups.

    Attributes:
        is_held_out: Whether the learner was trained on other rows.
        is_binned: Whether the search divides the groups into bins, as it does for strata, gains and estimated groups.
    """

    data: CheckedData
    coding: GroupLabelCoding
    cells: Cells
    is_held_out: bool
    is_binned: bool

    def evaluate(self, rules: Sequence[Rule]) -> list[EvaluatedRule]:
        return evaluate_rules(self.data.rows, rules, self.coding)

    def check(self, model: EvaluatedRule, constraints: Constraints, band: float) -> tuple[bool, float]:
        """Whether a model meets the constraints, and by how much it exceeds the worst of them."""
        system = constraints.system(self.cells, band)
        rates = np.concatenate([each.rates(constraints.constrained_cells(self.cells)) for each in model.counts])
        return bool(system.admits(rates)), float(np.nan_to_num(system.excess(rates, rates)))


def evaluate_rules(rows: Blocks[Block], rules: Sequence[Rule], coding: GroupLabelCoding) -> list[EvaluatedRule]:
    """Count the decisions of trained models. Those that share their features share one pass over the rows."""
    models: list[EvaluatedRule] = []
    for _, run in groupby(rules, key=lambda rule: id(rule.features)):
        alike = list(run)
        together = Rule(alike[0].features, np.column_stack([rule.coef for rule in alike]))
        models += map(
            EvaluatedRule,
            alike,
            *rows.fold(_overall, _evaluate_block, together, [rule.tiers for rule in alike], coding),
        )
    return models


_Found = tuple[tuple[tuple[Counts, ...], ...], Floats]


def _overall(parts: list[_Found]) -> _Found:
    counts, margins = zip(*parts, strict=True)
    return reduce(add, counts), np.min(margins, axis=0)


def _evaluate_block(block: Block, rules: Rule, tiers: list[tuple[float, ...]], coding: GroupLabelCoding) -> _Found:
    scores = rules.scores(block.X).T if len(block.code) else np.empty((rules.coef.shape[1], 0))
    above = [
        [own, *(own - threshold for threshold in thresholds)] for own, thresholds in zip(scores, tiers, strict=True)
    ]
    counts = tuple(tuple(Counts.of_block(coding, block, each > 0) for each in own) for own in above)
    return counts, np.array([min(np.abs(each).min(initial=np.inf) for each in own) for own in above])
