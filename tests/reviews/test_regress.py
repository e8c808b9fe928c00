"""`regress` against direct fits by statsmodels, and what it says when a regression cannot be trusted."""

import os
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from scipy.special import expit

from fairbound import regress

CONTROLS = ["tenure", "grade"]
GROUP = "C(race, Treatment('White'))"


def staff(n=3000, seed=0):
    rng = np.random.default_rng(seed)
    race = rng.choice(["White", "Black", "Asian"], n, p=[0.6, 0.25, 0.15])
    tenure = rng.gamma(2, 3, n) - (race == "Black")
    grade = (rng.poisson(1 + 0.4 * (race == "White"))).clip(0, 3)
    merit = 0.03 * tenure + 0.2 * grade - 0.1 * (race == "Black")
    return pd.DataFrame(
        {
            "race": race,
            "sex": rng.choice(["F", "M"], n, p=[0.4, 0.6]),
            "tenure": tenure,
            "grade": np.array(list("abcd"))[grade],
            "pay": np.exp(10 + merit + rng.normal(0, 0.1 + 0.05 * grade)),
            "promoted": (rng.random(n) < expit(4 * merit - 2)).astype(int),
        }
    )


DATA = staff()


def reviewed(data, outcome, controls=CONTROLS, **options):
    return regress(data[outcome], sensitive_features=data["race"], controls=data[controls], **options)


def by_group(result):
    return result.to_frame().set_index("group")


def codes(result):
    return {each["code"]: each for each in result.to_dict()["diagnostics"]}


def of(fit, name):
    term = f"{GROUP}[T.{name}]"
    return [fit.params[term], *fit.conf_int().loc[term]]


@pytest.mark.parametrize("log", [False, True])
def test_an_amount_agrees_with_least_squares(log):
    y = "np.log(pay)" if log else "pay"
    raw, adjusted = (smf.ols(f"{y} ~ {GROUP}{more}", DATA).fit(cov_type="HC3") for more in ("", " + tenure + grade"))
    found = by_group(reviewed(DATA, "pay", log=log))
    assert sorted(found.index) == ["Asian", "Black"]
    for name, own in found.iterrows():
        value, lower, upper = of(adjusted, name)
        assert [own.raw, own.adjusted] == pytest.approx([of(raw, name)[0], value], rel=1e-9)
        assert own.upper - own.lower == pytest.approx(upper - lower, rel=0.005)
        assert own.p_value == pytest.approx(adjusted.pvalues[f"{GROUP}[T.{name}]"], abs=0.002)


def test_a_decision_agrees_with_logistic_regression():
    raw, adjusted = (
        smf.logit(f"promoted ~ {GROUP}{more}", DATA).fit(cov_type="HC0", disp=False)
        for more in ("", " + tenure + grade")
    )
    for name, own in by_group(reviewed(DATA, "promoted")).iterrows():
        assert np.log([own.raw, own.adjusted]) == pytest.approx([of(raw, name)[0], of(adjusted, name)[0]], rel=1e-7)
        assert [own.lower, own.upper] == pytest.approx(np.exp(of(adjusted, name)[1:]), rel=0.01)


def test_the_parts_are_gelbachs():
    fit, means = smf.ols(f"pay ~ {GROUP} + tenure + grade", DATA).fit(), DATA.groupby("race")["tenure"].mean()
    result = reviewed(DATA, "pay")
    parts, own = result.explained().query("group == 'Black'").set_index("control"), by_group(result).loc["Black"]
    assert parts.explained["tenure"] == pytest.approx(fit.params["tenure"] * (means["Black"] - means["White"]))
    assert parts.explained.sum() == pytest.approx(own.raw - own.adjusted)


def test_what_is_left_of_a_decisions_gap_is_the_average_effect_on_the_group():
    fit = smf.logit(f"promoted ~ {GROUP} + tenure + grade", DATA).fit(disp=False)
    black = DATA.query("race == 'Black'")
    own = reviewed(DATA, "promoted").to_dict()["comparisons"][0]["groups"][1]
    assert own["raw_gap"] == pytest.approx(black.promoted.mean() - DATA.query("race == 'White'").promoted.mean())
    assert own["adjusted_gap"] == pytest.approx(black.promoted.mean() - fit.predict(black.assign(race="White")).mean())


@pytest.mark.parametrize("outcome", ["pay", "promoted"])
def test_counts_equal_the_expanded_data(outcome):
    data, counts = DATA[:600], np.arange(600) % 4
    expanded = by_group(reviewed(data.loc[data.index.repeat(counts)], outcome, person_id=False))
    pd.testing.assert_frame_equal(by_group(reviewed(data, outcome, counts=counts)), expanded)


def test_weights_agree_with_weighted_least_squares():
    weight = np.random.default_rng(1).uniform(0.5, 3, len(DATA))
    fit = smf.wls(f"pay ~ {GROUP} + tenure + grade", DATA, weights=weight).fit(cov_type="HC1")
    own = by_group(reviewed(DATA, "pay", sample_weight=weight)).loc["Black"]
    assert [own.adjusted, own.lower, own.upper] == pytest.approx(of(fit, "Black"), rel=0.005)


def test_repeated_people_are_clusters():
    yearly = DATA.loc[DATA.index.repeat(4)].rename_axis("person").reset_index()
    fit = smf.ols(f"pay ~ {GROUP} + tenure + grade", yearly).fit(cov_type="cluster", cov_kwds={"groups": yearly.person})
    own = by_group(reviewed(yearly, "pay", person_id=yearly.person)).loc["Black"]
    assert [own.adjusted, own.lower, own.upper] == pytest.approx(of(fit, "Black"), rel=0.005)
    with pytest.raises(ValueError, match="person_id"):
        reviewed(yearly.assign(age=yearly.pay % 40), "pay", ["tenure", "age"])


def test_blanks_keep_their_people():
    data = DATA.assign(tenure=DATA.tenure.mask(DATA.index % 9 == 0), grade=DATA.grade.mask(DATA.index % 7 == 0))
    filled = data.assign(blank=data.tenure.isna()).fillna({"tenure": 0, "grade": "blank"})
    result = reviewed(data, "pay")
    expected = of(smf.ols(f"pay ~ {GROUP} + tenure + blank + grade", filled).fit(), "Black")[0]
    assert by_group(result).adjusted["Black"] == pytest.approx(expected)
    assert codes(result)["blank_controls"]["values"]["rows"] == {"tenure": 334, "grade": 429}


@pytest.mark.parametrize("convert", [pl.from_pandas, lambda data: data.to_dict("list")])
def test_other_containers_give_the_same(convert):
    data = convert(DATA)
    result = regress(data["pay"], sensitive_features=data["race"], controls={name: data[name] for name in CONTROLS})
    assert result.to_frame().adjusted.tolist() == pytest.approx(reviewed(DATA, "pay").to_frame().adjusted.tolist())


def test_each_attribute_and_the_intersection_have_a_regression():
    result = regress(
        DATA.pay, sensitive_features=DATA[["race", "sex"]], controls=DATA[CONTROLS], reference={"sex": "F"}
    )
    references = result.to_frame().groupby("attribute", sort=False).reference.first().to_dict()
    assert references == {"race": "White", "sex": "F", "race x sex": "White / F"}
    assert result.to_frame().adjusted[:2].tolist() == pytest.approx(reviewed(DATA, "pay").to_frame().adjusted.tolist())


def test_collinear_controls_are_named_and_change_nothing():
    data = DATA.assign(months=12 * DATA.tenure, senior=DATA.grade == "d", firm="x")
    result = reviewed(data, "pay", [*CONTROLS, "months", "senior", "firm"])
    said = [(each["code"], each["values"].get("others")) for each in result.to_dict()["diagnostics"]]
    assert said == [("collinear_controls", ["tenure"]), ("collinear_controls", ["grade"]), ("constant_control", None)]
    pd.testing.assert_frame_equal(by_group(result), by_group(reviewed(DATA, "pay")))


@pytest.mark.parametrize("outcome", ["pay", "promoted"])
def test_a_control_that_is_the_group_leaves_no_number(outcome):
    result = reviewed(DATA.assign(district=DATA.race == "Black"), outcome, [*CONTROLS, "district"])
    assert by_group(result).adjusted.isna().to_dict() == {"Asian": False, "Black": True}
    assert codes(result)["control_determines_group"]["values"] == {"groups": ["Black"], "controls": ["district"]}
    assert result.verdict == "inconclusive"
    for copy in (DATA.race, DATA.race == "White"):
        with pytest.raises(ValueError, match="'district' stands in for the group"):
            reviewed(DATA.assign(district=copy), outcome, [*CONTROLS, "district"])


def test_a_control_that_nearly_is_the_group_is_named():
    data = DATA.assign(district=(DATA.race == "Black") ^ (DATA.index % 100 == 0))
    found = codes(reviewed(data, "pay", [*CONTROLS, "district"]))["control_stands_in_for_group"]
    assert found["blocks_pass"] and (found["values"]["control"], found["values"]["group"]) == ("district", "Black")


@pytest.mark.parametrize("rule", ["rare category", "commonest category", "number"])
def test_people_whom_a_control_decides_are_set_aside(rule):
    decided = DATA.index % 10 < (7 if rule == "commonest category" else 1)
    control = np.where(decided, 1 + DATA.index % 3, 0) if rule == "number" else np.where(decided, "barred", "free")
    result = reviewed(DATA.assign(bar=control, promoted=DATA.promoted * ~decided), "promoted", [*CONTROLS, "bar"])
    fit = smf.logit(f"promoted ~ {GROUP} + tenure + grade", DATA[~decided]).fit(disp=False)
    assert np.log(by_group(result).adjusted["Black"]) == pytest.approx(of(fit, "Black")[0])
    assert codes(result)["separation"]["values"] == {"rows": decided.sum(), "controls": ["bar"], "columns": ["race"]}


@pytest.mark.parametrize("control", [DATA.promoted, DATA.promoted + np.linspace(0, 0.9, len(DATA))])
def test_a_control_that_decides_everyone_is_an_error(control):
    with pytest.raises(ValueError, match="'offer'.*separation"):
        reviewed(DATA.assign(offer=control), "promoted", [*CONTROLS, "offer"])


def test_a_group_with_one_decision_has_no_odds_ratio():
    result = reviewed(DATA.assign(promoted=DATA.promoted * (DATA.race != "Asian")), "promoted")
    assert by_group(result).loc["Asian", ["raw", "adjusted", "p_value"]].isna().all()
    assert codes(result)["group_has_one_decision"]["values"]["groups"] == ["Asian"]
    assert "'Asian'" in result.finding


def test_a_group_of_one_has_no_interval():
    result = reviewed(DATA.assign(race=DATA.race.mask(DATA.index == 0, "Other")), "pay")
    assert np.isnan(by_group(result).lower["Other"]) and "too_few_for_interval" in codes(result)


def test_the_finding_follows_the_side_that_is_given():
    data = DATA.assign(rate=DATA.tenure + 1.0 * (DATA.race == "Black") - 2 * (DATA.race == "Asian") + DATA.index % 3)
    high, low, neither = (reviewed(data, "rate", favorable_side=side).finding for side in ("high", "low", None))
    assert ("'Asian'" in high, "'Black'" in high, "'Asian'" in low, "'Black'" in low) == (True, False, False, True)
    assert "'Asian'" in neither and "'Black'" in neither


@pytest.mark.parametrize(
    ("y", "options", "words"),
    [
        (DATA.promoted.rename("rejected"), {}, "pos_label"),
        (DATA.promoted.map({0: "deny", 1: "offer"}), {}, "pos_label"),
        (pd.Series(DATA.index % 4 + 1), {}, "task='regression'"),
        (DATA.pay - 30_000, {"log": True}, "above 0"),
        (DATA.promoted, {"log": True, "pos_label": 1}, "for an amount"),
        (DATA.pay.mask(DATA.index == 3), {}, "y is missing"),
        (DATA.pay * 0 + 50, {}, "the same for everyone"),
        (DATA.pay, {"reference": "Whit"}, "Did you mean 'White'"),
        (DATA.pay, {"controls": {"name": DATA.index.astype(str)}}, "limit is 2,000"),
        (DATA.pay, {"controls": DATA[CONTROLS][::-1]}, "different orders"),
    ],
)
def test_bad_input_is_named(y, options, words):
    with pytest.raises(ValueError, match=words):
        regress(y, sensitive_features=DATA.race, **{"controls": DATA[CONTROLS]} | options)


@pytest.mark.slow
@pytest.mark.parametrize(("is_decision", "small"), [(False, 4), (True, 25)])
def test_the_interval_of_a_small_group_covers(is_decision, small):
    rng, covered = np.random.default_rng(0), []
    group = np.arange(300) < small
    for _ in range(300):
        x = rng.normal(size=300) - 0.5 * group
        y = (
            rng.random(300) < expit(1.5 * x - 0.5 * group)
            if is_decision
            else x - 0.5 * group + rng.normal(0, 1 + 2 * group)
        )
        if np.ptp(1.0 * y[group]):
            own = regress(y, sensitive_features=group, controls={"x": x}).to_frame().iloc[0]
            covered.append(own.lower <= (np.exp(-0.5) if is_decision else -0.5) <= own.upper)
    assert np.mean(covered) >= 0.92


@pytest.mark.slow
def test_the_mortgage_data_agree_with_statsmodels():
    if not (file := Path(os.environ.get("FAIRBOUND_DATA", ""), "hmda_high_priced.csv.gz")).exists():
        pytest.skip("FAIRBOUND_DATA does not hold the HMDA data")
    data = pd.read_csv(file).query("black + white + asian == 1")
    controls, marks = data.iloc[:, 12:22], ["white", "black", "asian"]
    result = regress(
        data.high_priced, sensitive_features=data[marks], indicators={"race": marks}, controls=controls, pos_label=0
    )
    fit = sm.Logit(1 - data.high_priced, sm.add_constant(controls.join(data[marks[1:]]))).fit(
        cov_type="HC0", disp=False
    )
    for name, own in by_group(result).iterrows():
        assert own.adjusted == pytest.approx(np.exp(fit.params[name]), rel=1e-7)
        assert [own.lower, own.upper] == pytest.approx(np.exp(fit.conf_int().loc[name]).tolist(), rel=1e-3)


def test_a_verdict_that_rests_on_reading_codes_as_quantities_is_inconclusive():
    rng = np.random.default_rng(1)
    job = np.where(
        rng.random(len(DATA)) < np.where(DATA.race == "Black", 0.5, 0.2), 20, rng.choice([10, 30], len(DATA))
    )
    data = DATA.assign(job=job, pay=100 - 10 * (job == 20) + rng.normal(size=len(DATA)))
    as_numbers, as_categories = reviewed(data, "pay", ["job"]), reviewed(data.astype({"job": str}), "pay", ["job"])
    assert (as_numbers.verdict, as_categories.verdict) == ("inconclusive", "none_shown")
    assert codes(as_numbers)["numbers_may_be_codes"]["values"]["adjusted"] == pytest.approx(
        by_group(as_categories).adjusted["Black"]
    )


def test_a_difference_that_holds_under_both_readings_of_the_codes_is_the_finding():
    rng = np.random.default_rng(1)
    job = np.where(
        rng.random(len(DATA)) < np.where(DATA.race == "Black", 0.8, 0.2), 20, rng.choice([10, 30], len(DATA))
    )
    pay = 100 - 10 * (job == 20) - 3 * (DATA.race == "Asian") + rng.normal(size=len(DATA))
    result = reviewed(DATA.assign(job=job, pay=pay), "pay", ["job"])
    assert result.verdict == "difference" and "Asian" in result.finding and "Black" not in result.finding
    assert codes(result)["numbers_may_be_codes"]["values"]["group"] == "Black"


def test_the_finding_names_the_reference_group_if_it_is_worst_off():
    result = regress(
        DATA.pay,
        sensitive_features=DATA.race == "Black",
        controls=DATA[CONTROLS],
        reference=True,
        favorable_side="high",
    )
    assert "lower for people whose race is 'True'" in result.finding


def test_dates_as_text_are_not_taken_for_categories():
    with pytest.raises(ValueError, match="'hired' holds dates or amounts as text"):
        reviewed(
            DATA.assign(hired=(np.datetime64("2020-01-01") + DATA.index.to_numpy() % 300).astype(str)), "pay", ["hired"]
        )
