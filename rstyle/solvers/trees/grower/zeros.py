"""Variables in which most rows have the code 0. A search reads only the other rows."""

import numpy as np

from rstyle.solvers.trees.compiling import as_int, inlined, inner
from rstyle.solvers.trees.layout import AMOUNTS, SIZE, SQUARES, WEIGHT, Columns

Array = np.ndarray

# Up to this density, it pays to set the zeros aside.
SPARSE = 0.6


@inlined
def mark_rows(columns: Columns, rows: Array, marks: Array) -> None:
    """Mark each row with its place in `rows` plus `marks[-1]`, which is above all earlier marks."""
    if len(columns.listed_rows):
        first = marks[-1] = marks[-1] + len(marks)
        for i in range(len(rows)):
            marks[rows[i]] = first + i


@inner
def find_nonzero(columns: Columns, variable: int, rows: Array, marks: Array, places: Array) -> int:
    """Put the places of the `rows` whose code is not 0 in `places`, and count them.

    If the variable is listed, `rows` must be those that were marked last.
    """
    listed = columns.listed_rows[columns.list_starts[variable] : columns.list_starts[variable + 1]]
    codes, count, first = columns.codes[variable], np.uint64(0), marks[-1]
    if 0 < len(listed) < len(rows):
        for i in range(len(listed)):
            place = places[count] = marks[listed[i]] - first
            count += np.uint64(place >= 0)
    else:
        for i in range(len(rows)):
            places[count] = i
            count += np.uint64(codes[rows[i]] != 0)
    return as_int(count)


@inner
def set_zeros_aside(
    criterion: int,
    n_others: int,
    rows: Array,
    items: Array,
    total: Array,
    other_rows: Array,
    other_items: Array,
    zeros: Array,
) -> None:
    """Copy out the rows at the places `other_rows[:n_others]`, and tally the rest in `zeros`."""
    for slot in range(len(zeros)):  # A surrogate's two sides fill fewer slots than the classes did.
        zeros[slot] = total[slot] if slot < len(total) else 0.0
    size = weight = negative = positive = 0.0
    for place in range(n_others):
        i = other_rows[place]
        item = other_items[place] = items[i]
        other_rows[place] = rows[i]
        size, weight = size + item.size, weight + item.weight
        if criterion == SQUARES:
            negative, positive = negative + item.negative, positive + item.positive
        else:
            zeros[item.slot] -= item.weight
    zeros[SIZE] -= size
    zeros[WEIGHT] -= weight
    zeros[AMOUNTS] -= negative
    zeros[AMOUNTS + 1] -= positive
