"""Counts of people who have several rows, and recognising data that repeat people."""

import numpy as np
import pandas as pd
import pytest

from fairbound._data import Blocks, FitArguments, check_data
from fairbound._rates import SELECTION_RATE, count_decisions, make_cells


def evidence(group, accepted, **more):
    n = len(accepted)
    given = FitArguments(np.zeros((n, 1)), np.arange(n) % 2, group, **more)
    _, population, data = check_data(given, checked=True)
    counts = count_decisions(
        data.rows, Blocks(np.split(accepted, np.cumsum(data.totals.sizes)[:-1])), population.coding
    )
    return counts.assuming("regression").evidence(make_cells(population.groups, [SELECTION_RATE]))


@pytest.mark.parametrize("option", [None, "sample_weight", "strata", "group_probabilities"])
def test_copies_of_a_row_add_no_evidence(option):
    rng, n = np.random.default_rng(0), 4000
    group, accepted = rng.integers(2, size=n), rng.random(n) < 0.4
    chance = 0.1 + 0.8 * group
    values = {"sample_weight": rng.uniform(1, 3, n), "strata": rng.integers(3, size=n), "group_probabilities": chance}

    def found(rows, **more):
        more |= {option: values[option][rows]} if option else {}
        return evidence(None if option == "group_probabilities" else group[rows], accepted[rows], **more)

    person = np.tile(np.arange(n), 12)  # so that each person has rows in both blocks
    once, copied = found(np.arange(n)), found(person, person_id=person)
    assert copied.total == pytest.approx(once.total, rel=0.02)
    assert copied.lower(np.arange(2), 0.025) == pytest.approx(once.lower(np.arange(2), 0.025), abs=0.002)


def test_effective_size_is_the_cluster_robust_one():
    rng, n = np.random.default_rng(1), 6000
    person = np.repeat(np.arange(n), rng.integers(1, 12, n))
    accepted = rng.random(len(person)) < rng.beta(2, 3, n)[person]
    own = pd.Series(accepted[person % 2 == 0])
    residuals = (own - own.mean()).groupby(person[person % 2 == 0]).sum()
    expected = own.mean() * (1 - own.mean()) * len(own) ** 2 / (residuals**2).sum()
    assert 0.97 * expected < evidence(person % 2, accepted, person_id=person).total[0] <= expected


def test_a_person_in_two_groups_with_opposite_decisions_counts_half():
    first = np.arange(1000) % 3 == 0
    found = evidence(np.repeat([0, 1], 1000), np.append(first, ~first), person_id=np.tile(np.arange(1000), 2))
    assert found.total == pytest.approx([500, 500])


def repeats(X, group, **more):
    return check_data(FitArguments(X, np.arange(len(X)) % 2, group, **more), checked=True)[1].repeats


def test_repeated_people_are_recognised_and_shared_codes_are_not():
    rng, n = np.random.default_rng(2), 6000
    person = rng.integers(500, size=n)
    group, own = rng.integers(2, size=500)[person], rng.normal(size=(500, 3))[person]
    fresh = pd.DataFrame(rng.normal(size=(n, 2)), columns=["a", "b"])
    assert "identical" in repeats(own, group)
    assert repeats(own, group, person_id=person) is repeats(own, group, person_id=False) is None
    for name in ("customer_id", "ID", "kunde"):
        assert name in repeats(fresh.assign(**{name: person}), group)
    place = rng.integers(500, size=n)
    by_place = rng.normal(size=(500, 2))[place]
    assert repeats(fresh.assign(branch_id=place, agent_id=place, customer_id=np.arange(n)), group) is None
    assert repeats(by_place, group) is None
    assert repeats(fresh.assign(postcode=place), place % 2) is None
