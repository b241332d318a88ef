"""Coordinate descent on the quadratic model, which keeps the model's residual and no matrix."""

import math

import numpy as np

from rstyle.jit.losses import MULTINOMIAL
from rstyle.solvers.path.compiled.columns import (
    add_column,
    add_multiple,
    add_weighted_column,
    clear,
    column_dot,
    column_moments,
)
from rstyle.solvers.path.compiled.decorators import inner
from rstyle.solvers.path.compiled.families import pair_weights
from rstyle.solvers.path.compiled.records import Design, Rows, State, Working


@inner
def weigh_class(rows: Rows, state: State, k: int) -> None:
    """Put a multinomial loss's second derivative in class k's link in `rows.spare[0]`."""
    if state.family == MULTINOMIAL:
        pair_weights(rows.weights, rows.curvature, k, k, rows.spare[0])


@inner
def measure_members(design: Design, rows: Rows, working: Working, state: State) -> None:
    """The mean and curvature of members that lack them. With an intercept, moves are centred."""
    for k in range(len(rows.response)):
        weigh_class(rows, state, k)
        weights, total = rows.spare[0] if state.family == MULTINOMIAL else rows.curvature[0], 0.0
        for i in range(design.n):
            total += weights[i]
        for a in range(working.class_starts[k], working.class_starts[k + 1]):
            member = working.members[working.order[a]]
            if member.curvature >= 0.0:
                continue
            first, second = column_moments(design, member.column, weights)
            centred = state.intercept and not state.grouped and a > working.class_starts[k]
            member.mean = first / total if centred else 0.0
            member.curvature = max(second - member.mean * first, 1e-10 * second) + 1e-300


@inner
def _sweep_class(
    design: Design,
    working: Working,
    state: State,
    k: int,
    weights: np.ndarray,
    residual: np.ndarray,
) -> float:
    start = working.class_starts[k]
    count = working.class_starts[k + 1] - start
    if count == 0:
        return 0.0
    intercept = working.members[working.order[start]]
    # In a fixed order, columns with a common factor converge very slowly. They are taken in short
    # runs, a stride apart, so that memory is still read in sequence.
    run = 1 + min(count // 128, 15)
    runs, stride = (count + run - 1) // run, 1
    if not len(design.rows):
        stride = (state.segment_passes * 7919 + state.segment * 104729 + 1299709) % runs
        while math.gcd(stride, runs) != 1:
            stride += 1
    # The true residual is `residual` + `shift` × weights, so a sparse move touches few rows.
    shift = change = 0.0
    place = end = next_run = 0
    for _ in range(count):
        if place == end:
            place, end = next_run * run, min(next_run * run + run, count)
            next_run += stride if next_run + stride < runs else stride - runs
        member = working.members[np.uint64(working.order[np.uint64(start + place)])]
        j = working.columns[np.uint64(start + place)]
        place += 1
        gradient = column_dot(design, j, residual)
        gradient += shift * member.mean * intercept.curvature
        member.slope = gradient
        pull = member.curvature * member.target - gradient
        excess = abs(pull) - member.l1
        best = 0.0
        if excess > 1e-11 * member.l1:  # The reciprocal need not wait for the gradient.
            best = math.copysign(excess, pull) * (1.0 / (member.curvature + member.l2))
        best = min(max(best, member.lower), member.upper)
        step = best - member.target
        if step != 0.0:
            change += (member.curvature + member.l2) * step * step
            member.target = best
            if state.unit_curvature:
                add_column(design, j, step, 0, residual)
            else:
                add_weighted_column(design, j, step, weights, residual)
            shift -= step * member.mean
    intercept.target += shift
    add_multiple(residual, shift, weights)
    return change


@inner
def sweep(design: Design, rows: Rows, working: Working, state: State, stop: np.ndarray) -> float:
    """Update each member once, and return Σ curvature × squared step."""
    classes, coupled = len(rows.response), state.family == MULTINOMIAL
    # A move in one class changes the residual of each by -weights × probability × `common`.
    before, common, change = rows.spare[1], rows.spare[2], 0.0
    if coupled:
        clear(common)
    for k in range(classes):
        if stop[0]:
            break
        weigh_class(rows, state, k)
        weights, residual = rows.spare[0] if coupled else rows.curvature[0], rows.residual[k]
        share = rows.curvature[k]
        for i in range(design.n if coupled else 0):
            residual[i] -= rows.weights[i] * share[i] * common[i]
            before[i] = residual[i]
        change += _sweep_class(design, working, state, k, weights, residual)
        for i in range(design.n if coupled else 0):
            common[i] += share[i] * (residual[i] - before[i]) / (weights[i] + 1e-300)
            residual[i] += rows.weights[i] * share[i] * common[i]
    for k in range(classes if coupled else 0):
        residual, share = rows.residual[k], rows.curvature[k]
        for i in range(design.n):
            residual[i] -= rows.weights[i] * share[i] * common[i]
    return change


@inner
def _shrink_group(group: np.ndarray, curvature: float) -> None:
    """Put in `step` the minimum of ½ curvature ‖b‖² - push·b + the penalty, within the limits."""
    square = 0.0
    for member in group:
        if (member.upper if member.push > 0.0 else member.lower) != 0.0:
            square += member.push * member.push
    l1, curvature = group[0].l1, curvature + group[0].l2
    length = max(math.sqrt(square) - l1 * (1.0 + 1e-11), 0.0) / curvature
    # Without limits `length` is already ‖b‖; with them it falls to it.
    for _ in range(1000):
        square = 0.0
        for member in group:
            best = member.push * length / (curvature * length + l1) if length > 0.0 else 0.0
            member.step = min(max(best, member.lower), member.upper)
            square += member.step * member.step
        if math.sqrt(square) >= length * (1.0 - 1e-13):
            break
        length = math.sqrt(square)


@inner
def sweep_groups(
    design: Design, rows: Rows, working: Working, state: State, stop: np.ndarray
) -> float:
    """`sweep` for the grouped multinomial: a column moves in all its classes at once."""
    classes, common, change = len(rows.response), rows.spare[2], 0.0
    for first in range(0, state.size, classes):
        if stop[0]:
            break
        group = working.members[first : first + classes]
        j, bound, square = group[0].column, 0.0, 0.0
        for member in group:
            bound = max(bound, 2.0 * member.curvature)  # of the block's largest eigenvalue
        for k in range(classes):
            group[k].slope = column_dot(design, j, rows.residual[k])
            group[k].push = bound * group[k].target - group[k].slope
        _shrink_group(group, bound)
        for member in group:
            member.step, member.target = member.step - member.target, member.step
            square += member.step * member.step
        if square == 0.0:
            continue
        change += (bound + group[0].l2) * square
        values = design.values[design.starts[j] : design.starts[j + 1]]
        if len(values) == design.n:
            clear(common)
            for k in range(classes):
                add_multiple(common, group[k].step, rows.curvature[k])
            for k in range(classes):
                residual, share, step = rows.residual[k], rows.curvature[k], group[k].step
                for i in range(len(values)):
                    residual[i] += rows.weights[i] * values[i] * share[i] * (step - common[i])
            continue
        for e in range(len(values)):
            i, mean = design.rows[design.starts[j] + e], 0.0
            for k in range(classes):
                mean += rows.curvature[k, i] * group[k].step
            for k in range(classes):
                weight = rows.weights[i] * rows.curvature[k, i]
                rows.residual[k, i] += weight * values[e] * (group[k].step - mean)
    return change
