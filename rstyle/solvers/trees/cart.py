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
    complexity: Array
    class_counts: Array
    chances: Array


class FoldTree(NamedTuple):
    """As much of a fold's tree as scores it. `complexity` is on the whole tree's scale."""

    parents: Array
    value: Array
    complexity: Array
    held_out: Array
    held_out_nodes: Array


def grow_cart(problem: CartProblem, train: Array | None, test: Array | None) -> Cart | FoldTree:
    """The tree of all the rows, pruned at cp; or a tree without the rows `test`."""
    return _whole_tree(problem) if test is None else _fold_tree(problem, test)


def _whole_tree(problem: CartProblem) -> Cart:
    target, rules, preferences, root_risk, dearness, altered = problem.weighing
    price, tolerance = problem.cp * root_risk, SAME_PRICE * root_risk
    grower = Grower(problem.columns, target, rules, preferences)
    grown = grower.grow(np.ones((1, len(target.y)), np.int32), price=price)
    complexity = rpart_complexities(grown.nodes, price, tolerance)
    grown, kept = snip(grown, complexity > -np.inf)
    grown.splits["gain"] *= 1 if rules.criterion == problem.rules.criterion else 2
    shares = counts = grown.class_weights
    mass = grown.nodes["weight"]
    if target.n_classes:
        counts, shares = shares / altered, shares / dearness
        mass = shares.sum(axis=1)
        shares = shares / mass[:, None]
    complexity, value = merge_ties(complexity[kept], tolerance), _values(grown, preferences)
    chances = mass / problem.weights.sum()
    return Cart(grown, grown.nodes["risk"], value, shares, complexity, counts, chances)


def _fold_tree(problem: CartProblem, test: Array) -> FoldTree:
    (target, rules, preferences, root_risk, _, _), columns = problem.weighing, problem.columns
    counts = np.ones((1, len(target.y)), np.int32)
    counts[0, test] = 0
    share = counts[0] @ problem.weights / problem.weights.sum()
    price, tolerance = problem.cp * root_risk * share, SAME_PRICE * root_risk
    # Nobody sees a fold's runners-up, nor its surrogates unless they are used.
    attempts = [rules._replace(n_competitors=0)]
    if not columns.incomplete.any():
        attempts.insert(0, attempts[0]._replace(n_surrogates=0, orient=False, unplaced=STAY))
    for attempt in attempts:
        grown = Grower(columns, target, attempt, preferences).grow(counts, price=price)
        where = reach(grown.trees, columns.values.take(test, axis=1))[0]
        if not grown.nodes["jump"][where].any():  # Else a row met a split that never saw its level.
            break
    complexity = (rpart_complexities(grown.nodes, price, tolerance) - tolerance) / share
    parents = grown.nodes["parent"].copy()
    return FoldTree(parents, _values(grown, preferences), complexity, test, where)


def _values(grown: Grown, preferences: Preferences) -> Array:
    """Each node's mean, or the first class with the least risk."""
    if not len(preferences.loss):
        return grown.nodes["mean"].copy()
    risks = grown.class_weights @ preferences.loss
    return np.argmax(risks <= risks.min(axis=1, keepdims=True) * (1 + 1e-12), axis=1)


def held_out_losses(
    problem: CartProblem, root_risk: float, folds: list[FoldTree], cps: Array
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
        losses = losses / root_risk  # Or the square of a squared error could overflow.
        return weights[cases] * np.array([losses, losses * losses])

    total, squares = pruned_losses(parents, complexity, where, moments, typical)
    return total, np.sqrt(np.maximum(squares - total**2 / weights.sum(), 0))
