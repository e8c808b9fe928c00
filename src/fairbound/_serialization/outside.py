"""Storing scikit-learn's objects without pickle, through skops. Only trusted types are written or loaded."""

import base64
import io
import zipfile
from collections.abc import Iterator
from copy import deepcopy
from typing import Any

import numpy as np

_MOST_BYTES = 2**30  # unpacked, as for the model file itself
_TREE, _PREDICTOR = "sklearn.tree._tree.Tree", "sklearn.ensemble._hist_gradient_boosting.predictor.TreePredictor"

# skops itself trusts scikit-learn's estimators, NumPy's arrays and ufuncs, and Python's plain values. These are further
# parts of such estimators. None runs code from the file, and the indexes in the two kinds of tree are checked.
_TRUSTED = {
    _TREE,
    _PREDICTOR,
    "functools.partial",  # whose function must be trusted too
    "lightgbm.sklearn.LGBMClassifier",  # unfitted, since its Booster is not trusted
    "lightgbm.sklearn.LGBMRegressor",
    "numpy.dtype",
    "sklearn.calibration._CalibratedClassifier",
    "sklearn.calibration._SigmoidCalibration",
    "sklearn.compose._column_transformer.make_column_selector",
    "sklearn.metrics._scorer._PassthroughScorer",
    "sklearn.metrics._scorer._Scorer",
    "sklearn.model_selection._split.KFold",
    "sklearn.model_selection._split.StratifiedKFold",
    "sklearn.neural_network._stochastic_optimizers.AdamOptimizer",
    "sklearn.neural_network._stochastic_optimizers.SGDOptimizer",
    "sklearn.utils.validation.check_array",
    "xgboost.sklearn.XGBClassifier",
    "xgboost.sklearn.XGBRegressor",
    *(f"sklearn.feature_selection._univariate_selection.{name}" for name in ("chi2", "f_classif")),
    *(f"sklearn.metrics._classification.{name}" for name in ("accuracy_score", "f1_score", "log_loss")),
    *(f"sklearn.metrics._ranking.{name}" for name in ("average_precision_score", "roc_auc_score")),
}


def dump_outside(value: Any) -> str:
    """The skops archive of an estimator, in base 64."""
    import skops.io
    from skops.io.exceptions import UnsupportedTypeException

    value = deepcopy(value)
    for part, _ in list(_parts(value)):  # a request for metadata refers to its owner, and skops cannot write a cycle
        if hasattr(part, "fit"):
            vars(part).pop("_metadata_request", None)
    try:
        data = skops.io.dumps(value, compression=zipfile.ZIP_DEFLATED)
        untrusted = sorted(set(skops.io.get_untrusted_types(data=data)) - _TRUSTED)
    except (UnsupportedTypeException, TypeError, AttributeError, RecursionError) as error:
        untrusted = [f"a part that skops cannot write ({error})"]
    if untrusted:
        raise ValueError(
            f"A model that holds a {type(value).__name__} with {', '.join(untrusted)} cannot be saved, because model "
            "files hold no code, and load only trusted types. Replace that part, store the whole model with joblib, "
            "or put the estimator's scores in a column and use Scores."
        )
    return base64.b64encode(data).decode()


def load_outside(archive: str) -> Any:
    """The estimator in an archive from `dump_outside`."""
    import skops.io

    data = base64.b64decode(archive, validate=True)
    try:
        if sum(each.file_size for each in zipfile.ZipFile(io.BytesIO(data)).infolist()) > _MOST_BYTES:
            raise ValueError("an estimator is past the limit of 1 GB")
    except zipfile.BadZipFile:
        raise ValueError("an estimator is damaged") from None
    if untrusted := sorted(set(skops.io.get_untrusted_types(data=data)) - _TRUSTED):
        raise ValueError(f"it holds types that are not trusted: {', '.join(untrusted)}")
    value = skops.io.loads(data, trusted=sorted(_TRUSTED))
    for part, owners in _parts(value):
        _check_tree(part, owners)
    return value


def scikit_learn_parts(value: Any) -> Iterator[Any]:
    return (part for part, _ in _parts(value) if type(part).__module__.startswith("sklearn."))


def _parts(value: Any, owners: tuple[Any, ...] = ()) -> Iterator[tuple[Any, tuple[Any, ...]]]:
    """Every object inside a value, with the objects that hold it, the nearest last."""
    if isinstance(value, dict):
        inner: Any = value.values()
    elif isinstance(value, list | tuple):
        inner = value
    elif isinstance(value, np.ndarray):
        inner = value.flat if value.dtype == object else ()
    elif isinstance(value, str | int | float | type | None) or any(value is each for each in owners):
        return
    else:
        yield value, owners
        inner, owners = getattr(value, "__dict__", {}).values(), (*owners, value)
    for each in inner:
        yield from _parts(each, owners)


def _check_tree(tree: Any, owners: tuple[Any, ...]) -> None:
    """scikit-learn follows a tree's indexes without checking them, so a damaged one would read outside its arrays."""
    kind = f"{type(tree).__module__}.{type(tree).__name__}"
    if kind not in (_TREE, _PREDICTOR):
        return
    width = min(each.n_features_in_ for each in owners if each is owners[-1] or hasattr(each, "n_estimators"))
    if kind == _TREE:
        left, right, feature = tree.children_left, tree.children_right, tree.feature
        splits, is_whole = left != -1, 0 < tree.node_count <= tree.capacity
    else:
        left, right, feature = (tree.nodes[name] for name in ("left", "right", "feature_idx"))
        splits = tree.nodes["is_leaf"] == 0
        by_category = tree.nodes[splits & (tree.nodes["is_categorical"] != 0)]
        categorical = vars(owners[-1])["_bin_mapper"].is_categorical_
        n_sets, n_words = tree.raw_left_cat_bitsets.shape
        is_whole = len(left) > 0 and n_words == 8 and np.all(by_category["bitset_idx"] < n_sets)
        is_whole = is_whole and categorical[by_category["feature_idx"]].all()
    at = np.flatnonzero(splits)
    goes_down = all(np.all((at < child[at]) & (child[at] < len(left))) for child in (left, right))
    if not (is_whole and goes_down and np.all((feature[at] >= 0) & (feature[at] < width))):
        raise ValueError("an estimator's trees are damaged")
