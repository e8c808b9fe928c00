"""A validation set or a certification set is refused if the guarantee would not be about the model's real input."""

import pytest
from helpers import base_data
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler

from fairbound import FairClassifier

(X, y, group), FURTHER = base_data(3000), base_data(3000, seed=1)


@pytest.mark.parametrize(("name", "confidence"), [("validation", None), ("certification", 0.9)])
def test_rows_that_would_miss_a_pipelines_earlier_steps_are_refused(name, confidence):
    model, given = FairClassifier(max_gap=0.2, confidence=confidence), {"sensitive_features": group, name: FURTHER}
    with pytest.raises(ValueError, match="earlier steps"):
        make_pipeline(StandardScaler(), model).fit(X, y, **{f"fairclassifier__{key}": given[key] for key in given})
    Pipeline([("nothing", "passthrough"), ("last", model)]).fit(X, y, **{f"last__{key}": given[key] for key in given})
    assert model.guarantee_.supported


def test_a_validation_set_needs_every_group():
    one_group = tuple(each[FURTHER[2] == "a"] for each in FURTHER)
    with pytest.raises(ValueError, match="validation set has no rows for 'b'"):
        FairClassifier(max_gap=0.2).fit(X, y, sensitive_features=group, validation=one_group)


def test_the_validation_set_cannot_also_certify():
    model = FairClassifier(max_gap=0.2, confidence=0.9)
    with pytest.raises(ValueError, match="also validation rows"):
        model.fit(X, y, sensitive_features=group, validation=FURTHER, certification=FURTHER)
