"""From the arguments of ``fit`` and ``predict`` to checked blocks of rows."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fairbound._estimators.schema import Schema, as_table
from fairbound._learners.tables import block_slices, n_rows, take, take_rows
from fairbound._rates.columns import check_weights
from fairbound._rates.population import Population, Surveyed, survey
from fairbound._solver.blocks import Block, Blocks, Floats


class Given(NamedTuple):
    """One block of the user's arguments, as they came."""

    X: Any
    y: Any
    sensitive_features: Any
    sample_weight: Any


@dataclass(frozen=True)
class Intake:
    """Rows ready to learn from. ``positions`` says where each stood in the user's data, if they are in memory."""

    rows: Blocks[Block]
    positions: NDArray[np.intp] | None

    def weights(self, n_kinds: int) -> Floats:
        """The total weight of each kind of row."""
        return self.rows.sum(_kind_weights, n_kinds)

    def __len__(self) -> int:
        return self.rows.sum(_length)

    def is_weighted(self) -> bool:
        """Whether the rows' weights differ."""
        return len({end for ends in self.rows.gather(_weight_range) for end in ends}) > 1

    def unweighted(self) -> "Intake":
        """The same rows, each counting once."""
        return replace(self, rows=self.rows.map(_unweighted))

    def split(self, choose: Callable[[Block, np.random.Generator], Any], seed: int) -> tuple["Intake", "Intake"]:
        """The rows that ``choose`` leaves out of each block, and those it picks."""
        seeds = np.random.SeedSequence(seed).spawn(len(self.rows.parts))
        picks = self.rows.map(_choose, choose, Blocks(seeds))
        halves = []
        for side in (False, True):
            positions = None if self.positions is None else self.positions[np.concatenate(picks.parts) == side]
            halves.append(Intake(self.rows.map(_side, picks, side), positions))
        return halves[0], halves[1]


class _Opened(NamedTuple):
    X: Any
    surveyed: Surveyed
    weight: Floats
    kept: NDArray[np.intp] | None


def take_in(
    given: Given, sensitive_columns: Any, pos_label: Any, built_in: bool, owner: str
) -> tuple[Schema, Population, Intake]:
    """Check and code the arguments of ``fit``. Rows of weight 0 are dropped, as if they had not been given."""
    X = as_table(given.X, built_in or sensitive_columns is not None)
    schema = Schema.of(X, sensitive_columns, built_in)
    opened = Blocks[Given]([given._replace(X=X)]).map(_open, schema, owner)
    population = Population.of(opened.gather(_survey), pos_label)
    intake = _intake(opened, population, built_in)
    return schema, replace(population, weight=intake.weights(len(population.weight))), intake


def take_in_more(given: Given, schema: Schema, known: Population, owner: str) -> tuple[Population, Intake]:
    """Check and code further rows for a fitted model. Their groups follow the known ones, and may be missing."""
    opened = Blocks[Given]([given]).map(_open, schema, owner)
    population = known.extended(opened.gather(_survey))
    return population, _intake(opened, population, schema.checked)


def apply(function: Callable[[Any], NDArray[Any]], X: Any, schema: Schema, owner: str) -> NDArray[Any]:
    """A function of the feature columns, computed block by block so that memory does not grow with the rows."""
    X = schema.features(X, owner)
    slices = block_slices(X) if schema.checked else []
    return function(X) if len(slices) < 2 else np.concatenate([function(take(X, rows)) for rows in slices])


def _open(given: Given, schema: Schema, owner: str) -> _Opened:
    X = schema.features(given.X, owner)
    surveyed = survey(n_rows(X), given.y, schema.groups(given.X, given.sensitive_features))
    weight = check_weights(given.sample_weight, n_rows(X))
    if weight.all():
        return _Opened(X, surveyed, weight, None)
    kept = np.flatnonzero(weight)
    return _Opened(take(X, kept), surveyed.only(kept), weight[kept], kept)


def _survey(opened: _Opened) -> Any:
    return opened.surveyed.survey


def _block(opened: _Opened, population: Population) -> Block:
    return Block(opened.X, population.kinds(opened.surveyed), opened.weight)


def _intake(opened: Blocks[_Opened], population: Population, cut: bool) -> Intake:
    (whole,), kept = opened.map(_block, population).parts, opened.parts[0].kept
    slices = block_slices(whole.X) if cut else []
    blocks = [whole] if len(slices) < 2 else [take_rows(whole, rows) for rows in slices]
    return Intake(Blocks(blocks), np.arange(len(whole.kind)) if kept is None else kept)


def _kind_weights(block: Block, n_kinds: int) -> Floats:
    return np.bincount(block.kind, block.weight, n_kinds).astype(float)


def _weight_range(block: Block) -> tuple[float, ...]:
    return (block.weight.min(), block.weight.max()) if len(block.weight) else ()


def _unweighted(block: Block) -> Block:
    return replace(block, weight=check_weights(None, len(block.kind)))


def _length(block: Block) -> int:
    return len(block.kind)


def _choose(block: Block, choose: Callable[[Block, np.random.Generator], Any], seed: Any) -> NDArray[np.bool_]:
    return choose(block, np.random.default_rng(seed))


def _side(block: Block, picked: NDArray[np.bool_], side: bool) -> Block:
    return take_rows(block, np.flatnonzero(picked == side))
