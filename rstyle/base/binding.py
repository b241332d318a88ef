"""Joining tables, and leaving rows out."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from rstyle.base.arguments import checked
from rstyle.base.frames import numeric_columns
from rstyle.base.named_matrix import NamedMatrix, has_names
from rstyle.base.positions import resolve_positions
from rstyle.base.vectors import as_vector, to_pandas


@checked
def drop_rows(x: Any, rows: Any) -> Any:
    """`x` without some rows: R's `x[-rows, ]`, or `x[-rows]` for a vector.

    Args:
        x: A data frame, Series, factor, array, sparse matrix or NamedMatrix.
        rows: Positions (from 0), row names, or a mask. With none, all rows stay.

    Example:
        >>> from rstyle import *
        >>> drop_rows(data("fgl"), sample_int(214, 10)).shape
        (204, 10)
    """
    x = np.asarray(x) if isinstance(x, list | tuple | range) else x
    labels = x.index if isinstance(x, pd.DataFrame | pd.Series | NamedMatrix) else None
    kept = np.delete(np.arange(x.shape[0]), resolve_positions("rows", rows, x.shape[0], labels))
    if sparse.issparse(x):
        return (x if x.format in ("csr", "csc") else x.tocsr())[kept]
    return getattr(x, "iloc", x)[kept]


def cbind(*parts: Any, **named_parts: Any) -> NamedMatrix | pd.DataFrame:
    """Join columns side by side, by position.

    The result is a sparse NamedMatrix if any part is sparse. Otherwise it is a data frame if any
    part is a data frame, text or a factor, and else a dense NamedMatrix.

    Args:
        *parts: Matrices, data frames, vectors, or numbers to repeat.
        **named_parts: The same, with a name for the column. Columns with no name get V1, V2, …

    Example:
        >>> from rstyle import *
        >>> list(cbind(one=1, x=[2, 3]).columns)
        ['one', 'x']
    """
    given: list[tuple[str | None, Any]] = [(None, to_pandas(part)) for part in parts]
    given += [(name, to_pandas(part)) for name, part in named_parts.items()]
    heights = [np.shape(part)[0] for _, part in given if np.ndim(part)]
    if not given or len(set(heights)) > 1:
        raise ValueError(f"cbind needs parts with the same number of rows, not {heights}.")
    height = heights[0] if heights else 1
    blocks = [_block(part, height) for _, part in given]
    names: list[Any] = []
    for (name, _), block in zip(given, blocks, strict=True):
        names += _column_names(name, block.columns, len(names))
    index = next((block.index for block in blocks if has_names(block.index)), blocks[0].index)
    is_sparse = any(isinstance(block, NamedMatrix) and block.is_sparse for block in blocks)
    if not is_sparse and any(_needs_frame(part) for _, part in given):
        frames = [block.to_frame() if isinstance(block, NamedMatrix) else block for block in blocks]
        joined = pd.concat([frame.set_axis(index) for frame in frames], axis=1)
        return joined.set_axis(names, axis=1)
    numbers = [b.values if isinstance(b, NamedMatrix) else numeric_columns(b) for b in blocks]
    if is_sparse:
        stacked = sparse.hstack([sparse.csc_array(block) for block in numbers], format="csc")
        return NamedMatrix(stacked, names, index)
    return NamedMatrix(np.hstack(numbers), names, index)


def _block(part: Any, height: int) -> NamedMatrix | pd.DataFrame:
    if isinstance(part, NamedMatrix | pd.DataFrame):
        return part
    if np.ndim(part) == 2:
        return NamedMatrix(part)
    return pd.Series(part if np.ndim(part) else [part] * height).to_frame()


def _column_names(name: str | None, own: pd.Index, before: int) -> list[Any]:
    if name is not None and len(own) == 1:
        return [name]
    if has_names(own):
        return [column if name is None else f"{name}.{column}" for column in own]
    return [f"V{before + j}" if name is None else f"{name}.{j}" for j in range(1, len(own) + 1)]


def _needs_frame(part: Any) -> bool:
    if isinstance(part, pd.DataFrame | str):
        return True
    return np.ndim(part) == 1 and isinstance(as_vector("A column", part), pd.Categorical)
