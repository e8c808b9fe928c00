"""From counts to an audit's figures and verdict."""

import hashlib
import shlex
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import scipy

from fairbound import __version__
from fairbound._audit.counting import Counts, favourable_label
from fairbound._audit.doubts import doubts
from fairbound._audit.figures import Figures, Outcome, cell_tail, judge, measure
from fairbound._audit.settings import Settings
from fairbound._base import check_choice, listing
from fairbound._data import MAX_GROUPS, Groups, check_groups, group_name
from fairbound._rates import SELECTION_RATE, Bound, make_cells, rates_of, rows_needed, rows_to_refute
from fairbound._render import reading_order

_READINGS = "--missing", "--not-missing"


@dataclass(frozen=True)
class LeftOut:
    """Rows of one group that are in no figure. The group is None if it is unknown."""

    reason: str
    group: str | None
    rows: int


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
    left_out: tuple[LeftOut, ...]
    uncovered: list[str]
    score_range: tuple[float, float] | None
    figures: Figures
    verdict: Outcome | None
    barred: bool
    cautions: tuple[str, ...]
    shortfalls: tuple[Shortfall, ...]
    versions: dict[str, str]
    data_hash: str


def summarise(counts: Counts, settings: Settings) -> Summary:
    """Judge the counts of all the rows, unless the verdict turns on a guess at which groups are unknown."""
    guessed = [(name, word) for name, words in settings.presumed_missing.items() for word in words]
    if not guessed:
        return _summary(counts, settings)
    words = " and ".join(f"{word!r} in {name!r}" for name, word in guessed)
    flags = [" ".join(f"{flag} {shlex.quote(f'{name}={word}')}" for name, word in guessed) for flag in _READINGS]
    try:
        unknown = _summary(counts.with_unknown(settings.presumed_missing), settings)
    except ValueError as error:
        raise ValueError(f"{error} {words} was read as an unknown group; {flags[1]} reads it as a group.") from None
    if unknown.verdict in ("pass", "inconclusive") and len(counts.groups) <= MAX_GROUPS:  # one more group ends no fail
        named = _summary(counts, settings)
        if named.verdict != unknown.verdict:
            first, second = (
                f"{each.verdict} (gap {each.figures.gap:.3f}, ratio {each.figures.ratio:.3f})"
                for each in (unknown, named)
            )
            raise ValueError(
                f"{words} could mean an unknown group, and then the verdict is {first}; or a group of its own, and "
                f"then it is {second}. Say which, with {flags[0]} or {flags[1]}."
            )
    caution = f"{words} was read as an unknown group ({flags[1]} overrides)."
    return replace(unknown, cautions=(*unknown.cautions, caution))


def _summary(counts: Counts, settings: Settings) -> Summary:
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
    found = list(doubts(counts, settings, figures))
    barred = any(doubt.bars_pass for doubt in found)
    if verdict == "pass" and barred:
        verdict = "inconclusive"
    unsettled = verdict == "inconclusive" and not counts.weighted and not barred
    left_out = Counter[tuple[str, str | None]]()
    for (reason, values), rows in counts.left_out.items():
        left_out[reason, None if None in values else group_name(values)] += rows
    return Summary(
        settings=settings,
        columns=groups.columns,
        favourable=favourable,
        weighted=counts.weighted,
        n_rows=int(counts.rows.sum()),
        unknown_rows=int(counts.rows[[None in values for values in groups.values]].sum()),
        left_out=tuple(LeftOut(*key, left_out[key]) for key in sorted(left_out, key=str)),
        uncovered=groups.uncovered(settings.crossed),
        score_range=None if settings.threshold is None else counts.score_range,
        figures=figures,
        verdict=verdict,
        barred=barred,
        cautions=tuple(doubt.text for doubt in found),
        shortfalls=_shortfalls(counts, settings, figures) if unsettled else (),
        versions={"fairbound": __version__, "numpy": np.__version__, "scipy": scipy.__version__},
        data_hash=_hash(counts),
    )


def _check(counts: Counts, settings: Settings) -> None:
    groups = counts.groups
    if not counts.rows.any():
        why = listing(dict.fromkeys(reason for reason, _ in counts.left_out), most=4)
        raise ValueError(f"There are no rows to audit.{f' All were left out: {why}.' * bool(why)}")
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
