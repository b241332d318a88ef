"""Clusters that the tests share. Dask's is a real scheduler and two worker processes."""

import os
from contextlib import contextmanager

import pytest

from rstyle.parallel.cluster import makeCluster


@contextmanager
def local_dask():
    from distributed import Client, LocalCluster

    with (
        LocalCluster(
            n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0",
            silence_logs=60,
        ) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):  # fmt: skip
        yield client


@pytest.fixture(scope="session")
def dask_client():
    with local_dask() as client:
        yield client


@pytest.fixture
def own_dask():
    """For a test that closes a worker, which Dask does not always start again."""
    with local_dask() as client:
        yield client


@pytest.fixture(scope="session")
def psock():
    with makeCluster(2) as pool:
        yield pool


@pytest.fixture
def fork():
    if not hasattr(os, "fork"):
        pytest.skip("This system cannot fork.")
    with makeCluster(2, type="FORK") as pool:
        yield pool


@pytest.fixture
def dask(dask_client):
    yield dask_client
    dask_client.wait_for_workers(2, timeout=60)  # A test may have ended one.


@pytest.fixture(params=["psock", "fork", "dask"])
def cluster(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(params=["threads", "psock", "fork", "dask"])
def cl(request, monkeypatch):
    monkeypatch.setenv("RSTYLE_NUM_THREADS", "2")
    return None if request.param == "threads" else request.getfixturevalue(request.param)
