"""prcomp and kmeans beside R and scikit-learn."""

import warnings
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse

from benchmarks.harness import Row, best_time, data_file, measure, run_r
from rstyle import kmeans, load, prcomp, set_seed

R_KMEANS = """
seconds <- best_time(function() {
  set.seed(1)
  suppressWarnings(lapply(counts, function(k) kmeans(x, k, iter_max, nstart, algorithm)))
}, 2)
result <- list(seconds = seconds, cluster = unlist(lapply(last_value, `[[`, "cluster")))
"""
SAME_CLUSTERS = "R's clusters, row for row"


def word_counts() -> tuple[str, sparse.csc_array]:
    if path := data_file("we8there.rda"):
        return "we8there", load(path)["we8thereCounts"].tocsc()
    rng = np.random.default_rng(1)
    rates = 1 / np.arange(30, 2670)
    rows, columns = rng.integers(6166, size=70_000), rng.choice(2640, 70_000, p=rates / rates.sum())
    return "counts like we8there's", sparse.csc_array((np.ones(70_000), (rows, columns)))


def all_components() -> Iterator[Row]:
    name, x = word_counts()
    ours = measure(lambda: prcomp(x, scale=True), repeats=2)
    code = """
    seconds <- best_time(function() prcomp(x, scale = TRUE), 1)
    result <- list(seconds = seconds, sdev = last_value$sdev)
    """
    r = run_r(code, x=x)
    accurate = np.allclose(ours.value.sdev, r["sdev"], rtol=1e-9, atol=1e-10)
    yield Row(f"prcomp, {name}", ours, {"R": r["seconds"]}, 3, accurate, "R's sdev to 1e-9")


def leading_components() -> Iterator[Row]:
    from sklearn.decomposition import PCA
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    larger = sparse.random_array((50_000, 10_000), density=0.002, rng=1, format="csc")
    for name, x in [word_counts(), ("sparse noise, 50,000 × 10,000", larger)]:
        ours = measure(partial(prcomp, x, scale=True, rank_=10), inputs=(x,))
        peer = make_pipeline(StandardScaler(with_mean=False), PCA(10, svd_solver="arpack"))
        peers = {"scikit-learn": best_time(partial(peer.fit_transform, x))}
        variances = peer[-1].explained_variance_ * (1 - 1 / x.shape[0])  # It scales with n.
        accurate = np.allclose(ours.value.sdev**2, variances, rtol=1e-9)
        yield Row(f"prcomp(rank_=10), {name}", ours, peers, 2, accurate, "same variances to 1e-9")


def mixture(rows: int, width: int, groups: int, apart: float) -> np.ndarray:
    rng = np.random.default_rng(1)
    centres = apart * rng.normal(size=(groups, width))
    return centres[rng.integers(groups, size=rows)] + rng.normal(size=(rows, width))


def beside_r(x: np.ndarray, counts: Any, **options: Any) -> tuple[Any, float, bool]:
    """Our fits for each number of clusters, R's seconds, and whether the clusters are the same."""
    options = {"iter_max": 10, "nstart": 1, "algorithm": "Hartigan-Wong"} | options

    def fit_all() -> list[Any]:
        set_seed(1)
        with warnings.catch_warnings(action="ignore"):
            return [kmeans(x, count, **options) for count in counts]

    ours, r = (
        measure(fit_all, repeats=3, inputs=(x,)),
        run_r(R_KMEANS, x=x, counts=counts, **options),
    )
    clusters = np.concatenate([fit.cluster for fit in ours.value])
    return ours, r["seconds"], np.array_equal(clusters, r["cluster"])


def many_rows(shape: str, apart: float) -> Iterator[Row]:
    from sklearn.cluster import KMeans

    x, name = mixture(100_000, 20, 10, apart), f"100,000 × 20, {shape}, 10 centres, 10 starts"
    ours, seconds, same = beside_r(x, [10], nstart=10)
    yield Row(f"kmeans, {name}", ours, {"R": seconds}, 5, same, SAME_CLUSTERS)
    ours, seconds, same = beside_r(x, [10], nstart=10, algorithm="Lloyd")
    peer = KMeans(10, init="random", n_init=10, max_iter=10, tol=0, random_state=1)
    peers = {"scikit-learn": best_time(lambda: peer.fit(x)), "R": seconds}
    yield Row(f"Lloyd's kmeans, {name}", ours, peers, 2, same, f"{SAME_CLUSTERS}; 10 iterations")


def every_count() -> Iterator[Row]:
    ours, seconds, same = beside_r(mixture(6500, 11, 5, 1), range(1, 201))
    yield Row("kmeans, 6,500 × 11, each K to 200", ours, {"R": seconds}, 5, same, SAME_CLUSTERS)


CASES = {
    "prcomp": all_components,
    "rank": leading_components,
    "apart": partial(many_rows, "groups far apart", 3),
    "overlapping": partial(many_rows, "groups that overlap", 0.5),
    "counts": every_count,
}
