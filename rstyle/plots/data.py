"""`plot("y ~ x")` and `plot(x, y)`: the kind of plot follows from the kinds of column."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from rstyle.base.factors import cut
from rstyle.base.times import DATES, clock_of
from rstyle.base.vectors import as_factor, as_numbers, to_pandas
from rstyle.design.sources import Table
from rstyle.plots import distributions
from rstyle.plots.barplots import mosaicplot
from rstyle.plots.boxplots import BOX_ARGUMENTS, boxes_by_group, colored_by_group
from rstyle.plots.canvas import panel, panel_options
from rstyle.plots.layers import curve
from rstyle.plots.marks import draw_marks, name_classes
from rstyle.plots.matrices import draw_pairs, pairs
from rstyle.plots.pages import current_panel, with_par
from rstyle.plots.parameters import PLOT_PARAMETERS, check_options
from rstyle.plots.scales import is_grouping, places
from rstyle.plots.variables import Variable, chosen_rows, from_formula, from_vectors, index_of
from rstyle.stats.tables import CountTable, table

MAX_PANELS = 30
MOSAIC_BINS = 8
MOST_NAMED = 40


def plot_data(x: Any, y: Any = None, *more: Any, **options: Any) -> Any:
    x, y = to_pandas(x), to_pandas(y)
    if callable(x):
        curve(x, y if y is not None else options.pop("from_", None), *more, **options)
        return options.get("ax") or current_panel("plot()")
    if len(more) > 1:
        raise TypeError("After x, y and type, plot() takes its arguments by name.")
    if more:
        options["type" if isinstance(more[0], str) else "data"] = more[0]
    if y is None and isinstance(x, CountTable):
        return mosaicplot(x, **options)
    if y is None and isinstance(x, pd.DataFrame):
        if list(x.columns) == ["var", "rel_inf"]:
            raise TypeError(
                "plot(summary(fit)) has nothing to add: summary(fit) draws a gbm fit's influences "
                "itself. For the effect of a predictor, write plot(fit, i_var=...)."
            )
        if x.shape[1] > 2:
            return pairs(x, **options)
    check_options(options, "plot", ("data", "subset", *PLOT_PARAMETERS, *BOX_ARGUMENTS))
    data, subset = options.pop("data", None), options.pop("subset", None)
    if isinstance(x, str):
        return _plot_formula(*from_formula(x, y if data is None else data, subset, options))
    across, up = from_vectors(x, y)
    source = Table("data", x if isinstance(x, pd.DataFrame) else data)
    for name, given in [("x", x), ("y", y)]:
        source.require_same_order(name, given)
    if across is None and is_grouping(*up):
        (up,), options = chosen_rows([up], source, subset, options)
        return _draw(up, None, options)
    names = x.index if across is None and isinstance(x, pd.Series) else pd.RangeIndex(0)
    is_table = up.name == "count" and not isinstance(names, pd.RangeIndex)
    if is_table and up.values.dtype.kind in "iu" and subset is None:
        return _plot_counts(x, options)
    (across, up), options = chosen_rows([across or index_of(x), up], source, subset, options)
    has_names = names.dtype.kind == "O" and not clock_of(names)
    if has_names and subset is None and len(names) <= MOST_NAMED:
        return _scatter(Variable(str(names.name or ""), across.values), up, options, names)
    return _draw(across, up, options)


def _plot_formula(
    response: Variable | None, predictors: list[Variable], options: Mapping[str, Any]
) -> Any:
    if response is None and len(predictors) > 2:
        return draw_pairs(predictors, options)
    if response is None and len(predictors) == 2:
        response = predictors.pop()
    if len(predictors) > MAX_PANELS:
        raise ValueError(f"plot draws 1 to {MAX_PANELS} predictors, not {len(predictors)}.")
    panels = zip(predictors, panel_options(len(predictors), _general(options)), strict=True)
    axes = [_draw(predictor, response, {**options, **own}) for predictor, own in panels]
    return axes[0] if len(axes) == 1 else np.array(axes)


def _general(options: Mapping[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in options.items() if key not in BOX_ARGUMENTS}


def _draw(x: Variable, y: Variable | None, options: Mapping[str, Any]) -> Any:
    if y is None and not is_grouping(*x):
        return _scatter(index_of(x.values), x, options)
    if y is None:
        groups = as_factor(*x)
        return distributions.bars(
            table(groups), x.name, colored_by_group(_general(options), groups)
        )
    if not is_grouping(*y):
        return boxes_by_group(y, [x], options)[1] if is_grouping(*x) else _scatter(x, y, options)
    groups = x.values
    if not is_grouping(*x):
        numbers = as_numbers(*x)
        known = numbers[np.isfinite(numbers)]
        if len(np.unique(known)) > MOSAIC_BINS:
            edges = np.unique(np.quantile(known, np.linspace(0, 1, MOSAIC_BINS + 1)))
            groups = cut(numbers, edges, labels=_date_names(x.values, edges), include_lowest=True)
    own = colored_by_group(_general(options), as_factor(*y))
    return distributions.mosaic(table(groups, y.values), x.name, y.name, own, options.get("border"))


def _date_names(column: Any, edges: np.ndarray) -> list[str] | None:
    """Names for the intervals between `edges`, if the column holds dates or times."""
    if (clock := clock_of(column)) is None or clock.is_duration:
        return None
    ends = clock.read(edges[1:]).floor("D" if clock == DATES else "s")
    return [f"to {end}".removesuffix(" 00:00:00") for end in ends]


def _scatter(x: Variable, y: Variable, options: Mapping[str, Any], names: Any = None) -> Any:
    style = with_par(options)
    with panel(_general(options), xlab=x.name, ylab=y.name, restyle=False) as ax:
        across, kind = places(ax.xaxis, x.values), style.get("type", "p")
        draw_marks(ax, across, places(ax.yaxis, y.values), kind, style)
        if kind in "pboh":
            name_classes(ax, style)
        if names is not None and not options.get("add"):
            distributions.label_groups(ax.xaxis, across, names)
    return ax


def _plot_counts(counts: pd.Series, options: Mapping[str, Any]) -> Any:
    """A one-way table, as spikes: at its levels if they are numbers."""
    levels, name = counts.index, str(counts.index.name or "")
    spots = levels if levels.dtype.kind in "fiu" else np.arange(1, len(counts) + 1)
    own = {"type": "h", "lwd": 2, "ylim": (0, 1.04 * max(counts.max(), 1)), **options}
    names = levels if len(levels) <= MOST_NAMED and spots is not levels else None
    return _scatter(Variable(name, spots), Variable("count", counts), own, names)
