"""The record of what a fitted model promises, and on which rows."""

from dataclasses import dataclass, field, replace
from itertools import compress
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from fairbound._base import listing
from fairbound._data import Floats, Groups, Provenance, repeats_message
from fairbound._rates.bound import Bound
from fairbound._rates.cells import Named
from fairbound._rates.counts import Counts
from fairbound._rates.criterion import Criterion
from fairbound._rates.new_data import wording
from fairbound._rates.new_data.forecast import Forecast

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
    """The result of an exact statistical test that the bound holds in the population.

    The test uses the *certification rows*, which were set aside so that nothing was learned from them.

    Attributes:
        confidence: The confidence level. The probability that one call to `fit` returns a model that breaks the bound
            is at most `1 - confidence`.
        counts: The confusion counts for each group on the certification rows, at the model's threshold and at each
            tier's threshold.
        rows: The positions of the certification rows in the data given to `fit`. It is None if you supplied the rows as
            `certification`, or with Dask input.
        candidates: The number of models in the sequence that was prepared for testing.
        passed: The number of those models that passed before the first failure. The last one to pass is the fitted
            model.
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
        """The confusion counts on the certification rows, indexed by group, true label and decision."""
        return self.counted.weights

    @property
    def n_rows(self) -> int:
        return int(self.tally.sum())


@dataclass(frozen=True, eq=False)
class Guarantee:
    """What a fitted `FairClassifier` promises about its gap and its ratio. Print it for a statement in plain words.

    Several attributes describe the rows that were used to tune the bound. These are either all the training rows or a
    validation set. The bound holds exactly on those rows, unless the groups are `estimated`. They are not a test set.

    Attributes:
        criterion: Which rates are bounded, by how much, and which groups are compared.
        counted_on: Which rows were used to tune the bound. It is `"training"` for all the training rows, `"held_out"`
            for a validation set that fairbound split off for `Boosted` or your own estimator, and `"validation"` for
            your own validation set.
        n_rows: The number of rows that were used to tune the bound.
        rows: The positions of those rows in the data given to `fit`. It is None if `Linear`, `Kernel` or a frozen
            estimator used all the data, if you gave your own validation set, or with Dask input.
        counts: The confusion counts for each group on those rows, at the model's threshold and at each tier's
            threshold.
        unconstrained_counts: The same counts for the unconstrained model.
        weighted: Whether the rates are weighted by unequal sample weights.
        pretrained: Whether part of the estimator was fitted beforehand. If so, fairbound assumes, but cannot check,
            that this part was not trained on the rows that were used to tune the bound.
        degenerate: Whether the model gives nearly everyone the same decision, or gives its rarer decision to at most a
            quarter as many people as the unconstrained model does. These limits are lower if you asked for a low
            selection rate.
        sensitive_use: Where the sensitive attribute was used, in plain words.
        certificate: The result of the statistical test that the bound holds in the population. It is None unless
            `confidence` was given.
        provenance: The seed, the library versions and a hash of the data.
        reads_groups: Whether each group has its own threshold, so that each decision reads the sensitive attribute.
        labelled: False if `fit` was given no labels.
        read_columns: The features that are the sensitive attribute itself. If there are any, each decision reads the
            sensitive attribute.
        margin: Whether the model aims inside its bound, so that the bound is likely to hold on new data.
        cross_fitted: Whether the model is the average of three models, and the bound was tuned on their out-of-fold
            decisions.
        forecast: What to expect on new data. It is None for a model from release 1.1 or earlier.
        n_people: The number of different people among the `n_rows` rows, if `person_id` was given.
        repeats: A description of the signs that people have several rows, if any were found and no `person_id` was
            given.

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
        """The fairness metric, such as `"demographic_parity"`."""
        return self.criterion.constraint

    @property
    def bound(self) -> Bound:
        """The model's `max_gap`, `min_ratio`, `min_rate`, `max_selection_rate`, `selection_rate` and `tiers`."""
        return self.criterion.bound

    @property
    def crossed(self) -> bool:
        """Whether the bound covers the intersection of the sensitive columns. If not, it covers each separately."""
        return self.criterion.crossed

    @property
    def each_column(self) -> bool:
        """Whether a `crossed` bound also covers each column. This is true for any model fitted after release 1.1."""
        return self.criterion.each_column

    @property
    def min_group_size(self) -> float | None:
        """The size that a group needed for the bound to cover it, as a number of rows or a share of the rows."""
        return self.criterion.min_group_size

    @property
    def small(self) -> tuple[Named, ...]:
        """The groups that were smaller than `min_group_size`. Each is a pair of its columns and its name."""
        return self.criterion.small

    @property
    def control(self) -> tuple[tuple[str, Any], ...]:
        """The control group, if there is one, as pairs of a sensitive column and the group's value in that column."""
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
        """The weighted confusion counts on the rows that were used to tune the bound.

        The array is indexed by group, true label and decision. For the label and the decision, 1 means favourable.
        """
        return self.counted.weights

    @property
    def unconstrained_tally(self) -> Floats:
        """The same counts as `tally`, for the unconstrained model."""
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
        """For estimated groups, the estimation method whose assumption you accepted with `assume`, if any."""
        return self.counted.moments.assume if self.counted.moments else None

    @property
    def known_share(self) -> float | None:
        """For estimated groups, the share of the rows whose true group was known, if any true groups were given."""
        return self.counted.known_share

    @property
    def lacks_assumption(self) -> bool:
        """Whether the groups are estimated, and neither `assume` nor any true groups were given.

        If so, the estimated rates may not reflect the rates of the true groups.
        """
        return self.estimated and self.assume is None and self.known_share is None

    @property
    def supported(self) -> bool:
        """Whether the data support the claim that the bound holds on new data.

        This is true if the model has a certificate, or if the estimated probability that the bound holds is at least
        85%. The margin itself aims for 90%. Without a certificate, it is false if `lacks_assumption` or `repeats` is
        set.
        """
        if self.certificate:
            return True
        return bool(self.forecast and self.forecast.supported and not self.lacks_assumption and not self.repeats)

    @property
    def why_unsupported(self) -> str | None:
        """The reason why the bound is reported as not supported, or None.

        A model that was trained without a margin makes no claim about new data, so too little data is not a reason.
        """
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
        """The gap to expect on new data from the same population. It is NaN if the model has no `forecast`."""
        return self.forecast.gap if self.forecast else np.nan

    @property
    def expected_gap_interval(self) -> tuple[float, float]:
        """A 90% interval for the gap on new data from the same population."""
        return self.forecast.gap_interval if self.forecast else (np.nan, np.nan)

    @property
    def expected_ratio(self) -> float:
        """The ratio to expect on new data from the same population."""
        return self.forecast.ratio if self.forecast else np.nan

    @property
    def expected_ratio_interval(self) -> tuple[float, float]:
        """A 90% interval for the ratio on new data from the same population."""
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
        """Where the guarantee applies: `"population"` if there is a certificate, and otherwise `counted_on`."""
        return "population" if self.certificate else self.counted_on

    @property
    def groups(self) -> list[Any]:
        """The groups that the bound covers, as values of the sensitive column, or as tuples for several columns."""
        cells = self.criterion.cells(self.grouping)
        return list(compress(self.grouping.given, cells.groups.sum(axis=0)))

    @property
    def gap(self) -> float:
        """The gap on the rows that were used to tune the bound.

        The gap is the highest group's rate minus the lowest group's. If there is a control group, its rate is used
        instead of the highest. If the bound covers several gaps, this is the largest.
        """
        return self.counted.disparity(self.criterion.cells(self.grouping))[0]

    @property
    def ratio(self) -> float:
        """The ratio on the rows that were used to tune the bound.

        The ratio is the lowest group's rate divided by the highest group's. If there is a control group, its rate is
        used instead of the highest. If the bound covers several ratios, this is the smallest.
        """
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
            text += f", each compared with {' and '.join(str(value) for _, value in self.control)} alone"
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
            text += f" The group is unknown for {100 * unknown:.3g}% of those rows, which are not compared."
        if uncovered := self.grouping.uncovered(self.crossed):
            text += f" It does not cover {listing(uncovered)}, with no rows."
        if small := [
            name + f" in {' x '.join(columns)}" * (len(views) > 1) for columns, name in self.small if columns in views
        ]:
            text += f" It does not cover {', '.join(small)}, because of the minimum group size."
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
