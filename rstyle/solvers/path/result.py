"""A fitted path, and its predictions."""

from dataclasses import dataclass, replace

import numpy as np

from rstyle.jit.losses import FAMILIES, saturated_loss
from rstyle.solvers.path.compiled.families import losses
from rstyle.solvers.path.standardise import Matrix

Segments = int | slice | np.ndarray
ALL = slice(None)


@dataclass(frozen=True)
class Sample:
    """How much data a fit saw. Weights are relative, and a row of weight 0 is no row."""

    rows: int
    # The weight that counts as one observation.
    unit: float = 1.0

    @classmethod
    def of(
        cls, rows: int, weights: np.ndarray | None, trials: np.ndarray | None = None
    ) -> "Sample":
        """A row of class counts is `trials` observations, and its weight includes them."""
        if weights is None:
            return cls(rows)
        counted = weights > 0
        rows = int(counted.sum())
        return cls(rows, float(weights.sum() / (rows if trials is None else trials[counted].sum())))


@dataclass(frozen=True)
class Path:
    """T segments, counted from 0. A multinomial path has a last axis for its K classes."""

    lambdas: np.ndarray
    intercepts: np.ndarray  # (T,) or (T, K)
    columns: np.ndarray  # the m columns that are ever nonzero, ascending
    values: np.ndarray  # their coefficients in x's units: (T, m) or (T, m, K)
    ncol: int
    deviance: np.ndarray
    null_deviance: float
    df: np.ndarray
    nobs: int
    converged: np.ndarray
    separated: bool
    passes: int

    @property
    def nonzero(self) -> np.ndarray:
        """How many slopes are not 0: (T,) or (T, K)."""
        return np.count_nonzero(self.values, axis=1)

    def first(self, count: int) -> "Path":
        """The path up to the end of segment `count` − 1."""
        if count >= len(self.lambdas):
            return self
        used = np.atleast_3d(self.values[:count]).any(axis=(0, 2))
        return replace(
            self,
            lambdas=self.lambdas[:count],
            intercepts=self.intercepts[:count],
            columns=self.columns[used],
            values=self.values[:count, used],
            deviance=self.deviance[:count],
            df=self.df[:count],
            converged=self.converged[:count],
            separated=False,  # That was a fact about the last segment.
        )

    def _values(self, segments: Segments) -> np.ndarray:
        values = self.values[segments]
        return values if values.ndim < self.values.ndim else np.moveaxis(values, 0, -1)

    def coefficients(self, segments: Segments = ALL) -> np.ndarray:
        """(p,) for one segment and (p, S) for several; multinomial: (p, K) and (p, K, S)."""
        values = self._values(segments)
        full = np.zeros((self.ncol, *values.shape[1:]))
        full[self.columns] = values
        return full

    def link(
        self, x: Matrix, rows: np.ndarray | None = None, segments: Segments = ALL
    ) -> np.ndarray:
        """The linear predictor without any shift, shaped as `coefficients` with n for p."""
        values = self._values(segments)
        tail = values.shape[1:]
        values = values.reshape(len(self.columns), int(np.prod(tail)))
        used = values.any(axis=1)
        columns, values = self.columns[used], values[used]
        if not isinstance(x, np.ndarray):
            chosen = x[:, columns] if rows is None else x[:, columns][rows]
        elif rows is not None:
            chosen = x[np.ix_(rows, columns)]
        elif 8 * len(columns) < self.ncol:
            chosen = x[:, columns]
        else:  # Multiplying by zeros is quicker than copying most of x.
            chosen, values = x, self.coefficients(segments).reshape(self.ncol, -1)
        link = (chosen @ values).reshape(chosen.shape[0], *tail)
        link += self.intercepts[segments].T
        return link


def mean_deviance(
    family: str, y: np.ndarray, link: np.ndarray, weights: np.ndarray | None = None
) -> np.ndarray:
    """Σ v × row deviance / Σ v for each column of `link` (n, S), which includes any shift."""
    y = np.array(y, float)
    weights = np.ones(len(y)) if weights is None else np.array(weights, float)
    # A link of -inf (a count never seen) would make 0 × inf of a count of 0.
    links = np.maximum(link.T, -1e300, order="C")
    loss = np.empty(len(links))
    losses(FAMILIES[family], y, weights, links, np.empty(len(y)), loss)
    return 2 * (loss - saturated_loss(family, y, weights)) / weights.sum()
