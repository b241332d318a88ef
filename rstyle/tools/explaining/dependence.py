"""`partialPlot`."""

import math
from dataclasses import dataclass
from itertools import product
from typing import Any, Unpack

import numpy as np
import pandas as pd

from rstyle.base.arguments import choice, flag, refuse_unknown, whole
from rstyle.base.positions import resolve_positions
from rstyle.base.text import level_text
from rstyle.design.blueprint import NewData
from rstyle.parallel.mapping import parallel_map
from rstyle.plots.parameters import PlotOptions
from rstyle.tools.explaining.grids import Grid, grid_of
from rstyle.tools.explaining.inputs import (
    Inputs,
    class_position,
    inputs_of,
    replayed,
    require_supervised,
)
from rstyle.tools.explaining.scoring import row_weights

# The default number of steps for one input, and for each of two.
STEPS = 51, 20
MAX_POINTS = 10**5
# More levels than this are told apart better as colours on a grid than as lines.
MAX_LINES = 8


@dataclass(frozen=True, eq=False)
class Averaging:
    """What is averaged over the rows: the mean, or the class at `shown` on some scale."""

    inputs: Inputs
    grids: dict[int, Grid]
    weights: np.ndarray
    shown: int | None
    on_own_scale: bool

    def at(self, point: tuple[int, ...]) -> tuple[float, str]:
        """The average with each input at this step of its grid, and the name of its scale."""
        fit: Any = self.inputs.fit
        changes = {
            at: pd.Series(grid.values[[step]].repeat(self.inputs.size))
            for (at, grid), step in zip(self.grids.items(), point, strict=True)
        }
        values, label = self.inputs.predict(changes), fit.record.y_name
        if self.shown is not None:
            level = fit.classes.seen[self.shown]
            # "Probability of 1" would not say of what.
            scale = "Probability of" if isinstance(level, str) else f"Probability that {label} is"
            if self.on_own_scale:
                values, scale = fit.own_class_scale(values)
            values = values[:, self.shown]
            label = f"{scale} {level_text(level)}"
        return float(np.average(values, weights=self.weights)), label


def partialPlot(
    x: Any,
    pred_data: Any = None,
    x_var: Any = None,
    which_class: Any = None,
    w: Any = None,
    plot: bool = True,
    n_pt: int | None = None,
    rug: bool = True,
    *,
    type: str | None = None,
    cl: Any = None,
    verb: Any = None,
    **options: Unpack[PlotOptions],
) -> Any:
    """Draw a fit's mean prediction as one input, or two, are set to each of their values.

    A classifier shows one class's probability. A randomForest shows, as in R, the log of the
    class's share of the votes, less the mean of every class's log.

    Args:
        x: A fitted regression or classifier.
        pred_data: The rows to average over; by default the fitted rows. Those that the fit cannot
            predict are left out.
        x_var: The name or position of an input, or a list of two: numbers, factors or dates.
        which_class: The class to show. By default the second of two, but the first of more, and
            the first for a randomForest.
        w: A weight for each row, or a column's name.
        plot: Whether to draw and return the axes. False gives a table of `x` and `y`, or with two
            inputs of `x1`, `x2` and `y`.
        n_pt: The number of values to try; by default up to 51, or 20 for each of two inputs.
        rug: Whether to mark the deciles of the input along the bottom.
        type: "prob" shows a randomForest's share of the votes itself.
        cl: A cluster. By default the work shares this machine's cores.
        verb: Whether to show progress. By default, only when it takes a while.
        **options: `main`, `xlab`, `ylab`, `ylim`, `col`, `add`, `ax` and the like.

    Example:
        >>> from rstyle import *
        >>> seats = data("Carseats")
        >>> fit = lm("Sales ~ poly(Price, 2) * ShelveLoc + Age", data=seats)
        >>> curve = partialPlot(fit, seats, "ShelveLoc", plot=False)
        >>> curve.x[which_max(curve.y)]
        'Good'
        >>> len(partialPlot(fit, seats, ["Price", "ShelveLoc"]).lines)
        3
    """
    require_supervised(x)
    plot, rug = flag("plot", plot), flag("rug", rug)
    if not plot:
        known = ("plot", "n_pt", "rug", "which_class", "w", "type", "cl", "verb")
        refuse_unknown("partialPlot", options, known)
    if x_var is None:
        raise TypeError('Name the input to vary, as in partialPlot(fit, data, "age").')
    if type is not None:
        choice("type", type, ("response",) if x.classes is None else ("prob",))
    n_pt = None if n_pt is None else whole("n_pt", n_pt, 1, MAX_POINTS)
    new = replayed(x, pred_data, "pred_data")
    weights = row_weights("w", w, new)
    rows = np.flatnonzero(~new.missing)
    if not weights.any():
        raise ValueError("pred_data needs a complete row with a positive weight.")
    inputs, chosen = _chosen(x, new, rows, x_var)
    grids = {at: grid_of(inputs, at, n_pt, STEPS[len(chosen) - 1]) for at in chosen}
    shape = [len(grid.values) for grid in grids.values()]
    if math.prod(shape) > MAX_POINTS:
        raise ValueError(
            f"The grid has {math.prod(shape):,} points, over the limit of {MAX_POINTS:,}. Pass a "
            "smaller n_pt, or merge levels."
        )
    has_own_scale = hasattr(x, "own_class_scale")
    if which_class is not None:
        shown = class_position("which_class", which_class, x)
    else:
        shown = x.classes and int(len(x.classes.seen) == 2 and not has_own_scale)
    averages = parallel_map(
        Averaging.at,
        list(product(*map(range, shape))),
        shared=Averaging(inputs, grids, weights[rows], shown, has_own_scale and type is None),
        cl=cl,
        verb=verb,
        description="partialPlot",
    )
    means = np.reshape([mean for mean, _ in averages], (shape[0], -1))
    if plot:
        return _draw(list(grids.values()), means, averages[0][1], rug, options)
    points = pd.MultiIndex.from_product([grid.labels for grid in grids.values()])
    table = points.to_frame(index=False, name=["x"] if len(grids) == 1 else ["x1", "x2"])
    for name in table.select_dtypes("category"):
        table[name] = np.asarray(table[name])
    return table.assign(y=means.ravel())


def _chosen(fit: Any, new: NewData, rows: np.ndarray, x_var: Any) -> tuple[Inputs, list[int]]:
    """The rows, and where `x_var` is among their inputs."""
    inputs, blueprint = inputs_of(fit, new, rows), fit.blueprint
    # Where each variable is one column, as in a tree, `x_var` may be "log(x)" or its position.
    if blueprint.coding == "variables":
        columns, wanted = blueprint.column_names, np.ravel(x_var).tolist()
        if not all(isinstance(each, str) for each in wanted) or set(wanted) <= set(columns):
            places = resolve_positions("x_var", x_var, len(columns), columns, unit="predictor")
            x_var = [columns[at] for at in places]
            if not set(x_var) <= set(inputs.names):
                inputs = inputs_of(fit, new, rows, coded=True)
    names = inputs.names
    chosen = resolve_positions("x_var", x_var, len(names), names, unit="predictor").tolist()
    if not 1 <= len(chosen) == len(set(chosen)) <= 2:
        raise ValueError("x_var must be one predictor, or two different ones.")
    return inputs, chosen


def _draw(grids: list[Grid], means: np.ndarray, scale: str, rug: bool, options: Any) -> Any:
    from rstyle.plots.trees_curves import draw_dependence, draw_surface

    names = " and ".join(str(grid.labels.name) for grid in grids)
    options = {"main": f"Partial Dependence on {names}", **options}
    across, up = grids[0], grids[-1]
    if len(grids) == 1:
        table = pd.DataFrame(means, across.labels, [""])
    else:
        if across.has_levels and not up.has_levels:
            across, up, means = up, across, means.T
        table = pd.DataFrame(means, across.labels, up.labels)
        if not up.has_levels or len(up.labels) > MAX_LINES:
            return draw_surface(table, scale, options)
    return draw_dependence(table, scale, options, across.deciles if rug else None)
