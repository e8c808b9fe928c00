"""The columns that an audit is given, checked and coded block by block."""

from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

import narwhals.stable.v2 as nw
import numpy as np
from numpy.typing import NDArray

from fairbound._audit.settings import AuditSettings
from fairbound._base import argument, listing
from fairbound._data import (
    FEW_VALUES,
    Coded,
    FitArguments,
    Floats,
    Survey,
    Surveyed,
    as_floats,
    check_length,
    check_weights,
    conventional_favourable,
    cross_tabulate,
    factorize,
    factorize_named,
    merge_surveys,
    named_columns,
    refuse_missing,
    single_column,
    survey_rows,
)
from fairbound._data.probabilities import check_assume

MOST_CLASSES = 50  # each has a table of its own; more are most likely scores
_MOST_PEOPLE = 1e12  # in one row of a count table, so that sums of them stay exact in floating point

Omitted = Counter[tuple[str, tuple[Any, ...]]]
"""The number of people who are left out, by the reason and their group's values."""


class AuditColumns(NamedTuple):
    """The rows given to an audit. ``left_out`` says of each why it is in no metric, or nothing if it counts.

    The last three divide the audit into parts.
    """

    y_true: Any
    y_pred: Any
    sensitive_features: Any
    sample_weight: Any = None
    counts: Any = None
    left_out: Any = None
    strata: Any = None
    group_probabilities: Any = None
    person_id: Any = None
    stages: Any = None
    by: Any = None
    scores: Any = None


class Contents(NamedTuple):
    """What some rows hold. It is small, so the contents of all the blocks can be merged in one place.

    Attributes:
        decisions: The values of ``y_pred``. There are none if it holds scores.
        labelled: Whether ``y_true`` was given, as labels and not as amounts.
        weight_range: The least and the greatest weight. ``score_range`` is the same for the scores.
        strata_name: The name of the column of strata, if there is one.
    """

    survey: Survey
    decisions: list[Any]
    labelled: bool
    weight_range: tuple[float, float]
    whole_weights: bool
    score_range: tuple[float, float]
    left_out: Omitted
    strata_name: str | None


class CodedRows(NamedTuple):
    """One block's rows, without those that are left out. ``people`` and ``weight`` are None if they were not given.

    ``predicted`` holds scores, or positions in the block's decisions. ``amounts`` are the true values of a regression.
    ``kept`` says which of the block's rows these are.
    """

    contents: Contents
    surveyed: Surveyed
    predicted: NDArray[Any]
    amounts: NDArray[Any] | None
    people: Floats | None
    weight: Floats | None
    kept: NDArray[np.bool_]


def code_rows(given: AuditColumns, settings: AuditSettings) -> CodedRows:
    """Check and code one block of the rows."""
    _check_given(given, settings)
    predicted = _numbers(given.y_pred, "y_pred") if settings.has_scores else _coded(given.y_pred, "y_pred")
    n_rows = len(predicted.codes if isinstance(predicted, Coded) else predicted)
    labels, amounts = given.y_true, None
    if settings.has_amounts and labels is not None:
        labels, amounts = None, _numbers(labels, "y_true")
        check_length("y_true", len(amounts), "y_pred", n_rows)
    about = FitArguments(
        None, labels, given.sensitive_features, None, None, given.strata, given.group_probabilities, given.person_id
    )
    surveyed = survey_rows(about, n_rows, "y_true", "y_pred")
    weight = None if given.sample_weight is None else check_weights(given.sample_weight, n_rows)
    people = None if given.counts is None else people_counted(given.counts, n_rows)

    kept, left_out = np.ones(n_rows, bool) if people is None else people > 0, Omitted()
    if given.left_out is not None:
        why = factorize(given.left_out)
        kept, left_out = kept & (why.codes < 0), _omitted(why, surveyed, people)
    if not kept.all():
        surveyed = surveyed.only(kept)
        predicted, amounts, weight, people = (_only(each, kept) for each in (predicted, amounts, weight, people))

    found, finite = surveyed.survey, settings.task == "regression"
    values, decisions = predicted if isinstance(predicted, Coded) else (predicted, [])
    refuse_missing("y_pred", np.count_nonzero(np.isnan(values) if settings.has_scores else values < 0))
    unlabelled = found.missing_labels * (labels is not None) if amounts is None else np.count_nonzero(np.isnan(amounts))
    refuse_missing("y_true", unlabelled, "Fill them in, or audit demographic parity without true labels.")
    refuse_missing("strata", found.missing_strata)
    for name, column in (("y_pred", values), ("y_true", amounts)):
        if finite and column is not None and np.isinf(column).any():
            raise ValueError(
                f"{argument(name)} is infinite in some rows. Give finite numbers, or leave those rows out."
            )
    contents = Contents(
        found,
        decisions,
        labels is not None,
        (1.0, 1.0) if weight is None else _range_of(weight, weight),
        weight is None or not np.any(weight % 1),
        _range_of(values, values) if settings.has_scores else (np.inf, -np.inf),
        left_out,
        None if given.strata is None else " x ".join(named_columns(given.strata, "stratum")),
    )
    check_values(contents, settings)  # so that a column of scores is not passed on as millions of labels
    return CodedRows(contents, surveyed, values, amounts, people, weight, kept)


def merge_contents(blocks: Sequence[Contents]) -> Contents:
    """The contents of consecutive blocks, as if they were one."""
    return blocks[0]._replace(
        survey=merge_surveys([each.survey for each in blocks]),
        decisions=list(dict.fromkeys(value for each in blocks for value in each.decisions)),
        weight_range=_range_of(*np.transpose([each.weight_range for each in blocks])),
        whole_weights=all(each.whole_weights for each in blocks),
        score_range=_range_of(*np.transpose([each.score_range for each in blocks])),
        left_out=sum((each.left_out for each in blocks), Omitted()),
    )


def check_values(contents: Contents, settings: AuditSettings) -> None:
    """Raise an error if the decisions or the labels have values that do not suit the task."""
    labels, decisions, pos_label = contents.survey.labels, contents.decisions, settings.pos_label
    if settings.task == "multiclass":
        if (n_classes := len({*labels, *decisions})) > MOST_CLASSES:
            raise ValueError(
                f"There are {n_classes:,} classes, and the limit is {MOST_CLASSES}. If they are scores, give "
                f"{argument('task', 'regression')}."
            )
        return
    check_two_labels(labels, decisions, pos_label)


def check_two_labels(labels: list[Any], decisions: list[Any], pos_label: Any) -> None:
    """Raise an error unless the true labels and the decisions have two values, and the favourable one is known."""
    for name, values in (("y_true", labels), ("y_pred", decisions)):
        _check_two_values(name, values, pos_label)
    seen = list(dict.fromkeys(decisions + labels))
    if pos_label is not None and len(seen) > 2:
        raise ValueError(
            f"{argument('y_true')} holds {listing(labels)} but {argument('y_pred')} holds {listing(decisions)}. Use "
            f"the same two labels in both, or give {argument('threshold')} if {argument('y_pred')} holds scores."
        )
    if pos_label is not None and len(seen) == 2 and pos_label not in seen:
        raise ValueError(f"The favourable label {pos_label!r} is not among the labels: {listing(seen)}.")


def without_labels(given: AuditColumns) -> AuditColumns:
    """The rows without their labels, and with those put back that were left out only for lack of one."""
    needed = given.y_pred, *({} if given.strata is None else named_columns(given.strata, "stratum")).values()
    columns = (nw.from_native(each, series_only=True) for each in needed)
    lacks_more = np.any([column.is_null().to_numpy() for column in columns], axis=0)
    unlabelled, (why, reasons) = nw.from_native(given.y_true, series_only=True).is_null(), factorize(given.left_out)
    why = np.where(unlabelled.to_numpy() & ~lacks_more, -1, why)
    return given._replace(y_true=None, left_out=np.array([*reasons, None], dtype=object)[why])


def _check_given(given: AuditColumns, settings: AuditSettings) -> None:
    estimated = given.group_probabilities is not None
    if isinstance(given.y_pred, str):
        raise ValueError(f"y_pred is the text {given.y_pred!r}. If that names a column, give its data frame as data.")
    if given.y_pred is None or (given.sensitive_features is None and not estimated):
        raise ValueError(
            f"An audit needs {argument('y_pred')} and {argument('sensitive_features')}, each with one value per row. "
            f"If the groups are only estimated, give {argument('group_probabilities')} instead."
        )
    if estimated and settings.rule:
        raise ValueError(
            f"{argument('rule', settings.rule)} counts people, and {argument('group_probabilities')} only estimates "
            f"their groups. Give {argument('min_ratio', 0.8)} instead."
        )
    check_assume(settings.assume, estimated, given.sensitive_features is not None)
    if estimated and (settings.naming.indicators or settings.task != "binary"):
        name = "indicators" if settings.naming.indicators else argument("task", settings.task)
        raise ValueError(
            f"{argument('group_probabilities')} cannot be used with {name}. Leave that out, or give known groups."
        )
    if given.strata is not None and settings.task == "regression":
        raise ValueError(
            f"{argument('strata')} need one threshold. Give {argument('threshold')} instead of "
            f"{argument('task', 'regression')}, or audit each stratum."
        )


def _omitted(why: Coded, surveyed: Surveyed, people: Floats | None) -> Omitted:
    """Anyone whose group is only estimated is listed as of unknown group."""
    groups, omitted = surveyed.survey.groups, Omitted()
    sizes = cross_tabulate((len(why.values) + 1, len(groups)), (why.codes + 1, surveyed.group), people)[1:]
    for reason, group in np.argwhere(sizes).tolist():
        values = (None,) if surveyed.survey.estimated else groups.values[group]
        omitted[why.values[reason], values] += int(sizes[reason, group])
    return omitted


def _range_of(lows: NDArray[Any], highs: NDArray[Any]) -> tuple[float, float]:
    return float(lows.min(initial=np.inf)), float(highs.max(initial=-np.inf))


def _coded(data: Any, name: str) -> Coded:
    return factorize_named(single_column(data, name), name)


def _only(column: Any, kept: NDArray[np.bool_]) -> Any:
    return column.only(kept) if isinstance(column, Coded) else None if column is None else column[kept]


def people_counted(counts: Any, n_rows: int) -> Floats:
    """How many rows each row stands for."""
    people = check_weights(counts, n_rows, "counts")
    if bad := np.count_nonzero((people % 1 > 0) | (people > _MOST_PEOPLE)):
        raise ValueError(
            f"{argument('counts')} must be whole numbers of people, up to {_MOST_PEOPLE:g}, but is not in {bad:,} "
            f"rows. Give other weights as {argument('sample_weight')}."
        )
    return people


def _check_two_values(name: str, values: list[Any], pos_label: Any) -> None:
    if len(values) > 2:
        numbers = all(isinstance(value, int | float) for value in values)
        amounts = numbers and (len(values) > FEW_VALUES or any(value % 1 for value in values))
        fixes = {
            f"If they are scores, give {argument('threshold')}.": numbers and name == "y_pred",
            f"To compare amounts at every threshold, give {argument('task', 'regression')} and no threshold.": amounts,
            "Merge them into a favourable and an unfavourable label (--favorable and --unfavorable, repeated), or "
            f"compare every class with {argument('task', 'multiclass')}.": not amounts,
        }
        fix = " ".join(filter(fixes.get, fixes))
        raise ValueError(f"{argument(name)} holds {len(values):,} different values ({listing(values[:4])}...). {fix}")
    if pos_label is None and conventional_favourable(values) is None:
        raise ValueError(
            f"{argument(name)} holds {listing(values)}, and it is not clear which label is the favourable one. "
            f"Name it with {argument('pos_label')}."
        )


def _numbers(data: Any, name: str) -> NDArray[np.floating]:
    column = single_column(data, name)
    try:
        return as_floats(column)
    except (TypeError, ValueError) as error:
        fix = (
            f"Leave {argument('threshold')} and {argument('task')} out if it holds decisions."
            if name == "y_pred"
            else f"Give {argument('pos_label')} if it holds labels."
        )
        raise ValueError(
            f"For an audit of scores, {argument(name)} must hold a number in every row ({error}). {fix}"
        ) from error
