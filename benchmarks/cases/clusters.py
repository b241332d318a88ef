"""A large dmr on one worker and on two, with the bytes that each worker is sent."""

import pickle
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, partial
from typing import Any

import numpy as np
from scipy import sparse

from benchmarks.harness import Measured, Row, best_time
from rstyle import clusterCall, dmr, makeCluster
from rstyle.parallel.cluster import check_cluster

ROWS, COVARIATES, CATEGORIES = 10_000, 10, 1600
DENSITY = 0.02


@cache
def problem() -> tuple[np.ndarray, sparse.csc_array, Any]:
    """Word counts that depend on a few continuous covariates, and their fit with `cl=None`."""
    rng = np.random.default_rng(1)
    covars = rng.normal(size=(ROWS, COVARIATES))
    slopes = rng.normal(0, 0.3, (COVARIATES, CATEGORIES))
    slopes *= rng.random(slopes.shape) < 0.3
    counts = sparse.csc_array(rng.poisson(DENSITY * np.exp(covars @ slopes)).astype(float))
    return covars, counts, dmr(None, covars, counts).coef()


@contextmanager
def dask_cluster(workers: int) -> Iterator[Any]:
    from distributed import Client

    settings = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "silence_logs": "CRITICAL"}
    with Client(n_workers=workers, threads_per_worker=1, **settings) as client:
        yield client


def timed_fit(start: Callable[[int], Any], workers: int) -> tuple[Measured, int, int]:
    """The warm fit, the bytes that went to every worker, and the bytes that were split up."""
    covars, counts, _ = problem()
    with start(workers) as cl:
        clusterCall(cl, lambda x, y: len(dmr(None, x, y)), covars, counts[:, :20])
        cluster, fits = check_cluster(cl), []
        before = cluster.bytes_shared, cluster.bytes_in_tasks
        seconds = best_time(lambda: fits.append(dmr(cl, covars, counts)), repeats=3, budget=10)
        shared, split = cluster.bytes_shared - before[0], cluster.bytes_in_tasks - before[1]
    return Measured(seconds, 0, fits[0]), shared // len(fits), split // len(fits)


def one_worker_to_two(name: str, start: Callable[[int], Any]) -> Iterator[Row]:
    one, _, _ = timed_fit(start, 1)
    two, shared, split = timed_fit(start, 2)
    same = all(run.value.coef().equals(problem()[2]) for run in (one, two))
    note = (
        f"same coefficients as cl=None; sent per worker: {shared / 1e6:.2f} MB once and "
        f"{split / 2e6:.2f} MB of counts; the fit holds {len(pickle.dumps(two.value)) / 1e6:.1f} MB"
    )
    case = f"dmr, {ROWS:,} × {COVARIATES}, {CATEGORIES:,} categories, two workers, {name}"
    yield Row(case, two, {"one worker": one.seconds}, 1.7, same, note)


CASES = {
    "pool": partial(one_worker_to_two, "PSOCK", makeCluster),
    "dask": partial(one_worker_to_two, "Dask", dask_cluster),
}
