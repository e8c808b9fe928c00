"""The groups' rates in each period, and the test of the bound on them."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from fairbound._audit import chosen_values
from fairbound._base import listing
from fairbound._data import Floats, Groups
from fairbound._monitoring.counting import UNKNOWN, History
from fairbound._monitoring.settings import Settings
from fairbound._monitoring.watched import Watched
from fairbound._rates import (
    ROUNDING,
    SELECTION_RATE,
    Bound,
    Cells,
    Doubt,
    Notion,
    Periods,
    Strata,
    Tally,
    count_rows,
    doubt,
    make_cells,
)
from fairbound._rates.cells import Named

Mask = NDArray[np.bool_]


@dataclass(frozen=True)
class Fairness:
    """What the periods say of the bound. Arrays are by period, and then by cell.

    Attributes:
        new: The groups that the model was not trained on, which its bound does not cover.
        shown: The cells of all the groups, of which those ``compared`` are the ``cells`` of the bound.
        waiting: The periods that lack too many labels to have rates.
        doubt: The evidence against the bound, if there is a bound.
        first: The first period in which a breach was established.
    """

    notion: Notion
    bound: Bound
    new: tuple[Named, ...]
    shown: Cells
    compared: Mask
    cells: Cells
    rates: Floats
    rows: Floats
    waiting: Mask
    doubt: Doubt | None
    first: int | None

    @property
    def figures(self) -> dict[str, Floats]:
        """The worst gap and ratio and the lowest rate. They are NaN in a period in which any compared rate is."""
        rates = self.rates[:, self.compared]
        found = np.array([[each.disparity(own) for each in self.cells.comparisons] for own in rates])
        return {"gap": found[..., 0].max(axis=1), "ratio": found[..., 1].min(axis=1), "lowest rate": rates.min(axis=1)}

    @property
    def outside(self) -> Mask:
        """The periods whose own rates break the bound, be it by chance."""
        upper, lower = (np.nan_to_num(self.rates[:, self.compared].T, nan=end) for end in (0, 1))
        return self.bound.system(self.cells).excess(upper, lower) > ROUNDING

    @property
    def is_tested(self) -> bool:
        """Whether there is a bound, and each of its rates was in some period seen beside one to hold it against."""
        seen = ~np.isnan(self.rates[:, self.compared])
        for each in self.cells.comparisons:
            own = seen[seen[:, each.standards].any(axis=1)][:, each.cells]
            if not own[own.sum(axis=1) > 1].any(axis=0).all():
                return False
        return self.doubt is not None


def needs_labels(notion: Notion) -> bool:
    return notion.rates != (SELECTION_RATE,)


def judge_fairness(watched: Watched, history: History, settings: Settings) -> Fairness | None:
    """None without groups."""
    _check(watched, history, settings)
    if (groups := history.groups) is None:
        return None
    notion, bound = _notion(watched, groups, settings), settings.bound or watched.bound.fairness
    new = _new(groups, watched.groups or groups, notion.crossed)
    covered = replace(notion, small=notion.small + new).cells(groups)  # the same however many periods there are
    by_group = history.cases.sum(axis=(0, 2, 3, 4))
    _check_known(covered, by_group, watched.groups, groups)
    if settings.min_group_size is not None:
        notion = notion.sized(groups, by_group)
    shown, apart = make_cells(groups, notion.rates, notion.crossed), frozenset(notion.small + new)
    cells = replace(notion, small=tuple(apart)).cells(groups)
    compared = np.array([(each.columns, name) not in apart for each in shown.comparisons for name in each.names])
    cases, waiting = _labelled(history, notion)
    accepted, sizes, shares, rates = _by_stratum(cases, history.cases[:, :, :-1].sum(axis=(1, 3, 4)), shown, compared)
    found, first = None, None
    if bound and all(len(each.names) > 1 for each in cells.comparisons):
        periods = Periods(accepted[:, compared], sizes[:, compared], shares[:, compared], _guess(watched, cells))
        found = doubt(bound.system(cells), periods, count_rows(bound.system(covered)))
        first = next(map(int, np.flatnonzero(found.log_evidence >= -np.log(settings.alpha))), None)
    return Fairness(notion, bound, new, shown, compared, cells, rates, sizes.sum(axis=2), waiting, found, first)


def _check(watched: Watched, history: History, settings: Settings) -> None:
    idle = [*settings.comparison, *["strata"] * history.stratified]
    if history.groups is None and idle:
        raise ValueError(f"{idle[0]} is about groups, and none were given. Give sensitive_features (--sensitive).")
    if watched.groups is None and settings.bound:
        raise ValueError("A SearchFair model keeps no groups to hold to a bound. Leave the bound out, and use audit.")
    if history.groups and not history.stratified and watched.guarantee and watched.guarantee.stratified:
        raise ValueError(
            "The model's bound is on rates within strata, and pooled rates would misjudge it. Give strata (--strata), "
            "as in training."
        )


def _check_known(covered: Cells, rows_by_group: Floats, known: Groups | None, groups: Groups) -> None:
    for each in covered.comparisons:
        if known and not (covered.groups[each.cells] @ rows_by_group).any():
            given = [name for name, rows in zip(groups.names, rows_by_group, strict=True) if rows]
            raise ValueError(
                f"No row is in any group of {listing(each.columns)} that the model's bound covers "
                f"({listing(each.names)}); the rows are in {listing(given)}. Give the groups as in training, with the "
                "same names and bands (--cut)."
            )


def _notion(watched: Watched, groups: Groups, settings: Settings) -> Notion:
    """The model's notion, but for what was given in its place."""
    notion = replace(watched.notion, constraint=settings.constraint or watched.notion.constraint)
    if settings.min_group_size is not None:
        notion = replace(notion, min_group_size=settings.min_group_size, small=())
    if settings.control_group is None:
        return notion
    control = chosen_values(watched.groups or groups, settings.control_group, "control")
    if lacking := [name for name in groups.columns if name not in control]:
        raise ValueError(f"control_group names no group of {listing(lacking)}. Give one for each sensitive column.")
    return replace(notion, control=tuple(control.items()))


def _new(groups: Groups, known: Groups, crossed: bool) -> tuple[Named, ...]:
    views = ((columns, known.project(columns)[0].names) for columns in groups.views(crossed))
    return tuple((columns, name) for columns, old in views for name in groups.project(columns)[0].names[len(old) :])


def _labelled(history: History, notion: Notion) -> tuple[Floats, Mask]:
    """The rows that rates are taken over, and the periods that wait for labels.

    A period waits while most of the rows with either decision that a rate is taken over have no label. A lender who
    knows the outcomes of its approved loans alone would otherwise find every true positive rate to be 1.
    """
    known, unknown = history.cases[:, :, :-1, :UNKNOWN], history.cases[:, :, :-1, UNKNOWN:]
    if not needs_labels(notion):
        return known + unknown * [[1], [0]], np.zeros(len(known), bool)
    decisions = sorted({decision for rate in notion.rates for _, decision in rate.among})
    waiting = (unknown.sum(axis=(1, 2, 3)) > known.sum(axis=(1, 2, 3)))[:, decisions].any(axis=1)
    return known * ~waiting[:, None, None, None, None], waiting


def _by_stratum(cases: Floats, totals: Floats, shown: Cells, compared: Mask) -> tuple[Floats, ...]:
    """Numerators, denominators and the strata's shares, by period, cell and stratum; and the rates that they make."""
    accepted, sizes, shares = np.zeros((3, len(cases), len(shown), cases.shape[2]))
    rates = np.zeros(accepted.shape[:2])
    for each, own in zip(shown.comparisons, shown.apart(), strict=True):
        for period, (weights, total) in enumerate(zip(cases, totals, strict=True)):
            found, at = Strata((), weights, total).evidence(own, compared[each.cells]), (period, each.cells)
            accepted[at], sizes[at], shares[at], rates[at] = found.accepted, found.sizes, found.shares, found.rates
    return accepted, sizes, shares, rates


def _guess(watched: Watched, cells: Cells) -> Floats:
    """Each cell's rate in training, which only sizes the first bets."""
    trained = np.zeros((cells.kinds.n_groups, 2, 2))
    if watched.tally:
        trained[: len(watched.tally.weights)] = watched.tally.weights
    return np.nan_to_num(cells.rates(Tally(trained)), nan=0.5)
