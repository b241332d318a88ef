"""Calling the grower: its memory, and its trees in the form that prediction reads."""

import math
from collections import defaultdict

import numpy as np

from rstyle.base.memory import require_memory
from rstyle.jit.kernels import read_only
from rstyle.jit.vectors import WIDTH
from rstyle.parallel.tasks import check_interrupt, stop_flag
from rstyle.solvers.trees.grower.abreast import MOST_KEYS, sorting_networks
from rstyle.solvers.trees.grower.grow import OUT_OF_NODES, grow
from rstyle.solvers.trees.grower.sorting import SORT_BLOCK
from rstyle.solvers.trees.grower.tallies import MAX_BUCKETS
from rstyle.solvers.trees.layout import (
    AMOUNTS,
    DETOUR,
    ITEM,
    LISTED_LEVELS,
    MISSING_CODE,
    NODE,
    SPLIT,
    STEP,
    Bins,
    Columns,
    Grown,
    Lanes,
    Preferences,
    Rules,
    Scratch,
    Target,
    Trees,
)

FIRST_CAPACITY = 2**15


def preferences_for(
    p: int,
    cost: np.ndarray | None = None,
    monotone: np.ndarray | None = None,
    loss: np.ndarray | None = None,
    surrogate_weights: np.ndarray | None = None,
) -> Preferences:
    return Preferences(
        np.ones(p) if cost is None else np.array(cost, float),
        np.zeros(p, np.int64) if monotone is None else np.array(monotone, np.int64),
        np.empty((0, 0)) if loss is None else np.array(loss, float, order="C"),
        np.empty(0) if surrogate_weights is None else np.array(surrogate_weights, float),
    )


def node_bytes(rules: Rules, n_classes: int) -> int:
    """The room that a node takes while its tree grows."""
    n_splits = 1 + rules.n_competitors + rules.n_surrogates
    return (
        NODE.itemsize + STEP.itemsize + DETOUR.itemsize + SPLIT.itemsize * n_splits + 8 * n_classes
    )


class Grower:
    """Grows trees on one thread. Each result is overwritten by the next."""

    def __init__(
        self,
        columns: Columns,
        target: Target,
        rules: Rules,
        preferences: Preferences | None = None,
        bins: Bins | None = None,
    ) -> None:
        # Every argument gets one fixed type, also after a trip to a worker, so we compile once.
        self.columns = Columns(*map(read_only, columns))
        y, weights = (np.require(part, float, ["C", "W"]) for part in (target.y, target.weights))
        self.target = Target(y, weights, int(target.n_classes))
        kinds = Rules.__annotations__.values()
        self.rules = Rules(*(kind(value) for kind, value in zip(kinds, rules, strict=True)))
        cost, monotone, loss, case_weights = preferences or (None,) * 4
        case_weights = weights if case_weights is None or not len(case_weights) else case_weights
        self.preferences = preferences_for(len(columns.span), cost, monotone, loss, case_weights)
        self.scratch = _scratch(columns, target.n_classes, bins)
        self.storage = self._storage(0, 0, 0)

    def grow(
        self, counts: np.ndarray, seeds: np.ndarray | None = None, price: float = 0.0
    ) -> Grown:
        """A tree for each row of `counts`, which says how often each case is in its sample."""
        counts = np.require(counts, np.int32, ["C", "W"])
        n_trees = len(counts)
        seeds = np.zeros(n_trees, np.int64) if seeds is None else seeds
        if len(self.storage.trees.roots) != n_trees:
            n_nodes = self._likely_nodes(int(np.count_nonzero(counts)), n_trees)
            n_entries = 16 * n_nodes if self.columns.n_levels.any() else 0
            self.storage = self._storage(n_trees, n_nodes, n_entries)
        while True:
            n_nodes = grow(
                self.columns, self.target, counts, seeds, float(price), self.rules,
                self.preferences, self.scratch, self.storage, stop_flag(),
            )  # fmt: skip
            check_interrupt()
            trees, nodes, class_weights, splits = self.storage
            roots, steps, detours, surrogates, levels, n_levels = trees
            if n_nodes > 0:
                used, levels = slice(n_nodes), levels[: self.scratch.levels_used[0]]
                trees = Trees(roots, steps[used], detours[used], surrogates[used], levels, n_levels)
                return Grown(trees, nodes[used], class_weights[used], splits[used])
            if n_nodes == OUT_OF_NODES:
                self.storage = self._storage(n_trees, 3 * len(nodes), len(levels))
            else:
                self.storage = self._storage(n_trees, len(nodes), 4 * len(levels))

    def _likely_nodes(self, n_rows: int, n_trees: int) -> int:
        """Room for trees that fit pure noise. A tree that needs more is grown again."""
        rules, n_classes = self.rules, self.target.n_classes
        n_leaves = n_rows * min(1 / max(rules.min_leaf, 1), 3.6 / max(rules.min_split, 1))
        n_leaves *= 1.05 - 1 / n_classes if n_classes else 1
        n_nodes = int(min(2 * n_leaves, 3 * rules.max_splits * n_trees)) + n_trees
        return n_nodes if rules.mtry else min(n_nodes, FIRST_CAPACITY)

    def _storage(self, n_trees: int, n_nodes: int, n_entries: int) -> Grown:
        n_classes, rules = self.target.n_classes, self.rules
        require_memory(
            n_nodes * node_bytes(rules, n_classes),
            f"A tree of {n_nodes:,} nodes" + (f" and {n_classes:,} classes" if n_classes else ""),
            "Grow a smaller tree, or check that the response is not an identifier.",
        )
        trees = Trees(
            np.empty(n_trees, np.int64),
            np.empty(n_nodes, STEP),
            np.empty(n_nodes, DETOUR),
            np.zeros((n_nodes, rules.n_surrogates), SPLIT),
            np.empty(n_entries, np.int32),
            self.columns.n_levels.copy(),
        )
        splits = np.zeros((n_nodes, 1 + rules.n_competitors), SPLIT)
        return Grown(trees, np.empty(n_nodes, NODE), np.empty((n_nodes, n_classes)), splits)


def aligned_zeros(shape: tuple[int, ...]) -> np.ndarray:
    """In these, no tally of four spans two cache lines."""
    cells = np.zeros(math.prod(shape) + 8)
    return cells[-cells.ctypes.data % 64 // 8 :][: math.prod(shape)].reshape(shape)


def _scratch(columns: Columns, n_classes: int, bins: Bins | None) -> Scratch:
    p, n = columns.codes.shape
    n_levels = int(columns.n_levels.max())
    width = AMOUNTS + max(n_classes, 2)
    n_buckets = max(min(int(5 * n**0.5), MAX_BUCKETS), 256, min(n_levels, n)) + 2

    def positions(length: int = n + max(SORT_BLOCK, LISTED_LEVELS)) -> np.ndarray:
        return np.empty(length, np.uint32)

    return Scratch(
        rows=positions(),
        high_rows=positions(),
        unplaced=positions(),
        known_rows=positions(),
        sides=np.empty(n),
        items=np.empty(n, ITEM),
        known_items=np.empty(n, ITEM),
        marks=np.zeros(n + 1, np.int64),
        nonzero_rows=positions(),
        nonzero_items=np.empty(n, ITEM),
        keys=positions(),
        picked=positions(),
        order=positions(),
        spare_order=positions(),
        counters=positions(MAX_BUCKETS + 2),
        tallies=aligned_zeros((n_buckets, width)),
        total=np.empty(width),
        known_total=np.empty(width),
        left=np.empty(width),
        lowest=np.empty(width),
        zero=np.zeros(width),
        place_of_level=np.full(n_levels, MISSING_CODE, np.uint32),
        present_levels=positions(n_levels),
        level_scores=np.empty(n_levels),
        variables=np.empty(p, np.int64),
        waiting=np.empty(n + 1, np.int32),
        random_state=np.empty(1, np.uint64),
        levels_used=np.zeros(1, np.int64),
        lanes=_lanes(columns, width),
        bins=bins,
    )


def _lanes(columns: Columns, width: int) -> Lanes:
    p, n = columns.codes.shape
    pairs, networks = sorting_networks()
    length = networks[min(n, MOST_KEYS), 0] + 1
    keys, weights, amounts, class_totals = aligned_zeros((4, length, WIDTH))
    return Lanes(
        pairs=pairs,
        networks=networks,
        keys=keys.view(np.uint32).reshape(-1, WIDTH),
        counts=np.empty((1, WIDTH), np.uint32),
        weights=weights,
        amounts=amounts,
        class_totals=class_totals,
        class_sums=np.empty((width, WIDTH)),
        best=np.empty((2, WIDTH)),
        by_density=np.argsort(columns.density, kind="stable"),
        suited=np.empty(p, np.uint32),
        gains=np.full(p, np.nan),
        codes=np.empty(p, np.int64),
    )


def copy_records(records: np.ndarray) -> np.ndarray:
    """numpy copies records field by field, which is many times slower than copying their bytes."""
    return records.view(np.uint8).copy().view(records.dtype)


class Collector:
    """Gathers trees without surrogates, and arrays that go with them, with no second copy."""

    def __init__(self) -> None:
        self.buffers: dict[str, bytearray] = defaultdict(bytearray)
        self.dtypes: dict[str, np.dtype] = {}
        self.n_nodes = self.n_entries = 0
        self.n_levels = np.empty(0, np.int64)

    def add(self, trees: Trees, **others: np.ndarray) -> None:
        detours, self.n_levels = trees.detours, trees.n_levels
        if len(trees.levels):
            detours = copy_records(detours)
            detours["first"] += self.n_entries
            detours["last"] += self.n_entries
        roots = trees.roots + self.n_nodes
        parts = dict(others, roots=roots, steps=trees.steps, detours=detours, levels=trees.levels)
        for name, part in parts.items():
            self.buffers[name] += part.tobytes()
            self.dtypes[name] = part.dtype
        self.n_nodes += len(trees.steps)
        self.n_entries += len(trees.levels)

    def __getitem__(self, name: str) -> np.ndarray:
        return np.frombuffer(self.buffers[name], self.dtypes[name])

    def trees(self) -> Trees:
        surrogates = np.zeros((self.n_nodes, 0), SPLIT)
        return Trees(
            self["roots"], self["steps"], self["detours"], surrogates, self["levels"], self.n_levels
        )
