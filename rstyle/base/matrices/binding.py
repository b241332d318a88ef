"""Joining tables, and leaving rows out."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from rstyle.base.arguments import checked
from rstyle.base.errors import listing
from rstyle.base.frames import numeric_columns
from rstyle.base.matrices.named import NamedMatrix
from rstyle.base.positions import resolve_positions
from rstyle.base.vectors import as_frame, as_vector, has_names, require_same_order, to_pandas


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
        **named_parts: The same, with a name for the column. A matrix keeps its own names, so R's
            `cbind(d, x)` is `cbind(d=d, x=x)`. Columns with no name get V1, V2, …

    Example:
        >>> from rstyle import *
        >>> list(cbind(one=1, x=[2, 3]).columns)
        ['one', 'x']
    """
    given = _given(parts, named_parts)
    heights = [np.shape(part)[0] for _, part in given if np.ndim(part)]
    if not given or len(set(heights)) > 1:
        raise ValueError(f"cbind needs parts with the same number of rows, not {heights}.")
    labelled = [p.index.to_series() if isinstance(p, NamedMatrix) else p for _, p in given]
    require_same_order({given[k][0] or f"part{k + 1}": part for k, part in enumerate(labelled)})
    height = heights[0] if heights else 1
    blocks = [_block(part, height) for _, part in given]
    index = next((block.index for block in blocks if has_names(block.index)), blocks[0].index)
    is_sparse = any(map(_is_sparse, blocks))
    is_frame = not is_sparse and any(_needs_frame(part) for _, part in given)
    names: list[Any] = []
    for (name, _), block in zip(given, blocks, strict=True):
        names += _column_names(name, block.columns, len(names), is_frame)
    if is_frame:
        frames = [block.to_frame() if isinstance(block, NamedMatrix) else block for block in blocks]
        joined = pd.concat([frame.set_axis(index) for frame in frames], axis=1)
        return joined.set_axis(names, axis=1)
    numbers = [b.values if isinstance(b, NamedMatrix) else numeric_columns(b) for b in blocks]
    if is_sparse:
        stacked = sparse.hstack([sparse.csc_array(block) for block in numbers], format="csc")
        return NamedMatrix(stacked, names, index)
    return NamedMatrix(np.hstack(numbers), names, index)


def rbind(*parts: Any, **named_parts: Any) -> NamedMatrix | pd.DataFrame:
    """Stack rows. Columns are matched by name where both parts have names, and else by position.

    The result is a sparse NamedMatrix if any part is sparse. Otherwise it is a data frame if any
    part is a data frame or has text, and else a dense NamedMatrix. Factors gain the later levels.

    Args:
        *parts: Matrices, data frames, single rows (vectors or dicts), or numbers to repeat.
        **named_parts: The same, with a name for a single row.

    Example:
        >>> from rstyle import *
        >>> list(rbind(low=[1, 2], high=[3, 4]).index)
        ['low', 'high']
    """
    if not (given := _given(parts, named_parts)):
        raise ValueError("rbind needs at least one part.")
    width = max((np.shape(part)[-1] for _, part in given if np.ndim(part)), default=1)
    blocks = [_rows(part, width) for _, part in given]
    columns = next((b.columns for b in blocks if has_names(b.columns)), blocks[0].columns)
    blocks = [_in_order(block, columns) for block in blocks]
    index = _row_labels([name for name, _ in given], blocks)
    is_sparse = any(map(_is_sparse, blocks))
    if not is_sparse and any(isinstance(block, pd.DataFrame) for block in blocks):
        frames = [as_frame("A part", block).set_axis(columns, axis=1) for block in blocks]
        return _stack_frames(frames).set_axis(index)
    numbers = [b.values if isinstance(b, NamedMatrix) else numeric_columns(b) for b in blocks]
    if is_sparse:
        return NamedMatrix(
            sparse.vstack(list(map(sparse.csc_array, numbers)), format="csc"), columns, index
        )
    return NamedMatrix(np.vstack(numbers), columns, index)


def _given(parts: tuple[Any, ...], named_parts: dict[str, Any]) -> list[tuple[str | None, Any]]:
    """Each part with its name. None is left out, as R's NULL is, to let a loop start with it."""
    named = [*((None, part) for part in parts), *named_parts.items()]
    return [(name, to_pandas(part)) for name, part in named if part is not None]


def _rows(part: Any, width: int) -> NamedMatrix | pd.DataFrame:
    if isinstance(part, Mapping | pd.DataFrame):
        return as_frame("A part", part)
    if np.ndim(part) == 2:
        return NamedMatrix(part)
    row = pd.Series(part if np.ndim(part) else [part] * width)
    if row.dtype.kind in "biuf":
        return NamedMatrix(np.asarray(row)[None, :], row.index)
    return pd.DataFrame([row.tolist()], columns=row.index)


def _in_order(block: NamedMatrix | pd.DataFrame, columns: pd.Index) -> NamedMatrix | pd.DataFrame:
    is_other = has_names(block.columns) and not block.columns.equals(columns)
    if is_other and len(unmatched := columns.symmetric_difference(block.columns, sort=False)):
        raise ValueError(
            f"rbind needs the same columns in each part. Only some have {listing(unmatched)}."
        )
    if block.shape[1] != len(columns):
        raise ValueError(
            f"rbind needs the same number of columns, not {len(columns)} and {block.shape[1]}."
        )
    if is_other and columns.has_duplicates:
        raise ValueError("rbind cannot match columns whose names repeat. Put them in one order.")
    return block.iloc[:, block.columns.get_indexer(columns)] if is_other else block


def _row_labels(names: list[str | None], blocks: list[Any]) -> pd.Index:
    """The parts' own labels. Rows without any are numbered by their new position."""
    labels, start = [], 0
    for name, block in zip(names, blocks, strict=True):
        own = block.index if has_names(block.index) else pd.RangeIndex(start, start + len(block))
        labels.append(pd.Index([name]) if name and len(block) == 1 else own)
        start += len(block)
    index = labels[0].append(labels[1:])
    return pd.RangeIndex(start) if index.dtype.kind == "i" and index.has_duplicates else index


def _stack_frames(frames: list[pd.DataFrame]) -> pd.DataFrame:
    stacked = pd.concat(frames, ignore_index=True)
    for j, dtype in enumerate(frames[0].dtypes):
        # pandas gives up on a factor unless every part has the same levels.
        if isinstance(dtype, pd.CategoricalDtype) and stacked.dtypes.iloc[j] != dtype:
            each = [pd.Categorical(frame.iloc[:, j]).categories for frame in frames]
            levels = each[0].append(each[1:]).unique()
            stacked.isetitem(j, pd.Categorical(stacked.iloc[:, j], levels, dtype.ordered))
    return stacked


def _is_sparse(block: NamedMatrix | pd.DataFrame) -> bool:
    return isinstance(block, NamedMatrix) and block.is_sparse


def _block(part: Any, height: int) -> NamedMatrix | pd.DataFrame:
    if isinstance(part, NamedMatrix | pd.DataFrame):
        return part
    if np.ndim(part) == 2:
        return NamedMatrix(part)
    return pd.Series(part if np.ndim(part) else [part] * height).to_frame()


def _column_names(name: str | None, own: pd.Index, before: int, is_frame: bool) -> list[Any]:
    if name is not None and len(own) == 1:
        return [name]
    if has_names(own):
        # As in R, only a data frame puts the part's name before each of its own.
        return [f"{name}.{column}" if name and is_frame else column for column in own]
    return [f"V{before + j}" if name is None else f"{name}.{j}" for j in range(1, len(own) + 1)]


def _needs_frame(part: Any) -> bool:
    if isinstance(part, pd.DataFrame | str):
        return True
    return np.ndim(part) == 1 and isinstance(as_vector("A column", part), pd.Categorical)
