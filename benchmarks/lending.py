"""A lender's job on the mortgage table: 85% approved, monotone trees, and Black and Asian applicants against White."""

from functools import partial

import numpy as np
from scipy.special import expit
from sklearn.metrics import roc_auc_score

from benchmarks.measure import measure, without_margin
from benchmarks.tables import shuffled
from fairbound import Boosted, audit

SEEDS = 0, 1, 2
APPROVED, TRAINING = 0.85, 112_000
PROTECTED, CONTROL = ("black", "asian"), "white"


def applicants():
    """The training and the test rows. Everyone outside the three groups is of unknown group."""
    table, names = shuffled("hmda_high_priced.csv.gz"), [*PROTECTED, CONTROL]
    group = np.select([table[name].fill_null(0).to_numpy() == 1 for name in names], np.array(names, object), None)
    X, y = table[:, 12:22], 1 - table["high_priced"].to_numpy()
    return [(X[rows], y[rows], group[rows]) for rows in (slice(TRAINING), slice(TRAINING, None))]


def fit(X, y, group, seed=0, **bound):
    signs = {column.name: int(np.sign(np.corrcoef(column, y)[0, 1])) for column in X}
    lending = {"control_group": CONTROL, "unknown_groups": "keep", "selection_rate": APPROVED, "random_state": seed}
    return without_margin(Boosted(monotone_constraints=signs), **lending, **bound).fit(X, y, sensitive_features=group)


def ratio(approved, group):
    return min(approved[group == name].mean() for name in PROTECTED) / approved[group == CONTROL].mean()


def ratios(model, X, group):
    """At the model's own threshold, and at each tier's."""
    scores = model.decision_function(X)
    return [ratio(scores > cut, group) for cut in (0, *model.tier_cutoffs_)]


BOUNDS = {
    "No bound": {"min_ratio": 0},
    "Ratio 0.88": {"min_ratio": 0.88},
    "Ratio 0.6, also at 50% and 70% approved": {"min_ratio": 0.6, "tiers": (0.5, 0.7)},
    "Ratio 0.8, certified at 0.95": {"min_ratio": 0.8, "confidence": 0.95},
}


def lending():
    training, (X, y, group) = applicants()
    for name, bound in BOUNDS.items():
        runs = []
        for model in (fit(*training, seed, **bound) for seed in SEEDS):
            approved, rows = model.predict(X) == 1, model.guarantee_.rows
            counted = min(ratios(model, training[0][rows], training[2][rows]))
            merits = approved.mean(), roc_auc_score(y, model.decision_function(X)), 1 - y[approved].mean()
            runs.append((counted, *merits, *ratios(model, X, group)))
        _, approved, auc, bad, *seen = np.mean(runs, axis=0)
        yield {
            "Bound": name,
            "Lowest ratio, validation set": f"{min(run[0] for run in runs):.4f}",
            "Approved": f"{approved:.1%}",
            "Ratio": ", ".join(f"{each:.3f}" for each in seen),
            "AUC": f"{auc:.3f}",
            "Bad among approved": f"{bad:.2%}",
        }


def certifying():
    """The fits take turns, so that a slow spell of the machine does not fall on one of them."""
    training, _ = applicants()
    methods = {"no certificate": None, "certified": 0.95}
    turns = [
        [measure(partial(fit, *training, seed, min_ratio=0.8, confidence=each), 0)[1] for each in methods.values()]
        for seed in SEEDS * 2
    ]
    for method, runs in zip(methods, zip(*turns, strict=True), strict=True):
        yield {"work": "HMDA, ratio 0.8", "method": method, "seconds": float(np.mean([run["seconds"] for run in runs]))}


def estimated_world(seed, n_rows):
    """Calibrated probabilities, and features that depend on them only through the true group."""
    rng = np.random.default_rng(seed)
    chance = rng.beta(0.5, 1.2, n_rows)
    member = rng.random(n_rows) < chance
    X = rng.normal(size=(n_rows, 4)) + np.outer(member, [-0.88, 0, 0, 1.5])
    y = (rng.random(n_rows) < expit(X @ [1.5, 1, 0.8, 0] + 0.4)).astype(int)
    return X, y, member, np.column_stack([1 - chance, chance])


def estimated_groups():
    for learner in None, Boosted():
        for bound in 0, 0.8:
            runs = []
            for seed in range(10):
                (X, y, _, chances), fresh = estimated_world(seed, 100_000), estimated_world(100 + seed, 100_000)
                model = without_margin(learner, min_ratio=bound, assume="regression").fit(
                    X, y, group_probabilities=chances
                )
                decisions, (member, chances) = model.predict(fresh[0]), fresh[2:]
                weighted = decisions @ chances / chances.sum(axis=0)
                result = audit(None, decisions, group_probabilities=chances, min_ratio=0.8, assume="regression")
                true = decisions[member].mean() / decisions[~member].mean()
                runs.append((true, result.ratio, weighted[1] / weighted[0]))
            true, estimate, weighted = np.transpose(runs)
            yield {
                "Model": f"{'Boosted' if learner else 'Linear'}, {f'ratio {bound}' if bound else 'no bound'}",
                "True ratio": f"{true.mean():.3f} ({true.min():.3f} to {true.max():.3f})",
                "Regression": f"{estimate.mean():.3f}",
                "Its largest error": f"{np.abs(estimate - true).max():.3f}",
                "Weighted counts": f"{weighted.mean():.3f}",
            }


LENDING_CASES = {"certifying": certifying}
LENDING_STUDIES = {"lending": lending, "estimated_groups": estimated_groups}
