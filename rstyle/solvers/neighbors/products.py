"""Shortlisting neighbours with matrix products, which are fast but round.

With centred points, let u be the unit roundoff and g = (p + 6) u. Rounding the inputs and
summing |x|² − 2 q·x in any order errs by at most g (|q|² + 2 |x|²). As |x| ≤ |q| + d, that is at
most g (5 |q|² + 4 d²): a bound that no far-off training row can spoil. The shortlist keeps every
point that this error could hide, so the answer stays exact.
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from llvmlite.binding import get_host_cpu_features

from rstyle.base.kernels import kernel
from rstyle.parallel.mapping import parallel_map, stop_flag
from rstyle.solvers.neighbors.kdtree import LANES
from rstyle.solvers.neighbors.kernels import TIE_FACTOR, shortlist_by_products

HAS_AVX512 = get_host_cpu_features().get("avx512f", False)
SAMPLE_FOR_CENTRE = 64
CELLS_PER_THREAD = 500_000
POINTS_PER_CACHE_LINE = 16


def tile_shape(width: int) -> tuple[int, int]:
    """The queries and points in one product."""
    if width < 15:
        return 256, 256
    # BLAS repacks both sides, which only a large product repays. With AVX-512, OpenBLAS skips
    # that for products of up to a million multiplications.
    if width <= 120 and HAS_AVX512:
        return 256 if width <= 60 else 128, 64
    return 512, 512


def rounding_allowance(terms: int, dtype: Any) -> tuple[float, float]:
    """`factor` and `slack` such that all who vote are computed to be within
    `factor` × (the k-th computed squared distance) + `slack` × |q|²."""
    g = (terms + 6) * float(np.finfo(dtype).eps) / 2 * 1.1  # The tenth covers the terms in u².
    factor = TIE_FACTOR * (1 + 4 * g) / (1 - 4 * g)
    return factor, 5 * g * (1 + factor)


@dataclass(frozen=True)
class Tiles:
    """Points, centred and scaled to within ±2, and cut into tiles that stay in the cache."""

    values: np.ndarray  # (tiles, p + 1, points): the points as columns, over their |x|².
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
        values = np.empty((-(-rows // size), width + 1, size), dtype)
        order = np.resize(np.arange(rows) * step % rows, (len(values), size)).astype(np.int32)

        def fill(_: None, tiles: slice) -> None:
            _fill_tiles(x, order[tiles], centre, scale, values[tiles])

        run = 1 + CELLS_PER_THREAD // values[0].size
        if run >= len(values):
            fill(None, slice(None))
        else:
            parallel_map(fill, [slice(at, at + run) for at in range(0, len(values), run)])
        values[-1, width, 1 + (rows - 1) % size :] = np.inf  # Padding.
        return cls(values, order, centre, scale)

    def shortlists(self, queries: np.ndarray, k: int, room: int) -> tuple[np.ndarray, np.ndarray]:
        """Rows of x for each query, and how many: OVERFLOWED if over half of `room` may vote."""
        width, dtype = queries.shape[1], self.values.dtype
        centred = (queries - self.centre) * self.scale
        norms = np.einsum("ij,ij->i", centred, centred)
        left = np.ones((len(queries), width + 1), dtype)
        left[:, :width] = -2 * centred
        factor, slack = rounding_allowance(width, dtype)
        underflow = 64 * (width + 1) * float(np.finfo(dtype).tiny)
        places = np.empty((len(queries), room + LANES), np.int32)
        counts = np.empty(len(queries), np.int64)
        shortlist_by_products(
            self.values, left, norms, k, factor, slack * norms + underflow, places, counts,
            stop_flag(),
        )  # fmt: skip
        return self.order.take(places[:, : max(1, counts.max())], mode="clip"), counts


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
