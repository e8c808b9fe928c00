"""One real cluster for all these tests: two worker processes, on loopback."""

import pytest


@pytest.fixture(scope="session")
def cluster():
    distributed = pytest.importorskip("distributed", reason="needs the dask extra")
    settings = {"n_workers": 2, "threads_per_worker": 1, "processes": True, "host": "127.0.0.1"}
    unwatched = {
        "dashboard_address": None,
        "scheduler_kwargs": {"dashboard": False, "dashboard_address": "127.0.0.1:0"},
    }
    with distributed.LocalCluster(**settings, **unwatched) as cluster:
        yield cluster


@pytest.fixture
def client(cluster):
    with cluster.get_client() as client:
        yield client


@pytest.fixture(autouse=True)
def rows_stay_on_the_workers():
    """These data sets are small, and would otherwise be brought to the client."""
    dask = pytest.importorskip("dask", reason="needs the dask extra")
    with dask.config.set({"fairbound.collect-rows": 0}):
        yield
