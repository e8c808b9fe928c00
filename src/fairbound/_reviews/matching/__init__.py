"""The `match` function: pairs of similar applicants, of whom one was rejected and the other approved."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fairbound._audit import AuditColumns, AuditSettings, GroupNames
from fairbound._base import argument, calling, check_choice
from fairbound._data import check_aligned, check_length, factorize, name_of, named_columns, rows_of, single_column
from fairbound._rates import Criterion
from fairbound._reporting import written_call
from fairbound._reviews.matching.pairing import pairs_of
from fairbound._reviews.matching.result import Matches, MatchResult
from fairbound._reviews.people import people_of

MOST_PAIRS = 1_000_000  # a sheet of a workbook holds few more


def match(
    decisions: Any,
    X: Any,
    *,
    sensitive_features: Any,
    reference: Any = None,
    ids: Any = None,
    exact: Sequence[str] = (),
    pos_label: Any = None,
    min_group_size: float | None = None,
    indicators: Mapping[str, Sequence[str]] | None = None,
    group_labels: Mapping[Any, Any] | None = None,
) -> MatchResult:
    """Find pairs of similar applicants from different groups, of whom one was rejected and the other approved.

    Each rejected applicant outside the reference group is paired with the most similar approved applicant in the
    reference group. A reviewer can then read the two files of each close pair, to see whether anything justifies the
    different decisions.

    Args:
        decisions: Whether each applicant was approved.
        X: The columns on which to compare applicants, as a data frame or a mapping. They may hold numbers, dates,
            categories and missing values.
        sensitive_features: Each applicant's group. With several columns, each combination of values is a group.
        reference: The group from which the approved applicant of each pair is taken. By default, it is the largest
            group. With several sensitive columns, give a mapping from each column's name to the group's value.
        ids: Each applicant's identifier. By default, it is the index if `X` is a pandas data frame, and otherwise the
            row's position.
        exact: The names of the columns of `X`, such as the product, in which both applicants of a pair must have the
            same value.
        pos_label: The label that means approval. You can leave it out for 0/1, -1/1, true/false and yes/no labels.
        min_group_size: The smallest group to compare, as a number of rows, or as a share of all rows if it is below 1.
            Smaller groups are left out, and the report names them.
        indicators: The sensitive attributes that are stored as one 0/1 column for each group, as for `audit`.
        group_labels: Names for groups that are stored as codes, as for `audit`.

    Returns:
        The pairs, starting with the closest. The result's `to_excel` writes each pair's values side by side.

    Raises:
        ValueError: If there is no one to pair, or the input cannot be read. The message names the cause and the fix.

    Examples:
        >>> from fairbound import match
        >>> approved, sex, income = [0, 1, 1, 1], ["F", "F", "M", "M"], {"income": [52, 70, 50, 90]}
        >>> pairs = match(approved, income, sensitive_features=sex, reference="M", ids=list("abcd")).to_frame()
        >>> pairs[["rejected_id", "approved_id", "income_rejected", "income_approved"]]
          rejected_id approved_id  income_rejected  income_approved
        0           a           c               52               50
    """
    settings = AuditSettings(
        Criterion.of(min_group_size=min_group_size),
        pos_label=pos_label,
        reference=reference,
        naming=GroupNames.of(indicators, group_labels),
        outcome=name_of(decisions),
    )
    check_aligned(X=X, ids=ids)
    if ids is None and hasattr(type(X), "loc"):
        ids = {X.index.name or "index": X.index.to_numpy()}
    with calling(y_pred="decisions"):
        exact = [exact] if isinstance(exact, str) else exact
        return match_rows(AuditColumns(None, decisions, sensitive_features), X, ids, exact, settings)


def match_rows(rows: AuditColumns, X: Any, ids: Any, exact: Sequence[str], settings: AuditSettings) -> MatchResult:
    people = people_of(rows, X, settings, "X")
    columns, places = named_columns(X, "X"), np.flatnonzero(people.rows.kept)
    for name in exact:
        check_choice(f"column in {argument('exact')}", name, columns)
    id_name = "position" if ids is None else name_of(ids) or "id"
    ids = np.arange(len(people.rows.kept)) if ids is None else single_column(ids, "ids")
    check_length("ids", len(ids), argument("y_pred"), len(people.rows.kept))
    view = people.view(people.counts.groups.columns)
    is_reference, reference = view.group == view.reference, view.groups.names[view.reference]
    rejected = np.flatnonzero((view.group >= 0) & ~is_reference & (people.outcome == 0))
    approved = np.flatnonzero(is_reference & (people.outcome == 1))
    if not (len(rejected) and len(approved)):
        who = f"in {reference!r} was approved" if len(rejected) else f"outside {reference!r} was rejected"
        raise ValueError(f"No one {who}, so there are no pairs. Check the favourable label and the reference group.")
    if len(rejected) > MOST_PAIRS:
        raise ValueError(
            f"There would be {len(rejected):,} pairs, and the limit is {MOST_PAIRS:,}. Review a part of the rows."
        )
    pairs = pairs_of(people.controls, exact, rejected, approved)

    def shown(column: Any) -> tuple[list[Any], list[Any]]:
        return _values(column, places, pairs.rejected), _values(column, places, pairs.approved)

    found = Matches(
        people, view, list(exact), pairs, id_name, shown(ids), {name: shown(own) for name, own in columns.items()}
    )
    return MatchResult(found, written_call("match", {"reference": settings.reference, "exact": list(exact)}))


def _values(column: Any, places: NDArray[np.intp], people: NDArray[np.intp]) -> list[Any]:
    """Some people's values as the user gave them. A blank is None, and so is the value of no one."""
    codes, values = factorize(rows_of(column, places[people]))
    return [None if code < 0 or person < 0 else values[code] for code, person in zip(codes, people, strict=True)]
