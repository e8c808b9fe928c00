"""Saving and loading fitted models, in a versioned file that holds data and no code."""

import os
from typing import Any

from sklearn.utils.validation import check_is_fitted

from fairbound._model_file.archive import read_archive, refusal, write_archive
from fairbound._model_file.codec import decode, encode
from fairbound._model_file.records import MODELS


def save(model: Any, path: str | os.PathLike[str]) -> None:
    """Write a fitted model, with its encoder and its guarantee, to a file that later releases will open.

    The write is atomic. A kernel model's file holds its landmarks, which are training rows.

    Args:
        model: A `FairClassifier`, `PreferenceClassifier` or `SearchFair`. An outside estimator inside it must
            be LightGBM's, since others cannot be stored without pickle.
        path: The file, by convention ending in `.fairbound`.
    """
    if type(model) not in MODELS:
        names = ", ".join(kind.__name__ for kind in MODELS)
        raise ValueError(f"save takes one of {names}, not {type(model).__name__}. Use joblib or skops for others.")
    check_is_fitted(model)
    arrays: list[Any] = []
    write_archive(path, encode(model, arrays), arrays)


def load(path: str | os.PathLike[str]) -> Any:
    """Open a model written by `save` or `fairbound fit`. Loading runs no code from the file.

    Raises:
        ValueError: If the file is cut, altered, not a model, or from a newer release.
    """
    tree, arrays = read_archive(path)
    try:
        model = decode(tree, arrays)
        if type(model) not in MODELS:
            raise TypeError("it holds no model")
        check_is_fitted(model)
    except (ValueError, TypeError, LookupError, AttributeError, ArithmeticError, RecursionError) as error:
        raise refusal(path, f"its contents do not make a model ({error!s:.200})") from None
    return model
