"""Newton steps by conjugate gradients, for when sweeps crawl."""

import math

import numpy as np

from rstyle.jit.losses import MULTINOMIAL
from rstyle.solvers.path.compiled.cholesky import append, solve
from rstyle.solvers.path.compiled.columns import add_multiple, clear, combine, correlate
from rstyle.solvers.path.compiled.decorators import inner
from rstyle.solvers.path.compiled.newton import extend_hessian, pass_cost, rebuild_cost
from rstyle.solvers.path.compiled.records import (
    Design,
    Gram,
    Panel,
    Rows,
    State,
    Working,
)

MOST_CONJUGATE_STEPS = 100
# The loss is flat along a shift of all classes, where a factor would magnify rounding error.
JITTER = 1e-8


@inner
def _respond(design: Design, rows: Rows, working: Working, state: State) -> float:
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
    state: State,
    stop: np.ndarray,
) -> None:
    """Factorise the Hessian of the loss and the groups' lengths, where they are smooth."""
    members, classes = working.members, len(rows.response)
    state.gram_size, state.factor_size, state.waste = 0, 0, 0.0
    extend_hessian(design, rows, working, gram, panel, state, stop)
    for a in range(state.size):
        member, first, largest = members[a], a - a % classes, 0.0
        for b in range(first, first + classes):
            largest = max(largest, members[b].curvature)
        for b in range(first, a + 1):
            gram.matrix[a + 1, b] -= member.damping * member.sign * members[b].sign
        if member.factored and not stop[0]:
            append(gram, state, a, member.l2 + member.damping + JITTER * largest, False)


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
    members: np.ndarray, gram: Gram, state: State, classes: int, grouped: bool | None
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
def conjugate_gradients(
    design: Design,
    rows: Rows,
    working: Working,
    gram: Gram,
    panel: Panel,
    state: State,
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
def take_step(design: Design, rows: Rows, working: Working, state: State) -> bool:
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
