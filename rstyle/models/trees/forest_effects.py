"""A random forest's variable importance and partial dependence."""

from dataclasses import replace
from typing import Any, Unpack

import numpy as np
import pandas as pd

from rstyle.base.arguments import checked, flag, refuse_unknown, whole
from rstyle.base.errors import listing
from rstyle.base.per_class import match_classes
from rstyle.base.text import level_text
from rstyle.design.responses import Classes
from rstyle.design.row_arguments import finite_numbers, per_row_value
from rstyle.models.trees.forest_fit import RandomForest
from rstyle.models.trees.inputs import (
    decoded,
    factor_levels,
    refuse_for_regression,
    require_fit,
    variable_positions,
)
from rstyle.parallel.mapping import progress
from rstyle.plots.canvas import PlotOptions

SOURCE = "randomForest(). For gbm use summary(fit); for rpart, fit.variable_importance"


def _class_position(name: str, label: Any, classes: Classes) -> int:
    """Where the class `label` is among those that the fit saw."""
    position = match_classes([label], classes.seen)[0]
    if position < 0:
        raise ValueError(
            f"{name} must be one of the classes {listing(classes.seen)}, not {label!r}."
        )
    return int(position)


@checked
def importance(
    x: RandomForest, type: int | None = None, class_: Any = None, scale: bool = True
) -> pd.DataFrame:
    """The importance of each predictor in a random forest.

    Args:
        x: A fit by `randomForest`.
        type: 1 for the rise in out-of-bag error when the predictor is shuffled, which needs
            `importance=True` in the fit; 2 for the fall in impurity from its splits. By default,
            all that the fit has.
        class_: With `type=1`, the class whose error is meant.
        scale: Whether to divide the measures of type 1 by their standard errors.

    Example:
        >>> from rstyle import *
        >>> fit = randomForest("log(Salary) ~ .", data=data("Hitters"), importance=True)
        >>> list(importance(fit).columns)
        ['%IncMSE', 'IncNodePurity']
    """
    require_fit("x", x, RandomForest, SOURCE)
    type = None if type is None else whole("type", type, 1, 2)
    if class_ is not None and (type == 2 or x.classes is None):
        raise ValueError("class_ is for a classification forest's measure of type 1.")
    if x.importanceSD is None and (type == 1 or class_ is not None):
        raise ValueError("This measure needs a fit with importance=True.")
    table = x.importance
    if flag("scale", scale) and x.importanceSD is not None:
        errors = x.importanceSD.to_numpy()
        table.iloc[:, :-1] = table.to_numpy()[:, :-1] / np.where(errors > 0, errors, 1)
    if class_ is not None and x.classes is not None:
        return table.iloc[:, [x.classes.present[_class_position("class_", class_, x.classes)]]]
    return table if type is None else table.iloc[:, [-2 if type == 1 else -1]]


def varImpPlot(
    x: RandomForest,
    sort: bool = True,
    n_var: int = 30,
    type: int | None = None,
    class_: Any = None,
    scale: bool = True,
    **options: Unpack[PlotOptions],
) -> Any:
    """Draw a dot chart of each overall measure of `importance`, and return the axes.

    Args:
        x: A fit by `randomForest`.
        sort: Whether the most important predictors come first.
        n_var: How many predictors to show, if sorted.
        type: As in `importance`.
        class_: As in `importance`.
        scale: As in `importance`.
        **options: `main`, `xlab`, `xlim`, `col`, `ax` and the like.

    Example:
        >>> from rstyle import *
        >>> varImpPlot(randomForest("type ~ .", data=data("fgl"))).get_xlabel()
        'MeanDecreaseGini'
    """
    from rstyle.plots.trees_curves import draw_dot_charts

    table, n_var = importance(x, type, class_, scale).iloc[:, -2:], whole("n_var", n_var, 1)
    measures = [
        values.nlargest(n_var) if flag("sort", sort) else values for _, values in table.items()
    ]
    return draw_dot_charts(measures, options)


def partialPlot(
    x: RandomForest,
    pred_data: Any,
    x_var: Any,
    which_class: Any = None,
    w: Any = None,
    plot: bool = True,
    n_pt: int | None = None,
    rug: bool = True,
    **options: Unpack[PlotOptions],
) -> Any:
    """Draw a forest's mean prediction as one predictor is set to each of its values.

    For classes, the prediction is the log of one class's share of the votes, less the mean of
    every class's log.

    Args:
        x: A fit by `randomForest`.
        pred_data: The rows to average over. Incomplete ones are left out.
        x_var: The predictor's name or position.
        which_class: The class to show; by default the first.
        w: A weight for each row.
        plot: Whether to draw and return the axes. False gives a table of `x` and `y`.
        n_pt: The number of values to try; by default up to 51.
        rug: Whether to mark the predictor's deciles.
        **options: `main`, `xlab`, `ylab`, `ylim`, `col`, `add`, `ax` and the like.

    Example:
        >>> from rstyle import *
        >>> seats = data("Carseats")
        >>> fit = randomForest("Sales ~ .", data=seats, ntree=50)
        >>> curve = partialPlot(fit, seats, "ShelveLoc", plot=False)
        >>> curve.x[which_max(curve.y)]
        'Good'
    """
    require_fit("x", x, RandomForest, "randomForest(). For gbm, use plot(fit, i_var=...)")
    column, *others = variable_positions("x_var", x_var, x.blueprint)
    if others:
        raise ValueError("x_var must be one predictor.")
    new = x.blueprint.replay(pred_data, "pred_data")
    weights = finite_numbers(
        "w", per_row_value("w", 1 if w is None else w, len(new.index), new.table)
    )
    rows, weights = np.asfortranarray(np.asarray(new.x)[~new.missing]), weights[~new.missing]
    if np.any(weights < 0) or not weights.any():
        raise ValueError(
            "pred_data needs a complete row with a positive weight, and w no negative values."
        )
    if x.classes is None:
        refuse_for_regression(which_class=which_class)
    shown = 0
    if x.classes is not None and which_class is not None:
        shown = _class_position("which_class", which_class, x.classes)
    observed, factor = rows[:, column].copy(), x.blueprint.factors.get(column)
    if factor is None:
        n_pt = min(len(np.unique(observed)), 51) if n_pt is None else whole("n_pt", n_pt, 1, 10**5)
        grid = np.linspace(observed.min(), observed.max(), n_pt)
    else:
        grid = np.arange(len(factor_levels(factor)))
    labels, means = decoded(x.blueprint, column, grid), []
    for value in progress(grid, description="partialPlot"):
        rows[:, column] = value
        predicted = x.predict_coded(replace(new, x=rows)).reshape(len(rows), -1)
        if x.classes is not None:
            predicted = np.log(np.maximum(predicted, np.finfo(float).eps))
            predicted -= predicted.mean(axis=1, keepdims=True)
        means.append(np.average(predicted[:, shown], weights=weights))
    curve = pd.DataFrame({"x": np.asarray(labels) if factor else labels, "y": means})
    if not flag("plot", plot):
        refuse_unknown("partialPlot", options, ("plot", "n_pt", "rug", "which_class", "w"))
        return curve
    from rstyle.plots.trees_curves import draw_dependence

    deciles = None
    if flag("rug", rug) and factor is None:
        deciles = decoded(x.blueprint, column, np.quantile(observed, np.arange(1, 10) / 10))
    scale = x.record.y_name
    if x.classes is not None:
        scale = f"Centred log share of votes for {level_text(x.classes.seen[shown])}"
    options = {"main": f"Partial Dependence on {labels.name}", **options}
    return draw_dependence(pd.DataFrame({"": means}, labels), scale, options, deciles)
