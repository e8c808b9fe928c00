"""Lowering the groups' cut-offs until their preferences hold, in whole numbers of rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fairbound._data import Floats

Counts = NDArray[np.intp]

_ROOM = 1e-8  # a cut-off keeps this far from every score, so that no batch size or processor changes a decision


class Needs(NamedTuple):
    """By group: its rows, the least to accept, and its lead over any other classifier (None allows envy)."""

    sizes: Counts
    floors: Counts
    leads: Counts | None


@dataclass(frozen=True)
class Ladder:
    """One score's possible cut-offs, from the highest down. Tied rows are accepted together.

    Attributes:
        group: The rows' groups, best score first.
        favourable: Their labels.
        depths: How many of those rows each rung accepts.
        cuts: Each rung's cut-off.
        start: The rung of the score's own cut-off, 0.
    """

    group: Counts
    favourable: NDArray[np.bool_]
    depths: Counts
    cuts: Floats
    start: int

    @classmethod
    def of(cls, scores: Floats, group: Counts, favourable: NDArray[np.bool_]) -> "Ladder":
        order = np.argsort(-scores)
        ranked = scores[order]
        ends = np.concatenate(
            [[ranked[0] + 2 * (1 + abs(ranked[0]))], ranked, [ranked[-1] - 2 * (1 + abs(ranked[-1]))]]
        )
        cuts = 0.5 * (ends[:-1] + ends[1:])
        depths = np.flatnonzero(ends[:-1] - cuts > _ROOM * (1 + np.abs(cuts)))
        cuts, accepted = cuts[depths], np.count_nonzero(scores > 0)
        start = int(np.searchsorted(depths, accepted))
        if depths[start] == accepted and np.abs(scores).min() > _ROOM:
            cuts[start] = 0
        return cls(group[order], favourable[order], depths, cuts, start)

    def accepted(self, group: int) -> Counts:
        """How many of a group's rows each rung accepts."""
        return self._running(self.group == group)

    def errors(self, group: int) -> Counts:
        """How many of a group's rows each rung gets wrong."""
        favourable, others = (self.group == group) & [self.favourable, ~self.favourable]
        return np.count_nonzero(favourable) - self._running(favourable) + self._running(others)

    def _running(self, marked: NDArray[np.bool_]) -> Counts:
        return np.concatenate([[0], np.cumsum(marked)])[self.depths]


class Candidate:
    """A ladder as the classifier of one group, starting where it accepts ``at_least`` of them, or else at 0."""

    def __init__(self, ladder: Ladder, group: int, at_least: int | None = None) -> None:
        self.ladder, self.accepted, self.errors = ladder, ladder.accepted(group), ladder.errors(group)
        self.start = ladder.start if at_least is None else int(np.searchsorted(self.accepted, at_least))
        self.fewest_errors_below = np.minimum.accumulate(self.errors[::-1])[::-1]


class Repaired(NamedTuple):
    """Each group's cut-off, whether it had to move, and the errors on all rows."""

    cuts: Floats
    moved: NDArray[np.bool_]
    errors: int


def repair(candidates: Sequence[Candidate], needs: Needs, to_beat: float = np.inf) -> Repaired | None:
    """Lower each group's cut-off just enough, in turn, until none has to move.

    Every move accepts more rows, and accepting everyone meets every need, so this ends. The answer is None as
    soon as it is clear that there will not be fewer errors than ``to_beat``.
    """
    n_groups = len(candidates)
    rungs, wanted = np.zeros(n_groups, np.intp), [each.start for each in candidates]
    others = np.zeros((n_groups, n_groups), np.intp)  # [z, h]: rows of z that another group h's classifier accepts
    while True:
        for group, each in enumerate(candidates):
            passed = each.ladder.group[slice(*each.ladder.depths[[rungs[group], wanted[group]]])]
            others[:, group] += np.bincount(passed, minlength=n_groups)
        np.fill_diagonal(others, 0)
        rungs[:] = wanted
        need = needs.floors if needs.leads is None else np.maximum(needs.floors, others.max(axis=1) + needs.leads)
        need = np.minimum(need, needs.sizes)
        wanted = [max(rungs[at], each.accepted.searchsorted(need[at])) for at, each in enumerate(candidates)]
        if sum(each.fewest_errors_below[rung] for each, rung in zip(candidates, wanted, strict=True)) >= to_beat:
            return None
        if np.array_equal(rungs, wanted):
            break
    reached = list(zip(candidates, rungs, strict=True))
    errors = int(sum(each.errors[rung] for each, rung in reached))
    cuts = np.array([each.ladder.cuts[rung] for each, rung in reached])
    return Repaired(cuts, rungs != [each.start for each in candidates], errors) if errors < to_beat else None


def shared_cut(ladder: Ladder, floors: Counts) -> float:
    """The highest cut-off, from 0 down, at which one classifier for all accepts every group's floor."""
    rungs = (np.searchsorted(ladder.accepted(group), floor) for group, floor in enumerate(floors))
    return float(ladder.cuts[max(ladder.start, *map(int, rungs))])
