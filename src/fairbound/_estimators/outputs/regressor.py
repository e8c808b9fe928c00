"""FairRegressor: amounts, such as prices, whose distributions or means differ little between groups."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np
from sklearn.base import RegressorMixin
from sklearn.utils import Tags

from fairbound._base import argument, check_choice, check_positive, check_share, progress_bar
from fairbound._data import FitArguments, Floats
from fairbound._estimators.base import BoundedEstimator, open_rows, seed_of
from fairbound._estimators.further_rows import validation_rows, with_features
from fairbound._estimators.outputs.fitted import PostProcessed
from fairbound._estimators.outputs.fitting import fit_post_processed
from fairbound._estimators.outputs.guarantee import OutputBound, OutputGuarantee
from fairbound._estimators.problem import Problem, fit_input
from fairbound._learners import Reasons, as_learner
from fairbound._rates import Criterion

_DEFAULT_GAP = 0.05  # two samples of 1,000 rows from one distribution already differ by about 0.04 at some threshold


class FairRegressor(RegressorMixin, BoundedEstimator):
    """A regressor that keeps the difference between the groups' predictions within a bound that you set.

    Training searches for the most accurate model that meets the bound. It fits the estimator, and a second model that
    predicts each person's group from the features. The second model is used to correct the estimator's predictions. The
    final predictions are continuous and deterministic, and do not need the sensitive attribute.

    The promise is the same as that of `FairClassifier`. By default, and with enough data, the bound holds on new data
    from the same population in about nine fits out of ten. It holds exactly on the rows that were used to tune it,
    which `guarantee_` identifies.

    Args:
        estimator: The learner, which is the kind of model to train: `Linear` (the default), `Kernel`, `Boosted`, or any
            scikit-learn regressor. Wrap a regressor that is already fitted in `FrozenEstimator`. The correction is
            chosen to add as little squared error as possible.
        max_gap: The largest gap allowed between two groups in the share of predictions that are above a threshold. The
            limit applies at every threshold, so it bounds the Kolmogorov-Smirnov distance. The default is 0.05 if
            `max_mean_gap` is not given.
        max_mean_gap: The largest difference allowed between two groups' mean predictions, in the target's units.
        margin: Whether to aim inside the bound, to allow for sampling error and overfitting.
        min_group_size: The smallest group to compare, as a number of rows, or as a share of all rows if it is below 1.
            Smaller groups are left out of the bound, and the guarantee names them. Their rows are still used to train
            the model.
        unknown_groups: What to do with rows whose group is missing. `"refuse"` raises an error. `"keep"` uses those
            rows to train the model, but leaves them out of the comparisons that need the missing value.
        confidence: A confidence level, such as 0.95, at which to certify the bound for the population. The probability
            that `fit` returns a model that breaks the bound is then at most `1 - confidence`. With `max_mean_gap`, the
            predictions are then clipped to the range that they had in training.
        random_state: The seed for splitting the rows and drawing landmarks. It is also given to an estimator that has
            no seed of its own.
        sensitive_columns: The names or positions of the columns of `X` that hold the groups. Use this instead of
            passing `sensitive_features` to `fit`.
        crossed: With several sensitive columns, whether the bound also covers their intersection, which is every
            combination of their values. The bound covers each column in either case.
        verbose: Show progress on standard error.

    Examples:
        >>> import numpy as np
        >>> from fairbound import FairRegressor
        >>> rng = np.random.default_rng(0)
        >>> group = rng.integers(2, size=5000)
        >>> X = rng.normal(size=(5000, 2)) + np.outer(group, [1, 0])
        >>> y = 100 + 10 * X.sum(axis=1) + rng.normal(size=5000)
        >>> model = FairRegressor(max_mean_gap=2).fit(X, y, sensitive_features=group)
        >>> model.guarantee_.mean_gap <= 2, model.guarantee_.supported
        (True, True)
        >>> model.predict([[0, 0]]).shape
        (1,)
        >>> model.reasons([[0, 3]], n=1).main
        [['x1']]
    """

    fitted_: PostProcessed

    def __init__(
        self,
        estimator: Any = None,
        *,
        max_gap: float | None = None,
        max_mean_gap: float | None = None,
        margin: bool = True,
        min_group_size: float | None = None,
        unknown_groups: str = "refuse",
        confidence: float | None = None,
        random_state: Any = 0,
        sensitive_columns: Any = None,
        crossed: bool = True,
        verbose: bool = False,
    ) -> None:
        self.estimator = estimator
        self.max_gap = max_gap
        self.max_mean_gap = max_mean_gap
        self.margin = margin
        self.min_group_size = min_group_size
        self.unknown_groups = unknown_groups
        self.confidence = confidence
        self.random_state = random_state
        self.sensitive_columns = sensitive_columns
        self.crossed = crossed
        self.verbose = verbose

    @property
    def guarantee_(self) -> OutputGuarantee:
        """What the fitted model promises, and the rows on which that promise holds exactly."""
        return self.fitted_.guarantee

    def fit(
        self,
        X: Any,
        y: Any,
        *,
        sensitive_features: Any = None,
        sample_weight: Any = None,
        validation: Any = None,
        certification: Any = None,
        person_id: Any = None,
        X_val: Any = None,
        X_cert: Any = None,
    ) -> Self:
        """Train a model that meets the bound.

        Args:
            X: The features, as an array, a sparse matrix or a data frame. A data frame may hold numbers, text,
                categories, dates and missing values.
            y: The target, which is a number for each row.
            sensitive_features: Each row's group: one column or several, of any type.
            sample_weight: A weight for each row, which applies to the loss, and to the groups' shares and means.
            validation: Your own validation set on which to tune the bound, as for `FairClassifier.fit`.
            certification: The rows on which to certify the bound if `confidence` is set, in the same form as
                `validation`.
            person_id: The identifier of the person in each row, if a person may have several rows. Give False to state
                that the rows are independent.
            X_val: The features of the validation set, passed separately so that a Pipeline can transform them. See
                `FairClassifier.fit`.
            X_cert: The features of the `certification` rows, passed in the same way as `X_val`.

        Raises:
            FairnessError: If the bound cannot be certified, or a group has no rows on which to tune the bound.
        """
        arguments = FitArguments(X, y, sensitive_features, sample_weight, person_id=person_id)
        with progress_bar(self.verbose):
            validation = with_features("validation", validation, X_val)
            certification = with_features("certification", certification, X_cert)
            problem = self._problem()
            schema, population, data = open_rows(self, arguments, problem.learner.reads_table, target="amount")
            given = fit_input(problem, arguments, schema, population, data)
            given = given._replace(validation=validation_rows(validation, given))
            self.fitted_ = fit_post_processed(given, self.confidence, certification)
        return self

    def predict(self, X: Any) -> Floats:
        """Predict the target for each row. The columns of a data frame are matched by name.

        Args:
            X: The same features as in `fit`. You can leave out the `sensitive_columns`.
        """
        return self._apply("predict", X, None, np.empty(0))

    def reasons(self, X: Any, n: int = 4, *, wording: Mapping[Any, str] | None = None) -> Reasons:
        """Explain each prediction by the `n` columns that moved it furthest from the baseline.

        The result also gives every column's contribution to the prediction. Reasons are available for `Linear` and
        `Boosted`.

        Args:
            X: The features, which must be in memory.
            n: The maximum number of factors to give for each row.
            wording: Your own words for some columns, as for `FairClassifier.reasons`.
        """
        return self._reasons(X, n, wording)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.regressor_tags.poor_score = True  # fairness can cost any amount of accuracy
        return tags

    def _problem(self) -> Problem:
        check_share("confidence", self.confidence, ends=False)
        check_choice("value of margin", self.margin, (True, False))
        for name in ("max_gap", "max_mean_gap"):
            if getattr(self, name) is not None:
                check_positive(argument(name), getattr(self, name))
        max_gap = _DEFAULT_GAP if self.max_gap is None and self.max_mean_gap is None else self.max_gap
        bound = OutputBound(max_gap, output="threshold", max_mean_gap=self.max_mean_gap)
        criterion = Criterion(bound=bound, crossed=self.crossed, min_group_size=self.min_group_size)
        return Problem(as_learner(self.estimator, "adjust"), criterion, seed_of(self.random_state), margin=self.margin)
