"""The numbers behind linear and quadratic discriminant analysis."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse, special

from rstyle.base.memory import require_memory
from rstyle.solvers.triangular import for_blocks, triangular_factor

# Up to this many classes, a dense product sums their rows faster than a sparse one.
FEW_CLASSES = 16


@dataclass(frozen=True, eq=False)
class Groups:
    """Rows in classes. Each row is stored less the first of its class, so no digits are lost."""

    codes: np.ndarray
    counts: np.ndarray
    firsts: np.ndarray
    relative: np.ndarray
    relative_means: np.ndarray

    @classmethod
    def of(cls, x: np.ndarray, codes: np.ndarray) -> "Groups":
        """Every code from 0 to the largest must occur."""
        counts = np.bincount(codes)
        first_rows = np.empty(len(counts), dtype=np.intp)
        first_rows[codes[::-1]] = np.arange(len(codes))[::-1]
        firsts, relative = x[first_rows], np.empty(x.shape)

        def fill(rows: slice) -> np.ndarray:
            np.subtract(x[rows], firsts.take(codes[rows], axis=0), out=relative[rows])
            return _members(codes[rows], len(counts)) @ relative[rows]

        sums = sum(for_blocks(fill, *x.shape))
        return cls(codes, counts, firsts, relative, sums / counts[:, None])

    @property
    def shape(self) -> tuple[int, int]:
        return self.relative.shape

    @cached_property
    def means(self) -> np.ndarray:
        return self.firsts + self.relative_means

    @cached_property
    def origin(self) -> np.ndarray:
        """A point within the data that is no row of it, since a saved fit keeps it."""
        return self.means[0]

    @cached_property
    def centres(self) -> np.ndarray:
        """The class means, less `origin`."""
        return (self.firsts - self.origin) + self.relative_means

    def sizes(self, code: int | None = None) -> np.ndarray:
        """About the norm of each uncentred column, in one class or in all."""
        if code is None:
            return np.sqrt(len(self.codes)) * np.abs(self.firsts).max(axis=0)
        return np.sqrt(self.counts[code]) * np.abs(self.firsts[code])

    def points(self, rows: slice) -> np.ndarray:
        """These rows of x, less `origin`."""
        return self.relative[rows] + (self.firsts - self.origin).take(self.codes[rows], axis=0)

    def deviations(self, rows: slice | np.ndarray) -> np.ndarray:
        """These rows of x, less their class means."""
        return self.relative[rows] - self.relative_means.take(self.codes[rows], axis=0)

    def pooled_factor(self) -> np.ndarray:
        """R, where RᵀR is the sum of squares and products within classes."""
        return triangular_factor(self.deviations, *self.relative.shape)

    def class_factor(self, code: int) -> np.ndarray:
        """The same, for one class."""
        members = np.flatnonzero(self.codes == code)
        return triangular_factor(
            lambda rows: self.relative.take(members[rows], axis=0) - self.relative_means[code],
            len(members),
            self.relative.shape[1],
        )


def _members(codes: np.ndarray, count: int) -> np.ndarray | sparse.csc_array:
    """A 0/1 matrix with a row for each class."""
    if count <= FEW_CLASSES:
        return (codes == np.arange(count)[:, None]).astype(float)
    entries = np.ones(len(codes)), codes, np.arange(len(codes) + 1)
    return sparse.csc_array(entries, shape=(count, len(codes)))


def sphering(factor: np.ndarray, norms: np.ndarray, tol: float) -> np.ndarray:
    """W with (RW)ᵀ(RW) = I, less the directions in which standardised R is below `tol`."""
    _, lengths, directions = np.linalg.svd(factor / norms, full_matrices=False)
    rank = np.count_nonzero(lengths > tol)
    return directions[:rank].T / lengths[:rank] / norms[:, None]


def discriminants(
    centres: np.ndarray, prior: np.ndarray, tol: float
) -> tuple[np.ndarray, np.ndarray]:
    """The principal directions of the sphered class `centres`, and the spread along each.

    Each direction points from the first class toward the last, so signs do not depend on the
    order of the rows, the units, or the machine.
    """
    between = np.sqrt(prior)[:, None] * (centres - prior @ centres)
    _, spreads, directions = np.linalg.svd(between, full_matrices=False)
    rank = min(np.count_nonzero(spreads > tol * spreads[0]), len(prior) - 1)
    signs = np.where(directions[:rank] @ (centres[-1] - centres[0]) < 0, -1, 1)
    return directions[:rank].T * signs, spreads[:rank]


def squared_lengths(rows: np.ndarray) -> np.ndarray:
    return np.einsum("ij,ij->i", rows, rows)


def posteriors(
    log_densities: Callable[[slice], np.ndarray], prior: np.ndarray, rows: int, width: int
) -> np.ndarray:
    """Bayes' rule, as rows × classes. The function reads `width` columns, for classes × rows."""
    require_memory(8 * rows * len(prior), "The probabilities", "Predict fewer rows at a time.")
    shares = np.empty((len(prior), rows))
    with np.errstate(divide="ignore"):
        log_prior = np.log(prior)[:, None]

    def fill(block: slice) -> None:
        shares[:, block] = special.softmax(log_densities(block) + log_prior, axis=0)

    for_blocks(fill, rows, max(width, len(prior)))
    return shares.T


def linear_left_out(groups: Groups, sphere: np.ndarray, divisor: int, rows: slice) -> np.ndarray:
    """Each class's log density at these rows, from a fit without the row (classes × rows).

    `sphere` whitens the within-class sums of squares. Leaving a row out changes them by rank one,
    so Sherman and Morrison's formula gives the new distances.
    """
    codes, centres = groups.codes[rows], groups.centres @ sphere
    own = groups.deviations(rows) @ sphere
    growth = (groups.counts / (groups.counts - 1))[codes]
    lengths = squared_lengths(own)
    left = _share_left(growth * lengths)
    distances = np.empty((len(centres), len(codes)))
    points = own + centres[codes]
    for code, centre in enumerate(centres):
        gaps = points - centre
        distances[code] = squared_lengths(gaps) + growth * np.sum(gaps * own, axis=1) ** 2 / left
    distances[codes, np.arange(len(codes))] = growth**2 * lengths / left
    return -divisor * distances / 2


def quadratic_log_densities(
    points: np.ndarray, centres: np.ndarray, spheres: np.ndarray, log_determinants: np.ndarray
) -> np.ndarray:
    """Classes × rows. `spheres[k]` whitens class k."""
    distances, columns = np.empty((len(centres), len(points))), np.asfortranarray(points).T
    for code, (centre, sphere) in enumerate(zip(centres, spheres, strict=True)):
        distances[code] = squared_lengths((sphere.T @ (columns - centre[:, None])).T)
    return -(distances + log_determinants[:, None]) / 2


def quadratic_left_out(
    groups: Groups,
    spheres: np.ndarray,
    log_determinants: np.ndarray,
    divisors: np.ndarray,
    rows: slice,
) -> np.ndarray:
    """`quadratic_log_densities` at these rows, with each row's own class refitted without it."""
    codes, width = groups.codes[rows], spheres.shape[1]
    densities = quadratic_log_densities(
        groups.points(rows), groups.centres, spheres, log_determinants
    )
    own = codes, np.arange(len(codes))
    divisor, growth = divisors[codes], (groups.counts / (groups.counts - 1))[codes]
    lengths = (-2 * densities[own] - log_determinants[codes]) / divisor
    left = _share_left(growth * lengths)
    log_determinant = log_determinants[codes] + np.log(left) - width * np.log1p(-1 / divisor)
    densities[own] = -((divisor - 1) * growth**2 * lengths / left + log_determinant) / 2
    return densities


def _share_left(leverage: np.ndarray) -> np.ndarray:
    """Of the covariance's determinant, without the row. NaN if it would then be singular."""
    return np.where(leverage < 1 - 1e-9, 1 - leverage, np.nan)
