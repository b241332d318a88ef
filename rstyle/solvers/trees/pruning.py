"""Cost-complexity pruning of one tree.

A split's complexity is the price per leaf at which it stops paying for itself. No split has a
higher one than its parent, so the splits above any price form a subtree.
"""

import heapq
from collections.abc import Callable

import numpy as np

from rstyle.solvers.trees.compiling import entry
from rstyle.solvers.trees.layout import Grown, Trees

Array = np.ndarray
# Gives some cases' losses (measures × cases), were they predicted at some nodes.
CaseLoss = Callable[[Array, Array], Array]


def weakest_links(nodes: Array, risk: Array) -> Array:
    """Each split's exact complexity (Breiman et al., 1984); −∞ at the leaves."""
    jumps, risks = nodes["jump"].tolist(), risk.tolist()
    complexity = np.full(len(jumps), -np.inf)
    # For each node, the groups of splits at or below it that go together, strongest first.
    groups: list[list[tuple[float, float, int]]] = [[] for _ in jumps]
    for node in np.flatnonzero(nodes["jump"])[::-1].tolist():
        low = node + jumps[node]
        fewer, below = sorted(groups[low : low + 2], key=len)
        for group in fewer:
            heapq.heappush(below, group)
        saved, n_splits = risks[node] - risks[low] - risks[low + 1], 1
        while below and -below[0][0] > saved / n_splits:
            _, more_saved, more_splits = heapq.heappop(below)
            saved, n_splits = saved + more_saved, n_splits + more_splits
        complexity[node] = saved / n_splits
        heapq.heappush(below, (-saved / n_splits, saved, n_splits))
        groups[node] = below
    _cap_by_parents(nodes, complexity)
    return complexity


def rpart_complexities(nodes: Array, price: float, tolerance: float) -> Array:
    """The complexities as rpart reports them, and −∞ for splits that are not worth the `price`.

    Where the exact rule weighs a split against every weaker one below it, rpart weighs it against
    its two children only. The two rules seldom differ.
    """
    complexity = np.full(len(nodes), -np.inf)
    _weigh_against_children(nodes, float(price), tolerance, np.zeros((2, len(nodes))), complexity)
    _cap_by_parents(nodes, complexity)
    return complexity


@entry
def _weigh_against_children(
    nodes: Array, price: float, tolerance: float, below: Array, complexity: Array
) -> None:
    saved_below, splits_below = below[0], below[1]
    for node in range(len(nodes) - 1, -1, -1):
        low = node + nodes[node].jump
        if low == node:
            continue
        saved = nodes[node].risk - nodes[low].risk - nodes[low + 1].risk
        saved = saved + saved_below[low] + saved_below[low + 1]
        n_splits = 1 + splits_below[low] + splits_below[low + 1]
        for child in (low, low + 1) if complexity[low] < complexity[low + 1] else (low + 1, low):
            if saved / n_splits > complexity[child] + tolerance:
                saved, n_splits = saved - saved_below[child], n_splits - splits_below[child]
        if saved / n_splits > price + tolerance:
            complexity[node] = saved / n_splits
            saved_below[node], splits_below[node] = saved, n_splits


@entry
def _cap_by_parents(nodes: Array, complexity: Array) -> None:
    for node in range(len(nodes)):
        if nodes[node].parent >= 0:
            complexity[node] = min(complexity[node], complexity[nodes[node].parent])


def merge_ties(complexity: Array, absolute: float, relative: float = 0.0) -> Array:
    """Give complexities that are within the tolerances of a smaller one that one's value."""
    distinct, places = np.unique(complexity, return_inverse=True)
    merged = distinct.tolist()
    for place in range(2, len(merged)):  # The first is the leaves' −∞.
        if merged[place] <= merged[place - 1] + absolute + relative * abs(merged[place - 1]):
            merged[place] = merged[place - 1]
    return np.array(merged)[places]


def sum_above(complexity: Array, amounts: Array, prices: Array) -> Array:
    """For each price, the sum of `amounts` (one per node) over the splits that it keeps."""
    order = np.argsort(-complexity, kind="stable")
    sums = np.append(0, np.cumsum(amounts[order]))
    return sums[np.searchsorted(-complexity[order], -prices)]


def pruned_losses(
    parents: Array, complexity: Array, where: Array, loss: CaseLoss, prices: Array
) -> Array:
    """Measures × prices: the total loss of the cases that stop at the nodes `where`.

    The nodes may be those of several trees. A root's parent is −1.
    """
    cases, at = np.arange(len(where)), where.astype(np.intp)
    losses = loss(cases, at)
    at_root, changes = np.zeros(len(losses)), np.zeros((len(losses), len(parents)))
    while len(cases):  # Each case climbs to the root, and credits each split with what it changes.
        at = parents[at]
        deeper = at >= 0
        at_root += losses[:, ~deeper].sum(axis=1)
        cases, at, below = cases[deeper], at[deeper], losses[:, deeper]
        losses = loss(cases, at)
        changes += [np.bincount(at, change, len(parents)) for change in below - losses]
    return at_root[:, None] + [sum_above(complexity, change, prices) for change in changes]


def snip(grown: Grown, splitting: Array) -> tuple[Grown, Array]:
    """A copy with only the splits marked in `splitting`, and the positions of its nodes in `grown`.

    The parent of a marked split must be marked too.
    """
    trees, nodes = grown.trees, grown.nodes
    is_kept = np.append(True, splitting[nodes["parent"][1:]])
    kept, renumbered = np.flatnonzero(is_kept), np.cumsum(is_kept) - 1
    is_leaf = ~splitting[kept]
    nodes, steps, detours = nodes[kept], trees.steps[kept], trees.detours[kept]
    jump = renumbered[kept + nodes["jump"]] - np.arange(len(kept))
    detours["fallback"] += np.where(detours["fallback"] > 0, jump - nodes["jump"], 0)
    nodes["parent"][1:] = renumbered[nodes["parent"][1:]]
    nodes["jump"], steps["jump"] = jump, jump + 1
    steps[is_leaf], detours[is_leaf] = (-np.inf, 0, 0), 0
    for field in ("jump", "n_children", "n_splits", "n_surrogates"):
        nodes[field][is_leaf] = 0
    smaller = Trees(
        trees.roots.copy(), steps, detours, trees.surrogates[kept], trees.levels.copy(),
        trees.n_levels,
    )  # fmt: skip
    return Grown(smaller, nodes, grown.class_weights[kept], grown.splits[kept]), kept
