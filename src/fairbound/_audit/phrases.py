"""The phrases that `frontier` takes from this package."""

from fairbound._reporting.phrases import REUSED as REUSED, favourable as favourable
