"""Which rows are assessed: the same ones in every argument, less any that `na_rm` drops."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from rstyle.assess import inputs
from rstyle.base.arguments import flag
from rstyle.base.results import Result
from rstyle.base.vectors import as_vector, require_same_order


@dataclass(frozen=True, repr=False, eq=False)
class Assessment(Result):
    """`dropped_rows` has the positions of the rows that `na_rm` left out."""

    dropped_rows: np.ndarray = field(default_factory=lambda: np.empty(0, np.intp), kw_only=True)

    @property
    def dropped(self) -> int:
        """How many rows were left out for missing values."""
        return len(self.dropped_rows)


def usable_rows(given: Mapping[str, Any], na_rm: Any) -> tuple[list[Any], np.ndarray]:
    """The named arguments, without their incomplete rows if `na_rm`; and those rows' positions."""
    require_same_order({name: inputs.unwrapped(value) for name, value in given.items()})
    if not flag("na_rm", na_rm):
        return list(given.values()), np.empty(0, np.intp)
    values = {name: _indexable(name, value) for name, value in given.items()}
    first, *others = values
    for name in others:
        inputs.require_same_rows((first, name), values[first], values[name])
    gaps = [np.asarray(pd.isna(value)) for value in values.values()]
    missing = np.column_stack(gaps).any(axis=1)
    if missing.size and missing.all():
        raise ValueError(f"Every row has a missing value in {' or '.join(values)}.")
    return [value[~missing] for value in values.values()], np.flatnonzero(missing)


def _indexable(name: str, value: Any) -> Any:
    """`value` in a form that takes a mask and keeps what it knows of its classes."""
    inputs.refuse_fit(name, value)
    value = value if isinstance(value, pd.Categorical) else inputs.unwrapped(value)
    if isinstance(value, np.ma.MaskedArray | list | tuple) and np.ndim(value) == 1:
        return as_vector(name, value)
    return value if np.ndim(value) and hasattr(value, "shape") else np.atleast_1d(value)
