"""Reports and frontiers under every way of comparing groups, against recounts in pandas and against the audit."""

import json
from functools import cache

import numpy as np
import openpyxl
import pandas as pd
import pytest
from diagnostics import codes, diagnostic
from option_cases import CASES, GAP, TEST, TRAIN, fitted, recount, rows_of, table

from fairbound import FairClassifier, PreferenceClassifier, audit, frontier, load, report, save


def audited(case, decided, **bound):
    given = {name: own for name, own in rows_of(case, TEST).items() if name not in ("X", "y", "gain")}
    settings = {name: own for name, own in CASES[case][0].items() if name in ("control_group", "constraint")}
    return audit(TEST["y"], decided * 1, **given, **settings, **bound)


@cache
def reported(case):
    return report(fitted(case), **rows_of(case, TEST))


@cache
def traced(case):
    model = fitted(case)
    return frontier(model, **rows_of(case, TRAIN), gaps=[GAP], held_out=rows_of(case, TEST), incumbent=model)


def words(result):
    return " ".join(str(result).split())


@pytest.mark.parametrize("case", CASES)
def test_the_metrics_at_every_threshold_match_a_recount_and_the_audit(case, tmp_path):
    model = fitted(case)
    result = reported(case)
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
    save(model, tmp_path / "model.fairbound")
    assert report(load(tmp_path / "model.fairbound")).to_dict()["counted"] == record["counted"]


def test_a_saved_model_gives_the_same_report_on_held_out_rows(tmp_path):
    save(fitted("together"), tmp_path / "model.fairbound")
    again = report(load(tmp_path / "model.fairbound"), **rows_of("together", TEST))
    assert again.to_dict() == reported("together").to_dict()


@pytest.mark.parametrize("case", ["together", "estimated", "precision"])
def test_the_widest_tables_fit_a_terminal(case):
    for result in (reported(case), traced(case)):
        assert max(map(len, str(result).splitlines())) <= 100


def test_tiers_are_in_the_page_and_the_workbook(tmp_path):
    reported("together").to_excel(tmp_path / "report.xlsx")
    cells = {cell for sheet in openpyxl.load_workbook(tmp_path / "report.xlsx") for row in sheet.values for cell in row}
    assert "Tier of 30%" in cells and "Tier of 30%" in reported("together")._repr_html_()


class Unfitted(FairClassifier):
    """Returns what a call asks for, in place of fitting."""

    def fit(self, X, y, **rows):
        return self.get_params(), set(rows)


@pytest.mark.parametrize("case", CASES)
def test_the_call_names_every_setting_and_column_of_the_fit(case):
    rows = rows_of(case, TRAIN)
    settings, columns = eval(reported(case).to_dict()["call"], {"FairClassifier": Unfitted, **rows})
    assert settings == fitted(case).get_params() | {"pos_label": 1}
    assert columns == set(rows) - {"X", "y"}


def test_a_breach_at_a_tier_alone_fails_the_held_out_rows():
    model, rows = fitted("tiers"), rows_of("tiers", TEST)
    scores = model.decision_function(rows["X"])
    top, rest = scores > model.tier_cutoffs_[0], scores <= 0
    group = np.where(rest, np.resize(["a", "b"], len(scores)), np.where(top, "a", "b"))
    group[np.flatnonzero(~rest & ~top)[: round(0.05 * len(scores))]] = "a"
    assert audit(None, (scores > 0) * 1, sensitive_features=group, max_gap=GAP).verdict == "pass"
    result = report(model, **rows | {"sensitive_features": group})
    assert result.to_dict()["held_out_verdict"] == "fail"
    assert "broken" in repr(result)


def test_a_certificate_is_reported_at_its_worst_cutoff():
    rows, more = rows_of("strata", table(6000, 2)), rows_of("strata", table(6000, 3))
    model = FairClassifier(max_gap=0.2, tiers=(0.3,), confidence=0.9).fit(**rows, certification=more)
    result = report(model)
    record, scores = result.to_dict(), model.decision_function(more["X"])
    gaps = [recount("strata", more, scores > cutoff)[0] for cutoff in (0, *model.tier_cutoffs_)]
    sample = record["certification"]
    assert [own["model"]["gap"] for own in (sample, *sample["tiers"])] == pytest.approx(gaps)
    assert max(gaps) < record["guarantee"]["certificate"]["gap_limit"] <= 0.2
    assert record["verdict"] == "certified" and "0.3" in repr(result)


def test_gains_take_the_place_of_accuracy():
    model = fitted("gain")
    record = reported("gain").to_dict()
    assert record["objective"] == "gain"
    for key, rows in (("counted", TRAIN), ("held_out", TEST)):
        earned = rows["gain"] * model.predict(rows["X"])
        assert record[key]["total_gain"] == pytest.approx(earned.sum())
        assert record[key]["model"]["objective_value"] == pytest.approx(earned.mean())
        assert record[key]["constant"]["objective_value"] == 0
    without = report(model, **rows_of("control", TEST))
    assert without.to_dict()["held_out"]["model"]["objective_value"] is None
    assert "held_out_without_gain" in codes(without)


def test_estimated_groups_get_both_estimates_and_are_never_called_exact():
    model = fitted("estimated")
    result = reported("estimated")
    chances, record = TEST["group_probabilities"], result.to_dict()
    weighted = model.predict(TEST["X"]) @ chances / chances.sum()
    assert record["held_out"]["weighted_counts"]["gap"] == pytest.approx(weighted.max() - weighted.min())
    assert [each["group"] for each in record["ranking"]["groups"]] == ["Everyone"]
    for text in words(result), words(traced("estimated")):
        assert "calibrated" in text
        assert "tend to understate" in text
        assert "exact" not in text.replace("nothing here is exact", "").replace("not exact", "")
    truly = report(model, **rows_of("pinned", TEST)).to_dict()["held_out"]
    assert truly["model"]["gap"] == pytest.approx(recount("pinned", TEST, model.predict(TEST["X"]))[0])


def test_the_control_group_the_pin_and_unknown_groups_are_named():
    assert diagnostic(reported("control"), "control_group") == {"groups": ["c"]}
    assert "70% asked for" in words(reported("pinned"))
    result, blank = report(fitted("unknown")), pd.isna(TRAIN["blanked"])
    assert diagnostic(result, "rows_without_group")["share"] == pytest.approx(blank.mean())
    assert result.to_dict()["data"]["unknown_rows"] == blank.sum()


@pytest.mark.parametrize(
    ("case", "kept", "code"),
    [
        ("control", TEST["sensitive_features"] != "c", "undefined_rate"),
        ("strata", (TEST["sensitive_features"] != "b") | (TEST["strata"] == "loan"), "held_out_missing_strata"),
        ("pinned", TEST["X"][:, 1] > 2.8, "same_decision"),
    ],
)
def test_held_out_rows_that_show_nothing_confirm_nothing(case, kept, code):
    rows = {name: own[kept] for name, own in rows_of(case, TEST).items()}
    result = report(fitted(case), **rows)
    assert result.to_dict()["held_out_verdict"] == "inconclusive"
    assert code in codes(result)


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
    pooled = traced("unknown")
    for case in ("strata", "control", "estimated"):
        with pytest.raises(ValueError, match="compare the groups"):
            report(fitted(case), frontier=pooled)
    assert "uses another selection rate" in words(report(fitted("pinned"), frontier=pooled))
    with pytest.raises(ValueError, match="gain must be given for both"):
        frontier(FairClassifier(), **rows_of("gain", TRAIN), held_out=plain)
    with pytest.raises(ValueError, match="no gain, strata"):
        report(
            PreferenceClassifier().fit(**{name: own[:300] for name, own in plain.items()}), **rows_of("strata", TEST)
        )


@pytest.mark.parametrize("case", CASES)
def test_a_frontier_and_its_incumbent_match_a_recount(case):
    model, rows = fitted(case), rows_of(case, TEST)
    result = traced(case)
    free, point = result.points
    assert max(each.gap for each in point.cutoffs) <= GAP < max(each.gap for each in free.cutoffs)
    assert not point.degenerate
    alone = report(model, frontier=result).to_dict()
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
    assert json.dumps(result.to_dict(), allow_nan=False)


def test_a_pinned_rare_decision_is_not_degenerate():
    result = frontier(FairClassifier(selection_rate=0.015), **rows_of("pinned", TRAIN), gaps=[0.02])
    assert [point.degenerate for point in result.points] == [False, False]
