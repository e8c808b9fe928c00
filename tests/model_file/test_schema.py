"""The stored names never change, and an object need not have the shape of its record."""

import pickle
from dataclasses import replace

import numpy as np
import pytest
from saved_models import FIXTURES, features, table

from fairbound import load
from fairbound._serialization import ESTIMATORS, RECORDS, Stored

# Names may be added here. Removing or changing one makes a new format version.
RECORD_KEYS = {
    "Aim": "objective false_positive_cost false_negative_cost",
    "BaseModels": "outcome memberships",
    "BuiltInModel": "rules link",
    "CorrectedRule": "features correction",
    "Correction": "coef intercept proportional knots limits resolution",
    "FoldModels": "folds",
    "OutputBound": "max_gap min_ratio output max_mean_gap",
    "OutputGuarantee": (
        "constraint bound grouping crossed min_group_size small counted_on n_rows rows counts unconstrained_counts "
        "weighted pretrained degenerate sensitive_use certificate provenance read_columns margin cross_fitted forecast "
        "n_people repeats errors means mean_forecast"
    ),
    "OutsideModel": "estimator positions names",
    "PostProcessed": "schema population rule guarantee source profile",
    "Bound": "max_gap min_ratio max_selection_rate min_rate selection_rate tiers",
    "CalibratedScore": "column curve",
    "CellChances": "outcome memberships labels",
    "Certificate": "confidence tally rows candidates passed assumptions counts",
    "Column": (
        "name kind categories match spellings form complete missing not_missing missing_numbers seconds percent "
        "typical decimal_comma"
    ),
    "Confidence": "outcome",
    "Counted": "tally strata moments gain squares",
    "Curve": "scores chances scale",
    "Encoder": "names types categories fill shift flagged mean variance scale codes trims limits",
    "Fitted": "schema population rule guarantee aim unconstrained baseline source risk profile calibration",
    "FoldProbabilities": "folds",
    "Forecast": (
        "gap gap_interval ratio ratio_interval lowest_rate lowest_rate_interval probability small_groups overfits"
    ),
    "Forest": "text encoder",
    "GroupThresholds": "base curves",
    "Groups": "columns values declared",
    "Guarantee": (
        "constraint bound grouping crossed counted_on n_rows rows tally unconstrained_tally weighted pretrained "
        "degenerate sensitive_use certificate provenance min_group_size small control counts unconstrained_counts "
        "each_column read_columns margin cross_fitted forecast n_people repeats reads_groups labelled"
    ),
    "JointTrees": "outcome layout groups label",
    "Layout": "names types categories codes trims",
    "Moments": "products binned assume known",
    "OneVersusRest": "outcome rule",
    "Population": "classes favourable groups weight strata estimated assume guessed read_columns partly_known labelled",
    "Predictor": "estimator positions names centre",
    "PreferenceGuarantee": (
        "preference margin grouping tallies unconstrained_tally baseline_tally baseline_benefits provenance"
    ),
    "Profile": "width positions names types edges categories counts",
    "Provenance": "seed versions data_hash features_hash",
    "Ranking": "coef lines",
    "Risk": "rule scores chances",
    "Rule": "features coef tiers ranking",
    "Schema": "names width sensitive checked inputs needs_names booleans kinds library",
    "ScoreColumn": "name position sign",
    "Similarities": "encoder similarity",
    "Similarity": "kernel gamma degree landmarks",
    "Skops": "archive",
    "SmallGroup": "name rows rows_needed",
    "Strata": "names weights sizes",
    "Tally": "weights",
    "Trees": "text encoder settings",
    "TreesInPipeline": "steps trees",
    "Trial": "multiplier gap accuracy",
    "XGBTrees": "text missing",
}
FITTED_KEYS = {
    "Boosted": "classes trees",
    "FairClassifier": "fitted",
    "FairRegressor": "fitted",
    "Kernel": "",
    "Linear": "",
    "PreferenceClassifier": "fitted",
    "ProxyLagrangianClassifier": "classes similarity coef n_features_in feature_names_in",
    "RampClassifier": "fitted",
    "RelaxedClassifier": "classes similarity coef n_features_in feature_names_in",
    "Scores": "",
    "SearchFair": "classes similarity coef n_features_in feature_names_in lambda trace gradient_at_zero",
    "SteeredTrees": "",
}
# Inherited fields that only a model with two classes sets.
UNUSED_FIELDS = {
    "OutputBound": "max_selection_rate min_rate selection_rate tiers",
    "OutsideModel": "centre",
    "PostProcessed": "unconstrained baseline decision_costs risk calibration",
}
LINEAR = FIXTURES / "version-2" / "linear.fairbound"


def test_the_stored_names_are_those_of_the_format():
    found = {name: set(record.keys) for name, record in RECORDS.items()}
    found["Bound"] &= set(RECORD_KEYS["Bound"].split())  # its keys are the public names of its parts, however many
    assert found == {name: set(keys.split()) for name, keys in RECORD_KEYS.items()}
    assert {name: " ".join(estimator.fitted) for name, estimator in ESTIMATORS.items()} == FITTED_KEYS


@pytest.mark.parametrize("name", [name for name, each in RECORDS.items() if each.path and not each.read])
def test_no_field_of_a_stored_class_is_left_out(name):
    record = RECORDS[name]
    fields = getattr(record.cls, "_fields", None) or record.cls.__match_args__
    assert set(fields) - set(UNUSED_FIELDS.get(name, "").split()) <= {
        record.renamed.get(key, key) for key in record.keys
    }


def test_a_record_can_be_read_into_another_shape_and_written_back(monkeypatch):
    """The risk's rule is stored here under another key, as a record that has no class."""
    model, rule, risk = load(LINEAR), RECORDS["Rule"], RECORDS["Risk"]

    def read(parts, **others):
        return risk.from_fields({"rule": rule.from_fields(parts.fields), **others})

    def write(value):
        fields = risk.to_fields(value)
        return fields | {"parts": Stored("Parts", **rule.to_fields(fields["rule"]))}

    monkeypatch.setitem(RECORDS, "Parts", replace(rule, path=None))
    monkeypatch.setitem(RECORDS, "Risk", replace(risk, required="parts scores chances", read=read, write=write))
    pickled, X = pickle.dumps(model), features("linear", table(40))
    assert b"Parts" in pickled
    np.testing.assert_array_equal(pickle.loads(pickled).predict_risk(X), model.predict_risk(X))


def test_a_read_function_gets_the_arrays_once_they_are_filled(monkeypatch):
    X, risk = features("linear", table(40)), RECORDS["Risk"]
    expected = load(LINEAR).predict_risk(X)
    halved = replace(risk, read=lambda chances, **others: risk.from_fields({"chances": chances / 2, **others}))
    monkeypatch.setitem(RECORDS, "Risk", halved)
    np.testing.assert_allclose(load(LINEAR).predict_risk(X), expected / 2)
