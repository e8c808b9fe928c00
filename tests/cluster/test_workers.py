"""What only a real cluster can show."""

import os
import signal

import numpy as np
import pytest
from helpers import base_data, recount

from fairbound import FairClassifier, Scores, audit
from fairbound._base import progress

da = pytest.importorskip("dask.array", reason="needs the dask extra")
dd = pytest.importorskip("dask.dataframe", reason="needs the dask extra")
distributed = pytest.importorskip("distributed", reason="needs the dask extra")
pd = pytest.importorskip("pandas")


@pytest.mark.slow
def test_a_frame_on_the_workers_gives_the_model_in_memory(client):
    X, y, group = base_data(3000)
    frame = pd.DataFrame(X, columns=["u", "v", "w"]).assign(group=group, y=y).sort_values("group", ignore_index=True)
    frame["band"] = np.where(frame.w > 0, "high", "low")
    spread = dd.from_pandas(frame, npartitions=4).clear_divisions()
    settings = {"max_gap": 0.03, "sensitive_columns": "group"}

    model = FairClassifier(**settings).fit(spread.drop(columns="y"), spread.y)
    lazy = model.predict(spread)
    decisions = lazy.compute()

    in_memory = FairClassifier(**settings).fit(frame.drop(columns="y"), frame.y)
    assert isinstance(lazy, da.Array)
    assert np.mean(decisions == in_memory.predict(frame)) >= 0.99
    gap, _ = recount(frame.y, decisions, frame.group)
    assert 0 < gap <= 0.03
    assert model.guarantee_.gap == pytest.approx(gap)
    assert model.score(spread, spread.y) == pytest.approx(np.mean(decisions == frame.y))
    assert audit(spread.y, lazy, sensitive_features=spread.group).gap == pytest.approx(gap)


def test_an_error_on_a_worker_reaches_the_caller_as_it_is():
    X, y, group = base_data(400)
    X[333, 1] = np.inf
    loopback = {"protocol": "tcp://", "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with (
        distributed.Client(processes=False, n_workers=1, **loopback),
        pytest.raises(ValueError, match="infinity.*'x1'"),
    ):
        FairClassifier().fit(da.from_array(X, 100), y, sensitive_features=group)


@pytest.mark.slow
def test_a_worker_killed_during_a_fit_costs_only_time(cluster, client, no_client):
    import dask

    X, y, group = base_data(2000)
    spread = {"X": da.from_array(X, 500), "y": da.from_array(y, 500), "sensitive_features": da.from_array(group, 500)}
    undisturbed = FairClassifier().fit(**spread)
    lost = []

    def kill_the_busier_worker(stage, *_):
        if stage == "Searching" and not lost:
            address, keys = max(client.has_what().items(), key=lambda item: len(item[1]))
            lost.extend(keys)
            (nanny,) = (each for each in cluster.workers.values() if each.worker_address == address)
            os.kill(nanny.pid, getattr(signal, "SIGKILL", signal.SIGTERM))

    token = progress._listener.set(kill_the_busier_worker)
    try:
        with dask.config.set(scheduler=client):
            model = FairClassifier().fit(**spread)
    finally:
        progress._listener.reset(token)

    assert any("encode" in str(key) for key in lost)
    assert np.array_equal(model.predict(X), undisturbed.predict(X))
    assert recount(y, model.predict(X), group)[0] <= 0.02


@pytest.mark.slow
@pytest.mark.parametrize("strategy", ["adjust", "thresholds"])
@pytest.mark.parametrize("labelled", [True, False])
def test_an_existing_score_is_made_fair_on_the_workers(client, strategy, labelled):
    X, y, group = base_data(3000)
    frame = pd.DataFrame({"score": X[:, 0] + X[:, 1], "u": X[:, 0], "group": group, "y": y})
    frame = frame.sort_values("group", ignore_index=True)
    spread, columns = dd.from_pandas(frame, npartitions=3), ["score", "u", "group"]
    settings = {"max_gap": 0.05, "selection_rate": 0.4, "sensitive_columns": "group", "strategy": strategy}
    model = FairClassifier(Scores("score", favorable_side="high"), **settings)
    expected = model.fit(frame[columns], frame.y if labelled else None).predict(frame)

    decisions = np.asarray(model.fit(spread[columns], spread.y if labelled else None).predict(spread))
    assert recount(frame.y, decisions, frame.group)[0] == pytest.approx(model.guarantee_.gap)
    assert model.guarantee_.gap <= 0.05 and np.mean(decisions == expected) > 0.98
