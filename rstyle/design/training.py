"""The one way in: a formula and data, or x and y, become numbers and a blueprint."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd

from rstyle.base.errors import listing, warn
from rstyle.base.matrices.named import NamedMatrix
from rstyle.base.matrices.storage import Matrix, as_dense
from rstyle.base.naref import fills_in
from rstyle.base.vectors import as_array, has_names, require_same_order, to_pandas
from rstyle.design import context
from rstyle.design.blueprint import DENSE_ONLY, Blueprint, default_names, offset_of, tolerates
from rstyle.design.coding import Coder, SparsityRule
from rstyle.design.evaluation import Evaluator
from rstyle.design.functions import Value
from rstyle.design.reuse import coded_once
from rstyle.design.row_arguments import (
    add_offsets,
    finite_numbers,
    if_mask,
    per_row_value,
    subset_rows,
)
from rstyle.design.selection import Padding, Selection, require_finite
from rstyle.design.sources import Table, as_table_or_matrix, as_value, is_finite, refuse_infinite
from rstyle.design.syntax import Node, deparse, error_at
from rstyle.design.terms import Terms, expand
from rstyle.design.timing import untimed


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
            y=_take(self.y, kept),
            rows=self.rows[kept],
            index=self.index[kept],
            offset=_take(self.offset, kept),
            padding=self.padding and Padding(self.padding.labels, self.padding.complete[kept]),
            per_row={name: _take(value, kept) for name, value in self.per_row.items()},
        )


@dataclass(frozen=True)
class _Request:
    coder: Coder
    subset: Any
    per_row: Mapping[str, Any]
    names: tuple[str, str]
    na_action: str | None

    def tolerates(self, is_factor: bool) -> bool:
        coder = self.coder
        return self.na_action is None and tolerates(is_factor, coder.coding, coder.keep_missing)


def prepare(
    x: Any,
    y: Any = None,
    *,
    data: Any = None,
    subset: Any = None,
    coding: str = "contrasts",
    sparse: bool | SparsityRule | None = False,
    keep_missing: bool = False,
    per_row: Mapping[str, Any] | None = None,
    takes_offset: bool = False,
    needs_y: bool = True,
    needs_x: bool = True,
    names: tuple[str, str] = ("x", "y"),
    prefix: str = "V",
    intercept_column: bool = False,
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
        sparse: True for CSC, False for an array, None for whichever suits the data; or the model's
            own rule for that.
        keep_missing: The model handles NaN in x. Otherwise a formula drops incomplete rows and the
            matrix form refuses them. The call's `na_action`, if it has one, overrules all this.
        per_row: The model's arguments with a value per row, by name. They are subset with x.
        takes_offset: Whether the formula may have offset() terms.
        needs_y: Whether there must be a response.
        needs_x: Whether there must be a predictor.
        names: What errors call x and y.
        prefix: Unnamed columns are called this and their number, from 1.
        intercept_column: Put the formula's intercept in x, as `model_matrix` does.
    """
    call = context.current()
    if call.contrasts and coding in ("naref", "variables"):
        raise TypeError("This model uses each level of a factor, and no contrasts=. Leave it out.")
    coder = Coder(coding, sparse, keep_missing, prefix, intercept_column, call.contrasts)
    request = _Request(coder, subset, per_row or {}, names, call.na_action)
    if isinstance(x, str):
        if y is not None and data is not None:
            raise TypeError(f"With a formula, pass data= and leave out {names[1]}.")
        table = y if data is None else data
        code = partial(_from_formula, x, table, needs_y, takes_offset, request)
        is_text = all(isinstance(each, str | None) for each in (subset, *request.per_row.values()))
        asked = x, needs_y, takes_offset, request
        training = coded_once(table, asked, code) if is_text else code()
    elif data is not None:
        raise TypeError('data= goes with a formula, which is text: "y ~ a + b".')
    elif y is None and needs_y:
        raise TypeError(f'{names[1]} is missing. Pass it, or a formula such as "y ~ ." with data=.')
    else:
        inputs = {names[0]: x, names[1]: y, "subset": if_mask(subset)}
        require_same_order({**inputs, **request.per_row})
        training = _from_matrix(to_pandas(x), to_pandas(y), request)
    if needs_x and training.x.shape[1] == 0:
        raise ValueError("There are no predictors.")
    return training


def _take(value: Any, kept: np.ndarray) -> Any:
    return None if value is None else value[kept]


def _per_row(rows: Selection, table: Table | None, request: _Request) -> dict[str, Value | None]:
    """All but the fold numbers, which `_assemble` reads once the rows are settled."""
    return {
        name: per_row_value(name, given, len(rows.index), table)
        for name, given in request.per_row.items()
        if name != "foldid"
    }


def _culprits(
    rows: Selection,
    predictors: Mapping[str, Value],
    per_row: Mapping[str, Value | None],
    request: _Request,
) -> dict[str, np.ndarray]:
    """By label, the rows with a missing value that rules them out.

    Missing weights do so only with an `na_action`. Otherwise they are an error, when they are read.
    """
    strict = {
        label: value
        for label, value in predictors.items()
        if not request.tolerates(isinstance(value, pd.Categorical))
    }
    if request.na_action is not None:
        strict |= {name: value for name, value in per_row.items() if value is not None}
    return rows.missing(strict)


def _assemble(
    x: Matrix,
    y: Value | None,
    y_name: str,
    blueprint: Blueprint,
    rows: Selection,
    per_row: Mapping[str, Value | None],
    table: Table | None,
    request: _Request,
    offset: np.ndarray | None = None,
) -> Training:
    """`x` holds the selected rows, and the other values all the rows."""
    total = len(rows.index)
    per_row = {name: rows.take(value) for name, value in per_row.items()}
    if "foldid" in request.per_row:
        # A fit's own foldid, which covers only the rows that it used, can be passed back in.
        folds = per_row_value("foldid", request.per_row["foldid"], total, table, rows.count)
        per_row["foldid"] = folds if folds is None or len(folds) != total else rows.take(folds)
    blueprint = replace(blueprint, empty_response=None if y is None else y[np.arange(0)])
    used = rows.take(np.arange(total)), rows.take(rows.index), rows.dropped
    return Training(
        x, rows.take(y), y_name, blueprint, *used, rows.take(offset), per_row, rows.padding
    )


def _from_matrix(given: Any, y: Any, request: _Request) -> Training:
    (x_name, y_name), coder = request.names, request.coder
    x = as_table_or_matrix(x_name, given)
    rows = Selection(x.index, subset_rows(request.subset, x.index, None))
    left = Evaluator("", Table(y_name, None))
    label = y.name if isinstance(y, pd.Series) and isinstance(y.name, str) else y_name
    response = None if y is None else untimed(left.read_input(label, _response(y_name, y)))
    if response is not None and len(response) != len(x):
        raise ValueError(f"{x_name} has {len(x)} rows, but {y_name} has {len(response)}.")
    required = {} if response is None else {label: response}
    named = has_names(x.columns)
    fields = {"named": named, "response_memory": left.memory}
    if isinstance(given, pd.DataFrame):
        fields["fills"] = fills_in(given, given.columns.tolist())
        fields["numbered"] = given.columns if given.columns.dtype.kind in "iu" else None
    per_row = _per_row(rows, None, request)
    if isinstance(x, NamedMatrix):
        if coder.contrasts:
            raise TypeError(f"contrasts= is for factors, and {x_name} holds only numbers.")
        blueprint = coder.blueprint(x.columns, **fields)
        culprits = _culprits(rows, {}, per_row, request)
        is_clean = is_finite(x.values)  # Then neither check below need read x, or name its columns.
        if not (is_clean or request.tolerates(is_factor=False)):
            culprits |= rows.missing_columns(x, blueprint.columns)
        _drop_or_refuse(rows, culprits, required, request)
        matrix = rows.take(x.values)
        matrix = as_dense(matrix, DENSE_ONLY) if coder.sparse is False else matrix
        if not is_clean:
            refuse_infinite(x_name, matrix, blueprint.columns)
    else:
        # A frame with factors is coded as `~ .` would code it, under its columns' own names.
        table = Table(
            x_name, x if named else x.set_axis(default_names(x.columns, coder.prefix), axis=1)
        )
        nodes = {each: Node("name", each, 0) for each in table.positions}
        terms = Terms(None, nodes, tuple((each,) for each in nodes), (), True)
        evaluator = Evaluator("", table)
        values = evaluator.columns(nodes)
        _drop_or_refuse(rows, _culprits(rows, values, per_row, request), required, request)
        matrix, blueprint = coder.code(terms, values, rows, evaluator, **fields)
    require_finite(y_name, {key: rows.take(value) for key, value in required.items()})
    return _assemble(matrix, response, label, blueprint, rows, per_row, None, request)


def _response(name: str, y: Any) -> Any:
    if np.ndim(y) != 2 or (np.shape(y)[1] == 1 and not hasattr(y, "tocsc")):
        return as_array(name, y)
    return as_value(name, np.asarray(y) if isinstance(y, list | tuple) else y)


def _drop_or_refuse(
    rows: Selection, in_x: dict[str, np.ndarray], response: dict[str, Value], request: _Request
) -> None:
    """Without a formula, incomplete rows are dropped only on request."""
    in_y = rows.missing(response)
    if request.na_action is None and (culprits := in_y or in_x):
        where = "" if in_y else f", in {listing(culprits)}"
        count = np.any(list(culprits.values()), axis=0).sum()
        raise ValueError(
            f"{request.names[bool(in_y)]} has missing values{where} ({count} of {rows.count} "
            'rows). Leave those rows out with na_action="omit", or see naref(impute=True).'
        )
    rows.drop(
        in_x | {label: mask | in_x.get(label, False) for label, mask in in_y.items()},
        request.na_action,
    )


def _from_formula(
    formula: str, data: Any, needs_y: bool, takes_offset: bool, request: _Request
) -> Training:
    table = Table("data", data)
    has_dot = data is not None and "." in formula
    terms = expand(str(formula), table.dot_labels(formula) if has_dot else None, table.rows or 0)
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
    rows = Selection(index, subset_rows(request.subset, index, table))
    per_row = _per_row(rows, table, request)
    rows.drop(_culprits(rows, values, per_row, request) | rows.missing(required), request.na_action)
    require_finite("data", {label: rows.take(value) for label, value in required.items()})
    sides = {"formula": str(formula), "response": terms.response, "response_memory": left.memory}
    fills = fills_in(table.frame, evaluator.memory.inputs)
    matrix, blueprint = request.coder.code(terms, values, rows, evaluator, fills=fills, **sides)
    return _assemble(matrix, y, y_name, blueprint, rows, per_row, table, request, offset)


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
