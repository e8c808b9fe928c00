"""In which periods the bound could be tested, and why not in the others.

A monitor that compares nobody raises no alarm, so each way in which its input can break is looked for here. The
checks read only the training counts and the periods so far, so a later period never changes an earlier one's result.
Without a model, all the periods together take the place of the training counts.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import compress
from typing import Literal, NamedTuple

import numpy as np
from scipy.stats import binom

from fairbound._data import Floats
from fairbound._monitoring.counting import UNKNOWN, History
from fairbound._monitoring.labels import CHANCE, Mask, is_lower
from fairbound._monitoring.monitored_model import MonitoredModel
from fairbound._monitoring.rates import GroupRates
from fairbound._rates import MOST_SET_ASIDE, Cells, Counts, share_of

_MUCH = 0.1  # of a period's rows: more than this, newly unknown or in strata that lack a group, can hide a breach
_SOME = 0.01  # a smaller rise in the share of unknown rows is ignored, even if those rows are unlike the others
_REMNANT, _FEW_ROWS = 0.1, 30  # a group with under this part of its share in training, and so few rows, has vanished

Code = Literal[
    "waiting",
    "absent",
    "absent_by_chance",
    "shrunk",
    "no_rate",
    "unknown_group",
    "new_group",
    "no_stratum",
    "one_decision",
    "one_label",
    "reversed_labels",
    "one_stratum",
]


class UntestedPeriods(NamedTuple):
    """A reason why the bound was not tested in full in some ``periods``, and the groups that it concerns."""

    code: Code
    periods: Mask
    groups: tuple[str, ...] = ()


@dataclass(frozen=True)
class Coverage:
    """Masks are by period.

    Attributes:
        compared: By period and cell, whether the cell's rate was tested.
        waiting: The periods that lack too many labels to have rates.
        misleading: The periods whose rates could show a breach that is not there. They give no evidence.
    """

    untested: list[UntestedPeriods]
    compared: Mask
    waiting: Mask
    misleading: Mask

    @property
    def through(self) -> int | None:
        """The latest period such that every group was tested in it or in a later one."""
        lasts = np.where(self.compared.T, np.arange(len(self.compared)), -1).max(axis=1, initial=-1)
        return int(lasts.min()) if len(lasts) and lasts.min() >= 0 else None

    @property
    def delay(self) -> int:
        """How many of the latest periods are waiting for labels."""
        return int(np.cumprod(self.waiting[::-1]).sum())

    def faults_since(self, period: int) -> list[UntestedPeriods]:
        """The lapses from a period on, except those that late labels or the small size of a group explain."""
        ordinary = "waiting", "absent_by_chance"
        return [each for each in self.untested if each.code not in ordinary and each.periods[period:].any()]


def find_coverage(
    monitored: MonitoredModel, history: History, cells: Cells, found: GroupRates, awaiting: Mask | None
) -> Coverage:
    """Check every period's input. ``awaiting`` is from `awaiting_labels`, or None if the rates need no labels."""
    names = [name for each in cells.comparisons for name in each.names]
    totals, trained = history.by_stratum, _usual(monitored, history)
    members = np.einsum("cg,pg->pc", cells.groups, history.counts.by_group)
    shares, rows = share_of(cells.groups @ trained.by_group, trained.total), history.counts.confusion.sum(axis=(1, 2))
    waiting: Mask = np.zeros(len(rows), bool) if awaiting is None else np.count_nonzero(awaiting, axis=1) > 0

    # A cell has no rate to test if the strata in which it has no rows hold much of the period, or of a group.
    lacking = np.einsum("pcs,ps->pc", found.sizes == 0, totals) * ~waiting[:, None]
    no_rate = (lacking > _MUCH * totals.sum(axis=1, keepdims=True)) | ~found.sizes.any(axis=2)
    for own in (each.cells for each in cells.comparisons):
        no_rate[:, own] |= (lacking[:, own] > 0) & (found.set_aside[:, own] > MOST_SET_ASIDE).any(axis=1, keepdims=True)
    absent = _unexplained(members == 0, rows[:, None], shares)
    shrunk = _shrunk(members, rows, shares, cells) & (members > 0)
    chances = share_of(cells.counts(trained.weights)[1], trained.total)
    if awaiting is not None:
        chances = (
            chances * np.nan_to_num(share_of(history.counts.confusion[:, :UNKNOWN].sum(axis=(1, 2)), rows))[:, None]
        )
    rateless = _unexplained(no_rate, lacking, chances) & (lacking > 0) & ~absent & ~shrunk
    by_cell: dict[Code, Mask] = {
        "waiting": np.zeros_like(absent) if awaiting is None else awaiting,
        "absent": absent,
        "shrunk": shrunk,
        "no_rate": rateless,
        "absent_by_chance": no_rate & (lacking > 0) & ~(absent | shrunk | rateless),
    }
    untested = [
        UntestedPeriods(code, own.sum(axis=1) > 0, tuple(dict.fromkeys(compress(names, own.sum(axis=0)))))
        for code, own in by_cell.items()
    ]
    broken, misleading = waiting.copy(), waiting.copy()
    for code, periods, misleads in _whole_periods(monitored, history, cells, None if awaiting is None else ~waiting):
        untested.append(UntestedPeriods(code, periods))
        broken, misleading = broken | periods, misleading | misleads
    compared = ~(no_rate | shrunk | broken[:, None])
    return Coverage([each for each in untested if each.periods.any()], compared, waiting, misleading)


def _usual(monitored: MonitoredModel, history: History) -> Counts:
    """The counts that each period is expected to resemble."""
    return history.pooled if monitored.model is None else monitored.trained(history.counts.table.shape[1])


def _unexplained(missing: Mask, rows: Floats, chance: Floats | float) -> Mask:
    """Where something is ``missing`` from a period's rows, and is too common to be missing by chance.

    ``chance`` is its share of the rows. The rows of consecutive periods without it are taken together, and count as at
    least an average period, since a period of very few rows excuses nothing.
    """
    periods = np.arange(len(missing)).reshape(-1, *[1] * (missing.ndim - 1))
    last_seen = np.maximum.accumulate(np.where(missing, -1, periods), axis=0)
    so_far = np.cumsum(np.broadcast_to(rows, missing.shape), axis=0)
    since = so_far - np.take_along_axis(so_far, last_seen, axis=0) * (last_seen >= 0)
    return missing & ((1 - chance) ** np.maximum(since, so_far / (periods + 1)) < CHANCE)


def _shrunk(members: Floats, rows: Floats, shares: Floats, cells: Cells) -> Mask:
    """By period and cell, whether a group has all but vanished, or most of it may be among the rows in no cell."""
    shrunk = np.zeros(members.shape, bool)
    for each in cells.comparisons:
        own = members[:, each.cells]
        inside, share = own.sum(axis=1, keepdims=True), share_of(shares[each.cells], shares[each.cells].sum())
        outside = rows[:, None] * np.maximum(shares[each.cells].sum() - share_of(inside, rows[:, None]), 0)
        vanished = own < np.minimum(_REMNANT * share * inside, _FEW_ROWS)
        hidden = own < np.minimum(share * inside / 2, outside)
        shrunk[:, each.cells] = (vanished | hidden) & (binom.cdf(own, inside, share) < CHANCE)
    return shrunk


def _whole_periods(
    monitored: MonitoredModel, history: History, cells: Cells, labelled: Mask | None
) -> Iterator[tuple[Code, Mask, Mask]]:
    """Faults that concern every group: a code, the periods, and those in which a false breach could follow."""
    assert history.groups is not None
    cases, everyone = history.counts.table, history.counts.by_decision
    trained, unknown = _usual(monitored, history), history.groups.unknown
    usual, never = trained.by_group[unknown].sum() / trained.total, np.zeros(len(cases), bool)
    if monitored.model is None:  # groups that went missing later must not count as usual
        usual = cases[0, unknown].sum() / max(cases[0].sum(), 1)
    many, selective = _blanked(cases[:, unknown].sum(axis=(1, 2, 3)), everyone, usual)
    yield "unknown_group", many | selective, selective
    many, selective = _blanked(cases[:, :, -1].sum(axis=(1, 2)), everyone, 0)
    yield "no_stratum", many | selective, selective
    new = ~unknown & (trained.by_group == 0)
    yield "new_group", _blanked(cases[:, new].sum(axis=(1, 2, 3)), everyone, 0)[0], never
    outcomes = cases[:, cells.groups.any(axis=0)].sum(axis=(1, 2))
    alike = _one_value(outcomes.sum(axis=1), trained.by_decision.min() / trained.total)
    yield "one_decision", alike, never
    if labelled is not None:
        labels = outcomes[:, :UNKNOWN].sum(axis=2) * labelled[:, None]
        alike = _one_value(labels, trained.by_label.min() / trained.total)
        yield "one_label", alike, alike
        against = is_lower(outcomes[:, 1, 1], labels[:, 1], outcomes[:, 0, 1], labels[:, 0]) & labelled
        against &= monitored.model is None or trained.error_rates.sum() < 1  # they agreed in training, if known
        yield "reversed_labels", against, against
    if history.stratified:
        totals = history.by_stratum
        variety = share_of(np.cumsum(totals.sum(axis=1) - totals.max(axis=1)), np.cumsum(totals.sum(axis=1)))
        if monitored.guarantee and monitored.guarantee.stratified:
            sizes = monitored.guarantee.counted.by_stratum
            variety = np.fmax(variety, 1 - sizes.max() / sizes.sum())
        alike = _one_value(totals, variety) & (variety > 0)  # a column that has never varied has not broken
        yield "one_stratum", alike, alike


def _one_value(counts: Floats, chance: Floats | float) -> Mask:
    """The periods whose rows all have one value, as all did so far, or although others have this share."""
    n_values = np.count_nonzero(counts, axis=1)
    never_varied = np.cumsum(n_values > 1) == 0
    return (n_values == 1) & (never_varied | _unexplained(n_values < 2, counts.sum(axis=1), chance))


def _blanked(blank: Floats, everyone: Floats, trained: float) -> tuple[Mask, Mask]:
    """The periods in which many rows lack a value, and those in which rows have begun to lack it selectively.

    Both arrays are by period and decision. Many is most of the rows, unless it was so in training, or clearly more than
    in the most complete earlier period. Selectively means that the share has doubled, and depends on the decision.
    """
    part, rows = blank.sum(axis=1), everyone.sum(axis=1)
    share, best = np.nan_to_num(share_of(part, rows), nan=1), np.zeros(len(rows), np.intp)
    ceiling = (part + 1) / (rows + 1)  # so that a period of very few rows is not the most complete
    for period in range(1, len(rows)):
        best[period] = np.argmin(ceiling[:period])
    usual, risen = np.maximum(share[best], trained), is_lower(part[best], rows[best], part, rows)
    rejected, selected = (blank[:, 0], everyone[:, 0]), (blank[:, 1], everyone[:, 1])
    selective = is_lower(*rejected, *selected) | is_lower(*selected, *rejected)
    many = (share > max(0.5, trained + _MUCH)) | (risen & (share > usual + _MUCH))
    return many, risen & selective & (share > np.maximum(2 * usual, usual + _SOME))
