"""Copying x into the solver's layout: columns end to end, of unit variance, then the intercept."""

import math
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from scipy import sparse

from rstyle.base.kernels import REORDER_SUMS, kernel
from rstyle.solvers.path.compiled.records import FEATURE, Design, Record
from rstyle.solvers.path.compiled.screening import COARSE_STEPS

Matrix: TypeAlias = np.ndarray | sparse.csc_array

# A sparse x this small, or this full, is faster and hardly larger as a dense one.
SMALL_CELLS = 200_000
FULL_SHARE = 0.6
# Past the size of the cache, screening reads an int16 copy.
COARSE_CELLS = 200_000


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
    design = _dense_layout(x, n, rows) if dense else _sparse_layout(x, n, rows)
    features = np.zeros(p + 1, FEATURE)
    has_coarse = dense and screened and n * p > COARSE_CELLS
    coarse = np.empty((p + 1 if has_coarse else 0, n), np.int16)
    probe = np.random.default_rng(0).random(n)
    shares = weights / weights.sum()
    probe = (probe - weighted_sum(shares, probe)) * shares
    _scale_columns(*design[:3], shares, probe, centre, features, coarse)
    return Standardised(design, features, coarse)


def _dense_layout(x: np.ndarray, n: int, rows: np.ndarray | None) -> Design:
    p = x.shape[1]
    values = np.empty((p + 1) * n)
    columns = values.reshape(p + 1, n)
    columns[p] = 1.0
    if x.flags.c_contiguous and not x.flags.f_contiguous:
        source = x.view()
        source.flags.writeable = False  # One compiled form serves read-only and writable input.
        _transpose(source, np.arange(n) if rows is None else rows.astype(np.int64), columns)
    elif rows is None:
        columns[:p] = x.T
    else:
        np.take(x.T, rows, axis=1, out=columns[:p], mode="wrap")
    return Design(values, np.empty(0, np.uint32), np.arange(p + 2) * n, n)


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


@kernel(_nrt=False)
def _transpose(x: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> None:
    for low in range(0, len(rows), 128):
        block = rows[low : low + 128]
        for j in range(x.shape[1]):
            target = columns[j][low:]
            for i in range(len(block)):
                target[i] = x[np.uint64(block[i]), j]


@kernel(_nrt=False, fastmath=REORDER_SUMS)
def _scale_column(
    x: np.ndarray, shares: np.ndarray, probe: np.ndarray, n: int, centre: bool, feature: Record
) -> None:
    """Standardise one column's stored entries in place; the other rows are zeros."""
    full = len(x) == n
    # Differences from one row's value are exact for a constant, and keep a timestamp's digits.
    origin = 0.0
    for i in range(len(x) if full else 0):
        if shares[i] > 0.0:
            origin = x[i]
            break
    mean = plain = covered = 0.0
    top = np.int64(0)
    for i in range(len(x)):
        x[i] -= origin
    for i in range(len(x)):
        mean += shares[i] * x[i]
        plain += x[i]
        covered += shares[i]
        top = max(top, np.float64(abs(x[i])).view(np.int64))  # Integer maxima vectorise.
    # Squares are taken in units of the largest entry, so that they neither overflow nor vanish.
    unit = max(np.int64(top).view(np.float64), 1e-300)
    inverse, variance = 1.0 / unit, 0.0
    for i in range(len(x)):
        difference = (x[i] - mean) * inverse
        variance += shares[i] * difference * difference
    if not full and covered < 1.0 - 1e-13:
        variance += (1.0 - covered) * (mean * inverse) ** 2
    elif not full and variance < 1e-26:
        variance = 0.0
    feature.mean, feature.plain_mean = origin + mean, origin + plain / n
    feature.deviation = math.sqrt(variance) * unit
    feature.centre = feature.mean if centre and full else 0.0
    feature.scale = feature.deviation if variance > 0.0 else 1.0
    if not centre:
        feature.scale = math.hypot(feature.scale, feature.mean)
    shift = mean if centre and full else -origin
    inverse = 1.0 / feature.scale if variance > 0.0 else 0.0
    square = signature = 0.0
    top = np.int64(0)
    for i in range(len(x)):
        x[i] = (x[i] - shift) * inverse
        square += x[i] * x[i]
        signature += x[i] * probe[i]
        top = max(top, np.float64(abs(x[i])).view(np.int64))
    feature.norm, feature.reach = math.sqrt(square), np.int64(top).view(np.float64)
    feature.signature = abs(signature)


@kernel(fastmath=REORDER_SUMS)
def _scale_columns(
    values: np.ndarray,
    rows: np.ndarray,
    starts: np.ndarray,
    shares: np.ndarray,
    probe: np.ndarray,
    centre: bool,
    features: np.ndarray,
    coarse: np.ndarray,
) -> None:
    n, p = len(shares), len(features) - 1
    own_shares, own_probe = np.empty(n), np.empty(n)
    features[p].scale, features[p].reach, features[p].norm = 1.0, 1.0, math.sqrt(n)
    for j in range(p + 1):
        x = values[starts[j] : starts[j + 1]]
        full = len(x) == n
        for e in range(0 if full else len(x)):
            own_shares[e], own_probe[e] = shares[rows[starts[j] + e]], probe[rows[starts[j] + e]]
        if j < p:
            weights, against = (shares, probe) if full else (own_shares, own_probe)
            _scale_column(x, weights, against, n, centre, features[j])
        if len(coarse):
            rounded, steps = coarse[j], COARSE_STEPS / max(features[j].reach, 1e-300)
            for i in range(n):
                rounded[i] = np.int32(np.floor(x[i] * steps + 0.5))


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
        columns = candidates[order]
        columns = columns[np.lexsort((columns, runs))]
        _mark_twins(*data.design, columns, runs, np.ascontiguousarray(factors), twins)
    return twins


@kernel()
def _mark_twins(
    values: np.ndarray,
    rows: np.ndarray,
    starts: np.ndarray,
    n: int,
    columns: np.ndarray,
    runs: np.ndarray,
    factors: np.ndarray,
    twins: np.ndarray,
) -> None:
    """Compare each column with the first few distinct ones of its run of equal signatures."""
    originals, count = np.empty(64, np.int64), 0
    for position in range(len(columns)):
        j = columns[position]
        count = count if position and runs[position] == runs[position - 1] else 0
        for earlier in originals[:count]:
            if factors[earlier] <= factors[j] * (1.0 + 1e-10):
                twins[j] = twins[j] or _repeats(values, rows, starts, n, earlier, j)
        if not twins[j] and count < len(originals):
            originals[count] = j
            count += 1


@kernel(_nrt=False)
def _repeats(
    values: np.ndarray, rows: np.ndarray, starts: np.ndarray, n: int, first: int, second: int
) -> bool:
    left = values[starts[first] : starts[first + 1]]
    right = values[starts[second] : starts[second + 1]]
    if len(left) != len(right):
        return False
    same = opposite = True
    for e in range(len(left)):
        margin = 1e-11 * (1.0 + abs(left[e]))
        same = same and abs(left[e] - right[e]) <= margin
        opposite = opposite and abs(left[e] + right[e]) <= margin
        aligned = len(left) == n or rows[starts[first] + e] == rows[starts[second] + e]
        if not (aligned and (same or opposite)):
            return False
    return True
