"""XGBoost as an outside estimator, in the form in which it is saved."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
from scipy import sparse
from scipy.special import softmax

from fairbound._base import import_extra
from fairbound._data import Floats, column_names
from fairbound._learners.adapters.library_input import category_positions, in_order, with_codes
from fairbound._learners.trees import xgboost_text

CLASSIFIERS = "XGBClassifier", "XGBRFClassifier"
_LOG_ODDS = "binary:logistic", "reg:logistic", "multi:softprob", "multi:softmax"
_OLDEST = 3, 1, 3  # earlier releases misread the categories' names, or an intercept that is written as a list


@dataclass(frozen=True, eq=False)
class XGBTrees:
    """An XGBoost model in its JSON format, and the number that it takes for a missing value. It answers as `Trees`."""

    text: str
    missing: float

    encoder: ClassVar[None] = None

    @classmethod
    def of(cls, estimator: Any) -> "XGBTrees":
        booster = estimator.get_booster()
        text = booster.save_raw("json").decode()
        if (best := booster.attr("best_iteration")) is not None and estimator.booster != "gblinear":
            text = xgboost_text.with_names(booster[: int(best) + 1].save_raw("json").decode(), text)
        return cls(text, float(np.nan if estimator.missing is None else estimator.missing))

    @cached_property
    def model(self) -> dict[str, Any]:
        return xgboost_text.checked(self.text)

    @cached_property
    def booster(self) -> Any:
        return _loaded(self.model)

    @property
    def width(self) -> int:
        return int(self.booster.num_features())

    @property
    def n_outputs(self) -> int:
        return xgboost_text.n_outputs(self.model)

    @property
    def objective(self) -> str:
        return self.model["learner"]["objective"]["name"]

    @cached_property
    def levels(self) -> dict[int, list[Any]] | None:
        return xgboost_text.category_levels(json.loads(self.text))

    def categories(self, positions: Sequence[int] | None) -> dict[int, list[Any]] | None:
        """See `Trees.categories`. XGBoost tells even a category that no split names from a missing value."""
        return self.levels

    def coded(self, X: Any) -> Any:
        """Rows with their categories as the codes of training. An unknown category is a missing value."""
        return with_codes(X, self.levels) if self.levels and (column_names(X) or category_positions(X)) else _plain(X)

    def predict_proba(self, X: Any) -> Floats:
        raw = self.objective == "multi:softmax"
        if self.model["learner"]["gradient_booster"]["name"] == "gblinear":
            second = self.booster.predict(self._matrix(X), output_margin=raw, validate_features=False)
        else:  # as the classifier does: the other way rounds differently
            kind = "margin" if raw else "value"
            second = self.booster.inplace_predict(
                self.coded(X), predict_type=kind, missing=self.missing, validate_features=False
            )
        return np.column_stack([1 - second, second]) if second.ndim == 1 else softmax(second, axis=1) if raw else second

    def log_odds(self, X: Any, last: float | None = None) -> Floats:
        """See `Trees.log_odds`."""
        if self.objective not in _LOG_ODDS:
            raise ValueError(f"its objective, {self.objective}, gives no log-odds")
        booster = self.booster if last is None else _loaded(xgboost_text.with_last(self.text, last))
        X, back = in_order(X, tuple(self.model["learner"].get("feature_names", ())))
        found = booster.predict(self._matrix(X), pred_contribs=True, strict_shape=True, validate_features=False)
        return found if back is None else found[:, :, [*back, -1]]

    def _matrix(self, X: Any) -> Any:
        return xgboost_module().DMatrix(self.coded(X), missing=self.missing, enable_categorical=True)


def like(own: Any, width: int, categorical: list[int], **settings: Any) -> Any:
    """An unfitted classifier for coded columns, which shares only its threads with the user's ``own``."""
    types = ["c" if at in categorical else "q" for at in range(width)]
    shape = {"grow_policy": "lossguide", "max_depth": 0}
    return xgboost_module().XGBClassifier(
        feature_types=types, enable_categorical=True, n_jobs=own.n_jobs, **shape, **settings
    )


def is_xgboost(estimator: Any) -> bool:
    """Whether this is one of XGBoost's own classifiers, told without importing it."""
    return type(estimator).__module__ == "xgboost.sklearn" and type(estimator).__name__ in CLASSIFIERS


def xgboost_module() -> Any:
    return import_extra("xgboost", "xgboost", "This model")


def _plain(X: Any) -> Any:
    """XGBoost takes no sparse array in place, and needs pyarrow for a polars frame, which the command line gives it."""
    if sparse.issparse(X):
        return sparse.csr_matrix(X)
    return X.to_numpy() if type(X).__module__.startswith("polars") and all(t.is_numeric() for t in X.dtypes) else X


def _loaded(model: dict[str, Any]) -> Any:
    xgboost = xgboost_module()
    if tuple(map(int, re.findall(r"\d+", xgboost.__version__))) < _OLDEST:
        raise ImportError(
            f"XGBoost {xgboost.__version__} may misread saved trees without an error. Upgrade it to "
            f"{'.'.join(map(str, _OLDEST))} or later."
        )
    try:
        return xgboost.Booster(model_file=bytearray(json.dumps(model, ensure_ascii=False).encode()))
    except xgboost.core.XGBoostError as error:
        raise ValueError(f"XGBoost cannot read the trees: {error}") from None
