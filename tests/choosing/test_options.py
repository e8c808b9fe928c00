"""`compare` and `drivers` on models that were trained with each option."""

import pytest
from diagnostics import codes, diagnostic
from option_cases import CASES, TEST, fitted, recount, rows_of

from fairbound import compare, drivers

SCORES = TEST["X"][:, 0] + TEST["X"][:, 1]
PLAIN = rows_of("pinned", TEST)


@pytest.mark.parametrize("case", CASES)
def test_on_a_models_own_terms_its_figures_are_a_recount(case):
    model, rows = fitted(case), {name: own for name, own in rows_of(case, TEST).items() if name != "gain"}
    settings = {name: own for name, own in CASES[case][0].items() if name in ("control_group", "constraint")}
    result = compare({"fair": model, "plain": SCORES}, **rows, **settings)
    own = result.to_dict()["models"]["fair"]
    assert (own["gap"], own["ratio"]) == pytest.approx(recount(case, TEST, model.predict(TEST["X"])))
    assert "criterion_differs" not in codes(result)


@pytest.mark.parametrize(
    ("case", "code", "values"),
    [
        ("control", "criterion_differs", {"trained_with": {"control_group": ["c"]}}),
        ("strata", "criterion_differs", {"trained_with": {"stratified": True}}),
        ("precision", "criterion_differs", {"trained_with": {"constraint": "predictive_parity"}}),
        ("tiers", "tiers_not_compared", {"tiers": [0.3, 0.5]}),
        ("gain", "gain_not_compared", {}),
    ],
)
def test_what_a_comparison_does_not_measure_is_named(case, code, values):
    assert diagnostic(compare({"fair": fitted(case), "plain": SCORES}, **PLAIN), code) == {"model": "fair", **values}


@pytest.mark.parametrize(
    ("case", "expected"),
    [
        ("control", ["control_group_not_used"]),
        ("strata", ["strata_pooled"]),
        ("estimated", ["groups_taken_as_true"]),
        ("tiers", []),
    ],
)
def test_drivers_split_the_mean_scores_and_name_other_terms(case, expected):
    result = drivers(fitted(case), TEST["X"], sensitive_features=TEST["sensitive_features"])
    scores = fitted(case).decision_function(TEST["X"])
    for each in result.to_dict()["groups"]:
        assert each["mean_score"] == pytest.approx(scores[TEST["sensitive_features"] == each["group"]].mean())
    assert codes(result) == expected


@pytest.mark.parametrize(("name", "words"), [("strata", "one stratum"), ("group_probabilities", "true groups")])
def test_drivers_refuse_strata_and_estimated_groups(name, words):
    with pytest.raises(ValueError, match=words):
        drivers(fitted("pinned"), TEST["X"], **{name: TEST[name]})
