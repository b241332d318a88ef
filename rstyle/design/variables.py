"""What a fit learns about each variable, and how new values are held to it."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from pandas.arrays import BooleanArray

from rstyle.base.contrasts import Contrasts
from rstyle.base.factors import used_levels, with_known_levels
from rstyle.base.matrices.named import NamedMatrix
from rstyle.base.matrices.storage import Matrix, as_csc
from rstyle.base.naref import has_reference_level
from rstyle.base.vectors import as_factor, as_numbers, has_names
from rstyle.design.contrasts import LOGICAL_LEVELS, usable_contrasts
from rstyle.design.functions import Value
from rstyle.design.matching import column_order
from rstyle.design.syntax import Node


@dataclass(slots=True, eq=False)
class Variable:
    """`kind` is "numeric", "logical", "factor" or "matrix"."""

    label: str
    node: Node
    kind: str
    # A factor's levels, or a matrix's column names.
    levels: pd.Index | None = None
    ordered: bool = False
    # Levels that are coded as a missing value is: the one that `naref` added, and with that coding,
    # those that the factor declared but no fitted row had.
    blank_levels: Iterable[Any] = ()
    # Whether the first level is the one that `naref` added, which a missing value then gets.
    starts_with_missing: bool = False
    contrasts: Contrasts | None = None

    @classmethod
    def describe(cls, label: str, node: Node, value: Value, coding: str) -> "Variable":
        if isinstance(value, np.ndarray):
            return cls(label, node, "numeric")
        if isinstance(value, NamedMatrix):
            return cls(label, node, "matrix", value.columns)
        if isinstance(value, BooleanArray):
            return cls(label, node, "logical", LOGICAL_LEVELS)
        declared = value.categories
        levels = declared if coding in ("declared", "variables") else used_levels(value).categories
        if coding != "naref":
            variable = cls(label, node, "factor", levels, bool(value.ordered))
            variable.starts_with_missing = has_reference_level(value) and declared[0] in levels
            if coding != "variables":
                variable.contrasts = usable_contrasts(value, label, levels)
            return variable
        if node.kind == "call" and node.text == "C":
            raise ValueError(f"This model gives each level a column, so it cannot use {label}.")
        if has_reference_level(value):
            levels = levels[levels != declared[0]]
        return cls(label, node, "factor", levels, blank_levels=declared[~declared.isin(levels)])

    def encode(self, value: Value) -> Matrix:
        """Floats with NaN for missing; or, for a factor or logical, codes with −1 for missing."""
        if self.kind == "numeric" and isinstance(value, np.ndarray):
            return np.asarray(value, float)
        name = f"Column {self.label!r}"
        if self.kind == "matrix":
            return self._encode_matrix(value)
        if self.kind == "numeric":
            return as_numbers(name, value)
        assert self.levels is not None
        if self.kind == "logical" and not isinstance(value, pd.Categorical):
            numbers = as_numbers(name, value)
            if np.any((numbers != 0) & (numbers != 1) & ~np.isnan(numbers)):
                raise TypeError(f"{name} was True/False in the fit, but now has other numbers.")
            return np.nan_to_num(numbers, nan=-1).astype(np.intp)
        found = as_factor(name, value)
        if found.categories is not self.levels and not found.categories.equals(self.levels):
            found = with_known_levels(name, found, self.levels, blank=self.blank_levels)
        return np.maximum(found.codes, 0) if self.starts_with_missing else found.codes

    def _encode_matrix(self, value: Value) -> Matrix:
        assert self.levels is not None
        if not isinstance(value, NamedMatrix):
            value = NamedMatrix(as_numbers(self.label, value)[:, None])
        values = as_csc(value.values) if value.is_sparse else value.values.astype(float, copy=False)
        order = column_order(self.label, value.columns, self.levels, has_names(self.levels))
        return values if order is None else values[:, order]

    def matrix_suffixes(self) -> list[str]:
        assert self.levels is not None
        if len(self.levels) == 1:
            return [""]
        names = self.levels if has_names(self.levels) else range(1, len(self.levels) + 1)
        return [str(name) for name in names]
