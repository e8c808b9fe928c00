"""`monitor` on models that were trained with each option."""

import numpy as np
import pytest
from option_cases import CASES, GAP, TEST, fitted, recount, rows_of

from fairbound import monitor

UNCHECKED = {
    "pinned": "was not checked: selection rate 0.7.",
    "tiers": "The tiers of 30% and 50% were not checked",
    "estimated": "taken as the true ones",
    "unknown": "Of unknown group",
}


@pytest.mark.parametrize("case", CASES)
def test_the_gap_is_on_the_models_own_terms_and_the_rest_is_named(case):
    model, terms = fitted(case), "pinned" if case == "estimated" else case
    rows = {name: own for name, own in rows_of(terms, TEST).items() if name != "gain"}
    period = np.arange(len(TEST["y"])) % 2
    found = monitor(model, **rows, period=period).to_dict()
    assert (found["max_gap"], found["breach"]) == (GAP, None)
    for each in found["periods"]:
        own = {name: column[period == each["period"]] for name, column in TEST.items()}
        assert (each["gap"], each["ratio"]) == pytest.approx(recount(terms, own, model.predict(own["X"])))
    assert UNCHECKED.get(case, "") in " ".join(found["cautions"])


def test_only_a_shortfall_from_the_models_control_group_is_a_breach():
    model, period = fitted("control"), np.arange(len(TEST["y"])) % 3
    selected, group = model.predict(TEST["X"]) == 1, TEST["sensitive_features"]
    lowered = (np.arange(len(group)) % 2 == 0) & selected
    behind, ahead = np.where(lowered & (group == "c"), "a", group), np.where(lowered, "c", group)
    assert monitor(model, TEST["X"], period=period, sensitive_features=behind).breach is None
    assert monitor(model, TEST["X"], period=period, sensitive_features=ahead).breach is not None
