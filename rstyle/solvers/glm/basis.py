"""The columns in which a model is solved: centred, and with the aliased ones left out."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from rstyle.base.matrices.storage import Matrix, as_dense
from rstyle.solvers.glm.absorption import AbsorbedProblem, Absorption
from rstyle.solvers.glm.root import Root
from rstyle.solvers.glm.split import Columns, SplitColumns
from rstyle.solvers.triangular import (
    ROUNDING,
    column_norms,
    for_blocks,
    independent_columns,
    inverse,
    solve,
    triangular_factor,
)

# A column whose spread is a smaller share of its size is far from 0, as a timestamp is.
DISTANT = 1e-5
# Work on a row's mean costs about as much as this many cells of z.
ROW_COST = 4

# Gives y and the weights for some rows.
Response = Callable[[slice], tuple[np.ndarray, np.ndarray | None]]


@dataclass(eq=False)
class Reduced:
    """A weighted least-squares problem, reduced to the square system factor @ β = effects."""

    factor: np.ndarray
    effects: np.ndarray

    @property
    def norms(self) -> np.ndarray:
        """Of the weighted columns."""
        return column_norms(self.factor)

    @property
    def root(self) -> Root:
        return Root(inverse(self.factor))

    def solve(self, right: np.ndarray, transposed: bool = False) -> np.ndarray:
        return solve(self.factor, right, transposed)


AnyReduced: TypeAlias = Reduced | AbsorbedProblem


def reduce_rows(z: Columns, y: np.ndarray, weights: np.ndarray | None) -> AnyReduced:
    if isinstance(z, SplitColumns):
        return Absorption(z, y, np.ones(len(y)) if weights is None else weights).reduced()
    return _reduce_dense(z, _given(y, weights))


def reduce_blocks(z: Columns, response: Response) -> AnyReduced:
    if isinstance(z, np.ndarray):
        return _reduce_dense(z, response)
    y, weights = np.empty(len(z)), np.empty(len(z))

    def fill(rows: slice) -> None:
        y[rows], weights[rows] = response(rows)

    for_blocks(fill, len(z), ROW_COST)
    return reduce_rows(z, y, weights)


def _given(y: np.ndarray, weights: np.ndarray | None) -> Response:
    return lambda rows: (y[rows], None if weights is None else weights[rows])


def _reduce_dense(z: np.ndarray, response: Response) -> Reduced:
    rows, width = z.shape

    def block(chosen: slice) -> np.ndarray:
        y, weights = response(chosen)
        both = np.empty((len(y), width + 1), order="F")
        if weights is None:
            both[:, :width], both[:, width] = z[chosen], y
        else:
            roots = np.sqrt(weights)
            np.multiply(z[chosen], roots[:, None], out=both[:, :width])
            np.multiply(y, roots, out=both[:, width])
        return both

    factor = triangular_factor(block, rows, width, responses=1)
    return Reduced(factor[:, :width], factor[:, width])


@dataclass(frozen=True, eq=False)
class KeptColumns:
    """Positions count the model's columns, with the intercept first if there is one."""

    intercept: bool
    # What is subtracted from each column of x. Without an intercept, nothing may be.
    centre: np.ndarray
    kept: np.ndarray
    aliased: np.ndarray

    def uncentre(self, values: np.ndarray) -> np.ndarray:
        """Coefficients of the kept columns (along the first axis), for x's own origin."""
        if not self.intercept:
            return values
        moved = values.copy()
        moved[0] -= self.centre[self.kept[1:] - 1] @ values[1:]
        return moved

    def contrast(self, column: int) -> np.ndarray:
        """This times the centred columns' coefficients is a kept column's, for x's own origin."""
        weights = (self.kept == column).astype(float)
        if self.intercept and column == 0:
            weights[1:] = -self.centre[self.kept[1:] - 1]
        return weights


@dataclass(frozen=True, eq=False)
class Basis(KeptColumns):
    # In the fitted rows, the aliased columns equal the kept ones @ aliases, to within `slack`.
    aliases: np.ndarray
    slack: np.ndarray

    def columns(self, x: Matrix) -> tuple[np.ndarray, np.ndarray]:
        """The kept columns for new rows, and which rows break the pattern that aliased the rest."""
        z = centred(as_dense(x), self.centre, self.intercept)
        if not len(self.aliased):
            return z, np.zeros(len(z), dtype=bool)
        kept = z[:, self.kept]
        allowed = self.slack + 1e-6 * (np.abs(kept) @ np.abs(self.aliases))
        return kept, (np.abs(z[:, self.aliased] - kept @ self.aliases) > allowed).any(axis=1)


def centred(x: np.ndarray, centre: np.ndarray, intercept: bool) -> np.ndarray:
    """x less `centre`, after a column of ones if `intercept`."""
    z = np.empty((len(x), x.shape[1] + intercept), order="F")

    def fill(rows: slice) -> None:
        z[rows, : int(intercept)] = 1
        z[rows, int(intercept) :] = x[rows] - centre

    for_blocks(fill, *z.shape)
    return z


def has_distant_column(spreads: np.ndarray, sizes: np.ndarray) -> bool:
    """A column far from 0 is nearly constant, and so its products are nearly their other factors.

    All of them still count, so then only what is lost in rounding is aliased.
    """
    return bool(np.any((spreads < DISTANT * sizes) & (spreads > ROUNDING * sizes)))


def find_basis(
    x: np.ndarray, y: np.ndarray, weights: np.ndarray | None, intercept: bool, tol: float
) -> tuple[Basis, np.ndarray, Reduced]:
    """The basis, x in it, and the reduced regression of y on that.

    As in R, a column is aliased if less than the share `tol` of it is new. The share is of the
    column's spread and not of its size, so that a shift changes nothing.
    """
    shares = np.ones(len(x)) if weights is None else weights
    total = len(x) if weights is None else float(weights.sum())
    means = shares @ x / total
    centre = means if intercept else np.zeros_like(means)
    z = centred(x, centre, intercept)
    reduced = _reduce_dense(z, _given(y, weights))
    norms = reduced.norms
    levels = np.abs(np.concatenate([[0.0] * intercept, means])) * math.sqrt(total)
    spreads, sizes = norms, np.hypot(norms, levels)
    if not intercept:
        squares = for_blocks(lambda rows: shares[rows] @ (z[rows] - means) ** 2, *z.shape)
        spreads, sizes = np.sqrt(sum(squares)), norms
    floors = spreads * (0 if has_distant_column(spreads, sizes) else tol)
    kept = independent_columns(reduced.factor, floors, sizes)
    rank = len(kept)
    if rank == z.shape[1]:
        return Basis(intercept, centre, kept, kept[:0], np.empty((rank, 0)), norms[:0]), z, reduced
    aliased = np.setdiff1d(np.arange(z.shape[1]), kept)
    reordered = np.column_stack([reduced.factor[:, [*kept, *aliased]], reduced.effects])
    factor = np.asarray(np.linalg.qr(reordered, mode="r"))[:rank]
    aliases = solve(factor[:, :rank], factor[:, rank:-1])
    noise = ROUNDING * (sizes[aliased] + sizes[kept] @ np.abs(aliases))
    slack = 10 * (max(tol, 1e-7) * spreads[aliased] + noise) / np.sqrt(total / len(x))
    basis = Basis(intercept, centre, kept, aliased, aliases, slack)
    for place, column in enumerate(kept):  # In place, since z may be most of the memory in use.
        z[:, place] = z[:, column]
    return basis, z[:, :rank], Reduced(factor[:, :rank], factor[:, -1])
