"""The frontier's figures, table and picture, from tallies made by hand."""

import json

import numpy as np
import pytest
from rich.cells import cell_len

from fairbound._data.groups import Groups
from fairbound._rates.aim import Aim
from fairbound._rates.cells import Notion
from fairbound._rates.tally import Tally
from fairbound._report.trade_off import Frontier, Point

SEXES = Groups(("sex",), (("men",), ("_women $x$",)))


def tally(*selected):
    """Groups of 50 favourable and 50 unfavourable rows; only the favourable ones are ever selected."""
    return Tally(np.array([[[50, 0], [50 - each, each]] for each in selected], dtype=float))


def two_groups():
    points = [Point(None, tally(50, 20), tally(48, 20)), Point(0.05, tally(25, 20), tally(27, 19))]
    return Frontier(SEXES, Notion("demographic_parity"), points, Aim())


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
        SEXES, Notion("demographic_parity"), [Point(gap, own, own) for gap, own in tallies.items()], Aim()
    )
    assert [point.degenerate for point in result.points] == [False, False, True]
    assert "0 (degenerate)" in str(result)
    assert "a bound of 0.05 takes" in repr(result)


def test_a_group_without_held_out_rows_is_named_and_left_out():
    groups = Groups(("group",), (("a",), ("rare",), ("b",)))
    point = Point(None, tally(40, 30, 20), Tally(tally(40, 30, 20).weights * [[[1]], [[0]], [[1]]]))
    result = Frontier(groups, Notion("demographic_parity"), [point, point._replace(max_gap=0.5)], Aim())
    assert result.points[1].held_out_gap == pytest.approx(0.2)
    assert "leave out 'rare'" in " ".join(str(result).split())


def test_many_groups_and_bounds_fit_the_terminal_and_the_page():
    rng = np.random.default_rng(0)
    groups = Groups(("region",), tuple((f"region {index}",) for index in range(30)))
    points = [Point(gap, *[tally(*rng.integers(1, 50, 30))] * 2) for gap in (None, *np.linspace(0.2, 0.01, 5))]
    result = Frontier(groups, Notion("equalized_odds"), points, Aim())
    assert max(map(cell_len, str(result).splitlines())) <= 100
    assert "26 more in grey" in result._repr_html_()
