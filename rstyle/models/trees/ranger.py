"""R's `ranger`, on the same forest as `randomForest`."""

import math
from typing import Any

import numpy as np
import pandas as pd

from rstyle.base.arguments import choice, flag, number, whole
from rstyle.base.errors import listing
from rstyle.base.per_class import per_class
from rstyle.base.random import Stream, stream
from rstyle.base.text import backticked
from rstyle.design.responses import Classes, is_categorical
from rstyle.design.training import Training, prepare
from rstyle.fits.decorator import Arguments, model
from rstyle.fits.record import Record
from rstyle.models.trees.forest_fit import confusion_counts, per_tree
from rstyle.models.trees.forest_growth import (
    ForestSums,
    drawn_strata,
    forest_rules,
    grow_batches,
    require_forest_memory,
)
from rstyle.models.trees.inputs import level_counts, tree_classes, tree_numbers
from rstyle.models.trees.levels import LevelScores, level_ranks, scored
from rstyle.models.trees.ranger_fit import CLASSIFICATION, PROBABILITY, REGRESSION, Ranger
from rstyle.solvers.trees.coding import code_columns
from rstyle.solvers.trees.forest import Plan
from rstyle.solvers.trees.layout import UNLIMITED, Columns, Target

NODE_SIZES = {CLASSIFICATION: 1, REGRESSION: 5, PROBABILITY: 10}


def _response_by_name(given: Arguments) -> None:
    if (name := given.pop("dependent_variable_name", None)) is None:
        return
    if not isinstance(name, str) or any(isinstance(given.get(n), str) for n in ("formula", "x")):
        raise TypeError("dependent_variable_name is a column's name, in place of a formula.")
    given["formula"] = f"{backticked(name)} ~ ."


@model(arrange=_response_by_name)
def ranger(
    x: Any,
    y: Any = None,
    *,
    data: Any = None,
    subset: Any = None,
    num_trees: int = 500,
    mtry: Any = None,
    importance: str = "none",
    write_forest: bool = True,
    probability: bool = False,
    min_node_size: int | None = None,
    max_depth: int | None = None,
    replace: bool = True,
    sample_fraction: Any = None,
    case_weights: Any = None,
    splitrule: str | None = None,
    respect_unordered_factors: str | bool = "ignore",
    scale_permutation_importance: bool = False,
    local_importance: bool = False,
    keep_inbag: bool = False,
    num_threads: int | None = None,
    verbose: bool | None = None,
    seed: int | None = None,
    dependent_variable_name: str | None = None,
    classification: bool = False,
    cl: Any = None,
) -> Ranger:
    """Grow a random forest with the arguments, defaults and fields of R's `ranger`.

    Numbers give regression; a factor, text or True/False gives classification. A seed gives the
    same forest on any number of workers.

    Args:
        x: A formula, or the predictors. A formula leaves out incomplete rows.
        y: The response. After a formula, the data.
        data: The formula's data.
        subset: The rows to use.
        num_trees: The number of trees.
        mtry: How many predictors each split chooses among: √p by default. Or a function of p.
        importance: "none", "impurity" or "permutation".
        write_forest: Whether to keep the trees, which `predict` needs for new data.
        probability: Whether to average the leaves' class shares, instead of taking votes.
        min_node_size: A node with no more rows than this is not split: 1 for classes, 5 for
            numbers and 10 for probabilities.
        max_depth: The most splits above a leaf. None or 0 is no limit.
        replace: Whether a tree's sample is drawn with replacement.
        sample_fraction: The size of a tree's sample as a share of all the rows: 1, or 0.632
            without replacement. Several shares are those to draw from each class.
        case_weights: Each row's relative chance of being drawn.
        splitrule: "gini" for classes, or "variance" for numbers.
        respect_unordered_factors: "ignore" (or False) cuts a factor in the order of its levels.
            "order" (or True) first orders them by the response, in all the rows, which flatters
            the out-of-bag error if they are many. "partition" finds the best subset at each node.
        scale_permutation_importance: Whether to divide it by its standard error.
        local_importance: Whether to measure the permutation importance for each row too.
        keep_inbag: Whether to record how often each tree drew each row.
        num_threads: The most threads to use.
        verbose: Whether to show progress. By default, once the work has taken two seconds.
        seed: A seed for this forest alone. By default, it follows `set_seed`.
        dependent_variable_name: In place of a formula, the response's column in `data`.
        classification: Whether to take a numeric response as classes.
        cl: A cluster for the trees. By default they grow on threads.

    Example:
        >>> from rstyle import *
        >>> fgl = data("fgl")
        >>> fit = ranger("type ~ .", data=fgl, probability=True, importance="impurity", seed=1)
        >>> fit.variable_importance.idxmin(), predict(fit, fgl).predictions.shape
        ('Fe', (214, 6))
    """
    num_trees = whole("num_trees", num_trees, 1)
    importance = choice("importance", importance, ("none", "impurity", "permutation"))
    probability, replace = flag("probability", probability), flag("replace", replace)
    kept = flag("write_forest", write_forest), flag("keep_inbag", keep_inbag)
    is_scaled = flag("scale_permutation_importance", scale_permutation_importance)
    if flag("local_importance", local_importance) and importance != "permutation":
        raise ValueError('local_importance needs importance="permutation".')
    per_row = {"case_weights": case_weights}
    training = prepare(x, y, data=data, subset=subset, coding="variables", per_row=per_row)
    n, p = training.x.shape
    if flag("classification", classification) or probability or is_categorical(training):
        codes, found = tree_classes(training)
        classes, target = found, Target(codes.astype(float), np.ones(n), len(found.present))
    else:
        classes, target = None, Target(tree_numbers(training), np.ones(n), 0)
    treetype = PROBABILITY if probability else CLASSIFICATION if classes else REGRESSION
    rule = "gini" if classes else "variance"
    choice("splitrule", rule if splitrule is None else splitrule, (rule,))
    node_size = NODE_SIZES[treetype] if min_node_size is None else min_node_size
    node_size = whole("min_node_size", node_size, 1)
    rules = forest_rules(
        target.n_classes,
        p,
        math.isqrt(p) if mtry is None else mtry(p) if callable(mtry) else mtry,
        min_split=node_size + 1,
        min_gain=-1.0,
        size_is_weight=True,
        max_depth=whole("max_depth", max_depth or 0, 0, UNLIMITED) or UNLIMITED,
    )
    columns, scores = _columns(training, target, respect_unordered_factors)
    chances = training.weights("case_weights")
    plan = Plan(
        columns, target, rules, *_samples(target, classes, chances, sample_fraction, replace),
        replace, chances, int(importance == "permutation"), local_importance, probability,
    )  # fmt: skip
    advice = "Lower num_trees, sample_fraction or max_depth, or raise min_node_size."
    require_forest_memory(plan, num_trees, *kept, advice)

    sums = ForestSums(plan, np.ones(target.n_classes), *kept)
    random = stream() if seed is None else Stream(whole("seed", seed))
    ahead = None if num_threads is None else whole("num_threads", num_threads, 1)
    for batch in grow_batches(
        plan, num_trees, random, cl=cl, verb=verbose, description="ranger", ahead=ahead
    ):
        sums.add(batch)

    means = per_tree(sums.shares if probability else sums.out_of_bag.sums, sums.out_of_bag.times)
    error = _brier_score(means, target.y) if probability else sums.out_of_bag.errors()[-1, 0]
    measured = _importance(sums, importance, is_scaled)
    return Ranger(
        Record.of(training, classes),
        treetype=treetype,
        num_trees=num_trees,
        mtry=rules.mtry,
        min_node_size=node_size,
        splitrule=rule,
        replace=replace,
        importance_mode=importance,
        prediction_error=float(error),
        r_squared=None if classes else float(1 - error / (_variance(target.y) or np.nan)),
        confusion_matrix=_confusion(classes, target.y, sums.out_of_bag.predicted)
        if classes and not probability
        else None,
        variable_importance=None
        if measured is None
        else pd.Series(measured, training.columns, name=importance),
        variable_importance_local=pd.DataFrame(
            sums.casewise.T / num_trees, training.index, training.columns
        )
        if local_importance
        else None,
        inbag_counts=None if sums.inbag is None else np.concatenate(sums.inbag),
        _forest=sums.forest(),
        _level_scores=scores,
        _oob_means=means,
    )


def _columns(training: Training, target: Target, respect: Any) -> tuple[Columns, LevelScores]:
    if isinstance(respect, bool | np.bool_):
        respect = "order" if respect else "ignore"
    respect = choice("respect_unordered_factors", respect, ("ignore", "order", "partition"))
    x, n_levels = np.asarray(training.x), level_counts(training.blueprint)
    scores = {
        column: level_ranks(x[:, column].astype(np.intp), n_levels[column], target)
        for column in np.flatnonzero(n_levels * (respect == "order")).tolist()
    }
    return code_columns(scored(x, scores), n_levels * (respect == "partition")), scores


def _samples(
    target: Target, classes: Classes | None, chances: Any, fraction: Any, replace: bool
) -> tuple[list[np.ndarray], list[int]]:
    """The rows of each stratum that can be drawn, and how many to draw."""
    n = len(target.y)
    drawable = np.ones(n, bool) if chances is None else chances > 0
    if np.ndim(fraction) == 0 and not isinstance(fraction, dict):
        share = (1 if replace else 0.632) if fraction is None else fraction
        sizes = [int(n * number("sample_fraction", share, 0, 1))]
        groups, labels = [np.flatnonzero(drawable)], ["the data"]
    elif classes is None:
        raise ValueError("For regression, sample_fraction must be one number.")
    else:
        shares = per_class("sample_fraction", fraction, classes.levels, classes.present)
        sizes = [round(n * number("sample_fraction", share, 0, 1)) for share in shares.tolist()]
        groups = [np.flatnonzero(drawable & (target.y == code)) for code in range(len(sizes))]
        labels = [f"the class {listing([level])}" for level in classes.seen]
    return drawn_strata("sample_fraction", groups, sizes, labels, replace)


def _variance(y: np.ndarray) -> float:
    return float(y.var(ddof=1)) if len(y) > 1 else 0.0


def _brier_score(shares: np.ndarray, y: np.ndarray) -> float:
    """As in ranger, only the true class's probability counts."""
    return pd.Series((1 - shares[np.arange(len(y)), y.astype(np.intp)]) ** 2).mean()


def _confusion(classes: Classes, y: np.ndarray, predicted: np.ndarray) -> pd.DataFrame:
    counts = confusion_counts(classes, y, predicted)
    return counts.rename_axis(index="true", columns="predicted")


def _importance(sums: ForestSums, mode: str, is_scaled: bool) -> np.ndarray | None:
    if mode != "permutation":
        return sums.purity / sums.n_trees if mode == "impurity" else None
    mean, error = (values[:, -1] for values in sums.rises())
    return mean / np.where(error > 0, error, 1) if is_scaled else mean
