"""Orthogonal polynomials, for `poly()` and for the contrasts of an ordered factor."""

from dataclasses import dataclass

import numpy as np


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
