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

from rstyle.base.kernels import kernel
from rstyle.parallel.mapping import stop_flag
from rstyle.solvers.neighbors.kdtree import LANES
from rstyle.solvers.neighbors.kernels import TIE_FACTOR, shortlist_by_products

TILE_SIZE = 256
SAMPLE_FOR_CENTRE = 64


def rounding_allowance(terms: int, dtype: Any) -> tuple[float, float]:
    """`factor` and `slack` such that all who vote are computed to be within
    `factor` × (the k-th computed squared distance) + `slack` × |q|²."""
    g = (terms + 6) * float(np.finfo(dtype).eps) / 2 * 1.1  # The tenth covers the terms in u².
    factor = TIE_FACTOR * (1 + 4 * g) / (1 - 4 * g)
    return factor, 5 * g * (1 + factor)


@dataclass(frozen=True)
class Tiles:
    """Points, centred and scaled to within ±2, and cut into tiles that stay in the cache."""

    values: np.ndarray  # (tiles, p + 1, TILE_SIZE): the points as columns, over their |x|².
    order: np.ndarray  # The row of x at each place.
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
        values = np.zeros((-(-rows // TILE_SIZE), width + 1, TILE_SIZE), dtype)
        values[-1, width] = np.inf
        order = np.empty(rows, np.int32)
        _fill_tiles(x, step, centre, scale, values, order)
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
    x: np.ndarray,
    step: int,
    centre: np.ndarray,
    scale: float,
    values: np.ndarray,
    order: np.ndarray,
) -> None:
    rows, width = x.shape
    for place in range(rows):
        row = order[place] = place * step % rows
        tile, at = place // TILE_SIZE, place % TILE_SIZE
        norm = 0.0
        for column in range(width):
            value = (x[row, column] - centre[column]) * scale
            values[tile, column, at] = value
            norm += value * value
        values[tile, width, at] = norm
