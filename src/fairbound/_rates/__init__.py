"""Tallies, rates, bounds and exact intervals: fairness as arithmetic on counts."""

from fairbound._rates.aim import Aim
from fairbound._rates.bound import Bound
from fairbound._rates.cells import Cells, accuracy, constant_tally, count, make_cells
from fairbound._rates.degeneracy import ADVICE, cause_of_degeneracy, is_degenerate, warn_if_degenerate
from fairbound._rates.guarantee import PRETRAINED, Certificate, Guarantee, cells_of
from fairbound._rates.intervals import best_case, lower_limit, rows_needed, rows_to_refute, upper_limit, worst_case
from fairbound._rates.notions import (
    CONSTRAINTS,
    FALSE_POSITIVE_RATE,
    SELECTION_RATE,
    TRUE_POSITIVE_RATE,
    Rate,
    rates_of,
)
