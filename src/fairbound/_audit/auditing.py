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
    """Measure how any model's decisions differ between groups, with exact intervals and a verdict.

    The intervals are only approximate for estimated groups, for unequal weights, and if people have several rows.
    Any column may be a Dask array, series or frame, and is then counted where it is. For a database, see `data`.

    Args:
        y_true: The true labels. They may be None for demographic parity.
        y_pred: The decisions, or scores if `threshold` is given. With `stages` it is the last step, and may be None.
        sensitive_features: Each row's group: one column or several, of any type. Rows whose group is missing
            are counted and shown, and enter no gap.
        group_probabilities: Each row's chance of being in each group, as BISG gives it: a column a group, or one
            column for one group against the rest. The rates are then estimated both by regression and by weighted
            counts. The verdict relies on neither, unless `assume` is given. If some rows' groups are known, give those
            as `sensitive_features`, missing elsewhere. They correct the estimate, and `assume` is not needed.
        constraint: Which rates the gap, the ratio and the verdict are about: `"demographic_parity"`,
            `"equal_opportunity"`, `"false_positive_rate_parity"`, `"equalized_odds"` or `"predictive_parity"`.
        max_gap: The most that the highest rate may exceed the lowest by.
        min_ratio: The least that the lowest rate over the highest may be.
        min_rate: A floor under every group's rate. With none of these three bounds there is no verdict.
        confidence: The level of the intervals, and so of the verdict.
        pos_label: The favourable label. It may be left out for 0/1, -1/1, true/false and yes/no labels, unless
            the column's name, such as `rejected`, says that 1 is the harm.
        sample_weight: A weight for each row. Unequal weights give approximate intervals, by effective sample size.
        counts: How many people each row stands for. Every result equals that of the expanded data. With
            `person_id`, it is the number of decisions about that person.
        threshold: Read `y_pred` as scores, with this threshold. With `"median"`, a score strictly above the median
            of all rows is favourable, or on the low side one strictly below it.
        favorable_side: `"high"` if a score at or above `threshold` is the favourable decision, `"low"` if one
            below it is. It is needed whenever it changes the verdict and `y_true` does not show it.
        reference: The group that impact ratios are taken against, instead of the highest. For several
            columns, a mapping from column name to value. It changes neither gap, ratio nor verdict.
        crossed: With several sensitive columns, whether the verdict is about their intersection as well as about
            each column. Both are shown either way.
        min_group_size: A number of rows, or a share of all rows below 1. Smaller groups are shown and named
            beside the verdict, but enter no gap.
        control_group: Hold each group against this one alone, and count only a shortfall. For several columns, a
            mapping from each column's name to its value.
        strata: One column or several, such as the department. A group's rate is then the mean of its rates within
            strata, weighted by the strata's sizes.
        task: `"binary"`; `"multiclass"` for the worst gap over classes; or `"regression"` for the worst gap over all
            thresholds of a score, which takes only `max_gap` as a bound.
        indicators: Attributes that come as one 0/1 column a group, as in `{"sex": ["male", "female"]}`. The
            columns are those of `sensitive_features`.
        group_labels: Names for coded groups, as in `{1: "Male", 2: "Female"}`; for several columns, a mapping from
            column name to such names. Other arguments then name a group by its label.
        assume: With `group_probabilities`, `"regression"` or `"weighted"` accepts that estimator's assumption, which
            the data cannot test. The gap, the ratio, their intervals and the verdict then follow its estimate.
        person_id: Each row's person, if a person may have several rows. The rates still count every row, but the
            intervals, the tests and the verdict take people as the independent units.
        rule: `"four-fifths"` gives the verdict by the test that US employment regulators describe, in place of a bound.
            It fails if a group's rate is under 0.8 of the highest, and the difference is significant at 5%. It passes
            if no group is under 0.8.
        stages: The steps of a selection process, in order: a data frame or a mapping, whose columns say who passed
            each step. Each step is audited among those who reached it, and so is the whole process. `pos_label` may
            map each step's name to its own label.
        by: One column or several, such as the job group. Each value gets a separate audit, in one report.
        scores: The scores behind the decisions. The share of each group that scores above the median, which is called
            the scoring rate, is audited too.
        data: A data frame of any library, lazy ones included: polars, DuckDB, Ibis, PySpark or Dask. Each argument
            that has a value for every row is then a column's name, or a list of names. A lazy frame is counted by its
            own engine, and only the counts are fetched.

    Returns:
        The metrics and the verdict. Print the result, or use its `to_frame`, `to_dict`, `to_html` or `to_excel`. With
        `stages`, `by` or `scores`, the result holds an audit of each part.

    Raises:
        ValueError: If the input cannot be audited. The message names the cause and the fix.

    Examples:
        Three of ten women are hired, and five of ten men. So few rows settle nothing:

        >>> from fairbound import audit
        >>> hired, sex = [1, 0, 1, 0], ["F", "F", "M", "M"]
        >>> result = audit(None, hired, sensitive_features=sex, counts=[3, 7, 5, 5], min_ratio=0.8)
        >>> round(result.ratio, 2), result.verdict
        (0.6, 'inconclusive')

        The same rates among a hundred times as many do:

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
