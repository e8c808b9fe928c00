"""LightGBM as an outside estimator, in the form in which it is saved."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.frozen import FrozenEstimator

from fairbound._base import import_extra
from fairbound._data import Block, Blocks, CheckedData, Floats, check_table, check_weights, column_names, dense
from fairbound._learners.adapters.library_input import category_positions, in_order, with_codes
from fairbound._learners.encoding.encoder import Encoder, fit_encoder
from fairbound._learners.trees import lightgbm_text
from fairbound._learners.trees.xgboost_trees import XGBTrees, is_xgboost

REPEATABLE = {"deterministic": True, "force_col_wise": True, "verbose": -1, "n_jobs": 0}
"""Settings under which LightGBM is quiet, repeats itself, and takes OpenMP's threads, which the user's limits reach."""

_PREDICTION_SETTINGS = ("pred_early_stop", "pred_early_stop_freq", "pred_early_stop_margin")


@dataclass(frozen=True, eq=False)
class Trees:
    """A LightGBM model in its text format, with the encoder in front of it if it has one.

    ``settings`` are those that LightGBM applies when it predicts, and leaves out of its text.
    """

    text: str
    encoder: Encoder | None
    settings: dict[str, Any] | None = None

    @cached_property
    def booster(self) -> Any:
        text, lightgbm = lightgbm_text.checked(self.text), lightgbm_module()
        if not set(self.settings or ()) <= set(_PREDICTION_SETTINGS):
            raise ValueError("the trees' settings are damaged")
        try:
            booster = lightgbm.Booster(model_str=text)
            booster.predict(np.zeros((1, booster.num_feature())), **self.settings or {})
        except lightgbm.basic.LightGBMError as error:
            raise ValueError(f"LightGBM cannot read the trees: {error}") from None
        return booster

    @property
    def width(self) -> int:
        return int(self.booster.num_feature())

    @property
    def n_outputs(self) -> int:
        return int(self.booster.num_model_per_iteration())

    @cached_property
    def levels(self) -> list[list[Any]]:
        """The categories of each pandas category column of training, in the order of their codes."""
        return lightgbm_text.pandas_categories(self.text)

    def categories(self, positions: Sequence[int] | None) -> dict[int, list[Any]] | None:
        """The categories that the trees use, by column. The text does not always say which columns held categories:
        those are the ``positions``, if they are known. None if they cannot be told."""
        if positions is None or len(positions) != len(self.levels):
            infos = lightgbm_text.header(self.text)["feature_infos"].split(" ") if self.levels else []
            positions = [at for at, info in enumerate(infos) if info != "none" and not info.startswith("[")]
        if len(positions) != len(self.levels):
            return None
        used, found = lightgbm_text.used_codes(self.text) if positions else {}, {}
        for at, levels in zip(positions, self.levels, strict=True):
            codes = used.get(at, set())  # None for ordered categories, which are split as numbers
            found[at] = [level for code, level in enumerate(levels) if codes is None or code in codes]
        return found

    def coded(self, X: Any) -> Any:
        """Rows with their categories as the codes of training. LightGBM pairs the category columns by their order."""
        if not self.levels:
            return X
        if not (positions := category_positions(X)) and column_names(X) is None:  # a matrix holds the codes already
            return X
        if len(positions) != len(self.levels):
            raise ValueError(
                f"X has {len(positions)} columns of categories, and LightGBM was fitted on {len(self.levels)}. "
                "Give each column the type that it had in training."
            )
        return with_codes(X, dict(zip(positions, self.levels, strict=True)))

    def predict_proba(self, X: Any) -> Floats:
        rows = self.coded(X) if self.encoder is None else for_lightgbm(self.encoder.transform(X))
        second = self.booster.predict(rows, **self.settings or {})
        return second if second.ndim == 2 else np.column_stack([1 - second, second])

    def log_odds(self, X: Any, last: float | None = None) -> Floats:
        """By row and output, what each column adds to the log-odds, and then the baseline.

        If every row's ``last`` column holds one number, that column gets no part.
        """
        name, _, setting = lightgbm_text.header(self.text).get("objective", "custom").partition(" ")
        if name not in ("binary", "cross_entropy", "multiclass"):
            raise ValueError(f"its objective, {name}, gives no log-odds")
        if (self.settings or {}).get("pred_early_stop"):
            raise ValueError("pred_early_stop leaves out some trees for some rows")
        own, column = lightgbm_text.trees(self.text), self.width - 1
        X, back = in_order(X, lightgbm_text.feature_names(self.text))
        rows = self.coded(X) if self.encoder is None else self.encoder.transform(X)
        found = self.contributions(
            rows, own if last is None else (lightgbm_text.with_fixed(t, column, last) for t in own)
        )
        found *= float(setting.removeprefix("sigmoid:")) if name == "binary" else 1
        found /= self.booster.current_iteration() if "\naverage_output\n" in self.text else 1
        if self.encoder is None:
            return found if back is None else found[:, :, [*back, -1]]
        gather = self.encoder.by_column(np.ones(self.encoder.width))
        return np.stack([np.column_stack([each[:, :-1] @ gather, each[:, -1]]) for each in found.swapaxes(0, 1)], 1)

    def contributions(self, rows: Any, trees: Iterable[dict[str, str]]) -> Floats:
        """LightGBM's own, by row and output, with these trees in place of the text's."""
        if "\nis_linear=1\n" in self.text:
            raise ValueError("LightGBM gives no contributions for linear trees")
        booster = lightgbm_module().Booster(model_str=lightgbm_text.checked(self.text, trees))
        found = booster.predict(dense(rows) if sparse.issparse(rows) else rows, pred_contrib=True)
        return found.reshape(len(found), self.n_outputs, -1)


class EncodedTrees(ClassifierMixin, BaseEstimator):
    """LightGBM at its default settings, behind the encoder: what ``--model boosted`` with a ``--strategy`` trains."""

    def __init__(self, random_state: int | None = None) -> None:
        self.random_state = random_state

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        X = check_table(X)
        self.classes_, labels = np.unique(y, return_inverse=True)
        block = Block(X, labels, check_weights(sample_weight, len(labels)))
        encoder, rows = fit_encoder(
            CheckedData(Blocks([block]), None), keep_outliers=True
        )  # trees see only the values' order
        model = lightgbm_module().LGBMClassifier(random_state=self.random_state, **REPEATABLE)
        model.fit(for_lightgbm(rows.parts[0].X), labels, sample_weight=sample_weight)
        self.trees_ = Trees(lightgbm_text.without_ranges(model.booster_.model_to_string()), encoder)
        return self

    def predict_proba(self, X: Any) -> Floats:
        return self.trees_.predict_proba(X)


def as_trees(estimator: Any) -> Trees | XGBTrees | None:
    """A fitted estimator in the form that can be saved, if it has one."""
    if isinstance(estimator, FrozenEstimator):
        return as_trees(estimator.estimator)
    if isinstance(estimator, EncodedTrees):
        return estimator.trees_
    if is_lightgbm(estimator) and not callable(estimator.objective):
        given = estimator.get_params()
        settings = {name: given[name] for name in _PREDICTION_SETTINGS if given.get(name) is not None}
        return Trees(lightgbm_text.without_ranges(estimator.booster_.model_to_string()), None, settings or None)
    if is_xgboost(estimator) and not callable(estimator.objective):
        return XGBTrees.of(estimator)
    return estimator if isinstance(estimator, Trees | XGBTrees) else None


def is_lightgbm(estimator: Any) -> bool:
    """Whether this is LightGBM's own classifier, told without importing it."""
    return (type(estimator).__module__, type(estimator).__name__) == ("lightgbm.sklearn", "LGBMClassifier")


def lightgbm_module() -> Any:
    return import_extra("lightgbm", "boosting", "A boosted model")


def for_lightgbm(matrix: Any) -> Any:
    return sparse.csr_matrix(matrix) if sparse.issparse(matrix) else matrix
