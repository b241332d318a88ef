"""Sorting codes."""

import numpy as np

from rstyle.solvers.trees.compiling import as_int, inlined, inner
from rstyle.solvers.trees.layout import MISSING_CODE

Array = np.ndarray

SMALL_NODE = 96
SORT_BLOCK = 32
RADIX_BITS = 9
ALL_BITS, SIGN_BIT = np.uint64(2**64 - 1), np.uint64(2**63)


@inlined
def ordered_bits(number: float) -> np.uint64:
    """Integers that are in the same order as the numbers."""
    bits = np.float64(number + 0.0).view(np.uint64)  # The sum makes 0 of −0.
    return bits ^ (np.uint64(as_int(bits) >> 63) | SIGN_BIT)


@inner
def sort_keys(keys: Array, n: int, span: int, order: Array, spare: Array, counters: Array) -> None:
    """The stable order of `keys[:n]`, which are below `span`. Pads `keys` to a whole block."""
    if n <= 2 * SMALL_NODE:
        # Counting the smaller keys is quadratic, but has no branches and fills vector registers.
        padded = (n + SORT_BLOCK - 1) // SORT_BLOCK * SORT_BLOCK
        for i in range(SORT_BLOCK):
            keys[np.uint32(n + i)] = MISSING_CODE
        for i in range(padded):
            counters[i] = 0
        for i in range(n):
            key, smaller = keys[i], np.uint32(0)
            for j in range(padded):
                smaller = np.uint32(smaller + np.uint32(keys[j] < key))
            order[smaller + counters[smaller]] = i
            counters[smaller] += 1
        return
    for i in range(n):
        order[i] = i
    shift, mask = 0, 2**RADIX_BITS - 1
    while (span - 1) >> shift:
        for digit in range(mask + 2):
            counters[digit] = 0
        for i in range(n):
            spare[i] = order[i]
            counters[(keys[i] >> shift & mask) + 1] += 1
        for digit in range(mask):
            counters[digit + 1] += counters[digit]
        for i in range(n):
            digit = keys[spare[i]] >> shift & mask
            order[counters[digit]] = spare[i]
            counters[digit] += 1
        shift += RADIX_BITS
