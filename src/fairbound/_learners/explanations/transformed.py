"""A model with the Pipeline steps before it, so that it reads, and its reasons name, the user's own columns."""

from dataclasses import dataclass
from typing import Any, ClassVar

from fairbound._data import Floats, Schema
from fairbound._learners.rule import Features


@dataclass(frozen=True, eq=False)
class Transformed:
    """A model's ``features``, of the output of some fitted ``steps``, which the model reads by its ``schema``."""

    steps: Any
    schema: Schema
    features: Features

    encoder: ClassVar[None] = None

    def inputs(self, X: Any) -> Any:
        return self.schema.features(self.steps.transform(X))

    def times(self, X: Any, weights: Floats) -> Floats:
        return self.features.times(self.inputs(X), weights)
