"""Lowering each group's threshold until the preferences hold, in whole numbers of rows.

Let ``accepted[z, h]`` be the number of rows of group z that the classifier of group h accepts. The constraints are

    accepted[z, z] >= min_accepted[z]                             (preferred impact)
    accepted[z, z] >= accepted[z, h] + min_lead[z], for h != z    (preferred treatment)

where no right side exceeds the group's size. Lowering the threshold of h raises only ``accepted[:, h]``, so a
fixed-point iteration finds the highest thresholds, at or below the starting ones, that meet them all.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fairbound._data import Floats

_CLEARANCE = 1e-8  # a threshold keeps this far from every score, so that no batch size or processor changes a decision


class Requirements(NamedTuple):
    """The groups' sizes and the constraints, each of shape (n_groups,). A ``min_lead`` of None allows envy."""

    sizes: NDArray[np.intp]
    min_accepted: NDArray[np.intp]
    min_lead: NDArray[np.intp] | None


@dataclass(frozen=True)
class Ranking:
    """The rows in descending order of one score, and the thresholds between them. Tied rows are accepted together.

    Attributes:
        group: Each row's group, shape (n_rows,).
        favourable: Each row's label, shape (n_rows,).
        n_accepted: How many rows each threshold accepts, shape (n_thresholds,).
        thresholds: In descending order, shape (n_thresholds,). The first accepts nobody, and the last everybody.
        start: The position of the score's own threshold, 0.
    """

    group: NDArray[np.intp]
    favourable: NDArray[np.bool_]
    n_accepted: NDArray[np.intp]
    thresholds: Floats
    start: int

    @classmethod
    def of(cls, scores: Floats, group: NDArray[np.intp], favourable: NDArray[np.bool_]) -> "Ranking":
        order = np.argsort(-scores)
        ranked = scores[order]
        above, below = ranked[0] + 2 * (1 + abs(ranked[0])), ranked[-1] - 2 * (1 + abs(ranked[-1]))
        padded = np.concatenate([[above], ranked, [below]])
        midpoints = 0.5 * (padded[:-1] + padded[1:])
        n_accepted = np.flatnonzero(padded[:-1] - midpoints > _CLEARANCE * (1 + np.abs(midpoints)))
        thresholds, n_positive = midpoints[n_accepted], np.count_nonzero(scores > 0)
        start = int(np.searchsorted(n_accepted, n_positive))
        if n_accepted[start] == n_positive and np.abs(scores).min() > _CLEARANCE:
            thresholds[start] = 0
        return cls(group[order], favourable[order], n_accepted, thresholds, start)

    def accepted(self, group: int) -> NDArray[np.intp]:
        """How many of a group's rows each threshold accepts, shape (n_thresholds,)."""
        return self._accepted_among(self.group == group)

    def errors(self, group: int) -> NDArray[np.intp]:
        """The group's false negatives plus its false positives at each threshold, shape (n_thresholds,)."""
        positives, negatives = (self.group == group) & [self.favourable, ~self.favourable]
        return np.count_nonzero(positives) - self._accepted_among(positives) + self._accepted_among(negatives)

    def _accepted_among(self, mask: NDArray[np.bool_]) -> NDArray[np.intp]:
        return np.concatenate([[0], np.cumsum(mask)])[self.n_accepted]


class GroupRanking:
    """A ranking as the classifier of one group. Its threshold starts at 0, or where it accepts ``at_least`` of them."""

    def __init__(self, ranking: Ranking, group: int, at_least: int | None = None) -> None:
        self.ranking, self.accepted, self.errors = ranking, ranking.accepted(group), ranking.errors(group)
        self.start = ranking.start if at_least is None else int(np.searchsorted(self.accepted, at_least))
        self.fewest_errors_below = np.minimum.accumulate(self.errors[::-1])[::-1]  # at each threshold or a lower one


class GroupThresholds(NamedTuple):
    """Each group's threshold and whether it had to be lowered, shape (n_groups,); and the errors on all rows."""

    thresholds: Floats
    lowered: NDArray[np.bool_]
    errors: int


def lower_thresholds(
    classifiers: Sequence[GroupRanking], requirements: Requirements, to_beat: float = np.inf
) -> GroupThresholds | None:
    """Lower each group's threshold just enough to meet its constraints, and repeat until none has to move.

    Every move accepts more rows, and accepting everyone meets every constraint, so this ends. The answer is None as
    soon as it is clear that there will not be fewer errors than ``to_beat``.
    """
    n_groups, (sizes, min_accepted, min_lead) = len(classifiers), requirements
    current, wanted = np.zeros(n_groups, np.intp), [each.start for each in classifiers]  # positions of thresholds
    by_others = np.zeros((n_groups, n_groups), np.intp)  # accepted[z, h], without its diagonal
    while True:
        for group, each in enumerate(classifiers):
            first, last = each.ranking.n_accepted[[current[group], wanted[group]]]
            by_others[:, group] += np.bincount(each.ranking.group[first:last], minlength=n_groups)
        np.fill_diagonal(by_others, 0)
        current[:] = wanted
        needed = min_accepted if min_lead is None else np.maximum(min_accepted, by_others.max(axis=1) + min_lead)
        needed = np.minimum(needed, sizes)
        wanted = [max(current[z], each.accepted.searchsorted(needed[z])) for z, each in enumerate(classifiers)]
        if sum(each.fewest_errors_below[at] for each, at in zip(classifiers, wanted, strict=True)) >= to_beat:
            return None
        if np.array_equal(current, wanted):
            break
    reached = list(zip(classifiers, current, strict=True))
    errors = int(sum(each.errors[at] for each, at in reached))
    thresholds = np.array([each.ranking.thresholds[at] for each, at in reached])
    lowered = current != [each.start for each in classifiers]
    return GroupThresholds(thresholds, lowered, errors) if errors < to_beat else None


def shared_threshold(ranking: Ranking, min_accepted: NDArray[np.intp]) -> float:
    """The highest threshold, from 0 down, at which one classifier accepts enough rows of every group."""
    positions = (np.searchsorted(ranking.accepted(group), least) for group, least in enumerate(min_accepted))
    return float(ranking.thresholds[max(ranking.start, *map(int, positions))])
