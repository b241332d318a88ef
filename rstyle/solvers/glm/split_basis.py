"""R's rule for aliased columns, applied to split ones.

R drops a column that the ones before it explain. Here the largest factor is eliminated first,
wherever it stands, so we find the combinations of columns that are 0, and drop the last of each.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from rstyle.parallel.tasks import check_interrupt
from rstyle.solvers.glm.absorption import Absorption
from rstyle.solvers.glm.basis import AnyReduced, KeptColumns, has_distant_column, reduce_rows
from rstyle.solvers.glm.root import CELLS_AT_ONCE
from rstyle.solvers.glm.split import Columns, SplitColumns, dense_places
from rstyle.solvers.triangular import ROUNDING

# In a combination that is 0, a column with less than this share of the largest part has none.
NO_PART = 1e-9
# Within this size and its reciprocal, products of weighted columns can be held.
LARGEST_NORM = 1e140


@dataclass(frozen=True, eq=False)
class SplitBasis(KeptColumns):
    # The columns that are held dense. Only they are centred.
    places: np.ndarray
    # Two arbitrary mixtures of the combinations that are 0 in the fitted rows, to within `slack`.
    # A row that breaks any one of those is all but sure to break these.
    probes: np.ndarray
    slack: np.ndarray

    def columns(self, x: Any) -> tuple[Columns, np.ndarray]:
        """The kept columns for new rows, and which rows break the pattern that aliased the rest."""
        z = SplitColumns.of(x, self.places, self.intercept)
        z.dense[:] -= np.append([0.0] * self.intercept, self.centre)[self.places]
        if not len(self.aliased):
            return z, np.zeros(len(z), dtype=bool)
        allowed = self.slack + 1e-7 * (abs(z) @ np.abs(self.probes))
        return z[:, self.kept], (np.abs(z @ self.probes) > allowed).any(axis=1)


def find_split_basis(
    x: sparse.csc_array, y: np.ndarray, weights: np.ndarray, intercept: bool, tol: float
) -> tuple[SplitBasis, Columns, AnyReduced] | None:
    """As `find_basis`. None if a column is nearly but not exactly aliased, or the rows are too few.

    Then the answer turns on the columns' order, in which only the dense solver works.
    """
    z = SplitColumns.of(x, dense_places(x, intercept), intercept)
    width, total, first = z.shape[1], float(weights.sum()), int(intercept)
    centre = np.zeros(width)
    if intercept:
        centre[z.places[1:]] = weights @ z.dense[:, 1:] / total
        z.dense[:, 1:] -= centre[z.places[1:]]
    if len(z.places) == width or _outnumber_the_rows(x, z):
        return None
    absorption = Absorption(z, y, weights)
    norms = absorption.norms
    sizes = np.hypot(norms, centre * total**0.5)
    kept = np.flatnonzero(norms > ROUNDING * sizes)
    columns = z[:, kept]
    if isinstance(columns, np.ndarray):
        return None
    if not 1 / LARGEST_NORM < norms[kept].min() <= sizes.max() < LARGEST_NORM:
        return None
    probes = np.zeros((width, 2))
    empty = np.delete(np.arange(width), kept)
    probes[empty] = _mixtures(len(empty)) / np.where(sizes[empty] > 0, sizes[empty], 1)[:, None]
    absorption, reduced = Absorption(columns, y, weights) if len(empty) else absorption, None
    doubtful, guesses = absorption.doubtful()
    if len(doubtful):
        judge = _Judge(columns, weights, norms[kept], sizes[kept])
        zeros, noise = judge.zero_combinations(doubtful, guesses)
        probes[kept] = (zeros / norms[kept]).T @ _mixtures(len(zeros))
        kept = np.delete(kept, _last_columns(zeros, max(NO_PART, 100 * noise)))
        columns = z[:, kept]
        reduced = reduce_rows(columns, y, weights)
    reduced = reduced or absorption.reduced()
    # What all the others leave of a column is no more than what the earlier ones leave.
    floors = np.maximum(norms * (0 if has_distant_column(norms, sizes) else tol), ROUNDING * sizes)
    if not np.all((reduced.root.errors() * floors[kept])[first:] < 0.1):
        return None
    aliased = np.delete(np.arange(width), kept)
    slack = 10 * ROUNDING * (sizes @ np.abs(probes)) / total**0.5
    basis = SplitBasis(intercept, centre[first:], kept, aliased, z.places, probes, slack)
    return basis, columns, reduced


def _outnumber_the_rows(x: sparse.csc_array, z: SplitColumns) -> bool:
    """Whether the columns that are neither empty nor absorbed do."""
    return int(np.count_nonzero(np.diff(x.indptr))) - len(z.layout.absorbed) > len(z)


def _mixtures(count: int) -> np.ndarray:
    return 2 + np.cos(np.arange(1, 2 * count + 1) ** 2.0).reshape(count, 2)


@dataclass(frozen=True, eq=False)
class _Judge:
    """Goes back to the rows to see which combinations of the columns are 0."""

    z: SplitColumns
    weights: np.ndarray
    # Of the weighted columns, after and before centring.
    norms: np.ndarray
    sizes: np.ndarray

    def zero_combinations(
        self, doubtful: np.ndarray, guesses: np.ndarray
    ) -> tuple[np.ndarray, float]:
        """A row for each doubtful column that the others explain exactly, and the most left of any.

        A row has the coefficients, for columns of norm 1, that give 0. Its largest is 1 in size.
        """
        guesses = guesses / np.abs(guesses * self.norms[:, None]).max(axis=0)
        # Mostly they are all exact, as with nested factors, and then two mixtures show it.
        left, is_zero = self._left(guesses @ _mixtures(len(doubtful)))
        if not is_zero.all():
            left, is_zero = self._refine(doubtful, guesses)
            guesses, left = guesses[:, is_zero], left[is_zero]
        return guesses.T * self.norms, float(left.max(initial=0))

    def _left(self, combinations: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The norm of what each gives, and whether that is only rounding."""
        left = np.sqrt(self.weights @ (self.z @ combinations) ** 2)
        return left, left <= ROUNDING * (self.sizes @ np.abs(combinations))

    def _refine(self, doubtful: np.ndarray, guesses: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """`_left`, once what rounding left in the guesses has been taken out, in place."""
        z, size, parts = self.z, CELLS_AT_ONCE // len(self.z) + 1, []
        sound = np.delete(np.arange(z.shape[1]), doubtful)
        root = reduce_rows(z[:, sound], np.zeros(len(z)), self.weights).root
        for start in range(0, len(doubtful), size):
            check_interrupt()
            chosen = guesses[:, start : start + size]
            products = (z @ chosen).T * self.weights @ z
            chosen[sound] -= root.times(root.whiten(products.T[sound]))
            parts.append(self._left(chosen))
        left, is_zero = map(np.concatenate, zip(*parts, strict=True))
        return left, is_zero


def _last_columns(zeros: np.ndarray, no_part: float) -> np.ndarray:
    """Where the combinations end, once they are mixed so that no two end in the same column."""
    ending: dict[int, np.ndarray] = {}
    for row in zeros:
        while len(parts := np.flatnonzero(np.abs(row) > no_part)):
            last = int(parts[-1])
            if last not in ending:
                ending[last] = row
                break
            if abs(row[last]) > abs(ending[last][last]):  # The larger is the steadier pivot.
                row, ending[last] = ending[last], row
            row = row - ending[last] * (row[last] / ending[last][last])
            row[last:] = 0
    return np.array(list(ending), dtype=np.intp)
