"""gamlr's `naref`: a level for missing values, and fills for missing numbers."""

from collections.abc import Collection, Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from rstyle.base.arguments import checked, flag, number
from rstyle.base.factors import with_known_levels
from rstyle.base.vectors import as_factor, as_frame, as_numbers, as_vector, to_pandas

REFERENCE_LEVELS = ("missing", "<missing>")
# The name of the levels' index, which tells naref's "missing" from a real level of that name.
NAREF_MARK = "naref"


def has_reference_level(x: pd.Categorical) -> bool:
    """Whether `naref` has been applied to `x`."""
    return x.categories.name == NAREF_MARK and any(x.categories[:1].isin(REFERENCE_LEVELS))


@checked
def naref(x: Any, impute: bool = False, pzero: float = 0.5, like: Any = None) -> Any:
    """Give every factor or text column "missing" as its first level.

    Each real level then gets a column of its own in a model matrix, and a missing value is a row
    of zeros. If "missing" is already a real level, the new one is "<missing>".

    Args:
        x: A data frame, or one column.
        impute: Also replace a numeric column `a` that has missing values by `a.x` and `a.miss`.
        pzero: The fill is 0 if more than this share of the known values is 0, else their mean.
        like: The training frame, before or after `naref`. `x` gets its columns, levels and fills.

    Example:
        >>> from rstyle import *
        >>> levels(naref(data("credit")).history)
        ['missing', 'good', 'poor', 'terrible']
    """
    impute, pzero = flag("impute", impute), number("pzero", pzero, 0, 1)
    x = to_pandas(x)
    if like is not None:
        return _like(as_frame("x", x), naref(as_frame("like", like), impute, pzero))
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
    return _filled(values, _fill(values, pzero))


def _fill(values: np.ndarray, pzero: float) -> float:
    known = values[~np.isnan(values)]
    return 0.0 if known.size == 0 or np.mean(known == 0) > pzero else known.mean()


def _filled(values: np.ndarray, fill: float) -> list[np.ndarray]:
    missing = np.isnan(values)
    return [np.where(missing, fill, values), missing.astype(float)]


def _imputed_names(frame: pd.DataFrame, labels: Iterable[Any]) -> list[str]:
    """Each `a` for which there is one `a.x` and one `a.miss`, of 0 and 1. `labels` has either."""
    parts = (each for each in labels if isinstance(each, str) and each.endswith((".x", ".miss")))
    return [
        name
        for name in dict.fromkeys(part.rpartition(".")[0] for part in parts)
        if all(getattr(frame.get(name + end), "ndim", 0) == 1 for end in (".x", ".miss"))
        and frame[f"{name}.x"].dtype.kind in "fiu"
        and frame[f"{name}.miss"].isin([0, 1]).all()
    ]


def fills_in(frame: pd.DataFrame, labels: Iterable[Any]) -> dict[str, float]:
    """What `naref` filled these columns with. It is read from the rows, so it survives any copy."""
    fills = {}
    for name in _imputed_names(frame, labels):
        values = as_numbers(name, frame[f"{name}.x"])
        used = np.unique(values[frame[f"{name}.miss"].to_numpy() == 1])
        if len(used) < 2 and not np.isnan(values).any():
            fills[name] = used[0] if len(used) else _fill(values, 0.5)
    return fills


def refilled(frame: pd.DataFrame, fills: Mapping[str, float], needed: Collection[Any]) -> Any:
    """New rows, raw or after a `naref` of their own, imputed as the training rows were."""
    raw = {
        name: frame[f"{name}.x"].mask(frame[f"{name}.miss"] == 1)
        for name in _imputed_names(frame, frame.columns.tolist())
    }
    changed = {name: raw[name] for name in raw if name in needed and name not in frame}
    for name, fill in fills.items():
        if name in raw or (name in frame and f"{name}.x" not in frame):
            values = as_numbers(f"Column {name!r}", raw[name] if name in raw else frame[name])
            changed[f"{name}.x"], changed[f"{name}.miss"] = _filled(values, fill)
    if not changed:
        return frame
    added = pd.DataFrame({name: np.asarray(each) for name, each in changed.items()}, frame.index)
    joined = pd.concat([frame.drop(columns=list(changed), errors="ignore"), added], axis=1)
    joined.attrs = frame.attrs
    return joined


def _like(x: pd.DataFrame, train: pd.DataFrame) -> pd.DataFrame:
    """Columns that `x` lacks, such as the response, are left out."""
    x = refilled(x, fills_in(train, train.columns), train.columns)
    x = x[[name for name in train.columns if name in x]].copy()
    for name in x.columns:
        if isinstance(train[name].dtype, pd.CategoricalDtype):
            levels, found = train[name].cat.categories, as_factor(f"Column {name!r}", x[name])
            own = found.categories[:1] if has_reference_level(found) else ()
            found = with_known_levels(f"Column {name!r}", found, levels, blank=own)
            x[name] = found.fillna(levels[0])
    return x
