"""`compare`, against recounts, audits and a bootstrap."""

import json
import zipfile

import numpy as np
import pandas as pd
import pytest
from diagnostics import codes, diagnostic
from helpers import base_data, recount
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

from fairbound import FairClassifier, audit, compare

X, Y, GROUP = base_data(3000, seed=1)
PLAIN = X[:, 0] + X[:, 1]
BLIND = 0.3 * X[:, 0] + X[:, 1]
SCORES = {"old": PLAIN, "new": BLIND}
STRATA = np.digitize(X[:, 0] + X[:, 2], [-1, 1])
CHANCES = np.clip(0.1 + 0.6 * (GROUP == "b") + 0.1 * X[:, 2], 0, 1)


def top(scores, rate=0.6):
    return scores > np.quantile(scores, 1 - rate)


def compared(models=SCORES, y=Y, **settings):
    return compare(models, X, y, **{"sensitive_features": GROUP, "selection_rate": 0.6} | settings)


def said(result):
    return " ".join(str(result).split())


def test_every_figure_is_recounted():
    group = np.where(np.arange(len(Y)) % 7 == 0, None, GROUP)
    result, known = compared(sensitive_features=group), np.arange(len(Y)) % 7 > 0
    models = json.loads(json.dumps(result.to_dict(), allow_nan=False))["models"]
    for name, scores in SCORES.items():
        chosen, own = top(scores), models[name]
        assert (own["gap"], own["ratio"]) == pytest.approx(recount(Y[known], chosen[known], GROUP[known]))
        wanted = 0.6, np.mean(chosen == Y), roc_auc_score(Y, scores), 1 - Y[chosen].mean()
        assert [own[key] for key in ("selection_rate", "accuracy", "auc", "bad_rate")] == pytest.approx(wanted)
    new, came, went = models["new"], top(BLIND) & ~top(PLAIN), top(PLAIN) & ~top(BLIND)
    assert (new["swapped_in"], new["swapped_out"]) == (came.sum(), went.sum())
    assert [each["group"] for each in new["swaps"]] == ["a", "b", None]
    for each in new["swaps"]:
        sizes = [np.sum(moved & (group == each["group"]) & (label == Y)) for moved in (came, went) for label in (1, 0)]
        assert [each[key] for key in ("in_good", "in_bad", "out_good", "out_bad")] == sizes
    for key, change in new["changes"].items():
        assert change["value"] == pytest.approx(new[key] - models["old"][key])
    assert result.fairer == ["new"]
    assert "Fairer" in repr(result)
    assert diagnostic(result, "rows_without_group")["rows"] == 429
    assert compared({"new": BLIND, "old": PLAIN}).to_dict()["models"]["old"]["finding"] == "less_fair"


@pytest.mark.parametrize(
    "settings",
    [
        {"constraint": "equalized_odds"},
        {"constraint": "predictive_parity"},
        {"control_group": "b"},
        {"strata": STRATA, "constraint": "equal_opportunity"},
        {"sensitive_features": None, "group_probabilities": {"b": CHANCES}, "assume": "regression"},
        {"sensitive_features": {"g": GROUP, "s": STRATA}, "crossed": False},
        {"sensitive_features": {"g": GROUP, "s": STRATA}, "min_group_size": 100},
    ],
    ids=lambda settings: "-".join(settings),
)
def test_who_is_compared_means_what_it_means_in_an_audit(settings):
    models = compared(**settings).to_dict()["models"]
    old, new = (audit(Y, top(own), **{"sensitive_features": GROUP} | settings) for own in SCORES.values())
    assert (models["new"]["gap"], models["new"]["ratio"]) == pytest.approx((new.gap, new.ratio))
    for key in ("gap", "ratio"):
        change = models["new"]["changes"][key]
        assert change["value"] == pytest.approx(getattr(new, key) - getattr(old, key))
        assert change["interval"][0] <= change["value"] <= change["interval"][1]


@pytest.mark.parametrize("strata", [None, STRATA])
def test_the_intervals_are_as_wide_as_a_bootstrap_of_the_rows(strata):
    rng, layer = np.random.default_rng(0), np.zeros(len(Y), int) if strata is None else strata
    times = rng.poisson(size=(400, len(Y)))

    def figures(scores):
        chosen, shares = top(scores), np.bincount(layer) / len(Y)
        a, b = (
            sum(share * (times @ (chosen & own)) / (times @ own) for share, own in zip(shares, rows, strict=True))
            for rows in ([(name == GROUP) & (layer == at) for at in range(len(shares))] for name in "ab")
        )
        order = np.argsort(scores)
        good, bad = (times * Y)[:, order], (times * (1 - Y))[:, order]
        auc = (good * bad.cumsum(axis=1)).sum(axis=1) / good.sum(axis=1) / bad.sum(axis=1)
        return np.array([a - b, b / a, times @ (chosen & (Y == 0)) / (times @ chosen), auc])

    changes = compared(strata=strata, control_group="a").to_dict()["models"]["new"]["changes"]
    widths = [np.diff(changes[key]["interval"])[0] for key in ("gap", "ratio", "bad_rate", "auc")]
    excess = widths / (2 * 1.96 * (figures(BLIND) - figures(PLAIN)).std(axis=1))
    assert excess.min() > 0.9 and excess[2:].max() < 1.1
    assert strata is not None or excess.max() < 1.1


def test_more_challengers_widen_the_intervals_and_a_twin_is_not_fairer():
    alone, among = (compared(SCORES | more).to_dict()["models"] for more in ({}, {"twin": 2 * PLAIN}))
    assert np.diff(among["new"]["changes"]["ratio"]["interval"]) > np.diff(alone["new"]["changes"]["ratio"]["interval"])
    assert (among["twin"]["finding"], among["twin"]["swapped_in"]) == ("inconclusive", 0)


def test_four_lucky_swaps_are_not_beyond_chance():
    old = top(PLAIN)
    new = old.copy()
    new[np.flatnonzero(~old & (GROUP == "b"))[:4]] = True  # a sign test gives this a chance of 1 in 16
    own = compared({"old": old, "new": new}).to_dict()["models"]["new"]
    assert (own["same_rate"], own["finding"]) == (True, "inconclusive")


def test_models_are_cut_at_the_incumbents_rate_and_a_moved_guarantee_is_disowned():
    train, y, group = base_data(500)
    frame, words = pd.DataFrame(train, columns=list("uvw")), np.array(["repaid", "written off"])
    old = LogisticRegression().fit(frame[["v", "u"]], words[1 - y])
    new = FairClassifier(pos_label="repaid").fit(frame, words[1 - y], sensitive_features=group)
    rows = pd.DataFrame(X, columns=list("uvw"))
    result = compare({"old": old, "new": new}, rows, words[1 - Y], sensitive_features=GROUP)
    models, own = result.to_dict()["models"], old.predict(rows[["v", "u"]]) == "repaid"
    assert models["old"]["selection_rate"] == models["new"]["selection_rate"] == own.mean()
    assert models["new"]["auc"] == pytest.approx(roc_auc_score(Y, -new.decision_function(rows)))
    assert (models["old"]["moved"], models["new"]["moved"]) == (False, True)
    assert diagnostic(result, "threshold_moved")["guaranteed"]
    swapped = compare({"new": new, "old": old}, rows, words[1 - Y], sensitive_features=GROUP)
    assert not diagnostic(swapped, "threshold_moved")["guaranteed"]


def test_ties_stay_together_whatever_the_order_and_unequal_rates_give_no_finding():
    grades, order = np.round(BLIND), np.random.default_rng(0).permutation(len(Y))
    result = compared({"old": PLAIN, "new": grades})
    shuffled = compare(
        {"old": PLAIN[order], "new": grades[order]}, None, Y[order], sensitive_features=GROUP[order], selection_rate=0.6
    )
    new = result.to_dict()["models"]["new"]
    assert new["swaps"] == shuffled.to_dict()["models"]["new"]["swaps"]
    assert new["selection_rate"] == np.mean(grades >= 0)
    assert new["changes"]["ratio"]["interval"][0] > 0 and not new["same_rate"] and result.fairer == []
    assert diagnostic(result, "selection_rates_differ")["without_scores"] == []
    assert compared({"old": PLAIN, "new": grades}, selection_rate=new["selection_rate"]).fairer == ["new"]


def test_decisions_set_the_rate_and_are_never_moved():
    decisions = pd.Series(np.where(top(PLAIN, 0.3), "yes", "no"))
    models = compared({"old": decisions, "new": BLIND}, selection_rate=None).to_dict()["models"]
    assert (models["old"]["auc"], models["new"]["selection_rate"], models["new"]["finding"]) == (None, 0.3, "fairer")
    assert diagnostic(compared({"old": decisions, "new": BLIND}), "selection_rates_differ")["without_scores"] == ["old"]


def test_a_score_that_runs_the_wrong_way_is_refused_until_its_side_is_named():
    with pytest.raises(ValueError, match="'old' runs against the outcome"):
        compared({"old": -PLAIN, "new": BLIND})
    named = compared({"old": -PLAIN, "new": BLIND}, favorable_side={"old": "low"})
    assert named.to_dict()["models"] == compared().to_dict()["models"]


def test_nothing_is_found_without_evidence():
    weighted = compared(sample_weight=1 + np.arange(len(Y)) % 2)
    assert weighted.fairer == [] and codes(weighted, blocking=True) == ["no_paired_intervals"]
    equal, plain = (compared(sample_weight=own).to_dict()["models"]["new"] for own in (np.full(len(Y), 9), None))
    assert equal["changes"]["ratio"] == plain["changes"]["ratio"]
    undefined = compared(sensitive_features=np.where((Y == 0) & (X[:, 2] > 2), "c", GROUP), constraint="equalized_odds")
    assert undefined.fairer == [] and diagnostic(undefined, "undefined_rate")["groups"] == ["c"]
    assert compared({"old": np.ones(len(Y), int), "new": BLIND}, selection_rate=None).fairer == []


def test_small_groups_and_a_floor_are_named_in_every_rendering(tmp_path):
    group = np.where(np.arange(len(Y)) < 5, "<i>few", GROUP)
    result = compared(sensitive_features=group, min_group_size=30, min_rate=0.45)
    assert diagnostic(result, "rate_outside_bound") == {"model": "old", "groups": ["b"], "at_least": 0.45}
    result.to_html(tmp_path / "page.html")
    result.to_excel(tmp_path / "book.xlsx")
    page, book = (tmp_path / "page.html").read_text(), zipfile.ZipFile(tmp_path / "book.xlsx")
    assert "<i>few" not in page
    for text in (page, b"".join(map(book.read, book.namelist())).decode(), said(result), str(result.to_dict())):
        assert "Too small to compare" in text


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"models": {"old": PLAIN}}, "two or more"),
        ({"models": [PLAIN, BLIND]}, "two or more"),
        ({"models": {"old": PLAIN, "new": BLIND[1:]}}, "'new' has 2999"),
        ({"models": {"old": PLAIN, "new": "score"}}, "fitted classifier, or a column"),
        ({"models": {"old": PLAIN, "new": LogisticRegression()}}, "not fitted"),
        ({"models": {"old": PLAIN, "new": np.where(Y, np.nan, BLIND)}}, "'new' is missing"),
        ({"models": {"old": PLAIN, "new": pd.array([None, *Y[1:]], "Int64")}}, "'new' is missing"),
        ({"models": {"old": PLAIN, "new": GROUP}}, "which is the favourable decision"),
        ({"models": {"old": pd.Series(PLAIN), "new": pd.Series(BLIND)[::-1]}}, "different orders"),
        ({"selection_rate": None}, "Give selection_rate"),
        ({"selection_rate": 85}, "selection_rate"),
        ({"sensitive_features": None}, "sensitive_features"),
        ({"y": GROUP}, "Give pos_label"),
        ({"y": STRATA}, "must be two"),
        ({"favorable_side": {"older": "low"}}, "older"),
        ({"control_group": "c"}, "control"),
        ({"sensitive_features": None, "group_probabilities": CHANCES, "strata": STRATA}, "strata cannot be"),
    ],
)
def test_bad_input_is_refused(settings, message):
    with pytest.raises(ValueError, match=message):
        compared(**settings)
