"""Rates and fairness notions, as data."""

from dataclasses import dataclass

import numpy as np

from fairbound._base import check_choice
from fairbound._data import Floats

Case = tuple[int, int]
"""A true label and a decision, 1 being favourable in both."""

TN, FP, FN, TP = (0, 0), (0, 1), (1, 0), (1, 1)


@dataclass(frozen=True)
class Rate:
    """The share of the cases ``counted`` among the cases ``among``, which ``rows`` puts in words."""

    name: str
    counted: tuple[Case, ...]
    among: tuple[Case, ...]
    rows: str
    meaning: str

    @property
    def title(self) -> str:
        return self.name.replace("_", " ")

    @property
    def masks(self) -> Floats:
        """For the numerator and the denominator, 1 at each label and decision that is in it."""
        cases = (self.counted, self.among)
        return np.array(
            [[[(label, decision) in own for decision in (0, 1)] for label in (0, 1)] for own in cases], float
        )


def _among_label(name: str, counted: Case, missed: Case, label: str) -> Rate:
    rows = f"rows with the {label} label"
    return Rate(name, (counted,), (counted, missed), rows, f"the share selected among {rows}")


SELECTION_RATE: Rate = Rate(
    "selection_rate", (FP, TP), (TN, FP, FN, TP), "rows", "the share given the favourable decision"
)
TRUE_POSITIVE_RATE: Rate = _among_label("true_positive_rate", TP, FN, "favourable")
FALSE_POSITIVE_RATE: Rate = _among_label("false_positive_rate", FP, TN, "unfavourable")

CONSTRAINTS: dict[str, tuple[Rate, ...]] = {
    "demographic_parity": (SELECTION_RATE,),
    "equal_opportunity": (TRUE_POSITIVE_RATE,),
    "false_positive_rate_parity": (FALSE_POSITIVE_RATE,),
    "equalized_odds": (TRUE_POSITIVE_RATE, FALSE_POSITIVE_RATE),
}
RATES = {rate.name: rate for rates in CONSTRAINTS.values() for rate in rates}


def rates_of(constraint: str) -> tuple[Rate, ...]:
    """The rates that a constraint compares across groups."""
    check_choice("constraint", constraint, CONSTRAINTS)
    return CONSTRAINTS[constraint]
