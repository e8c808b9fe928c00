"""The report on a fitted model."""

from typing import Any

from sklearn.utils.validation import check_is_fitted

from fairbound._audit.metrics import disparity
from fairbound._data import FitArguments
from fairbound._estimators import FairClassifier, FairRegressor
from fairbound._preference import PreferenceClassifier, preference_report
from fairbound._render import (
    Report,
)
from fairbound._report.frontier_result import Frontier
from fairbound._report.outputs.document import post_processed_report
from fairbound._report.presentation.model import describe
from fairbound._report.presentation.schema import model_json
from fairbound._report.summary import summarise
from fairbound._report.terms import Terms
from fairbound._reporting import (
    with_diagnostics,
)


def report(
    model: FairClassifier | FairRegressor | PreferenceClassifier,
    X: Any = None,
    y: Any = None,
    *,
    sensitive_features: Any = None,
    sample_weight: Any = None,
    frontier: Frontier | None = None,
    gain: Any = None,
    strata: Any = None,
    group_probabilities: Any = None,
    person_id: Any = None,
) -> Report:
    """Describe a fitted model for the person who must approve it.

    The report opens with the finding and the verdict. It shows each group's rate under this model, under the
    unconstrained model, and under a model that gives everyone the same decision. It also gives the AUC and the
    calibration, who gains and who loses, the alternatives that were tried, and exactly what is guaranteed. Later
    sections describe the data and any exclusions, the features and any leakage, the settings, and the call that repeats
    the training.

    With several classes, the report gives each group's share of each class. For a regressor, it gives each group's mean
    prediction. In both cases it gives the gaps and the error, and shows every result with and without the bound.

    Args:
        model: A fitted `FairClassifier`, `FairRegressor` or `PreferenceClassifier`. The report on a
            `PreferenceClassifier` gives the matrix of benefits, and says whether any group would be better off with
            another group's classifier. That report takes only `X`, `y`, `sensitive_features` and `person_id`.
        X: The features of a test set, whose rows were not given to `fit`. The test set is reported separately, with
            exact intervals. It is also used for the AUC, the calibration and the check for leakage.
        y: The true labels of the test set.
        sensitive_features: Each test row's group. Leave it out if the model's `sensitive_columns` are in `X`.
        sample_weight: A weight for each test row. With unequal weights, the intervals are approximate.
        frontier: A result of `frontier`, to show in the report with this model marked on it. The frontier must use the
            same constraint as the model, and compare the groups in the same way.
        gain: The profit from selecting each test row, if the model was trained with `gain`.
        strata: Each test row's stratum, if the model was trained with `strata`.
        group_probabilities: Each test row's probability of being in each group. The intervals are then approximate. You
            can also give the true groups of some rows as `sensitive_features`, with missing values for the other rows.
        person_id: The identifier of the person in each test row, if a person may have several rows. Give False to state
            that the rows are independent.

    Returns:
        The report. Print it, show it in a notebook, or use its `to_dict`, `to_html` or `to_excel`.

    Examples:
        >>> from fairbound import FairClassifier, datasets, report
        >>> toy = datasets.make_toy()
        >>> X, y, group = toy.X, toy.y, toy.sensitive_features
        >>> model = FairClassifier(max_gap=0.1).fit(X, y, sensitive_features=group)
        >>> new = datasets.make_toy(200, random_state=1)
        >>> result = report(model, new.X, new.y, sensitive_features=new.sensitive_features)
        >>> result
        <Report: Bound met. The model meets the bound (gap at most 0.1) on its 600 training rows, ...>

        The test set is too small to show whether the bound holds in the wider population:

        >>> result.to_dict()["held_out_verdict"]
        'inconclusive'
    """
    held_out = FitArguments(X, y, sensitive_features, sample_weight, gain, strata, group_probabilities, person_id)
    given = held_out if any(part is not None for part in held_out) else None
    if given and (X is None or y is None):
        raise ValueError("To report on test rows, give both X and y. Otherwise give the model alone.")
    if not isinstance(model, FairClassifier | FairRegressor | PreferenceClassifier):
        raise ValueError(
            f"report needs a fitted FairClassifier or FairRegressor, but got {type(model).__name__}. Of a Pipeline "
            "or a search, give the FairClassifier inside it. For any other model, give its decisions to audit."
        )
    check_is_fitted(model)
    if isinstance(model, PreferenceClassifier):
        if any(each is not None for each in (sample_weight, frontier, gain, strata, group_probabilities)):
            raise ValueError(
                "The report on a PreferenceClassifier takes no sample_weight or frontier, and no gain, strata or "
                "group_probabilities. Leave it out."
            )
        return preference_report(model.fitted_, given)
    if isinstance(model, FairRegressor) or not model.fitted_.population.is_binary:
        if frontier is not None:
            raise ValueError("A frontier is for models with two classes. Leave it out.")
        return post_processed_report(model, given)
    guarantee = model.guarantee_
    if frontier is not None and not isinstance(frontier, Frontier):
        raise ValueError(f"frontier must be a result of fairbound.frontier, but got {frontier!r:.80}.")
    if frontier is not None and frontier.constraint != guarantee.constraint:
        raise ValueError(
            f"The frontier is for {frontier.constraint!r} but the model is for {guarantee.constraint!r}. "
            "Compute the frontier with the model's constraint."
        )
    if frontier is not None and frontier.terms != Terms.of(guarantee.criterion, guarantee.counted):
        raise ValueError(
            "The frontier does not compare the groups as the model does. Compute it with the model's control_group, "
            "strata, group_probabilities and assume."
        )
    summary = summarise(model, given, frontier)
    finished = with_diagnostics(model_json(summary), describe(summary), summary.diagnostics)
    return Report(*finished, disparity.group_records(summary.main_split[0].model))
