"""What an auditor needs of the command: filters, strata, named groups, the customary figures and the record."""

import hashlib
import io
import json
import os
import sys
from pathlib import Path

import openpyxl
import pytest
from scipy.stats import fisher_exact


def table(header, *lines):
    """A CSV file in which each line is repeated so many times."""
    return "\n".join([header, *(line for line, times in lines for _ in range(times))])


SMALL = table("group,passed,other", ("A,1,0", 20), ("A,1,1", 21), ("A,0,1", 27), ("B,1,0", 15), ("B,0,1", 35))
AGES = table("age,group,hired", ("9,a,1", 4), ("10,a,1", 3), ("100,a,0", 2), ("30,b,1", 5), (",b,0", 1), ("5,b,?", 1))
JOB = "audit t --sensitive group --prediction hired"


def test_a_tiny_group_is_warned_of_and_can_be_left_out(run):
    rows = table("group,hired", ("A,1", 300), ("A,0", 200), ("B,1", 180), ("B,0", 320), ("C,1", 2))
    assert run(f"{JOB} --json", t=rows).diagnostics["tiny_worst_group"]["rows"] == {"C": 2}
    found = json.loads(run(f"{JOB} --min-group-size 30 --json").out)
    assert (found["ratio"], found["small"]) == (pytest.approx(0.6), [[["group"], "C"]])


def test_the_four_fifths_finding_comes_first_and_labels_do_not_weaken_the_verdict(run):
    job = "audit t --sensitive group --prediction passed --min-ratio 0.8"
    assert all(figure in run(job, t=SMALL).out[:700] for figure in ("0.498", "0.0015"))
    plain, labelled = (json.loads(run(f"{job} --json {more}").out) for more in ("", "--target other"))
    assert labelled["ratio_interval"] == plain["ratio_interval"]
    assert labelled["verdict"] == plain["verdict"]


def test_strata_may_be_cut_and_the_pooled_gap_stands_beside_theirs(run):
    lines = [
        ("1,F,1", 10),
        ("1,F,0", 40),
        ("1,M,1", 2),
        ("1,M,0", 8),
        ("7,F,1", 8),
        ("8,F,0", 2),
        ("9,M,1", 40),
        ("7,M,0", 10),
    ]
    found = run(f"{JOB} --strata years --cut years=5 --json", t=table("years,group,hired", *lines)).record
    assert (found["gap"], found["pooled"]["gap"]) == pytest.approx((0, 0.4))
    assert "under 5" in json.dumps(found["strata"])


def test_where_compares_numbers_counts_the_rest_and_reads_nothing_of_them(run):
    found = json.loads(run(f"{JOB} --where 'AGE >= 10' --json", t=AGES).out)
    assert (found["n_rows"], found["gap"]) == (10, pytest.approx(0.4))
    assert found["provenance"]["exclusions"] == {
        "that do not meet --where": 5,
        "that lack a value that --where needs": 1,
    }


@pytest.mark.parametrize(
    ("condition", "message"),
    [
        ("age IN (SELECT age FROM read_csv('t'))", "without a subquery"),
        ("age IN (FROM t)", "without a subquery"),
        ("age > AVG(age)", "cannot contain aggregates"),
        ("age > COUNT(*)", "cannot contain aggregates"),
        ("age + 1", "not true or false"),
        ("age > 1 hired", "cannot be used"),
        ("height > 1", "Unknown column 'height'"),
        ("age > 1000", "All were left out"),
    ],
)
def test_a_bad_condition_is_refused(run, condition, message):
    outcome = run(f'{JOB} --where "{condition}"', t=AGES)
    assert outcome.code == 2
    assert message in outcome.err


def test_where_compares_dates_as_dates(run):
    rows = table("day,group,hired", ("25/01/2024,a,1", 3), ("02/03/2024,a,0", 2), ("13/04/2024,b,1", 4))
    assert json.loads(run(f"""{JOB} --where "day >= DATE '2024-02-01'" --json""", t=rows).out)["n_rows"] == 6


def test_indicators_labels_and_the_control_group(run):
    rows = table("M,F,age,hired", ("1.0,0.0,1,1", 6), ("1.0,0.0,2,0", 2), ("0.0,1.0,1,0", 4), ("NA,NA,2,1", 1))
    job = "audit t --prediction hired --sensitive sex --indicators sex=m,f --sensitive age --no-crossed --json"
    more = "--group-label age:1=young --group-label sex:F=women --control-group sex=m --control-group age=1"
    found = json.loads(run(f"{job} {more}", t=rows).out)
    assert found["control_group"] == {"sex": "M", "age": "young"}
    assert [own["group"] for own in found["comparisons"][0]["groups"]] == ["M", "women"]
    assert (found["gap"], found["unknown_rows"]) == (0.75, 1)


@pytest.mark.parametrize(
    ("flags", "gap"),
    [
        ("--threshold median", 0.5),
        ("--threshold -1.5", 0.5),
        ("--task regression --target x", 0.5),
        ("--task multiclass", 0.5),
    ],
)
def test_scores_and_classes(run, flags, gap):
    rows = table("group,hired,x", ("a,-2,0.5", 2), ("a,0,1.5", 2), ("b,0,7", 2), ("b,3,2", 2))
    assert json.loads(run(f"{JOB} {flags} --json", t=rows).out)["gap"] == gap


def test_every_rendering_holds_the_record(run, monkeypatch):
    openpyxl = pytest.importorskip("openpyxl")
    rows, job = AGES.replace(",a,", ",=1+1,"), f"{JOB} --where age!=5"
    digest, text = hashlib.sha256(rows.encode()).hexdigest(), run(f"{job} --report r.html", t=rows).out
    source = json.loads(run(f"{job} --report r.xlsx --json").out)["provenance"]
    cells = [cell for sheet in openpyxl.load_workbook("r.xlsx") for row in sheet.iter_rows() for cell in row]
    assert {cell.data_type for cell in cells if cell.value == "=1+1"} == {"s"}
    for rendering in (text, Path("r.html").read_text("utf-8"), str([cell.value for cell in cells]), str(source)):
        assert all(part in rendering for part in (digest, source["date"], f"fairbound {JOB}", "do not meet --where"))
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(rows.encode())))
    assert json.loads(run(f"{job.replace(' t ', ' - ')} --json").out)["provenance"]["sha256"] == digest


def test_compas_gives_propublicas_error_rates(run):
    path = Path(os.environ.get("FAIRBOUND_DATA", "")) / "compas-scores-two-years.csv.gz"
    if not path.exists():
        pytest.skip("The COMPAS file is not in FAIRBOUND_DATA.")
    flags = "--prediction decile_score --threshold 5 --favorable-side low --target two_year_recid --favorable 0"
    out = run(f"audit {path} {flags} --sensitive race").out
    assert all(rate in out for rate in ("44.85%", "23.45%", "27.99%", "47.72%"))


def test_a_code_that_no_row_holds_is_named(run):
    rows = table("group,hired", ("a,Hired", 5), ("b,Offer Declined", 5), ("a,Rejected", 4))
    assert "'Promoted'" in run(f"{JOB} --favorable Hired --favorable Promoted --json", t=rows).notes
    assert "'offer declined'" not in run(f"{JOB} --favorable Hired --favorable 'offer declined' --json").notes


def test_each_stratum_has_its_impact_ratio_in_both_reports(run):
    counts = ("x,a,1", 30), ("x,a,0", 10), ("x,b,1", 12), ("x,b,0", 28), ("y,a,1", 8), ("y,a,0", 2), ("y,b,1", 5)
    run(f"{JOB} --strata job --reference a --report r.html --report r.xlsx", t=table("job,group,hired", *counts))
    book = openpyxl.load_workbook("r.xlsx")
    rows = {row[0]: row[5:7] for name in book.sheetnames if "stratum" in name for row in book[name].values}
    assert rows["x: b"] == pytest.approx((0.4, fisher_exact([[12, 28], [30, 10]]).pvalue), abs=1e-4)
    assert rows["y: b"][0] == 1.25
    assert "Selection rate by group" in book.sheetnames and "Each stratum" in Path("r.html").read_text("utf-8")
