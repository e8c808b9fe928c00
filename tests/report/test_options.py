"""Reports and frontiers under every way of comparing groups, against recounts in pandas and against the audit."""

import json

import numpy as np
import openpyxl
import pandas as pd
import pytest
from option_cases import CASES, GAP, TEST, TRAIN, fitted, recount, rows_of, table

from fairbound import FairClassifier, PreferenceClassifier, audit, frontier, load, report, save


def audited(case, decided, **bound):
    given = {name: own for name, own in rows_of(case, TEST).items() if name not in ("X", "y", "gain")}
    settings = {name: own for name, own in CASES[case][0].items() if name in ("control_group", "constraint")}
    return audit(TEST["y"], decided * 1, **given, **settings, **bound)


def words(result):
    return " ".join(str(result).split())


@pytest.mark.parametrize("case", CASES)
def test_the_figures_at_every_cutoff_match_a_recount_and_the_audit(case, tmp_path):
    model = fitted(case)
    result = report(model, **rows_of(case, TEST))
    record = json.loads(json.dumps(result.to_dict(), allow_nan=False))
    assert record["gap"] == pytest.approx(model.guarantee_.gap)
    for key, rows in (("counted", TRAIN), ("held_out", TEST)):
        sample, scores = record[key], model.decision_function(rows["X"])
        assert [tier["cutoff"] for tier in sample["tiers"]] == model.tier_cutoffs_.tolist()
        for own, cutoff in zip([sample, *sample["tiers"]], [0, *model.tier_cutoffs_], strict=True):
            figures = own["model"]
            assert (figures["gap"], figures["ratio"]) == pytest.approx(recount(case, rows, scores > cutoff))
            assert figures["selection_rate"] == pytest.approx(np.mean(scores > cutoff))
            if key == "held_out":
                same = audited(case, scores > cutoff, max_gap=GAP)
                assert [figures["gap"], *figures["gap_interval"]] == pytest.approx([same.gap, *same.gap_interval])
    if not model.tiers:
        assert record["held_out_verdict"] == same.verdict
    assert max(map(len, str(result).splitlines())) <= 100
    result.to_html(tmp_path / "report.html")
    result.to_excel(tmp_path / "report.xlsx")
    cells = {cell for sheet in openpyxl.load_workbook(tmp_path / "report.xlsx") for row in sheet.values for cell in row}
    assert ("Tier of 30%" in cells) == ("Tier of 30%" in (tmp_path / "report.html").read_text()) == bool(model.tiers)
    save(model, tmp_path / "model.fairbound")
    assert report(load(tmp_path / "model.fairbound"), **rows_of(case, TEST)).to_dict() == result.to_dict()


@pytest.mark.parametrize("case", CASES)
def test_the_call_repeats_the_fit(case):
    call = report(fitted(case)).to_dict()["call"]
    again = eval(call, {"FairClassifier": FairClassifier, **rows_of(case, TRAIN)})
    assert np.array_equal(again.decision_function(TEST["X"]), fitted(case).decision_function(TEST["X"]))
    assert ("tiers" in call) == bool(fitted(case).tiers)


def test_a_breach_at_a_tier_alone_fails_the_held_out_rows():
    model, rows = fitted("tiers"), rows_of("tiers", TEST)
    scores = model.decision_function(rows["X"])
    top, rest = scores > model.tier_cutoffs_[0], scores <= 0
    group = np.where(rest, np.resize(["a", "b"], len(scores)), np.where(top, "a", "b"))
    group[np.flatnonzero(~rest & ~top)[: round(0.05 * len(scores))]] = "a"
    assert audit(None, (scores > 0) * 1, sensitive_features=group, max_gap=GAP).verdict == "pass"
    result = report(model, **rows | {"sensitive_features": group})
    assert result.to_dict()["held_out_verdict"] == "fail"
    assert "BROKEN ON HELD-OUT ROWS" in words(result)


def test_a_certificate_is_reported_at_its_worst_cutoff():
    rows, more = rows_of("strata", table(12000, 2)), rows_of("strata", table(12000, 3))
    model = FairClassifier(max_gap=0.15, tiers=(0.3,), confidence=0.9).fit(**rows, certification=more)
    result = report(model)
    record, scores = result.to_dict(), model.decision_function(more["X"])
    gaps = [recount("strata", more, scores > cutoff)[0] for cutoff in (0, *model.tier_cutoffs_)]
    sample = record["certification"]
    assert [own["model"]["gap"] for own in (sample, *sample["tiers"])] == pytest.approx(gaps)
    assert max(gaps) < record["guarantee"]["certificate"]["gap_limit"] <= 0.15
    assert "also where a share of 0.3 is selected) on the population" in words(result)


def test_gains_take_the_place_of_accuracy():
    model = fitted("gain")
    record = report(model, **rows_of("gain", TEST)).to_dict()
    assert record["objective"] == "gain"
    for key, rows in (("counted", TRAIN), ("held_out", TEST)):
        earned = rows["gain"] * model.predict(rows["X"])
        assert record[key]["total_gain"] == pytest.approx(earned.sum())
        assert record[key]["model"]["objective_value"] == pytest.approx(earned.mean())
        assert record[key]["constant"]["objective_value"] == 0
    without = report(model, **rows_of("control", TEST))
    assert without.to_dict()["held_out"]["model"]["objective_value"] is None
    assert "their gain is not shown" in words(without)


def test_estimated_groups_get_both_estimates_and_are_never_called_exact():
    model = fitted("estimated")
    result = report(model, **rows_of("estimated", TEST))
    chances, record = TEST["group_probabilities"], result.to_dict()
    weighted = model.predict(TEST["X"]) @ chances / chances.sum()
    assert record["held_out"]["weighted_counts"]["gap"] == pytest.approx(weighted.max() - weighted.min())
    assert [each["group"] for each in record["ranking"]["groups"]] == ["Everyone"]
    traced = frontier(model, **rows_of("estimated", TRAIN), gaps=[GAP])
    for text in words(result), words(traced):
        assert "calibrated" in text
        assert "tend to understate" in text
        assert "exact" not in text.replace("nothing here is exact", "").replace("not exact", "")
    truly = report(model, **rows_of("pinned", TEST)).to_dict()["held_out"]
    assert truly["model"]["gap"] == pytest.approx(recount("pinned", TEST, model.predict(TEST["X"]))[0])


def test_the_control_group_the_pin_and_unknown_groups_are_named():
    assert "held against the control group alone, 'c'" in words(report(fitted("control")))
    assert "70% asked for" in words(report(fitted("pinned")))
    result, blank = report(fitted("unknown")), pd.isna(TRAIN["blanked"])
    assert f"The group is unknown for {blank.mean():.1%}" in words(result)
    assert result.to_dict()["data"]["unknown_rows"] == blank.sum()


@pytest.mark.parametrize(
    ("case", "kept", "said"),
    [
        ("control", TEST["sensitive_features"] != "c", "undefined for 'c'"),
        ("strata", (TEST["sensitive_features"] != "b") | (TEST["strata"] == "loan"), "no held-out rows of 'b'"),
        ("pinned", TEST["X"][:, 1] > 2.8, "gets the same decision"),
    ],
)
def test_held_out_rows_that_show_nothing_confirm_nothing(case, kept, said):
    rows = {name: own[kept] for name, own in rows_of(case, TEST).items()}
    result = report(fitted(case), **rows)
    assert result.to_dict()["held_out_verdict"] == "inconclusive"
    assert said in words(result)


def test_rows_or_a_frontier_on_other_terms_are_refused():
    plain = rows_of("pinned", TEST)
    renamed = TEST["group_probabilities"].rename(columns={"c": "d"})
    for case, rows, message in [
        ("strata", plain, "Give the strata"),
        ("pinned", rows_of("strata", TEST), "bound is on pooled rates"),
        ("pinned", rows_of("gain", TEST), "not trained on gains"),
        ("strata", rows_of("estimated", TEST) | {"strata": TEST["strata"]}, "cannot be combined"),
        ("estimated", rows_of("estimated", TEST) | {"group_probabilities": renamed}, "training did not have"),
    ]:
        with pytest.raises(ValueError, match=message):
            report(fitted(case), **rows)
    pooled = frontier(FairClassifier(), **plain, gaps=[GAP])
    for case in ("strata", "control", "estimated"):
        with pytest.raises(ValueError, match="does not compare the groups as the model does"):
            report(fitted(case), frontier=pooled)
    assert "traced with another selection rate" in words(report(fitted("pinned"), frontier=pooled))
    with pytest.raises(ValueError, match="gain must be given for both"):
        frontier(FairClassifier(), **rows_of("gain", TRAIN), held_out=plain)
    with pytest.raises(ValueError, match="no gain, strata"):
        report(PreferenceClassifier().fit(**plain), **rows_of("strata", TEST))


@pytest.mark.parametrize("case", CASES)
def test_a_frontier_and_its_incumbent_match_a_recount(case):
    model, rows = fitted(case), rows_of(case, TEST)
    result = frontier(model, **rows_of(case, TRAIN), gaps=[GAP], held_out=rows, incumbent=model)
    free, point = result.points
    assert max(each.gap for each in point.cutoffs) <= GAP < max(each.gap for each in free.cutoffs)
    assert not point.degenerate
    alone = report(model, **rows, frontier=result).to_dict()
    assert point.gap == pytest.approx(alone["gap"])
    decided = model.predict(TEST["X"]) == 1
    assert (point.held_out_gap, point.held_out_ratio) == pytest.approx(recount(case, TEST, decided))
    merit = TEST["gain"] * decided if "gain" in rows else decided == TEST["y"]
    assert point.held_out_objective_value == pytest.approx(merit.mean())

    rank = (-model.decision_function(TEST["X"])).argsort().argsort()
    cut = [rank < round(each.selection_rate * len(rank)) for each in free.held_out_cutoffs]
    for own, chosen in zip(
        result.incumbent.held_out_cutoffs, [cut[0] if model.selection_rate else decided, *cut[1:]], strict=True
    ):
        assert (own.gap, own.ratio) == pytest.approx(recount(case, TEST, chosen))
    if "gain" in rows:
        assert result.incumbent.held_out_objective_value == pytest.approx(merit.mean())
    assert max(map(len, str(result).splitlines())) <= 100
    assert json.dumps(result.to_dict(), allow_nan=False)


def test_a_pinned_rare_decision_is_not_degenerate():
    result = frontier(FairClassifier(selection_rate=0.015), **rows_of("pinned", TRAIN), gaps=[0.02])
    assert [point.degenerate for point in result.points] == [False, False]
