"""Audits, comparisons and monitoring of people who have several rows."""

import dask.array as da
import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression

from fairbound import FairClassifier, audit, compare, drivers, monitor

N = 1500
RNG = np.random.default_rng(0)
GROUP, STRATUM, LABEL = RNG.integers(2, size=(3, N))
SCORE = RNG.normal(size=N) + LABEL + 0.15 * GROUP
OTHER = SCORE + RNG.normal(size=N) / 2 - 0.15 * GROUP
CHANCE, WEIGHT = 0.05 + 0.9 * GROUP, RNG.uniform(1, 3, N)
ONCE, COPIED = np.arange(N), np.tile(np.arange(N), 12)


def limits(found, key=""):
    """Every interval and p-value in a result, apart from those of single strata."""
    if isinstance(found, dict):
        return [each for name, value in found.items() for each in limits(value, name)]
    if isinstance(found, list):
        return [each for value in found for each in limits(value, key)]
    return [found] if found is not None and key.endswith(("interval", "_p", "margins")) else []


def options(case, rows):
    known = {"sensitive_features": GROUP[rows]}
    return {
        "plain": known,
        "strata": known | {"strata": STRATUM[rows]},
        "weights": known | {"sample_weight": WEIGHT[rows]},
        "estimated": {"group_probabilities": CHANCE[rows]},
        "assumed": {"group_probabilities": CHANCE[rows], "assume": "regression"},
    }[case]


@pytest.mark.parametrize(
    ("case", "task"),
    [
        *((case, "binary") for case in ("plain", "strata", "weights", "estimated", "assumed")),
        *((case, task) for case in ("plain", "weights") for task in ("multiclass", "regression")),
    ],
)
def test_copies_change_no_interval_of_an_audit(case, task):
    def found(rows, **more):
        predicted = np.digitize(SCORE, [0.3, 1.2]) if task == "multiclass" else SCORE
        more |= {"threshold": 0.5} if task == "binary" else {"task": task}
        return audit(LABEL[rows], predicted[rows], max_gap=0.08, **options(case, rows), **more).to_dict()

    once, copied = found(ONCE), found(COPIED, person_id=COPIED)
    assert (copied["verdict"], copied["n_people"], copied["n_rows"]) == (once["verdict"], N, 12 * N)
    assert limits(copied) == pytest.approx(limits(once), abs=0.01)
    needed = [[each["rows_needed"] for each in own["rows_needed"]] for own in (once, copied)]
    assert needed[1] == pytest.approx([12 * each for each in needed[0]], rel=0.01)


def test_one_row_for_each_person_is_the_exact_audit():
    plain, named = (
        audit(LABEL, SCORE > 0.5, sensitive_features=GROUP, person_id=own).to_dict() for own in (False, ONCE)
    )
    assert (limits(named), named["data_hash"]) == (limits(plain), plain["data_hash"])


def test_a_person_may_have_rows_in_several_partitions():
    columns = {"y_pred": SCORE[COPIED] > 0.5, "sensitive_features": GROUP[COPIED], "person_id": COPIED}
    spread = audit(None, **{name: da.from_array(own, 4000) for name, own in columns.items()})
    assert spread.gap_interval == pytest.approx(audit(None, **columns).gap_interval)


def test_bad_identifiers_are_errors():
    with pytest.raises(ValueError, match="person_id is missing"):
        audit(None, [0, 1], sensitive_features=["a", "b"], person_id=["p", None])


def test_counted_rows_of_a_person_are_the_same_as_repeated_rows():
    counts = np.random.default_rng(0).integers(1, 5, N)
    people, repeated = np.arange(N), np.repeat(np.arange(N), counts)
    decided = np.median(SCORE) < SCORE
    counted = audit(None, decided, sensitive_features=people % 2, person_id=people, counts=counts)
    expanded = audit(None, decided[repeated], sensitive_features=repeated % 2, person_id=repeated)
    assert counted.gap_interval == pytest.approx(expanded.gap_interval)


@pytest.mark.slow
@pytest.mark.parametrize(("n_people", "spread"), [(400, 0), (400, 1.2), (20, 0)])
def test_wrong_verdicts_stay_rare(n_people, spread):
    rng, verdicts = np.random.default_rng(1), []
    for _ in range(300):
        person = np.repeat(np.arange(n_people), np.ceil(12 * rng.lognormal(0, spread, n_people)).astype(int))
        rate = np.where(np.arange(n_people) % 2, 0.6, 0.4)
        accepted = rng.random(len(person)) < rng.beta(rate / 4, (1 - rate) / 4)[person]
        verdicts.append(audit(None, accepted, sensitive_features=person % 2, max_gap=0.2, person_id=person).verdict)
    assert max(verdicts.count("pass"), verdicts.count("fail")) <= 0.04 * 300


@pytest.mark.parametrize("case", ["plain", "strata", "assumed"])
def test_copies_change_no_interval_of_a_comparison(case):
    def found(rows, **more):
        scores = {"old": SCORE[rows], "new": OTHER[rows]}
        return compare(scores, None, LABEL[rows], selection_rate=0.5, **options(case, rows), **more).to_dict()

    once, copied = found(ONCE), found(COPIED, person_id=COPIED)
    assert (copied["fairer"], copied["n_people"]) == (once["fairer"], N)
    assert limits(copied) == pytest.approx(limits(once), abs=0.003)


def test_a_feature_is_no_proxy_for_recognising_people():
    person = np.tile(np.arange(16), 50)
    X, group = np.random.default_rng(3).normal(size=(16, 8))[person], person % 2
    model = LogisticRegression().fit(X, X[:, 0] > 0)
    by_row, by_person = (
        np.mean([each["proxy_auc"] for each in own.to_dict()["groups"][0]["features"]])
        for own in (drivers(model, X, sensitive_features=group, person_id=given) for given in (None, person))
    )
    assert by_person < 0.6 < 0.95 < by_row


@pytest.fixture(scope="module")
def model():
    X = np.random.default_rng(4).normal(size=(4000, 2))
    return FairClassifier(max_gap=0.1).fit(X, X[:, 0] > 0, sensitive_features=np.arange(4000) % 2)


def test_the_same_people_in_every_period_raise_no_false_alarm(model):
    person, period = np.tile(np.arange(60), 48), np.repeat(np.arange(12), 240)
    X, group = np.random.default_rng(5).normal(size=(60, 2)), person % 2
    X[:, 0] = abs(X[:, 0]) * np.where(np.arange(60) < np.tile([22, 38], 30), 1, -1)  # 11 of 30 against 19 of 30
    given = {"X": X[person], "period": period, "sensitive_features": group}
    with pytest.raises(ValueError, match="several rows for each person"):
        monitor(model, **given)
    by_row, by_person = (monitor(model, **given, person_id=own) for own in (False, person))
    assert None not in (by_row.breach, by_row.drift)
    assert (by_person.verdict, by_person.to_dict()["n_people"]) == ("no_alarm", 60)


@pytest.mark.parametrize("more", [None, "strata", "labels"])
def test_a_late_breach_among_the_same_people_is_found(model, more):
    rng, person, period = np.random.default_rng(6), np.tile(np.arange(1000), 8), np.repeat(np.arange(8), 1000)
    X = rng.normal(size=(1000, 2))[person]
    X[:, 0] += 1.2 * (period >= 5) * (person % 2)
    labels = np.where(period < 7, person // 2 % 4 > 0, None)
    given = {"strata": {"strata": person // 2 % 3}, "labels": {"y": labels, "constraint": "equal_opportunity"}}
    result = monitor(model, X, period=period, sensitive_features=person % 2, person_id=person, **given.get(more, {}))
    assert result.breach == 5
