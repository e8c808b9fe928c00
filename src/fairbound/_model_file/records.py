"""Everything that a model file may hold. These names, and the records' fields, are the file format.

Renaming or removing a field makes a new format version, which needs an upgrade and fixtures of its own.
A new field with a default does not. A type is imported only once a file names it.
"""

from datetime import date, datetime
from decimal import Decimal
from pkgutil import resolve_name
from typing import Any

MODELS = {
    "FairClassifier": ("fitted_",),
    "PreferenceClassifier": ("fitted_",),
    "SearchFair": ("classes_", "_similarity", "coef_", "lambda_", "trace_", "n_features_in_", "feature_names_in_"),
}
"""Each kind of model and its fitted attributes, which are stored without their underscores."""

OPTIONAL = ("feature_names_in_",)

ESTIMATORS = {
    "FairClassifier": "_estimators:FairClassifier",
    "PreferenceClassifier": "_preference:PreferenceClassifier",
    "SearchFair": "_searchfair:SearchFair",
    "Linear": "_learners:Linear",
    "Kernel": "_learners:Kernel",
    "Boosted": "_learners:EncodedTrees",  # the name that version 1 gave it
    "SteeredTrees": "_learners:Boosted",
}
"""Stored as their settings and, for a model, its fitted attributes."""

_BY_PACKAGE = {
    "_data": "Column Groups Population Provenance Schema",
    "_drift": "Profile",
    "_estimators": "Fitted Risk",
    "_learners": (
        "CellChances Confidence Encoder Forest JointTrees Layout OneVersusRest Predictor Rule Similarities Similarity "
        "Trees XGBTrees"
    ),
    "_preference": "PreferenceGuarantee",
    "_rates": "Aim Bound Certificate Counted Guarantee Moments Strata Tally",
    "_searchfair": "Trial",
}
RECORDS = {name: f"{package}:{name}" for package, names in _BY_PACKAGE.items() for name in names.split()}
"""Plain data, stored field by field."""

TEXTS: dict[str, tuple[type[Any], Any]] = {
    "float": (float, float),
    "decimal": (Decimal, Decimal),
    "datetime": (datetime, datetime.fromisoformat),
    "date": (date, date.fromisoformat),
}
"""Values stored as text, and what reads each."""

PLAIN = (str, int, type(None), *(kind for kind, _ in TEXTS.values()))


def type_at(place: str) -> Any:
    """The type of an entry in these tables."""
    return resolve_name(f"fairbound.{place}")
