"""Choosing between models: an incumbent against its challengers, and the features behind a disparity."""

from fairbound._choosing.compare_models import compare, compare_rows
from fairbound._choosing.find_drivers import drivers
from fairbound._choosing.metrics import bad_rate
from fairbound._choosing.models import guarantee_of, knows_favourable
from fairbound._choosing.outputs import ModelOutput, asked, of_rows, output_of
