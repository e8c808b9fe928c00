"""The finding that opens every report: who is worst off, and by how much."""

from collections.abc import Sequence
from typing import NamedTuple

from fairbound._rates import FALSE_POSITIVE_RATE, PRECISION, RATES, TRUE_POSITIVE_RATE, Bound, share_of
from fairbound._render import fixed, number, percent
from fairbound._reporting import phrases

FAVOURABLE = "got the favourable decision"

_AMONG = {
    TRUE_POSITIVE_RATE.name: " of those with the favourable label",
    FALSE_POSITIVE_RATE.name: " of those with the unfavourable label",
}


class Disparity(NamedTuple):
    """One rate of two groups of the same sensitive columns: the lowest, and the one that it is compared with."""

    rate: str
    columns: Sequence[str]
    low: str
    low_rate: float
    high: str
    high_rate: float

    @property
    def ratio(self) -> float:
        return float(share_of(self.low_rate, self.high_rate))

    def finding(self, bound: Bound, opening: str = "", event: str = FAVOURABLE, **how: bool) -> str:
        """The `rates` and their `size` as two sentences. ``opening`` says where, and ends in a comma and a space."""
        return phrases.sentence(f"{opening}{self.rates(event, **how)}. That is {self.size(bound)}.")

    def rates(self, event: str = FAVOURABLE, *, harm: bool = True, estimated: bool = False) -> str:
        """A clause that names the two groups and their rates. ``event`` says what happened to those selected.

        Without ``harm`` it is not known that the lower rate is the worse one. It never is for precision.
        """
        what = f"{_AMONG.get(self.rate, '')} {event}"
        if self.rate == PRECISION.name:
            what, harm = f" of those who {event} had the favourable label", False
        standing = "appear to be worst off" if estimated else "are worst off"
        if not harm:
            standing = f"have the lowest {RATES[self.rate].title}"
        return (
            f"{phrases.people(self.columns, self.low)} {standing}: {'an estimated ' * estimated}"
            f"{percent(self.low_rate)}{what}, against {percent(self.high_rate)} for '{self.high}'"
        )

    def size(self, bound: Bound) -> str:
        """The ratio, the gap or both, whichever the bound is about."""
        gap = number(self.high_rate - self.low_rate, at_most=bound.max_gap)
        in_points = fixed(100 * gap.value, gap.format.places - 2)
        parts = [f"a ratio of {number(self.ratio, at_least=bound.min_ratio)}"] * (
            bound.min_ratio is not None or bound.max_gap is None
        )
        parts += [f"a gap of {in_points} percentage points"] * (bound.max_gap is not None or bound.min_ratio is None)
        return " and ".join(parts)


def got(label: object, column: str | None) -> str:
    """What happened to those selected, in the user's own column name and label."""
    return f"{FAVOURABLE} ('{label}'{f' in {column!r}' * bool(column)})"
