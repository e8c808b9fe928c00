"""The `audit` function: rows are counted where they are, and the counts are judged."""

from collections.abc import Mapping, Sequence
from typing import Any

from fairbound._audit.group_names import GroupNames
from fairbound._audit.inputs import AuditColumns
from fairbound._audit.judging import summary_of
from fairbound._audit.parts import audit_parts
from fairbound._audit.parts.result import AuditInParts
from fairbound._audit.result import AuditResult
from fairbound._audit.settings import AuditSettings
from fairbound._data import check_known_in_memory, columns_of_data, name_of, over_rows
from fairbound._rates import Criterion


def audit(
    y_true: Any,
    y_pred: Any,
    *,
    sensitive_features: Any = None,
    group_probabilities: Any = None,
    constraint: str = "demographic_parity",
    max_gap: float | None = None,
    min_ratio: float | None = None,
    min_rate: float | None = None,
    confidence: float = 0.95,
    pos_label: Any = None,
    sample_weight: Any = None,
    counts: Any = None,
    threshold: float | str | None = None,
    favorable_side: str | None = None,
    reference: Any = None,
    crossed: bool = True,
    min_group_size: float | None = None,
    control_group: Any = None,
    strata: Any = None,
    task: str = "binary",
    indicators: Mapping[str, Sequence[str]] | None = None,
    group_labels: Mapping[Any, Any] | None = None,
    assume: str | None = None,
    person_id: Any = None,
    rule: str | None = None,
    stages: Any = None,
    by: Any = None,
    scores: Any = None,
    data: Any = None,
) -> AuditResult:
    """Measure how any model's decisions differ between groups, with confidence intervals and a verdict.

    The intervals are exact, except in three cases where they are approximate: if the groups are estimated, if the
    weights are unequal, or if people have several rows.

    Any column may be a Dask array, series or data frame. Dask then does the counting, so the data are not collected in
    one place. To audit data in a database, see `data`.

    Args:
        y_true: The true labels. They may be None for demographic parity.
        y_pred: The decisions, or the scores if `threshold` is given. With `stages`, this is the last step of the
            process, and may be None.
        sensitive_features: Each row's group, as one column or several, of any type. The report shows how many rows have
            a missing group, and leaves them out of the comparisons that need the missing value.
        group_probabilities: Each row's probability of being in each group, for when the groups are estimated by a
            method such as BISG (Bayesian Improved Surname Geocoding). Give one column for each group, or a single
            column to compare one group with everyone else. The rates are then estimated in two ways, by regression and
            by weighted counts. The verdict relies on neither estimate, unless `assume` is given. If you know the groups
            of some rows, give them as `sensitive_features`, with missing values for the other rows. The known groups
            correct the estimate, and `assume` is then not needed.
        constraint: The fairness metric, which decides the rates that the gap, the ratio and the verdict compare. It is
            `"demographic_parity"`, `"equal_opportunity"`, `"false_positive_rate_parity"`, `"equalized_odds"` or
            `"predictive_parity"`.
        max_gap: The largest gap allowed. The gap is the highest group's rate minus the lowest group's.
        min_ratio: The smallest ratio allowed. The ratio is the lowest group's rate divided by the highest group's.
        min_rate: The lowest rate allowed for any group. If you give none of `max_gap`, `min_ratio`, `min_rate` and
            `rule`, there is no verdict.
        confidence: The confidence level of the intervals, and therefore of the verdict.
        pos_label: The favourable label. You can leave it out for 0/1, -1/1, true/false and yes/no labels. You must give
            it if the column's name, such as `rejected`, suggests that 1 is unfavourable.
        sample_weight: A weight for each row. With unequal weights, the intervals are approximate and are based on the
            effective sample size.
        counts: How many people each row stands for. The results are the same as if each row were repeated that many
            times. With `person_id`, the count is the number of decisions about that person.
        threshold: The threshold that turns the scores in `y_pred` into decisions. With `"median"`, a score is
            favourable if it is strictly above the median of all rows, or strictly below it if low scores are
            favourable.
        favorable_side: `"high"` if a score at or above `threshold` is the favourable decision, or `"low"` if a score
            below it is. You must give it if the choice changes the verdict and cannot be inferred from `y_true`.
        reference: The group whose rate is the denominator of each impact ratio. By default, it is the group with the
            highest rate. With several sensitive columns, give a mapping from each column's name to the group's value.
            This setting does not change the gap, the ratio or the verdict.
        crossed: With several sensitive columns, whether the verdict covers their intersection as well as each column.
            The report shows both in either case.
        min_group_size: The smallest group to compare, as a number of rows, or as a share of all rows if it is below 1.
            Smaller groups are left out of the gap and the ratio. The report still shows them, and names them beside the
            verdict.
        control_group: Compare each group with this group only. A rate above the control group's does not count as a
            gap. With several sensitive columns, give a mapping from each column's name to the group's value.
        strata: One column or several, such as the department, within which to compare the groups. A group's rate is
            then the average of its rates within the strata, weighted by the strata's sizes.
        task: The kind of prediction: `"binary"`, `"multiclass"` or `"regression"`. With `"multiclass"`, the gap is the
            worst over all classes. With `"regression"`, it is the worst over all thresholds of a score, and `max_gap`
            is the only bound that you can give.
        indicators: The sensitive attributes that are stored as one 0/1 column for each group, as in
            `{"sex": ["male", "female"]}`. The columns must be in `sensitive_features`.
        group_labels: Names for groups that are stored as codes, as in `{1: "Male", 2: "Female"}`. With several
            sensitive columns, give a mapping from each column's name to such names. The other arguments must then refer
            to a group by its new name.
        assume: For use with `group_probabilities`. Give `"regression"` or `"weighted"` to accept the assumption behind
            that method of estimating the rates. The data cannot test the assumption. The gap, the ratio, their
            intervals and the verdict are then based on that method's estimate.
        person_id: The identifier of the person in each row, if a person may have several rows. The rates still count
            every row, but the intervals, the tests and the verdict treat people as the independent observations.
        rule: Set this to `"four-fifths"` to base the verdict on the test that US employment regulators describe,
            instead of a bound. The audit fails if a group's selection rate is under 0.8 times the highest rate and the
            difference is significant at the 5% level. It passes if no group's rate is under 0.8 times the highest. A
            pass does not show that a law is met.
        stages: The steps of a selection process, in order. Give a data frame or a mapping whose columns say who passed
            each step. Each step is audited among the people who reached it, and the whole process is audited too.
            `pos_label` may then be a mapping from each step's name to its favourable label.
        by: One column or several, such as the job group, by which to split the data. Each value gets a separate audit,
            and all the audits are in one report.
        scores: The scores on which the decisions were based. The audit then also compares the groups' *scoring rates*.
            A scoring rate is the share of a group that scores above the median.
        data: A data frame of any library, including lazy ones: polars, DuckDB, Ibis, PySpark or Dask. For each argument
            that has a value for every row, you then give a column's name or a list of names. A lazy data frame is
            counted by its own engine, and only the counts are fetched.

    Returns:
        The metrics and the verdict. Print the result, or use its `to_frame`, `to_dict`, `to_html` or `to_excel`. With
        `stages`, `by` or `scores`, the result is an `AuditInParts`, which holds an audit of each part.

    Raises:
        ValueError: If the input cannot be audited. The message names the cause and the fix.

    Examples:
        Three of ten women are hired, and five of ten men. This sample is too small for a conclusion:

        >>> from fairbound import audit
        >>> hired, sex = [1, 0, 1, 0], ["F", "F", "M", "M"]
        >>> result = audit(None, hired, sensitive_features=sex, counts=[3, 7, 5, 5], min_ratio=0.8)
        >>> round(result.ratio, 2), result.verdict
        (0.6, 'inconclusive')

        With the same rates and a hundred times as many people, the audit is conclusive:

        >>> audit(None, hired, sensitive_features=sex, counts=[300, 700, 500, 500], min_ratio=0.8)
        <AuditResult: Fail. The decisions break the bound (ratio at least 0.8), with 95% confidence.>
    """
    criterion = Criterion.of(
        constraint=constraint,
        max_gap=max_gap,
        min_ratio=min_ratio,
        min_rate=min_rate,
        crossed=crossed,
        min_group_size=min_group_size,
        control_group=control_group,
    )
    settings = AuditSettings(
        criterion,
        confidence,
        pos_label,
        threshold,
        favorable_side,
        reference,
        task=task,
        naming=GroupNames.of(indicators, group_labels),
        assume=assume,
        outcome=y_pred if isinstance(y_pred, str) else name_of(y_pred),
        rule=rule,
        has_score_column=scores is not None,
    )
    rows = AuditColumns(
        y_true, y_pred, sensitive_features, sample_weight, counts, None, strata, group_probabilities, person_id
    )
    rows = rows._replace(stages=stages, by=by, scores=scores)
    if data is None:
        return audit_rows(rows, settings)
    found = columns_of_data(data, rows._asdict(), settings.query(score=y_pred, weight=sample_weight))
    return audit_rows(AuditColumns(**found.columns), settings).noting(found.notes)


def audit_rows(rows: AuditColumns, settings: AuditSettings) -> AuditResult:
    """Audit the rows as a whole, or in parts if they have stages, scores or ``by``."""
    check_known_in_memory(rows.sensitive_features, rows.group_probabilities, *rows)
    blocks, settings = over_rows(AuditColumns, rows._asdict()), settings.under_rule()
    if rows.stages is None and rows.by is None and rows.scores is None:
        return AuditResult(summary_of(blocks, settings, rows.y_true))
    return AuditInParts(audit_parts(rows, blocks, settings))
