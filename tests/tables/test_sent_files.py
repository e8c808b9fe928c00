"""The files that auditors are sent read as a clean CSV of the same rows does."""

import gzip
import io
import json
import struct
import sys
import zipfile
from datetime import date, datetime, time, timedelta
from pathlib import Path

import pandas as pd
import polars as pl
import pytest
import xlwt
from messy import as_workbook
from polars.testing import assert_frame_equal

from fairbound._files.readers.statistical import reader, readstat

FRAME = pl.DataFrame(
    {
        "x": [None if i == 3 else i % 7 / 8 + 0.1 for i in range(24)],
        "day": [date(2024, 1, 31) + timedelta(i * i % 11) for i in range(24)],
        "town": ["Köln", "00501", None] * 8,
        "g": [1, 1, 2, 2] * 6,
        "y": [0, 1] * 12,
    }
)
FLOATS = FRAME.cast({"g": pl.Float64, "y": pl.Float64})
CSV = FRAME.write_csv().encode()
AGES = [20.0, 30, 40, 50, 60, 99] * 4


def zipped(files, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(stream := io.BytesIO(), "w", method) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return stream.getvalue()


def xls(**sheets):
    book, dated = xlwt.Workbook(), xlwt.easyxf(num_format_str="DD/MM/YY")
    for name, rows in sheets.items():
        sheet = book.add_sheet(name)
        for row, cells in enumerate(rows):
            for column, cell in enumerate(cells):
                sheet.write(row, column, cell, *[dated] * isinstance(cell, date))
    book.save(stream := io.BytesIO())
    return stream.getvalue()


def same(one, other):
    assert_frame_equal(one.X, other.X)
    assert_frame_equal(one.groups.with_columns(one.y), other.groups.with_columns(other.y))


@pytest.fixture
def save(tmp_path, monkeypatch):
    """Write a statistics package's file, to be read in this process, which is quicker."""
    library = pytest.importorskip("pyreadstat")
    monkeypatch.setattr(reader, "read_in_subprocess", readstat.read_in_process)

    def save(kind="sav", columns=None, labels=None, **arguments):
        frame = FLOATS.with_columns(pl.Series(name, cells) for name, cells in (columns or {}).items())
        arguments |= {"variable_value_labels": labels} if labels else {}
        getattr(library, f"write_{kind}")(frame, str(tmp_path / "sent"), **arguments)
        return tmp_path / "sent"

    return save


LINES = FLOATS.write_ndjson().encode()
XLS = xls(Notes=[["About"]], Data=[["A title"], FRAME.columns, *FLOATS.rows()])
FORMS = {
    "xls": XLS,
    "lines": LINES,
    "gzipped lines": gzip.compress(LINES),
    "lines from PowerShell": LINES.decode().replace("\n", "\r\n\r\n").encode("utf-16"),
    "lines without their nulls": LINES.replace(b'"town":null,', b""),
    "zip from macOS": zipped({"a/": b"", "a/t.csv": CSV, "__MACOSX/a/._t.csv": b"x", ".DS_Store": b"x"}),
    "zip with papers": zipped({"../t.xls": XLS, "README.txt": b"x", "codebook.pdf": b"%PDF"}),
    "zip of xlsx": zipped({"t": as_workbook({"S": [line.split(",") for line in CSV.decode().splitlines()]})}),
    "zip of gzip": zipped({"t.gz": gzip.compress(LINES)}),
}


@pytest.mark.parametrize("form", FORMS)
def test_a_form_reads_as_the_csv_from_standard_input(form, read, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(FORMS[form])))
    same(read(Path("-")), read(CSV))


@pytest.mark.parametrize(("kind", "how"), [("sav", {}), ("sav", {"compress": True}), ("dta", {}), ("xport", {})])
def test_a_package_reads_as_the_csv_and_a_cut_file_is_refused(kind, how, save, read):
    content = save(kind, **how).read_bytes()
    same(read(content), read(CSV))
    same(read(zipped({"t": content})), read(CSV))
    with pytest.raises(ValueError, match="damaged or cut short"):
        read(content[:-150])


def test_a_transport_file_that_is_cut_at_a_whole_record_is_an_error(save, read):
    with pytest.raises(ValueError, match="cut short"):
        read(save("xport").read_bytes()[:-160])


def test_the_reader_runs_apart_and_its_crash_is_an_error(save, read, write, monkeypatch):
    monkeypatch.setattr(reader, "read_in_subprocess", readstat.read_in_subprocess)
    same(read(save()), read(CSV))
    monkeypatch.setattr(readstat, "__file__", str(write("import os; os._exit(139)", "crash.py")))
    with pytest.raises(ValueError, match="damaged.*crashed"):
        read(save())


@pytest.mark.parametrize("kind", ["sav", "dta"])
def test_codes_show_as_their_labels(kind, save, read, notes):
    path = save(kind, labels={"g": {1: "Men", 2: "Women", 3: "Other"}, "y": {1: "Hired"}})
    examples = read(path)
    assert (sorted(set(examples.y)), examples.groups["g"][1:3].to_list()) == (["0", "Hired"], ["Men", "Women"])
    assert any("2 = 'Women'" in note and "--numeric g" in note for note in notes)
    same(read(path, numeric=["g", "Y"]), read(CSV))


def test_codes_with_one_label_are_merged_with_a_caution(save, read, cautions):
    examples = read(save(columns={"g": [1.0, 1, 2, 3] * 6}, labels={"g": {1: "a", 2: "b", 3: "b"}}))
    assert set(examples.groups["g"]) == {"a", "b"}
    assert "label: 'b'" in cautions()


def test_a_partly_labelled_column_needs_the_users_word(save, read):
    path = save(columns={"x": AGES}, labels={"x": {99: "refused"}})
    with pytest.raises(ValueError, match="99 = 'refused'.*--missing x=99"):
        read(path)
    for flag, last in [("missing", None), ("numeric", 99), ("categorical", "refused")]:
        assert read(path, **{flag: ["x=99" if flag == "missing" else "x"]}).X["x"][5] == last
    assert read(path, missing=["Refused"]).X["x"][4:6].to_list() == [60, None]


@pytest.mark.parametrize("flags", [{"missing": ["x=99"]}, {"numeric": ["x"]}, {"categorical": ["x"]}])
def test_prediction_reads_labels_as_training_did(flags, save, read, stream):
    path = save(columns={"x": AGES}, labels={"x": {99: "refused"}})
    trained = read(path, **flags)
    [(features, _)] = stream(path, like=trained)
    assert_frame_equal(features, trained.X)


def test_a_label_that_training_never_saw_is_no_number(save, read, stream):
    like, path = read(CSV), save(columns={"x": AGES}, labels={"x": {99: "refused"}})
    with pytest.raises(ValueError, match="--not-missing x=99"):
        list(stream(path, like=like))
    [(features, _)] = stream(path, like=like, not_missing=["x=99"])
    assert features["x"].to_list() == AGES


def test_declared_missing_codes(cells, save, cautions):
    path = save(columns={"x": AGES}, missing_ranges={"x": [{"lo": 55, "hi": 100}], "town": ["00501"]})
    found = cells(path, ["x", "town"], named=["x"], not_missing=["x=60"])
    assert found[3:6].rows() == [(50, "Köln"), (60, None), (None, None)]
    assert all(part in cautions() for part in ("99", "'x'", "4 rows", "--not-missing")) and "'town'" not in cautions()


def test_statas_lettered_gaps_and_single_precision(read, tmp_path):
    pytest.importorskip("pyreadstat")
    frame = pd.DataFrame(FLOATS.select("g", "y").to_dict(as_series=False))
    frame.assign(x=[0.7, 0.1, 55.5] * 8).astype("float32").to_stata(path := tmp_path / "t.dta", write_index=False)
    content = path.read_bytes().replace(struct.pack("<f", 55.5), struct.pack("<I", 0x7F000800))  # .a
    assert read(content).X["x"][:3].to_list() == [0.7, 0.1, None]


def test_a_sas_catalog_gives_labels(save, read, write, notes):
    """ReadStat's C library wrote the two files. The catalog holds the format SEX, with 1 = Men and 2 = Women."""
    sent = Path(__file__).with_name("sas_with_catalog.zip")
    assert read(sent).groups["g"].to_list() == ["Men", "Women", "Men", "Women"]
    assert any("'formats.sas7bcat'" in note for note in notes)
    assert read(sent, numeric=["g"]).groups["g"].to_list() == [1, 2, 1, 2]
    transport = save("xport", variable_format={"g": "SEX8."})
    write(zipfile.ZipFile(sent).read("formats.sas7bcat"), "formats.sas7bcat")
    assert read(transport).groups["g"][:4].to_list() == ["Men", "Men", "Women", "Women"]
    write(b"x", "formats.sas7bcat")
    with pytest.raises(ValueError, match="catalog 'formats.sas7bcat' cannot be read"):
        read(transport)


SPSS_DAY, DAY = (date(2024, 7, 1) - date(1582, 10, 14)).days * 86_400, (date(2024, 7, 1) - date(1960, 1, 1)).days


@pytest.mark.parametrize(
    ("kind", "display", "stored", "expected"),
    [
        ("sav", "TIME11.2", 36 * 3600 + 0.5, timedelta(hours=36, seconds=0.5)),
        ("sav", "DTIME14", -90_000, timedelta(hours=-25)),
        *(("sav", name, SPSS_DAY, date(2024, 7, 1)) for name in ("ADATE10", "EDATE8", "MOYR8", "QYR8")),
        ("sav", "DATETIME20", SPSS_DAY + 3661, datetime(2024, 7, 1, 1, 1, 1)),
        ("sav", "F8.2", 12.5, 12.5),
        *(("dta", name, DAY, date(2024, 7, 1)) for name in ("%td", "%tdDD/NN/CCYY", "%-tdMon_dd", "%dN/D/Y")),
        ("dta", "%tm", 64 * 12 + 6, date(2024, 7, 1)),
        ("dta", "%tmCCYY-NN", -1, date(1959, 12, 1)),
        ("dta", "%tq", 64 * 4 + 2, date(2024, 7, 1)),
        ("dta", "%th", 64 * 2 + 1, date(2024, 7, 1)),
        ("dta", "%tw", 64 * 52 + 26, date(2024, 7, 1)),
        ("dta", "%ty", 2024, 2024),
        ("dta", "%tcDDmonCCYY_HH:MM", (DAY * 86_400 + 3661) * 1000, datetime(2024, 7, 1, 1, 1, 1)),
        ("dta", "%tcHH:MM", 3_600_000, timedelta(hours=1)),
        *(("xport", name, DAY, date(2024, 7, 1)) for name in ("DATE9.", "MONYY7.", "WORDDATE18.", "YYMMDD10.")),
        ("xport", "DATETIME20.", DAY * 86_400 + 3661, datetime(2024, 7, 1, 1, 1, 1)),
        ("xport", "TIME8.", 36 * 3600, timedelta(hours=36)),
        ("xport", "DOLLAR8.", 12, 12),
    ],
)
def test_a_display_format_makes_a_date_or_a_duration(cells, save, kind, display, stored, expected):
    path = save(kind, {"x": [float(stored), None] * 12}, variable_format={"x": display})
    assert cells(path)["x"][:2].to_list() == [expected, None]


def test_flags_keep_a_dates_number_and_a_time_of_day(cells, save):
    path = save("dta", {"x": [774.0] * 24, "t": [3.6e6] * 24}, variable_format={"x": "%tm", "t": "%tcHH:MM"})
    assert cells(path, numeric=["x"], categorical=["t"]).select("x", "t").row(0) == (774, time(1))


def test_too_many_rows_and_tables_are_refused(save, read):
    content = bytearray(save("dta").read_bytes())
    struct.pack_into("<i", content, content.index(b"<N>") + 3, 2_000_000_000)
    with pytest.raises(ValueError, match="declares more than"):
        read(bytes(content))
    content = save("xport").read_bytes()
    with pytest.raises(ValueError, match="several tables"):
        read(content + content[240:])


def test_the_missing_extra_is_named(read, monkeypatch):
    monkeypatch.setitem(sys.modules, "pyreadstat", None)
    with pytest.raises(ImportError, match=r"pip install .*\[statistics\]"):
        read(b"$FL2@(#) SPSS DATA FILE")


def test_a_comment_above_json_lines_is_named_and_can_be_skipped(read):
    with pytest.raises(ValueError, match="Line 1 .*JSON"):
        read(b"# exported\n" + LINES)
    assert read(b"# exported\n" + LINES, skip_line=[1]).X.equals(read(LINES).X)


def test_a_null_character_makes_no_category_of_its_own(read):
    records = [{"x": ["u", "v", "u", "v\0", "v"][at % 5], "g": "ab"[at % 2], "y": at % 3 % 2} for at in range(30)]
    assert set(read("\n".join(map(json.dumps, records))).X["x"]) == {"u", "v"}


def test_json_keys_may_come_late_and_hold_lists(read, notes):
    records = [{"g": "ab"[i % 2], "y": i % 3 == 0, "tags": [i]} for i in range(200)]
    records += [{"g": "a", "y": False, "late": value} for value in (1, "2", 2.5, 1, 1)]
    assert read("\n".join(map(json.dumps, records))).X["late"][-6:].to_list() == [None, 1, 2, 2.5, 1, 1]
    assert any("'tags'" in note for note in notes)


def test_nested_json_keys_are_named_with_dots(read):
    nested = ({"loan": {"x": x, "to": {"town": town}}, "person": {"g": g}, "y": y} for x, _, town, g, y in FRAME.rows())
    examples = read("\n".join(map(json.dumps, nested)), {"sensitive": ["person.g"]})
    assert examples.X.to_dict(as_series=False) == {"loan.x": list(FRAME["x"]), "loan.to.town": list(FRAME["town"])}
    assert examples.groups["person.g"].to_list() == FRAME["g"].to_list()


@pytest.mark.parametrize("indent", [None, 2])
@pytest.mark.parametrize("orient", ["columns", "index", "records", "split", "table", "values"])
def test_a_json_document_is_named_as_one(read, orient, indent):
    frame = pd.DataFrame({"x": range(12_000), "g": "a", "y": 1})
    with pytest.raises(ValueError, match="one JSON document.*lines=True"):
        read(frame.to_json(orient=orient, indent=indent))


def test_brackets_in_a_header_are_not_json(read):
    assert read("[x],[[g]],y\n1,a,0\n2,b,1\n", {"sensitive": ["[[g]]"]}).X["[x]"].to_list() == [1, 2]


def locked():
    content = bytearray(zipped({"t.csv": CSV}))
    content[content.rindex(b"PK\x01\x02") + 8] |= 1
    return bytes(content)


REFUSED = {
    "several data files: 'a.csv', 'b.csv'. Unpack": lambda: zipped({"a.csv": CSV, "b.csv": CSV}),
    "holds no data file": lambda: zipped({}),
    "another archive": lambda: zipped({"a.zip": zipped({"a.csv": CSV})}),
    "office document": lambda: zipped({"mimetype": b"", "content.xml": b""}),
    "zip archive is password": locked,
    "than Deflate": lambda: zipped({"a.csv": CSV}, zipfile.ZIP_BZIP2),
    "zip archive unpacks to more": lambda: zipped({"a.csv": bytes(30_000_000)}),
    "Excel file is password": lambda: XLS.replace(b"\xe1\x00\x02\x00\xb0\x04", b"\x2f\x00\x02\x00\x00\x00"),
    "damaged or cut short": lambda: XLS[:1500],
    "workbook unpacks to more": lambda: xls(S=[["x" * 30_000] * 50] * 50),
    "password-protected SPSS": lambda: b"\x1c" + bytes(7) + b"ENCRYPTEDSAV",
    "Line 24 .*JSON": lambda: LINES[:-9],
    "Line 25 .* key twice": lambda: LINES + b'{"y": 1, "y": 0}',
    "Line 25 .*recursion": lambda: LINES + b'{"y": ' + b"[" * 100_000,
    "limit is 20,000": lambda: json.dumps(dict.fromkeys(range(20_001))),
    "nearly all empty": lambda: "\n".join(f'{{"k{i}": 1}}' for i in range(3_000)),
}


@pytest.mark.parametrize("message", REFUSED)
def test_a_bad_file_is_refused(message, read):
    with pytest.raises(ValueError, match=message):
        read(REFUSED[message]())


def test_the_size_that_an_xls_declares_is_not_believed(read):
    declared = struct.pack("<HHIIHH", 0x200, 14, 0, 26, 0, 5)
    assert declared in XLS
    same(read(XLS.replace(declared, struct.pack("<HHIIHH", 0x200, 14, 0, 2**32 - 1, 0, 65_535))), read(CSV))


@pytest.mark.parametrize(
    ("form", "flag", "value"),
    [
        ("xls", "separator", ";"),
        ("xls", "encoding", "cp1252"),
        ("lines", "header_row", 0),
        ("zip from macOS", "sheet", "1"),
    ],
)
def test_a_flag_that_does_not_apply_is_refused(form, flag, value, read):
    with pytest.raises(ValueError, match=f"--{flag.replace('_', '-')} does not apply"):
        read(FORMS[form], **{flag: value})
