"""What is said of a fitted model: its report, and the frontier of its trade-off."""

from fairbound._report.reporting import report
from fairbound._report.tracing import frontier
