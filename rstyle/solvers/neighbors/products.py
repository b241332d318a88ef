"""Shortlisting neighbours with matrix products, which are fast but round.

With centred points, let u be the unit roundoff and g = (p + 6) u. Rounding the inputs and
summing |x|² − 2 q·x in any order errs by at most g (|q|² + 2 |x|²). As |x| ≤ |q| + d, that is at
most g (5 |q|² + 4 d²): a bound that no far-off training row can spoil. The shortlist keeps every
point that this error could hide, so the answer stays exact. Wide rows are summed a slice at a
time, and then p in g is only the slices' width plus their number.
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from llvmlite.binding import get_host_cpu_features

from rstyle.jit.kernels import kernel
from rstyle.parallel.mapping import parallel_map, stop_flag
from rstyle.solvers.neighbors.kdtree import LANES
from rstyle.solvers.neighbors.kernels import TIE_FACTOR, TRUSTED_SHARE, shortlist_by_products

HAS_AVX512 = get_host_cpu_features().get("avx512f", False)
SAMPLE_FOR_CENTRE = 64
CELLS_PER_THREAD = 500_000
POINTS_PER_CACHE_LINE = 16
WIDEST_SLICE = 768
NOTHING_KNOWN = np.zeros((0, 0))


def tile_shape(width: int) -> tuple[int, int]:
    """The queries and points in one product."""
    if width < 15:
        return 256, 256
    # BLAS repacks both sides, which only a large product repays. With AVX-512, OpenBLAS skips
    # that for products of up to a million multiplications.
    if width <= 120 and HAS_AVX512:
        return 256 if width <= 60 else 128, 64
    return 512, 256


def rounding_allowance(terms: int, dtype: Any) -> tuple[float, float]:
    """`factor` and `slack` such that all who vote are computed to be within
    `factor` × (the k-th computed squared distance) + `slack` × |q|²."""
    g = (terms + 6) * float(np.finfo(dtype).eps) / 2 * 1.1  # The tenth covers the terms in u².
    factor = TIE_FACTOR * (1 + 4 * g) / (1 - 4 * g)
    return factor, 5 * g * (1 + factor)


@dataclass(frozen=True)
class Tiles:
    """Points, centred and scaled to within ±2, and cut into tiles that stay in the cache."""

    # (tiles, slices, their width, points): the points as columns, over their |x|² and zeros.
    values: np.ndarray
    order: np.ndarray  # (tiles, points): their rows in x.
    centre: np.ndarray
    scale: float

    @classmethod
    def of(cls, x: np.ndarray, extent: float, dtype: Any) -> "Tiles":
        """No value of x or of a query may be beyond ±`extent`."""
        rows, width = x.shape
        sample = np.sort(x[:: 1 + rows // SAMPLE_FOR_CENTRE], axis=0)
        centre = sample[len(sample) // 2]
        scale = 2.0 ** -math.frexp(extent)[1]
        # In sorted data each point would be nearer than the last, and all would be shortlisted.
        step = next(s for s in range(int(0.618 * rows) + 1, 2 * rows + 2) if math.gcd(s, rows) == 1)
        size = tile_shape(width)[1]
        slices = 1 + width // WIDEST_SLICE
        values = np.empty((-(-rows // size), slices * (1 + width // slices), size), dtype)
        values[:, width + 1 :] = 0
        order = np.resize(np.arange(rows) * step % rows, (len(values), size)).astype(np.int32)

        def fill(_: None, tiles: slice) -> None:
            _fill_tiles(x, order[tiles], centre, scale, values[tiles])

        run = 1 + CELLS_PER_THREAD // values[0].size
        if run >= len(values):
            fill(None, slice(None))
        else:
            parallel_map(fill, [slice(at, at + run) for at in range(0, len(values), run)])
        values[-1, width, 1 + (rows - 1) % size :] = np.inf  # Padding.
        return cls(values.reshape(len(values), slices, -1, size), order, centre, scale)

    def shortlists(
        self, test: np.ndarray, rows: np.ndarray, k: int, room: int
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For `kernels.settle`: rows of x for each query, how many, and the known distances.

        A count is OVERFLOWED if over half of `room` may vote.
        """
        (slices, depth), dtype = self.values.shape[1:3], self.values.dtype
        left, norms = np.zeros((slices, len(rows), depth), dtype), np.empty(len(rows))
        _fill_queries(test, rows, self.centre, self.scale, left, norms)
        factor, slack = rounding_allowance(depth + slices, dtype)
        underflow = 64 * slices * depth * float(np.finfo(dtype).tiny)
        places = np.empty((len(rows), room + LANES), np.int32)
        distances, counts = np.zeros(places.shape), np.empty(len(rows), np.int64)
        shortlist_by_products(
            self.values, left, norms, k, factor, slack * norms + underflow, places, distances,
            counts, stop_flag(),
        )  # fmt: skip
        longest, known = max(1, counts.max()), NOTHING_KNOWN
        if dtype == np.float64:
            least = TRUSTED_SHARE * norms + underflow / np.finfo(dtype).eps
            known = distances[:, :longest]
            known = np.where(known > least[:, None], known / self.scale**2, 0.0)
        return self.order.take(places[:, :longest], mode="clip"), counts, known


@kernel(_nrt=False)
def _fill_queries(
    test: np.ndarray,
    rows: np.ndarray,
    centre: np.ndarray,
    scale: float,
    left: np.ndarray,
    norms: np.ndarray,
) -> None:
    """−2 q and then a 1, which takes in the points' |x|²."""
    width, depth = len(centre), left.shape[2]
    for query in range(len(rows)):
        row, norm = np.uint64(rows[query]), 0.0
        for piece in range(len(left)):
            for at in range(min(depth, width - piece * depth)):
                column = np.uint64(piece * depth + at)
                value = (test[row, column] - centre[column]) * scale
                left[piece, query, at] = -2 * value
                norm += value * value
        left[width // depth, query, width % depth], norms[query] = 1, norm


@kernel()
def _fill_tiles(
    x: np.ndarray, order: np.ndarray, centre: np.ndarray, scale: float, values: np.ndarray
) -> None:
    width = x.shape[1]
    norms = np.empty(POINTS_PER_CACHE_LINE)
    for tile in range(len(values)):
        for first in range(0, values.shape[2], POINTS_PER_CACHE_LINE):
            norms[:] = 0
            for column in range(width):
                for at in range(POINTS_PER_CACHE_LINE):
                    place = np.uint64(first + at)
                    value = (x[np.uint32(order[tile, place]), column] - centre[column]) * scale
                    values[tile, column, place] = value
                    norms[at] += value * value
            for at in range(POINTS_PER_CACHE_LINE):
                values[tile, width, first + at] = norms[at]
