"""Which rows a fit uses: those of the subset, less those with a missing value."""

from collections.abc import Mapping
from functools import reduce
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from rstyle.base.errors import listing
from rstyle.base.matrices.named import NamedMatrix
from rstyle.design.functions import Value
from rstyle.design.sources import columns_where, is_finite, nan_rows, refuse_infinite


class Padding(NamedTuple):
    """The labels of the rows before incomplete ones were dropped, and where the others are."""

    labels: pd.Index
    complete: np.ndarray


class Selection:
    """Starts with the `chosen` positions (None for all) among the rows that `index` labels."""

    def __init__(self, index: pd.Index, chosen: np.ndarray | None) -> None:
        self.index, self.kept = index, chosen
        self.dropped = 0
        self.padding: Padding | None = None
        if self.count == 0:
            cause = "subset chose none" if len(index) else "the data is empty"
            raise ValueError(f"There are no rows to fit: {cause}.")

    @property
    def count(self) -> int:
        return len(self.index if self.kept is None else self.kept)

    def take(self, value: Any) -> Any:
        return value if value is None or self.kept is None else value[self.kept]

    def drop(self, culprits: Mapping[str, np.ndarray], na_action: str | None) -> None:
        """Leave out the rows that any of these masks marks, as `na_action` says."""
        if not culprits:
            return
        incomplete = reduce(np.logical_or, culprits.values())
        worst = listing(sorted(culprits, key=lambda label: (-culprits[label].sum(), label)))
        if na_action == "fail":
            raise ValueError(
                f"There are missing values in {worst} ({incomplete.sum():,} of "
                f'{self.count:,} rows), and na_action is "fail".'
            )
        if incomplete.all():
            raise ValueError(f"There are no rows to fit: each has a missing value, in {worst}.")
        complete = np.flatnonzero(~incomplete)
        if na_action == "exclude":
            self.padding = Padding(self.take(self.index), complete)
        self.dropped = self.count - len(complete)
        self.kept = complete if self.kept is None else self.kept[complete]

    def missing(self, values: Mapping[str, Value]) -> dict[str, np.ndarray]:
        """For each value that is missing in some of these rows, a mask of them."""
        masks = {
            label: self.take(_missing(value))
            for label, value in values.items()
            if not _is_complete(value)
        }
        return {label: mask for label, mask in masks.items() if mask.any()}

    def missing_columns(self, x: NamedMatrix, names: pd.Index) -> dict[str, np.ndarray]:
        """As `missing`, for the columns of a matrix. They share one mask."""
        if not (masks := self.missing({"x": x})):
            return {}
        return dict.fromkeys(columns_where(np.isnan, self.take(x.values), names), masks["x"])


def require_finite(name: str, values: Mapping[str, Value]) -> None:
    for label, value in values.items():
        if isinstance(value, np.ndarray | NamedMatrix):
            refuse_infinite(name, getattr(value, "values", value), [label])


def _is_complete(value: Value) -> bool:
    if isinstance(value, np.ndarray):
        return is_finite(value)
    return is_finite(value.values) if isinstance(value, NamedMatrix) else not value.isna().any()


def _missing(value: Value) -> np.ndarray:
    return nan_rows(value.values) if isinstance(value, NamedMatrix) else pd.isna(value)
