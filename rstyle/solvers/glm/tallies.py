"""The passes over a sparse matrix's rows. Only large fits load this module, and so compile it.

`starts`, `columns` and `entries` are the matrix, row by row. `numbers` counts the absorbed columns
from 0, and the other sparse ones down from −1. Dense matrices are columns × rows. Indices are
unsigned, which spares numba's test for a negative one.
"""

import numpy as np

from rstyle.jit.kernels import kernel

ONE = np.uint64(1)


@kernel(allocates=False)
def find_clashes(
    starts: np.ndarray, columns: np.ndarray, clashes: np.ndarray, counts: np.ndarray
) -> None:
    """Count each column's entries, and find the last earlier column that shares a row with it."""
    for row in range(len(starts) - 1):
        earlier = np.int64(-1)
        for at in range(starts[row], starts[row + 1]):
            column = columns[at]
            counts[column] += 1
            clashes[column], earlier = max(clashes[column], earlier), np.int64(column)


@kernel(allocates=False)
def find_levels(
    starts: np.ndarray,
    columns: np.ndarray,
    entries: np.ndarray,
    numbers: np.ndarray,
    levels: np.ndarray,
    values: np.ndarray,
    rows: np.ndarray,
    others: np.ndarray,
    other_entries: np.ndarray,
) -> None:
    """Fill in each row's absorbed column and its value, and the other entries with their places."""
    count = np.uint64(0)
    for row in range(len(levels)):
        for at in range(starts[row], starts[row + 1]):
            number = numbers[columns[at]]
            if number >= 0:
                levels[row], values[row] = number, entries[at]
            else:
                rows[count], others[count], other_entries[count] = row, -1 - number, entries[at]
                count += ONE


@kernel(allocates=False)
def tally_sparse(
    levels: np.ndarray,
    values: np.ndarray,
    rows: np.ndarray,
    others: np.ndarray,
    entries: np.ndarray,
    weights: np.ndarray,
    totals: np.ndarray,
    table: np.ndarray,
    products: np.ndarray,
) -> None:
    """Add up weighted cross-products: the absorbed columns' with themselves in `totals` and with
    the others in `table`, and the others' in the upper triangle of `products`."""
    for row in range(len(levels)):
        totals[levels[row]] += weights[row] * values[row] * values[row]
    for at in range(len(rows)):
        own_row, own = rows[at], others[at]
        weighted = weights[own_row] * entries[at]
        table[levels[own_row], own] += weighted * values[own_row]
        later = np.uint64(at)
        while later < np.uint64(len(rows)) and rows[later] == own_row:
            products[own, others[later]] += weighted * entries[later]
            later += ONE


@kernel(allocates=False)
def tally_column(
    levels: np.ndarray,
    values: np.ndarray,
    weights: np.ndarray,
    column: np.ndarray,
    sums: np.ndarray,
) -> None:
    """Add a dense column's weighted cross-products with the absorbed ones to `sums`."""
    for row in range(len(levels)):
        sums[levels[row]] += weights[row] * values[row] * column[row]


@kernel(allocates=False)
def take_out_means(
    levels: np.ndarray,
    values: np.ndarray,
    roots: np.ndarray,
    column: np.ndarray,
    means: np.ndarray,
    left: np.ndarray,
) -> None:
    for row in range(len(levels)):
        left[row] = roots[row] * (column[row] - values[row] * means[levels[row]])


@kernel(allocates=False)
def tally_others(
    rows: np.ndarray,
    others: np.ndarray,
    entries: np.ndarray,
    roots: np.ndarray,
    left: np.ndarray,
    sums: np.ndarray,
) -> None:
    """Add the other sparse columns' cross-products with each row of `left` to that of `sums`."""
    for column in range(len(left)):
        for at in range(len(rows)):
            sums[column, others[at]] += entries[at] * roots[rows[at]] * left[column, rows[at]]
