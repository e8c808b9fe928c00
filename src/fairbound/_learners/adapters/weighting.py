"""Handing sample weights to every classifier inside an outside estimator, or raising an error if one takes none.

Without metadata routing, some of scikit-learn's wrappers reject weights, and others drop them and go on. So routing
is switched on for the fit wherever the estimator supports it, whatever the user's own setting.
"""

from collections.abc import Iterator
from inspect import signature
from typing import Any

from sklearn import config_context
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import BaggingClassifier, StackingClassifier, VotingClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.metrics import get_scorer
from sklearn.model_selection import GridSearchCV, RandomizedSearchCV
from sklearn.pipeline import Pipeline
from sklearn.utils.metadata_routing import MetadataRouter, get_routing_for_object
from sklearn.utils.validation import has_fit_parameter

from fairbound._data import Floats

_PASS_WEIGHTS_ON = GridSearchCV, RandomizedSearchCV, StackingClassifier, VotingClassifier  # even without routing


def fit_weighted(estimator: Any, X: Any, y: Any, weight: Floats) -> Any:
    """Fit with sample weights. The estimator must be a copy, because its metadata requests are changed."""
    with config_context(enable_metadata_routing=True):
        parts = [part for part in parts_of(estimator) if not isinstance(part, FrozenEstimator)]
        if _is_router(estimator) and all(map(_can_be_routed_to, parts)):
            for part in parts:
                _request_weights(part)
            return estimator.fit(X, y, sample_weight=weight)
    with config_context(enable_metadata_routing=False):
        return estimator.fit(X, y, **{_weight_argument(estimator): weight})


def parts_of(value: Any) -> Iterator[Any]:
    """An estimator and every estimator in its settings, except those inside a frozen one."""
    if hasattr(value, "fit") and not isinstance(value, type):
        yield value
        if hasattr(value, "get_params") and not isinstance(value, FrozenEstimator):
            yield from parts_of(value.get_params(deep=False))
    elif isinstance(value, dict | list | tuple):
        for part in value.values() if isinstance(value, dict) else value:
            yield from parts_of(part)


def _is_router(estimator: Any) -> bool:
    try:
        return isinstance(get_routing_for_object(estimator), MetadataRouter)
    except NotImplementedError:  # it is or holds an estimator that does not support routing, such as AdaBoost
        return False


def _takes_weights(estimator: Any) -> bool:
    return has_fit_parameter(estimator, "sample_weight")


def _can_be_routed_to(part: Any) -> bool:
    """Whether routing gives this part the weights, or it is a transformer and can do without them."""
    return (
        not hasattr(part, "predict") or _is_router(part) or (_takes_weights(part) and hasattr(part, "set_fit_request"))
    )


def _request_weights(part: Any) -> None:
    """Classifiers and scorers ask for the weights. A transformer gets them only if the user asked for that."""
    if _takes_weights(part) and hasattr(part, "set_fit_request"):
        asked = get_routing_for_object(part).consumes("fit", ["sample_weight"])
        part.set_fit_request(sample_weight=hasattr(part, "predict") or bool(asked))
    if hasattr(part, "set_score_request") and "sample_weight" in signature(part.set_score_request).parameters:
        part.set_score_request(sample_weight=True)
    if _is_router(part) and getattr(part, "scoring", None) is not None:
        part.scoring = _weighted_scoring(part.scoring)


def _weighted_scoring(scoring: Any) -> Any:
    """A search's ``scoring``, in any of its forms, with each scorer asking for the weights."""
    if isinstance(scoring, list | tuple | set):
        scoring = {name: name for name in scoring}
    if isinstance(scoring, dict):
        return {name: _weighted_scoring(each) for name, each in scoring.items()}
    scorer = get_scorer(scoring)
    if not getattr(scorer, "_accept_sample_weight", bool)():
        raise ValueError(
            f"The estimator's scoring, {scoring!r}, takes no sample_weight, so it would choose among its candidates as "
            "if the rows had no weights. Give a scorer's name, or make_scorer of a metric that takes sample_weight."
        )
    return scorer.set_score_request(sample_weight=True)


def _weight_argument(estimator: Any) -> str:
    """The argument of ``fit`` that takes the weights without routing."""
    if isinstance(estimator, Pipeline):
        name, last = estimator.steps[-1]
        return f"{name}__{_weight_argument(last)}"
    is_own = not type(estimator).__module__.startswith("sklearn.")
    if _takes_weights(estimator) and (is_own or isinstance(estimator, BaggingClassifier)):  # bagging samples by weight
        return "sample_weight"
    if is_own and hasattr(estimator, "estimator"):  # a user's wrapper hands its arguments on
        return _weight_argument(estimator.estimator)
    exempt = FrozenEstimator, *(() if isinstance(estimator, CalibratedClassifierCV) else _PASS_WEIGHTS_ON)
    classifiers = [estimator, *(part for part in parts_of(estimator) if hasattr(part, "predict"))]
    lacking = [part for part in reversed(classifiers) if not (_takes_weights(part) or isinstance(part, exempt))]
    if lacking:
        inside = f" inside {type(estimator).__name__}" * (lacking[0] is not estimator)
        raise ValueError(
            f"{type(lacking[0]).__name__}.fit{inside} takes no sample_weight here, which weighted rows and "
            "strategy='refit' need. Choose another estimator, or use strategy='adjust' without weights."
        )
    return "sample_weight"
