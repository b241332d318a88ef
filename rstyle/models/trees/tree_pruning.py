"""Pruning a `tree`, and choosing its size by cross-validation."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any, Unpack

import numpy as np
import pandas as pd

from rstyle.base.arguments import checked, choice, number, whole
from rstyle.base.errors import warn
from rstyle.base.random import stream
from rstyle.base.results import Result, Section
from rstyle.design.row_arguments import finite_numbers, per_row_value
from rstyle.design.sources import Table
from rstyle.models.trees.inputs import (
    as_response,
    coded,
    given_folds,
    loss_matrix,
    refuse_for_regression,
    require_fit,
)
from rstyle.models.trees.single import Cases
from rstyle.models.trees.structure import Structure
from rstyle.models.trees.tree import Tree, TreeControl, grow_tree
from rstyle.plots.parameters import PlotOptions
from rstyle.resample.runner import cross_validate
from rstyle.solvers.trees.layout import Target
from rstyle.solvers.trees.pruning import merge_ties, pruned_losses, sum_above, weakest_links

# Prices closer than this share of the root's risk are the same price.
SAME_PRICE = 1e-11
# Splits whose prices are relatively this close are pruned in one step, as in R.
NEAR_PRICE = 1e-4


@dataclass(frozen=True, repr=False, eq=False)
class TreeSequence(Result):
    """Nested subtrees, largest first.

    Attributes:
        size: The number of leaves.
        dev: The deviance, or the loss from misclassification.
        k: The price per leaf from which each subtree is the best one.
        method: "deviance" or "misclass".
    """

    size: np.ndarray
    dev: np.ndarray
    k: np.ndarray
    method: str

    def plot(self, **options: Unpack[PlotOptions]) -> Any:
        """Draw `dev` against `size`. It takes `main`, `xlab`, `ylab`, `col`, `ax` and the like."""
        from rstyle.plots.trees_curves import draw_sequence

        return draw_sequence(self.size, self.dev, self.k, self.method, options)

    def _sections(self) -> Iterator[Section]:
        yield f"Pruning sequence, method: {self.method}"
        yield pd.DataFrame({"size": self.size, "dev": self.dev, "k": self.k})


@dataclass(frozen=True)
class _Measure:
    """How subtrees are judged. `loss` is None for deviance."""

    loss: np.ndarray | None
    eps: float

    @property
    def method(self) -> str:
        return "deviance" if self.loss is None else "misclass"

    def case_losses(self, tree: Structure, y: np.ndarray, nodes: np.ndarray) -> np.ndarray:
        if not tree.shares.size:
            return (y - tree.value[nodes]) ** 2
        if self.loss is not None:
            return self.loss[y.astype(np.intp), tree.value[nodes]]
        chance = tree.shares[nodes, y.astype(np.intp)]
        return -2 * np.log(np.where(chance > 0, chance, self.eps))

    def complexities(self, tree: Structure) -> tuple[np.ndarray, float]:
        """Each split's complexity, and the rounding error to allow for."""
        risk = tree.risk
        if self.loss is not None:
            risk = (tree.grown.class_weights * self.loss.T[tree.value]).sum(axis=1)
        tolerance = SAME_PRICE * risk[0]
        complexity = weakest_links(tree.grown.nodes, risk)
        complexity[np.abs(complexity) < tolerance] = 0
        # R's margin is NEAR_PRICE × (1 + price). Here the 1 shrinks for a y in small units.
        margin = NEAR_PRICE * min(1, risk[0])
        return merge_ties(complexity, max(margin, tolerance), NEAR_PRICE), tolerance

    def total_losses(self, tree: Structure, cases: Cases, prices: np.ndarray) -> np.ndarray:
        def loss(rows: np.ndarray, nodes: np.ndarray) -> np.ndarray:
            return cases.weights[rows] * self.case_losses(tree, cases.y[rows], nodes)[None]

        complexity, tolerance = self.complexities(tree)
        parents = tree.grown.nodes["parent"]
        return pruned_losses(parents, complexity, cases.nodes, loss, prices + tolerance)[0]


def _measure(fit: Tree, method: str, loss: Any, eps: float) -> _Measure:
    by_errors = choice("method", method, ("deviance", "misclass")) == "misclass"
    if fit.classes is None:
        refuse_for_regression(**{"Pruning by misclassification": by_errors or None, "loss": loss})
    elif loss is not None and not by_errors:
        raise ValueError('loss goes with prune_misclass, or with method="misclass".')
    matrix = loss_matrix(loss, fit.classes) if by_errors and fit.classes else None
    return _Measure(matrix, number("eps", eps, 0, 1, strict=True))


@checked
def prune_tree(
    tree: Tree,
    k: Any = None,
    best: int | None = None,
    newdata: Any = None,
    nwts: Any = None,
    method: str = "deviance",
    loss: Any = None,
    eps: float = 1e-3,
) -> Any:
    """Cost-complexity pruning: one subtree of a `tree`, or the whole nested sequence.

    Args:
        tree: A fit by `tree`.
        k: The price of a leaf. One number gives a subtree, and several give a sequence.
        best: The number of leaves. If no subtree in the sequence has it, the next larger one.
        newdata: Rows, with the response, on which to score the sequence.
        nwts: Their weights.
        method: "deviance", or "misclass" for classes.
        loss: With "misclass", the loss for each true class (row) and prediction (column).
        eps: The probability that stands in for 0 in the deviance of `newdata`.

    Returns:
        A tree, given `best` or a single `k`. Otherwise the sequence: `size`, `dev` and `k`.

    Example:
        >>> from rstyle import *
        >>> fit = tree("log(Salary) ~ Years + Hits", data=data("Hitters"))
        >>> prune_tree(fit).size
        array([8, 7, 6, 5, 4, 3, 2, 1])
        >>> summary(prune_tree(fit, best=3)).used
        ['Years', 'Hits']
    """
    require_fit("tree", tree, Tree, "tree(). For an rpart fit, use prune(fit, cp=...)")
    measure = _measure(tree, method, loss, eps)
    complexity, tolerance = measure.complexities(tree.structure)
    prices = np.unique(complexity) if k is None else _prices(k)
    sizes = 1 + sum_above(complexity, np.ones(len(complexity), int), prices + tolerance)
    wants_subtree = best is not None or (k is not None and np.ndim(k) == 0)
    if k is not None and best is not None:
        raise ValueError("Pass k or best, not both.")
    if (wants_subtree and newdata is not None) or (newdata is None and nwts is not None):
        raise ValueError(
            "newdata scores the whole sequence: leave out best or a single k. nwts needs newdata."
        )
    if best is not None:
        if whole("best", best, 1) > sizes[0]:
            warn(f"best={best} is more than the tree's {sizes[0]} leaves, so nothing is pruned.")
        prices = prices[sizes >= min(best, sizes[0])]
    if wants_subtree:
        splitting = complexity > prices[-1] + tolerance
        return tree.subtree(splitting, prune_tree, k=k, best=best, method=method, loss=loss)
    cases = tree.cases if newdata is None else _new_cases(tree, newdata, nwts)
    losses = measure.total_losses(tree.structure, cases, prices)
    return TreeSequence(sizes, losses, prices, measure.method)


def _new_cases(fit: Tree, newdata: Any, weights: Any) -> Cases:
    nodes, name = fit.structure.reach(fit.blueprint.replay(newdata).x), fit.record.y_name
    table = Table("newdata", newdata)
    if fit.blueprint.formula is None and name not in table:
        raise ValueError(f"newdata needs the response, in a column named {name!r}.")
    y = as_response(f"The response {name}", fit.observed(newdata), fit.classes)
    given = per_row_value("nwts", 1 if weights is None else weights, len(y), table)
    if np.any((weights := finite_numbers("nwts", given)) < 0):
        raise ValueError("nwts must not be negative.")
    return Cases(y, weights, nodes)


def _prices(k: Any) -> np.ndarray:
    prices = np.array([number("k", price, infinite=True) for price in np.ravel(k).tolist()])
    if not len(prices):
        raise ValueError("k is empty.")
    return prices


@checked
def prune_misclass(
    tree: Tree,
    k: Any = None,
    best: int | None = None,
    newdata: Any = None,
    nwts: Any = None,
    loss: Any = None,
    eps: float = 1e-3,
) -> Any:
    """`prune_tree` by the number of misclassified rows.

    Args:
        tree: A classification tree from `tree`.
        k: The price of a leaf. One number gives a subtree, and several give a sequence.
        best: The number of leaves. If no subtree in the sequence has it, the next larger one.
        newdata: Rows, with the response, on which to score the sequence.
        nwts: Their weights.
        loss: The loss for each true class (row) and prediction (column).
        eps: As in `prune_tree`.

    Example:
        >>> from rstyle import *
        >>> prune_misclass(tree("type ~ .", data=data("fgl"))).dev
        array([ 33.,  33.,  37.,  39.,  44.,  58.,  65.,  73.,  84., 138.])
    """
    return prune_tree(tree, k, best, newdata, nwts, "misclass", loss, eps)


@checked
def cv_tree(
    object: Tree,
    rand: Any = None,
    FUN: Callable[..., Any] = prune_tree,
    K: int = 10,
    *,
    method: str | None = None,
    loss: Any = None,
    eps: float = 1e-3,
    control: TreeControl | None = None,
    cl: Any = None,
    verb: bool | None = None,
) -> TreeSequence:
    """Cross-validate each subtree in a `tree`'s pruning sequence. The folds are R's, seed for seed.

    Args:
        object: A fit by `tree`.
        rand: A fold number for each row. By default each row draws one from 1 to `K`.
        FUN: `prune_tree` or `prune_misclass`.
        K: The number of folds.
        method: As in `prune_tree`.
        loss: As in `prune_tree`.
        eps: As in `prune_tree`.
        control: The limits for the folds' trees; by default those of `object`. R uses the default
            limits whatever the tree was grown with: `control=tree_control()` does the same.
        cl: A cluster for the folds. By default they run on threads.
        verb: Whether to show progress. By default, once the work has taken two seconds.

    Returns:
        The sequence, with `dev` summed over the held-out rows.

    Example:
        >>> from rstyle import *
        >>> set_seed(1)
        >>> cv = cv_tree(tree("type ~ .", data=data("fgl")), FUN=prune_misclass)
        >>> cv.size
        array([20, 16, 12, 11,  9,  6,  5,  4,  3,  1])
    """
    require_fit("object", object, Tree, "tree(). An rpart fit cross-validates itself: see printcp")
    if FUN not in (prune_tree, prune_misclass):
        raise TypeError("FUN must be prune_tree or prune_misclass (the function, not its name).")
    if FUN is prune_misclass and method is not None:
        raise TypeError("method goes with FUN=prune_tree.")
    if control is not None:
        require_fit("control", control, TreeControl, "tree_control()")
    method = method or ("misclass" if FUN is prune_misclass else "deviance")
    measure = _measure(object, method, loss, eps)
    sequence = prune_tree(object, method=method, loss=loss, eps=eps)
    if rand is None:
        rand = 1 + stream().indices(whole("K", K, 2), object.nobs, replace=True)
    folds = given_folds("rand", rand, object.cases.weights, object.record)
    x = object.blueprint.replay(object.fitted_inputs()).x
    target = Target(*object.cases[:2], object.structure.shares.shape[1])
    growth = coded(x, object.blueprint), target, control or object.control, object.split
    shared = growth, measure, sequence.k
    losses = cross_validate(_fold_losses, shared, folds, x, cl=cl, verb=verb)
    return replace(sequence, dev=np.sum(losses, axis=0))


def _fold_losses(shared: tuple[Any, _Measure, np.ndarray], train: Any, test: Any) -> np.ndarray:
    (columns, target, control, split), measure, prices = shared
    included = np.bincount(train, minlength=len(target.y)) > 0
    tree = grow_tree(columns, target, control, split, included)
    if measure.loss is not None:
        tree = replace(tree, value=_classes_as_in_r(tree, target.y[train].astype(np.intp)))
    cases = Cases(target.y[test], target.weights[test], tree.reach(columns.values[:, test].T))
    return measure.total_losses(tree, cases, prices)


def _classes_as_in_r(fold: Structure, labels: np.ndarray) -> np.ndarray:
    """Each node's class, with ties broken by R's arbitrary rule, so that the errors are R's.

    A tie goes to the class of the row that has the same position as the node's parent has in the
    listing, if that class is in the tie.
    """
    nodes = np.arange(len(fold.value))
    favoured = labels[fold.frame_positions(fold.grown.nodes["parent"]) % len(labels)]
    is_tied = fold.shares[nodes, favoured] == fold.shares[nodes, fold.value]
    return np.where(is_tied & (nodes > 0), favoured, fold.value)
