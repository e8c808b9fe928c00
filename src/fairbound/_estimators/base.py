"""What the estimators that take any table share: labels, columns, seeds and scikit-learn's conventions."""

import warnings
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial
from html import escape
from numbers import Integral
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags, check_random_state, get_tags
from sklearn.utils.validation import check_is_fitted

from fairbound._base import argument, check_choice, check_count, listing
from fairbound._data import (
    CheckedData,
    FitArguments,
    Population,
    Schema,
    apply,
    check_data,
    check_length,
    check_weights,
    dense,
    factorize,
    itself,
    name_of,
    over_rows,
    refuse_dask,
    settle_favourable,
    single_column,
    take,
)
from fairbound._data.features.frames import as_frame
from fairbound._data.labels import Target
from fairbound._data.probabilities import check_assume
from fairbound._drift import warn_if_far
from fairbound._estimators.fitted import Fitted, fitted_through
from fairbound._estimators.group_decisions import apply_with_groups
from fairbound._learners import Learner, Predictor, Reasons, Rule, folds_of
from fairbound._serialization import attributes_from, public_module, state_of

_SWAPPED_ROWS = 500


class Estimator(BaseEstimator):
    """The base of every estimator here: what it asks to be routed, and how it is pickled."""

    __metadata_request__fit: ClassVar = {"sensitive_features": True}

    def __init_subclass__(cls, **kwargs: Any) -> None:
        """Pickle names a class by its ``__module__``, so that must be the public one."""
        super().__init_subclass__(**kwargs)
        cls.__module__ = public_module(cls)

    def __getstate__(self) -> dict[str, Any]:
        return state_of(self)

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(attributes_from(type(self), state))


class BinaryClassifier(ClassifierMixin, Estimator):
    """The base of every classifier here."""

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        tags.classifier_tags.poor_score = True  # fairness can cost any amount of accuracy
        return tags


class TableEstimator(Estimator):
    """A subclass stores the settings below, calls `open_rows` in ``fit``, and keeps the result as ``fitted_``."""

    pos_label: Any = None
    sensitive_columns: Any
    unknown_groups: str = "refuse"
    assume: str | None = None
    fitted_: Fitted[Any]

    @property
    def n_features_in_(self) -> int:
        return self.fitted_.schema.n_features

    @property
    def feature_names_in_(self) -> NDArray[Any]:
        if self.fitted_.schema.names is None:
            raise AttributeError("The model was not fitted on named columns.")
        return np.array(self.fitted_.schema.names, dtype=object)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        if not isinstance(estimator := getattr(self, "estimator", None), Learner | None):
            with suppress(AttributeError):  # not every estimator has tags
                tags.input_tags = get_tags(estimator).input_tags
        return tags


class BoundedEstimator(TableEstimator):
    """What `FairClassifier` and `FairRegressor` share."""

    __metadata_request__fit: ClassVar = dict.fromkeys(
        ("sensitive_features", "validation", "certification", "X_val", "X_cert"), True
    )

    @property
    def guarantee_(self) -> Any:
        return self.fitted_.guarantee

    @property
    def estimator_(self) -> Any:
        """The fitted copy of the estimator that you supplied. **The bound does not cover its own predictions.**

        A cross-fitted model has one estimator for each fold. This attribute is then the first of them, and
        `estimators_` lists them all.
        """
        return self.estimators_[0]

    @property
    def estimators_(self) -> list[Any]:
        """The fitted copies of the estimator that you supplied: one for each fold if cross-fitted, or else one."""
        outcomes = [getattr(each, "outcome", None) for each in folds_of(self.fitted_.rule.base.features)]
        if not isinstance(outcomes[0], Predictor):
            raise AttributeError("Only a model that wraps an outside estimator has estimator_ and estimators_.")
        return [each.estimator for each in outcomes if each]

    def _repr_html_inner(self) -> str:
        diagram = super()._repr_html_inner()
        return f"{diagram}<p>{escape(str(self.guarantee_))}</p>" if hasattr(self, "fitted_") else diagram

    def _repr_mimebundle_(self, **kwargs: Any) -> dict[str, str]:
        bundle = super()._repr_mimebundle_(**kwargs)
        return bundle | {"text/html": self._repr_html_inner()} if "text/html" in bundle else bundle

    def _apply(self, name: str, X: Any, groups: Any, empty: NDArray[Any], **arguments: Any) -> NDArray[Any]:
        """Call a method of the `Fitted` value on a user's rows. ``empty`` is its result for no rows."""
        check_is_fitted(self)
        method = partial(getattr(self.fitted_, name), **arguments)
        if self.fitted_.rule.reads_groups:
            result = apply_with_groups(method, self.fitted_, X, groups, empty)
        elif groups is not None:
            raise ValueError(
                "This model decides without the sensitive attribute. Leave out sensitive_features, which only "
                "strategy='thresholds' reads."
            )
        else:
            result = apply(method, X, self.fitted_.schema, empty)
        warn_if_far(self.fitted_.profile, self.fitted_.schema, X, stacklevel=3)
        return result

    def _reasons(self, X: Any, n: int, wording: Mapping[Any, str] | None, steps: Any = None) -> Reasons:
        check_is_fitted(self)
        check_count("n", n)
        refuse_dask("reasons", X)
        fitted = self.fitted_ if steps is None else fitted_through(steps, self.fitted_)
        return fitted.reasons(fitted.schema.features(X), n, wording)


class TableClassifier(BinaryClassifier, TableEstimator):
    """A `TableEstimator` that predicts labels."""

    @property
    def classes_(self) -> NDArray[Any]:
        """The class labels, in sorted order."""
        return self.fitted_.population.class_array

    @property
    def favourable_(self) -> Any:
        """The favourable label of a model with two classes."""
        return self.fitted_.favourable

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return the accuracy of `predict` on the given data.

        Args:
            X: The features, as for `predict`.
            y: The true labels.
            sample_weight: A weight for each row.
        """
        return self._accuracy(X, y, self.predict(X), sample_weight)

    def _accuracy(self, X: Any, y: Any, decisions: Any, sample_weight: Any) -> float:
        arguments = {"y": y, "decisions": decisions, "sample_weight": sample_weight, "X": X}
        right, total = over_rows(partial(_right, self.fitted_.population.classes), arguments).sum(itself)
        if not total:
            raise ValueError("There are no rows to score, or every sample weight is zero. Give some rows.")
        return right / total


def open_rows(
    model: TableEstimator,
    given: FitArguments,
    checked: bool = True,
    *,
    symmetric: bool = False,
    target: Target = "binary",
) -> tuple[Schema, Population, CheckedData]:
    """Take in the arguments of ``fit`` by a model's settings.

    A ``symmetric`` model is the same whichever label is favourable, so it may guess that label.
    """
    check_choice("value of unknown_groups", model.unknown_groups, ("refuse", "keep"))
    keep = model.unknown_groups == "keep"
    schema, population, intake = check_data(given, model.sensitive_columns, model.pos_label, checked, keep, target)
    check_assume(model.assume, population.estimated, population.partly_known)
    guessed = (
        population.is_binary
        and model.pos_label is None
        and settle_favourable(
            population.classes,
            name_of(given.y),
            matters=not symmetric,
            fix=f"Name it with {argument('pos_label')}.",
            stacklevel=3,
        )
    )
    return schema, replace(population, assume=model.assume, guessed=guessed), intake


def confirm_read_columns(population: Population, schema: Schema, intake: CheckedData, rule: Rule) -> Population:
    """Warn of the features that are the sensitive attribute, leaving out those that an outside estimator ignores.

    A Pipeline may drop such a column. It has, if swapping the column's values among some rows changes no score.
    """
    read, rule = population.read_columns, rule.base
    if read and not schema.checked:
        (block,) = intake.rows.parts
        X = take(block.X, np.unique(np.linspace(0, len(block) - 1, _SWAPPED_ROWS).astype(np.intp)))
        names = [column.name for column in schema.columns]
        read = tuple(name for name in read if (rule.scores(_reversed_in(X, names.index(name))) != rule.scores(X)).any())
    if read:
        message = (
            f"The sensitive attribute is also a feature, {listing(read)}, so each decision reads it. The guarantee and "
            "the reports say so. To decide without it, drop that feature from X."
        )
        warnings.warn(message, UserWarning, stacklevel=3)
    return replace(population, read_columns=read)


def _reversed_in(X: Any, at: int) -> Any:
    if (frame := as_frame(X)) is not None:
        return frame.with_columns(frame[::-1, at]).to_native()
    cells = dense(X).copy()
    cells[:, at] = cells[::-1, at]
    return type(X)(cells) if sparse.issparse(X) else cells


def seed_of(random_state: Any) -> int:
    """A whole-number seed, which the guarantee can record."""
    if isinstance(random_state, Integral) and int(random_state) >= 0:
        return int(random_state)
    return int(check_random_state(random_state).randint(np.iinfo(np.int32).max))


def _right(classes: list[Any], y: Any, decisions: NDArray[Any], sample_weight: Any, _: Any) -> tuple[float, float]:
    """The weight of the right decisions, and of all."""
    (codes, values), weight = factorize(single_column(y, "y")), check_weights(sample_weight, len(decisions))
    check_length("y", len(codes), "X", len(decisions))
    if unknown := [value for value in values if value not in classes] + [None] * bool(np.any(codes < 0)):
        raise ValueError(f"y holds {listing(unknown, 3)}. Give each row one of the model's labels: {listing(classes)}.")
    right = sum(weight[codes == at] @ (decisions[codes == at] == value) for at, value in enumerate(values))
    return float(right), float(weight.sum())
