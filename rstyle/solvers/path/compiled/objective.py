"""Evaluating the loss on the working set, and moving only downhill."""

import math

import numpy as np

from rstyle.jit.losses import MULTINOMIAL, scalar_loss
from rstyle.solvers.path.compiled.columns import clear, combine, copy, correlate, rows_at_once
from rstyle.solvers.path.compiled.decorators import inner
from rstyle.solvers.path.compiled.families import multinomial_loss
from rstyle.solvers.path.compiled.records import Design, Rows, State, Working


@inner
def evaluate(design: Design, rows: Rows, working: Working, state: State, gradient: bool) -> None:
    """The loss, residual and curvature at the members' `beta`, in one read of their columns."""
    for a in range(state.size):
        working.numbers[a] = working.members[working.order[a]].beta
        working.sums[a] = 0.0
    classes, block, loss = len(rows.response), rows_at_once(design, state.size), 0.0
    for low in range(0, design.n, block):
        high = min(low + block, design.n)
        for k in range(classes):
            link = rows.curvature[k][low:high]
            if len(rows.offset):
                copy(link, rows.offset[k][low:])
            else:
                clear(link)
            combine(design, working, k, low, link)
        if state.family == MULTINOMIAL:
            loss += multinomial_loss(rows, low, high)
        else:
            y, link = rows.response[0][low:], rows.curvature[0][low:high]
            loss += scalar_loss(state.family, y, rows.weights[low:], link, rows.residual[0][low:])
        for k in range(classes if gradient else 0):
            correlate(design, working, k, low, rows.residual[k][low:high])
    for a in range(state.size if gradient else 0):
        working.members[working.order[a]].gradient = working.sums[a]
    state.loss = state.model_loss = loss
    state.segment_passes += 1


@inner
def penalty(members: np.ndarray, size: int, width: int) -> float:
    """The penalty at `beta`. A group is `width` members in a row; a lasso has groups of one."""
    total = 0.0
    for first in range(0, size, width):
        square = 0.0
        for a in range(first, first + width):
            square += members[a].beta * members[a].beta
        total += members[first].l1 * math.sqrt(square) + 0.5 * members[first].l2 * square
    return total


@inner
def rounding(state: State) -> float:
    """Changes of the loss below this cannot be told from rounding error."""
    return 1e-13 * (abs(state.loss) + abs(state.saturated)) + 1e-16 * state.null_deviance


@inner
def allowance(state: State) -> float:
    """The decrease of the deviance that a converged fit may leave."""
    deviance = max(2.0 * (state.loss - state.saturated), 1e-4 * state.null_deviance)
    return max(state.tolerance * deviance, 1e-13 * rounding(state))


@inner
def move(design: Design, rows: Rows, working: Working, state: State, guess: bool) -> bool:
    """Take `beta` to `target`, or as far as lowers the objective, and say if it got there.

    A `guess` need not point downhill, so it is taken whole or not at all.
    """
    members, width = working.members, len(rows.response) if state.grouped else 1
    ceiling = state.loss + penalty(members, state.size, width) + rounding(state)
    for a in range(state.size):
        member = members[a]
        member.before, member.gradient_before = member.beta, member.gradient
        member.beta = member.target
    share = 1.0
    while True:
        evaluate(design, rows, working, state, state.use_gram != 0)
        if share == 0.0 or state.loss + penalty(members, state.size, width) <= ceiling:
            return share == 1.0
        share = 0.0 if guess or share < 1e-30 else share * (0.5 if share > 0.1 else 0.1)
        for a in range(state.size):
            member = members[a]
            member.beta = member.before + share * (member.target - member.before)
