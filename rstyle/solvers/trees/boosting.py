"""Gradient boosting (Friedman, 2001 and 2002), with the losses and conventions of R's gbm."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from rstyle.base.random import Stream
from rstyle.jit.losses import exp, log1p_of_fraction
from rstyle.parallel.bars import progress
from rstyle.parallel.crew import Crew
from rstyle.parallel.tasks import thread_count
from rstyle.solvers.trees.binning import Binned, bins_for, tally_root
from rstyle.solvers.trees.compiling import entry
from rstyle.solvers.trees.growth import Collector, Grower, preferences_for
from rstyle.solvers.trees.layout import (
    BEST_FIRST,
    OWN_BRANCH,
    Columns,
    Rules,
    Target,
    Trees,
    first_trees,
)
from rstyle.solvers.trees.routing import add_up, map_blocks, reach, workspace_for

Array = np.ndarray

DISTRIBUTIONS = ("gaussian", "bernoulli", "adaboost", "poisson", "multinomial")
GAUSSIAN, BERNOULLI, ADABOOST, POISSON, MULTINOMIAL = range(5)
# As in R, a Poisson link stays within this of a count of 1, and a leaf of zeros falls by as much.
POISSON_LIMIT = 19.0
# The limits widen to leave this much room around the counts and the starting means.
POISSON_MARGIN = 8.0
# A Newton step overshoots wildly for a class whose probability is near 0, and never recovers.
LARGEST_MULTINOMIAL_STEP = 3.0
# Beyond this, a probability is 0 or 1.
SURE_LOG_ODDS = 600.0
UNIFORMS_PER_DRAW = 2**16
# Threads score the rows in blocks, whose size must not depend on the number of threads.
BLOCK_ROWS = 2**14


@dataclass(frozen=True)
class Problem:
    columns: Columns
    y: Array
    weights: Array
    offset: Array
    distribution: int
    n_links: int  # The number of classes for the multinomial, and otherwise 1.
    n_trees: int
    n_splits: int
    min_leaf: int
    shrinkage: float
    bag_fraction: float
    monotone: Array
    binned: Binned | None = None


class Ensemble(NamedTuple):
    """`len(start)` trees for each iteration. The other arrays have one entry per node."""

    trees: Trees
    start: Array
    value: Array
    gain: Array
    weight: Array


class Boosted(NamedTuple):
    ensemble: Ensemble
    link: Array  # Links × all rows, without the offset.
    train_error: Array
    valid_error: Array
    oobag_improve: Array


def _starting_link(problem: Problem, training: Array) -> Array:
    y, weights, offset = (part[training] for part in (problem.y, problem.weights, problem.offset))
    if problem.distribution == GAUSSIAN:
        return np.average(y - offset, weights=weights, keepdims=True)
    if problem.distribution == MULTINOMIAL:
        logs = np.log(np.bincount(y.astype(np.intp), weights, problem.n_links))
        return logs - logs.mean()
    if problem.distribution == POISSON:
        return np.log([weights @ y / (weights @ np.exp(offset)) or math.exp(-POISSON_LIMIT)])
    if problem.distribution == ADABOOST:
        return (
            np.log([weights @ (y * np.exp(-offset)) / (weights @ ((1 - y) * np.exp(offset)))]) / 2
        )
    log_odds = math.log(weights @ y / (weights @ (1 - y)))
    if not offset.any():
        return np.array([log_odds])
    from scipy.optimize import brentq

    bracket = log_odds - offset.max() - 1, log_odds - offset.min() + 1
    return np.array([brentq(lambda start: weights @ (y - expit(start + offset)), *bracket)])


def _link_limits(problem: Problem, training: Array, link: Array) -> tuple[float, float]:
    """How far a Poisson link may go. The least count stands for 1, so that units do not matter."""
    if problem.distribution != POISSON:
        return -np.inf, np.inf
    logs = np.log(problem.y[training & (problem.y > 0)])
    if not len(logs):
        return -POISSON_LIMIT, POISSON_LIMIT
    reached = np.append(logs, link[0, training])
    return (
        min(logs.min() - POISSON_LIMIT, reached.min() - POISSON_MARGIN),
        max(logs.min() + POISSON_LIMIT, reached.max() + POISSON_MARGIN),
    )


def _bags(random: Stream, problem: Problem, training: Array) -> Iterator[Array]:
    """Each iteration's sample, as 1 × rows. Like R, it takes one uniform for each training row."""
    rows = np.flatnonzero(training)
    size, step = int(problem.bag_fraction * len(rows)), max(1, UNIFORMS_PER_DRAW // len(rows))
    for first in range(0, problem.n_trees, step):
        bags = np.zeros((min(step, problem.n_trees - first), 1, len(training)), np.int32)
        _select(random.uniforms(len(bags) * len(rows)), rows, size, bags)
        yield from bags


@entry
def _select(uniforms: Array, rows: Array, size: int, bags: Array) -> None:
    """Selection sampling (Knuth's Algorithm S)."""
    n = len(rows)
    for bag in range(len(bags)):
        wanted = size
        for i in range(n):
            is_taken = int(uniforms[bag * n + i] * (n - i)) < wanted
            bags[bag, 0, rows[i]] = is_taken
            wanted -= is_taken


def boost(
    problem: Problem,
    training: Array,
    held_out: Array,
    random: Stream,
    verb: int | None,
    resumed: Array | None = None,
) -> Boosted:
    """Boost on the rows that `training` marks, and score those that `held_out` marks.

    `resumed` is the link, with the offset, that earlier trees reached.
    """
    n, n_links = len(problem.y), problem.n_links
    start = _starting_link(problem, training)
    link = start[:, None] + problem.offset
    limits = _link_limits(problem, training, link)
    link = link if resumed is None else np.array(resumed, order="C")
    gradient, curvature, loss = np.empty((n_links, n)), np.empty((n_links, n)), np.zeros(n)
    y, weights = np.array(problem.y, float), np.array(problem.weights, float)
    rules = Rules(
        min_split=2 * problem.min_leaf, min_leaf=problem.min_leaf, max_splits=problem.n_splits,
        order=BEST_FIRST, unplaced=OWN_BRANCH,
    )  # fmt: skip
    # R's AdaBoost trees fit the negated gradient, which decides where an unseen level goes.
    sign = -1 if problem.distribution == ADABOOST else 1
    preferences = preferences_for(len(problem.monotone), monotone=sign * problem.monotone)
    most_splits = min(problem.n_splits, n // problem.min_leaf)
    bins = problem.binned and bins_for(problem.binned, problem.columns, weights, most_splits)
    grower = Grower(problem.columns, Target(np.empty(n), weights, 0), rules, preferences, bins)
    values, collector = problem.columns.values, Collector()
    work = workspace_for(1, 3 * problem.n_splits + 1, *values.shape)
    errors, blocks = np.zeros((problem.n_trees, 4)), np.zeros((-(-n // BLOCK_ROWS), 4))
    step_size = problem.shrinkage * (1 if n_links == 1 else (n_links - 1) / n_links)
    scored = np.array([weights * training, weights * held_out])
    state = problem.distribution, y, link, gradient, curvature, loss, scored
    crew = Crew(thread_count() if len(blocks) > 1 else 1)

    def refresh(bag: Array) -> Array:
        crew.run(lambda block: _refresh(*state, bag, block, blocks[block]), range(len(blocks)))
        return blocks.sum(axis=0)

    with crew:
        refresh(np.zeros(n, np.int32))
        bags = crew.ahead(_bags(random, problem, training))
        for iteration, bag in enumerate(progress(bags, problem.n_trees, verb, "gbm")):
            for k in range(n_links):
                np.multiply(gradient[k], sign, out=grower.target.y)
                tally_root(grower, bag[0], crew)
                grown = grower.grow(bag)
                reached = reach(grown.trees, values, work)[0]
                by_node = np.zeros((6, len(grown.nodes)))
                _advance(
                    grown.nodes, grown.splits, reached, bag[0], weights, gradient[k], curvature[k],
                    problem.distribution, step_size, problem.min_leaf, limits, training, by_node,
                    link[k],
                )  # fmt: skip
                collector.add(grown.trees, value=by_node[0], gain=by_node[1], weight=by_node[2])
            errors[iteration] = refresh(bag[0])
    ensemble = _collected(collector, start)
    with np.errstate(invalid="ignore"):  # With no rows to score, the error is NaN.
        train_error, valid_error = errors[:, :2].T / scored.sum(axis=1, keepdims=True)
        return Boosted(
            ensemble, link - problem.offset, train_error, valid_error, errors[:, 2] / errors[:, 3]
        )


@entry
def _refresh(
    distribution: int,
    y: Array,
    link: Array,
    gradient: Array,
    curvature: Array,
    loss: Array,
    scored: Array,
    bag: Array,
    block: int,
    errors: Array,
) -> None:
    """The loss and derivatives at `link` of each row in the `block`.

    `errors` gets the training and held-out losses, then the fall in loss and the weight of the
    training rows outside `bag`.
    """
    training = held_out = improvement = outside = 0.0
    first = block * BLOCK_ROWS
    rows = range(np.uint64(first), np.uint64(min(first + BLOCK_ROWS, len(y))))
    if distribution == BERNOULLI:  # The costly part has a loop of its own, which vectorises.
        # Until the next loop, `curvature` holds the smaller odds and `gradient` log(1 + odds).
        for row in rows:
            size = abs(link[0, row])
            odds = curvature[0, row] = exp(-size) * (size < SURE_LOG_ODDS)
            gradient[0, row] = log1p_of_fraction(odds)
    for row in rows:
        f = link[0, row]
        if distribution == GAUSSIAN:
            slope, bend = y[row] - f, 1.0
            deviance = slope * slope
        elif distribution == BERNOULLI:
            odds = curvature[0, row]
            larger = 1 / (1 + odds)
            slope, bend = y[row] - max(odds, 1.0 * (f > 0)) * larger, odds * larger * larger
            deviance = 2 * (max(f, 0.0) - y[row] * f + gradient[0, row])
        elif distribution == ADABOOST:
            deviance = bend = math.exp((1 - 2 * y[row]) * f)
            slope = (2 * y[row] - 1) * bend
        elif distribution == POISSON:
            bend = math.exp(f)
            slope, deviance = y[row] - bend, 2 * (bend - y[row] * f)
        else:
            top, total = f, 0.0
            for k in range(len(link)):
                top = max(top, link[k, row])
            for k in range(len(link)):
                gradient[k, row] = math.exp(link[k, row] - top)
                total += gradient[k, row]
            for k in range(len(link)):
                share = gradient[k, row] / total
                gradient[k, row], curvature[k, row] = (k == y[row]) - share, share * (1 - share)
            slope, bend = gradient[0, row], curvature[0, row]
            deviance = math.log(total) + top - link[int(y[row]), row]
        weight = scored[0, row] * (1 - bag[row])
        improvement += weight * (loss[row] - deviance)
        outside += weight
        training += scored[0, row] * deviance
        held_out += scored[1, row] * deviance
        gradient[0, row], curvature[0, row], loss[row] = slope, bend, deviance
    # R reports these two improvements in log-likelihood, which is half the deviance.
    halved = distribution in (BERNOULLI, POISSON)
    errors[0], errors[1], errors[3] = training, held_out, outside
    errors[2] = improvement / 2 if halved else improvement


@entry
def _advance(
    nodes: Array,
    splits: Array,
    reached: Array,
    bag: Array,
    weights: Array,
    gradient: Array,
    curvature: Array,
    distribution: int,
    shrinkage: float,
    min_leaf: int,
    limits: tuple[float, float],
    training: Array,
    by_node: Array,
    link: Array,
) -> None:
    """Give each node its step (and gain and weight, in `by_node`), and add the steps to `link`."""
    value, gain, weight = by_node[0], by_node[1], by_node[2]
    bends, lowest, highest = by_node[3], by_node[4], by_node[5]
    for row in range(len(link)):
        value[reached[row]] += bag[row] * weights[row] * gradient[row]
        bends[reached[row]] += bag[row] * weights[row] * curvature[row]
    for index in range(len(nodes)):
        lowest[index], highest[index] = np.inf, -np.inf
    for row in range(len(link) if distribution == POISSON else 0):
        if training[row]:
            lowest[reached[row]] = min(lowest[reached[row]], link[row])
            highest[reached[row]] = max(highest[reached[row]], link[row])
    for index in range(len(nodes) - 1, -1, -1):
        node = nodes[index]
        weight[index] = node.weight
        if node.jump == 0:
            step = value[index] / bends[index] if bends[index] > 0 else 0.0
            if distribution == POISSON:
                step = math.log(1 + step) if step > 1e-14 - 1 else -POISSON_LIMIT
                step = max(min(step, limits[1] - highest[index]), limits[0] - lowest[index])
            value[index] = shrinkage * step
            if distribution == MULTINOMIAL and abs(value[index]) > LARGEST_MULTINOMIAL_STEP:
                value[index] = math.copysign(LARGEST_MULTINOMIAL_STEP, step)
            continue
        # A split's own value is its children's mean. Missing values take it, unless enough of
        # them were seen here to have a value of their own.
        low, high, missing = index + node.jump, index + node.jump + 1, index + node.jump + 2
        gain[index], known = splits[index, 0].gain, weight[low] + weight[high]
        value[index] = (weight[low] * value[low] + weight[high] * value[high]) / known
        if node.n_children == 3:
            if nodes[missing].size < min_leaf:
                value[missing] = value[index]
            value[index] += (value[missing] - value[index]) * weight[missing] / node.weight
    for row in range(len(link)):
        link[row] += value[reached[row]]


def first_iterations(ensemble: Ensemble, count: int) -> Trees:
    return first_trees(ensemble.trees, count * len(ensemble.start))


def joined(earlier: Ensemble, later: Ensemble) -> Ensemble:
    collector = Collector()
    for part in (earlier, later):
        collector.add(part.trees, value=part.value, gain=part.gain, weight=part.weight)
    return _collected(collector, earlier.start)


def _collected(collector: Collector, start: Array) -> Ensemble:
    return Ensemble(collector.trees(), start, *(collector[name] for name in Ensemble._fields[2:]))


def _block_links(shared: tuple[Ensemble, Array], values: Array) -> Array:
    ensemble, stages = shared
    n_links = len(ensemble.start)
    iteration, link = np.divmod(np.arange(stages[-1] * n_links), n_links)
    slots = link * len(stages) + np.searchsorted(stages, iteration, "right")
    trees = first_iterations(ensemble, stages[-1])
    steps = add_up(trees, values, ensemble.value, n_links * len(stages), slots)
    return steps.reshape(-1, n_links, len(stages)).cumsum(axis=2) + ensemble.start[:, None]


def staged_links(ensemble: Ensemble, x: Array, stages: Array) -> Array:
    """Rows × links × stages: the link after each number of iterations in `stages`."""
    ordered, places = np.unique(stages, return_inverse=True)
    links = map_blocks(_block_links, (ensemble, ordered), x, len(ordered) * len(ensemble.start))
    return links if np.array_equal(ordered, stages) else links[:, :, places]


def partial_dependence(
    ensemble: Ensemble, variables: list[int], grid: Array, n_iterations: int
) -> Array:
    """Grid rows × links, by Friedman's weighted traversal: other splits send a share each way."""
    trees = first_iterations(ensemble, n_iterations)
    n_links, steps, detours = len(ensemble.start), trees.steps.tolist(), trees.detours.tolist()
    links = np.repeat(ensemble.start[:, None], len(grid), axis=1)
    for number, root in enumerate(trees.roots.tolist()):
        waiting: list[tuple[int, Array | float]] = [(root, 1.0)]
        while waiting:
            node, share = waiting.pop()
            cut, variable, jump = steps[node]
            low, high = node + jump - 1, node + jump
            if jump == 0:
                links[number % n_links] += share * ensemble.value[node]
                continue
            if variable in variables:
                column = grid[:, variables.index(variable)]
                entries = trees.levels[detours[node][0] : detours[node][1]]
                low_share = np.isin(4 * column, entries) if len(entries) else column < cut
            else:
                low_share = ensemble.weight[low] / (ensemble.weight[low] + ensemble.weight[high])
            waiting += [(low, share * low_share), (high, share * (1 - low_share))]
    return links.T
