"""gamlr's `naref`: a level for missing values, and fills for missing numbers."""

from typing import Any

import numpy as np
import pandas as pd

from rstyle.base.arguments import checked, flag, number
from rstyle.base.vectors import as_numbers, as_vector, to_pandas

REFERENCE_LEVELS = ("missing", "<missing>")
# The name of the levels' index, which tells naref's "missing" from a real level of that name.
NAREF_MARK = "naref"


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
