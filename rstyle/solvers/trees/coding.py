"""Rank codes for the predictors, made once and shared by every tree."""

from typing import NamedTuple

import numpy as np

from rstyle.jit.kernels import read_only
from rstyle.parallel.mapping import parallel_map
from rstyle.solvers.trees.compiling import as_int, entry, inner
from rstyle.solvers.trees.grower.sorting import ALL_BITS, ordered_bits
from rstyle.solvers.trees.layout import MISSING_CODE, Columns

Array = np.ndarray

# A variable with no more values than this gets the codes 0, 1, 2, ...
FEW_VALUES = 256
CELLS_PER_CALL = 2**18
# Up to this density, a complete variable keeps a list of its rows whose code is not 0.
LISTED_DENSITY = 0.4
# A hash of this many bits finds repeated values. Multiplying by the golden ratio spreads the keys.
RECENT_BITS = 11
GOLDEN_RATIO = np.uint64(0x9E3779B97F4A7C15)
# Up to this many, insertion is the quicker sort.
FEW_WORDS = 40
HALF, LOW_HALF = np.uint64(32), np.uint64(2**32 - 1)


class Entries(NamedTuple):
    """Working memory for one variable. Most rows that repeat a value share its entry."""

    keys: Array
    sizes: Array  # Each entry's number of rows, and in the end its code.
    words: Array  # Half of an entry's key, then the entry's number.
    spare_words: Array
    recent: Array  # By a key's hash, the last entry that had it.
    counters: Array


def blank_columns(x: Array, n_levels: Array) -> Columns:
    """Dense and complete columns, whose codes and spans are yet to be filled in."""
    (n, p), n_levels = x.shape, np.array(n_levels, np.int64)
    return Columns(
        read_only(x.T), np.empty((p, n), np.uint32), n_levels.copy(), n_levels, np.zeros(p, bool),
        np.ones(p), np.empty(0, np.uint32), np.zeros(p + 1, np.int64),
    )  # fmt: skip


def code_columns(x: Array, n_levels: Array) -> Columns:
    """Code `x` (rows × variables, NaN where missing). Factors already hold their level's number."""
    columns = blank_columns(x, n_levels)
    n, p = x.shape
    # The search groups rows by their codes' leading bits. A cut's gain changes fastest near the
    # ends of a variable, so codes are spread out there and the groups come out smaller.
    spread = np.arcsin(np.sqrt((np.arange(n) + 0.5) / n)) * (2 / np.pi)
    step = max(1, CELLS_PER_CALL // n)

    def code_from(_: None, first: int) -> None:
        lengths = n, n, n, n, 2**RECENT_BITS, 256
        entries = Entries(*(np.empty(length, np.uint64) for length in lengths))
        _assign_codes(columns, first, min(first + step, p), spread, entries)

    parallel_map(code_from, range(0, p, step), description="ranking")
    is_listed = (columns.density <= LISTED_DENSITY) & ~columns.incomplete
    columns.list_starts[1:] = np.cumsum(np.rint(columns.density * n) * is_listed)
    listed_rows = np.empty(columns.list_starts[-1], np.uint32)
    _list_rows(columns.codes, columns.list_starts, listed_rows)
    return columns._replace(listed_rows=listed_rows)


@entry
def _list_rows(codes: Array, starts: Array, listed_rows: Array) -> None:
    for variable in range(len(codes)):
        row, place, stop = np.uint64(0), np.uint64(starts[variable]), starts[variable + 1]
        while as_int(place) < stop:
            listed_rows[place] = row
            place, row = place + np.uint64(codes[variable, row] != 0), row + np.uint64(1)


@inner
def _list_entries(column: Array, entry_of: Array, entries: Entries) -> int:
    """Fill in each row's entry, and count the entries. Missing values have the last key."""
    keys, sizes, recent, count = entries.keys, entries.sizes, entries.recent, 0
    for place in range(len(recent)):
        recent[place] = 0
    for row in range(len(column)):
        key = ordered_bits(column[row]) if column[row] == column[row] else ALL_BITS
        slot = (key ^ key >> HALF) * GOLDEN_RATIO >> np.uint64(64 - RECENT_BITS)
        found = recent[slot]
        if keys[found] != key or row == 0:
            found = recent[slot] = np.uint64(count)
            keys[found], sizes[found] = key, 0
            count += 1
        entry_of[row] = found
        sizes[found] += np.uint64(1)
    return count


@inner
def _sort_words(words: Array, spare: Array, counters: Array) -> None:
    """Sort by the upper halves: by insertion, or a byte at a time."""
    if len(words) <= FEW_WORDS:
        for place in range(1, len(words)):
            word, hole = words[place], place
            while hole and words[hole - 1] > word:
                words[hole] = words[hole - 1]
                hole -= 1
            words[hole] = word
        return
    spare, byte = spare[: len(words)], np.uint64(255)
    for shift in range(HALF, np.uint64(64), np.uint64(8)):
        for digit in range(256):
            counters[digit] = 0
        for word in words:
            counters[word >> shift & byte] += np.uint64(1)
        below = np.uint64(0)
        for digit in range(256):
            counters[digit], below = below, below + counters[digit]
        for word in words:
            spare[counters[word >> shift & byte]] = word
            counters[word >> shift & byte] += np.uint64(1)
        words, spare = spare, words


@inner
def _sort_entries(words: Array, entries: Entries) -> int:
    """Put the entries in `words`, in order, and count the distinct numbers."""
    keys, first, distinct, previous = entries.keys, 0, 0, ALL_BITS
    for place in range(len(words)):
        words[place] = keys[place] & ~LOW_HALF | np.uint64(place)
    _sort_words(words, entries.spare_words, entries.counters)
    for end in range(1, len(words) + 1):  # The keys' lower halves settle the ties.
        if end == len(words) or words[end] >> HALF != words[first] >> HALF:
            if end - first > 1:
                for place in range(first, end):
                    number = words[place] & LOW_HALF
                    words[place] = keys[number] << HALF | number
                _sort_words(words[first:end], entries.spare_words, entries.counters)
            first = end
    for word in words:
        key = keys[word & LOW_HALF]
        distinct += key != previous and key != ALL_BITS
        previous = key
    return distinct


@entry
def _assign_codes(columns: Columns, first: int, last: int, spread: Array, entries: Entries) -> None:
    n, keys, sizes = len(spread), entries.keys, entries.sizes
    for variable in range(first, last):
        column, codes = columns.values[variable], columns.codes[variable]
        if columns.n_levels[variable]:
            for row in range(n):
                codes[row] = int(column[row]) if column[row] == column[row] else MISSING_CODE
                columns.incomplete[variable] |= column[row] != column[row]
            continue
        words = entries.words[: _list_entries(column, codes, entries)]
        distinct = _sort_entries(words, entries)
        width = max(distinct, 1)
        if distinct > FEW_VALUES:
            width = 2 * FEW_VALUES
            while width < min(3 * distinct, 2**31):
                width *= 2
        rank, code, place, n_lowest, previous = 0, 0, 0, 0, ALL_BITS
        for word in words:
            key, size = keys[word & LOW_HALF], as_int(sizes[word & LOW_HALF])
            if key == ALL_BITS:
                code = MISSING_CODE
            elif key != previous:
                share = spread[(place - n_lowest) * n // (n - n_lowest)] if rank else 0.0
                code = rank + int(share * (width - distinct))
                rank += 1
            n_lowest += size * (code == 0)  # However many, they need one code.
            sizes[word & LOW_HALF], place, previous = code, place + size, key
        for row in range(n):
            codes[row] = sizes[codes[row]]
        columns.span[variable], columns.incomplete[variable] = width, code == MISSING_CODE
        columns.density[variable] = 1 - n_lowest / n
