"""Finding the rows of a matrix that repeat an earlier one."""

from typing import Any

import numpy as np
from scipy import sparse

from rstyle.jit.kernels import kernel, read_only

GOLDEN_BITS = np.uint64(0x9E3779B97F4A7C15)
HALF = np.uint64(32)


def equal_rows(x: Any, tags: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray]:
    """The first of each set of equal rows, in order, and the set that each row is in.

    `x` is float64, dense or sparse. Rows are equal if they are stored alike, bit for bit, and have
    the same whole number in `tags`.
    """
    rows, width = x.shape
    if isinstance(x, np.ndarray):
        values, columns, starts = x.ravel(), np.empty(0, np.int32), np.arange(rows + 1) * width
    else:
        x = sparse.csr_array(x)
        values, starts = x.data, x.indptr.astype(np.int64)
        columns = np.require(x.indices, np.int32, ["C", "W"])
    bits = read_only(values).view(np.uint64)
    tags = np.zeros(rows, np.int32) if tags is None else tags.astype(np.int32)
    firsts, sets = np.empty(rows, np.int32), np.empty(rows, np.int32)
    slots = np.zeros(1 << (rows + rows // 2).bit_length(), np.int32)
    multipliers = np.empty(np.diff(starts).max(initial=0), np.uint64)
    count = _number_rows(bits, columns, starts, tags, multipliers, slots, firsts, sets)
    return firsts[:count].copy(), sets


@kernel(allocates=False)
def _number_rows(
    bits: np.ndarray,
    columns: np.ndarray,
    starts: np.ndarray,
    tags: np.ndarray,
    multipliers: np.ndarray,
    slots: np.ndarray,
    firsts: np.ndarray,
    sets: np.ndarray,
) -> int:
    """`slots` is a hash table. Each holds one more than its row, so that 0 is empty."""
    state = GOLDEN_BITS
    for at in range(len(multipliers)):
        state = (state ^ (state >> HALF)) * GOLDEN_BITS
        multipliers[at] = state | np.uint64(1)
    count = 0
    for row in range(len(sets)):
        own, places = bits[starts[row] : starts[row + 1]], columns[starts[row] : starts[row + 1]]
        code = np.uint64(tags[row])
        for at in range(len(own)):
            code += (own[at] ^ (own[at] >> HALF)) * multipliers[at]
        for at in range(len(places)):
            code += np.uint64(places[at]) * (multipliers[at] >> np.uint64(7))
        slot = np.int64(((code ^ (code >> HALF)) * GOLDEN_BITS) >> HALF) & (len(slots) - 1)
        while slots[slot]:
            other = slots[slot] - 1
            start, same = starts[other], 0
            if tags[other] == tags[row] and starts[other + 1] - start == len(own):
                while same < len(own) and bits[start + same] == own[same]:
                    if len(places) and columns[start + same] != places[same]:
                        break
                    same += 1
                if same == len(own):
                    sets[row] = sets[other]
                    break
            slot = (slot + 1) & (len(slots) - 1)
        if not slots[slot]:
            slots[slot], firsts[count], sets[row] = row + 1, row, count
            count += 1
    return count
