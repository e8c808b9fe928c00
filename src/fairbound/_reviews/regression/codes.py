"""Checking that a result does not rest on reading codes, such as job codes, as quantities.

Whole numbers may be either, and the data do not say which. So the regression is repeated with them as categories.
"""

from dataclasses import replace

import numpy as np

from fairbound._data import Coded, factorize
from fairbound._reporting import Diagnostic
from fairbound._reviews.people import Control, People
from fairbound._reviews.regression.design import MOST_TERMS
from fairbound._reviews.regression.findings import RegressionFindings, key_of

_ROWS_PER_CODE = 10  # with fewer, the values hardly recur, and are measurements


def with_codes_as_categories(people: People) -> tuple[People, list[str]]:
    """The people with every control that could hold codes taken as categories, and the names of those controls."""
    controls, names = list(people.controls), []
    room = MOST_TERMS // 2 - sum(len(each.values.values) for each in controls if isinstance(each.values, Coded))
    for at, (name, values) in enumerate(people.controls):
        if not isinstance(values, Coded) and not np.any(values % 1 > 0):
            coded = factorize(values)
            if 2 < len(coded.values) <= min(room, len(values) / _ROWS_PER_CODE):
                controls[at], room = Control(name, coded), room - len(coded.values)
                names.append(name)
    return replace(people, controls=controls), names


def checked_against(found: RegressionFindings, other: RegressionFindings, names: list[str]) -> RegressionFindings:
    """The findings, with a diagnostic if the ``other`` reading moves a difference out of its interval.

    That matters for the main difference, and for any that is significant under one reading alone.
    """
    theirs = {key_of(*pair): pair[1].adjusted.value for pair in other.tested}
    moved = [
        key
        for each, own in found.tested
        if (key := key_of(each, own)) in theirs
        and (interval := own.adjusted.interval)
        and not interval[0] <= theirs[key] <= interval[1]
    ]
    before, after = (
        {key_of(*pair): pair[1].adjusted.value > 0 for pair in each.significant} for each in (found, other)
    )
    fragile = [key for key in moved if before.get(key) != after.get(key)]
    main = key_of(*found.worst)
    if main not in moved and not fragile:
        return found
    key = main if main in moved else fragile[0]
    values = {"controls": names, "group": key[1], "scale": found.scale, "adjusted": found.reported(theirs[key])}
    diagnostic = Diagnostic("numbers_may_be_codes", True, values)
    return replace(found, diagnostics=[diagnostic, *found.diagnostics], fragile=fragile)
