"""The record of what a fitted model promises, and on which rows."""

from dataclasses import dataclass, field
from itertools import compress
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from fairbound._base import listing
from fairbound._data import Floats, Groups, Provenance
from fairbound._rates.bound import Bound
from fairbound._rates.cells import Named, Notion
from fairbound._rates.tally import Tally

ASSUMPTIONS = (
    "The rows were drawn independently from the population that the model will decide about, and carry no weights.",
    "Nothing was learned from the certification rows: no model, encoder, feature or setting.",
    "This was the only attempt. Retrying on the same rows, with another seed, bound or learner, voids the certificate.",
    "It covers the listed groups only, and the model's own cut-off only.",
)
PRETRAINED = (
    "The estimator was fitted beforehand, and the rows given are assumed to be new to it. If it was trained on "
    "them, they are not held out, and any certificate is void."
)


@dataclass(frozen=True, eq=False)
class Certificate:
    """The exact test, on rows that nothing was learned from, that extends the bound to the population.

    Attributes:
        confidence: The chance that one fit returns a model that breaks the bound is at most one minus this.
        tally: The model's decisions on the certification rows, by group, true label and decision.
        rows: The positions of those rows in the data given to `fit`; None if they were supplied apart, or on Dask.
        candidates: How many models were lined up for testing.
        passed: How many of them passed before the first failure. The last of these is the model.
        assumptions: What must be true for the certificate to hold.
    """

    confidence: float
    tally: Floats = field(repr=False)
    rows: NDArray[np.intp] | None = field(repr=False)
    candidates: int
    passed: int
    assumptions: tuple[str, ...] = ASSUMPTIONS

    @property
    def n_rows(self) -> int:
        return int(self.tally.sum())


@dataclass(frozen=True, eq=False)
class Guarantee:
    """What a fitted `FairClassifier` promises. `str()` gives it in plain words.

    Attributes:
        constraint: The fairness notion.
        bound: The `max_gap`, `min_ratio` and `max_selection_rate` that hold.
        crossed: Whether the bound is across the crossing of the sensitive columns, or across each on its own.
        counted_on: Where the bound holds exactly: `"training"` rows, or rows `"held_out"` from the training of
            `Boosted` or an outside estimator.
        n_rows: How many rows those are.
        rows: Their positions in the data given to `fit`; None when they are all of it, or on Dask.
        tally: The weight of those rows by group, true label and decision, 1 being favourable.
        unconstrained_tally: The same for the model without a bound.
        weighted: Whether the rates are weighted by unequal sample weights.
        pretrained: Whether part of the estimator was fitted beforehand. The rows are then only assumed new to it.
        degenerate: Whether the model gives nearly everyone the same decision.
        sensitive_use: Where the sensitive attribute was used, in plain words.
        certificate: The extension of the bound to the population, if `confidence` was given.
        provenance: The seed, versions and data hash.
        min_group_size: The fewest rows, or the least share of them, that a group needed to be covered.
        small: The groups that had fewer, each as its columns and its name.
    """

    constraint: str
    bound: Bound
    grouping: Groups = field(repr=False)
    crossed: bool
    counted_on: Literal["training", "held_out"]
    n_rows: int
    rows: NDArray[np.intp] | None = field(repr=False)
    tally: Floats = field(repr=False)
    unconstrained_tally: Floats = field(repr=False)
    weighted: bool
    pretrained: bool
    degenerate: bool
    sensitive_use: str = field(repr=False)
    certificate: Certificate | None
    provenance: Provenance = field(repr=False)
    min_group_size: float | None = None
    small: tuple[Named, ...] = ()
    stratified: bool = False
    estimated: bool = False

    @property
    def scope(self) -> str:
        """Where the promise holds: `"training"`, `"held_out"`, or with a certificate `"population"`."""
        return "population" if self.certificate else self.counted_on

    @property
    def groups(self) -> list[Any]:
        """The groups covered: values of the sensitive column, or tuples if there are several."""
        cells = notion_of(self).cells(self.grouping)
        return list(compress(self.grouping.given, cells.groups.sum(axis=0))) if self.small else self.grouping.given

    @property
    def gap(self) -> float:
        """The highest rate minus the lowest, on the rows counted."""
        return notion_of(self).cells(self.grouping).disparity(Tally(self.tally))[0]

    @property
    def ratio(self) -> float:
        """The lowest rate over the highest, on the rows counted."""
        return notion_of(self).cells(self.grouping).disparity(Tally(self.tally))[1]

    def __str__(self) -> str:
        views = {each.columns: each.names for each in notion_of(self).cells(self.grouping).comparisons}
        groups = "; and across ".join(f"{' x '.join(key)} ({', '.join(names)})" for key, names in views.items())
        rows = "training rows" if self.counted_on == "training" else "rows held out from the estimator's training"
        text = (
            f"{self.constraint.replace('_', ' ').capitalize()}, {self.bound}, across {groups}. "
            f"This holds exactly on the {self.n_rows:,} {'weighted ' * self.weighted}{rows}."
        )
        if uncovered := self.grouping.uncovered(self.crossed):
            text += f" It does not cover {listing(uncovered)}, with no rows."
        if small := [name for columns, name in self.small if columns in views]:
            text += f" It does not cover {', '.join(small)}, with fewer rows than min_group_size asks."
        if self.pretrained:
            text += f" {PRETRAINED}"
        if self.certificate is None:
            return f"{text} Nothing is guaranteed for other rows."
        return (
            f"{text} Certified for the population, on {self.certificate.n_rows:,} rows that nothing was learned "
            f"from: {self.bound.fairness}. The chance that one fit returns a model that breaks this is at most "
            f"{1 - self.certificate.confidence:.6g}, given independent rows, no earlier use of them, and one attempt."
        )


def notion_of(guarantee: Guarantee) -> Notion:
    """Which rates the guarantee bounds."""
    return Notion(guarantee.constraint, guarantee.crossed, guarantee.min_group_size, guarantee.small)
