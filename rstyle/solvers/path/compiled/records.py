"""The solver's memory. A variable is one column in one class; column p is the intercept.

Everything is in the units of the stored design, whose columns have unit variance.
"""

from typing import Any, NamedTuple

import numpy as np

# One element of a structured array, whose fields numba reads as attributes.
Record = Any

# Two fits come before the first segment: the intercept alone, then all that is unpenalised.
NULL_FIT, FREE_FIT = -2, -1
# Why the kernel has come back to Python.
FINISHED, NEEDS_ROOM, NEEDS_DESCENT, ENTRY_LAMBDAS_FULL = range(4)
WORTH_A_FORK, LEAP_FAILED, STOPPED = range(4, 7)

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
    "entry_lambda",  # |gradient| / factor when it was last 0: the λ at which it would enter
    "member stored",  # stored: its column of Output.values, or -1
)
MEMBER = _record(
    "beta gradient "  # the point where the loss was last evaluated, and the gradient there
    "before gradient_before "  # the evaluated point before this one
    "base push anchor "  # the gradient with the ridge at `anchor` and `target`; the model's origin
    "target slope "  # the minimum of the quadratic model, and the model's gradient there
    "l1 l2 lower upper "
    "curvature mean "  # under the current row weights
    "sign damping "  # the side of 0 that it is free on; the ridge that the factor was built with
    "latest beta1 beta2 latest_slope slope1 slope2 "  # the latest three segments
    "step direction remainder",  # conjugate gradients
    "column klass age factored",
)
SEGMENT = _record("lam deviance", "nonzero converged")


class State:
    """The settings and progress of one path, in one record. A flag is an int that is 0 or 1."""

    # Settings.
    family: int  # one of jit.losses.FAMILIES
    grouped: int  # flag: a column is penalised by its length over the classes
    intercept: int  # flag: the model has one
    unit_curvature: int  # flag: gaussian, with every weight 1
    l1_share: float  # what multiplies λ in the L1 penalty
    l2_share: float  # and in the ridge
    saturated: float  # the least possible loss: deviance = 2 (loss - saturated)
    path_tolerance: float  # the share of the deviance that a converged segment may leave
    maxit: int  # the most passes in one segment
    relative_grid: int  # flag: the segments' λ come in as multiples of the first
    first_lambda: float  # that first λ if it is known beforehand, and otherwise 0
    tracking: int  # flag: Output.entry_lambdas is filled
    take_all: int  # flag: every column joins the working set at once
    gram_limit: int  # the most members that a Gram matrix may have
    fork_cost: float  # nanoseconds of work left that are worth a fork; infinite if none may come
    leap_passes: int  # a fork's first segment is given up after this many
    gain_lag: int  # how many segments the early stop looks back; 0 for no early stop
    least_gain: float  # the path ends if the share of deviance explained gains less
    gain_is_relative: int  # flag: `least_gain` is a share of what is explained
    most_explained: float  # the path ends if more than this share is explained

    # Along the path.
    segment: int  # the one being fitted, from NULL_FIT on
    segments: int  # how many to fit; the early stop and a fork lower it
    first_segment: int  # where this branch of the path began
    stopped_early: int  # flag: the early stop has ended the path
    diverging: int  # flag: an unpenalised coefficient is running away
    null_deviance: float  # of NULL_FIT
    noise: float  # a gradient below this × its column's norm is rounding error
    tolerance: float  # the one in force: tighter before the first segment, looser on a leap
    passes: int  # over the working set, in all finished segments
    nonzero: int  # the coefficients in the latest finished segment
    stored: int  # the columns of Output.values in use

    # In this segment.
    lam: float  # its λ
    begun: int  # flag: its λ and penalties are set
    solved: int  # flag: the working set has been solved at this λ at least once
    unfinished: int  # flag: a descent has paused, so that the method can be chosen again
    unchecked: int  # flag: the gradients outside the working set are out of date
    converged: int  # flag: the latest solve reached the tolerance
    segment_passes: int  # over the working set, so far
    cutoff: float  # a candidate joins above this score; the strong rule sets it below 1
    ahead: float  # a descent starts this multiple of the last segment's move further on
    loss: float  # at the members' `beta`
    model_loss: float  # at their `target`, by the quadratic model
    residual_is_current: int  # flag: Rows.residual belongs to `beta`

    # The working set and its method.
    size: int  # its members
    outside: int  # the variables outside it whose gradients are watched
    entries: float  # the numbers stored in its members' columns
    use_gram: int  # flag: it is solved with a Gram matrix, and not by descent
    sweeps_per_segment: float  # a running mean of what descents have taken
    gram_size: int  # the members that the Hessian covers
    factor_size: int  # the members in the Cholesky factor
    factored_lam: float  # λ at the latest factorisation
    factored_segment: int  # and its segment
    waste: float  # nanoseconds, roughly, that a fresh factor would have saved since

    # What NEEDS_ROOM asks for.
    wanted: int  # members of the working set
    gram_wanted: int  # members of the Gram matrix
    output_wanted: int  # columns of Output.values


STATE = np.dtype(
    [(name, "f8" if kind is float else "i8") for name, kind in State.__annotations__.items()],
    align=True,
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
    entry_lambdas: np.ndarray  # (some segments, p)
