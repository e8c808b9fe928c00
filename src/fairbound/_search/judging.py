"""Judging: finished models predict the user's own rows, and are counted."""

from collections.abc import Sequence
from functools import reduce
from itertools import groupby
from typing import NamedTuple

import numpy as np

from fairbound._data import Block, Blocks, Floats, Kinds, add
from fairbound._learners import Rule
from fairbound._rates import Bound, Cells, Counts


class Judged(NamedTuple):
    """A finished model, the counts at its own cut-off and at each tier's, and its score nearest to any of them."""

    rule: Rule
    counts: tuple[Counts, ...]
    margin: float

    @property
    def counted(self) -> Counts:
        return self.counts[0]

    @property
    def tally(self) -> Counts:
        return self.counts[0]


class Recount(NamedTuple):
    """The user's own rows on which a bound is counted, with their kinds and cells by group.

    If they are ``detailed``, the search's own kinds are finer.
    """

    rows: Blocks[Block]
    kinds: Kinds
    cells: Cells
    detailed: bool = False

    def check(self, model: Judged, bound: Bound, band: float) -> tuple[bool, float]:
        """Whether a model meets the bound, and by how much its worst row is broken."""
        system = bound.system(self.cells, band)
        rates = np.concatenate([each.rates(bound.counted(self.cells)) for each in model.counts])
        return bool(system.admits(rates)), float(np.nan_to_num(system.excess(rates, rates)))


def judge(rows: Blocks[Block], rules: Sequence[Rule], kinds: Kinds) -> list[Judged]:
    """Count finished models' decisions; models that share features share the pass."""
    judged: list[Judged] = []
    for _, run in groupby(rules, key=lambda rule: id(rule.features)):
        alike = list(run)
        together = Rule(alike[0].features, np.column_stack([rule.coef for rule in alike]))
        judged += map(Judged, alike, *rows.fold(_overall, _judge, together, [rule.tiers for rule in alike], kinds))
    return judged


_Found = tuple[tuple[tuple[Counts, ...], ...], Floats]


def _overall(parts: list[_Found]) -> _Found:
    counts, margins = zip(*parts, strict=True)
    return reduce(add, counts), np.min(margins, axis=0)


def _judge(block: Block, rules: Rule, tiers: list[tuple[float, ...]], kinds: Kinds) -> _Found:
    scores = rules.scores(block.X).T if len(block.kind) else np.empty((rules.coef.shape[1], 0))
    above = [[own, *(own - cut for cut in cuts)] for own, cuts in zip(scores, tiers, strict=True)]
    counts = tuple(tuple(Counts.of_block(kinds, block, each > 0) for each in own) for own in above)
    return counts, np.array([min(np.abs(each).min(initial=np.inf) for each in own) for own in above])
