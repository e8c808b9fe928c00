"""The `compare` function: every model decides the same rows at the same rate, and each is audited."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from fairbound._audit import AuditColumns, AuditSettings, GroupNames, count_rows, summarise
from fairbound._base import argument, check_choice, check_share, listing
from fairbound._choosing.comparison import Comparison
from fairbound._choosing.models import favourable_of
from fairbound._choosing.outputs import Mask, ModelOutput, asked, of_rows, output_of
from fairbound._choosing.results import AuditedModel
from fairbound._data import (
    Coded,
    FitArguments,
    check_aligned,
    check_outcome_name,
    check_weights,
    factorize,
    factorize_named,
    n_rows,
    name_of,
    refuse_dask,
    refuse_missing,
    refuse_repeats,
    single_column,
    sorted_classes,
    survey_rows,
)
from fairbound._estimators import TableClassifier, is_training_data
from fairbound._rates import Criterion


def compare(
    models: Mapping[Any, Any],
    X: Any,
    y: Any,
    *,
    sensitive_features: Any = None,
    selection_rate: float | None = None,
    constraint: str = "demographic_parity",
    control_group: Any = None,
    min_group_size: float | None = None,
    min_rate: float | None = None,
    crossed: bool = True,
    strata: Any = None,
    group_probabilities: Any = None,
    confidence: float = 0.95,
    pos_label: Any = None,
    favorable_side: str | Mapping[Any, str] | None = None,
    sample_weight: Any = None,
    assume: str | None = None,
    person_id: Any = None,
    group_labels: Mapping[Any, Any] | None = None,
) -> Comparison:
    """Find out whether any alternative model is fairer than the model in use, and at what cost.

    The model in use is called the *incumbent*, and the alternatives are called *challengers*. The models are compared
    at the same selection rate. A challenger counts as fairer only if its advantage is statistically significant.

    Args:
        models: A mapping from names to models. Each model is a fitted classifier, or a column of scores or decisions.
            The first one is the incumbent.
        X: The features of a test set, which was not used to train or choose any of the models. Each model selects its
            own columns by name. `X` may be None if every model is a column of scores or decisions. If these are a
            fairbound model's own training rows, the comparison gives no finding.
        y: The true labels of the test set.
        sensitive_features: Each row's group. A row whose group is missing counts in every metric except the gaps and
            the ratios.
        selection_rate: The share of all rows that each model selects by score, as closely as tied scores allow. By
            default, it is the selection rate of the first model that gives decisions and not only scores. A column of
            decisions is never changed.
        constraint: The fairness metric, which decides the rates that the gaps and ratios compare, as for `audit`.
        control_group: Compare each group with this group only. A rate above the control group's does not count as a
            gap. With several sensitive columns, give a mapping from each column's name to the group's value.
        min_group_size: The smallest group to compare, as a number of rows, or as a share of all rows if it is below 1.
            Smaller groups are shown, but are left out of the gaps and the ratios.
        min_rate: The lowest rate allowed for any group. The report names any model that gives a group a lower rate on
            these rows.
        crossed: With several sensitive columns, whether to compare their intersection as well as each column.
        strata: One column or several, such as the department, within which to compare the groups.
        group_probabilities: Each row's probability of being in each group, if the groups are estimated. Give one column
            for each group. You can also give the true groups of some rows as `sensitive_features`, with missing values
            for the other rows.
        confidence: The confidence level of the intervals. The intervals for the differences between models hold for all
            the challengers simultaneously.
        pos_label: The favourable label. By default, it is the favourable label of a fairbound model if you give one,
            and otherwise 1, true or yes.
        favorable_side: Whether `"high"` or `"low"` values are favourable in the models that are columns. You can also
            give a mapping from each such model's name to its side. By default, high values are favourable, but an error
            is raised if a column's high values go with the unfavourable label in `y`.
        sample_weight: A weight for each row. With unequal weights there are no intervals, and therefore no finding.
        assume: For use with `group_probabilities`. Give `"regression"` or `"weighted"` to accept the assumption behind
            that method of estimating the rates. The data cannot test the assumption. Without `assume`, a finding must
            hold for every assignment of people to groups that agrees with the probabilities.
        person_id: The identifier of the person in each row, if a person may have several rows. The intervals then treat
            people as the independent observations. If `X` shows signs of repeated people, you must give either the
            identifiers, or False to state that the rows are independent.
        group_labels: Names for groups that are stored as codes, as for `audit`.

    Returns:
        The metrics and findings. Print the result, or use its `to_dict`, `to_html` or `to_excel`.

    Raises:
        ValueError: If the input cannot be compared. The message names the cause and the fix.

    Examples:
        >>> from sklearn.linear_model import LogisticRegression
        >>> from fairbound import FairClassifier, compare, datasets
        >>> data = datasets.make_preference(n_samples=1000)
        >>> X, y, group = data.X, data.y, data.sensitive_features
        >>> models = {
        ...     "in use": LogisticRegression().fit(X, y),
        ...     "bounded": FairClassifier(max_gap=0.2).fit(X, y, sensitive_features=group),
        ... }
        >>> new = datasets.make_preference(random_state=1)
        >>> compare(models, new.X, new.y, sensitive_features=new.sensitive_features).fairer
        ['bounded']
    """
    if not isinstance(models, Mapping) or len(set(map(str, models))) < max(len(models), 2):
        raise ValueError("models must map two or more different names to models, as in {'old': a, 'new': b}.")
    if group_labels and sensitive_features is None:
        raise ValueError("group_labels names the codes of sensitive_features. Give those, or leave it out.")
    if y is None or (sensitive_features is None and group_probabilities is None):
        raise ValueError("compare needs y, and sensitive_features or else group_probabilities.")
    criterion = Criterion.of(
        constraint=constraint,
        min_rate=min_rate,
        crossed=crossed,
        min_group_size=min_group_size,
        control_group=control_group,
    )
    settings = AuditSettings(criterion, confidence, pos_label, assume=assume)
    rows = AuditColumns(
        y,
        None,
        sensitive_features,
        sample_weight,
        strata=strata,
        group_probabilities=group_probabilities,
        person_id=person_id,
    )
    refuse_dask("compare", models, X, *rows)
    check_aligned(
        X=X, **{"y" if name == "y_true" else name: own for name, own in rows._asdict().items()}, models=models
    )
    if X is not None and person_id is None:
        about = FitArguments(X, y, sensitive_features, group_probabilities=group_probabilities)
        refuse_repeats(survey_rows(about, n_rows(X)).repeats_in(X))
    answers = {str(name): asked(value, X, sensitive_features) for name, value in models.items()}
    given = FitArguments(X, y, sensitive_features, sample_weight, None, strata, group_probabilities)
    for name, model in models.items():
        if isinstance(model, TableClassifier) and is_training_data(model.fitted_, given):
            answers[str(name)] = replace(answers[str(name)], trained_here=True)
    rows = rows._replace(sensitive_features=GroupNames.of(labels=group_labels).of_rows(sensitive_features))
    return compare_rows(answers, rows, settings, selection_rate, favorable_side)


def compare_rows(
    answers: Mapping[str, Any], rows: AuditColumns, settings: AuditSettings, rate: float | None, side: Any
) -> Comparison:
    """``answers`` are columns, or models that have been `asked`, for all the rows, also those left out."""
    truth = factorize_named(single_column(rows.y_true, "y"), "y")
    size = len(truth.codes)
    weight = check_weights(rows.sample_weight, size)
    kept = np.ones(size, bool) if rows.left_out is None else factorize(rows.left_out).codes < 0
    truth, weight = truth.only(kept), weight[kept]
    labels = _labels(truth, name_of(rows.y_true), settings.pos_label, answers)
    good, sides = truth.codes == truth.values.index(labels[1]), _sides(side, answers)
    outputs = {
        name: output_of(name, of_rows(name, value, kept, "y", size), sides.get(name), labels, good)
        for name, value in answers.items()
    }
    decided = _decided(outputs, rate, weight)
    named = survey_rows(FitArguments(None, None, person_id=rows.person_id), size, rows_name="y")
    person = named.details.only(kept).person
    first, aucs = next(iter(decided.values())), {name: own.auc(good, weight) for name, own in outputs.items()}

    y_true = np.zeros(size, np.int8)
    y_true[kept] = good
    masks = [each for own in decided.values() for each in (own, own & first)]
    found = count_rows(rows._replace(y_true=y_true), AuditSettings(assume=settings.assume), masks)
    counts = dict(zip(decided, zip(found[::2], found[1::2], strict=True), strict=True))
    vacuous = replace(settings, criterion=settings.criterion.updated(max_gap=1), pos_label=None, presumed_missing={})

    def reading(missing: Mapping[str, list[str]]) -> Comparison:
        entries = {
            name: AuditedModel(
                outputs[name],
                decided[name],
                aucs[name],
                summarise(own.with_unknown(missing), vacuous),
                both.with_unknown(missing),
            )
            for name, (own, both) in counts.items()
        }
        return Comparison(entries, good, person, labels[1], replace(settings, presumed_missing=missing), rate)

    result = reading(settings.presumed_missing)
    words = [word for own in settings.presumed_missing.values() for word in own]
    if words and result.fairer and not set(result.fairer) <= set(reading({}).fairer):
        raise ValueError(
            f"{listing(words)} could mean an unknown group or a group of its own, and that decides which models are "
            "fairer. Say which, with --missing COLUMN=WORD or --not-missing COLUMN=WORD."
        )
    return result


def _labels(truth: Coded, name: str | None, pos_label: Any, answers: Mapping[str, Any]) -> list[Any]:
    """The unfavourable label and the favourable one."""
    refuse_missing("y", np.count_nonzero(truth.codes < 0))
    if len(truth.values) != 2:
        raise ValueError(
            f"The true labels must be two, but the {len(truth.codes):,} rows hold {listing(truth.values) or 'none'}. "
            "Give rows of a favourable and an unfavourable label."
        )
    classes = sorted_classes(truth.values)
    own = [each.towards for each in answers.values() if isinstance(each, ModelOutput) and each.guaranteed]
    trained = next((label for label in own if label in classes), None)
    if pos_label is None and trained is None:
        check_outcome_name(name, classes)
    wanted = favourable_of(classes, pos_label, trained)
    return sorted(classes, key=lambda label: label == wanted)


def _sides(side: Any, answers: Mapping[str, Any]) -> dict[str, Any]:
    if isinstance(side, Mapping):
        for name in side:
            check_choice(f"model in {argument('favorable_side')}", str(name), list(answers))
        return {str(name): own for name, own in side.items()}
    columns = [name for name, value in answers.items() if not isinstance(value, ModelOutput)]
    return dict.fromkeys(columns or answers, side)


def _decided(outputs: Mapping[str, ModelOutput], rate: float | None, weight: Any) -> dict[str, Mask]:
    if not weight.any():
        raise ValueError(f"Every {argument('sample_weight')} is zero. Give some rows a positive weight.")
    leader = None
    if rate is not None:
        check_share("selection_rate", rate, ends=False)
    elif (leader := next((own for own in outputs.values() if own.own is not None), None)) is None:
        raise ValueError(
            f"Scores need a threshold to become decisions. Give {argument('selection_rate')}, the share of the rows "
            "to select."
        )
    else:
        rate = float(np.average(leader.decisions(None, weight), weights=weight))
    return {name: own.decisions(None if own is leader else rate, weight) for name, own in outputs.items()}
