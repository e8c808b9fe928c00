"""Audits: counts, figures and the verdict. Nothing here imports scikit-learn."""

from fairbound._audit.auditing import audit, audit_rows
from fairbound._audit.counting import count_rows
from fairbound._audit.counts import AuditData
from fairbound._audit.figures import ComparisonFigures, Figures, whole
from fairbound._audit.inputs import Audited
from fairbound._audit.measuring import group_tail, measure
from fairbound._audit.naming import Naming, in_order
from fairbound._audit.performance import Band, auc_of, calibration_of
from fairbound._audit.proxies import (
    ASSUME,
    ASSUMPTIONS,
    UNCONFIRMED,
    both_estimates,
    by_estimator,
    if_assumed,
    troubles,
)
from fairbound._audit.record import Source, provenance
from fairbound._audit.scores import NO_SCORES, Curve, Scores, quantiles, scores_by_kind
from fairbound._audit.settings import Origin, Settings
from fairbound._audit.summary import Summary, summarise
from fairbound._audit.verdict import Outcome, judge
