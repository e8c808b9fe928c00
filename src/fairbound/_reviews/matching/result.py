"""What `match` returns: the pairs, as a report whose workbook lists them all."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any

import numpy as np

from fairbound._audit import source_of
from fairbound._audit.schema import left_out_json
from fairbound._rates import SELECTION_RATE, Bound
from fairbound._render import Cell, Document, Report, Scope, Section, Table, Verdict, count, exact, fixed, names
from fairbound._reporting import (
    Disparity,
    RateColumn,
    Source,
    advisory,
    got,
    library_versions,
    phrases,
    rates_table,
    record_section,
    with_diagnostics,
)
from fairbound._reporting.schema import Json
from fairbound._reviews.matching.pairing import CLOSE, MISMATCH, Pairs
from fairbound._reviews.people import People, View

_PAIRS_SHOWN = 10  # outside the workbook


@dataclass(frozen=True)
class Matches:
    """The pairs. ``ids`` and each of the ``values`` hold those of the rejected applicants, and of their partners."""

    people: People
    view: View
    exact: Sequence[str]
    pairs: Pairs
    id_name: str
    ids: tuple[list[Any], list[Any]]
    values: Mapping[str, tuple[list[Any], list[Any]]]

    @property
    def reference(self) -> str:
        return self.view.groups.names[self.view.reference]

    def by_group(self, positions: Any) -> list[int]:
        """How many of some people are in each group."""
        return np.bincount(self.view.group[positions] + 1, minlength=len(self.view.groups) + 1)[1:].tolist()


class MatchResult(Report):
    """The result of `match`: pairs of similar applicants, whose files a reviewer can compare.

    Use `to_excel` to write the pairs to a workbook, or `to_frame` to get them as a data frame. Unlike other results,
    this one contains people's identifiers and values.

    `to_frame` has a row for each rejected applicant, starting with the closest pair. Its columns are `group`,
    `rejected_id`, `approved_id`, `distance`, `close` (whether the pair counts as close) and `differs_most` (the column
    in which the two applicants differ most). Each compared column also appears twice, as in `income_rejected` and
    `income_approved`.

    Examples:
        >>> from fairbound import match
        >>> approved, sex, income = [0, 1, 1, 1], ["F", "F", "M", "M"], {"income": [52, 70, 50, 90]}
        >>> result = match(approved, income, sensitive_features=sex, reference="M")
        >>> result.to_excel("pairs.xlsx")
        >>> result.to_dict()["pairs"][0]["income_approved"]
        50
    """

    def __init__(self, found: Matches, call: str) -> None:
        people, records = found.people, _records(found)
        source = source_of(people.counts, people.settings.origin, call)
        record = {
            "kind": "match",
            "columns": found.view.groups.columns,
            "reference": found.reference,
            "pos_label": people.counts.favourable,
            "controls": list(found.values),
            "exact": found.exact,
            "n_rows": people.counts.n_rows,
            "left_out": left_out_json(people.counts),
            "pairs": records,
            "provenance": source.to_json(),
            "versions": library_versions("sklearn"),
        }
        diagnostics = list(people.diagnostics())
        if alone := int(np.count_nonzero(found.pairs.approved < 0)):
            diagnostics.append(advisory("no_counterpart", rows=alone, reference=found.reference, columns=found.exact))
        super().__init__(*with_diagnostics(record, _describe(found, records, source), diagnostics), records)


def _records(found: Matches) -> list[Json]:
    pairs, groups, compared = found.pairs, found.view.groups.names, list(found.values)
    widest = np.nan_to_num(pairs.differences).argmax(axis=1)
    columns = {
        "group": [groups[at] for at in found.view.group[pairs.rejected]],
        "rejected_id": found.ids[0],
        "approved_id": found.ids[1],
        "distance": pairs.distances.tolist(),
        "close": pairs.close.tolist(),
        "differs_most": [compared[at] if size > 0 else None for at, size in zip(widest, pairs.distances, strict=True)],
    }
    for name, (rejected, approved) in found.values.items():
        columns |= {f"{name}_rejected": rejected, f"{name}_approved": approved}
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def _describe(found: Matches, records: Sequence[Json], source: Source) -> Document:
    people, view, pairs = found.people, found.view, found.pairs
    rates = (np.array(found.by_group(people.outcome > 0)) / view.sizes).tolist()
    sizes: dict[str, Any] = {
        "Applicants": view.sizes,
        "Rejected": found.by_group(people.outcome == 0),
        "Paired": found.by_group(pairs.rejected[pairs.approved >= 0]),
        "Close pairs": found.by_group(pairs.rejected[pairs.close]),
    }
    columns: dict[str, list[Cell]] = {heading: list(map(count, own)) for heading, own in sizes.items()}
    columns["Paired"][view.reference] = columns["Close pairs"][view.reference] = ""
    main = rates_table(
        f"Applicants and pairs by {phrases.intersection(view.groups.columns)}",
        "Share approved",
        [name + " (reference)" * (at == view.reference) for at, name in enumerate(view.groups.names)],
        columns,
        RateColumn("Approved", rates),
    )
    headline = (
        f"{count(sum(sizes['Paired']))} rejected applicants were each paired with the most similar approved applicant "
        f"of '{found.reference}', and {count(pairs.close.sum())} of the pairs are close."
    )
    data = source.about(phrases.decisions(people.counts.n_rows))
    meaning = f"Approved means that an applicant {got(people.counts.favourable, people.settings.outcome)}."
    scope = Scope(f"{data} {meaning}", _method(found))
    sections = [
        Section("Groups", [main]),
        Section("Pairs", [_pairs_table(found, records)]),
        record_section(source, {}, {}),
    ]
    subtitle = f"rejected applicants beside similar approved applicants of '{found.reference}'"
    verdict = Verdict("neutral", "Files to review", headline)
    return Document("Matched pairs", subtitle, _finding(found, rates), verdict, main, scope, sections)


def _finding(found: Matches, rates: Sequence[float]) -> str:
    groups, reference, settings = found.view.groups, found.view.reference, found.people.settings
    if rates[low := int(np.argmin(rates))] >= rates[reference]:
        return f"No group was approved less often than the reference group, '{found.reference}'."
    disparity = Disparity(
        SELECTION_RATE.name, groups.columns, groups.names[low], rates[low], found.reference, rates[reference]
    )
    return disparity.finding(Bound(max_gap=1), event=got(found.people.counts.favourable, settings.outcome))


def _method(found: Matches) -> str:
    same = f" The two always have the same {names(found.exact, most=30)}." * bool(found.exact)
    return (
        f"Applicants are compared on {names(list(found.values), most=30)}.{same} Each difference is measured in "
        f"spreads, which are about standard deviations, and another category counts as {MISMATCH:g}. A pair is close "
        f"if no column differs by more than {CLOSE:g}. An approved applicant may be in several pairs. A pair is a "
        "reason to read two files, and no proof of unequal treatment."
    )


def _pairs_table(found: Matches, records: Sequence[Json]) -> Table:
    def value(own: Any) -> Cell:
        return (
            ""
            if own is None
            else exact(float(own))
            if isinstance(own, Real) and not isinstance(own, bool)
            else str(own)
        )

    sides = [(name, side) for name in found.values for side in ("rejected", "approved")]
    rows: list[list[Cell]] = [
        [
            *("" if own[key] is None else str(own[key]) for key in ("rejected_id", "approved_id", "group")),
            fixed(own["distance"], 3).or_text(),
            "yes" if own["close"] else "no",
            own["differs_most"] or "",
            *(value(own[f"{name}_{side}"]) for name, side in sides),
        ]
        for own in records
    ]
    header = [
        f"Rejected ({found.id_name})",
        f"Approved ({found.id_name})",
        "Group",
        "Distance",
        "Close",
        "Differs most in",
    ]
    table = Table("The closest pairs first", header + [f"{name} ({side})" for name, side in sides], rows, label="Pairs")
    return replace(table, most_shown=(_PAIRS_SHOWN, len(header)))
