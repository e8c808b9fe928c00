"""A small Dask data set is brought to the client once, whatever the learner."""

import numpy as np
import pytest
from helpers import base_data, recount

from fairbound import Boosted, FairClassifier, Kernel, Linear, Scores, load, report, save

dask = pytest.importorskip("dask", reason="needs the dask extra")
da = pytest.importorskip("dask.array", reason="needs the dask extra")

X, Y, GROUP = base_data(3000)


def fitted(learner, most_rows, **settings):
    """The model, and the number of graphs that were run for it."""
    graphs = []

    def get(graph, keys, **options):
        graphs.append(graph)
        return dask.get(graph, keys, **options)

    weight = np.repeat([0.0, 1.0], [1000, 2000])  # the first partition is left with no rows
    with dask.config.set({"scheduler": get, "fairbound.collect-rows": most_rows}):
        model = FairClassifier(learner, max_gap=0.1, **settings)
        model.fit(da.from_array(X, (1000, -1)), Y, sensitive_features=GROUP, sample_weight=weight)
    return model, len(graphs)


@pytest.mark.parametrize(
    "learner", [Linear(), Linear(loss="hinge"), Kernel(landmarks=20), Scores(1), Boosted(n_estimators=20)], ids=repr
)
def test_small_data_take_few_passes(learner, tmp_path):
    if isinstance(learner, Boosted):
        pytest.importorskip("lightgbm", reason="needs the boosting extra")
    model, n_graphs = fitted(learner, 2000)
    assert n_graphs <= 20
    save(model, tmp_path / "model.fairbound")
    gap = recount(Y[1000:], load(tmp_path / "model.fairbound").predict(X[1000:]), GROUP[1000:])[0]
    assert 0 < model.guarantee_.gap <= 0.1
    assert model.guarantee_.gap == pytest.approx(gap) or isinstance(learner, Boosted)  # which may hold rows out
    assert str(report(model))


def test_more_rows_than_the_setting_stay_where_they_are():
    assert fitted(Linear(), 1999)[1] > 20
