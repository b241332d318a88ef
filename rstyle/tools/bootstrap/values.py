"""Reading what a statistic returns, so that each of its values keeps its own column."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from rstyle.base.errors import counted, listing, warn
from rstyle.base.matrices.named import as_pandas


class Values(NamedTuple):
    numbers: np.ndarray
    names: list[Any] | None


def read_values(result: Any) -> Values:
    """Numbers as one vector. A matrix goes column by column, and a list is joined, as by R's c."""
    if isinstance(result, float):  # The commonest answer, and one that is often quick to compute.
        return Values(np.array([result]), None)
    if isinstance(result, pd.Series) and result.dtype == float:  # As coefficients are.
        return Values(result.to_numpy(copy=True), result.index.tolist())
    result = as_pandas(result)
    if isinstance(result, Mapping):
        result = pd.Series(result)
    if isinstance(result, list | tuple) and result:
        return _joined(list(map(read_values, result)))
    names = result.index.tolist() if isinstance(result, pd.Series) else None
    if isinstance(result, pd.DataFrame):
        names = [(row, column) for column in result.columns for row in result.index]
    array = np.asarray(result)
    try:
        if result is None or array.dtype.kind not in "biufO":
            raise TypeError
        return Values(np.where(pd.isna(array), np.nan, array).astype(float).ravel("F"), names)
    except (TypeError, ValueError):
        raise TypeError(
            f"statistic must return numbers, such as coef(fit), not a {type(result).__name__}."
        ) from None


def _joined(parts: list[Values]) -> Values:
    numbers = np.concatenate([part.numbers for part in parts])
    if all(part.names is None for part in parts):
        return Values(numbers, None)
    return Values(numbers, [name for part in parts for name in part.names or [""] * part[0].size])


def as_columns(original: Values, results: Sequence[Values]) -> np.ndarray:
    """Results × the original's values. A result with other values is missing as a whole.

    Matching the names that remain would not do: when a resample lacks a factor's first level,
    the other levels' coefficients keep their names and change their meaning.
    """
    table = np.full((len(results), len(original.numbers)), np.nan)
    unlike = []
    for row, result in zip(table, results, strict=True):
        if (order := _order(original, result)) is None:
            unlike.append(result)
        else:
            row[:] = result.numbers[order]
    if unlike and len(unlike) == len(results):
        raise ValueError(
            f"In every replicate, the statistic's values differ from the original's: "
            f"{_difference(original, unlike[0])}. To match by position, return an array."
        )
    if unlike:
        warn(
            f"In {len(unlike):,} of {len(results):,} replicates the statistic's values differ from "
            f"the original's, so those are missing: {_difference(original, unlike[0])}. If a rare "
            "level is the cause, strata= keeps it in every resample."
        )
    return table


def _order(original: Values, result: Values) -> Any:
    """Where `result` has each of the original's values, or None if it has others."""
    if len(result.numbers) != len(original.numbers):
        return None
    if original.names is None or result.names is None or result.names == original.names:
        return slice(None)
    places = {name: place for place, name in enumerate(result.names)}
    if len(places) < len(result.names) or places.keys() != set(original.names):
        return None
    return [places[name] for name in original.names]


def _difference(original: Values, result: Values) -> str:
    found = set(result.names or ())
    if found and (lacking := [name for name in original.names or () if name not in found]):
        return f"one lacks {listing(lacking)}"
    if len(result.numbers) == len(original.numbers):
        return "one repeats a name, in another order"
    return f"one has {counted(len(result.numbers), 'value')}, not {len(original.numbers):,}"
