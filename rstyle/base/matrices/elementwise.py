"""numpy's elementwise functions on dense or sparse values, keeping zeros unstored if they stay."""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import sparse

from rstyle.base.matrices.storage import as_dense
from rstyle.base.memory import require_memory

LOGICAL = (np.logical_and, np.logical_or, np.logical_xor, np.logical_not, np.invert)
LOGICAL += (np.bitwise_and, np.bitwise_or, np.bitwise_xor)  # type: ignore[assignment]
# scipy is several times quicker at these, between two sparse matrices.
SCIPY_HAS = {np.add: operator.add, np.subtract: operator.sub, np.multiply: operator.mul}


def widened(values: Any) -> Any:
    """Logicals and small integers as floats, so that True + True is 2 and nothing overflows."""
    is_narrow = values.dtype.kind in "biu" and values.dtype != np.int64
    return values.astype(float) if is_narrow else values


def elementwise(function: Callable[..., Any], *operands: Any) -> Any:
    """`function` of one or two operands: matrices of one shape, or arrays that broadcast to it.

    Sparse operands are CSC without repeats. The result shares no memory with them.
    """
    operands = operands if function in LOGICAL else tuple(map(widened, operands))
    stored = [operand for operand in operands if sparse.issparse(operand)]
    with np.errstate(all="ignore"):  # As in R and pandas, 1 / 0 and 0 / 0 need no comment.
        if not stored:
            return function(*operands)
        at_zero = function(*(np.zeros((), x.dtype) if sparse.issparse(x) else x for x in operands))
        if 2 * np.count_nonzero(at_zero) > np.size(at_zero):
            way_out = "Zeros would not stay zero, as they do in log1p(x), x > 0 or x * 2."
            return function(*(as_dense(operand, way_out) for operand in operands))
        if len(stored) == 2 and function in SCIPY_HAS:
            return SCIPY_HAS[function](*stored)
        places = stored[0] if len(stored) == 1 else (stored[0] != 0) + (stored[1] != 0)
        if np.any(at_zero):
            places = (places != 0) + _spread(at_zero != 0, places.shape)
        values = function(*(_at(places, operand) for operand in operands))
    result = sparse.csc_array((values, places.indices.copy(), places.indptr.copy()), places.shape)
    result.eliminate_zeros()
    return result


def _spread(mask: np.ndarray, shape: tuple[int, int]) -> sparse.csc_array:
    """A mask of rows, of columns or of entries, as a sparse matrix of this shape."""
    copies = np.ones((shape[0] // mask.shape[0], shape[1] // mask.shape[1]), bool)
    require_memory(
        40 * copies.size * int(np.count_nonzero(mask)),
        "Storing the zeros that change, as in 0 / 0,",
        "Leave out empty rows and columns first: x[rowSums(x) > 0].",
    )
    return sparse.csc_array(sparse.kron(sparse.coo_array(mask), copies, format="csc"), dtype=bool)


def _at(places: sparse.csc_array, operand: Any) -> np.ndarray:
    """The operand's value at each stored entry of `places`."""
    if operand is places or not operand.ndim:
        return places.data if operand.ndim else operand
    if not places.nnz:
        return np.empty(0, operand.dtype)
    if not sparse.issparse(operand) and operand.shape == (places.shape[0], 1):
        return operand[:, 0][places.indices]
    columns = np.repeat(np.arange(places.shape[1]), np.diff(places.indptr))
    whole = operand if sparse.issparse(operand) else np.broadcast_to(operand, places.shape)
    return whole[places.indices, columns]
