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
    def has_fixed_rows(self) -> bool:
        """Whether the denominator is the same whatever the decisions."""
        return all((label, 1 - decision) in self.among for label, decision in self.among)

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
_SELECTED, _OTHERS = "rows given the favourable decision", "rows given the unfavourable decision"
PRECISION: Rate = Rate("precision", (TP,), (TP, FP), _SELECTED, f"the share of favourable labels among {_SELECTED}")

PERFORMANCE: tuple[Rate, ...] = (
    Rate("base_rate", (TP, FN), SELECTION_RATE.among, "rows", "the share with the favourable label"),
    Rate("accuracy", (TP, TN), SELECTION_RATE.among, "rows", "the share decided rightly"),
    PRECISION,
    Rate("negative_predictive_value", (TN,), (TN, FN), _OTHERS, f"the share of unfavourable labels among {_OTHERS}"),
    FALSE_POSITIVE_RATE,
    Rate(
        "false_negative_rate",
        (FN,),
        (TP, FN),
        TRUE_POSITIVE_RATE.rows,
        f"the share not selected among {TRUE_POSITIVE_RATE.rows}",
    ),
    Rate("false_discovery_rate", (FP,), (TP, FP), _SELECTED, f"the share of unfavourable labels among {_SELECTED}"),
    Rate("false_omission_rate", (FN,), (TN, FN), _OTHERS, f"the share of favourable labels among {_OTHERS}"),
)
"""How well each group is decided, as an audit shows it."""

CONSTRAINTS: dict[str, tuple[Rate, ...]] = {
    "demographic_parity": (SELECTION_RATE,),
    "equal_opportunity": (TRUE_POSITIVE_RATE,),
    "false_positive_rate_parity": (FALSE_POSITIVE_RATE,),
    "equalized_odds": (TRUE_POSITIVE_RATE, FALSE_POSITIVE_RATE),
    "predictive_parity": (PRECISION,),
}
RATES = {rate.name: rate for rates in CONSTRAINTS.values() for rate in rates}


def rates_of(constraint: str) -> tuple[Rate, ...]:
    """The rates that a constraint compares across groups."""
    check_choice("constraint", constraint, CONSTRAINTS)
    return CONSTRAINTS[constraint]
