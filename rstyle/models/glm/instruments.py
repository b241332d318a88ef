"""ivreg's input: a formula in two parts, as regressors and instruments on the same rows."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from rstyle.base.matrices.named import NamedMatrix
from rstyle.base.vectors import to_pandas
from rstyle.design.evaluation import Evaluator
from rstyle.design.sources import Table, as_table_or_matrix, nan_rows
from rstyle.design.syntax import error_at, parse
from rstyle.design.terms import expand
from rstyle.design.training import Training, prepare
from rstyle.design.updating import formula_text, updated
from rstyle.solvers.glm.split import repays_splitting


def prepare_with_instruments(
    x: Any, y: Any, data: Any, instruments: Any, subset: Any, per_row: dict[str, Any]
) -> tuple[Training, Training]:
    """The regressors with the response, and the instruments."""

    def regressors(given: Any, **more: Any) -> Training:
        return prepare(
            given,
            y,
            data=data,
            subset=subset,
            sparse=repays_splitting,
            per_row=per_row | more,
            takes_offset=True,
            needs_x=False,
        )

    def in_same_rows(given: Any, training: Training, **more: Any) -> Training:
        return prepare(given, subset=training.rows, sparse=repays_splitting, needs_y=False, **more)

    if not isinstance(x, str):
        if instruments is None:
            return (training := regressors(x)), training
        if isinstance(instruments, str):
            raise TypeError("With x and y, instruments must be a matrix or a data frame.")
        instruments = to_pandas(instruments)
        rows = instruments.index if isinstance(instruments, pd.Series | pd.DataFrame) else None
        marks = missing_marks(as_table_or_matrix("instruments", instruments), rows)
        training = regressors(x, instruments=marks)
        return training, in_same_rows(instruments, training, names=("instruments", "y"))
    left, right = _parts(x)
    if instruments is not None:
        if right is not None or not isinstance(instruments, str):
            raise TypeError('Write the instruments once: after a bar, or as instruments="~ z + w".')
        right = instruments.strip().removeprefix("~").strip()
    if right is None:
        return (training := regressors(x)), training
    table = Table("data", data)
    terms = expand(left, None if data is None else table.dot_labels(left), table.rows or 0)
    if _has_dot(left):
        labels = map(":".join, terms.terms)
        left = formula_text(terms.response, labels, terms.offsets, terms.intercept)
    if _has_dot(right):
        plain = formula_text(None, map(":".join, terms.terms), (), terms.intercept)
        right = _right_side(updated(plain, f"~ {right}"))
    wanted = expand(f"~ {right}", None, 0).variables
    # A misspelt name is reported here, in the user's own text.
    Evaluator(f"~ {right}", table).columns({k: v for k, v in wanted.items() if v.kind == "name"})
    used = {label for term in terms.terms for label in term}
    # A removed variable still decides which rows are complete.
    training = regressors(" - ".join([left, *(label for label in wanted if label not in used)]))
    given = in_same_rows(f"~ {right}", training, data=data, needs_x=False)
    if training.y_name in given.blueprint.variables:
        raise ValueError(f"The response {training.y_name} cannot be an instrument.")
    blueprint = replace(training.blueprint, formula=f"{left} | {right}")
    return replace(training, blueprint=blueprint), given


def missing_marks(table: pd.DataFrame | NamedMatrix, labels: pd.Index | None) -> Any:
    """A per-row argument that is missing where `table` is: a row leaves both or neither."""
    if not len(table):
        return np.empty(0)
    missing = nan_rows(table.values) if isinstance(table, NamedMatrix) else table.isna().any(axis=1)
    marks = np.where(missing, np.nan, 0.0)
    return marks if labels is None else pd.Series(marks, labels)


def updated_parts(old: str, change: str) -> str:
    """Each part of `old`, changed by that part of `change`."""
    (left, right), (new_left, new_right) = _parts(old), _parts(change)
    if new_right is not None:
        right = _right_side(updated(left if right is None else f"~ {right}", f"~ {new_right}"))
    left = updated(left, new_left)
    return left if right is None else f"{left} | {right}"


def _parts(formula: str) -> tuple[str, str | None]:
    """The text before and after the bar."""
    tree = parse(formula)
    if not (tree.is_operator("~") and (bar := tree.operands[-1]).is_operator("|")):
        return formula, None
    if bar.operands[0].is_operator("|"):
        raise error_at(formula, bar.position, 'ivreg takes one bar, as in "y ~ x + w | z + w".')
    return formula[: bar.position].rstrip(), formula[bar.position + 1 :].strip()


def _right_side(formula: str) -> str:
    return formula[parse(formula).position + 1 :].strip()


def _has_dot(text: str) -> bool:
    return any(node.kind == "dot" for node in parse(text).walk())
