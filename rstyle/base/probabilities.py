"""Probabilities that remember which class they are of, so that assessment need not guess."""

from typing import Any, Self

import numpy as np
import pandas as pd


class Probabilities(np.ndarray):
    """`positive` is the class, and `negative` the other. Arithmetic, as in 1 − p, forgets them.

    Slicing, copying, clipping, rounding and joining keep them.
    """

    positive: Any = None
    negative: Any = None

    @classmethod
    def of(cls, values: np.ndarray, positive: Any, negative: Any = None) -> Self:
        marked = np.asarray(values).view(cls)
        marked.positive, marked.negative = positive, negative
        return marked

    def clip(self, *args: Any, **options: Any) -> Any:
        return self.of(np.asarray(self).clip(*args, **options), self.positive, self.negative)

    def round(self, *args: Any, **options: Any) -> Any:
        return self.of(np.asarray(self).round(*args, **options), self.positive, self.negative)

    def __array_finalize__(self, source: Any) -> None:
        self.positive = getattr(source, "positive", None) if self.ndim == 1 else None
        self.negative = getattr(source, "negative", None)

    def __array_wrap__(self, result: Any, context: Any = None, return_scalar: bool = False) -> Any:
        if result is self:  # Changed in place.
            self.positive = None
            return self
        return np.asarray(result)[()] if return_scalar else np.asarray(result)

    def __array_function__(self, function: Any, types: Any, args: Any, kwargs: Any) -> Any:
        result = super().__array_function__(function, types, args, kwargs)
        if function is np.concatenate:
            classes = {getattr(part, "positive", None) for part in args[0]}
            return self.of(result, self.positive, self.negative) if len(classes) == 1 else result
        return result

    def __reduce_ex__(self, protocol: Any) -> Any:
        return Probabilities.of, (np.asarray(self), self.positive, self.negative)

    def __repr__(self) -> str:
        return repr(np.asarray(self))


class ClassColumn(pd.Series):
    """A Series whose name is a class, even if it is a number. 1 − p and −p forget the name."""

    @property
    def _constructor(self) -> type["ClassColumn"]:
        return ClassColumn

    def __rsub__(self, other: Any) -> Any:
        return other - pd.Series(self).rename(None)

    def __neg__(self) -> Any:
        return -pd.Series(self).rename(None)


class ProbabilityTable(pd.DataFrame):
    """A data frame with a column per class, whose columns know that their names are classes."""

    @property
    def _constructor(self) -> type["ProbabilityTable"]:
        return ProbabilityTable

    @property
    def _constructor_sliced(self) -> type[ClassColumn]:
        return ClassColumn
