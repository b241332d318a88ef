"""The rows that a fit used, read back from its call."""

from typing import Any

import numpy as np
import pandas as pd

from rstyle.base.matrices.named import NamedMatrix
from rstyle.base.vectors import as_frame, rows_of
from rstyle.design.blueprint import default_names
from rstyle.design.evaluation import Evaluator
from rstyle.design.functions import Value
from rstyle.design.row_arguments import per_row_value
from rstyle.design.sources import Table, as_table_or_matrix, as_value
from rstyle.design.syntax import Node, deparse
from rstyle.fits.call import Call
from rstyle.fits.per_row import OFFSETS, WEIGHTS
from rstyle.fits.record import Record


def inputs(record: Record, call: Call) -> Any:
    """The data, with any variable of the caller's that had a value per row; or x."""
    if record.blueprint.formula is None:
        return rows_of(as_table_or_matrix("x", call.argument(call.inputs[0])), record.rows)
    table, variables = Table("data", call.argument("data")), call.variables()
    columns = {name: variables[name] for name in record.blueprint.inputs if name not in table}
    columns = rows_of(columns | table.matrices, record.rows)
    frame = (
        pd.DataFrame(index=record.index) if table.rows is None else table.frame.iloc[record.rows]
    )
    if any(np.ndim(column) == 2 for column in columns.values()):
        return dict(frame.items()) | columns
    return frame.assign(**{name: getattr(each, "array", each) for name, each in columns.items()})


def response(record: Record, call: Call) -> Value:
    if (node := record.blueprint.response) is not None:
        return _evaluated(record, call, [node])[deparse(node)]
    if (given := call.argument(call.inputs[1])) is None:
        raise TypeError("This model has no response.")
    return as_value(record.y_name, given)[record.rows]


def model_frame(record: Record, call: Call) -> pd.DataFrame:
    """A matrix, such as `poly(x, 2)`, has a column for each of its own."""
    blueprint = record.blueprint
    values: dict[str, Any] = {}
    if blueprint.response is not None or call.inputs[1] in call.arguments:
        values[record.y_name] = response(record, call)
    if blueprint.formula is None:
        x = inputs(record, call)
        values[""] = x.to_frame() if isinstance(x, NamedMatrix) else x
        values[""].columns = default_names(values[""].columns, blueprint.prefix)
    else:
        nodes = [variable.node for variable in blueprint.variables.values()]
        values |= _evaluated(record, call, [*nodes, *blueprint.offsets])
    for name in WEIGHTS:
        if (given := call.argument(name)) is not None:
            values["(weights)"] = _per_row(record, call, name, given)
    parts = [_columns(label, value).set_axis(record.index) for label, value in values.items()]
    return pd.concat(parts, axis=1).copy()


def _evaluated(record: Record, call: Call, nodes: list[Node]) -> dict[str, Value]:
    """On all the rows, as in the fit, so that `scale` and `poly` give what they gave."""
    evaluator = Evaluator(record.blueprint.formula or "", Table("data", call.argument("data")))
    with call.context().active():
        return {deparse(node): evaluator.column(node)[record.rows] for node in nodes}


def _per_row(record: Record, call: Call, name: str, given: Any) -> Any:
    table = Table("data", call.argument("data"))
    count = len(given) if np.ndim(given) else table.rows or record.rows.max() + 1
    with call.context().active():
        return rows_of(per_row_value(name, given, count, table), record.rows)


def _columns(label: str, value: Any) -> pd.DataFrame:
    if isinstance(value, pd.DataFrame):
        return value
    if isinstance(value, NamedMatrix):
        # A column with no name, such as the second of cbind(s, n - s), goes by its place.
        names = default_names(value.columns, "")
        labels = [f"{label}{name or place}" for place, name in enumerate(names, start=1)]
        return value.to_frame().set_axis(labels if len(names) > 1 else [label], axis=1)
    return as_frame(label, {label: value})


def refuse_vector_offset(call: Call, rows: str) -> None:
    """Such an offset belongs to the fitted rows, so other `rows` cannot be predicted."""
    for name in OFFSETS:
        if np.ndim(call.argument(name)):
            raise ValueError(
                f"{rows} cannot be predicted with {name}= as a vector. Make it a column of the "
                'data, and write it in the formula: "y ~ x + offset(log(t))".'
            )
