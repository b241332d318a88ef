"""Proving that variables outside the working set stay 0, while reading few of their columns.

The residual changes slowly along a path. Its projection on a few earlier residuals gives each
gradient at no cost, and Cauchy-Schwarz bounds the rest. Only doubtful columns are read.
"""

import math

import numpy as np

from rstyle.solvers.path.compiled.columns import add_multiple, clear, column_dot, copy, dot
from rstyle.solvers.path.compiled.decorators import inner
from rstyle.solvers.path.compiled.records import BASIS_SIZE, Design, Outside, Screen, State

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
        total += float(part)
    return total


@inner
def _extend_basis(
    design: Design, screen: Screen, k: int, residual: np.ndarray, coarse: bool, stop: np.ndarray
) -> None:
    """Read every column against the part of the residual that the basis misses."""
    size = screen.sizes[k] % BASIS_SIZE
    new, products = screen.basis[k, size], screen.products[k, size]
    copy(new, residual)
    for b in range(2 * size):  # Once leaves a small remainder short of orthogonal.
        earlier = screen.basis[k, b % size]
        add_multiple(new, -dot(new, earlier), earlier)
    square = dot(new, new)
    screen.sizes[k] = size
    if not square > 1e-22 * dot(residual, residual):  # Rounding error has no direction of its own.
        return
    scale = 1.0 / math.sqrt(square)
    for i in range(len(new)):
        new[i] *= scale
    for i in range(len(new) if coarse else 0):
        screen.coarse_residual[i] = new[i]
    for j in range(len(products)):
        if stop[0]:
            return
        if coarse:
            products[j] = _coarse_dot(screen.coarse[j], screen.coarse_residual)
            products[j] *= screen.extents[1, j]
        else:
            products[j] = column_dot(design, j, new)
    screen.sizes[k] = size + 1


@inner
def _bound_gradients(
    design: Design,
    screen: Screen,
    outside: Outside,
    k: int,
    residual: np.ndarray,
    state: State,
    stop: np.ndarray,
) -> None:
    """Class k's gradients: exact wherever a candidate's may exceed its penalty."""
    # These uses need the gradients themselves, not only their side of the penalty.
    read_all = state.segment < 0 or state.tracking != 0
    precise = state.segment < 0 or (state.tracking and state.tolerance < 1e-11)
    coarse = len(screen.coarse) > 0 and not precise
    gradients, gates, doubtful = outside.gradients[k], outside.gates[k], outside.columns
    norms, steps = screen.extents[0], screen.extents[1]
    square, per_factor = dot(residual, residual), state.lam * state.l1_share
    budget = (0.08 if coarse else 0.3) * len(design.values)
    while True:
        if read_all:
            _extend_basis(design, screen, k, residual, coarse, stop)
        missed, weight = square, 0.0
        clear(gradients)
        for b in range(screen.sizes[k]):
            share = dot(residual, screen.basis[k, b])
            add_multiple(gradients, share, screen.products[k, b])
            missed, weight = missed - share * share, weight + abs(share)
        by_norm, by_step = math.sqrt(max(missed, 0.0) + 1e-12 * square), 0.0
        if len(screen.coarse):
            by_norm += weight * COARSE_ROUNDING
            by_step = weight * math.sqrt(design.n) * 0.51
        count = entries = 0
        for j in range(0 if precise else len(gradients)):
            most = abs(gradients[j]) + by_norm * norms[j] + by_step * steps[j]
            if most > per_factor * gates[j]:
                doubtful[count] = j
                count, entries = count + 1, entries + design.starts[j + 1] - design.starts[j]
        if read_all or entries <= budget:
            break
        read_all = True
    for i in range(count):
        if not stop[0]:
            gradients[doubtful[i]] = column_dot(design, doubtful[i], residual)


@inner
def update_gradients(
    design: Design,
    screen: Screen,
    outside: Outside,
    variables: np.ndarray,
    residuals: np.ndarray,
    state: State,
    stop: np.ndarray,
) -> None:
    """The candidates' gradients: exact wherever one may exceed its penalty."""
    if screen.basis.shape[1]:
        for k in range(len(residuals)):
            _bound_gradients(design, screen, outside, k, residuals[k], state, stop)
        return
    for j in range(outside.gates.shape[1]):
        for k in range(0 if stop[0] else len(residuals)):
            if outside.gates[k, j] < np.inf or (state.tracking and not variables[k, j].member):
                outside.gradients[k, j] = column_dot(design, j, residuals[k])
