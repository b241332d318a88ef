"""The solver's memory. A variable is one column in one class; column p is the intercept.

Everything is in the units of the stored design, whose columns have unit variance.
"""

from typing import Any, NamedTuple

import numpy as np

# One element of a structured array, whose fields numba reads as attributes.
Record = Any

GAUSSIAN, BINOMIAL, POISSON, MULTINOMIAL = range(4)
FAMILIES = {
    "gaussian": GAUSSIAN,
    "binomial": BINOMIAL,
    "poisson": POISSON,
    "multinomial": MULTINOMIAL,
}

# Two fits come before the first segment: the intercept alone, then all that is unpenalised.
NULL_FIT, FREE_FIT = -2, -1
# Why the kernel has come back to Python.
FINISHED, NEEDS_ROOM, NEEDS_DESCENT, PRESSURES_FULL, STOPPED = range(5)

ROW_BLOCK = 512
BASIS_SIZE = 4


def _record(floats: str, integers: str = "") -> np.dtype:
    fields = [(name, "f8") for name in floats.split()] + [(name, "i8") for name in integers.split()]
    return np.dtype(fields, align=True)


FEATURE = _record(
    "centre scale "  # stored column = (x - centre) / scale
    "mean deviation plain_mean "  # of x: the first two are weighted
    "norm reach "  # the stored column's length and largest magnitude
    "signature"  # equal in magnitude for columns that repeat each other
)
RULE = _record("ridge lower upper gamma")
VARIABLE = _record(
    "factor omega "  # the L1 penalty is λ × l1_share × factor × omega
    "pressure",  # |gradient| / factor at the latest segment where the variable was 0
    "member stored",  # stored: its column of Output.values, or -1
)
MEMBER = _record(
    "beta gradient "  # the point where the loss was last evaluated, and the gradient there
    "target slope "  # the minimum of the quadratic model, and the model's gradient there
    "l1 l2 lower upper "
    "before gradient_before "  # the evaluated point before this one
    "anchor base push "  # the model's origin; the gradient with the ridge, there and at target
    "sign damping "  # the side of 0 that it is free on; the ridge that the factor was built with
    "latest beta1 beta2 latest_slope slope1 slope2 "  # the latest three segments
    "curvature mean "  # under the current row weights
    "step direction remainder",  # conjugate gradients
    "column klass age factored",
)
SEGMENT = _record("lam deviance", "nonzero converged")
STATE = _record(
    "l1_share l2_share tolerance path_tolerance "
    "saturated "  # deviance = 2 (loss - saturated)
    "least_gain most_explained "  # the early stop
    "first_lambda "  # what a relative grid is multiplied by, if it is known beforehand
    "lam cutoff ahead loss model_loss null_deviance "
    "noise "  # a gradient below noise × the column's norm is rounding error
    "factored_lam waste "  # λ at the last factorisation; nanoseconds lost to its age since
    "entries sweeps_per_segment",  # in the members' columns; a running mean
    "family grouped intercept maxit segments relative_grid tracking take_all gram_limit "
    "unit_curvature factored_segment gain_lag gain_is_relative stopped_early "
    "segment begun solved size outside stored wanted gram_wanted output_wanted "
    "first_segment nonzero "  # where this branch of the path began; in the latest segment
    "use_gram gram_size factor_size passes segment_passes converged diverging "
    "residual_is_current unchecked unfinished",
)


class Design(NamedTuple):
    """Columns end to end. One with n entries is a plain vector, in a sparse design too."""

    values: np.ndarray
    rows: np.ndarray  # uint32; empty in a dense design
    starts: np.ndarray  # (p + 2,)
    n: int


class Rows(NamedTuple):
    """Arrays of shape (classes, n), but for `weights` (n,) and `spare`."""

    response: np.ndarray
    weights: np.ndarray
    offset: np.ndarray  # of shape (0, n) if there is none
    curvature: np.ndarray  # the loss's second derivative; multinomial: the probabilities
    residual: np.ndarray  # weights × (mean - response)
    frozen: np.ndarray  # the curvature in the Gram matrix; without one, scratch
    spare: np.ndarray  # (3, n) for a multinomial, and otherwise (3, 0)


class Working(NamedTuple):
    """The working set, and its members listed class by class for the column operations."""

    members: np.ndarray
    order: np.ndarray
    columns: np.ndarray
    class_starts: np.ndarray
    numbers: np.ndarray  # in `order`: what to multiply the columns by
    sums: np.ndarray  # in `order`: the columns' inner products


class Gram(NamedTuple):
    """The members' Hessian, and the upper Cholesky factor of the part that is free to move.

    They share a matrix: the factor is its upper triangle, and the Hessian is the lower triangle
    of `matrix[1:]`.
    """

    matrix: np.ndarray
    free: np.ndarray  # the member at each position of the factor
    fixed: np.ndarray  # uint32; scratch for a list of the others
    vectors: np.ndarray  # (3, capacity)


class Panel(NamedTuple):
    """Scratch for weighted columns: a dense tile, or sparse columns turned into rows."""

    values: np.ndarray
    owners: np.ndarray
    row_ends: np.ndarray


class Screen(NamedTuple):
    """Orthonormal past residuals and every column's product with them, class by class."""

    basis: np.ndarray  # (classes, BASIS_SIZE, n); without a basis, every candidate is read
    products: np.ndarray  # (classes, BASIS_SIZE, p + 1)
    sizes: np.ndarray
    extents: np.ndarray  # (2, p + 1): each column's norm, and its step in `coarse`
    coarse: np.ndarray  # a large dense design rounded to int16; otherwise empty
    coarse_residual: np.ndarray


class Outside(NamedTuple):
    """What is read of every variable at every segment, kept apart so that it is read quickly."""

    gradients: np.ndarray  # (classes, p + 1): exact where they may exceed the penalty
    gates: np.ndarray  # (classes, p + 1): a candidate's factor, and infinity for the others
    shortlist: np.ndarray  # column × classes + class
    scores: np.ndarray  # of the shortlist: |gradient| / penalty
    columns: np.ndarray  # (p + 1,): scratch for a list of columns


class Output(NamedTuple):
    segments: np.ndarray
    intercepts: np.ndarray  # (segments, classes); the first row comes in as the starting point
    values: np.ndarray  # (segments from `first_segment` on, capacity), in x's units
    variables: np.ndarray  # column × classes + class, for each column of `values`
    pressures: np.ndarray  # (some segments, p)
