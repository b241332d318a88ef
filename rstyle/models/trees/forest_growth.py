"""Growing a forest in batches and adding them up, for `randomForest` and `ranger`."""

from collections.abc import Iterator
from itertools import compress
from typing import Any

import numpy as np

from rstyle.base.arguments import number
from rstyle.base.memory import require_memory
from rstyle.base.random import Stream
from rstyle.parallel.mapping import parallel_imap
from rstyle.solvers.trees.forest import (
    Batch,
    Forest,
    ForestCollector,
    Plan,
    Tally,
    add_shares,
    grow_batch,
)
from rstyle.solvers.trees.layout import FOLLOW_MAJORITY, GINI, SQUARES, Rules

# With three or more classes, every subset of up to this many levels is tried.
EXHAUSTIVE_LEVELS = 10
# A forest takes at least this much memory for each row of each tree's sample, if y is noisy.
BYTES_PER_DRAW = 8


def forest_rules(n_classes: int, p: int, mtry: Any, **limits: Any) -> Rules:
    if number("mtry", mtry, 1) > p:
        raise ValueError(f"mtry is {mtry}, but there are only {p} predictors. mtry={p} is bagging.")
    return Rules(
        # With two classes, the Gini index is twice the squared error, which is quicker to search.
        criterion=GINI if n_classes > 2 else SQUARES,
        mtry=round(mtry),
        unplaced=FOLLOW_MAJORITY,
        exhaustive_levels=EXHAUSTIVE_LEVELS,
        **limits,
    )


def drawn_strata(
    name: str, groups: list[np.ndarray], sizes: list[int], labels: list[str], replace: bool
) -> tuple[list[np.ndarray], list[int]]:
    """The groups of rows that the argument `name` draws from, and how many it draws from each."""
    if not any(sizes):
        raise ValueError(f"{name} leaves a tree no rows.")
    for rows, size, label in zip(groups, sizes, labels, strict=True):
        if len(rows) < (min(size, 1) if replace else size):
            raise ValueError(f"{name} asks for {size} rows, but {label} has {len(rows)} to draw.")
    return list(compress(groups, sizes)), list(compress(sizes, sizes))


def require_forest_memory(
    plan: Plan, ntree: int, keep_forest: bool, keep_inbag: bool, advice: str
) -> None:
    n, drawn, rules = len(plan.target.y), sum(plan.sample_sizes), plan.rules
    most = min(10 * rules.max_splits, 10 * 2 ** min(rules.max_depth, 31))
    size = min(drawn / (rules.min_split - 1), most) if keep_forest else 0
    require_memory(
        ntree * (BYTES_PER_DRAW * size + 8 * keep_inbag * n + 100),
        f"A forest of {ntree:,} trees on {drawn:,} rows",
        advice,
    )
    require_memory(
        32 * n * plan.target.n_classes,
        "The table of votes",
        "Check that the response is not an identifier.",
    )


def grow_batches(plan: Plan, ntree: int, random: Stream, **running: Any) -> Iterator[Batch]:
    """`running` goes to `parallel_imap`, and changes no tree."""
    sizes = plan.batch_sizes(ntree)
    tasks = list(zip(random.seeds(len(sizes)).tolist(), sizes, strict=True))
    return parallel_imap(grow_batch, tasks, shared=plan, **running)


class ForestSums:
    """What the batches add up to: the trees, their out-of-bag predictions and the importances."""

    def __init__(
        self, plan: Plan, cutoffs: np.ndarray, keep_forest: bool, keep_inbag: bool
    ) -> None:
        (p, n), target = plan.columns.values.shape, plan.target
        self.n_classes, self.n_trees = target.n_classes, 0
        self.out_of_bag = Tally(target.y, target.n_classes, cutoffs)
        self.shares, self.purity = np.zeros((n, target.n_classes)), np.zeros(p)
        self.casewise = np.zeros((p * plan.casewise, n))
        self.collector = ForestCollector() if keep_forest else None
        self.inbag: list[np.ndarray] | None = [] if keep_inbag else None
        self._moments = np.zeros((2, p, max(target.n_classes, 1) + 1))
        # A squared error's square may overflow.
        self._unit = 1.0 if target.n_classes else target.y.var() or 1.0

    def add(self, batch: Batch) -> None:
        _, value, mixture, shares = batch.forest
        self.n_trees += len(batch.counts)
        self.out_of_bag.add(batch.leaves, value, batch.counts)
        self.purity += batch.purity
        self.casewise += batch.casewise_rises
        self._moments += [np.sum((batch.rises / self._unit) ** power, axis=0) for power in (1, 2)]
        if self.n_classes:
            add_shares(batch.leaves, batch.counts, value, mixture, shares, self.shares)
        if self.inbag is not None:
            self.inbag.append(batch.counts)
        if self.collector is not None:
            self.collector.add_forest(batch.forest)

    def forest(self) -> Forest | None:
        return None if self.collector is None else self.collector.forest(self.n_classes)

    def rises(self) -> tuple[np.ndarray, np.ndarray]:
        """The mean rise in error on shuffling, and its standard error, as in `Batch.rises`."""
        mean, square = self._moments / self.n_trees
        error = np.sqrt(np.maximum(square - mean**2, 0) / self.n_trees)
        return self._unit * mean, self._unit * error
