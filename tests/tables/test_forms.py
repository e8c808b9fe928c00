"""Every form of a table gives the values of the clean file."""

import datetime
import gzip
import io
import sys

import polars as pl
import pytest
import xlsxwriter
from helpers import data_folder
from messy import FORMS, HEADER, as_text, as_workbook, loans, typed
from polars.testing import assert_frame_equal

ROWS = loans()
ROLES = {"target": "approved", "sensitive": ["sex"]}


def assert_clean(examples):
    expected = typed(ROWS).cast({"age": pl.Float64, "joined": pl.Datetime("us")})
    assert_frame_equal(examples.X.rename(str.lower), expected.drop("id", "sex", "approved"), rel_tol=1e-14)
    assert examples.y.to_list() == expected["approved"].to_list()
    assert examples.groups.to_series().to_list() == expected["sex"].to_list()


@pytest.mark.parametrize("form", FORMS)
def test_form_reads_as_the_clean_file(read, form):
    assert_clean(read(FORMS[form](ROWS), ROLES))


@pytest.mark.parametrize(
    ("form", "said"),
    [
        ("semicolons", "semicolon"),
        ("decimal commas", "decimal comma"),
        ("title", "line 4 as the header"),
        ("empty rows", "3 empty rows"),
        ("empty columns", "Left out as empty: 'column_1', 'column_12'"),
        ("letter case", "'YES' into 'yes'"),
        ("repeated name", "'age_2'"),
        ("missing as ?", "'?' as missing"),
        ("percent", "12% to equal 0.12"),
        ("month first", "month first"),
        ("xlsx", "sheet 'Data'"),
    ],
)
def test_each_guess_is_reported(read, notes, form, said):
    read(FORMS[form](ROWS), ROLES)
    assert said in " ".join(notes).replace("'NO' into 'no'", "'YES' into 'yes'")


def test_blocks_may_end_inside_a_quoted_cell(read, batch_size):
    batch_size(150)
    text = as_text([[f'{row[0]}\n"\n' if i % 5 else row[0], *row[1:]] for i, row in enumerate(ROWS)])
    assert_clean(read(text, ROLES))


def test_names_for_a_file_without_a_header(read):
    text = as_text(ROWS, header=None)
    assert_clean(read(text, ROLES, names=",".join(HEADER)))
    assert_clean(read(as_text(ROWS, header=list("abcdefghij")), ROLES, names=",".join(HEADER), header_row=1))
    assert read(text, {"target": "column_10", "sensitive": ["column_9"]}, header_row=0).X.height == len(ROWS)
    with pytest.raises(ValueError, match="no header.*--names"):
        read(text, ROLES)
    with pytest.raises(ValueError, match="3 names.*10 fields"):
        read(text, ROLES, names="a,sex,approved", separator=",")


@pytest.mark.parametrize("form", ["gzip", "parquet", "xlsx"])
def test_standard_input(read, monkeypatch, form):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(FORMS[form](ROWS))))
    assert_clean(read(type("Dash", (), {"__fspath__": lambda self: "-"})(), ROLES))


def test_folder_of_parquet_files_in_numbered_order(read, tmp_path):
    for number, part in enumerate(typed(ROWS).iter_slices(20)):
        part.write_parquet(tmp_path / f"part.{number}.parquet")
    (tmp_path / "_SUCCESS").touch()
    assert_clean(read(tmp_path, ROLES))


def test_partition_folders_are_columns(read, tmp_path):
    typed(ROWS).write_parquet(tmp_path / "loans", partition_by="sex")
    for file in tmp_path.rglob("*.parquet"):
        pl.read_parquet(file).drop("sex").write_parquet(file)
    assert sorted(read(tmp_path / "loans", ROLES).groups["sex"]) == sorted(typed(ROWS)["sex"])


def test_sheets_that_both_fit_need_a_choice(read):
    book = as_workbook({"2023": [HEADER, *typed(ROWS[:50]).rows()], "Now": [HEADER, *typed(ROWS).rows()]})
    with pytest.raises(ValueError, match="'2023', 'Now'.*--sheet"):
        read(book, ROLES)
    assert_clean(read(book, ROLES, sheet="now"))
    assert_clean(read(book, ROLES, sheet="2"))
    assert read(book, ROLES, sheet="2023").X.height == 50


def test_workbook_numbers_keep_every_digit(read):
    values = [0.1234567890123, 1e-12, 1.234, 5.0]
    book = as_workbook({"S": [["x", "g", "y"], *([x, "ab"[i % 2], i // 2] for i, x in enumerate(values))]})
    assert read(book).X["x"].to_list() == values


def test_a_workbooks_error_cells_are_missing_and_reported(read, notes, tmp_path):
    with xlsxwriter.Workbook(path := tmp_path / "errors.xlsx") as book:
        sheet = book.add_worksheet()
        for number, row in enumerate([["x", "g", "y"], [1, "a", 0], [2, "b", 0], [3, "a", 1], [4, "b", 1]]):
            sheet.write_row(number, 0, row)
        sheet.write_formula("A3", "=1/0", None, "#DIV/0!")
    assert read(path).X["x"].to_list() == [1, None, 3, 4]
    assert any("error cells" in note for note in notes)


@pytest.mark.filterwarnings("ignore:Feature")
def test_raw_compas(read, notes):
    with pytest.warns(UserWarning, match="--drop 'is_recid'"):
        examples = read(
            data_folder() / "compas-scores-two-years.csv.gz", {"target": "two_year_recid", "sensitive": ["race"]}
        )
    assert examples.X.height == 7214
    private = {"id", "name", "first", "last", "c_case_number", "r_case_number", "vr_case_number"}
    assert not (private | {"decile_score_2", "violent_recid", "type_of_assessment"}) & set(examples.X.columns)
    assert examples.X["dob"].dtype == pl.Datetime
    assert examples.X["dob"].max() < datetime.datetime(2000, 1, 1)


@pytest.mark.parametrize(
    ("file", "width", "label", "rows", "numeric"),
    [
        ("adult.data.gz", 15, ">50K", 32561, 6),
        ("adult.test.gz", 15, ">50K.", 16281, 6),
        ("german.data", 21, 1, 1000, 7),
    ],
)
def test_uci_files_given_names(read, file, width, label, rows, numeric):
    names = [f"c{number}" for number in range(1, width + 1)]
    examples = read(data_folder() / file, {"target": names[-1], "sensitive": ["c9"]}, names=",".join(names))
    assert examples.X.shape == (rows, width - 2)
    assert examples.X.dtypes.count(pl.Float64) == numeric
    assert examples.y.n_unique() == 2 and label in examples.y


def test_cut_gzip_is_refused(read):
    with pytest.raises(ValueError, match="cut short"):
        read(gzip.compress(as_text(ROWS).encode())[:-100], ROLES)
