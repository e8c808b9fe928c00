"""Recognising data that hold several rows for each person, although the user named no identifier.

A column, or the continuous columns together, identify people if their values recur and the rows that share a value
nearly always share their group. Rows that share a postcode, a branch or a product, or that coincide by chance, do not.
Only a sample of the rows is read.
"""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from fairbound._base import argument, listing
from fairbound._data.backends.blocks import Floats
from fairbound._data.features.exact_copies import as_matrix
from fairbound._data.features.frames import as_frame, take

_SAMPLE = 10  # times the root of the number of rows, which holds about 50 pairs if everyone has two rows
_FEWEST_SAMPLED = 1000
_MOST_COLUMNS = 24  # evenly spaced, besides those that are named like identifiers
_LEAST_OTHER_ROWS = 0.1  # of the same person, for the average row; fewer widen an interval by under 5%
_MOST_OTHER_ROWS = 100  # with more, a column that is not named like an identifier is taken for a category
_FEWEST_VALUES = 20  # of a continuous column
_FEWEST_UNNAMED = 200  # values of a column that is not named like an identifier; an age or a grade has fewer
_LEAST_MIXED = 10  # recurring values that chance would spread over several groups; with fewer, the groups tell nothing
_MOST_MIXED = 0.05  # the share of those that may be spread all the same, as after corrections
# The same two for one column that is not named like an identifier. A survey's weights, such as Adult's, also recur
# within a group, and only a large sample shows that some of them are spread.
_UNNAMED_LEAST_MIXED, _UNNAMED_MOST_MIXED = 60, 0.02

_ID = r"(id|identifier|key|no|nr|num|number|ref|uuid|guid|hash)"
_PERSON = re.compile(
    r"(.* )?(ssn|mrn|(person|individual|customer|cust|client|applicant|borrower|patient|member|employee|emp|user"
    rf"|student|candidate|subject|participant|respondent|defendant|policyholder) ?{_ID})"
)
_IDENTIFIER = re.compile(
    rf"(.* )?({_ID}|[cpu]id|account|person|customer|client|applicant|borrower|patient|employee|user|email)"
)
_SHARED = re.compile(
    r"\b(zip|post(al|code)?|tract|county|city|town|area|region|district|branch|store|office|school|product|job|title"
    r"|occupation|first|last|given|surname|forename|weight)(code|name|id)?\b"
)


def _sampled_rows(n_rows: int, growth: float) -> NDArray[np.intp]:
    """The positions of the rows that are looked at, in random order."""
    size = min(n_rows, max(_FEWEST_SAMPLED, int(_SAMPLE * (growth * n_rows) ** 0.5)))
    return np.random.default_rng(0).choice(n_rows, size, replace=False)


def screened_columns(names: Sequence[Any]) -> list[int]:
    """The positions of the columns that are looked at."""
    named = (at for at, name in enumerate(names) if is_named_like_identifier(name))
    return sorted({*_spaced(len(names)), *named})


def is_named_like_identifier(name: Any) -> bool:
    return bool(_IDENTIFIER.fullmatch(_words(name))) or _is_person(name)


def _spaced(n_columns: int) -> list[int]:
    return np.linspace(0, n_columns - 1, min(n_columns, _MOST_COLUMNS)).round().astype(int).tolist()


def find_repeats(X: Any, group: NDArray[np.intp], growth: float = 1) -> str | None:
    """A clause that says how the rows visibly repeat people, or None. ``group`` is a code for each row's group.

    If the rows are themselves a random sample, they are 1 in ``growth`` of all.
    """
    if len(getattr(X, "shape", ())) != 2 or not all(X.shape):
        return None
    rows, X = _sampled_rows(X.shape[0], growth), X.tocsr() if sparse.issparse(X) else X
    sample, group, growth = take(X, rows), group[rows], growth * len(group) / len(rows)
    frame = as_frame(sample)
    tried: Any = _spaced(X.shape[1])
    if sparse.issparse(sample):
        columns, filled = np.unique(sample.indices, return_counts=True)
        tried = np.union1d(columns[np.argsort(-filled, kind="stable")[:_MOST_COLUMNS]], [0])
    if frame is None:
        sample, names = sample[:, tried], [f"x{at}" for at in tried]
    else:
        frame = frame[:, screened_columns(frame.columns)]
        sample, names = frame.to_native(), list(map(str, frame.columns))
    values, kinds = as_matrix(sample)
    n_values = 1 + np.count_nonzero(np.diff(np.sort(values, axis=0), axis=0) > 0, axis=0)
    whole = ~(values % 1 > 0).any(axis=0) & (kinds != "other") & (n_values > 2) & (n_values < len(rows))
    continuous = (kinds == "number") & (n_values >= _FEWEST_VALUES)
    for at, name in enumerate(names):
        is_person, is_identifier = _is_person(name), bool(_IDENTIFIER.fullmatch(_words(name)))
        continuous[at] &= not (is_person or is_identifier)
        fewest = _FEWEST_VALUES if is_identifier else _FEWEST_UNNAMED
        if whole[at] and (is_person or (n_values[at] >= fewest and not _SHARED.search(_words(name)))):
            known = ~np.isnan(values[:, at])
            if _identifies(values[known, at, None], None if is_person else group[known], growth, is_identifier):
                return f"the column {name!r} looks like a person's identifier, and its values recur"
    if continuous.sum() > 1 and _identifies(np.nan_to_num(values[:, continuous], nan=np.pi), group, growth, False):
        return f"many rows have identical values of {listing(np.array(names)[continuous].tolist(), most=3)}"
    return None


def repeats_message(repeats: str) -> str:
    """What `find_repeats` found, and the two ways to settle it."""
    independent = argument("independent_rows")
    return (
        f"The data seem to hold several rows for each person: {repeats}. Such rows are not independent evidence. "
        f"Give each row's person as {argument('person_id')}, or state that the rows are independent with "
        f"{'person_id=False' if independent == 'independent_rows' else independent}."
    )


def refuse_repeats(repeats: str | None) -> None:
    """Raise an error if `find_repeats` found anything."""
    if repeats:
        raise ValueError(repeats_message(repeats))


def _words(name: Any) -> str:
    return " ".join(re.findall(r"[a-z]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", str(name)).lower()))


def _is_person(name: Any) -> bool:
    return bool(_PERSON.fullmatch(_words(name)))


def _identifies(keys: Floats, group: NDArray[np.intp] | None, growth: float, is_identifier: bool) -> bool:
    """Whether the rows of ``keys`` recur, each in one group if there are groups. They are 1 in ``growth`` of all."""
    order = np.argsort(keys[:, 0])
    if not (np.diff(keys[order, 0]) == 0).any():
        return False
    order = np.lexsort(keys.T[::-1])
    starts = np.flatnonzero(np.append(True, np.diff(keys[order], axis=0).any(axis=1)))
    sizes = np.diff(starts, append=len(keys))
    other_rows = growth * (sizes @ (sizes - 1)) / len(keys)
    if group is None or other_rows < _LEAST_OTHER_ROWS:
        return bool(other_rows >= _LEAST_OTHER_ROWS)
    group = group[order]
    mixed = np.count_nonzero(np.minimum.reduceat(group, starts) < np.maximum.reduceat(group, starts))
    # Chance is how often neighbouring values differ in group, which is seldom for a measurement that divides the
    # groups. Identifiers may have been handed out group by group, so theirs are shuffled.
    firsts = np.random.default_rng(0).permutation(group[starts]) if is_identifier else group[starts]
    expected = np.count_nonzero(sizes > 1) * np.count_nonzero(np.diff(firsts)) / len(firsts)
    few_rows = is_identifier or other_rows <= _MOST_OTHER_ROWS
    is_unnamed = keys.shape[1] == 1 and not is_identifier
    least, most = (_UNNAMED_LEAST_MIXED, _UNNAMED_MOST_MIXED) if is_unnamed else (_LEAST_MIXED, _MOST_MIXED)
    return bool(few_rows and expected >= least and mixed <= most * expected)
