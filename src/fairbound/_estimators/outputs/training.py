"""Deciding which rows train the two models and which tune the correction, and training those models."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from fairbound._base import FairnessError, argument
from fairbound._data import CheckedData, Population
from fairbound._estimators.outputs.built_in import UnconstrainedTrees, column, fit_convex
from fairbound._estimators.outputs.guarantee import OutputBound
from fairbound._estimators.outputs.outside import fit_outside
from fairbound._estimators.outputs.rule import BaseModels, FoldModels, Outputs, mean_of
from fairbound._estimators.outputs.tuning import AmountRows, ClassRows, Rows
from fairbound._estimators.problem import FitInput
from fairbound._estimators.searches import N_FOLDS
from fairbound._estimators.splits import stratified_folds
from fairbound._learners import Boosted, ConvexLearner, Mask, Scores
from fairbound._rates import Criterion
from fairbound._rates.new_data.margin import USUAL_Z

_MEMORISED = 0.8  # a lower error on all the rows, as a share of that out of fold, makes the forecast unreliable
_AMPLE = 0.4  # a quarter of the rows is enough to tune on if their margin takes at most this share of the bound


class Trained(NamedTuple):
    """Both models, and the data to tune their correction on, also as `Rows`."""

    models: BaseModels | FoldModels
    data: CheckedData
    rows: Rows


def trained_on(given: FitInput, data: CheckedData) -> Iterator[Trained]:
    """The models to use. Cross-fitted ones are left out if they memorise their rows, and are followed by one fold's."""
    (problem, _, population, _, validation), learner = given, given.problem.learner

    def tuned_on(models: BaseModels | FoldModels, own: CheckedData, outputs: Outputs | None = None) -> Trained:
        rows = rows_of(outputs or outputs_of(models, own), problem.criterion, population, own)
        _check_defined(rows, population)
        return Trained(models, own, rows)

    if isinstance(learner, Scores):
        raise ValueError("Scores is for two classes. Give the fitted model itself, wrapped in FrozenEstimator.")
    if isinstance(learner, ConvexLearner):
        models, out_of_fold = fit_convex(learner, population, data, problem.seed, cross_validate=validation is None)
        found = tuned_on(models, validation or data)
        yield found._replace(rows=replace(found.rows, out_of_fold=out_of_fold))
        return
    if validation is not None:
        yield tuned_on(_fitted(given, data, [data.rows.map(lambda block: np.zeros(len(block), bool))])[0], validation)
        return
    # A frozen estimator needs no rows, so only the model of the groups shares them with the tuning.
    n_folds = 2 if not learner.needs_validation else 4 if _is_ample(given, data) else N_FOLDS
    folds = stratified_folds(population, data, n_folds, problem.seed)[: N_FOLDS if n_folds == N_FOLDS else 1]
    masks = [np.concatenate(each.parts) for each in folds]
    if any(each.all() for each in masks) or not masks[0].any():
        raise ValueError("There are too few people to hold some of them out. Give more rows, or use Linear.")
    members = _fitted(given, data, folds)
    if len(members) > 1:
        by_fold = [outputs_of(each, data) for each in members]
        fold, everyone = np.argmax(masks, axis=0), np.arange(len(data))
        base, groups = (np.stack(each)[fold, everyone] for each in zip(*by_fold, strict=True))
        found = tuned_on(FoldModels(tuple(members)), data, mean_of(by_fold))
        rows, free = replace(found.rows, out_of_fold=(base, groups), by_fold=by_fold), next(found.rows.starts())
        unseen, *seen = (rows.error(free.decisions(*each)) for each in [(base, groups), *by_fold])
        if np.mean(seen) >= _MEMORISED * unseen:
            yield found._replace(rows=rows)
    yield tuned_on(members[0], data.side(folds[0], True))


def outputs_of(models: BaseModels | FoldModels, data: CheckedData) -> Outputs:
    """By the code that ``predict`` runs."""
    outputs = (models.outputs(block.X) for block in data.rows.parts if len(block))
    base, groups = map(np.vstack, zip(*outputs, strict=True))
    return base, groups


def rows_of(outputs: Outputs, criterion: Criterion, population: Population, data: CheckedData) -> Rows:
    target, weight, person = (column(data, name) for name in ("gain", "weight", "person"))
    assert isinstance(criterion.bound, OutputBound)
    kind, cells = ClassRows if population.classes else AmountRows, criterion.cells(population.groups)
    return kind(cells, criterion.bound, *outputs, population.coding.group[data.code], target, weight, person)


def _fitted(given: FitInput, data: CheckedData, held_out: list[Mask]) -> list[BaseModels]:
    """For each mask, the models that are trained on the other rows."""
    learner, population, seed = given.problem.learner, given.population, given.problem.seed
    if isinstance(learner, Boosted):
        chosen = [~np.concatenate(each.parts) for each in held_out]
        return UnconstrainedTrees(**learner.get_params()).fit_models(population, data, chosen, seed)
    sides = ((data.side(each, False), given.validation or data.side(each, True)) for each in held_out)
    return [fit_outside(learner.estimator, population, *each, seed, len(held_out) > 1) for each in sides]


def _is_ample(given: FitInput, data: CheckedData) -> bool:
    """Whether a quarter of the rows leaves most of the bound to the two smallest groups, for a typical model."""
    problem, population, bound = given.problem, given.population, given.problem.bound
    assert isinstance(bound, OutputBound)
    sizes = problem.criterion.cells(population.groups).within @ data.unweighted().weights(len(population.coding)) / 4
    n_classes = max(len(population.classes), 1)
    sizes /= n_classes if problem.criterion.needs_labels else 1
    margin = USUAL_Z * np.sum(np.sort(sizes.clip(1))[:2] ** -0.5)  # in standard deviations of one row
    rooms = [
        2 * bound.max_gap if bound.bounds_rates and bound.max_gap is not None else np.inf,
        2 * (1 - bound.min_ratio) / n_classes if bound.min_ratio else np.inf,
        bound.max_mean_gap / (column(data, "gain").std() or 1) if bound.max_mean_gap else np.inf,
    ]
    return not problem.margin or margin <= _AMPLE * min(rooms)


def _check_defined(rows: Rows, population: Population) -> None:
    for output, cell in np.argwhere(rows.totals == 0)[:1]:
        name = [name for each in rows.cells.comparisons for name in each.names][cell]
        which = f" with the label {population.classes[output]!r}" if rows.totals[:, cell].any() else ""
        raise FairnessError(
            f"The rate is undefined for {name!r}: it has no rows{which} among those that tune the bound, so no bound "
            f"on it can hold. Add rows, merge the group or leave it out with {argument('min_group_size')}"
            f"{', merge the class, or use demographic parity' * bool(which)}."
        )
