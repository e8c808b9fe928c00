"""Reading new rows with the types of training."""

import gzip
from datetime import timedelta

import polars as pl
import pytest

NUMBER = [("x", "number")]


def values(batches):
    return pl.concat([features for features, _ in batches]).rows()


def test_columns_match_by_name_with_the_types_of_training(stream, notes):
    columns = [*NUMBER, ("code", "category", ("007", "V45", "NA")), ("b", "boolean")]
    [(features, [ids])] = stream("B,extra,id,Code,x\n1,u,001,7,\nno,u,002,NA,2\n,u,003,9,3\n", columns, keep=["id"])
    assert features.rows() == [(None, "007", True), (2, "NA", False), (3, "9", None)]
    assert features.columns == ["x", "code", "b"]
    assert ids.to_list() == ["001", "002", "003"]
    assert any("'Code'" in note and "'9'" in note for note in notes)


def test_missing_columns_are_named(stream):
    with pytest.raises(ValueError, match="needs: 'u', 'v'"):
        values(stream("x,z\n1,2\n", [*NUMBER, ("u", "number"), ("v", "date")]))


def test_a_row_that_equals_a_numbered_header_is_kept(stream):
    assert values(stream("0,1\n0,1\n1,1\n", [("0", "number"), ("1", "number")])) == [(0, 1), (1, 1)]


def test_one_column_and_no_rows(stream):
    assert values(stream("x\n1,5\n2,25\n")) == [(1.5,), (2.25,)]
    assert values(stream("x,z\n")) == []


@pytest.mark.parametrize("pack", [str.encode, lambda text: gzip.compress(text.encode("utf-16"))])
@pytest.mark.parametrize("late", ["high", "2,5"])
def test_batches_are_small_and_a_late_change_is_caught(stream, batch_size, pack, late):
    batch_size(1200)
    sizes = []
    with pytest.raises(ValueError, match=f"line 2002: '{late}'"):
        sizes.extend(features.height for features, _ in stream(pack("x;z\n" + "1.5;0\n" * 2000 + f"{late};0\n")))
    assert len(sizes) > 5 and max(sizes) < 250


def test_parquet_comes_in_batches(stream, tmp_path, batch_size):
    batch_size(100)
    pl.DataFrame({"x": range(1000)}).write_parquet(tmp_path / "t")
    batches = list(stream((tmp_path / "t").read_bytes()))
    assert len(batches) == 10 and values(batches) == [(x,) for x in range(1000)]


def test_training_settles_what_one_row_cannot(read, stream):
    like = read("x;g;y\n1.234,5;a;0\n-1;b;1\n7;b;1\n", missing=["-1"])
    assert values(stream("x;z\n2.500;0\n-1;0\n", like=like)) == [(2500,), (None,)]
    assert values(stream("x,z\n2.500,0\n", like=like)) == [(2.5,)]


@pytest.mark.parametrize(
    ("trained", "new", "meant"),
    [("0.2", "30%", 0.3), ("20", "30%", 30), ("20%", "0.3", 0.3), ("20%", "0.1%", 0.001)],
)
def test_percentages_take_the_scale_of_training(read, stream, trained, new, meant):
    like = read(f"x,g,y\n{trained},a,0\n0,b,1\n")
    assert values(stream("x,z\n" + f"{new},0\n" * 10, like=like)) == [(pytest.approx(meant),)] * 10


def test_percentages_on_another_scale_than_in_training_need_the_flag(read, stream):
    like = read("x,g,y\n20%,a,0\n0,b,1\n")
    with pytest.raises(ValueError, match="--percent"):
        values(stream("x,z\n" + "30,0\n" * 10, like=like))
    assert values(stream("x,z\n30,0\n", like=like, percent="points")) == [(pytest.approx(0.3),)]


def test_a_few_rows_do_not_settle_the_scale_of_percentages(read, stream):
    like = read("x,g,y\n38%,a,0\n0,b,1\n")
    with pytest.raises(ValueError, match="--percent"):
        values(stream("x,z\n1.0,0\n", like=like))
    assert values(stream("x,z\n1.0,0\n", like=like, percent="points")) == [(0.01,)]
    assert values(stream("x,z\n1.0%,0\n", like=like)) == [(0.01,)]


def test_empty_features_are_counted(stream, notes):
    assert values(stream("x,z\n,1\n,2\n")) == [(None,), (None,)]
    assert any("'x' (2 rows)" in note for note in notes)


def test_a_model_remembers_the_century_of_two_digit_years(read, stream):
    like = read("x,g,y\n31/01/65,a,0\n28/02/90,b,1\n", short_years=["x=past"])
    assert [day.year for (day,) in values(stream("x,z\n30/03/60,0\n", like=like))] == [1960]


def test_a_duration_is_carried_through_as_text(stream, tmp_path):
    pl.DataFrame({"x": [1.0], "shift": [timedelta(hours=8.5)]}).write_parquet(path := tmp_path / "shifts.parquet")
    [(_, kept)] = stream(path, keep=["shift"])
    assert kept[0].to_list() == ["8:30:00"]


@pytest.mark.parametrize(("content", "names"), [("x,z\n1,1\n,\n2,2\n", "xz"), ('x\n1\n""\n2\n', "x")])
def test_an_empty_row_among_bare_features_needs_a_choice(stream, content, names):
    columns = [(name, "number") for name in names]
    with pytest.raises(ValueError, match="Line 3.*--empty-rows"):
        values(stream(content, columns))
    assert [row[0] for row in values(stream(content, columns, empty_rows="keep"))] == [1, None, 2]
    assert [row[0] for row in values(stream(content, columns, empty_rows="skip"))] == [1, 2]


def test_empty_rows_at_the_end_or_beside_a_key_are_skipped(stream):
    assert values(stream("x\n1\n2\n\n\n")) == values(stream("x,id\n1,a\n,\n2,b\n")) == [(1,), (2,)]


def test_a_first_row_of_negatives_is_no_row_of_units(stream):
    assert values(stream("x,z\n(5),(1.5)\n1,2\n", [*NUMBER, ("z", "number")])) == [(-5, -1.5), (1, 2)]


def test_a_first_row_of_dashes_is_an_empty_row(stream):
    content, both = "x,z\n-,-\n1,2\n", [*NUMBER, ("z", "number")]
    assert values(stream(content)) == [(1,)]
    with pytest.raises(ValueError, match="--empty-rows"):
        values(stream(content, both))
    assert values(stream(content, both, empty_rows="keep")) == [(None, None), (1, 2)]


def test_a_null_character_in_json_makes_no_new_category(stream):
    assert values(stream('{"c": "a\\u0000"}\n', [("c", "category", ("a", "b"))])) == [("a",)]
