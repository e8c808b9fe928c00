"""What a monitor needs to know of a model, whichever kind it is."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.utils.validation import check_is_fitted

from fairbound._data import Groups, Schema, column_names
from fairbound._drift import Profile
from fairbound._estimators import FairClassifier
from fairbound._files.loading.prediction import for_batches
from fairbound._model_file import Model
from fairbound._preference import PreferenceClassifier
from fairbound._rates import Bound, Counts, Criterion, Guarantee
from fairbound._searchfair import SearchFair


@dataclass(frozen=True)
class MonitoredModel:
    """A model, and what it kept of its training. A `SearchFair` keeps nothing, and only a `FairClassifier` a bound.

    Attributes:
        model: The model, without its profile, so that deciding warns of nothing.
        trained_counts: Its decisions on the rows that it was counted on.
    """

    model: Model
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
                "load. Of a Pipeline or a search, give the FairClassifier inside it, and the rows as they reach it."
            )
        check_is_fitted(model)
        if isinstance(model, SearchFair):
            return cls(
                model,
                criterion=Criterion("equal_opportunity" if model.fairness_notion == "DEO" else Criterion.constraint),
            )
        fitted = model.fitted_
        known = for_batches(model), fitted.schema, fitted.population.groups, fitted.profile
        if isinstance(model, FairClassifier):
            return cls(*known, Counts.pooled(model.guarantee_.tally), model.guarantee_, model.guarantee_.criterion)
        return cls(*known, Counts.pooled(np.einsum("ggld->gld", model.guarantee_.tallies)))

    @property
    def bound(self) -> Bound:
        return self.criterion.bound

    @property
    def classes(self) -> list[Any]:
        return list(self.model.classes_.tolist())

    @property
    def favourable(self) -> Any:
        return getattr(self.model, "favourable_", self.classes[1])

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

    def selects(self, X: Any, sensitive_features: Any) -> NDArray[np.bool_]:
        """Which rows get the favourable decision."""
        if self.schema and isinstance(self.model, PreferenceClassifier):
            scores = self.model.decision_function(self.schema.features(X), sensitive_features=sensitive_features)
        else:
            scores = self.model.decision_function(X)
        return (scores > 0) == (self.favourable == self.classes[1])
