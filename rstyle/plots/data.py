"""`plot("y ~ x")` and `plot(x, y)`: the kind of plot follows from the kinds of column."""

from typing import Any

import numpy as np
import pandas as pd

from rstyle.base.arguments import refuse_unknown
from rstyle.base.factors import cut
from rstyle.base.named_matrix import NamedMatrix
from rstyle.base.vectors import as_factor, as_vector, to_pandas
from rstyle.design.evaluation import Evaluator
from rstyle.design.row_arguments import subset_rows
from rstyle.design.sources import Table
from rstyle.design.syntax import deparse
from rstyle.design.terms import expand
from rstyle.plots import distributions
from rstyle.plots.canvas import PlotOptions, panel_options
from rstyle.stats.tables import CountTable, table

Named = tuple[str, Any]
MAX_PANELS = 30
MOSAIC_BINS = 8


def plot_data(
    x: Any,
    y: Any = None,
    data: Any = None,
    subset: Any = None,
    varwidth: bool = False,
    **options: Any,
) -> Any:
    known = [
        *PlotOptions.__annotations__,
        *distributions.MARK_OPTIONS,
        "data",
        "subset",
        "varwidth",
    ]
    refuse_unknown("plot", options, known)
    marks = {key: options.pop(key) for key in distributions.MARK_OPTIONS if key in options}
    if isinstance(x, CountTable) and y is None:
        xlab = ", ".join(str(name) for name in x.index.names if name is not None)
        drawn = PlotOptions(**options)  # type: ignore[typeddict-item]
        return distributions.mosaic(x, xlab, str(x.columns.name or ""), drawn)
    source = Table("data", y if isinstance(x, str) and data is None else data)
    response, predictors = _from_formula(x, source) if isinstance(x, str) else _from_vectors(x, y)
    if not 0 < len(predictors) <= MAX_PANELS:
        raise ValueError(f"plot draws 1 to {MAX_PANELS} predictors, not {len(predictors)}.")
    rows = len(predictors[0][1])
    if (kept := subset_rows(subset, source.row_labels(rows), source)) is not None:
        response = response and (response[0], response[1][kept])
        predictors = [(name, values[kept]) for name, values in predictors]
        for style, key in [(options, "col"), (marks, "bg"), (marks, "pch")]:
            if np.shape(style.get(key, 0)) == (rows,):
                style[key] = pd.Series(style[key]).iloc[kept]
    panels = zip(predictors, panel_options(len(predictors), PlotOptions(**options)), strict=True)  # type: ignore[typeddict-item]
    axes = [_draw(predictor, response, varwidth, marks, each) for predictor, each in panels]
    return axes[0] if len(axes) == 1 else np.array(axes)


def _from_formula(formula: str, source: Table) -> tuple[Named | None, list[Named]]:
    terms = expand(formula, tuple(source) or None, 0)
    evaluator = Evaluator(formula, source)
    labels = dict.fromkeys(label for term in terms.terms for label in term)
    nodes = [terms.variables[label] for label in labels]
    named = [
        (name := deparse(node).strip("`"), as_vector(name, evaluator.column(node)))
        for node in ([terms.response] if terms.response else []) + nodes
    ]
    return (named[0], named[1:]) if terms.response else (None, named)


def _from_vectors(x: Any, y: Any) -> tuple[Named | None, list[Named]]:
    x, y = to_pandas(x), to_pandas(y)
    if y is None and np.ndim(x) == 2:
        frame = x.to_frame() if isinstance(x, NamedMatrix) else pd.DataFrame(x)
        if frame.shape[1] != 2:
            raise ValueError(
                f'plot takes two columns, not {frame.shape[1]}. Try plot("y ~ .", data).'
            )
        x, y = frame.iloc[:, 0], frame.iloc[:, 1]
    first = (str(getattr(x, "name", None) or "x"), as_vector("x", x))
    if y is None and not isinstance(first[1], np.ndarray):
        return None, [first]
    if y is None:
        index = x.index if isinstance(x, pd.Series) else pd.RangeIndex(len(first[1]))
        labels = index if index.dtype.kind in "fiu" else pd.Categorical(index, index.unique())
        return first, [(str(index.name or "Index"), as_vector("The index", labels))]
    second = (str(getattr(y, "name", None) or "y"), as_vector("y", y))
    if len(first[1]) != len(second[1]):
        raise ValueError(f"x has {len(first[1])} values, but y has {len(second[1])}.")
    return second, [first]


def _draw(
    predictor: Named,
    response: Named | None,
    varwidth: bool,
    marks: dict[str, Any],
    options: PlotOptions,
) -> Any:
    xlab, x = predictor
    if response is None:
        if isinstance(x, np.ndarray):
            return distributions.scatter(np.arange(len(x)), x, "Index", xlab, options, **marks)
        return distributions.bars(table(x), xlab, options)
    ylab, y = response
    if isinstance(y, np.ndarray):
        if isinstance(x, np.ndarray):
            return distributions.scatter(x, y, xlab, ylab, options, **marks)
        groups = as_factor(xlab, x)
        return distributions.boxes(groups, y, xlab, ylab, options, varwidth, marks.get("log", ""))
    if isinstance(x, np.ndarray):
        known = x[np.isfinite(x)]
        if len(np.unique(known)) > MOSAIC_BINS:
            edges = np.unique(np.quantile(known, np.linspace(0, 1, MOSAIC_BINS + 1)))
            x = cut(x, edges, include_lowest=True)
    return distributions.mosaic(table(x, y), xlab, ylab, options)
