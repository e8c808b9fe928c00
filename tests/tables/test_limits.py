"""Every stated limit is refused by the command itself, with 1 GB of memory."""

import gzip
import os
import re
import struct
import subprocess
import sys

import pytest
from messy import as_text, as_workbook, rezipped

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the cap uses Linux's resource limits")

# The libraries are imported once, and each file is then read in a forked process of its own, under the cap.
CAPPED = """
import os, resource, sys
from fairbound import FairClassifier, report, save
from fairbound._cli import main

for folder in map(str.strip, sys.stdin):
    if not (child := os.fork()):
        os.chdir(folder)
        for stream in (1, 2):
            os.dup2(os.open(str(stream), os.O_WRONLY | os.O_CREAT), stream)
        resource.setrlimit(resource.RLIMIT_DATA, (1 << 30,) * 2)
        os._exit(main(["fit", "table", "--target", "y", "--sensitive", "g", "--no-margin", "--out", "model.fairbound"]))
    print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)
"""
SHEET, STRINGS = "xl/worksheets/sheet1.xml", "xl/sharedStrings.xml"
ROWS = [["x", "g", "y"], *([i % 7, "ab"[i % 2], int(i % 7 > 3)] for i in range(40))]
VALUE = b"<c><v>1</v></c>"


def book(part, old, *new):
    def change(xml):
        before, after = re.split(old, xml, maxsplit=1)
        return [before, *new, after]

    return rezipped(as_workbook({"S": ROWS}), {part: change})


def with_rows(*xml):
    return book(SHEET, b"</sheetData>", *xml, b"</sheetData>")


def packed(start, piece, times):
    return gzip.compress(start) + gzip.compress(piece) * times


def over_two_gigabytes():
    content = bytearray(as_workbook({"S": ROWS}))
    struct.pack_into("<I", content, content.rindex(b"PK\x01\x02") + 24, 2_100_000_000)
    return content


def one_string_used_often():
    start = book(STRINGS, b"<t>x</t>", b"<t>" + b"x" * 900_000 + b"</t>")
    rows = b'<row><c t="s"><v>0</v></c></row>' * 9_000
    return rezipped(start, {SHEET: lambda xml: [xml.replace(b"</sheetData>", rows + b"</sheetData>")]})


def many_categories():
    rows = ([*[f"k{i % 250}"] * 225, "ab"[i // 250 % 2], i // 500 % 2] for i in range(4_000))
    return as_text(rows, header=[*(f"c{j}" for j in range(225)), "g", "y"]).encode()


REFUSED = {
    "columns": (lambda: b"g,y" + b",x" * 20_000, "limit is 20,000"),
    "columns in gzip": (lambda: packed(b"g,y\n", b"ab," * 5_000_000 + b"\n", 200), "limit is 20,000"),
    "quoted columns": (lambda: packed(b"g,y\n", b'"ab" ,' * 2_500_000 + b"\n", 200), "limit is 20,000"),
    "encoded columns": (many_categories, "limit is 50,000"),
    "groups": (
        lambda: as_text([[i % 7, f"g{i % 201}", i % 2] for i in range(4_020)], ROWS[0]).encode(),
        "limit is 200",
    ),
    "cells in gzip": (lambda: packed(b"x,g,y\n", b"a" * 15_000_000 + b",a,0\n", 200), "limit of 1,000,000"),
    "open quote in gzip": (lambda: packed(b'x,g,y\n"', b"a\n" * 5_000_000, 400), "limit of 1,000,000"),
    "line": (lambda: b"x,g,y\n" + b"a" * 16_000_001, "limit of 16,000,000"),
    "line in gzip": (lambda: packed(b"x,g,y\n", b"a" * 10_000_000, 900), "limit of 16,000,000"),
    "row of many lines": (lambda: packed(b"x,g,y\n", (b'"' + b"a" * 97 + b'\n",') * 100_000, 400), "of 16,000,000"),
    "workbook size": (over_two_gigabytes, "unpacks to more than"),
    "far corner": (lambda: with_rows(b'<row><c r="XFD1048576"><v>1</v></c></row>'), "limit is 50,000,000"),
    "far corner, spelt otherwise": (
        lambda: with_rows(b"<x:row><x:c\ns='/>' r = 'xfd1048576'><x:v>1</x:v></x:c></x:row>"),
        "limit is 50,000,000",
    ),
    "far corner, no places": (lambda: with_rows(b"<row/>" * 9_000, b"<row>", VALUE * 9_000, b"</row>"), "50,000,000"),
    "two places": (lambda: with_rows(b'<row><c r="A1" r="XFD1048576"><v>1</v></c></row>'), "damaged"),
    "hidden place": (lambda: with_rows(b'<row><c s="<" r="XFD1048576"><v>1</v></c></row>'), "damaged"),
    "far row": (lambda: with_rows(b'<row r="4000000000">', VALUE, b"</row>"), "limit is 50,000,000"),
    "empty cells": (lambda: with_rows(b'<row><c r="AV1000000"><v>1</v></c></row>'), "5,000,000 empty cells"),
    "sheet columns": (lambda: with_rows(b"<row>", VALUE * 20_001, b"</row>"), "limit is 20,000"),
    "many cells": (lambda: with_rows(*[b"<row>" + VALUE * 10_000 + b"</row>"] * 400), "unpacks to more than"),
    "many strings": (lambda: book(STRINGS, b"</sst>", b"<si/>" * 9_000_000, b"</sst>"), "unpacks to more than"),
    "long string": (lambda: book(STRINGS, b"<t>x</t>", b"<t>", b"x" * 15_000_000, b"</t>"), "limit of 1,000,000"),
    "one string used often": (one_string_used_often, "unpacks to more than"),
}
READ = {
    "declared sheet": lambda: book(SHEET, b'"A1:C41"', b'"A1:XFD1048576"'),
    "declared strings": lambda: book(STRINGS, rb'uniqueCount="\d+"', b"uniqueCount='4000000000'"),
    "far cell with only a style": lambda: with_rows(b'<row><c r="XFD1048576" s="0"/></row>'),
    "far blank, within the limits": lambda: with_rows(b'<row><c r="D1048576" t="str"><v> </v></c></row>'),
}


@pytest.fixture(scope="module")
def fit():
    """A function that runs the command on a file's contents, and returns its exit code and its standard error."""
    # Every thread's stack counts against the cap, so their number must not depend on the machine.
    threads = dict.fromkeys(["POLARS_MAX_THREADS", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"], "2")
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", CAPPED], env=os.environ | threads, **pipes) as parent:

        def fit(content, folder):
            (folder / "table").write_bytes(content)
            print(folder, file=parent.stdin, flush=True)
            return int(parent.stdout.readline()), " ".join((folder / "2").read_text("utf-8").split())

        yield fit


@pytest.mark.parametrize("case", REFUSED)
@pytest.mark.slow
def test_a_limit_is_refused_under_the_cap(case, fit, tmp_path):
    make, message = REFUSED[case]
    code, said = fit(make(), tmp_path)
    assert code == 2 and message in said, said


@pytest.mark.parametrize("case", READ)
@pytest.mark.slow
def test_a_small_table_is_read_whatever_the_workbook_declares(case, fit, tmp_path):
    code, said = fit(READ[case](), tmp_path)
    assert code == 0 and "Read 40 rows" in said, said
