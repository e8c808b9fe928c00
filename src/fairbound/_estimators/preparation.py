"""Setting up the search for any learner: which rows train it, which the bound is counted on, and the prices."""

import warnings
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from fairbound._base import announce
from fairbound._data import Block, Floats, Intake, Population
from fairbound._learners import (
    Family,
    Learner,
    Predictor,
    RefitFamily,
    Trainer,
    has_frozen_predictor,
    is_frozen,
    prepare_adjust,
)
from fairbound._rates import Cells

HELD_OUT_SHARE = 0.25
SMALL_GROUP = 30

_BLIND = "Predicting does not ask for the attribute, but a feature that stands in for it is used like any other."
_STEERED = f"The sensitive attribute was used in training, to count the groups' rates and weight the rows. {_BLIND}"
_MODELLED = (
    "The sensitive attribute was used in training, to count the groups' rates and to fit a model of group "
    f"membership from the features. That model is part of this one, and so of every decision. {_BLIND}"
)


@dataclass(frozen=True)
class Prepared:
    """A learner ready for the search, and the rows on which its bound is counted."""

    family: Family
    counted: Intake
    counted_on: Literal["training", "held_out"]
    sensitive_use: str


def prepare(estimator: Any, strategy: str, intake: Intake, population: Population, cells: Cells, seed: int) -> Prepared:
    """Flexible learners are far fairer on their own training rows than on new ones, so an outside
    estimator's bound is counted on rows held out from it."""
    announce("Training")
    if isinstance(estimator, Learner):
        return Prepared(estimator._prepare(intake.rows, seed, intake.positions), intake, "training", _STEERED)
    order = np.array([1 - population.favourable, population.favourable])  # unfavourable first
    labels, frozen = population.class_array[order], is_frozen(estimator)
    fixed = frozen or has_frozen_predictor(estimator)
    if fixed and strategy == "refit":
        raise ValueError(
            "A frozen estimator cannot be trained again, alone or inside another. Use strategy='adjust', or give it "
            "unfrozen."
        )
    fitting, counted = (intake, intake) if frozen else intake.split(partial(by_kind, HELD_OUT_SHARE), seed)
    (training,), (held_out,) = fitting.rows.parts, counted.rows.parts

    if len(np.unique(training.kind % 2)) < 2:
        raise ValueError(
            "Once a quarter of the rows is held out, only one class is left to train the estimator on. "
            "Give more rows of the rarer label, or use Linear, which needs no held-out rows."
        )

    coded = labels.dtype.kind == "i" and np.array_equal(labels, order)
    learn = Trainer(estimator, [labels] if fixed or coded else [labels, order], seed)
    outcome = Predictor.of(estimator, labels.tolist()) if frozen else learn(training, training.kind % 2 == 1)
    adjust = prepare_adjust(outcome, None if fixed else learn, training, held_out, cells, fitting.positions)
    if strategy == "refit":
        return Prepared(RefitFamily(learn, training, held_out, adjust), counted, "held_out", _STEERED)
    return Prepared(adjust, counted, "held_out", _MODELLED)


def by_kind(share: float, block: Block, rng: np.random.Generator) -> NDArray[np.bool_]:
    """Pick a share of each kind of row, rounded up, so that every cell is among the picked."""
    order = np.lexsort((rng.random(len(block.kind)), block.kind))
    sizes = np.bincount(block.kind)
    rank = np.empty(len(order), dtype=np.intp)
    rank[order] = np.arange(len(order)) - np.repeat(np.cumsum(sizes) - sizes, sizes)
    return rank < np.ceil(share * sizes)[block.kind]


def at_random(share: float, block: Block, rng: np.random.Generator) -> NDArray[np.bool_]:
    """Pick a share of the rows without looking at them."""
    return rng.permutation(len(block.kind)) < round(share * len(block.kind))


def prices(weight: Floats, costs: tuple[float, float], balanced: bool) -> Floats:
    """Each kind's price for a wrong decision, scaled so that getting every row wrong costs 1."""
    by_label = weight.reshape(-1, 2).sum(axis=0)
    price = np.tile(np.array(costs) / (np.where(by_label > 0, by_label, 1) if balanced else 1), len(weight) // 2)
    return price / (price @ weight)


def check_cells(prepared: Prepared, population: Population, cells: Cells) -> Floats:
    """Refuse empty cells and warn of small ones, among the rows counted. Returns each kind's weight there."""
    weight = prepared.counted.weights(len(population.weight))
    cells.check(weight, " among those left to learn from")
    sizes = np.maximum(cells.member @ weight, cells.member @ prepared.counted.rows.sum(_kind_counts, len(weight)))
    if len(small := np.flatnonzero(sizes < SMALL_GROUP)):
        names = ", ".join(f"{cells.describe(cell)} has {sizes[cell]:.0f}" for cell in small[:20])
        message = (
            f"Too few {prepared.counted_on.replace('_', '-')} rows to learn a group's rate from (under {SMALL_GROUP}): "
            f"{names}{f' and {len(small) - 20} more' * (len(small) > 20)}. The bound will hold on these rows, at some "
            "cost in accuracy, but says little about other members of those groups. Consider merging them."
        )
        warnings.warn(message, UserWarning, stacklevel=4)
    return weight


def _kind_counts(block: Block, n_kinds: int) -> NDArray[np.intp]:
    return np.bincount(block.kind, minlength=n_kinds)
