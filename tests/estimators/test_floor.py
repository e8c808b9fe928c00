"""A floor under every group's rate: in training, in certificates and in audits."""

import json

import numpy as np
import pytest
from helpers import CONDITIONS, base_data, main
from scipy import stats
from sklearn.linear_model import LogisticRegression

from fairbound import FairClassifier, FairnessError, audit, frontier, report

X, y, group = base_data(4000)


def rates(model, X=X, y=y, group=group):
    decisions = model.predict(X)
    return [
        decisions[(group == g) & np.isin(y, labels)].mean() for labels in CONDITIONS[model.constraint] for g in "ab"
    ]


@pytest.mark.parametrize("learner", [None, LogisticRegression()], ids=["linear", "adjust"])
@pytest.mark.parametrize(("constraint", "floor"), [("demographic_parity", 0.4), ("equal_opportunity", 0.75)])
def test_a_floor_alone_is_met_closely_and_brings_no_gap(constraint, floor, learner):
    model = FairClassifier(learner, constraint=constraint, min_rate=floor, margin=False).fit(
        X, y, sensitive_features=group
    )
    rows = slice(None) if model.guarantee_.rows is None else model.guarantee_.rows
    found = rates(model, X[rows], y[rows], group[rows])
    assert floor <= min(found) <= floor + 0.03
    assert max(found) - min(found) > 0.05
    assert f"every rate at least {floor}" in str(model.guarantee_)
    assert report(model).to_dict()["min_rate"] == floor


def test_a_floor_holds_with_a_gap_or_conflicts_with_a_cap():
    found = rates(FairClassifier(max_gap=0.05, min_rate=0.5).fit(X, y, sensitive_features=group))
    assert min(found) >= 0.5 and np.ptp(found) <= 0.05
    curve = frontier(FairClassifier(min_rate=0.5), X, y, sensitive_features=group, gaps=[0.5, 0.1])
    assert curve.to_dict()["min_rate"] == 0.5 and "every rate at least 0.5" in " ".join(str(curve).split())
    points = curve.points
    assert [min(rate.value for rate in point.held_out_rates) > 0.42 for point in points] == [False, True, True]
    with pytest.raises(FairnessError, match="at most 0.3.*at least 0.4"):
        FairClassifier(min_rate=0.4, max_selection_rate=0.3).fit(X, y, sensitive_features=group)


@pytest.mark.slow
def test_a_certified_floor_holds_on_the_population():
    fresh, lowest = base_data(40_000, seed=99), []
    for seed in range(12):
        X, y, group = base_data(4000, seed=seed)
        lowest.append(
            min(rates(FairClassifier(min_rate=0.4, confidence=0.95).fit(X, y, sensitive_features=group), *fresh))
        )
    assert np.sum(np.array(lowest) < 0.4) <= stats.binom.ppf(0.99, 12, 0.05) and np.mean(lowest) < 0.47


def test_an_audit_of_a_floor_is_the_exact_binomial_test():
    def verdict(selected):
        counts = [900, 100, selected, 200 - selected]
        return audit(None, [1, 0, 1, 0], sensitive_features=list("aabb"), counts=counts, min_rate=0.4).verdict

    for selected in range(55, 105):
        above, below = stats.binom.sf(selected - 1, 200, 0.4), stats.binom.cdf(selected, 200, 0.4)
        assert verdict(selected) == ("pass" if above <= 0.025 else "fail" if below < 0.025 / 2 else "inconclusive")


def test_the_commands_take_a_floor(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    np.savetxt("t", np.c_[X, y, group == "b"], "%g", ",", header="u,v,w,y,g", comments="")
    assert (
        main(
            [
                "fit",
                "t",
                "--target",
                "y",
                "--sensitive",
                "g",
                "--min-rate",
                "0.4",
                "--test-size",
                "0",
                "--out",
                "m",
                "--json",
            ]
        )
        == 0
    )
    assert json.loads(capsys.readouterr().out)["max_gap"] is None
    assert main(["predict", "m", "t", "--keep", "g", "--out", "d"]) == 0
    line = "audit d --prediction prediction --sensitive g --min-rate"
    assert [main(f"{line} {floor}".split()) for floor in (0.3, 0.4, 0.5)] == [0, 3, 1]
