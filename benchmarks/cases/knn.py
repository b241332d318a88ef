"""knn beside scikit-learn, R's FNN and class, and the bare searches of scipy and faiss."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.spatial import cKDTree

from benchmarks.harness import Row, best_time, measure, run_r
from rstyle import knn, knn_curve

NCLASS = 3
ROWS_CHECKED = 40
EXACT = "votes equal those from all the distances"

# R's searches take minutes on every test row. Their time is linear in those rows.
R_PEERS = """
cl <- factor(cl)
scaled_time <- function(classify) {
  on <- function(rows) best_time(function() classify(test[seq_len(rows), , drop = FALSE]), 1)
  fixed <- on(1)
  rows <- 100
  while ((seconds <- on(rows)) < fixed + 0.3 && rows < nrow(test)) rows <- min(4 * rows, nrow(test))
  fixed + (seconds - fixed) * nrow(test) / rows
}
algorithm <- if (ncol(train) > 20) "brute" else "kd_tree"
result <- list(
  FNN = scaled_time(function(rows) FNN::knn(train, rows, cl, k, algorithm = algorithm)),
  class = scaled_time(function(rows) class::knn(train, rows, cl, k))
)
"""


def simulate(rows: int, tests: int, width: int, draw: Callable[..., Any] | None = None) -> Any:
    rng = np.random.default_rng(1)
    shape = (rows + tests, width)
    x = draw(rng, shape) if draw else rng.normal(size=shape)
    return x[:rows], x[rows:], rng.integers(0, NCLASS, rows)


def is_exact(pred: Any, train: Any, test: Any, cl: Any, k: int) -> bool:
    codes = pd.Categorical(cl).codes
    for row in np.linspace(0, test.shape[0] - 1, ROWS_CHECKED).astype(int):
        if sparse.issparse(train):
            distances = (train - test[np.full(len(codes), row)]).power(2).sum(axis=1)
        else:
            differences = np.asarray(train) - np.asarray(test)[row]
            distances = np.einsum("ij,ij->i", differences, differences)
        voters = codes[distances <= np.partition(distances, k - 1)[k - 1] * (1 + 1e-4)]
        shares = np.bincount(voters, minlength=len(pred.categories)) / len(voters)
        if not np.array_equal(pred[[row]].probs.iloc[0], shares):
            return False
    return True


def sklearn_seconds(train: Any, test: Any, cl: Any, k: int) -> float:
    from sklearn.neighbors import KNeighborsClassifier

    classifier = KNeighborsClassifier(k, n_jobs=-1)
    return best_time(lambda: classifier.fit(train, cl).predict(test), budget=1)


def bare_search_seconds(train: np.ndarray, test: np.ndarray, k: int) -> dict[str, float]:
    """Only where each has a chance: faiss takes 9 s at p = 3, and the tree minutes at p = 100."""
    import faiss

    def search_tree() -> Any:
        return cKDTree(train, balanced_tree=False).query(test, k, workers=-1)

    seconds = {}
    if train.shape[1] <= 10:
        seconds["k-d tree"] = best_time(search_tree, budget=1)
    if train.shape[1] >= 10:
        single = test.astype(np.float32), train.astype(np.float32)
        seconds["faiss float32"] = best_time(lambda: faiss.knn(*single, k), budget=1.5)
    return seconds


def main_case(rows: int, tests: int, width: int, k: int = 5) -> Iterator[Row]:
    train, test, cl = simulate(rows, tests, width)
    ours = measure(lambda: knn(train, test, cl, k), inputs=(train, test, cl))
    exact = is_exact(ours.value, train, test, cl, k)
    r = run_r(R_PEERS, train=train, test=test, cl=cl, k=k)
    name = f"knn, {rows:,} train, {tests:,} test, p = {width}"
    peers = {"scikit-learn": sklearn_seconds(train, test, cl, k), "FNN": r["FNN"]}
    yield Row(name, ours, peers, 2, exact, f"{EXACT}; R's times are scaled from fewer test rows")
    yield Row(f"{name}, against class", ours, {"class::knn": r["class"]}, 10, exact)
    bare = bare_search_seconds(train, test, k)
    yield Row(f"{name}, against a bare search", ours, bare, 0.8, exact, "no votes or ties")


def against_sklearn(name: str, train: Any, test: Any, cl: Any, k: int = 5) -> Row:
    ours = measure(lambda: knn(train, test, cl, k), repeats=5, inputs=(train, test, cl))
    peers = {"scikit-learn": sklearn_seconds(train, test, cl, k)}
    return Row(f"knn, {name}", ours, peers, 2, is_exact(ours.value, train, test, cl, k), EXACT)


def other_shapes() -> Iterator[Row]:
    def on_a_plane(rng: Any, shape: Any) -> Any:
        return rng.normal(size=(shape[0], 2)) @ rng.normal(size=(2, shape[1]))

    def counts(rng: Any, shape: Any) -> Any:
        return sparse.random_array(shape, density=0.002, rng=rng, format="csr")

    yield against_sklearn("k = 100, 100,000 × 3", *simulate(100_000, 20_000, 3), k=100)
    yield against_sklearn("k = 500, 20,000 × 30", *simulate(20_000, 3000, 30), k=500)
    for name, width, draw in [
        ("shifted by 1e9", 50, lambda rng, shape: rng.normal(size=shape) + 1e9),
        ("binary with ties", 40, lambda rng, shape: (rng.random(shape) < 0.1) * 1.0),
    ]:
        yield against_sklearn(f"{name}, 50,000 × {width}", *simulate(50_000, 5000, width, draw))
    yield against_sklearn("on a plane, 100,000 × 40", *simulate(100_000, 20_000, 40, on_a_plane))
    yield against_sklearn("5,000 × 2,000", *simulate(5000, 1000, 2000))
    yield against_sklearn("sparse 20,000 × 10,000", *simulate(20_000, 2000, 10_000, counts))


def ties() -> Iterator[Row]:
    def indicators(*levels: int) -> Any:
        def draw(rng: Any, shape: Any) -> Any:
            eyes = (sparse.eye_array(count, format="csr") for count in levels)
            parts = [eye[rng.integers(eye.shape[0], size=shape[0])] for eye in eyes]
            return sparse.hstack(parts, format="csr")

        return draw

    tied = simulate(20_000, 2000, 0, indicators(50_000, 50_000))
    yield against_sklearn("sparse, 20,000 rows that nearly all tie", *tied)
    train, test, cl = simulate(20_000, 2000, 0, indicators(500, 500))
    yield against_sklearn("dense indicators, 20,000 × 1,000", train.toarray(), test.toarray(), cl)


def growth() -> Iterator[Row]:
    train, test, cl = simulate(200_000, 500_000, 3)
    tenth = measure(lambda: knn(train, test[:50_000], cl, 5))
    ours = measure(lambda: knn(train, test, cl, 5), repeats=3, inputs=(train, test, cl))
    note = (
        f"{ours.seconds / tenth.seconds:.1f}× the time and "
        f"{ours.peak_bytes / tenth.peak_bytes:.1f}× the memory of a tenth of the test rows"
    )
    exact = is_exact(ours.value, train, test, cl, 5)
    peers = {"scikit-learn": sklearn_seconds(train, test, cl, 5)}
    yield Row("knn, 200,000 train, 500,000 test, p = 3", ours, peers, 2, exact, note)


def curve() -> Iterator[Row]:
    from sklearn.neighbors import NearestNeighbors

    train, _, cl = simulate(20_000, 0, 20)
    ours = measure(lambda: knn_curve(train, cl, k=50), repeats=3, inputs=(train, cl))
    searcher = NearestNeighbors(n_neighbors=50, n_jobs=-1)
    seconds = best_time(lambda: searcher.fit(train).kneighbors(), budget=1)
    error = np.mean(cl[searcher.kneighbors(n_neighbors=1)[1][:, 0]] != cl)
    accurate = abs(ours.value.error[1] - error) < 1e-3
    peers = {"scikit-learn's search alone": seconds}
    yield Row(
        "knn_curve, 20,000 × 20, k = 1 to 50", ours, peers, 2, accurate, "same error at k = 1"
    )


CASES = {
    "p3": partial(main_case, 200_000, 50_000, 3),
    "p10": partial(main_case, 100_000, 10_000, 10),
    "p100": partial(main_case, 50_000, 5000, 100),
    "shapes": other_shapes,
    "ties": ties,
    "growth": growth,
    "curve": curve,
}
