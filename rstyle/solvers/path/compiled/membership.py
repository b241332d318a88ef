"""Which variables join the working set, and which leave it."""

import math

import numpy as np

from rstyle.solvers.path.compiled.columns import column_dot
from rstyle.solvers.path.compiled.decorators import inner
from rstyle.solvers.path.compiled.records import (
    FREE_FIT,
    Design,
    Gram,
    Outside,
    Rows,
    State,
    Working,
)

# Scores are |gradient| / penalty, so a variable moves from 0 when its score passes 1.
LOOK_AHEAD = 0.8
LEAVE_BELOW = 0.7
SMALLEST_INTAKE = 8
CROWD = 96


@inner
def shortlist_candidates(
    features: np.ndarray, rules: np.ndarray, outside: Outside, state: State
) -> int:
    """List the candidates whose scores are near the cutoff or past it, and count them."""
    gradients, gates = outside.gradients, outside.gates
    classes, count = gates.shape
    per_factor, listed = state.lam * state.l1_share, 0
    near = state.cutoff * (LOOK_AHEAD if state.use_gram else 1.0)
    by_rule = state.segment < 0 or state.take_all or per_factor == 0.0
    hurdle = -1.0 if by_rule or state.grouped else near * per_factor
    passed = 0
    for k in range(classes):
        own_gradients, own_gates, bar = gradients[k], gates[k], state.cutoff * per_factor
        for j in range(count):
            passed += abs(own_gradients[j]) > bar * own_gates[j]
    if hurdle > 0.0 and not passed:  # As after most solves, and this loop vectorises.
        return 0
    for first in range(1 if state.grouped else classes):
        last = classes if state.grouped else first + 1
        own_gradients, own_gates = gradients[first], gates[first]
        for j in range(count):
            if not abs(own_gradients[j]) >= hurdle * own_gates[j] or own_gates[j] == np.inf:
                continue
            gate = own_gates[j]
            score = np.inf
            if state.segment < 0:
                score = score if j == count - 1 or (state.segment == FREE_FIT and gate == 0) else 0
            elif not by_rule:
                square = 0.0
                for k in range(first, last):
                    if (rules[j].upper if gradients[k, j] < 0.0 else rules[j].lower) != 0.0:
                        square += gradients[k, j] * gradients[k, j]
                score = math.sqrt(square) / (per_factor * gate + state.noise * features[j].norm)
            for k in range(first, last if score > near else first):
                outside.shortlist[listed], outside.scores[listed] = j * classes + k, score
                listed += 1
    return listed


@inner
def _count_above(scores: np.ndarray, level: float) -> int:
    count = 0
    for i in range(len(scores)):
        count += scores[i] > level
    return count


@inner
def choose_intake(scores: np.ndarray, classes: int, state: State) -> tuple[float, int]:
    """The score above which candidates join, and how many that is.

    The working set grows by a bounded factor, as most of a crowd of correlated candidates is not
    needed once the best are in. Joining a Gram matrix reads its columns, so a few come early.
    """
    count, fewest = _count_above(scores, state.cutoff), SMALLEST_INTAKE * classes
    quota = state.size // 2 if state.use_gram else 2 * state.size
    if not state.solved and state.segment > state.first_segment:  # These are only likely to move.
        quota = min(quota, state.nonzero // 2)
    quota = max(quota, 2 * fewest)
    if count > quota:
        low, high = state.cutoff, state.cutoff
        for i in range(len(scores)):
            high = max(high, min(scores[i], 1e300))
    elif 0 < count < fewest and state.use_gram:
        low, high, quota = LOOK_AHEAD * state.cutoff, state.cutoff, fewest
    else:
        return state.cutoff, count
    for _ in range(16):
        middle = math.sqrt(low) * math.sqrt(high)
        if _count_above(scores, middle) >= quota:
            low = middle
        else:
            high = middle
    return low, _count_above(scores, low)


@inner
def _list_by_class(design: Design, working: Working, state: State) -> None:
    starts, members = working.class_starts, working.members
    for k in range(len(starts)):
        starts[k] = 0
    state.entries = 0.0
    for a in range(state.size):
        starts[members[a].klass] += 1
        state.entries += design.starts[members[a].column + 1] - design.starts[members[a].column]
    for k in range(1, len(starts)):
        starts[k] += starts[k - 1]
    for a in range(state.size - 1, -1, -1):
        starts[members[a].klass] -= 1
        working.order[starts[members[a].klass]] = a
        working.columns[starts[members[a].klass]] = members[a].column


@inner
def set_penalties(
    members: np.ndarray, rules: np.ndarray, variables: np.ndarray, state: State
) -> None:
    for a in range(state.size):
        member = members[a]
        variable = variables[member.klass, member.column]
        member.l1 = state.lam * state.l1_share * variable.factor * variable.omega
        member.l2 = state.lam * state.l2_share * rules[member.column].ridge
        member.damping = member.damping if member.factored else member.l2


@inner
def admit(
    design: Design,
    rows: Rows,
    working: Working,
    rules: np.ndarray,
    variables: np.ndarray,
    outside: Outside,
    state: State,
    listed: int,
    level: float,
) -> None:
    """Add the shortlisted candidates that score above `level`."""
    for i in range(listed):
        if not outside.scores[i] > level:
            continue
        j, k = outside.shortlist[i] // len(variables), outside.shortlist[i] % len(variables)
        outside.gates[k, j], variables[k, j].member = np.inf, 1
        member = working.members[state.size]
        member.column, member.klass, member.age, member.factored = j, k, 0, 0
        member.beta = member.target = member.damping = 0.0
        member.latest = member.beta1 = member.beta2 = 0.0
        member.lower, member.upper, member.curvature = rules[j].lower, rules[j].upper, -1.0
        member.gradient = column_dot(design, j, rows.residual[k]) if state.use_gram else 0.0
        member.slope, member.sign = member.gradient, 1.0
        state.size += 1
        state.outside -= 1
    set_penalties(working.members, rules, variables, state)
    _list_by_class(design, working, state)


@inner
def dismiss(
    design: Design,
    working: Working,
    gram: Gram,
    variables: np.ndarray,
    outside: Outside,
    state: State,
) -> None:
    """Drop the members that have fallen well short of their penalty, once there are enough."""
    members, places, kept = working.members, working.order, 0
    width = len(variables) if state.grouped else 1
    # Among highly correlated columns, thousands can stay just short of their penalty.
    crowded = state.size > 2 * state.nonzero + CROWD * len(variables)
    level = np.inf if crowded else LEAVE_BELOW
    for first in range(0, state.size, width):
        square, idle = 0.0, True
        for a in range(first, first + width):
            member = members[a]
            square += member.slope * member.slope
            idle = idle and member.beta == 0.0 and member.target == 0.0 and not member.factored
        idle = idle and math.sqrt(square) < level * members[first].l1
        for a in range(first, first + width):
            members[a].step = -1.0 if idle else kept
            kept += not idle
    if state.size - kept < max(SMALLEST_INTAKE, state.size // 16):
        return
    for a in range(state.size):
        places[a] = int(members[a].step)
        if places[a] < 0:
            k, j = members[a].klass, members[a].column
            outside.gates[k, j], variables[k, j].member = variables[k, j].factor, 0
            outside.gradients[k, j] = members[a].slope
        else:
            members[places[a]] = members[a]
    if state.use_gram:
        for a in range(state.size):
            for b in range(a + 1 if places[a] >= 0 else 0):
                if places[b] >= 0:
                    gram.matrix[places[a] + 1, places[b]] = gram.matrix[a + 1, b]
        for i in range(state.factor_size):
            gram.free[i] = places[gram.free[i]]
        state.gram_size = kept
    else:
        state.factor_size = 0
    state.outside += state.size - kept
    state.size = kept
    _list_by_class(design, working, state)
