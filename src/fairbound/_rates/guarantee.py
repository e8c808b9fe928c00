"""The record of what a fitted model promises, and on which rows."""

import warnings
from dataclasses import dataclass, field, replace
from itertools import compress
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from fairbound._base import FairnessError, listing
from fairbound._data import Floats, Groups, Provenance, repeats_message
from fairbound._rates.bound import Bound
from fairbound._rates.cells import Named
from fairbound._rates.counts import Counts
from fairbound._rates.criterion import Criterion
from fairbound._rates.new_data import wording
from fairbound._rates.new_data.forecast import Forecast

FAR_FROM_SHARE = 0.005  # half a point shows in any report
_TOO_FAR_FROM_SHARE = 0.05  # a model that is five points off does not select the share that was asked for

ASSUMPTIONS = (
    "The rows were drawn independently from the population that the model will decide about, and carry no weights.",
    "Nothing was learned from the certification rows: no model, encoder, feature or setting.",
    "This was the only attempt. Retrying on the same rows, with another seed, bound or learner, voids the certificate.",
    "It covers the listed groups only, and the model's own threshold only.",
)
AT_TIERS = "It covers the listed groups only, and the model's own threshold and those of its tiers only."
BY_PERSON = (
    "The people were drawn independently from the population that the model will decide about. The test used at most "
    "one row of each. It does not cover people with more rows than anyone in the certification set."
)
WITHIN_STRATA = "The strata are weighted by their sizes among the certification rows."
ESTIMATED = (
    "The groups are only estimated, so this is not exact. It holds for the true groups, give or take chance, if the "
    "probabilities are calibrated and decisions depend on them only through the true group."
)
UNSUPPORTED = (
    "The bound is not shown to hold for the true groups. They are only estimated, and training can move the estimated "
    "rates without moving the true ones."
)
_WEIGHTED = (
    "The groups are only estimated, so this is not exact. It holds for the true groups, give or take chance, if the "
    "probabilities are calibrated and people with the same probabilities are decided alike whatever their true group."
)
KNOWN_ROWS = (
    "This assumes that whether a person's group is known does not depend on the group itself, among people with the "
    "same probabilities, label and {given}."
)
PRETRAINED = (
    "The estimator was fitted beforehand, and the rows given are assumed to be new to it. If it was trained on "
    "them, they are not held out, and any certificate is void."
)

READS_GROUP = "The model reads the sensitive attribute in each decision, because each group has its own threshold."
UNLABELLED = (
    "The model was fitted without labels, so its accuracy in training is its agreement with the decisions of the "
    "score alone."
)


@dataclass(frozen=True, eq=False)
class Certificate:
    """The exact test, on rows that nothing was learned from, that extends the bound to the population.

    Attributes:
        confidence: The chance that one fit returns a model that breaks the bound is at most one minus this.
        counts: The counts of the certification rows, at the model's threshold and at each tier's.
        rows: The positions of those rows in the data given to `fit`; None if they were supplied apart, or on Dask.
        candidates: How many models were lined up for testing.
        passed: How many of them passed before the first failure. The last of these is the model.
        assumptions: What must be true for the certificate to hold.

    Examples:
        >>> from fairbound import FairClassifier, datasets
        >>> toy = datasets.make_toy(4000)
        >>> model = FairClassifier(max_gap=0.2, confidence=0.95)
        >>> guarantee = model.fit(toy.X, toy.y, sensitive_features=toy.sensitive_features).guarantee_
        >>> guarantee.scope, guarantee.certificate.confidence
        ('population', 0.95)
        >>> guarantee.certificate.assumptions[1]
        'Nothing was learned from the certification rows: no model, encoder, feature or setting.'
    """

    confidence: float
    counts: tuple[Counts, ...] = field(repr=False)
    rows: NDArray[np.intp] | None = field(repr=False)
    candidates: int
    passed: int
    assumptions: tuple[str, ...] = ASSUMPTIONS

    @property
    def counted(self) -> Counts:
        """The counts at the model's own threshold."""
        return self.counts[0]

    @property
    def tally(self) -> Floats:
        """The model's decisions on the certification rows, by group, true label and decision."""
        return self.counted.weights

    @property
    def n_rows(self) -> int:
        return int(self.tally.sum())


@dataclass(frozen=True, eq=False)
class Guarantee:
    """What a fitted `FairClassifier` promises. `str()` gives it in plain words.

    Attributes:
        criterion: Which rates are bounded, by how much, and which groups are compared.
        counted_on: Where the bound holds exactly, unless the groups are `estimated`: on the `"training"` rows, on rows
            `"held_out"` from the training of `Boosted` or an outside estimator, or on your own `"validation"` set.
        n_rows: How many rows those are.
        rows: Their positions in the data given to `fit`; It is None if `Linear`, `Kernel` or a frozen estimator
            used all of it, if they are your own validation set, or on Dask.
        counts: The counts of those rows, at the model's threshold and at each tier's.
        unconstrained_counts: The same for the model without a bound.
        weighted: Whether the rates are weighted by unequal sample weights.
        pretrained: Whether part of the estimator was fitted beforehand. The rows are then only assumed new to it.
        degenerate: Whether the model gives nearly everyone the same decision, or gives the rarer decision to under a
            quarter as many people as the unconstrained model does.
        sensitive_use: Where the sensitive attribute was used, in plain words.
        certificate: The extension of the bound to the population, if `confidence` was given.
        provenance: The seed, versions and data hash.
        reads_groups: Whether each group has its own threshold, so that each decision reads the sensitive attribute.
        labelled: False if `fit` was given no labels.
        read_columns: The features that are the sensitive attribute itself, so that each decision reads it.
        margin: Whether the model aims inside its bound, so that the bound holds on new data.
        cross_fitted: Whether the model is the mean of three, and its bound was tuned on their out-of-fold decisions.
        forecast: What to expect on new data. A model from release 1.1 or earlier has none.
        n_people: How many people the `n_rows` belong to, if `person_id` was given.
        repeats: How the data show that people have several rows, if they do and no `person_id` was given.

    Examples:
        >>> from fairbound import FairClassifier, datasets
        >>> toy = datasets.make_toy()
        >>> X, y, group = toy.X, toy.y, toy.sensitive_features
        >>> model = FairClassifier(max_gap=0.1).fit(X, y, sensitive_features=group)
        >>> print(model.guarantee_)
        Demographic parity, gap at most 0.1, across group (protected, unprotected). This holds exactly on
        the 600 training rows. On new data from the same population, expect a gap of ...
        >>> model.guarantee_.supported, model.guarantee_.expected_gap < 0.1
        (True, True)
        >>> model.guarantee_.groups, model.guarantee_.certificate
        (['protected', 'unprotected'], None)
    """

    criterion: Criterion
    grouping: Groups = field(repr=False)
    counted_on: Literal["training", "held_out", "validation"]
    n_rows: int
    rows: NDArray[np.intp] | None = field(repr=False)
    counts: tuple[Counts, ...] = field(repr=False)
    unconstrained_counts: tuple[Counts, ...] = field(repr=False)
    weighted: bool
    pretrained: bool
    degenerate: bool
    sensitive_use: str = field(repr=False)
    certificate: Certificate | None
    provenance: Provenance = field(repr=False)
    read_columns: tuple[str, ...] = ()
    reads_groups: bool = False
    labelled: bool = True
    margin: bool = False
    cross_fitted: bool = False
    forecast: Forecast | None = None
    n_people: int | None = None
    repeats: str | None = None

    @property
    def constraint(self) -> str:
        """The fairness notion."""
        return self.criterion.constraint

    @property
    def bound(self) -> Bound:
        """The `max_gap`, `min_ratio`, `min_rate`, `max_selection_rate`, `selection_rate` and `tiers` that hold."""
        return self.criterion.bound

    @property
    def crossed(self) -> bool:
        """Whether the bound covers the intersection of the sensitive columns, or only each column on its own."""
        return self.criterion.crossed

    @property
    def each_column(self) -> bool:
        """Whether a `crossed` bound also covers each column. It does in any model fitted after release 1.1."""
        return self.criterion.each_column

    @property
    def min_group_size(self) -> float | None:
        """The fewest rows, or the least share of them, that a group needed to be covered."""
        return self.criterion.min_group_size

    @property
    def small(self) -> tuple[Named, ...]:
        """The groups that had fewer, each as its columns and its name."""
        return self.criterion.small

    @property
    def control(self) -> tuple[tuple[str, Any], ...]:
        """Each sensitive column with the control group's value in it, if there is a control group."""
        return self.criterion.control

    @property
    def counted(self) -> Counts:
        """The counts at the model's own threshold."""
        return self.counts[0]

    @property
    def unconstrained_counted(self) -> Counts:
        """The same for the model without a bound."""
        return self.unconstrained_counts[0]

    @property
    def tally(self) -> Floats:
        """The weight of the rows by group, true label and decision, 1 being favourable."""
        return self.counted.weights

    @property
    def unconstrained_tally(self) -> Floats:
        """The same for the model without a bound."""
        return self.unconstrained_counted.weights

    @property
    def stratified(self) -> bool:
        """Whether a group's rate is the mean of its rates within strata."""
        return bool(self.counted.strata)

    @property
    def estimated(self) -> bool:
        """Whether the groups were only estimated, so that the rates are estimates too."""
        return self.counted.moments is not None

    @property
    def assume(self) -> str | None:
        """For estimated groups, the estimator whose assumption the user accepted, if any."""
        return self.counted.moments.assume if self.counted.moments else None

    @property
    def known_share(self) -> float | None:
        """For estimated groups, the share of the rows whose group was also known, if any were given."""
        return self.counted.known_share

    @property
    def lacks_assumption(self) -> bool:
        """Whether the groups are only estimated, and nothing ties their rates to those of the true groups."""
        return self.estimated and self.assume is None and self.known_share is None

    @property
    def supported(self) -> bool:
        """Whether the data support the claim that the bound holds on new data, in about nine fits out of ten."""
        if self.certificate:
            return True
        return bool(self.forecast and self.forecast.supported and not self.lacks_assumption and not self.repeats)

    @property
    def why_unsupported(self) -> str | None:
        """Why the bound is not reported as met, or None. A model without a margin claims nothing about new data."""
        if self.lacks_assumption:
            return UNSUPPORTED
        if self.supported or not self.margin or not self.forecast:
            return None
        if self.repeats:
            return repeats_message(self.repeats)
        known = " Rows whose group is known would help the most." * (self.known_share is not None)
        people = " The further rows must be about other people." * bool(self.n_people and self.forecast.small_groups)
        return f"The data cannot support the bound on new data. {wording.cause(self.forecast)}{known}{people}"

    @property
    def expected_gap(self) -> float:
        """The gap to expect on the population. It is NaN for a model that has no `forecast`."""
        return self.forecast.gap if self.forecast else np.nan

    @property
    def expected_gap_interval(self) -> tuple[float, float]:
        """A 90% interval for that gap."""
        return self.forecast.gap_interval if self.forecast else (np.nan, np.nan)

    @property
    def expected_ratio(self) -> float:
        """The ratio to expect on the population."""
        return self.forecast.ratio if self.forecast else np.nan

    @property
    def expected_ratio_interval(self) -> tuple[float, float]:
        """A 90% interval for that ratio."""
        return self.forecast.ratio_interval if self.forecast else (np.nan, np.nan)

    @property
    def outlook(self) -> str:
        """What to expect on new data, in words."""
        if self.forecast is None or self.lacks_assumption:
            return "Nothing is guaranteed for other rows."
        if self.repeats:
            return "No forecast for new data can be trusted, because the data seem to repeat people."
        said = wording.expectation(self.forecast, self.bound), wording.probability(self.forecast), wording.ESTIMATE
        return " ".join(["The model was trained without a margin."] * (not self.margin) + [*said])

    @property
    def scope(self) -> str:
        """Where the promise holds: on the rows that it is `counted_on`, or with a certificate on the `"population"`."""
        return "population" if self.certificate else self.counted_on

    @property
    def groups(self) -> list[Any]:
        """The groups covered: values of the sensitive column, or tuples if there are several."""
        cells = self.criterion.cells(self.grouping)
        return list(compress(self.grouping.given, cells.groups.sum(axis=0)))

    @property
    def gap(self) -> float:
        """The highest rate, or the control group's, minus the lowest, on the rows counted; of several, the worst."""
        return self.counted.disparity(self.criterion.cells(self.grouping))[0]

    @property
    def ratio(self) -> float:
        """The lowest rate over the highest, or the control group's, on the rows counted; of several, the worst."""
        return self.counted.disparity(self.criterion.cells(self.grouping))[1]

    def __str__(self) -> str:
        views = {each.columns: each.names for each in self.criterion.cells(self.grouping).comparisons}
        groups = "; and across ".join(f"{' x '.join(key)} ({', '.join(names)})" for key, names in views.items())
        rows = (
            "rows held out from the estimator's training"
            if self.counted_on == "held_out"
            else f"{self.counted_on} rows"
        )
        rows = f"the {self.n_rows:,} {'weighted ' * self.weighted}{rows}"
        text = f"{self.constraint.replace('_', ' ').capitalize()}, {self.bound}, across {groups}"
        if strata := self.counted.strata:
            text += f", within {len(strata):,} strata"
            shares = [
                self.counted.within_strata(own).shares for own in self.criterion.cells(self.grouping).per_comparison()
            ]
            if aside := np.count_nonzero(np.min(shares, axis=0) == 0):
                text += f" (setting aside {aside:,} in which some group has no rows)"
        if self.control:
            text += f", each held against {' and '.join(str(value) for _, value in self.control)} alone"
        if self.known_share is not None:
            text += (
                f". This holds for the estimated rates on {rows}, as corrected by the "
                f"{100 * self.known_share:.3g}% of them whose group is known. {KNOWN_ROWS.format(given='features')}"
            )
        elif self.assume == "weighted":
            text += f". This holds for the counts weighted by the probabilities on {rows}. {_WEIGHTED}"
        elif moments := self.counted.moments:
            text += f". {UNSUPPORTED}" if moments.binned is not None and not self.supported else "."
            text += f" This holds for the rates that a regression on the probabilities gives on {rows}. {ESTIMATED}"
        else:
            text += f". This holds exactly on {rows}."
        if self.bound.selection_rate is not None:
            text += f" Of them, {self.counted.selection_rate:.2%} are selected."
        if unknown := self.counted.by_group[self.grouping.unknown].sum() / self.counted.total:
            text += f" Rows of unknown group, {100 * unknown:.3g}% of them, enter no gap that needs it."
        if uncovered := self.grouping.uncovered(self.crossed):
            text += f" It does not cover {listing(uncovered)}, with no rows."
        if small := [name for columns, name in self.small if columns in views]:
            text += f" It does not cover {', '.join(small)}, with fewer rows than min_group_size asks."
        if self.reads_groups:
            text += f" {READS_GROUP}"
        if not self.labelled:
            text += f" {UNLABELLED}"
        if self.read_columns:
            text += f" {reads_attribute(self.read_columns)}"
        if self.pretrained:
            text += f" {PRETRAINED}"
        if self.certificate is None:
            return " ".join(filter(None, [text, None if self.lacks_assumption else self.why_unsupported, self.outlook]))
        certified = replace(self.bound.fairness, tiers=self.bound.tiers)
        return (
            f"{text} Certified for the population, on {self.certificate.n_rows:,} rows that nothing was learned "
            f"from: {certified}. The chance that one fit returns a model that breaks this is at most "
            f"{1 - self.certificate.confidence:.6g}, given independent rows, no earlier use of them, and one attempt."
        )


def reads_attribute(columns: tuple[str, ...]) -> str:
    """The sentence about a model that has the sensitive attribute among its features."""
    return f"The model reads the sensitive attribute in each decision, as the feature {listing(columns)}."


def check_ties(guarantee: Guarantee) -> None:
    """Warn if equal scores leave a selection rate slightly off the one asked for, and raise an error if far off."""
    for share, counted in zip(guarantee.bound.fixed_shares, guarantee.counts, strict=True):
        if share and (miss := abs((seen := counted.selection_rate) - share)) > 1 / guarantee.n_rows:
            message = (
                f"A share of {share:g} was to be selected, but so many rows have equal scores that the nearest "
                f"threshold selects {seen:.3f}. Add a feature that tells them apart, or ask for that share."
            )
            if miss > _TOO_FAR_FROM_SHARE:
                raise FairnessError(message)
            if miss > FAR_FROM_SHARE:
                warnings.warn(message, UserWarning, stacklevel=3)
