"""Audits: counts, metrics and the verdict. Nothing here imports scikit-learn."""

from fairbound._audit.audit_data import AuditData
from fairbound._audit.auditing import audit, audit_rows
from fairbound._audit.counting import count_blocks, count_rows
from fairbound._audit.group_names import GroupNames, in_order
from fairbound._audit.inputs import AuditColumns, CodedRows, check_two_labels, code_rows, people_counted
from fairbound._audit.metrics.group_rates import group_tail, measure
from fairbound._audit.metrics.performance import Band, auc_of, calibration_of
from fairbound._audit.metrics.records import ComparisonMetrics, Metrics, whole
from fairbound._audit.result.estimated_groups import both_estimates
from fairbound._audit.result.provenance import source_of
from fairbound._audit.score_distributions import NO_SCORES, Curve, ScoreDistribution, quantiles, scores_by_code
from fairbound._audit.settings import AuditSettings, Origin
from fairbound._audit.summary import Summary, summarise
from fairbound._audit.verdict import Outcome, verdict_of
