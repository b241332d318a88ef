"""Every other value that is not plain JSON, an array or one of the table's classes, as parts."""

import datetime
import math
from collections.abc import Callable, Mapping
from decimal import Decimal
from typing import Any

import numpy as np
from scipy import sparse

from rstyle.base.matrices.named import NamedMatrix
from rstyle.base.vectors import to_pandas
from rstyle.design.syntax import Node
from rstyle.tools.saving import frames
from rstyle.tools.saving.archive import require
from rstyle.tools.saving.frames import Parts

SPARSE = {"csc": sparse.csc_array, "csr": sparse.csr_array}


def parts_of(value: Any) -> Parts:
    if isinstance(value, np.ndarray):
        if value.dtype.names:
            return "records", [{name: value[name] for name in value.dtype.names}]
        return "objects", [value.ravel().tolist(), list(value.shape)]
    if isinstance(value, np.generic):
        return "scalar", [
            value.dtype.str,
            value.astype("i8" if value.dtype.kind in "mM" else value.dtype).item(),
        ]
    if isinstance(value, float):
        return "float", [str(value)]
    if isinstance(value, NamedMatrix):
        return "matrix", [value.values, value.columns, value.index, value.dropped]
    if sparse.issparse(value):
        value = value if value.format in SPARSE else value.tocsc()
        return "sparse", [value.format, value.data, value.indices, value.indptr, list(value.shape)]
    if isinstance(value, Node):
        # A flat list, because a long sum is too deep for recursion.
        return "expression", [
            [node.kind, node.text, node.position, len(node.operands), list(node.keywords)]
            for node in value.walk()
        ]
    if isinstance(value, Mapping):
        return "dict", [list(value), list(value.values())]
    if isinstance(value, tuple | set):
        return ("tuple" if isinstance(value, tuple) else "set"), list(value)
    if isinstance(value, range | slice):
        return type(value).__name__, [value.start, value.stop, value.step]
    if parts := frames.parts_of(to_pandas(value)):
        return parts
    if isinstance(value, datetime.date):
        return "date", [value.isoformat()]
    if isinstance(value, Decimal):
        return "decimal", [str(value)]
    raise TypeError(f"A file of data cannot hold the {type(value).__name__} that is in this fit.")


def _records(columns: dict[str, np.ndarray]) -> np.ndarray:
    (shape,) = {column.shape for column in columns.values()}
    dtype = np.dtype([(name, column.dtype) for name, column in columns.items()], align=True)
    records = np.zeros(shape, dtype)
    for name, column in columns.items():
        records[name] = column
    return records


def _objects(items: list[Any], shape: list[int]) -> np.ndarray:
    require(math.prod(shape) == len(items) and max(shape, default=0) < 2**31, "array of objects")
    return np.fromiter(items, object, len(items)).reshape(shape)


def _scalar(dtype: str, value: Any) -> np.generic:
    require(np.dtype(dtype).kind in "biufmM", "scalar")
    return np.array([value], dtype)[0]


def _sparse(layout: str, data: Any, indices: Any, starts: Any, shape: list[int]) -> Any:
    require(len(shape) == 2 and indices.dtype.kind == starts.dtype.kind == "i", "sparse matrix")
    # scipy's own check passes over the starts if they end in 0.
    require(data.dtype.kind in "biuf" and np.all(starts[:-1] <= starts[1:]), "sparse matrix")
    matrix = SPARSE[layout]((data, indices, starts), shape=tuple(shape))
    matrix.check_format(full_check=True)
    return matrix


def _expression(*nodes: list[Any]) -> Node:
    built: list[Node] = []
    for kind, text, position, count, keywords in reversed(nodes):
        require((type(kind), type(text), type(position)) == (str, str, int), "expression")
        operands = tuple(built.pop() for _ in range(count))
        built.append(Node(kind, text, position, operands, tuple(keywords)))
    (root,) = built
    return root


BUILDERS: dict[str, Callable[..., Any]] = {
    "records": _records,
    "objects": _objects,
    "scalar": _scalar,
    "float": float,
    "matrix": NamedMatrix,
    "sparse": _sparse,
    "expression": _expression,
    "dict": lambda keys, values: dict(zip(keys, values, strict=True)),
    "tuple": lambda *items: items,
    "set": lambda *items: set(items),
    "range": range,
    "slice": slice,
    "date": datetime.date.fromisoformat,
    "decimal": Decimal,
    **frames.BUILDERS,
}
