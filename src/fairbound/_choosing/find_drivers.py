"""The `drivers` function: which features carry a disparity, and which stand in for the group."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np

from fairbound._audit import GroupNames, in_order
from fairbound._base import argument, listing
from fairbound._choosing.attribution import Driver, Drivers, GroupDrivers, exact_means, sampled_parts
from fairbound._choosing.diagnostics import diagnose_drivers
from fairbound._choosing.models import (
    classes_of,
    deciding_part,
    favourable_of,
    guarantee_of,
    is_model,
    own_columns,
    score_method,
    scores_of,
)
from fairbound._choosing.presentation.drivers import describe
from fairbound._choosing.presentation.schema import drivers_json, drivers_records
from fairbound._choosing.proxy_strength import proxy_aucs
from fairbound._data import (
    FitArguments,
    Groups,
    check_aligned,
    check_groups,
    check_length,
    check_table,
    code_groups,
    column_names,
    refuse_dask,
    survey_rows,
)
from fairbound._estimators import TableEstimator, seed_of
from fairbound._estimators.problem import SMALL_GROUP
from fairbound._preference import GroupwiseClassifier
from fairbound._rates import Criterion, share_of
from fairbound._render import (
    Report,
)
from fairbound._reporting import Diagnostic, advisory, checks, with_diagnostics

_MOST_FEATURES = 1000  # sampling costs the square of the columns, and no reader gets through more


def drivers(
    model: Any,
    X: Any,
    *,
    sensitive_features: Any = None,
    control_group: Any = None,
    min_group_size: float | None = None,
    pos_label: Any = None,
    random_state: Any = 0,
    strata: None = None,
    group_probabilities: None = None,
    person_id: Any = None,
    group_labels: Mapping[Any, Any] | None = None,
) -> Report:
    """Find out which features account for the differences in a model's scores between groups.

    The result shows how much each feature contributes to the difference between the groups' mean scores. It also shows
    how well each feature predicts the group, and so whether the feature is a *proxy* for the group.

    The contributions are exact for linear models, `Boosted`, LightGBM and XGBoost. For any other classifier or Pipeline
    they are estimated by sampling, and the result says so.

    Args:
        model: A fitted binary classifier that gives scores or probabilities. A model that has a separate classifier or
            threshold for each group, such as `PreferenceClassifier`, raises an error.
        X: The features, which must be in memory. The model selects its own columns by name, and may have up to 1,000.
        sensitive_features: Each row's group. With several columns, each combination of values is a group. Rows whose
            group is missing are left out.
        control_group: The group that the others are compared with. By default, it is the group with the highest mean
            score.
        min_group_size: The smallest group to compare, as a number of rows, or as a share of all rows if it is below 1.
            Smaller groups are left out, and the report names them.
        pos_label: The favourable label. By default, it is the favourable label of a fairbound model if you give one,
            and otherwise 1, true or yes.
        random_state: The seed for the sampling, and for splitting the rows in half to test each feature as a proxy.
        strata: This is not supported, and raises an error. To study one stratum, give only its rows.
        group_probabilities: This is not supported, and raises an error. Assigning each person to their most probable
            group would understate every difference.
        person_id: The identifier of the person in each row, if a person may have several rows. The test for proxies
            then learns from some people and is evaluated on others, so that a feature cannot look like a proxy merely
            because it identifies individuals.
        group_labels: Names for groups that are stored as codes, as for `audit`.

    Returns:
        A report that lists the features for each group, starting with the largest contribution. Print it, or use its
        `to_dict`, `to_html` or `to_excel`.

    Raises:
        ValueError: If the model has no score, or the input cannot be read. The message names the cause and the fix.

    Examples:
        >>> from sklearn.linear_model import LogisticRegression
        >>> from fairbound import datasets, drivers
        >>> data = datasets.make_preference(n_samples=1000)
        >>> X, y, group = data.X, data.y, data.sensitive_features
        >>> found = drivers(LogisticRegression().fit(X, y), X, sensitive_features=group).to_dict()
        >>> lowest = found["groups"][0]
        >>> found["method"], lowest["group"], found["reference"]
        ('exact', '0', '1')
        >>> [(each["feature"], each["share"] > 0.5) for each in lowest["features"]]
        [('x1', True), ('x0', False)]
    """
    if isinstance(model, TableEstimator) and hasattr(model, "fitted_"):
        model.fitted_.population.check_binary("drivers")
    if not is_model(model) or not score_method(model):
        raise ValueError(f"drivers takes a fitted classifier with scores first, and not a {type(model).__name__}.")
    if hasattr(deciding_part(model), "thresholds_"):
        raise ValueError(
            "With a threshold for each group, the score depends on the group. Give a model that does not use the group."
        )
    if isinstance(deciding_part(model), GroupwiseClassifier):
        raise ValueError(
            "A preference model's score depends on the group itself. Give a model that does not use the group."
        )
    if strata is not None:
        raise ValueError("drivers does not compare within strata. Give the rows of one stratum at a time.")
    if group_probabilities is not None:
        raise ValueError(
            f"drivers needs true groups, and takes no {argument('group_probabilities')}. Give rows whose group is "
            "known."
        )
    if sensitive_features is None:
        raise ValueError(f"drivers needs each row's group. Give {argument('sensitive_features')}.")
    refuse_dask("drivers", X, sensitive_features, person_id)
    check_aligned(X=X, sensitive_features=sensitive_features, person_id=person_id)
    towards = favourable_of(classes_of(model), pos_label, getattr(deciding_part(model), "favourable_", None))
    X, rng = check_table(own_columns(model, X)), np.random.default_rng(seed_of(random_state))
    if X.shape[1] > _MOST_FEATURES:
        raise ValueError(f"The model has {X.shape[1]:,} features, and drivers takes up to {_MOST_FEATURES:,}.")
    names = column_names(X) or tuple(getattr(model, "feature_names_in_", (f"x{at}" for at in range(X.shape[1]))))
    named = GroupNames.of(labels=group_labels).of_rows(sensitive_features)
    groups, group, control, diagnostics = _compared(named, X.shape[0], control_group, min_group_size)
    diagnostics += diagnose_drivers(guarantee_of(model), has_control=control is not None)
    sizes, score = np.bincount(group + 1)[1:], partial(scores_of, model, towards=towards)
    if exact := exact_means(model, X, group, towards):
        means, scale = exact[0].sum(axis=1), exact[1]
    else:
        means = np.bincount(group + 1, score(X))[1:] / sizes
        scale = "probability" if score_method(model) == "predict_proba" else "score"
    if not np.isfinite(means).all():
        raise ValueError("Some rows have no finite score. Check them for values far outside the training range.")
    base = int(means.argmax()) if control is None else control
    person = survey_rows(FitArguments(X, None, person_id=person_id), len(group)).details.person
    aucs, found = proxy_aucs(X, names, group, person, base, rng), []
    for at in np.argsort(means, kind="stable"):
        difference, features = float(means[at] - means[base]), []
        if at != base:
            rows = np.flatnonzero(group == at), np.flatnonzero(group == base)
            parts, errors = (
                ((exact[0][at] - exact[0][base])[:-1], np.full(len(names), np.nan))
                if exact
                else sampled_parts(score, X, rows, difference, rng)
            )
            shares = share_of(parts * np.sign(difference), abs(difference))
            metrics = np.column_stack([parts, errors, shares, aucs[at]]).tolist()
            features = [Driver(names[own], *metrics[own]) for own in np.argsort(-np.abs(parts), kind="stable")]
        found.append(GroupDrivers(groups.names[at], int(sizes[at]), float(means[at]), difference, features))
    result = Drivers(found, groups.names[base], groups.columns, towards, scale, exact=bool(exact))
    return Report(*with_diagnostics(drivers_json(result), describe(result), diagnostics), drivers_records(result))


def _compared(
    given: Any, n_rows: int, control: Any, least: float | None
) -> tuple[Groups, Any, int | None, list[Diagnostic]]:
    """The groups that are compared, each row's or -1, the control's position, and who is left out."""
    every, group = code_groups(given)
    check_length("sensitive_features", len(group), "X", n_rows)
    known, places = in_order(every, every.columns)
    check_groups(known)
    if len(known) < 2:
        raise ValueError(f"There are fewer than two groups ({listing(known.names)}). Give rows of at least two.")
    criterion = Criterion.of(min_group_size=least, control_group=control).resolve(
        every, np.bincount(group).astype(float)
    )
    names = criterion.cells(every).comparisons[0].names
    kept = known.only(at for at, name in enumerate(known.names) if name in names)
    diagnostics = list(checks.groups_without_rows(every, crossed=True))
    if unknown := int(np.count_nonzero(places[group] < 0)):
        diagnostics.append(advisory("unknown_groups_left_out", rows=unknown, total=n_rows))
    if small := [name for name in known.names if name not in names]:
        diagnostics.append(advisory("small_groups_left_out", groups=small))
    group = kept.locate(every)[group]
    if tiny := [name for name, size in zip(kept.names, np.bincount(group + 1)[1:], strict=True) if size < SMALL_GROUP]:
        diagnostics.append(advisory("few_rows", groups=tiny, limit=SMALL_GROUP))
    chosen = dict(criterion.control)
    return kept, group, kept.values.index(tuple(map(chosen.get, kept.columns))) if chosen else None, diagnostics
