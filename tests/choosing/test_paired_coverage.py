"""How often the paired intervals cover, and how often an equally fair challenger is called fairer.

Run as a script, it prints the manual's table.
"""

import numpy as np
import pytest

from fairbound import compare

RATE, CHALLENGERS = 0.7, 3
FIGURES = "ratio", "gap", "bad_rate", "auc"
UNBOUNDED = -np.inf, np.inf  # no interval is given when a group misses a stratum
SETTINGS = {  # rows, each group's share, how far each lags, and further arguments
    "Two groups": (2000, [0.8, 0.2], [0, 0.6], {}),
    "Two groups, no disparity": (2000, [0.8, 0.2], [0, 0], {}),
    "A group of about 20": (400, [0.95, 0.05], [0, 0.6], {}),
    "Five groups, four equally behind": (2000, [0.4, *[0.15] * 4], [0, *[0.6] * 4], {}),
    "The same, with a control group": (2000, [0.4, *[0.15] * 4], [0, *[0.6] * 4], {"control_group": 0}),
    "Equalized odds": (2000, [0.7, 0.3], [0, 0.6], {"constraint": "equalized_odds"}),
    "Predictive parity": (2000, [0.7, 0.3], [0, 0.6], {"constraint": "predictive_parity"}),
    "Ten strata": (2000, [0.7, 0.3], [0, 0.6], {"strata": 10}),
    "Estimated groups": (2000, [0.7, 0.3], [0, 0.6], {"group_probabilities": 0.5, "assume": "regression"}),
}


def compared(rng, n, shares, lags, settings, repair):
    """Every model sees merit through noise of its own. The challengers win back ``repair`` of each group's lag."""
    settings, group = dict(settings), rng.choice(len(shares), n, p=shares)
    if "group_probabilities" in settings:
        chances = rng.dirichlet(np.multiply(shares, settings["group_probabilities"]), n)
        group, settings["group_probabilities"] = (rng.random(n) < chances[:, 1]) * 1, chances
    else:
        settings["sensitive_features"] = group
    lag = np.array(lags)[group]
    merit = rng.standard_normal(n) - lag
    if "strata" in settings:
        settings["strata"] = np.minimum(*rng.integers(0, settings["strata"], (2, n)) + [[0], [10]] * (1 - group))
        merit += 0.1 * settings["strata"] - 0.45
    y = merit + rng.standard_normal(n) > -0.7
    models = {at: merit + 0.4 * rng.standard_normal(n) + repair * lag * (at > 0) for at in range(1 + CHALLENGERS)}
    _, *found = compare(models, None, y, selection_rate=RATE, **settings).to_dict()["models"].values()
    return found


def simulate(name, runs, repair, seed=0):
    """The least share of runs in which a figure's intervals all cover, and the share with a finding of fairer."""
    (n, *setting), rng = SETTINGS[name], np.random.default_rng(seed)
    truth = dict.fromkeys(FIGURES, 0)
    if repair:
        many = compared(rng, 1_000_000, *setting, repair)
        truth = {key: np.mean([own["changes"][key]["value"] for own in many]) for key in FIGURES}
    covered, fairer = np.zeros(len(FIGURES)), 0
    for _ in range(runs):
        found = compared(rng, n, *setting, repair)
        limits = np.array([[own["changes"][key]["interval"] or UNBOUNDED for key in FIGURES] for own in found])
        covered += ((limits[..., 0] <= [*truth.values()]) & (limits[..., 1] >= [*truth.values()])).all(axis=0)
        fairer += any(own["finding"] == "fairer" for own in found)
    return covered.min() / runs, fairer / runs


@pytest.mark.slow
def test_equally_fair_challengers_are_seldom_called_fairer():
    coverage, fairer = simulate("Two groups", 60, repair=0)
    assert coverage >= 0.9 and fairer <= 0.05


if __name__ == "__main__":
    for name in SETTINGS:
        (null, false), (moved, power) = simulate(name, 400, 0), simulate(name, 400, 0.5, seed=1)
        print(f"| {name} | {min(null, moved):.1%} | {false:.1%} | {power:.1%} |", flush=True)
