"""What a lender reads of a frontier: how well each point ranks, and where the model in use stands."""

from collections.abc import Sequence
from functools import partial, reduce
from itertools import groupby
from operator import add
from typing import Any

import numpy as np

from fairbound._audit import ScoreDistribution, auc_of
from fairbound._base import argument
from fairbound._choosing import ModelOutput, asked, of_rows, output_of
from fairbound._data import (
    Block,
    CheckedData,
    FitArguments,
    GroupLabelCoding,
    Population,
    check_aligned,
    itself,
    n_rows,
    refuse_dask,
)
from fairbound._learners import Rule
from fairbound._rates import Bound, Counts
from fairbound._report.points import Incumbent
from fairbound._reporting import (
    advisory,
)

_ROUNDED = np.float16  # keeps what workers send small, whatever their rows; it moves an AUC by about 0.00001


def held_out_aucs(testing: CheckedData, rules: Sequence[Rule], coding: GroupLabelCoding) -> list[float]:
    """Each rule's AUC. Rules that share features share the pass."""
    aucs, precision = [], _ROUNDED if testing.positions is None else float
    for _, run in groupby(rules, key=lambda rule: id(rule if rule.ranking else rule.features)):
        first, *others = run
        coef = np.column_stack([rule.coef for rule in (first, *others)])
        together = first if first.ranking else Rule(first.features, coef)
        sums = testing.rows.sum(_ranked, together, coding, precision)
        aucs += auc_of([(bad.curve(True), good.curve(True)) for bad, good in sums], 1, low=False)[1].tolist()
    return aucs


def _ranked(
    block: Block, rules: Rule, coding: GroupLabelCoding, precision: Any
) -> tuple[tuple[ScoreDistribution, ...], ...]:
    """For each rule, the scores of the unfavourable labels and of the favourable ones. Those of blocks add."""
    scores = np.atleast_2d(
        rules.scores(rules.input_of(block, coding)).T if len(block) else np.empty((*rules.coef.shape[1:], 0))
    )
    largest, good = np.finfo(precision).max, coding.favourable[block.code]
    return tuple(
        tuple(ScoreDistribution.of(own[rows], None, None, block.weight[rows]) for rows in (~good, good))
        for own in scores.clip(-largest, largest).astype(precision)
    )


def read_incumbent(
    value: Any, side: str | None, given: FitArguments, testing: CheckedData, wider: Population
) -> ModelOutput | None:
    """The incumbent on the test rows, which are some or all of those ``given``."""
    if value is None:
        if side is not None:
            raise ValueError(f"{argument('favorable_side')} says how to read the incumbent. Give incumbent too.")
        return None
    refuse_dask("A frontier with an incumbent", value, *given, spread=testing.positions is None)
    check_aligned(X=given.X, incumbent=value)
    labels = wider.classes if wider.favourable else wider.classes[::-1]
    value, other = asked(value, given.X, given.sensitive_features), "X (that of held_out, if it is given)"
    value = of_rows("incumbent", value, testing.positions, other, n_rows(given.X))
    return output_of("incumbent", value, side, labels, wider.coding.favourable[testing.code])


def place_incumbent(
    read: ModelOutput, testing: CheckedData, coding: GroupLabelCoding, free: Sequence[Counts], bound: Bound
) -> Incumbent:
    """It keeps its own decisions, unless it has none or the ``bound`` limits the share selected.

    Its scores are cut to select as many as the unconstrained model does, whose counts are ``free``.
    """
    blocks = testing.rows.gather(itself)
    weight, ends = np.concatenate([block.weight for block in blocks]), np.cumsum(list(map(len, blocks)))[:-1]

    def counted(share: float | None) -> Counts:
        parts = np.split(read.decisions(share, weight), ends)
        return reduce(add, map(partial(Counts.of_block, coding), blocks, parts))

    share, *tiers = (each.selection_rate for each in free)
    moved = read.scores is not None and (bound.cap is not None or read.own is None)
    counts = [counted(share if moved else None), *map(counted, [] if read.scores is None else tiers)]
    diagnostic = advisory(
        "incumbent_threshold",
        selection_rate=counts[0].selection_rate,
        unconstrained_selection_rate=share,
        moved=moved,
        guaranteed=read.guaranteed,
        at_tiers=len(counts) > 1,
    )
    return Incumbent(counts, read.auc(coding.favourable[testing.code], weight), diagnostic)
