"""The table of counts. Every rate, interval, verdict and report in the package is computed from one."""

from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fairbound._data import NO_DETAILS, Block, Blocks, Coded, Details, Floats, GroupLabelCoding, Totals, cross_tabulate
from fairbound._rates.arithmetic import regroup, share_of
from fairbound._rates.cells import Cells
from fairbound._rates.inference.estimated_groups import Moments
from fairbound._rates.inference.evidence import Binomial, Evidence, effective_counts
from fairbound._rates.inference.intervals import at_worst
from fairbound._rates.inference.people import People, PersonTables
from fairbound._rates.inference.strata import Stratified, comparable_strata


@dataclass(frozen=True, eq=False)
class Counts:
    """A confusion matrix for each group and stratum. The counts of blocks of rows add with ``+``.

    Attributes:
        table: The number of people, or their weight, of shape (groups, strata, labels, decisions). Label 1 and
            decision 1 are favourable. Counts over time have one more axis in front, for the periods.
        strata: The strata's names. If there are none, that axis has length 1.
        stratum_sizes: Each stratum's size, if the table has lost some of its groups since it was counted.
        moments: If the groups are only estimated, the sums that their rates follow from. The table then shares each
            person out among the groups by their probabilities.
        gain: What the selected people earn together, if each has a gain.
        squares: If the weights are unequal and the rates need intervals, the same counts with each weight squared.
        people: If a person may have several rows and the rates need intervals, the same products within each person.
            There are then always ``squares``, which limit the precision to that of independent rows.
    """

    table: Floats
    strata: tuple[str, ...] = ()
    stratum_sizes: Floats | None = None
    moments: Moments | None = None
    gain: float | None = None
    squares: "Counts | None" = None
    people: People | PersonTables | None = None

    @classmethod
    def of(
        cls,
        coding: GroupLabelCoding,
        code: NDArray[np.intp],
        accepted: NDArray[np.bool_],
        weight: Floats | None = None,
        details: Details = NO_DETAILS,
        period: Coded | None = None,
    ) -> "Counts":
        """Count some rows, given each one's code for its group and label, and its decision."""
        gain, stratum, chances, _, known = details
        total = None if gain is None else float(np.sum(gain * accepted * (1 if weight is None else weight)))
        if chances is not None:
            moments = Moments.of(chances, coding.favourable[code], accepted, weight, coding.assume, known)
            return cls(moments.weights[:, None], moments=moments, gain=total)
        strata = () if stratum is None else coding.strata
        shape: tuple[int, ...] = len(coding), max(len(strata), 1), 2
        codes: tuple[Any, ...] = code, stratum, accepted
        if period is not None:
            shape, codes = (len(period.values), *shape), (period.codes, *codes)
        table = cross_tabulate(shape, codes, weight).reshape(*shape[:-3], coding.n_groups, coding.n_labels, *shape[-2:])
        return cls(np.ascontiguousarray(table.swapaxes(-3, -2)), strata, gain=total)

    @classmethod
    def for_intervals(
        cls,
        coding: GroupLabelCoding,
        code: NDArray[np.intp],
        accepted: NDArray[np.bool_],
        weight: Floats | None = None,
        details: Details = NO_DETAILS,
        copies: Floats | None = None,
    ) -> "Counts":
        """`of`, with what the intervals need to allow for weights and for people who have several rows.

        ``copies`` is the number of rows that each stands for. They are of different people, unless it names a person.
        """
        count = partial(cls.of, coding, code, accepted, details=details)
        total: Any = copies if weight is None else weight if copies is None else weight * copies
        counts, (_, stratum, chances, person, _) = count(total), details
        if person is None and weight is None:
            return counts
        counts = replace(counts, squares=counts if weight is None else count(weight * total))
        if person is None:
            return counts
        group, shares = coding.group[code], 1.0 if total is None else total
        if chances is not None:
            group, shares = np.arange(coding.n_groups)[:, None], chances.T * shares
        place = group * counts.table.shape[1] + (0 if stratum is None else stratum)
        entry = 4 * place + 2 * coding.favourable[code] + accepted
        return replace(counts, people=PersonTables.of(person, entry, shares, counts.table.shape))

    @classmethod
    def of_block(cls, coding: GroupLabelCoding, block: Block, accepted: NDArray[np.bool_]) -> "Counts":
        return cls.of(coding, block.code, accepted, block.weight, block.details)

    @classmethod
    def pooled(cls, weights: Floats) -> "Counts":
        """Counts of known groups without strata, from an array of shape (groups, labels, decisions)."""
        return cls(weights[:, None])

    def __add__(self, other: "Counts") -> "Counts":
        def both(own: Any, more: Any) -> Any:
            return None if own is None else own + more

        return Counts(
            self.table + other.table,
            self.strata,
            both(self.stratum_sizes, other.stratum_sizes),
            both(self.moments, other.moments),
            both(self.gain, other.gain),
            both(self.squares, other.squares),
            both(self.people, other.people),
        )

    # Totals. Those that are arrays keep any axis of periods.

    @cached_property
    def weights(self) -> Floats:
        """The table summed over the strata, of shape (groups, labels, decisions)."""
        return self.table.sum(axis=-3)

    @property
    def coding(self) -> GroupLabelCoding:
        return GroupLabelCoding(self.table.shape[-4])

    @property
    def total(self) -> float:
        return float(self.weights.sum())

    @property
    def n_people(self) -> int | None:
        """How many people the rows belong to, if that was counted."""
        return self.people.summary.n_people if self.people else None

    @property
    def known_share(self) -> float | None:
        """The share of the people whose group is known, if those correct estimated groups."""
        sums = self.moments.known_sums if self.moments else None
        return None if sums is None else float(share_of(sums.members.sum(), self.total))

    @property
    def confusion(self) -> Floats:
        """The weight by label and decision."""
        return self.weights.sum(axis=-3)

    @property
    def by_group(self) -> Floats:
        return self.weights.sum(axis=(-2, -1))

    @property
    def by_stratum(self) -> Floats:
        return self.table.sum(axis=(-4, -2, -1)) if self.stratum_sizes is None else self.stratum_sizes

    @property
    def by_label(self) -> Floats:
        return self.confusion.sum(axis=-1)

    @property
    def by_decision(self) -> Floats:
        return self.confusion.sum(axis=-2)

    @property
    def by_code(self) -> Floats:
        """The weight that is rejected and the weight that is accepted, each by code."""
        return self.weights.reshape(-1, 2).T

    @property
    def selection_rate(self) -> float:
        return float(share_of(self.by_decision[1], self.total))

    @property
    def selection_rates(self) -> Floats:
        """Each group's selection rate."""
        return share_of(self.weights[..., 1].sum(axis=-1), self.by_group)

    @property
    def accuracy(self) -> float:
        return float(share_of(self.confusion.trace(), self.total))

    @property
    def error_rates(self) -> Floats:
        """The share of wrong decisions among the people with each label."""
        return share_of(self.confusion[[0, 1], [1, 0]], self.by_label)

    # Other counts of the same people.

    def constant(self, accept: bool) -> "Counts":
        """The same people when everyone gets the same decision. The gain is known only if no one is selected."""
        return Counts(
            self.table.sum(axis=-1, keepdims=True) * [not accept, accept],
            self.strata,
            self.stratum_sizes,
            self.moments and self.moments.constant(accept),
            None if self.gain is None or accept else 0.0,
        )

    def only(self, groups: Any) -> "Counts":
        """The pooled counts of some groups, given by position or by mask."""
        return Counts.pooled(self.weights[groups])

    def regrouped(self, places: Any, n_groups: int) -> "Counts":
        """With each group added to the one at its place, or left out if that is -1."""
        return Counts(
            regroup(self.table, places, n_groups),
            self.strata,
            self.by_stratum if self.strata else None,
            self.moments and self.moments.regrouped(places, n_groups),
            self.gain,
            self.squares and self.squares.regrouped(places, n_groups),
            self.people and self._moved_people(places, n_groups, self.table.shape[1]),
        )

    def without_strata(self) -> "Counts":
        squares = self.squares and self.squares.without_strata()
        people = self.people and self._moved_people(np.arange(len(self.table)), len(self.table), 1)
        return replace(self, table=self.weights[:, None], strata=(), stratum_sizes=None, squares=squares, people=people)

    def _moved_people(self, places: Any, n_groups: int, n_strata: int) -> People | PersonTables:
        """With the groups at other places, and the strata kept or else merged into one."""
        assert self.people is not None
        group, stratum, case = np.indices((*self.table.shape[:2], 4)).reshape(3, -1)
        entries = 4 * (np.asarray(places)[group] * n_strata + stratum % n_strata) + case
        return self.people.moved(entries.clip(-1), (n_groups, n_strata, 2, 2))

    def anonymous(self) -> "Counts":
        """Without the people's identifiers and own tables. Only counts of other people can then be added."""
        return replace(self, people=self.people and self.people.summary)

    def assuming(self, assume: str | None) -> "Counts":
        """With estimated groups' rates taken under another assumption."""
        return replace(self, moments=self.moments and replace(self.moments, assume=assume))

    # Rates, taken within strata or for estimated groups if the counts have those.

    def evidence(self, cells: Cells, compared: Any = slice(None)) -> Evidence:
        """The rates of the cells of one comparison, and their confidence limits."""
        if self.moments:
            squares = self.squares.moments if self.squares else None
            return self.moments.evidence(cells, squares, self.people.summary if self.people else None)
        if self.strata:
            return self.within_strata(cells, compared)
        counts = cells.counts(self.weights)
        found = Binomial(*effective_counts(counts, cells.counts(self.squares.weights)) if self.squares else counts)
        kept = self._independent_share(cells, found.rates, found.total, share_of(1, counts[1][:, None]))
        return Binomial(found.accepted * kept, found.total * kept)

    def within_strata(self, cells: Cells, compared: Any = slice(None)) -> Stratified:
        """The same by stratum. Only the cells that are ``compared`` decide which strata are set aside."""
        accepted, total = cells.counts(self.table)
        sizes = self.by_stratum * comparable_strata(total[compared])
        shares = np.nan_to_num(share_of(sizes, sizes.sum()))
        steps = share_of(shares, total)
        if self.squares:
            accepted, total = effective_counts((accepted, total), cells.counts(self.squares.table))
        found = Stratified(accepted, total, shares)
        kept = self._independent_share(cells, found.rates, found.size, steps)[:, None]
        return Stratified(accepted * kept, total * kept, shares)

    def _independent_share(self, cells: Cells, rates: Floats, size: Floats, steps: Floats) -> Floats:
        """One over each cell's design effect: the share of its evidence that is left when people are the units."""
        if self.people is None:
            return np.ones(len(cells))
        spread = self.people.summary.spread(cells.groups, np.nan_to_num(steps), cells.masks, rates)
        return np.fmin(share_of(spread.rows, size), 1)

    def design_effects(self, cells: Cells, compared: Any = slice(None)) -> Floats:
        """By what factor the variance of each cell's rate grows because people have several rows."""
        if self.people is None:
            return np.ones(len(cells))
        rows, people = (
            each.within_strata(cells, compared).size if self.strata else each.evidence(cells).total
            for each in (replace(self, people=None), self)
        )
        return np.fmax(share_of(rows, people), 1)

    def fewest_independent(self, cells: Cells) -> Floats:
        """Each pooled cell's effective size (Kish) if a person's rows are all alike, whatever is measured of them."""
        total = cells.counts(self.weights)[1]
        if self.people is None:
            return np.nan_to_num(share_of(total**2, cells.counts(self.squares.weights)[1])) if self.squares else total
        steps = np.nan_to_num(share_of(1, total))[:, None].repeat(self.table.shape[1], axis=1)
        return self.people.summary.spread(cells.groups, steps, cells.masks, 0 * total).fewest

    def rates(self, cells: Cells) -> Floats:
        """Each cell's rate; NaN where it is undefined."""
        rates = cells.rates(self.weights)
        if self.strata or self.moments:
            for each, own in zip(cells.comparisons, cells.per_comparison(), strict=True):
                rates[each.cells] = self.evidence(own).rates
        return rates

    def disparity(self, cells: Cells) -> tuple[float, float]:
        """The worst gap and ratio."""
        return cells.worst(self.rates(cells))

    def worst_case(self, cells: Cells, alpha: float) -> tuple[float, float]:
        """The gap's upper limit and the ratio's lower one, each wrong with a chance of ``alpha``; NaN if undefined."""
        found = [(own.comparisons[0], self.evidence(own)) for own in cells.per_comparison()]
        if not all(evidence.total.all() for _, evidence in found):
            return np.nan, np.nan
        gaps, ratios = zip(*(at_worst(*each, alpha) for each in found), strict=True)
        return max(gaps), min(ratios)


def count_decisions(rows: Blocks[Block], accepted: Blocks[NDArray[np.bool_]], coding: GroupLabelCoding) -> Counts:
    """The counts of each block's decisions, whose intervals allow for weights and for people with several rows."""
    lowest, highest = Totals.of(rows).extremes
    return rows.sum(_count_block, accepted, coding, not lowest == highest == 1).anonymous()


def _count_block(block: Block, accepted: NDArray[np.bool_], coding: GroupLabelCoding, weighted: bool) -> Counts:
    return Counts.for_intervals(coding, block.code, accepted, block.weight if weighted else None, block.details)
