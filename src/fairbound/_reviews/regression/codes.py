"""Checking that a result does not rest on reading codes, such as job codes, as quantities.

Whole numbers may be either, and the data do not say which. So the regression is repeated with them as categories.
"""

from dataclasses import replace

import numpy as np

from fairbound._data import Coded, factorize
from fairbound._reporting import Diagnostic
from fairbound._reviews.people import Control, People
from fairbound._reviews.regression.design import MOST_TERMS
from fairbound._reviews.regression.findings import RegressionFindings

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
    """The findings, with a diagnostic if the ``other`` reading moves the main difference out of its interval."""
    each, own = found.worst
    others = (theirs for view, theirs in other.tested if (view.columns, theirs.group) == (each.columns, own.group))
    if (theirs := next(others, None)) is None or not (interval := own.adjusted.interval):
        return found
    if interval[0] <= theirs.adjusted.value <= interval[1]:
        return found
    before, after = (
        np.sign(difference.adjusted.value) * any(difference is each for _, each in findings.significant)
        for findings, difference in ((found, own), (other, theirs))
    )
    values = {
        "controls": names,
        "group": own.group,
        "scale": found.scale,
        "adjusted": found.reported(theirs.adjusted.value),
    }
    diagnostic = Diagnostic("numbers_may_be_codes", True, values)
    return replace(found, diagnostics=[diagnostic, *found.diagnostics], is_fragile=bool(before != after))
