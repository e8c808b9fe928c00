"""Everything that a model file may hold. These names, and the records' fields, are the file format.

Renaming or removing a field makes a new format version, which needs an upgrade and fixtures of its own.
A new field with a default does not.
"""

from typing import Any

from fairbound._data import Groups, Population, Provenance, Schema
from fairbound._drift import Profile
from fairbound._estimators import FairClassifier, Fitted, Risk
from fairbound._learners import (
    Boosted,
    CellChances,
    Confidence,
    EncodedTrees,
    Encoder,
    Forest,
    JointTrees,
    Kernel,
    Layout,
    Linear,
    OneVersusRest,
    Predictor,
    Rule,
    Similarities,
    Similarity,
    Trees,
    XGBTrees,
)
from fairbound._preference import PreferenceClassifier, PreferenceGuarantee
from fairbound._rates import Aim, Bound, Certificate, Counted, Guarantee, Moments, Strata, Tally
from fairbound._searchfair import SearchFair, Trial

Model = FairClassifier | PreferenceClassifier | SearchFair

MODELS: dict[type[Any], tuple[str, ...]] = {
    FairClassifier: ("fitted_",),
    PreferenceClassifier: ("fitted_",),
    SearchFair: ("classes_", "_similarity", "coef_", "lambda_", "trace_", "n_features_in_", "feature_names_in_"),
}
"""Each kind of model and its fitted attributes, which are stored without their underscores."""

OPTIONAL = ("feature_names_in_",)

ESTIMATORS: dict[str, type[Any]] = {
    "FairClassifier": FairClassifier,
    "PreferenceClassifier": PreferenceClassifier,
    "SearchFair": SearchFair,
    "Linear": Linear,
    "Kernel": Kernel,
    "Boosted": EncodedTrees,  # the name that version 1 gave it
    "SteeredTrees": Boosted,
}
"""Stored as their settings and, for a model, its fitted attributes."""

RECORDS: dict[str, type[Any]] = {
    "Aim": Aim,
    "Bound": Bound,
    "CellChances": CellChances,
    "Certificate": Certificate,
    "Confidence": Confidence,
    "Counted": Counted,
    "Encoder": Encoder,
    "Fitted": Fitted,
    "Forest": Forest,
    "Groups": Groups,
    "Guarantee": Guarantee,
    "JointTrees": JointTrees,
    "Layout": Layout,
    "Moments": Moments,
    "OneVersusRest": OneVersusRest,
    "Population": Population,
    "Predictor": Predictor,
    "PreferenceGuarantee": PreferenceGuarantee,
    "Profile": Profile,
    "Provenance": Provenance,
    "Risk": Risk,
    "Rule": Rule,
    "Schema": Schema,
    "Similarities": Similarities,
    "Similarity": Similarity,
    "Strata": Strata,
    "Tally": Tally,
    "Trees": Trees,
    "Trial": Trial,
    "XGBTrees": XGBTrees,
}
"""Plain data, stored field by field."""
