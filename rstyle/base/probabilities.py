"""A vector of probabilities that remembers which class they are of."""

from typing import Any, Self

import numpy as np


class Probabilities(np.ndarray):
    """`positive` is the class. Slices and copies keep it. Arithmetic, as in 1 − p, does not."""

    positive: Any = None

    @classmethod
    def of(cls, values: np.ndarray, positive: Any) -> Self:
        marked = np.asarray(values).view(cls)
        marked.positive = positive
        return marked

    def __array_finalize__(self, source: Any) -> None:
        self.positive = getattr(source, "positive", None) if self.ndim == 1 else None

    def __array_wrap__(self, result: Any, context: Any = None, return_scalar: bool = False) -> Any:
        if result is self:  # Changed in place.
            self.positive = None
            return self
        return np.asarray(result)[()] if return_scalar else np.asarray(result)

    def __reduce_ex__(self, protocol: Any) -> Any:
        return Probabilities.of, (np.asarray(self), self.positive)

    def __repr__(self) -> str:
        return repr(np.asarray(self))
