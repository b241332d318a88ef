"""CART as rpart does it (Therneau and Atkinson): priors, losses, pruning and cross-validation."""

from dataclasses import dataclass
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


class Cart(NamedTuple):
    """`complexity` is in the units of `risk`, and −∞ where there is no split that is worth cp."""

    grown: Grown
    risk: Array
    value: Array
    shares: Array
    class_counts: Array
    complexity: Array
    held_out_nodes: Array


def grow_cart(problem: CartProblem, held_out: Array) -> Cart:
    """Grow a tree and drop the `held_out` rows down it. With none of those, prune it at cp."""
    rules, weights, y = problem.rules, problem.weights, problem.y
    if problem.loss is None:
        target, unit_loss = Target(y, weights, 0), None
        root_risk = weights @ (y - np.average(y, weights=weights)) ** 2
    else:
        # Losses steer the splits through altered priors: a class counts for more if it is dearer.
        factors, dearness = problem.prior_factors(), problem.loss.sum(axis=1)
        dearness = dearness / (problem.prior @ dearness) if np.ptp(dearness) else dearness * 0 + 1
        altered, labels = factors * dearness, y.astype(np.intp)
        target = Target(y, weights * altered[labels], len(altered))
        unit_loss = problem.loss / dearness[:, None]
        root_risk = (np.bincount(labels, target.weights) @ unit_loss).min()
    price = problem.cp * root_risk * (weights @ ~held_out) / weights.sum()
    # With two classes, the Gini index is twice the squared error, which is quicker to search.
    is_halved = rules.criterion == GINI and target.n_classes == 2
    rules = rules._replace(split_price=price, criterion=SQUARES if is_halved else rules.criterion)
    preferences = preferences_for(len(problem.cost), problem.cost, None, unit_loss, weights)
    tolerance = SAME_PRICE * root_risk
    grown, where = _grow(problem.columns, target, rules, preferences, held_out)
    complexity = rpart_complexities(grown.nodes, grown.nodes["risk"], price, tolerance)
    if not held_out.any():
        grown, kept = snip(grown, complexity > -np.inf)
        complexity = merge_ties(complexity[kept], tolerance)
        grown.splits["gain"] *= 2 if is_halved else 1
    value, shares = grown.nodes["mean"], grown.class_weights
    counts = shares
    if unit_loss is not None:
        risks = grown.class_weights @ unit_loss
        value = np.argmax(risks <= risks.min(axis=1, keepdims=True) * (1 + 1e-12), axis=1)
        counts, shares = shares / altered, shares / dearness
        shares = shares / shares.sum(axis=1, keepdims=True)
    return Cart(grown, grown.nodes["risk"], value, shares, counts, complexity, where)


def _grow(
    columns: Columns, target: Target, rules: Rules, preferences: Preferences, held_out: Array
) -> tuple[Grown, Array]:
    """The tree, and the nodes at which the held-out rows stop."""
    attempts, values = [rules], columns.values[:, held_out]
    if held_out.any():  # Nobody sees a fold's runners-up, nor its surrogates unless they are used.
        attempts = [rules._replace(n_competitors=0)]
        if not columns.incomplete.any():
            attempts.insert(0, attempts[0]._replace(n_surrogates=0, orient=False, unplaced=STAY))
    for attempt in attempts:
        grown = Grower(columns, target, attempt, preferences).grow(~held_out[None])
        where = reach(grown.trees, values)[0]
        if not grown.nodes["jump"][where].any():  # Else a row met a split that never saw its level.
            break
    return grown, where


def held_out_losses(
    problem: CartProblem, whole: Cart, carts: list[Cart], folds: Array, cps: Array
) -> tuple[Array, Array]:
    """Each subtree's cross-validated risk and its standard error, as shares of the root's risk.

    A fold's tree is pruned at the geometric mean of the range of cp where the subtree is best.
    """
    root_risk, total_weight = whole.risk[0], problem.weights.sum()
    if root_risk == 0:
        return np.full(len(cps), np.nan), np.full(len(cps), np.nan)
    typical = root_risk * np.append(10 * cps[0], np.sqrt(np.maximum(cps[:-1] * cps[1:], 0)))
    loss = None if problem.loss is None else problem.loss * problem.prior_factors()[:, None]
    sums = np.zeros((2, len(cps)))
    for fold, cart in enumerate(carts):
        y, weights = problem.y[folds == fold], problem.weights[folds == fold]
        prices = typical * (1 - weights.sum() / total_weight) + SAME_PRICE * root_risk

        def moments(
            cases: Array,
            nodes: Array,
            y: Array = y,
            weights: Array = weights,
            value: Array = cart.value,
        ) -> Array:
            if loss is None:
                losses = (y[cases] - value[nodes]) ** 2
            else:
                losses = loss[y[cases].astype(np.intp), value[nodes]]
            return weights[cases] * np.array([losses, losses * losses])

        sums += pruned_losses(
            cart.grown.nodes, cart.complexity, cart.held_out_nodes, moments, prices
        )
    spread = np.sqrt(np.maximum(sums[1] - sums[0] ** 2 / total_weight, 0))
    return sums[0] / root_risk, spread / root_risk
