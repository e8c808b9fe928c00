"""Habits of spreadsheets and other exporters that are easy to misread."""

import datetime
import gzip
import io

import pandas as pd
import polars as pl
import pytest
from messy import as_workbook


@pytest.mark.parametrize(("code", "separator"), [("-999.0", ","), ("-999,00", ";")])
def test_a_missing_code_is_matched_by_value(read, column_table, notes, code, separator):
    assert read(column_table(["1", code, "3", "4"], separator), missing=["-999"]).X["x"].to_list() == [1, None, 3, 4]
    assert any("as missing, in 1 cell" in note for note in notes)


def test_a_missing_code_is_not_matched_by_its_thousands(read, column_table):
    assert read(column_table(["1.5", "999,000", "999", "4"]), missing=["999"]).X["x"].to_list()[1:3] == [999_000, None]


def test_a_missing_code_is_no_group(read, tmp_path):
    pl.DataFrame({"x": [1, 2, 3], "g": [1.0, -999, 2], "y": [0, 1, 1]}).write_parquet(path := tmp_path / "t.parquet")
    with pytest.raises(ValueError, match="1 in 'g'"):
        read(path, missing=["-999"])


def test_a_folder_may_use_writers_suffixes_and_other_files_are_named(read, tmp_path, notes):
    for name in ("1.parquet", "1.parquet.bak", "2.parquet.gzip", "3"):
        pl.DataFrame({"x": [1.5, 2], "g": ["a", "b"], "y": [0, 1]}).write_parquet(tmp_path / name)
    (tmp_path / "4.csv").write_text("x,g,y\n")
    assert read(tmp_path).X.height == 6
    assert any("as Parquet: '1.parquet.bak', '4.csv'" in note for note in notes)


def test_gzipped_parquet_is_refused(read):
    table = pl.DataFrame({"x": [1]})
    table.write_parquet(stream := io.BytesIO())
    with pytest.raises(ValueError, match="Unpack it"):
        read(gzip.compress(stream.getvalue()))


def test_an_accounting_dash_is_zero(read, column_table):
    assert read(column_table(["$ 1.50", "$ -", "- €", "-"])).X["x"].to_list() == [1.5, 0, 0, None]


def test_a_word_among_many_numbers_needs_a_choice(read, column_table):
    content = column_table([str(18 + number % 40) for number in range(100)] + ["unknown"] * 9)
    with pytest.raises(ValueError, match="line 102.*--missing 'unknown'.*--categorical"):
        read(content)
    assert read(content, missing=["unknown"]).X["x"][-10:].to_list() == [37] + [None] * 9
    assert read(content, categorical=["x"]).X["x"][-1] == "unknown"


def test_numbers_mixed_with_much_text_are_not_called_identifiers(read, column_table):
    examples = read(column_table([f"{number}.25" for number in range(100)] + [f"about {n}" for n in range(9)]))
    assert examples.layout.source["left_out"] == {"x": "numbers mixed with text"}


@pytest.mark.parametrize(
    "cell", ["31 JANUARY 2024 10:30", "2024-01-31T10:30Z", "2024-01-31T11:30+01:00", "Jan 31, 2024, 10:30 AM"]
)
def test_more_ways_to_write_a_moment(read, column_table, cell):
    assert read(column_table([cell, cell, cell, ""])).X["x"][0] == datetime.datetime(2024, 1, 31, 10, 30)


@pytest.mark.parametrize("cells", [["01/31/69", "02/20/85", "03/01/05"], ["31Jan69", "20-Feb-85 10:00", "1 March 05"]])
def test_two_digit_years_in_the_future_need_a_choice(read, column_table, cells):
    content = column_table(cells * 2)
    with pytest.raises(ValueError, match="1969.*2069.*--short-years 'x=past'"):
        read(content)
    assert read(content, short_years=["X=past"]).X["x"].dt.year().to_list() == [1969, 1985, 2005] * 2
    assert read(content, short_years=["x=future"]).X["x"].dt.year().to_list() == [2069, 1985, 2005] * 2
    assert read(column_table(cells[1:] * 2)).X["x"].dt.year().to_list() == [1985, 2005] * 2
    for typed in ("past", "x=old", "w=past"):
        with pytest.raises(ValueError, match="^--short-years"):
            read(content, short_years=[typed])


def test_points_that_look_like_thousands_need_a_choice(read, column_table):
    large, small = ["1.250", "12.500", "3.000", "45.125"], ["950", "720", "15", "480"]
    with pytest.raises(ValueError, match="'1.250'.*--decimal comma"):
        read(column_table(large + small))
    assert read(column_table(large + small), decimal="comma").X["x"][:5].to_list() == [1250, 12500, 3000, 45125, 950]
    assert read(column_table([*large, "0", "-1"])).X["x"][0] == 1.25


def test_the_decimal_mark_is_about_a_workbooks_text_alone(read):
    rows = [[10592.79, 1.234, "1,384", "a", 0], [2.5, 5.678, "2,500", "b", 1]]
    book = as_workbook({"S": [["u", "v", "w", "g", "y"], *rows]})
    with pytest.raises(ValueError, match="'w' is ambiguous"):
        read(book)
    assert read(book, decimal="comma").X.row(0) == (10592.79, 1.234, 1.384)
    assert read(book, decimal="point").X.row(0) == (10592.79, 1.234, 1384)


@pytest.mark.parametrize(
    ("cells", "code"), [(["99%", "1%"], "99"), (["9,999", "1,5"], "9.999"), (["99,000", "a"], "99")]
)
def test_a_missing_code_spares_other_values(read, column_table, cells, code):
    assert not read(column_table([*cells, cells[1], cells[1]], ";"), missing=[code]).X["x"].has_nulls()


def test_infinity_can_be_declared_missing(read, tmp_path):
    pl.DataFrame({"x": [1.0, float("inf")], "g": ["a", "b"], "y": [0, 1]}).write_parquet(path := tmp_path / "t.parquet")
    assert read(path, missing=["inf"]).X["x"].to_list() == [1, None]


def test_a_span_of_hours_is_no_time_zone(read, column_table):
    assert read(column_table(["2024-01-31 14:00-15:00", "2024-01-31 09:00-10:00"] * 2)).X["x"].dtype == pl.String


def test_without_a_header_the_separator_is_the_one_that_gives_even_rows(read):
    text = "1,5;a b;a;0\n2;c d;b;1\n3,25;a b;a;1\n4,5;c d, e;b;0\n"
    examples = read(text, {"target": "column_4", "sensitive": ["column_3"]}, header_row=0)
    assert examples.X["column_1"].to_list() == [1.5, 2, 3.25, 4.5]


def test_pandas_periods_in_parquet_are_their_first_days(read, tmp_path):
    pytest.importorskip("pyarrow")
    months = pd.period_range("1969-12", periods=4, freq="M")
    columns = {
        "month": months,
        "quarter": months.asfreq("Q"),
        "week": months.asfreq("W"),
        "g": list("aabb"),
        "y": [0, 1] * 2,
    }
    pd.DataFrame(columns).to_parquet(tmp_path / "t.parquet")
    X = read(tmp_path / "t.parquet").X
    assert X["month"].to_list() == list(months.to_timestamp())
    assert X["quarter"].to_list() == list(months.asfreq("Q").to_timestamp())
    assert X["week"].is_sorted()
