"""All that is counted of one set of decisions, and the rates that follow, whichever way the groups are compared."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fairbound._data import NO_DETAILS, Block, Details, Floats, Kinds, cross_tabulate
from fairbound._rates.cells import Cells
from fairbound._rates.estimated import Moments
from fairbound._rates.evidence import Binomial, Evidence, effective_counts
from fairbound._rates.intervals import at_worst
from fairbound._rates.strata import Strata
from fairbound._rates.tally import Tally, regroup


@dataclass(frozen=True, eq=False)
class Counted:
    """A tally, and whatever else the rows' details allow. Those of blocks add up.

    Attributes:
        strata: The same in each stratum, if groups are compared within strata.
        moments: What the regression needs, if the groups are only estimated. The tally then holds weighted counts.
        gain: What the accepted rows earn together.
        squares: If the weights are unequal and the rates need intervals, the same counts with each weight squared.
    """

    tally: Tally
    strata: Strata | None = None
    moments: Moments | None = None
    gain: float | None = None
    squares: "Counted | None" = None

    @classmethod
    def of(
        cls,
        kinds: Kinds,
        kind: NDArray[np.intp],
        accepted: Any,
        weight: Floats | None = None,
        details: Details = NO_DETAILS,
    ) -> "Counted":
        (gain, stratum, chances), strata, moments = details, None, None
        if stratum is not None:
            sums = cross_tabulate((len(kinds), len(kinds.strata), 2), (kind, stratum, accepted), weight)
            sums = np.ascontiguousarray(kinds.by_group(sums).swapaxes(1, 2))
            strata = Strata(kinds.strata, sums, sums.sum(axis=(0, 2, 3)))
        if chances is not None:
            moments = Moments.of(chances, kinds.favourable[kind], accepted, weight, kinds.assume)
        tally = moments.tally if moments else Tally.of(kinds, kind, accepted, weight)
        return cls(
            tally,
            strata,
            moments,
            None if gain is None else float(np.sum(gain * accepted * (1 if weight is None else weight))),
        )

    @classmethod
    def of_block(cls, kinds: Kinds, block: Block, accepted: NDArray[np.bool_]) -> "Counted":
        return cls.of(kinds, block.kind, accepted, block.weight, block.details)

    def __add__(self, other: "Counted") -> "Counted":
        pairs = zip(vars(self).values(), vars(other).values(), strict=True)
        return Counted(*(None if own is None else own + more for own, more in pairs))  # type: ignore[arg-type]

    def regrouped(self, places: Any, n_groups: int) -> "Counted":
        """With each group added to the one at its place, or left out if that is -1."""
        strata = self.strata and replace(self.strata, weights=regroup(self.strata.weights, places, n_groups))
        moments = self.moments and self.moments.regrouped(places, n_groups)
        squares = self.squares and self.squares.regrouped(places, n_groups)
        return Counted(self.tally.regrouped(places, n_groups), strata, moments, self.gain, squares)

    def assuming(self, assume: str | None) -> "Counted":
        """With estimated groups' rates taken under another assumption."""
        return replace(self, moments=self.moments and replace(self.moments, assume=assume))

    def evidence(self, cells: Cells, compared: Any = slice(None)) -> Evidence:
        """For the cells of one comparison."""
        squares = self.squares
        if self.moments:
            return self.moments.evidence(cells, squares.moments if squares else None)
        if self.strata:
            return self.strata.evidence(cells, compared, squares.strata if squares else None)
        counts = cells.counts(self.tally)
        return Binomial(*effective_counts(counts, cells.counts(squares.tally)) if squares else counts)

    def rates(self, cells: Cells) -> Floats:
        """Each cell's rate; NaN where it is undefined."""
        rates = cells.rates(self.tally)
        if self.strata or self.moments:
            for each, own in zip(cells.comparisons, cells.apart(), strict=True):
                rates[each.cells] = self.evidence(own).rates
        return rates

    def disparity(self, cells: Cells) -> tuple[float, float]:
        """The worst gap and ratio."""
        return cells.worst(self.rates(cells))

    def worst_case(self, cells: Cells, alpha: float) -> tuple[float, float]:
        """The gap's upper limit and the ratio's lower one, each wrong with a chance of ``alpha``; NaN if undefined."""
        found = [(own.comparisons[0], self.evidence(own)) for own in cells.apart()]
        if not all(evidence.total.all() for _, evidence in found):
            return np.nan, np.nan
        gaps, ratios = zip(*(at_worst(*each, alpha) for each in found), strict=True)
        return max(gaps), min(ratios)
