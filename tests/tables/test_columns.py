"""What a column is taken to hold, and what is refused."""

import datetime
import warnings

import numpy as np
import polars as pl
import pytest
from messy import as_workbook


@pytest.mark.parametrize(
    ("cells", "separator", "flag", "meant"),
    [
        (["1.234", "950", "2.500"], ";", {"decimal": "comma"}, 1234),
        (["1.234", "950", "2.500"], ";", {"decimal": "point"}, 1.234),
        (["1,234", "950", "2,500"], "\t", {"decimal": "point"}, 1234),
        (["01/02/2024", "03/04/2024"], ",", {"date_order": "dmy"}, datetime.datetime(2024, 2, 1)),
        (["01/02/2024", "03/04/2024"], ",", {"date_order": "mdy"}, datetime.datetime(2024, 1, 2)),
        (["50%", "5", "60%", "6"], ",", {"percent": "points"}, 50),
    ],
)
def test_ambiguity_is_refused_until_a_flag_settles_it(read, column_table, cells, separator, flag, meant):
    text = column_table(cells * 3, separator)
    with pytest.raises(ValueError, match=f"'x'.*--{next(iter(flag)).replace('_', '-')}"):
        read(text)
    assert read(text, **flag).X["x"][0] == meant


def test_other_columns_settle_the_decimal_mark(read):
    assert read("x;z;g;y\n1.234;0,5;a;0\n2.500;1,25;b;1\n").X["x"].to_list() == [1234, 2500]


def test_two_decimal_marks_in_one_column_are_refused(read, column_table):
    with pytest.raises(ValueError, match="line 22: '2,5'"):
        read(column_table(["1.5"] * 20 + ["2,5"] * 10))


@pytest.mark.parametrize(("good", "bad"), [(10, ["12x"]), (10, ["#DIV/0!", "b"]), (5000, ["oops"] * 20), (9, ["inf"])])
def test_a_few_bad_cells_name_the_line(read, column_table, good, bad):
    with pytest.raises(ValueError, match=f"'x', line {good + 2}: '{bad[0]}'"):
        read(column_table([str(i % 9) for i in range(good)] + bad))


def test_many_bad_cells_make_categories_even_late(read, column_table, notes):
    codes = [f"{250 + i % 11}.1" for i in range(5000)] + ["V45"] * 50
    assert read(column_table(codes)).X["x"].to_list() == codes
    assert "first 'V45' in line 5002" in " ".join(notes)


def test_flags_override_kinds_and_missing_values(read, column_table):
    text = column_table(["1", "2", "-999", "3"] * 3)
    assert read(text, categorical=["x"]).X["x"][0] == "1"
    assert read(text, missing=["-999"]).X["x"].null_count() == 3
    zips = column_table(["02134", "90210"] * 5)
    assert (read(zips).X["x"][0], read(zips, numeric=["X"]).X["x"][0]) == ("02134", 2134)
    regions = column_table(["NA", "EU", "eu"] * 4)
    assert set(read(regions).X["x"]) == {None, "EU"}
    assert set(read(regions, not_missing=["NA"], keep_spellings=True).X["x"]) == {"NA", "EU", "eu"}


def test_none_is_missing_only_among_numbers(read, column_table):
    assert read(column_table(["1", "None", "2"] * 4)).X["x"].null_count() == 4
    assert read(column_table(["a", "None", "unknown"] * 4)).X["x"].null_count() == 0


@pytest.mark.parametrize(
    ("cells", "why"),
    [
        ([str(1000 + i) for i in range(60)], "identifiers"),
        ([f"AB-{i}" for i in range(60)], "identifiers"),
        ([f"called on the {i}th of May" for i in range(60)], "free text"),
        (["same"] * 60, "constant"),
        (["NA"] * 60, "empty"),
    ],
)
def test_useless_columns_are_left_out_and_reported(read, column_table, notes, cells, why):
    examples = read(column_table(cells))
    assert (examples.X.columns, examples.layout.source["left_out"]) == (["z"], {"x": why})
    assert any("'x'" in note for note in notes)
    assert read(column_table(cells), categorical=["x"]).X.columns == ["x", "z"]


def test_distinct_amounts_are_not_identifiers(read, column_table):
    amounts = np.random.default_rng(0).choice(90_000, 200, replace=False)
    assert "x" in read(column_table(list(map(str, amounts)))).X.columns


def test_copies_of_the_label_and_of_a_sensitive_column_warn(read):
    ages = np.random.default_rng(0).integers(18, 90, 600)
    rows = (f"{'PQ'[i % 2]},{2024 - age},{i % 7},{age},{i % 2}\n" for i, age in enumerate(ages))
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", UserWarning)
        read("outcome,born,z,age,y\n" + "".join(rows), {"sensitive": ["age"], "cuts": {"age": [40]}})
    first, second = (str(warning.message) for warning in caught)
    assert "'outcome'" in first and "label 'y'" in first
    assert "'born'" in second and "sensitive column 'age'" in second


def test_missing_labels_and_groups_are_counted(read, notes):
    text = "x,g,y\n1,a,0\n2,,1\n3,b,NA\n4,b,1\n5,?,0\n"
    with pytest.raises(ValueError, match=r"3 rows.*1 in 'y'.*2 in 'g'.*line 3.*--drop-missing"):
        read(text)
    assert read(text, {"drop_missing": True}).X["x"].to_list() == [1, 4]
    assert "Left out 3 rows" in " ".join(notes)


@pytest.mark.parametrize(
    ("cells", "labels"),
    [
        ("0 1 1 1.0", [0, 1, 1, 1]),
        ("TRUE FALSE TRUE true", ["TRUE", "FALSE", "TRUE", "TRUE"]),
        ("01 02", ["01", "02"]),
    ],
)
def test_labels_keep_their_spelling(read, cells, labels):
    text = "x,g,y\n" + "".join(f"{i},a,{cell}\n" for i, cell in enumerate(cells.split()))
    assert read(text).y.to_list() == labels


def test_cut_bands_hold_their_lower_end(read):
    examples = read("x,age,y\n1,24.9,0\n2,25,1\n3,40,1\n", {"sensitive": ["Age"], "cuts": {"AGE": [40, 25]}})
    assert examples.groups["age"].to_list() == ["under 25", "25 to under 40", "40 and over"]
    assert examples.X.columns == ["x"]


def test_a_second_file_takes_the_first_ones_spellings(read, write):
    first = read("x,c,g,y\n1,red,a,0\n2,blue,b,1\n")
    path = write("Y;G;C;X\n1.0;B;RED;2,5\n0.0;A;Blue;1\n", "more.csv")
    more = read(path, like=first)
    assert more.X.rows() == [(2.5, "red"), (1, "blue")]
    assert (more.y.to_list(), more.groups["g"].to_list()) == ([1, 0], ["b", "a"])


def test_parquet_types(read, tmp_path, notes):
    frame = pl.DataFrame({"x": [1.5, float("nan")], "*": [[1], [2]], "c": ["u", "v"], "g": "a", "y": [True, False]})
    frame.cast({"c": pl.Categorical}).write_parquet(tmp_path / "a[1].parquet")
    examples = read(tmp_path / "a[1].parquet")
    assert examples.X.rows() == [(1.5, "u"), (None, "v")]
    assert examples.y.to_list() == [True, False]
    assert "lists or binary data: '*'" in " ".join(notes)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "empty"),
        ("x,g,y\n", "no rows"),
        ("x,sex,y\n1,a,0\n", "Unknown column 'g'.*'x', 'sex', 'y'"),
        ("g,y\na,0\nb,1\n", "No column is left"),
        ("x,g,y\n1,a,0\n2,b", "Line 3 has 2 fields but there are 3"),
        ("x,g,y\n1,a,0\n2,5,b,1\n", "Line 3 has 4 fields"),
        ('x,g,y\n1,a,0\n"2,b,1\n3,b,1\n', "Line 3 has a quoted cell"),
        ("x,g,y,y\n1,a,0,0\n2,b,1,0\n", "Several columns are named 'y'"),
        ("n,x,g,y\np,1,a,0\nq,2,b,1\nTotal,3,,1\n", "Line 4 .*--totals skip"),
        ("a,b;c\n1,2;3\n", "comma and the semicolon.*--separator"),
        ("x,g,y\n1,Zürich,0\n".encode() + "2,Zürich,1\n".encode("cp1252"), "--encoding"),
        (bytes(range(256)) * 9, "not a table"),
        ('[{"x": 1}]', "JSON"),
        (b"\xd0\xcf\x11\xe0" + bytes(99), "Excel"),
        (b"PAR1\x15\x00" + bytes(99), "damaged"),
        (b"PK\x03\x04" + bytes(99), "damaged"),
        ("x,g,y\n" + "a" * 1_000_001 + ",a,0\n", "limit of 1,000,000 characters"),
        ("g,y" + ",x" * 20_000 + "\n", "limit is 20,000"),
    ],
    ids=lambda value: repr(value[:20]),
)
def test_refusals_name_the_cause(read, content, message):
    with pytest.raises(ValueError, match=message):
        read(content)


def test_skip_line(read):
    assert read("x,g,y\nkg,,\n1,a,0\n2,b,1\nTotal,,1\n", skip_line=[2, 5]).X["x"].to_list() == [1, 2]


def test_workbook_limits(read):
    far = as_workbook({"S": [[None] * 16_000 + ["x"], *[[]] * 9_000, ["y"]]})
    with pytest.raises(ValueError, match="9,002 rows and 16,001 columns"):
        read(far)
