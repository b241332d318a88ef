"""What dmr's classes share. Equal rows of x are one cell: their exposures and counts add up."""

import math

import numpy as np
from scipy import sparse

from rstyle.jit.kernels import kernel
from rstyle.solvers.equal_rows import equal_rows
from rstyle.solvers.path.collinear import find_aliases
from rstyle.solvers.path.gamlr import GamlrSettings, free_columns, penalty_factors
from rstyle.solvers.path.result import Sample
from rstyle.solvers.path.solver import takes_every_column
from rstyle.solvers.path.standardise import Matrix, standardise

# These kernels are brief and run for every class, so handing over the GIL would cost more.
brief = kernel(allocates=False, nogil=False)


class DmrDesign:
    """`x` has a row for each cell, and `cells` holds all the rows."""

    def __init__(
        self, x: Matrix, mu: np.ndarray, weights: np.ndarray, settings: GamlrSettings
    ) -> None:
        self.mu, self.weights = (np.require(each, float, ["C", "W"]) for each in (mu, weights))
        self.settings = settings
        firsts, self.cell_of_row = equal_rows(x)
        self.x = x if len(firsts) == len(mu) else x[firsts]
        # Exposures are in units of their cell's largest, so that they cannot overflow.
        self.log_units = np.full(len(firsts), mu.min())
        np.maximum.at(self.log_units, self.cell_of_row, mu)
        self.exposures = mu - self.log_units[self.cell_of_row]
        np.exp(self.exposures, out=self.exposures)
        self.exposures *= weights
        self.cells = FittedCells(self, np.ones(len(mu), bool))
        self.sample = Sample.of(len(mu), self.weights)
        free = free_columns(self.cells.data, settings, self.cells.factors)
        self.aliases = find_aliases(self.x, self.cells.weights, free)


class Cells:
    """The `chosen` rows of a design, merged. Only the cells that have any weight are `kept`."""

    def __init__(self, design: DmrDesign, chosen: np.ndarray) -> None:
        sums = np.zeros((3, len(design.log_units)))
        _merge_rows(design.cell_of_row, chosen, design.weights, design.exposures, sums)
        self.sizes, self.weights, exposures = sums
        self.kept = self.weights.nonzero()[0]
        self._log_exposure = np.log(exposures + 1e-300) + design.log_units
        self.log_exposure = self._log_exposure[self.kept]
        self._rows = design.cell_of_row, chosen, design.weights, design.mu

    def add_up(self, counts: sparse.csc_array, c: int) -> tuple[np.ndarray, float, float]:
        """Class c's weighted count in each kept cell, their total, and a perfect fit's loss.

        That fit is to the rows themselves, so that the deviance is theirs.
        """
        own, y = slice(counts.indptr[c], counts.indptr[c + 1]), np.zeros(len(self.weights))
        rows = counts.indices[own].astype(np.intp)
        sums = _merge_counts(rows, counts.data[own], *self._rows, self._log_exposure, y)
        return y if len(y) == len(self.kept) else y[self.kept], *sums


class FittedCells(Cells):
    """Cells that a path is fitted to, standardised and penalised as their rows would be."""

    def __init__(self, design: DmrDesign, chosen: np.ndarray) -> None:
        super().__init__(design, chosen)
        x, self.nobs = design.x, int(np.count_nonzero(chosen))
        screened = not takes_every_column(self.nobs, x.shape[1], 1, "poisson", False)
        self.data = standardise(x, self.weights[self.kept], self.kept, screened=screened)
        # The unweighted mean is over rows, and not over cells.
        is_weighted = (self.sizes != self.weights).any()
        by_row = standardise(x, self.sizes, screened=False) if is_weighted else self.data
        self.data.features["plain_mean"] = by_row.features["mean"]
        self.factors = penalty_factors(self.data, design.settings, self.nobs)
        top = self.log_exposure.max()
        self._log_total_exposure = top + math.log(np.exp(self.log_exposure - top).sum())

    def log_rate(self, total: float) -> float:
        """The intercept that gives this total count."""
        return math.log(total) - self._log_total_exposure


@brief
def _merge_rows(
    cell_of_row: np.ndarray,
    chosen: np.ndarray,
    weights: np.ndarray,
    exposures: np.ndarray,
    sums: np.ndarray,
) -> None:
    for row in range(len(chosen)):
        cell, share = np.uint32(cell_of_row[row]), np.float64(chosen[row])
        sums[0, cell] += share
        sums[1, cell] += share * weights[row]
        sums[2, cell] += share * exposures[row]


@brief
def _merge_counts(
    rows: np.ndarray,
    counts: np.ndarray,
    cell_of_row: np.ndarray,
    chosen: np.ndarray,
    weights: np.ndarray,
    mu: np.ndarray,
    log_exposure: np.ndarray,
    y: np.ndarray,
) -> tuple[float, float]:
    total = saturated = 0.0
    for entry in range(len(rows)):
        row = rows[entry]
        cell, weighted = cell_of_row[row], weights[row] * counts[entry]
        if chosen[row] and weighted > 0:
            y[cell] += weighted
            total += weighted
            saturated += weighted * (1 + mu[row] - log_exposure[cell] - math.log(counts[entry]))
    return total, saturated
