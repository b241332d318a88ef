"""Copying x into the solver's layout: columns end to end, of unit variance, then the intercept."""

import math
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from scipy import sparse

from rstyle.jit.kernels import read_only
from rstyle.parallel.mapping import parallel_map
from rstyle.parallel.tasks import thread_count
from rstyle.solvers.path.compiled.records import FEATURE, Design
from rstyle.solvers.path.compiled.scaling import copy_rows, mark_twins, scale_columns
from rstyle.solvers.path.compiled.screening import COARSE_STEPS

Matrix: TypeAlias = np.ndarray | sparse.csc_array

# A sparse x this small, or this full, is faster and hardly larger as a dense one.
SMALL_CELLS = 200_000
FULL_SHARE = 0.6
# Past the size of the cache, screening reads an int16 copy.
COARSE_CELLS = 200_000
THREADED_CELLS = 1_000_000
ORIGINALS_COMPARED = 64


@dataclass(frozen=True)
class Standardised:
    design: Design
    features: np.ndarray
    coarse: np.ndarray

    @property
    def constant(self) -> np.ndarray:
        return self.features["deviation"][:-1] == 0


def weighted_sum(weights: np.ndarray, values: np.ndarray) -> Any:
    """`weights @ values` without BLAS, whose rounding depends on its number of threads."""
    return np.einsum("i,i...", weights, values)


def standardise(
    x: Matrix,
    weights: np.ndarray,
    rows: np.ndarray | None = None,
    *,
    centre: bool = True,
    screened: bool = True,
) -> Standardised:
    """The design on `rows`, to which `weights` belong. Only `screened` designs get a coarse copy.

    A sparse column is centred only if it is mostly filled: otherwise its mean is within about one
    standard deviation of 0, and does no harm.
    """
    n, p = len(weights), x.shape[1]
    cells = x.shape[0] * p
    if not isinstance(x, np.ndarray) and (cells <= SMALL_CELLS or x.nnz >= FULL_SHARE * cells):
        x = x.toarray(order="F")
    dense = isinstance(x, np.ndarray)
    design = _dense_layout(n, p) if dense else _sparse_layout(x, n, rows)
    features = np.zeros(p + 1, FEATURE)
    features[["scale", "reach", "norm"]][p] = 1.0, 1.0, math.sqrt(n)
    has_coarse = dense and screened and n * p > COARSE_CELLS
    coarse = np.empty((p + 1 if has_coarse else 0, n), np.int16)
    coarse[p:] = COARSE_STEPS
    shares, probe = weights / weights.sum(), np.random.default_rng(0).random(n)
    probe -= weighted_sum(shares, probe)
    probe *= shares
    gathered = np.empty((2, 0 if dense else int(FULL_SHARE * n) + 1))

    def fill(_: None, span: slice) -> None:
        if dense:
            _copy_columns(x, rows, span, design.values.reshape(p + 1, n)[span])
        scale_columns(
            design.values, design.rows, design.starts[span.start :], shares, probe, gathered,
            centre, features[span], coarse[span],
        )  # fmt: skip

    if dense and n * p > THREADED_CELLS:
        edges = np.linspace(0, p, thread_count() + 1).astype(int)
        parallel_map(fill, list(map(slice, edges[:-1], edges[1:])), verb=False)
    else:
        fill(None, slice(0, p))
    return Standardised(design, features, coarse)


def _dense_layout(n: int, p: int) -> Design:
    values = np.empty((p + 1) * n)
    values[p * n :] = 1.0
    return Design(values, np.empty(0, np.uint32), np.arange(p + 2) * n, n)


def _copy_columns(x: np.ndarray, rows: np.ndarray | None, span: slice, columns: np.ndarray) -> None:
    if x.flags.c_contiguous and not x.flags.f_contiguous:
        chosen = np.arange(len(x)) if rows is None else rows.astype(np.int64)
        copy_rows(read_only(x), chosen, int(span.start), columns)
    elif rows is None:
        columns[:] = x.T[span]
    else:
        np.take(x.T[span], rows, axis=1, out=columns, mode="wrap")


def _sparse_layout(x: sparse.csc_array, n: int, rows: np.ndarray | None) -> Design:
    x = x if rows is None else x[rows]
    if not x.has_canonical_format:
        x = x.copy()
        x.sum_duplicates()
    counts = np.diff(x.indptr)
    filled = np.flatnonzero(counts > FULL_SHARE * n)
    lengths = np.append(counts, n).astype(np.int64)
    lengths[filled] = n
    starts = np.append(0, np.cumsum(lengths))
    values, positions = np.empty(starts[-1]), np.empty(starts[-1], np.uint32)
    after, p = 0, x.shape[1]
    for j in [*filled, p]:
        source, target = slice(x.indptr[after], x.indptr[j]), slice(starts[after], starts[j])
        values[target], positions[target] = x.data[source], x.indices[source]
        column = values[starts[j] : starts[j + 1]]
        column[:], positions[starts[j] : starts[j + 1]] = float(j == p), np.arange(n)
        if j < p:
            source = slice(x.indptr[j], x.indptr[j + 1])
            column[x.indices[source]] = x.data[source]
        after = j + 1
    return Design(values, positions, starts, n)


def find_twins(data: Standardised, factors: np.ndarray, eligible: np.ndarray) -> np.ndarray:
    """Which columns repeat, up to shift and scale, an earlier one that is penalised no more.

    A lasso may split an effect between such columns at will. We give it all to the first.
    """
    twins = np.zeros(len(factors), bool)
    candidates = np.flatnonzero(eligible)
    signatures = data.features["signature"][candidates]
    order = np.argsort(signatures)
    gaps = np.diff(signatures[order]) > 1e-11
    if not gaps.all():
        runs = np.append(0, np.cumsum(gaps))
        columns = np.sort(runs * len(factors) + candidates[order]) % len(factors)
        originals = np.empty(ORIGINALS_COMPARED, np.int64)
        mark_twins(*data.design, columns, runs, np.ascontiguousarray(factors), originals, twins)
    return twins
