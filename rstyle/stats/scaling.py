"""R's `scale`."""

from typing import Any, ClassVar

import numpy as np
import pandas as pd
from scipy import sparse

from rstyle.base.arguments import checked
from rstyle.base.errors import listing
from rstyle.base.frames import numeric_columns
from rstyle.base.matrices.named import NamedMatrix
from rstyle.base.matrices.storage import as_dense
from rstyle.base.subclasses import MarkedArray
from rstyle.base.vectors import as_numbers, has_names, to_pandas

KEPT = ["scaled_center", "scaled_scale"]


class ScaledFrame(pd.DataFrame):
    _metadata: ClassVar[list[str]] = KEPT


class ScaledSeries(pd.Series):
    _metadata: ClassVar[list[str]] = [*pd.Series._metadata, *KEPT]


@checked
def scale(x: Any, center: Any = True, scale: Any = True) -> Any:
    """Centre each column, and divide it by its standard deviation (with n − 1).

    The result has the type of `x`, and the fields `scaled_center` and `scaled_scale`, which put
    new data on the same scale. Missing values are skipped. A constant column becomes 0, not NaN.

    Args:
        x: A numeric data frame, matrix or vector.
        center: True for the means, False for none, or a value per column.
        scale: True for the root mean square after centring, False for none, or a value per column.

    Example:
        >>> from rstyle import *
        >>> glass = data("fgl").drop(columns="type")
        >>> x = scale(glass[:200])
        >>> new = scale(glass[200:], center=x.scaled_center, scale=x.scaled_scale)
    """
    x = to_pandas(x)
    is_vector = np.ndim(x) == 1
    columns = x.columns if isinstance(x, pd.DataFrame | NamedMatrix) else None
    if isinstance(x, pd.DataFrame):
        values = numeric_columns(x)
    elif is_vector:
        values = as_numbers("x", x)[:, None]
    else:
        values = as_dense(NamedMatrix(x).values, "Penalised models standardise for you.")
    scaled, centers, scales = scale_columns(
        values.astype(float, copy=False), center, scale, columns
    )
    result: Any
    if isinstance(x, pd.DataFrame):
        result = ScaledFrame(scaled, x.index, columns)
    elif isinstance(x, pd.Series):
        result = ScaledSeries(scaled[:, 0], x.index, name=x.name)
    elif isinstance(x, NamedMatrix):
        stays_sparse = x.is_sparse and not centers.any()
        result = NamedMatrix(sparse.csc_array(scaled) if stays_sparse else scaled, columns, x.index)
    else:
        result = (scaled[:, 0] if is_vector else scaled).view(MarkedArray)
    for field, kept in zip(KEPT, (centers, scales), strict=True):
        labelled = kept if columns is None else pd.Series(kept, columns)
        setattr(result, field, float(kept[0]) if is_vector else labelled)
    return result


def scale_columns(
    values: np.ndarray, center: Any, scale: Any, columns: pd.Index | None = None
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The scaled matrix, its centres and its scales."""
    if (infinite := np.isinf(values).any(axis=0)).any():
        names = np.flatnonzero(infinite) if columns is None else columns[infinite]
        raise ValueError(f"Cannot scale column {listing(names)}: it has infinite values.")
    known = np.count_nonzero(~np.isnan(values), axis=0)
    width = values.shape[1]
    if isinstance(center, bool | np.bool_):
        centers = np.zeros(width)
        # The second pass removes rounding, so that a constant column becomes exactly 0.
        for _ in range(2 if center else 0):
            centers += np.nansum(values - centers, axis=0) / np.maximum(known, 1)
    else:
        centers = _per_column("center", center, width, columns)
    centered = values - centers
    if isinstance(scale, bool | np.bool_):
        spread = np.sqrt(np.nansum(centered**2, axis=0) / np.maximum(known - 1, 1))
        scales = np.where((spread > 0) & scale, spread, 1.0)
    else:
        scales = _per_column("scale", scale, width, columns)
        if not scales.all():
            raise ValueError("scale must not contain 0.")
    centered /= scales
    return centered, centers, scales


def _per_column(name: str, given: Any, width: int, columns: pd.Index | None) -> np.ndarray:
    labels = given.index if isinstance(given, pd.Series) else None
    if columns is not None and labels is not None and has_names(labels) and has_names(columns):
        if absent := list(columns.difference(labels, sort=False)):
            raise ValueError(f"{name} has no value for {listing(absent)}.")
        given = given if labels.equals(columns) else given[columns]
    values = as_numbers(name, np.atleast_1d(given))
    if len(values) != width or not np.isfinite(values).all():
        raise ValueError(f"{name} must be True, False, or {width} finite numbers, one per column.")
    return values
