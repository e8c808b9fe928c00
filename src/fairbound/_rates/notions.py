"""Rates and fairness notions, as data."""

from dataclasses import dataclass

from fairbound._base import check_choice


@dataclass(frozen=True)
class Rate:
    """The share given the favourable decision, among rows whose true label is in ``labels`` (1 is favourable)."""

    name: str
    labels: tuple[int, ...]
    rows: str

    @property
    def title(self) -> str:
        return self.name.replace("_", " ")


SELECTION_RATE = Rate("selection_rate", (0, 1), "rows")


TRUE_POSITIVE_RATE = Rate("true_positive_rate", (1,), "rows with the favourable label")


FALSE_POSITIVE_RATE = Rate("false_positive_rate", (0,), "rows with the unfavourable label")


CONSTRAINTS: dict[str, tuple[Rate, ...]] = {
    "demographic_parity": (SELECTION_RATE,),
    "equal_opportunity": (TRUE_POSITIVE_RATE,),
    "false_positive_rate_parity": (FALSE_POSITIVE_RATE,),
    "equalized_odds": (TRUE_POSITIVE_RATE, FALSE_POSITIVE_RATE),
}


def rates_of(constraint: str) -> tuple[Rate, ...]:
    """The rates that a constraint compares across groups."""
    check_choice("constraint", constraint, CONSTRAINTS)
    return CONSTRAINTS[constraint]
