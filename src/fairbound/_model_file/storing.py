"""Saving and loading fitted models, in a versioned file that holds data and no code."""

import os
from typing import IO, Any

from sklearn.utils.validation import check_is_fitted

from fairbound import __version__
from fairbound._base import atomic_write
from fairbound._model_file.agreement import check_model
from fairbound._model_file.archive import Archive, Refused, TooNew, pack
from fairbound._model_file.codec import decode, encode
from fairbound._model_file.probes import decides_alike
from fairbound._model_file.records import MODELS, Model
from fairbound._model_file.versions import VERSION, upgraded


def save(model: Model, path: str | os.PathLike[str]) -> None:
    """Write a fitted model, with its encoder and its guarantee, to a file that later releases will open.

    The write is atomic, and happens only once the draft has been loaded and has scored made-up rows as the model
    does. A kernel model's file holds its landmarks, which are training rows.

    Args:
        model: A `FairClassifier`, `PreferenceClassifier` or `SearchFair`. An outside estimator inside it must
            be LightGBM's or XGBoost's, since others cannot be stored without pickle.
        path: The file, by convention ending in `.fairbound`.
    """
    if type(model) not in MODELS:
        names = ", ".join(kind.__name__ for kind in MODELS)
        raise ValueError(f"save takes one of {names}, not {type(model).__name__}. Use joblib or skops for others.")
    check_is_fitted(model)
    arrays: list[Any] = []
    try:
        draft = pack(encode(model, arrays), arrays)
        if not decides_alike(model, _read(draft)):
            raise Refused(
                "read back, it decides differently, so its bound would not hold. A label or a setting of its "
                "estimator has no place in the file: leave that out, or store the model with joblib or skops"
            )
    except Refused as cause:
        raise ValueError(f"This model cannot be saved: {cause}.") from None
    with atomic_write(path) as stream:
        stream.write(draft.getbuffer())


def load(path: str | os.PathLike[str]) -> Any:
    """Open a model written by `save` or `fairbound fit`. Loading runs no code from the file.

    Raises:
        ValueError: If the file is cut, altered, not a model, past a limit, or from a newer release.
    """
    try:
        with open(path, "rb") as stream:  # noqa: PTH123
            return _read(stream)
    except TooNew as version:
        raise ValueError(
            f"{os.fspath(path)!r} has format version {version}, from a newer release of fairbound; this one "
            f"({__version__}) reads up to version {VERSION}. Upgrade fairbound."
        ) from None
    except Refused as cause:
        advice = f"{cause}. Give a whole file written by `fairbound fit` or fairbound.save."
    except MemoryError:
        advice = "it needs more memory than there is. If it is a whole model, use a machine with more."
    raise ValueError(f"Cannot load {os.fspath(path)!r}: {advice}")


def _read(stream: IO[bytes]) -> Model:
    archive = Archive(stream)
    try:
        model = decode(upgraded(archive.tree, archive.version), archive.arrays)
        check_model(model, filled=False)  # the shapes, before the arrays take any memory
        archive.fill()
        check_model(model, filled=True)
    except (ValueError, TypeError, LookupError, AttributeError, ArithmeticError, RecursionError) as error:
        raise Refused(f"its contents do not make a model ({error!s:.200})") from None
    return model
