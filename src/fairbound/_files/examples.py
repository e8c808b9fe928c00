"""Labelled rows that have been read, in the form that ``fit``, ``report`` and ``frontier`` take."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from fairbound._data import Column
from fairbound._data.probabilities import estimated_groups
from fairbound._files.sides import HELD_OUT, TRAINING


class Pattern(NamedTuple):
    """All that is needed to read other rows like some examples: their columns, and distinct labels, groups and strata.

    Groups that are ``estimated`` have no values: each column is one group.
    """

    columns: list[Column]
    labels: pl.Series
    groups: list[pl.Series]
    strata: pl.Series | None
    estimated: bool
    source: dict[str, Any]

    def known_groups(self) -> pl.DataFrame:
        """The values that each sensitive column takes, in no relation from column to column."""
        if self.estimated:
            groups = estimated_groups([column.name for column in self.groups])
            return pl.DataFrame({groups.columns[0]: groups.names})
        longest = max(map(len, self.groups))
        return pl.DataFrame([column.extend_constant(None, longest - len(column)) for column in self.groups])


@dataclass(frozen=True)
class Examples:
    """Labelled rows.

    Attributes:
        groups: The sensitive columns, null where a group is unknown; or if ``estimated``, each group's probability.
        side: Whether each row is for training, held out, or for certification.
        source: How the file was read, so that other files can be read alike.
        inputs: The description of each feature.
        position: Where each row stood in the table, once some have been left out.
    """

    X: pl.DataFrame
    y: pl.Series
    groups: pl.DataFrame
    weight: pl.Series | None
    gain: pl.Series | None
    strata: pl.Series | None
    side: NDArray[np.int8]
    source: dict[str, Any]
    estimated: bool
    inputs: Sequence[Column] = field(default=(), kw_only=True)
    position: Any = field(default=None, kw_only=True)

    def labels(self) -> list[Any]:
        """The distinct labels, in order."""
        return self.y.unique().sort().to_list()

    def pattern(self) -> Pattern:
        """How these rows were read."""
        groups = [values.clear() if self.estimated else values.unique(maintain_order=True) for values in self.groups]
        strata = None if self.strata is None else self.strata.unique(maintain_order=True)
        return Pattern(
            list(self.inputs), self.y.unique(maintain_order=True), groups, strata, self.estimated, self.source
        )

    def only(self, chosen: NDArray[np.bool_]) -> "Examples":
        """The chosen rows."""
        position = np.flatnonzero(chosen) if self.position is None else self.position[chosen]
        parts = {name: part.filter(chosen) for name, part in self.parts().items()}
        return replace(self, **parts, side=self.side[chosen], position=position)

    def split(self) -> tuple["Examples", "Examples | None"]:
        """The rows to give to ``fit``, and the held-out rows if there are any."""
        held_out = self.side == HELD_OUT
        return (self.only(~held_out), self.only(held_out)) if held_out.any() else (self, None)

    def set_aside(self) -> Any:
        """Which rows nothing has been learned from."""
        return self.side != TRAINING

    def parts(self) -> dict[str, Any]:
        """What there is for each row, by field."""
        parts = {name: getattr(self, name) for name in ("X", "y", "groups", "weight", "gain", "strata")}
        return {name: part for name, part in parts.items() if part is not None}

    def arguments(self) -> dict[str, Any]:
        """The rows as ``fit`` and ``report`` take them."""
        names = {"groups": "group_probabilities" if self.estimated else "sensitive_features", "weight": "sample_weight"}
        return {names.get(name, name): part for name, part in self.parts().items()}
