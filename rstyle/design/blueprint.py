"""A fit records a blueprint, and predicting replays it on new data."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import accumulate
from typing import Any

import numpy as np
import pandas as pd

from rstyle.base.errors import listing
from rstyle.base.factors import with_levels_first
from rstyle.base.frames import name_index, numeric_columns, take_columns, time_columns
from rstyle.base.matrices.named import NamedMatrix
from rstyle.base.matrices.storage import Matrix, as_dense
from rstyle.base.naref import refilled
from rstyle.base.text import backticked
from rstyle.base.times import Clock
from rstyle.base.vectors import as_factor, as_frame, as_numbers, has_names, to_pandas
from rstyle.design.columns import Term, build, column_names, term_label, term_width
from rstyle.design.contrasts import LOGICAL_LEVELS
from rstyle.design.evaluation import Evaluator, Memory
from rstyle.design.functions import Value, numbers
from rstyle.design.matching import by_number, column_order, text_labels
from rstyle.design.row_arguments import add_offsets, per_row_value
from rstyle.design.sources import (
    Table,
    as_table_or_matrix,
    as_value,
    is_finite,
    missing_rows,
    without_nans,
)
from rstyle.design.syntax import Node, parse
from rstyle.design.timing import as_fitted
from rstyle.design.updating import formula_text
from rstyle.design.variables import Variable

DENSE_ONLY = "This model needs dense data; gamlr and glmnet take sparse data."


@dataclass(frozen=True, eq=False)
class NewData:
    """New rows, in the columns of the fit. There is one row here for each row given."""

    x: Matrix
    index: pd.Index
    # Rows that the model cannot predict. Their missing values are 0 in `x`.
    missing: np.ndarray
    # The sum of the formula's offset() terms.
    offset: np.ndarray | None = None
    table: Table | None = None

    def total_offset(self, name: str, given: Any, required: bool) -> np.ndarray | None:
        """The formula's offset plus the argument `name`, which is `required` if the fit had one."""
        if given is None and required:
            raise ValueError(
                f"The model was fitted with a value per row that is added to the link. Pass "
                f"{name}= for the new rows too ({name}=0 gives the rate)."
            )
        return add_offsets(
            self.offset, per_row_value(name, given, len(self.index), self.table), name
        )

    def blank(self, predictions: np.ndarray) -> np.ndarray:
        """`predictions`, with NaN written into the rows that have missing values."""
        predictions[self.missing] = np.nan
        return predictions


@dataclass(frozen=True, eq=False)
class Blueprint:
    """How to get the model's columns. Without `terms`, x was a matrix of numbers."""

    # A matrix's own column labels. Terms name their columns themselves.
    labels: pd.Index | None
    coding: str
    keeps_missing: bool
    allows_sparse: bool
    # Whether the user named the columns; otherwise new data is matched by position.
    named: bool = True
    formula: str | None = None
    intercept: bool = True
    terms: list[Term] | None = None
    variables: dict[str, Variable] = field(default_factory=dict)
    offsets: tuple[Node, ...] = ()
    memory: Memory = field(default_factory=Memory)
    is_sparse: bool = False
    # Unnamed columns are called this and their number, from 1.
    prefix: str = "V"
    # The left side of the formula. New data need not have it, so it has a memory of its own.
    response: Node | None = None
    response_memory: Memory = field(default_factory=Memory)
    # The response with no rows: its kind, and its levels or columns.
    empty_response: Value | None = None
    # The labels of a frame passed as x, if they were whole numbers.
    numbered: pd.Index | None = None
    # What `naref` had filled in, by the raw column's name.
    fills: Mapping[str, float] = field(default_factory=dict)

    @property
    def full_formula(self) -> str:
        """The formula with no dot. If it had none it is as written, which keeps `b:a` in order."""
        if self.formula and not any(node.kind == "dot" for node in parse(self.formula).walk()):
            return self.formula
        return formula_text(self.response, self.term_labels, self.offsets, self.intercept)

    @cached_property
    def columns(self) -> pd.Index:
        if self.terms is None:
            return default_names(self.labels, self.prefix)
        return name_index(self.column_names)

    @property
    def column_names(self) -> list[str]:
        if self.terms is None:
            return self.columns.tolist()
        names = column_names(self.terms)
        if self.coding != "variables":
            return names
        plain = {backticked(name): name for name in self.memory.inputs}
        return [plain.get(name, name) for name in names]

    @property
    def inputs(self) -> list[str]:
        """The columns that new data must have."""
        return self.column_names if self.terms is None else list(self.memory.inputs)

    @property
    def term_labels(self) -> list[str]:
        return self.column_names if self.terms is None else list(map(term_label, self.terms))

    @property
    def assign(self) -> np.ndarray:
        """For each column, the position of its term."""
        if self.terms is None:
            return np.arange(len(self.columns))
        return np.repeat(np.arange(len(self.terms)), list(map(term_width, self.terms)))

    @property
    def factors(self) -> dict[int, Variable]:
        """With coding="variables": the columns that hold factor codes, with levels and order."""
        return {at: each for at, each in self._main_effects().items() if each.kind == "factor"}

    @property
    def clocks(self) -> dict[int, Clock]:
        """The columns that are dates, times or durations, and how they count."""
        clocks = self.memory.clocks
        return {
            at: clocks[each.node.text]
            for at, each in self._main_effects().items()
            if each.node.kind == "name" and each.node.text in clocks
        }

    def _main_effects(self) -> dict[int, Variable]:
        terms = self.terms or []
        starts = accumulate(map(term_width, terms), initial=0)
        return {
            at: term[0].variable for term, at in zip(terms, starts, strict=False) if len(term) == 1
        }

    def replay(self, newdata: Any, name: str = "newdata") -> NewData:
        """Build the fit's columns from `newdata`; `name` is what errors call it."""
        newdata = self._oriented(to_pandas(newdata))
        if self.fills and isinstance(newdata, Mapping) and not Table(name, newdata).matrices:
            newdata = as_frame(name, newdata)
        if isinstance(newdata, pd.DataFrame):
            newdata = refilled(by_number(name, newdata, self.numbered), self.fills, self.inputs)
        if self.terms is None or self._is_model_matrix(newdata):
            return self._replay_matrix(name, newdata)
        if not self._can_match_by_name(newdata):
            newdata = self._with_input_names(name, newdata)
        return self._replay_terms(Table(name, newdata, self.memory.groups))

    def response_in(self, newdata: Any, y_name: str) -> Value:
        """The response in new data, of the fitted kind. A factor's fitted levels come first.

        After a fit to x and y, it is the column with y's name, or those with its columns' names.
        """
        fitted = self.empty_response
        if fitted is None:
            raise TypeError("This model has no response.")
        table = Table("newdata", self._oriented(to_pandas(newdata)), self.response_memory.groups)
        found = self._read_response(table, y_name)
        if isinstance(fitted, pd.Categorical):
            return with_levels_first(as_factor(y_name, found), fitted.categories, fitted.ordered)
        if isinstance(fitted, NamedMatrix):
            matrix = Variable(y_name, Node("name", y_name, 0), "matrix", fitted.columns)
            return NamedMatrix(matrix.encode(found), fitted.columns)
        if isinstance(fitted, np.ndarray):
            return found if isinstance(found, np.ndarray) else as_numbers(y_name, found)
        logical = Variable(y_name, Node("name", y_name, 0), "logical", LOGICAL_LEVELS)
        codes = logical.encode(found)
        return pd.arrays.BooleanArray(codes == 1, codes < 0)

    def _read_response(self, table: Table, y_name: str) -> Value:
        if self.response is not None:
            evaluator = Evaluator(self.formula or "", table, self.response_memory)
            evaluator.require_replayable()
            # A class that the fitted rows lacked is a wrong prediction, and no error.
            node = self.response
            is_factor = node.kind == "call" and node.text == "factor" and len(node.operands) == 1
            return evaluator.column(replace(node, text="as.factor") if is_factor else node)
        fitted, labels = self.empty_response, [y_name]
        if isinstance(fitted, NamedMatrix) and y_name not in table.matrices:
            labels = list(map(str, fitted.columns)) if has_names(fitted.columns) else labels
        if any(label not in table or label in self.inputs for label in labels):
            raise TypeError("The fit has no formula that names its response. Pass truth=.")
        if labels == [y_name]:
            evaluator = Evaluator(y_name, table, self.response_memory)
            return evaluator.column(Node("name", y_name, 0))
        return as_value(y_name, table.frame.iloc[:, list(map(table.position, labels))])

    def _oriented(self, newdata: Any) -> Any:
        """A lone vector is one row, unless the model has only one input."""
        if isinstance(newdata, Mapping | pd.DataFrame) or np.ndim(newdata) != 1:
            return newdata
        if isinstance(newdata, pd.Series):
            if len(self.inputs) > 1 or self.inputs == list(newdata.index.intersection(self.inputs)):
                return newdata.to_frame().T.infer_objects()
            return newdata.to_frame(0)
        if len(self.inputs) == 1:
            return newdata
        return newdata.reshape(1, -1) if hasattr(newdata, "reshape") else [list(newdata)]

    def _can_match_by_name(self, newdata: Any) -> bool:
        if not isinstance(newdata, pd.DataFrame | NamedMatrix):
            return isinstance(newdata, Mapping)
        both_named = self.named and has_names(newdata.columns)
        return both_named or (
            self.formula is not None and set(self.inputs) <= set(map(str, newdata.columns))
        )

    def _is_model_matrix(self, newdata: Any) -> bool:
        if self.coding == "variables" and self.factors:  # A factor's codes are ours alone.
            return False
        is_matrix = isinstance(newdata, NamedMatrix) and not self.offsets
        return is_matrix and bool(self.columns.isin(newdata.columns).all())

    def _with_input_names(self, name: str, newdata: Any) -> Any:
        """Unnamed columns can be matched by position only where the formula used them as given."""
        given = as_table_or_matrix(name, newdata)
        variables = list(self.variables.values())
        are_names = all(variable.node.kind == "name" for variable in variables) and not self.offsets
        if are_names and len(variables) == 1 and variables[0].kind == "matrix":
            return {self.inputs[0]: given}
        if not are_names or given.shape[1] != len(self.inputs):
            raise ValueError(
                f"{name} must be a data frame with the columns {listing(self.inputs)}."
            )
        return as_frame(name, given).set_axis(self.inputs, axis=1)

    def _replay_matrix(self, name: str, newdata: Any) -> NewData:
        table, labels = None, self.columns if self.labels is None else self.labels
        if isinstance(newdata, pd.DataFrame | Mapping):
            # Other columns, such as the response, need not be numbers.
            table = Table(name, newdata)
            order = column_order(name, table.frame.columns, labels, self.named)
            newdata = table.frame if order is None else take_columns(table.frame, order)
        matrix = as_table_or_matrix(name, newdata)
        if isinstance(matrix, pd.DataFrame):
            for place in time_columns(matrix):
                as_fitted(matrix.columns[place], matrix.iloc[:, place], None)
            matrix = NamedMatrix(numeric_columns(matrix), matrix.columns, matrix.index)
        order = column_order(name, matrix.columns, labels, self.named)
        x = matrix.values if order is None else matrix.values[:, order]
        x = x if self.allows_sparse else as_dense(x, DENSE_ONLY)
        return self._checked(name, x, matrix.index, table)

    def _checked(self, name: str, x: Matrix, index: pd.Index, table: Table | None) -> NewData:
        missing = missing_rows(name, x, self.columns)
        if missing is None or tolerates(False, self.coding, self.keeps_missing):
            return NewData(x, index, np.zeros(len(index), dtype=bool), table=table)
        return NewData(without_nans(x), index, missing, table=table)

    def _replay_terms(self, table: Table) -> NewData:
        assert self.terms is not None
        evaluator = Evaluator(self.formula or "", table, self.memory)
        evaluator.require_replayable()
        given = evaluator.columns({label: each.node for label, each in self.variables.items()})
        encoded = {label: each.encode(given[label]) for label, each in self.variables.items()}
        offset = offset_of(evaluator, self.offsets)
        rows = evaluator.rows or 0
        with np.errstate(invalid="ignore"):  # Infinite values are refused below.
            x = build(self.terms, encoded, rows, self.is_sparse)
        # One look at the matrix usually spares a look at each numeric variable.
        has_gaps, missing = not is_finite(x), np.zeros(rows, dtype=bool)
        for label, variable in self.variables.items():
            if has_gaps or variable.kind != "numeric":
                absent = _incomplete_rows(table.name, label, encoded[label])
                if absent is not None and not tolerates(
                    variable.kind == "factor", self.coding, self.keeps_missing
                ):
                    missing |= absent
        if has_gaps and not self.keeps_missing:
            x = without_nans(x)
        if (
            offset is not None
            and (absent := missing_rows(table.name, offset, ["the offset"])) is not None
        ):
            missing |= absent
        return NewData(x, table.row_labels(rows), missing, offset, table)


def offset_of(evaluator: Evaluator, offsets: tuple[Node, ...]) -> np.ndarray | None:
    values = [numbers(evaluator.column(node)) for node in offsets]
    return np.sum(values, axis=0) if values else None


def tolerates(is_factor: bool, coding: str, keeps_missing: bool) -> bool:
    """Whether the model can use a row in which such a variable is missing."""
    return keeps_missing or (is_factor and coding == "naref")


def _incomplete_rows(name: str, label: str, encoded: Matrix) -> np.ndarray | None:
    if encoded.dtype.kind == "i":
        return encoded < 0 if encoded.size and encoded.min() < 0 else None
    return missing_rows(name, encoded, [label])


def default_names(columns: pd.Index, prefix: str) -> pd.Index:
    if has_names(columns):
        return text_labels(columns)
    return pd.Index([f"{prefix}{j}" for j in range(1, len(columns) + 1)])
