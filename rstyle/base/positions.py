"""Positions count from 0 and labels are R's. This module makes a mix-up of the two fail loudly."""

from collections.abc import Callable, Hashable, Sequence
from typing import Any, NoReturn

import numpy as np
import pandas as pd

from rstyle.base.arguments import checked
from rstyle.base.errors import listing, suggestion
from rstyle.base.subclasses import KeepsClass, MarkedArray


class Positions(MarkedArray):
    """Sampled positions. They refuse R's `x[-test, ]`, which would count from the end."""

    def _refuse(self) -> NoReturn:
        raise ValueError(
            "In Python, negative positions count from the end; they do not leave rows out. "
            "For R's x[-test, ], write drop_rows(x, test)."
        )

    def __neg__(self) -> Any:
        self._refuse()

    def __invert__(self) -> Any:
        self._refuse()

    def __mul__(self, other: Any) -> Any:
        if np.ndim(other) == 0 and other == -1:
            self._refuse()
        return np.asarray(self) * other

    def __rmul__(self, other: Any) -> Any:
        return self * other

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False) -> Any:
        if context is not None and context[0] in (np.negative, np.invert):
            self._refuse()
        # The result of arithmetic is no longer a set of positions.
        return super().__array_wrap__(array, context, return_scalar)


class NumberedSeries(KeepsClass, pd.Series):
    """Values labelled by numbers such as 1…nlambda, where a position would pass for a label."""

    @property
    def _constructor_expanddim(self) -> Callable[..., pd.DataFrame]:
        return NumberedFrame

    def __getitem__(self, key: Any) -> Any:
        try:
            return super().__getitem__(key)
        except KeyError:
            if not isinstance(key, int | np.integer) or self.index.dtype.kind != "i":
                raise
            raise LabelError(
                f"There is no label {key}. These values are labelled as in R: "
                f"{listing(self.index, 3)}. For a position, use .iloc[{key}]."
            ) from None

    def _position(self, extreme: str, *args: Any, **kwargs: Any) -> int:
        if not pd.api.types.is_integer_dtype(self.index.dtype):
            return getattr(pd.Series(self), f"arg{extreme}")(*args, **kwargs)
        raise ValueError(
            f"arg{extreme} counts from 0, but these values are labelled as in R. "
            f"Use which_{extreme}(x) or x.idx{extreme}(), which give the label."
        )

    def argmin(self, *args: Any, **kwargs: Any) -> int:
        return self._position("min", *args, **kwargs)

    def argmax(self, *args: Any, **kwargs: Any) -> int:
        return self._position("max", *args, **kwargs)

    def idxmin(self, *args: Any, **kwargs: Any) -> Hashable:
        return pd.Series(self).idxmin(*args, **kwargs)

    def idxmax(self, *args: Any, **kwargs: Any) -> Hashable:
        return pd.Series(self).idxmax(*args, **kwargs)


class NumberedFrame(KeepsClass, pd.DataFrame):
    """A table whose columns come out as NumberedSeries."""

    @property
    def _constructor_sliced(self) -> Callable[..., pd.Series]:
        return NumberedSeries


def numbered(values: Any, name: str | None = None, label: str = "seg") -> NumberedSeries:
    """`values` labelled 1, 2, …"""
    return NumberedSeries(values, index=pd.RangeIndex(1, len(values) + 1, name=label), name=name)


@checked
def which_min(x: Any) -> Any:
    """The label of the first least value, or its position if `x` has no labels.

    Args:
        x: A Series or a vector; missing values are skipped. A table gives one answer per row.

    Example:
        >>> from rstyle import *
        >>> which_min([3, 1, 2])
        1
    """
    return _which(x, "idxmin")


@checked
def which_max(x: Any) -> Any:
    """The label of the first greatest value, or its position if `x` has no labels.

    Args:
        x: A Series or a vector; missing values are skipped. A table gives one answer per row.

    Example:
        >>> from rstyle import *
        >>> which_max(table(data("fgl").type))
        'WinNF'
    """
    return _which(x, "idxmax")


def _which(x: Any, method: str) -> Any:
    if np.ndim(x) == 2:
        return getattr(pd.DataFrame(x), method)(axis=1)
    values = pd.Series(x)
    if values.isna().all():
        raise ValueError("x has no values that are not missing.")
    label = getattr(values, method)()
    return label.item() if isinstance(label, np.generic) else label


def resolve_positions(
    name: str,
    chosen: Any,
    size: int,
    labels: pd.Index | Sequence[Any] | None = None,
    *,
    unit: str = "row",
    from_end: bool = False,
) -> np.ndarray:
    """Positions for the argument `name`, given as positions, a slice, a mask or text labels.

    Negative positions are refused unless `from_end`, since to an R user they mean "leave out".
    """
    if isinstance(chosen, slice):
        return np.arange(size)[chosen]
    values = np.atleast_1d(np.asarray(sorted(chosen) if isinstance(chosen, set) else chosen))
    if values.ndim != 1:
        raise ValueError(f"{name} must be one-dimensional, not of shape {values.shape}.")
    if values.size == 0:
        return np.empty(0, dtype=np.intp)
    if values.dtype.kind not in "iu":
        known = ~pd.isna(values)
        kind = pd.api.types.infer_dtype(values[known])
        if kind == "boolean":
            if len(values) != size:
                raise ValueError(f"{name} is a mask of length {len(values)}, for {size} {unit}s.")
            return np.flatnonzero(np.where(known, values, False))
        if kind == "string":
            return _find_labels(name, values, labels, unit)
        if kind not in ("integer", "floating") or not known.all() or np.any(values % 1 != 0):
            raise ValueError(f"{name} must be whole-number positions, names or a True/False mask.")
    positions = values.astype(np.intp)
    if not from_end and not isinstance(chosen, Positions):
        _refuse_lookalikes(name, chosen, positions, size, labels)
    if positions.min() < 0 and not from_end:
        raise ValueError(
            f"{name} has the negative position {positions.min()}. To leave {unit}s out, use a "
            "mask" + (" or drop_rows(x, rows)." if unit == "row" else ".")
        )
    outside = positions[(positions >= size) | (positions < -size)]
    if outside.size:
        raise PositionError(
            f"{name} has position {outside[0]}, but there are {size} {unit}s, counted from 0."
        )
    return np.where(positions < 0, positions + size, positions)


def _refuse_lookalikes(
    name: str, chosen: Any, positions: np.ndarray, size: int, labels: Any
) -> None:
    """Whole numbers that were probably not meant as positions."""
    if len(positions) == size > 2 and positions.min() >= 0 and positions.max() <= 1:
        raise ValueError(f"{name} is all 0 and 1. For a mask, pass True and False: {name} == 1.")
    is_numbered = isinstance(labels, pd.Index) and labels.dtype.kind in "iu"
    if isinstance(chosen, pd.Index) and is_numbered and not labels.equals(pd.RangeIndex(size)):
        raise ValueError(
            f"{name} is an index, but numbers are positions here, and these rows have other "
            f"labels. Pass the mask frame.index.isin({name})."
        )


class PositionError(IndexError, ValueError):
    """A position past the end."""


class LabelError(KeyError, ValueError):
    """A name that no row, column or class has."""

    def __str__(self) -> str:
        return str(self.args[0])


def _find_labels(name: str, wanted: np.ndarray, labels: Any, unit: str) -> np.ndarray:
    if labels is None:
        raise LabelError(f"{name} gives names, but the {unit}s have none.")
    labels = pd.Index(labels)
    positions, absent = labels.get_indexer_non_unique(wanted)
    if absent.size:
        raise LabelError(
            f"{name}: there is no {unit} named {listing(wanted[absent])}."
            + suggestion(wanted[absent[0]], labels[:10_000])
        )
    if len(positions) > len(wanted):
        repeated = labels[labels.duplicated()].intersection(wanted)
        raise LabelError(f"{name}: more than one {unit} is named {listing(repeated)}.")
    return positions
