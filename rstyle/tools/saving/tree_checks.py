"""Checks on loaded trees. Every step leads forward within its own tree, so that none can loop."""

from typing import Any

import numpy as np

from rstyle.fits.stand_ins import LeftOut
from rstyle.solvers.trees.layout import DETOUR, NODE, SPLIT, STEP, UNKNOWN, UNLIMITED
from rstyle.tools.saving.archive import require
from rstyle.tools.saving.checks import count_classes, require_within
from rstyle.tools.saving.stored import width


def trees(value: Any) -> None:
    roots, steps, detours = value.roots, value.steps, value.detours
    require((steps.dtype, detours.dtype, value.surrogates.dtype) == (STEP, DETOUR, SPLIT), "trees")
    require(all(each.flags.c_contiguous for each in vars(value).values()), "trees")
    require_within(roots, len(steps), "roots")
    sizes = np.diff(roots, append=len(steps))
    require(len(roots) and roots[0] == 0 and sizes.min() > 0, "roots")
    room = np.repeat(roots + sizes, sizes) - np.arange(len(steps))
    inner = steps["jump"] > 0
    require_within(steps["jump"][inner], room[inner], "step", 2)
    require_within(steps["variable"], len(value.n_levels), "variable of a split")
    require(np.all(steps["cut"][~inner] == -np.inf), "leaf")
    require_within(value.levels & 3, UNKNOWN + 1, "side of a level")
    if not len(detours):
        require(not np.isnan(steps["cut"]).any(), "split")
        return
    require(len(detours) == len(steps), "detours")
    taken = detours[inner]
    require_within(taken["fallback"], room[inner], "detour")
    _require_levels(value, taken, steps["variable"][inner])
    require_within(taken["n_surrogates"], value.surrogates.shape[1] + 1, "surrogates")
    if value.surrogates.shape[1]:
        require(len(value.surrogates) == len(steps), "surrogates")
        is_used = np.arange(value.surrogates.shape[1]) < taken["n_surrogates"][:, None]
        used = value.surrogates[inner][is_used]
        _require_levels(value, used, used["variable"])


def _require_levels(value: Any, splits: np.ndarray, variables: np.ndarray) -> None:
    require_within(variables, len(value.n_levels), "variable of a split")
    first, last = splits["first"], splits["last"]
    listed = first != last
    require_within(first[listed], last[listed], "levels of a split")
    require(np.all(last[listed] <= len(value.levels)), "levels of a split")
    require(np.all(value.n_levels[variables[listed]] > 0), "levels of a split")


def _require_columns(value: Any, fit: Any) -> None:
    """A level is looked up by its code, so a column that is said to have levels must hold codes."""
    blueprint = fit.record.blueprint
    require(len(value.n_levels) == width(blueprint) and not blueprint.is_sparse, "width of a tree")
    require(blueprint.coding == "variables" and not blueprint.allows_sparse, "coding")
    require(set(np.flatnonzero(value.n_levels)) <= set(blueprint.factors), "factors of a tree")
    for term in blueprint.terms or ():
        require(len(term) == 1 and term[0].code in ("value", "code"), "coding")


def grown(value: Any) -> None:
    nodes, steps = value.nodes, value.trees.steps
    require((nodes.dtype, value.splits.dtype) == (NODE, SPLIT), "nodes")
    require(len(nodes) == len(steps) and len(value.trees.roots) == 1, "nodes")
    inner = np.flatnonzero(steps["jump"])
    require(np.array_equal(nodes["jump"], np.maximum(steps["jump"].astype(int) - 1, 0)), "nodes")
    children = (inner + nodes["jump"][inner])[:, None] + [0, 1]
    require(np.array_equal(np.sort(children, None), np.arange(1, len(nodes))), "children")
    require(np.all(nodes["parent"][children] == inner[:, None]), "parents")
    require(nodes["parent"][0] in (-1, 0), "parents")


def single_tree(fit: Any) -> None:
    tree, (y, weights, ends) = fit.structure, fit.cases
    _require_columns(tree.grown.trees, fit)
    require(len(tree.value) == len(tree.grown.nodes) and len(y) == len(fit.record.index), "nodes")
    require(fit.wording.blueprint is fit.record.blueprint, "wording")
    require_within(ends, len(tree.value), "leaves")
    require_within(weights, np.inf, "weights")
    if count := count_classes(fit):
        require_within(y, count, "classes")
        require_within(tree.value, count, "classes")
    elif not isinstance(y, LeftOut):
        require(np.isfinite(y).all(), "response")


def control(value: Any) -> None:
    """`update` hands these to the grower."""
    for name, setting in vars(value).items():
        if name not in ("xval", "cp"):
            require_within(setting, np.inf if isinstance(setting, float) else UNLIMITED + 1, name)


def forest(value: Any) -> None:
    require(len(value.value) == len(value.trees.steps), "values of a forest")
    if count := value.shares.shape[1]:
        require_within(value.value, count, "votes")
        require(len(value.mixture) == len(value.value), "shares")
        require_within(value.mixture, len(value.shares), "shares", -1)


def _require_forest(fit: Any, count: int) -> None:
    if (kept := fit.forest) is not None:
        _require_columns(kept.trees, fit)
        require(kept.shares.shape[1] == count_classes(fit), "classes of a forest")
        require(len(kept.trees.roots) == count, "number of trees")
        # A column of scores no longer holds codes.
        scored = list(fit.level_scores)
        require(not kept.trees.n_levels[scored].any(), "scores of levels")


def random_forest(fit: Any) -> None:
    _require_forest(fit, fit.ntree)


def ranger(fit: Any) -> None:
    _require_forest(fit, fit.num_trees)
    require((fit.treetype == "Regression") == (fit.record.classes is None), "type of a forest")


def gbm(fit: Any) -> None:
    ensemble = fit.ensemble
    _require_columns(ensemble.trees, fit)
    require(len(ensemble.value) == len(ensemble.trees.steps), "values of the trees")
    require(len(ensemble.trees.roots) == fit.n_trees * len(ensemble.start), "number of trees")
    curves = fit.train_error, fit.valid_error, fit.cv_error
    require(all(each is None or len(each) <= fit.n_trees for each in curves), "errors")
