"""textir's statistics of a matrix's columns. Sparse input is never made dense."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from rstyle.base.arguments import checked, flag
from rstyle.base.errors import listing, warn
from rstyle.base.magnitudes import largest_magnitude, require_scale
from rstyle.base.matrices.named import NamedMatrix
from rstyle.base.matrices.storage import as_dense
from rstyle.base.vectors import require_same_order, to_pandas
from rstyle.design.sources import as_table_or_matrix, missing_rows
from rstyle.models.penalised.arguments import count_matrix
from rstyle.models.unsupervised.inputs import LARGEST_VALUE
from rstyle.solvers.components import Standardised
from rstyle.solvers.directions import centres_and_spreads


def complete_matrix(name: str, given: Any, least_rows: int = 0) -> NamedMatrix:
    """`given` as finite floats, under its own labels. It may share the caller's memory."""
    x = as_table_or_matrix(name, given)
    if not isinstance(x, NamedMatrix):
        raise TypeError(f"{name} must be all numbers. Code text and factors with model_matrix.")
    if (missing := missing_rows(name, x.values, x.columns)) is not None:
        raise ValueError(f"{name} has missing values, in row {listing(x.index[missing])}.")
    if x.shape[0] < least_rows:
        raise ValueError(f"{name} must have {least_rows} or more rows.")
    require_scale(name, largest_magnitude(x.values), LARGEST_VALUE)
    return x


@checked
def sdev(x: Any) -> pd.Series:
    """Each column's standard deviation, with the divisor n − 1.

    Args:
        x: A numeric data frame, or a dense or sparse matrix.

    Example:
        >>> from rstyle import *
        >>> float(sdev(data("USArrests"))["Murder"].round(3))
        4.356
    """
    x = complete_matrix("x", x, 2)
    return pd.Series(centres_and_spreads(x.values)[1], x.columns)


@checked
def corr(x: Any, y: Any) -> pd.Series | pd.DataFrame:
    """Each column's correlation with y. As in R, a constant column's is missing.

    Args:
        x: A numeric data frame, or a dense or sparse matrix.
        y: A vector, or a matrix, for which the result has a column for each of its own.

    Example:
        >>> from rstyle import *
        >>> arrests = data("USArrests")
        >>> float(corr(arrests, arrests.Murder)["Assault"].round(3))
        0.802
    """
    require_same_order({"x": x, "y": y})
    left, right = complete_matrix("x", x, 2), complete_matrix("y", y)
    if left.shape[0] != right.shape[0]:
        raise ValueError(f"x has {left.shape[0]} rows, but y has {right.shape[0]}.")
    products = _standardised("x", left, left.values).transpose_times(
        _standardised("y", right, as_dense(right.values)).values
    )
    table = pd.DataFrame(
        np.clip(products / (left.shape[0] - 1), -1, 1), left.columns, right.columns
    )
    return table if np.ndim(to_pandas(y)) == 2 else table.iloc[:, 0].rename(None)


def _standardised(name: str, x: NamedMatrix, values: Any) -> Standardised:
    centres, spreads = centres_and_spreads(values)
    if not spreads.all():
        which = f"The column {listing(x.columns[spreads == 0])} of " if x.shape[1] > 1 else ""
        warn(f"{which}{name} is constant, so it has no correlation.")
    return Standardised.of(values, centres, np.where(spreads, spreads, np.nan))


@checked
def tfidf(x: Any, normalize: bool = True) -> Any:
    """Term frequency times log(documents / (1 + documents with the term)), as in textir.

    The result has the form of x, but a scipy matrix is always CSC. An empty document stays 0.

    Args:
        x: Counts, documents × terms: a data frame, or a dense or sparse matrix.
        normalize: Divide each row by its total first.

    Example:
        >>> from rstyle import *
        >>> x = DocumentTermMatrix(["red red fox", "grey fox", "grey owl", "barn owl"])
        >>> float(tfidf(x)[0, "red"].round(3))
        0.462
    """
    x = to_pandas(x)
    table = complete_matrix("x", x, 1)
    counts = count_matrix("x", table.values, table.columns)
    rarity = np.log(table.shape[0]) - np.log1p((counts > 0).sum(axis=0))
    totals = counts.sum(axis=1) if flag("normalize", normalize) else np.ones(table.shape[0])
    values = (
        sparse.diags_array(1 / np.where(totals, totals, 1)) @ counts @ sparse.diags_array(rarity)
    )
    if isinstance(x, pd.DataFrame) and not table.is_sparse:
        return pd.DataFrame(values, x.index, x.columns)
    if isinstance(x, NamedMatrix | pd.DataFrame):
        return NamedMatrix(values, table.columns, table.index)
    return values.tocsc() if table.is_sparse else values
