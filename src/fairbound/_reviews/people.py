"""The people in a review: their groups, their outcomes and the columns on which they are compared."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import narwhals.stable.v2 as nw
import numpy as np
from numpy.typing import NDArray

from fairbound._audit import (
    AuditColumns,
    AuditData,
    AuditSettings,
    CodedRows,
    GroupNames,
    code_rows,
    count_blocks,
    in_order as groups_in_order,
)
from fairbound._audit.diagnostics import rows_left_out
from fairbound._base import argument, listing
from fairbound._data import (
    FEW_VALUES,
    Blocks,
    Coded,
    Floats,
    Groups,
    check_aligned,
    check_groups,
    check_length,
    check_outcome_name,
    chosen_values,
    factorize_named,
    named_columns,
    refuse_dask,
    rows_of,
)
from fairbound._data.features.frames import as_numbers, kind_of
from fairbound._rates import Criterion
from fairbound._reporting import Diagnostic, checks

_DATE_OR_PRICE = re.compile(r"\d{4}[-/]\d\d?[-/]\d|\d\d?[-/.]\d\d?[-/.]\d{4}|\d\d?/\d\d?/\d\d|[$£€]\s*\d")


class Control(NamedTuple):
    """A column on which people are compared: numbers with NaN for a blank, or categories. Dates count in days."""

    name: str
    values: Floats | Coded

    def only(self, rows: NDArray[Any]) -> "Control":
        return Control(self.name, self.values.only(rows) if isinstance(self.values, Coded) else self.values[rows])


class View(NamedTuple):
    """The groups of one sensitive column, or of their intersection, that are large enough to compare.

    Attributes:
        group: Each person's position among the groups, or -1.
        sizes: The number of people in each group.
        reference: The position of the group that the others are compared with.
    """

    groups: Groups
    group: NDArray[np.intp]
    sizes: Floats
    reference: int


@dataclass(frozen=True)
class People:
    """The rows that count. ``outcome`` is an amount, or 1 for the favourable decision and 0 for the other."""

    settings: AuditSettings
    counts: AuditData
    rows: CodedRows
    outcome: Floats
    controls: list[Control]

    @property
    def criterion(self) -> Criterion:
        return self.settings.criterion

    def view(self, columns: tuple[str, ...]) -> View:
        """The reference is the group that the user named, or else the largest."""
        every = self.rows.contents.survey.groups
        known, _ = groups_in_order(every, columns)
        known = known.only(at for at, name in enumerate(known.names) if (columns, name) not in self.criterion.small)
        check_groups(known)
        if len(known) < 2:
            raise ValueError(
                f"There are fewer than two groups in {listing(columns)} ({listing(known.names) or 'none'}), so there "
                "is nothing to compare. Give rows of at least two groups."
            )
        projected, places = every.project(columns)
        group = np.append(known.locate(projected), -1)[places][self.rows.surveyed.group]
        sizes = np.bincount(group + 1, self.rows.people, len(known) + 1)[1:].astype(float)
        named = chosen_values(every, self.settings.reference, "reference")
        fits = [
            all(named.get(name, own) == own for name, own in zip(columns, each, strict=True)) for each in known.values
        ]
        if not any(fits):
            raise ValueError(
                f"The reference group has too few rows in {listing(columns)}. Choose from: {listing(known.names)}."
            )
        return View(known, group, sizes, int(np.argmax(sizes * fits)))

    def diagnostics(self) -> Iterator[Diagnostic]:
        """Who is in no comparison."""
        yield from rows_left_out(self.counts)
        yield from checks.rows_without_group(self.counts.groups, self.counts.rows, binary=not self.settings.has_scores)
        yield from checks.read_as_unknown(self.settings.presumed_missing)
        yield from checks.groups_too_small(self.criterion)


def people_of(given: AuditColumns, controls: Any, settings: AuditSettings, name: str) -> People:
    """Check and code the rows as an audit does. ``name`` is that of the argument that holds the ``controls``."""
    refuse_dask("A review", controls, *given)
    check_aligned(**{argument(key): column for key, column in given._asdict().items()}, **{name: controls})
    if given.sensitive_features is None or given.y_pred is None or controls is None:
        needed = ", ".join(map(argument, ("y_pred", name)))
        raise ValueError(f"Give {needed} and {argument('sensitive_features')}, each with one value for every row.")
    groups = settings.naming.of_rows(given.sensitive_features)
    unknown = GroupNames(
        labels={column: dict.fromkeys(own) for column, own in settings.presumed_missing.items() if own}
    )
    rows = code_rows(given._replace(sensitive_features=unknown.of_rows(groups)), settings)
    if not rows.kept.any():
        raise ValueError("There are no rows to review: all were left out. Check the filter and the codes.")
    counts = count_blocks(Blocks([rows]), settings).anonymous()
    settings = replace(settings, criterion=settings.criterion.with_small(counts.groups, counts.rows.by_group))
    outcome = rows.predicted.astype(float)
    if not settings.has_scores:
        if settings.pos_label is None:
            check_outcome_name(settings.outcome, counts.decisions)
        outcome = np.array([value == counts.favourable for value in rows.contents.decisions], float)[rows.predicted]
    if not np.ptp(outcome):
        raise ValueError(
            f"{argument('y_pred')} is the same for everyone, so there is nothing to compare. Check the column."
        )
    if not (columns := named_columns(controls, name)):
        raise ValueError(f"{argument(name)} has no columns. Give at least one.")
    return People(settings, counts, rows, outcome, [_control(*each, rows.kept) for each in columns.items()])


def _control(name: str, column: Any, kept: NDArray[np.bool_]) -> Control:
    check_length(f"Column {name!r}", len(column), argument("y_pred"), len(kept))
    column = rows_of(column, np.flatnonzero(kept))
    typed = nw.from_native(column, series_only=True, pass_through=True)
    if kind_of(typed) == "category":
        coded = factorize_named(column, f"Column {name!r}")
        if len(coded.values) > FEW_VALUES and all(
            _DATE_OR_PRICE.match(str(value)) for value in coded.values[:FEW_VALUES]
        ):
            raise ValueError(
                f"Column {name!r} holds dates or amounts as text, such as {coded.values[0]!r}, and each would be a "
                "category of its own. Convert the column to dates or numbers first."
            )
        return Control(name, coded)
    if np.isinf(numbers := as_numbers(typed, name)).any():
        raise ValueError(f"Column {name!r} is infinite in some rows. Give finite numbers, or leave those cells blank.")
    return Control(name, numbers)
