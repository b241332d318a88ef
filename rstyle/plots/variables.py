"""What there is to plot, from a formula or from vectors, with its names."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from rstyle.base.errors import counted
from rstyle.base.matrices.named import as_pandas
from rstyle.base.times import DATES, as_dates, clock_of
from rstyle.base.vectors import as_factor, require_same_order, to_pandas
from rstyle.design.evaluation import Evaluator
from rstyle.design.row_arguments import subset_rows
from rstyle.design.sources import Table
from rstyle.design.syntax import Node, deparse
from rstyle.design.terms import expand
from rstyle.design.timing import Timed, untimed
from rstyle.plots.palette import CLASS_PALETTE, color_classes, r_color
from rstyle.plots.scales import as_column, flattened

# The parameters that may have a value for each row.
PER_ROW = ("col", "bg", "pch", "cex", "lwd", "lty", "labels")


class Variable(NamedTuple):
    name: str
    values: Any


@dataclass(frozen=True, eq=False, repr=False)
class Points:
    """Coordinates, which `plot`, `lines` and `points` take as one argument."""

    x: np.ndarray
    y: np.ndarray

    def __repr__(self) -> str:
        return f"<{counted(len(self.x), 'point')}, in x and y>"


def variable(name: str, value: Any) -> Variable:
    """`value`, under its own name if it has one."""
    own = getattr(value := to_pandas(value), "name", None)
    return Variable(name if own is None else str(own), as_column(name, value))


def as_columns(x: Any) -> pd.DataFrame:
    """A frame, a matrix or a vector as a frame. Unnamed columns are numbered from 1."""
    x = as_pandas(x)
    if isinstance(x, pd.DataFrame | pd.Series | Mapping):
        return pd.DataFrame(x)
    frame = pd.DataFrame(x)
    return frame.set_axis(frame.columns + 1, axis=1)


def evaluated(evaluator: Evaluator, node: Node) -> Any:
    """An expression's column, in which dates are still dates."""
    with np.errstate(all="ignore"):
        value = evaluator.value(node)
    if not isinstance(value, Timed) or value.clock.is_duration:
        return untimed(value)
    return as_dates(value.numbers) if value.clock == DATES else value.clock.read(value.numbers)


def from_formula(
    formula: str, data: Any, subset: Any, options: Mapping[str, Any]
) -> tuple[Variable | None, list[Variable], dict[str, Any]]:
    """The response, the other variables, and the options, all for the rows in `subset`."""
    source = Table("data", data)
    terms = expand(formula, tuple(source) or None, 0)
    evaluator = Evaluator(formula, source)
    labels = dict.fromkeys(label for term in terms.terms for label in term)
    if not labels:
        raise ValueError(f"There is nothing to plot after the ~ of {formula!r}.")
    nodes = [*([terms.response] if terms.response else []), *(terms.variables[k] for k in labels)]
    found = [variable(deparse(node).strip("`"), evaluated(evaluator, node)) for node in nodes]
    found, own = chosen_rows(found, source, subset, options)
    return (found[0], found[1:], own) if terms.response else (None, found, own)


def chosen_rows(
    found: list[Variable], source: Table, subset: Any, options: Mapping[str, Any]
) -> tuple[list[Variable], dict[str, Any]]:
    """Apply `subset` to variables and to per-row options, which may name a column of `source`."""
    rows = len(found[0].values)
    for name, values in found:
        if len(values) != rows:
            raise ValueError(f"{found[0].name} has {rows} values, but {name} has {len(values)}.")
    kept = subset_rows(subset, source.row_labels(rows), source)
    own = dict(options)
    for key in PER_ROW:
        value = to_pandas(own.get(key))
        if isinstance(value, str) and value in source and r_color(value) is None:
            value = _column_for(key, value, source)
        if not pd.api.types.is_list_like(value) or len(value) != rows:
            continue
        source.require_same_order(key, value)
        # Classes are read before the subset, so that each keeps its colour.
        if key in ("col", "bg") and (classes := color_classes(value)) is not None:
            value = pd.Series(classes, name=getattr(value, "name", None))
        if kept is not None:
            value = value.iloc[kept] if isinstance(value, pd.Series) else np.asarray(value)[kept]
        own[key] = value
    return found if kept is None else [Variable(n, values[kept]) for n, values in found], own


def _column_for(key: str, name: str, source: Table) -> pd.Series:
    column = pd.Series(source[name], name=name)
    if key not in ("col", "bg", "pch") or (key != "pch" and column.dtype.kind not in "fiu"):
        return column
    classes = as_factor(name, column)
    if len(classes.categories) > len(CLASS_PALETTE):
        raise ValueError(
            f"{key}={name!r} has {len(classes.categories):,} values. Group them with cut()."
        )
    return pd.Series(classes, name=name)


def from_vectors(x: Any, y: Any) -> tuple[Variable | None, Variable]:
    """As R's `xy.coords`: two vectors, two columns, or anything with `x` and `y`.

    One vector is y, and has no x.
    """
    x, y = to_pandas(x), to_pandas(y)
    if y is None and isinstance(x, Mapping) and {"x", "y"} <= set(x):
        x, y = x["x"], x["y"]
    elif y is None and not isinstance(x, pd.Series) and hasattr(x, "x") and hasattr(x, "y"):
        x, y = x.x, x.y
    elif y is None and np.ndim(x) == 2 and np.shape(x)[1] > 1:
        frame = as_columns(x)
        x, y = frame.iloc[:, 0], frame.iloc[:, 1]
        if isinstance(x.name, int | np.integer):
            x, y = x.rename("x"), y.rename("y")
    if y is None:
        return None, variable("x", x)
    require_same_order({"x": x, "y": y})
    return variable("x", x), variable("y", y)


def index_of(x: Any) -> Variable:
    """What one vector is plotted against: 1, 2, … as in R, unless its index is a scale itself.

    Dates are, and so is a named or fractional index, such as the k of an error curve. That
    must be in order: after `sort_values`, the positions are what is wanted.
    """
    index = x.index if isinstance(x, pd.Series) else pd.RangeIndex(0)
    if isinstance(index, pd.PeriodIndex):
        index = index.to_timestamp()
    is_named = index.dtype.kind in "iu" and index.name is not None
    is_ordered = index.is_monotonic_increasing or index.is_monotonic_decreasing
    if (is_ordered and (is_named or index.dtype.kind == "f")) or clock_of(index):
        return variable("Index", index)
    return Variable("Index", np.arange(1, len(as_column("x", x)) + 1))


def coordinates(x: Any, y: Any, options: Mapping[str, Any]) -> tuple[Any, Any, dict[str, Any]]:
    """x and y for what adds to a plot, and the options without `data` and `subset`."""
    own = dict(options)
    data, subset = own.pop("data", None), own.pop("subset", None)
    if isinstance(x, str) and "~" in x:
        response, others, own = from_formula(x, y if data is None else data, subset, own)
        if response is None or len(others) != 1:
            raise ValueError(f'The formula must be like "y ~ x", not {x!r}.')
        return others[0].values, response.values, own
    across, up = from_vectors(x, None) if y is None else from_vectors(flattened(x), flattened(y))
    pair = [across or index_of(x), up]
    if 1 in (lengths := [len(each.values) for each in pair]):
        pair = [Variable(n, v[np.arange(max(lengths)) % len(v)]) for n, v in pair]
    (across, up), own = chosen_rows(pair, Table("data", data), subset, own)
    return across.values, up.values, own
