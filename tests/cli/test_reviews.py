"""The reviews from the command line, and the flags that every command shares."""

import numpy as np
import pandas as pd
import pytest

import fairbound

RNG, N = np.random.default_rng(0), 1500
DATA = pd.DataFrame(
    {
        "ref": [f"{at:06}" for at in range(N)],
        "sex": RNG.choice([1, 2], N, p=[0.6, 0.4]),
        "year": RNG.choice([2024, 2025, 2026], N),
        "job": RNG.choice(["a", "b"], N),
        "site": RNG.choice(["x", "y"], N),
        "skill": RNG.normal(size=N).round(4),
        "screen": RNG.random(N) < 0.8,
    }
)
DATA["hired"] = 1 * (DATA.screen & (DATA.skill - 0.6 * DATA.sex + RNG.normal(size=N) > -1))
DATA["pay"] = (40_000 + 3000 * DATA.skill - 900 * DATA.sex + RNG.normal(0, 900, N)).round()
NAMES = DATA.sex.map({1: "Male", 2: "Female"})
LABELS = "--sensitive sex --group-label sex:1=Male --group-label sex:2=Female"
TRAINING = "--target hired --drop ref,pay,screen,job,site,year"


def csv(data=DATA):
    return data.to_csv(index=False)


def essentials(record):
    """A report's JSON without what says how the file was read."""
    varying = {
        "provenance",
        "cautions",
        "diagnostics",
        "left_out",
        "left_out_rows",
        "data",
        "command",
        "overall",
        "parts",
    }
    return {key: value for key, value in record.items() if key not in varying}


@pytest.mark.parametrize(
    "command",
    [
        "audit {} --prediction hired --strata job --strata site --control-group {male} --max-gap 0.1",
        f"plan {{}} {TRAINING} --max-gap 0.1",
        f"fit {{}} {TRAINING} --max-gap 0.2 --control-group {{male}} --strata job --strata site --out {{}}.fairbound",
        f"fit {{}} {TRAINING} --preference treatment --out {{}}.fairbound",
        f"frontier {{}} {TRAINING} --gaps 0.1 --incumbent pay",
        "compare {} --target hired --incumbent pay --challenger skill --selection-rate 0.4 --control-group {male}",
        "drivers coded.fairbound {} --control-group {male}",
        "monitor {} --prediction hired --period year --strata job --strata site --max-gap 0.1 --control-group {male}",
        "regress {} --outcome pay --control skill,job --reference {male}",
        "match {} --prediction hired --control skill --exact job --id ref --reference {male}",
    ],
    ids=lambda command: command.split()[0],
)
def test_labels_and_a_filter_equal_a_file_that_is_already_so(run, command):
    files = {"all": csv(), "some": csv(DATA.assign(sex=NAMES).query("year > 2024")), "old": csv(DATA[:500])}
    if command.startswith("drivers"):
        run(f"fit old {TRAINING} --sensitive sex --max-gap 0.2 --out coded.fairbound", **files)
    flagged = run(command.replace("{}", "all").format(male=1) + f" {LABELS} --where 'year > 2024' --json", **files)
    prepared = run(command.replace("{}", "some").format(male="Male") + " --sensitive sex --json")
    assert essentials(flagged.record) == essentials(prepared.record) and "Female" in flagged.record["finding"]
    assert f"{sum(DATA.year == 2024)} that do not meet --where" in " ".join(flagged.record["cautions"])


def test_a_model_keeps_its_labels_and_knows_which_rows_of_a_file_it_saw(run):
    run(f"fit all {TRAINING} {LABELS} --where 'year = 2024' --max-gap 0.3 --no-margin --out m.fairbound", all=csv())
    for where, reused in (("--where 'year > 2024'", False), ("--where 'year < 2026'", True), ("", True)):
        watched = run(f"monitor m.fairbound all --period year {where} --json")
        assert ("training_rows_monitored" in watched.diagnostics) == reused and "'Female'" in watched.record["finding"]
        compared = run(
            f"compare all --target hired --sensitive sex --incumbent skill --challenger m.fairbound {where} --json"
        )
        assert bool(compared.record["trained_here"]) == reused


def test_a_preference_model_with_labels_predicts_from_the_codes(run):
    run(f"fit all {TRAINING} {LABELS} --preference treatment --out m.fairbound", all=csv())
    coded, named = (run("predict m.fairbound new", new=csv(own)).table for own in (DATA, DATA.assign(sex=NAMES)))
    assert coded.equals(named)


def test_people_who_withdrew_are_left_out_of_their_step_and_the_whole(run):
    withdrew = DATA.screen & (DATA.index % 10 == 0)
    steps = {
        "screen": np.where(DATA.screen, "Pass", "fail"),
        "hired": np.select([~DATA.screen, withdrew, DATA.hired == 1], ["", "withdrew", "pass"], "fail"),
    }
    job = f"audit t --stage screen --stage hired {LABELS} --rule four-fifths --favorable pass --json"
    assert run(job, t=csv(DATA.assign(**steps))).code == 2
    done = run(f"{job} --unfavorable fail --report r.html --report r.xlsx")
    assert done.code == 1
    sizes = [each["audit"]["n_rows"] for each in done.record["parts"]]
    assert sizes == [N, DATA.screen.sum() - withdrew.sum(), N - withdrew.sum()]


def test_one_command_gives_selection_and_scoring_rates_by_each_attribute_and_their_intersection(run):
    job = f"audit t --prediction hired --score skill --favorable-side high {LABELS} --sensitive site --rule four-fifths"
    text = run(f"{job} --data-period 2026", t=csv(DATA.assign(site=DATA.site.mask(DATA.index % 50 == 0)))).out
    assert [text.count(f"Adverse impact by {view}\n") for view in ("sex", "site", "sex x site")] == [2, 2, 2]
    withdrawn = csv(DATA.assign(hired=DATA.hired.mask(DATA.index % 10 == 0, 9)))
    parts = run(f"{job} --favorable 1 --unfavorable 0 --json", t=withdrawn).record["parts"]
    assert [each["audit"]["n_rows"] for each in parts] == [0.9 * N, N]  # those who withdrew were scored too
    assert text.count("\n(unknown)") >= 6 and "Scoring rate" in text and "complian" not in text


def test_pay_as_it_is_saved_gives_the_same_regression_as_python(run):
    saved = DATA.assign(pay=DATA.pay.map("${:,.2f}".format), sex=NAMES)
    found = run(
        "regress t --outcome pay --sensitive sex --control skill --control job --log --json", t=csv(saved)
    ).record
    expected = fairbound.regress(DATA.pay, sensitive_features=NAMES, controls=DATA[["skill", "job"]], log=True)
    assert found["finding"] == expected.finding
    assert found["comparisons"][0]["groups"][0]["adjusted"] == pytest.approx(expected.to_frame().adjusted[0])


def test_codes_of_decisions_are_not_taken_for_amounts(run):
    job = "regress t --outcome action --sensitive sex --control skill --json"
    asked = run(job, t=csv(DATA.assign(action=np.select([~DATA.screen, DATA.hired == 1], [4, 1], 3))))
    assert asked.code == 2 and "--favorable" in asked.err
    done = run(f"{job} --favorable 1 --unfavorable 3").record
    assert (done["scale"], done["n_rows"]) == ("odds_ratio", DATA.screen.sum())


def test_a_word_for_unknown_that_decides_a_breach_is_asked_about(run):
    race = np.where((DATA.hired == 0) & (DATA.index % 2 == 0), "NA", DATA.site)
    job = "monitor t --prediction hired --period year --sensitive race --max-gap 0.1"
    asked = run(job, t=csv(DATA.assign(race=race)))
    assert asked.code == 2 and "--not-missing" in asked.err
    assert (run(f"{job} --not-missing race=NA").code, run(f"{job} --missing race=NA").code) == (1, 0)


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("monitor t --period year", "--prediction"),
        ("monitor loans.fairbound t --period year --prediction hired", "either"),
        ("monitor loans.fairbound t --period year --threshold 1", "--threshold goes with --prediction"),
        ("audit t --sensitive sex", "--stage"),
        ("regress t --outcome pay --sensitive sex", "--control"),
        ("regress t --outcome pay --sensitive sex --control pay", "only one of"),
        ("match t --prediction hired --sensitive sex --control skill --person-id ref", "--id"),
        (f"plan t {TRAINING} --sensitive sex --where 'year = 1999'", "No row meets"),
    ],
)
def test_bad_usage_is_named(run, line, words):
    done = run(line, t=csv())
    assert done.code == 2 and words in done.err
