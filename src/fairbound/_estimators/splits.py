"""Every split of the data that training makes: at random, into a validation set, and into folds.

If the rows have a ``person_id``, people are drawn in place of rows, so that a person's rows stay together.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import pairwise
from operator import attrgetter

import numpy as np
from numpy.typing import NDArray

from fairbound._data import Block, CheckedData, Floats, Population, at_random, by_code
from fairbound._learners import Learner, Mask

VALIDATION_SHARE = 0.25  # enough rows to enforce a bound on, while the estimator loses little by their absence
_RARE_ROWS, _RARE_PART = 400, 0.02  # a rare group has fewer rows, and with all rarer ones at most this part of them
_RARE_SHARE = 2 / 3  # held out of a rare group; the rest still shows what its members look like


def random_split(data: CheckedData, share: float, seed: int) -> tuple[CheckedData, CheckedData]:
    """The rest, and a share of the rows drawn without looking at them. A certificate needs such a draw."""
    return data.split(partial(_by_person, partial(at_random, share), share, seed), seed)


def validation_split(learner: Learner, population: Population, data: CheckedData, seed: int) -> Mask | None:
    """The rows on which to enforce the bound without training on them. None if the learner needs no such rows.

    More of a rare group's rows are held out: the estimator hardly misses them, and the group's rate is less noisy.
    """
    if not learner.needs_validation:
        return None
    coding = population.coding
    sizes = data.rows.sum(_sizes, True, len(coding))
    rows = coding.by_group(sizes).sum(axis=1)
    rare = (rows < _RARE_ROWS) & ((rows[None] <= rows[:, None]) @ rows <= _RARE_PART * rows.sum())
    shares = np.where(rare & (not population.estimated), _RARE_SHARE, VALIDATION_SHARE)[coding.group]
    held_out = _stratified(population, data, shares, seed)
    held_out_sizes = data.rows.sum(_sizes, held_out, len(coding))
    if held_out_sizes.sum() in (0, sizes.sum()):
        raise ValueError(
            "There are too few people to hold some of them out. Give more people's rows, or use Linear, which needs "
            "no validation set."
        )
    if not coding.by_group(sizes - held_out_sizes).sum(axis=0).all():
        raise ValueError(
            "Once a quarter of the rows is held out, only one class is left to train the estimator on. "
            "Give more rows of the rarer label, or use Linear, which needs no validation set."
        )
    return held_out


def stratified_folds(population: Population, data: CheckedData, n_folds: int, seed: int) -> list[Mask]:
    """Folds that hold each row once, and equal shares of every group, label and stratum."""
    # With one seed, a larger share includes all the rows of a smaller one. That seed must therefore differ from the
    # validation split's, or the first fold would contain the whole validation set.
    shares = np.outer(np.linspace(0, 1, n_folds + 1), np.ones(len(population.coding)))
    nested = [_stratified(population, data, each, seed + 1) for each in shares]
    return [larger.map(np.not_equal, smaller) for smaller, larger in pairwise(nested)]


def _stratified(population: Population, data: CheckedData, shares: Floats, seed: int) -> Mask:
    """Draw each group-label code's share of its rows, in every stratum."""
    by_stratum = replace(data, rows=data.rows.map(_coded_by_stratum, len(shares)))
    choose = partial(by_code, np.tile(shares, len(population.coding.strata) or 1))
    return by_stratum.pick(partial(_by_person, choose, shares.min(), seed + 1), seed)


def one_row_each(data: CheckedData, seed: int) -> CheckedData:
    """Independent rows, drawn from data in memory that hold several for each person.

    The person with the most rows, M, is left out. Anyone else, with m rows, is kept with the probability ``m / M``, and
    one of those rows is drawn at random. This is rejection sampling, so the result is an exact sample of the rows of
    the population's people who have no more rows than the first one.
    """
    rng = np.random.default_rng(seed)
    _, person, sizes = np.unique(people_of(data), return_inverse=True, return_counts=True)
    largest = np.argmax(sizes + rng.random(len(sizes)))  # ties are broken at random
    drawn = rng.integers(sizes[largest], size=len(sizes))  # a place that may lie past the person's last row
    drawn[largest] = sizes[largest]
    kept = np.zeros(len(person), dtype=bool)
    kept[np.argsort(person, kind="stable")[(np.cumsum(sizes) - sizes + drawn)[drawn < sizes]]] = True
    return data.divide(kept)[1]


def people_of(data: CheckedData) -> NDArray[np.int64]:
    """Each row's person."""
    return np.concatenate(data.rows.gather(attrgetter("details.person")))


def _by_person(
    otherwise: Callable[[Block, np.random.Generator], NDArray[np.bool_]],
    share: float,
    seed: int,
    block: Block,
    rng: np.random.Generator,
) -> NDArray[np.bool_]:
    """Pick a share of the people, the same in every block. The identifiers are already hashes."""
    if block.details.person is None:
        return otherwise(block, rng)
    factor = np.random.default_rng(seed).integers(2**64, dtype=np.uint64) | np.uint64(1)
    return (block.details.person.view(np.uint64) * factor >> np.uint64(11)) < share * 2.0**53


def _coded_by_stratum(block: Block, n_codes: int) -> Block:
    stratum = block.details.stratum
    return block if stratum is None else replace(block, code=block.code + n_codes * stratum)


def _sizes(block: Block, chosen: NDArray[np.bool_] | bool, n_codes: int) -> NDArray[np.intp]:
    return np.bincount(block.code[np.broadcast_to(chosen, len(block))], minlength=n_codes)
