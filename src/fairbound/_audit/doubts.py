"""What an audit must say beside its verdict: what it left out, and any sign that its input was misread."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr

from fairbound._audit import phrases
from fairbound._audit.counting import Counts
from fairbound._audit.figures import Figures
from fairbound._audit.settings import Settings
from fairbound._rates import FEW
from fairbound._render import count, percent, prose, reading_order

_CHANCE = 0.05  # decisions that have nothing to do with the labels are said to oppose them this often


class Doubt(NamedTuple):
    """A sentence for the reader, and whether it keeps the audit from passing."""

    text: str
    bars_pass: bool = False


def doubts(counts: Counts, settings: Settings, figures: Figures) -> Iterator[Doubt]:
    """Signs of misread input first, then whatever is in no gap."""
    yield from _one_sided(counts, settings)
    yield from _reversed(counts, settings)
    if counts.weighted and counts.whole_weights:
        yield Doubt("The weights are whole numbers. If each row stands for that many people, give counts (--counts).")
    yield from map(Doubt, _left_out(counts))
    yield from map(Doubt, phrases.too_small(settings.notion))
    yield from map(Doubt, phrases.uncovered(counts.groups, settings.notion.crossed))
    yield from map(Doubt, phrases.unbounded_crossing(figures, counts.groups.columns, settings.notion, settings.bound))


def _one_sided(counts: Counts, settings: Settings) -> Iterator[Doubt]:
    """One decision for everyone who is compared meets any gap, and most often means a wrong scale or code."""
    cells = settings.notion.cells(counts.groups)
    compared = (cells.groups[each.cells].any(axis=0) for each in cells.comparisons)
    decisions = min((counts.rows.only(own).by_decision for own in compared), key=min)
    which, hint = "favourable" if decisions.argmax() else "unfavourable", "Check that this is what was meant."
    if settings.threshold is not None:
        low, high = counts.score_range
        hint = f"Check that the threshold, {settings.threshold:g}, suits scores that run from {low:g} to {high:g}."
    elif counts.left_out:
        hint = "If the rows left out got the other decision, name their code with --unfavorable ('' for a blank cell)."
    if not decisions.all():
        who = "Everyone" if decisions.sum() == counts.rows.total else "Everyone of known group"
        who = "Everyone who is compared" if settings.notion.small else who
        yield Doubt(
            f"{who} gets the same decision, the {which} one. That meets any gap, so it cannot pass. {hint}", True
        )
    elif decisions.min() <= FEW * decisions.sum():
        yield Doubt(f"{percent(decisions.max() / decisions.sum())} of those compared get the {which} decision. {hint}")


def _reversed(counts: Counts, settings: Settings) -> Iterator[Doubt]:
    """Selecting favourable rows less often than the others, beyond chance, suggests the wrong side or label."""
    table, labels, decisions = counts.rows.confusion, counts.rows.by_label, counts.rows.by_decision
    if not (labels.all() and decisions.all()):
        return
    others, favourable = table[:, 1] / labels
    if ndtr((favourable - others) / np.sqrt(decisions.prod() / table.sum() / labels.prod())) > _CHANCE:
        return
    rates = f"{percent(favourable)} of rows with the favourable label are selected, and {percent(others)} of the rest"
    if settings.threshold is None:
        yield Doubt(f"The decisions run against the outcome: {rates}. Check that both use their labels alike.")
    elif settings.favorable_side is not None:
        yield Doubt(f"The score runs against the outcome: with {settings.selected} as favourable, {rates}.")
    else:
        yield Doubt(
            f"The score runs against the outcome: with {settings.selected} as favourable, {rates}. It cannot pass "
            "until the favourable side is named: give favorable_side='low' (--favorable-side low), or 'high'.",
            bars_pass=True,
        )


def _left_out(counts: Counts) -> Iterator[str]:
    if total := counts.left_out.total():
        reasons, groups = Counter[str](), Counter[str]()
        for each in counts.omissions:
            reasons[each.reason] += each.rows
            groups["unknown group" if each.group is None else f"'{each.group}'"] += each.rows
        why = prose.series([f"{count(reasons[reason])} {reason}" for reason in sorted(reasons)])
        who = prose.series([f"{count(groups[name])} of {name}" for name in sorted(groups, key=reading_order)])
        of_all = f"{count(total)} of {count(total + counts.rows.total)} rows"
        yield f"Left out of every figure: {of_all} ({why}). They are {who}."
    if (unknown := counts.unknown).total:
        yield (
            f"The group is unknown for {count(unknown.total)} of the {count(counts.rows.total)} rows, of which "
            f"{percent(unknown.selection_rate)} are selected. They are shown below, and enter no gap "
            "that needs the missing value."
        )
