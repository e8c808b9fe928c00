"""Merged cells, times, formulas and totals, as spreadsheets hold them."""

import datetime
import io

import openpyxl
import pandas as pd
import pytest
import xlsxwriter
import xlwt

COUNTS = pd.DataFrame(
    [(office, g, y) for office in ("North", "South") for g in "ab" for y in (0, 1)], columns=["office", "g", "y"]
).assign(n=[70, 31, 55, 45, 12, 88, 64, 36])


@pytest.fixture
def rows(cells):
    def rows(content, columns=None, **options):
        return [list(row) for row in cells(content, columns, ["g", "y"], **options).rows()]

    return rows


def workbook(kind, cells, merged=(), hidden=(), from_1904=False):
    """A cell may be a pair of a value and its format. A merged range is its first and last row, and then column."""
    stream = io.BytesIO()
    if kind == "xls":
        book = xlwt.Workbook()
        book.dates_1904, sheet = from_1904, book.add_sheet("S", cell_overwrite_ok=True)
    else:
        book = xlsxwriter.Workbook(stream, {"date_1904": from_1904})
        sheet = book.add_worksheet()
    for top, bottom, left, right in merged:
        sheet.merge(top, bottom, left, right) if kind == "xls" else sheet.merge_range(top, left, bottom, right, "")
    for row, values in enumerate(cells):
        for column, cell in enumerate(values):
            value, shown = cell if isinstance(cell, tuple) else (cell, "General")
            style = xlwt.easyxf(num_format_str=shown) if kind == "xls" else book.add_format({"num_format": shown})
            sheet.write(row, column, value, style)
    for row in hidden:
        setattr(sheet.row(row), "hidden", True) if kind == "xls" else sheet.set_row(row, options={"hidden": True})
    book.save(stream) if kind == "xls" else book.close()
    return stream.getvalue()


@pytest.mark.parametrize("engine", ["openpyxl", "xlsxwriter"])
def test_a_grouped_frame_reads_as_the_flat_one(rows, engine):
    with pd.ExcelWriter(stream := io.BytesIO(), engine=engine) as writer:
        pd.DataFrame({"a": [1, 1], "b": [1, 2], "c": 3}).set_index(["a", "b"]).to_excel(writer, sheet_name="Notes")
        COUNTS.groupby(["office", "g", "y"]).sum().to_excel(writer, sheet_name="R & D", startrow=2, startcol=1)
    assert rows(stream.getvalue()) == COUNTS.astype(str).to_numpy().tolist()


@pytest.mark.parametrize("kind", ["xls", "xlsx"])
def test_merged_cells_hold_their_value(rows, kind):
    cells = [
        ["Hiring in 2024"],
        ["g", "y", "Stage"],
        [None, None, "first", "second"],
        ["a", 1, "passed", "failed"],
        [None, 0, "withdrew"],
        ["b", 1, "passed", "passed"],
        [],
        [None, 0, "failed", None],
    ]
    merged = [(0, 0, 0, 3), (1, 2, 0, 0), (1, 2, 1, 1), (1, 1, 2, 3), (3, 4, 0, 0), (4, 4, 2, 3)]
    tall = [(5, 6, column, column) for column in range(4)]
    assert rows(workbook(kind, cells, merged + tall), ["g", "y", "first", "second"]) == [
        ["a", "1", "passed", "failed"],
        ["a", "0", "withdrew", "withdrew"],
        ["b", "1", "passed", "passed"],
        ["", "0", "failed", ""],
    ]


@pytest.mark.parametrize("from_1904", [False, True])
@pytest.mark.parametrize("kind", ["xls", "xlsx"])
def test_times_durations_and_dates_in_both_calendars(rows, kind, from_1904):
    day, moment = datetime.date(2024, 1, 31), datetime.datetime(1904, 3, 4, 5, 6, 7)
    cells = [
        ["g", "y", "time", "duration", "date"],
        ["a", 1, (datetime.time(9, 30), "hh:mm"), (1.5, "[h]:mm"), (day, "dd/mm/yy")],
        ["b", 0, (datetime.time(0), "hh:mm"), (0.25, "[h]:mm"), (moment, "dd/mm/yy hh:mm")],
    ]
    first, second = rows(workbook(kind, cells, from_1904=from_1904), ["time", "duration", "date"])
    assert (first[0], first[1], first[2][:10]) == ("09:30:00", "36:00:00", "2024-01-31")
    assert second == ["00:00:00", "06:00:00", "1904-03-04 05:06:07"]


@pytest.mark.parametrize("kind", ["xls", "xlsx"])
def test_hidden_rows_are_read_and_counted(rows, cautions, kind):
    assert len(rows(workbook(kind, [["g", "y"], ["a", 1], ["b", 0], ["b", 1]], hidden=[1, 2]))) == 3
    assert "2 hidden rows" in cautions()


@pytest.mark.parametrize("engine", ["openpyxl", "xlsxwriter"])
def test_a_formula_without_a_result_is_an_error_if_its_column_is_read(rows, engine):
    frame = pd.DataFrame({"g": ["a", "b"], "y": ["=IF(C2>600,1,0)", "=IF(C3>600,1,0)"], "score": [700, 500]})
    frame.to_excel(stream := io.BytesIO(), engine=engine, index=False)
    with pytest.raises(ValueError, match="'y', row 2: .*formula"):
        rows(stream.getvalue())
    assert rows(stream.getvalue(), ["g", "score"]) == [["a", "700"], ["b", "500"]]


def test_saved_results_of_formulas_are_read(rows):
    with xlsxwriter.Workbook(stream := io.BytesIO()) as book:
        sheet = book.add_worksheet()
        sheet.write_column("A1", ["g", "a", "b"])
        sheet.write("B1", "y")
        sheet.write_formula("B2", "=1-1", None, 0)
        sheet.write_formula("B3", "=2-1", None, 1)
    assert rows(stream.getvalue()) == [["a", "0"], ["b", "1"]]


def test_a_sheet_that_ends_at_excels_limit_needs_the_users_word(rows):
    book = openpyxl.Workbook()
    book.active.append(["g", "y"])
    book.active.cell(65_535, 1, "a")
    book.active.cell(65_536, 1, "b")
    book.save(stream := io.BytesIO())
    with pytest.raises(ValueError, match="65,536 rows.*--sheet"):
        rows(stream.getvalue())
    assert rows(stream.getvalue(), sheet="1") == [["a", ""], ["b", ""]]


def with_totals(word, *more):
    sums = COUNTS.groupby(["g", "y"], as_index=False)["n"].sum().assign(office=word)
    return pd.concat([COUNTS[:4], sums, COUNTS[4:], *more]).to_csv(index=False)


LINES = COUNTS.to_csv(index=False).splitlines(keepends=True)


@pytest.mark.parametrize(
    ("content", "count"),
    [
        ("".join([*LINES, "Total (8),All,1,7\n"]), 1),
        ("".join([*LINES[:3], "Total,,,7\n", *LINES[3:]]), 1),
        ("".join([*LINES[:3], "North,Subtotal,1,7\n", *LINES[3:]]), 1),
        (with_totals("Total"), 4),
        (with_totals("All"), 4),
        (with_totals("Company Total", pd.DataFrame({"office": ["Grand Total"], "y": 0, "n": COUNTS["n"].sum()})), 5),
    ],
)
def test_rows_of_totals_need_a_choice(rows, cautions, content, count):
    with pytest.raises(ValueError, match="row of totals.*--totals skip"):
        rows(content)
    assert rows(content, totals="skip") == COUNTS.astype(str).to_numpy().tolist()
    assert f"{count} line" in cautions()
    assert len(rows(content, totals="keep")) == 8 + count


def test_a_surname_or_a_category_is_not_a_row_of_totals(rows):
    assert len(rows("".join([*LINES[:3], "Sum,a,1,7\n", *LINES[3:]]))) == 9
    balanced = COUNTS.assign(office=["Total"] * 4 + ["Partial"] * 4, n=[70, 30, 50, 50] * 2)
    assert len(rows(balanced[::-1].to_csv(index=False))) == 8
