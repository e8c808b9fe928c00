"""Saving fitted models, in a versioned file that holds data and no code."""

import os
from typing import Any, get_args

from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from fairbound._base import MODEL_FILE, atomic_write, check_overwrite
from fairbound._estimators import FairClassifier, FairRegressor
from fairbound._model_file.archive import Refused, pack
from fairbound._model_file.encoding import encode
from fairbound._model_file.loading import read
from fairbound._model_file.privacy import personal_data_in
from fairbound._model_file.probes import decides_alike
from fairbound._preference import PreferenceClassifier
from fairbound._searchfair import SearchFair

Model = FairClassifier | FairRegressor | PreferenceClassifier | SearchFair


def save(
    model: Model | Pipeline, path: str | os.PathLike[str], *, allow_training_rows: bool = False, overwrite: bool = False
) -> None:
    """Save a fitted model, with its encoder and its guarantee, to a file that later releases can open.

    Before writing, `save` loads a copy of the stored model, and checks that it scores some synthetic rows as the
    original does. The write is atomic, so a failure never leaves a partly written file at `path`.

    Args:
        model: A `FairClassifier`, `FairRegressor`, `PreferenceClassifier` or `SearchFair`. It may also be a Pipeline
            that ends in a `FairClassifier` or a `FairRegressor`. Any estimator or transformer that you supplied must
            come from scikit-learn, LightGBM or XGBoost. Your own classes and functions cannot be stored without pickle.
        path: The file to write. By convention, its name ends in `.fairbound`.
        allow_training_rows: Set this to save a model that contains training rows, such as a `SearchFair` or a support
            vector machine. Anyone who has the file can read those rows. You must also set it for an encoder or a text
            vectoriser whose categories or words may identify people.
        overwrite: Set this to replace an existing file that is not a fairbound model file.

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
    if not allow_training_rows and (stored := _personal_data(model, last)):
        raise ValueError(
            f"This {stored} To save the model anyway, pass allow_training_rows=True, and protect the file as you "
            "protect the data."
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


def _personal_data(model: Model | Pipeline, last: Model) -> str | None:
    """What the file would reveal about people, if anything. ``last`` is the model, or the Pipeline's last step."""
    if isinstance(last, SearchFair):
        return (
            f"SearchFair model holds {len(last.reason_points_):,} of its training rows, and anyone who has the file "
            "could read them."
        )
    if isinstance(last, PreferenceClassifier):
        return None
    n_rows = last.guarantee_.n_rows if last.guarantee_.weighted else last.fitted_.population.weight.sum()
    return next((f"model's {each}" for each in personal_data_in(model, n_rows)), None)
