"""Orthogonal polynomials, for `poly()` and for the contrasts of an ordered factor."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from rstyle.base.arguments import flag, whole
from rstyle.base.matrices.named import NamedMatrix
from rstyle.base.memory import require_memory

MAX_DEGREE = 94  # R's limit for an ordered factor's contrasts.


@dataclass(frozen=True)
class Polynomials:
    """Degrees 1, 2, …, orthonormal on the values that they were made from."""

    center: float
    constant: float
    # Column k: x times polynomial k, as a combination of polynomials 0 … k + 1.
    recurrence: np.ndarray

    @classmethod
    def orthonormal_on(cls, x: np.ndarray, degree: int) -> "Polynomials":
        center, constant = float(x.mean()), len(x) ** -0.5
        basis = np.full((degree + 1, len(x)), constant)
        recurrence = np.zeros((degree + 1, degree))
        for k in range(degree):
            rest = (x - center) * basis[k]
            for _ in range(2):  # One pass loses orthogonality at high degrees.
                overlap = basis[: k + 1] @ rest
                rest -= overlap @ basis[: k + 1]
                recurrence[: k + 1, k] += overlap
            recurrence[k + 1, k] = np.linalg.norm(rest)
            basis[k + 1] = rest / recurrence[k + 1, k]
        return cls(center, constant, recurrence)

    def __call__(self, x: np.ndarray) -> np.ndarray:
        basis = np.full((len(self.recurrence), len(x)), self.constant)
        for k, weights in enumerate(self.recurrence.T):
            rest = (x - self.center) * basis[k] - weights[: k + 1] @ basis[: k + 1]
            basis[k + 1] = rest / weights[k + 1]
        return basis[1:].T


@dataclass(frozen=True)
class Powers:
    """The columns of `poly`: products of each variable's polynomials, up to a total degree."""

    degree: int
    # For each variable. None stands for plain powers.
    polynomials: tuple[Polynomials | None, ...]

    @classmethod
    def on(cls, inputs: Sequence[np.ndarray], degree: Any, raw: Any) -> "Powers":
        top = whole("degree", 1 if degree is None else degree, 1, MAX_DEGREE)
        require_memory(8.0 * (top + 1) ** len(inputs), "These polynomials", "Lower the degree.")
        if len(set(map(len, inputs))) > 1:
            raise ValueError("The variables of poly() differ in length.")
        return cls(top, tuple(None if flag("raw", raw) else _fitted(x, top) for x in inputs))

    def __call__(self, *inputs: np.ndarray) -> NamedMatrix:
        top = self.degree
        bases = [
            x[:, None] ** np.arange(1, top + 1) if polynomials is None else polynomials(x)
            for polynomials, x in zip(self.polynomials, inputs, strict=True)
        ]
        grid = (powers[::-1] for powers in itertools.product(range(top + 1), repeat=len(inputs)))
        kept = [powers for powers in grid if 0 < sum(powers) <= top]
        columns = [
            np.prod([basis[:, k - 1] for basis, k in zip(bases, powers, strict=True) if k], axis=0)
            for powers in kept
        ]
        names = [".".join(map(str, powers)) for powers in kept]
        return NamedMatrix(np.column_stack(columns), names)


def _fitted(x: np.ndarray, degree: int) -> Polynomials:
    known = x[~np.isnan(x)]
    if np.isinf(known).any() or degree >= len(np.unique(known)):
        raise ValueError(
            f"Degree {degree} needs finite values, {degree + 1} or more of them distinct."
        )
    return Polynomials.orthonormal_on(known, degree)
