"""The margin, the forecast and certificates, on fresh samples from a known population."""

from dataclasses import replace

import numpy as np
import pytest
from several_outputs import class_gap, mean_gap, people, threshold_gap

from fairbound import FairClassifier, FairnessError, FairRegressor
from fairbound._data import FitArguments
from fairbound._estimators.outputs.certification import is_proven
from fairbound._estimators.outputs.training import outputs_of, rows_of

TASKS = {
    "classes": (FairClassifier, "max_gap", 0.1, 1, class_gap),
    "thresholds": (FairRegressor, "max_gap", 0.1, 2, threshold_gap),
    "means": (FairRegressor, "max_mean_gap", 15, 2, mean_gap),
}
POPULATION = people(200_000, seed=1000)


def fitted(task, n, seed, **settings):
    kind, name, bound, target, _ = TASKS[task]
    data = people(n, seed)
    return kind(**{name: bound} | settings).fit(data[0], data[target], sensitive_features=data[3])


def true_gap(task, model):
    return TASKS[task][4](model.predict(POPULATION[0]), POPULATION[3])


@pytest.mark.slow
@pytest.mark.parametrize("task", TASKS)
def test_supported_fits_keep_the_bound_about_nine_times_in_ten(task):
    models = [fitted(task, 4000, seed) for seed in range(60)]
    assert all(each.guarantee_.supported for each in models)
    assert np.mean([true_gap(task, each) <= TASKS[task][2] for each in models]) >= 0.8


@pytest.mark.parametrize("task", TASKS)
def test_a_certified_model_keeps_the_bound(task):
    model = fitted(task, 15_000, 0, confidence=0.95)
    assert model.guarantee_.scope == "population"
    assert not set(model.guarantee_.rows) & set(model.guarantee_.certificate.rows)
    assert TASKS[task][2] / 4 < true_gap(task, model) <= TASKS[task][2]


@pytest.mark.parametrize("task", TASKS)
def test_too_few_rows_give_no_certificate(task):
    with pytest.raises(FairnessError, match="No model could be certified"):
        fitted(task, 300, 0, confidence=0.99)


@pytest.mark.parametrize("task", TASKS)
def test_a_model_that_just_breaks_the_bound_seldom_passes_the_test(task):
    _, name, _, target, _ = TASKS[task]
    model = fitted(task, 15_000, 0, confidence=0.9)
    own, gap = model.fitted_, true_gap(task, model)

    def rows(seed, bound):
        data = people(3000, seed)
        population, checked = own.check_data(FitArguments(data[0], data[target], data[3], person_id=False))
        criterion = replace(own.guarantee.criterion, bound=replace(own.guarantee.bound, **{name: bound}))
        return rows_of(outputs_of(own.rule.features, checked), criterion, population, checked)

    def passes(bound, n_samples):
        tuning = rows(0, bound)
        return np.mean(
            [is_proven(tuning, rows(1 + seed, bound), own.rule.correction, 0.2) for seed in range(n_samples)]
        )

    assert passes(0.999 * gap, 100) <= 0.2
    assert passes(2.5 * gap, 10) >= 0.8
