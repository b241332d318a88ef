"""`poly`, `bs` and `ns` outside a formula."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from rstyle.base.arguments import checked
from rstyle.base.matrices.named import NamedMatrix
from rstyle.base.times import Clock, clock_of
from rstyle.base.vectors import as_array, as_frame, as_numbers, require_same_order, to_pandas
from rstyle.design.matching import column_order
from rstyle.design.polynomials import Powers
from rstyle.design.splines import Splines
from rstyle.design.timing import as_fitted


class Basis(NamedMatrix):
    """What `poly`, `bs` and `ns` return: a NamedMatrix that `predict` evaluates at new values.

    It has R's attribute `degree`, and for a spline `knots` and `Boundary_knots`.
    """

    def __init__(self, functions: Powers | Splines, inputs: "_Inputs") -> None:
        super().__init__(functions(*inputs.numbers()), index=inputs.index)
        self._functions, self._clocks, self._labels = functions, inputs.clocks, inputs.labels
        self.degree = functions.degree
        if isinstance(functions, Splines):
            self.knots = functions.knots.copy()
            self.Boundary_knots = functions.Boundary_knots.copy()

    def predict(self, newdata: Any = None, *, newx: Any = None) -> NamedMatrix:
        """The same functions at new values: a vector, or a column for each variable."""
        given = newx if newdata is None else newdata
        if given is None:
            return self.copy()
        new = _Inputs([given])
        order = column_order("newdata", new.labels, self._labels, self._labels.dtype.kind != "i")
        values = self._functions(*new.numbers(self._clocks, order))
        return NamedMatrix(values, index=new.index)


class _Inputs:
    """Vectors, or the columns of one frame or matrix."""

    def __init__(self, given: Sequence[Any]) -> None:
        require_same_order({f"x{place + 1}": each for place, each in enumerate(given)})
        first = to_pandas(given[0])
        has_labels = isinstance(first, pd.Series | pd.DataFrame | NamedMatrix)
        self.index = first.index if has_labels else None
        self.labels = pd.RangeIndex(len(given))
        if len(given) == 1 and np.ndim(first) == 2:
            frame = as_frame("x", first) if has_labels else pd.DataFrame(first)
            self.labels, given = frame.columns, [column for _, column in frame.items()]
        self.columns = [as_array("x", [each] if np.ndim(each) == 0 else each) for each in given]
        self.clocks = list(map(clock_of, self.columns))

    def numbers(self, clocks: Any = None, order: Any = None) -> list[np.ndarray]:
        columns = self.columns if order is None else [self.columns[place] for place in order]
        return list(map(_counted, columns, clocks or self.clocks))


def _counted(values: Any, clock: Clock | None) -> np.ndarray:
    timed = as_fitted("x", values, clock)
    return as_numbers("x", values) if timed is None else timed.numbers


@checked
def poly(x: Any, *more: Any, degree: int | None = None, raw: bool = False) -> Basis:
    """Polynomials of degree 1, 2, …, orthonormal on `x`. Missing values stay missing.

    Args:
        x: Numbers, or a column for each of several variables.
        *more: The degree, as in `poly(x, 3)`, or more variables.
        degree: The highest degree, 1 by default.
        raw: Plain powers instead.

    Example:
        >>> from rstyle import *
        >>> basis = poly([1, 2, 3], 2)
        >>> predict(basis, [4]).values.round(3).tolist()
        [[1.414, 4.082]]
    """
    if degree is None and more and np.ndim(more[-1]) == 0:
        more, degree = more[:-1], more[-1]
    inputs = _Inputs([x, *more])
    return Basis(Powers.on(inputs.numbers(), degree, raw), inputs)


@checked
def bs(
    x: Any,
    df: int | None = None,
    knots: Any = None,
    degree: int = 3,
    intercept: bool = False,
    Boundary_knots: Any = None,
) -> Basis:
    """A B-spline basis. Beyond the boundary knots the end polynomials go on, with a warning.

    Args:
        x: Numbers. Missing ones give missing rows.
        df: The number of columns. It puts `df - degree - intercept` knots at quantiles of `x`.
        knots: The inner knots, instead.
        degree: Of the polynomial between two knots.
        intercept: Keep the first function too, so that each row adds up to 1.
        Boundary_knots: The two ends. By default, the range of `x`.

    Example:
        >>> from rstyle import *
        >>> bs(data("credit").age, df=6).knots.tolist()
        [27.0, 33.0, 42.0]
    """
    return _spline(x, df, knots, intercept, Boundary_knots, degree=degree)


@checked
def ns(
    x: Any,
    df: int | None = None,
    knots: Any = None,
    intercept: bool = False,
    Boundary_knots: Any = None,
) -> Basis:
    """A natural cubic spline basis, which is straight beyond the boundary knots.

    Args:
        x: Numbers. Missing ones give missing rows.
        df: The number of columns. It puts `df - 1 - intercept` knots at quantiles of `x`.
        knots: The inner knots, instead.
        intercept: Add a column, so that the basis spans constants too.
        Boundary_knots: The two ends. By default, the range of `x`.

    Example:
        >>> from rstyle import *
        >>> predict(ns(data("credit").age, df=4), [18, 90]).shape
        (2, 4)
    """
    return _spline(x, df, knots, intercept, Boundary_knots, is_natural=True)


def _spline(x: Any, df: Any, knots: Any, intercept: Any, boundary: Any, **kind: Any) -> Basis:
    inputs = _Inputs([x])
    if len(inputs.columns) != 1:
        raise ValueError(f"x must be one vector, not {len(inputs.columns)} columns.")

    def in_units_of_x(given: Any) -> Any:
        is_timed = given is not None and inputs.clocks[0] is not None
        return _Inputs([given]).numbers(inputs.clocks)[0] if is_timed else given

    placing = df, in_units_of_x(knots), intercept, in_units_of_x(boundary)
    return Basis(Splines.placed_on(inputs.numbers()[0], *placing, **kind), inputs)
