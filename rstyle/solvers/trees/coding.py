"""Rank codes for the predictors, made once and shared by every tree."""

import numpy as np

from rstyle.jit.kernels import read_only
from rstyle.parallel.bars import progress
from rstyle.solvers.trees.compiling import entry
from rstyle.solvers.trees.layout import MISSING_CODE, Columns

# A variable with no more values than this gets the codes 0, 1, 2, ...
FEW_VALUES = 256
CELLS_PER_CALL = 2**20
MOST_NONZERO = 0.6


def code_columns(x: np.ndarray, n_levels: np.ndarray) -> Columns:
    """Code `x` (rows × variables, NaN where missing). Factors already hold their level's number."""
    values = read_only(x.T)
    p, n = values.shape
    codes, span = np.empty((p, n), np.uint32), np.empty(p, np.int64)
    n_levels = np.array(n_levels, np.int64)
    # The search groups rows by their codes' leading bits. A cut's gain changes fastest near the
    # ends of a variable, so codes are spread out there and the groups come out smaller.
    spread = np.arcsin(np.sqrt((np.arange(n) + 0.5) / n)) * (2 / np.pi)
    step = max(1, CELLS_PER_CALL // n)  # Ctrl-C is heard between calls.
    for first in progress(range(0, p, step), description="ranking"):
        part = slice(first, first + step)
        orders = np.argsort(np.fmin(values[part], np.inf))  # NaN sorts slowly, so it becomes ∞.
        _assign_codes(values[part], orders, n_levels[part], spread, codes[part], span[part])
    sparse = (np.count_nonzero(codes, axis=1) <= MOST_NONZERO * n) & (n_levels == 0)
    return Columns(values, codes, span, n_levels, codes.max(axis=1) == MISSING_CODE, sparse)


@entry
def _assign_codes(
    values: np.ndarray,
    orders: np.ndarray,
    n_levels: np.ndarray,
    spread: np.ndarray,
    codes: np.ndarray,
    span: np.ndarray,
) -> None:
    p, n = values.shape
    for variable in range(p):
        order, distinct, previous = orders[variable], 0, np.nan
        for row in order:
            value = values[variable, row]
            distinct += value != previous and value == value
            previous = value
        width = max(distinct, 1)
        if distinct > FEW_VALUES:
            width = 2 * FEW_VALUES
            while width < min(3 * distinct, 2**31):
                width *= 2
        span[variable] = n_levels[variable] if n_levels[variable] else width
        rank, code, n_lowest, previous = 0, 0, 0, np.nan
        for place in range(n):
            row = order[place]
            value = values[variable, row]
            if value != value:
                code = MISSING_CODE
            elif n_levels[variable]:
                code = int(value)
            elif value != previous:
                n_lowest = place if rank == 1 else n_lowest  # However many, they need one code.
                share = spread[(place - n_lowest) * n // (n - n_lowest)] if rank else 0.0
                code = rank + int(share * (width - distinct))
                rank += 1
            codes[variable, row] = code
            previous = value
