"""Coarse codes for the numeric predictors, and the memory in which the grower tallies by them."""

from typing import NamedTuple

import numpy as np

from rstyle.base.memory import require_memory
from rstyle.jit.kernels import read_only
from rstyle.parallel.crew import Crew
from rstyle.parallel.mapping import parallel_map
from rstyle.solvers.trees.coding import blank_columns
from rstyle.solvers.trees.compiling import entry
from rstyle.solvers.trees.grower.bins import load_pairs, tally_bundle
from rstyle.solvers.trees.grower.tallies import sampled_rows
from rstyle.solvers.trees.growth import Grower, aligned_zeros
from rstyle.solvers.trees.layout import (
    BUNDLE,
    MISSING_BIN,
    MISSING_CODE,
    N_BINS,
    Bins,
    Columns,
    Target,
)

Array = np.ndarray


class Binned(NamedTuple):
    """The fields of `Bins` that every tree and fold shares."""

    codes: Array
    least: Array
    greatest: Array


def bin_columns(x: Array, n_levels: Array, most: int) -> tuple[Columns, Binned]:
    """As `code_columns`, with at most `most` codes for a number. Factors keep their levels."""
    columns, (n, p) = blank_columns(x, n_levels), x.shape
    values, codes, span = columns.values, columns.codes, columns.span
    bundled = np.zeros((-(-p // BUNDLE), n), np.uint32)
    least, greatest = np.full((2, p, N_BINS), np.inf)

    def code_bundle(_: None, bundle: int) -> None:
        for variable in range(p)[bundle * BUNDLE : (bundle + 1) * BUNDLE]:
            column = values[variable]
            if n_levels[variable]:
                codes[variable] = np.nan_to_num(column, nan=MISSING_CODE)
                continue
            lows, highs = _bin_ends(column[~np.isnan(column)], most)
            least[variable, : len(lows)], greatest[variable, : len(lows)] = lows, highs
            span[variable] = max(len(lows), 1)
            _assign_bins(column, greatest[variable], codes[variable])
            bundled[bundle] |= np.minimum(codes[variable], MISSING_BIN) << 8 * (variable % BUNDLE)

    parallel_map(code_bundle, range(len(bundled)), description="bins")
    columns.incomplete[:] = codes.max(axis=1) == MISSING_CODE
    return columns, Binned(bundled, least, greatest)


def _bin_ends(column: Array, most: int) -> tuple[Array, Array]:
    """The least and the greatest values of bins that have about equal numbers of rows."""
    distinct, counts = np.unique(column, return_counts=True)
    if len(distinct) <= most:
        return distinct, distinct
    # A common value fills one bin, and leaves the others to the rest of the rows.
    while counts.max() > (full := -(-counts.sum() // most)):
        counts = np.minimum(counts, full)
    reached = np.cumsum(counts)
    lasts = np.unique(np.searchsorted(reached, reached[-1] * np.arange(1, most + 1) // most))
    return distinct[np.append(0, lasts[:-1] + 1)], distinct[lasts]


@entry
def _assign_bins(column: Array, greatest: Array, codes: Array) -> None:
    """A binary search without branches, several times quicker than `np.searchsorted`."""
    for first in range(0, len(column), 512):  # The rows of a block take each step together.
        values, found = column[first : first + 512], codes[first : first + 512]
        for row in range(len(values)):
            found[row] = 0
        for half in (128, 64, 32, 16, 8, 4, 2, 1):
            ends = greatest[half - 1 :]
            for row in range(len(values)):
                found[row] += half * (ends[found[row]] < values[row])
        for row in range(len(values)):
            found[row] = found[row] if values[row] == values[row] else MISSING_CODE


def bins_for(binned: Binned, columns: Columns, weights: Array, most_splits: int) -> Bins:
    """With room for one tree of up to `most_splits` splits."""
    n_leaves = 1 + most_splits * (2 if columns.incomplete.any() else 1)
    n_layers = 1 if np.all(weights == 1) else 2
    shape = n_leaves, len(binned.codes), n_layers, BUNDLE, N_BINS, 2
    require_memory(
        8 * np.prod(shape, dtype=float),
        f"The bins of {len(columns.span):,} predictors in {n_leaves:,} leaves",
        "Lower interaction_depth, or leave out bins.",
    )
    return Bins(
        codes=read_only(binned.codes),
        least=read_only(binned.least),
        greatest=read_only(binned.greatest),
        has_factors=bool(columns.n_levels.any()),
        pairs=np.ones((n_layers, len(weights), 2)),
        mean_square=np.empty(1),
        tallies=aligned_zeros(shape),
        slots=np.zeros(2 * n_leaves, np.int64),
        n_slots=np.ones(1, np.int64),
    )


def tally_root(grower: Grower, counts: Array, crew: Crew) -> None:
    """Before a binned tree grows, tally its sample. That is half the work, so threads share it."""
    work, bins = grower.scratch, grower.scratch.bins
    if bins is None:
        return
    n_rows, bins.mean_square[0] = _load_sample(counts, grower.target, work.rows, bins.pairs)
    rows = work.rows[:n_rows]
    bins.n_slots[0] = 1
    crew.run(
        lambda bundle: _tally_sample(bins.codes[bundle], rows, bins.pairs, bins.tallies[0, bundle]),
        range(len(bins.codes)),
    )


@entry
def _load_sample(counts: Array, target: Target, rows: Array, pairs: Array) -> tuple[int, float]:
    n_rows = sampled_rows(counts, target.weights, rows)
    return n_rows, load_pairs(rows[:n_rows], target, pairs)


@entry
def _tally_sample(codes: Array, rows: Array, pairs: Array, tallies: Array) -> None:
    tally_bundle(codes, rows, pairs, tallies)
