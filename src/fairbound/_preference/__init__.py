"""Preference-based fairness (Zafar et al., 2017): the paper's ramp method, our exact one, and its report."""

from fairbound._preference.estimator import PreferenceClassifier
from fairbound._preference.groupwise import GroupwiseClassifier
from fairbound._preference.guarantee import BASELINE_GAP, PreferenceGuarantee
from fairbound._preference.ramp import RampClassifier
from fairbound._preference.search import shortfalls
from fairbound._preference.wording import preference_report
