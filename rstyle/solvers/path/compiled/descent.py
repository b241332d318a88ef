"""Solving on the working set without a matrix: sweeps, and conjugate gradients when they crawl."""

import math

import numpy as np

from rstyle.solvers.path.compiled.cholesky import append, solve
from rstyle.solvers.path.compiled.columns import (
    add_multiple,
    clear,
    combine,
    copy,
    correlate,
    dot,
)
from rstyle.solvers.path.compiled.decorators import entry, inner
from rstyle.solvers.path.compiled.newton import extend_hessian, pass_cost, rebuild_cost
from rstyle.solvers.path.compiled.objective import allowance, evaluate, move, rounding
from rstyle.solvers.path.compiled.records import (
    GAUSSIAN,
    MULTINOMIAL,
    Design,
    Gram,
    Panel,
    Record,
    Rows,
    Working,
)
from rstyle.solvers.path.compiled.sweeps import measure_members, sweep, sweep_groups, weigh_class

MOST_CONJUGATE_STEPS = 100
# After this many, the choice between descent and a Gram matrix is made again.
PASSES_BEFORE_RETHINKING = 200
# The first working set after a leap in λ is a poor guess, and not worth solving closely.
PASSES_AFTER_A_LEAP = 12


@inner
def _respond(design: Design, rows: Rows, working: Working, state: Record) -> float:
    """The loss's curvature along `direction`. The residual's change is left in `rows.frozen`."""
    for a in range(state.size):
        working.numbers[a] = working.members[working.order[a]].direction
    common, coupled, total = rows.spare[2], state.family == MULTINOMIAL, 0.0
    if coupled:
        clear(common)
    for k in range(len(rows.response)):
        link, curvature = rows.frozen[k], rows.curvature[k]
        clear(link)
        combine(design, working, k, 0, link)
        for i in range(design.n if coupled else 0):
            common[i] += link[i] * curvature[i]
    for k in range(len(rows.response)):
        link, curvature = rows.frozen[k], rows.curvature[k]
        for i in range(design.n):
            change = link[i] - common[i] if coupled else link[i]
            link[i] = change * (rows.weights[i] * curvature[i] if coupled else curvature[i])
            total += change * link[i]
    state.segment_passes += 1
    return total


@inner
def _products(design: Design, working: Working, size: int, vectors: np.ndarray) -> None:
    """Put in each member's `push` its column's product with its class's row of `vectors`."""
    clear(working.sums[:size])
    for k in range(len(vectors)):
        correlate(design, working, k, 0, vectors[k])
    for a in range(size):
        working.members[working.order[a]].push = working.sums[a]


@inner
def _factor_groups(
    design: Design,
    rows: Rows,
    working: Working,
    gram: Gram,
    panel: Panel,
    state: Record,
    stop: np.ndarray,
) -> None:
    """Factorise the Hessian of the loss and the groups' lengths, where they are smooth."""
    members, classes = working.members, len(rows.response)
    state.gram_size, state.factor_size, state.waste = 0, 0, 0.0
    extend_hessian(design, rows, working, gram, panel, state, stop)
    for a in range(state.size):
        member = members[a]
        for b in range(a - a % classes, a + 1):
            gram.matrix[a + 1, b] -= member.damping * member.sign * members[b].sign
        if member.factored and not stop[0]:
            append(gram, state, a, member.l2 + member.damping, False)


@inner
def _undamp_radius(group: np.ndarray) -> None:
    """A group's length has no curvature along the group: correct `anchor` by Sherman-Morrison."""
    along = stiffness = 0.0
    for member in group:
        own = member.curvature + member.l2
        along += member.sign * member.anchor
        stiffness += member.sign * member.sign * own / (own + member.damping)
    for member in group:
        if member.factored and member.damping > 0.0:
            share = member.damping / (member.curvature + member.l2 + member.damping)
            member.anchor += member.sign * share * along / stiffness


@inner
def _precondition(
    members: np.ndarray, gram: Gram, state: Record, classes: int, grouped: bool | None
) -> float:
    """Put in `anchor` a rough Newton step for the `remainder`, and return their product.

    It comes from the centred diagonal. Groups use their factor, however old, if they have one.
    """
    for a in range(state.size):
        member = members[a]
        member.anchor = 0.0
        if member.factored:
            centred = member.remainder - member.mean * members[member.klass].remainder
            member.anchor = centred / (member.curvature + member.l2 + member.damping)
            if a >= classes and state.intercept:
                members[member.klass].anchor -= member.mean * member.anchor
    if grouped is not None:
        for first in range(0, state.size, classes):
            _undamp_radius(members[first : first + classes])
        step = gram.vectors[0][: state.factor_size]
        for i in range(len(step)):
            step[i] = members[gram.free[i]].remainder * members[gram.free[i]].factored
        solve(gram.matrix, step)
        for i in range(len(step)):
            members[gram.free[i]].anchor = step[i] * members[gram.free[i]].factored
    product = 0.0
    for a in range(state.size):
        product += members[a].anchor * members[a].remainder
    return product


@inner
def _conjugate_gradients(
    design: Design,
    rows: Rows,
    working: Working,
    gram: Gram,
    panel: Panel,
    state: Record,
    grouped: bool | None,
    goal: float,
    stop: np.ndarray,
) -> None:
    """Put in `step` the Newton step of the members at which the penalty is smooth."""
    members, size, classes = working.members, state.size, len(rows.response)
    width = classes if state.grouped else 1
    _products(design, working, size, rows.residual)
    for first in range(0, size, width):
        square = 0.0
        for a in range(first, first + width):
            square += members[a].target * members[a].target
        length = math.sqrt(square)
        for a in range(first, first + width):
            member = members[a]
            inside = member.lower < member.target < member.upper
            member.factored = inside and (length > 0.0 or member.l1 == 0.0)
            member.sign = member.target / length if length > 0.0 else 0.0
            member.damping = member.l1 / length if length > 0.0 and state.grouped else 0.0
            member.base, member.step, member.direction = member.push, 0.0, 0.0
            member.remainder = -(member.push + member.l2 * member.target + member.l1 * member.sign)
    if grouped is not None:  # noqa: SIM102  (numba prunes only a test that stands alone)
        if size <= len(gram.free) and state.waste >= rebuild_cost(design, state):
            _factor_groups(design, rows, working, gram, panel, state, stop)
    previous = start = 0.0
    for turn in range(MOST_CONJUGATE_STEPS):
        product = _precondition(members, gram, state, classes, grouped)
        start = max(start, product)
        if product <= max(goal, 1e-5 * start) or stop[0]:
            break
        for a in range(size):
            kept = product / previous * members[a].direction if turn else 0.0
            members[a].direction = members[a].anchor + kept
        _respond(design, rows, working, state)
        _products(design, working, size, rows.frozen)
        state.waste += pass_cost(design, state)
        curvature = 0.0
        for first in range(0, size, width):
            radial = 0.0
            for a in range(first, first + width):
                radial += members[a].sign * members[a].direction
            for a in range(first, first + width):
                member = members[a]
                member.push += member.l2 * member.direction
                member.push += member.damping * (member.direction - radial * member.sign)
                curvature += member.push * member.direction
        # Among dependent columns the model is flat, and the step runs until one of them meets 0.
        length = product / max(curvature, 1e-9 * product)
        for a in range(size):
            members[a].step += length * members[a].direction
            members[a].remainder -= length * members[a].push
        if not curvature > 1e-9 * product:
            break
        previous = product


@inner
def _take_step(design: Design, rows: Rows, working: Working, state: Record) -> bool:
    """Add to `target` as much of `step` as lowers the model. True if 0 or a limit stopped any."""
    members, size = working.members, state.size
    width, share = len(rows.response) if state.grouped else 1, 1.0
    safe = 1.0  # the share of the step that stops nobody, and so must go downhill
    for a in range(size):
        member = members[a]
        edge = member.upper if member.step > 0.0 else member.lower
        if member.step != 0.0:
            safe = min(safe, (1.0 + 1e-12) * (edge - member.target) / member.step)
    for first in range(0, size, width):
        square = inward = 0.0
        for a in range(first, first + width):
            square += members[a].target * members[a].target
            inward -= members[a].target * members[a].step
        if members[first].l1 > 0.0 and inward > 0.0:
            safe = min(safe, (1.0 + 1e-12) * square / inward)
    for attempt in range(12):
        change = 0.0
        for first in range(0, size, width):
            along = old = growth = 0.0
            for a in range(first, first + width):
                along += members[a].target * (members[a].target + share * members[a].step)
            for a in range(first, first + width):
                member = members[a]
                moved = min(max(member.target + share * member.step, member.lower), member.upper)
                member.anchor = 0.0 if along < 0.0 and member.l1 > 0.0 else moved
                member.direction = member.anchor - member.target
                old += member.target * member.target
                growth += member.direction * (member.anchor + member.target)
                change += member.direction * member.base
            lengths = math.sqrt(old) + math.sqrt(max(old + growth, 0.0)) + 1e-300
            change += growth / lengths * members[first].l1 + 0.5 * growth * members[first].l2
        if change < 0.0 and change + 0.5 * _respond(design, rows, working, state) < 0.0:
            for a in range(size):
                members[a].target = members[a].anchor
            for k in range(len(rows.response)):
                add_multiple(rows.residual[k], 1.0, rows.frozen[k])
            return safe < 1.0 and share >= safe
        share = safe if share > safe and (attempt >= 3 or 0.35 * share < safe) else 0.35 * share
    return False


@inner
def _model_error(rows: Rows, state: Record) -> float:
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
def _descend(
    design: Design,
    rows: Rows,
    working: Working,
    gram: Gram,
    panel: Panel,
    state: Record,
    grouped: bool | None,
    stop: np.ndarray,
) -> bool:
    """Proximal Newton steps from `state.ahead` times the last segment's move further on."""
    members, size, quadratic = working.members, state.size, state.family == GAUSSIAN
    last_pass, differs = state.maxit, False
    if size <= state.gram_limit and size > len(gram.free) * state.grouped:
        last_pass = min(last_pass, state.segment_passes + PASSES_BEFORE_RETHINKING)
    if state.segment == state.first_segment and state.segment_passes <= 1 and state.outside:
        last_pass = min(last_pass, PASSES_AFTER_A_LEAP)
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
            rate = (
                min(max(change / previous, 0.1), 0.999)
                if in_a_row > 1
                else 0.9
                if total == change
                else 0.5
            )
            left = change * rate / (1.0 - rate)
            finished = left <= goal or change <= 1e-12 * rounding(state)
            # Far from the solution the model is wrong, and not worth solving closely.
            rough = not quadratic and left <= total * min(
                0.01, total / (state.null_deviance + total)
            )
            if finished or rough or stop[0] or state.segment_passes >= last_pass:
                break
            crawling = (in_a_row >= 3 and rate > 0.4) or state.factor_size > 0
            while crawling:
                aim = 0.2 * goal
                _conjugate_gradients(design, rows, working, gram, panel, state, grouped, aim, stop)
                # A sweep would bring a stopped group back before the others had made up for it.
                crawling = _take_step(design, rows, working, state) and state.factor_size > 0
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
