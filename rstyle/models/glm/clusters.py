"""A user's `cluster=`, as group codes for the rows that a fit used."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from rstyle.base.errors import counted, suggestion, user_frame
from rstyle.base.matrices.named import NamedMatrix
from rstyle.base.vectors import as_array, require_same_order, to_pandas
from rstyle.design.context import Context
from rstyle.design.evaluation import Evaluator
from rstyle.design.sources import Table
from rstyle.design.syntax import parse
from rstyle.design.terms import expand
from rstyle.fits.call import Call
from rstyle.models.glm.estimated import Estimated


def cluster_codes(fit: Estimated, cluster: Any) -> list[np.ndarray]:
    """For each way of clustering, codes from 0 for the rows with positive weights."""
    call = fit.required_call("cluster=")
    table, labels = _fitted_data(call)
    codes = []
    for name, values, is_from_data in _variables(to_pandas(cluster), table, fit):
        rows = fit.record.rows
        if is_from_data and len(values) == len(labels):
            chosen = as_array(name, values)[rows]
        else:
            chosen = _in_fitted_rows(name, values, fit, labels)
        groups, levels = pd.factorize(pd.Series(chosen[fit.solution.used]))
        if missing := int(np.count_nonzero(groups < 0)):
            raise ValueError(
                f"{name} is missing in {counted(missing, 'row')} that the fit used. Fit the model "
                "again without them."
            )
        if len(levels) < 2:
            raise ValueError(
                f"{name} puts all the fit's rows in one cluster. Clustered errors need at least "
                "two, and are reliable only with dozens."
            )
        codes.append(groups)
    if not codes:
        raise ValueError("cluster names no variable.")
    return codes


def _fitted_data(call: Call) -> tuple[Table, pd.Index]:
    """The columns that a cluster can name, and the labels of all the rows that were passed."""
    formula = call.argument("formula")
    source = to_pandas(call.argument(call.inputs[0] if formula is None else "data"))
    if formula is None and not isinstance(source, pd.DataFrame):
        count = np.shape(source)[0]
        return Table("x", None), source.index if isinstance(source, pd.Series) else pd.RangeIndex(
            count
        )
    table = Table("data", source)
    if table.rows is not None:
        return table, table.row_labels(table.rows)
    with call.context().active():
        response = Evaluator(formula, table).column(parse(formula).operands[0])
    return table, pd.RangeIndex(len(response))


def _variables(cluster: Any, table: Table, fit: Estimated) -> list[tuple[str, Any, bool]]:
    """Each variable's name in errors, its values, and whether they are in the data's order."""
    if isinstance(cluster, str):
        return [(name, values, True) for name, values in _named(cluster, table).items()]
    if isinstance(cluster, NamedMatrix | np.ndarray) and np.ndim(cluster) == 2:
        cluster = cluster.to_frame() if isinstance(cluster, NamedMatrix) else pd.DataFrame(cluster)
    if isinstance(cluster, pd.DataFrame | Mapping):
        return [(f"cluster {name}", values, False) for name, values in cluster.items()]
    if isinstance(cluster, list | tuple) and len(cluster) < len(fit.index):
        # A short list of text that repeats itself is a vector of the wrong length.
        texts = [each for each in cluster if isinstance(each, str)]
        if len(set(texts)) == len(texts) and all(isinstance(e, str) or np.ndim(e) for e in cluster):
            return [found for each in cluster for found in _variables(to_pandas(each), table, fit)]
    if np.ndim(cluster) != 1:
        raise TypeError(
            'cluster must be a vector, a column\'s name, or a formula such as "~ firm".'
        )
    return [("cluster", cluster, False)]


def _named(text: str, table: Table) -> dict[str, Any]:
    if text in table:
        return {text: table[text]}
    if "~" not in text:
        raise ValueError(
            f"cluster={text!r} is not a column of the data as it was fitted."
            f"{suggestion(text, table)} Pass a column's name, a formula, or the values."
        )
    terms = expand(text, None, 0)
    if terms.response is not None or any(len(term) > 1 for term in terms.terms):
        raise ValueError(
            'A formula for cluster is a sum of variables, such as "~ firm + year". For a cluster '
            "per combination of them, pass one vector that labels the combinations."
        )
    nodes = {name: terms.variables[name] for (name,) in terms.terms}
    with Context(user_frame()[0], earlier_text="").active():
        return Evaluator(text, table).columns(nodes)


def _in_fitted_rows(name: str, values: Any, fit: Estimated, labels: pd.Index) -> Any:
    """`values` has an entry for each row of the data, or for each that the fit used."""
    rows, array = fit.record.rows, as_array(name, values)
    if len(array) not in (len(labels), len(rows)):
        used = "" if len(rows) == len(labels) else f", of which the fit used {len(rows):,}"
        raise ValueError(
            f"{name} has {len(array):,} values, but the data has {len(labels):,} rows{used}."
        )
    own = values.index if isinstance(values, pd.Series) else None
    if own is not None and own.equals(labels):
        return array[rows]
    if own is not None and own.equals(fit.index):
        return array
    is_whole = len(array) == len(labels)
    require_same_order({"data": pd.Series(0, labels if is_whole else fit.index), name: values})
    if len(rows) == len(labels) and (rows != np.arange(len(rows))).any():
        raise ValueError(
            f"subset= reordered or repeated the rows, so {name} could be in the data's order or in "
            "the fit's. Pass a column's name, or a Series with the row labels."
        )
    return array[rows] if is_whole else array
