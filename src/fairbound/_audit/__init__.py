"""Audits: counts, figures and the verdict. Nothing here imports scikit-learn."""

from fairbound._audit.auditing import audit, audit_rows
from fairbound._audit.counting import Audited
from fairbound._audit.figures import ComparisonFigures, Figures
from fairbound._audit.layers import Layer
from fairbound._audit.measuring import measure
from fairbound._audit.naming import Naming
from fairbound._audit.settings import Origin, Settings
from fairbound._audit.verdict import Outcome, judge, verdict_on
