"""Arguments with a value per row: subset, weights, offsets and fold numbers."""

from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype

from rstyle.base.matrices.named import NamedMatrix
from rstyle.base.matrices.storage import as_dense
from rstyle.base.positions import resolve_positions
from rstyle.base.vectors import as_numbers, to_pandas
from rstyle.design.evaluation import Evaluator
from rstyle.design.functions import Value
from rstyle.design.sources import Table, as_value
from rstyle.design.syntax import parse


def _evaluated(text: str, table: Table | None) -> Value:
    """Text is an R expression on the data, as the unquoted argument would be in R."""
    table = Table("data", None) if table is None else table
    if text in table:
        return as_value(f"Column {text!r}", table[text])
    return Evaluator(text, table).column(parse(text))


def per_row_value(
    name: str, given: Any, rows: int, table: Table | None, also_allowed: int | None = None
) -> Value | None:
    """The argument `name` with one entry per row. A single number is repeated."""
    if given is None:
        return None
    if isinstance(given, str):
        given = _evaluated(given, table)
    elif table is not None:
        table.require_same_order(name, given)
    value = as_value(name, np.full(rows, given) if np.ndim(given) == 0 else given)
    if isinstance(value, NamedMatrix) and value.shape[1] == 1:
        value = as_dense(value.values)[:, 0]
    if len(value) not in (rows, also_allowed):
        raise ValueError(f"{name} has {len(value)} values, but there are {rows} rows.")
    return value


def if_mask(subset: Any) -> Any:
    """`subset`, if it is a labelled mask. Positions and names do not line up with the rows."""
    is_mask = (
        isinstance(subset, pd.Series) and infer_dtype(np.asarray(subset.dropna())) == "boolean"
    )
    return subset if is_mask else None


def subset_rows(subset: Any, index: pd.Index, table: Table | None) -> np.ndarray | None:
    if subset is None:
        return None
    if table is not None:
        table.require_same_order("subset", if_mask(subset))
    chosen = _evaluated(subset, table) if isinstance(subset, str) else to_pandas(subset)
    return resolve_positions("subset", chosen, len(index), index)


def finite_numbers(name: str, value: Value) -> np.ndarray:
    is_matrix = isinstance(value, NamedMatrix)
    numbers = np.asarray(value, dtype=float) if is_matrix else as_numbers(name, value)
    if not np.isfinite(numbers).all():
        raise ValueError(
            f"{name} has missing or infinite values. Leave those rows out with subset=."
        )
    return numbers


def add_offsets(from_formula: np.ndarray | None, given: Value | None, name: str) -> Any:
    if given is None:
        return from_formula
    numbers = finite_numbers(name, given)
    return numbers if from_formula is None else (numbers.T + from_formula).T
