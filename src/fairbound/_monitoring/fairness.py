"""Which groups are compared, and the test of the bound on their rates."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from fairbound._base import argument, listing
from fairbound._data import Floats, Groups
from fairbound._monitoring.counting import History
from fairbound._monitoring.coverage import Coverage, find_coverage
from fairbound._monitoring.labels import Mask, awaiting_labels
from fairbound._monitoring.monitored_model import MonitoredModel
from fairbound._monitoring.rates import GroupRates, Pair, group_rates, worst_pair
from fairbound._monitoring.settings import MonitorSettings
from fairbound._rates import (
    ROUNDING,
    Bound,
    Cells,
    Counts,
    Criterion,
    Periods,
    SequentialEvidence,
    count_constraints,
    make_cells,
    sequential_test,
    windowed_test,
)
from fairbound._rates.cells import Named


@dataclass(frozen=True)
class Fairness:
    """What the periods say of the bound.

    Attributes:
        new: The groups that the model was not trained on, which its bound does not cover.
        shown: The cells of all the groups, of which those ``compared`` are the ``cells`` of the bound.
        by_period: The rates of the cells that are shown.
        pooled: The same for all the periods together, as one period.
        evidence: The evidence against the bound, if it could be tested.
        first: The first period in which a breach was established.
        first_with_new: The same if the new groups were compared too.
    """

    criterion: Criterion
    new: tuple[Named, ...]
    shown: Cells
    compared: Mask
    cells: Cells
    by_period: GroupRates
    pooled: GroupRates
    coverage: Coverage
    evidence: SequentialEvidence | None
    first: int | None
    first_with_new: int | None

    @property
    def bound(self) -> Bound:
        return self.criterion.bound

    @cached_property
    def metrics(self) -> dict[str, Floats]:
        """Each period's gap, ratio and lowest rate."""
        return self.by_period.only(self.compared).metrics(self.cells)

    @cached_property
    def pooled_metrics(self) -> dict[str, float]:
        return {name: float(own[0]) for name, own in self.pooled.only(self.compared).metrics(self.cells).items()}

    @cached_property
    def worst(self) -> Pair | None:
        """The worst period and its groups. Without a bound, they are those with the clearest gap."""
        return worst_pair(self.by_period.only(self.compared), self.cells, self.bound or Bound(max_gap=0))

    @property
    def outside(self) -> Mask:
        """The periods whose own rates break the bound, be it by chance."""
        upper, lower = (np.nan_to_num(self.by_period.rates[:, self.compared].T, nan=end) for end in (0, 1))
        return self.bound.system(self.cells).excess(upper, lower) > ROUNDING

    @property
    def through(self) -> int | None:
        """The period up to which the bound was tested for every group."""
        return self.coverage.through if self.evidence else None


def evaluate_fairness(monitored: MonitoredModel, history: History, settings: MonitorSettings) -> Fairness | None:
    """None without groups."""
    _check(monitored, history, settings)
    if (groups := history.groups) is None:
        return None
    criterion = replace(monitored.criterion, bound=monitored.bound.fairness).updated(**settings.comparison)
    criterion, bound = criterion.with_control(monitored.groups or groups), criterion.bound
    if monitored.guarantee and not criterion.is_symmetric:
        monitored.model.fitted_.population.check_favourable(f"A test of {bound} under {criterion.constraint}")
    new = _new(groups, monitored.groups or groups, criterion)
    covered = replace(criterion, small=criterion.small + new).cells(groups)  # the same however many periods there are
    by_group = history.counts.by_group.sum(axis=0)
    _check_known(covered, by_group, monitored.groups, groups)
    if "min_group_size" in settings.comparison:
        criterion = criterion.with_small(groups, by_group)
    shown = make_cells(groups, criterion.rates, views=criterion.views(groups))
    cells = replace(criterion, small=criterion.small + new).cells(groups)
    compared, trained = _among(shown, cells), monitored.trained(len(groups))
    awaiting = awaiting_labels(history.counts.table, cells) if criterion.needs_labels else None
    cases = (
        history.counts.table
        if awaiting is None
        else history.counts.table * ~awaiting.any(axis=1).reshape(-1, 1, 1, 1, 1)
    )
    by_period = group_rates(cases, shown, compared)
    coverage = find_coverage(monitored, history, cells, by_period.only(compared), awaiting)
    pooled = group_rates(cases[~coverage.misleading].sum(axis=0, keepdims=True), shown, compared)

    def test(own: Cells, n_rows: int | None) -> tuple[SequentialEvidence, int | None]:
        periods = _periods(by_period.only(_among(shown, own)), history, ~coverage.misleading, own, trained)
        if history.windows:
            effects = [
                (each.window, each.design_effects(own, history.stratified, needs_labels=criterion.needs_labels))
                for each in history.windows
            ]
            found = windowed_test(bound.system(own), periods, effects, n_rows)
        else:
            found = sequential_test(bound.system(own), periods, n_rows)
        return found, next(map(int, np.flatnonzero(found.log_evidence >= -np.log(settings.alpha))), None)

    found, first, first_with_new = None, None, None
    unweighted = bool(settings.bound) or not monitored.weighted
    if bound and unweighted and all(len(each.names) > 1 for each in cells.comparisons):
        found, first = test(cells, count_constraints(bound.system(covered)))
        if new:
            first_with_new = test(_with_new(criterion, new, groups, by_group), None)[1]
    return Fairness(criterion, new, shown, compared, cells, by_period, pooled, coverage, found, first, first_with_new)


def _check(monitored: MonitoredModel, history: History, settings: MonitorSettings) -> None:
    idle = [*settings.comparison, *["strata"] * history.stratified]
    if settings.drift_only and idle:
        raise ValueError(
            f"{argument(idle[0])} is about groups, which drift_only (--drift-only) leaves out. Give only one of the "
            "two."
        )
    if history.groups is None and idle:
        raise ValueError(
            f"{argument(idle[0])} is about groups, and none were given. Give {argument('sensitive_features')}."
        )
    if monitored.model is not None and monitored.groups is None and settings.bound:
        raise ValueError("A SearchFair model keeps no groups to hold to a bound. Leave the bound out, and use audit.")
    if history.groups and not history.stratified and monitored.guarantee and monitored.guarantee.stratified:
        raise ValueError(
            "The model's bound is on rates within strata, and pooled rates would misjudge it. Give strata (--strata), "
            "as in training."
        )
    if history.stratified and not history.by_stratum.any():
        raise ValueError(f"{argument('strata')} is missing in every row. Give each row's stratum.")


def _check_known(covered: Cells, rows_by_group: Floats, known: Groups | None, groups: Groups) -> None:
    for each in covered.comparisons:
        if not (covered.groups[each.cells] @ rows_by_group).any():
            given = [name for name, rows in zip(groups.names, rows_by_group, strict=True) if rows]
            raise ValueError(
                f"No row is in any group of {listing(each.columns)} that the model's bound covers "
                f"({listing(each.names)}); the rows are in {listing(given)}. Give the groups as in training, with the "
                "same names and bands (--cut)."
                if known
                else f"The group is unknown in every row of {listing(each.columns)}. Fill it in, or leave it out."
            )


def _new(groups: Groups, known: Groups, criterion: Criterion) -> tuple[Named, ...]:
    views = ((columns, known.project(columns)[0].names) for columns in criterion.views(groups))
    return tuple((columns, name) for columns, old in views for name in groups.project(columns)[0].names[len(old) :])


def _with_new(criterion: Criterion, new: tuple[Named, ...], groups: Groups, rows_by_group: Floats) -> Cells:
    """The cells of the bound, and those of the new groups that are as large as ``min_group_size`` asks."""
    least = criterion.min_group_size or 0
    least *= rows_by_group.sum() if least < 1 else 1
    cells = criterion.cells(groups)
    sizes = dict(zip(_named(cells), cells.groups @ rows_by_group, strict=True))
    small = tuple(each for each in new for rate in criterion.rates if sizes.get((rate.name, *each), 0) < least)
    return replace(criterion, small=criterion.small + small).cells(groups)


def _named(cells: Cells) -> list[tuple[str, tuple[str, ...], str]]:
    return [(each.rate.name, each.columns, name) for each in cells.comparisons for name in each.names]


def _among(shown: Cells, cells: Cells) -> Mask:
    """Which of the cells that are shown are among some others, which are in the same order."""
    own = set(_named(cells))
    return np.array([each in own for each in _named(shown)], dtype=bool)


def _periods(found: GroupRates, history: History, used: Mask, cells: Cells, trained: Counts) -> Periods:
    """The counts of the periods that are ``used``. The training counts only set the sizes of the first bets."""
    totals = history.by_stratum * used[:, None]
    accepted, sizes = (each * used[:, None, None] for each in (found.accepted, found.sizes))
    shares = cells.counts(trained.weights)[1] / trained.total if history.stratified else None
    return Periods(accepted, sizes, totals, np.nan_to_num(cells.rates(trained.weights), nan=0.5), shares)
