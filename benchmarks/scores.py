"""What a bound leaves of the score's ranking, and how well the probabilities are calibrated."""

from itertools import product

import numpy as np
from lightgbm import LGBMClassifier
from sklearn.metrics import brier_score_loss, log_loss, roc_auc_score

from benchmarks.lending import CONTROL, PROTECTED
from benchmarks.tables import shuffled
from benchmarks.trees import adult, census, cut
from fairbound import Boosted, FairClassifier, Linear

SEEDS = range(10)
LEARNERS = {
    "Linear": Linear,
    "Boosted": Boosted,
    "LightGBM, adjusted": lambda: LGBMClassifier(learning_rate=0.05, verbose=-1),
}
LENDING = {"min_ratio": 0.9, "selection_rate": 0.85, "margin": False}


def mortgages():
    """The first 60,000 Black, Asian and White applicants, split 70/30."""
    table, names = shuffled("hmda_high_priced.csv.gz"), [*PROTECTED, CONTROL]
    group = np.select([table[name].fill_null(0).to_numpy() == 1 for name in names], names, "")
    table, group = table.filter(group != ""), group[group != ""]
    return cut(table[:, 12:22].to_numpy(), 1 - table["high_priced"].to_numpy(), group, 42_000, 18_000)


def ranking():
    (X, y, group), (new_X, new_y, _) = mortgages()
    for name in "Boosted", "LightGBM, adjusted":
        runs = []
        for seed in SEEDS:
            model = FairClassifier(LEARNERS[name](), random_state=seed, **LENDING).fit(X, y, sensitive_features=group)
            rules = model.fitted_.unconstrained, model.fitted_.rule.without_ranking, model.fitted_.rule
            runs.append([roc_auc_score(new_y, rule.scores(new_X)) for rule in rules])
        spans = (f"{each.min():.3f} to {each.max():.3f}" for each in np.transpose(runs))
        yield {"Learner": name} | dict(zip(("Without a bound", "Decision score", "Score"), spans, strict=True))


def calibration():
    problems = {
        "Adult": (adult(), {"max_gap": 0.02}),
        "Census income": (census("SEX"), {"max_gap": 0.02}),
        "HMDA": (mortgages(), {"min_ratio": 0.8, "selection_rate": 0.85}),
    }
    for (data, (((X, y, group), (new_X, new_y, _)), bound)), name in product(problems.items(), LEARNERS):
        model = FairClassifier(LEARNERS[name](), **bound).fit(X, y, sensitive_features=group)
        both = model.predict_proba(new_X)[:, 1], 1 - model.predict_risk(new_X)
        yield {
            "Data": data,
            "Learner": name,
            "Base rate": f"{new_y.mean():.3f}",
            "Mean": "{:.3f} ({:.3f})".format(*(each.mean() for each in both)),
            "Log loss": "{:.3f} ({:.3f})".format(*(log_loss(new_y, each) for each in both)),
            "Brier score": "{:.3f} ({:.3f})".format(*(brier_score_loss(new_y, each) for each in both)),
        }


SCORE_STUDIES = {"ranking": ranking, "calibration": calibration}
