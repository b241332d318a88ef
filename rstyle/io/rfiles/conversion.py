"""R's objects as numpy's, pandas' and our own."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from rstyle.base.contrasts import SCHEMES, with_contrasts
from rstyle.base.matrices.named import NamedMatrix
from rstyle.base.matrices.storage import as_dense
from rstyle.base.vectors import has_names
from rstyle.io.rfiles import times
from rstyle.io.rfiles.frames import COLUMN_BYTES, as_cells, assembled, row_index
from rstyle.io.rfiles.matrices import axis_labels, s4_matrix, triplet_matrix
from rstyle.io.rfiles.objects import NA_INTEGER, RObject, Unconverted
from rstyle.io.rfiles.stream import DamagedError, Stream

# A slot of an S4 object cannot hold NULL, so R stores this name.
NULL_SLOT = "\x01NULL\x01"
LONGEST_PLACE = 200
PERIOD_SLOTS = ["year", "month", "day", "hour", "minute"]


class Converter:
    """`place` is always where an object is, as R would write it: `saved$frame$day`."""

    def __init__(self, stream: Stream) -> None:
        self._stream = stream
        # What could not be kept, as sentences for the user.
        self.losses: list[str] = []

    def convert(self, stored: RObject, place: str) -> Any:
        place = place[-LONGEST_PLACE:]
        if stored.kind == "NULL" or (stored.kind == "name" and stored.values == NULL_SLOT):
            return None
        if stored.kind == "S4":
            return self._s4_object(stored, place)
        if stored.kind == "list":
            return self._list(stored, place)
        if not isinstance(stored.values, np.ndarray):
            return Unconverted(stored.kind)
        if stored.inherits("Period") and "year" in stored.attributes:
            # lubridate keeps only the seconds in the vector itself.
            slots = {name: _plain_values(stored.attributes[name]) for name in PERIOD_SLOTS}
            return pd.DataFrame(slots | {"second": _plain_values(stored)})
        values = self._shaped(self._classed(stored, place), stored, place)
        if stored.inherits("difftime") and np.ndim(values) == 1:
            return times.with_unit(values, stored.plain("units")[0])
        return values

    def _report(self, place: str, loss: str) -> None:
        self.losses.append(f"{repr(place) if place else 'The object'} {loss}.")

    def _attribute(self, stored: RObject, name: str, place: str) -> Any:
        return self.convert(stored.attributes[name], place) if name in stored.attributes else None

    def _classed(self, stored: RObject, place: str) -> Any:
        """A vector's values, as its class reads them."""
        if stored.inherits("factor") and stored.kind in ("integer", "double"):
            return self._factor(stored, place)
        if stored.inherits("integer64") and stored.kind == "double":
            whole = stored.values.view(np.int64)
            return pd.arrays.IntegerArray(whole, whole == np.iinfo(np.int64).min)
        values, report = _plain_values(stored), partial(self._report, place)
        if stored.inherits("haven_labelled_spss"):
            return _without_declared_missing(values, stored)
        if stored.kind not in ("integer", "double", "logical"):
            return values
        if stored.inherits("Date"):
            return times.dates(_doubles(values), report)
        if stored.inherits("POSIXct"):
            return times.instants(_doubles(values), _zone_name(stored), report)
        if stored.inherits("difftime"):
            return times.durations(_doubles(values), stored.plain("units")[0], report)
        return values

    def _factor(self, stored: RObject, place: str) -> pd.Categorical:
        levels = stored.plain("levels")
        # R allows NA as a level, as naref makes it, and pandas does not.
        stand_in, taken = "missing", set(levels)
        while stand_in in taken:
            stand_in = f"<{stand_in}>"
        # Old versions of R allowed a level to repeat.
        merged, distinct = pd.Index([stand_in if n is None else n for n in levels]).factorize()
        numbers = np.nan_to_num(_plain_values(stored))
        if np.any((numbers < 0) | (numbers > len(levels))):
            raise DamagedError("a factor has a value that is none of its levels")
        codes = np.append(-1, merged)[numbers.astype(np.intp)]
        factor = pd.Categorical.from_codes(codes, distinct, stored.inherits("ordered"))
        coding = self._attribute(stored, "contrasts", place)
        if isinstance(coding, NamedMatrix) and len(coding) == len(distinct):
            self._stream.reserve(48 * coding.shape[0] * coding.shape[1])
            columns = coding.columns if has_names(coding.columns) else None
            return with_contrasts(factor, as_dense(coding.values), columns)
        if (scheme := next(iter(stored.plain("contrasts")), None)) in SCHEMES:
            return with_contrasts(factor, scheme)
        if coding is not None:
            self._report(place, "has contrasts that only R can work out, which are dropped")
        return factor

    def _shaped(self, values: Any, stored: RObject, place: str) -> Any:
        shape = tuple(stored.plain("dim")) or (len(values),)
        if min(shape) < 0:
            raise DamagedError("a matrix has a negative size")
        labels = axis_labels(self._attribute(stored, "dimnames", place), len(shape))
        if len(shape) == 1:
            names = stored.plain("names") if "names" in stored.attributes else labels[0]
            return values if names is None else pd.Series(values, pd.Index(names))
        if isinstance(values, pd.arrays.BooleanArray):
            values = _doubles(values)
        elif isinstance(values, pd.arrays.IntegerArray):  # Doubles would round them.
            values = values.to_numpy(dtype=object if values.isna().any() else np.int64)
        array = np.asarray(values).reshape(shape, order="F")
        if len(shape) > 2:
            return array
        if array.dtype.kind in "fiub":
            return NamedMatrix(array, labels[1], labels[0])
        self._stream.reserve(COLUMN_BYTES * shape[1])
        return pd.DataFrame(array, labels[0], labels[1])

    def _list(self, stored: RObject, place: str) -> Any:
        names = stored.plain("names")
        if stored.inherits("POSIXlt"):
            return self._broken_down_times(stored, place)
        items = []
        for name, item in zip(
            names or range(1, len(stored.values) + 1), stored.values, strict=True
        ):
            items.append(self.convert(item, f"{place}${name}" if place else str(name)))
        if stored.inherits("data.frame") or stored.inherits("vctrs_rcrd"):
            return self._frame(stored, items)
        if not names:
            return items
        if len(set(names)) < len(names):  # A dict would lose the repeats.
            return pd.Series(as_cells(items), names, dtype=object)
        fields = dict(zip(names, items, strict=True))
        if stored.inherits("simple_triplet_matrix"):
            return triplet_matrix(fields, self._stream)
        return fields

    def _frame(self, stored: RObject, items: list[Any]) -> pd.DataFrame:
        index = row_index(stored)
        for j, (column, item) in enumerate(zip(stored.values, items, strict=True)):
            if column.kind == "list" and len(shape := column.plain("dim")) == 2:
                self._stream.reserve(COLUMN_BYTES * max(shape[1], 0))
                items[j] = pd.DataFrame(as_cells(item).reshape(shape, order="F"))
            elif column.kind != "list" and (item is None or isinstance(item, dict | Unconverted)):
                self._stream.reserve(24 * len(index))
                items[j] = [item if isinstance(item, Unconverted) else Unconverted(column.kind)]
                items[j] *= len(index)
        names = stored.plain("names") or [""] * len(items)
        return assembled(names, items, index, self._stream)

    def _broken_down_times(self, stored: RObject, place: str) -> Any:
        parts = dict(zip(stored.plain("names"), stored.values, strict=True))
        fields = {name: _doubles(_plain_values(parts[name])) for name in times.FIELDS}
        self._stream.reserve(200 * max(map(len, fields.values())))  # Short fields are recycled.
        values = times.from_fields(fields, _zone_name(stored), partial(self._report, place))
        names = parts["year"].plain("names")
        return pd.Series(values, names) if len(names) == len(values) > 0 else values

    def _s4_object(self, stored: RObject, place: str) -> Any:
        """A matrix from R's Matrix package, or else the slots by name."""
        if not (classes := stored.plain("class")):
            return Unconverted("object")
        slots = {
            name: self.convert(slot, f"{place}@{name}")
            for name, slot in stored.attributes.items()
            if name != "class"
        }
        is_matrix = classes[0][3:] == "Matrix" and "Dim" in slots
        return s4_matrix(classes[0], slots, self._stream) if is_matrix else slots


def _plain_values(stored: RObject) -> Any:
    values = stored.values
    if stored.kind in ("double", "complex"):
        values[np.isnan(values)] = np.nan  # R's NA is a signalling NaN, which numpy warns about.
    if stored.kind not in ("integer", "logical"):
        return values
    missing = values == NA_INTEGER
    if stored.kind == "logical":
        return pd.arrays.BooleanArray(values != 0, missing) if missing.any() else values != 0
    return np.where(missing, np.nan, values) if missing.any() else values.astype(np.int64)


def _doubles(values: Any) -> np.ndarray:
    if isinstance(values, pd.arrays.BooleanArray):
        return values.to_numpy(dtype=float, na_value=np.nan)
    return values.astype(float, copy=False)


def _zone_name(stored: RObject) -> str | None:
    return next(iter(stored.plain("tzone")), None)


def _without_declared_missing(values: np.ndarray, stored: RObject) -> np.ndarray:
    """SPSS lets a variable declare codes, such as 99, and a range that stand for no answer."""
    missing = pd.Index(values).isin(stored.plain("na_values"))
    if ends := stored.plain("na_range"):
        missing |= pd.Series(values).between(ends[0], ends[1]).to_numpy()
    blank: Any = None if stored.kind == "character" else np.nan
    return np.where(missing, blank, values) if missing.any() else values
