"""The matrices of R's Matrix, slam and tm packages, from their converted slots."""

import re
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from rstyle.base.matrices.named import NamedMatrix
from rstyle.io.rfiles.objects import Unconverted
from rstyle.io.rfiles.stream import DamagedError, Stream

# In a name such as dgCMatrix the letters are the type, the symmetry and the storage.
MATRIX_CLASS = re.compile(r"[dln]([gst][CRT]|di|ge)Matrix")


def axis_labels(dimnames: Any, count: int = 2) -> list[Any]:
    """The labels along each axis, or None for an axis without any."""
    if dimnames is None or not len(dimnames):
        return [None] * count
    given = dimnames.values() if isinstance(dimnames, dict) else dimnames
    return [None if labels is None or not len(labels) else list(labels) for labels in given]


def triplet_matrix(fields: dict[str, Any], stream: Stream) -> NamedMatrix:
    shape = _shape([*fields["nrow"], *fields["ncol"]], stream)
    with np.errstate(invalid="raise"):
        positions = tuple(np.asarray(fields[axis]).astype(np.int64) - 1 for axis in "ij")
    rows, columns = axis_labels(fields.get("dimnames"))
    return NamedMatrix(sparse.coo_array((_entries(fields["v"]), positions), shape), columns, rows)


def s4_matrix(name: str, slots: dict[str, Any], stream: Stream) -> NamedMatrix | Unconverted:
    if not MATRIX_CLASS.fullmatch(name):
        return Unconverted(name)
    shape = _shape(slots["Dim"], stream)
    if name[1] != "g" and shape[0] != shape[1]:
        raise DamagedError(f"a {name} is not square")
    if any(np.asarray(slots[part]).dtype.kind != "i" for part in "ijp" if part in slots):
        raise DamagedError("the positions in a sparse matrix are not all integers")
    stored = slots["x"] if "x" in slots else np.ones(len(slots.get("i", slots.get("j", ()))))
    entries = _entries(stored)
    matrix: Any
    if name[1:3] == "ge":
        matrix = entries.reshape(shape, order="F")
    elif name[1:3] == "di":
        matrix = sparse.diags_array(entries) if len(entries) else sparse.csc_array(shape)
    elif name[2] == "T":
        matrix = _summed(entries, (slots["i"], slots["j"]), shape, is_logical=name[0] != "d")
    else:
        layout, within = (sparse.csc_array, "i") if name[2] == "C" else (sparse.csr_array, "j")
        matrix = layout((entries, slots[within], slots["p"]), shape)
        # scipy trusts the positions, and would write outside the matrix.
        matrix.check_format(full_check=True)
        if np.any(np.diff(slots["p"]) < 0) or slots["p"][-1] != len(entries):
            raise DamagedError("the columns of a sparse matrix do not add up")
    rows, columns = axis_labels(slots["Dimnames"])
    if name[1] == "s":  # One triangle is stored, and perhaps one set of names.
        matrix = matrix + (sparse.triu(matrix, 1) + sparse.tril(matrix, -1)).T
        rows, columns = rows or columns, columns or rows
    if "U" in slots.get("diag", ()):  # A diagonal of ones is implied.
        matrix = matrix + sparse.eye_array(shape[0])
    return NamedMatrix(matrix, columns, rows)


def _shape(sizes: Any, stream: Stream) -> tuple[int, int]:
    rows, columns = map(int, sizes)
    stream.reserve(32 * max(columns, 0))  # Even an empty column takes room.
    return rows, columns


def _entries(stored: Any) -> np.ndarray:
    return pd.Series(stored, copy=False).to_numpy(dtype=float, na_value=np.nan, copy=True)


def _summed(entries: np.ndarray, positions: Any, shape: Any, is_logical: bool) -> Any:
    """Repeated entries add up, or are joined by R's `|`, where TRUE outweighs NA."""
    if not is_logical:
        return sparse.coo_array((entries, positions), shape).tocsc()
    # Infinity marks TRUE, so that no number of NAs, which count 1, reaches it.
    marks = np.where(entries == 1, np.inf, np.isnan(entries))
    matrix = sparse.coo_array((marks, positions), shape).tocsc()
    matrix.data = np.select([np.isinf(matrix.data), matrix.data > 0], [1.0, np.nan])
    return matrix
