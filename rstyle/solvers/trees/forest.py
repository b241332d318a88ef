"""Random forests (Breiman, 2001): batches of trees on samples of the rows, and their tallies."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from rstyle.jit.kernels import read_only
from rstyle.parallel.tasks import check_interrupt
from rstyle.solvers.trees.compiling import entry
from rstyle.solvers.trees.growth import Collector, Grower, copy_records, node_bytes
from rstyle.solvers.trees.layout import DETOUR, Columns, Grown, Rules, Target, Trees
from rstyle.solvers.trees.routing import add_up, map_blocks, reach, reach_out_of_bag
from rstyle.solvers.trees.shuffling import permutation_losses

Array = np.ndarray

# A batch's nodes take about this much room. It must not depend on the number of workers.
BATCH_BYTES = 3_000_000
MAX_BATCH_TREES = 125

NO_COUNTS = np.empty((0, 0), np.int32)


@dataclass(frozen=True)
class Plan:
    """What every batch needs. Each tree draws `sample_sizes[s]` rows from `strata[s]`."""

    columns: Columns
    target: Target
    rules: Rules
    strata: list[Array]
    sample_sizes: list[int]
    replace: bool
    sampling_weights: Array | None
    n_permutations: int
    casewise: bool
    # Whether shuffling scores the leaves' class shares, and not their votes.
    scores_shares: bool = False
    # Whether a batch gives the leaves of the rows that a tree drew, as well as of the others.
    needs_all_leaves: bool = False

    def batch_sizes(self, n_trees: int) -> list[int]:
        tree_bytes = len(self.target.y) * node_bytes(self.rules, self.target.n_classes)
        size = max(1, min(BATCH_BYTES // tree_bytes, MAX_BATCH_TREES))
        return [min(size, n_trees - first) for first in range(0, n_trees, size)]


class Forest(NamedTuple):
    """Trees with a value at each leaf: the mean, or the class that it votes for."""

    trees: Trees
    value: Array
    # For a leaf that holds more than one class, its row in `shares`; otherwise −1.
    mixture: Array
    shares: Array


class ForestCollector(Collector):
    """Gathers batches into one forest."""

    n_mixed = 0

    def add_forest(self, part: Forest) -> None:
        mixture = np.where(part.mixture < 0, -1, part.mixture + self.n_mixed)
        self.add(part.trees, value=part.value, mixture=mixture, shares=part.shares)
        self.n_mixed += len(part.shares)

    def forest(self, n_classes: int) -> Forest:
        shares = self["shares"].reshape(self.n_mixed, n_classes)
        return Forest(self.trees(), self["value"], self["mixture"], shares)


class Batch(NamedTuple):
    forest: Forest
    counts: Array  # Trees × rows: how often each row was drawn.
    leaves: Array  # Trees × rows; see `Plan.needs_all_leaves`.
    purity: Array  # Each variable's total gain.
    # Trees × variables × (classes, then all of them): the rise in error on shuffling.
    rises: Array
    casewise_rises: Array


def grow_batch(plan: Plan, task: tuple[int, int]) -> Batch:
    seed, n_trees = task
    random = np.random.default_rng(seed)
    counts = _draw_samples(plan, n_trees, random)
    grower = Grower(plan.columns, plan.target, plan.rules)
    grown = grower.grow(counts, random.integers(2**62, size=n_trees))
    inside = np.flatnonzero(grown.nodes["jump"])
    # Copies, so that a batch that waits its turn holds none of the grower's spare room.
    steps, detours = copy_records(grown.trees.steps), np.empty(0, DETOUR)
    steps["cut"][inside] = np.nextafter(steps["cut"][inside], np.inf)  # A value on the cut is LOW.
    if plan.columns.n_levels.any():  # Between children of one size, an unseen level must choose.
        detours = copy_records(grown.trees.detours)
        undecided = inside[detours["fallback"][inside] == 0]
        detours["fallback"][undecided] = steps["jump"][undecided]
    trees = grown.trees._replace(steps=steps, detours=detours, levels=grown.trees.levels.copy())
    grown = grown._replace(trees=trees)
    forest = _with_leaf_values(grown, random)
    gains = grown.splits["gain"][inside, 0] * (2 if plan.target.n_classes == 2 else 1)
    purity = np.bincount(steps["variable"][inside], gains, len(plan.columns.span))
    routed = forest.trees, plan.columns.values
    leaves = reach(*routed) if plan.needs_all_leaves else reach_out_of_bag(*routed, counts)
    return Batch(forest, counts, leaves, purity, *_shuffle(plan, forest, counts, leaves, random))


def _draw_samples(plan: Plan, n_trees: int, random: np.random.Generator) -> Array:
    n = len(plan.target.y)
    counts = np.zeros(n_trees * n, np.int32)
    for rows, size in zip(plan.strata, plan.sample_sizes, strict=True):
        weights = None if plan.sampling_weights is None else plan.sampling_weights[rows]
        chances = None if weights is None else weights / weights.sum()
        if plan.replace:
            drawn = random.choice(rows, (n_trees, size), p=chances)
        else:
            drawn = np.array([random.choice(rows, size, False, chances) for _ in range(n_trees)])
        counts += np.bincount((drawn + n * np.arange(n_trees)[:, None]).ravel(), None, n_trees * n)
    return counts.reshape(n_trees, n)


def _with_leaf_values(grown: Grown, random: np.random.Generator) -> Forest:
    nodes, n_classes = grown.nodes, grown.class_weights.shape[1]
    value = nodes["mean"].copy()  # At a pure leaf, this is already the class.
    mixed = np.flatnonzero((nodes["jump"] == 0) & (nodes["squares"] > 0) & (n_classes > 0))
    shares = grown.class_weights[mixed] / nodes["weight"][mixed, None]
    if len(mixed):  # Ties are broken at random.
        value[mixed] = np.argmax(shares + 1e-12 * random.random(shares.shape), axis=1)
    mixture = np.full(len(nodes) if n_classes else 0, -1, np.int32)
    mixture[mixed] = np.arange(len(mixed))
    return Forest(grown.trees, value, mixture, shares)


def _shuffle(
    plan: Plan, forest: Forest, counts: Array, leaves: Array, random: np.random.Generator
) -> tuple[Array, Array]:
    (p, n), width = plan.columns.values.shape, max(plan.target.n_classes, 1)
    n_trees, by_case = len(counts), np.zeros((p if plan.casewise else 0, n))
    if not plan.n_permutations:
        return np.zeros((0, p, width + 1)), by_case
    rises = np.zeros((n_trees, p, width))
    trees, values = forest.trees, read_only(plan.columns.values)
    y, last_seen = read_only(plan.target.y), np.empty(p, np.int64)
    leaf_values = forest.value, forest.mixture[: None if plan.scores_shares else 0], forest.shares
    sizes = np.zeros((n_trees, 1, width))
    groups = y.astype(np.intp) if plan.target.n_classes else np.zeros(n, np.intp)
    for tree in range(n_trees):
        rows = np.flatnonzero(counts[tree] == 0)
        sizes[tree, 0] = np.bincount(groups[rows], minlength=width) * plan.n_permutations
        for _ in range(plan.n_permutations):
            check_interrupt()
            random.shuffle(rows)
            offsets = np.array(random.random(p) * len(rows), np.int64)
            permutation_losses(
                trees, trees.roots[tree], values, rows, leaves[tree], offsets, y, leaf_values,
                last_seen, rises[tree], by_case,
            )  # fmt: skip
    rises, sizes = (np.dstack([sums, sums.sum(axis=2)]) for sums in (rises, sizes))
    return rises / np.maximum(sizes, 1), by_case / plan.n_permutations


class Tally:
    """Running predictions for some rows, and their error after each tree."""

    def __init__(self, y: Array, n_classes: int, cutoff: Array) -> None:
        self.y, self.n_classes, self.cutoff = np.array(y, float), n_classes, np.array(cutoff, float)
        self.sums = np.zeros((len(y), max(n_classes, 1)))
        self.times = np.zeros(len(y), np.int64)
        self.predicted = np.full(len(y), np.nan)
        self.running = np.zeros((2, max(n_classes, 1)))
        self.history: list[Array] = []

    def add(self, leaves: Array, value: Array, counts: Array = NO_COUNTS) -> None:
        """Count each tree's prediction for the rows that it did not draw."""
        self.history.append(np.empty((len(leaves), *self.running.shape)))
        _tally(
            leaves, value, counts, self.y, self.cutoff, self.sums, self.times, self.predicted,
            self.running, self.history[-1],
        )  # fmt: skip

    def errors(self) -> Array:
        """Trees × (all rows, then each class): the mean loss of the rows predicted so far."""
        history = np.concatenate(self.history)
        losses, rows = np.dstack([history.sum(axis=2), history]).transpose(1, 0, 2)
        return np.divide(losses, rows, out=np.full(rows.shape, np.nan), where=rows > 0)


@entry
def _tally(
    leaves: Array,
    value: Array,
    counts: Array,
    y: Array,
    cutoff: Array,
    sums: Array,
    times: Array,
    predicted: Array,
    running: Array,
    history: Array,
) -> None:
    """`running` holds each class's loss and number of predicted rows. The first class wins ties."""
    for tree in range(len(leaves)):
        squares = 0.0
        for row in range(len(y)):
            if len(counts) == 0 or counts[tree, row] == 0:
                group, vote = int(y[row]) if len(cutoff) else 0, value[leaves[tree, row]]
                running[1, group] += times[row] == 0
                times[row] += 1
                if len(cutoff):
                    label, leader = int(vote), int(predicted[row]) if times[row] > 1 else -1
                    sums[row, label] += 1
                    lead = sums[row, label] / cutoff[label] - sums[row, leader] / cutoff[leader]
                    if leader < 0 or lead > 0 or (lead == 0 and label < leader):
                        predicted[row] = label
                        running[0, group] += (label != group) - (leader != group and leader >= 0)
                else:
                    sums[row, 0] += vote
                    predicted[row] = sums[row, 0] / times[row]
            if len(cutoff) == 0 and times[row]:
                squares += (predicted[row] - y[row]) * (predicted[row] - y[row])
        for group in range(running.shape[1]):
            history[tree, 0, group] = running[0, group] if len(cutoff) else squares
            history[tree, 1, group] = running[1, group]


def _block_totals(forest: Forest, values: Array) -> Array:
    n_classes, n_trees = forest.shares.shape[1], len(forest.trees.roots)
    if n_classes > 2:
        return add_up(forest.trees, values, forest.value, n_classes, None)
    sums = add_up(forest.trees, values, forest.value, 1, np.zeros(n_trees, np.int64))
    return np.hstack([n_trees - sums, sums]) if n_classes else sums  # Votes are 0 or 1.


@entry
def add_shares(
    leaves: Array, counts: Array, value: Array, mixture: Array, shares: Array, sums: Array
) -> None:
    """Add each leaf's class shares to the sums of its rows; with `counts`, of those not drawn."""
    for tree in range(len(leaves)):
        for row in range(len(sums)):
            if len(counts) == 0 or counts[tree, row] == 0:
                leaf = leaves[tree, row]
                if mixture[leaf] < 0:
                    sums[row, int(value[leaf])] += 1
                else:
                    for label in range(sums.shape[1]):
                        sums[row, label] += shares[mixture[leaf], label]


def _block_shares(forest: Forest, values: Array) -> Array:
    sums = np.zeros((values.shape[1], forest.shares.shape[1]))
    trees, value, mixture, shares = forest
    add_shares(reach(trees, values), NO_COUNTS, value, mixture, shares, sums)
    return sums


def totals(forest: Forest, x: Array, shares: bool = False) -> Array:
    """Rows × classes: the votes, or the summed class shares. For numbers, one column of sums."""
    if shares:
        return map_blocks(_block_shares, forest, x, len(forest.trees.roots))
    return map_blocks(_block_totals, forest, x, 1)


@entry
def _count_meetings(
    leaves: Array, counted: Array, last: Array, previous: Array, out: Array
) -> None:
    for tree in range(len(leaves)):
        for row in range(leaves.shape[1]):
            if counted[tree, row]:
                leaf = leaves[tree, row]
                other = previous[row] = last[leaf]
                last[leaf] = row
                while other >= 0:
                    out[row, other] += 1
                    other = previous[other]


def proximities(leaves: Array, counted: Array | None = None) -> Array:
    """The share of trees in which two rows share a leaf, among those where both are `counted`."""
    n_trees, n = leaves.shape
    flags = np.ones(leaves.shape, bool) if counted is None else counted
    meetings, last = np.zeros((n, n)), np.full(int(leaves.max(initial=0, where=flags)) + 1, -1)
    _count_meetings(leaves, flags, last, np.empty(n, np.int64), meetings)
    present = flags.astype(np.float32)
    for first in range(0, n, 256):  # In strips, so that no second n × n matrix is needed.
        strip, end = slice(first, first + 256), first + 256
        chances = n_trees if counted is None else present[:, strip].T @ present[:, :end]
        meetings[strip, :end] /= np.maximum(chances, 1)
        meetings[:end, strip] += meetings[strip, :end].T
    np.fill_diagonal(meetings, 1)
    return meetings
