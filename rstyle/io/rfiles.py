"""R's own data files. rdata parses them, and this module turns its tree into our types.

rdata's converter is not used, because it drops repeated names and the shape of text matrices.
"""

import lzma
import os
import warnings
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from rstyle.base.arguments import checked
from rstyle.base.named_matrix import NamedMatrix

NUMERIC_TYPES = ("LGL", "INT", "REAL", "CPLX")
TYPE_NAMES = {"CLO": "function", "ENV": "environment", "LANG": "formula or call", "SYM": "name"}
TIME_UNITS = {"secs": "s", "mins": "min", "hours": "h", "days": "D", "weeks": "W"}
DAMAGED = (
    AssertionError,
    EOFError,
    IndexError,
    KeyError,
    NotImplementedError,
    ValueError,
    lzma.LZMAError,
    zlib.error,
)


@dataclass(frozen=True)
class Unconverted:
    """Stands for an R object that is not data, such as a function."""

    kind: str

    def __repr__(self) -> str:
        return f"<R {self.kind}, which has no Python form>"


@checked
def load(file: Any, encoding: str | None = None) -> dict[str, Any]:
    """The objects in a file from R's `save` (.rda, .RData), by name. No variable is created.

    Args:
        file: A path, or a file open for reading bytes.
        encoding: For text that the file does not mark, if that is not UTF-8: such as "latin1".

    Example:
        >>> from rstyle import *
        >>> saved = load("tests/reference/rfiles.rda")
        >>> levels(saved["frame"].grade)
        ['small', 'large', 'unused']
    """
    tree, converter = _parse(file, encoding)
    if _type(tree) not in ("LIST", "NILVALUE"):
        raise ValueError(f"{file} holds one object, from R's saveRDS. Read it with readRDS().")
    return {name: converter.convert(node) for name, node in converter.pairs(tree)}


@checked
def readRDS(file: Any, encoding: str | None = None) -> Any:
    """The object in a file from R's `saveRDS`.

    Args:
        file: A path, or a file open for reading bytes.
        encoding: For text that the file does not mark, if that is not UTF-8: such as "latin1".

    Example:
        >>> from rstyle import *
        >>> readRDS("tests/reference/rfiles.rds").is_sparse
        True
    """
    tree, converter = _parse(file, encoding)
    if _type(tree) == "LIST":
        raise ValueError(f"{file} holds named objects, from R's save. Read it with load().")
    return converter.convert(tree)


def _parse(file: Any, encoding: str | None) -> tuple[Any, "_Converter"]:

    from rdata.parser import parse_data

    is_path = isinstance(file, str | os.PathLike)
    content = Path(file).expanduser().read_bytes() if is_path else file.read()
    try:
        with warnings.catch_warnings():
            # rdata remarks on the file's extension, whereas the callers judge by its content.
            warnings.filterwarnings("ignore", "Unknown file type|Wrong extension")
            parsed = parse_data(content)
    except DAMAGED as error:
        raise ValueError(
            f"{file} is not a file from R's save or saveRDS, is damaged, or holds an object that "
            f"cannot be read, such as a glm fit ({error!r}). Save the data alone in R. For a text "
            "file, use read_csv() or read_table()."
        ) from error
    return parsed.object, _Converter(encoding or parsed.extra.encoding or "utf-8")


def _resolved(node: Any) -> Any:
    return node.referenced_object or node


def _type(node: Any) -> str:
    return _resolved(node).info.type.name


class _Converter:
    def __init__(self, encoding: str) -> None:
        from rdata.parser import CharFlags

        self.encoding = encoding
        self.marks = {0: encoding, int(CharFlags.UTF8): "utf-8", int(CharFlags.LATIN1): "latin1"}
        self.mark_bits = sum(self.marks)

    def text(self, node: Any) -> str | None:
        if node.value is None:
            return None
        try:
            return node.value.decode(self.marks[node.info.gp & self.mark_bits])
        except UnicodeDecodeError:
            raise ValueError(
                f"The text {node.value[:40]!r} is not {self.encoding}. Pass the encoding of the "
                'R session that saved it, such as encoding="latin1".'
            ) from None

    def pairs(self, node: Any) -> Iterator[tuple[Any, Any]]:
        """The names and nodes of a pairlist: a saved workspace, or an object's attributes."""
        while node is not None and _type(node) == "LIST":
            yield node.tag and self.text(_resolved(node.tag).value), node.value[0]
            node = node.value[1]

    def convert(self, node: Any) -> Any:
        node, kind = _resolved(node), _type(node)
        if kind in ("NILVALUE", "NIL"):
            return None
        if kind not in (*NUMERIC_TYPES, "STR", "VEC", "S4"):
            return Unconverted(TYPE_NAMES.get(kind, kind.lower()))
        attributes = {name: self.convert(value) for name, value in self.pairs(node.attributes)}
        if kind == "S4":
            return _s4_object(attributes)
        if kind == "VEC":
            return _list([self.convert(item) for item in node.value], attributes)
        if kind == "STR":
            values = np.array([self.text(item) for item in node.value], dtype=object)
        else:
            values = _numbers(node.value)
        return _shaped(_classed(values, attributes), attributes)


def _numbers(values: np.ndarray) -> Any:
    if values.dtype.kind == "b" and np.ma.is_masked(values):
        return pd.arrays.BooleanArray(np.asarray(values), np.ma.getmaskarray(values).copy())
    if np.ma.is_masked(values):
        return np.ma.filled(values.astype(float), np.nan)
    return np.array(values, dtype=np.int64 if values.dtype.kind == "i" else values.dtype)


def _classed(values: Any, attributes: dict[str, Any]) -> Any:
    """Numbers that R's class makes something else."""
    classes = set(attributes.get("class", ()))
    if "factor" in classes:
        # R allows NA as a level, as naref makes it, and pandas does not.
        names = ["missing" if level is None else level for level in attributes["levels"]]
        codes = np.nan_to_num(values).astype(int) - 1
        return pd.Categorical.from_codes(codes, names, ordered="ordered" in classes)
    if "integer64" in classes:
        whole = values.view(np.int64)
        return pd.arrays.IntegerArray(whole, whole == np.iinfo(np.int64).min)
    if values.dtype.kind == "f":
        values[np.isnan(values)] = np.nan  # R's NA is a signalling NaN, which numpy warns about.
    if "Date" in classes:
        return pd.to_datetime(values, unit="D").array
    if "POSIXct" in classes:
        zone = next(iter(attributes.get("tzone", ())), None) or "UTC"
        return pd.to_datetime(values, unit="s", utc=True).tz_convert(zone).array
    if "difftime" in classes:
        return pd.to_timedelta(values, unit=TIME_UNITS[attributes["units"][0]]).array
    return values


def _shaped(values: Any, attributes: dict[str, Any]) -> Any:
    shape = tuple(attributes.get("dim", [len(values)]))
    labels = _axis_labels(attributes.get("dimnames"), len(shape))
    if len(shape) == 1:
        names = attributes.get("names", labels[0])
        return values if names is None else pd.Series(values, pd.Index(list(names)))
    if isinstance(values, pd.arrays.BooleanArray):
        values = values.to_numpy(dtype=float, na_value=np.nan)
    array = np.asarray(values).reshape(shape, order="F")
    if len(shape) > 2:
        return array
    if array.dtype.kind in "fiub":
        return NamedMatrix(array, labels[1], labels[0])
    return pd.DataFrame(array, labels[0], labels[1])


def _axis_labels(dimnames: Any, count: int) -> list[Any]:
    given = dimnames.values() if isinstance(dimnames, dict) else dimnames
    return [None] * count if given is None else [n if n is None else list(n) for n in given]


def _list(items: list[Any], attributes: dict[str, Any]) -> Any:
    classes = set(attributes.get("class", ()))
    names = list(attributes.get("names", ()))
    if "data.frame" in classes:
        return _frame(items, names, attributes["row.names"])
    if not names:
        return items
    if len(set(names)) < len(names):  # A dict would lose the repeats.
        return pd.Series(items, names, dtype=object)
    fields = dict(zip(names, items, strict=True))
    if "simple_triplet_matrix" in classes:
        shape = (fields["nrow"][0], fields["ncol"][0])
        matrix = sparse.coo_array((fields["v"], (fields["i"] - 1, fields["j"] - 1)), shape, float)
        return NamedMatrix(matrix, *_axis_labels(fields.get("dimnames"), 2)[::-1])
    return fields


def _frame(items: list[Any], names: list[str], row_names: np.ndarray) -> pd.DataFrame:
    # R stores the automatic row names 1 … n as (NA, −n).
    is_compact = row_names.dtype.kind == "f" and len(row_names) == 2 and np.isnan(row_names[0])
    index = pd.RangeIndex(abs(int(row_names[1])) if is_compact else len(row_names))
    if not is_compact and not np.array_equal(row_names, index + 1):
        index = pd.Index(row_names.tolist())
    columns: list[tuple[str, Any]] = []
    for name, item in zip(names, items, strict=True):
        item = item.to_frame() if isinstance(item, NamedMatrix) else item
        if not isinstance(item, pd.DataFrame):
            columns.append((name, list(item.values()) if isinstance(item, dict) else item))
            continue
        for label, part in item.items():  # A matrix in one column is spread out as R prints it.
            suffix = label if isinstance(label, str) else label + 1
            columns.append((name if item.shape[1] == 1 else f"{name}.{suffix}", part))
    values = {j: getattr(column, "array", column) for j, (_, column) in enumerate(columns)}
    return pd.DataFrame(values, index).set_axis([name for name, _ in columns], axis=1)


def _s4_object(slots: dict[str, Any]) -> Any:
    """A matrix from R's Matrix package, or else the slots by name.

    In a name such as dgCMatrix the letters are the type, the symmetry and the storage.
    """
    name = slots.pop("class")[0]
    if name[3:] != "Matrix" or "Dim" not in slots:
        return slots
    symmetry, storage, shape = name[1], name[2], tuple(slots["Dim"])
    stored = slots["x"] if "x" in slots else np.ones(len(slots.get("i", slots.get("j", ()))))
    entries = pd.array(stored).to_numpy(dtype=float, na_value=np.nan)
    matrix: Any
    if storage == "C":
        matrix = sparse.csc_array((entries, slots["i"], slots["p"]), shape)
    elif storage == "R":
        matrix = sparse.csr_array((entries, slots["j"], slots["p"]), shape)
    elif storage == "T":
        matrix = sparse.coo_array((entries, (slots["i"], slots["j"])), shape)
    elif symmetry + storage == "di":
        matrix = sparse.diags_array(entries) if len(entries) else sparse.csc_array(shape)
    elif symmetry + storage == "ge":
        matrix = entries.reshape(shape, order="F")
    else:
        return Unconverted(name)
    rows, columns = _axis_labels(slots["Dimnames"], 2)
    if symmetry == "s":  # One triangle is stored, and perhaps one set of names.
        matrix = matrix + matrix.T - sparse.diags_array(matrix.diagonal())
        rows, columns = rows or columns, columns or rows
    if "U" in slots.get("diag", ()):  # A diagonal of ones is implied.
        matrix = matrix + sparse.eye_array(shape[0])
    return NamedMatrix(matrix, columns, rows)
