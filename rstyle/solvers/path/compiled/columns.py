"""Operations on columns: the only place where dense and sparse designs differ."""

import numpy as np

from rstyle.solvers.path.compiled.decorators import inner
from rstyle.solvers.path.compiled.records import ROW_BLOCK, Design, Panel, Working


@inner
def dot(left: np.ndarray, right: np.ndarray) -> float:
    total = 0.0
    for i in range(len(left)):
        total += left[i] * right[i]
    return total


@inner
def add_multiple(target: np.ndarray, multiple: float, source: np.ndarray) -> None:
    for i in range(len(target)):
        target[i] += multiple * source[i]


@inner
def copy(target: np.ndarray, source: np.ndarray) -> None:
    for i in range(len(target)):
        target[i] = source[i]


@inner
def clear(target: np.ndarray) -> None:
    for i in range(len(target)):
        target[i] = 0.0


@inner
def _span(design: Design, j: int) -> tuple[np.uint64, np.uint64]:
    """Where column j is stored. Slices, or signed places, cost as much as a short column's sum."""
    return np.uint64(design.starts[np.uint64(j)]), np.uint64(design.starts[np.uint64(j + 1)])


@inner
def column_dot(design: Design, j: int, vector: np.ndarray) -> float:
    (start, end), total = _span(design, j), 0.0
    if end - start == np.uint64(design.n):
        return dot(design.values[start:end], vector)
    for e in range(start, end):
        total += design.values[e] * vector[design.rows[e]]
    return total


@inner
def add_column(design: Design, j: int, multiple: float, low: int, target: np.ndarray) -> None:
    """`target` holds the rows from `low`, which is 0 in a sparse design."""
    start, end = _span(design, j)
    if end - start == np.uint64(design.n):
        add_multiple(target, multiple, design.values[design.starts[j] + low :])
        return
    for e in range(start, end):
        target[design.rows[e]] += multiple * design.values[e]


@inner
def add_weighted_column(
    design: Design, j: int, multiple: float, weights: np.ndarray, target: np.ndarray
) -> None:
    start, end = _span(design, j)
    if end - start == np.uint64(design.n):
        values = design.values[start:end]
        for i in range(len(values)):
            target[i] += multiple * weights[i] * values[i]
        return
    for e in range(start, end):
        target[design.rows[e]] += multiple * weights[design.rows[e]] * design.values[e]


@inner
def column_moments(design: Design, j: int, weights: np.ndarray) -> tuple[float, float]:
    """Σ w x and Σ w x²."""
    values = design.values[design.starts[j] : design.starts[j + 1]]
    first = second = 0.0
    if len(values) == design.n:
        for i in range(len(values)):
            first += weights[i] * values[i]
            second += weights[i] * values[i] * values[i]
        return first, second
    rows = design.rows[design.starts[j] :]
    for e in range(len(values)):
        first += weights[rows[e]] * values[e]
        second += weights[rows[e]] * values[e] * values[e]
    return first, second


@inner
def rows_at_once(design: Design, columns: int) -> int:
    """A block of rows that is still in the cache when it is read for the second time."""
    if len(design.rows):
        return design.n
    return max(2 * ROW_BLOCK, 65536 // (columns + 4) // 64 * 64)


@inner
def combine(design: Design, working: Working, k: int, low: int, target: np.ndarray) -> None:
    """Add class k's columns × `working.numbers` to `target`, which holds the rows from `low`."""
    columns, numbers, starts = working.columns, working.numbers, design.starts
    a, end = working.class_starts[k], working.class_starts[k + 1]
    while a + 4 <= end and not len(design.rows):
        b0, b1, b2, b3 = numbers[a], numbers[a + 1], numbers[a + 2], numbers[a + 3]
        if b0 != 0.0 or b1 != 0.0 or b2 != 0.0 or b3 != 0.0:
            x0 = design.values[starts[columns[a]] + low :]
            x1 = design.values[starts[columns[a + 1]] + low :]
            x2 = design.values[starts[columns[a + 2]] + low :]
            x3 = design.values[starts[columns[a + 3]] + low :]
            for i in range(len(target)):
                target[i] += b0 * x0[i] + b1 * x1[i] + b2 * x2[i] + b3 * x3[i]
        a += 4
    for rest in range(a, end):
        if numbers[rest] != 0.0:
            add_column(design, columns[rest], numbers[rest], low, target)


@inner
def correlate(design: Design, working: Working, k: int, low: int, vector: np.ndarray) -> None:
    """Add to `working.sums` class k's columns' products with `vector`, the rows from `low`."""
    columns, sums, starts = working.columns, working.sums, design.starts
    a, end = working.class_starts[k], working.class_starts[k + 1]
    while a + 4 <= end and not len(design.rows):
        x0 = design.values[starts[columns[a]] + low :]
        x1 = design.values[starts[columns[a + 1]] + low :]
        x2 = design.values[starts[columns[a + 2]] + low :]
        x3 = design.values[starts[columns[a + 3]] + low :]
        s0 = s1 = s2 = s3 = 0.0
        for i in range(len(vector)):
            s0 += x0[i] * vector[i]
            s1 += x1[i] * vector[i]
            s2 += x2[i] * vector[i]
            s3 += x3[i] * vector[i]
        sums[a] += s0
        sums[a + 1] += s1
        sums[a + 2] += s2
        sums[a + 3] += s3
        a += 4
    for rest in range(a, end):
        if len(design.rows):
            sums[rest] += column_dot(design, columns[rest], vector)
        else:
            sums[rest] += dot(vector, design.values[starts[columns[rest]] + low :])


@inner
def _tile(left: np.ndarray, x0: np.ndarray, x1: np.ndarray, x2: np.ndarray) -> None:
    """Twelve inner products, as many as sixteen registers hold. They follow the left columns."""
    s00 = s01 = s02 = s10 = s11 = s12 = s20 = s21 = s22 = s30 = s31 = s32 = 0.0
    for i in range(len(x0)):
        b0, b1, b2 = x0[i], x1[i], x2[i]
        a = left[i]
        s00, s01, s02 = s00 + a * b0, s01 + a * b1, s02 + a * b2
        a = left[i + ROW_BLOCK]
        s10, s11, s12 = s10 + a * b0, s11 + a * b1, s12 + a * b2
        a = left[i + 2 * ROW_BLOCK]
        s20, s21, s22 = s20 + a * b0, s21 + a * b1, s22 + a * b2
        a = left[i + 3 * ROW_BLOCK]
        s30, s31, s32 = s30 + a * b0, s31 + a * b1, s32 + a * b2
    out = left[4 * ROW_BLOCK :]
    out[0], out[1], out[2], out[3], out[4], out[5] = s00, s01, s02, s10, s11, s12
    out[6], out[7], out[8], out[9], out[10], out[11] = s20, s21, s22, s30, s31, s32


@inner
def dense_cross_products(
    design: Design,
    working: Working,
    panel: Panel,
    weights: np.ndarray,
    spans: tuple[int, int, int, int],
    hessian: np.ndarray,
    stop: np.ndarray,
) -> None:
    """Add Σ w x_a x_b to hessian[a, b], for members b ≤ a from two spans of `working.order`."""
    left_start, left_end, right_start, right_end = spans
    order, columns, n = working.order, working.columns, design.n
    last = right_end - 1
    for low in range(0, n, ROW_BLOCK):
        count = min(ROW_BLOCK, n - low)
        block_weights = weights[low:]
        for a in range(left_start, left_end, 4):
            if stop[0]:
                return
            width = min(4, left_end - a)
            for u in range(width):
                x = design.values[columns[a + u] * n + low :]
                weighted = panel.values[u * ROW_BLOCK :]
                for i in range(count):
                    weighted[i] = block_weights[i] * x[i]
            for b in range(right_start, right_end, 3):
                if order[b] > order[a + width - 1]:
                    break
                _tile(
                    panel.values,
                    design.values[columns[b] * n + low : columns[b] * n + low + count],
                    design.values[columns[min(b + 1, last)] * n + low :],
                    design.values[columns[min(b + 2, last)] * n + low :],
                )
                for v in range(min(3, right_end - b)):
                    for u in range(width):
                        product = panel.values[4 * ROW_BLOCK + 3 * u + v]
                        if order[b + v] <= order[a + u]:
                            hessian[order[a + u], order[b + v]] += product


@inner
def sparse_cross_products(
    design: Design,
    working: Working,
    panel: Panel,
    weights: np.ndarray,
    spans: tuple[int, int, int, int],
    hessian: np.ndarray,
    stop: np.ndarray,
) -> None:
    """As `dense_cross_products`: as many left columns as fit in the panel are turned into rows."""
    first, left_end, right_start, right_end = spans
    order, columns, starts, ends = working.order, working.columns, design.starts, panel.row_ends
    while first < left_end:
        for i in range(design.n + 1):
            ends[i] = 0
        after, used = first, 0
        while after < left_end:
            rows = design.rows[starts[columns[after]] : starts[columns[after] + 1]]
            used += len(rows)
            if used > len(panel.owners):
                break
            for e in range(len(rows)):
                ends[rows[e]] += 1
            after += 1
        for i in range(design.n):
            ends[i + 1] += ends[i]
        # Rows fill from their ends, so each lists its members in descending order.
        for a in range(first, after):
            for e in range(starts[columns[a]], starts[columns[a] + 1]):
                row = design.rows[e]
                ends[row] -= 1
                panel.owners[ends[row]] = order[a]
                panel.values[ends[row]] = weights[row] * design.values[e]
        for b in range(right_start, right_end):
            if order[b] > order[after - 1] or stop[0]:
                break
            member = np.uint32(order[b])
            rows = design.rows[starts[columns[b]] : starts[columns[b] + 1]]
            values = design.values[starts[columns[b]] :]
            for e in range(len(rows)):
                place, end = np.uint64(ends[rows[e]]), np.uint64(ends[rows[e] + np.uint32(1)])
                while place < end and panel.owners[place] >= member:
                    hessian[panel.owners[place], member] += values[e] * panel.values[place]
                    place += np.uint64(1)
        first = after
