"""Copying columns, scaling them to unit variance, and finding those that repeat each other."""

import math

import numpy as np

from rstyle.solvers.path.compiled.decorators import entry, inner
from rstyle.solvers.path.compiled.records import Record
from rstyle.solvers.path.compiled.screening import COARSE_STEPS


@entry
def copy_rows(x: np.ndarray, rows: np.ndarray, first: int, columns: np.ndarray) -> None:
    for low in range(0, len(rows), 128):
        block = rows[low : low + 128]
        for j in range(len(columns)):
            target = columns[j][low:]
            for i in range(len(block)):
                target[i] = x[np.uint64(block[i]), np.uint64(first + j)]


@inner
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


@entry
def scale_columns(
    values: np.ndarray,
    rows: np.ndarray,
    starts: np.ndarray,
    shares: np.ndarray,
    probe: np.ndarray,
    gathered: np.ndarray,
    centre: bool,
    features: np.ndarray,
    coarse: np.ndarray,
) -> None:
    """`gathered` is scratch for the `shares` and `probe` of a sparse column's rows."""
    n, own_shares, own_probe = len(shares), gathered[0], gathered[1]
    for j in range(len(features)):
        x = values[starts[j] : starts[j + 1]]
        full = len(x) == n
        for e in range(0 if full else len(x)):
            own_shares[e], own_probe[e] = shares[rows[starts[j] + e]], probe[rows[starts[j] + e]]
        weights, against = (shares, probe) if full else (own_shares, own_probe)
        _scale_column(x, weights, against, n, centre, features[j])
        if len(coarse):
            rounded, steps = coarse[j], COARSE_STEPS / max(features[j].reach, 1e-300)
            for i in range(n):
                rounded[i] = np.int32(np.floor(x[i] * steps + 0.5))


@entry
def mark_twins(
    values: np.ndarray,
    rows: np.ndarray,
    starts: np.ndarray,
    n: int,
    columns: np.ndarray,
    runs: np.ndarray,
    factors: np.ndarray,
    originals: np.ndarray,
    twins: np.ndarray,
) -> None:
    """Compare each column with the first few distinct ones of its run of equal signatures."""
    count = 0
    for position in range(len(columns)):
        j = columns[position]
        count = count if position and runs[position] == runs[position - 1] else 0
        for earlier in originals[:count]:
            if factors[earlier] <= factors[j] * (1.0 + 1e-10):
                twins[j] = twins[j] or _repeats(values, rows, starts, n, earlier, j)
        if not twins[j] and count < len(originals):
            originals[count] = j
            count += 1


@inner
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
