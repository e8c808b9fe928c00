"""From counts to an audit's figures and verdict."""

import hashlib
import math
from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
import scipy

from fairbound import __version__
from fairbound._audit.counting import Counts, favourable_label
from fairbound._base.errors import check_choice, listing
from fairbound._rates.cells import make_cells
from fairbound._rates.constraints import SELECTION_RATE, Bound, check_share, rates_of
from fairbound._rates.groups import Groups, check_groups
from fairbound._rates.intervals import rows_needed, rows_to_refute
from fairbound._report.figures import Figures, Outcome, cell_tail, judge, measure, reading_order


@dataclass(frozen=True)
class Settings:
    """What an audit is asked, checked before any row is read."""

    constraint: str
    bound: Bound
    confidence: float
    pos_label: Any
    threshold: float | None
    reference: Any
    crossed: bool

    def __post_init__(self) -> None:
        rates_of(self.constraint)
        check_choice("value of crossed", self.crossed, (True, False))
        if self.confidence is None:
            raise ValueError("An audit needs a confidence, such as 0.95.")
        check_share("confidence", self.confidence, ends=False)
        if self.threshold is not None and not (isinstance(self.threshold, Real) and math.isfinite(self.threshold)):
            raise ValueError(f"threshold must be a finite number, but got {self.threshold!r}.")


@dataclass(frozen=True)
class Shortfall:
    """About how many rows one group needs for the verdict to be ``outcome``, at its present rate."""

    rate: str
    columns: tuple[str, ...]
    group: str
    rows: int
    rows_needed: int
    outcome: Outcome


@dataclass(frozen=True)
class Summary:
    """Everything that an audit found."""

    settings: Settings
    columns: tuple[str, ...]
    favourable: Any
    weighted: bool
    n_rows: int
    unknown_rows: int
    figures: Figures
    verdict: Outcome | None
    shortfalls: tuple[Shortfall, ...]
    versions: dict[str, str]
    data_hash: str


def summarise(counts: Counts, settings: Settings) -> Summary:
    """Judge the counts of all the rows."""
    _check(counts, settings)
    groups = counts.groups
    favourable = favourable_label(counts, settings.pos_label)
    figures = measure(
        groups,
        counts.tally,
        settings.constraint,
        settings.crossed,
        confidence=None if counts.weighted else settings.confidence,
        labelled=counts.labels is not None,
        everything=True,
        reference=_reference(groups, settings.reference),
    )
    verdict = None if settings.bound == Bound() else judge(figures, settings.bound)
    unsettled = verdict == "inconclusive" and not counts.weighted
    return Summary(
        settings=settings,
        columns=groups.columns,
        favourable=favourable,
        weighted=counts.weighted,
        n_rows=int(counts.rows.sum()),
        unknown_rows=int(counts.rows[[None in values for values in groups.values]].sum()),
        figures=figures,
        verdict=verdict,
        shortfalls=_shortfalls(counts, settings, figures) if unsettled else (),
        versions={"fairbound": __version__, "numpy": np.__version__, "scipy": scipy.__version__},
        data_hash=_hash(counts),
    )


def _check(counts: Counts, settings: Settings) -> None:
    groups = counts.groups
    if not counts.rows.any():
        raise ValueError("There are no rows to audit.")
    if not counts.weights.any():
        raise ValueError("Every sample_weight is zero. Give some rows a positive weight.")
    if counts.labels is None and rates_of(settings.constraint) != (SELECTION_RATE,):
        raise ValueError(
            f"{settings.constraint!r} compares error rates, so it needs the true labels. "
            "Give y_true, or audit 'demographic_parity'."
        )
    for view in [groups] if settings.crossed else [_column(groups, name) for name in groups.columns]:
        check_groups(view)
        known = [name for name, values in zip(view.names, view.values, strict=True) if None not in values]
        if len(known) < 2:
            found = f"only one group ({listing(known)})" if known else "no known group"
            raise ValueError(
                f"There is {found} in {listing(view.columns)}, so there is nothing to compare. "
                "Give rows of at least two groups."
            )


def _column(groups: Groups, name: str) -> Groups:
    position = groups.columns.index(name)
    return Groups((name,), tuple(dict.fromkeys((values[position],) for values in groups.values)))


def _reference(groups: Groups, reference: Any) -> dict[str, Any]:
    """The chosen value in each column that has one. Text matches a value that reads the same."""
    if reference is None:
        return {}
    values = {
        name: [value for (value,) in _column(groups, name).values if value is not None] for name in groups.columns
    }

    def matches(name: str, wanted: Any) -> list[Any]:
        own = values[name]
        return [value for value in own if value == wanted] or [value for value in own if str(value) == wanted]

    if isinstance(reference, tuple | list) and len(reference) == len(groups.columns):
        reference = dict(zip(groups.columns, reference, strict=True))
    if not isinstance(reference, Mapping):
        holders = [name for name in groups.columns if matches(name, reference)]
        if not holders:
            check_choice("reference group", reference, [value for own in values.values() for value in own])
        reference = dict.fromkeys(holders, reference)
    chosen = {}
    for name, wanted in reference.items():
        check_choice("sensitive column in reference", str(name), groups.columns)
        if not (found := matches(str(name), wanted)):
            check_choice(f"reference group of {name!r}:", wanted, values[str(name)])
        chosen[str(name)] = found[0]
    return chosen


def _shortfalls(counts: Counts, settings: Settings, figures: Figures) -> tuple[Shortfall, ...]:
    cells = make_cells(counts.groups, rates_of(settings.constraint), settings.crossed)
    accepted, total = cells.counts(counts.tally)
    alpha = 1 - settings.confidence
    outcome: Outcome = "pass"
    needed = rows_needed(cells, accepted, total, settings.bound, alpha / 2)
    if needed is None:
        tail = cell_tail(alpha, sum(len(each.groups) for each in figures.comparisons))
        outcome, needed = "fail", rows_to_refute(cells, accepted, total, settings.bound, tail)
    if needed is None:
        return ()
    lacking = (
        Shortfall(each.rate.name, each.columns, name, int(rows), int(enough), outcome)
        for each in cells.comparisons
        for name, rows, enough in zip(each.names, total[each.cells], needed[each.cells], strict=True)
        if enough > rows
    )
    return tuple(sorted(lacking, key=lambda each: (each.columns, reading_order(each.group))))


def _hash(counts: Counts) -> str:
    """A fingerprint of the counts, which are all that the result depends on, in any order of the rows."""
    lines = sorted(
        ascii((name, [f"{weight:.12g}" for weight in own.flat]))
        for name, own in zip(counts.groups.names, counts.tally, strict=True)
    )
    return hashlib.sha256("\n".join(lines).encode()).hexdigest()
