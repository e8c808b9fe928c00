"""What an audit must say beside its verdict: what it left out, and any sign that its input was misread."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import reduce
from itertools import compress
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from fairbound._audit import phrases
from fairbound._audit.counts import Counts, Layers
from fairbound._audit.figures import Figures
from fairbound._audit.proxies import troubles
from fairbound._audit.scores import MOST_RANKED, NO_SCORES, Moments
from fairbound._audit.settings import Settings
from fairbound._audit.within import Within
from fairbound._base import MOST_LISTED
from fairbound._rates import FEW, MOST_SET_ASIDE, RATES, share_of
from fairbound._render import count, percent, prose, reading_order

_CHANCE = 0.05  # how often mere noise is taken for a sign, as of decisions that oppose the labels
SIGNIFICANT = -ndtri(_CHANCE)  # the same, in standard errors
_NO_ROWS = NO_SCORES.moments[0]
_TINY = 30  # with fewer rows, a rate's standard error is about a tenth


class Doubt(NamedTuple):
    """A sentence for the reader, and whether it keeps the audit from passing."""

    text: str
    bars_pass: bool = False


def doubts(
    counts: Counts, settings: Settings, figures: Figures, layers: Layers, within: Sequence[Within]
) -> Iterator[Doubt]:
    """Signs of misread input first, then whatever is in no gap."""
    if settings.task == "binary":
        yield from _one_sided(counts, settings)
        yield from _reversed(counts, settings)
    else:
        yield from _all_alike(counts, settings, layers)
        yield from _sides_unclear(counts, settings)
    if moments := counts.moments:
        yield from (Doubt(text, True) for text in troubles(moments, settings.criterion.cells(counts.groups)))
    yield from map(Doubt, _of_strata(within))
    yield from map(Doubt, _tiny(figures, settings, counts))
    if counts.labels is not None and any(each.values is None for each in counts.scores.values()):
        yield Doubt(f"A group has over {MOST_RANKED:,} different scores. Round them to get AUC and calibration.")
    if counts.weighted and counts.whole_weights:
        yield Doubt("The weights are whole numbers. If each row stands for that many people, give counts (--counts).")
    yield from map(Doubt, _left_out(counts, settings))
    yield from map(Doubt, phrases.too_small(settings.criterion))
    yield from map(Doubt, phrases.uncovered(counts.groups, settings.criterion.crossed))
    yield from map(
        Doubt, phrases.unbounded_crossing(figures, counts.groups.columns, settings.criterion, settings.bound)
    )


def label_agreement(counts: Counts, *, by_score: bool = False) -> float:
    """By how many standard errors the favourable labels are selected more often than the others, or score higher.

    It is NaN without both labels, or if the decisions or the scores do not vary.
    """
    if by_score:
        low, high = (
            reduce(Moments.joined, (own.moments[0] for (_, at), own in counts.scores.items() if at == label), _NO_ROWS)
            for label in (0, 1)
        )
        sizes, lead, every = np.array([low.weight, high.weight]), high.mean - low.mean, low.joined(high)
        variance = every.squares / max(every.weight, 1)
    else:
        sizes, selected = counts.rows.by_label, counts.rows.selection_rate
        lead, variance = np.diff(share_of(counts.rows.confusion[:, 1], sizes))[0], selected * (1 - selected)
    return float(share_of(lead, np.sqrt(variance * share_of(1, sizes).sum())))


def _one_sided(counts: Counts, settings: Settings) -> Iterator[Doubt]:
    """One decision for everyone who is compared meets any gap, and most often means a wrong scale or code."""
    cells = settings.criterion.cells(counts.groups)
    compared = (cells.groups[each.cells].any(axis=0) for each in cells.comparisons)
    decisions = min((counts.rows.only(own).by_decision for own in compared), key=min)
    which, hint = "favourable" if decisions.argmax() else "unfavourable", "Check that this is what was meant."
    if settings.threshold is not None:
        low, high = counts.score_range
        hint = f"Check that the threshold, {settings.cutoff:g}, suits scores that run from {low:g} to {high:g}."
    elif counts.left_out:
        hint = "If the rows left out got the other decision, name their code with --unfavorable ('' for a blank cell)."
    if not decisions.all():
        who = "Everyone" if round(decisions.sum()) == counts.n_rows else "Everyone of known group"
        who = "Everyone who is compared" if settings.criterion.small else who
        yield Doubt(
            f"{who} gets the same decision, the {which} one. That meets any gap, so it cannot pass. {hint}", True
        )
    elif decisions.min() <= FEW * decisions.sum():
        yield Doubt(f"{percent(decisions.max() / decisions.sum())} of those compared get the {which} decision. {hint}")


def _all_alike(counts: Counts, settings: Settings, layers: Layers) -> Iterator[Doubt]:
    """`_one_sided`, for classes and for scores."""
    for cells in settings.criterion.cells(counts.groups).apart():
        compared = cells.groups.sum(axis=0) > 0
        if settings.task == "multiclass":
            varied = sum(layer.tally.only(compared).by_decision[1] > 0 for layer in layers.values()) > 1
        else:
            chosen = set(compress(counts.groups.values, compared))
            scores = (own.curve(weighted=False).values for (group, _), own in counts.scores.items() if group in chosen)
            varied = len({end for own in scores for end in (own[0], own[-1])}) > 1
        if not varied:
            yield Doubt(
                "Everyone who is compared gets the same prediction. That meets any gap, so it cannot pass.", True
            )
            return


def _sides_unclear(counts: Counts, settings: Settings) -> Iterator[Doubt]:
    """Over all cut-offs the side matters only against a control group, where the wrong one hides any shortfall."""
    if settings.criterion.control and settings.favorable_side is None and label_agreement(counts, by_score=True) < 0:
        yield Doubt(
            "The score runs against the outcome: rows with the favourable label score lower on average. It cannot pass "
            "until the favourable side is named: give favorable_side='low' (--favorable-side low), or 'high'.",
            bars_pass=True,
        )


def _of_strata(within: Sequence[Within]) -> Iterator[str]:
    """Each thing is said once, though several rates or classes show it."""
    lacking = {
        f"'{own.group}' has no {RATES[each.rate].rows} in {prose.names(own.lacks)}": None
        for each in within
        for own in each.groups
        if own.lacks
    }
    if lacking:
        yield (
            f"A group that misses a stratum has no rate, and if it is compared the audit cannot pass: "
            f"{'; '.join(list(lacking)[:MOST_LISTED])}"
            f"{' and so on' * (len(lacking) > MOST_LISTED)}. Merge strata, or leave some out (--where)."
        )
    yield from dict.fromkeys(text for each in within for text in _set_aside(each))
    for each in within:
        for ahead, behind in each.reversed[:1]:
            more = f" So it is for {len(each.reversed) - 1} more of the pairs." * (len(each.reversed) > 1)
            chance = " Chance could explain both leads." * (each.chance((ahead, behind)) > _CHANCE)
            yield (
                f"Pooling reverses the finding: within strata '{ahead}' has a higher "
                f"{phrases.rate_name(each.rate, each.outcome)} "
                f"than '{behind}', but pooled it has a lower one.{chance}{more}"
            )


def _set_aside(within: Within) -> Iterator[str]:
    """The strata that allow no comparison, and the rows of each group in them."""
    rows = np.array([[each.rows for each in own.strata] for own in within.groups])
    if not (aside := list(compress(within.strata, rows.any(axis=0) & np.equal(within.weights, 0)))):
        return
    totals = list(zip(within.groups, rows.sum(axis=1), strict=True))
    held = [f"{count(own.rows_set_aside)} of {count(total)} for '{own.group}'" for own, total in totals]
    text = (
        f"Strata in which the groups cannot be compared are set aside: {prose.names(aside)}. They hold this many "
        f"{RATES[within.rate].rows}: {prose.series(held)}."
    )
    if much := [own.group for own, total in totals if own.rows_set_aside > MOST_SET_ASIDE * total]:
        text += (
            f" That is more than {MOST_SET_ASIDE:.0%} of {prose.names(much)}, so no bound can be shown to hold for "
            "them. Merge strata, or leave those rows out (--where)."
        )
    yield text


def _tiny(figures: Figures, settings: Settings, counts: Counts) -> Iterator[str]:
    if (
        settings.criterion.min_group_size is not None
        or counts.weighted
        or not (worst := phrases.worst_pair(figures, settings.bound))
    ):
        return
    if tiny := [f"'{own.group}' ({count(own.rows)})" for own in worst[1:] if own.rows < _TINY]:
        yield (
            f"The worst pair rests on a tiny group, with fewer than {_TINY} {RATES[worst[0].rate].rows}: "
            f"{prose.series(tiny)}. "
            "To keep small groups out of the gap, give min_group_size (--min-group-size)."
        )


def _reversed(counts: Counts, settings: Settings) -> Iterator[Doubt]:
    """Selecting favourable rows less often than the others, beyond chance, suggests the wrong side or label."""
    if not label_agreement(counts) < -SIGNIFICANT:
        return
    others, favourable = counts.rows.confusion[:, 1] / counts.rows.by_label
    rates = f"{percent(favourable)} of rows with the favourable label are selected, and {percent(others)} of the rest"
    if settings.threshold is None:
        unsure = settings.pos_label is None and not settings.criterion.is_symmetric
        yield Doubt(
            f"The decisions run against the outcome: {rates}. Check that both use their labels alike."
            + " The audit cannot pass until pos_label (--favorable) confirms the favourable label." * unsure,
            bars_pass=unsure,
        )
    elif settings.favorable_side is not None:
        yield Doubt(f"The score runs against the outcome: with {settings.selected} as favourable, {rates}.")
    else:
        yield Doubt(
            f"The score runs against the outcome: with {settings.selected} as favourable, {rates}. It cannot pass "
            "until the favourable side is named: give favorable_side='low' (--favorable-side low), or 'high'.",
            bars_pass=True,
        )


def _left_out(counts: Counts, settings: Settings) -> Iterator[str]:
    if total := counts.left_out.total():
        reasons, groups = Counter[str](), Counter[str]()
        for each in counts.omissions:
            reasons[each.reason] += each.rows
            groups["unknown group" if each.group is None else f"'{each.group}'"] += each.rows
        why = prose.series([f"{count(reasons[reason])} {reason}" for reason in sorted(reasons)])
        who = prose.series([f"{count(groups[name])} of {name}" for name in sorted(groups, key=reading_order)])
        of_all = f"{count(total)} of {count(total + counts.n_rows)} rows"
        yield f"Left out of every figure: {of_all} ({why})." + f" They are {who}." * (not counts.moments)
    if (unknown := counts.unknown).total:
        selected = f", of which {percent(unknown.selection_rate)} are selected" * (settings.task == "binary")
        yield (
            f"The group is unknown for {count(unknown.total)} of the {count(counts.n_rows)} rows{selected}. "
            "They are shown below, and enter no gap "
            "that needs the missing value."
        )
