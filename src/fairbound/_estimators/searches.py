"""Deciding which rows train the learner and which tune its bound, and setting up the search on them."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple, cast

import numpy as np

from fairbound._base import announce
from fairbound._data import Blocks, CheckedData, Population, refuse_dask
from fairbound._estimators.problem import Problem
from fairbound._estimators.splits import VALIDATION_SHARE, stratified_folds, validation_split
from fairbound._learners import CrossFittedOracle, FixedFeaturesOracle, Mask, Prepared, Task
from fairbound._rates import Margin
from fairbound._search import Search

N_FOLDS = 3  # each model then trains on two thirds of the rows, and all of them together on twice the data
_AMPLE = 0.25  # a validation set is large enough if its margin takes at most this share of the bound
_MOST_VALUES, _FEWEST_RATES = 10_000_000, 20  # rows times rates, beyond which cross-fitting is too slow
_FEWEST_ROWS = 15  # independent ones, of any label or rate, so that every fold has some


class PreparedSearch(NamedTuple):
    """A search, and how its learner uses the sensitive attribute."""

    search: Search
    sensitive_use: str


def searches_on(
    problem: Problem,
    population: Population,
    data: CheckedData,
    validation: CheckedData | None = None,
    tightest: float = 1,
) -> Iterator[PreparedSearch]:
    """The search to use, and after a cross-fitted one, another in case that one `needs_held_out_rows`.

    ``validation`` is the user's own validation set. ``tightest`` is the least share of the bound that will mostly be
    asked for, before any margin.
    """
    data = data if validation else _collected_if_small(data)
    bound, tuning = problem.bound.tightened(tightest), validation or data
    assumed = (
        problem.assumed_estimates(population, tuning) if problem.margin and problem.learner.needs_validation else None
    )

    def margin_with(share: float) -> Margin | None:
        """The margin that this share of the rows calls for."""
        return Margin(bound, assumed.with_sizes(share * assumed.sizes)) if assumed else None

    announce("Training")
    held_out_margin = margin_with(VALIDATION_SHARE)
    if validation is not None:
        task = problem.task(population, *_joined(data, validation), tightest, margin_with(1))
    elif held_out_margin and _should_cross_fit(problem, population, data, held_out_margin):
        yield from _cross_fitted(problem, problem.task(population, data, None, tightest, margin_with(1)), data)
        return
    else:
        held_out = validation_split(problem.learner, population, data, problem.seed)
        task = problem.task(population, data, held_out, tightest, held_out_margin)
    yield _prepared(problem, task, problem.learner.prepare(task))


def _collected_if_small(data: CheckedData) -> CheckedData:
    """A small Dask data set is read once, and the search then runs in this process."""
    if (rows := data.rows.collected_if_small(len(data))) is data.rows:
        return data
    return replace(data, rows=rows.only(np.flatnonzero(data.totals.sizes)))


def _should_cross_fit(problem: Problem, population: Population, data: CheckedData, held_out: Margin) -> bool:
    """``held_out`` is the margin that a single validation set would need."""
    sizes = held_out.estimates.sizes / VALIDATION_SHARE
    by_label = population.coding.by_group(data.unweighted().weights(len(population.coding))).sum(axis=0)
    return bool(
        problem.learner.can_cross_fit
        and not problem.bound.is_vacuous
        and held_out.z > _AMPLE * held_out.z_at_whole_bound()[0]
        and len(data) * max(sizes.size, _FEWEST_RATES) <= _MOST_VALUES
        and min(sizes.min(), by_label.min()) >= _FEWEST_ROWS
    )


def _cross_fitted(problem: Problem, task: Task, data: CheckedData) -> Iterator[PreparedSearch]:
    """The search on all the folds, and then that with the first fold's model alone, which is already trained."""
    masks = stratified_folds(task.population, data, N_FOLDS, problem.seed)
    folds = [replace(task, held_out=each) for each in masks]
    members, features = problem.learner.cross_fit(folds)
    oracles = [cast(FixedFeaturesOracle, each.oracle) for each in members]
    oracle = CrossFittedOracle(oracles, features, task.data.rows)
    yield _prepared(problem, task, replace(members[0], oracle=oracle))
    yield _prepared(problem, folds[0], members[0])


def _prepared(problem: Problem, task: Task, prepared: Prepared) -> PreparedSearch:
    return PreparedSearch(problem.search(task, prepared), prepared.sensitive_use)


def _joined(data: CheckedData, validation: CheckedData) -> tuple[CheckedData, Mask]:
    """The blocks of both data sets, and which rows are the validation set."""
    refuse_dask("validation", spread=data.positions is None or validation.positions is None)
    rows = Blocks[object]([*data.rows.parts, *validation.rows.parts])
    held_out = [np.full(len(block), at >= len(data.rows.parts)) for at, block in enumerate(rows.parts)]
    return CheckedData(Blocks(rows.parts), np.arange(len(data) + len(validation))), Blocks(held_out)
