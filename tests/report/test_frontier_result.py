"""The frontier's figures, table and picture, from tallies made by hand and from real fits."""

import json

import numpy as np
import pytest
from diagnostics import diagnostic
from helpers import base_data, recount
from rich.cells import cell_len
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

from fairbound import FairClassifier, frontier, report
from fairbound._data.groups import Groups
from fairbound._rates import Counts, Criterion
from fairbound._rates.decision_costs import DecisionCosts
from fairbound._report.frontier_result import Frontier, Point

SEXES = Groups(("sex",), (("men",), ("_women $x$",)))
X, Y, GROUP = base_data(600)
NEW = NEW_X, NEW_Y, NEW_GROUP = base_data(1000, seed=1)


def tally(*selected):
    """Groups of 50 favourable and 50 unfavourable rows; only the favourable ones are ever selected."""
    return [Counts.pooled(np.array([[[50, 0], [50 - each, each]] for each in selected], dtype=float))]


def two_groups():
    points = [Point(None, tally(50, 20), tally(48, 20)), Point(0.05, tally(25, 20), tally(27, 19))]
    return Frontier(SEXES, Criterion("demographic_parity"), points, DecisionCosts())


def test_the_figures_show_levelling_down():
    result = two_groups()
    free, fair = result.points
    assert (free.max_gap, fair.max_gap) == (None, 0.05)
    assert (fair.gap, fair.ratio, fair.held_out_gap) == pytest.approx((0.05, 0.8, 0.08))
    assert (fair.accuracy, fair.held_out_accuracy) == pytest.approx((145 / 200, 146 / 200))
    assert {each.group: each.change for each in fair.held_out_rates} == pytest.approx(
        {"men": -0.21, "_women $x$": -0.01}
    )
    assert "0.05 19.0% (-1.0) 27.0% (-21.0)" in " ".join(str(result).split())
    record = json.loads(json.dumps(result.to_dict(), allow_nan=False))
    assert record["points"][1]["held_out_gap"] == fair.held_out_gap


@pytest.mark.parametrize(("name", "start"), [("plot.png", b"\x89PNG"), ("plot.svg", b"<?xml"), ("plot.pdf", b"%PDF")])
def test_the_plot_is_saved_and_returned(tmp_path, name, start):
    accuracy, rates = two_groups().plot(tmp_path / name).axes
    assert (tmp_path / name).read_bytes().startswith(start)
    assert accuracy.lines[0].get_xydata() == pytest.approx(np.array([[0.28, 0.84], [0.08, 0.73]]))
    assert [text.get_text() for text in rates.get_legend().get_texts()] == ["_women $x$", "men"]


def test_a_degenerate_point_is_marked_and_kept_out_of_the_headline():
    tallies = {None: tally(50, 20), 0.05: tally(25, 20), 0: tally(0, 0)}
    result = Frontier(
        SEXES, Criterion("demographic_parity"), [Point(gap, own, own) for gap, own in tallies.items()], DecisionCosts()
    )
    assert [point.degenerate for point in result.points] == [False, False, True]
    assert "0 (degenerate)" in str(result)
    assert "bound of 0.05" in repr(result)


def test_a_group_without_held_out_rows_is_named_and_left_out():
    groups = Groups(("group",), (("a",), ("rare",), ("b",)))
    point = Point(None, tally(40, 30, 20), [Counts.pooled(tally(40, 30, 20)[0].weights * [[[1]], [[0]], [[1]]])])
    result = Frontier(groups, Criterion("demographic_parity"), [point, point._replace(max_gap=0.5)], DecisionCosts())
    assert result.points[1].held_out_gap == pytest.approx(0.2)
    assert diagnostic(result, "held_out_absent_groups")["groups"] == ["rare"]


def test_many_groups_and_bounds_fit_the_terminal_and_the_page():
    rng = np.random.default_rng(0)
    groups = Groups(("region",), tuple((f"region {index}",) for index in range(12)))
    points = [Point(gap, *[tally(*rng.integers(1, 50, 12))] * 2) for gap in (None, *np.linspace(0.2, 0.01, 5))]
    result = Frontier(groups, Criterion("equal_opportunity"), points, DecisionCosts())
    assert max(map(cell_len, str(result).splitlines())) <= 100
    assert "8 more in grey" in result._repr_html_()


def traced(model=None, held_out=NEW, **settings):
    return frontier(model or FairClassifier(), X, Y, sensitive_features=GROUP, held_out=held_out, **settings)


def test_each_ratio_is_met_and_named():
    result = traced(FairClassifier(margin=False), ratios=[0.9, 0.7])
    assert [(point.max_gap, point.min_ratio) for point in result.points] == [(None, None), (None, 0.7), (None, 0.9)]
    assert all(point.min_ratio <= point.ratio < point.min_ratio + 0.05 for point in result.points[1:])
    assert "bound of 0.9" in repr(result) and "ratio" in repr(result)
    assert result.plot().axes[0].get_xlabel() == "Test ratio"
    model = FairClassifier(min_ratio=0.7).fit(X, Y, sensitive_features=GROUP)
    assert "0.7 (chosen)" in str(report(model, frontier=result))
    ratios = [point.min_ratio for point in traced(ratios=4).points]
    assert ratios[0] is None and ratios[1] < ratios[2] < 0.98 < ratios[3] < 1


def test_a_point_is_recounted_on_all_the_held_out_rows_and_strangers_are_named():
    group = np.where(np.arange(1000) < 250, None, NEW_GROUP)
    result = traced(gaps=[0.1], held_out=(NEW_X, NEW_Y, group))
    plain = FairClassifier(max_gap=1).fit(X, Y, sensitive_features=GROUP)
    free, chosen = result.points[0], plain.predict(NEW_X) == 1
    assert free.held_out_auc == pytest.approx(roc_auc_score(NEW_Y, plain.decision_function(NEW_X)))
    assert free.held_out_bad_rate == pytest.approx(1 - NEW_Y[chosen].mean())
    assert free.held_out_selection_rate == pytest.approx(chosen.mean())
    assert free.held_out_accuracy == pytest.approx(np.mean(chosen == NEW_Y))
    assert free.held_out_gap == pytest.approx(recount(NEW_Y[250:], chosen[250:], NEW_GROUP[250:])[0])
    assert diagnostic(result, "held_out_outside_groups") == {"share": 0.25}


def test_the_incumbent_is_recounted_and_drawn_whatever_its_form():
    model = LogisticRegression().fit(X * [1, 0, 1], Y)
    decisions, scores = model.predict(NEW_X), model.decision_function(NEW_X)
    for given in (model, decisions):
        result = traced(ratios=[0.8], incumbent=given)
        own = result.incumbent
        assert (own.held_out_gap, own.held_out_ratio) == pytest.approx(recount(NEW_Y, decisions, NEW_GROUP))
    (mark,) = result.plot().axes[0].lines[2].get_xydata()
    assert mark == pytest.approx([own.held_out_ratio, np.mean(decisions == NEW_Y)])
    result = traced(gaps=[0.1], incumbent=-scores, favorable_side="low")
    assert result.incumbent.held_out_selection_rate == result.points[0].held_out_selection_rate
    assert result.to_dict()["incumbent"]["held_out_auc"] == pytest.approx(roc_auc_score(NEW_Y, scores))
    capped = traced(FairClassifier(max_selection_rate=0.2), gaps=[0.1], incumbent=model)
    assert capped.incumbent.held_out_selection_rate == capped.points[0].held_out_selection_rate


def test_a_column_follows_the_rows_through_the_split():
    result = traced(held_out=None, gaps=[0.1], incumbent=Y, sample_weight=np.arange(600) % 3)
    assert (result.incumbent.held_out_accuracy, result.incumbent.held_out_bad_rate) == (1, 0)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"gaps": [0.1], "ratios": [0.8]}, "gaps or over ratios"),
        ({"ratios": [80]}, "min_ratio"),
        ({"ratios": 0.8}, "list of bounds"),
        ({"incumbent": Y}, "held_out"),
        ({"incumbent": -NEW_X[:, 0]}, "runs against the outcome"),
        ({"incumbent": "score"}, "fitted classifier, or a column"),
        ({"favorable_side": "low"}, "Give incumbent too"),
    ],
)
def test_what_cannot_be_traced_is_refused(settings, message):
    with pytest.raises(ValueError, match=message):
        traced(**settings)
