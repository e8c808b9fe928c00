"""What a monitor needs to know of whatever made the decisions: one of our models, or any other system."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.utils.validation import check_is_fitted

from fairbound._audit import AuditSettings, GroupNames, check_two_labels
from fairbound._base import argument, calling, check_choice
from fairbound._data import (
    Groups,
    Schema,
    as_floats,
    check_outcome_name,
    column_names,
    conventional_favourable,
    factorize_named,
    refuse_missing,
    single_column,
)
from fairbound._drift import Profile
from fairbound._estimators import FairClassifier, FairRegressor
from fairbound._files.loading.prediction import for_batches
from fairbound._model_file import Model
from fairbound._rates import Bound, Counts, Criterion, Guarantee
from fairbound._reporting import phrases
from fairbound._searchfair import SearchFair


@dataclass(frozen=True)
class MonitoredModel:
    """A model, and what it kept of its training. A `SearchFair` keeps nothing, and only a `FairClassifier` a bound.

    Attributes:
        model: The model, without its profile, so that deciding warns of nothing. It is None for `MonitoredDecisions`.
        trained_counts: Its decisions on the rows that it was counted on.
    """

    model: Any
    schema: Schema | None = None
    groups: Groups | None = None
    profile: Profile | None = None
    trained_counts: Counts | None = None
    guarantee: Guarantee | None = None
    criterion: Criterion = field(default_factory=Criterion)

    @classmethod
    def of(cls, model: Any) -> "MonitoredModel":
        if not isinstance(model, Model):
            raise ValueError(
                f"monitor needs a fitted fairbound model, but got {type(model).__name__}. Open a model file with "
                "load. Of a Pipeline or a search, give the FairClassifier inside it, and the rows as they reach it. "
                "For any other model, give its decisions, as in monitor(decisions=..., period=...)."
            )
        check_is_fitted(model)
        if isinstance(model, SearchFair):
            return cls(
                model,
                criterion=Criterion("equal_opportunity" if model.fairness_notion == "DEO" else Criterion.constraint),
            )
        fitted = model.fitted_
        fitted.population.check_binary("monitor")
        known = for_batches(model), fitted.schema, fitted.population.groups, fitted.profile
        if isinstance(model, FairClassifier | FairRegressor):
            return cls(*known, Counts.pooled(model.guarantee_.tally), model.guarantee_, model.guarantee_.criterion)
        return cls(*known, Counts.pooled(np.einsum("ggld->gld", model.guarantee_.tallies)))

    @property
    def bound(self) -> Bound:
        return self.criterion.bound

    @property
    def classes(self) -> list[Any]:
        return list(self.model.classes_.tolist())

    def favourable(self, labels: list[Any], decisions: list[Any]) -> Any:
        """The favourable label, after a check of the true labels and the decisions that some rows hold."""
        for label in labels:
            check_choice("label", label, self.classes)
        return getattr(self.model, "favourable_", self.classes[1])

    def outcome(self, favourable: Any) -> str:
        """The sentence that says what counts as selected."""
        return phrases.favourable(favourable)

    @property
    def weighted(self) -> bool:
        return bool(self.guarantee and self.guarantee.weighted)

    def trained(self, n_groups: int) -> Counts:
        """The counts, with empty groups added up to this number. A model that keeps none has one row in each cell."""
        if self.trained_counts is None:
            return Counts.pooled(np.ones((n_groups, 2, 2)))
        return self.trained_counts.regrouped(np.arange(len(self.trained_counts.weights)), n_groups)

    def sensitive_in(self, X: Any) -> Any:
        """The model's ``sensitive_columns``, if it has them and these rows hold them."""
        if not (schema := self.schema) or not schema.sensitive:
            return None
        names = column_names(X)
        held = set(schema.sensitive) <= set(names or ()) if schema.names else np.shape(X)[1:] == (schema.width,)
        return schema.groups(X, None) if held else None

    def selects(self, X: Any, sensitive_features: Any) -> tuple[NDArray[np.bool_], list[Any]]:
        """Which rows get the favourable decision, and the labels of any decisions that were given."""
        if self.schema and self.model.fitted_.reads_groups:
            scores = self.model.decision_function(self.schema.features(X), sensitive_features=sensitive_features)
        else:
            scores = self.model.decision_function(X)
        return (scores > 0) == (self.favourable([], []) == self.classes[1]), []

    def named(self, naming: GroupNames) -> "MonitoredModel":
        """With labels in place of the codes of its groups."""
        if not (naming.labels and (known := self.groups)):
            return self
        groups = Groups(known.columns, tuple(map(naming.renaming(known.columns), known.values)))
        if len(set(groups.values)) < len(groups):
            raise ValueError(
                "The model's bound is on its own groups, so they cannot be merged. Give each its own label."
            )
        names = {
            (columns, old): new
            for columns in known.views(True) + known.views(False)
            for old, new in zip(known.project(columns)[0].names, groups.project(columns)[0].names, strict=True)
        }
        control = tuple((name, names[(name,), str(value)]) for name, value in self.criterion.control)
        small = tuple((columns, names[columns, name]) for columns, name in self.criterion.small)
        criterion = replace(self.criterion, control_group=dict(control) or None, control=(), small=small)
        return replace(self, groups=groups, criterion=criterion)


@dataclass(frozen=True)
class MonitoredDecisions(MonitoredModel):
    """A system of which only the decisions are known, or its scores and a ``threshold``. They are given as ``X``."""

    model: None = None
    name: str | None = None
    pos_label: Any = None
    threshold: float | None = None
    favorable_side: str | None = None

    def __post_init__(self) -> None:
        if self.threshold == "median":
            raise ValueError(f"The median moves as periods are added. Give a number as {argument('threshold')}.")
        AuditSettings(threshold=self.threshold, favorable_side=self.favorable_side)
        if self.threshold is not None and self.favorable_side is None:
            raise ValueError(
                f"Say which scores are favourable, with {argument('favorable_side', 'high')} or "
                f"{argument('favorable_side', 'low')}."
            )

    def favourable(self, labels: list[Any], decisions: list[Any]) -> Any:
        with calling(y_pred="decisions", y_true="y", in_python=True):
            check_two_labels(labels, decisions, self.pos_label)
        if self.pos_label is not None:
            return self.pos_label
        if decisions:
            check_outcome_name(self.name, decisions)
        return conventional_favourable(labels or decisions) if labels or decisions else None

    def outcome(self, favourable: Any) -> str:
        if self.threshold is None:
            return phrases.favourable(favourable, self.name)
        rule = phrases.selection_rule(self.threshold, self.favorable_side == "low", is_median=False)
        return f"The favourable decision, which counts as selected, is {rule}{f' in {self.name!r}' * bool(self.name)}."

    def selects(self, X: Any, sensitive_features: Any) -> tuple[NDArray[np.bool_], list[Any]]:
        column = single_column(X, "decisions")
        if self.threshold is not None:
            try:
                scores = as_floats(column)
            except (TypeError, ValueError) as error:
                raise ValueError(f"With {argument('threshold')}, the decisions must be scores ({error}).") from error
            refuse_missing("decisions", np.count_nonzero(np.isnan(scores)))
            return (scores >= self.threshold) != (self.favorable_side == "low"), []
        codes, values = factorize_named(column, "decisions")
        refuse_missing("decisions", np.count_nonzero(codes < 0))
        favourable = self.favourable([], values)
        return np.array([value == favourable for value in values])[codes], values
