"""The schema: the name and keys of everything that a model file or a pickle stores, and the objects they stand for.

The stored names are the file format, and never follow a change in the code. So:

- If a class is moved or renamed, change its ``path``.
- If a field is renamed, add ``renamed={key: field}``.
- If a class no longer has the shape of its record, give the record a ``read`` and a ``write`` function.
- To store a new field, add it to ``optional``, with the value that it has in files that lack it.

Removing a key, or changing its meaning, makes a new format version. A class is imported only when it is needed, so
that a linear model loads without scikit-learn.
"""

import dataclasses
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from datetime import date, datetime
from decimal import Decimal
from functools import cache
from pkgutil import resolve_name
from typing import Any

from fairbound._rates import Certificate, Counts, Criterion, Guarantee
from fairbound._serialization.outside import load_outside


class Stored:
    """A record as plain data, with its keys as attributes. No class of the model is involved."""

    def __init__(self, record: str, /, **fields: Any) -> None:
        self.record, self.fields = record, fields
        self.built: Any = None  # the object that `build` has made of it, so that shared records stay shared

    def __getattr__(self, key: str) -> Any:
        try:
            return vars(self)["fields"][key]
        except KeyError:
            raise AttributeError(f"a record has no key {key!r}") from None


@dataclass(frozen=True)
class Record:
    """How one kind of record is stored.

    Attributes:
        path: The class, as ``package:name`` under `fairbound`. None if the record has no class of its own: its
            parent's ``read`` then gets a `Stored`, and its parent's ``write`` returns one.
            A record with a ``read`` of its own is built by that instead.
        required: The keys that every file has, separated by spaces. None stands for all the fields of a dataclass,
            which suits only a class whose fields are public names.
        optional: The keys that a file may lack, each with the value that it then has.
        renamed: For each key whose field has another name, that name.
        read: Makes the object, from every key as a keyword argument. By default, the class does.
        write: Returns the keys that are not simply fields of the object, with their values.
    """

    path: str | None
    required: str | None
    optional: Mapping[str, Any] = field(default_factory=dict)
    renamed: Mapping[str, str] = field(default_factory=dict)
    read: Callable[..., Any] | None = None
    write: Callable[[Any], dict[str, Any]] | None = None

    @property
    def cls(self) -> Any:
        return _resolve(f"fairbound.{self.path}")

    @property
    def keys(self) -> list[str]:
        if self.required is None:
            return [each.name for each in dataclasses.fields(self.cls)]
        return [*self.required.split(), *self.optional]

    def to_fields(self, value: Any) -> dict[str, Any]:
        """The stored keys and values of an object."""
        custom = self.write(value) if self.write else {}
        return {key: custom[key] if key in custom else getattr(value, self.renamed.get(key, key)) for key in self.keys}

    def from_fields(self, fields: dict[str, Any]) -> Any:
        """The object with these stored keys and values."""
        if self.read:
            return self.read(**fields)
        return self.cls(**{self.renamed.get(key, key): value for key, value in fields.items()})


@dataclass(frozen=True)
class Estimator:
    """How one kind of estimator is stored: as its public settings, and the fitted attributes listed here.

    Attributes:
        path: The class, as ``module:name``. A public class is given by its public module.
        fitted: For each stored key, the fitted attribute that it holds.
        optional: The settings that a file may lack and whose value is then not today's default, with that value.
    """

    path: str
    fitted: Mapping[str, str] = field(default_factory=dict)
    optional: Mapping[str, Any] = field(default_factory=dict)

    @property
    def cls(self) -> Any:
        return _resolve(self.path)


def _read_counts(tally: Stored, strata: Stored | None, **others: Any) -> Counts:
    if strata is None:
        return Counts(tally.weights[:, None], **others)
    return Counts(strata.weights, strata.names, strata.sizes, **others)


def _write_counts(counts: Counts) -> dict[str, Any]:
    strata = Stored("Strata", names=counts.strata, weights=counts.table, sizes=counts.by_stratum)
    return {"tally": Stored("Tally", weights=counts.weights), "strata": strata if counts.strata else None}


def _pop_counts(fields: dict[str, Any], prefix: str = "") -> tuple[Counts, ...]:
    """A model trained by release 1.0 has only the tally, whichever release saved it."""
    counts, tally = fields.pop(f"{prefix}counts"), fields.pop(f"{prefix}tally")
    return counts or (Counts.pooled(tally),)


def _read_guarantee(**fields: Any) -> Guarantee:
    keys = "constraint", "bound", "crossed", "min_group_size", "control", "small", "each_column"
    criterion = Criterion(**{key: fields.pop(key) for key in keys})
    counts, unconstrained = _pop_counts(fields), _pop_counts(fields, "unconstrained_")
    return Guarantee(criterion, counts=counts, unconstrained_counts=unconstrained, **fields)


def _read_output_guarantee(**fields: Any) -> Guarantee:
    keys = "constraint", "bound", "crossed", "min_group_size", "small"
    return RECORDS["OutputGuarantee"].cls(Criterion(**{key: fields.pop(key) for key in keys}), **fields)


def _read_certificate(**fields: Any) -> Certificate:
    counts = _pop_counts(fields)
    return Certificate(counts=counts, **fields)


RECORDS = {
    # The fitted model
    "Fitted": Record(
        "_estimators:Fitted",
        "schema population rule guarantee aim",
        {"unconstrained": None, "baseline": None, "source": None, "risk": None, "profile": None, "calibration": None},
        renamed={"aim": "decision_costs"},
    ),
    "Aim": Record(
        "_rates:DecisionCosts", "", {"objective": "accuracy", "false_positive_cost": 1.0, "false_negative_cost": 1.0}
    ),
    "Risk": Record("_estimators:Risk", "rule scores chances"),
    "Profile": Record("_drift:Profile", "width positions names types edges categories counts"),
    "PostProcessed": Record("_estimators:PostProcessed", "schema population rule guarantee source profile"),
    "Trial": Record("_searchfair:Trial", "multiplier gap accuracy"),
    # Its input, labels and groups
    "Schema": Record(
        "_data:Schema",
        "names width sensitive checked",
        {"inputs": None, "needs_names": False, "booleans": (), "kinds": None, "library": None},
    ),
    "Column": Record(
        "_data:Column",
        "name kind categories match spellings form complete missing not_missing missing_numbers seconds percent "
        "typical",
        {"decimal_comma": False},
    ),
    "Population": Record(
        "_data:Population",
        "classes favourable groups weight",
        {
            "strata": None,
            "estimated": False,
            "assume": None,
            "guessed": False,
            "read_columns": (),
            "partly_known": False,
            "labelled": True,
        },
    ),
    "Groups": Record("_data:Groups", "columns values", {"declared": ()}),
    # Its guarantee
    "Guarantee": Record(
        "_rates:Guarantee",
        "constraint bound grouping crossed counted_on n_rows rows tally unconstrained_tally weighted pretrained "
        "degenerate sensitive_use certificate provenance",
        {
            "min_group_size": None,
            "small": (),
            "control": (),
            "counts": (),
            "unconstrained_counts": (),
            "each_column": False,
            "read_columns": (),
            "margin": False,
            "cross_fitted": False,
            "forecast": None,
            "n_people": None,
            "repeats": None,
            "reads_groups": False,
            "labelled": True,
        },
        read=_read_guarantee,
    ),
    "OutputGuarantee": Record(
        "_estimators:OutputGuarantee",
        "constraint bound grouping crossed min_group_size small counted_on n_rows rows counts unconstrained_counts "
        "weighted pretrained degenerate sensitive_use certificate provenance read_columns margin cross_fitted forecast "
        "n_people repeats errors means mean_forecast",
        read=_read_output_guarantee,
    ),
    "OutputBound": Record("_estimators:OutputBound", "max_gap min_ratio output max_mean_gap"),
    "Forecast": Record(
        "_rates:Forecast",
        "gap gap_interval ratio ratio_interval lowest_rate lowest_rate_interval probability small_groups overfits",
    ),
    "SmallGroup": Record("_rates:SmallGroup", "name rows rows_needed"),
    "Bound": Record("_rates:Bound", None),
    "Certificate": Record(
        "_rates:Certificate",
        "confidence tally rows candidates passed assumptions",
        {"counts": ()},
        read=_read_certificate,
    ),
    "Counted": Record(
        "_rates:Counts", "tally strata moments gain", {"squares": None}, read=_read_counts, write=_write_counts
    ),
    "Tally": Record(None, "weights"),
    "Strata": Record(None, "names weights sizes"),
    "Moments": Record("_rates:Moments", "products", {"binned": None, "assume": None, "known": None}),
    "Provenance": Record("_data:Provenance", "seed versions data_hash", {"features_hash": None}),
    "PreferenceGuarantee": Record(
        "_preference:PreferenceGuarantee",
        "preference margin grouping tallies unconstrained_tally baseline_tally baseline_benefits provenance",
    ),
    # Its score, and the features that the score is linear in
    "Rule": Record("_learners:Rule", "features coef", {"tiers": (), "ranking": None}),
    "Ranking": Record("_learners:Ranking", "coef lines"),
    "Layout": Record("_learners:Layout", "names types categories", {"codes": None, "trims": False}),
    "Encoder": Record(
        "_learners:Encoder",
        "names types categories fill shift flagged mean variance scale",
        {"codes": None, "trims": False, "limits": None},
    ),
    "Similarities": Record("_learners:Similarities", "encoder similarity"),
    "Similarity": Record("_learners:Similarity", "kernel gamma degree landmarks"),
    "Forest": Record("_learners:Forest", "text encoder"),
    "Confidence": Record("_learners:LabelProbability", "outcome"),
    "CellChances": Record("_learners:GroupProbabilities", "outcome memberships labels"),
    "FoldProbabilities": Record("_learners:FoldProbabilities", "folds"),
    "OneVersusRest": Record("_learners:OneVsRestModel", "outcome rule"),
    "JointTrees": Record("_learners:JointTrees", "outcome layout groups label"),
    "Predictor": Record("_learners:Predictor", "estimator positions", {"names": None, "centre": None}),
    "Skops": Record(None, "archive", read=load_outside),
    "ScoreColumn": Record("_learners:ScoreColumn", "name position sign"),
    "CalibratedScore": Record("_learners:CalibratedScore", "column curve"),
    "Curve": Record("_learners:Curve", "scores chances scale"),
    "GroupThresholds": Record("_learners:GroupThresholds", "base curves"),
    "TreesInPipeline": Record("_learners:TreesInPipeline", "steps trees"),
    "CorrectedRule": Record("_estimators:CorrectedRule", "features correction"),
    "Correction": Record("_estimators:Correction", "coef intercept proportional knots limits resolution"),
    "BaseModels": Record("_estimators:BaseModels", "outcome memberships"),
    "FoldModels": Record("_estimators:FoldModels", "folds"),
    "BuiltInModel": Record("_estimators:BuiltInModel", "rules link"),
    "OutsideModel": Record("_estimators:OutsideModel", "estimator positions names"),
    "Trees": Record("_learners:Trees", "text encoder", {"settings": None}),
    "XGBTrees": Record("_learners:XGBTrees", "text missing"),
}

_ON_LANDMARKS = {
    "classes": "classes_",
    "similarity": "_similarity",
    "coef": "coef_",
    "n_features_in": "n_features_in_",
    "feature_names_in": "feature_names_in_",
}
ESTIMATORS = {
    "FairClassifier": Estimator("fairbound:FairClassifier", {"fitted": "fitted_"}, {"margin": False}),
    "FairRegressor": Estimator("fairbound:FairRegressor", {"fitted": "fitted_"}),
    "PreferenceClassifier": Estimator("fairbound:PreferenceClassifier", {"fitted": "fitted_"}),
    "SearchFair": Estimator(
        "fairbound:SearchFair",
        _ON_LANDMARKS | {"lambda": "lambda_", "trace": "trace_", "gradient_at_zero": "gradient_at_zero_"},
    ),
    "Linear": Estimator("fairbound:Linear"),
    "Kernel": Estimator("fairbound:Kernel"),
    "Scores": Estimator("fairbound:Scores"),
    "SteeredTrees": Estimator("fairbound:Boosted"),  # release 1.0 had already given the name "Boosted" to the next
    "Boosted": Estimator("fairbound._learners:EncodedTrees", {"classes": "classes_", "trees": "trees_"}),
    # Only pickles hold these.
    "RampClassifier": Estimator("fairbound.baselines:RampClassifier", {"fitted": "fitted_"}),
    "RelaxedClassifier": Estimator("fairbound.baselines:RelaxedClassifier", _ON_LANDMARKS),
    "ProxyLagrangianClassifier": Estimator("fairbound.baselines:ProxyLagrangianClassifier", _ON_LANDMARKS),
}

TEXTS: dict[str, tuple[type[Any], Any]] = {
    "float": (float, float),
    "decimal": (Decimal, Decimal),
    "datetime": (datetime, datetime.fromisoformat),
    "date": (date, date.fromisoformat),
}
"""Values that a model file stores as text: for each tag, the type and the function that parses it."""

PLAIN = (str, int, type(None), *(kind for kind, _ in TEXTS.values()))

_resolve = cache(resolve_name)


def record_name(cls: type) -> str | None:
    """The stored name of a class that is stored as a record."""
    return _name_in(RECORDS, cls)


def estimator_name(cls: type) -> str | None:
    """The stored name of one of fairbound's estimators."""
    return _name_in(ESTIMATORS, cls)


def _name_in(table: Mapping[str, Record | Estimator], cls: type) -> str | None:
    """The class names are compared first, so that no other class is imported."""
    suffix = f":{cls.__name__}"
    candidates = (name for name, entry in table.items() if entry.path and entry.path.endswith(suffix))
    return next((name for name in candidates if table[name].cls is cls), None)
