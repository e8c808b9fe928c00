"""`monitor` on models that were trained with each option."""

import numpy as np
import pytest
from diagnostics import codes
from option_cases import CASES, GAP, TEST, fitted, recount, rows_of

from fairbound import monitor

DIAGNOSTICS = {
    "pinned": "bound_partly_checked",
    "tiers": "tiers_not_checked",
    "estimated": "groups_taken_as_true",
    "unknown": "rows_without_group",
}


@pytest.mark.parametrize("case", CASES)
def test_the_gap_is_on_the_models_own_terms_and_the_rest_is_named(case):
    model, terms = fitted(case), "pinned" if case == "estimated" else case
    rows = {name: own for name, own in rows_of(terms, TEST).items() if name != "gain"}
    period = np.arange(len(TEST["y"])) % 2
    result = monitor(model, **rows, period=period)
    found = result.to_dict()
    assert found["stratified"] == ("strata" in rows)
    assert (found["max_gap"], found["breach"]) == (GAP, None)
    for each in found["periods"]:
        own = {name: column[period == each["period"]] for name, column in TEST.items()}
        assert (each["gap"], each["ratio"]) == pytest.approx(recount(terms, own, model.predict(own["X"])))
    assert case not in DIAGNOSTICS or DIAGNOSTICS[case] in codes(found)


def test_only_a_shortfall_from_the_models_control_group_is_a_breach():
    model, period = fitted("control"), np.arange(len(TEST["y"])) % 3
    selected, group = model.predict(TEST["X"]) == 1, TEST["sensitive_features"]
    lowered = (np.arange(len(group)) % 2 == 0) & selected
    behind, ahead = np.where(lowered & (group == "c"), "a", group), np.where(lowered, "c", group)
    assert monitor(model, TEST["X"], period=period, sensitive_features=behind).breach is None
    assert monitor(model, TEST["X"], period=period, sensitive_features=ahead).breach is not None
