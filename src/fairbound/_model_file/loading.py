"""Opening a model file."""

import os
from typing import IO, Any

from fairbound import __version__
from fairbound._model_file.archive import Archive, Refused, TooNew
from fairbound._model_file.validation import check_model
from fairbound._serialization import VERSION, build, build_model, decode_model, upgraded

# How a pickle starts, in any protocol, or compressed by joblib with zlib, gzip, bz2, xz or lzma.
_PICKLES = b"\x80", b"ccopy_reg", b"x\x01", b"x^", b"x\x9c", b"x\xda", b"\x1f\x8b", b"BZh", b"\xfd7zXZ", b"\x5d\x00"


def load(path: str | os.PathLike[str], *, pickle: bool = False) -> Any:
    """Load a model that was written by `save` or `fairbound fit`.

    Loading runs no code from the file, unless `pickle` is set.

    Args:
        path: The file to read.
        pickle: Also open a pickle or joblib file, such as one written by release 1.0 or 1.1. Opening a pickle runs
            code from it, so set this only for a file that you trust.

    Returns:
        The fitted `FairClassifier`, `FairRegressor`, `PreferenceClassifier`, `SearchFair` or Pipeline.

    Raises:
        ValueError: If the file is truncated, has been altered, is not a model, exceeds one of the limits on model
            files, or comes from a newer release.

    Examples:
        >>> from fairbound import FairClassifier, datasets, load, save
        >>> toy = datasets.make_toy()
        >>> X, y, group = toy.X, toy.y, toy.sensitive_features
        >>> save(FairClassifier(max_gap=0.1).fit(X, y, sensitive_features=group), "model.fairbound")
        >>> model = load("model.fairbound")
        >>> model.max_gap, model.guarantee_.n_rows
        (0.1, 600)
    """
    if not (pickle and _is_pickle(path)):
        return _load(path, bare=False)
    from fairbound._model_file.pickles import load_pickle

    return load_pickle(path)


def load_to_decide(path: str | os.PathLike[str]) -> Any:
    """As `load`, but of a `FairClassifier` only its `Fitted`, which spares a linear model scikit-learn's import."""
    if hasattr(model := _load(path, bare=True), "steps"):
        from fairbound._estimators import fitted_through

        return fitted_through(model[:-1], model[-1].fitted_)
    return model


def _is_pickle(path: str | os.PathLike[str]) -> bool:
    with open(path, "rb") as stream:  # noqa: PTH123
        return stream.read(max(map(len, _PICKLES))).startswith(_PICKLES)


def _load(path: str | os.PathLike[str], bare: bool) -> Any:
    try:
        with open(path, "rb") as stream:  # noqa: PTH123
            return read(stream, bare)
    except TooNew as version:
        raise ValueError(
            f"{os.fspath(path)!r} has format version {version}, from a newer release of fairbound; this one "
            f"({__version__}) reads up to version {VERSION}. Upgrade fairbound."
        ) from None
    except Refused as cause:
        advice = f"{cause}. Give a whole file written by `fairbound fit` or fairbound.save."
        if _is_pickle(path):
            advice = (
                "it is not a fairbound model file, and may be a pickle, which runs code when it is opened. If you "
                "trust it, open it in Python with load(path, pickle=True), and write a model file with save."
            )
    except MemoryError:
        advice = "it needs more memory than there is. If it is a whole model, use a machine with more."
    raise ValueError(f"Cannot load {os.fspath(path)!r}: {advice}")


def read(stream: IO[bytes], bare: bool = False) -> Any:
    archive = Archive(stream)
    try:
        tree = upgraded(archive.tree, archive.version)
        kind = tree["estimator"]
        bare &= kind in ("FairClassifier", "FairRegressor") and "pipeline" not in tree["fitted"]
        settings, fitted = decode_model(tree, archive.arrays, skip_estimators=bare)
        check_model(kind, fitted, filled=False)  # the shapes, before the arrays take any memory
        archive.fill()
        check_model(kind, fitted, filled=True)
        if bare:
            return build(fitted["fitted"])
        model = build_model(kind, settings, fitted)
        if "pipeline" not in fitted:
            return model
        pipeline = build(fitted["pipeline"])
        pipeline.steps[-1] = pipeline.steps[-1][0], model
        return pipeline
    except (ValueError, TypeError, LookupError, AttributeError, ArithmeticError, RecursionError) as error:
        raise Refused(f"its contents do not make a model ({error!s:.200})") from None
