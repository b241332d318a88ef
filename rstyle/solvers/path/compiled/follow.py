"""The loop over segments: admit, solve, check the rest, record."""

import math

import numpy as np

from rstyle.jit.losses import GAUSSIAN
from rstyle.solvers.path.compiled.columns import dot
from rstyle.solvers.path.compiled.decorators import entry, inner
from rstyle.solvers.path.compiled.membership import (
    admit,
    choose_intake,
    dismiss,
    set_penalties,
    shortlist_candidates,
)
from rstyle.solvers.path.compiled.newton import pass_cost, rebuild_cost, solve_with_gram
from rstyle.solvers.path.compiled.objective import evaluate
from rstyle.solvers.path.compiled.records import (
    ENTRY_LAMBDAS_FULL,
    FINISHED,
    FREE_FIT,
    LEAP_FAILED,
    NEEDS_DESCENT,
    NEEDS_ROOM,
    NULL_FIT,
    STOPPED,
    WORTH_A_FORK,
    Design,
    Gram,
    Output,
    Outside,
    Panel,
    Rows,
    Screen,
    State,
    Working,
)
from rstyle.solvers.path.compiled.screening import update_gradients

# glmnet starts a ridge path where this mixing would, and never stops a path before 5 segments.
LEAST_L1_SHARE = 1e-3
FEWEST_SEGMENTS = 5
# A path with fewer segments left than this never forks.
FEWEST_TO_FORK = 24


@inner
def _gram_pays(design: Design, state: State, size: int, classes: int) -> bool:
    # A leap would outgrow one Hessian after another, where a few sparse sweeps are enough.
    leaping = state.tolerance > state.path_tolerance and len(design.rows) > 0 and size > 100
    if state.grouped or size > state.gram_limit or leaping:
        return False
    reading = pass_cost(design, state)
    descent = state.sweeps_per_segment * reading * (1.0 if len(design.rows) else 3.0)
    # The Hessian is built a pair of classes at a time, and many small blocks are slow.
    upkeep = rebuild_cost(design, state) / 10.0 * max(1.0, classes / 8.0)
    gram = 2.0 * reading + size * size * (1.0 + size / 400.0) + upkeep
    return size <= 8 or gram < descent * (1.3 if state.use_gram else 0.8)


@inner
def _fork_pays(design: Design, state: State) -> bool:
    """Whether the segments left, at `cost` nanoseconds each, are worth a second branch.

    A cost of 0 rules a fork out: where both branches would build the one gaussian Gram matrix that
    is most of the work, and where a sparse wide Gram matrix will soon give way to a descent.
    """
    left, reading = state.segments - state.segment, pass_cost(design, state)
    cost, is_tall = state.sweeps_per_segment * reading, state.size + state.outside <= design.n
    if state.use_gram and state.family == GAUSSIAN:
        cost = reading if is_tall and not state.take_all else 0.0
    elif state.use_gram:
        cost = reading + rebuild_cost(design, state) / 10.0
        cost = cost if is_tall or not len(design.rows) else 0.0
    return left >= FEWEST_TO_FORK and left * cost >= state.fork_cost


@inner
def _extrapolation(segments: np.ndarray, state: State) -> tuple[float, float, float]:
    """Weights of the two segments before the latest on a parabola in log λ; a line's slope in λ."""
    t = state.segment
    if state.solved or t < state.first_segment + 3:
        return 0.0, 0.0, 0.0
    if not segments[t - 3].lam > segments[t - 2].lam > segments[t - 1].lam:
        return 0.0, 0.0, 0.0
    latest = segments[t - 1].lam
    step = math.log(state.lam / latest)
    first, second = math.log(segments[t - 2].lam / latest), math.log(segments[t - 3].lam / latest)
    if not 0.0 < -step < min(2.0 * first, 2.0 * (second - first), 0.7):
        return 0.0, 0.0, 0.0
    return (
        step * (step - second) / (first * (first - second)),
        step * (step - first) / (second * (second - first)),
        (latest - state.lam) / (segments[t - 2].lam - latest),
    )


@inner
def _first_lambda(features: np.ndarray, outside: Outside, state: State) -> float:
    largest, classes = 0.0, len(outside.gates)
    for first in range(1 if state.grouped else classes):
        for j in range(len(features)):
            square = 0.0
            for k in range(first, classes if state.grouped else first + 1):
                square += outside.gradients[k, j] * outside.gradients[k, j]
            if math.sqrt(square) > state.noise * features[j].norm:
                largest = max(largest, math.sqrt(square) / outside.gates[first, j])
    return largest / max(state.l1_share, LEAST_L1_SHARE)


@inner
def _record(
    members: np.ndarray,
    features: np.ndarray,
    rules: np.ndarray,
    variables: np.ndarray,
    gradients: np.ndarray,
    output: Output,
    state: State,
) -> None:
    """Write the segment in x's units, and set the gamma lasso's weights for the next."""
    t, p = state.segment, len(features) - 1
    segment = output.segments[t]
    segment.deviance = max(2.0 * (state.model_loss - state.saturated), 0.0)
    segment.converged, segment.nonzero = state.converged, 0
    for k in range(len(variables)):
        output.intercepts[t, k] = 0.0
    for a in range(state.size):
        member = members[a]
        j, k = member.column, member.klass
        variable, value = variables[k, j], member.target / features[j].scale
        if j == p:
            output.intercepts[t, k] += value
        elif value != 0.0:
            if variable.stored < 0:
                variable.stored = state.stored
                output.variables[state.stored] = j * len(variables) + k
                state.stored += 1
            output.values[t - state.first_segment, variable.stored] = value
            output.intercepts[t, k] -= value * features[j].centre
            segment.nonzero += 1
            variable.omega = 1.0 / (1.0 + rules[j].gamma * abs(value))
        else:
            variable.omega = 1.0 if rules[j].gamma < np.inf else variable.omega
            variable.entry_lambda = abs(member.slope) / variable.factor
    state.nonzero = segment.nonzero
    for j in range(p if state.tracking else 0):
        variable = variables[0, j]
        if not variable.member and variable.factor > 0.0:
            variable.entry_lambda = abs(gradients[0, j]) / variable.factor
        output.entry_lambdas[t % len(output.entry_lambdas), j] = variable.entry_lambda


@inner
def _stops_early(segments: np.ndarray, state: State) -> bool:
    t = state.segment
    if state.gain_lag == 0 or t + 1 < FEWEST_SEGMENTS or t < state.first_segment + state.gain_lag:
        return False
    explained = 1.0 - segments[t].deviance / state.null_deviance
    gain = (segments[t - state.gain_lag].deviance - segments[t].deviance) / state.null_deviance
    least = state.least_gain * (explained if state.gain_is_relative else 1.0)
    return gain < least or explained > state.most_explained


@inner
def _age(members: np.ndarray, state: State) -> None:
    for a in range(state.size):
        member = members[a]
        member.beta2, member.slope2 = member.beta1, member.slope1
        member.beta1, member.slope1 = member.latest, member.latest_slope
        member.latest, member.latest_slope = member.target, member.slope
        member.age = member.age + 1 if state.use_gram else 0


@entry
def follow_path(
    design: Design,
    rows: Rows,
    working: Working,
    gram: Gram,
    panel: Panel,
    screen: Screen,
    outside: Outside,
    output: Output,
    features: np.ndarray,
    rules: np.ndarray,
    variables: np.ndarray,
    states: np.ndarray,
    stop: np.ndarray,
) -> int:
    """Go on from where `states[0]` stands, until the path ends or Python is needed."""
    state, members, segments = states[0], working.members, output.segments
    classes = len(variables)
    while state.segment < state.segments:
        if stop[0]:
            return STOPPED
        t = state.segment
        in_leap = state.begun and 0 < t == state.first_segment
        if in_leap and state.segment_passes >= state.leap_passes:
            return LEAP_FAILED
        if not state.begun:
            state.begun, state.segment_passes = 1, 0
            state.lam, state.cutoff = segments[t].lam if t >= 0 else 0.0, 1.0
            # The first segment of the data's own grid is the unpenalised fit, as it stands.
            state.solved = t == FREE_FIT or (t == 0 and state.relative_grid)
            if t > 0 and 0.0 < state.lam < segments[t - 1].lam:  # the strong rule
                state.cutoff = max(2.0 - segments[t - 1].lam / state.lam, 0.8)
                # An idle sparse column costs a descent little; a late one costs another solve.
                state.cutoff *= 0.96 if len(design.rows) and not state.use_gram else 1.0
            set_penalties(members, rules, variables, state)
            if t > state.first_segment and state.outside:
                dismiss(design, working, gram, variables, outside, state)
        if state.unchecked and state.outside:
            update_gradients(design, screen, outside, variables, rows.residual, state, stop)
        level, listed, count, state.unchecked = 1.0, 0, 0, 0
        if state.outside and not (t == 0 and state.relative_grid):
            listed = shortlist_candidates(features, rules, outside, state)
            level, count = choose_intake(outside.scores[:listed], classes, state)
        if state.tolerance > state.path_tolerance and state.solved and not count:
            state.tolerance, state.unfinished = state.path_tolerance, 1  # A leap has landed.
        if count or not state.solved or state.unfinished:
            size = state.size + count
            use_gram = _gram_pays(design, state, size, classes)
            # Groups get a factor once conjugate gradients have cost as much as one.
            earned = state.factor_size > 0 or state.waste >= rebuild_cost(design, state)
            preconditioned = state.grouped and size <= state.gram_limit and earned
            state.wanted, state.gram_wanted = size, size if use_gram or preconditioned else 0
            state.output_wanted = min(state.stored + size - state.nonzero, variables.size)
            storable = state.output_wanted <= len(output.variables)
            if size > len(members) or state.gram_wanted > len(gram.free) or not storable:
                return NEEDS_ROOM
            if use_gram != (state.use_gram != 0):
                state.use_gram, state.gram_size, state.factor_size = use_gram, 0, 0
                for a in range(state.size):
                    members[a].curvature, members[a].factored = -1.0, 0
            if count:
                admit(design, rows, working, rules, variables, outside, state, listed, level)
            if t == NULL_FIT:
                for k in range(count):
                    members[k].beta = members[k].target = output.intercepts[0, k]
            first, second, state.ahead = _extrapolation(segments, state)
            state.solved, state.unfinished, state.unchecked, state.cutoff = 1, 0, t >= 0, 1.0
            if not use_gram:
                return NEEDS_DESCENT
            state.residual_is_current = 0
            state.converged = solve_with_gram(
                design, rows, working, gram, panel, state, (first, second), stop
            )
            continue
        state.passes += state.segment_passes
        if t == NULL_FIT:
            state.null_deviance = max(2.0 * (state.model_loss - state.saturated), 0.0)
            for k in range(classes):
                state.noise += 1e-12 * math.sqrt(dot(rows.residual[k], rows.residual[k]))
        elif t == FREE_FIT:
            for a in range(state.size):
                member = members[a]
                if abs(member.target - member.beta) * features[member.column].reach > 0.3:
                    state.diverging = 1
                member.beta = member.target
            evaluate(design, rows, working, state, True)
            for a in range(state.size):
                members[a].slope = members[a].gradient
            update_gradients(design, screen, outside, variables, rows.residual, state, stop)
            if state.relative_grid:
                top = state.first_lambda or _first_lambda(features, outside, state)
                state.segments = state.segments if top > 0.0 else 1
                for later in range(state.segments):
                    segments[later].lam *= top
            state.tolerance = state.path_tolerance
        else:
            _record(members, features, rules, variables, outside.gradients, output, state)
            _age(members, state)
            if _stops_early(segments, state):
                state.segments, state.stopped_early = t + 1, 1
        state.segment, state.begun = t + 1, 0
        if t >= 0 and _fork_pays(design, state):
            return WORTH_A_FORK
        if t >= 0 and state.tracking and (t + 1) % len(output.entry_lambdas) == 0:
            return ENTRY_LAMBDAS_FULL
    return FINISHED
