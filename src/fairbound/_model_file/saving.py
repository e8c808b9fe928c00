"""Saving fitted models, in a versioned file that holds data and no code."""

import os
from typing import Any, get_args

from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from fairbound._base import MODEL_FILE, atomic_write, check_overwrite
from fairbound._estimators import FairClassifier, FairRegressor
from fairbound._model_file.archive import Refused, pack
from fairbound._model_file.encoding import encode, identifying_encoders
from fairbound._model_file.loading import read
from fairbound._model_file.probes import decides_alike
from fairbound._preference import PreferenceClassifier
from fairbound._searchfair import SearchFair
from fairbound._serialization.outside import holders_of_training_rows

Model = FairClassifier | FairRegressor | PreferenceClassifier | SearchFair


def save(
    model: Model | Pipeline, path: str | os.PathLike[str], *, allow_training_rows: bool = False, overwrite: bool = False
) -> None:
    """Write a fitted model, with its encoder and its guarantee, to a file that later releases will open.

    The write is atomic, and happens only once the draft has been loaded and has scored made-up rows as the model
    does.

    Args:
        model: A `FairClassifier`, `FairRegressor`, `PreferenceClassifier` or `SearchFair`. It may also be a Pipeline
            that ends in one of the first two. Outside estimators and transformers must be scikit-learn's, LightGBM's or
            XGBoost's. Your own classes and functions cannot be stored without pickle.
        path: The file, by convention ending in `.fairbound`.
        allow_training_rows: Needed to save a model that holds training rows, which anyone who has the file can
            read, such as a `SearchFair` or a support vector machine.
        overwrite: Needed to replace any file other than a fairbound model file.

    Raises:
        ValueError: If the model cannot be stored. No file is written.

    Examples:
        >>> from fairbound import FairClassifier, datasets, load, save
        >>> toy = datasets.make_toy()
        >>> X, y, group = toy.X, toy.y, toy.sensitive_features
        >>> model = FairClassifier(max_gap=0.1).fit(X, y, sensitive_features=group)
        >>> save(model, "model.fairbound")
        >>> load("model.fairbound").predict(X).tolist() == model.predict(X).tolist()
        True
    """
    check_overwrite(path, MODEL_FILE, overwrite)
    last = model[-1] if type(model) is Pipeline and isinstance(model[-1], FairClassifier | FairRegressor) else model
    if type(last) not in get_args(Model):
        names = ", ".join(kind.__name__ for kind in get_args(Model))
        raise ValueError(
            f"save takes one of {names}, or a Pipeline that ends in one of the first two, not {type(model).__name__}. "
            "Use joblib or skops for others."
        )
    check_is_fitted(model)
    if isinstance(model, SearchFair) and not allow_training_rows:
        raise ValueError(
            f"This SearchFair model holds {len(model.reason_points_):,} of its training rows, and anyone who has the "
            "file could read them. To save it anyway, pass allow_training_rows=True, and protect the file as you "
            "protect the data."
        )
    if not allow_training_rows and (holders := holders_of_training_rows(model)):
        raise ValueError(
            f"This model's {' and '.join(holders)} holds training rows, and anyone who has the file could read them. "
            "To save it anyway, pass allow_training_rows=True, and protect the file as you protect the data."
        )
    if not allow_training_rows and isinstance(last, FairClassifier | FairRegressor):
        own = last.guarantee_
        if encoders := identifying_encoders(
            model, own.n_rows if own.weighted else last.fitted_.population.weight.sum()
        ):
            raise ValueError(
                f"This model's {' and '.join(encoders)} stores a category for a large share of the training rows, as "
                "it would for names or addresses. Leave that column out. To save the model anyway, pass "
                "allow_training_rows=True, and protect the file as you protect the data."
            )
    arrays: list[Any] = []
    try:
        draft = pack(encode(model, arrays), arrays)
        copy = read(draft)
        if not decides_alike(last, copy if last is model else copy[-1]):
            raise Refused(
                "read back, it decides differently, so its bound would not hold. A label or a setting of its "
                "estimator has no place in the file: leave that out, or store the model with joblib or skops"
            )
    except Refused as cause:
        raise ValueError(f"This model cannot be saved: {cause}.") from None
    with atomic_write(path) as stream:
        stream.write(draft.getbuffer())
