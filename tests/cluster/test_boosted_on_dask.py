"""Boosted trees that are trained where the rows are, against a recount and against the fit in memory."""

import os
import re
import signal
import sys
from contextlib import contextmanager

import numpy as np
import pytest
from helpers import base_data, recount
from lending_rows import check_bound, drawn_problem
from scipy import sparse

from fairbound import Boosted, FairClassifier, export, frontier, load, report, save
from fairbound._base import progress
from fairbound._data import FitArguments, itself
from fairbound._estimators import open_problem
from fairbound._estimators.splits import stratified_folds, validation_split

pytest.importorskip("lightgbm", reason="needs the boosting extra")
dask = pytest.importorskip("dask", reason="needs the dask extra")
da = pytest.importorskip("dask.array", reason="needs the dask extra")
dd = pytest.importorskip("dask.dataframe", reason="needs the dask extra")
pd = pytest.importorskip("pandas")
psutil = pytest.importorskip("psutil", reason="needs the dask extra")

TREES = Boosted(n_estimators=40, num_leaves=8)


def held_out(model, X, y, **arguments):
    """The positions of the validation rows, which the guarantee of a fit on Dask does not list."""
    problem, _, population, data, _ = open_problem(model, FitArguments(X, y, **arguments))
    if model.guarantee_.cross_fitted:
        return np.arange(len(data))
    masks = validation_split(problem.learner, population, data, problem.seed)
    if masks.sum(np.sum) != model.guarantee_.n_rows:  # cross-fitting was given up, for the first fold's model
        masks = stratified_folds(population, data, 3, problem.seed)[0]
    return np.flatnonzero(np.concatenate(masks.gather(itself)))


def applicants(n, seed):
    X, y, group = base_data(n, seed)
    frame = pd.DataFrame(X, columns=["u", "v", "w"]).assign(group=group, y=y)
    return frame.assign(band=np.where(frame.v > 0.5, "high", "low"), w=frame.w.where(frame.w < 1))


def on_both_workers(client, frame):
    """The first half of the rows on one worker, and the second half on the other."""
    client.wait_for_workers(2)
    return dd.from_pandas(frame, npartitions=2)


def training_processes():
    found = psutil.Process().children(recursive=True)
    return [each for each in found if each.status() != "zombie" and "child_process" in " ".join(each.cmdline())]


@contextmanager
def at_tree(number, action):
    stages = []

    def listen(stage, *_):
        stages.append(stage)
        if stages == ["Training"] * number:
            action()

    token = progress._listener.set(listen)
    try:
        yield
    finally:
        progress._listener.reset(token)


@pytest.mark.slow
@pytest.mark.parametrize("settings", [{}, {"selection_rate": 0.4, "tiers": (0.2,)}], ids=["free", "fixed"])
def test_workers_with_unlike_rows_train_one_ordinary_model(client, settings, tmp_path):
    frame, new = applicants(24_000, 0).sort_values(["group", "u"], ignore_index=True), applicants(40_000, 1)
    rows, columns, seen = on_both_workers(client, frame), ["u", "v", "w", "band", "group"], []
    trees = Boosted(n_estimators=40, num_leaves=8, monotone_constraints={"v": 1} if settings else None)
    model = FairClassifier(trees, max_gap=0.05, margin=not settings, sensitive_columns="group", **settings)
    expected = model.fit(frame[columns], frame.y).score(new, new.y)
    with at_tree(3, lambda: seen.extend(training_processes())):
        model.fit(rows[columns], rows.y)
    assert model.guarantee_.cross_fitted == model.margin
    assert len(seen) == (6 if model.margin else 2) and not training_processes()

    own = frame.iloc[held_out(model, rows[columns], rows.y)]
    gap = recount(own.y, model.predict(own), own.group)[0]
    assert 0 < gap <= 0.05
    assert (model.guarantee_.gap, model.guarantee_.n_rows) == (pytest.approx(gap), len(own))
    assert model.score(new, new.y) > expected - 0.01
    text = model.fitted_.rule.features.text
    in_each_tree = np.array(re.findall(r"internal_count=(\d+)", text), int)
    assert in_each_tree == pytest.approx(len(frame) * 2 / 3 if model.margin else len(frame) - len(own), abs=8)
    assert "127.0.0.1" not in text

    save(model, tmp_path / "model.fairbound")
    assert np.array_equal(load(tmp_path / "model.fairbound").predict(frame), model.predict(rows).compute())
    assert model.guarantee_.forecast is not None
    reasons = model.reasons(new[:50])
    np.testing.assert_allclose(reasons.baseline + reasons.contributions.sum(axis=1), model.decision_function(new[:50]))
    if not model.guarantee_.cross_fitted:  # reasons compare with the average training row, by the rows in each leaf
        forest, trained = model.fitted_.rule.features, frame.drop(own.index)[columns[:-1]]
        in_leaves = forest.indicators(forest.leaves(forest.encoder.transform(trained))).sum(axis=0)
        assert " ".join(re.findall(r"leaf_count=(.*)", text)).split() == [f"{each:.0f}" for each in in_leaves]
    export(model, tmp_path / "model.sql")


@pytest.mark.slow
@pytest.mark.skipif(sys.platform == "win32", reason="needs SIGKILL")
@pytest.mark.parametrize("lost", ["worker", "training process"])
def test_a_loss_while_the_trees_grow_is_an_error_and_the_cluster_stays_usable(client, lost):
    frame = applicants(4000, 0)
    rows = on_both_workers(client, frame)
    model = FairClassifier(TREES, max_gap=0.1, margin=False, sensitive_columns="group")

    children = []

    def kill():
        children.extend(training_processes())
        child = children[1]
        os.kill(child.ppid() if lost == "worker" else child.pid, signal.SIGKILL)

    with at_tree(5, kill), pytest.raises(ConnectionError, match="no model was made.*fit again"):
        model.fit(rows.drop(columns="y"), rows.y)
    assert not hasattr(model, "fitted_")
    client.wait_for_workers(2)
    assert all(each.status() == "zombie" for each in psutil.wait_procs(children, timeout=5)[1])
    assert model.fit(rows.drop(columns="y"), rows.y).guarantee_.gap <= 0.1


@pytest.mark.slow
def test_workers_in_this_process_and_a_client_that_is_not_the_default():
    import distributed

    X, y, group = base_data(4000)
    chunks = da.from_array(X, (1000, -1)).map_blocks(sparse.csr_array, meta=sparse.csr_array((0, 0)))
    loopback = {"protocol": "tcp://", "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    model = FairClassifier(Boosted(n_estimators=20, colsample_bytree=0.7, n_jobs=1), max_gap=0.1, margin=False)
    with (
        distributed.Client(processes=False, n_workers=3, set_as_default=False, **loopback) as client,
        dask.config.set(scheduler=client),
    ):
        own = held_out(model.fit(chunks, y, sensitive_features=group), chunks, y, sensitive_features=group)
    assert 0 < recount(y[own], model.predict(X[own]), group[own])[0] == pytest.approx(model.guarantee_.gap)


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("seed", [2, 7, 12, 17, 22, 27])  # those of Boosted
def test_every_mixture_of_bounds_holds_without_a_client(seed, no_client):
    rows, settings, data = drawn_problem(seed)
    spread = da.from_array(rows.X, ((0, 2500, 1500), -1))
    model = FairClassifier(**settings).fit(spread, rows.y, **data)
    own = held_out(model, spread, rows.y, **data)
    rows.X, rows.y = rows.X[own], rows.y[own]
    check_bound(model, rows, settings, {name: part[own] for name, part in data.items()})


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_sparse_rows_people_certificates_frontiers_and_group_thresholds(no_client):
    X, y, group = base_data(4000)
    spread, given = da.from_array(X, (1500, -1)), {"sensitive_features": group}
    chunks = spread.map_blocks(sparse.csr_array, meta=sparse.csr_array((0, 0)))
    people = given | {"person_id": np.arange(4000) // 2}
    for strategy, rows, arguments in [("adjust", chunks, people), ("thresholds", spread, given)]:
        model = FairClassifier(TREES, max_gap=0.1, strategy=strategy).fit(rows, y, **arguments)
        own = held_out(model, rows, y, **arguments)
        decisions = model.predict(X, **given if strategy == "thresholds" else {})
        assert recount(y[own], decisions[own], group[own])[0] == pytest.approx(model.guarantee_.gap)
        assert 0 < model.guarantee_.gap <= 0.1
    certified = FairClassifier(TREES, max_gap=0.25, confidence=0.9).fit(spread, y, **given)
    assert certified.guarantee_.certificate.tally.sum() == 1400 and str(report(certified))
    assert len(frontier(FairClassifier(TREES), spread, y, **given, gaps=[0.2, 0.1]).points) == 3
    with pytest.raises(ValueError, match="validation does not take Dask input"):
        FairClassifier(TREES).fit(spread, y, **given, validation=base_data(500, seed=1))
    with pytest.raises(ValueError, match="No column varies"):
        FairClassifier(TREES).fit(spread * 0, y, **given)


def test_the_sample_is_bounded_and_keeps_the_weight_of_each_code(no_client):
    from fairbound._data import Block, CheckedData
    from fairbound._data.backends.cluster import ClusterBlocks
    from fairbound._learners.boosting.sampling import bounded_sample

    code = np.repeat([0, 1, 2], [19_000, 995, 5])
    data = CheckedData(ClusterBlocks([Block(np.ones((len(code), 1)), code, np.full(len(code), 2.0))] * 50), None)
    sample = bounded_sample(data, 4, seed=0)
    assert len(sample) < 105_000 and np.sum(sample.code == 2) == 250
    np.testing.assert_allclose(np.bincount(sample.code, sample.weight), 100 * np.bincount(code))
