"""``fairbound audit``, against hand arithmetic."""

import json
from pathlib import Path

import polars as pl
import pytest

AUDIT = "audit table --prediction decision --sensitive group"


def decisions(times=1, a="a", yes="1", no="0"):
    """60 of 100 against 18 of 40."""
    rows = [f"{a},{yes}\n"] * 60 + [f"{a},{no}\n"] * 40 + [f"b,{yes}\n"] * 18 + [f"b,{no}\n"] * 22
    return "group,decision\n" + "".join(rows) * times


@pytest.mark.parametrize(
    ("bound", "times", "code"),
    [
        ("", 1, 0),
        ("--max-gap 0.6", 1, 0),
        ("--max-gap 0.1", 1, 3),
        ("--max-gap 0.1", 50, 1),
        ("--min-ratio 0.9", 50, 1),
    ],
)
def test_verdict_sets_the_exit_code(run, bound, times, code):
    done = run(f"{AUDIT} {bound} --json", table=decisions(times))
    record = json.loads(done.out)
    assert (done.code, record["gap"], record["ratio"]) == (code, pytest.approx(0.15), pytest.approx(0.75))


def test_favourable_label(run):
    table = decisions(yes="Hired", no="Refused")
    assert "--favorable with one of 'Hired', 'Refused'" in run(AUDIT, table=table).err
    assert json.loads(run(f"{AUDIT} --favorable refused --json").out)["ratio"] == pytest.approx(0.4 / 0.55)


def test_errors_name_flags_and_not_python_arguments(run):
    assert "--target" in run(f"{AUDIT} --constraint equal_opportunity", table=decisions()).err
    assert "--prediction" in run(AUDIT, table=decisions() + "a,0.5\n").err


def test_scores_reference_and_unknown_groups(run):
    table = decisions(yes="70%", no="20%") + "NA,90%\n"
    done = run(f"{AUDIT} --threshold 0.7 --reference B --confidence 0.9 --json", table=table)
    record = json.loads(done.out)
    assert (record["gap"], record["unknown_rows"], record["confidence"]) == (pytest.approx(0.15), 1, 0.9)
    assert '"reference": "b"' in done.out


def test_decisions_and_labels_in_different_spellings(run):
    table = "group,decision,truth\n" + "a,HIRE,hire\na,PASS,hire\nb,HIRE,hire\nb,HIRE,pass\n" * 5
    done = run(f"{AUDIT} --target truth --favorable Hire --constraint equal_opportunity --json", table=table)
    assert json.loads(done.out)["gap"] == 0.5


def test_reference_for_several_columns(run):
    line = "audit loans.csv --prediction approved --sensitive sex --sensitive owner --json --reference"
    assert "COLUMN=GROUP" in run(f"{line} male").err
    assert '"reference": "female / true"' in run(f"{line} sex=Female --reference Owner=true").out


def test_users_text_is_not_markup(run):
    done = run(f"{AUDIT} --report page.html", table=decisions(a="[/red]<b>\x1b[31m") + "[/RED]<b>\x1b[31m,1\n")
    assert done.code == 0 and "[/red]<b>" in done.out and "[/RED]" in done.err
    assert "\x1b" not in done.out + done.err
    assert "[/red]&lt;b&gt;" in Path("page.html").read_text(encoding="utf-8")


def test_signs_as_labels_are_read_as_predict_writes_them(run):
    done = run(f"{AUDIT} --favorable - --json", table=decisions(yes="'-", no="'+"))
    assert json.loads(done.out)["ratio"] == pytest.approx(0.75)


@pytest.mark.parametrize(("where", "gap"), [("", 0.5), ("--where 'score >= 0.7 OR score < 0.2'", 2 / 3)])
def test_a_single_precision_score_equals_the_number_it_was_typed_as(run, where, gap):
    scores = pl.Series([0.7, 0.7, 0.8, 0.6, 0.8, 0.6, 0.1, 0.1] * 25, dtype=pl.Float32)
    pl.DataFrame({"score": scores, "group": list("aaaabbbb") * 25}).write_parquet("table")
    done = run(f"audit table --prediction score --threshold 0.7 --sensitive group {where} --json")
    assert json.loads(done.out)["gap"] == pytest.approx(gap)
