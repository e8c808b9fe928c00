"""Dask input of every shape, without a client: the tasks are those that a cluster runs."""

import pickle
import subprocess
import sys

import numpy as np
import polars as pl
import pytest
from helpers import base_data, indicator_data, recount
from scipy import sparse
from sklearn.tree import DecisionTreeClassifier

from fairbound import FairClassifier, Kernel, Linear, PreferenceClassifier, SearchFair, audit, frontier, report
from fairbound._data.backends.blocks import Block

dask = pytest.importorskip("dask", reason="needs the dask extra")
da = pytest.importorskip("dask.array", reason="needs the dask extra")
dd = pytest.importorskip("dask.dataframe", reason="needs the dask extra")
pd = pytest.importorskip("pandas")

pytestmark = pytest.mark.usefixtures("no_client")

X, Y, GROUP = base_data(1500)
WEIGHT = np.random.default_rng(1).integers(0, 3, len(Y)).astype(float)


def arrays():
    """Differing chunks, some empty, and X cut across its columns too."""
    return {
        "X": da.from_array(X, ((0, 400, 0, 1100), 2)),
        "y": da.from_array(Y, 700),
        "sensitive_features": da.from_array(GROUP, ((1, 1499, 0),)),
    }


@pytest.fixture(scope="module")
def model():
    return FairClassifier().fit(X, Y, sensitive_features=GROUP)


@pytest.mark.parametrize(
    "learner",
    [*(Linear(loss=loss) for loss in ("logistic", "hinge", "squared", "exponential")), Kernel(landmarks=20)],
    ids=repr,
)
def test_every_learner_agrees_with_its_fit_in_memory(learner):
    decisions = FairClassifier(learner).fit(**arrays()).predict(X)
    assert np.mean(decisions == FairClassifier(learner).fit(X, Y, sensitive_features=GROUP).predict(X)) >= 0.99
    assert 0 < recount(Y, decisions, GROUP)[0] <= 0.02


def test_dense_indicator_columns_agree_with_their_fit_in_memory():
    wide = indicator_data()[0]
    fitted = FairClassifier().fit(**arrays() | {"X": da.from_array(wide, ((0, 400, 0, 1100), -1))})
    assert np.mean(fitted.predict(wide) == FairClassifier().fit(wide, Y, sensitive_features=GROUP).predict(wide)) > 0.99


def test_tied_rows_give_one_model_however_they_are_partitioned():
    rng = np.random.default_rng(0)
    level = rng.integers(0, 12, 400)
    group = (level % 3 == 0) + 0.6 * rng.normal(size=400) > 0.5
    tied, y = np.eye(12)[level], (level % 3 == 0) + 0.4 * group + 0.5 * rng.normal(size=400) > 0.6
    whole, halved = (
        FairClassifier(max_gap=0.05).fit(rows, y, sensitive_features=group).predict(tied)
        for rows in (tied, da.from_array(tied, 200))
    )
    np.testing.assert_array_equal(whole, halved)


def test_an_untidy_frame_agrees_with_its_fit_in_memory():
    frame = pd.DataFrame(X, columns=["u", "v", "w"]).assign(group=GROUP, y=np.where(Y, "yes", "no"), weight=WEIGHT)
    frame = frame.sort_values(["group", "v"], ignore_index=True)  # partitions lack groups, labels and categories
    frame["band"] = np.array(["low", "middle", "high"])[np.digitize(frame.v, [-1, 1])]
    frame.loc[:299, "w"] = np.nan
    frame.loc[300:599, "weight"] = 0
    pieces = [frame[start : start + 300] for start in (0, 1500, 300, 600, 900, 1200)]
    spread = dd.from_map(lambda at: pieces[at].astype({"band": "category"}), range(6))
    columns = ["u", "v", "w", "band", "group"]
    settings = {"constraint": "equalized_odds", "max_gap": 0.05, "sensitive_columns": "group"}

    labels = spread.y.repartition(npartitions=2)
    fitted = FairClassifier(**settings).fit(spread[columns], labels, sample_weight=spread.weight.values)
    decisions = spread.assign(decision=fitted.predict(spread)).compute().decision

    in_memory = FairClassifier(**settings).fit(frame[columns], frame.y, sample_weight=frame.weight)
    assert np.mean(decisions == in_memory.predict(frame)) >= 0.99
    assert recount(frame.y == "yes", decisions == "yes", frame.group, "equalized_odds", frame.weight)[0] <= 0.05


def test_sparse_chunks_train(model):
    chunks = da.from_array(X, (500, 3)).map_blocks(sparse.csr_array, meta=sparse.csr_array((0, 0)))
    fitted = FairClassifier().fit(chunks, Y, sensitive_features=GROUP)
    assert np.mean(fitted.predict(chunks).compute() == model.predict(X)) >= 0.99


def test_a_certificate_is_counted_on_rows_set_aside_or_given():
    settings = {"max_gap": 0.25, "confidence": 0.9}
    assert FairClassifier(**settings).fit(**arrays()).guarantee_.certificate.tally.sum() == 525

    fresh = base_data(1200, seed=5)
    fitted = FairClassifier(**settings).fit(**arrays(), certification=[da.from_array(each, 500) for each in fresh])
    assert fitted.guarantee_.certificate.tally[:, :, 1].sum() == fitted.predict(fresh[0]).sum()


@pytest.mark.parametrize("compared", [100_000, 200])
def test_reused_certification_rows_are_refused_even_from_a_sample(compared, monkeypatch):
    monkeypatch.setattr("fairbound._data.hashing._COMPARED_ROWS", compared)
    with pytest.raises(ValueError, match="also training rows"):
        FairClassifier(max_gap=0.25, confidence=0.9).fit(**arrays(), certification=(X[:600], Y[:600], GROUP[:600]))


@pytest.mark.parametrize("method", ["predict", "decision_function", "predict_proba"])
@pytest.mark.parametrize("as_frame", [False, True])
def test_predictions_are_lazy(model, method, as_frame):
    def refuse(*_, **__):
        raise AssertionError("computed")

    rows = dd.from_dask_array(da.from_array(X, 400)) if as_frame else arrays()["X"]
    with dask.config.set(scheduler=refuse):
        lazy = getattr(model, method)(rows)
    expected = getattr(model, method)(X)
    assert (type(lazy), lazy.dtype, lazy.shape[1:]) == (da.Array, expected.dtype, expected.shape[1:])
    np.testing.assert_allclose(lazy.compute(), expected)


def test_a_later_fit_does_not_change_pending_predictions():
    fitted = FairClassifier().fit(X, Y, sensitive_features=GROUP)
    lazy, expected = fitted.predict(arrays()["X"]), fitted.predict(X)
    fitted.fit(X, 1 - Y, sensitive_features=GROUP)
    assert np.array_equal(lazy.compute(), expected)


def test_score_audit_and_report_equal_those_in_memory(model):
    spread, weight = arrays(), da.from_array(WEIGHT, 333)
    assert model.score(spread["X"], spread["y"], weight) == pytest.approx(model.score(X, Y, WEIGHT))
    groups = {"group": GROUP, "tall": X[:, 2] > 0}
    lazy_groups = groups | {"group": spread["sensitive_features"]}
    on_dask = audit(spread["y"], model.predict(spread["X"]), sensitive_features=lazy_groups, max_gap=0.1)
    assert str(on_dask) == str(audit(Y, model.predict(X), sensitive_features=groups, max_gap=0.1))
    in_memory = report(model, X, Y, sensitive_features=GROUP, sample_weight=WEIGHT)
    assert str(report(model, **spread, sample_weight=weight)) == str(in_memory)


def test_the_frontier_equals_that_in_memory():
    settings = {"gaps": [0.1], "held_out": base_data(500, seed=3)}
    in_memory = frontier(FairClassifier(), X, Y, sensitive_features=GROUP, **settings)
    assert str(frontier(FairClassifier(), **arrays(), **settings)) == str(in_memory)


def test_what_reaches_the_client_does_not_grow_with_the_partitions():
    from fairbound._data.backends.cluster import ClusterBlocks

    rows = base_data(6000)

    def largest_answer(n_partitions):
        sizes = []

        def get(graph, keys, **options):
            results = dask.get(graph, keys, **options)
            if sys._getframe(1).f_code in (ClusterBlocks.fold.__code__, ClusterBlocks.gather.__code__):
                sizes.append(len(pickle.dumps(results)))
            return results

        with dask.config.set(scheduler=get):
            features = da.from_array(rows[0], (6000 // n_partitions, 3))
            fitted = FairClassifier(Linear(loss="squared")).fit(features, rows[1], sensitive_features=rows[2])
        assert recount(rows[1], fitted.predict(rows[0]), rows[2])[0] <= 0.02
        return np.sort(sizes)[-2:]

    # The largest answer is the window of rows near the threshold, and the next is a sum.
    assert np.all(largest_answer(30) <= 1.1 * largest_answer(2))


def test_workers_know_the_size_of_a_block():
    from dask.sizeof import sizeof

    import fairbound._data.backends.cluster  # noqa: F401

    for features in (X, sparse.csr_array(X), pd.DataFrame(X), pl.DataFrame(X)):
        block = Block(features, Y, WEIGHT)
        assert sizeof((block,)) == pytest.approx(len(pickle.dumps(block)), rel=0.1)


def test_rows_that_do_not_match_are_refused(model):
    with pytest.raises(ValueError, match="y .*1499.*X .*1500"):
        FairClassifier().fit(**arrays() | {"y": da.from_array(Y[1:], 700)})
    with pytest.raises(ValueError, match="no rows"):
        FairClassifier().fit(arrays()["X"][:0], Y[:0], sensitive_features=GROUP[:0])
    with pytest.raises(ValueError, match="one value for every row"):
        FairClassifier().fit(**arrays(), sample_weight=2)
    with pytest.raises(ValueError, match="Give a Dask array"):
        FairClassifier().fit(**arrays() | {"X": dask.delayed(X)})
    with pytest.raises(ValueError, match="has 2 features"):
        model.predict(arrays()["X"][:, :2])
    labels = dd.from_pandas(pd.Series(Y), npartitions=2)
    with pytest.raises(ValueError, match="different orders"):
        audit(labels, labels.map_partitions(lambda part: part[::-1]), sensitive_features=GROUP)


def test_what_needs_all_rows_in_memory_refuses_dask(model):
    spread, eager = arrays(), {"X": X, "y": Y, "sensitive_features": GROUP}
    outside = FairClassifier(DecisionTreeClassifier(max_depth=2), max_gap=0.2)
    for estimator in (outside, SearchFair(reason_points=10), PreferenceClassifier()):
        for name in spread:
            with pytest.raises(ValueError, match="does not take Dask input"):
                estimator.fit(**eager | {name: spread[name]})
        groups = {"sensitive_features": GROUP} if isinstance(estimator, PreferenceClassifier) else {}
        with pytest.raises(ValueError, match="does not take Dask input"):
            estimator.fit(**eager).predict(spread["X"], **groups)
    with pytest.raises(ValueError, match="does not take Dask input"):
        model.reasons(spread["X"])


@pytest.mark.slow
def test_input_in_memory_does_not_import_dask():
    code = (
        "import sys, numpy, fairbound; rows = numpy.arange(200); "
        "fairbound.FairClassifier().fit(rows[:, None], rows > 99, sensitive_features=rows % 2).predict([[1]]); "
        "sys.exit('dask' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
