"""FairClassifier: the bound you type is the bound you get."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from fairbound._base import progress_bar
from fairbound._data import (
    FitArguments,
    Floats,
)
from fairbound._estimators.base import BoundedEstimator, TableClassifier
from fairbound._estimators.finishing import fitted_from
from fairbound._estimators.fitted import Fitted
from fairbound._estimators.further_rows import validation_rows, with_features
from fairbound._estimators.outputs.fitting import fit_post_processed, for_several_classes
from fairbound._estimators.selection import selector_for
from fairbound._estimators.settings import open_problem
from fairbound._learners import (
    GroupThresholds,
    Reasons,
    ScoreColumn,
)
from fairbound._rates import (
    Guarantee,
)


class FairClassifier(TableClassifier, BoundedEstimator):
    """A classifier that keeps the gap or the ratio between groups within a bound that you set.

    Training searches for the most accurate model that meets the bound. The model's decisions are deterministic, and do
    not need the sensitive attribute unless you set `strategy="thresholds"`.

    By default, training aims far enough inside the bound that the bound holds on new data from the same population in
    about nine fits out of ten. `guarantee_` says what gap to expect on new data, and whether there were enough data to
    support that claim. The bound holds exactly on the rows that were used to tune it, which `guarantee_` identifies. If
    no model meets the bound on those rows, `fit` raises `FairnessError`.

    With 3 to 50 classes, `max_gap` and `min_ratio` apply to every class, under demographic parity or equal opportunity.
    Settings that depend on a favourable label then raise an error.

    Args:
        estimator: The learner, which is the kind of model to train: `Linear` (the default), `Kernel`, `Boosted`, or any
            scikit-learn classifier. Wrap a classifier that is already fitted in `FrozenEstimator`. For any other model,
            put its score in a column and use `Scores`.
        constraint: The fairness metric, which decides the rates that are compared. It is `"demographic_parity"`,
            `"equal_opportunity"`, `"false_positive_rate_parity"`, `"equalized_odds"` or `"predictive_parity"`.
        max_gap: The largest gap allowed. The gap is the highest group's rate minus the lowest group's. The default is
            0.02 if neither `min_ratio` nor `min_rate` is given.
        min_ratio: The smallest ratio allowed. The ratio is the lowest group's rate divided by the highest group's.
        min_rate: The lowest rate allowed for any group. It applies to the rate that `constraint` compares.
        margin: Whether to aim inside the bound, to allow for sampling error and overfitting. If False, the model uses
            the whole bound on the rows that tune it, and will often break the bound on new data.
        min_group_size: The smallest group to compare, as a number of rows, or as a share of all rows if it is below 1.
            Smaller groups are left out of the bound, and the guarantee names them. Their rows are still used to train
            the model.
        control_group: Compare each group with this group only. A rate above the control group's does not count as a
            gap. With several sensitive columns, give a mapping from each column's name to the group's value.
        unknown_groups: What to do with rows whose group is missing. `"refuse"` raises an error. `"keep"` includes those
            rows in the loss and in the overall selection rate, but leaves them out of the comparisons that need the
            missing value.
        confidence: A confidence level, such as 0.95, at which to certify the bound for the population. The probability
            that `fit` returns a model that breaks the bound is then at most `1 - confidence`. For the test, 35% of the
            rows are set aside, unless you give `certification` to `fit`. With a frozen estimator, you must give
            `certification`. A certificate cannot be combined with unequal weights or `group_probabilities`.
        pos_label: The favourable label. You can leave it out for 0/1, -1/1, true/false and yes/no labels. You must give
            it if the name of `y` suggests that 1 is unfavourable. With any labels, you can leave it out if the choice
            does not change the model.
        random_state: The seed for splitting the rows and drawing landmarks. It is also given to an estimator that has
            no seed of its own.
        sensitive_columns: The names or positions of the columns of `X` that hold the groups. Use this instead of
            passing `sensitive_features` to `fit`. These columns are left out of the features. `predict` does not need
            them, unless you set `strategy="thresholds"`.
        crossed: With several sensitive columns, whether the bound also covers their intersection, which is every
            combination of their values. The bound covers each column in either case.
        strategy: How your own estimator is made fair. `"adjust"` corrects its score with a second model, which predicts
            each person's group from the features. `"refit"` retrains it with sample weights, which is slower but gives
            one ordinary model. `Linear` and `Kernel` are always retrained in that way, and `Boosted` raises an error
            for `"refit"`. `"thresholds"` works with any learner and gives each group its own threshold, so each
            decision reads the sensitive attribute.
        objective: What to maximise: `"accuracy"`, or `"balanced_accuracy"` to give both labels the same total weight.
        false_positive_cost: The cost of selecting a person whose true label is unfavourable.
        false_negative_cost: The cost of rejecting a person whose true label is favourable.
        max_selection_rate: An upper limit on the share of all rows that get the favourable decision. The limit holds on
            the rows that were used to tune the bound. A certificate does not cover it.
        selection_rate: The share of all rows that get the favourable decision. On the rows that were used to tune the
            bound, the model selects this share as closely as tied scores allow.
        tiers: Up to nine further selection rates at which the bound must also hold. For example, `(0.5, 0.7)` makes the
            bound hold if you select the best 50% or the best 70% by score.
        assume: For use with `group_probabilities`. Give `"regression"` or `"weighted"` to accept the assumption behind
            that method of estimating the rates. The data cannot test the assumption. Without `assume`,
            `guarantee_.supported` is false, unless you give `fit` the true groups of some rows.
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

        `predict` does not need the groups:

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
        """What the fitted model promises, and the rows on which that promise holds exactly."""
        return self.fitted_.guarantee

    @property
    def tier_cutoffs_(self) -> Floats:
        """The threshold for each of the `tiers`, in order.

        A row is in a tier if its score is above that tier's threshold. The score is `decision_function`, or minus
        `decision_function` if the favourable label is `classes_[0]`.
        """
        return np.array(self.fitted_.rule.tiers)

    @property
    def thresholds_(self) -> dict[Any, float]:
        """Each group's threshold, for a model that was trained with `strategy="thresholds"`.

        A row is selected if its score is on the favourable side of its group's threshold. With `Scores`, the score is
        the value in the score column. With your own estimator, it is the probability of the favourable label. With a
        built-in learner, it is the unconstrained model's score.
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
            X: The features, as an array, a sparse matrix or a data frame. A data frame may hold numbers, text,
                categories, dates and missing values. With two classes, and `Linear`, `Kernel`, `Boosted` or `Scores` as
                the learner, `X` and the other columns may be Dask arrays or data frames.
            y: The labels, of any type. There may be from 2 to 50 classes. `y` may be None if you use `Scores` with a
                `selection_rate` and demographic parity.
            sensitive_features: Each row's group: one column or several, of any type.
            sample_weight: A weight for each row, which applies to the loss, the rates and the scaling of the features.
                When the margin is computed, a row with a large weight is still only one observation.
            validation: Your own validation set on which to tune the bound, such as a later period. Give
                `(X, y, sensitive_features)`, or `(X, y)` if you set `sensitive_columns`, or a dict of this method's
                arguments. The learner then trains on all of `X`, and the forecast is for the population that the
                validation set comes from.
            certification: The rows on which to certify the bound if `confidence` is set, in the same form as
                `validation`. Nothing may have been learned from these rows.
            gain: The profit from selecting each row, or a negative number for a loss. The model then maximises the
                total profit instead of the accuracy. The gains do not act as weights in the groups' rates.
            strata: Each row's stratum, such as the department, within which to compare the groups. A group's rate is
                then the average of its rates within the strata, weighted by the strata's sizes.
            group_probabilities: Each row's probability of being in each group, if the groups are estimated. Give one
                column for each group. You can also give the true groups of some rows as `sensitive_features`, with
                missing values for the other rows. If no true groups are given, the bound is reported as supported only
                if `assume` is set.
            person_id: The identifier of the person in each row, if a person may have several rows. All of a person's
                rows then stay on the same side of any split, and the margin and any certificate are based on people.
                Give False to state that the rows are independent.
            X_val: The features of the validation set, for when this model is the last step of a Pipeline. Set the
                Pipeline's `transform_input=["X_val"]`, so that its earlier steps transform these rows too. In
                `validation`, give None in place of the features.
            X_cert: The features of the `certification` rows, passed in the same way as `X_val`.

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
        """Return the score that makes each decision. A score above 0 means that the model predicts `classes_[1]`.

        With more than two classes, there is a score for each class, and the class with the highest score is predicted.

        The score ranks the rows, but it is not a calibrated probability. For a calibrated risk, use `predict_risk`. The
        bound holds only at the threshold of 0 and at the thresholds in `tier_cutoffs_`. Far from those thresholds,
        `Boosted` and estimators trained with `strategy="adjust"` rank rows as the unconstrained model does, if the
        bound would otherwise lower the AUC noticeably.

        Args:
            X: The features, as for `predict`.
            sensitive_features: Each row's group. It is needed only with `strategy="thresholds"`.
        """
        check_is_fitted(self)
        return self._apply(
            "decision_function",
            X,
            sensitive_features,
            np.empty((0,) if len(self.classes_) == 2 else (0, len(self.classes_))),
        )

    def predict(self, X: Any, *, sensitive_features: Any = None) -> NDArray[Any]:
        """Predict a label for each row, using the same labels as in training.

        The columns of a data frame are matched by name. With Dask input, the result is lazy too.

        Args:
            X: The same features as in `fit`. You can leave out the `sensitive_columns`, unless each group has its own
                threshold.
            sensitive_features: Each row's group. It is needed only with `strategy="thresholds"`.
        """
        check_is_fitted(self)
        return self._apply("predict", X, sensitive_features, self.classes_[:0])

    def predict_proba(self, X: Any, *, sensitive_features: Any = None) -> Floats:
        """Return each row's probability of each label in `classes_`.

        The probability of `classes_[1]` rises with `decision_function`. It is calibrated, except that the predicted
        label always gets more than 0.5. The bound, the costs or a selection rate can make the model predict the less
        likely label, and that label's probability is then just above 0.5. `predict_risk` does not have this
        restriction.

        With more than two classes, these are the estimator's probabilities, changed as little as possible to make the
        predicted class the most probable.

        Args:
            X: The features, as for `predict`.
            sensitive_features: Each row's group. It is needed only with `strategy="thresholds"`.
        """
        check_is_fitted(self)
        return self._apply("predict_proba", X, sensitive_features, np.empty((0, len(self.classes_))))

    def predict_risk(self, X: Any, *, label: Any = None, sensitive_features: Any = None) -> Floats:
        """Return each row's calibrated probability of a label, which by default is the unfavourable one.

        Use it for forecasts, such as the expected losses among the people whom `predict` selects. The probability comes
        from the unconstrained model, and is calibrated on the rows that were used to tune the bound. **The bound does
        not cover decisions or prices that are based on this risk.**

        Args:
            X: The features, as for `predict`.
            label: The label whose probability you want, from `classes_`. The default is the unfavourable label. Give it
                if the people at high risk are the ones who get the favourable decision, as in a care programme. With
                more than two classes it is required, and the result is the estimator's own probability, without further
                calibration.
            sensitive_features: Each row's group. It is needed only with `strategy="thresholds"`.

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
        """Explain each decision by its `n` main factors, with the value and the direction of each factor.

        The result also gives every column's contribution to the score. Reasons are available for `Linear`, `Boosted`,
        `LogisticRegression`, and the classifiers of LightGBM and XGBoost. The estimator may be in a Pipeline, if the
        Pipeline's steps transform each column separately.

        Args:
            X: The features, which must be in memory.
            n: The maximum number of factors to give for each row.
            wording: A mapping from column names to your own words for those columns. A key such as `("limit", "low")`
                gives the words for one direction only, which is `"low"`, `"high"` or `"missing"`. Columns with the same
                words count as one factor.
            steps: If this model is the last step of a Pipeline, give the earlier steps, `pipeline[:-1]`. `X` and the
                reasons then use the Pipeline's input columns.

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
        """Return the accuracy of `predict` on the given data.

        Args:
            X: The features, as for `predict`.
            y: The true labels.
            sample_weight: A weight for each row.
            sensitive_features: Each row's group. It is needed only with `strategy="thresholds"`.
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
