"""The one value that a fit produces. Estimators hold it; reports, model files and the command line read it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Generic, Self, TypeVar

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from fairbound import _learners as learners
from fairbound._base import check_choice
from fairbound._data import CheckedData, Column, FitArguments, Floats, Population, Schema, check_more_data
from fairbound._data.features.row_groups import groups_of
from fairbound._drift import Profile
from fairbound._estimators.inputs import completed
from fairbound._estimators.risk import Risk
from fairbound._learners import Rule
from fairbound._rates import DecisionCosts

Promise = TypeVar("Promise")


@dataclass(frozen=True, eq=False)
class Fitted(Generic[Promise]):
    """A fitted model.

    Attributes:
        schema: The columns that it reads, with the description of each.
        population: Its labels and groups.
        rule: Its score. A preference model's has a column for each group.
        guarantee: What holds, and on which rows.
        unconstrained: The model without the bound, to compare with.
        baseline: A preference model's parity baseline.
        decision_costs: What it made as good as it could.
        risk: The calibrated chance of the unfavourable label. Models of the first release have none.
        source: The command that trained it, the format of its file and what was left out, as JSON.
        profile: Its training rows counted into bins, to tell drift by. Models of the first release have none.
        calibration: The curve that turns its own score into a probability. Models of earlier releases have none.
    """

    schema: Schema
    population: Population
    rule: Rule
    guarantee: Promise
    unconstrained: Rule | None = None
    baseline: Rule | None = None
    decision_costs: DecisionCosts = field(default_factory=DecisionCosts)
    source: dict[str, Any] | None = None
    risk: Risk | None = None
    profile: Profile | None = None
    calibration: Risk | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "schema", completed(self.schema, self.rules, self.profile, self.source or {}))

    @property
    def rules(self) -> list[Rule]:
        """Its own rule, and those that it keeps to compare with."""
        return [rule for rule in (self.rule, self.unconstrained, self.baseline) if rule is not None]

    @property
    def reads_groups(self) -> bool:
        """Whether each decision needs the row's group, to choose its classifier or its threshold."""
        return self.rule.coef.ndim == 2 or self.rule.reads_groups

    @property
    def favourable(self) -> Any:
        return self.population.classes[self.population.favourable]

    def read_from(self, source: dict[str, Any], inputs: Sequence[Column]) -> Self:
        """The model with the record of the file that it was trained on, and the reader's description of its columns."""
        return replace(self, source=source, schema=completed(self.schema, self.rules, self.profile, source, inputs))

    def has_read(self, sha256: str | None) -> bool:
        """Whether the command trained or certified the model on the file with this hash."""
        return sha256 is not None and sha256 in (self.source or {}).get("files", {}).values()

    def check_data(self, given: FitArguments) -> tuple[Population, CheckedData]:
        """Further labelled rows, whose groups follow the model's own."""
        return check_more_data(given, self.schema, self.population)

    def input_of(self, X: Any, sensitive_features: Any) -> "learners.Grouped":
        """The feature columns and the groups of some rows, for a rule that reads the groups."""
        group = groups_of(self.schema, self.population.groups, X, sensitive_features)
        return learners.Grouped(self.schema.features(X), group)

    def towards_second(self, scores: Floats) -> Floats:
        """Favourable scores as scikit-learn has them: above 0 means the second class."""
        scores = np.where(
            _finite(scores) == 0, -np.finfo(float).tiny, scores
        )  # 0 is unfavourable, whichever class that is
        return scores if self.population.favourable else -scores

    def decision_function(self, X: Any) -> Floats:
        """For rows that are already the feature columns."""
        return self.towards_second(self.rule.scores(X))

    def predict(self, X: Any) -> NDArray[Any]:
        return self.population.class_array[(self.decision_function(X) > 0).astype(np.uint8)]

    def predict_risk(self, X: Any, label: Any = None) -> Floats:
        """The chance of a label, by default the unfavourable one."""
        assert self.risk is not None
        risk = self.risk.at(_finite(self.risk.rule.scores(X)))
        return 1 - risk if label is not None and label == self.favourable else risk

    def reasons(self, X: Any, n: int, wording: Mapping[Any, str] | None) -> "learners.Reasons":
        return learners.explain(self.rule, X, n, self.schema.columns, wording)

    def check_risk(self, label: Any = None) -> None:
        """Raise an error unless a user can be given the chance of this label, or else of the unfavourable one."""
        if label is None:
            self.population.check_favourable("The risk")
        else:
            check_choice("label", label, self.population.classes)
        if not self.population.labelled:
            raise ValueError("This model was fitted without labels, so it has no calibrated risk. Give fit y.")
        if self.risk is None:
            raise ValueError("This model has no calibrated risk, as it is from an earlier release. Fit it again.")

    def predict_proba(self, X: Any) -> Floats:
        scores = self.decision_function(X)
        least = 4 * np.finfo(float).eps  # so that no probability is exactly 0.5
        if self.calibration is None:
            second = expit(np.copysign(np.maximum(np.abs(scores), least), scores))
        else:
            distance = self.calibration.distance_from_half(scores if self.population.favourable else -scores)
            second = 0.5 + np.copysign(np.maximum(distance, least), scores)
        return np.column_stack([1 - second, second])


def fitted_through(steps: Any, fitted: Fitted[Promise]) -> Fitted[Promise]:
    """A Pipeline's last step, as a model of the columns that its earlier ``steps`` were fitted on."""
    if not len(getattr(steps, "steps", [steps])):
        return fitted
    if not fitted.population.is_binary:
        raise ValueError(
            "With several classes or an amount, this cannot follow a Pipeline's earlier steps. Call the Pipeline's "
            "predict in Python, or give the raw columns to the model itself."
        )
    if fitted.reads_groups or fitted.schema.sensitive:
        raise ValueError(
            "This needs a Pipeline whose FairClassifier has no sensitive_columns and no threshold for each group. Call "
            "the Pipeline's predict in Python, or give its steps and a classifier to FairClassifier as the estimator."
        )
    text, width = set[int](), steps.n_features_in_
    origins = learners.origins_of(steps, range(width), text)
    text.update(at for at, column in zip(origins, fitted.schema.columns, strict=False) if column.kind == "category")
    names = tuple(getattr(steps, "feature_names_in_", ())) or None
    kinds: Any = tuple("category" if at in text else "number" for at in range(width))

    def through(rule: Rule) -> Rule:
        return replace(rule, features=learners.Transformed(steps, fitted.schema, rule.features))

    return replace(
        fitted,
        schema=Schema(names, width, (), checked=False, kinds=kinds, library="pandas" if names else None),
        rule=through(fitted.rule),
        unconstrained=None,
        risk=fitted.risk and replace(fitted.risk, rule=through(fitted.risk.rule)),
        profile=None,
    )


def _finite(scores: Floats) -> Floats:
    if not np.isfinite(scores).all():
        raise ValueError("Some rows have no finite score. Check them for values far outside the training range.")
    return scores
