"""Watching a model in use, period by period: its bound, its selection rate and its features."""

from fairbound._monitoring.counting import MonitorColumns
from fairbound._monitoring.monitored_model import MonitoredDecisions, MonitoredModel
from fairbound._monitoring.monitoring import monitor, monitor_rows
from fairbound._monitoring.result import MonitorResult
from fairbound._monitoring.settings import MonitorSettings
