"""The two ways in which a matrix's numbers are held: an array, or sparse by columns."""

from typing import Any, TypeAlias

import numpy as np
from scipy import sparse

from rstyle.base.memory import require_memory

Matrix: TypeAlias = np.ndarray | sparse.csc_array


def as_dense(matrix: Any, way_out: str = "Keep it sparse, or take fewer columns.") -> np.ndarray:
    """An array or a sparse matrix as an array, if that fits in memory."""
    if not sparse.issparse(matrix):
        return matrix
    rows, columns = matrix.shape
    require_memory(8 * rows * columns, f"A dense {rows:,} × {columns:,} matrix", way_out)
    return matrix.toarray()


def as_csc(matrix: Any) -> sparse.csc_array:
    """Any scipy sparse matrix as float64 CSC, sorted and without repeats. It may share memory."""
    columns = sparse.csc_array(matrix, dtype=float)
    if not columns.has_canonical_format:
        columns = columns.copy()
        columns.sum_duplicates()
    return columns
