"""FairClassifier: the bound you type is the bound you get."""

import warnings
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit
from sklearn.pipeline import Pipeline
from sklearn.utils import Tags, get_tags
from sklearn.utils.validation import check_is_fitted

from fairbound._base import announce, check_choice, check_count, check_share, listing, progress_bar
from fairbound._data import (
    Floats,
    Given,
    Groups,
    Intake,
    Population,
    Schema,
    SetAside,
    apply,
    provenance,
    refuse_dask,
    refuse_reuse,
    take_in_more,
)
from fairbound._estimators.base import TableClassifier
from fairbound._estimators.preparation import Prepared, at_random, check_cells, prepare, prices
from fairbound._learners import Encoder, Learner, Linear, Reasons, explain, has_frozen_part
from fairbound._rates import (
    PRETRAINED,
    Aim,
    Bound,
    Certificate,
    Guarantee,
    is_degenerate,
    make_cells,
    rates_of,
    warn_if_degenerate,
)
from fairbound._search import Goal, Search, certify, judge, line_up

DEFAULT_GAP = 0.02
CERTIFICATION_SHARE = 0.35


class FairClassifier(TableClassifier):
    """The most accurate classifier found whose gap or ratio between groups is within a bound.

    Its decisions are deterministic and need no sensitive attribute. `fit` either meets the bound, on the rows
    that `guarantee_` names, or raises `FairnessError`.

    Args:
        estimator: `Linear` (the default), `Kernel`, or any scikit-learn classifier; one already fitted comes
            wrapped in `FrozenEstimator`.
        constraint: `"demographic_parity"`, `"equal_opportunity"`, `"false_positive_rate_parity"` or
            `"equalized_odds"`.
        max_gap: The most that the highest group's rate may exceed the lowest's; 0.02 if there is no `min_ratio`.
        min_ratio: The least that the lowest group's rate may be, as a share of the highest's.
        confidence: Also certify the bound for the population, with at most `1 - confidence` chance of a wrong
            certificate. 35% of the rows are set aside for this, unless `fit` is given `certification`.
        pos_label: The favourable label; by default `classes_[1]`.
        random_state: The seed for splitting rows and drawing landmarks, and for an estimator that has none.
        sensitive_columns: The sensitive columns of X, by name or position, in place of `sensitive_features`.
            They are kept out of the features, and `predict` does not need them.
        crossed: With several sensitive columns, bound every combination of their values; or if False, each
            column on its own.
        strategy: For an outside estimator: `"adjust"` corrects its score with a model of group membership;
            `"refit"` retrains it with weights, which is slower, and yields one ordinary model.
        objective: `"accuracy"`, or `"balanced_accuracy"` to give both labels the same total weight.
        false_positive_cost: The price of a favourable decision for a row with the unfavourable label.
        false_negative_cost: The price of the opposite error.
        max_selection_rate: A cap on the share of all rows given the favourable decision. It holds on the rows
            counted, and is no part of a certificate.
        verbose: Show progress on standard error.

    Attributes:
        guarantee_: What holds, and on which rows.
    """

    _takes_dask: ClassVar = True

    def __init__(
        self,
        estimator: Any = None,
        *,
        constraint: str = "demographic_parity",
        max_gap: float | None = None,
        min_ratio: float | None = None,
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
        verbose: bool = False,
    ) -> None:
        self.estimator = estimator
        self.constraint = constraint
        self.max_gap = max_gap
        self.min_ratio = min_ratio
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
        self.verbose = verbose

    def fit(
        self,
        X: Any,
        y: Any,
        *,
        sensitive_features: Any = None,
        sample_weight: Any = None,
        certification: Any = None,
    ) -> Self:
        """Train a model that meets the bound.

        Args:
            X: An array, a sparse matrix, or a frame with numbers, text, categories, dates and missing values.
                With `Linear` or `Kernel`, this and the next three may be Dask arrays or frames.
            y: Two labels, of any type.
            sensitive_features: Each row's group: one column or several, of any type.
            sample_weight: Weights the loss, the rates and the scaling alike.
            certification: With `confidence`, the rows to certify on, as `(X, y, sensitive_features)`, or
                `(X, y)` with `sensitive_columns`. Nothing may have been learned from them. A Pipeline's earlier
                steps do not transform them, so give `estimator` a Pipeline of those steps and a classifier.

        Raises:
            FairnessError: If the bound cannot be met or certified, or a rate is undefined.
        """
        with progress_bar(self.verbose):
            schema, population, intake = self._open(Given(X, y, sensitive_features, sample_weight))
            seed, weighted = self._seed(), intake.is_weighted()
            training, untouched = self._set_aside(schema, population, intake, certification, seed)
            search, prepared = self._search(population, training, seed)
            certificate = None
            if untouched is None or self.confidence is None:
                (model,) = search.meet([search.goal.bound])
                if model is None:
                    raise search.failure()
            else:
                models = line_up(search)
                announce("Certifying")
                share = CERTIFICATION_SHARE if isinstance(certification, SetAside | None) else None
                passed, tally = certify(models, untouched.rows, search.goal, self.confidence, share)
                model = models[passed - 1]
                certificate = Certificate(self.confidence, tally, untouched.positions, len(models), passed)
        n_rows = len(prepared.counted)
        self.guarantee_ = Guarantee(
            constraint=self.constraint,
            bound=search.goal.bound,
            grouping=population.groups,
            crossed=bool(self.crossed),
            counted_on=prepared.counted_on,
            n_rows=n_rows,
            rows=None if n_rows == len(intake) + intake.dropped else prepared.counted.positions,
            tally=model.tally,
            unconstrained_tally=search.unconstrained.tally,
            weighted=weighted,
            pretrained=self.estimator is not None and has_frozen_part(self.estimator),
            degenerate=is_degenerate(model.tally, self.max_selection_rate),
            sensitive_use=prepared.sensitive_use,
            certificate=certificate,
            provenance=provenance(intake.rows, seed),
        )
        self._rule, self._unconstrained = model.rule, search.unconstrained.rule
        self._schema, self._population = schema, population
        warn_if_degenerate(model.tally, self.max_selection_rate, search.unconstrained.tally)
        if certificate and self.guarantee_.pretrained:
            warnings.warn(PRETRAINED, UserWarning, stacklevel=2)
        return self

    def decision_function(self, X: Any) -> Floats:
        """The score, with the cut-off folded in: above 0 means `classes_[1]`.

        It ranks rows, but is no calibrated risk. The bound holds at this cut-off only.
        """
        return self._apply(self._decision, X, np.empty(0))

    def predict(self, X: Any) -> NDArray[Any]:
        """The decisions, in the training labels. A frame's columns are matched by name; Dask input stays lazy."""
        check_is_fitted(self)
        return self._apply(self._predict, X, self.classes_[:0])

    def predict_proba(self, X: Any) -> Floats:
        """The score squeezed into 0 to 1, with the cut-off at 0.5, for tools that need one.

        It is no calibrated probability, and calibrating it moves the cut-off, which voids the bound.
        """
        return self._apply(self._squeezed, X, np.empty((0, 2)))

    def reasons(self, X: Any, n: int = 4) -> Reasons:
        """Each decision's `n` main factors by original column, and every column's part in the score.

        Only a `Linear` model has them.
        """
        check_is_fitted(self)
        check_count("n", n)
        refuse_dask("reasons", X)
        if not isinstance(self._rule.features, Encoder):
            raise ValueError("Only a linear model's score is a sum over columns. Fit with Linear to get reasons.")
        return explain(self._rule.features, self._rule.coef, self._schema.features(X, self._name), n)

    def _apply(self, function: Any, X: Any, empty: NDArray[Any]) -> Any:
        check_is_fitted(self)
        return apply(function, X, self._schema, self._name, empty)

    def _decision(self, X: Any) -> Floats:
        scores = self._rule.scores(X)
        if not np.isfinite(scores).all():
            raise ValueError("Some rows have no finite score. Check them for values far outside the training range.")
        # A score of exactly 0 is unfavourable, whichever class that is.
        scores[scores == 0] = -np.finfo(float).tiny
        return scores if self._population.favourable else -scores

    def _predict(self, X: Any) -> NDArray[Any]:
        return self.classes_[(self._decision(X) > 0).astype(np.uint8)]

    def _squeezed(self, X: Any) -> Floats:
        scores = self._decision(X)
        second = expit(np.copysign(np.maximum(np.abs(scores), 1e-15), scores))
        return np.column_stack([1 - second, second])

    def _tallies(self, X: Any, y: Any, sensitive_features: Any, sample_weight: Any) -> tuple[Groups, Floats, Floats]:
        """The groups of some rows, the model's tally there, and the unconstrained model's."""
        check_is_fitted(self)
        population, intake = self._take_in_more(Given(X, y, sensitive_features, sample_weight))
        own, free = judge(intake.rows, [self._rule, self._unconstrained], len(population.groups))
        return population.groups, own.tally, free.tally

    def _open(self, given: Given) -> tuple[Schema, Population, Intake]:
        """Check the settings and the data."""
        rates_of(self.constraint)
        self._bound()
        check_share("confidence", self.confidence, ends=False)
        check_choice("strategy", self.strategy, ("adjust", "refit"))
        self._aim()
        built_in = self.estimator is None or isinstance(self.estimator, Learner)
        if not built_in and (isinstance(self.estimator, type) or not hasattr(self.estimator, "fit")):
            raise ValueError(f"estimator must be Linear(), Kernel() or a classifier object, not {self.estimator!r}.")
        if isinstance(self.estimator, Pipeline) and isinstance(self.estimator[-1], Learner):
            raise ValueError(
                "Linear and Kernel cannot end a Pipeline. Give one alone, since it scales and encodes the columns "
                "itself, or end the Pipeline with a scikit-learn classifier such as LogisticRegression."
            )
        return self._take_in(given, built_in)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        if not isinstance(self.estimator, Learner | None):
            with suppress(AttributeError):  # not every classifier has tags
                tags.input_tags = get_tags(self.estimator).input_tags
        return tags

    def _aim(self) -> Aim:
        return Aim(self.objective, self.false_positive_cost, self.false_negative_cost)

    def _bound(self) -> Bound:
        gap = DEFAULT_GAP if self.max_gap is None and self.min_ratio is None else self.max_gap
        return Bound(gap, self.min_ratio, self.max_selection_rate)

    def _set_aside(
        self, schema: Schema, population: Population, intake: Intake, certification: Any, seed: int
    ) -> tuple[Intake, Intake | None]:
        """The rows to learn from, and the certification rows, split before anything is learned."""
        if self.confidence is None:
            if certification is not None:
                raise ValueError("Certification rows were given without a confidence. Set confidence, such as 0.95.")
            return intake, None
        if intake.is_weighted():
            raise ValueError(
                "confidence cannot be combined with unequal sample weights, because weighted rows are not "
                "independent trials. Leave out one of the two."
            )
        if isinstance(certification, SetAside | None):
            draw = partial(at_random, CERTIFICATION_SHARE)
            training, untouched = intake.divide(certification.chosen) if certification else intake.split(draw, seed)
            return training, untouched.unweighted()
        if not isinstance(certification, tuple | list) or len(certification) not in (2, 3):
            raise ValueError("Give certification as (X, y, sensitive_features), or as (X, y) with sensitive_columns.")
        X, y, groups = (*certification, None)[:3]
        wider, untouched = take_in_more(Given(X, y, groups, None), schema, population, self._name)
        if new := wider.groups.names[len(population.groups) :]:
            raise ValueError(
                f"The certification rows have groups that are missing, or not in the training rows: {listing(new)}. "
                "Drop those rows, or train on those groups too."
            )
        refuse_reuse(intake.rows, untouched.rows)
        return intake, replace(untouched, positions=None)

    def _search(self, population: Population, intake: Intake, seed: int) -> tuple[Search, Prepared]:
        """Prepare the learner on these rows, and fit the unconstrained model."""
        cells = make_cells(population.groups, rates_of(self.constraint), self.crossed)
        cells.check(population.weight)
        estimator = Linear() if self.estimator is None else self.estimator
        prepared = prepare(estimator, self.strategy, intake, population, cells, seed)
        weight = check_cells(prepared, population, cells)
        costs = self.false_positive_cost, self.false_negative_cost
        goal = Goal(cells, self._bound(), weight, prices(weight, costs, self.objective == "balanced_accuracy"))
        return Search(prepared.family, goal, prepared.counted.rows), prepared
