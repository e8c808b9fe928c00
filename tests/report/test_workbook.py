"""A report as an Excel workbook."""

import numpy as np
import openpyxl
import pytest

import fairbound
from fairbound._render import Bullets, Document, Facts, Noted, Paragraph, Report, Section, Table, Verdict

NAMES = ["=1+1", "00501", "1-2", "50%", "0.5", "https://x", "{=A1}", "女性", "<r><t>x</r>", "@a", "TRUE"]


def opened(report, tmp_path):
    report.to_excel(tmp_path / "report.xlsx")
    return openpyxl.load_workbook(tmp_path / "report.xlsx")


def of(*blocks):
    verdict = Verdict("bad", "Violated", "The gap is wide.", ["One row was left out."])
    return Report({}, Document("Audit", "hiring", verdict, [Section("Part", [block]) for block in blocks]))


def cells(*sheets):
    return [cell for sheet in sheets for row in sheet.values for cell in row if cell is not None]


def test_the_first_sheet_has_the_verdict_and_the_record(tmp_path):
    book = opened(of(Facts([("File", "007")]), Bullets(["A note."]), Paragraph("More.")), tmp_path)
    assert book.sheetnames == ["Summary"]
    assert [cell for cell in cells(book["Summary"]) if cell != "Part"] == [
        *("Audit: hiring", "Violated. The gap is wide.", "One row was left out."),
        *("File", "007", "A note.", "More."),
    ]


def test_figures_are_numbers_and_intervals_have_their_own_columns(tmp_path):
    rows = [
        ["a", "12,345", Noted("41.3%", "40.1 to 42.0"), Noted("0.800", "0.700 to no limit"), Noted("5.0%", "-1.5")],
        ["b", "1e-05", "undefined", Noted("1.000"), Noted("6.0%", "own")],
    ]
    sheet = opened(of(Table("Rates", ["Group", "Rows", "Rate", "Ratio", "Now"], rows)), tmp_path)["Rates"]
    assert {heading: values for heading, *values in sheet.iter_cols(min_row=2, values_only=True)} == {
        "Group": ["a", "b"],
        "Rows": [12345, 1e-5],
        "Rate": [0.413, "undefined"],
        "Rate: interval from": [0.401, None],
        "Rate: interval to": [0.42, None],
        "Ratio": [0.8, 1],
        "Ratio: interval from": [0.7, None],
        "Ratio: interval to": ["no limit", None],
        "Now": [0.05, 0.06],
        "Now: change (points)": [-1.5, None],
        "Now: note": [None, "own"],
    }
    assert sheet["C3"].number_format == "#,##0.0%"


def test_the_verdicts_intervals_are_numbers_too(tmp_path):
    verdict = Verdict("good", "Pass", "", figures=[("Gap", Noted("0.210", "95% interval 0.028 to 0.321"))])
    sheet = opened(Report({}, Document("Audit", "", verdict, [])), tmp_path)["Summary"]
    assert cells(sheet)[-5:] == ["Gap", 0.21, 0.028, 0.321, "95% interval"]


def test_names_stay_text(tmp_path):
    rows = [[name, "1"] for name in [*NAMES, "a\x00\x1b\ud800b"]]
    book = opened(of(Table("=x", ["=Group", "Rows"], rows), Bullets(NAMES)), tmp_path)
    assert [cell.value for cell in book["=x"]["A"][1:]] == ["=Group", *NAMES, r"a\x00\x1b\ud800b"]
    assert cells(book["Summary"])[-len(NAMES) :] == NAMES
    written = [cell for sheet in book for cell in sheet["A"] if cell.value]
    assert {(cell.data_type, cell.hyperlink) for cell in written} == {("s", None)}


def test_sheet_names_are_valid_and_distinct(tmp_path):
    captions = ["summary", "History", "'a/b:[c]*?\\'", "x" * 40, "X" * 41, "😀" * 40, "???", ""]
    book = opened(of(*(Table(caption, ["Group"], [["a"]]) for caption in captions)), tmp_path)
    assert book.sheetnames == [
        *("Summary", "summary (2)", "History (2)", "a b c"),
        *("x" * 31, "X" * 27 + " (2)", "😀" * 15, "Table", "Part"),
    ]


@pytest.mark.parametrize("kind", ["audit", "model", "frontier"])
def test_every_kind_of_report_keeps_all_its_sentences_and_tables(kind, tmp_path):
    rng = np.random.default_rng(0)
    group = rng.choice(["=1+1", "00501"], 400)
    X = rng.normal(size=(400, 2)) + (group == "00501")[:, None]
    y = (X[:, 0] + rng.normal(size=400) > 0.5).astype(int)
    model = fairbound.FairClassifier(max_gap=0.1)
    if kind == "audit":
        report = fairbound.audit(None, y, sensitive_features=group, max_gap=0.1)
    elif kind == "model":
        report = fairbound.report(model.fit(X, y, sensitive_features=group))
    else:
        report = fairbound.frontier(model, X, y, sensitive_features=group, gaps=[0.1])
    book = opened(report, tmp_path)
    blocks = [block for section in report._document.sections for block in section.blocks]
    assert len(book.sheetnames) == 1 + sum(isinstance(block, Table) for block in blocks) > 1
    assert {block.text for block in blocks if isinstance(block, Paragraph)} <= set(cells(*book))
    assert set(report._document.verdict.details) <= set(cells(book["Summary"]))
    assert any(isinstance(cell, float) for cell in cells(*book.worksheets[1:]))
