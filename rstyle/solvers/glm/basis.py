"""The columns in which a model is solved: centred, and with the aliased ones left out."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from rstyle.solvers.triangular import (
    ROUNDING,
    column_norms,
    for_blocks,
    independent_columns,
    solve,
    triangular_factor,
)

# A column whose spread is a smaller share of its size is far from 0, as a timestamp is.
DISTANT = 1e-5


@dataclass(eq=False)
class Reduced:
    """A weighted least-squares problem, reduced to the square system factor @ β = effects."""

    factor: np.ndarray
    effects: np.ndarray


def reduce_rows(z: np.ndarray, y: np.ndarray, weights: np.ndarray | None) -> Reduced:
    return reduce_blocks(z, lambda rows: (y[rows], None if weights is None else weights[rows]))


def reduce_blocks(
    z: np.ndarray, response: Callable[[slice], tuple[np.ndarray, np.ndarray | None]]
) -> Reduced:
    """`response` gives y and the weights for some rows."""
    rows, width = z.shape

    def block(chosen: slice) -> np.ndarray:
        y, weights = response(chosen)
        both = np.empty((len(y), width + 1), order="F")
        both[:, :width], both[:, width] = z[chosen], y
        if weights is not None:
            both *= np.sqrt(weights)[:, None]
        return both

    factor = triangular_factor(block, rows, width, responses=1)
    return Reduced(factor[:, :width], factor[:, width])


@dataclass(frozen=True, eq=False)
class Basis:
    """Positions count the model's columns, with the intercept first if there is one."""

    intercept: bool
    # What is subtracted from each column of x. Without an intercept, nothing may be.
    centre: np.ndarray
    kept: np.ndarray
    aliased: np.ndarray
    # In the fitted rows, the aliased columns equal the kept ones @ aliases, to within `slack`.
    aliases: np.ndarray
    slack: np.ndarray

    def columns(self, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The kept columns for new rows, and which rows break the pattern that aliased the rest."""
        z = centred(x, self.centre, self.intercept)
        if not len(self.aliased):
            return z, np.zeros(len(z), dtype=bool)
        kept = z[:, self.kept]
        allowed = self.slack + 1e-6 * (np.abs(kept) @ np.abs(self.aliases))
        return kept, (np.abs(z[:, self.aliased] - kept @ self.aliases) > allowed).any(axis=1)

    def uncentre(self, values: np.ndarray) -> np.ndarray:
        """Coefficients of the kept columns (along the first axis), for x's own origin."""
        if not self.intercept:
            return values
        moved = values.copy()
        moved[0] -= self.centre[self.kept[1:] - 1] @ values[1:]
        return moved


def centred(x: np.ndarray, centre: np.ndarray, intercept: bool) -> np.ndarray:
    """x less `centre`, after a column of ones if `intercept`."""
    z = np.empty((len(x), x.shape[1] + intercept), order="F")

    def fill(rows: slice) -> None:
        z[rows, : int(intercept)] = 1
        z[rows, int(intercept) :] = x[rows]
        z[rows, int(intercept) :] -= centre

    for_blocks(fill, *z.shape)
    return z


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
    reduced = reduce_rows(z, y, weights)
    norms = column_norms(reduced.factor)
    levels = np.abs(np.concatenate([[0.0] * intercept, means])) * math.sqrt(total)
    spreads, sizes = norms, np.hypot(norms, levels)
    if not intercept:
        squares = for_blocks(lambda rows: shares[rows] @ (z[rows] - means) ** 2, *z.shape)
        spreads, sizes = np.sqrt(sum(squares)), norms
    # A column far from 0 is nearly constant, and so its products are nearly their other factors.
    # All of them still count, so then only what is lost in rounding is aliased.
    is_distant = (spreads < DISTANT * sizes) & (spreads > ROUNDING * sizes)
    floors = spreads * (0 if is_distant.any() else tol)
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
