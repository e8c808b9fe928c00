"""Groups that are only estimated: for each row, the chance that it belongs to each."""

from typing import Any

import numpy as np

from fairbound._base import argument, check_choice, listing
from fairbound._data.backends.blocks import Floats
from fairbound._data.columns import as_floats, check_length, named_columns
from fairbound._data.groups import Groups

MOST_ESTIMATED = 50  # the work grows with the square, and no proxy tells so many groups apart
_ROUNDED = 0.005 + 1e-6  # a chance written to two places, or in whole per cent, is off by up to this


def estimated_groups(names: list[str]) -> Groups:
    """The groups that columns of these names stand for. A lone column is one group against the rest."""
    every = [*names, f"not {names[0]}"] if len(names) == 1 else names
    return Groups(("group",), tuple((name,) for name in every))


def check_assume(assume: Any, estimated: bool, partly_known: bool) -> None:
    """Raise an error for an unknown assumption, or for one about groups that are not merely estimated."""
    if assume is not None:
        check_choice("value of assume", assume, ("regression", "weighted"))
        if not estimated:
            raise ValueError(
                f"assume (--assume) is about estimated groups. Leave it out, or give {argument('group_probabilities')}."
            )
        if partly_known:
            raise ValueError(
                f"The known groups in {argument('sensitive_features')} take the place of an estimator's assumption. "
                "Leave out assume (--assume), or else the known groups."
            )


def code_probabilities(group_probabilities: Any) -> tuple[Groups, Floats]:
    """The groups, and a matrix with a column for each whose rows sum to 1.

    Rows that are wholly blank belong to a last, unknown group, which is there only if it has rows.
    """
    columns = named_columns(group_probabilities, "group")
    if not 0 < len(columns) <= MOST_ESTIMATED:
        raise ValueError(
            f"{argument('group_probabilities')} has {len(columns):,} columns. Give one for each group, up to "
            f"{MOST_ESTIMATED}."
        )
    names, numbers = list(columns), [_numbers(name, column) for name, column in columns.items()]
    for name, column in zip(names, numbers, strict=True):
        check_length(f"Group probability {name!r}", len(column), repr(names[0]), len(numbers[0]))
    chances = np.array(numbers, dtype=float).T
    if len(names) == 1:
        if (above := chances[chances > 1]).size:
            raise ValueError(
                f"Group probability {names[0]!r} is above 1 in {len(above):,} rows, such as {above[0]:g}. A lone "
                "column must run from 0 to 1: divide percentages by 100."
            )
        chances = np.hstack([chances, 1 - chances])
    blank = np.isnan(chances).all(axis=1)
    chances[np.isnan(chances)] = 0
    sums = np.where(blank, 1, chances.sum(axis=1))
    _check_sums(names, sums)
    chances /= sums[:, None]
    groups = estimated_groups(names)
    if not blank.any():
        return groups, chances
    return Groups(groups.columns, (*groups.values, (None,))), np.column_stack([chances, blank])


def _numbers(name: str, column: Any) -> Floats:
    try:
        numbers = as_floats(column)
    except (TypeError, ValueError) as error:
        raise ValueError(
            f"Group probability {name!r} must hold numbers ({error}). Give a column that names each row's group as "
            f"{argument('sensitive_features')} instead."
        ) from error
    if numbers.ndim != 1:
        raise ValueError(f"Group probability {name!r} must hold one number per row, but its shape is {numbers.shape}.")
    if (wrong := numbers[(numbers < 0) | np.isinf(numbers)]).size:
        raise ValueError(
            f"Group probability {name!r} is negative or infinite in {len(wrong):,} rows, such as {wrong[0]:g}. "
            "Leave every probability of a row blank if its group is unknown."
        )
    return np.asarray(numbers, dtype=float)


def _check_sums(names: list[str], sums: Floats) -> None:
    """Each row is judged alone, so that the reading does not depend on how the rows lie in blocks."""
    room = _ROUNDED * len(names)
    if (wrong := sums[(abs(sums - 1) > room) & (abs(sums / 100 - 1) > room)]).size:
        fix = "Give a column for every group, adding one for all others if need be; or one column alone."
        if not wrong[0]:
            fix = "Leave every probability of a row blank if its group is unknown."
        raise ValueError(
            f"The group probabilities ({listing(names)}) must sum to 1, or to 100, in each row. They do not in "
            f"{len(wrong):,} rows, of which the first sums to {wrong[0]:.4g}. {fix}"
        )
