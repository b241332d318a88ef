"""Proving that variables outside the working set stay 0, while reading few of their columns.

The residual changes slowly along a path. Its projection on a few earlier residuals gives each
gradient at no cost, and Cauchy-Schwarz bounds the rest. Only doubtful columns are read.
"""

import math

import numpy as np

from rstyle.solvers.path.compiled.columns import add_multiple, column_dot, copy, dot
from rstyle.solvers.path.compiled.decorators import inner
from rstyle.solvers.path.compiled.records import (
    BASIS_SIZE,
    CANDIDATE,
    EXCLUDED,
    Design,
    Record,
    Screen,
)

COARSE_STEPS = 32767.0
COARSE_BLOCK = 1024
# What float32 can lose over a block, relative to the product of the two norms.
COARSE_ROUNDING = (COARSE_BLOCK + 2) * 2.0**-24


@inner
def _coarse_dot(column: np.ndarray, vector: np.ndarray) -> float:
    total = 0.0
    for low in range(0, len(vector), COARSE_BLOCK):
        left, right, part = column[low:], vector[low : low + COARSE_BLOCK], np.float32(0.0)
        for i in range(len(right)):
            part += np.float32(left[i]) * right[i]
        total += part
    return total


@inner
def _extend_basis(
    design: Design,
    features: np.ndarray,
    variables: np.ndarray,
    screen: Screen,
    k: int,
    residual: np.ndarray,
    coarse: bool,
    stop: np.ndarray,
) -> None:
    """Read every column against the part of the residual that the basis misses."""
    size = screen.sizes[k] % BASIS_SIZE
    basis, products = screen.basis[k], screen.products[k]
    new = basis[size]
    copy(new, residual)
    for _ in range(2):  # Once leaves a small remainder short of orthogonal.
        for b in range(size):
            add_multiple(new, -dot(new, basis[b]), basis[b])
    scale = 1.0 / (math.sqrt(dot(new, new)) + 1e-300)
    for i in range(len(new)):
        new[i] *= scale
    for i in range(len(new) if coarse else 0):
        screen.coarse_residual[i] = new[i]
    for j in range(len(features)):
        if variables[j].role == EXCLUDED or stop[0]:
            products[size, j] = 0.0
        elif coarse:
            product = _coarse_dot(screen.coarse[j], screen.coarse_residual)
            products[size, j] = product * features[j].reach / COARSE_STEPS
        else:
            products[size, j] = column_dot(design, j, new)
    screen.sizes[k] = size + 1


@inner
def update_gradients(
    design: Design,
    features: np.ndarray,
    variables: np.ndarray,
    screen: Screen,
    k: int,
    residual: np.ndarray,
    state: Record,
    stop: np.ndarray,
) -> None:
    """Class k's gradients: exact wherever a candidate's may exceed its penalty."""
    # These uses need the gradients themselves, not only their side of the penalty.
    everywhere = state.segment < 0 or state.tracking or state.grouped
    precise = state.segment < 0 or state.grouped or (state.tracking and state.tolerance < 1e-11)
    coarse = len(screen.coarse) > 0 and not precise
    basis, products, count = screen.basis[k], screen.products[k], len(features)
    estimates, square = screen.scratch[:count], dot(residual, residual)
    per_lambda = state.lam * state.l1_share
    budget = (0.08 if coarse else 0.3) * len(design.values)
    read_all = everywhere != 0
    while True:
        if read_all:
            _extend_basis(design, features, variables, screen, k, residual, coarse, stop)
        missed, weight = square, 0.0
        for j in range(count):
            estimates[j] = 0.0
        for b in range(screen.sizes[k]):
            share = dot(residual, basis[b])
            add_multiple(estimates, share, products[b])
            missed, weight = missed - share * share, weight + abs(share)
        by_norm, by_reach = math.sqrt(max(missed, 0.0) + 1e-12 * square), 0.0
        if len(screen.coarse):
            by_norm += weight * COARSE_ROUNDING
            by_reach = weight * math.sqrt(design.n) * 0.51 / COARSE_STEPS
        doubtful = 0
        for j in range(count):
            variable = variables[j]
            variable.gradient = estimates[j]
            bound = abs(estimates[j]) + by_norm * features[j].norm + by_reach * features[j].reach
            estimates[j] = bound - per_lambda * variable.factor
            if variable.role == CANDIDATE and estimates[j] > 0.0:
                doubtful += design.starts[j + 1] - design.starts[j]
        if read_all or doubtful <= budget:
            break
        read_all = True
    for j in range(0 if precise else count):
        if estimates[j] > 0.0 and variables[j].role == CANDIDATE and not stop[0]:
            variables[j].gradient = column_dot(design, j, residual)
