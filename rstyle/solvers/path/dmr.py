"""Many Poisson paths on one design, and their refinement into a multinomial fit."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse, special

from rstyle.parallel.mapping import check_interrupt
from rstyle.solvers.path.gamlr import (
    Freedom,
    GamlrSettings,
    gamlr_path,
    lambda_grid,
    penalty_factors,
)
from rstyle.solvers.path.glmnet import centre_classes
from rstyle.solvers.path.problem import pose
from rstyle.solvers.path.result import Path, mean_deviance
from rstyle.solvers.path.solver import Penalty, Solver, interruptible, takes_every_column
from rstyle.solvers.path.standardise import Matrix, Standardised, standardise


@dataclass(frozen=True)
class DmrDesign:
    """What all classes share. Equal rows of x are one cell: their exposures and counts add up."""

    x: Matrix
    mu: np.ndarray
    weights: np.ndarray
    settings: GamlrSettings
    factors: np.ndarray
    cells: Standardised
    cell_of_row: np.ndarray
    log_exposure: np.ndarray


@dataclass(frozen=True)
class DmrPaths:
    """The paths of C classes. Arrays of shape (C, T) are NaN past a class's `lengths`."""

    lambdas: np.ndarray
    intercepts: np.ndarray
    deviance: np.ndarray
    df: np.ndarray
    lengths: np.ndarray
    null_deviance: np.ndarray
    segments_converged: np.ndarray
    separated: np.ndarray
    passes: np.ndarray
    columns: list[np.ndarray]  # of each class, in order of entry
    values: list[np.ndarray]  # of each class: (its length, its columns)
    ncol: int
    nobs: int
    held_out: np.ndarray | None = None  # (C, folds, T)

    def __len__(self) -> int:
        return len(self.lengths)

    def __getitem__(self, c: int) -> Path:
        length, order = self.lengths[c], np.argsort(self.columns[c])
        return Path(
            lambdas=self.lambdas[c, :length],
            intercepts=self.intercepts[c, :length],
            columns=self.columns[c][order],
            values=self.values[c][:, order],
            ncol=self.ncol,
            deviance=self.deviance[c, :length],
            null_deviance=float(self.null_deviance[c]),
            df=self.df[c, :length],
            nobs=self.nobs,
            converged=self.segments_converged[c, :length],
            separated=bool(self.separated[c]),
            passes=int(self.passes[c]),
        )

    @property
    def converged(self) -> np.ndarray:
        return np.asarray(self.segments_converged.all(axis=1))

    def coefficients_at(self, segments: np.ndarray) -> tuple[np.ndarray, sparse.csc_array]:
        """The intercepts (C,) and coefficients (p, C) at one segment of each class."""
        values = np.concatenate([v[t] for v, t in zip(self.values, segments, strict=True)])
        starts = np.cumsum([0, *map(len, self.columns)])
        entries = (values, np.concatenate(self.columns), starts)
        coefficients = sparse.csc_array(entries, shape=(self.ncol, len(self)))
        coefficients.eliminate_zeros()
        coefficients.sort_indices()
        return self.intercepts[np.arange(len(self)), segments], coefficients

    def penalties_at(self, design: DmrDesign, segments: np.ndarray) -> np.ndarray:
        """(C, p): what multiplies each |β| in the objective of one segment of each class."""
        gamma = np.broadcast_to(design.settings.gamma, self.ncol)
        penalties = np.empty((len(self), self.ncol))
        for c, t in enumerate(segments):
            penalties[c] = np.where(np.isinf(design.factors), np.inf, self.lambdas[c, t])
            penalties[c] *= design.factors
            if t:
                columns, earlier = self.columns[c], np.abs(self.values[c][:t])
                forever = np.isinf(gamma[columns])
                omega = 1 / (1 + np.where(forever, 0.0, gamma[columns]) * earlier[-1])
                penalties[c, columns] *= np.where(forever & earlier.any(axis=0), 0.0, omega)
        return penalties


def prepare_dmr(
    x: Matrix, mu: np.ndarray, settings: GamlrSettings, *, weights: np.ndarray | None = None
) -> DmrDesign:
    """Standardise x and merge its equal rows, once for all classes."""
    n, p = x.shape
    mu = np.broadcast_to(np.asarray(mu, float), n)
    weights = np.ones(n) if weights is None else np.asarray(weights, float)
    settings = replace(settings, family="poisson")
    factors = penalty_factors(standardise(x, weights, screened=False), settings, n)
    first_rows, cell_of_row = _equal_rows(x)
    cell_weights = np.bincount(cell_of_row, weights)
    top = np.full(len(first_rows), -np.inf)
    np.maximum.at(top, cell_of_row, mu)
    exposure = np.bincount(cell_of_row, weights * np.exp(mu - top[cell_of_row]))
    # A cell of no weight is left out. Its rows, which count for nothing, go with the first.
    kept = cell_weights > 0
    cell_of_row = np.where(kept, np.cumsum(kept) - 1, 0)[cell_of_row]
    screened = not takes_every_column(n, p, 1, "poisson", False)
    cells = standardise(x, cell_weights[kept], first_rows[kept], screened=screened)
    log_exposure = np.log(exposure[kept]) + top[kept]
    return DmrDesign(x, mu, weights, settings, factors, cells, cell_of_row, log_exposure)


def _equal_rows(x: Matrix) -> tuple[np.ndarray, np.ndarray]:
    """The first of each set of equal rows, in order, and the set that each row is in."""
    if isinstance(x, np.ndarray):
        keys: Iterator[bytes] = (row.tobytes() for row in x)
    else:
        by_row = sparse.csr_array(x)
        spans = map(slice, by_row.indptr[:-1], by_row.indptr[1:])
        keys = (by_row.indices[span].tobytes() + by_row.data[span].tobytes() for span in spans)
    seen: dict[bytes, int] = {}
    cell_of_row = np.array([seen.setdefault(key, len(seen)) for key in keys])
    return np.unique(cell_of_row, return_index=True)[1], cell_of_row


def fit_dmr(design: DmrDesign, counts: Matrix, foldids: np.ndarray | None = None) -> DmrPaths:
    """A Poisson path for each column of `counts` (n, C), which depends on no other column.

    With `foldids` (C, n), counted from 0, each also gets its folds' held-out mean deviances.
    """
    counts = sparse.csc_array(counts, dtype=float, copy=True)
    counts.sum_duplicates()
    paths = interruptible(design.x, lambda: _fit_classes(design, counts))
    if foldids is None:
        return paths
    held_out = np.full((len(paths), int(foldids.max()) + 1, paths.lambdas.shape[1]), np.nan)
    for c, length in enumerate(paths.lengths):
        y, lambdas = counts[:, [c]].toarray()[:, 0], paths.lambdas[c, :length]
        for fold in range(held_out.shape[1]):
            held_out[c, fold, :length] = _score_fold(design, y, foldids[c] == fold, lambdas)
    return replace(paths, held_out=held_out)


def _fit_classes(design: DmrDesign, counts: sparse.csc_array) -> DmrPaths:
    (n, classes), cells = counts.shape, len(design.log_exposure)
    grid, relative = lambda_grid(design.settings, design.factors)
    freedom = Freedom(design.settings, design.factors, n, len(grid))
    tolerance = 0.01 * design.settings.tol
    solver = freedom.solver(
        design.cells, np.ones(cells), design.log_exposure, tolerance, unpenalised=not grid.any()
    )
    # The counts enter through their cell totals; the rest is a constant of the deviance.
    y, rows = counts.data, counts.indices
    cell, weighted = design.cell_of_row[rows], design.weights[rows] * y
    owner = np.repeat(np.arange(classes), np.diff(counts.indptr))
    constant = weighted * (1 + design.mu[rows] - design.log_exposure[cell])
    saturated = np.bincount(owner, constant - special.xlogy(weighted, y), classes)
    totals, log_total_exposure = (
        np.bincount(owner, weighted, classes),
        special.logsumexp(design.log_exposure),
    )

    lambdas, intercepts, deviance, df = np.full((4, classes, len(grid)), np.nan)
    converged, separated = np.ones((classes, len(grid)), bool), np.zeros(classes, bool)
    lengths, passes = np.ones(classes, np.int64), np.zeros(classes, np.int64)
    null_deviance = np.zeros(classes)
    columns, values = [np.zeros(0, np.int64)] * classes, [np.zeros((1, 0))] * classes
    for c in range(classes):
        if not totals[c] > 0:
            lambdas[c, 0], intercepts[c, 0], deviance[c, 0], df[c, 0] = 0.0, -np.inf, 0.0, 1.0
            continue
        own = slice(counts.indptr[c], counts.indptr[c + 1])
        lengths[c] = length = solver.run(
            np.bincount(cell[own], weighted[own], cells),
            grid,
            relative=relative,
            start=np.log(totals[c]) - log_total_exposure,
            saturated=saturated[c],
        )
        state, output = solver.space.state[0], solver.space.output
        fitted, stored = output.segments[:length], state["stored"]
        columns[c] = output.variables[:stored].copy()
        values[c] = output.values[:length, :stored].copy()
        lambdas[c, :length], deviance[c, :length] = fitted["lam"], fitted["deviance"]
        intercepts[c, :length] = output.intercepts[:length, 0]
        df[c, :length] = freedom.of(fitted["lam"], fitted["nonzero"], columns[c], values[c])
        converged[c, :length], separated[c] = fitted["converged"], state["diverging"]
        null_deviance[c], passes[c] = state["null_deviance"], state["passes"]
    return DmrPaths(
        lambdas, intercepts, deviance, df, lengths, null_deviance, converged, separated, passes,
        columns, values, design.x.shape[1], n,
    )  # fmt: skip


def _score_fold(
    design: DmrDesign, y: np.ndarray, held: np.ndarray, lambdas: np.ndarray
) -> np.ndarray:
    check_interrupt()
    train, test = np.flatnonzero(~held), np.flatnonzero(held)
    weights, mu = design.weights, design.mu
    if np.any(weights[train] * y[train]):
        path = gamlr_path(
            design.x, y, design.settings, weights=weights, shift=mu, rows=train, lambdas=lambdas
        )
        link = path.link(design.x, test)
    else:  # A rate of 0 would score infinity at every λ. Half a count keeps the other folds' say.
        rate = np.log(0.5) - special.logsumexp(mu[train], b=weights[train])
        link = np.full((len(test), len(lambdas)), rate)
    return mean_deviance("poisson", y[test], link + mu[test, None], weights[test])


def refine_dmr(
    x: Matrix,
    counts: Matrix,
    settings: GamlrSettings,
    penalties: np.ndarray,
    *,
    weights: np.ndarray | None = None,
) -> Path:
    """Minimise the multinomial loss + Σ penalties[class, column] |β|, as a path of one segment."""

    def fit() -> Path:
        dense = counts if isinstance(counts, np.ndarray) else counts.toarray()
        seen = dense[slice(None) if weights is None else weights > 0].sum(axis=0) > 0
        problem = pose(x, dense[:, seen], "multinomial", weights, None, None)
        solver = Solver(
            problem.data,
            "multinomial",
            problem.weights,
            None,
            Penalty(penalties[seen]),
            segments=1,
            tolerance=1e-4 * settings.tol,
            maxit=settings.maxit,
            classes=int(seen.sum()),
        )
        path = problem.fit(solver, np.ones(1), relative=False)
        path = centre_classes(path, penalties[seen].max(axis=0) == 0)
        intercepts = np.full((1, len(seen)), -np.inf)
        values = np.zeros((1, len(path.columns), len(seen)))
        intercepts[:, seen], values[:, :, seen] = path.intercepts, path.values
        return replace(path, intercepts=intercepts, values=values)

    return interruptible(x, fit, counts.shape[1])
