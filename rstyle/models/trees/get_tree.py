"""R's `getTree`: one tree of a forest, as a table."""

import numpy as np
import pandas as pd

from rstyle.base.arguments import checked, flag, whole
from rstyle.models.trees.forest_fit import RandomForest
from rstyle.models.trees.inputs import require_fit
from rstyle.solvers.trees.layout import LOW, UNKNOWN, Trees

# R's codes in the column "status".
LEAF, CLASS_SPLIT, REGRESSION_SPLIT = -1, 1, -3


@checked
def getTree(rfobj: RandomForest, k: int = 1, labelVar: bool = False) -> pd.DataFrame:
    """One tree of a random forest, with a row for each node. As in R, numbers count from 1.

    A value at or below the split point goes left. For a factor, the split point's binary digits,
    from the lowest, are 1 for the levels that go left. For one in `rfobj.level_scores`, it is a
    cut of those scores.

    Args:
        rfobj: A fit by `randomForest`.
        k: The tree's number, from 1.
        labelVar: Whether to name the predictors and classes, instead of numbering them.

    Example:
        >>> from rstyle import *
        >>> fit = randomForest("type ~ Mg", data=data("fgl"), ntree=5, maxnodes=2)
        >>> getTree(fit, 3, labelVar=True).loc[1, "split var"]
        'Mg'
    """
    require_fit("rfobj", rfobj, RandomForest, "randomForest()")
    trees, value, *_ = rfobj.kept_forest()
    order = [int(trees.roots[whole("k", k, 1, rfobj.ntree) - 1])]
    for node in order:  # R numbers the nodes level by level.
        if jump := int(trees.steps["jump"][node]):
            order += [node + jump - 1, node + jump]
    steps, classes, blueprint = trees.steps[order], rfobj.classes, rfobj.blueprint
    splits = steps["jump"] > 0
    variables = np.where(splits, steps["variable"].astype(np.intp), -1)
    # Prediction sends a value left if it is below the next float up. Levels count from 1.
    ordered = [column for column, factor in blueprint.factors.items() if factor.ordered]
    points = np.nextafter(steps["cut"], -np.inf) + np.isin(variables, ordered)
    points = np.where(splits, points, 0).tolist()
    for place in np.flatnonzero(np.isnan(points)):
        points[place] = _left_levels(trees, order[place])
    has_long_masks = trees.n_levels.max() > np.finfo(float).nmant + 1
    predictions = value[order]
    if classes is not None:
        labels = classes.label(np.where(splits, -1, predictions).astype(np.intp))
        predictions = labels if flag("labelVar", labelVar) else labels.codes.astype(np.intp) + 1
    left = 2 * np.cumsum(splits) * splits
    table = {
        "left daughter": left,
        "right daughter": left + splits,
        "split var": pd.Categorical.from_codes(variables, blueprint.columns)
        if flag("labelVar", labelVar)
        else variables + 1,
        "split point": np.array(points, object if has_long_masks else float),
        "status": np.where(splits, CLASS_SPLIT if classes else REGRESSION_SPLIT, LEAF),
        "prediction": predictions,
    }
    return pd.DataFrame(table, pd.RangeIndex(1, len(order) + 1))


def _left_levels(trees: Trees, node: int) -> int:
    """A bit for each level that goes left, whether or not it reached the node in the fit."""
    step, detour = trees.steps[node], trees.detours[node]
    goes_left = np.full(trees.n_levels[step["variable"]], detour["fallback"] < step["jump"])
    levels, sides = np.divmod(trees.levels[detour["first"] : detour["last"]], 4)
    goes_left[levels[sides != UNKNOWN]] = sides[sides != UNKNOWN] == LOW
    return sum(1 << level for level in np.flatnonzero(goes_left).tolist())
