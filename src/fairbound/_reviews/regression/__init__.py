"""The `regress` function: differences between groups, before and after controls."""

from collections.abc import Mapping, Sequence
from numbers import Number
from typing import Any

import numpy as np

from fairbound._audit import AuditColumns, AuditSettings, GroupNames
from fairbound._base import argument, calling, check_choice, listing
from fairbound._data import (
    FEW_VALUES,
    conventional_favourable,
    factorize_named,
    find_repeats,
    name_of,
    refuse_dask,
    refuse_repeats,
    single_column,
    take,
)
from fairbound._rates import Criterion
from fairbound._reporting import sentences, written_call
from fairbound._reviews.people import People, people_of
from fairbound._reviews.regression.codes import checked_against, with_codes_as_categories
from fairbound._reviews.regression.diagnostics import diagnose
from fairbound._reviews.regression.differences import regression_of
from fairbound._reviews.regression.findings import RegressionFindings, Scale
from fairbound._reviews.regression.result import RegressionResult

_CODES = range(-1, 10)  # a column with no other values may hold the codes of several outcomes


def regress(
    y: Any,
    *,
    sensitive_features: Any,
    controls: Any,
    reference: Any = None,
    log: bool = False,
    pos_label: Any = None,
    favorable_side: str | None = None,
    task: str | None = None,
    confidence: float = 0.95,
    counts: Any = None,
    sample_weight: Any = None,
    person_id: Any = None,
    crossed: bool = True,
    min_group_size: float | None = None,
    indicators: Mapping[str, Sequence[str]] | None = None,
    group_labels: Mapping[Any, Any] | None = None,
) -> RegressionResult:
    """Measure how an amount or a decision differs between groups, before and after controlling for other columns.

    An amount, such as pay or an interest rate, is modelled by least squares. A decision, such as an approval, is
    modelled by logistic regression. The confidence intervals use robust standard errors.

    Args:
        y: The amounts, or the decisions.
        sensitive_features: Each row's group. With several columns, there is one regression for each column and one for
            their intersection. A row whose group is missing is left out of the regressions that need the missing value.
        controls: The columns to control for, as a data frame or a mapping. Text and categorical columns are treated as
            categories. Any column may have missing values.
        reference: The group that the others are compared with. By default, it is the largest group. With several
            sensitive columns, give a mapping from each column's name to the group's value.
        log: Whether to model the logarithm of the amount. The report then gives the differences as percentages.
        pos_label: The favourable decision. You can leave it out for 0/1, -1/1, true/false and yes/no labels.
        favorable_side: Whether `"high"` or `"low"` amounts are better for a person. If you give it, the report's
            finding names the group that is worst off. Otherwise the finding names the largest differences.
        task: `"regression"` for an amount, or `"binary"` for a decision. You must give it if `y` holds only whole
            numbers below 10, because those could be either ratings or codes.
        confidence: The confidence level of the intervals.
        counts: How many people each row stands for. The results are the same as if each row were repeated that many
            times.
        sample_weight: A weight for each row, as in a survey.
        person_id: The identifier of the person in each row, if a person may have several rows. The standard errors are
            then clustered by person. If the controls show signs of repeated people, you must give either the
            identifiers, or False to state that the rows are independent.
        crossed: With several sensitive columns, whether their intersection is compared too.
        min_group_size: The smallest group to compare, as a number of rows, or as a share of all rows if it is below 1.
            Smaller groups are left out, and the report names them.
        indicators: The sensitive attributes that are stored as one 0/1 column for each group, as for `audit`.
        group_labels: Names for groups that are stored as codes, as for `audit`.

    Returns:
        Each group's difference from the reference group, before (raw) and after (adjusted) controlling for the other
        columns. The result also says how much of the raw difference each control explains.

    Raises:
        ValueError: If an adjusted difference cannot be estimated for any group, or the input cannot be read. The
            message names the cause.

    Examples:
        Women earn 5.3 less on average, and 2.0 less than men of the same grade:

        >>> from fairbound import regress
        >>> pay, sex, grade = [30, 32, 41, 33, 44, 42], list("FFFMMM"), list("aababb")
        >>> result = regress(pay, sensitive_features=sex, controls={"grade": grade}, reference="M")
        >>> result.to_frame()[["group", "raw", "adjusted"]].round(1)
          group  raw  adjusted
        0     F -5.3      -2.0
    """
    refuse_dask("regress", y)
    stated = task_of(task, is_amount=log or favorable_side is not None, is_decision=pos_label is not None)
    values = factorize_named(single_column(y, "y"), "y").values
    if (text := next((each for each in values if isinstance(each, str)), None)) and (
        stated == "regression" or len(values) > FEW_VALUES
    ):
        raise ValueError(f"y holds text, such as {text!r}. Convert the amounts to numbers first.")
    settings = AuditSettings(
        Criterion.of(crossed=crossed, min_group_size=min_group_size),
        confidence,
        pos_label,
        favorable_side=favorable_side,
        reference=reference,
        task=stated or task_by_values(values),
        naming=GroupNames.of(indicators, group_labels),
        outcome=name_of(y),
    )
    rows = AuditColumns(None, y, sensitive_features, sample_weight, counts, person_id=person_id)
    with calling(y_pred="y"):
        return regress_rows(rows, controls, settings, log=log)


def task_of(task: str | None, *, is_amount: bool, is_decision: bool) -> str | None:
    """The task that the user's arguments state or imply, if they do."""
    check_choice("task", task, (None, "binary", "regression"))
    is_amount, is_decision = is_amount or task == "regression", is_decision or task == "binary"
    if is_amount and is_decision:
        raise ValueError(
            f"{argument('log')} and {argument('favorable_side')} are for an amount, and {argument('pos_label')} is "
            "for a decision. Give only those that suit the outcome."
        )
    return "regression" if is_amount else "binary" if is_decision else None


def task_by_values(values: Sequence[Any]) -> str:
    """Whether an outcome with these distinct values is an amount or a decision."""
    if not all(isinstance(value, Number) for value in values) or conventional_favourable(values) is not None:
        return "binary"
    if all(isinstance(value, int) and value in _CODES for value in values):
        raise ValueError(
            f"The outcome holds only {listing(sorted(values))}. If these are amounts, such as ratings, give "
            f"{argument('task', 'regression')}. If they are codes of decisions, name the favourable one with "
            f"{argument('pos_label')}."
        )
    return "regression"


def regress_rows(rows: AuditColumns, controls: Any, settings: AuditSettings, *, log: bool) -> RegressionResult:
    people = people_of(rows, controls, settings, "controls")
    if rows.person_id is None and rows.counts is None:
        refuse_repeats(find_repeats(controls, people.rows.surveyed.group))
    if log and (bad := np.count_nonzero(people.outcome <= 0)):
        raise ValueError(
            f"{argument('log')} needs amounts above 0, but {bad:,} rows have 0 or less. Leave those rows out, or "
            "compare the amounts themselves."
        )
    outcome = np.log(people.outcome) if log else people.outcome
    views = sorted(people.criterion.views(people.counts.groups), key=len)
    scale: Scale = "log_difference" if log else "difference" if settings.has_scores else "odds_ratio"

    def findings(own: People) -> RegressionFindings:
        regressions = [regression_of(own, outcome, own.view(columns)) for columns in views]
        return RegressionFindings(own, scale, regressions, diagnose(own, regressions))

    if not (found := findings(people)).tested:
        raise ValueError(" ".join(sentences(each for each in found.diagnostics if each.blocks_pass)))
    recoded, names = with_codes_as_categories(people)
    if names:
        found = checked_against(found, findings(recoded), names)
    given = {"controls": [each.name for each in people.controls], "reference": settings.reference, "log": log}
    return RegressionResult(found, written_call("regress", given))
