"""From rows to counts. What only all the rows can tell is checked later, on the sum of the blocks."""

from collections import Counter
from typing import Any, NamedTuple

import narwhals.stable.v2 as nw
import numpy as np
from numpy.typing import NDArray

from fairbound._audit.counts import Counts, range_of
from fairbound._audit.layers import count_cases
from fairbound._audit.scores import Scores, scores_by_kind
from fairbound._audit.settings import Settings
from fairbound._base import listing
from fairbound._data import (
    FEW_VALUES,
    Coded,
    Floats,
    Groups,
    Kinds,
    as_floats,
    check_length,
    check_weights,
    code_groups,
    conventional_favourable,
    factorize,
    factorize_named,
    named_columns,
    single_column,
)
from fairbound._data.probabilities import check_assume, code_probabilities
from fairbound._rates import Counted, Moments, Tally

_MOST_PEOPLE = 1e12  # in one row of a count table, so that sums of them stay exact in floating point


class Audited(NamedTuple):
    """The rows given to an audit. ``left_out`` says of each why it is in no figure, or nothing if it counts."""

    y_true: Any
    y_pred: Any
    sensitive_features: Any
    sample_weight: Any = None
    counts: Any = None
    left_out: Any = None
    strata: Any = None
    group_probabilities: Any = None


def count_rows(settings: Settings, *columns: Any) -> Counts:
    """Count one block of the rows, whose columns are those of `Audited`."""
    given = Audited(*columns)
    if given.y_pred is None or (given.sensitive_features is None and given.group_probabilities is None):
        raise ValueError(
            "An audit needs y_pred and sensitive_features, each with one value per row. If the groups are only "
            "estimated, give group_probabilities instead."
        )
    if given.group_probabilities is not None:
        _check_estimable(given, settings)
    check_assume(settings.assume, given.group_probabilities is not None)
    several = settings.task == "multiclass"
    predicted = _numbers(given.y_pred, "y_pred") if settings.has_scores else _coded(given.y_pred, "y_pred")
    groups, group, chances = _membership(given)
    who = "sensitive_features" if chances is None else "group_probabilities"
    read = _numbers if settings.has_amounts else _coded
    truth = None if given.y_true is None else read(given.y_true, "y_true")
    strata_name, strata = (None, None) if given.strata is None else _strata(given.strata, settings)
    n_rows = _length(predicted)
    for name, column in ((who, group), ("y_true", truth), ("strata", strata)):
        if column is not None:
            check_length(name, _length(column), "y_pred", n_rows)
    weight, people = check_weights(given.sample_weight, n_rows), _people(given.counts, n_rows)

    kept, left_out = people > 0, Counter[tuple[str, tuple[Any, ...]]]()
    if given.left_out is not None:
        why, reasons = factorize(given.left_out)
        kept &= why < 0
        sizes = np.bincount((why + 1) * len(groups) + group, people)
        for at in np.flatnonzero(sizes[len(groups) :]):
            left_out[reasons[at // len(groups)], groups.values[at % len(groups)]] = int(sizes[len(groups) + at])
    if not kept.all():
        (group, present), weight, people = factorize(group[kept]), weight[kept], people[kept]
        groups = groups.only(present) if chances is None else groups
        predicted, truth, strata, chances = (_only(each, kept) for each in (predicted, truth, strata, chances))
    for name, column in (("y_pred", predicted), ("y_true", truth), ("strata", strata)):
        _refuse_gaps(name, column, finite=settings.task == "regression")

    labelled, binary = isinstance(truth, Coded), not several
    label = _favourable(truth, "y_true", settings.pos_label) if isinstance(truth, Coded) and binary else 0
    if isinstance(predicted, Coded):
        accepted = _favourable(predicted, "y_pred", settings.pos_label) if binary else np.zeros(len(group), bool)
    else:
        accepted = _selected(predicted, settings)
    kinds = Kinds(len(groups))
    kind = kinds.of(group, label)
    each_row = None if given.counts is None else people
    each_weight = None if given.sample_weight is None else weight * people
    each_square = None if each_weight is None else each_weight * weight

    def counted(by: Floats | None) -> Counted:
        if chances is None:
            return Counted(Tally.of(kinds, kind, accepted, by))
        moments = Moments.of(chances, label, accepted, by, settings.assume)
        return Counted(moments.tally, moments=moments)

    rows = counted(each_row)
    weights, squares = (rows, None) if each_weight is None else (counted(each_weight), counted(each_square))
    weighed = weight[:1] if given.sample_weight is None else weight
    cases, scores = {}, {}
    if several or strata:
        outcomes = (truth, predicted) if several else (Coded(np.asarray(each), [0, 1]) for each in (label, accepted))
        cases = count_cases([Coded(group, list(groups.values)), strata, *outcomes], each_row, each_weight, each_square)
    if not isinstance(predicted, Coded) and chances is None:
        amounts = None if isinstance(truth, Coded) else truth
        ranked = labelled or settings.task == "regression"
        for own, found in scores_by_kind(kind, predicted, amounts, each_row, each_weight, ranked=ranked):
            scores[groups.values[kinds.group[own]], int(kinds.favourable[own])] = found.capped(
                settings.task == "binary"
            )
    return Counts(
        groups,
        rows.tally,
        weights.tally,
        range_of(weighed),
        not np.any(weighed % 1),
        range_of(np.empty(0) if isinstance(predicted, Coded) else predicted),
        tuple(truth.values) if isinstance(truth, Coded) else None,
        tuple(predicted.values) if isinstance(predicted, Coded) else (),
        left_out,
        cases,
        scores,
        strata_name,
        weights.moments,
        squares,
    )


def without_labels(given: Audited) -> Audited:
    """The rows without their labels, and with those put back that were left out only for lack of one."""
    columns = (nw.from_native(each, series_only=True) for each in (given.y_pred, given.strata) if each is not None)
    lacks_more = np.any([column.is_null().to_numpy() for column in columns], axis=0)
    unlabelled, (why, reasons) = nw.from_native(given.y_true, series_only=True).is_null(), factorize(given.left_out)
    why = np.where(unlabelled.to_numpy() & ~lacks_more, -1, why)
    return given._replace(y_true=None, left_out=np.array([*reasons, None], dtype=object)[why])


def all_scores(given: Audited) -> Scores:
    """The scores of one block, whatever their group, from which the median is found."""
    scores = _numbers(given.y_pred, "y_pred")
    people = _people(given.counts, len(scores))
    kept = (people > 0) & ~np.isnan(scores) & (given.left_out is None or factorize(given.left_out).codes < 0)
    return Scores.of(scores[kept], None, None if given.counts is None else people[kept], None)


def favourable_label(counts: Counts, pos_label: Any) -> Any:
    """The favourable label, after checking that the labels of all the blocks together make sense."""
    labels = counts.labels or ()
    for name, values in (("y_pred", counts.decisions), ("y_true", labels)):
        _check_values(name, values, pos_label)
    seen = list(dict.fromkeys(counts.decisions + labels))
    if pos_label is None:
        return conventional_favourable(counts.decisions or labels) if seen else None
    if len(seen) > 2:
        raise ValueError(
            f"y_true holds {listing(labels)} but y_pred holds {listing(counts.decisions)}. Use the same two "
            "labels in both, or give threshold (--threshold) if y_pred holds scores."
        )
    if len(seen) == 2 and pos_label not in seen:
        raise ValueError(f"The favourable label {pos_label!r} is not among the labels: {listing(seen)}.")
    return pos_label


def _membership(given: Audited) -> tuple[Groups, NDArray[np.intp], Floats | None]:
    """The groups, and each row's. If they are estimated, every row's is the unknown one, and it has chances instead."""
    if given.group_probabilities is None:
        return *code_groups(given.sensitive_features), None
    groups, chances = code_probabilities(given.group_probabilities)
    if (None,) not in groups.values:
        groups, chances = Groups(groups.columns, (*groups.values, (None,))), np.pad(chances, [(0, 0), (0, 1)])
    return groups, np.full(len(chances), len(groups) - 1), chances


def _check_estimable(given: Audited, settings: Settings) -> None:
    if given.sensitive_features is not None:
        raise ValueError(
            "group_probabilities takes the place of sensitive_features, so give only one. A row of known group can "
            "have a probability of 1 for it."
        )
    others = {
        "strata": given.strata is not None,
        "indicators": bool(settings.naming.indicators),
        f"task={settings.task!r}": settings.task != "binary",
    }
    for name in filter(others.get, others):
        raise ValueError(f"group_probabilities cannot be used with {name}. Leave that out, or give known groups.")


def _coded(data: Any, name: str) -> Coded:
    return factorize_named(single_column(data, name), name)


def _strata(data: Any, settings: Settings) -> tuple[str, Coded]:
    if settings.task == "regression":
        raise ValueError("strata need one cut-off. Give threshold instead of task='regression', or audit each stratum.")
    column = single_column(data, "strata")
    return next(iter(named_columns(data, "stratum"))), factorize_named(column, "strata")


def _length(column: Any) -> int:
    return len(column.codes if isinstance(column, Coded) else column)


def _only(column: Any, kept: NDArray[np.bool_]) -> Any:
    return column.only(kept) if isinstance(column, Coded) else None if column is None else column[kept]


def _refuse_gaps(name: str, column: Any, *, finite: bool) -> None:
    if column is None:
        return
    if missing := np.count_nonzero(column.codes < 0 if isinstance(column, Coded) else np.isnan(column)):
        fix = "audit demographic parity without true labels" if name == "y_true" else "leave them out"
        raise ValueError(f"{name} is missing in {missing:,} rows. Fill them in, or {fix}.")
    if finite and not isinstance(column, Coded) and np.isinf(column).any():
        raise ValueError(f"{name} is infinite in some rows. Give finite numbers, or leave those rows out.")


def _people(counts: Any, n_rows: int) -> Floats:
    people = check_weights(counts, n_rows, "counts")
    if counts is not None and (bad := np.count_nonzero((people % 1 > 0) | (people > _MOST_PEOPLE))):
        raise ValueError(
            f"counts must be whole numbers of people, up to {_MOST_PEOPLE:g}, but is not in {bad:,} rows. "
            "Give other weights as sample_weight."
        )
    return people


def _selected(scores: NDArray[np.floating], settings: Settings) -> NDArray[np.bool_]:
    if settings.median is not None:  # in full precision, since it may lie between two neighbouring narrow floats
        return (np.less if settings.low else np.greater)(scores, np.float64(settings.median))
    return (scores >= (settings.cutoff or 0)) ^ settings.low


def _favourable(column: Coded, name: str, pos_label: Any) -> NDArray[np.bool_]:
    """Which rows hold the favourable label."""
    codes, values = column
    _check_values(name, tuple(values), pos_label)
    favourable = conventional_favourable(values) if pos_label is None else pos_label
    return codes == (values.index(favourable) if favourable in values else -1)


def _check_values(name: str, values: tuple[Any, ...], pos_label: Any) -> None:
    if len(values) > 2:
        numbers = all(isinstance(value, int | float) for value in values)
        amounts = numbers and (len(values) > FEW_VALUES or any(value % 1 for value in values))
        fixes = {
            "If they are scores, give threshold (--threshold).": numbers and name == "y_pred",
            "To compare amounts at every threshold, give task='regression' and no threshold.": amounts,
            "Merge them into a favourable and an unfavourable label (--favorable and --unfavorable, repeated), or "
            "compare every class with task='multiclass'.": not amounts,
        }
        fix = " ".join(filter(fixes.get, fixes))
        raise ValueError(f"{name} holds {len(values):,} different values ({listing(values[:4])}...). {fix}")
    if pos_label is None and conventional_favourable(values) is None:
        raise ValueError(
            f"{name} holds {listing(values)}, and it is not clear which label is the favourable one. "
            "Name it with pos_label (--favorable)."
        )


def _numbers(data: Any, name: str) -> NDArray[np.floating]:
    column = single_column(data, name)
    try:
        return as_floats(column)
    except (TypeError, ValueError) as error:
        fix = (
            "Leave threshold and task out if it holds decisions."
            if name == "y_pred"
            else "Give pos_label if it holds labels."
        )
        raise ValueError(f"For an audit of scores, {name} must hold a number in every row ({error}). {fix}") from error
