"""Calling the user's Python functions from a formula."""

import contextlib
import warnings
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from rstyle.base.matrices.named import NamedMatrix
from rstyle.base.vectors import has_long_integers
from rstyle.design.functions import Value
from rstyle.design.sources import as_value


def call_python(function: Callable[..., Any], /, *args: Value, **kwargs: Value) -> Value:
    """Whole numbers are passed as floats, as in R, since numpy's integers overflow in silence.

    A function that then fails, or that makes labels of them, gets 64-bit integers instead.
    """

    def call(whole: type) -> Value:
        named = {name: _copy(value, whole) for name, value in kwargs.items()}
        return as_value("Its result", function(*(_copy(arg, whole) for arg in args), **named))

    if any(map(_is_integer, [*args, *kwargs.values()])):
        with contextlib.suppress(TypeError, ValueError, LookupError):
            if not isinstance(result := call(float), pd.Categorical):
                return result
    return call(np.int64)


def _is_integer(value: Value) -> bool:
    return (value.values if isinstance(value, NamedMatrix) else value).dtype.kind in "iu"


def _copy(value: Value, whole: type) -> np.ndarray:
    """So that a function that works in place cannot change the caller's data."""
    array = value.toarray() if isinstance(value, NamedMatrix) else np.array(value)
    if array.dtype.kind in "iu" and not has_long_integers(array.ravel()):
        return array.astype(whole)
    return array.astype(float, copy=False) if array.dtype.kind == "f" else array


def is_row_wise(
    function: Callable[..., Any], args: Sequence[Value], kwargs: Mapping[str, Value], whole: Value
) -> bool:
    """Whether a few single rows give what they gave among all the rows."""
    rows = len(whole)
    for row in {0, rows // 3, rows // 2, rows - 1} if rows else ():
        one = slice(row, row + 1)
        row_args = [value[one] if len(value) == rows else value for value in args]
        row_kwargs = {key: v[one] if len(v) == rows else v for key, v in kwargs.items()}
        try:
            with warnings.catch_warnings(action="ignore"):
                alone = np.asarray(call_python(function, *row_args, **row_kwargs))
        except Exception:
            return False
        among = np.asarray(whole[one])
        if alone.shape != among.shape:
            return False
        if alone.dtype.kind == "f":
            if not np.allclose(alone, among.astype(float), rtol=1e-9, atol=0, equal_nan=True):
                return False
        elif list(map(str, alone.ravel())) != list(map(str, among.ravel())):
            return False
    return rows > 1 or all(len(value) == 1 for value in args)
