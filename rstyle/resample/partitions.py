"""createDataPartition: a stratified split, drawn as caret draws it."""

import math
from typing import Any

import numpy as np
import pandas as pd

from rstyle.base.arguments import checked, flag, number, whole
from rstyle.base.errors import listing, warn
from rstyle.base.positions import Positions
from rstyle.base.random import stream
from rstyle.base.vectors import as_factor, as_vector


@checked
def createDataPartition(
    y: Any, times: int = 1, p: float = 0.5, list: bool = True, groups: int = 5
) -> Any:
    """The positions of training rows, from 0, with the same share of each class of `y`.

    After `set_seed` they are caret's rows, less one.

    Args:
        y: Classes, or numbers, which are grouped by their quantiles. Numbers with only two values
            are classes.
        times: How many splits.
        p: The share of each class that goes to training, rounded up to whole rows.
        list: Give a dict of "Resample1" and so on. False gives one split's positions, or a
            matrix with a column per split.
        groups: For numbers, how many quantiles bound the groups: 5 gives quartiles.

    Example:
        >>> from rstyle import *
        >>> fgl = data("fgl")
        >>> set_seed(1)
        >>> train = createDataPartition(fgl.type, p=0.8, list=False)
        >>> len(fgl.iloc[train]), len(drop_rows(fgl, train))
        (174, 40)
    """
    count, share = whole("times", times, 1), number("p", p, 0, 1, strict=True)
    as_dict = flag("list", list)
    members = _members(as_vector("y", y), whole("groups", groups, 2))
    splits = [
        np.sort(np.concatenate([_draw(rows, share) for rows in members])).view(Positions)
        for _ in range(count)
    ]
    if as_dict:
        digits = len(str(count))
        return {f"Resample{k:0{digits}}": rows for k, rows in enumerate(splits, start=1)}
    return splits[0] if count == 1 else np.column_stack(splits).view(Positions)


def _members(y: Any, groups: int) -> list[np.ndarray]:
    """The positions in each class, in the order of the levels."""
    if len(y) < 2:
        raise ValueError("y must have at least 2 values.")
    if pd.isna(y).any() or (isinstance(y, np.ndarray) and np.isinf(y).any()):
        raise ValueError("y has missing or infinite values. Leave those rows out first.")
    # caret's quantiles put 0 and 1 in one group, and so do not stratify them.
    if isinstance(y, np.ndarray) and len(np.unique(y)) > 2:
        edges = np.unique(np.quantile(y, np.linspace(0, 1, min(groups, len(y)))))
        codes = np.searchsorted(edges[1:-1], y)
    else:
        classes = as_factor("y", y)
        codes, sizes = classes.codes, classes.value_counts()
        if len(single := sizes.index[sizes == 1]):
            warn(f"The class {listing(single)} has only one case, which goes to training.")
    return np.split(np.argsort(codes, kind="stable"), np.bincount(codes).cumsum()[:-1])


def _draw(rows: np.ndarray, share: float) -> np.ndarray:
    if len(rows) < 2:  # R draws nothing for one row.
        return rows
    return rows[stream().indices(len(rows), math.ceil(len(rows) * share))]
