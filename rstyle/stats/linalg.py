"""R's `eigen` and `svd`."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import linalg, sparse
from scipy.linalg import lapack

from rstyle.base.arguments import checked, flag, whole
from rstyle.base.errors import listing
from rstyle.base.frames import numeric_columns
from rstyle.base.magnitudes import largest_magnitude
from rstyle.base.matrices.named import NamedMatrix
from rstyle.base.matrices.storage import as_dense
from rstyle.base.memory import require_memory
from rstyle.base.results import Result, Section
from rstyle.base.vectors import to_pandas

SYMMETRY_TOLERANCE = 100 * np.finfo(float).eps
# Up to this size R's own LAPACK routine is used, for its signs. Divide and conquer is faster.
SMALL_MATRIX = 50
# From this many rows per column LAPACK would also begin with QR, so the signs are still R's.
TALL = 2


@dataclass(frozen=True, repr=False, eq=False)
class Eigen(Result):
    """`vectors[:, j]` has length 1 and belongs to `values[j]`."""

    values: np.ndarray
    vectors: np.ndarray | None

    def _sections(self) -> Iterator[Section]:
        yield f"eigen() decomposition\nvalues\n{self.values}"
        yield "" if self.vectors is None else f"vectors\n{self.vectors}"


@dataclass(frozen=True, repr=False, eq=False)
class Svd(Result):
    """x = u @ diag(d) @ v.T."""

    d: np.ndarray
    u: np.ndarray | None
    v: np.ndarray | None

    def _sections(self) -> Iterator[Section]:
        for name, part in [("d", self.d), ("u", self.u), ("v", self.v)]:
            yield "" if part is None else f"{name}\n{part}"


@checked
def eigen(x: Any, symmetric: bool | None = None, only_values: bool = False) -> Eigen:
    """Eigenvalues and eigenvectors, as the fields `values` and `vectors`.

    A symmetric matrix's values are in decreasing order. Otherwise they may be complex, and are in
    decreasing order of modulus. The sign of each vector is arbitrary.

    Args:
        x: A square matrix or data frame.
        symmetric: True reads only the lower triangle. By default, x is inspected.
        only_values: Leave the vectors out.

    Example:
        >>> from rstyle import *
        >>> eigen([[2, 1], [1, 2]]).values
        array([3., 1.])
    """
    matrix, wants_vectors = _matrix(x), not flag("only_values", only_values)
    if matrix.shape[0] != matrix.shape[1]:
        raise ValueError(
            f"x must be square, not {matrix.shape[0]} × {matrix.shape[1]}. For data, pass its "
            "covariance or correlation matrix, or use svd."
        )
    if _is_symmetric(matrix) if symmetric is None else flag("symmetric", symmetric):
        values, vectors = _symmetric_eigen(matrix, wants_vectors)
        order: slice | np.ndarray = slice(None, None, -1)
    else:
        values, vectors = (
            np.linalg.eig(matrix) if wants_vectors else (np.linalg.eigvals(matrix), None)
        )
        if matrix.dtype.kind == "f" and not values.imag.any():  # From 2.5, numpy gives complex.
            values, vectors = values.real, None if vectors is None else vectors.real
        order = np.argsort(-np.abs(values), kind="stable")
    # BLAS cannot multiply by a reversed view.
    return Eigen(values[order].copy(), None if vectors is None else vectors[:, order].copy("K"))


def _symmetric_eigen(matrix: np.ndarray, wants_vectors: bool) -> tuple[np.ndarray, Any]:
    """In increasing order, from the lower triangle."""
    if not wants_vectors:
        return np.linalg.eigvalsh(matrix), None
    if len(matrix) <= SMALL_MATRIX:
        return linalg.eigh(matrix, driver="evr", check_finite=False)
    return np.linalg.eigh(matrix)


def _is_symmetric(matrix: np.ndarray) -> bool:
    """Entry by entry, so that one huge variance cannot hide a difference among the small ones."""
    if np.array_equal(matrix, matrix.conj().T):
        return True
    scales = np.sqrt(np.abs(matrix.diagonal()))
    allowed = SYMMETRY_TOLERANCE * np.maximum(np.abs(matrix), np.outer(scales, scales))
    return bool((np.abs(matrix - matrix.conj().T) <= allowed).all())


@checked
def svd(x: Any, nu: int | None = None, nv: int | None = None) -> Svd:
    """The singular value decomposition, as the fields `d` (decreasing), `u` and `v`.

    As in R, and unlike numpy, the columns of `v` are the right singular vectors.

    Args:
        x: A matrix or a numeric data frame. A vector is one column.
        nu: How many left singular vectors; by default, the lesser of the rows and the columns.
        nv: How many right ones, likewise.

    Example:
        >>> from rstyle import *
        >>> parts = svd(scale(data("fgl").drop(columns="type")), nu=2)
        >>> parts.d.shape, parts.u.shape, parts.v.shape
        ((9,), (214, 2), (9, 9))
    """
    matrix = _matrix(x)
    rows, columns = matrix.shape
    least = min(rows, columns)
    left = least if nu is None else whole("nu", nu, 0, rows)
    right = least if nv is None else whole("nv", nv, 0, columns)
    if matrix.dtype.kind == "f" and rows >= TALL * columns and left <= least:
        return _tall_svd(matrix, left, right)
    if left == right == 0:
        return Svd(np.linalg.svd(matrix, compute_uv=False), None, None)
    if is_full := max(left, right) > least:
        what = f"All the singular vectors of a {rows:,} × {columns:,} matrix"
        require_memory(8 * (rows**2 + columns**2), what, f"Keep nu and nv to {least:,}.")
    u, d, v_rows = np.linalg.svd(matrix, full_matrices=is_full)
    return Svd(d, u[:, :left] if left else None, v_rows[:right].conj().T if right else None)


def _tall_svd(matrix: np.ndarray, left: int, right: int) -> Svd:
    """LAPACK's own plan, QR and then the triangle's SVD, but with its faster, recursive QR."""
    rows, columns = matrix.shape
    # A power of two rounds nothing, and keeps the reflections away from overflow and underflow.
    exponent = int(np.frexp(largest_magnitude(matrix))[1])
    scaled = np.ldexp(matrix, -exponent, order="F")
    reflectors, blocks, _ = lapack.dgeqrt(min(32, columns), scaled, overwrite_a=True)
    small, d, v_rows = linalg.svd(np.triu(reflectors[:columns]), check_finite=False)
    u = None
    if left:
        u = np.zeros((rows, left), order="F")
        u[:columns] = small[:, :left]
        u = lapack.dgemqrt(reflectors, blocks, u, overwrite_c=True)[0]
    return Svd(np.ldexp(d, exponent), u, v_rows[:right].T if right else None)


def _matrix(x: Any) -> np.ndarray:
    x = to_pandas(x)
    names = x.columns if isinstance(x, pd.DataFrame | NamedMatrix) else None
    if isinstance(x, pd.DataFrame):
        x = numeric_columns(x)
    elif isinstance(x, NamedMatrix) or sparse.issparse(x):
        x = as_dense(NamedMatrix(x).values, "scipy.sparse.linalg finds the leading vectors.")
    elif isinstance(x, np.ma.MaskedArray):
        x = np.where(np.ma.getmaskarray(x), np.nan, x.data)
    matrix = np.asarray(x)
    if matrix.dtype.kind not in "fiubc":
        raise TypeError(f"x must hold numbers, not {matrix.dtype} values.")
    if matrix.ndim > 2 or matrix.size == 0:
        raise ValueError(f"x must be a matrix with rows and columns, not of shape {matrix.shape}.")
    matrix = matrix if matrix.ndim == 2 else matrix.reshape(-1, 1)
    if len(bad := np.flatnonzero(~np.isfinite(matrix).all(axis=0))):
        where = listing(bad if names is None else names[bad])
        raise ValueError(f"x has missing or infinite values, in column {where}.")
    return matrix.astype(complex if matrix.dtype.kind == "c" else float, copy=False)
