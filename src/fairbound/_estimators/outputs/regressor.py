"""FairRegressor: amounts, such as prices, whose distributions or means differ little between groups."""

from collections.abc import Mapping
from dataclasses import replace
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
from fairbound._estimators.problem import FitInput, Problem, has_people
from fairbound._learners import Reasons, as_learner
from fairbound._rates import Criterion

_DEFAULT_GAP = 0.05  # two samples of 1,000 rows from one distribution already differ by about 0.04 at some threshold


class FairRegressor(RegressorMixin, BoundedEstimator):
    """The most accurate regressor found whose predictions differ between groups by no more than a bound.

    It trains the estimator and a model of the groups, and corrects the estimator's predictions with that model. The
    predictions are continuous and deterministic, and need no sensitive attribute. The promise is that of
    `FairClassifier`: the bound holds on new data in about nine fits out of ten, and exactly on the rows that
    `guarantee_` names.

    Args:
        estimator: `Linear` (the default), `Kernel`, `Boosted`, or any scikit-learn regressor; one already fitted comes
            wrapped in `FrozenEstimator`. The correction adds as little squared error as it can.
        max_gap: The most that two groups' shares of predictions above a threshold may differ, at any threshold. This is
            the Kolmogorov-Smirnov distance. It is 0.05 if neither bound is given.
        max_mean_gap: The most that two groups' mean predictions may differ, in the target's units.
        margin: Aim inside the bound by as much as sampling error and overfitting call for.
        min_group_size: Groups with fewer rows, or if this is below 1 a smaller share of the rows, are left out of
            the bound and named in the guarantee. Their rows still train.
        unknown_groups: `"refuse"` rows whose group is missing, or `"keep"` them. They then train, and enter no gap.
        confidence: Also certify the bound for the population, with at most `1 - confidence` chance of a wrong
            certificate. With `max_mean_gap`, predictions are then kept within the range that they had in training.
        random_state: The seed for splitting rows and drawing landmarks, and for an estimator that has none.
        sensitive_columns: The sensitive columns of X, by name or position, in place of `sensitive_features`.
        crossed: With several sensitive columns, bound each column and every combination of their values; or if
            False, only each column.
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
        """What holds, and on which rows."""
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
            X: An array, a sparse matrix, or a frame with numbers, text, categories, dates and missing values.
            y: Each row's amount.
            sensitive_features: Each row's group: one column or several, of any type.
            sample_weight: Weights the loss, the shares and the means alike.
            validation: Your own rows to tune the bound on, as for `FairClassifier.fit`.
            certification: With `confidence`, the rows to certify on, in the same form.
            person_id: Each row's person, if a person may have several rows; or False if the rows are independent.
            X_val: The X of `validation`, as for `FairClassifier.fit`, so that a Pipeline can transform it.
            X_cert: The X of `certification`, in the same way.

        Raises:
            FairnessError: If the bound cannot be certified, or a group has no rows to tune it on.
        """
        arguments = FitArguments(X, y, sensitive_features, sample_weight, person_id=person_id)
        with progress_bar(self.verbose):
            validation = with_features("validation", validation, X_val)
            certification = with_features("certification", certification, X_cert)
            problem = replace(self._problem(), has_people=has_people(arguments), checks_repeats=person_id is None)
            schema, population, data = open_rows(self, arguments, problem.learner.reads_table, target="amount")
            given = FitInput(problem.with_groups_resolved(population, data), schema, population, data)
            given = given._replace(validation=validation_rows(validation, given))
            self.fitted_ = fit_post_processed(given, self.confidence, certification)
        return self

    def predict(self, X: Any) -> Floats:
        """The amounts. A frame's columns are matched by name.

        Args:
            X: The rows, with the features of `fit`. The `sensitive_columns` may be left out.
        """
        return self._apply("predict", X, None, np.empty(0))

    def reasons(self, X: Any, n: int = 4, *, wording: Mapping[Any, str] | None = None) -> Reasons:
        """The `n` columns that moved each prediction furthest from the baseline, and every column's part in it.

        `Linear` and `Boosted` have them.

        Args:
            X: The rows, in memory.
            n: The most factors to name for a row.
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
