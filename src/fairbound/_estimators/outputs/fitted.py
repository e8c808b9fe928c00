"""The `Fitted` value of a model with several classes, or of a regressor."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from fairbound._base import check_choice, listing
from fairbound._data import Floats
from fairbound._estimators.fitted import Fitted
from fairbound._estimators.outputs.guarantee import OutputGuarantee
from fairbound._estimators.outputs.rule import CorrectedRule

if TYPE_CHECKING:
    from fairbound._learners import Reasons

_LEAD = 1e-9  # of the predicted class's probability over any other's


@dataclass(frozen=True, eq=False)
class PostProcessed(Fitted[OutputGuarantee]):
    """Its population has several classes, or none if the target is an amount."""

    rule: CorrectedRule  # type: ignore[assignment]

    @property
    def reads_groups(self) -> bool:
        return False

    @property
    def favourable(self) -> Any:
        raise AttributeError("Only a model with two classes has a favourable label.")

    def decision_function(self, X: Any) -> Floats:
        return self.rule.scores(X)

    def predict(self, X: Any) -> NDArray[Any]:
        scores = self.rule.scores(X)
        return self.population.class_array[scores.argmax(axis=1)] if self.population.classes else scores[:, 0]

    def predict_proba(self, X: Any) -> Floats:
        """The nearest probabilities to the base model's in which the predicted class is the likeliest.

        This is isotonic regression: the predicted class is pooled with those that are likelier than the pool's mean.
        """
        base, groups = self.rule.features.outputs(X)
        n_classes = base.shape[1]
        is_predicted = self.rule.correction.decisions(base, groups)[:, None] == np.arange(n_classes)
        base = base / base.sum(axis=1, keepdims=True)
        ordered = np.take_along_axis(base, np.argsort(-base - 2 * is_predicted, axis=1), axis=1)
        level = (ordered.cumsum(axis=1) / np.arange(1, n_classes + 1)).max(axis=1, keepdims=True)
        return (1 - _LEAD) * np.where(is_predicted, level, np.minimum(base, level)) + _LEAD * is_predicted

    def check_risk(self, label: Any = None) -> None:
        if not self.population.classes:
            raise ValueError("A regressor predicts an amount, so it has no risk of a label. Leave that out.")
        if label is None:
            raise ValueError(
                "With several classes, no label is the unfavourable one. Call predict_risk in Python, with label set "
                f"to one of {listing(self.population.classes)}."
            )
        check_choice("label", label, self.population.classes)

    def predict_risk(self, X: Any, label: Any = None) -> Floats:
        return self.rule.features.outputs(X)[0][:, self.population.classes.index(label)]

    def reasons(self, X: Any, n: int, wording: Mapping[Any, str] | None) -> "Reasons":
        from fairbound._estimators.outputs.reasons import explain_corrected

        return explain_corrected(self.rule, X, n, self.schema.columns, wording)
