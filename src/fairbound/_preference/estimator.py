"""PreferenceClassifier: one classifier for each group, which that group prefers."""

import warnings
from numbers import Real
from typing import Any, Self, cast

import numpy as np

from fairbound._base import check_choice, progress_bar
from fairbound._data import (
    CheckedData,
    FitArguments,
    Floats,
    Groups,
    Population,
    provenance,
    refuse_dask,
    refuse_repeats,
)
from fairbound._drift import profile_of
from fairbound._estimators import Fitted, Problem, has_people, open_rows, people_of, seed_of
from fairbound._learners import ConvexLearner, ConvexOracle, Linear
from fairbound._preference.groupwise import GroupwiseClassifier, by_group
from fairbound._preference.guarantee import BASELINE_GAP, PreferenceGuarantee
from fairbound._preference.search import CrossCounts, PreferenceSearch, for_all
from fairbound._preference.thresholds import Requirements
from fairbound._rates import Criterion, is_degenerate, warn_if_degenerate
from fairbound._search import EvaluatedRule, Search

PREFERENCES = ("impact", "treatment", "both")


class PreferenceClassifier(GroupwiseClassifier):
    """A model with one classifier for each group, trained so that no group would prefer an alternative.

    **It uses the sensitive attribute in each decision, which some laws forbid in hiring and lending.**

    A group's *benefit* is the share of its members who get the favourable decision, and a group prefers whichever
    classifier gives it the higher benefit. `preference` sets the alternatives, which are a baseline, the other groups'
    classifiers, or both. The preferences hold exactly on the training rows.

    The default baseline is the *parity baseline*, `FairClassifier(estimator, max_gap=0.01, margin=False)`. With
    `margin=False` and no `baseline_benefits`, the training accuracy is never below that of the parity baseline.

    Args:
        estimator: The learner, which is `Linear` (the default) or `Kernel`.
        preference: With `"impact"`, each group's benefit is at least its benefit under the baseline. With
            `"treatment"`, no group would get a higher benefit from another group's classifier. `"both"` requires both
            conditions.
        baseline_benefits: The benefits that the groups must reach, instead of those of the parity baseline. Give one
            share for all groups, or a mapping from each group to its share. With `preference="treatment"`, which has no
            baseline, this raises an error.
        margin: Whether to exceed each required benefit by at least two standard errors, so that the preferences will
            probably also hold on new data. In a group of `n` rows, the model then selects `sqrt(n)` more rows than the
            preference needs.
        pos_label: The favourable label. You can leave it out for 0/1, -1/1, true/false and yes/no labels. You must give
            it if the name of `y` suggests that 1 is unfavourable.
        random_state: The seed for drawing landmarks.
        sensitive_columns: The names or positions of the columns of `X` that hold the groups. Use this instead of
            passing `sensitive_features` to `fit`. These columns are left out of the features, but `predict` still needs
            them.
        verbose: Show progress on standard error.

    Examples:
        >>> from fairbound import PreferenceClassifier, datasets
        >>> data = datasets.make_preference(n_samples=1000)
        >>> X, y, group = data.X, data.y, data.sensitive_features
        >>> model = PreferenceClassifier(preference="both").fit(X, y, sensitive_features=group)
        >>> benefits = model.benefits(X, sensitive_features=group)
        >>> (benefits.diagonal() >= model.baseline_benefits_).tolist()  # impact
        [True, True]
        >>> (benefits.diagonal() == benefits.max(axis=1)).tolist()  # treatment
        [True, True]
        >>> model.score(X, y, sensitive_features=group) > 0.7
        True

        Each decision needs the row's group:

        >>> model.predict([[5, 5], [-5, -5]], sensitive_features=[1, 0]).tolist()
        [1, 0]
        >>> (model.decision_function([[5, 5]], sensitive_features=[1]) > 0).tolist()
        [True]
    """

    fitted_: Fitted[PreferenceGuarantee]

    def __init__(
        self,
        estimator: Any = None,
        *,
        preference: str = "impact",
        baseline_benefits: Any = None,
        margin: bool = True,
        pos_label: Any = None,
        random_state: Any = 0,
        sensitive_columns: Any = None,
        verbose: bool = False,
    ) -> None:
        self.estimator = estimator
        self.preference = preference
        self.baseline_benefits = baseline_benefits
        self.margin = margin
        self.pos_label = pos_label
        self.random_state = random_state
        self.sensitive_columns = sensitive_columns
        self.verbose = verbose

    @property
    def guarantee_(self) -> PreferenceGuarantee:
        """What the fitted model promises, and the rows on which that promise holds exactly."""
        return self.fitted_.guarantee

    @property
    def benefits_(self) -> Floats:
        """The share of each group that each group's classifier selects, on the training rows.

        The matrix has one row for each group of people, and one column for each group's classifier.
        """
        return self.guarantee_.benefits

    @property
    def baseline_benefits_(self) -> Floats:
        """Each group's benefit under the parity baseline on the training rows, or the benefits that you supplied."""
        return self.guarantee_.baseline_benefits

    def fit(self, X: Any, y: Any, *, sensitive_features: Any = None, person_id: Any = None) -> Self:
        """Train a classifier for each group.

        Args:
            X: The features, as an array, a sparse matrix or a data frame. A data frame may hold numbers, text,
                categories, dates and missing values.
            y: The labels, which must have two values. They may be of any type.
            sensitive_features: Each row's group. With several columns, each combination of values is a group.
            person_id: The identifier of the person in each row, if a person may have several rows. The margin is then
                larger, to allow for the repeated rows. Give False to state that the rows are independent.
        """
        check_choice("preference", self.preference, PREFERENCES)
        check_choice("margin", self.margin, (False, True))
        if not isinstance(self.estimator, ConvexLearner | None):
            raise ValueError(f"estimator must be Linear() or Kernel(), not {self.estimator!r}.")
        if self.preference == "treatment" and self.baseline_benefits is not None:
            raise ValueError("Preferred treatment has no baseline. Leave out its benefits, or ask for 'both'.")
        given = FitArguments(X, y, sensitive_features, person_id=person_id)
        refuse_dask(type(self).__name__, *given)
        problem = Problem(self.estimator or Linear(), Criterion.of(max_gap=BASELINE_GAP), seed_of(self.random_state))
        with progress_bar(self.verbose):
            schema, population, intake = open_rows(self, given)
            refuse_repeats(population.repeats if self.margin else None)
            parity = problem.search(task := problem.task(population, intake), problem.learner.prepare(task))
            problem.warn_of_small_cells(parity.prepared.validation)
            baseline, targets = self._targets(parity, population.groups)
            requirements = self._requirements(population, targets, intake if has_people(given) else None)
            search = PreferenceSearch(cast(ConvexOracle, parity.oracle), intake, requirements)
            rules = [search.separate(), search.shared(parity.unconstrained.rule)]
            if baseline is not None and not (self.margin and self.preference != "treatment"):
                rules.append(for_all(baseline.rule, len(population.groups)))
            counted = [(rule, CrossCounts.of(intake.rows, rule, population.coding)) for rule in rules]
            rule, tallies = max(counted, key=lambda each: each[1].own.accuracy)
        unconstrained = CrossCounts.of(intake.rows, search.unconstrained, population.coding).own
        guarantee = PreferenceGuarantee(
            preference=self.preference,
            margin=bool(self.margin),
            grouping=population.groups,
            tallies=tallies.weights,
            unconstrained_tally=unconstrained.weights,
            baseline_tally=baseline and baseline.counted.weights,
            baseline_benefits=targets,
            provenance=provenance(intake.rows, problem.seed),
        )
        others = search.unconstrained, baseline and baseline.rule
        profile = profile_of(intake, schema, rule.features.encoder)
        self.fitted_ = Fitted(schema, population, rule, guarantee, *others, profile=profile)
        warn_if_degenerate(tallies.own, None, unconstrained)
        return self

    def _targets(self, parity: Search, groups: Groups) -> tuple[EvaluatedRule | None, Floats]:
        """The parity baseline, unless benefits were supplied, and each group's benefit to reach."""
        if self.baseline_benefits is not None:
            return None, _supplied(self.baseline_benefits, groups)
        baseline = parity.best()
        benefits = baseline.counted.selection_rates
        if self.preference != "treatment" and is_degenerate(baseline.counted):
            message = (
                f"The parity baseline accepts {benefits.mean():.0%} of each group, so preferred impact asks "
                f"{'that everyone be accepted' if benefits.mean() > 0.5 else 'next to nothing'}. Supply the "
                "baseline's benefits yourself, merge groups, or add features."
            )
            warnings.warn(message, UserWarning, stacklevel=3)
        return baseline, benefits

    def _requirements(self, population: Population, targets: Floats, by_person: CheckedData | None) -> Requirements:
        """The preferences as numbers of rows, where ``targets`` is each group's benefit to reach."""
        sizes = population.coding.by_group(population.weight).sum(axis=1).astype(np.intp)
        squares = (
            sizes  # the sum over the people of their squared numbers of rows, which is at least 4 times the variance
        )
        if by_person is not None:
            _, person, rows = np.unique(people_of(by_person), return_inverse=True, return_counts=True)
            squares = np.bincount(population.coding.group[by_person.code], rows[person], len(sizes)).astype(np.intp)
        margin = np.ceil(np.sqrt(squares)).astype(np.intp) * bool(self.margin)
        # The least k with k / size >= target. The product may be rounded either way: 0.55 * 100 is above 55.
        least = np.ceil(targets * sizes).astype(np.intp)
        least += (least / sizes < targets) * 1 - ((least - 1) / sizes >= targets)
        min_accepted = np.minimum(least + margin, sizes) * (self.preference != "treatment")
        return Requirements(sizes, min_accepted, None if self.preference == "impact" else margin)


def _supplied(benefits: Any, groups: Groups) -> Floats:
    shares = by_group("baseline_benefits", benefits, groups)
    if not all(isinstance(share, Real) and 0 <= float(share) <= 1 for share in shares):
        raise ValueError(
            f"baseline_benefits must be a share from 0 to 1, or map each group to one, but got {benefits!r}."
        )
    return np.array(shares, dtype=float)
