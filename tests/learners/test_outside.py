"""Any scikit-learn classifier, by both strategies."""

import numpy as np
import pandas as pd
import pytest
from helpers import base_data, recount
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier, VotingClassifier
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier

from fairbound import FairClassifier, Linear, load, report, save

X, y, group = base_data(2000)
FRAME = pd.DataFrame({"u": np.where(X[:, 2] > 1.5, np.nan, X[:, 0]), "band": pd.cut(X[:, 1], 6, labels=list("abcdef"))})


def lightgbm():
    return pytest.importorskip("lightgbm").LGBMClassifier(n_estimators=20, verbose=-1, n_jobs=1)


LEARNERS = {
    "histogram": lambda: HistGradientBoostingClassifier(max_iter=10, max_depth=3),
    "forest": lambda: RandomForestClassifier(6, min_samples_leaf=5),
    "lightgbm": lightgbm,
    "pipeline": lambda: make_pipeline(StandardScaler(), LogisticRegression()),
    "no probabilities": LinearSVC,
}


def held_out_gap(model, X, y=y, group=group, weight=None):
    rows = model.guarantee_.rows
    return recount(y[rows], model.predict(X)[rows], group[rows], model.constraint, weight and weight[0][rows])[0]


@pytest.mark.parametrize("strategy", ["adjust", "refit"])
@pytest.mark.parametrize("learner", LEARNERS)
def test_the_bound_holds_on_rows_held_out_from_the_estimator(learner, strategy):
    model = FairClassifier(LEARNERS[learner](), strategy=strategy, max_gap=0.1, margin=False).fit(
        X, y, sensitive_features=group
    )
    assert model.guarantee_.scope == "held_out"
    assert len(model.guarantee_.rows) == pytest.approx(500, abs=4)
    assert held_out_gap(model, X) <= 0.1
    fresh = base_data(5000, seed=1)
    assert model.score(*fresh[:2]) > 0.62  # the constant model scores 0.57
    assert recount(fresh[1], model.predict(fresh[0]), fresh[2])[0] < 0.2
    assert ("membership" in model.guarantee_.sensitive_use) == (strategy == "adjust")


@pytest.mark.parametrize("strategy", ["adjust", "refit"])
def test_many_groups_odds_weights_and_a_favourable_zero(strategy):
    groups, weight = np.char.add(group, (X[:, 2] > 0).astype(str)), np.random.default_rng(0).uniform(0.5, 2, len(y))
    model = FairClassifier(
        LogisticRegression(), strategy=strategy, constraint="equalized_odds", max_gap=0.2, pos_label=0
    )
    model.fit(X, y, sensitive_features=groups, sample_weight=weight)
    assert held_out_gap(model, X, y, groups, [weight]) <= 0.2
    assert model.score(X, y) > 0.65


@pytest.mark.parametrize("strategy", ["adjust", "refit"])
def test_frames_reach_the_estimator_unchanged_and_never_its_held_out_rows(strategy):
    seen = {"fit": [], "predict": []}

    class Spy(HistGradientBoostingClassifier):
        def fit(self, X, y, sample_weight=None):
            seen["fit"].append(X)
            return super().fit(X, y, sample_weight)

        def predict_proba(self, X):
            seen["predict"].append(X)
            return super().predict_proba(X)

    model = FairClassifier(Spy(max_iter=5), strategy=strategy, max_gap=0.15, margin=False).fit(
        FRAME, y, sensitive_features=group
    )
    assert held_out_gap(model, FRAME) <= 0.15
    assert seen["predict"][-1] is FRAME
    for frame in seen["fit"] + seen["predict"]:
        pd.testing.assert_frame_equal(frame, FRAME.loc[frame.index], check_index_type=False)
    assert not any(frame.index.isin(model.guarantee_.rows).any() for frame in seen["fit"])


def test_a_frozen_model_is_adjusted_on_all_the_rows_given():
    earlier = base_data(seed=2)
    forest = RandomForestClassifier(20, random_state=0).fit(*earlier[:2])
    model = FairClassifier(FrozenEstimator(forest)).fit(X, y, sensitive_features=group)
    assert recount(y, model.predict(X), group)[0] <= 0.02
    assert model.score(X, y) > 0.68
    assert model.guarantee_.pretrained and model.guarantee_.scope == "held_out"
    with pytest.raises(ValueError, match="frozen estimator.*trained"):
        FairClassifier(FrozenEstimator(forest), strategy="refit").fit(X, y, sensitive_features=group)
    with pytest.raises(ValueError, match="fitted on these labels"):
        FairClassifier(FrozenEstimator(forest)).fit(X, 2 * y - 1, sensitive_features=group)


def boosted(library):
    return pytest.importorskip(library).XGBClassifier(n_estimators=10, n_jobs=1) if library == "xgboost" else lightgbm()


@pytest.mark.parametrize("kind", ["lightgbm", "xgboost", "linear", "pipeline", "calibrated"])
def test_a_frozen_model_finds_its_columns_by_name(kind, tmp_path):
    frame = pd.DataFrame(X, columns=["first one", "second", "noise"])
    others = {"linear": LogisticRegression, "pipeline": LEARNERS["pipeline"]}
    frozen = FrozenEstimator((others[kind]() if kind in others else boosted(kind)).fit(frame, y))
    estimator, turned = CalibratedClassifierCV(frozen) if kind == "calibrated" else frozen, frame.iloc[:, [2, 0, 1]]
    expected, model = (
        FairClassifier(estimator, max_gap=1).fit(X, y, sensitive_features=group) for X in (frame, turned)
    )
    np.testing.assert_allclose(model.decision_function(turned), expected.decision_function(frame), atol=1e-6)
    with pytest.raises(ValueError, match="by name"):
        model.predict(turned.to_numpy())
    if kind in ("lightgbm", "xgboost"):
        save(model, tmp_path / "model")
        found = load(tmp_path / "model").reasons(frame[:50]).contributions
        np.testing.assert_allclose(found, expected.reasons(frame[:50]).contributions[:, [2, 0, 1]], atol=1e-5)
        with pytest.raises(ValueError, match="fitted on the columns"):
            FairClassifier(frozen).fit(frame.rename(columns={"second": "2nd"}), y, sensitive_features=group)


def test_an_unpruned_tree_is_not_flattened_to_a_constant():
    model = FairClassifier(DecisionTreeClassifier()).fit(X, y, sensitive_features=group)
    assert held_out_gap(model, X) <= 0.02
    assert model.score(*base_data(seed=1)[:2]) > 0.6


@pytest.mark.parametrize("wrap", [FrozenEstimator, lambda model: make_pipeline(FrozenEstimator(model))])
def test_certifying_a_frozen_model_flags_what_cannot_be_checked(wrap):
    model = FairClassifier(wrap(LogisticRegression().fit(X, y)), max_gap=0.3, confidence=0.9)
    with pytest.raises(ValueError, match="certification="):
        model.fit(X, y, sensitive_features=group)
    model.fit(X, y, sensitive_features=group, certification=base_data(3000, seed=9))
    assert model.guarantee_.pretrained and "new to it" in " ".join(str(report(model)).split())


def test_columns_that_a_pipeline_drops_reach_no_decision():
    frame = pd.DataFrame(X, columns=list("uvw")).assign(sex=group)
    pipeline = make_pipeline(make_column_transformer((StandardScaler(), list("uvw"))), DecisionTreeClassifier())
    model = FairClassifier(pipeline, max_gap=0.2).fit(frame, y, sensitive_features=frame["sex"])
    np.testing.assert_array_equal(model.decision_function(frame.assign(sex="a")), model.decision_function(frame))
    assert model.guarantee_.read_columns == ()
    numbers = frame.assign(sex=group == "b")
    for rows, name in ((numbers, "sex"), (numbers.to_numpy(float), "x3")):
        with pytest.warns(UserWarning, match="also a feature"):
            model = FairClassifier(LogisticRegression(), max_gap=0.2).fit(rows, y, sensitive_features=frame["sex"])
        assert model.guarantee_.read_columns == (name,)


@pytest.mark.parametrize("group", [group, np.char.add(group, (X[:, 2] > 0).astype(str))], ids=["two", "four"])
@pytest.mark.slow
def test_a_pipeline_on_plain_text(group):
    texts = [" ".join(f"w{column}_{int(2 * value) + 9}" for column, value in enumerate(row)) for row in X]
    model = FairClassifier(make_pipeline(CountVectorizer(), LogisticRegression()))
    assert held_out_gap(model.fit(texts, y, sensitive_features=group), texts, y, group) <= 0.02
    assert model.score(texts, y) > 0.68


def test_refit_needs_sample_weights():
    with pytest.raises(ValueError, match="KNeighborsClassifier.fit takes no sample_weight.*adjust"):
        FairClassifier(KNeighborsClassifier(), strategy="refit").fit(X, y, sensitive_features=group)


def test_a_voting_classifier_can_be_refitted():
    voting = VotingClassifier([("a", LogisticRegression()), ("b", DecisionTreeClassifier(max_depth=3))], voting="soft")
    model = FairClassifier(voting, max_gap=0.05, strategy="refit").fit(X, y, sensitive_features=group)
    rows = model.guarantee_.rows
    assert 0 < recount(y[rows], model.predict(X[rows]), group[rows])[0] <= 0.05


@pytest.mark.parametrize(
    ("estimator", "said"),
    [(make_pipeline(StandardScaler(), Linear()), "Give it alone"), (FrozenEstimator(LinearSVC()), "fit it first")],
)
def test_an_estimator_that_cannot_work_gets_advice(estimator, said):
    with pytest.raises(ValueError, match=said):
        FairClassifier(estimator).fit(X, y, sensitive_features=group)


FROZEN_INSIDE = {
    "calibrated": CalibratedClassifierCV,
    "soft vote": lambda frozen: VotingClassifier([("only", frozen)], voting="soft"),
    "hard vote": lambda frozen: VotingClassifier([("only", frozen)]),
    "deep": lambda frozen: make_pipeline(VotingClassifier([("only", CalibratedClassifierCV(frozen))], voting="soft")),
}


@pytest.mark.parametrize("wrap", FROZEN_INSIDE)
def test_a_frozen_model_inside_another_is_as_accurate_as_alone(wrap):
    frozen, fresh = FrozenEstimator(LogisticRegression().fit(*base_data(seed=2)[:2])), base_data(8000, seed=1)
    alone, inside = (
        FairClassifier(each, max_gap=0.03, margin=False).fit(*base_data()[:2], sensitive_features=base_data()[2])
        for each in (frozen, FROZEN_INSIDE[wrap](frozen))
    )
    assert inside.score(*fresh[:2]) == pytest.approx(alone.score(*fresh[:2]), abs=0.01)
    with pytest.raises(ValueError, match="frozen estimator.*trained"):
        inside.set_params(strategy="refit").fit(X, y, sensitive_features=group)


def test_a_frozen_transformer_does_not_stop_a_refit():
    pipeline = make_pipeline(FrozenEstimator(StandardScaler().fit(X)), LogisticRegression())
    assert 0 < held_out_gap(FairClassifier(pipeline, strategy="refit").fit(X, y, sensitive_features=group), X) <= 0.02


@pytest.mark.parametrize("strategy", ["adjust", "refit"])
@pytest.mark.parametrize("labels", [("no", "yes"), (-1, 1), (2, 1), (0.5, 1.5)])
def test_any_labels_work_with_xgboost(labels, strategy):
    trees = pytest.importorskip("xgboost").XGBClassifier(n_estimators=5, max_depth=3, n_jobs=1)
    model = FairClassifier(trees, max_gap=0.2, strategy=strategy, pos_label=labels[1])
    model.fit(X, np.array(labels)[y], sensitive_features=group)
    rows, decisions = model.guarantee_.rows, model.predict(X) == labels[1]
    assert recount(y[rows], decisions[rows], group[rows])[0] <= 0.2
    assert np.mean(decisions == y) > 0.65


def test_settings_may_name_the_labels():
    named = FairClassifier(LogisticRegression(class_weight={"yes": 3}), max_gap=0.05)
    coded = FairClassifier(LogisticRegression(class_weight={1: 3}), max_gap=0.05).fit(X, y, sensitive_features=group)
    named.fit(X, np.where(y, "yes", "no"), sensitive_features=group)
    np.testing.assert_allclose(named.decision_function(X), coded.decision_function(X))
