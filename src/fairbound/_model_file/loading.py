"""Opening a model file."""

import os
from typing import IO, Any

from fairbound import __version__
from fairbound._model_file.agreement import check_model
from fairbound._model_file.archive import Archive, Refused, TooNew
from fairbound._model_file.decoding import decode
from fairbound._model_file.versions import VERSION, upgraded


def load(path: str | os.PathLike[str]) -> Any:
    """Open a model written by `save` or `fairbound fit`. Loading runs no code from the file.

    Args:
        path: The file.

    Returns:
        The fitted `FairClassifier`, `PreferenceClassifier` or `SearchFair`.

    Raises:
        ValueError: If the file is cut, altered, not a model, past a limit, or from a newer release.

    Examples:
        >>> from fairbound import FairClassifier, datasets, load, save
        >>> toy = datasets.make_toy()
        >>> X, y, group = toy.X, toy.y, toy.sensitive_features
        >>> save(FairClassifier(max_gap=0.1).fit(X, y, sensitive_features=group), "model.fairbound")
        >>> model = load("model.fairbound")
        >>> model.max_gap, model.guarantee_.n_rows
        (0.1, 600)
    """
    return _load(path, bare=False)


def load_to_decide(path: str | os.PathLike[str]) -> Any:
    """As `load`, but of a `FairClassifier` only its `Fitted`, which spares a linear model scikit-learn's import."""
    return _load(path, bare=True)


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
    except MemoryError:
        advice = "it needs more memory than there is. If it is a whole model, use a machine with more."
    raise ValueError(f"Cannot load {os.fspath(path)!r}: {advice}")


def read(stream: IO[bytes], bare: bool = False) -> Any:
    archive = Archive(stream)
    try:
        tree = upgraded(archive.tree, archive.version)
        bare &= (kind := tree["estimator"]) == "FairClassifier"
        model = decode(tree, archive.arrays, bare)
        check_model(kind, model, filled=False)  # the shapes, before the arrays take any memory
        archive.fill()
        check_model(kind, model, filled=True)
    except (ValueError, TypeError, LookupError, AttributeError, ArithmeticError, RecursionError) as error:
        raise Refused(f"its contents do not make a model ({error!s:.200})") from None
    return model.fitted_ if bare else model
