"""Reading a number for each class, or a class-by-class table: by label, or else by position."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from rstyle.base.errors import listing, suggestion
from rstyle.base.factors import match_levels
from rstyle.base.matrices.named import as_pandas
from rstyle.base.text import level_text
from rstyle.base.vectors import has_names, to_pandas


def match_classes(values: Any, levels: Any) -> np.ndarray:
    """The position of each value among `levels`, or −1. True and 1 are the same class."""
    found = match_levels(values, levels)
    if np.all(found < 0):
        found = match_levels(map(_zero_one, values), list(map(_zero_one, levels)))
    return found


def _zero_one(level: Any) -> Any:
    return {"FALSE": 0, "TRUE": 1}.get(level_text(level).upper(), level)


def names_classes(labels: Any, levels: Any, needed: Any) -> bool:
    """Whether each of `labels` is one of `levels`, and each of `needed` is among them."""
    return bool(
        np.all(match_classes(labels, levels) >= 0) and np.all(match_classes(needed, labels) >= 0)
    )


def one_each(name: str, given: Any, labels: Any, unit: str, fill: float | None = None) -> Any:
    """A finite number for each of `labels`. If they are named, `fill` is for those left out."""
    labels = pd.Index(labels)
    names, values = _named_numbers(name, given, labels, labels)
    needed = labels if fill is None else labels[:0]
    return np.append(values, fill or 0)[_positions(name, names, len(values), labels, needed, unit)]


def per_class(name: str, given: Any, levels: pd.Index, present: np.ndarray) -> np.ndarray:
    """A finite number for each of `levels[present]`. Other levels may be listed or left out."""
    needed = levels[present]
    names, values = _named_numbers(name, given, levels, needed)
    return values[_positions(name, names, len(values), levels, needed, "class")[present]]


def class_table(name: str, given: Any, levels: pd.Index, present: np.ndarray) -> np.ndarray:
    """A finite square table over `levels[present]`. An unlabelled axis follows the other one."""
    needed = levels[present]
    given = as_pandas(given)
    values = _finite_numbers(name, given)
    if values.ndim != 2 or values.shape[0] != values.shape[1]:
        raise ValueError(
            f"{name} must be a {len(needed)} × {len(needed)} matrix, with a row for each true "
            f"class and a column for each prediction, in the order {listing(needed)}."
        )
    down = across = None
    if isinstance(given, pd.DataFrame):
        down, across = (_labels(axis, levels, needed) for axis in given.axes)
    rows, columns = (
        _positions(name, other if own is None else own, len(values), levels, needed, "class", True)
        for own, other in [(down, across), (across, down)]
    )
    return values[np.ix_(rows[present], columns[present])]


def _labels(axis: pd.Index, levels: pd.Index, needed: pd.Index) -> pd.Index | None:
    """None for the 0, 1, 2, … that pandas makes up, unless those are the classes."""
    return axis if has_names(axis) or names_classes(axis, levels, needed) else None


def _named_numbers(
    name: str, given: Any, levels: pd.Index, needed: pd.Index
) -> tuple[Any, np.ndarray]:
    """The labels, if there are any, and the values."""
    names, given = None, to_pandas(given)
    if isinstance(given, Mapping):
        names, given = list(given), list(given.values())
    elif isinstance(given, pd.Series):
        names = _labels(given.index, levels, needed)
    values = np.atleast_1d(_finite_numbers(name, given))
    if values.ndim != 1:
        raise ValueError(f"{name} must be a list, a dict or a Series, not a table.")
    return names, values


def _finite_numbers(name: str, given: Any) -> np.ndarray:
    try:
        values = np.array(given, dtype=float)
    except (TypeError, ValueError):
        raise ValueError(f"{name} must be numbers, with none missing.") from None
    if not np.isfinite(values).all():
        raise ValueError(f"{name} has missing or infinite values.")
    return values


def _positions(
    name: str,
    names: Any,
    count: int,
    levels: pd.Index,
    needed: pd.Index,
    unit: str,
    is_table: bool = False,
) -> np.ndarray:
    """Where each level's value is among the `count` that were given, or −1."""
    if names is None:
        if count == len(levels):
            return np.arange(count)
        if count == len(needed) > 0:
            return match_levels(levels, needed)
        wanted = needed if len(needed) else levels
        raise ValueError(
            f"{name} must have {'a row and a column' if is_table else 'one number'} for each "
            f"{unit}: {len(wanted)} in all, for {listing(wanted)}. It has {count}."
        )
    names = pd.Index(list(names), dtype=object)
    found = match_classes(names, levels)
    if len(unknown := names[found < 0]):
        raise ValueError(
            f"{name} names {listing(unknown)}, which is not among {listing(levels)}."
            + suggestion(unknown[0], levels)
        )
    if len(repeated := names[pd.Index(found).duplicated()]):
        raise ValueError(f"{name} names {listing(repeated)} more than once.")
    positions = np.full(len(levels), -1)
    positions[found] = np.arange(count)
    if len(absent := levels[levels.isin(needed) & (positions < 0)]):
        raise ValueError(f"{name} has no value for the {unit} {listing(absent)}.")
    return positions
