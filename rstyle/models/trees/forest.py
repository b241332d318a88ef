"""R's `randomForest`."""

import math
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from rstyle.base.arguments import flag, number, whole
from rstyle.base.errors import listing, warn
from rstyle.base.factors import used_levels
from rstyle.base.per_class import one_each
from rstyle.base.random import stream
from rstyle.base.vectors import as_factor, require_same_order
from rstyle.design.responses import Classes, is_categorical
from rstyle.design.training import Training, prepare
from rstyle.fits.decorator import model
from rstyle.fits.record import Record
from rstyle.models.trees.forest_fit import (
    RandomForest,
    class_cutoff,
    require_proximity_memory,
    scores_of,
)
from rstyle.models.trees.forest_growth import (
    ForestSums,
    drawn_strata,
    forest_rules,
    grow_batches,
    require_forest_memory,
)
from rstyle.models.trees.inputs import (
    as_response,
    level_counts,
    positive_per_class,
    refuse_for_regression,
    tree_classes,
    tree_numbers,
)
from rstyle.models.trees.levels import score_thin_factors, scored
from rstyle.solvers.trees.coding import code_columns
from rstyle.solvers.trees.forest import Plan, Tally, proximities
from rstyle.solvers.trees.layout import BREADTH_FIRST, DEPTH_FIRST, UNLIMITED, Rules, Target
from rstyle.solvers.trees.routing import reach


@model()
def randomForest(
    x: Any,
    y: Any = None,
    *,
    data: Any = None,
    subset: Any = None,
    xtest: Any = None,
    ytest: Any = None,
    ntree: int = 500,
    mtry: float | None = None,
    weights: Any = None,
    replace: bool = True,
    classwt: Any = None,
    cutoff: Any = None,
    strata: Any = None,
    sampsize: Any = None,
    nodesize: int | None = None,
    maxnodes: int | None = None,
    importance: bool = False,
    localImp: bool = False,
    nPerm: int = 1,
    proximity: bool = False,
    oob_prox: bool = True,
    norm_votes: bool = True,
    do_trace: bool | None = None,
    keep_forest: bool = True,
    keep_inbag: bool = False,
    cl: Any = None,
) -> RandomForest:
    """Grow a random forest, as R's `randomForest` does. With `mtry=p`, this is bagging.

    The response decides: numbers give regression; a factor, text or True/False gives
    classification. A seed gives the same forest on any number of workers.

    Args:
        x: A formula, or the predictors. A formula leaves out incomplete rows.
        y: The response. After a formula, the data.
        data: The formula's data.
        subset: The rows to use.
        xtest: Predictors to predict as the forest grows; the results are in the field `test`.
        ytest: Their response.
        ntree: The number of trees.
        mtry: How many predictors each split chooses among: √p for classes, and p / 3 for numbers.
        weights: Each row's relative chance of being drawn.
        replace: Whether a tree's sample is drawn with replacement.
        classwt: The classes' prior probabilities.
        cutoff: A number for each class. The class with the most votes per cutoff wins.
        strata: A group for each row, for `sampsize`. By default, the class.
        sampsize: The size of a tree's sample: n, or 0.632 n without replacement. Several numbers
            are the sizes to draw from each stratum.
        nodesize: A node with no more rows than this is not split: 1 for classes, 5 for numbers.
        maxnodes: The most leaves in a tree.
        importance: Whether to measure importance by shuffling the out-of-bag rows.
        localImp: Whether to measure it for each row too.
        nPerm: How many shuffles for each tree.
        proximity: Whether to record how often each pair of rows shares a leaf.
        oob_prox: Whether to count only the trees for which both rows are out of bag.
        norm_votes: Whether the field `votes` has shares, or counts.
        do_trace: Whether to show progress. By default, once the work has taken two seconds.
        keep_forest: Whether to keep the trees, which `predict` needs for new data.
        keep_inbag: Whether to record how often each tree drew each row.
        cl: A cluster for the trees. By default they grow on threads.

    Example:
        >>> from rstyle import *
        >>> set_seed(1)
        >>> fit = randomForest("type ~ .", data=data("fgl"), importance=True)
        >>> fit.mtry, bool(0.15 < fit.err_rate.loc[500, "OOB"] < 0.25)
        (3, True)
        >>> predict(fit, data("fgl").head(2), type="prob").shape
        (2, 6)
    """
    ntree, localImp = whole("ntree", ntree, 1), flag("localImp", localImp)
    importance, keep_forest = (
        flag("importance", importance) or localImp,
        flag("keep_forest", keep_forest),
    )
    proximity, oob_prox = flag("proximity", proximity), flag("oob_prox", oob_prox)
    norm_votes, keep_inbag = flag("norm_votes", norm_votes), flag("keep_inbag", keep_inbag)
    per_row = {"weights": weights, "strata": strata}
    training = prepare(x, y, data=data, subset=subset, coding="variables", per_row=per_row)
    n, p = training.x.shape
    if proximity:
        require_proximity_memory(n, ntree)
    target, classes = _target(training, classwt, cutoff)
    cutoffs = class_cutoff(cutoff, classes) if classes else np.empty(0)
    chances, replace = training.weights("weights"), flag("replace", replace)
    groups, sizes = _strata(training, classes, chances, sampsize, replace)
    rules = _rules(target.n_classes, p, mtry, nodesize, maxnodes)
    test_x, test_y, test_index = _test_set(training, classes, xtest, ytest)
    n_permutations = whole("nPerm", nPerm, 1) * importance
    n_levels = level_counts(training.blueprint)
    values, scores = score_thin_factors(np.asarray(training.x), n_levels, target, chances)
    n_levels[list(scores)] = 0
    plan = Plan(
        code_columns(values, n_levels), target, rules, groups, sizes, replace, chances,
        n_permutations, localImp, needs_all_leaves=proximity and not oob_prox,
    )  # fmt: skip
    advice = "Lower ntree, sampsize or maxnodes, or raise nodesize."
    require_forest_memory(plan, ntree, keep_forest, keep_inbag, advice)

    sums = ForestSums(plan, cutoffs, keep_forest, keep_inbag or proximity)
    test_x = test_x if xtest is None else scored(test_x, scores)
    test, leaves, n_nodes = Tally(test_y, target.n_classes, cutoffs), [], 0
    for batch in grow_batches(
        plan, ntree, stream(), cl=cl, verb=do_trace, description="randomForest"
    ):
        sums.add(batch)
        if xtest is not None:
            test.add(reach(batch.forest.trees, test_x.T), batch.forest.value)
        if proximity:
            leaves.append(batch.leaves + np.uint32(n_nodes))
            n_nodes += len(batch.forest.value)

    counts = np.concatenate(sums.inbag) if sums.inbag else np.empty((0, n))
    out_of_bag, index = sums.out_of_bag, training.index
    nearness = (
        proximities(np.concatenate(leaves), counts == 0 if oob_prox else None)
        if proximity
        else None
    )
    casewise = sums.casewise / np.maximum(out_of_bag.times, 1)
    means, errors = _importance_tables(training.columns, classes, sums, importance)
    return RandomForest(
        Record.of(training, classes),
        **vars(scores_of(out_of_bag, classes, index, norm_votes, True, "OOB")),
        type="classification" if classes else "regression",
        ntree=ntree,
        mtry=rules.mtry,
        y=classes.label(target.y.astype(np.intp)) if classes else target.y,
        oob_times=out_of_bag.times,
        importance=means,
        importanceSD=errors,
        localImportance=pd.DataFrame(casewise, training.columns, index) if localImp else None,
        proximity=None if nearness is None else pd.DataFrame(nearness, index, index, copy=False),
        inbag=counts.T if keep_inbag else None,
        test=None
        if xtest is None
        else scores_of(test, classes, test_index, norm_votes, ytest is not None, "Test"),
        _forest=sums.forest(),
        _level_scores=scores,
        _cutoff=cutoffs,
        _oob_sums=(out_of_bag.sums, sums.shares),
    )


def _target(training: Training, classwt: Any, cutoff: Any) -> tuple[Target, Classes | None]:
    n = len(training.rows)
    if not is_categorical(training):
        refuse_for_regression(classwt=classwt, cutoff=cutoff)
        y = tree_numbers(training)
        if 1 < len(np.unique(y)) <= 5 < n:
            warn(
                f"The response {training.y_name} has at most five values, and is taken as numbers. "
                f"For classification, use factor({training.y_name})."
            )
        return Target(y, np.ones(n), 0), None
    codes, classes = tree_classes(training)
    weights = np.ones(n)
    if classwt is not None:
        prior = positive_per_class("classwt", classwt, classes)
        weights = (prior / prior.sum() * n / np.bincount(codes))[codes]
    return Target(codes.astype(float), weights, len(classes.present)), classes


def _rules(n_classes: int, p: int, mtry: Any, nodesize: Any, maxnodes: Any) -> Rules:
    if mtry is None:
        mtry = math.isqrt(p) if n_classes else max(p // 3, 1)
    if nodesize is None:
        nodesize = 1 if n_classes else 5
    return forest_rules(
        n_classes,
        p,
        mtry,
        min_split=whole("nodesize", nodesize, 1) + 1,
        min_gain=-1.0 if n_classes else 0.0,  # A useless split may lead to a useful one.
        size_is_weight=not n_classes,  # As in R, only regression counts a row drawn twice as two.
        max_splits=UNLIMITED if maxnodes is None else whole("maxnodes", maxnodes, 1, UNLIMITED) - 1,
        order=DEPTH_FIRST if maxnodes is None else BREADTH_FIRST,
    )


def _strata(
    training: Training,
    classes: Classes | None,
    chances: np.ndarray | None,
    sampsize: Any,
    replace: bool,
) -> tuple[list[np.ndarray], list[int]]:
    """The rows of each stratum that can be drawn, and how many to draw."""
    n, strata = len(training.rows), training.per_row["strata"]
    drawable = np.ones(n, bool) if chances is None else chances > 0
    if strata is None and (sampsize is None or isinstance(sampsize, Real)):
        default = n if replace else math.ceil(0.632 * drawable.sum())
        sizes = [default if sampsize is None else int(number("sampsize", sampsize, 1, UNLIMITED))]
        groups, labels = [np.flatnonzero(drawable)], ["the data"]
    else:
        if sampsize is None:
            raise ValueError("strata needs sampsize, a size for each stratum.")
        if strata is None and classes is None:
            raise ValueError("For regression, sampsize must be one number, unless strata is given.")
        factor = used_levels(as_factor("strata", training.y if strata is None else strata))
        if factor.isna().any():
            raise ValueError("strata has missing values.")
        given = one_each("sampsize", sampsize, factor.categories, "stratum")
        if given.min() < 0 or given.max() < 1:
            raise ValueError("sampsize must not be negative, nor all 0.")
        sizes = given.astype(int).tolist()
        groups = [np.flatnonzero(drawable & (factor.codes == code)) for code in range(len(sizes))]
        labels = [f"the stratum {listing([level])}" for level in factor.categories]
    return drawn_strata("sampsize", groups, sizes, labels, replace)


def _test_set(
    training: Training, classes: Classes | None, xtest: Any, ytest: Any
) -> tuple[Any, np.ndarray, Any]:
    if xtest is None:
        if ytest is not None:
            raise ValueError("ytest needs xtest.")
        return None, np.empty(0), None
    new = training.blueprint.replay(xtest, "xtest")
    if new.missing.any():
        raise ValueError(f"xtest has missing values in {new.missing.sum()} rows. Leave those out.")
    require_same_order({"xtest": xtest, "ytest": ytest})
    y = np.zeros(len(new.index)) if ytest is None else as_response("ytest", ytest, classes)
    if len(y) != len(new.index):
        raise ValueError(f"xtest has {len(new.index)} rows, but ytest has {len(y)}.")
    return np.asfortranarray(new.x), y, new.index


def _importance_tables(
    names: pd.Index, classes: Classes | None, sums: ForestSums, is_shuffled: bool
) -> tuple[pd.DataFrame, pd.DataFrame | None]:
    """The importances, and the standard errors of those that come from shuffling."""
    purity = sums.purity / sums.n_trees
    purities = pd.DataFrame({"MeanDecreaseGini" if classes else "IncNodePurity": purity}, names)
    if not is_shuffled:
        return purities, None

    def table(values: np.ndarray) -> pd.DataFrame:
        if classes is None:
            return pd.DataFrame({"%IncMSE": values[:, -1]}, names)
        by_class = classes.table(values[:, :-1], names)
        return pd.concat(
            [by_class, pd.DataFrame({"MeanDecreaseAccuracy": values[:, -1]}, names)], axis=1
        )

    means, errors = sums.rises()
    return pd.concat([table(means), purities], axis=1), table(errors)
