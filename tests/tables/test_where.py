"""``--where`` keeps the rows that a database keeps, or raises an error."""

import datetime
import json
import re

import duckdb
import numpy as np
import polars as pl
import pytest
from helpers import main, quick_first
from messy import as_workbook

ROWS = 48
RNG = np.random.default_rng(0)


def drawn(*values):
    return [values[at] for at in RNG.permutation(ROWS) % len(values)]


DAYS = [datetime.date(2024, month, day) for month, day in [(1, 5), (1, 31), (2, 1), (2, 2), (11, 3)]]
FRAME = pl.DataFrame(
    {
        "applied": drawn(*DAYS, None),
        "seen": drawn(*(datetime.datetime.combine(day, datetime.time(hour)) for day in DAYS for hour in (0, 15))),
        "hour": drawn(datetime.time(9, 30), datetime.time(10), datetime.time(17, 5, 1)),
        "zip": drawn(10001, 10002, 94110, None),
        "code": drawn("00501", "10001", "02134", None),
        "age": drawn(9, 25, 40, 45, -7, None),
        "score": drawn(0.1, 0.5, 0.7, 2.5, 3.5, None),
        "Home Town": drawn("North", "Northeast", "NA", "O'Hare", None),
        "owner": drawn(True, False, None),
        "g": drawn("a", "b"),
        "y": drawn(0, 1),
        "n": RNG.integers(10**9, 10**10, ROWS),  # so that two sets of rows have different sums
    }
)
CONDITIONS = """applied >= '2024-02-01'
applied < DATE '2024-02-01'
applied BETWEEN '2024-01-31' AND '2024-02-01'
applied IN ('2024-02-01', '2024-11-03')
applied - DATE '2024-01-01' > 30
CAST(applied AS VARCHAR) = '2024-02-01'
month(applied) = 2 OR applied > current_date
seen <= '2024-02-01'
seen >= '2024-02-01 12:00:00' AND seen < applied + INTERVAL 3 DAY
hour < '9:45'
CAST(zip AS VARCHAR) <> '10001'
zip = '10001'
zip NOT IN (10001, 94110)
code = '00501'
code = 501
code LIKE '0%'
length(code) = 5 AND code > '01'
age / 10 = 4
age // 10 = 4
age % 10 = -7
age IS NULL OR NOT age > 30
age IN (25, NULL)
age IS DISTINCT FROM 25
coalesce(age, 99) > 41
round(score) = 3 OR CAST(score AS INTEGER) = 4
score >= 0.7
"home town" = 'NA' OR "Home Town" = 'O''Hare'
"Home Town" ILIKE 'north_%'
owner
owner IS NOT TRUE
CASE WHEN owner THEN age > 30 ELSE score < 1 END""".splitlines()


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("where")
    FRAME.write_csv(folder / "csv")
    FRAME.write_parquet(folder / "parquet")
    FRAME.write_ndjson(folder / "jsonl")
    (folder / "xlsx").write_bytes(as_workbook({"S": [FRAME.columns, *FRAME.cast({"hour": pl.String}).rows()]}))
    return folder


@pytest.fixture
def audit(capsys):
    """The number of people that an audit keeps, or its error message."""

    def audit(path, condition, *flags):
        job = ["audit", str(path), "--prediction", "y", "--sensitive", "g", "--json"]
        code = main([*job, "--where", condition, *flags])
        out, err = capsys.readouterr()
        return " ".join(err.split()) if code == 2 else json.loads(out)["n_rows"]

    return audit


@pytest.mark.parametrize("condition", quick_first(8, CONDITIONS))
def test_the_rows_are_those_that_a_database_keeps_from_the_typed_data(files, audit, condition):
    [(expected,)] = duckdb.sql(f"SELECT sum(n) FROM read_parquet('{files / 'parquet'}') WHERE {condition}").fetchall()
    assert 0 < expected < FRAME["n"].sum()
    formats = "csv", "parquet", ["jsonl", "xlsx"][CONDITIONS.index(condition) % 2]
    assert [audit(files / kind, condition, "--counts", "n") for kind in formats] == [expected] * 3


def test_the_command_agrees_with_a_recount(files, audit):
    late = sum(day is not None and day >= datetime.date(2024, 2, 1) for day in FRAME["applied"])
    assert audit(files / "csv", "applied >= '2024-02-01'") == late == 24
    elsewhere = sum(code not in (None, 10001) for code in FRAME["zip"])
    assert audit(files / "csv", "CAST(zip AS VARCHAR) <> '10001'") == elsewhere == 24


@pytest.mark.parametrize(
    ("condition", "message"),
    [
        ("applied > 2024-02-01", "2024-02-01 without quotes"),
        ("zip > 1/2/2024", "1/2/2024 without quotes"),
        ("applied > 20240201", "cannot be used"),
        ("applied > '01/02/2024'", "cannot be used"),
        ("applied > '01-02-24'", "four-digit year"),
        ("seen > '2024-02-01 10:00:00+05:30'", "in UTC"),
        ("code > 600", "--numeric"),
        ("zip LIKE '1%'", "--categorical"),
        ("age > 1) FROM data WHERE (owner", "cannot be used"),
        ("age > 1 LIMIT 3", "cannot be used"),
        ("age > row_number() OVER ()", "window"),
        ("COLUMNS(*) IS NULL", "named columns"),
        ("1 = 1", "names no column"),
    ],
)
def test_a_condition_that_would_be_misread_is_an_error(files, audit, condition, message):
    assert message in audit(files / "csv", condition)


@pytest.mark.parametrize(
    ("cells", "condition", "flags", "expected"),
    [
        (["9007199254740993", "9007199254740992", ""], "x = 9007199254740993", "", 1),
        (["10001.0", "10002.0", ""], "CAST(x AS VARCHAR) <> '10001'", "", 2),
        (["01", "07", "11"], "x > 6", "--numeric x", 6),
        (["101", "102", "201"], "x LIKE '1%'", "--categorical x", 3),
        (["5", "-999", "7"], "x < 6", "--missing=-999", 1),
        (["u", "?", "NA"], "x IS NULL", "--missing x=?", 2),
        (["", "", ""], "x = 'u' OR x > 1 OR n = 4", "", 4),
        (["", "", ""], "x IS NULL", "", 7),
    ],
)
def test_cells_are_typed_as_in_the_rest_of_the_audit(write, audit, cells, condition, flags, expected):
    path = write("x,g,y,n\n" + "".join(f"{cell},{g},1,{2**at}\n" for at, cell in enumerate(cells) for g in "ab"))
    assert audit(path, condition, "--counts", "n", *flags.split()) == 2 * expected


def test_spellings_that_change_the_result_need_a_choice(write, audit):
    path = write("g,y,state\n" + "a,1,Open\nb,0,Open\n" * 5 + "a,0,Withdrawn\n" * 4 + "b,0,WITHDRAWN\n" * 3)
    assert re.search("3 rows.*--keep-spellings", audit(path, "state <> 'Withdrawn'"))
    assert audit(path, "state <> 'Withdrawn'", "--keep-spellings") == 13
    assert audit(path, "lower(state) <> 'withdrawn'") == audit(path, "state = 'Open'") == 10


def test_a_percentage_compared_with_points_needs_a_choice(write, audit):
    path = write("g,y,debt\n" + "".join(f"{'ab'[at % 2]},{at % 3 % 2},{5 * at}%\n" for at in range(20)))
    assert "--percent points" in audit(path, "debt < 43")
    assert audit(path, "debt < 43", "--percent", "points") == audit(path, "debt < 0.43") == 9
    assert "--percent points" in audit(path, "y >= 0", "--strata", "debt", "--cut", "debt=43")
    assert audit(path, "y >= 0", "--strata", "debt", "--cut", "debt=0.43") == 20
