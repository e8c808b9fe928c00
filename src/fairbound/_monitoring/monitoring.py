"""The `monitor` function: rows are decided and counted where they are, and the counts are judged in order."""

from collections.abc import Mapping
from typing import Any

from fairbound._audit import GroupNames
from fairbound._base import argument
from fairbound._data import columns_of_data, name_of
from fairbound._monitoring.counting import MonitorColumns, count_history
from fairbound._monitoring.drift import evaluate_drift
from fairbound._monitoring.fairness import evaluate_fairness
from fairbound._monitoring.findings import Findings
from fairbound._monitoring.monitored_model import MonitoredDecisions, MonitoredModel
from fairbound._monitoring.result import MonitorResult
from fairbound._monitoring.settings import LABEL_DELAY, MAX_SHIFT, NO_PROBABILITIES, MonitorSettings, given


def monitor(
    model: Any = None,
    X: Any = None,
    *,
    period: Any,
    sensitive_features: Any = None,
    y: Any = None,
    confidence: float = 0.95,
    every: str | None = None,
    max_shift: float = MAX_SHIFT,
    strata: Any = None,
    constraint: str | None = None,
    max_gap: float | None = None,
    min_ratio: float | None = None,
    min_rate: float | None = None,
    control_group: Any = None,
    min_group_size: float | None = None,
    label_delay: int = LABEL_DELAY,
    drift_only: bool = False,
    group_probabilities: None = None,
    person_id: Any = None,
    group_labels: Mapping[Any, Any] | None = None,
    decisions: Any = None,
    pos_label: Any = None,
    threshold: float | None = None,
    favorable_side: str | None = None,
    counts: Any = None,
    crossed: bool | None = None,
    data: Any = None,
) -> MonitorResult:
    """Check, period by period, whether a model in use still meets its bound and whether its data have drifted.

    *Drift* means that a feature or the selection rate has moved away from what it was in training. To monitor any other
    system, such as a vendor's, give its `decisions` and a bound instead of `model` and `X`.

    Run this function again at the end of each period, on all the periods so far. The tests allow for repeated checks,
    so the limit on the probability of a false alarm holds however often you run them.

    Args:
        model: A fitted `FairClassifier`, `PreferenceClassifier` or `SearchFair`. Only a `FairClassifier` has a bound of
            its own to test. A `SearchFair` stores no summary of its training data, so it cannot be tested for drift.
        X: The features on which the model made its decisions, as for `predict`. With `Linear` or `Kernel`, `X` and the
            other columns may be Dask arrays or data frames.
        period: Each row's period: a date, a number, an ordered category, or text such as `2024-03` or `Q1 2024`.
        sensitive_features: Each row's group, as in training. Leave it out if the model's `sensitive_columns` are in
            `X`. Without groups the bound cannot be tested, and the verdict is inconclusive unless `drift_only` is set.
        y: The true labels, with missing values where they are not known yet. Demographic parity needs no labels.
        confidence: The confidence level of the alarms. The probability of ever wrongly reporting a breach of the bound
            is at most `1 - confidence`. The same limit applies separately to wrongly reporting drift.
        every: Group dates into periods by `"day"`, `"week"`, `"month"`, `"quarter"` or `"year"`. By default, each
            distinct value of `period` is one period.
        max_shift: How far a feature or the decisions must move from training to count as drift. The shift is the share
            of the rows that would have to move to another bin for the histogram to match that of the training data.
        strata: One column or several, such as the department, within which to compare the groups. You must give it if
            the model was trained with `strata`.
        constraint: The fairness metric to test, instead of the model's own.
        max_gap: The largest gap allowed. If you give `max_gap`, `min_ratio` or `min_rate`, your values replace the
            model's whole bound.
        min_ratio: The smallest ratio allowed.
        min_rate: The lowest rate allowed for any group.
        control_group: Compare each group with this group only, instead of comparing the groups as the model's bound
            does.
        min_group_size: The smallest group to compare, as a number of rows or as a share of all the rows given here.
            Smaller groups are left out of the gap and the ratio. By default, the groups that the model's bound covers
            are compared.
        label_delay: How many of the latest periods may still be waiting for their true labels. If more periods are
            waiting, the verdict is inconclusive.
        drift_only: Test only for drift, and do not test the bound. Use this if the groups are not recorded.
        group_probabilities: This is not supported, and raises an error. The monitor has no test for estimated groups.
        person_id: The identifier of the person in each row, if a person may have several rows. A person's rows may be
            in one period or in many. The tests then treat people as the independent observations. If `X` shows signs of
            repeated people, you must give either the identifiers, or False to state that the rows are independent.
        group_labels: Names for groups that are stored as codes, as for `audit`.
        data: A data frame of any library, as for `audit`. For each argument that has a value for every row, you then
            give a column's name or a list of names. By default, `X` is the columns that the model was trained on. With
            a lazy data frame, `decisions` are counted by its own engine, but a model's features have to be fetched.
        decisions: The decisions of any system, or its scores if `threshold` is given. Only the bound is then tested,
            because there are no training data from which to measure drift. The arguments below are for use with
            `decisions`.
        pos_label: The favourable label. You can leave it out for 0/1, -1/1, true/false and yes/no labels.
        threshold: The threshold that turns the scores in `decisions` into decisions.
        favorable_side: `"high"` if a score at or above `threshold` is favourable, or `"low"` if a score below it is.
        counts: How many people each row stands for.
        crossed: With several sensitive columns, set this to False to compare each column separately and leave out their
            intersection.

    Returns:
        The metrics for each period. The result's `breach` and `drift` give the first period in which each alarm was
        raised, or None.

    Raises:
        ValueError: If the input cannot be monitored. The message names the cause and the fix.

    Examples:
        In the third month, one feature jumps:

        >>> from fairbound import FairClassifier, datasets, monitor
        >>> toy = datasets.make_toy()
        >>> X, y, group = toy.X, toy.y, toy.sensitive_features
        >>> model = FairClassifier(max_gap=0.1).fit(X, y, sensitive_features=group)
        >>> new = datasets.make_toy(900, random_state=1)
        >>> month = ["2025-01"] * 300 + ["2025-02"] * 300 + ["2025-03"] * 300
        >>> new.X[600:, 0] += 4
        >>> result = monitor(model, new.X, period=month, drift_only=True)
        >>> result.verdict, result.drift
        ('drift', '2025-03')
        >>> [period["drifted"] for period in result.to_dict()["periods"]]
        [[], [], ['x0']]

        A vendor's system starts to approve fewer women in March:

        >>> month, sex = ["2025-02"] * 4 + ["2025-03"] * 4, ["F", "F", "M", "M"] * 2
        >>> approved, people = [1, 0] * 4, [300, 200, 300, 200, 150, 350, 300, 200]
        >>> monitor(decisions=approved, period=month, sensitive_features=sex, counts=people, max_gap=0.05).breach
        '2025-03'
    """
    if group_probabilities is not None:
        raise ValueError(NO_PROBABILITIES)
    comparison = given(
        constraint=constraint,
        control_group=control_group,
        min_group_size=min_group_size,
        max_gap=max_gap,
        min_ratio=min_ratio,
        min_rate=min_rate,
        crossed=crossed,
    )
    naming = GroupNames.of(labels=group_labels)
    settings = MonitorSettings(confidence, every, max_shift, comparison, label_delay, drift_only, naming=naming)
    rows = MonitorColumns(X, period, sensitive_features, y, strata, person_id, counts)
    reading = given(pos_label=pos_label, threshold=threshold, favorable_side=favorable_side)
    summary = None
    if decisions is None:
        for name in (*reading, *given(counts=counts, crossed=crossed)):
            raise ValueError(f"{name} goes with decisions, and a model keeps its own. Leave it out.")
        monitored = MonitoredModel.of(model)
        if data is not None and X is None:
            rows = rows._replace(X=list(getattr(model, "feature_names_in_", ())))
    elif model is not None or X is not None:
        raise ValueError("Give either a model and X, or decisions, but not both.")
    else:
        column = decisions if isinstance(decisions, str) else name_of(decisions)
        monitored, rows = MonitoredDecisions(name=column, **reading), rows._replace(X=decisions)
        summary = settings.query(column, threshold, period)
    if data is not None:
        rows = MonitorColumns(**columns_of_data(data, rows._asdict(), summary).columns)
    return monitor_rows(monitored, rows, settings)


def monitor_rows(monitored: MonitoredModel, rows: MonitorColumns, settings: MonitorSettings) -> MonitorResult:
    if monitored.model is None:
        _check_without_model(rows, settings)
    monitored = monitored.named(settings.naming)
    history = count_history(monitored, rows, settings)
    evaluated = evaluate_fairness(monitored, history, settings), evaluate_drift(monitored, history, settings)
    return MonitorResult(Findings(monitored, settings, history, *evaluated))


def _check_without_model(rows: MonitorColumns, settings: MonitorSettings) -> None:
    if settings.drift_only or settings.max_shift != MAX_SHIFT:
        raise ValueError(
            f"Drift is measured from a model's training data, so without a model leave out {argument('max_shift')} and "
            f"{argument('drift_only')}."
        )
    if rows.sensitive_features is None or not settings.bound:
        raise ValueError(
            f"Without a model, give the groups as {argument('sensitive_features')}, and a bound such as "
            f"{argument('max_gap', 0.05)} or {argument('min_ratio', 0.8)}."
        )
