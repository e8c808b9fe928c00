"""`FairClassifier`, and the fitted model that it holds."""

from fairbound._estimators.base import TableClassifier
from fairbound._estimators.fair import CERTIFICATION_SHARE, FairClassifier
from fairbound._estimators.preparation import at_random, by_kind, check_cells, prepare, prices
