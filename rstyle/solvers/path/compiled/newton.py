"""Solving on the working set with a Hessian that is kept for as long as it serves."""

import math

import numpy as np

from rstyle.jit.losses import GAUSSIAN, MULTINOMIAL
from rstyle.solvers.path.compiled.active_set import minimise_model, refactor
from rstyle.solvers.path.compiled.columns import (
    add_multiple,
    clear,
    copy,
    dense_cross_products,
    dot,
    sparse_cross_products,
)
from rstyle.solvers.path.compiled.decorators import inner
from rstyle.solvers.path.compiled.families import pair_weights
from rstyle.solvers.path.compiled.objective import allowance, evaluate, move, rounding
from rstyle.solvers.path.compiled.records import (
    Design,
    Gram,
    Panel,
    Rows,
    State,
    Working,
)

MOST_NEWTON_STEPS = 500


@inner
def pass_cost(design: Design, state: State) -> float:
    """Nanoseconds, roughly, to read the members' columns twice. Costs are counted, not timed."""
    return state.entries * (1.3 if len(design.rows) else 0.25) + 2.0 * design.n


@inner
def rebuild_cost(design: Design, state: State) -> float:
    size = float(state.size)
    cost = 0.03 * size * size * size + 20.0 * size * size
    if state.family == GAUSSIAN:
        return cost
    if len(design.rows):
        return cost + state.entries * (15.0 + 0.7 * state.entries / design.n)
    return cost + state.entries * (0.2 + 0.035 * size)


@inner
def _rebuild_pays(design: Design, state: State) -> bool:
    """Once the Hessian's age has cost as much as a new one, if enough of the path is left."""
    age, left = state.segment - state.factored_segment, state.segments - state.segment
    return state.waste >= rebuild_cost(design, state) * max(1.0, 0.5 * age / left)


@inner
def extend_hessian(
    design: Design,
    rows: Rows,
    working: Working,
    gram: Gram,
    panel: Panel,
    state: State,
    stop: np.ndarray,
) -> None:
    """Add the members from `gram_size` on, under the same curvature as the earlier ones."""
    first, size, starts = state.gram_size, state.size, working.class_starts
    classes, hessian = len(rows.response), gram.matrix[1:]
    for k in range(classes if first == 0 else 0):
        copy(rows.frozen[k], rows.curvature[k])
    for a in range(first, size):
        clear(hessian[a][: a + 1])
    for k in range(classes):
        new = starts[k + 1]
        while new > starts[k] and working.order[new - 1] >= first:
            new -= 1
        for other in range(classes if new < starts[k + 1] else 0):
            weights = rows.frozen[0]
            if state.family == MULTINOMIAL:
                weights = rows.spare[0]
                pair_weights(rows.weights, rows.frozen, k, other, weights)
            spans = (new, starts[k + 1], starts[other], starts[other + 1])
            if len(design.rows):
                sparse_cross_products(design, working, panel, weights, spans, hessian, stop)
            else:
                dense_cross_products(design, working, panel, weights, spans, hessian, stop)
    state.gram_size = size


@inner
def _anchor_ahead(members: np.ndarray, gram: Gram, size: int, ahead: tuple[float, float]) -> None:
    """Extrapolate the last three segments' coefficients and gradients, and model from there.

    The pair is nearly exact, so the Hessian's age matters only for what is left of the step.
    """
    back, changes = gram.vectors[2][:size], gram.vectors[0]
    for a in range(size):
        member = members[a]
        back[a] = ahead[0] * (member.target - member.beta1)
        back[a] += ahead[1] * (member.target - member.beta2)
        changes[a] = dot(back[: a + 1], gram.matrix[a + 1])
        add_multiple(changes[:a], back[a], gram.matrix[a + 1])
    for a in range(size):
        member = members[a]
        member.anchor = member.target - back[a]
        change, slope = changes[a], member.slope
        if member.age >= 3:
            slope += ahead[0] * (member.slope1 - member.slope)
            slope += ahead[1] * (member.slope2 - member.slope)
        else:
            slope -= change
        member.base = slope + member.l2 * member.anchor
        member.push = member.base + change + member.damping * back[a]


@inner
def _curvature_ratio(members: np.ndarray, gram: Gram, state: State) -> float:
    """The loss's true curvature along the latest move, over the Hessian's."""
    step = gram.vectors[2][: state.size]
    for a in range(state.size):
        step[a] = members[a].beta - members[a].before
    true = modelled = 0.0
    for a in range(state.size):
        member = members[a]
        if step[a] != 0.0:
            true += step[a] * (member.gradient - member.gradient_before + member.l2 * step[a])
            row = gram.matrix[a + 1]
            modelled += step[a] * (2.0 * dot(step[:a], row) + (row[a] + member.l2) * step[a])
    return true / modelled if modelled > 1e-6 * rounding(state) else 1.0


@inner
def solve_with_gram(
    design: Design,
    rows: Rows,
    working: Working,
    gram: Gram,
    panel: Panel,
    state: State,
    ahead: tuple[float, float],
    stop: np.ndarray,
) -> bool:
    """Proximal Newton steps, of which the last is small enough to need no evaluation."""
    members, size, quadratic = working.members, state.size, state.family == GAUSSIAN
    noise = state.noise * math.sqrt(design.n)
    stale = state.gram_size == 0
    if state.l2_share > 0.0 and not 0.6 * state.lam <= state.factored_lam <= 1.6 * state.lam:
        stale = True
    guess = not (stale or quadratic) and (ahead[0] != 0.0 or ahead[1] != 0.0)
    if state.gram_size == 0:
        evaluate(design, rows, working, state, True)
    converged, previous = False, np.inf
    for turn in range(MOST_NEWTON_STEPS):
        if stale and not quadratic:
            state.gram_size = 0
        if state.gram_size < size:
            extend_hessian(design, rows, working, gram, panel, state, stop)
        if guess:
            _anchor_ahead(members, gram, size, ahead)
        else:
            for a in range(size):
                member = members[a]
                member.target = member.anchor = member.beta
                member.base = member.push = member.gradient + member.l2 * member.beta
        if stale:
            refactor(members, gram, state, stop)
        decrement = minimise_model(members, gram, state, noise, guess, stop)
        state.model_loss = state.loss
        for a in range(size):
            member = members[a]
            state.model_loss += (member.gradient + member.slope) * (member.target - member.beta) / 2
        exact = quadratic and (stale or state.l2_share == 0.0)
        # Only a Hessian that has just been built or tested can vouch for a small step.
        small = decrement <= allowance(state) or previous <= decrement <= rounding(state)
        converged = exact or (small and (turn > 0 or stale))
        if quadratic:
            for a in range(size):
                members[a].beta, members[a].gradient = members[a].target, members[a].slope
            state.loss = state.model_loss
            state.segment_passes += 1
        if converged or stop[0] or (turn and state.segment_passes >= state.maxit):
            break
        each_step = 2.0 * size * size
        if quadratic:
            state.waste += each_step
            stale = _rebuild_pays(design, state) or turn > 20
        else:
            arrived = move(design, rows, working, state, guess)
            ratio = _curvature_ratio(members, gram, state)
            share = 1.0 if turn else 2.0 * abs(ratio - 1.0)
            state.waste += share * (pass_cost(design, state) + each_step)
            stale = not (arrived and 0.5 < ratio < 1.8) or state.segment < 0
            stale = stale or _rebuild_pays(design, state)
        guess, previous = False, np.inf if guess else decrement
    if quadratic and (state.outside or state.loss < 1e-5 * state.null_deviance):
        evaluate(design, rows, working, state, state.loss < 1e-5 * state.null_deviance)
    return converged
