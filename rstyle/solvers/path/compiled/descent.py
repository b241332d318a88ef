"""Solving on the working set without a matrix: sweeps with momentum, then conjugate gradients."""

import numpy as np

from rstyle.jit.losses import GAUSSIAN, MULTINOMIAL
from rstyle.solvers.path.compiled.columns import copy, dot
from rstyle.solvers.path.compiled.conjugate import conjugate_gradients, take_step
from rstyle.solvers.path.compiled.decorators import entry, inner
from rstyle.solvers.path.compiled.objective import allowance, evaluate, move, rounding
from rstyle.solvers.path.compiled.records import (
    Design,
    Gram,
    Panel,
    Rows,
    State,
    Working,
)
from rstyle.solvers.path.compiled.sweeps import measure_members, sweep, sweep_groups, weigh_class

# After this many, the choice of a Gram matrix, or of a factor for groups, is made again.
PASSES_BEFORE_RETHINKING = 200
# Sweeps have momentum until it overshoots, as among highly correlated columns, or for this many.
MOST_COASTING_SWEEPS = 40


@inner
def _model_error(rows: Rows, state: State) -> float:
    """About the most that another Newton step could gain, from the model's residual's error."""
    error = 0.0
    for k in range(len(rows.response)):
        weigh_class(rows, state, k)
        weights = rows.spare[0] if state.family == MULTINOMIAL else rows.curvature[0]
        true, modelled = rows.residual[k], rows.frozen[k]
        for i in range(len(weights)):
            error += (true[i] - modelled[i]) * (true[i] - modelled[i]) / (weights[i] + 1e-300)
    return error


@inner
def _coast(rows: Rows, members: np.ndarray, size: int, share: float) -> None:
    """Nesterov's momentum: repeat a `share` of the move since the sweep before.

    Where that one ended is in `anchor` and `rows.frozen`. Other code uses both as scratch, so a run
    of sweeps starts with a share of 0, which only fills them. The next sweep mends a limit passed.
    """
    for a in range(size):
        member = members[a]
        moved, member.anchor = member.target - member.anchor, member.target
        member.target += share * moved
    for k in range(len(rows.response)):
        residual, last = rows.residual[k], rows.frozen[k]
        for i in range(len(last)):
            last[i], residual[i] = residual[i], residual[i] + share * (residual[i] - last[i])


@inner
def _descend(
    design: Design,
    rows: Rows,
    working: Working,
    gram: Gram,
    panel: Panel,
    state: State,
    grouped: bool | None,
    stop: np.ndarray,
) -> bool:
    """Proximal Newton steps from `state.ahead` times the last segment's move further on."""
    members, size, quadratic = working.members, state.size, state.family == GAUSSIAN
    last_pass, differs = state.maxit, False
    has_room_for_factor = state.grouped and size <= len(gram.free)
    if size <= state.gram_limit and not has_room_for_factor:
        last_pass = min(last_pass, state.segment_passes + PASSES_BEFORE_RETHINKING)
    if 0 < state.segment == state.first_segment:
        last_pass = min(last_pass, state.leap_passes)
    for a in range(size):
        member = members[a]
        guess = member.target + state.ahead * (member.target - member.beta1)
        if guess * member.target > 0.0 or member.l1 == 0.0:
            member.target = min(max(guess, member.lower), member.upper)
        else:
            member.target = 0.0
        differs = differs or member.target != member.beta
    if differs:
        move(design, rows, working, state, True)
    while True:
        for a in range(size):
            members[a].target = members[a].beta
            members[a].curvature = members[a].curvature if quadratic else -1.0
        measure_members(design, rows, working, state)
        goal, total, previous, in_a_row = allowance(state), 0.0, np.inf, 0
        while True:
            if grouped is not None:
                change = sweep_groups(design, rows, working, state, stop)
            else:
                change = sweep(design, rows, working, state, stop)
            state.segment_passes += 1
            total, in_a_row = total + change, in_a_row + 1
            # `left` estimates what all later sweeps would gain, if each shrank by `rate`.
            rate = min(max(change / previous, 0.1), 0.999)
            if in_a_row == 1:
                rate = 0.9 if total == change else 0.5
            left = change * rate / (1.0 - rate)
            crawling = (in_a_row >= 3 and rate > 0.4) or state.factor_size > 0
            if in_a_row >= 3 and change < previous and not state.grouped:
                left = change * max(1.0, 0.25 * in_a_row)  # Momentum hides the rate.
                crawling = in_a_row >= MOST_COASTING_SWEEPS
            finished = left <= goal or change <= 1e-12 * rounding(state)
            # Far from the solution the model is wrong, and not worth solving closely.
            rough = not quadratic and left <= total * min(
                0.01, total / (state.null_deviance + total)
            )
            if finished or rough or stop[0] or state.segment_passes >= last_pass:
                break
            if not (crawling or state.grouped):
                _coast(rows, members, size, (in_a_row - 1.0) / (in_a_row + 3.0))
            while crawling:
                aim = 0.2 * goal
                conjugate_gradients(design, rows, working, gram, panel, state, grouped, aim, stop)
                # A sweep would bring a stopped group back before the others had made up for it.
                crawling = take_step(design, rows, working, state) and state.factor_size > 0
                in_a_row = 0
            previous = change
        if quadratic:
            for a in range(size):
                members[a].beta = members[a].target
            for i in range(design.n):
                rows.frozen[0, i] = rows.residual[0, i] / (rows.weights[i] + 1e-300)
            state.loss = state.model_loss = 0.5 * dot(rows.frozen[0], rows.residual[0])
            return finished
        for k in range(len(rows.response)):
            copy(rows.frozen[k], rows.residual[k])
        arrived = move(design, rows, working, state, False)
        converged = finished and (total <= goal or (arrived and _model_error(rows, state) <= goal))
        if converged or stop[0] or state.segment_passes >= last_pass:
            for a in range(size):
                members[a].target = members[a].beta
            return converged


@entry
def solve_by_descent(
    design: Design,
    rows: Rows,
    working: Working,
    gram: Gram,
    panel: Panel,
    states: np.ndarray,
    grouped: bool | None,
    stop: np.ndarray,
) -> None:
    """An entry of its own, so that small problems never wait for it to compile.

    `grouped` is True or None: on None, numba leaves the groups' code out.
    """
    state = states[0]
    passes = state.segment_passes
    if not state.residual_is_current:
        evaluate(design, rows, working, state, False)
    state.converged, state.residual_is_current = (
        _descend(design, rows, working, gram, panel, state, grouped, stop),
        1,
    )
    state.unfinished = not state.converged and state.segment_passes < state.maxit
    if state.segment >= 0 or state.unfinished:
        state.sweeps_per_segment *= 0.75 if passes == 0 else 1.0
        state.sweeps_per_segment += 0.25 * (state.segment_passes - passes)
