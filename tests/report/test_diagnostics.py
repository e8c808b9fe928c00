"""Diagnostics as data: the JSON, the sentences, and the manual's list of codes."""

import csv
import json
import re
from pathlib import Path

from diagnostics import codes, diagnostic

from fairbound import audit
from fairbound._reporting.messages import CATALOGUE

ROOT = Path(__file__).parents[2]


def audited(**settings):
    groups = ["{a}", "{a}", "b", "b", "{few}", None]
    return audit(None, [1] * 6, sensitive_features=groups, counts=[90, 90, 90, 90, 2, 5], max_gap=0.2, **settings)


def test_each_sentence_has_its_diagnostic_and_stands_beside_the_verdict():
    result = audited(min_group_size=10)
    record = json.loads(json.dumps(result.to_dict(), allow_nan=False))
    assert codes(record) == ["same_decision", "rows_without_group", "groups_too_small"]
    assert (record["verdict"], codes(record, blocking=True)) == ("inconclusive", ["same_decision"])
    assert diagnostic(record, "rows_without_group") == {"share": 5 / 367, "rows": 5, "total": 367, "selection_rate": 1}
    box = " ".join(str(result).partition("\n===")[0].split())
    assert len(record["cautions"]) == 3 and all(sentence in box for sentence in record["cautions"])
    assert "'{few}'" in record["cautions"][2]


def test_a_file_readers_note_is_added_once():
    before = audited()
    record = before.noting(["Read {x} as 0."]).noting(["Read {x} as 0.", "Left out 2 rows."]).to_dict()
    assert codes(record) == [*codes(before), "input_note", "input_note"]
    assert record["cautions"][-2:] == [each["values"]["text"] for each in record["diagnostics"][-2:]]
    assert record["cautions"][-2:] == ["Read {x} as 0.", "Left out 2 rows."]


def test_the_manual_lists_every_code():
    with (ROOT / "docs" / "tables" / "diagnostics.csv").open(encoding="utf-8") as file:
        assert {row["Code"] for row in csv.DictReader(file)} == set(CATALOGUE)


def test_every_code_that_a_check_names_has_a_message():
    source = " ".join(path.read_text(encoding="utf-8") for path in (ROOT / "src").rglob("*.py"))
    named = set(re.findall(r'\b(?:advisory|blocking|Diagnostic)\(\s*"(\w+)"', source))
    assert named and named <= set(CATALOGUE)
