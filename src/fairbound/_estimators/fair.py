"""FairClassifier: the bound you type is the bound you get."""

from collections.abc import Mapping
from dataclasses import fields, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from fairbound._base import check_choice, check_share, progress_bar
from fairbound._data import (
    FitArguments,
    Floats,
)
from fairbound._data.labels import Target
from fairbound._estimators.base import BoundedEstimator, TableClassifier, open_rows, seed_of
from fairbound._estimators.finishing import fitted_from
from fairbound._estimators.fitted import Fitted
from fairbound._estimators.further_rows import validation_rows, with_features
from fairbound._estimators.outputs.fitting import fit_post_processed, for_several_classes
from fairbound._estimators.problem import DEFAULT_GAP, FitInput, Problem, has_people
from fairbound._estimators.selection import selector_for
from fairbound._learners import (
    GroupThresholds,
    Reasons,
    ScoreColumn,
    Scores,
    as_learner,
    own_decisions,
)
from fairbound._rates import (
    Bound,
    Criterion,
    DecisionCosts,
    Guarantee,
)


class FairClassifier(TableClassifier, BoundedEstimator):
    """The most accurate classifier found whose gap or ratio between groups is within a bound.

    Its decisions are deterministic and need no sensitive attribute. It aims far enough inside the bound that the bound
    holds on new data in about nine fits out of ten. `guarantee_` says what gap to expect there, and whether the data
    are enough for that claim. The bound always holds exactly on the rows that `guarantee_` names, or `fit` raises
    `FairnessError`.

    With 3 to 50 classes, `max_gap` and `min_ratio` hold for every class, under demographic parity or equal opportunity.
    The settings that depend on a favourable label are then errors.

    Args:
        estimator: `Linear` (the default), `Kernel`, `Boosted`, or any scikit-learn classifier; one already fitted
            comes wrapped in `FrozenEstimator`. `Scores` stands for any other model.
        constraint: `"demographic_parity"`, `"equal_opportunity"`, `"false_positive_rate_parity"`,
            `"equalized_odds"` or `"predictive_parity"`.
        max_gap: The most that the highest group's rate may exceed the lowest's; 0.02 without `min_ratio` or
            `min_rate`.
        min_ratio: The least that the lowest group's rate may be, as a share of the highest's.
        min_rate: A floor under every group's compared rate.
        margin: Aim inside the bound by as much as sampling error and overfitting call for. If False, the model uses
            the whole bound on the rows that it is tuned on, and will often break it on new data.
        min_group_size: Groups with fewer rows, or if this is below 1 a smaller share of the rows, are left out of
            the bound and named in the guarantee. Their rows still train.
        control_group: Hold each group against this one alone, so that only a shortfall counts. With several
            sensitive columns, a mapping from each to its value.
        unknown_groups: `"refuse"` rows whose group is missing, or `"keep"` them. They then count in the loss and in
            the overall selection rate, and enter no gap.
        confidence: Also certify the bound for the population, with at most `1 - confidence` chance of a wrong
            certificate. 35% of the rows are set aside for this, unless `fit` is given `certification`. It cannot
            be combined with unequal weights or `group_probabilities`, and a frozen estimator needs `certification`.
        pos_label: The favourable label. It may be left out for 0/1, -1/1, true/false and yes/no, unless the name of
            `y` says that 1 is the harm; and for any labels if the choice does not change the model.
        random_state: The seed for splitting rows and drawing landmarks, and for an estimator that has none.
        sensitive_columns: The sensitive columns of X, by name or position, in place of `sensitive_features`.
            They are kept out of the features, and `predict` does not need them.
        crossed: With several sensitive columns, bound each column and every combination of their values; or if
            False, only each column.
        strategy: For an outside estimator: `"adjust"` corrects its score with a model of group membership;
            `"refit"` retrains it with weights, which is slower, and yields one ordinary model. `Linear` and
            `Kernel` are always retrained so, and `Boosted` raises an error for `"refit"`. With any learner,
            `"thresholds"` gives each group its own threshold, so that each decision reads the sensitive attribute.
        objective: `"accuracy"`, or `"balanced_accuracy"` to give both labels the same total weight.
        false_positive_cost: The price of a favourable decision for a row with the unfavourable label.
        false_negative_cost: The price of the opposite error.
        max_selection_rate: A cap on the share of all rows given the favourable decision. It holds on the rows
            counted, and is no part of a certificate.
        selection_rate: The share of the rows counted that gets the favourable decision, to within ties.
        tiers: Up to nine further shares, such as `(0.5, 0.7)`. The bound also holds where these are selected, by score.
        assume: With `group_probabilities`, `"regression"` or `"weighted"` accepts that estimator's assumption, which
            the data cannot test. Without it, `guarantee_.supported` is false.
        verbose: Show progress on standard error.

    Examples:
        >>> from fairbound import FairClassifier, datasets
        >>> toy = datasets.make_toy()
        >>> X, y, group = toy.X, toy.y, toy.sensitive_features
        >>> plain = FairClassifier(max_gap=1).fit(X, y, sensitive_features=group)
        >>> plain.guarantee_.gap > 0.1
        True
        >>> model = FairClassifier(max_gap=0.1).fit(X, y, sensitive_features=group)
        >>> model.guarantee_.gap <= 0.1, model.guarantee_.supported
        (True, True)
        >>> model.score(X, y) > 0.8
        True

        Deciding needs no group:

        >>> new = [[2, 4], [2, -3]]
        >>> model.predict(new).tolist()
        [1, 0]
        >>> (model.decision_function(new) > 0).tolist()
        [True, False]
        >>> model.predict_proba(new).argmax(axis=1).tolist()
        [1, 0]
    """

    fitted_: Fitted[Guarantee]

    def __init__(
        self,
        estimator: Any = None,
        *,
        constraint: str = "demographic_parity",
        max_gap: float | None = None,
        min_ratio: float | None = None,
        min_rate: float | None = None,
        margin: bool = True,
        min_group_size: float | None = None,
        control_group: Any = None,
        unknown_groups: str = "refuse",
        confidence: float | None = None,
        pos_label: Any = None,
        random_state: Any = 0,
        sensitive_columns: Any = None,
        crossed: bool = True,
        strategy: str = "adjust",
        objective: str = "accuracy",
        false_positive_cost: float = 1.0,
        false_negative_cost: float = 1.0,
        max_selection_rate: float | None = None,
        selection_rate: float | None = None,
        tiers: Any = None,
        assume: str | None = None,
        verbose: bool = False,
    ) -> None:
        self.estimator = estimator
        self.constraint = constraint
        self.max_gap = max_gap
        self.min_ratio = min_ratio
        self.min_rate = min_rate
        self.margin = margin
        self.min_group_size = min_group_size
        self.control_group = control_group
        self.unknown_groups = unknown_groups
        self.confidence = confidence
        self.pos_label = pos_label
        self.random_state = random_state
        self.sensitive_columns = sensitive_columns
        self.crossed = crossed
        self.strategy = strategy
        self.objective = objective
        self.false_positive_cost = false_positive_cost
        self.false_negative_cost = false_negative_cost
        self.max_selection_rate = max_selection_rate
        self.selection_rate = selection_rate
        self.tiers = tiers
        self.assume = assume
        self.verbose = verbose

    @property
    def guarantee_(self) -> Guarantee:
        """What holds, and on which rows."""
        return self.fitted_.guarantee

    @property
    def tier_cutoffs_(self) -> Floats:
        """The threshold of each of `tiers`, in order. A row is in a tier when its favourable score is above it.

        That score is `decision_function`, or its negative if the favourable label is `classes_[0]`.
        """
        return np.array(self.fitted_.rule.tiers)

    @property
    def thresholds_(self) -> dict[Any, float]:
        """With `strategy="thresholds"`, each group's threshold.

        It applies to the column of `Scores`, to an outside estimator's probability of the favourable label, or to a
        built-in learner's unconstrained score. A row is selected if it is on the favourable side of the threshold.
        """
        rule = self.fitted_.rule
        if not isinstance(rule.features, GroupThresholds):
            raise AttributeError("Only a model with strategy='thresholds' has thresholds_.")
        sign = column.sign if isinstance(column := rule.base.features, ScoreColumn) else 1
        found = sign * rule.features.thresholds(rule.coef)
        return dict(zip(self.fitted_.population.groups.given, found.tolist(), strict=True))

    def fit(
        self,
        X: Any,
        y: Any = None,
        *,
        sensitive_features: Any = None,
        sample_weight: Any = None,
        validation: Any = None,
        certification: Any = None,
        gain: Any = None,
        strata: Any = None,
        group_probabilities: Any = None,
        person_id: Any = None,
        X_val: Any = None,
        X_cert: Any = None,
    ) -> Self:
        """Train a model that meets the bound.

        Args:
            X: An array, a sparse matrix, or a frame with numbers, text, categories, dates and missing values.
                With two classes and no outside estimator, this and the other columns may be Dask arrays or frames.
            y: Two labels, of any type, or up to 50 classes. It may be None with `Scores`, a `selection_rate` and
                demographic parity.
            sensitive_features: Each row's group: one column or several, of any type.
            sample_weight: Weights the loss, the rates and the scaling alike. For the margin, a heavy row is still one
                row of evidence.
            validation: Your own rows to tune the bound on, such as a later period, as `(X, y, sensitive_features)`, or
                `(X, y)` with `sensitive_columns`, or a dict of this method's arguments. The learner then trains on all
                of X, and the forecast is for the population that these rows come from.
            certification: With `confidence`, the rows to certify on, in the same form. Nothing may have been learned
                from them.
            gain: What giving each row the favourable decision earns, negative for a loss. The total is maximised,
                in place of accuracy. Rates still count people.
            strata: Each row's stratum. A group's rate is then the mean of its rates within strata, weighted by the
                strata's sizes.
            group_probabilities: Each row's chance of each group, a column a group, if groups are only estimated.
                `sensitive_features` may then hold the groups that are known, and be missing elsewhere. Without those,
                the bound is reported as met only if `assume` is given.
            person_id: If a person may have several rows, each row's person. Splits then keep a person's rows
                together, and the margin and any certificate count people. False states that the rows are independent.
            X_val: The X of `validation`, which then has None in its place. Use this after the earlier steps of a
                Pipeline, whose `transform_input=["X_val"]` makes them transform these rows too.
            X_cert: The X of `certification`, in the same way.

        Raises:
            FairnessError: If the bound cannot be met or certified, or a rate is undefined.
        """
        arguments = FitArguments(X, y, sensitive_features, sample_weight, gain, strata, group_probabilities, person_id)
        with progress_bar(self.verbose):
            validation = with_features("validation", validation, X_val)
            certification = with_features("certification", certification, X_cert)
            selector = selector_for(self.confidence, certification)
            given = open_problem(self, arguments, target="classes")
            if not given.population.is_binary:
                given = for_several_classes(self, arguments, given)
            given = given._replace(validation=validation_rows(validation, given))
            if given.population.is_binary:
                self.fitted_ = fitted_from(selector.select(given), given)
            else:
                self.fitted_ = fit_post_processed(given, self.confidence, certification)  # type: ignore[assignment]
        return self

    def decision_function(self, X: Any, *, sensitive_features: Any = None) -> Floats:
        """The score, with the threshold folded in: above 0 means `classes_[1]`.

        With several classes there is a score for each, and the highest wins.

        It ranks rows, but is no calibrated risk: `predict_risk` is. The bound holds at this threshold and at
        `tier_cutoffs_`, and at no other. Away from those thresholds, `Boosted` and adjusted estimators rank rows as the
        unconstrained model does, if the bound would otherwise lower the AUC noticeably.

        Args:
            X: The rows, as for `predict`.
            sensitive_features: Each row's group, for `strategy="thresholds"` only.
        """
        check_is_fitted(self)
        return self._apply(
            "decision_function",
            X,
            sensitive_features,
            np.empty((0,) if len(self.classes_) == 2 else (0, len(self.classes_))),
        )

    def predict(self, X: Any, *, sensitive_features: Any = None) -> NDArray[Any]:
        """The decisions, in the training labels. A frame's columns are matched by name; Dask input stays lazy.

        Args:
            X: The rows, with the features of `fit`. The `sensitive_columns` may be left out, unless each group has its
                own threshold.
            sensitive_features: Each row's group, for `strategy="thresholds"` only.
        """
        check_is_fitted(self)
        return self._apply("predict", X, sensitive_features, self.classes_[:0])

    def predict_proba(self, X: Any, *, sensitive_features: Any = None) -> Floats:
        """The probability of each of `classes_`, as well calibrated as agreeing with `predict` allows.

        It rises with `decision_function`, and the label that `predict` gives is always above 0.5. So it is barely above
        0.5 where the bound, the costs or a selection rate make the model decide for the less likely label.
        `predict_risk` has no such limit. With several classes, these are the estimator's probabilities, changed as
        little as is needed to make the predicted class the likeliest.

        Args:
            X: The rows, as for `predict`.
            sensitive_features: Each row's group, for `strategy="thresholds"` only.
        """
        check_is_fitted(self)
        return self._apply("predict_proba", X, sensitive_features, np.empty((0, len(self.classes_))))

    def predict_risk(self, X: Any, *, label: Any = None, sensitive_features: Any = None) -> Floats:
        """Each row's chance of a label, calibrated on the rows where the bound is enforced.

        It comes from the model without a bound, so **it carries no fairness guarantee**: deciding or pricing by it
        undoes the bound. It is for forecasts, such as the losses among the rows that `predict` accepts.

        Args:
            X: The rows, as for `predict`.
            label: One of `classes_`; by default the unfavourable label. Name it where the favourable decision goes to
                the high risks, as in a care programme. With several classes it is required, and the result is the
                estimator's own probability, which is not calibrated again.
            sensitive_features: Each row's group, for `strategy="thresholds"` only.

        Examples:
            >>> from fairbound import FairClassifier, datasets
            >>> toy = datasets.make_toy()
            >>> X, y, group = toy.X, toy.y, toy.sensitive_features
            >>> model = FairClassifier(max_gap=0.1).fit(X, y, sensitive_features=group)
            >>> risk = model.predict_risk(X)
            >>> print(f"forecast {risk.mean():.1f}, seen {(y == 0).mean():.1f}")
            forecast 0.5, seen 0.5
            >>> print(model.predict_risk([[2, 4]], label=1) > 0.5)
            [ True]
        """
        check_is_fitted(self)
        self.fitted_.check_risk(label)
        return self._apply("predict_risk", X, sensitive_features, np.empty(0), label=label)

    def reasons(self, X: Any, n: int = 4, *, wording: Mapping[Any, str] | None = None, steps: Any = None) -> Reasons:
        """Each decision's `n` main factors, with their values and directions, and every column's part in the score.

        `Linear`, `Boosted`, and LightGBM's and XGBoost's classifiers and `LogisticRegression` have them, also in a
        Pipeline whose steps transform each column on its own.

        Args:
            X: The rows, in memory.
            n: The most factors to name for a row.
            wording: Your own words for some columns, by name. A key such as `("limit", "low")` gives the words for
                a `"low"`, `"high"` or `"missing"` value only. Columns with the same words count as one factor.
            steps: If this model ends a Pipeline, its earlier steps, `pipeline[:-1]`. X and the reasons then have the
                columns that the Pipeline takes.

        Examples:
            >>> from fairbound import FairClassifier, datasets
            >>> toy = datasets.make_toy()
            >>> X, y, group = toy.X, toy.y, toy.sensitive_features
            >>> model = FairClassifier(max_gap=0.1).fit(X, y, sensitive_features=group)
            >>> model.reasons([[2, -3]], n=1, wording={("x1", "low"): "Too few years in work"}).main
            [['Too few years in work']]
        """
        return self._reasons(X, n, wording, steps)

    def score(self, X: Any, y: Any, sample_weight: Any = None, *, sensitive_features: Any = None) -> float:
        """The accuracy of `predict`.

        Args:
            X: The rows, as for `predict`.
            y: Their true labels.
            sample_weight: A weight for each row.
            sensitive_features: Each row's group, for `strategy="thresholds"` only.
        """
        return self._accuracy(X, y, self.predict(X, sensitive_features=sensitive_features), sample_weight)

    def get_metadata_routing(self) -> Any:
        """With `strategy="thresholds"`, every method that decides asks for `sensitive_features`."""
        request = super().get_metadata_routing()
        for method in ("predict", "predict_proba", "decision_function", "score"):
            own = getattr(request, method)
            if own.requests.get("sensitive_features") is None:
                own.add_request(param="sensitive_features", alias=self.strategy == "thresholds")
        return request

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = True
        return tags


def _stand_in_labels(model: FairClassifier, scores: Scores, given: FitArguments, problem: Problem) -> Any:
    if model.selection_rate is None or model.constraint != "demographic_parity":
        raise ValueError("Without y, Scores needs a selection_rate and demographic parity. Set those, or give y.")
    if problem.decision_costs != DecisionCosts() or given.gain is not None or model.pos_label not in (None, 1):
        raise ValueError(
            "objective, the costs of errors, gain and pos_label all need labels. Leave them out, or give y."
        )
    return own_decisions(scores, given, model.sensitive_columns, model.selection_rate)


def open_problem(
    model: FairClassifier, given: FitArguments, problem: Problem | None = None, target: Target = "binary"
) -> FitInput:
    """The arguments of ``fit``, checked, and the model's problem on them, unless another is given."""
    problem = problem or problem_of(model)
    if is_unlabelled := given.y is None and isinstance(model.estimator, Scores):
        given = given._replace(y=_stand_in_labels(model, model.estimator, given, problem))
    schema, population, data = open_rows(
        model, given, problem.learner.reads_table, symmetric=problem.is_symmetric(given), target=target
    )
    population = replace(population, labelled=not is_unlabelled)
    problem = replace(
        problem,
        learner=problem.learner.for_columns(schema),
        has_people=has_people(given),
        checks_repeats=given.person_id is None,
    )
    return FitInput(problem.with_groups_resolved(population, data), schema, population, data)


def problem_of(model: FairClassifier) -> Problem:
    """A model's settings, checked."""
    check_share("confidence", model.confidence, ends=False)
    check_choice("value of margin", model.margin, (True, False))
    tiers = () if model.tiers is None else tuple(np.ravel(model.tiers).tolist())
    parts: dict[str, Any] = {part.name: getattr(model, part.name) for part in fields(Bound)} | {"tiers": tiers}
    bound = Bound(**parts)
    bound = bound if bound.fairness else replace(bound, max_gap=DEFAULT_GAP)
    return Problem(
        as_learner(model.estimator, model.strategy),
        Criterion(model.constraint, bound, bool(model.crossed), model.min_group_size, model.control_group),
        seed_of(model.random_state),
        DecisionCosts(model.objective, model.false_positive_cost, model.false_negative_cost),
        bool(model.margin),
    )
