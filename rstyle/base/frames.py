"""R's operations on whole tables. Rows are always matched by position."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from rstyle.base.arguments import checked, flag, number
from rstyle.base.named_matrix import NamedMatrix, has_names
from rstyle.base.positions import resolve_positions
from rstyle.base.vectors import as_numbers, as_vector, column_values, to_pandas

REFERENCE_LEVELS = ("missing", "<missing>")
# The name of the levels' index, which tells naref's "missing" from a real level of that name.
NAREF_MARK = "naref"
# Fewer cells than this are copied sooner than pandas can select them.
WORTH_A_VIEW = 50_000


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


def is_numeric_frame(frame: pd.DataFrame, kinds: str = "fiu") -> bool:
    """Whether every column has a plain numpy dtype of one of these `kinds`."""
    dtypes = frame.dtypes.tolist()
    if not all(issubclass(kind, np.dtype) for kind in set(map(type, dtypes))):
        return False
    return all(dtype.kind in kinds for dtype in set(dtypes))


def numeric_columns(frame: pd.DataFrame, positions: Any = None) -> np.ndarray:
    """The columns at `positions` (by default, all) as a float64 matrix, which may share memory.

    Text and factors are refused by name.
    """
    chosen = range(frame.shape[1]) if positions is None else positions
    if not len(chosen):
        return np.empty((len(frame), 0))
    if (positions is None or len(frame) * len(chosen) > WORTH_A_VIEW) and _is_block(frame, chosen):
        block = frame if positions is None else frame.iloc[:, positions]
        if is_numeric_frame(block, "fiub"):
            return block.to_numpy(dtype=float)
    columns = [column_values(frame, position) for position in chosen]
    for place, column in enumerate(columns):
        if type(column) is not np.ndarray or column.dtype.kind not in "fiub":
            columns[place] = as_numbers(f"Column {frame.columns[chosen[place]]!r}", column)
    return np.concatenate(columns, dtype=float).reshape(len(columns), len(frame)).T


def _is_block(frame: pd.DataFrame, positions: Any) -> bool:
    """Whether these columns seem to be stored together. Otherwise pandas is slow to join them."""
    first, last = (getattr(column_values(frame, positions[end]), "base", None) for end in (0, -1))
    return first is not None and first is last


def has_reference_level(x: pd.Categorical) -> bool:
    """Whether `naref` has been applied to `x`."""
    return x.categories.name == NAREF_MARK and any(x.categories[:1].isin(REFERENCE_LEVELS))


@checked
def naref(x: Any, impute: bool = False, pzero: float = 0.5) -> Any:
    """Give every factor or text column "missing" as its first level.

    Each real level then gets a column of its own in a model matrix, and a missing value is a row
    of zeros. If "missing" is already a real level, the new one is "<missing>".

    Args:
        x: A data frame, or one column.
        impute: Also replace a numeric column `a` that has missing values by `a.x` and `a.miss`.
        pzero: The fill is 0 if more than this share of the known values is 0, else their mean.

    Example:
        >>> from rstyle import *
        >>> levels(naref(data("credit")).history)
        ['missing', 'good', 'poor', 'terrible']
    """
    impute, pzero = flag("impute", impute), number("pzero", pzero, 0, 1)
    x = to_pandas(x)
    if not isinstance(x, pd.DataFrame):
        recoded = _with_reference("x", x)
        if isinstance(x, pd.Series):
            return pd.Series(recoded, x.index, name=x.name)
        return recoded
    names, columns = [], []
    for name, column in x.items():
        if impute and column.dtype.kind in "fiu" and column.isna().any():
            names += [f"{name}.x", f"{name}.miss"]
            columns += _imputed(name, column, pzero)
        else:
            names.append(name)
            columns.append(pd.Series(_with_reference(f"Column {name!r}", column)).array)
    return pd.DataFrame(dict(enumerate(columns)), x.index).set_axis(names, axis=1)


def _with_reference(name: str, column: Any) -> Any:
    vector = as_vector(name, column)
    if not isinstance(vector, pd.Categorical):
        return column
    if has_reference_level(vector):
        return vector.fillna(vector.categories[0])
    reference = REFERENCE_LEVELS[REFERENCE_LEVELS[0] in vector.categories]
    codes = vector.codes.astype(np.intp) + 1
    return pd.Categorical.from_codes(
        codes, pd.Index([reference, *vector.categories], name=NAREF_MARK)
    )


def _imputed(name: Any, column: pd.Series, pzero: float) -> list[np.ndarray]:
    values = as_numbers(f"Column {name!r}", column)
    missing = np.isnan(values)
    known = values[~missing]
    fill = 0.0 if known.size == 0 or np.mean(known == 0) > pzero else known.mean()
    return [np.where(missing, fill, values), missing.astype(float)]
