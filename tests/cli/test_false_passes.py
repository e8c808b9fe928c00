"""Tables on which a careless audit passes, and what its report must say of them."""

import html
import json
from collections import Counter
from pathlib import Path

import numpy as np
import polars as pl
import pytest


def table(header, **rows):
    """CSV in which ``A_yes=300`` stands for 300 rows of ``A,yes``."""
    return f"{header}\n" + "".join(f"{cells.replace('_', ',')}\n" * times for cells, times in rows.items())


def left_out_by_group(done):
    found = Counter()
    for each in done.diagnostics.get("rows_left_out", {}).get("left_out", ()):
        found[each["group"]] += each["rows"]
    return found


RISK = table(
    "group,risk,outcome",
    **{"A_2_default": 20, "A_2_repaid": 180, "A_8_default": 500, "A_8_repaid": 300},
    **{"B_2_default": 8, "B_2_repaid": 72, "B_8_default": 600, "B_8_repaid": 320},
)
BY_RISK = (
    "audit t --sensitive group --prediction risk --threshold 5 --target outcome --favorable repaid --min-ratio 0.8"
)
HIRED = "audit t --sensitive group --prediction hired --min-ratio 0.8"


def test_a_score_that_runs_against_the_outcome_passes_only_once_its_side_is_named(run):
    for side, code in (("", 3), ("--favorable-side high", 0)):
        done = run(f"{BY_RISK} {side} --json", t=RISK)
        assert done.code == code and "scores_oppose_labels" in done.diagnostics
    done = run(f"{BY_RISK} --favorable-side low --json")
    assert (done.code, done.record["ratio"], done.diagnostics) == (1, pytest.approx(0.4), {})


def test_every_rendering_has_the_diagnostics_and_the_readers_notes_in_its_summary(run):
    rows = table("group,hired", A_1=900, A_0=900, B_1=900, B_0=900, C_=70, _1=4, _0=4)
    line = f"{HIRED} --drop-missing --skip-line 2"
    text, done = run(f"{line} --report page.html", t=rows).out, run(f"{line} --json")
    assert done.diagnostics.keys() >= {"rows_left_out", "rows_without_group", "groups_without_rows", "input_note"}
    summary = Path("page.html").read_text("utf-8").partition("<section")[0]
    for rendering in (text.partition("\n===")[0], html.unescape(summary)):
        assert all(sentence in " ".join(rendering.split()) for sentence in done.record["cautions"])


@pytest.mark.parametrize("bound", ["--min-ratio 0.8", "--max-gap 0.1"])
@pytest.mark.parametrize(("low", "high", "threshold"), [(20, 80, 0.5), (0.2, 0.8, 50)])
def test_a_threshold_on_another_scale_never_passes(run, low, high, threshold, bound):
    rows = table("group,score", **{f"A_{low}": 200, f"A_{high}": 300, f"B_{low}": 400, f"B_{high}": 100})
    done = run(f"audit t --sensitive group --prediction score --threshold {threshold} {bound} --json", t=rows)
    assert (done.code, done.record["score_range"]) == (3, [low, high]) and "same_decision" in done.diagnostics


def test_blanks_that_mean_not_selected(run):
    assert "--unfavorable ''" in run(HIRED, t=table("group,hired", A_=200, A_yes=300, B_=400, B_yes=100)).err
    done = run(f"{HIRED} --drop-missing --json")
    assert (done.code, left_out_by_group(done)) == (3, {"A": 200, "B": 400})
    for codes in ("--favorable yes --unfavorable ''", "--unfavorable ''"):
        done = run(f"{HIRED} {codes} --json")
        assert (done.code, json.loads(done.out)["ratio"]) == (1, pytest.approx(1 / 3))


def test_one_decision_for_every_known_group_does_not_pass(run):
    assert run(HIRED, t=table("group,hired", A_1=500, B_1=500, _0=300)).code == 3


def test_a_group_whose_rows_are_all_dropped_is_named(run):
    rows = table("group,hired", A_1=900, A_0=900, B_1=900, B_0=900, C_=70)
    done = run(f"{HIRED} --drop-missing --json", t=rows)
    assert (done.code, done.record["uncovered"], done.diagnostics["groups_without_rows"]["groups"]) == (0, ["C"], ["C"])


@pytest.mark.parametrize("word", ["NA", "null"])
def test_a_group_named_like_a_missing_value(run, word):
    rows = table("group,hired", BL_1=300, BL_0=300, WH_1=300, WH_0=300, **{f"{word}_1": 30, f"{word}_0": 270})
    done = run(HIRED, t=rows)
    assert (done.code, done.out) == (2, "")
    assert all(each in done.err for each in ("pass", "fail", "0.200", f"--not-missing group={word}"))
    for flag in (word, f"Group={word}"):
        assert run(f"{HIRED} --not-missing {flag} --json").record["ratio"] == pytest.approx(0.2)
        done = run(f"{HIRED} --missing {flag} --json")
        unknown = done.diagnostics["rows_without_group"]
        assert (done.code, unknown["rows"], unknown["selection_rate"]) == (0, 300, pytest.approx(0.1))


def test_such_a_word_is_only_named_where_it_changes_no_verdict(run):
    done = run(f"{HIRED} --json", t=table("group,hired", A_1=900, A_0=900, B_1=900, B_0=900, NA_1=900, NA_0=900))
    assert (done.code, done.record["unknown_rows"]) == (0, 1800)
    assert done.diagnostics["read_as_unknown"]["words"] == {"group": ["NA"]}
    assert "--not-missing group=NA" in run(HIRED, t=table("group,hired", EU_1=9, EU_0=9, NA_1=9)).err


@pytest.mark.parametrize(
    ("flag", "word"),
    [
        *(("--max-gap", word) for word in ("none", "null", "None", "''")),
        *((flag, "none") for flag in ("--min-ratio", "--threshold", "--target", "--sample-weight", "--assume")),
        *((flag, "''") for flag in ("--threshold", "--target", "--sample-weight", "--counts")),
        ("--header-row", "null"),
    ],
)
def test_an_unset_variable_turns_no_flag_off(run, flag, word):
    line = f"audit t --sensitive group --prediction hired {flag} {word}"
    assert run(line, t=table("group,hired", A_1=1, B_0=1)).code == 2


def test_none_can_be_a_label_and_is_no_confidence(run):
    done = run(f"{HIRED} --favorable None --json", t=table("group,hired", A_None=2, A_Jail=2, B_None=1, B_Jail=3))
    assert json.loads(done.out)["ratio"] == 0.5
    assert run("fit loans.csv --target approved --sensitive sex --out m --confidence none").code == 2
    assert run("fit loans.csv --target approved --sensitive sex --out m --max-selection-rate none").code == 2


def test_outcomes_with_several_codes(run):
    rows = table("group,hired", A_1=250, A_2=50, A_3=100, A_4=30, A_5=20, B_1=130, B_2=30, B_3=240, B_4=60, B_5=40)
    done = run(f"{HIRED} --favorable 1 --favorable 2 --unfavorable 3 --json", t=rows)
    assert [group["rate"] for group in done.record["comparisons"][0]["groups"]] == [0.75, 0.4]
    assert (done.code, sorted(done.record["provenance"]["exclusions"].values())) == (1, [60, 90])
    done = run(f"{HIRED} --favorable 1 --favorable 2 --json")
    assert done.record["selection_rate"] == 460 / 950 and "'3', '4', '5'" in done.notes
    assert "--unfavorable" in run(f"{HIRED} --favorable 1").err
    assert "both" in run(f"{HIRED} --favorable 1 --unfavorable 1.0").err


def test_a_missing_code_for_one_column(run):
    rows = table("race,score", **{"1_2": 400, "1_9": 400, "2_2": 400, "2_9": 400, "9_2": 20, "9_9": 20})
    line = "audit t --sensitive race --prediction score --threshold 5 --json --missing"
    record = json.loads(run(f"{line} race=9", t=rows).out)
    assert (record["n_rows"], record["unknown_rows"], record["selection_rate"]) == (1640, 40, 0.5)
    assert json.loads(run(f"{line} 9 --not-missing score=9").out)["unknown_rows"] == 40
    assert "'rcae=9' names no column" in run(f"{line} rcae=9").err


def test_count_tables(run):
    line = "audit t --sensitive group --prediction hired --min-ratio 0.8"
    done = run(f"{line} --sample-weight n", t="group,hired,n\nA,1,3\nA,0,2\nB,1,2\nB,0,3\n")
    assert done.code == 3 and "--counts" in done.out
    assert run(f"{line} --counts n").code == 3
    counted = run(f"{line} --counts n --json", t="group,hired,n\nA,1,5000\nA,0,5000\nB,1,4900\nB,0,5100\nB,2,0\n")
    expanded = run(f"{line} --json", t=table("group,hired", A_1=5000, A_0=5000, B_1=4900, B_0=5100))
    found, expected = (json.loads(each.out) | {"provenance": None} for each in (counted, expanded))
    assert counted.code == 0 and found == expected
    assert "whole numbers" in run(f"{line} --counts n", t="group,hired,n\nA,1,0.5\nB,0,2\n").err


@pytest.mark.parametrize("command", ["fit --out m --no-frontier --max-gap 0.1", "frontier --gaps 0.1"])
def test_training_reports_repeat_what_the_reader_left_out(run, command):
    rows = Path("loans.csv").read_text("utf-8").splitlines()
    rows[1:4] = [row.rsplit(",", 2)[0] + ",other," for row in rows[1:4]]
    line = f"{command} t --target approved --sensitive sex --drop-missing --skip-line 9"
    notes = run(f"{line} --json", t="\n".join(rows)).notes
    assert all(part in notes for part in ("3 rows", "'approved'", "'other'", "--skip-line"))


def test_a_parquet_files_unused_level_is_named(run):
    frame = pl.read_csv(table("group,hired", A_1=900, A_0=900, B_1=900, B_0=900).encode())
    frame.cast({"group": pl.Enum(["A", "B", "C"])}).write_parquet("t")
    done = run(f"{HIRED} --json")
    assert done.code == 0 and "'C'" in done.notes


def mixed_audit(rng):
    """Rows of (group, cell, label, people), the flags, and for a cell whether it is selected or, as None, left out."""
    groups = [*rng.choice(["A", "B", "C", "7"], rng.integers(2, 4), replace=False), *rng.choice(["", "NA", "9"], 2)]
    flags, unknown = ["--missing group=9"], {"", "9", "NA"}
    if said_of_na := rng.choice(["", "--missing", "--not-missing"]):
        flags.append(f"{said_of_na} NA")
    unknown -= {"NA"} if said_of_na == "--not-missing" else set()
    low = False
    match rng.integers(4):
        case 0:
            cells, meaning = ["no", "yes", ""], {"no": False, "yes": True}
        case 1:
            cells, meaning = ["", "yes"], {"yes": True}
            if rng.random() < 0.6:
                flags, meaning = [*flags, "--favorable yes --unfavorable ''"], {"": False, "yes": True}
        case 2:
            cells, meaning = ["3", "1", "2", "4", ""], {"1": True, "2": True, "3": False}
            flags.append("--favorable 1 --favorable 2 --unfavorable 3")
        case _:
            scale, threshold, low = rng.choice([1, 100]), rng.choice([0.5, 50]), rng.random() < 0.3
            cells = [f"{0.2 * scale:g}", f"{0.8 * scale:g}", ""]
            meaning = {cell: (float(cell) >= threshold) != low for cell in cells[:2]}
            flags.append(f"--threshold {threshold}" + " --favorable-side low" * low)
    rows, usual = [], rng.dirichlet([9, 9, *[1] * (len(cells) - 2)])
    for group in dict.fromkeys(groups):
        shares = usual if rng.random() < 0.85 else rng.dirichlet(np.ones(len(cells)))
        sizes = rng.multinomial(rng.choice([20, 900, 900, 900, 900]), shares)
        if rng.random() < 0.1:
            sizes = np.where(np.array(cells) == "", 50, 0)
        rows += [(group, cell, int(size)) for cell, size in zip(cells, sizes, strict=True) if size]
    return rows, flags, meaning, unknown


@pytest.mark.slow
def test_a_pass_meets_a_recount_and_names_all_that_it_left_out(run):
    passes = with_omissions = 0
    for seed in range(80):
        rng = np.random.default_rng(seed)
        rows, flags, meaning, unknown = mixed_audit(rng)
        bound, limit = [("--max-gap", 0.15), ("--min-ratio", 0.7)][seed % 2]
        if rng.random() < 0.5:
            text, flags = "group,cell,n\n" + "".join(f"{g},{cell},{n}\n" for g, cell, n in rows), [*flags, "--counts n"]
        else:
            text = "group,cell,n\n" + "".join(f"{g},{cell},1\n" * n for g, cell, n in rows)
        line = f"audit t --sensitive group --prediction cell --drop-missing {bound} {limit} {' '.join(flags)}"
        if (done := run(f"{line} --json", t=text)).code != 0:
            continue
        selected, sizes, left_out = Counter(), Counter(), Counter()
        for group, cell, n in rows:
            (sizes if cell in meaning else left_out)[None if group in unknown else group] += n
            selected[None if group in unknown else group] += n * meaning.get(cell, False)
        rates = [selected[group] / sizes[group] for group in sizes if group is not None]
        assert max(rates) - min(rates) <= limit if bound == "--max-gap" else min(rates) / max(rates) >= limit, line
        assert max(rates) > 0 and min(rates) < 1, line
        assert left_out_by_group(done).total() == left_out.total(), line
        assert all(left_out_by_group(done)[group] == n for group, n in left_out.items() if group is not None), line
        assert done.diagnostics.get("rows_without_group", {}).get("rows", 0) == sizes[None], line
        assert set(done.record["uncovered"]) == set(left_out) - set(sizes) - {None}, line
        passes, with_omissions = passes + 1, with_omissions + bool(left_out or sizes[None])
    assert passes >= 15 and with_omissions >= 12
