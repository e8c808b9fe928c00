"""Control groups, unknown groups, selection rates, tiers, gains, strata, precision and estimated groups."""

import numpy as np
import pytest
from helpers import quick_first
from lending_rows import LEARNERS, check_bound, drawn_problem, loans, rates_of, worst
from scipy import stats

from fairbound import FairClassifier, FairnessError, audit


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("seed", quick_first(2, range(15)))
def test_every_mixture_of_bounds_holds_by_an_independent_recount(seed):
    rows, settings, data = drawn_problem(seed)
    check_bound(FairClassifier(**settings).fit(rows.X, rows.y, **data), rows, settings, data)


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_model_that_only_the_recount_admits_is_returned():
    rows = loans(seed=19)
    settings = {"constraint": "predictive_parity", "max_gap": 0.05, "selection_rate": 0.6, "random_state": 19}
    data = {"group_probabilities": rows.chances, "gain": rows.gain}
    check_bound(FairClassifier(**LEARNERS["adjust"](), **settings).fit(rows.X, rows.y, **data), rows, settings, data)


def test_tiers_that_refitting_cannot_meet_are_refused_with_advice():
    rows, model = loans(400), FairClassifier(**LEARNERS["refit"](), max_gap=0.001, tiers=(0.5,))
    with pytest.raises(FairnessError, match="Boosted.*tiers"):
        model.fit(rows.X, rows.y, sensitive_features=rows.group)


def test_only_a_shortfall_against_the_control_group_counts():
    rows = loans()
    free, against_b = (
        FairClassifier(**bound).fit(rows.X, rows.y, sensitive_features=rows.group)
        for bound in ({"max_gap": 1}, {"min_ratio": 0.95, "control_group": "b"})
    )
    assert against_b.score(rows.X, rows.y) >= free.score(rows.X, rows.y)  # b is the lowest, so nothing is to be paid
    assert worst(rates_of(against_b.predict(rows.X), rows.y, free.constraint, rows.group))[1] < 0.8
    assert "compared with b" in str(against_b.guarantee_)


def test_rows_of_unknown_group_train_and_are_named():
    rows = loans()
    known = np.where(np.arange(len(rows.y)) < 300, rows.group, None)
    with pytest.raises(ValueError, match="unknown_groups='keep'"):
        FairClassifier().fit(rows.X, rows.y, sensitive_features=known)
    kept = FairClassifier(max_gap=1, unknown_groups="keep").fit(rows.X, rows.y, sensitive_features=known)
    whole = FairClassifier(max_gap=1).fit(rows.X, rows.y, sensitive_features=rows.group)
    assert np.array_equal(kept.predict(rows.X), whole.predict(rows.X))
    assert kept.guarantee_.groups == whole.guarantee_.groups and "92.5%" in str(kept.guarantee_)


@pytest.mark.parametrize("learner", ["linear", "kernel", "boosted", "adjust"])
def test_training_on_gains_earns_more_on_fresh_rows(learner):
    rows, fresh = loans(4000), loans(10_000, seed=1)

    def gain(rows):
        return np.where(rows.y, np.exp(rows.X[:, 2]), -2)

    earned = [
        gain(fresh)
        @ FairClassifier(**LEARNERS[learner](), max_gap=0.1, margin=False)
        .fit(rows.X, rows.y, sensitive_features=rows.group, gain=given)
        .predict(fresh.X)
        for given in (None, gain(rows))
    ]
    assert earned[1] > 1.1 * earned[0] > 0


@pytest.mark.parametrize("learner", ["linear", "boosted", "adjust"])
@pytest.mark.slow
def test_probabilities_alone_bring_the_true_ratio_to_the_bound(learner):
    rows, fresh = loans(60_000), loans(200_000, seed=1)
    model = FairClassifier(**LEARNERS[learner](), min_ratio=0.85)
    with pytest.warns(UserWarning, match="assume"):
        model.fit(rows.X, rows.y, group_probabilities=rows.chances)
    _, ratio = worst(rates_of(model.predict(fresh.X), fresh.y, model.constraint, fresh.group))
    assert ratio == pytest.approx(0.85, abs=0.03)
    assert not model.guarantee_.supported and "exactly" not in str(model.guarantee_)


CERTIFIED = {
    "control": {"control_group": "a", "selection_rate": 0.6},
    "tiers": {"tiers": (0.3, 0.7)},
    "strata": {"max_gap": 0.2},
    "precision": {"constraint": "predictive_parity", "max_gap": 0.11},
}


@pytest.mark.parametrize("case", CERTIFIED)
@pytest.mark.slow
def test_certificates_of_the_new_bounds_hold_on_the_population(case):
    fresh, settings, broken = loans(60_000, seed=99), {"max_gap": 0.12} | CERTIFIED[case], []
    for seed in range(4):
        rows = loans(24_000, seed)
        strata = [each.product if case == "strata" else None for each in (rows, fresh)]
        model = FairClassifier(**settings, confidence=0.95)
        model.fit(rows.X, rows.y, sensitive_features=rows.group, strata=strata[0])
        scores = model.decision_function(fresh.X)
        found = [
            worst(rates_of(scores > cut, fresh.y, model.constraint, fresh.group, None, strata[1]), case == "control")
            for cut in (0, *model.tier_cutoffs_)
        ]
        broken.append(max(found)[0] > model.max_gap)
    assert sum(broken) <= stats.binom.ppf(0.99, 4, 0.05)


def test_the_guarantee_and_the_audit_agree_within_strata():
    rows = loans()
    who = {"sensitive_features": rows.group, "strata": rows.product}
    model = FairClassifier(max_gap=0.03, control_group="a", margin=False).fit(rows.X, rows.y, **who)
    result = audit(rows.y, model.predict(rows.X), **who, control_group="a")
    assert result.gap == pytest.approx(model.guarantee_.gap) and 0.02 < result.gap <= 0.03


@pytest.mark.parametrize(
    ("settings", "named", "unnamed"),
    [
        ({"min_rate": 0.6, "selection_rate": 0.5, "max_gap": 0.1}, "at least 0.6 and selection rate 0.5", "gap"),
        ({"selection_rate": 0.5, "max_selection_rate": 0.4}, "at most 0.4 and selection rate 0.5", "gap"),
        ({"min_rate": 0.4, "tiers": (0.3, 0.8)}, "at least 0.4, also where a share of 0.3 is", "0.8"),
    ],
)
def test_a_conflict_names_its_parts_and_no_others(settings, named, unnamed):
    rows = loans()
    with pytest.raises(FairnessError, match=f"cannot hold together.*{named}") as error:
        FairClassifier(**settings).fit(rows.X, rows.y, sensitive_features=rows.group)
    assert unnamed not in str(error.value)


@pytest.mark.parametrize(
    ("settings", "data", "message"),
    [
        ({"confidence": 0.9}, ["group_probabilities"], "no exact test"),
        ({}, ["group_probabilities", "strata"], "not calibrated within strata"),
        ({}, ["group_probabilities", "sensitive_features"], "matches none"),
        ({"constraint": "predictive_parity"}, ["sensitive_features", "strata"], "cannot be trained within strata"),
        ({"false_positive_cost": 2}, ["sensitive_features", "gain"], "already says"),
        ({"control_group": "z"}, ["sensitive_features"], "Unknown control group 'z'"),
        ({"selection_rate": 1}, ["sensitive_features"], "selection_rate"),
        ({"tiers": (0.5, 0.5)}, ["sensitive_features"], "different shares"),
        ({"unknown_groups": "drop"}, ["sensitive_features"], "keep"),
    ],
)
def test_what_cannot_work_is_refused(settings, data, message):
    rows = loans(600)
    known = {"sensitive_features": rows.group, "group_probabilities": rows.chances}
    known |= {"strata": rows.product, "gain": rows.gain}
    with pytest.raises(ValueError, match=message):
        FairClassifier(**settings).fit(rows.X, rows.y, **{name: known[name] for name in data})


def test_ties_that_miss_the_selection_rate_are_told():
    rows = loans()
    X, who = rows.X[:, :1] > 0, {"sensitive_features": rows.group}
    with pytest.warns(UserWarning, match="equal scores"):
        FairClassifier(max_gap=1, selection_rate=X.mean() + 0.02).fit(X, rows.y, **who)
    with pytest.raises(FairnessError, match="equal scores"):
        FairClassifier(max_gap=1, selection_rate=0.8).fit(X, rows.y, **who)
