"""Matching known groups, such as ``Black``, to columns of probabilities such as ``p_black``."""

import re
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fairbound._base import argument, listing
from fairbound._data.backends.blocks import Floats
from fairbound._data.columns import check_length, factorize_named, named_columns
from fairbound._data.features.frames import category_text
from fairbound._data.features.spelling import MISSING, TRUTHS
from fairbound._data.groups import Groups

_AFFIXES = {"p", "pr", "prob", "proba", "probability", "pct", "percent", "share", "chance", "pred", "bisg", "bifsg"}
_NEGATIONS = {"not", "non", "no"}
_NO_ANSWER = re.compile(
    r"^$|unknown|missing|undisclosed|declined|refused|prefer not|no answer"
    r"|not (known|provided|applicable|available|stated|reported|disclosed|specified|given)"
)
_CONTRARY = 3  # standard errors by which a group's known members must be less likely members than the other rows


def code_known(sensitive_features: Any, groups: Groups, chances: Floats) -> NDArray[np.intp]:
    """Each row's known group, as a position in the estimated ``groups``; -1 where it is not known."""
    columns = named_columns(sensitive_features, "group")
    if len(columns) != 1:
        raise ValueError(
            f"Beside {argument('group_probabilities')}, {argument('sensitive_features')} must be one column that "
            f"names the same groups, but it has {len(columns)}. Give only that column."
        )
    ((name, column),) = columns.items()
    codes, values = factorize_named(column, f"Column {name!r}")
    check_length("sensitive_features", len(codes), "group_probabilities", len(chances))
    names = [own for own, unknown in zip(groups.names, groups.unknown, strict=True) if not unknown]
    known = np.array([*_places(list(map(category_text, values)), names), -1], np.intp)[codes]
    for at, own in enumerate(names):
        if _is_contrary(chances[known >= 0, at], known[known >= 0] == at):
            matched = [values[code] for code in np.unique(codes[known == at])]
            raise ValueError(
                f"The known group {listing(matched)} was matched to the probability {own!r}, but its rows have a lower "
                "probability there than the other known rows. Give the known groups the names of their columns."
            )
    return known


def _places(values: list[str], names: list[str]) -> list[int]:
    """A value that stands for no answer, such as ``Not provided``, is at -1."""
    is_lone, stems = names[1:] == [f"not {names[0]}"], _stems(names)
    answers = [
        value
        for value in values
        if _words(value) in stems or not (value.casefold() in MISSING or _NO_ANSWER.search(" ".join(_words(value))))
    ]
    found = {value: _candidates(value, names[:1] if is_lone else names) for value in answers}
    if is_lone and all(value.casefold() in TRUTHS for value in answers):
        found = {value: [0 if TRUTHS[value.casefold()] else 1] for value in answers}
    elif is_lone and any(found.values()):
        found = {value: own or [1] for value, own in found.items()}
    elif names == [f"group {at + 1}" for at in range(len(names))] and not {*answers} <= {*names}:
        found = _by_position(answers, len(names))
    for value, own in found.items():
        if len(own) != 1:
            fault = f"could mean any of {listing([names[at] for at in own])}" if own else "matches none of them"
            raise ValueError(
                f"The probabilities are of {listing(names)}, and the known group {value!r} {fault}. Give the known "
                f"groups those names{', or true and false' * is_lone}, and leave the value missing where none is known."
            )
    return [found.get(value, [-1])[0] for value in values]


def _by_position(values: list[str], n_groups: int) -> dict[str, list[int]]:
    """Columns without names are numbered from 0 or from 1. A value has two candidates if both could be meant."""
    texts = [{"False": "0", "True": "1"}.get(value, value) for value in values]
    numberings = [[str(first + at) for at in range(n_groups)] for first in (0, 1)]
    fitting = [each for each in numberings if {*texts} <= {*each}]
    return {value: [each.index(text) for each in fitting] for value, text in zip(values, texts, strict=True)}


def _candidates(value: str, names: list[str]) -> list[int]:
    """The columns that a value could mean, by the strictest rule that finds any."""
    words = _words(value)
    joined = "".join(words)
    rules: list[Callable[[str, list[str]], bool]] = [
        lambda name, _: name == value,
        lambda name, stem: joined in ("".join(stem), "".join(_words(name))),
        lambda _, stem: "".join(stem) in {affix + joined for affix in _AFFIXES},
        lambda _, stem: _mentions(stem, words) or _mentions(words, stem),
        lambda _, stem: joined.isalpha() and stem[0] not in _NEGATIONS and "".join(stem).startswith(joined),
    ]
    columns = list(enumerate(zip(names, _stems(names), strict=True)))
    return next(filter(None, ([at for at, column in columns if rule(*column)] for rule in rules)), [])


def _words(text: str) -> list[str]:
    """``probBlack`` and ``prob_black`` have the same words."""
    return re.findall(r"[^\W\d_]+|\d+|[<>+]", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text).casefold())


def _stems(names: list[str]) -> list[list[str]]:
    """Each name's words, without those that only say that it is a probability, and those that all the names share."""
    words = list(map(_words, names))
    shared = set.intersection(*map(set, words)) if len(names) > 1 else set()
    return [
        [word for word in own if word not in _AFFIXES | shared]
        or [word for word in own if word not in _AFFIXES]
        or [name]
        for own, name in zip(words, names, strict=True)
    ]


def _mentions(whole: list[str], part: list[str]) -> bool:
    """Whether some words occur among others, and are not negated there."""
    starts = (at for at in range(len(whole)) if whole[at : at + len(part)] == part)
    return any(not _NEGATIONS & {*whole[max(at - 1, 0) : at]} for at in starts)


def _is_contrary(chance: Floats, is_member: NDArray[np.bool_]) -> bool:
    """Whether the correlation of the two is negative beyond chance."""
    if not len(chance):
        return False
    covariance = np.mean((chance - chance.mean()) * is_member)
    return bool(covariance * np.sqrt(len(chance)) < -_CONTRARY * chance.std() * is_member.std() - 1e-9)
