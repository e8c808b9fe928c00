"""One threshold for each group, beside fairlearn's ThresholdOptimizer at the same test gap.

Run it with ``python -m benchmarks.thresholds``. Both methods get the same score, from a model that was trained on half
of the training rows, and choose their thresholds on the other half. ThresholdOptimizer aims at a gap of 0, and has a
larger one on the test set. Our accuracy is read off our own curve of test accuracy against test gap at that gap, or is
that of our fairest model if the curve does not reach it.
"""

import warnings

import numpy as np
from fairlearn.postprocessing import ThresholdOptimizer
from lightgbm import LGBMClassifier
from sklearn.linear_model import LogisticRegression

from benchmarks.scores import mortgages
from benchmarks.trees import adult, census
from fairbound import FairClassifier, FairnessError, Scores

SEEDS = range(5)
BOUNDS = 0.001, 0.005, 0.01, 0.02, 0.04
NOTIONS = {"demographic_parity": "demographic_parity", "equal_opportunity": "true_positive_rate_parity"}


class Given(LogisticRegression):
    """A fitted classifier whose probability is the only column."""

    def predict_proba(self, X):
        return np.column_stack([1 - X[:, 0], X[:, 0]])

    def __sklearn_is_fitted__(self):
        return True


def measured(decisions, y, group, constraint):
    counted = (y == 1) | (constraint == "demographic_parity")
    return np.ptp([decisions[counted & (group == each)].mean() for each in np.unique(group)]), (decisions == y).mean()


def one_run(tuning, test, constraint, seed):
    (score, y, group), (new_score, new_y, new_group) = tuning, test
    peer = ThresholdOptimizer(
        estimator=Given(), constraints=NOTIONS[constraint], prefit=True, predict_method="predict_proba"
    ).fit(score, y, sensitive_features=group)
    decisions = peer.predict(new_score, sensitive_features=new_group, random_state=seed)
    gap, accuracy = measured(decisions, new_y, new_group, constraint)
    curve = []
    for bound in BOUNDS:
        model = FairClassifier(Scores(0), strategy="thresholds", constraint=constraint, max_gap=bound, margin=False)
        try:
            model.fit(score, y, sensitive_features=group)
        except FairnessError:
            continue
        curve.append(measured(model.predict(new_score, sensitive_features=new_group), new_y, new_group, constraint))
    gaps, accuracies = np.transpose(sorted(curve))
    return gap, accuracy, max(gap, gaps[0]), np.interp(gap, gaps, accuracies)


def comparison():
    for name, load in {"Adult": adult, "Census income": lambda: census("SEX"), "HMDA": mortgages}.items():
        (X, y, group), (new_X, new_y, new_group) = load()
        y, group, new_y, new_group = map(np.asarray, (y, group, new_y, new_group))
        runs = {constraint: [] for constraint in NOTIONS}
        for seed in SEEDS:
            first = np.random.default_rng(seed).random(len(y)) < 0.5
            base = LGBMClassifier(verbose=-1, n_jobs=1, random_state=seed).fit(X[first], y[first])
            tuning = base.predict_proba(X[~first])[:, 1:], y[~first], group[~first]
            test = base.predict_proba(new_X)[:, 1:], new_y, new_group
            for constraint, found in runs.items():
                found.append(one_run(tuning, test, constraint, seed))
        for constraint, found in runs.items():
            yield name, constraint, *(f"{each:.4f}" for each in np.mean(found, axis=0))


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    print("Data | Constraint | Their gap | Their accuracy | Our gap | Our accuracy")
    for row in comparison():
        print(" | ".join(row), flush=True)
