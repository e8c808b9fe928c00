"""An existing model's score as a learner. It is calibrated, and then corrected as by the *adjust* strategy."""

from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np

from fairbound._base import argument, check_choice
from fairbound._data import Block, CheckedData, Floats, GroupLabelCoding, Schema, check_table, only_columns
from fairbound._data.features.frames import as_numbers, columns_of
from fairbound._learners.adapters.adjust import MODELLED, adjust_oracle, classes_of
from fairbound._learners.adapters.membership import LinearMemberships
from fairbound._learners.calibration import Curve, spread_of
from fairbound._learners.encoding.encoder import Layout
from fairbound._learners.learner import Learner, Prepared, Task
from fairbound._learners.rule import Rule

_CLEAR = 4  # standard errors between the labels' mean scores: unrelated scores reach it once in 15,000 fits
_SAMPLED, _QUANTILES = 50_000, 101  # without labels, so many scores place so many quantiles


@dataclass(frozen=True, eq=False)
class ScoreColumn:
    """One feature: the score in a column, times the ``sign`` that makes a high score favourable."""

    name: str
    position: int
    sign: int

    encoder: ClassVar[Layout | None] = None

    def values(self, X: Any) -> Floats:
        (cells,) = columns_of(check_table(only_columns(check_table(X), [self.position])))
        values = np.asarray(as_numbers(cells, self.name), dtype=float)
        if lacking := np.count_nonzero(~np.isfinite(values)):
            raise ValueError(
                f"The score {self.name!r} is missing or infinite in {lacking:,} rows. Each decision needs it: fill it "
                "in, or drop those rows."
            )
        return self.sign * values

    def of_block(self, block: Block) -> Floats:
        return self.values(block.X) if len(block) else np.empty(0)

    def times(self, X: Any, weights: Floats) -> Floats:
        return self.values(X)[:, None] @ weights


@dataclass(frozen=True, eq=False)
class CalibratedScore:
    """A score as the model of the label, in the place of an outside estimator's `Predictor`."""

    column: ScoreColumn
    curve: Curve

    encoder: ClassVar[None] = None
    trees: ClassVar[None] = None

    def inputs(self, X: Any) -> Any:
        return X

    def chances(self, X: Any) -> Floats:
        favourable = self.curve.at(self.column.values(X))
        return np.column_stack([1 - favourable, favourable])


class Scores(Learner):
    """A learner that makes fair decisions from an existing model's score, which is given as a column of `X`.

    Use it for a model that fairbound cannot train, such as a vendor's model, a neural network or a native booster. The
    existing model is not retrained. The other columns are used only to close the gap, through a linear model that
    predicts each person's group. With `strategy="thresholds"`, the other columns are not used at all.

    Args:
        column: The name or the position of the column that holds the score.
        favorable_side: Whether `"high"` or `"low"` scores are favourable. You can leave it out if the labels show this
            clearly.

    Examples:
        >>> import numpy as np
        >>> from fairbound import FairClassifier, Scores, datasets
        >>> toy = datasets.make_toy()
        >>> X = np.column_stack([toy.X @ [1, 1], toy.X])
        >>> model = FairClassifier(Scores(0), max_gap=0.1).fit(X, toy.y, sensitive_features=toy.sensitive_features)
        >>> model.guarantee_.gap <= 0.1
        True
    """

    __module__ = "fairbound"  # so that a pickle names the public class

    strategies: ClassVar = ("adjust",)

    def __init__(self, column: str | int, *, favorable_side: str | None = None) -> None:
        self.column = column
        self.favorable_side = favorable_side

    @property
    def is_pretrained(self) -> bool:
        return True

    def for_columns(self, schema: Schema) -> "Scores":
        """A copy that gives its column by its name and its position among the features."""
        if self.favorable_side is not None:
            check_choice("favourable side", self.favorable_side, ("high", "low"))
        names = [column.name for column in schema.columns]
        if str(self.column) in names:
            position = names.index(str(self.column))
        else:
            check_choice("score column", self.column, names if isinstance(self.column, str) else range(len(names)))
            if schema.sensitive and schema.names:
                raise ValueError("With sensitive_columns, give Scores the name of its column, and not the position.")
            given = [at for at in range(schema.width or 0) if at not in schema.sensitive]
            check_choice("score column", self.column, given)
            position = given.index(int(self.column))
        if schema.columns[position].kind not in ("number", "boolean"):
            raise ValueError(
                f"The score {names[position]!r} does not hold numbers. Convert it, or name another column."
            )
        copy = Scores(self.column, favorable_side=self.favorable_side)
        copy.found = ScoreColumn(names[position], position, -1 if self.favorable_side == "low" else 1)
        return copy

    found: ScoreColumn

    def unconstrained(self, task: Task) -> Rule:
        return Rule(self._oriented(task), np.array([1.0, 0.0]))

    def prepare(self, task: Task) -> Prepared:
        column, training = self._oriented(task), task.training
        scores = training.rows.map(column.of_block)
        scale = spread_of(training.rows, scores)[1]
        if task.population.labelled:
            curve = Curve.of(training.rows, scores, task.cells.coding, scale)
        else:  # the aim is then the highest total rank among those selected
            shares = np.linspace(0, 1, _QUANTILES)
            known, first = np.unique(score_quantiles(column, training, shares), return_index=True)
            curve = Curve(known, shares[first], scale)
        outcome, classes = CalibratedScore(column, curve), classes_of(task.cells, task.means)
        linear = LinearMemberships(outcome, training, len(classes.coding))
        memberships = tuple(linear.of(classes.member[each.cells]) for each in classes.comparisons)
        return Prepared(adjust_oracle(outcome, memberships, task.validation, classes), MODELLED)

    def _oriented(self, task: Task) -> ScoreColumn:
        """The column with its sign, which the user states or the labels show, and which the labels do not refute."""
        column, rows = self.found, task.training.rows
        mean, scale = spread_of(rows, scores := rows.map(column.of_block))
        if not scale > np.finfo(float).eps * abs(mean):
            raise ValueError(f"The score {column.name!r} is the same in every row. Name another column.")
        weight, total, squares = rows.sum(_by_label, scores, mean, task.cells.coding)
        z = np.diff(total / weight)[0] / (scale * np.sqrt((squares / weight**2).sum()))
        high, low = (argument("favorable_side", side) for side in ("high", "low"))
        if self.favorable_side is None and abs(z) < _CLEAR:
            raise ValueError(
                f"The labels do not show clearly whether a high {column.name!r} is favourable. Say which scores are, "
                f"with {high} or {low}."
            )
        if self.favorable_side is not None and z < -_CLEAR:
            raise ValueError(
                f"The {self.favorable_side} values of {column.name!r} were said to be favourable, but they go with the "
                f"unfavourable label. Correct {argument('favorable_side')} or {argument('pos_label')}."
            )
        return column if self.favorable_side else replace(column, sign=int(np.sign(z)))


def _by_label(block: Block, scores: Floats, mean: float, coding: GroupLabelCoding) -> Floats:
    """By label: the weight, the weighted sum of the centred scores, and the sum of the squared weights."""
    label = coding.favourable[block.code] * 1
    return np.array([np.bincount(label, block.weight * each, 2) for each in (1, scores - mean, block.weight)], float)


def score_quantiles(column: ScoreColumn, data: CheckedData, shares: Any) -> Floats:
    """Weighted quantiles of the score. On large data they come from evenly spaced rows."""
    values, weight = np.hstack(data.rows.gather(_thinned, column, -(-len(data) // _SAMPLED)))
    return np.quantile(values, shares, weights=weight, method="inverted_cdf")


def _thinned(block: Block, column: ScoreColumn, stride: int) -> Floats:
    return np.array([column.of_block(block)[::stride], block.weight[::stride]])
