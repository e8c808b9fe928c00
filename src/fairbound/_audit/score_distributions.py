"""Scores as sums that add over blocks: their moments, and the rows at each distinct value."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fairbound._data import Floats

MOST_RANKED = 10_000_000  # distinct scores of one group and label, 240 MB, kept for the sake of AUC and calibration


class ScoreMoments(NamedTuple):
    """The weight, mean and sum of squared deviations; and the sums of the error, of its size and of its square."""

    weight: float
    mean: float
    squares: float
    errors: Floats

    @classmethod
    def of(cls, scores: Floats, amounts: Any, weight: Floats | None) -> "ScoreMoments":
        def total(values: Any) -> float:
            return float(values.sum() if weight is None else values @ weight)

        size = len(scores) if weight is None else float(weight.sum())
        with np.errstate(invalid="ignore", over="ignore"):  # a score held against a threshold may be infinite
            mean = total(scores) / size if size else 0.0
            error = np.full(1, np.nan) if amounts is None else scores - amounts
            errors = (
                error.repeat(3) if amounts is None else np.array([total(error), total(abs(error)), total(error**2)])
            )
            return cls(size, mean, total((scores - mean) ** 2), errors)

    def joined(self, other: "ScoreMoments") -> "ScoreMoments":
        weight, step = self.weight + other.weight, other.mean - self.mean
        share = other.weight / weight if weight else 0
        squares = self.squares + other.squares + step * step * self.weight * share
        return ScoreMoments(weight, self.mean + step * share, squares, self.errors + other.errors)


@dataclass(frozen=True, eq=False)
class ScoreDistribution:
    """Some rows' scores. Pairs hold the unweighted and then the weighted version.

    Attributes:
        values: The distinct scores in order; None if they were not needed, or too many.
        masses: The rows, and the weight, at each of them.
        most: The most values that are kept.
    """

    moments: tuple[ScoreMoments, ScoreMoments]
    values: Floats | None
    masses: tuple[Floats, Floats]
    most: float = np.inf

    @classmethod
    def of(
        cls, scores: Any, amounts: Any, people: Floats | None, weight: Floats | None, *, ranked: bool = True
    ) -> "ScoreDistribution":
        scores = scores.astype(float, copy=False)
        plain = ScoreMoments.of(scores, amounts, people)
        moments = plain, plain if weight is None else ScoreMoments.of(scores, amounts, weight)
        return cls(moments, *_ranked(scores, people, weight)) if ranked else cls(moments, None, _NOTHING)

    def __add__(self, other: "ScoreDistribution") -> "ScoreDistribution":
        moments = self.moments[0].joined(other.moments[0]), self.moments[1].joined(other.moments[1])
        if self.values is None or other.values is None:
            return ScoreDistribution(moments, None, _NOTHING)
        masses = map(np.concatenate, zip(self.masses, other.masses, strict=True))
        ranked = _ranked(np.concatenate([self.values, other.values]), *masses)
        return ScoreDistribution(moments, *ranked).capped(self.most < np.inf)

    def capped(self, wanted: bool) -> "ScoreDistribution":
        """If wanted, scores that give up their values rather than fill the memory."""
        if wanted and self.values is not None and len(self.values) > MOST_RANKED:
            return ScoreDistribution(self.moments, None, _NOTHING)
        return replace(self, most=MOST_RANKED) if wanted else self

    @property
    def median(self) -> float:
        """Of the rows; halfway between the middle two if their number is even."""
        if self.values is None or not len(self.values):
            return np.nan
        below = np.cumsum(self.masses[0])
        low, high = (self.values[np.searchsorted(below, below[-1] / 2, side)] for side in ("left", "right"))
        return float(low / 2 + high / 2)

    def curve(self, weighted: bool) -> "Curve":
        return Curve(np.empty(0) if self.values is None else self.values, self._sums[weighted])

    @cached_property
    def _sums(self) -> tuple[Floats, Floats]:
        rows, weight = self.masses
        below = np.append(0, np.cumsum(rows))
        return below, below if weight is rows else np.append(0, np.cumsum(weight))


class Curve(NamedTuple):
    """Distinct scores in order, and the weight below each, with the whole weight last."""

    values: Floats
    sums: Floats

    @property
    def total(self) -> float:
        return float(self.sums[-1])

    def below(self, thresholds: Any, *, inclusive: bool = False) -> Floats:
        return self.sums[np.searchsorted(self.values, thresholds, "right" if inclusive else "left")]


def area_under_roc(bad: Curve, good: Curve) -> float:
    """The chance that the favourable label has the higher score, a tie counting half. It is NaN without both labels."""
    if not (bad.total and good.total):
        return np.nan
    at = np.searchsorted(bad.values, good.values)
    tied = bad.values.take(at, mode="clip") == good.values
    return float(np.diff(good.sums) @ (bad.sums[at] + bad.sums[at + tied]) / 2 / (bad.total * good.total))


def quantiles(curves: Sequence[Curve], shares: Floats) -> Floats:
    """The least scores that have these shares of all the curves' weight at or below them, found without merging."""
    curves = [each for each in curves if len(each.values)]
    wanted = shares * sum(each.total for each in curves)
    if not curves:
        return np.empty(0)
    # Halving on floats' bits, put in order, ends on the very score after as many steps as there are bits.
    low, high = (
        np.full(len(shares), _in_order(np.array(end).view(np.int64)))
        for end in (min(each.values[0] for each in curves), max(each.values[-1] for each in curves))
    )
    while (low < high).any():
        middle = (low >> 1) + (high >> 1) + (low & high & 1)
        enough = sum(each.below(_in_order(middle).view(float), inclusive=True) for each in curves) >= wanted
        low, high = np.where(enough, low, np.minimum(middle + 1, high)), np.where(enough, middle, high)
    return _in_order(high).view(float) + 0.0


def _in_order(bits: Any) -> Any:
    """Floats' bits as integers that sort as the floats do, and back."""
    return bits ^ ((bits >> 63) & np.iinfo(np.int64).max)


_NOTHING = np.empty(0), np.empty(0)


def scores_by_code(code: NDArray[np.intp], *columns: Any, ranked: bool) -> Iterator[tuple[int, ScoreDistribution]]:
    """The `ScoreDistribution` of each code that has rows, from the columns that `ScoreDistribution.of` takes."""
    sizes = np.bincount(code)
    order = np.argsort(code.astype(np.min_scalar_type(len(sizes))), kind="stable")
    for own, rows in enumerate(np.split(order, np.cumsum(sizes)[:-1])):
        if len(rows):
            scores, amounts, people, weight = (None if column is None else column[rows] for column in columns)
            yield own, ScoreDistribution.of(scores, amounts, people, weight, ranked=ranked)


def _ranked(
    scores: Floats, people: Floats | None = None, weight: Floats | None = None
) -> tuple[Floats, tuple[Floats, Floats]]:
    if people is None and weight is None:  # several times quicker, since nothing has to follow the sort
        values, sizes = np.unique(scores, return_counts=True)
        rows = sizes.astype(float)
        return values, (rows, rows)
    values, place = np.unique(scores, return_inverse=True)
    rows = np.bincount(place, people, len(values)).astype(float)
    return values, (rows, rows if weight is None else np.bincount(place, weight, len(values)).astype(float))


NO_SCORES = ScoreDistribution.of(np.empty(0), np.empty(0), None, None)
