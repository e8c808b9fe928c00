import re
from contextlib import suppress
from types import SimpleNamespace

import numpy as np
import pytest
from helpers import CONDITIONS, base_data, recount
from scipy import sparse
from scipy.stats import binom
from sklearn.ensemble import RandomForestClassifier
from sklearn.tree import DecisionTreeClassifier

from fairbound import FairClassifier, FairnessError, Linear
from fairbound._data.backends.blocks import in_memory
from fairbound._data.checked_data import CheckedData
from fairbound._data.groups import Groups
from fairbound._estimators import certification
from fairbound._estimators.further_rows import CertificationSet
from fairbound._learners.rule import Rule
from fairbound._rates import Counts, RateEstimates
from fairbound._rates.bound import Bound
from fairbound._rates.cells import make_cells
from fairbound._rates.notions import rates_of
from fairbound._search import EvaluatedRule

POPULATION = base_data(40_000, seed=999)
X, y, group = base_data(6000)


def population_figures(model):
    return recount(POPULATION[1], model.predict(POPULATION[0]), POPULATION[2], model.constraint)


class FirstColumn:
    def times(self, X, weights):
        return X[:, :1] @ weights


def test_a_small_group_that_breaks_the_bound_is_seldom_certified(monkeypatch):
    """Its true rate is 0.16 above the lowest, but on 12 rows it often seems to lie between the large groups'."""
    rates, rng = np.array([0.46, 0.56, 0.62]), np.random.default_rng(0)
    member = np.repeat([0, 1, 2], [4000, 4000, 12])
    cells = make_cells(Groups(("group",), (("a",), ("b",), ("c",))), rates_of("demographic_parity"))
    model = EvaluatedRule(Rule(FirstColumn(), np.array([1, -0.5])), (Counts.pooled(np.full((3, 2, 2), 100.0)),), 1.0)
    prepared, near = (
        SimpleNamespace(validation=SimpleNamespace(cells=cells, has_people=False)),
        RateEstimates.of(cells, model.counts),
    )
    path = [SimpleNamespace(model=model, is_feasible=True)]
    search = SimpleNamespace(
        prepared=prepared,
        bound=Bound(0.15),
        unconstrained=model,
        estimates_of=lambda *_: near,
        needs_held_out_rows=lambda _: False,
    )
    monkeypatch.setattr(certification, "advice", lambda *_: "")  # which simulates for longer than the test takes
    wrong = 0
    for _ in range(120):
        accepted = rng.random(len(member)) < rates[member]
        rows = CheckedData(in_memory(1.0 * accepted[:, None], 2 * member), None)
        with suppress(FairnessError):
            wrong += certification.certify(search, path, near, CertificationSet(rows, cells.coding, 0.35), 0.97)[
                2
            ].passed
    assert wrong <= binom.ppf(0.99, 120, 0.03)


def test_a_model_that_is_fair_only_on_its_training_rows_is_seldom_certified():
    """Each member of group b has a column of its own, with which training can level the rates for those rows alone."""
    wrong = 0
    fresh = sparse.hstack([POPULATION[0], sparse.csr_array((40_000, 600))], format="csr")
    for seed in range(8):
        X, y, group = base_data(600, seed=seed)
        X = sparse.hstack([X, sparse.diags_array(1.0 * (group == "b"))], format="csr")
        with suppress(FairnessError):
            model = FairClassifier(Linear(reg_beta=1e-4), max_gap=0.2, confidence=0.9)
            decisions = model.fit(X, y, sensitive_features=group).predict(fresh)
            wrong += recount(POPULATION[1], decisions, POPULATION[2])[0] > 0.2
    assert wrong <= binom.ppf(0.99, 8, 0.1)


@pytest.mark.slow
def test_the_rows_advised_are_enough_about_four_times_in_five():
    def fit(n_rows, seed):
        X, y, group = base_data(n_rows, seed)
        bound = {"max_gap": 0.12} if seed % 2 else {"min_ratio": 0.75}
        return FairClassifier(confidence=0.95, **bound).fit(X, y, sensitive_features=group)

    certified = []
    for seed in range(24):
        try:
            fit(400, seed)
        except FairnessError as failure:
            advice = re.search(r"([\d,]+) rows in all", str(failure))
            certified.append(False)
            with suppress(FairnessError):
                certified[-1] = fit(int(advice[1].replace(",", "")), 100 + seed).guarantee_.scope == "population"
    assert len(certified) >= 20
    assert 0.6 <= np.mean(certified) <= 0.96


@pytest.mark.parametrize(
    ("constraint", "bound"), list(zip(CONDITIONS, [{"min_ratio": 0.4}, {"max_gap": 0.2}] * 2, strict=True))
)
def test_every_constraint_is_certified(constraint, bound):
    model = FairClassifier(constraint=constraint, confidence=0.95, **bound).fit(X, y, sensitive_features=group)
    gap, ratio = population_figures(model)
    assert gap <= bound.get("max_gap", 1)
    assert ratio >= bound.get("min_ratio", 0)
    assert model.guarantee_.scope == "population"
    assert not model.guarantee_.degenerate


def test_a_trees_tied_scores_do_not_stall_the_search():
    X, y, group = base_data(12_000)
    model = FairClassifier(DecisionTreeClassifier(), constraint="equal_opportunity", max_gap=0.12, confidence=0.95)
    assert model.fit(X, y, sensitive_features=group).score(*POPULATION[:2]) > 0.65


def test_nothing_is_learned_from_the_certification_rows():
    model = FairClassifier(max_gap=0.3, confidence=0.9).fit(X, y, sensitive_features=group)
    guarantee, aside = model.guarantee_, model.guarantee_.certificate.rows
    assert sorted([*guarantee.rows, *aside]) == list(range(len(y)))
    assert guarantee.certificate.n_rows == 2100
    assert any("same rows" in assumption for assumption in guarantee.certificate.assumptions)

    kept, supplied = guarantee.rows, (X[aside], y[aside], group[aside])
    again = FairClassifier(max_gap=0.3, confidence=0.9)
    again.fit(X[kept], y[kept], sensitive_features=group[kept], certification=supplied)
    np.testing.assert_allclose(again.decision_function(X), model.decision_function(X), atol=1e-8)


def test_testing_stops_at_the_first_failure(monkeypatch):
    verdicts = iter([True, True, False])  # a fourth test would exhaust this
    monkeypatch.setattr(certification, "proves", lambda *_: next(verdicts))
    model = FairClassifier(max_gap=0.3, confidence=0.9).fit(X, y, sensitive_features=group)
    assert model.guarantee_.certificate.passed == 2 < model.guarantee_.certificate.candidates
    assert model.guarantee_.gap <= 0.25


def test_too_few_rows_say_which_groups_how_many_and_what_they_could_support():
    with pytest.raises(FairnessError, match=r"gap .*0\.\d+.*'b' has \d+.* \d"):
        FairClassifier(max_gap=0.03, confidence=0.95).fit(X[:600], y[:600], sensitive_features=group[:600])


def test_a_group_without_certification_rows_cannot_pass():
    fresh = [part[POPULATION[2] == "a"] for part in POPULATION]
    with pytest.raises(FairnessError, match="'b' has 0 and needs"):
        FairClassifier(max_gap=0.35, confidence=0.9).fit(X, y, sensitive_features=group, certification=fresh)


@pytest.mark.parametrize("rows", [slice(None), slice(100, 300)])
def test_training_rows_are_refused_for_certification(rows):
    model = FairClassifier(RandomForestClassifier(), confidence=0.95)
    with pytest.raises(ValueError, match="are also training rows"):
        model.fit(X, y, sensitive_features=group, certification=(X[rows], y[rows], group[rows]))


def test_rows_of_weight_zero_are_neither_claimed_nor_certified():
    weight = 1.0 * ~((group == "b") & (X[:, 0] < -1.2))
    guarantee = FairClassifier(max_gap=0.3).fit(X, y, sensitive_features=group, sample_weight=weight).guarantee_
    assert guarantee.weighted
    np.testing.assert_array_equal(guarantee.rows, np.flatnonzero(weight))
    with pytest.raises(ValueError, match="not independent trials"):
        FairClassifier(confidence=0.9).fit(X, y, sensitive_features=group, sample_weight=weight)


def test_fresh_rows_that_repeat_by_chance_are_accepted():
    fresh = POPULATION[0].round(), *POPULATION[1:]
    model = FairClassifier(max_gap=0.3, confidence=0.9).fit(X.round(), y, sensitive_features=group, certification=fresh)
    assert model.guarantee_.certificate.n_rows == 40_000


def test_unequal_weights_are_refused_and_equal_ones_count_once():
    model = FairClassifier(max_gap=0.3, confidence=0.9)
    with pytest.raises(ValueError, match="not independent trials"):
        model.fit(X, y, sensitive_features=group, sample_weight=1 + y)
    model.fit(X, y, sensitive_features=group, sample_weight=np.full(len(y), 100))
    assert model.guarantee_.certificate.n_rows == 2100
