"""Weighted quantiles of scores that lie in blocks, found by histograms of ever narrower ranges."""

import numpy as np

from fairbound._data import Block, Blocks, Floats
from fairbound._search.ties import TIE, first_minimum

_BINS = 2048  # two or three passes then find a single row among millions
_CLEAR = 1e-7  # of the scores' range: rows that are closer are tied, so that rounding cannot separate them

_Histogram = tuple[Floats, Floats, Floats]


def thresholds_for(rows: Blocks[Block], scores: Blocks[Floats], shares: list[float]) -> list[float]:
    """For each share, the point midway between two scores above which the weight is nearest to that share of all."""
    low, high = rows.fold(_widest, _range, scores)
    whole = rows.fold(_joined, _histogram, scores, low, high)
    return [_threshold(rows, scores, whole, share * whole[0].sum(), _CLEAR * (high - low)) for share in shares]


def _threshold(rows: Blocks[Block], scores: Blocks[Floats], bins: _Histogram, wanted: float, clear: float) -> float:
    best = np.inf, float(bins[2].max()) + 1  # if every score is the same, no one is selected
    tie = TIE * bins[0].sum()
    while True:
        weight, least, most = (each[bins[1] <= bins[2]][::-1] for each in bins)  # the highest scores first
        above = np.cumsum(weight)
        misses = np.where(least[:-1] - most[1:] > clear, np.abs(above[:-1] - wanted), np.inf)
        if len(misses):
            at = first_minimum(misses, tie)
            if misses[at] < best[0] - tie:
                best = misses[at], (least[at] + most[at + 1]) / 2
        at = min(int(np.searchsorted(above, wanted - tie)), len(above) - 1)
        if most[at] - least[at] <= clear:
            return float(best[1])
        wanted -= above[at] - weight[at]
        bins = rows.fold(_joined, _histogram, scores, least[at], most[at])


def _range(_: Block, scores: Floats) -> tuple[float, float]:
    return scores.min(initial=np.inf), scores.max(initial=-np.inf)


def _widest(ranges: list[tuple[float, float]]) -> tuple[float, float]:
    return min(low for low, _ in ranges), max(high for _, high in ranges)


def _histogram(block: Block, scores: Floats, low: float, high: float) -> _Histogram:
    """The weight, the least score and the greatest, in each of the bins from ``low`` to ``high``."""
    inside = (low <= scores) & (scores <= high)
    scores = scores[inside]
    place = ((scores - low) / (high - low or 1) * (_BINS - 1)).astype(np.intp)
    least, most = np.full(_BINS, np.inf), np.full(_BINS, -np.inf)
    np.minimum.at(least, place, scores)
    np.maximum.at(most, place, scores)
    return np.bincount(place, block.weight[inside], _BINS).astype(float), least, most


def _joined(parts: list[_Histogram]) -> _Histogram:
    weight, least, most = zip(*parts, strict=True)
    return np.sum(weight, axis=0), np.min(least, axis=0), np.max(most, axis=0)
