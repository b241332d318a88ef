"""An upper Cholesky factor R that gains and loses one variable at a time."""

import math

import numpy as np

from rstyle.solvers.path.compiled.columns import dot
from rstyle.solvers.path.compiled.decorators import inner
from rstyle.solvers.path.compiled.records import Gram, State


@inner
def solve_transposed(factor: np.ndarray, x: np.ndarray) -> None:
    """Overwrite x with the solution of R'z = x, four rows of R at a time."""
    size = len(x)
    whole = size - size % 4
    for i in range(0, whole, 4):
        r0, r1, r2, r3 = factor[i][i:], factor[i + 1][i:], factor[i + 2][i:], factor[i + 3][i:]
        rest = x[i:]
        z0 = rest[0] / r0[0]
        z1 = (rest[1] - z0 * r0[1]) / r1[1]
        z2 = (rest[2] - z0 * r0[2] - z1 * r1[2]) / r2[2]
        z3 = (rest[3] - z0 * r0[3] - z1 * r1[3] - z2 * r2[3]) / r3[3]
        rest[0], rest[1], rest[2], rest[3] = z0, z1, z2, z3
        if z0 != 0.0 or z1 != 0.0 or z2 != 0.0 or z3 != 0.0:
            for j in range(len(rest) - 4):
                rest[j + 4] -= z0 * r0[j + 4] + z1 * r1[j + 4] + z2 * r2[j + 4] + z3 * r3[j + 4]
    for i in range(whole, size):
        x[i] /= factor[i, i]
        for j in range(i + 1, size):
            x[j] -= x[i] * factor[i, j]


@inner
def solve(factor: np.ndarray, x: np.ndarray) -> None:
    """Overwrite x with the solution of R'R z = x."""
    solve_transposed(factor, x)
    for i in range(len(x) - 1, -1, -1):
        x[i] = (x[i] - dot(x[i + 1 :], factor[i][i + 1 :])) / factor[i, i]


@inner
def append(gram: Gram, state: State, a: int, ridge: float, dependent_too: bool) -> bool:
    """Add member a, unless it is a combination of the others and `dependent_too` is false."""
    size = state.factor_size
    column, factor, hessian = gram.vectors[1][:size], gram.matrix, gram.matrix[1:]
    for i in range(size):
        column[i] = hessian[max(a, gram.free[i]), min(a, gram.free[i])]
    solve_transposed(factor, column)
    diagonal = hessian[a, a] + ridge
    pivot = diagonal - dot(column, column)
    if not (pivot > 1e-11 * diagonal or (dependent_too and diagonal > 0.0)):
        return False
    for i in range(size):
        factor[i, size] = column[i]
    factor[size, size] = math.sqrt(max(pivot, 1e-14 * diagonal))
    gram.free[size] = a
    state.factor_size += 1
    return True


@inner
def remove(gram: Gram, state: State, position: int) -> None:
    """Drop one column, and rotate the rows below it back into a triangle."""
    factor, size = gram.matrix, state.factor_size - 1
    for i in range(position + 1):
        row = factor[i][position : size + 1]
        for j in range(len(row) - 1):
            row[j] = row[j + 1]
    carried = gram.vectors[1]
    for j in range(position, size):
        carried[j] = factor[position, j]
    for i in range(position, size):
        gram.free[i] = gram.free[i + 1]
        upper, lower, out = carried[i:size], factor[i + 1][i + 1 :], factor[i][i:]
        length = math.sqrt(upper[0] * upper[0] + lower[0] * lower[0])
        cosine, sine = upper[0] / length, lower[0] / length
        for j in range(len(upper)):
            above, below = upper[j], lower[j]
            out[j] = cosine * above + sine * below
            upper[j] = cosine * below - sine * above
    state.factor_size = size
