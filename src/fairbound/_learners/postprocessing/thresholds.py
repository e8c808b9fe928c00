"""The *thresholds* strategy: train a learner without a bound, and give each group its own threshold on its score.

This is the plug-in rule with the group known. With p the calibrated chance of the favourable label in group g, a row is
accepted if its expected Lagrangian cost, ``c[g, 0] + (c[g, 1] - c[g, 0]) p``, is negative. The chance rises strictly
with the score, and its coefficient is kept positive, so the rule is one threshold on the score for each group.
"""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any, ClassVar

import numpy as np

from fairbound._base import argument
from fairbound._data import Block, Blocks, Floats, GroupLabelCoding, Schema
from fairbound._learners.calibration import Curve, spread_of
from fairbound._learners.encoding.encoder import Layout
from fairbound._learners.learner import Learner, Prepared, Task
from fairbound._learners.oracle import Costs, Fit, least_squares_map
from fairbound._learners.rule import Grouped, Rule
from fairbound._rates import Bound
from fairbound._rates.guarantee import READS_GROUP

_LEAST_SLOPE = 1e-3  # of the largest coefficient
_FARTHEST, _HALVINGS = 1e6, 80  # a threshold so many standard deviations away counts as infinite


@dataclass(frozen=True, eq=False)
class GroupThresholds:
    """For each group, a row's calibrated chance if it is in that group; and then whether it is in each group."""

    base: Rule
    curves: tuple[Curve, ...]

    reads_groups: ClassVar[bool] = True

    @property
    def encoder(self) -> Layout | None:
        return self.base.features.encoder

    def chances(self, scores: Floats, group: Any) -> Floats:
        if (group >= len(self.curves)).any():
            raise ValueError(
                "Some rows have a group that is missing, or was not in the training rows, so the model has no "
                "threshold for them. Drop those rows, or train on those groups too."
            )
        found = np.empty(len(scores))
        for at in np.unique(group):
            found[group == at] = self.curves[at].at(scores[group == at])
        return found

    def times(self, X: Grouped, weights: Floats) -> Floats:
        chances = self.chances(self.base.scores(X.X), X.group)
        return (weights[X.group].T * chances).T + weights[len(self.curves) + X.group]

    def thresholds(self, coef: Floats) -> Floats:
        """The base score above which each group is accepted, by bisection."""
        group = np.arange(len(self.curves))
        centre, reach = np.transpose([(each.scores.mean(), _FARTHEST * each.scale) for each in self.curves])

        def accepts(scores: Floats) -> Any:
            return coef[group] * self.chances(scores, group) + coef[len(group) + group] + coef[-1] > 0

        low, high = centre - reach, centre + reach
        everyone, anyone = accepts(low), accepts(high)
        for _ in range(_HALVINGS):
            above = accepts(middle := (low + high) / 2)
            low, high = np.where(above, low, middle), np.where(above, middle, high)
        return np.select([everyone, anyone], [-np.inf, low], np.inf)


@dataclass(frozen=True)
class ThresholdOracle:
    """The validation rows as `GroupThresholds`, and the map from costs to coefficients, shape (n_coef, n_codes)."""

    rows: Blocks[Block]
    features: GroupThresholds
    expectation: Floats

    has_uncancelled_form: ClassVar[bool] = False

    def fit(self, costs: Costs, start: Fit | None = None, guess: Floats | None = None) -> Fit:
        coef, n_groups = self.expectation @ -costs.total, len(self.features.curves)
        lowest = np.where(np.arange(len(coef)) < n_groups, _LEAST_SLOPE * np.abs(coef).max(), -np.inf)
        response = partial(np.matmul, -self.expectation * (coef >= lowest)[:, None])
        coef = np.maximum(coef, lowest)
        rule, free = partial(Rule, self.features), tuple(range(n_groups, 2 * n_groups))
        return Fit(self.rows, coef, self.rows.map(Block.scores, coef), rule, response, lowest=lowest, free=free)


class Thresholds(Learner):
    """Another learner, with one threshold for each group."""

    def __init__(self, learner: Learner) -> None:
        self.learner = learner

    @property
    def reads_table(self) -> bool:  # type: ignore[override]
        return self.learner.reads_table

    @property
    def needs_validation(self) -> bool:
        return self.learner.needs_validation

    @property
    def is_pretrained(self) -> bool:
        return self.learner.is_pretrained

    def for_columns(self, schema: Schema) -> "Thresholds":
        return Thresholds(self.learner.for_columns(schema))

    def prepare(self, task: Task) -> Prepared:
        population, coding = task.population, task.population.coding
        if population.estimated or population.groups.unknown.any():
            raise ValueError(
                f"{argument('strategy', 'thresholds')} needs each row's group, and here some are estimated or missing. "
                "Give every row's group, or choose a strategy that decides without it."
            )
        base = self.learner.unconstrained(replace(task, bound=Bound(max_gap=1), margin=None))
        binned, plain = task.validation.rows, task.bins.coarsen(task.validation)
        scores = plain.rows.map(_scores, base)
        scale, weight = spread_of(plain.rows, scores)[1] or 1.0, coding.by_group(plain.weights(len(coding)))
        pooled = Curve.of(plain.rows, scores, coding, scale)

        def curve(group: int) -> Curve:
            if not population.labelled or not weight[group].all():
                return pooled if population.labelled else _by_rank(plain.rows, scores, scale)
            rows, own = plain.rows.map(_of_group, coding, group), plain.rows.map(_in_group, scores, coding, group)
            return Curve.of(rows, own, coding, scale)

        features = GroupThresholds(base, tuple(map(curve, range(coding.n_groups))))
        rows = binned.map(_as_features, plain.rows, scores, features, coding)

        # The expectation of the costs within a group is linear in the chance of the favourable label.
        codes, by_code = task.cells.coding, task.validation.weights(len(task.cells.coding))
        member = np.eye(coding.n_groups)[task.bins.group[codes.group]]
        indicators = np.hstack([member * codes.favourable[:, None], member])
        expectation = np.vstack([least_squares_map(indicators, by_code) * by_code.sum(), np.zeros(len(codes))])
        return Prepared(ThresholdOracle(rows, features, expectation), READS_GROUP)


def _by_rank(rows: Blocks[Block], scores: Blocks[Floats], scale: float) -> Curve:
    """Without labels there is nothing to calibrate, and any rising curve gives the same thresholds."""
    steps = np.linspace(-4, 4, 33)
    return Curve(spread_of(rows, scores)[0] + scale * steps, 1 / (1 + np.exp(-steps)), scale)


def _scores(block: Block, rule: Rule) -> Floats:
    return rule.scores(block.X) if len(block) else np.empty(0)


def _of_group(block: Block, coding: GroupLabelCoding, group: int) -> Block:
    """The codes and weights of one group's rows."""
    own = coding.group[block.code] == group
    return Block(np.empty((own.sum(), 0)), block.code[own], block.weight[own])


def _in_group(block: Block, scores: Floats, coding: GroupLabelCoding, group: int) -> Floats:
    return scores[coding.group[block.code] == group]


def _as_features(
    binned: Block, plain: Block, scores: Floats, features: GroupThresholds, coding: GroupLabelCoding
) -> Block:
    group = coding.group[plain.code]
    member = np.eye(coding.n_groups)[group]
    return Block(np.hstack([member * features.chances(scores, group)[:, None], member]), binned.code, binned.weight)
