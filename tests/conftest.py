"""Settings and fixtures for the whole suite."""

import contextlib
import gc

import pytest

# The libraries that the tests import hold millions of objects, which every full collection would visit.
gc.set_threshold(100_000)


@pytest.fixture
def no_client():
    """Dask's own scheduler runs the same tasks at a fraction of a cluster's cost for each."""
    dask = pytest.importorskip("dask", reason="needs the dask extra")
    with dask.config.set({"scheduler": "synchronous", "fairbound.collect-rows": 0}):
        yield


@pytest.fixture
def local(no_client, monkeypatch):
    """The flag, with the workers' tasks run in this process."""
    pytest.importorskip("distributed", reason="needs the dask extra")
    monkeypatch.setattr("fairbound._cli.inputs.connected", lambda _: contextlib.nullcontext())
    return "--scheduler local"
