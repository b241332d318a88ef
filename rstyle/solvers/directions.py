"""Regression on a few uncorrelated directions of x: partial least squares, and components."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from rstyle.base.matrices.storage import Matrix
from rstyle.solvers.components import (
    Standardised,
    column_means,
    column_spreads,
    components,
)
from rstyle.solvers.triangular import suited_blas

# What is left of a vector is rounding, below this share of it.
NOTHING_LEFT = 1e-10

# Centred columns, their standard deviations, a centred y and a number give at most that many
# columns of loadings.
Finder = Callable[[Standardised, np.ndarray, np.ndarray, int], np.ndarray]


@dataclass(frozen=True, eq=False)
class Directions:
    """The directions are (x − `centres`) `loadings`, and y is about `mean` + those × `slopes`.

    They are uncorrelated, so the regression on the first k has the first k slopes.
    """

    centres: np.ndarray
    loadings: np.ndarray
    mean: float
    slopes: np.ndarray

    def scores(self, x: Matrix) -> np.ndarray:
        with suited_blas(len(self.centres)):
            return Standardised.of(x, self.centres, np.ones(x.shape[1])).times(self.loadings)

    def predictions(self, scores: np.ndarray) -> np.ndarray:
        """A column for each k, from the first k directions."""
        return self.mean + np.cumsum(scores * self.slopes, axis=1)


def centres_and_spreads(x: Matrix) -> tuple[np.ndarray, np.ndarray]:
    """Each column's mean and standard deviation, which is exactly 0 for a constant column."""
    centres = column_means(x)
    return centres, column_spreads(x, centres)


def regress(find: Finder, x: Matrix, y: np.ndarray, count: int, scale: bool) -> Directions:
    """There are fewer than `count` directions if x or y runs out, and at worst one of zeros."""
    centres, spreads = centres_and_spreads(x)
    # Dividing by infinity leaves a constant column out.
    scales = np.where(spreads > 0, spreads if scale else 1, np.inf)
    matrix, mean = Standardised.of(x, centres, scales), float(column_means(y[:, None])[0])
    count = min(count, len(y) - 1, int(np.count_nonzero(spreads)))
    with suited_blas(len(centres)):
        loadings = find(matrix, spreads / scales, y - mean, count) if count else np.empty(0)
        if not loadings.size:
            return Directions(centres, np.zeros((len(centres), 1)), mean, np.zeros(1))
        scores = matrix.times(loadings)
        slopes = (y - mean) @ scores / np.square(scores).sum(axis=0)
    return Directions(centres, loadings / scales[:, None], mean, slopes)


def marginal_loadings(
    matrix: Standardised, spreads: np.ndarray, y: np.ndarray, count: int
) -> np.ndarray:
    """textir's partial least squares. Each direction has a standard deviation of 1."""
    norm, root, left, found = np.linalg.norm, np.sqrt(len(y) - 1), y, 0
    loadings, directions = np.empty((count, len(spreads))), np.empty((count, len(y)))
    while found < count and norm(left) > NOTHING_LEFT * norm(y):
        # Each column's correlation with what is left of y.
        loading = matrix.transpose_times(left / norm(left)) / root / np.where(spreads, spreads, 1)
        if np.abs(loading).max() <= NOTHING_LEFT:
            break
        score = matrix.times(loading)
        size = norm(score)
        left = left - score * (score @ left / size**2)
        for _ in range(2):  # The second round removes the first's rounding.
            overlaps = directions[:found] @ score
            score -= overlaps @ directions[:found]
            loading -= overlaps @ loadings[:found]
        if norm(score) <= NOTHING_LEFT * size:
            break
        loadings[found], directions[found] = loading / norm(score), score / norm(score)
        found += 1
    return loadings[:found].T * root


def principal_loadings(
    matrix: Standardised, spreads: np.ndarray, y: np.ndarray, count: int
) -> np.ndarray:
    """The rotation of `prcomp`, without components that have no variance."""
    values, rotation = components(matrix, count)
    return rotation[:, values[:count] > NOTHING_LEFT * values[0]]
