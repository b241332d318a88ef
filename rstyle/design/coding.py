"""From the variables' values in the rows used to a model's matrix, and its blueprint."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from rstyle.base.matrices.storage import Matrix
from rstyle.base.text import backticked
from rstyle.design import columns
from rstyle.design.blueprint import Blueprint
from rstyle.design.chosen_contrasts import choose_contrasts
from rstyle.design.evaluation import Evaluator
from rstyle.design.functions import Value
from rstyle.design.selection import Selection, require_finite
from rstyle.design.terms import Terms
from rstyle.design.variables import Variable

# A design with a smaller share of nonzero entries is stored sparse, where the model allows.
SPARSE_BELOW = 0.25
# Text that differs in each of this many rows is taken for an ID.
ID_FROM_ROWS = 20

# Whether x is to be sparse, from its numbers of rows, columns and entries that may not be 0.
SparsityRule = Callable[[int, int, int], bool]


@dataclass(frozen=True)
class Coder:
    """What a model asks of its columns. `prepare` describes each field."""

    coding: str
    sparse: bool | SparsityRule | None
    keep_missing: bool
    prefix: str
    intercept_column: bool
    # The call's `contrasts=`.
    contrasts: Mapping[str, Any]

    def blueprint(self, labels: pd.Index | None, **fields: Any) -> Blueprint:
        rules = self.coding, self.keep_missing, self.sparse is not False
        return Blueprint(labels, *rules, prefix=self.prefix, **fields)

    def code(
        self,
        terms: Terms,
        values: Mapping[str, Value],
        rows: Selection,
        evaluator: Evaluator,
        **fields: Any,
    ) -> tuple[Matrix, Blueprint]:
        values = {label: rows.take(value) for label, value in values.items()}
        require_finite(evaluator.data.name, values)
        if self.coding != "declared":
            _refuse_ids(terms, values, evaluator)
        variables = {
            label: Variable.describe(label, terms.variables[label], value, self.coding)
            for label, value in values.items()
        }
        choose_contrasts(self.contrasts, variables, evaluator.data)
        encoded = {label: variables[label].encode(value) for label, value in values.items()}
        coded = columns.code_terms(terms.terms, variables, self.coding, terms.intercept)
        if self.intercept_column and terms.intercept:
            coded.insert(0, ())
        is_sparse = _is_mostly_zeros if self.sparse is None else self.sparse
        if callable(is_sparse):
            width = sum(map(columns.term_width, coded))
            entries = columns.count_entries(coded, encoded, rows.count)
            is_sparse = is_sparse(rows.count, width, entries)
        return columns.build(coded, encoded, rows.count, is_sparse), self.blueprint(
            None,
            intercept=terms.intercept,
            terms=coded,
            variables=variables,
            offsets=terms.offsets,
            memory=evaluator.memory,
            is_sparse=is_sparse,
            **fields,
        )


def _is_mostly_zeros(rows: int, width: int, entries: int) -> bool:
    return entries < SPARSE_BELOW * rows * width


def _refuse_ids(terms: Terms, values: Mapping[str, Value], evaluator: Evaluator) -> None:
    """A dot takes in text that differs in every row, which fits perfectly and predicts nothing."""
    factors = {label: v for label, v in values.items() if isinstance(v, pd.Categorical)}
    for label, value in factors.items():
        name = terms.variables[label].text
        is_dotted = terms.variables[label].kind == "name" and name not in terms.written
        if not is_dotted or evaluator.data[name].dtype == "category":
            continue
        codes = value.codes[value.codes >= 0]
        if len(codes) >= max(ID_FROM_ROWS, len(value) / 2) and np.bincount(codes).max() == 1:
            way_out = (
                f'"~ . - {backticked(name)}"' if evaluator.source else f"drop(columns={name!r})"
            )
            raise ValueError(
                f"The text column {name!r} differs in every row, like an ID. Leave it out "
                f"with {way_out}. To use it, name it in a formula or make it a factor."
            )
