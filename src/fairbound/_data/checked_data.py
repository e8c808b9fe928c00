"""From the arguments of ``fit`` and ``predict`` to checked blocks of rows."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fairbound._data.backends.blocks import Block, Blocks, Floats
from fairbound._data.backends.dask_detection import is_dask, refuse_dask
from fairbound._data.backends.partitions import is_partitioned, lazily, over_rows, stand_in
from fairbound._data.columns import as_floats, check_weights, name_of, single_column
from fairbound._data.features.exact_copies import Copies
from fairbound._data.features.frames import block_slices, n_rows, take, take_rows
from fairbound._data.features.schema import Schema, as_table
from fairbound._data.labels import Target
from fairbound._data.population import Population
from fairbound._data.survey import FitArguments, Survey, Surveyed, check_known_in_memory, merge_surveys, survey_rows
from fairbound._data.totals import Totals

_OUTSIDE = "An outside estimator"


class SetAside(NamedTuple):
    """In place of certification rows: which of the rows given were drawn for that before the table was read."""

    chosen: Any


@dataclass(frozen=True)
class CheckedData:
    """Rows ready to learn from. ``positions`` says where each stood in the user's data, if they are in memory,
    and ``dropped`` counts the rows of weight 0 that were left out."""

    rows: Blocks[Block]
    positions: NDArray[np.intp] | None
    dropped: int = 0

    @cached_property
    def totals(self) -> Totals:
        return Totals.of(self.rows)

    def weights(self, n_codes: int) -> Floats:
        """The total weight of each code. A row whose group is estimated is shared out by its chances."""
        return np.pad(self.totals.weights, (0, n_codes - len(self.totals.weights)))

    def __len__(self) -> int:
        return sum(self.totals.sizes)

    @property
    def code(self) -> NDArray[np.intp]:
        """Each row's code, brought into this process."""
        return np.concatenate(self.rows.gather(attrgetter("code")))

    def is_weighted(self) -> bool:
        """Whether the rows' weights differ."""
        return self.dropped > 0 or bool(self.totals.extremes[0] < self.totals.extremes[1])

    def unweighted(self) -> "CheckedData":
        """The same rows, each counting once."""
        return self if self.totals.extremes == (1, 1) else replace(self, rows=self.rows.map(_unweighted))

    def split(
        self, choose: Callable[[Block, np.random.Generator], Any], seed: int
    ) -> tuple["CheckedData", "CheckedData"]:
        """The rows that ``choose`` leaves out of each block, and those it picks."""
        return self.divide(self.pick(choose, seed))

    def pick(self, choose: Callable[[Block, np.random.Generator], Any], seed: int) -> Blocks[NDArray[np.bool_]]:
        """Each block's mask of the rows that ``choose`` picks."""
        return self.rows.map(_choose, choose, Blocks(np.random.SeedSequence(seed).spawn(len(self.rows.parts))))

    def divide(self, picks: Any) -> tuple["CheckedData", "CheckedData"]:
        """The rows that are not picked, and those that are, by a mask of all the rows or of each block."""
        if not isinstance(picks, Blocks):
            picks = Blocks(np.split(picks, np.cumsum(self.totals.sizes)[:-1]))
        return self.side(picks, False), self.side(picks, True)

    def side(self, picks: Blocks[NDArray[np.bool_]], picked: bool) -> "CheckedData":
        """The rows that are picked, or the others."""
        positions = None if self.positions is None else self.positions[np.concatenate(picks.parts) == picked]
        return CheckedData(self.rows.map(_side, picks, picked), positions)


class _Opened(NamedTuple):
    schema: Schema
    X: Any
    surveyed: Surveyed
    weight: Floats
    kept: NDArray[np.intp] | None
    dropped: int = 0


def check_data(
    given: FitArguments,
    sensitive_columns: Any = None,
    pos_label: Any = None,
    checked: bool = False,
    keep_unknown: bool = False,
    target: Target = "binary",
) -> tuple[Schema, Population, CheckedData]:
    """Check and code the arguments of ``fit``. Rows of weight 0 are dropped, as if they had not been given."""
    if not checked:
        refuse_dask(_OUTSIDE, *given)
    check_known_in_memory(
        given.sensitive_features if sensitive_columns is None else (), given.group_probabilities, *given
    )
    given = _with_amounts(given) if target == "amount" else given
    opened = over_rows(partial(_open_first, sensitive_columns, checked), given._asdict())
    opened = opened.map(_with_repeats) if given.person_id is None else opened
    schema, found, dropped = opened.fold(_merge, _findings)
    population = Population.of(found, pos_label, keep_unknown, target)
    intake = _checked(opened, population, given, checked, dropped)
    if checked:
        schema = schema.described(intake.rows.only(np.flatnonzero(intake.totals.sizes)))
    weight = intake.weights(len(population.weight))
    population.check_groups_are_not_labels(weight * len(intake) / weight.sum())
    named = population.groups.names if population.estimated else population.groups.columns
    named = [*named, name_of(given.sensitive_features) or ""] if population.partly_known else named
    read = dict.fromkeys([*(name for name in schema.names or () if name in named), *(found.copies.of_groups or ())])
    return schema, replace(population, weight=weight, read_columns=tuple(read)), intake


def check_more_data(given: FitArguments, schema: Schema, known: Population) -> tuple[Population, CheckedData]:
    """Check and code further rows for a fitted model. Their groups follow the known ones, and may be missing."""
    if not schema.checked:
        refuse_dask(_OUTSIDE, *given)
    check_known_in_memory(schema.sensitive or given.sensitive_features, given.group_probabilities, *given)
    if not known.is_binary and any(each is not None for each in (given.gain, given.strata, given.group_probabilities)):
        raise ValueError("gain, strata and group_probabilities are for models with two classes. Leave them out.")
    given = given if known.classes else _with_amounts(given)
    opened = over_rows(partial(_open, schema), given._asdict())
    opened = opened.map(_with_repeats) if given.person_id is None else opened
    _, found, dropped = opened.fold(_merge, _findings)
    population = known.extended(found)
    return population, _checked(opened, population, given, schema.checked, dropped)


def apply(function: Callable[[Any], NDArray[Any]], X: Any, schema: Schema, empty: NDArray[Any]) -> NDArray[Any]:
    """A function of the feature columns, computed block by block so that memory does not grow with the rows.

    Dask input gives a lazy Dask array. ``empty`` is the function's result for no rows.
    """
    if schema.checked and is_dask(X):
        schema.select(stand_in(X))  # wrong columns are refused now, and not when the result is computed
        return lazily(partial(apply, function, schema=schema, empty=empty), X, empty)
    refuse_dask(_OUTSIDE, X)
    X = schema.features(X)
    slices = block_slices(X) if schema.checked else []
    return function(X) if len(slices) < 2 else np.concatenate([function(take(X, rows)) for rows in slices])


def _with_amounts(given: FitArguments) -> FitArguments:
    """With the amounts in ``y`` moved to ``gain``, which follows the rows through splits, and one label for all."""
    refuse_dask("Regression", *given)
    _check_label(given.y)
    try:
        amounts = as_floats(single_column(given.y, "y")).astype(float, copy=False)
    except (TypeError, ValueError) as error:
        raise ValueError(f"y must be one column of numbers ({error}). For labels, use FairClassifier.") from error
    if bad := np.count_nonzero(~np.isfinite(amounts)):
        raise ValueError(f"y is NaN or infinity in {bad:,} rows. Give each an amount, or drop those rows.")
    if len(amounts) == 1:
        raise ValueError("There is only 1 sample, so there is nothing to compare. Give more rows.")
    return given._replace(y=np.ones(len(amounts), np.int8), gain=amounts)


def _open_first(sensitive_columns: Any, checked: bool, X: Any, *others: Any) -> _Opened:
    X = as_table(X, checked or sensitive_columns is not None)
    opened = _open(Schema.of(X, sensitive_columns, checked), X, *others)
    found, label, group, *_ = opened.surveyed
    views = [] if found.estimated else found.groups.views(crossed=False)
    copies = Copies.of(opened.X, label, [found.groups.project(columns)[1][group] for columns in views])
    return opened._replace(surveyed=opened.surveyed._replace(survey=found._replace(copies=copies)))


def _open(schema: Schema, *arguments: Any) -> _Opened:
    given = FitArguments(*arguments)
    X = schema.features(given.X)
    weight = check_weights(given.sample_weight, n_rows(X))
    kept = None if weight.all() else np.flatnonzero(weight)
    given = given._replace(sensitive_features=schema.groups(given.X, given.sensitive_features))
    _check_given(given)
    surveyed = survey_rows(given, n_rows(X))
    dropped = 0 if kept is None else len(weight) - len(kept)
    if kept is not None:
        X, surveyed, weight = take(X, kept), surveyed.only(kept), weight[kept]
    return _Opened(schema, X, surveyed.corrected(numbers=[weight, surveyed.details.gain], X=X), weight, kept, dropped)


def _with_repeats(opened: _Opened) -> _Opened:
    found = opened.surveyed.survey._replace(repeats=opened.surveyed.repeats_in(opened.X))
    return opened._replace(surveyed=opened.surveyed._replace(survey=found))


def _check_label(y: Any) -> None:
    """These messages are those that scikit-learn expects."""
    if y is None:
        raise ValueError("fit requires y to be passed, but the target y is None. Give each row's true label.")
    if getattr(y, "shape", ())[1:] == (1,):
        from sklearn.exceptions import DataConversionWarning

        message = "A column-vector y was passed when a 1d array was expected. Give y as one column."
        warnings.warn(message, DataConversionWarning, stacklevel=5)


def _check_given(given: FitArguments) -> None:
    """Training needs the labels and the groups."""
    _check_label(given.y)
    if given.sensitive_features is None and given.group_probabilities is None:
        raise ValueError(
            "Each row's group is needed: pass sensitive_features. In a Pipeline, pass it as "
            "<step name>__sensitive_features, or bare after sklearn.set_config(enable_metadata_routing=True)."
        )


def _findings(opened: _Opened) -> tuple[Schema, Survey, int]:
    return opened.schema, opened.surveyed.survey, opened.dropped


def _merge(findings: list[tuple[Schema, Survey, int]]) -> tuple[Schema, Survey, int]:
    schemas, surveys, dropped = zip(*findings, strict=True)
    if len(set(schemas)) > 1:
        raise ValueError("The partitions of X differ in their columns. Give each the same columns, in the same order.")
    return schemas[0], merge_surveys(surveys), sum(dropped)


def _block(opened: _Opened, population: Population) -> Block:
    code, details = population.code(opened.surveyed)
    return Block(opened.X, code, opened.weight, details=details)


def _checked(
    opened: Blocks[_Opened], population: Population, given: FitArguments, cut: bool, dropped: int
) -> CheckedData:
    if is_partitioned(*given):
        return CheckedData(opened.map(_block, population), None, dropped)
    (whole,), kept = opened.map(_block, population).parts, opened.parts[0].kept
    slices = block_slices(whole.X) if cut else []
    blocks = [whole] if len(slices) < 2 else [take_rows(whole, rows) for rows in slices]
    return CheckedData(Blocks(blocks), np.arange(len(whole.code)) if kept is None else kept, dropped)


def _unweighted(block: Block) -> Block:
    return replace(block, weight=check_weights(None, len(block.code)))


def _choose(block: Block, choose: Callable[[Block, np.random.Generator], Any], seed: Any) -> NDArray[np.bool_]:
    return choose(block, np.random.default_rng(seed))


def _side(block: Block, picked: NDArray[np.bool_], side: bool) -> Block:
    return take_rows(block, np.flatnonzero(picked == side))


def by_code(shares: Floats | float, block: Block, rng: np.random.Generator) -> NDArray[np.bool_]:
    """Pick a share of each code, or each code's own, rounded up, so that every cell is among the picked."""
    order = np.lexsort((rng.random(len(block.code)), block.code))
    sizes = np.bincount(block.code, minlength=np.size(shares))
    rank = np.empty(len(order), dtype=np.intp)
    rank[order] = np.arange(len(order)) - np.repeat(np.cumsum(sizes) - sizes, sizes)
    return rank < np.ceil(shares * sizes)[block.code]


def at_random(share: float, block: Block, rng: np.random.Generator) -> NDArray[np.bool_]:
    """Pick a share of the rows without looking at them."""
    return rng.permutation(len(block.code)) < round(share * len(block.code))
