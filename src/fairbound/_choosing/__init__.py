"""Choosing between models: an incumbent against its challengers, and the features behind a disparity."""

from fairbound._choosing.candidates import Contender, asked, contender_of, of_rows
from fairbound._choosing.comparing import compare, compare_rows
from fairbound._choosing.driving import drivers
from fairbound._choosing.metrics import bad_rate
from fairbound._choosing.models import guarantee_of, knows_favourable
