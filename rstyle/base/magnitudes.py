"""Refusing numbers so large or small that a model's arithmetic would overflow or vanish."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from rstyle.base.errors import listing

# Beyond this size or its reciprocal, a column's sum or its coefficient would overflow.
LARGEST_COLUMN = 1e300
SHORT = 20_000


def extent(values: np.ndarray) -> tuple[float, float]:
    """The least and the greatest. Both are NaN if any value is, and 0 if there is none."""
    if values.ndim == 1 and 0 < len(values) <= SHORT:  # There, min costs five times argmin.
        return values.item(values.argmin()), values.item(values.argmax())
    return (values.min().item(), values.max().item()) if values.size else (0.0, 0.0)


def largest_magnitude(values: Any) -> float:
    """Of an array or a sparse matrix, without the copy that `abs` would make. It is 0 if empty."""
    low, high = extent(values.data if sparse.issparse(values) else np.asarray(values))
    return float(max(high, -low))


def require_scale(what: str, size: float, greatest: float, least: float | None = None) -> None:
    """`size` must be 0, or from `least` (by default, 1 / `greatest`) to `greatest`."""
    least = 1 / greatest if least is None else least
    if size > greatest or 0 < size < least:
        raise ValueError(
            f"{what} is on a scale of {size:.0e}, too {'large' if size > 1 else 'small'} for this "
            f"model's arithmetic. Rescale it to between {least:g} and {greatest:g}."
        )


def require_column_scales(x: np.ndarray, names: pd.Index | list[str]) -> None:
    # Reading column by column is slow, so a few rows and the largest value clear most of them.
    may_be_tiny = np.abs(x[:: len(x) // 100 + 1]).max(axis=0) < 1 / LARGEST_COLUMN
    may_be_huge = largest_magnitude(x.ravel("K")) > LARGEST_COLUMN
    for column in (may_be_tiny | may_be_huge).nonzero()[0]:
        size = np.abs(x[:, column]).max()
        require_scale(f"The column {listing([names[column]])}", size, LARGEST_COLUMN)
