"""Training on estimated groups, when some rows' groups are known."""

import json

import numpy as np
import pandas as pd
import pytest
from helpers import estimated_data
from scipy import sparse

from fairbound import FairClassifier, UnsupportedBoundWarning, frontier, load, plan, report, save
from fairbound._cli import main


def partly_known(n=20_000, seed=0, share=0.1):
    X, y, chance, member = estimated_data(n, seed)
    known = np.where(np.random.default_rng([seed, 1]).random(n) < share, np.where(member, "Black", "White"), None)
    return X, y, {"sensitive_features": known, "group_probabilities": {"p_black": chance}}


def on_population(model, convert=np.asarray):
    """The true ratio and the error."""
    X, y, _, member = estimated_data(200_000, seed=1000)
    decided = model.predict(convert(X))
    return decided[member].mean() / decided[~member].mean(), np.mean(decided != y)


@pytest.fixture(scope="module")
def model():
    X, y, groups = partly_known()
    return FairClassifier(min_ratio=0.8, random_state=0).fit(X, y, **groups)


def test_the_bound_holds_for_the_true_groups(model):
    (ratio, error), guarantee = on_population(model), model.guarantee_
    assert ratio >= 0.78 and error <= 0.255
    assert guarantee.supported and guarantee.known_share == pytest.approx(0.1, abs=0.01)
    assert guarantee.expected_ratio_interval[0] < ratio < guarantee.expected_ratio_interval[1]


def test_a_saved_model_has_the_same_report(model, tmp_path):
    save(model, tmp_path / "model.fairbound")
    loaded, (X, y, groups) = load(tmp_path / "model.fairbound"), partly_known(seed=1, share=0.5)
    assert str(loaded.guarantee_) == str(model.guarantee_)
    own, other = (report(each, X, y, **groups) for each in (model, loaded))
    assert own.to_dict()["held_out"] == other.to_dict()["held_out"]
    assert own.to_dict()["held_out"]["model"]["ratio"] == pytest.approx(on_population(model)[0], abs=0.04)
    assert "does not depend on the group itself" in " ".join(str(other).split())


def test_too_few_known_rows_do_not_support_the_bound():
    X, y, groups = partly_known(4000, share=0.003)
    with pytest.warns(UnsupportedBoundWarning):
        assert not FairClassifier(min_ratio=0.8).fit(X, y, **groups).guarantee_.supported
    assert not plan(y, **groups, min_ratio=0.8).supported


def test_the_plan_counts_on_the_known_rows():
    _, y, groups = partly_known()
    assert plan(y, **groups, min_ratio=0.8).supported
    assert not plan(y, **groups, max_gap=0.02).supported


@pytest.mark.parametrize(
    "convert", [sparse.csr_array, lambda X: pd.DataFrame(X).assign(sign=np.where(X[:, 2] > 0, "a", "b"))]
)
@pytest.mark.slow
def test_known_rows_that_are_chosen_by_a_feature(convert):
    X, y, groups = partly_known(share=0.4)
    groups["sensitive_features"][(X[:, 0] < 0) & (np.arange(len(y)) % 4 > 0)] = None
    weight = np.random.default_rng(0).uniform(1, 2, len(y))
    model = FairClassifier(min_ratio=0.8).fit(convert(X), y, **groups, sample_weight=weight)
    assert model.guarantee_.supported and 0.78 <= on_population(model, convert)[0] <= 0.92


def test_the_frontier_measures_the_true_groups():
    X, y, groups = partly_known(8000, share=0.3)
    found = frontier(FairClassifier(), X, y, **groups, gaps=[0.1])
    assert found.to_dict()["partly_known"] and "does not depend on the group itself" in " ".join(str(found).split())
    assert found.points[0].held_out_gap == pytest.approx(0.34, abs=0.08)


def test_the_validation_set_needs_known_groups_too():
    (X, y, groups), (X_new, y_new, new) = partly_known(4000, share=0.5), partly_known(4000, 1, share=0.5)
    model, rows = FairClassifier(min_ratio=0.7), {"X": X_new, "y": y_new}
    assert model.fit(X, y, **groups, validation=rows | new).guarantee_.supported
    with pytest.raises(ValueError, match="known groups"):
        model.fit(X, y, **groups, validation=rows | {"group_probabilities": new["group_probabilities"]})


def test_the_command_takes_both_flags(tmp_path, capsys):
    X, y, groups = partly_known(8000, share=0.3)
    table = pd.DataFrame(X, columns=["a", "b", "place"]).assign(y=y, race=groups["sensitive_features"])
    table.assign(**groups["group_probabilities"]).to_csv(data := tmp_path / "rows.csv", index=False)
    flags = [str(data), "--sensitive", "race", "--group-probability", "p_black", "--min-ratio", "0.8"]
    assert main(["plan", *flags, "--target", "y"]) == 0
    assert main(["fit", *flags, "--target", "y", "--out", str(tmp_path / "model.fairbound")]) == 0
    assert list(load(tmp_path / "model.fairbound").feature_names_in_) == ["a", "b", "place"]
    capsys.readouterr()
    assert main(["audit", *flags, "--prediction", "y", "--json"]) == 1
    assert json.loads(capsys.readouterr().out)["known_share"] == pytest.approx(table.race.notna().mean())


def test_the_forecast_allows_for_the_correlation_of_estimated_groups():
    """The plan's standard errors are compared with the scatter of the regression's gap over many samples."""
    rng, gaps = np.random.default_rng(0), []
    chance = rng.beta(4, 4, 4000)
    for _ in range(400):
        gaps.append(np.polyfit(chance, y := rng.random(4000) < 0.5, 1)[0])
    found = plan(y, group_probabilities=chance, assume="regression", max_gap=0.2).to_dict()
    assert np.hypot(*(each["standard_error"] for each in found["groups"])) == pytest.approx(np.std(gaps), rel=0.1)


def test_groups_that_are_known_only_above_a_score_do_not_support_the_bound():
    X, y, groups = partly_known(share=0.3)
    groups["sensitive_features"][X[:, 0] + X[:, 1] < 0] = None
    with pytest.warns(UnsupportedBoundWarning):
        assert not FairClassifier(min_ratio=0.8).fit(X, y, **groups).guarantee_.supported
