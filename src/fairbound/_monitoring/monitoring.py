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
    """Watch a model period by period: its selection rate, each feature's drift, and its bound.

    For any other system, such as a vendor's, give its `decisions` and a bound in place of `model` and `X`.

    Run it again as each period ends, on all the periods so far. Looking often does not inflate false alarms.

    Args:
        model: A fitted `FairClassifier`, `PreferenceClassifier` or `SearchFair`. Only the first has a bound of its
            own to test, and the last keeps nothing to tell drift by.
        X: The rows that it decided about, as `predict` takes them. With `Linear` or `Kernel`, this and the other
            columns may be Dask arrays or frames.
        period: Each row's period: a date, a number, an ordered category, or text such as `2024-03` or `Q1 2024`.
        sensitive_features: Each row's group, as in training, unless the model's `sensitive_columns` finds it in `X`.
            Without groups the bound cannot be tested, and the verdict is inconclusive unless `drift_only` is set.
        y: The true labels, missing where they are not known yet. Demographic parity needs none.
        confidence: The chance of ever declaring a false breach is at most one minus this, and so is that of ever
            declaring false drift.
        every: Take dates by `"day"`, `"week"`, `"month"`, `"quarter"` or `"year"`. By default, each value of
            `period` is a period.
        max_shift: How far a feature or the decisions must move from training to count as drift, as a share of the rows.
        strata: One column or several, within whose values like is compared with like. A model trained with strata needs
            it.
        constraint: The notion to test, in place of the model's own.
        max_gap: A gap to test. This and the next two take the place of the model's whole bound.
        min_ratio: A ratio to test.
        min_rate: A floor under every group's rate.
        control_group: Hold each group against this one alone, in place of the model's own comparison.
        min_group_size: A number or a share of all these rows. Smaller groups enter no gap. By default, the groups
            compared are those that the model's bound covers.
        label_delay: How many of the latest periods may be waiting for labels. With more, the verdict is inconclusive.
        drift_only: Test for drift alone, and not the bound. Use it if the groups are not recorded.
        group_probabilities: This raises an error, since there is no such test for estimated groups.
        person_id: Each row's person, if a person may have several rows, in one period or in many. The tests then take
            people as the independent units. If `X` visibly repeats people, give this, or False to state that the rows
            are independent.
        group_labels: Names for coded groups, as for `audit`.
        data: A data frame of any library, as for `audit`. Each argument that has a value for every row is then a
            column's name, or a list of names, and `X` is by default the model's own columns. The engine of a lazy frame
            counts `decisions`, but a model needs its features fetched.
        decisions: Any system's decisions, or its scores if `threshold` is given. Only the bound is then tested, since
            there are no training data to measure drift from. The remaining arguments go with this one.
        pos_label: The favourable label. It may be left out for 0/1, -1/1, true/false and yes/no labels.
        threshold: Read `decisions` as scores, with this threshold.
        favorable_side: `"high"` if a score at or above the threshold is favourable, and `"low"` if one below it is.
        counts: How many people each row stands for.
        crossed: False compares each sensitive column on its own, and not their intersection too.

    Returns:
        The metrics, with `breach` and `drift`: the first period in which each was established, or None.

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
