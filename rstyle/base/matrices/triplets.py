"""A sparse matrix from the row, the column and the value of each entry."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from rstyle.base.arguments import checked, whole
from rstyle.base.errors import counted, warn
from rstyle.base.matrices.named import NamedMatrix
from rstyle.base.memory import require_memory
from rstyle.base.positions import PositionError
from rstyle.base.vectors import as_numbers, as_vector, require_same_order


@checked
def sparseMatrix(
    i: Any, j: Any, x: Any = None, dims: Any = None, dimnames: Any = None
) -> NamedMatrix:
    """A sparse NamedMatrix with `x[k]` in row `i[k]` and column `j[k]`. Repeats are added up.

    Args:
        i: The rows, as positions from 0. A factor or text gives a named row for each level.
        j: The columns, likewise.
        x: The values, or one for all. With none, each entry is 1, even if it is repeated.
        dims: The numbers of rows and columns. By default, as many as the names or positions need.
        dimnames: The names of the rows and of the columns, as a pair or a dict. One may be None.

    Example:
        >>> from rstyle import *
        >>> visits = sparseMatrix([0, 1, 1], ["news", "mail", "news"], [2, 5, 1])
        >>> colSums(visits).to_dict()
        {'mail': 5.0, 'news': 3.0}
    """
    require_same_order({"i": i, "j": j, "x": x})
    sizes, names = _pair("dims", dims), _pair("dimnames", dimnames)
    rows, height, index = _axis("i", i, sizes[0], names[0], "row")
    columns, width, labels = _axis("j", j, sizes[1], names[1], "column")
    values = as_numbers("x", x if np.ndim(x) else np.full(len(rows), 1 if x is None else x))
    if not len(rows) == len(columns) == len(values):
        raise ValueError(
            f"i, j and x must have one length, not {len(rows)}, {len(columns)} and {len(values)}."
        )
    is_open = dims is None and (index is None or labels is None)
    if (
        is_open
        and len(rows)
        and all(own is not None or at.min() > 0 for at, own in [(rows, index), (columns, labels)])
    ):
        warn(
            "Positions count from 0, and none is 0, so the first row or column is empty. "
            "For R's positions, subtract 1. If it is meant, pass dims=."
        )
    require_memory(
        8 * (height + width), f"A sparse {height:,} × {width:,} matrix", "For ids, pass factor(id)."
    )
    matrix = sparse.csc_array((values, (rows, columns)), shape=(height, width))
    if x is None:
        matrix.data[:] = 1
    matrix.eliminate_zeros()
    return NamedMatrix(matrix, labels, index)


def _pair(name: str, given: Any) -> list[Any]:
    given = [None, None] if given is None else given
    pair = list(given.values()) if isinstance(given, Mapping) else given
    if np.isscalar(pair) or len(pair) != 2:
        raise ValueError(f"{name} must be a pair: one for the rows, and one for the columns.")
    return list(pair)


def _axis(name: str, given: Any, size: Any, labels: Any, unit: str) -> tuple[np.ndarray, int, Any]:
    """The positions along one axis, its length, and its names."""
    vector = as_vector(name, given if np.ndim(given) else [given])
    if isinstance(vector, pd.Categorical):
        labels = vector.categories if labels is None else pd.Index(labels)
        places = labels.get_indexer(vector.categories)
        if (vector.codes < 0).any() or (places[vector.codes] < 0).any():
            raise ValueError(f"{name} has values that are missing, or that dimnames lacks.")
        vector = places[vector.codes]
    if (
        not isinstance(vector, np.ndarray)
        or not (np.isfinite(vector) & (vector >= 0) & (vector == np.floor(vector))).all()
    ):
        raise ValueError(
            f"{name} must be whole numbers from 0, a factor or text, with none missing."
        )
    needed = int(vector.max()) + 1 if len(vector) else 0
    size = whole("dims", size) if size is not None else needed if labels is None else len(labels)
    if needed > size:
        raise PositionError(
            f"{name} has position {needed - 1}, for {counted(size, unit)} counted from 0."
            + f" R counts from 1: pass {name} - 1." * (needed == size + 1)
        )
    return vector.astype(np.int32 if size < 2**31 else np.int64), size, labels
