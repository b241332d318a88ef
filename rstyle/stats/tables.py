"""R's `table`."""

import math
from typing import Any

import numpy as np
import pandas as pd

from rstyle.base.arguments import choice
from rstyle.base.memory import require_memory
from rstyle.base.vectors import as_factor, to_pandas


class CountTable(pd.DataFrame):
    """A table of two or more factors, which `plot` draws as a mosaic and not as two columns."""


def table(*vectors: Any, useNA: str = "no", **named_vectors: Any) -> pd.Series | pd.DataFrame:
    """Counts of each level, or of each combination. Levels that never occur count 0.

    One vector gives a Series, and more give a data frame with the last one across the top.

    Args:
        *vectors: Vectors of one length, matched by position, or a data frame of them.
        useNA: Whether missing values get a count: "no", "ifany" or "always".
        **named_vectors: Vectors with a name for their axis.

    Example:
        >>> from rstyle import *
        >>> credit = data("credit")
        >>> table(credit.Default, credit.rent)
        rent     FALSE  TRUE
        Default
        0          591   109
        1          230    70
    """
    choice("useNA", useNA, ("no", "ifany", "always"))
    given: list[tuple[Any, Any]] = []
    for vector in map(to_pandas, vectors):
        is_frame = isinstance(vector, pd.DataFrame)
        given += vector.items() if is_frame else [(getattr(vector, "name", None), vector)]
    given += named_vectors.items()
    factors = [as_factor(f"{name or 'Each argument'}", vector) for name, vector in given]
    if len({len(each) for each in factors}) != 1:
        raise ValueError(f"table needs vectors of one length, not {[len(f) for f in factors]}.")
    axes, codes = [], []
    for (name, _), each in zip(given, factors, strict=True):
        counts_missing = useNA == "always" or (useNA == "ifany" and each.isna().any())
        labels = pd.Index([*each.categories, "<NA>"]) if counts_missing else each.categories
        axes.append(labels.rename(name))
        own = each.codes.astype(np.intp)
        codes.append(own % len(labels) if counts_missing else own)
    shape = [len(axis) for axis in axes]
    size = " × ".join(f"{length:,}" for length in shape)
    require_memory(8 * math.prod(shape), f"A {size} table", "Group the values with cut().")
    complete = np.min(codes, axis=0) >= 0
    cells = np.ravel_multi_index([own[complete] for own in codes], np.maximum(shape, 1))
    counts = np.bincount(cells, minlength=math.prod(shape))
    if len(axes) == 1:
        return pd.Series(counts, axes[0], name="count")
    rows = axes[0] if len(axes) == 2 else pd.MultiIndex.from_product(axes[:-1])
    return CountTable(counts.reshape(len(rows), shape[-1]), rows, axes[-1])
