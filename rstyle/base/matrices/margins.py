"""The sums and means of a table's rows and columns."""

import operator
from typing import Any

import numpy as np
import pandas as pd

from rstyle.base.arguments import checked, flag
from rstyle.base.frames import numeric_columns
from rstyle.base.matrices.elementwise import elementwise
from rstyle.base.matrices.named import NamedMatrix
from rstyle.base.subclasses import KeepsClass
from rstyle.base.vectors import to_pandas


def _beside_table(name: str) -> Any:
    def method(self: "Margin", other: Any) -> Any:
        if not isinstance(other, pd.DataFrame | np.ndarray) or other.ndim != 2:
            return getattr(pd.Series, name)(self, other)
        pair = pd.Series(self), _as_matrix(other)
        operation = getattr(operator, name.replace("__r", "__"))
        result = operation(*reversed(pair)) if name.startswith("__r") else operation(*pair)
        return result.to_frame() if isinstance(other, pd.DataFrame) else result.values

    return method


class Margin(KeepsClass, pd.Series):
    """Lines up with a data frame or an array as it would with a NamedMatrix.

    A plain Series is matched to a frame's columns, which makes `x / rowSums(x)` all missing.
    """

    __pandas_priority__ = 4500  # Above a data frame's.

    __add__, __radd__ = _beside_table("__add__"), _beside_table("__radd__")
    __sub__, __rsub__ = _beside_table("__sub__"), _beside_table("__rsub__")
    __mul__, __rmul__ = _beside_table("__mul__"), _beside_table("__rmul__")
    __truediv__, __rtruediv__ = _beside_table("__truediv__"), _beside_table("__rtruediv__")
    __lt__, __le__ = _beside_table("__lt__"), _beside_table("__le__")
    __gt__, __ge__ = _beside_table("__gt__"), _beside_table("__ge__")


@checked
def rowSums(x: Any, na_rm: bool = False) -> pd.Series:
    """The sum of each row, labelled as the rows are.

    Args:
        x: A matrix, dense or sparse, or a data frame of numbers and logicals.
        na_rm: Whether to leave out missing values. Otherwise they make the sum missing.

    Example:
        >>> from rstyle import *
        >>> rowSums(cbind(a=[1, 2], b=[3, 6])).tolist()
        [4.0, 8.0]
    """
    return _margin(x, na_rm, axis=1, is_mean=False)


@checked
def colSums(x: Any, na_rm: bool = False) -> pd.Series:
    """The sum of each column, labelled as the columns are.

    Args:
        x: A matrix, dense or sparse, or a data frame of numbers and logicals.
        na_rm: Whether to leave out missing values. Otherwise they make the sum missing.

    Example:
        >>> from rstyle import *
        >>> colSums(cbind(a=[1, 2], b=[3, 6])).tolist()
        [3.0, 9.0]
    """
    return _margin(x, na_rm, axis=0, is_mean=False)


@checked
def rowMeans(x: Any, na_rm: bool = False) -> pd.Series:
    """The mean of each row, labelled as the rows are.

    Args:
        x: A matrix, dense or sparse, or a data frame of numbers and logicals.
        na_rm: Whether to leave out missing values. Otherwise they make the mean missing.

    Example:
        >>> from rstyle import *
        >>> rowMeans(cbind(a=[1, 2], b=[3, 6])).tolist()
        [2.0, 4.0]
    """
    return _margin(x, na_rm, axis=1, is_mean=True)


@checked
def colMeans(x: Any, na_rm: bool = False) -> pd.Series:
    """The mean of each column, labelled as the columns are.

    Args:
        x: A matrix, dense or sparse, or a data frame of numbers and logicals.
        na_rm: Whether to leave out missing values. Otherwise they make the mean missing.

    Example:
        >>> from rstyle import *
        >>> colMeans(cbind(a=[1, 2], b=[3, 6])).tolist()
        [1.5, 4.5]
    """
    return _margin(x, na_rm, axis=0, is_mean=True)


def _as_matrix(x: Any) -> NamedMatrix:
    if isinstance(x, pd.DataFrame):
        return NamedMatrix(numeric_columns(x), x.columns, x.index)
    if np.ndim(x) != 2:
        raise ValueError("x must have rows and columns. For a vector, use x.sum() or x.mean().")
    return NamedMatrix(x)


def _margin(x: Any, na_rm: bool, axis: int, is_mean: bool) -> pd.Series:
    matrix = _as_matrix(to_pandas(x))
    count = matrix.shape[axis]
    if flag("na_rm", na_rm):
        count = count - np.asarray(np.isnan(matrix).sum(axis))
        known = elementwise(lambda values: np.where(np.isnan(values), 0, values), matrix.values)
        matrix = NamedMatrix(known, matrix.columns, matrix.index)
    values = matrix.sum(axis) / count if is_mean else matrix.sum(axis)
    return values if isinstance(x, NamedMatrix) else Margin(values)
