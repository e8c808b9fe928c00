"""Audits: counts, figures and the verdict. Nothing here imports scikit-learn."""

from fairbound._audit.auditing import audit, audit_rows
from fairbound._audit.counting import Audited
from fairbound._audit.figures import ComparisonFigures, Figures, measure
from fairbound._audit.settings import Settings
from fairbound._audit.verdict import Outcome, verdict_on
