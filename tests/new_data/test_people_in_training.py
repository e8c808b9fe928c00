"""With several rows for each person, splits, margins and certificates count people."""

from contextlib import suppress

import numpy as np
import pytest
from helpers import base_data, recount
from scipy.stats import binom
from sklearn.linear_model import LogisticRegression

from fairbound import FairClassifier, FairnessError, PreferenceClassifier, UnsupportedBoundWarning, frontier, report
from fairbound.datasets._adult import read_adult

POPULATION = base_data(100_000, seed=999)


def panel(n_people, seed=0, noise=0.05):
    """Twelve to fifteen similar rows for each person, in random order."""
    (X, y, group), rng = base_data(n_people, seed), np.random.default_rng(seed)
    person = rng.permutation(np.repeat(np.arange(n_people), rng.integers(12, 16, n_people)))
    return (
        X[person] + noise * rng.standard_normal((len(person), 3)),
        y[person],
        {"sensitive_features": group[person], "person_id": person},
    )


def true_gap(model):
    return recount(POPULATION[1], model.predict(POPULATION[0]), POPULATION[2])[0]


def test_the_forecast_is_as_wide_as_for_one_row_each():
    X, y, who = panel(1000)
    single = base_data(1000)
    found, expected = (
        FairClassifier(max_gap=0.15).fit(*rows, **arguments).guarantee_
        for rows, arguments in (((X, y), who), (single[:2], {"sensitive_features": single[2]}))
    )
    assert found.n_people == 1000
    assert np.ptp(found.expected_gap_interval) == pytest.approx(np.ptp(expected.expected_gap_interval), rel=0.15)


def test_overfitting_is_measured_by_leaving_out_people():
    def wide(n, seed):
        X, y, group = base_data(n, seed)
        return np.column_stack([X, np.random.default_rng(seed + 1000).standard_normal((n, 60))]), y, group

    fresh, found = wide(20_000, 99), []
    for seed in range(4):
        (X, y, group), person = wide(800, seed), np.tile(np.arange(800), 12)
        model = FairClassifier(max_gap=0.05, margin=False)
        model.fit(X[person], y[person], sensitive_features=group[person], person_id=person)
        found.append((model.guarantee_.expected_gap, recount(fresh[1], model.predict(fresh[0]), fresh[2])[0]))
    expected, true = np.mean(found, axis=0)
    assert true > 0.1 and expected == pytest.approx(true, abs=0.04)


@pytest.mark.parametrize("margin", [True, False])
def test_no_person_is_on_both_sides_of_a_split(margin):
    X, y, who = panel(500)
    trained = []

    class Spy(LogisticRegression):
        def fit(self, X, y):
            trained.append(np.unique(X[:, -1]).astype(int))
            self.n_rows_ = len(X)
            assert np.isin(who["person_id"], trained[-1]).sum() == len(X)  # all the rows of each of those people
            return super().fit(X, y)

    model = FairClassifier(Spy(max_iter=500), max_gap=0.4, margin=margin, confidence=0.6)
    model.fit(np.column_stack([X, who["person_id"]]), y, **who)
    tested = who["person_id"][model.guarantee_.certificate.rows]
    assert len(trained) == (3 if margin else 1)
    assert len(set(tested)) == len(tested) > 120 and not np.isin(tested, np.concatenate(trained)).any()


@pytest.mark.slow
def test_certificates_are_seldom_wrong():
    gaps = []
    for seed in range(40):
        X, y, who = panel(1500, seed)
        with suppress(FairnessError):
            gaps.append(true_gap(FairClassifier(max_gap=0.15, confidence=0.9, margin=False).fit(X, y, **who)))
    assert len(gaps) > 20 and np.sum(np.greater(gaps, 0.15)) <= binom.ppf(0.99, 40, 0.1)


def test_a_certificate_counts_people_with_more_rows_than_any_in_training():
    (X, y, group), (X_new, y_new, group_new) = base_data(6000), base_data(20_000, seed=1)
    person = np.repeat(np.arange(len(y_new)), np.where((group_new == "a") & (X_new[:, 1] > 0.5), 2, 1))
    rows = {"X": X_new[person], "y": y_new[person], "sensitive_features": group_new[person], "person_id": -1 - person}
    with pytest.raises(FairnessError):
        FairClassifier(max_gap=0.1, confidence=0.95).fit(
            X, y, sensitive_features=group, person_id=np.arange(len(y)), certification=rows
        )


def test_too_few_people_to_hold_out_are_refused():
    X, y, group = base_data(600)
    with pytest.raises(ValueError, match="too few people"):
        FairClassifier(LogisticRegression(), max_gap=0.1).fit(
            X, y, sensitive_features=group, person_id=np.arange(600) % 2
        )


def test_visibly_repeated_people_get_no_claim_until_the_user_says_which_it_is():
    X, y, who = panel(400, noise=0)
    group = {"sensitive_features": who["sensitive_features"]}
    with pytest.warns(UnsupportedBoundWarning, match="person_id"):
        model = FairClassifier(max_gap=0.2).fit(X, y, **group)
    assert not model.guarantee_.supported
    for unanswered in (
        lambda: FairClassifier(max_gap=0.2, confidence=0.9).fit(X, y, **group),
        lambda: report(model, X, y, **group),
        lambda: PreferenceClassifier().fit(X, y, **group),
    ):
        with pytest.raises(ValueError, match="person_id"):
            unanswered()
    assert FairClassifier(max_gap=0.2).fit(X, y, **group, person_id=False).guarantee_.supported


def test_further_rows_must_be_other_people():
    X, y, who = panel(300)
    more = dict(zip("Xy", (own := panel(300, seed=1))[:2], strict=True)) | own[2]
    with pytest.raises(ValueError, match="300 people"):
        FairClassifier(max_gap=0.3).fit(X, y, **who, validation=more)


def test_reports_frontiers_and_preferences_take_people():
    (X, y, who), (X_new, y_new, who_new) = panel(500), panel(500, seed=1)
    model = FairClassifier(max_gap=0.2).fit(X, y, **who)
    by_person, by_row = (
        np.ptp(report(model, X_new, y_new, **who_new | own).to_dict()["held_out"]["model"]["gap_interval"])
        for own in ({}, {"person_id": False})
    )
    assert by_person > 2.5 * by_row
    assert frontier(model, X, y, **who, gaps=[0.2]).points[1].gap < 0.16
    preferring = PreferenceClassifier(baseline_benefits=0.5).fit(X, y, **who)
    assert preferring.benefits_.diagonal().min() > 0.5 + 1 / np.sqrt(400)
    assert report(preferring, X_new, y_new, **who_new).to_dict()["held_out"]["n_rows"] <= 500


def test_adults_survey_weights_are_not_taken_for_people():
    table = read_adult().select("age", "hours-per-week", "fnlwgt", "sex", "income")
    for seed in range(12):
        rows = table.sample(12_000 + 3000 * seed, seed=seed)
        model = FairClassifier(max_gap=1, sensitive_columns="sex", pos_label=">50K")
        assert model.fit(rows.drop("income"), rows["income"]).guarantee_.repeats is None
