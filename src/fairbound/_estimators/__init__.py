"""`FairClassifier`, and the fitted model that it holds."""

from fairbound._estimators.base import BinaryClassifier, TableClassifier, open_rows, seed_of
from fairbound._estimators.fair import CERTIFICATION_SHARE, FairClassifier, problem_of
from fairbound._estimators.fitted import Fitted
from fairbound._estimators.problem import DEFAULT_GAP, Problem
from fairbound._estimators.risk import Risk
