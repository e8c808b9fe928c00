"""From counts to an audit's figures and verdict."""

import hashlib
import shlex
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
import scipy

from fairbound import __version__
from fairbound._audit.counting import Counts, favourable_label
from fairbound._audit.doubts import doubts
from fairbound._audit.figures import Figures, cell_tail, measure
from fairbound._audit.sample_size import rows_needed, rows_to_refute
from fairbound._audit.settings import Settings
from fairbound._base import check_choice, listing
from fairbound._data import MAX_GROUPS, Groups, check_groups
from fairbound._rates import ROUNDING, SELECTION_RATE, Bound, Cells, Tally, is_proven, is_refuted
from fairbound._render import reading_order

Outcome = Literal["pass", "fail", "inconclusive"]

_READINGS = "--missing", "--not-missing"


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
    counts: Counts
    favourable: Any
    figures: Figures
    verdict: Outcome | None
    barred: bool
    cautions: tuple[str, ...]
    shortfalls: tuple[Shortfall, ...]
    versions: dict[str, str]
    data_hash: str


def verdict_on(cells: Cells, tally: Tally, bound: Bound, figures: Figures, confidence: float | None) -> Outcome:
    """Pass if the bound is proven, and fail if it is refuted. Without a confidence, only the rates seen can fail it."""
    if any(len(each.names) < 2 for each in cells.comparisons):
        return "inconclusive"
    system, rates, counts = bound.system(cells), cells.rates(tally), cells.counts(tally)
    if confidence is None:
        broken = system.excess(np.nan_to_num(rates, nan=0), np.nan_to_num(rates, nan=1)) > ROUNDING
        return "fail" if broken else "inconclusive"
    if is_refuted(system, *counts, _tail(figures, confidence)):
        return "fail"
    return "pass" if system.admits(rates) and is_proven(system, *counts, (1 - confidence) / 2) else "inconclusive"


def _tail(figures: Figures, confidence: float) -> float:
    return cell_tail(1 - confidence, sum(len(each.groups) for each in figures.comparisons))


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
    settings = replace(settings, notion=settings.notion.sized(counts.groups, counts.rows.by_group))
    groups, confidence = counts.groups, None if counts.weighted else settings.confidence
    favourable = favourable_label(counts, settings.pos_label)
    figures = measure(
        groups,
        counts.tally,
        settings.notion,
        confidence=confidence,
        labelled=counts.labels is not None,
        everything=True,
        reference=_reference(groups, settings.reference),
    )
    cells = settings.notion.cells(groups)
    verdict = verdict_on(cells, counts.tally, settings.bound, figures, confidence) if settings.bound else None
    found = list(doubts(counts, settings, figures))
    barred = any(doubt.bars_pass for doubt in found)
    if verdict == "pass" and barred:
        verdict = "inconclusive"
    unsettled = verdict == "inconclusive" and not counts.weighted and not barred
    return Summary(
        settings=settings,
        counts=counts,
        favourable=favourable,
        figures=figures,
        verdict=verdict,
        barred=barred,
        cautions=tuple(doubt.text for doubt in found),
        shortfalls=_shortfalls(cells, counts.tally, settings, figures) if unsettled else (),
        versions={"fairbound": __version__, "numpy": np.__version__, "scipy": scipy.__version__},
        data_hash=_hash(counts),
    )


def _check(counts: Counts, settings: Settings) -> None:
    groups = counts.groups
    if not counts.rows.total:
        why = listing(dict.fromkeys(reason for reason, _ in counts.left_out), most=4)
        raise ValueError(f"There are no rows to audit.{f' All were left out: {why}.' * bool(why)}")
    if not counts.weights.total:
        raise ValueError("Every sample_weight is zero. Give some rows a positive weight.")
    if counts.labels is None and settings.notion.rates != (SELECTION_RATE,):
        raise ValueError(
            f"{settings.notion.constraint!r} compares error rates, so it needs the true labels. "
            "Give y_true, or audit 'demographic_parity'."
        )
    for view, _ in map(groups.project, groups.views(settings.notion.crossed)):
        check_groups(view)
        if len(view) < 2:
            found = f"only one group ({listing(view.names)})" if view.names else "no known group"
            raise ValueError(
                f"There is {found} in {listing(view.columns)}, so there is nothing to compare. "
                "Give rows of at least two groups."
            )


def _reference(groups: Groups, reference: Any) -> dict[str, Any]:
    """The chosen value in each column that has one. Text matches a value that reads the same."""
    if reference is None:
        return {}
    values = {name: groups.project((name,))[0].given for name in groups.columns}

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


def _shortfalls(cells: Cells, tally: Tally, settings: Settings, figures: Figures) -> tuple[Shortfall, ...]:
    system, (accepted, total) = settings.bound.system(cells), cells.counts(tally)
    outcome: Outcome = "pass"
    if (needed := rows_needed(system, accepted, total, (1 - settings.confidence) / 2)) is None:
        outcome, needed = "fail", rows_to_refute(system, accepted, total, _tail(figures, settings.confidence))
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
        for name, own in zip(counts.groups.names, counts.tally.weights, strict=True)
    )
    return hashlib.sha256("\n".join(lines).encode()).hexdigest()
