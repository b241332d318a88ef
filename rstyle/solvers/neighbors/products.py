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

from rstyle.jit.lanes import LANES
from rstyle.parallel.mapping import parallel_map
from rstyle.parallel.tasks import stop_flag
from rstyle.solvers.neighbors.kernels import TIE_FACTOR, shortlist_by_products

QUERIES_PER_PRODUCT = 512
POINTS_PER_TILE = 256
SAMPLE_FOR_CENTRE = 64
CELLS_PER_TASK = 200_000


def rounding_allowance(terms: int, dtype: Any) -> tuple[float, float]:
    """`factor` and `slack` such that all who vote are computed to be within
    `factor` × (the k-th computed squared distance) + `slack` × |q|²."""
    g = (terms + 6) * float(np.finfo(dtype).eps) / 2 * 1.1  # The tenth covers the terms in u².
    factor = TIE_FACTOR * (1 + 4 * g) / (1 - 4 * g)
    return factor, 5 * g * (1 + factor)


@dataclass(frozen=True)
class Tiles:
    """Points, centred and scaled to within ±2, and cut into tiles that stay in the cache."""

    values: np.ndarray  # (tiles, points, p + 1): each point, and then its |x|².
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
        size = min(POINTS_PER_TILE, math.ceil(rows / LANES) * LANES)
        count = math.ceil(rows / size)
        order = np.resize(np.arange(rows) * step % rows, (count, size)).astype(np.int32)
        values = np.empty((*order.shape, width + 1), dtype)

        def fill(_: None, tiles: slice) -> None:
            points = x.take(order[tiles], axis=0)
            values[tiles, :, width] = _centre_in_place(points, centre, scale)
            values[tiles, :, :width] = points

        run = 1 + CELLS_PER_TASK // values[0].size
        parallel_map(fill, [slice(at, at + run) for at in range(0, count, run)], verb=False)
        values[-1, 1 + (rows - 1) % size :, width] = np.inf  # Padding.
        return cls(values, order, centre, scale)

    def shortlists(self, queries: np.ndarray, k: int, room: int) -> tuple[np.ndarray, np.ndarray]:
        """Rows of x for each of the `queries`, which are overwritten, and how many.

        A count is OVERFLOWED if over half of `room` may vote.
        """
        terms, dtype = self.values.shape[2], self.values.dtype
        norms = _centre_in_place(queries, self.centre, self.scale)
        left = np.ones((len(queries), terms), dtype)  # The last 1 takes in the points' |x|².
        np.multiply(queries, -2, out=left[:, :-1])
        factor, slack = rounding_allowance(terms + 1, dtype)
        slacks = slack * norms + 64 * terms * float(np.finfo(dtype).tiny)
        places = np.empty((len(queries), room + LANES), np.int32)
        counts = np.empty(len(queries), np.int64)
        shortlist_by_products(
            self.values, left, norms, k, factor, slacks, places, counts, stop_flag()
        )
        return self.order.take(places[:, : max(1, counts.max())], mode="clip"), counts


def _centre_in_place(points: np.ndarray, centre: np.ndarray, scale: float) -> np.ndarray:
    """Gives their squared norms."""
    points -= centre
    points *= scale
    return np.einsum("...j,...j", points, points)
