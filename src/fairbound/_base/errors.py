"""The package's own error and warnings, and the wording that many messages share.

Bad input is always a plain ``ValueError`` whose message names the cause and the fix.
"""

from collections.abc import Collection, Iterable
from difflib import get_close_matches
from importlib import import_module
from math import inf
from numbers import Integral, Real
from types import ModuleType

from fairbound._base.arguments import argument

MOST_LISTED = 12  # values in a message: about two lines of a terminal
_MOST_CHOICES = 60  # more than other lists, because the user must find a column or a group among them


class FairnessError(ValueError):
    """Raised if the bound could not be met or certified, or if a rate is undefined.

    The message gives the cause, and says what to try.

    Examples:
        >>> from fairbound import FairClassifier, FairnessError, datasets
        >>> toy = datasets.make_toy()
        >>> X, y, group = toy.X, toy.y, toy.sensitive_features
        >>> try:
        ...     FairClassifier(min_rate=0.5, max_selection_rate=0.2).fit(X, y, sensitive_features=group)
        ... except FairnessError as error:
        ...     print(error)
        These cannot hold together, whatever the decisions: selection rate at most 0.2 and every rate
        at least 0.5. Loosen one of them, or leave it out.
    """


class DegenerateModelWarning(UserWarning):
    """Warns that a model gives everyone, or nearly everyone, the same decision.

    Treating everyone alike meets any bound on the gap, but such a model is of no use.

    Examples:
        To stop at such a model, make the warning an error. Here the only feature is of no use for prediction:

        >>> import warnings
        >>> from fairbound import DegenerateModelWarning, FairClassifier
        >>> X, y, group = [[1.0]] * 120, [1, 1, 0] * 40, ["a", "b"] * 60
        >>> with warnings.catch_warnings(action="error", category=DegenerateModelWarning):
        ...     try:
        ...         FairClassifier().fit(X, y, sensitive_features=group)
        ...     except DegenerateModelWarning as warning:
        ...         print(warning)
        The model gives the favourable decision to 100.0% of the rows. ...
    """


class UnsupportedBoundWarning(UserWarning):
    """Warns that the training data cannot support the claim that the bound holds on new data.

    You still get the best model that was found, but its `guarantee_.supported` is false.

    Examples:
        To stop at such a model, make the warning an error:

        >>> import warnings
        >>> from fairbound import FairClassifier, UnsupportedBoundWarning, datasets
        >>> toy = datasets.make_toy()
        >>> with warnings.catch_warnings(action="error", category=UnsupportedBoundWarning):
        ...     try:
        ...         FairClassifier(max_gap=0.01).fit(toy.X, toy.y, sensitive_features=toy.sensitive_features)
        ...     except UnsupportedBoundWarning as warning:
        ...         print(warning)
        The data cannot support the bound on new data. The group ...
    """


def listing(values: Iterable[object], most: int = MOST_LISTED) -> str:
    """Quote values for a message, cutting a long list short."""
    quoted = [repr(value) for value in values]
    rest = f" and {len(quoted) - most:,} more" if len(quoted) > most else ""
    return ", ".join(quoted[:most]) + rest


def check_choice(what: str, value: object, choices: Collection[object]) -> None:
    """Raise an error for a value that is not among the choices, suggesting the nearest spelling."""
    if any(value == choice for choice in choices):
        return
    close = get_close_matches(str(value), [str(choice) for choice in choices], n=1)
    hint = f" Did you mean {close[0]!r}?" if close else ""
    raise ValueError(f"Unknown {what} {value!r}.{hint} Choose from: {listing(choices, most=_MOST_CHOICES)}.")


def check_positive(name: str, value: object) -> None:
    """Raise an error for anything but a finite number above 0."""
    if not isinstance(value, Real) or not 0 < float(value) < inf:
        raise ValueError(f"{argument(name)} must be a number above 0, but got {value!r}.")


def check_count(name: str, value: object, least: int = 1) -> None:
    """Raise an error for anything but a whole number of at least ``least``."""
    if not isinstance(value, Integral) or int(value) < least:
        raise ValueError(f"{name} must be a whole number of at least {least}, but got {value!r}.")


def import_extra(module: str, extra: str, purpose: str) -> ModuleType:
    """Import an optional dependency, or say how to install it."""
    try:
        return import_module(module)
    except ImportError as error:
        raise ImportError(
            f"{purpose} needs {module}, from the {extra!r} extra. "
            f'In a checkout of fairbound, run: pip install ".[{extra}]"'
        ) from error


def check_share(name: str, value: object, *, ends: bool = True) -> None:
    """Raise an error for anything but None or a number from 0 to 1, with or without those ends."""
    if value is None:
        return
    number = float(value) if isinstance(value, Real) and not isinstance(value, bool) else inf
    if not (0 <= number <= 1 if ends else 0 < number < 1):
        span = "from 0 to 1" if ends else "above 0 and below 1"
        percent = number if 1 < number < 100 else 5
        raise ValueError(
            f"{argument(name)} must be a number {span} (write {percent:g}% as {percent / 100:g}), but got {value!r}."
        )
