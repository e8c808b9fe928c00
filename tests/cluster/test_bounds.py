"""Every kind of bound on Dask, and how often a fit reads the table."""

import pytest
from helpers import base_data, recount
from lending_rows import check_bound, drawn_problem

from fairbound import FairClassifier

dask = pytest.importorskip("dask", reason="needs the dask extra")
da = pytest.importorskip("dask.array", reason="needs the dask extra")
dd = pytest.importorskip("dask.dataframe", reason="needs the dask extra")
pd = pytest.importorskip("pandas")

pytestmark = pytest.mark.usefixtures("no_client")


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("seed", [0, 1, 5, 6, 10, 11, 16, 20, 21, 25])  # those of Linear and Kernel
def test_every_mixture_of_bounds_holds_on_dask(seed):
    rows, settings, data = drawn_problem(seed)
    spread = {
        name: dd.from_pandas(pd.Series(part), 2) if part.dtype == object else da.from_array(part, 1700)
        for name, part in data.items()
    }
    model = FairClassifier(**settings).fit(da.from_array(rows.X, 2000), rows.y, **spread)
    check_bound(model, rows, settings, data)


def test_a_long_table_is_read_some_twenty_times():
    X, y, group = base_data(100_000)
    graphs = []

    def get(graph, keys, **options):
        graphs.append(graph)
        return dask.get(graph, keys, **options)

    with dask.config.set(scheduler=get):
        model = FairClassifier().fit(da.from_array(X, (25_000, -1)), y, sensitive_features=group)
    assert len(graphs) <= 27
    assert 0 < recount(y, model.predict(X), group)[0] <= 0.02
