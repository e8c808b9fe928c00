"""The paper's method against independent solvers."""

import warnings
from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from sklearn.exceptions import ConvergenceWarning
from sklearn.kernel_approximation import Nystroem
from sklearn.linear_model import LogisticRegression
from sklearn.svm import SVC

from fairbound._preference.ramp import _RampTrainer
from fairbound._preference.ramp_dual import DualProgram
from fairbound._preference.ramp_primal import GroupData, PrimalProgram, RampConstraint
from fairbound.baselines import RampClassifier
from fairbound.datasets import make_preference

LINEAR, CURVED = make_preference("linear", 2000), make_preference("nonlinear", 200)
RBF = {"loss_name": "hinge", "kernel": "rbf", "gamma": 0.1}


def fitted(data, *args, **settings):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        return RampClassifier(*args, **settings).fit(data.X, data.y, data.sensitive_features)


def scores(model, X, group):
    return model.decision_function(X, sensitive_features=np.full(len(X), group))


def ramps(model, data):
    rows = [data.X[data.sensitive_features == group] for group in (0, 1)]
    return np.array([[np.maximum(scores(model, X, group), 0).mean() for group in (0, 1)] for X in rows])


def test_unconstrained_is_logistic_regression_on_each_group():
    model = fitted(LINEAR, None, reg_beta={0: 0.01, 1: 0.1})
    for group, beta in enumerate((0.01, 0.1)):
        X, y = LINEAR.X[LINEAR.sensitive_features == group], LINEAR.y[LINEAR.sensitive_features == group]
        reference = LogisticRegression(C=1 / (2 * beta * len(X)), tol=1e-8).fit(X, y)
        np.testing.assert_allclose(scores(model, X, group), reference.decision_function(X), atol=0.02)


def svm_scores(group):
    X, y = CURVED.X[CURVED.sensitive_features == group], CURVED.y[CURVED.sensitive_features == group]
    svm = SVC(C=1, gamma=0.1, tol=1e-7).fit(X, y)
    return svm.decision_function(CURVED.X), svm.intercept_


def test_with_slack_constraints_the_dual_is_each_groups_svm_without_its_intercept():
    # A heavily penalised baseline has small scores, so the floors on the ramps are slack.
    model = fitted(CURVED, "impact", reg_beta=0.5 / len(CURVED.y), baseline_reg_beta=100, dual=True, **RBF)
    for group in (0, 1):
        expected, intercept = svm_scores(group)
        np.testing.assert_allclose(scores(model, CURVED.X, group), expected - intercept, atol=0.002)


def test_the_unconstrained_kernel_primal_is_each_groups_svm():
    model = fitted(CURVED, None, reg_beta={z: 0.5 / np.sum(CURVED.sensitive_features == z) for z in (0, 1)}, **RBF)
    for group in (0, 1):
        np.testing.assert_allclose(scores(model, CURVED.X, group), svm_scores(group)[0], atol=0.03)


@pytest.mark.parametrize("loss", ["logistic", "hinge"])
def test_a_primal_step_agrees_with_a_cone_solver(loss):
    cp = pytest.importorskip("cvxpy")
    data, betas, penalty = make_preference("linear", 300), (0.05, 0.01), 2.0
    X = np.column_stack([data.X, np.ones(300)])
    groups = [GroupData(X[own], 2.0 * data.y[own] - 1) for own in (data.sensitive_features == z for z in (0, 1))]
    tangents = np.array([(rows.features[:, 1] > -2) @ rows.features / len(rows.labels) for rows in groups])
    constraints = [RampConstraint(0, floor=0.6), RampConstraint(0, rival=1), RampConstraint(1, rival=0)]
    found = PrimalProgram(groups, betas, loss).step(constraints, tangents, penalty, np.zeros((2, 3)))

    coef, objective = cp.Variable((2, 3)), 0
    for z, (features, labels) in enumerate(groups):
        margins = cp.multiply(labels, features @ coef[z])
        objective += cp.sum(cp.logistic(-margins) if loss == "logistic" else cp.pos(1 - margins)) / 300
        objective += betas[z] * cp.sum_squares(coef[z, :2])
        objective += penalty * cp.pos(cp.mean(cp.pos(features @ coef[1 - z])) - tangents[z] @ coef[z])
    objective += penalty * cp.pos(0.6 - tangents[0] @ coef[0])
    best = cp.Problem(cp.Minimize(objective)).solve(solver="CLARABEL")
    coef.value = found
    assert objective.value == pytest.approx(best, abs=1e-4)


def curved_groups():
    features = Nystroem(gamma=0.1, n_components=12, random_state=0).fit_transform(CURVED.X)
    X, y = np.column_stack([features, np.ones(200)]), 2.0 * CURVED.y - 1
    return [GroupData(X[own], y[own]) for own in (CURVED.sensitive_features == z for z in (0, 1))]


def svm_dual(cp, rows, cost):
    """The supplement's weights, objective and constraints for one group."""
    alpha = cp.Variable(len(rows.labels), bounds=[0, cost])
    weights = (rows.labels * rows.features[:, :-1].T) @ alpha
    return weights, cp.sum_squares(weights) / 2 - cp.sum(alpha), rows.labels @ alpha == 0


@pytest.mark.parametrize(("penalty", "floor"), [(0.05, 0.6), (5, 0.6), (4000, 0.6), (4000, 50)])
def test_a_dual_step_agrees_with_a_cone_solver(penalty, floor):
    cp, groups, costs = pytest.importorskip("cvxpy"), curved_groups(), (1, 0.1)
    tangents = np.array([(rows.features[:, 0] > 0.01) @ rows.features / len(rows.labels) for rows in groups])
    constraints = [RampConstraint(0, floor), RampConstraint(0, rival=1), RampConstraint(1, rival=0)]
    program = DualProgram(groups, [1 / (2 * cost * 200) for cost in costs])
    found = program.step(constraints, tangents, penalty, np.zeros_like(tangents))

    weights, objectives, balanced = zip(*(svm_dual(cp, *each) for each in zip(groups, costs, strict=True)), strict=True)
    own = [tangents[z, :-1] @ weights[z] for z in (0, 1)]
    envy = [cp.pos(cp.mean(cp.pos(groups[z].features[:, :-1] @ weights[1 - z])) - own[z]) for z in (0, 1)]
    slack = cp.pos(floor - own[0]) + sum(envy)
    cp.Problem(cp.Minimize(sum(objectives) + 200 * penalty * slack), list(balanced)).solve(solver="CLARABEL")
    np.testing.assert_allclose(found, [[*each.value, 0] for each in weights], atol=0.002)


def test_the_dual_parity_classifier_agrees_with_a_cone_solver_even_if_a_contrast_repeats():
    cp, (rows, other) = pytest.importorskip("cvxpy"), curved_groups()
    contrast = other.features.mean(axis=0) - rows.features.mean(axis=0)
    found = DualProgram([rows], [0.5 / len(rows.labels)]).parity(np.array([contrast, contrast]))
    weights, objective, balanced = svm_dual(cp, rows, 1)
    cp.Problem(cp.Minimize(objective), [balanced, contrast[:-1] @ weights == 0]).solve(solver="CLARABEL")
    np.testing.assert_allclose(found[:-1], weights.value, atol=0.002)


@pytest.mark.parametrize(
    ("data", "settings"),
    [(LINEAR, {}), (LINEAR, {"loss_name": "hinge"}), (CURVED, RBF), (CURVED, {**RBF, "dual": True})],
    ids=["logistic", "hinge", "kernel", "dual"],
)
def test_the_ramp_constraints_hold_and_the_baseline_has_zero_covariance(data, settings):
    settings = {"reg_beta": 0.003, "landmarks": 25, **settings}
    parity, model = fitted(data, "parity", **settings), fitted(data, "both", **settings)
    assert abs(np.cov(scores(parity, data.X, 0), data.sensitive_features)[0, 1]) < 1e-6
    reached = ramps(model, data)
    assert model.feasible_
    assert (reached.diagonal() >= np.maximum(reached.max(axis=1), ramps(parity, data).diagonal()) - 1e-4).all()


def test_the_ramp_can_be_met_without_the_benefit_and_validation_repairs_that():
    arguments = LINEAR.X, LINEAR.y, LINEAR.sensitive_features
    with pytest.warns(ConvergenceWarning, match="are met, and a true benefit"):
        naive = RampClassifier(reg_beta=0.01).fit(*arguments)
    tuned = RampClassifier(reg_beta=[0.01, 5], baseline_reg_beta=0.01).fit(*arguments)
    assert naive.violation_ > 0.25 > 0.05 > tuned.violation_
    assert dict(zip(tuned.groups_, tuned.reg_beta_, strict=True)) == {0: 5, 1: 0.01}


def test_the_baseline_takes_a_large_penalty_only_if_a_small_one_overfits():
    # A few more favourable labels shift a heavily penalised baseline's threshold, which makes it the more accurate.
    data = make_preference("linear", 6000)
    kept = (data.y == 1) | (np.arange(6000) >= 60)
    data = replace(data, X=data.X[kept], y=data.y[kept], sensitive_features=data.sensitive_features[kept])
    small, large = (
        fitted(data, "parity", reg_beta=beta).score(data.X, data.y, sensitive_features=data.sensitive_features)
        for beta in (0.01, 5)
    )
    assert large > small
    assert fitted(data, "parity", reg_beta=[5, 0.01]).baseline_reg_beta_ == 0.01
    noise = replace(CURVED, y=np.arange(200) % 2)
    assert fitted(noise, "parity", reg_beta=[1e-7, 1], kernel="rbf", gamma=2, landmarks=60).baseline_reg_beta_ == 1


@pytest.mark.parametrize("preference", ["impact", "treatment", "both"])
def test_the_search_scores_each_pair_of_penalties_as_a_fit_of_that_pair_would(preference):
    X, y = np.column_stack([LINEAR.X, np.ones(2000)]), 2.0 * LINEAR.y - 1
    groups = [GroupData(X[own], y[own]) for own in (LINEAR.sensitive_features == z for z in (0, 1))]
    trainer, pairs = _RampTrainer(preference, "logistic", False, False), list(product((0.01, 5), repeat=2))
    baseline = trainer.baseline(groups, 0.01)
    best = max(
        pairs, key=lambda pair: trainer._validation_score(groups, trainer.train(groups, pair, baseline), baseline)
    )
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        assert trainer.choose(groups, groups, [0.01], pairs) == (0.01, best)


@pytest.mark.parametrize(
    ("target", "benefit", "tolerant", "met"),
    [(50, 48, True, True), (50, 46, True, False), (10, 8, True, False), (50, 49, False, False), (50, 50, False, True)],
)
def test_the_validation_tolerance_is_90_percent_and_three_points(target, benefit, tolerant, met):
    rows = GroupData(np.column_stack([-np.arange(100.0), np.ones(100)]), np.ones(100))
    coef, baseline = np.array([[1, benefit - 0.5]] * 2), np.array([1, target - 0.5])
    assert (
        _RampTrainer("impact", "logistic", False, tolerant)._validation_score([rows, rows], coef, baseline)[0] == 0
    ) == met


def test_floors_that_the_dual_cannot_reach_are_reported_after_a_few_steps(monkeypatch):
    penalties, step = [], DualProgram.step
    monkeypatch.setattr(DualProgram, "step", lambda *args: penalties.append(args[3]) or step(*args))
    # So large a penalty bounds each alpha, and with them the scores, far below the baseline's.
    model = RampClassifier("impact", reg_beta=10, baseline_reg_beta=0.001, dual=True, landmarks=12, **RBF)
    with pytest.warns(ConvergenceWarning, match="are not met"):
        model.fit(CURVED.X, CURVED.y, CURVED.sensitive_features)
    assert len(penalties) < 15 and penalties[-1] > 1000


def test_a_larger_penalty_raises_the_benefit_even_where_the_procedure_starts_with_almost_nobody_accepted():
    data = make_preference("linear", 6000)
    models = (fitted(data, reg_beta={0: beta, 1: 0.01}, baseline_reg_beta=0.01) for beta in np.arange(1, 2.2, 0.1))
    benefits = [model.benefits_.diagonal().min() for model in models]
    assert benefits == sorted(benefits)


def test_three_groups():
    group = LINEAR.sensitive_features + (LINEAR.X[:, 0] > 3)
    model = RampClassifier("treatment", reg_beta=0.01)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        model.fit(LINEAR.X, LINEAR.y, group)
    assert model.feasible_
    np.testing.assert_allclose(model.benefits(LINEAR.X, sensitive_features=group), model.benefits_)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"dual": True}, "loss_name='hinge'"),
        ({"reg_beta": []}, "reg_beta must be"),
        ({"reg_beta": {0: 1}}, "lacks '1'"),
        ({"baseline_reg_beta": -1}, "baseline_reg_beta must be"),
        ({"kernel": "rfb"}, "Did you mean 'rbf'"),
    ],
)
def test_bad_settings_are_named(settings, message):
    with pytest.raises(ValueError, match=message):
        fitted(CURVED, **settings)
