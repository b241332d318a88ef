"""The training rows, with equal rows of one class merged into one weighted voter."""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from rstyle.base.kernels import kernel

GOLDEN_BITS = np.uint64(0x9E3779B97F4A7C15)
HALF = np.uint64(32)


class Voters(NamedTuple):
    x: Any  # (n, p): a C-ordered float64 array, or a CSR array with sorted indices.
    ballots: np.ndarray  # (n, 2) int32: each voter's class, and the rows that it stands for.


def as_voters(x: Any, classes: np.ndarray, merge: bool) -> Voters:
    """Merging keeps a search quick however often a row repeats."""
    ballots = np.ones((x.shape[0], 2), np.int32)
    ballots[:, 0] = classes
    if sparse.issparse(x):
        return Voters(x, ballots)
    if merge and _merge_equal_rows(_read_only(x.view(np.uint64)), ballots):
        kept = np.flatnonzero(ballots[:, 1])
        x, ballots = x.take(kept, axis=0), ballots[kept]
    return Voters(_read_only(x), ballots)


def _read_only(array: np.ndarray) -> np.ndarray:
    """pandas gives read-only arrays. If all are so, each kernel compiles once."""
    view = array.view()
    view.flags.writeable = False
    return view


@kernel()
def _merge_equal_rows(bits: np.ndarray, ballots: np.ndarray) -> bool:
    """Move each repeated row's weight to its first copy, and say whether there was one."""
    rows, columns = bits.shape
    size = 2
    while size < rows + rows // 2:
        size *= 2
    first_copy = np.zeros(size, np.int32)  # One more than the row, so that 0 is an empty slot.
    multipliers = np.empty(columns, np.uint64)
    state = GOLDEN_BITS
    for column in range(columns):
        state = (state ^ (state >> HALF)) * GOLDEN_BITS
        multipliers[column] = state | np.uint64(1)
    merged = False
    for row in range(rows):
        code = np.uint64(ballots[row, 0])
        for column in range(columns):
            code += (bits[row, column] ^ (bits[row, column] >> HALF)) * multipliers[column]
        slot = np.int64(((code ^ (code >> HALF)) * GOLDEN_BITS) >> HALF) & (size - 1)
        while first_copy[slot]:
            other = first_copy[slot] - 1
            column = 0
            while column < columns and bits[other, column] == bits[row, column]:
                column += 1
            if column == columns and ballots[other, 0] == ballots[row, 0]:
                ballots[other, 1] += 1
                ballots[row, 1] = 0
                merged = True
                break
            slot = (slot + 1) & (size - 1)
        if ballots[row, 1]:
            first_copy[slot] = row + 1
    return merged
