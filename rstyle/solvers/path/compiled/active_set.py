"""The exact minimum of a quadratic model with an L1 penalty and limits."""

import math

import numpy as np

from rstyle.solvers.path.compiled.cholesky import append, remove, solve
from rstyle.solvers.path.compiled.columns import dot
from rstyle.solvers.path.compiled.decorators import inner
from rstyle.solvers.path.compiled.records import Gram, State


@inner
def refactor(members: np.ndarray, gram: Gram, state: State, stop: np.ndarray) -> None:
    """Factorise anew, over the members that are at neither a kink nor a limit."""
    state.factor_size, state.factored_lam, state.waste = 0, state.lam, 0.0
    state.factored_segment = state.segment
    for a in range(state.size):
        member = members[a]
        member.damping, member.factored = member.l2, 0
        inside = member.lower < member.target < member.upper
        if inside and (member.target != 0.0 or member.l1 == 0.0) and not stop[0]:
            member.factored = append(gram, state, a, member.l2, False)


@inner
def _descend(members: np.ndarray, gram: Gram, state: State, stop: np.ndarray) -> bool:
    """Minimise over the free members, fixing each that meets 0 or a limit. True if any moved."""
    moved = False
    while state.factor_size and not stop[0]:
        step = gram.vectors[0][: state.factor_size]
        for i in range(len(step)):
            member = members[gram.free[i]]
            step[i] = -(member.push + member.l1 * member.sign)
        solve(gram.matrix, step)
        share, blocker, wall = 1.0, -1, 0.0
        for i in range(len(step)):
            member = members[gram.free[i]]
            edge = member.upper if step[i] > 0.0 else member.lower
            if member.l1 > 0.0 and step[i] * member.sign < 0.0:
                edge = 0.0
            if step[i] != 0.0 and abs(edge - member.target) <= share * abs(step[i]):
                share, blocker, wall = abs(edge - member.target) / abs(step[i]), i, edge
        for i in range(len(step)):
            member = members[gram.free[i]]
            member.target += share * step[i]
            member.push -= share * (member.push + member.l1 * member.sign)
        moved = moved or share > 0.0
        if blocker < 0:
            break
        member = members[gram.free[blocker]]
        member.target, member.factored = wall, 0
        remove(gram, state, blocker)
    return moved


@inner
def _release(members: np.ndarray, gram: Gram, state: State, noise: float, guess: bool) -> bool:
    """Free the fixed members that would lower the model by moving. True if there are any.

    One that depends on the free members enters alone: the step that follows runs along the
    dependence until it displaces one of them.
    """
    released, dependent = False, -1
    for a in range(state.size):
        member = members[a]
        if member.factored:
            continue
        up = -member.push - (member.l1 if member.target >= 0.0 else -member.l1)
        down = member.push - (member.l1 if member.target <= 0.0 else -member.l1)
        up = up if member.target < member.upper else 0.0
        down = down if member.target > member.lower else 0.0
        margin = 1e-11 * member.l1 + noise
        if max(up, down) <= margin:
            continue
        side = member.target if member.target != 0.0 else up - down
        member.sign = math.copysign(1.0, side)
        member.factored = append(gram, state, a, member.damping, False)
        if member.factored:
            released = True
        elif dependent < 0 and not guess and max(up, down) > 100.0 * margin:
            dependent = a
    if dependent >= 0 and not released:
        released = append(gram, state, dependent, members[dependent].damping, True)
        members[dependent].factored = released
    return released


@inner
def _push_fixed(members: np.ndarray, gram: Gram, travelled: np.ndarray) -> None:
    """Bring up to date the model's gradient at the members that are not in the factor."""
    fixed, changes, count = gram.fixed, gram.vectors[0], 0
    for a in range(len(travelled)):
        row, step = gram.matrix[a + 1], travelled[a]
        for i in range(count if step != 0.0 else 0):
            changes[i] += step * row[fixed[i]]
        if not members[a].factored:
            fixed[count] = a
            changes[count] = dot(travelled[: a + 1], row) + members[a].damping * step
            count += 1
    for i in range(count):
        members[fixed[i]].push = members[fixed[i]].base + changes[i]


@inner
def minimise_model(
    members: np.ndarray, gram: Gram, state: State, noise: float, guess: bool, stop: np.ndarray
) -> float:
    """Take `target` to the model's minimum, and return the curvature × squared step.

    The model's gradient, ridge included, is `base` at `anchor` and `push` at `target`.
    """
    size = state.size
    for a in range(size):
        if members[a].target != 0.0:
            members[a].sign = math.copysign(1.0, members[a].target)
    travelled = gram.vectors[2][:size]
    for turn in range(size + 50):
        moved = _descend(members, gram, state, stop)
        for a in range(size):
            travelled[a] = members[a].target - members[a].anchor
        _push_fixed(members, gram, travelled)
        if stop[0] or (turn and not moved) or not _release(members, gram, state, noise, guess):
            break
    decrement = 0.0
    for a in range(size):
        member = members[a]
        decrement += travelled[a] * (member.push - member.base)
        member.slope = member.push - member.l2 * member.anchor - member.damping * travelled[a]
    return abs(decrement)
