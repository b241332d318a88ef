"""textir's multinomial inverse regression."""

from typing import Any

import numpy as np
import pandas as pd

from rstyle.base.arguments import refuse_unknown
from rstyle.base.matrices.named import NamedMatrix
from rstyle.base.matrices.storage import as_dense
from rstyle.base.positions import resolve_positions
from rstyle.design.matching import column_order
from rstyle.models.dmr.fit import dmr
from rstyle.models.dmr.result import DmrFit
from rstyle.models.penalised.arguments import count_matrix
from rstyle.models.text.columns import complete_matrix


def mnlm(cl: Any, covars: Any = None, counts: Any = None, *args: Any, **options: Any) -> DmrFit:
    """textir's name for `dmr`: regress word counts on the documents' attributes.

    Args:
        cl: A cluster from `makeCluster`, a Dask client, or None for this machine's cores.
        covars: The attributes, or a formula.
        counts: A dense or sparse matrix of documents × words.
        *args: As for `dmr`: `mu`, `bins` and so on.
        **options: Any argument of `dmr`, such as `bins` and `gamma`.

    Example:
        >>> from rstyle import *
        >>> spam = data("spam")[::10]
        >>> coef(mnlm(None, spam[["capitalAve"]], spam[["free", "you", "hp"]] > 0)).shape
        (2, 3)
    """
    return dmr(cl, covars, counts, *args, **options)


def srproj(obj: Any, counts: Any, dir: Any = None, **options: Any) -> pd.DataFrame:
    """Sufficient reductions: each document's mean slope on each attribute, then its length `m`.

    Regress an attribute on its column and `m` to predict it from the words.

    Args:
        obj: A fit from `mnlm` or `dmr`, or its table of coefficients.
        counts: Documents × words. Words are matched by name, and those not in the fit are ignored.
        dir: The attributes to project on: names, or positions from 0. By default, all.
        **options: For the fit's `coef`, such as `select` and `k`.

    Example:
        >>> from rstyle import *
        >>> spam = data("spam")[::10]
        >>> words = spam.iloc[:, :48] > 0
        >>> fit = mnlm(None, (spam[["type"]] == "spam") * 1, words)
        >>> list(srproj(fit, words))
        ['type', 'm']
    """
    refuse_unknown("srproj", options, ("obj", "counts", "dir", "select", "s", "k", "corrected"))
    if isinstance(obj, DmrFit):
        obj = obj.coef(sparse=True, **options)
    elif options:
        raise TypeError("A table of coefficients is already selected. Pass the fit instead.")
    if not isinstance(obj, pd.DataFrame | NamedMatrix):
        raise TypeError(f"obj must be a fit from mnlm, or its coef(), not a {type(obj).__name__}.")
    table, x = complete_matrix("obj", obj, 1), complete_matrix("counts", counts)
    rows = np.arange(int(table.index[0] == "intercept"), table.shape[0])
    if dir is not None:
        rows = rows[resolve_positions("dir", dir, len(rows), table.index[rows], unit="attribute")]
    if "m" in table.index[rows]:
        raise ValueError("An attribute is called 'm', as the documents' lengths are. Rename it.")
    # Words that had no names are numbered from 1 in the fit.
    named = not table.columns.equals(pd.RangeIndex(1, table.shape[1] + 1))
    order = column_order("counts", x.columns, table.columns, named)
    values = count_matrix("counts", x.values, x.columns)
    values = values if order is None else values[:, order]
    lengths = values.sum(axis=1)
    sums = values @ as_dense(table.values[rows]).T
    means = sums / np.where(lengths, lengths, 1)[:, None]
    return pd.DataFrame(means, x.index, table.index[rows]).assign(m=lengths)
