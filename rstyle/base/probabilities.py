"""Scores that remember which class they are of, so that assessment need not guess."""

from typing import Any, Self

import numpy as np
import pandas as pd

from rstyle.base.positions import NumberedFrame, NumberedSeries
from rstyle.base.subclasses import KeepsClass, MarkedArray

# In a table with a column for each class of each of several models, the name of the classes' level.
CLASS_LEVEL = "class"


class ClassScores(MarkedArray):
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
        return super().__array_wrap__(result, context, return_scalar)

    def __array_function__(self, function: Any, types: Any, args: Any, kwargs: Any) -> Any:
        result = super().__array_function__(function, types, args, kwargs)
        if function is np.concatenate:
            classes = {getattr(part, "positive", None) for part in args[0]}
            return self.of(result, self.positive, self.negative) if len(classes) == 1 else result
        return result

    def __reduce_ex__(self, protocol: Any) -> Any:
        return type(self).of, (np.asarray(self), self.positive, self.negative)


class Probabilities(ClassScores):
    """Scores from 0 to 1, as opposed to a link."""


class ScoreColumn(NumberedSeries):
    """A column of a `ScoreTable`. 1 − p and −p forget its class."""

    def __rsub__(self, other: Any) -> Any:
        return other - NumberedSeries(self.to_numpy(), self.index, name=self.name)

    def __neg__(self) -> Any:
        return 0 - self


class ScoreTable(NumberedFrame):
    """Scores for one class, in a column per model, such as each segment of a path.

    The classes are in `attrs`, which pandas hands on to rows and columns.
    """

    @property
    def _constructor_sliced(self) -> type[ScoreColumn]:
        return ScoreColumn

    def __rsub__(self, other: Any) -> Any:
        return other - NumberedFrame(self.to_numpy(), self.index, self.columns)

    def __neg__(self) -> Any:
        return 0 - self


def of_class(scores: Any, positive: Any, negative: Any = None) -> Any:
    """A vector of scores, or a frame with a column per model, marked as being for `positive`."""
    if isinstance(scores, np.ndarray):
        return ClassScores.of(scores, positive, negative)
    marked = ScoreColumn(scores) if scores.ndim == 1 else ScoreTable(scores)
    marked.attrs = {"positive": positive, "negative": negative}
    return marked


def remembered_classes(scores: Any) -> tuple[Any, Any]:
    """The class that a vector of scores is for, and the other one. Either may be None."""
    if isinstance(scores, ScoreColumn):
        return scores.attrs.get("positive"), scores.attrs.get("negative")
    stored = scores.values if isinstance(scores, pd.Series) else scores
    return (stored.positive, stored.negative) if isinstance(stored, ClassScores) else (None, None)


class ClassColumn(KeepsClass, pd.Series):
    """A Series whose name is a class, even if it is a number. 1 − p and −p forget the name."""

    def __rsub__(self, other: Any) -> Any:
        return other - pd.Series(self).rename(None)

    def __neg__(self) -> Any:
        return -pd.Series(self).rename(None)


class ProbabilityTable(KeepsClass, pd.DataFrame):
    """A data frame with a column per class, whose columns know that their names are classes."""

    @property
    def _constructor_sliced(self) -> type[ClassColumn]:
        return ClassColumn

    def __getitem__(self, key: Any) -> Any:
        part, levels = super().__getitem__(key), self.columns.names
        if len(levels) > 1 and CLASS_LEVEL in levels:
            labels = dict(zip(levels, key if isinstance(key, tuple) else [key], strict=False))
            if np.isscalar(label := labels.get(CLASS_LEVEL)):
                return of_class(part, label)
        return part
