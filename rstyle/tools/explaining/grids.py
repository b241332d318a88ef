"""The values that a partial plot gives to an input."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from rstyle.base.matrices.named import NamedMatrix
from rstyle.base.times import DAY, Clock, is_whole
from rstyle.base.vectors import as_factor, as_numbers
from rstyle.design.blueprint import Blueprint
from rstyle.tools.explaining.inputs import CodedColumns, Inputs

FACTOR_MAKERS = ("factor", "as.factor", "ordered", "as.ordered")


@dataclass(frozen=True, eq=False)
class Grid:
    """`values` go into the data, and `labels` on the axis. Levels have no `deciles`."""

    values: pd.Index
    labels: pd.Index
    deciles: pd.Index | None = None

    @property
    def has_levels(self) -> bool:
        return self.deciles is None


def grid_of(inputs: Inputs, at: int, n_pt: int | None, most: int) -> Grid:
    """Every level, or `n_pt` even steps over the range: by default one per value, up to `most`."""
    blueprint, name, column = inputs.fit.blueprint, inputs.names[at], inputs.column(at)
    if isinstance(column, NamedMatrix):
        raise ValueError(
            f"{name} is a matrix. To vary one of its columns, fit the model to x and y."
        )
    if not isinstance(inputs, CodedColumns):
        if (levels := _levels(blueprint, name, column)) is not None:
            return Grid(levels, _as_levels(levels, name))
        clock = blueprint.memory.clocks.get(name)
        numbers = as_numbers(name, column) if clock is None else clock.count(column)
        steps, labels, deciles = _steps(numbers, name, clock, n_pt, most)
        return Grid(steps if clock is None else labels, labels, deciles)
    if (factor := blueprint.factors.get(at)) is not None and blueprint.coding == "variables":
        labels = _as_levels(factor.levels, name)
        return Grid(pd.RangeIndex(len(labels)), labels)
    return Grid(*_steps(column.to_numpy(), name, blueprint.clocks.get(at), n_pt, most))


def _steps(
    numbers: np.ndarray, name: str, clock: Clock | None, n_pt: int | None, most: int
) -> tuple[pd.Index, pd.Index, pd.Index]:
    """The steps as numbers, and they and the deciles as the numbers or dates that they mean."""
    if not len(numbers := numbers[~np.isnan(numbers)]):
        raise ValueError(f"{name} is missing in every row of pred_data.")
    steps = np.linspace(numbers.min(), numbers.max(), n_pt or min(len(np.unique(numbers)), most))
    if clock is not None and clock.unit == DAY and is_whole(numbers):
        steps = np.unique(steps.round())
    deciles = np.quantile(numbers, np.arange(1, 10) / 10)
    read = np.asarray if clock is None else clock.read
    return pd.Index(steps), pd.Index(read(steps), name=name), pd.Index(read(deciles))


def _levels(blueprint: Blueprint, name: str, column: pd.Series) -> pd.Index | None:
    """An input's levels, in the type of its column, or None unless the model takes it as levels."""
    is_factor = isinstance(column.dtype, pd.CategoricalDtype)
    for variable in blueprint.variables.values():
        node = variable.node
        if node.kind == "name" and node.text == name and variable.kind == "factor":
            assert variable.levels is not None
            levels = variable.levels[~variable.levels.isin(list(variable.blank_levels))]
            if is_factor and levels.isin(column.cat.categories).all():
                return pd.CategoricalIndex(levels, dtype=column.dtype)
            return levels
    is_made_a_factor = any(
        node.kind == "call"
        and node.text in FACTOR_MAKERS
        and any(part.kind == "name" and part.text == name for part in node.walk())
        for variable in blueprint.variables.values()
        for node in variable.node.walk()
    )
    kind = pd.api.types.infer_dtype(column)
    if kind == "boolean":
        return pd.Index([False, True])
    if is_factor:
        return pd.CategoricalIndex(column.dropna().drop_duplicates().sort_values())
    if kind == "string":
        return as_factor(name, column).categories
    return pd.Index(column.dropna().unique()).sort_values() if is_made_a_factor else None


def _as_levels(levels: Any, name: str) -> pd.Index:
    plain = pd.Index(np.asarray(levels))
    return pd.CategoricalIndex(plain, plain, name=name)
