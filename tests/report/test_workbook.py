"""A report as an Excel workbook."""

import numpy as np
import openpyxl
import pytest

import fairbound
from fairbound._render import (
    Bullets,
    Document,
    Facts,
    Paragraph,
    Report,
    Scope,
    Section,
    Table,
    Verdict,
    count,
    number,
    p_value,
    percent,
    points,
)

NAMES = ["=1+1", "00501", "1-2", "50%", "0.5", "https://x", "{=A1}", "女性", "<r><t>x</r>", "@a", "TRUE"]


def opened(report, tmp_path):
    report.to_excel(tmp_path / "report.xlsx")
    return openpyxl.load_workbook(tmp_path / "report.xlsx")


def of(*blocks):
    verdict = Verdict("bad", "Violated", "The gap is wide.", ["One row was left out."])
    main, scope = Table("Main", ["Group", "Rate"], [["a", "low"]]), Scope("Ten people.", "They were counted.")
    sections = [Section("Part", [block]) for block in blocks]
    return Report({}, Document("Audit", "hiring", "Group a is worst off.", verdict, main, scope, sections), [])


def cells(*sheets):
    return [cell for sheet in sheets for row in sheet.values for cell in row if cell is not None]


def test_the_first_sheet_has_the_verdict_and_the_record(tmp_path):
    book = opened(of(Facts([("File", "007")]), Bullets(["A note."]), Paragraph("More.")), tmp_path)
    assert book.sheetnames == ["Summary"]
    assert [cell for cell in cells(book["Summary"]) if cell != "Part"] == [
        *("Audit: hiring", "Group a is worst off.", "Violated. The gap is wide.", "Main", "Group", "Rate", "a", "low"),
        *("Data", "Ten people.", "Period", "Not stated.", "Method", "They were counted.", "Left out", "No one."),
        "One row was left out.",
        *("File", "007", "A note.", "More."),
    ]


def test_numbers_are_unrounded_and_intervals_have_their_own_columns(tmp_path):
    changed, noted = percent(0.05).with_change(points(-0.01512)), percent(0.06).with_note("own")
    rows = [
        ["a", count(12345), percent(0.41327, (0.40111, 0.42)), number(0.80049, (0.7, np.inf)), changed, p_value(3e-9)],
        ["b", count(1e-5), percent(np.nan), number(1), noted, p_value(None)],
    ]
    sheet = opened(of(Table("Rates", ["Group", "Rows", "Rate", "Ratio", "Now", "p"], rows)), tmp_path)["Rates"]
    assert {heading: values for heading, *values in sheet.iter_cols(min_row=2, values_only=True)} == {
        "Group": ["a", "b"],
        "Rows": [12345, 1e-5],
        "Rate": [0.41327, "undefined"],
        "Rate: interval from": [0.40111, None],
        "Rate: interval to": [0.42, None],
        "Ratio": [0.80049, 1],
        "Ratio: interval from": [0.7, None],
        "Ratio: interval to": ["no limit", None],
        "Now": [0.05, 0.06],
        "Now: change (points)": [pytest.approx(-1.512), None],
        "Now: note": [None, "own"],
        "p": [3e-9, None],
    }
    formats = [sheet[cell].number_format for cell in ("B3", "C3", "F3", "J3", "L3")]
    assert formats == ["#,##0", "0.0%", "0.000", "+0.0;-0.0", "0.0E+00"]


def test_an_audits_workbook_holds_the_values_of_its_json(tmp_path):
    result = fairbound.audit(None, [1, 0, 1, 0], sensitive_features=list("aabb"), counts=[100, 200, 30, 40])
    book, (comparison,) = opened(result, tmp_path), result.to_dict()["comparisons"]
    rows = {name: values for name, *values in book["Summary"].values}
    assert rows["Gap"][:3] == pytest.approx([result.gap, *result.gap_interval], rel=1e-14)
    rows = {name: values for name, *values in book["Selection rate by group"].values}
    for own in comparison["groups"]:
        expected = [own["rows"], own["selected"], own["rate"], *own["rate_interval"], own["impact_ratio"]]
        assert rows[own["group"]][:6] == pytest.approx(expected, rel=1e-14)


def test_names_stay_text(tmp_path):
    rows = [[name, name] for name in [*NAMES, "a\x00\x1b\ud800b"]]
    book = opened(of(Table("=x", ["=Group", "Rows"], rows), Bullets(NAMES)), tmp_path)
    assert [cell.value for cell in book["=x"]["A"][1:]] == ["=Group", *NAMES, r"a\x00\x1b\ud800b"]
    assert cells(book["Summary"])[-len(NAMES) :] == NAMES
    written = [cell for sheet in book for cell in (*sheet["A"], *sheet["B"]) if cell.value]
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
    blocks = [block for section in report._document.sections for block in section.elements]
    assert len(book.sheetnames) == 1 + sum(isinstance(block, Table) for block in blocks) > 1
    assert {block.text for block in blocks if isinstance(block, Paragraph)} <= set(cells(*book))
    assert set(report._document.verdict.details) <= set(cells(book["Summary"]))
    assert any(isinstance(cell, float) for cell in cells(*book.worksheets[1:]))
