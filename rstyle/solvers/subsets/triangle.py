"""Least squares on any subset of the columns, without going back to the rows."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy.linalg import lapack

from rstyle.solvers.triangular import (
    ROUNDING,
    column_norms,
    independent_columns,
    inverse,
    solve,
    triangular_factor,
)


@dataclass(frozen=True, eq=False)
class Triangle:
    """The square R of the weighted columns and, last, the response, all about their `centre`."""

    factor: np.ndarray
    centre: np.ndarray
    total_weight: float
    # A column is aliased if less than this share of it is new.
    tol: float

    @classmethod
    def of(
        cls, x: np.ndarray, y: np.ndarray, weights: np.ndarray, intercept: bool, tol: float
    ) -> Self:
        rows, width, total = len(x), x.shape[1] + 1, float(weights.sum())
        centre = np.append(weights @ x, weights @ y) / total if intercept else np.zeros(width)

        def block(chosen: slice) -> np.ndarray:
            both = np.column_stack([x[chosen], y[chosen]]) - centre
            return both * np.sqrt(weights[chosen])[:, None]

        factor = np.zeros((width, width))
        factor[: min(rows, width)] = triangular_factor(block, rows, width)
        return cls(factor, centre, total, tol)

    @property
    def width(self) -> int:
        """How many columns there are, without the response."""
        return len(self.factor) - 1

    @cached_property
    def _spreads(self) -> np.ndarray:
        return column_norms(self.factor)

    @cached_property
    def _sizes(self) -> np.ndarray:
        return np.hypot(self._spreads, self.centre * self.total_weight**0.5)

    @cached_property
    def floors(self) -> np.ndarray:
        """A column that adds no more than this to the ones before it is aliased."""
        return np.maximum(self.tol * self._spreads, ROUNDING * self._sizes)

    @cached_property
    def _has_aliases(self) -> bool:
        is_wide = self.width > len(self._filled)
        return is_wide or len(self._independent(np.arange(self.width))) < self.width

    def independent(self, columns: np.ndarray) -> np.ndarray:
        """Those of `columns` that the ones before them do not explain."""
        return self._independent(columns) if self._has_aliases else columns

    @cached_property
    def _filled(self) -> np.ndarray:
        """Without the rows of zeros that pad it, when the data had fewer rows than columns."""
        return self.factor[: np.flatnonzero(self.factor.any(axis=1)).max(initial=0) + 1]

    def _independent(self, columns: np.ndarray) -> np.ndarray:
        own = self.reduced(columns)[: min(len(columns), len(self._filled)), :-1]
        return columns[independent_columns(own, self.floors[columns], self._sizes[columns])]

    def reduced(self, columns: np.ndarray) -> np.ndarray:
        """The triangle of these columns and the response."""
        return np.triu(self._reflected(columns)[: len(columns) + 1])

    def rss(self, columns: np.ndarray) -> float:
        """The residual sum of squares on `columns`, which are independent."""
        return float(self._reflected(columns)[len(columns), -1] ** 2)

    def slopes(self, columns: np.ndarray) -> np.ndarray:
        own = self.reduced(columns)
        return solve(own[:-1, :-1], own[:-1, -1])

    def _reflected(self, columns: np.ndarray) -> np.ndarray:
        own = lapack.dgeqrf(self._filled[:, np.append(columns, self.width)], overwrite_a=True)[0]
        lacking = len(columns) + 1 - len(own)
        return np.pad(own, [(0, lacking), (0, 0)]) if lacking > 0 else own


class Deletions:
    """Subsets of some independent columns, each without a decomposition of its own."""

    def __init__(self, triangle: Triangle, columns: np.ndarray) -> None:
        own = triangle.reduced(columns)
        self._root = inverse(own[:-1, :-1])
        self._effects, self._rss = own[:-1, -1], own[-1, -1] ** 2
        self._places = np.full(triangle.width, -1)
        self._places[columns] = np.arange(len(columns))

    def covers(self, columns: np.ndarray) -> bool:
        return bool(np.all(self._places[columns] >= 0))

    def rss(self, columns: np.ndarray) -> float:
        """The deleted columns' rows of R⁻¹ span what only they explained."""
        lost = np.linalg.qr(np.delete(self._root, self._places[columns], axis=0).T)[0]
        return float(self._rss + np.sum((self._effects @ lost) ** 2))
