"""CART as rpart does it (Therneau and Atkinson): priors, losses, pruning and cross-validation."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from rstyle.solvers.trees.growth import Grower, preferences_for
from rstyle.solvers.trees.layout import (
    GINI,
    SQUARES,
    STAY,
    Columns,
    Grown,
    Preferences,
    Rules,
    Target,
)
from rstyle.solvers.trees.pruning import merge_ties, pruned_losses, rpart_complexities, snip
from rstyle.solvers.trees.routing import reach

Array = np.ndarray

# Complexities closer than this share of the root's risk are the same.
SAME_PRICE = 1e-13
# A batch of folds has up to this many trees × rows.
BATCH_CELLS = 4000


class Weighing(NamedTuple):
    """How the grower sees a problem. Losses steer the splits through altered priors."""

    target: Target
    rules: Rules
    preferences: Preferences
    root_risk: float
    dearness: Array  # Of mistaking each class, against the average.
    altered: Array  # What each class's weights are multiplied by.


@dataclass(frozen=True)
class CartProblem:
    """`prior` and `loss` are None for regression."""

    columns: Columns
    y: Array
    weights: Array
    prior: Array | None
    loss: Array | None
    cost: Array
    cp: float
    rules: Rules
    folds: Array  # Each row's fold, or nothing.

    def fold_batches(self) -> list[Array]:
        """Small trees are grown several at a time."""
        folds, size = np.unique(self.folds), max(1, BATCH_CELLS // len(self.y))
        return [folds[first : first + size] for first in range(0, len(folds), size)]

    def prior_factors(self) -> Array:
        """What each class's weights are multiplied by to give it its prior share."""
        totals = np.bincount(self.y.astype(np.intp), self.weights)
        factors = self.prior * totals.sum() / np.where(totals > 0, totals, 1)
        return np.where((totals == 0) | (np.abs(factors - 1) < 1e-14), 1, factors)

    @cached_property
    def weighing(self) -> Weighing:
        y, weights = self.y, self.weights
        if self.loss is None:
            target, unit_loss = Target(y, weights, 0), None
            root_risk = weights @ (y - np.average(y, weights=weights)) ** 2
            dearness = altered = np.empty(0)
        else:
            sums, labels = self.loss.sum(axis=1), y.astype(np.intp)
            dearness = sums / (self.prior @ sums) if np.ptp(sums) else np.ones(len(sums))
            altered = self.prior_factors() * dearness
            target = Target(y, weights * altered[labels], len(altered))
            unit_loss = self.loss / dearness[:, None]
            root_risk = (np.bincount(labels, target.weights) @ unit_loss).min()
        preferences = preferences_for(len(self.cost), self.cost, None, unit_loss, weights)
        # With two classes, the Gini index is twice the squared error, which is quicker to search.
        is_halved = self.rules.criterion == GINI and target.n_classes == 2
        rules = self.rules._replace(criterion=SQUARES) if is_halved else self.rules
        return Weighing(target, rules, preferences, root_risk, dearness, altered)


class Cart(NamedTuple):
    """`complexity` is in the units of `risk`, and −∞ where there is no split that is worth cp."""

    grown: Grown
    risk: Array
    value: Array
    shares: Array
    class_counts: Array
    complexity: Array


class FoldTrees(NamedTuple):
    """As much of some folds' trees as scores them. `complexity` is on the whole tree's scale."""

    parents: Array
    value: Array
    complexity: Array
    held_out: Array
    held_out_nodes: Array


def grow_cart(problem: CartProblem, folds: Array | None) -> Cart | FoldTrees:
    """The tree of all the rows, pruned at cp; or a tree without each of `folds`."""
    if folds is None:
        return _whole_tree(problem)
    return _fold_trees(problem, problem.folds == folds[:, None])


def _whole_tree(problem: CartProblem) -> Cart:
    target, rules, preferences, root_risk, dearness, altered = problem.weighing
    price, tolerance = np.array([problem.cp * root_risk]), SAME_PRICE * root_risk
    grower = Grower(problem.columns, target, rules, preferences)
    grown = grower.grow(np.ones((1, len(target.y)), np.int32), prices=price)
    complexity = rpart_complexities(grown.nodes, price.repeat(len(grown.nodes)), tolerance)
    grown, kept = snip(grown, complexity > -np.inf)
    grown.splits["gain"] *= 1 if rules.criterion == problem.rules.criterion else 2
    shares = counts = grown.class_weights
    if target.n_classes:
        counts, shares = shares / altered, shares / dearness
        shares = shares / shares.sum(axis=1, keepdims=True)
    complexity = merge_ties(complexity[kept], tolerance)
    return Cart(grown, grown.nodes["risk"], _values(grown, preferences), shares, counts, complexity)


def _fold_trees(problem: CartProblem, held_out: Array) -> FoldTrees:
    (target, rules, preferences, root_risk, _, _), columns = problem.weighing, problem.columns
    shares = np.where(held_out, 0, problem.weights).sum(axis=1) / problem.weights.sum()
    prices, tolerance = problem.cp * root_risk * shares, SAME_PRICE * root_risk
    # Nobody sees a fold's runners-up, nor its surrogates unless they are used.
    attempts = [rules._replace(n_competitors=0)]
    if not columns.incomplete.any():
        attempts.insert(0, attempts[0]._replace(n_surrogates=0, orient=False, unplaced=STAY))
    folds, rows = np.nonzero(held_out)
    for attempt in attempts:
        grown = Grower(columns, target, attempt, preferences).grow(~held_out, prices=prices)
        where = reach(grown.trees, columns.values.take(rows, axis=1))[folds, np.arange(len(rows))]
        if not grown.nodes["jump"][where].any():  # Else a row met a split that never saw its level.
            break
    parents = grown.nodes["parent"].copy()
    trees = np.cumsum(parents < 0) - 1
    complexity = (rpart_complexities(grown.nodes, prices[trees], tolerance) - tolerance) / shares[
        trees
    ]
    return FoldTrees(parents, _values(grown, preferences), complexity, rows, where)


def _values(grown: Grown, preferences: Preferences) -> Array:
    """Each node's mean, or the first class with the least risk."""
    if not len(preferences.loss):
        return grown.nodes["mean"].copy()
    risks = grown.class_weights @ preferences.loss
    return np.argmax(risks <= risks.min(axis=1, keepdims=True) * (1 + 1e-12), axis=1)


def held_out_losses(
    problem: CartProblem, root_risk: float, folds: list[FoldTrees], cps: Array
) -> tuple[Array, Array]:
    """Each subtree's cross-validated risk and its standard error, as shares of the root's risk.

    A fold's tree is pruned at the geometric mean of the range of cp where the subtree is best.
    """
    if root_risk == 0:
        return np.full(len(cps), np.nan), np.full(len(cps), np.nan)
    typical = root_risk * np.append(10 * cps[0], np.sqrt(np.maximum(cps[:-1] * cps[1:], 0)))
    loss = None if problem.loss is None else problem.loss * problem.prior_factors()[:, None]
    # The folds' trees are scored together, numbered on from one to the next.
    parents, value, complexity, rows, where = map(np.concatenate, zip(*folds, strict=True))
    sizes = [len(fold.parents) for fold in folds]
    firsts = np.cumsum(sizes) - sizes
    parents = np.where(parents < 0, -1, parents + np.repeat(firsts, sizes))
    where = where + np.repeat(firsts, [len(fold.held_out) for fold in folds])
    y, weights = problem.y[rows], problem.weights[rows]

    def moments(cases: Array, nodes: Array) -> Array:
        if loss is None:
            losses = (y[cases] - value[nodes]) ** 2
        else:
            losses = loss[y[cases].astype(np.intp), value[nodes]]
        return weights[cases] * np.array([losses, losses * losses])

    total, squares = pruned_losses(parents, complexity, where, moments, typical)
    spread = np.sqrt(np.maximum(squares - total**2 / weights.sum(), 0))
    return total / root_risk, spread / root_risk
