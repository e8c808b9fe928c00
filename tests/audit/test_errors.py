"""Bad input to an audit names its cause and its fix."""

import numpy as np
import pytest

from fairbound import audit

GOOD = {"y_true": [0, 1, 0, 1], "y_pred": [0, 1, 1, 1], "sensitive_features": list("aabb")}
WORDS = ["hire", "reject", "hire", "hire"]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"sensitive_features": ["a", "b"]}, "sensitive_features has 2 rows but y_pred has 4"),
        ({"y_true": [0, 1]}, "y_true has 2 rows but y_pred has 4"),
        ({"sensitive_features": list("aaaa")}, r"only one group \('a'\)"),
        ({"sensitive_features": [None] * 4}, "no known group"),
        ({"sensitive_features": {"x": list("aabb"), "z": [1] * 4}, "crossed": False}, "one group.* in 'z'"),
        ({"sensitive_features": None}, "needs y_pred and sensitive_features"),
        ({"y_true": [], "y_pred": [], "sensitive_features": []}, "no rows"),
        ({"y_true": None, "constraint": "equalized_odds"}, "needs the true labels"),
        ({"constraint": "equalised_odds"}, "Did you mean 'equalized_odds'"),
        ({"y_pred": [0.1, 0.7, 0.3, 0.9]}, "scores, give threshold"),
        ({"y_pred": np.ones((4, 2)), "threshold": 0.5}, "must be one column"),
        ({"y_pred": WORDS, "threshold": 0.5}, "must hold a number"),
        ({"y_pred": [0.1, None, 0.3, 0.9], "threshold": 0.5}, "y_pred is missing .* in 1 rows"),
        ({"threshold": float("nan")}, "finite number"),
        ({"y_pred": [0, None, 1, 1]}, "y_pred is missing .* in 1 rows"),
        ({"y_true": [0, np.nan, np.nan, 1]}, "y_true is missing .* in 2 rows"),
        ({"y_true": [0, 1, 2, 1]}, "Merge them"),
        ({"y_true": None, "y_pred": WORDS}, "Name it with pos_label"),
        ({"y_true": None, "y_pred": WORDS, "pos_label": "Hire"}, "'Hire' is not among the labels"),
        ({"y_true": WORDS, "pos_label": "hire"}, "same two labels"),
        ({"max_gap": 5}, "write 5% as 0.05"),
        ({"confidence": 95}, "confidence must be a number above 0 and below 1"),
        ({"confidence": None}, "needs a confidence"),
        ({"sample_weight": [1, -1, 1, 1]}, "negative"),
        ({"sample_weight": [0, 0, 0, 0]}, "Every sample_weight is zero"),
        ({"reference": "c"}, "Choose from: 'a', 'b'"),
        ({"reference": {"group": "c"}}, "Choose from: 'a', 'b'"),
        ({"reference": {"sex": "a"}}, "Choose from: 'group'"),
    ],
)
def test_bad_input(change, message):
    with pytest.raises(ValueError, match=message):
        audit(**GOOD | change)


def test_a_continuous_column_is_refused_with_advice():
    with pytest.raises(ValueError, match="looks continuous"):
        audit(None, np.arange(50) % 2, sensitive_features=np.linspace(18, 70, 50))
