"""Many Poisson paths on one design, and their refinement into a multinomial fit."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from rstyle.base.matrices.storage import as_csc
from rstyle.parallel.tasks import check_interrupt
from rstyle.solvers.path.dmr_design import Cells, DmrDesign, FittedCells
from rstyle.solvers.path.gamlr import Freedom, GamlrSettings, lambda_grid
from rstyle.solvers.path.glmnet import centre_classes
from rstyle.solvers.path.problem import pose
from rstyle.solvers.path.result import Path, Sample
from rstyle.solvers.path.solver import Penalty, Solver
from rstyle.solvers.path.standardise import Matrix, weighted_sum
from rstyle.solvers.path.waiting import interruptible

# The share of the deviance that the last Newton step may gain, for a `tol` of 1.
TOLERANCE = 0.01
# As in the solver, so that a held-out rate cannot overflow.
LARGEST_LINK = 600.0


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
    sample: Sample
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
        gamma, factors = np.broadcast_to(design.settings.gamma, self.ncol), design.cells.factors
        penalties = np.empty((len(self), self.ncol))
        for c, t in enumerate(segments):
            penalties[c] = np.where(np.isinf(factors), np.inf, self.lambdas[c, t]) * factors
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
    n = x.shape[0]
    mu = np.asarray(mu, float) if np.ndim(mu) else np.full(n, float(mu))
    weights = np.ones(n) if weights is None else np.asarray(weights, float)
    return DmrDesign(x, mu, weights, replace(settings, family="poisson"))


def fit_dmr(design: DmrDesign, counts: Matrix) -> DmrPaths:
    """A Poisson path for each column of `counts` (n, C), which depends on no other column."""
    return interruptible(design.x, lambda: _fit_classes(design, as_csc(counts)))


def _solver(cells: FittedCells, freedom: Freedom, unpenalised: bool, counted: bool) -> Solver:
    weights, tolerance = np.ones(len(cells.kept)), TOLERANCE * freedom.settings.tol
    return freedom.solver(
        cells.data, weights, cells.log_exposure, tolerance, unpenalised=unpenalised, counted=counted
    )


def _fit_classes(design: DmrDesign, counts: sparse.csc_array) -> DmrPaths:
    cells, classes = design.cells, counts.shape[1]
    grid, relative = lambda_grid(design.settings, cells.factors)
    freedom = Freedom(design.settings, cells.factors, cells.nobs, design.sample, len(grid))
    solver = _solver(cells, freedom, not grid.any(), counted=True)
    lambdas, intercepts, deviance, df = np.full((4, classes, len(grid)), np.nan)
    converged, separated = np.ones((classes, len(grid)), bool), np.zeros(classes, bool)
    lengths, passes = np.ones(classes, np.int64), np.zeros(classes, np.int64)
    null_deviance = np.zeros(classes)
    columns, values = [np.zeros(0, np.int64)] * classes, [np.zeros((1, 0))] * classes
    for c in range(classes):
        y, total, saturated = cells.add_up(counts, c)
        if not total > 0:
            lambdas[c, 0], intercepts[c, 0], deviance[c, 0], df[c, 0] = 0.0, -np.inf, 0.0, 1.0
            continue
        start = cells.log_rate(total)
        length = solver.run(y, grid, relative=relative, start=start, saturated=saturated)
        lengths[c] = length
        state, output = solver.space.state[0], solver.space.output
        fitted, stored = output.segments[:length], state["stored"]
        columns[c] = output.variables[:stored].copy()
        values[c] = output.values[:length, :stored].copy()
        lambdas[c, :length], deviance[c, :length] = fitted["lam"], fitted["deviance"]
        intercepts[c, :length] = output.intercepts[:length, 0]
        nonzero = fitted["nonzero"]
        if design.aliases:
            found = columns[c], values[c], intercepts[c, :length]
            columns[c], values[c], intercepts[c, :length] = design.aliases.resolved(*found)
            nonzero = np.count_nonzero(values[c], axis=1)
        df[c, :length] = freedom.of(fitted["lam"], nonzero, columns[c], values[c])
        converged[c, :length], separated[c] = fitted["converged"], state["diverging"]
        null_deviance[c], passes[c] = state["null_deviance"], state["passes"]
    return DmrPaths(
        lambdas, intercepts, deviance, df, lengths, null_deviance, converged, separated, passes,
        columns, values, design.x.shape[1], cells.nobs, design.sample,
    )  # fmt: skip


def score_fold(
    job: tuple[DmrDesign, sparse.csc_array, dict[int, np.ndarray]], _: np.ndarray, rows: np.ndarray
) -> list[np.ndarray]:
    """The mean deviance of the held-out `rows`, for each class at its grid of λ values."""
    design, counts, grids = job
    held = np.zeros(len(design.mu), bool)
    scores: list[np.ndarray] = []
    held[rows] = True
    train, test = FittedCells(design, ~held), Cells(design, held)
    x, solvers = design.x[test.kept], {}
    for c, lambdas in grids.items():
        check_interrupt()
        y, total, saturated = train.add_up(counts, c)
        if total > 0:
            if (kind := (len(lambdas), not lambdas[0])) not in solvers:
                freedom = Freedom(
                    design.settings, train.factors, train.nobs, design.sample, len(lambdas)
                )
                solvers[kind] = _solver(train, freedom, not lambdas[0], counted=False)
            solver, start = solvers[kind], train.log_rate(total)
            solver.run(y, lambdas, relative=False, start=start, saturated=saturated)
            output, stored = solver.space.output, solver.space.state[0]["stored"]
            link = x[:, output.variables[:stored]] @ output.values[:, :stored].T
            link += output.intercepts[:, 0]
        else:  # A rate of 0 would score infinity at every λ. Half a count lets other folds speak.
            link = np.full((len(test.kept), len(lambdas)), train.log_rate(design.sample.unit / 2))
        link += test.log_exposure[:, None]
        y, total, saturated = test.add_up(counts, c)
        loss = np.exp(np.minimum(link, LARGEST_LINK)).sum(axis=0) - weighted_sum(y, link)
        scores.append(2 * (loss - saturated) / test.weights.sum())
    return scores


def refine_dmr(
    x: Matrix,
    counts: Matrix,
    settings: GamlrSettings,
    penalties: np.ndarray,
    *,
    weights: np.ndarray | None = None,
    quiet: bool = False,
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

    return interruptible(x, fit, counts.shape[1], bar=None if quiet else "dmr, exact")
