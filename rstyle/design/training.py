"""The one way in: a formula and data, or x and y, become numbers and a blueprint."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import reduce
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from rstyle.base.errors import listing, warn
from rstyle.base.named_matrix import Matrix, NamedMatrix, as_dense, has_names
from rstyle.base.vectors import as_vector, to_pandas
from rstyle.design import columns, context
from rstyle.design.blueprint import (
    DENSE_ONLY,
    Blueprint,
    default_names,
    offset_of,
    tolerates,
)
from rstyle.design.evaluation import Evaluator, Memory, as_value
from rstyle.design.functions import Value
from rstyle.design.row_arguments import add_offsets, finite_numbers, per_row_value, subset_rows
from rstyle.design.sources import Table, as_table_or_matrix, columns_where, is_finite, missing_rows
from rstyle.design.syntax import Node, deparse, error_at
from rstyle.design.terms import Terms, expand
from rstyle.design.variables import Variable

# A design with a smaller share of nonzero entries is stored sparse, where the model allows.
SPARSE_BELOW = 0.25


class Padding(NamedTuple):
    """The labels of the rows before incomplete ones were dropped, and where the others are."""

    labels: pd.Index
    complete: np.ndarray


@dataclass(frozen=True, eq=False)
class Training:
    """The rows that a fit uses. Arrays may share the caller's memory: never write to them."""

    # float64 and finite, except for NaN with keep_missing. It has no intercept column.
    x: Matrix
    y: Value | None
    y_name: str
    blueprint: Blueprint
    # The positions and labels of these rows in the caller's data.
    rows: np.ndarray
    index: pd.Index
    # How many rows of the subset were left out for missing values.
    dropped: int
    offset: np.ndarray | None
    per_row: dict[str, Value | None]
    # If asked for and not the caller's: the memory of x, with any intercept's column before it.
    scratch: np.ndarray | None = None
    # Only with na_action="exclude".
    padding: Padding | None = None

    @property
    def columns(self) -> pd.Index:
        return self.blueprint.columns

    def weights(self, name: str) -> np.ndarray | None:
        """The per-row argument `name`, checked as weights."""
        if (given := self.per_row[name]) is None:
            return None
        weights = finite_numbers(name, given)
        if weights.ndim != 1 or np.any(weights < 0) or not weights.any():
            raise ValueError(f"{name} must be a vector with no negative values, and not all 0.")
        return weights

    def total_offset(self, name: str) -> np.ndarray | None:
        """The formula's offset() terms plus the per-row argument `name`."""
        return add_offsets(self.offset, self.per_row[name], name)

    def take(self, kept: np.ndarray) -> "Training":
        """Only the rows at these positions, with everything that belongs to them."""
        return replace(
            self,
            x=self.x[kept],
            scratch=None,
            y=_take(self.y, kept),
            rows=self.rows[kept],
            index=self.index[kept],
            offset=_take(self.offset, kept),
            per_row={name: _take(value, kept) for name, value in self.per_row.items()},
        )


@dataclass(slots=True)
class _Request:
    coding: str
    sparse: bool | None
    keep_missing: bool
    subset: Any
    per_row: Mapping[str, Any]
    names: tuple[str, str]
    prefix: str
    intercept_column: bool
    scratch: bool

    def tolerates(self, is_factor: bool) -> bool:
        return tolerates(is_factor, self.coding, self.keep_missing)


def prepare(
    x: Any,
    y: Any = None,
    *,
    data: Any = None,
    subset: Any = None,
    coding: str = "contrasts",
    sparse: bool | None = False,
    keep_missing: bool = False,
    per_row: Mapping[str, Any] | None = None,
    takes_offset: bool = False,
    needs_y: bool = True,
    needs_x: bool = True,
    names: tuple[str, str] = ("x", "y"),
    prefix: str = "V",
    intercept_column: bool = False,
    scratch: bool = False,
) -> Training:
    """Check and code a model's input.

    Args:
        x: A formula, or the predictors.
        y: The response. After a formula, the data (R's second argument).
        data: The formula's data.
        subset: Positions, names, a mask, or an R expression as text.
        coding: How factors become columns. "contrasts" is R's rule; "declared" is the same with
            unused levels kept; "naref" is a column per level; "variables" is one column of codes,
            which count unused levels too.
        sparse: True for CSC, False for an array, None for whichever suits the data.
        keep_missing: The model handles NaN in x. Otherwise a formula drops incomplete rows and the
            matrix form refuses them.
        per_row: The model's arguments with a value per row, by name. They are subset with x.
        takes_offset: Whether the formula may have offset() terms.
        needs_y: Whether there must be a response.
        needs_x: Whether there must be a predictor.
        names: What errors call x and y.
        prefix: Unnamed columns are called this and their number, from 1.
        intercept_column: Put the formula's intercept in x, as `model_matrix` does.
        scratch: The model would overwrite a dense x, to save a copy. See `Training.scratch`.
    """
    request = _Request(
        coding,
        sparse,
        keep_missing,
        subset,
        per_row or {},
        names,
        prefix,
        intercept_column,
        scratch,
    )
    if isinstance(x, str):
        if y is not None and data is not None:
            raise TypeError(f"With a formula, pass data= and leave out {names[1]}.")
        training = _from_formula(x, y if data is None else data, needs_y, takes_offset, request)
    elif data is not None:
        raise TypeError('data= goes with a formula, which is text: "y ~ a + b".')
    elif y is None and needs_y:
        raise TypeError(f'{names[1]} is missing. Pass it, or a formula such as "y ~ ." with data=.')
    else:
        training = _from_matrix(as_table_or_matrix(names[0], x), y, request)
    if needs_x and training.x.shape[1] == 0:
        raise ValueError("There are no predictors.")
    return training


def _take(value: Any, kept: np.ndarray | None) -> Any:
    return value if value is None or kept is None else value[kept]


def _absent(value: Value, name: str, label: str) -> np.ndarray | None:
    """The rows in which `value` is missing, or None."""
    if isinstance(value, np.ndarray):
        return missing_rows(name, value, [label])
    if isinstance(value, NamedMatrix):
        return missing_rows(name, value.values, [label])
    missing = value.isna()
    return missing if np.count_nonzero(missing) else None


def _unusable(name: str, predictors: dict[str, Value], request: _Request) -> dict[str, np.ndarray]:
    """By label, the rows with a missing value that the model does not tolerate."""
    return {
        label: absent
        for label, value in predictors.items()
        if (absent := _absent(value, name, label)) is not None
        and not request.tolerates(isinstance(value, pd.Categorical))
    }


def _take_each(values: dict[str, Value], kept: np.ndarray | None) -> dict[str, Value]:
    return values if kept is None else {label: value[kept] for label, value in values.items()}


def _require_rows(count: int, total: int, request: _Request) -> None:
    if count == 0:
        cause = "subset chose none" if total and request.subset is not None else "the data is empty"
        raise ValueError(f"There are no rows to fit: {cause}.")


def _assemble(
    x: Matrix,
    y: Value | None,
    y_name: str,
    blueprint: Blueprint,
    index: pd.Index,
    kept: np.ndarray | None,
    table: Table | None,
    request: _Request,
    dropped: int = 0,
    offset: np.ndarray | None = None,
) -> Training:
    """`x` and `y` hold the `kept` rows (None for all) of the rows that `index` labels."""
    rows = np.arange(len(index)) if kept is None else kept
    per_row = {}
    for name, given in request.per_row.items():
        # A fit's own foldid, which covers only the rows that it used, can be passed back in.
        value = per_row_value(
            name, given, len(index), table, len(rows) if name == "foldid" else None
        )
        per_row[name] = _take(value, kept) if value is None or len(value) == len(index) else value
    scratch = x if request.scratch and blueprint.terms is not None else None
    x = x if scratch is None else scratch[:, int(blueprint.intercept) :]
    index = _take(index, kept)
    return Training(x, y, y_name, blueprint, rows, index, dropped, offset, per_row, scratch)


def _from_matrix(x: pd.DataFrame | NamedMatrix, y: Any, request: _Request) -> Training:
    x_name, y_name = request.names
    kept = subset_rows(request.subset, x.index, None)
    _require_rows(len(x.index if kept is None else kept), len(x), request)
    response = None
    if y is not None:
        y = to_pandas(y)
        is_column = np.ndim(y) != 2 or (np.shape(y)[1] == 1 and not hasattr(y, "tocsc"))
        response = as_vector(y_name, y) if is_column else as_value(y_name, _two_dimensional(y))
        if len(response) != len(x):
            raise ValueError(f"{x_name} has {len(x)} rows, but {y_name} has {len(response)}.")
        response = _take(response, kept)
        if (absent := _absent(response, y_name, y_name)) is not None:
            _refuse_missing(y_name, absent, [])
        y_name = y.name if isinstance(y, pd.Series) and isinstance(y.name, str) else y_name
    if isinstance(x, pd.DataFrame):
        matrix, blueprint = _code_frame(x, kept, request)
    else:
        blueprint = _blueprint(x.columns, request, named=has_names(x.columns))
        matrix = _take(x.values, kept)
        matrix = as_dense(matrix, DENSE_ONLY) if request.sparse is False else matrix
        absent = None if is_finite(matrix) else missing_rows(x_name, matrix, blueprint.columns)
        if absent is not None and not request.tolerates(is_factor=False):
            _refuse_missing(x_name, absent, columns_where(np.isnan, matrix, blueprint.columns))
    return _assemble(matrix, response, y_name, blueprint, x.index, kept, None, request)


def _two_dimensional(y: Any) -> Any:
    return np.asarray(y) if isinstance(y, list | tuple) else y


def _refuse_missing(name: str, rows: np.ndarray, labels: list[str]) -> None:
    where = f", in {listing(labels)}" if labels else ""
    raise ValueError(
        f"{name} has missing values{where} ({rows.sum()} of {len(rows)} rows). Leave those rows "
        "out with subset=, use the formula form, which drops them, or see naref(impute=True)."
    )


def _blueprint(labels: pd.Index | None, request: _Request, **fields: Any) -> Blueprint:
    rules = request.coding, request.keep_missing, request.sparse is not False
    return Blueprint(labels, *rules, prefix=request.prefix, **fields)


def _code_frame(
    frame: pd.DataFrame, kept: np.ndarray | None, request: _Request
) -> tuple[Matrix, Blueprint]:
    """A frame with factors is coded as `~ .` would code it, under its columns' own names."""
    named = has_names(frame.columns)
    if not named:
        frame = frame.set_axis(default_names(frame.columns, request.prefix), axis=1)
    table = Table(request.names[0], frame)
    nodes = {label: Node("name", label, 0) for label in table}
    terms = Terms(None, nodes, tuple((label,) for label in nodes), (), True)
    evaluator = Evaluator("", table)
    values = _take_each(evaluator.columns(nodes), kept)
    for label, absent in _unusable(table.name, values, request).items():
        _refuse_missing(table.name, absent, [label])
    rows = len(frame if kept is None else kept)
    return _code(terms, values, rows, evaluator, request, named=named)


def _code(
    terms: Terms,
    values: dict[str, Value],
    rows: int,
    evaluator: Evaluator,
    request: _Request,
    **fields: Any,
) -> tuple[Matrix, Blueprint]:
    variables = {
        label: Variable.describe(label, terms.variables[label], value, request.coding)
        for label, value in values.items()
    }
    encoded = {label: variables[label].encode(value) for label, value in values.items()}
    coded = columns.code_terms(terms.terms, variables, request.coding, terms.intercept)
    if request.intercept_column and terms.intercept:
        coded.insert(0, ())
    is_sparse = request.sparse
    if is_sparse is None:
        cells = rows * sum(map(columns.term_width, coded))
        is_sparse = columns.count_entries(coded, encoded, rows) < SPARSE_BELOW * cells
    room: list[columns.Term] = [()] if request.scratch and terms.intercept else []
    matrix = columns.build(room + coded, encoded, rows, is_sparse)
    blueprint = _blueprint(
        None,
        request,
        intercept=terms.intercept,
        terms=coded,
        variables=variables,
        offsets=terms.offsets,
        memory=evaluator.memory,
        is_sparse=is_sparse,
        is_plain=not (is_sparse or terms.offsets or evaluator.memory.time_kinds)
        and _is_plain(coded, evaluator.memory),
        **fields,
    )
    return matrix, blueprint


def _is_plain(coded: list[columns.Term], memory: Memory) -> bool:
    """Whether the terms are the inputs themselves, and all numbers."""
    alone = (term[0].variable for term in coded if len(term) == 1)
    names = [
        each.node.text for each in alone if each.kind == "numeric" and each.node.kind == "name"
    ]
    return 0 < len(names) == len(coded) and names == list(memory.inputs)


def _from_formula(
    formula: str, data: Any, needs_y: bool, takes_offset: bool, request: _Request
) -> Training:
    table = Table("data", data)
    terms = expand(str(formula), None if data is None else tuple(table), table.rows or 0)
    if needs_y and terms.response is None:
        raise error_at(formula, formula.index("~"), "The formula needs a response before the ~.")
    if terms.offsets and not takes_offset:
        raise error_at(formula, terms.offsets[0].position, "This model cannot use an offset.")
    for power in terms.idle_powers:
        written, base = deparse(power), deparse(power.operands[0])
        warn(f"In a formula, {written} is just {base}, as in R. For the power, write I({written}).")
    # The response and removed variables decide which rows are complete, as in R, but new data
    # need not have them. So they get an evaluator, and a memory, of their own.
    left, aside, evaluator = (Evaluator(formula, table) for _ in range(3))
    y = None if terms.response is None else left.column(terms.response)
    evaluator.rows = aside.rows = left.rows
    used = set(chain.from_iterable(terms.terms))
    values = evaluator.columns({k: node for k, node in terms.variables.items() if k in used})
    offset = offset_of(evaluator, terms.offsets)
    index = table.row_labels(evaluator.rows or 0)
    y_name = "" if terms.response is None else deparse(terms.response)
    required = {k: v for k, v in [(y_name, y), ("the offset", offset)] if v is not None}
    for label, node in terms.variables.items():
        if label not in used and label not in required:
            required |= _removed_variable(label, node, aside, request)
    chosen = subset_rows(request.subset, index, table)
    count = len(index if chosen is None else chosen)
    _require_rows(count, len(index), request)
    values = _take_each(values, chosen)
    kept = chosen
    if (complete := _complete_rows(values, _take_each(required, chosen), request)) is not None:
        values, kept = (
            _take_each(values, complete),
            complete if chosen is None else chosen[complete],
        )
    rows = len(index if kept is None else kept)
    sides = {"formula": str(formula), "response": terms.response, "response_memory": left.memory}
    matrix, blueprint = _code(terms, values, rows, evaluator, request, **sides)
    y, offset = _take(y, kept), _take(offset, kept)
    training = _assemble(
        matrix, y, y_name, blueprint, index, kept, table, request, count - rows, offset
    )
    if complete is None or context.current().na_action != "exclude":
        return training
    return replace(training, padding=Padding(_take(index, chosen), complete))


def _removed_variable(
    label: str, node: Node, evaluator: Evaluator, request: _Request
) -> dict[str, Value]:
    """A stand-in that is missing where the variable is, if that rules the row out.

    The variable itself may be of any type.
    """
    if request.tolerates(is_factor=False):
        return {}
    if node.kind == "name" and node.text in evaluator.data:
        column = evaluator.data[node.text]
    else:
        column = evaluator.column(node)
    if np.ndim(column) != 1 or request.tolerates(column.dtype.kind not in "fiub"):
        return {}
    return {label: np.where(pd.isna(column), np.nan, 0.0)}


def _complete_rows(
    predictors: dict[str, Value], required: dict[str, Value], request: _Request
) -> np.ndarray | None:
    """The positions of the rows that the model can use, or None for all."""
    culprits = _unusable("data", predictors, request)
    for label, value in required.items():
        if (absent := _absent(value, "data", label)) is not None:
            culprits[label] = absent
    if not culprits:
        return None
    incomplete = reduce(np.logical_or, culprits.values())
    if incomplete.all():
        worst = sorted(culprits, key=lambda label: (-culprits[label].sum(), label))
        raise ValueError(
            f"There are no rows to fit: each has a missing value, in {listing(worst)}."
        )
    return np.flatnonzero(~incomplete)
