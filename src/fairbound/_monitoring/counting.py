"""From rows to counts by period. The blocks are surveyed first, so that all count into tables of one shape."""

from dataclasses import dataclass, replace
from functools import partial
from math import prod
from typing import Any, NamedTuple

import narwhals.stable.v2 as nw
import numpy as np
from numpy.typing import NDArray

from fairbound._audit import people_counted
from fairbound._data import (
    EVERYONE,
    Coded,
    Details,
    FitArguments,
    Floats,
    GroupLabelCoding,
    Groups,
    Survey,
    Surveyed,
    check_groups,
    check_length,
    factorize_named,
    merge_groups,
    merge_surveys,
    n_rows,
    over_rows,
    refuse_dask,
    refuse_repeats,
    single_column,
    survey_rows,
)
from fairbound._drift import N_SLOTS
from fairbound._estimators import has_training_counts, is_training_data
from fairbound._monitoring.monitored_model import MonitoredModel
from fairbound._monitoring.people import PooledWindow, pooled_windows
from fairbound._monitoring.periods import Calendar, calendar
from fairbound._monitoring.settings import MonitorSettings
from fairbound._rates import Counts, PersonTables, share_of

UNKNOWN = 2  # the label of a row whose outcome is not known yet
_MOST_COUNTS = 10_000_000  # in a table of counts, which every block makes: 80 MB


class MonitorColumns(NamedTuple):
    """The rows given to a monitor. Without a model, ``X`` holds the decisions."""

    X: Any
    period: Any
    sensitive_features: Any = None
    y: Any = None
    strata: Any = None
    person_id: Any = None
    counts: Any = None


@dataclass(frozen=True)
class History:
    """The counts of all the rows.

    Attributes:
        groups: The model's groups and then any others, if groups were given.
        given: What the sensitive columns were called.
        counts: The counts of each period. The last stratum holds the people who have none, and the last label is
            `UNKNOWN`.
        bins: The rows by period, feature and bin, if the model has a profile.
        undated: How many rows have no period, and are in no count.
        reused: Whether these are the rows that the model was trained on.
        windows: If each row's person was given, the counts of every window of periods.
        favourable: The favourable label.
    """

    calendar: Calendar
    groups: Groups | None
    given: tuple[str, ...]
    labelled: bool
    stratified: bool
    counts: Counts
    bins: NDArray[np.intp] | None
    undated: int
    reused: bool
    windows: list[PooledWindow]
    favourable: Any

    @property
    def n_people(self) -> int | None:
        return self.windows[-1].people.n_people if self.windows else None

    @property
    def by_stratum(self) -> Floats:
        """The rows by period and stratum, without those of no stratum."""
        return self.counts.by_stratum[:, :-1]

    @property
    def pooled(self) -> Counts:
        """All the periods together. A row without a label is shared out as the labelled rows with its decision are."""
        weights = self.counts.table.sum(axis=(0, 2))
        known, unknown = weights[:, :UNKNOWN], weights[:, UNKNOWN:]
        return Counts.pooled(
            known + unknown * np.nan_to_num(share_of(known, known.sum(axis=1, keepdims=True)), nan=0.5)
        )


class _Found(NamedTuple):
    """What some rows hold: their periods, the order that the period column declares, and their survey."""

    periods: list[Any]
    levels: list[Any]
    survey: Survey
    decisions: list[Any]


class _Opened(NamedTuple):
    found: _Found
    surveyed: Surveyed
    period: NDArray[np.intp]
    selected: NDArray[np.bool_]
    X: Any
    copies: Floats | None


def count_history(monitored: MonitoredModel, rows: MonitorColumns, settings: MonitorSettings) -> History:
    """Decide and count each block of the rows where it is."""
    if rows.X is None or rows.period is None or isinstance(rows.period, str):
        raise ValueError(
            "monitor needs X or decisions, and as period a column with each row's period, such as table['month']."
        )
    if monitored.schema and not monitored.schema.checked:
        refuse_dask("An outside estimator", *rows)
    opened = over_rows(partial(_open, monitored, settings), rows._asdict())
    found = opened.fold(_merge, _findings)
    if rows.person_id is None:
        refuse_repeats(found.survey.repeats)
    periods = calendar(found.periods, found.levels, settings.every, settings.date_order)
    favourable = monitored.favourable(found.survey.labels, found.decisions)
    given, groups = found.survey.groups.columns, None
    if given:
        check_groups(groups := merge_groups([each for each in (monitored.groups, found.survey.groups) if each]))
    strata = _unknown_last(found.survey.strata)
    shape = len(periods.periods) + 1, len(groups or EVERYONE), len(strata), UNKNOWN + 1, 2
    n_features = len(monitored.profile.names) if monitored.profile else 0
    if max(prod(shape), shape[0] * n_features * N_SLOTS) > _MOST_COUNTS:
        raise ValueError(
            f"{shape[0] - 1:,} periods are too many for so many features, groups and strata. Take longer periods "
            "with every (--every), or fewer strata."
        )
    every, bins = opened.sum(_count, monitored, periods, groups or EVERYONE, strata, favourable)
    counts = (
        replace(every, table=every.table[:-1], people=None),
        bins[:-1] if monitored.profile else None,
        int(every.table[-1].sum()),
    )
    reused = _are_training_rows(monitored, rows, every.weights.sum(axis=(0, 2)), settings)
    windows = list(pooled_windows(every.table[:-1], every.people)) if isinstance(every.people, PersonTables) else []
    labelled, stratified = rows.y is not None, rows.strata is not None
    return History(periods, groups, given, labelled, stratified, *counts, reused, windows, favourable)


def _are_training_rows(
    monitored: MonitoredModel, rows: MonitorColumns, decided: Floats, settings: MonitorSettings
) -> bool:
    """Recognise them by the file's hash, by the rows by group and decision, or by the rows' own hash."""
    if (guarantee := monitored.guarantee) is None:
        return False
    if settings.holds_training_rows or has_training_counts(guarantee, decided):
        return True
    fitted = monitored.model.fitted_
    given = FitArguments(rows.X, rows.y, rows.sensitive_features, strata=rows.strata)
    return bool(decided.sum() == fitted.population.weight.sum()) and is_training_data(fitted, given)


def _open(monitored: MonitoredModel, settings: MonitorSettings, *columns: Any) -> _Opened:
    rows = MonitorColumns(*columns)
    if not n_rows(rows.X):
        raise ValueError("There are no rows to monitor. Give some rows.")
    sensitive = monitored.sensitive_in(rows.X) if rows.sensitive_features is None else rows.sensitive_features
    selected, decisions = monitored.selects(rows.X, sensitive)
    sensitive = None if settings.drift_only else settings.naming.of_rows(sensitive)
    period = factorize_named(column := single_column(rows.period, "period"), "period")
    check_length(
        "period", len(period.codes), name := "X" if monitored.model is not None else "decisions", len(selected)
    )
    about = FitArguments(None, rows.y, sensitive, strata=rows.strata, person_id=rows.person_id)
    surveyed = survey_rows(about, len(selected), rows_name=name)
    if rows.person_id is None and monitored.model is not None:
        surveyed = surveyed._replace(survey=surveyed.survey._replace(repeats=surveyed.repeats_in(rows.X)))
    if monitored.groups and (groups := surveyed.survey.groups).columns:
        surveyed = surveyed._replace(survey=surveyed.survey._replace(groups=_as_trained(groups, monitored.groups)))
    X = monitored.schema.features(rows.X) if monitored.schema and monitored.profile else None
    found = _Found(period.values, _levels(column), surveyed.survey, decisions)
    copies = None if rows.counts is None else people_counted(rows.counts, len(selected))
    return _Opened(found, surveyed, period.codes, selected, X, copies)


def _levels(column: Any) -> list[Any]:
    """The order that a categorical column declares."""
    series = nw.from_native(column, series_only=True, pass_through=True)
    if isinstance(series, nw.Series):
        return list(series.dtype.categories) if isinstance(series.dtype, nw.Enum) else []
    return list(column.categories) if getattr(column, "ordered", False) else []


def _as_trained(given: Groups, known: Groups) -> Groups:
    """The groups with each value that reads like one of the model's replaced by it, as a model file may hold text."""
    known.check_columns(given)
    spellings = [{str(value): value for value in own if value is not None} for own in zip(*known.values, strict=True)]
    values = tuple(
        tuple(
            value if value is None else own.get(str(value), value) for value, own in zip(each, spellings, strict=True)
        )
        for each in given.values
    )
    return Groups(given.columns, values)


def _findings(opened: _Opened) -> _Found:
    return opened.found


def _merge(parts: list[_Found]) -> _Found:
    periods = dict.fromkeys(value for each in parts for value in each.periods)
    decisions = dict.fromkeys(value for each in parts for value in each.decisions)
    return _Found(list(periods), parts[0].levels, merge_surveys([each.survey for each in parts]), list(decisions))


def _unknown_last(strata: Groups | None) -> Groups:
    """The strata, and one more for the rows that have none. Without strata, everyone is in the first."""
    known = [values for values in strata.values if values != (None,)] if strata else [("all",)]
    return Groups(("strata",), (*known, (None,)))


def _count(
    opened: _Opened, monitored: MonitoredModel, periods: Calendar, groups: Groups, strata: Groups, favourable: Any
) -> tuple[Counts, Any]:
    """A block's counts and bins by period, with the rows that lack a period in one more."""
    places = np.array([*map(periods.places.get, opened.found.periods), len(periods.periods)])
    period = Coded(places[opened.period], [*periods.periods, None])
    group, details = opened.surveyed.numbered(groups, strata)
    labels = np.array([*(value == favourable for value in opened.found.survey.labels), UNKNOWN], np.intp)
    coding = GroupLabelCoding(len(groups), tuple(strata.names), n_labels=UNKNOWN + 1)
    stratum, label = np.zeros_like(group) if details.stratum is None else details.stratum, labels[opened.surveyed.label]
    counts = Counts.of(
        coding, coding.of(group, label), opened.selected, opened.copies, Details(stratum=stratum), period
    )
    if details.person is not None:
        entry = np.ravel_multi_index((period.codes, group, stratum, label, opened.selected), counts.table.shape)
        counts = replace(
            counts,
            people=PersonTables.of(
                details.person, entry, 1.0 if opened.copies is None else opened.copies, counts.table.shape
            ),
        )
    return counts, monitored.profile.count(opened.X, period.codes, len(period.values)) if monitored.profile else 0
