"""R's `table`."""

import math
from typing import Any

import numpy as np
import pandas as pd

from rstyle.base.arguments import choice
from rstyle.base.memory import require_memory
from rstyle.base.printing import padded, side_by_side
from rstyle.base.results import LINE_WIDTH
from rstyle.base.text import level_text
from rstyle.base.vectors import as_factor, to_pandas

MAX_PRINTED_CELLS = 1000


class CountTable(pd.DataFrame):
    """A table of two or more factors, which `plot` draws as a mosaic and not as two columns."""

    def __repr__(self) -> str:
        """R's layout. In pandas', the columns' name seems to head the rows."""
        if self.index.nlevels > 1 or not 0 < self.size <= MAX_PRINTED_CELLS:
            return super().__repr__()
        name, labels = _name(self.index), list(map(level_text, self.index))
        margin = padded([name, *(f"  {label}" for label in padded(labels, str.ljust))])
        margin[0] = name.ljust(len(margin[0]))
        cells = (padded(list(map(level_text, [level, *own]))) for level, own in self.items())
        lines = side_by_side([margin, *cells])
        if len(lines[0]) > LINE_WIDTH:
            return super().__repr__()
        return "\n".join(filter(str.strip, [" " * len(margin[0]) + _name(self.columns), *lines]))

    def _repr_html_(self) -> str | None:
        """With the columns' name above them."""
        if self.columns.name is None:
            return pd.DataFrame(self)._repr_html_()
        named = pd.concat({self.columns.name: self.rename_axis(columns=None)}, axis=1)
        return named._repr_html_()


def _name(axis: pd.Index) -> str:
    return "" if axis.name is None else str(axis.name)


def table(
    *vectors: Any, exclude: Any = np.nan, useNA: str | None = None, **named_vectors: Any
) -> pd.Series | pd.DataFrame:
    """Counts of each level, or of each combination. Levels that never occur count 0.

    One vector gives a Series, and more give a data frame with the last one across the top.

    Args:
        *vectors: Vectors of one length, matched by position, or a data frame of them.
        exclude: Levels to leave out. Unless NaN is among them, missing values are then counted,
            as with `exclude=None`.
        useNA: Whether missing values get a count: "no", "ifany" or "always".
        **named_vectors: Vectors with a name for their axis.

    Example:
        >>> from rstyle import *
        >>> credit = data("credit")
        >>> table(credit.Default, credit.rent)
               rent
        Default FALSE TRUE
              0   591  109
              1   230   70
    """
    excluded = [] if exclude is None else np.array(exclude, dtype=object).ravel().tolist()
    default = "no" if pd.isna(excluded).any() else "ifany"
    useNA = choice("useNA", default if useNA is None else useNA, ("no", "ifany", "always"))
    left_out = list(map(level_text, excluded))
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
        is_kept = np.array([level_text(label) not in left_out for label in labels], dtype=bool)
        axes.append(labels[is_kept].rename(name))
        places = np.where(is_kept, np.cumsum(is_kept) - 1, -1)
        # Missing values have the code −1, which reads the last place.
        codes.append((places if counts_missing else np.append(places, -1))[each.codes])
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
