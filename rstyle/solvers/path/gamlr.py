"""gamlr's convention: its penalty weights, its grid and its degrees of freedom."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from rstyle.solvers.path.collinear import find_aliases
from rstyle.solvers.path.problem import geometric_grid, pose
from rstyle.solvers.path.result import Path, Sample
from rstyle.solvers.path.solver import Penalty, Solver
from rstyle.solvers.path.standardise import Matrix, Standardised
from rstyle.solvers.path.waiting import interruptible

NEGLIGIBLE = 28.0


@dataclass(frozen=True)
class GamlrSettings:
    """gamlr's arguments. A free column has a `varweight` of 0."""

    family: str = "gaussian"
    gamma: np.ndarray | float = 0.0
    varweight: np.ndarray | None = None
    standardize: bool = True
    nlambda: int = 100
    lambda_start: float = np.inf
    lambda_min_ratio: float = 0.01
    tol: float = 1e-7
    maxit: int = 100_000


def gamlr_path(
    x: Matrix,
    y: np.ndarray,
    settings: GamlrSettings,
    *,
    weights: np.ndarray | None = None,
    shift: np.ndarray | None = None,
    rows: np.ndarray | None = None,
    lambdas: np.ndarray | None = None,
    quiet: bool = False,
) -> Path:
    """The gamma-lasso path on `rows` of the data, on the settings' grid or on `lambdas`.

    A fold, which has both `rows` and `lambdas`, skips the costly df of γ > 0 and leaves it NaN.
    """

    def fit() -> Path:
        screened = settings.nlambda > 1 or lambdas is not None
        problem = pose(x, y, settings.family, weights, shift, rows, screened=screened)
        n = len(problem.y)
        factors = penalty_factors(problem.data, settings, n)
        grid, relative = (lambdas, False) if lambdas is not None else lambda_grid(settings, factors)
        is_fold = rows is not None and lambdas is not None
        freedom = Freedom(settings, factors, n, Sample.of(n, problem.weights), len(grid))
        solver = freedom.solver(
            problem.data,
            problem.weights,
            problem.offset,
            problem.tolerance(settings.tol),
            unpenalised=not np.any(grid),
            counted=not is_fold,
        )
        path = problem.fit(solver, grid, relative)
        free = free_columns(problem.data, settings, factors)
        if not is_fold and (aliases := find_aliases(x, problem.weights, free, rows)):
            path = aliases.applied(path)
        df = freedom.of(path.lambdas, path.df, path.columns, path.values)
        return replace(path, df=df + np.nan if is_fold and freedom.concave.any() else df)

    return interruptible(x, fit, bar=None if quiet else "gamlr")


def gamlr_lambdas(
    x: Matrix,
    y: np.ndarray,
    settings: GamlrSettings,
    *,
    weights: np.ndarray | None = None,
    shift: np.ndarray | None = None,
    quiet: bool = False,
) -> np.ndarray:
    """The grid that `gamlr_path` takes, for the cost of its first segment."""
    lasso = replace(settings, nlambda=1, gamma=0.0)
    first = gamlr_path(x, y, lasso, weights=weights, shift=shift, quiet=quiet)
    if first.lambdas[0] == 0:
        return first.lambdas
    return first.lambdas[0] * geometric_grid(settings.nlambda, settings.lambda_min_ratio)


def penalty_factors(data: Standardised, settings: GamlrSettings, n: int) -> np.ndarray:
    """n × varweight × the weighted spread about the unweighted mean."""
    features = data.features[:-1]
    factors = np.full(len(features), float(n))
    if settings.standardize:
        spread = np.hypot(features["deviation"], features["mean"] - features["plain_mean"])
        factors *= np.where(data.constant, 1.0, spread)
    return factors if settings.varweight is None else factors * settings.varweight


def free_columns(data: Standardised, settings: GamlrSettings, factors: np.ndarray) -> np.ndarray:
    return ((factors == 0) | (np.isfinite(factors) & (settings.lambda_start == 0))) & ~data.constant


def lambda_grid(settings: GamlrSettings, factors: np.ndarray) -> tuple[np.ndarray, bool]:
    """The grid, and whether it is in multiples of the data's own first λ."""
    if settings.lambda_start == 0 or not factors.any():
        return np.zeros(1), False
    grid = geometric_grid(settings.nlambda, settings.lambda_min_ratio)
    relative = bool(np.isinf(settings.lambda_start))
    return grid if relative else grid * settings.lambda_start, relative


class Freedom:
    """Degrees of freedom. A column with 0 < γ < ∞ counts by how hard it pulled when last at 0."""

    def __init__(
        self, settings: GamlrSettings, factors: np.ndarray, n: int, sample: Sample, segments: int
    ) -> None:
        self.settings, self.factors, self.n, self.sample = settings, factors, n, sample
        gamma = np.broadcast_to(settings.gamma, len(factors))
        self.concave = (gamma > 0) & np.isfinite(gamma) & (factors > 0)
        self.gamma = np.where(self.concave, gamma, 0.0)
        self.partial = np.zeros(segments)

    def solver(
        self,
        data: Standardised,
        weights: np.ndarray,
        offset: np.ndarray | None,
        tolerance: float,
        *,
        unpenalised: bool,
        counted: bool = True,
    ) -> Solver:
        """A solver that reports its gradients here, if they are needed."""
        tracking = counted and self.concave.any() and not unpenalised
        factors = np.where(np.isinf(self.factors), np.inf, 0.0) if unpenalised else self.factors
        solver = Solver(
            data,
            self.settings.family,
            weights,
            offset,
            Penalty(factors, gamma=self.settings.gamma),
            segments=len(self.partial),
            # Each segment's error passes into the next one's penalty.
            tolerance=tolerance * (0.1 if np.any(self.settings.gamma) else 1.0),
            maxit=self.settings.maxit,
            on_entry_lambdas=self._add_up if tracking else None,
        )
        self._segments = solver.space.output.segments
        return solver

    def _add_up(self, segments: slice, entry_lambdas: np.ndarray) -> None:
        fitted = self._segments[segments]
        dispersion = np.full(len(fitted), self.sample.unit)
        if self.settings.family == "gaussian":
            dispersion = np.maximum(fitted["deviance"] / self.sample.rows, 1e-300)
        scale, lambdas = dispersion / self.n, fitted["lam"]
        # By Chernoff's bound, an entry λ below this share of λ counts for less than e^-NEGLIGIBLE.
        with np.errstate(divide="ignore", over="ignore"):
            depth = NEGLIGIBLE * scale * self.gamma.max() / lambdas
            share = np.exp(-(depth + np.sqrt(depth * (depth + 8))) / 2)
        # A gradient of 0, but for rounding, must count for nothing.
        least = np.where(lambdas > 0, lambdas * np.maximum(share, 1e-7), np.inf)
        t, j = np.nonzero((entry_lambdas > least[:, None]) & self.concave)
        units = scale[t] * self.gamma[j]
        shares = special.gammainc(lambdas[t] / units, entry_lambdas[t, j] / units)
        self.partial[segments] = np.bincount(t, shares, len(fitted))

    def of(
        self, lambdas: np.ndarray, nonzero: np.ndarray, columns: np.ndarray, values: np.ndarray
    ) -> np.ndarray:
        """The df of the latest run, whose `values` (T, m) belong to `columns`."""
        if not self.concave.any():
            return 1.0 + nonzero
        whole = np.count_nonzero(values[:, ~self.concave[columns]], axis=1)
        return 1.0 + np.where(lambdas > 0, whole + self.partial[: len(lambdas)], nonzero)
