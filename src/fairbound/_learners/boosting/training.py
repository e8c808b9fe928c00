"""Growing the ensembles on coded rows, in this process or on a cluster, and keeping what their oracles need."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from fairbound._data import Block, Blocks, CheckedData, Floats, take_rows
from fairbound._learners.boosting.binning import binned
from fairbound._learners.boosting.controller import BinnedRows
from fairbound._learners.boosting.distributed import Samples, on_machines
from fairbound._learners.boosting.forest import Forest
from fairbound._learners.boosting.leaf_oracle import rows_near_threshold
from fairbound._learners.boosting.loop import boost
from fairbound._learners.boosting.member import Ensemble, Split
from fairbound._learners.boosting.sampling import bounded_sample
from fairbound._learners.encoding.encoder import Layout
from fairbound._learners.learner import Task
from fairbound._learners.trees.lightgbm_text import with_leaf_counts


class Trained(NamedTuple):
    """An ensemble, the positions of its training rows near the threshold, those rows, and its validation rows."""

    ensemble: Ensemble
    chosen: NDArray[np.intp]
    near: Block
    validation: Block


def train_in_process(
    tasks: Sequence[Task], coded: Blocks[Block], layout: Layout, settings: dict[str, Any], n_trees: int
) -> tuple[Floats, Iterator[Trained]]:
    """The cost of accepting a row of each code, and an ensemble for each task. The data are binned once for all."""
    task, matrix = tasks[0], [block.X for block in coded.parts]
    masks = [np.concatenate(each.held_out.parts) for each in tasks if each.held_out]
    code, weight = task.data.code, np.concatenate([block.weight for block in coded.parts])
    tuned, scaled = np.any(masks, axis=0), weight / weight.mean()
    error = _error(task, np.bincount(code[tuned], weight[tuned], len(task.cells.coding)).astype(float))
    data = binned(matrix, code, scaled, error, layout, settings)
    rows = [(np.flatnonzero(~held), np.flatnonzero(held)) for held in masks]
    splits = [
        Split(*(BinnedRows(data.subset(each, settings), code[each], scaled[each]) for each in own)) for own in rows
    ]
    ensembles = boost(settings, n_trees, splits, task.bound, task.system, error)

    def trained(ensemble: Ensemble, own: tuple[NDArray[np.intp], NDArray[np.intp]]) -> Trained:
        chosen = rows_near_threshold(ensemble)
        blocks = (Block(_taken(matrix, each), code[each], weight[each]) for each in (own[0][chosen], own[1]))
        return Trained(ensemble, chosen, *blocks)

    return error, map(trained, ensembles, rows)


def train_on_cluster(
    tasks: Sequence[Task], coded: Blocks[Block], layout: Layout, settings: dict[str, Any], n_trees: int
) -> tuple[Floats, Iterator[Trained]]:
    """The same where the rows are. The trees learn from every training row, and only samples come to this process."""
    task, n_codes = tasks[0], len(tasks[0].cells.coding)
    sides = [replace(each, data=CheckedData(coded, None)) for each in tasks]
    training = [each.training for each in sides]
    error = _error(task, np.sum([each.validation.weights(n_codes) for each in sides], axis=0))
    unit = float(task.data.totals.weights.sum()) / len(task.data)
    seed = task.seed + 3  # the validation set and the folds are drawn with the seeds before this one
    samples = [
        Samples(bounded_sample(own, n_codes, seed), bounded_sample(each.validation, n_codes, seed, 1 / len(tasks)))
        for own, each in zip(training, sides, strict=True)
    ]
    splits = [Split(*(BinnedRows(None, each.code, each.weight / unit) for each in own)) for own in samples]
    with on_machines(training, samples, layout, unit) as new_member:
        ensembles = boost(settings, n_trees, splits, task.bound, task.system, error, new_member)

    def trained(ensemble: Ensemble, own: Samples, data: CheckedData) -> Trained:
        chosen, ensemble = rows_near_threshold(ensemble), _recounted(ensemble, data, layout)
        return Trained(ensemble, chosen, take_rows(own.training, chosen), own.validation)

    return error, map(trained, ensembles, samples, training)


def _recounted(ensemble: Ensemble, training: CheckedData, layout: Layout) -> Ensemble:
    """Distributed training estimates the rows in each leaf from their curvature. Reasons need the true numbers."""
    forest = Forest(ensemble.text, layout)
    counts = np.split(training.rows.sum(_leaf_counts, forest), forest.starts[1:-1])
    return ensemble._replace(text=with_leaf_counts(ensemble.text, counts))


def _leaf_counts(block: Block, forest: Forest) -> NDArray[np.intp]:
    return forest.leaf_counts(block.X)


def _error(task: Task, weight: Floats) -> Floats:
    """By code, the cost of accepting a row, which is about 1 or -1. ``weight`` is that of the validation rows."""
    return task.error_costs(task.means._replace(weight=weight)) * weight.sum()


def _taken(blocks: list[Any], rows: NDArray[np.intp]) -> Any:
    """Some rows, in rising order, of a matrix in blocks."""
    starts = np.cumsum([0, *(block.shape[0] for block in blocks)])
    shares = np.split(rows, np.searchsorted(rows, starts[1:-1]))
    parts = [block[own - start] for block, own, start in zip(blocks, shares, starts, strict=False)]
    return sparse.vstack(parts, format="csr") if sparse.issparse(parts[0]) else np.vstack(parts)
