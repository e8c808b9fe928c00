"""What is said of a fitted model: its report, and the frontier of its trade-off."""

from fairbound._report.frontier_search import frontier
from fairbound._report.model_report import report
from fairbound._report.planning import Plan, plan, plan_for
