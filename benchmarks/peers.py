"""One adapter a method: it trains on (X, y, group), and returns a function from (X, group) to decisions."""

import cvxpy as cp
import numpy as np
from fairlearn import reductions
from fairlearn.postprocessing import ThresholdOptimizer
from oxonfair import DataDict, FairPredictor, group_metrics
from scipy import sparse
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression

from benchmarks.measure import without_margin

MOMENTS = {
    "demographic_parity": reductions.DemographicParity,
    "equal_opportunity": reductions.TruePositiveRateParity,
    "equalized_odds": reductions.EqualizedOdds,
}


def logistic():
    """L-BFGS, which on these standardised tables is as quick as any of scikit-learn's solvers."""
    return LogisticRegression(max_iter=1000)


def plain(X, y, group, learner=None):
    model = clone(learner or logistic()).fit(X, y)
    return lambda X, group: model.predict(X)


def fairbound(X, y, group, learner=None, **settings):
    model = without_margin(learner, **settings).fit(X, y, sensitive_features=group)
    return lambda X, group: model.predict(X)


def exponentiated_gradient(X, y, group, max_gap, constraint="demographic_parity"):
    """It bounds each group against the overall rate, so it gets half the gap. Its decisions are random."""
    model = reductions.ExponentiatedGradient(logistic(), MOMENTS[constraint](difference_bound=max_gap / 2))
    model.fit(X, y, sensitive_features=group)
    return lambda X, group: model.predict(X, random_state=0)


def threshold_optimizer(X, y, group, max_gap):
    """Its decisions are random, and need each row's group."""
    model = ThresholdOptimizer(estimator=logistic(), predict_method="predict_proba", tol=max_gap)
    model.fit(X, y, sensitive_features=group)
    return lambda X, group: model.predict(X, sensitive_features=group, random_state=0)


def oxonfair(X, y, group, max_gap):
    """With inferred groups, so it needs none to decide. A linear model barely overfits, so it tunes on all rows."""
    codes = np.unique(group, return_inverse=True)[1]
    model = FairPredictor(
        logistic().fit(X, y), DataDict(y, X, codes), inferred_groups=logistic().fit(X, codes).predict_proba
    )
    model.fit(group_metrics.accuracy, group_metrics.pos_pred_rate.max_diff, max_gap)
    return lambda X, group: model.predict(DataDict(np.zeros(len(X)), X))


def cvxpy_relaxation(X, y, group, max_gap):
    """The same loss and penalty with the gap relaxed to a difference of mean scores: one convex solve."""
    w, b, first = cp.Variable(X.shape[1]), cp.Variable(), group == group[0]
    floor = X.min(axis=0)
    uncentred = sparse.csr_array(X - floor)  # one-hot columns are sparse again, which suits the solver far better
    loss = cp.mean(cp.logistic(-cp.multiply(2 * y - 1, uncentred @ w + b))) + 5 / len(y) * cp.sum_squares(w)
    contrast = X[first].mean(axis=0) - X[~first].mean(axis=0)
    cp.Problem(cp.Minimize(loss), [cp.abs(contrast @ w) <= max_gap]).solve(solver="CLARABEL")
    return lambda X, group: ((X - floor) @ w.value + b.value > 0).astype(int)


def cvxpy_problem_6(K, y, larger, multiplier, beta, compared=True):
    """One solve of SearchFair's problem at a given multiplier. DEO compares only the positive rows."""
    alpha = cp.Variable(K.shape[1])
    f, side = K @ alpha, np.sign(multiplier) * np.where(larger, 1, -1)
    sizes = np.sum(larger & compared), np.sum(~larger & compared)
    bound = cp.pos(1 + cp.multiply(side, f)) @ (compared / np.where(larger, *sizes))
    risk = cp.mean(cp.pos(1 - cp.multiply(2 * y - 1, f)))
    cp.Problem(cp.Minimize(risk + abs(multiplier) * bound + beta * cp.sum_squares(alpha))).solve(solver="CLARABEL")
    return alpha.value
