"""What our subclasses of numpy's and pandas' containers have in common."""

from typing import Any

import numpy as np


class KeepsClass:
    """Before a Series or a DataFrame among the bases, it makes slices and copies of its class."""

    @property
    def _constructor(self) -> Any:
        return type(self)


class MarkedArray(np.ndarray):
    """An array that knows something more about its values. Arithmetic gives a plain one."""

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False) -> Any:
        return np.asarray(array)[()] if return_scalar else np.asarray(array)

    def __repr__(self) -> str:
        return repr(np.asarray(self))
