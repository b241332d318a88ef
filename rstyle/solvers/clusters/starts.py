"""k-means from several starts, and the choice among them."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial, reduce
from typing import Any

import numpy as np

from rstyle.base.matrices.storage import Matrix, as_dense
from rstyle.parallel.mapping import parallel_imap
from rstyle.solvers.clusters.geometry import (
    Rows,
    add_squares,
    as_centres,
    as_rows,
    assign,
    average,
    by_rows,
)
from rstyle.solvers.clusters.hartigan_wong import hartigan_wong
from rstyle.solvers.clusters.lloyd import Sketch, lloyd, sketch_of

# Sums of squares that differ by less than this share are added up again, in R's order, if the
# matrix has no more cells than this.
NEAR_TIE, MOST_ADDED_AGAIN = 1e-12, 2**21


@dataclass(frozen=True, eq=False)
class Clustering:
    """Clusters count from 0. An empty one has a mean of NaN."""

    labels: np.ndarray
    means: np.ndarray
    sizes: np.ndarray
    squares: np.ndarray
    iterations: int
    fault: int


def best_clustering(
    x: Any, starts: Iterable[np.ndarray], count: int, uses_lloyd: bool, iter_max: int, cl: Any
) -> Clustering:
    """The first with the least sum of squares. `x` comes from `by_rows`."""
    shared = as_rows(x), sketch_of(x) if uses_lloyd else None, iter_max
    runs = parallel_imap(_run, starts, shared=shared, cl=cl, description="starts", total=count)
    return reduce(partial(_better, x, uses_lloyd), runs)


def nearest_centres(x: Matrix, means: np.ndarray) -> np.ndarray:
    nearest, runner_up = np.empty((2, x.shape[0]), np.int32)
    assign(as_rows(by_rows(x)), as_centres(means), nearest, runner_up)
    return nearest


def _run(shared: tuple[Rows, Sketch | None, int], start: np.ndarray) -> Clustering:
    (rows, sketch, iter_max), centres = shared, as_centres(start)
    if sketch is not None:
        labels, iterations, fault = lloyd(rows, sketch, centres, iter_max)
    else:
        labels, iterations, fault = hartigan_wong(rows, centres, iter_max)
    average(rows, centres, labels)  # Moving rows one at a time leaves rounding in the means.
    squares = np.zeros(start.shape)
    add_squares(rows, centres, labels, squares)
    sizes = centres.sizes.astype(np.int64)
    return Clustering(labels, centres.means, sizes, squares.sum(axis=1), iterations, fault)


def _better(x: Any, uses_lloyd: bool, best: Clustering, run: Clustering) -> Clustering:
    old, new = math.fsum(best.squares), math.fsum(run.squares)
    is_tied = abs(new - old) <= NEAR_TIE * old and math.prod(x.shape) <= MOST_ADDED_AGAIN
    if is_tied and not _same_groups(best, run):
        old, new = (_total_as_in_r(as_dense(x), each, uses_lloyd) for each in (best, run))
    return run if new < old else best


def _same_groups(one: Clustering, other: Clustering) -> bool:
    renamed = np.zeros(len(one.sizes), np.int32)
    renamed[one.labels] = other.labels
    return np.array_equal(renamed[one.labels], other.labels)


def _total_as_in_r(x: np.ndarray, run: Clustering, uses_lloyd: bool) -> float:
    """Data on a grid has different clusterings that are equally good, and rounding picks R's."""
    squares = (x - run.means[run.labels]) ** 2
    labels = np.broadcast_to(run.labels[:, None], x.shape)
    if not uses_lloyd:
        labels, squares = labels.T, squares.T
    return math.fsum(np.bincount(labels.ravel(), squares.ravel()))
