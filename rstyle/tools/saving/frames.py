"""pandas' objects as plain parts, which mean the same in every version of pandas."""

import datetime
from collections.abc import Callable
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
from pandas import arrays

from rstyle.base.contrasts import ContrastedFactor, Contrasts
from rstyle.base.memory import require_memory
from rstyle.base.positions import NumberedFrame, NumberedSeries
from rstyle.base.probabilities import ProbabilityTable
from rstyle.tools.saving.archive import require

# A tag, and the values that the builder of that name takes.
Parts = tuple[str, list[Any]]

MASKED = {"b": arrays.BooleanArray, "f": arrays.FloatingArray} | dict.fromkeys(
    "iu", arrays.IntegerArray
)
# Other subclasses are stored as a plain series or frame.
SERIES = {"plain": pd.Series, "numbered": NumberedSeries}
FRAMES = {"plain": pd.DataFrame, "numbered": NumberedFrame, "probabilities": ProbabilityTable}
# What pandas makes of text: object before version 3.
TEXT = pd.Series([""]).dtype


def parts_of(value: Any) -> Parts | None:
    """None unless `value` is one of pandas' objects, or a time zone."""
    if isinstance(value, pd.DataFrame):
        types = set(value.dtypes)
        is_block = len(types) == 1 and isinstance(only := types.pop(), np.dtype) and only != "O"
        columns = value.to_numpy() if is_block else [_values(each) for _, each in value.items()]
        return "frame", [_kind(value, FRAMES), columns, value.index, value.columns, value.attrs]
    if isinstance(value, pd.Series):
        return "series", [_kind(value, SERIES), _values(value), value.index, value.name]
    if isinstance(value, pd.RangeIndex):
        return "range_index", [value.start, value.stop, value.step, value.name]
    if isinstance(value, pd.MultiIndex):
        return "multi_index", [value.get_level_values(at) for at in range(value.nlevels)]
    if isinstance(value, pd.Index):
        return "index", [_values(value), value.name]
    if isinstance(value, pd.CategoricalDtype):
        return "levels", [value.categories, bool(value.ordered)]
    if isinstance(value, pd.api.extensions.ExtensionArray):
        return _array_parts(value)
    if isinstance(value, pd.Interval):
        return "interval", [value.left, value.right, value.closed]
    if value is pd.NA or value is pd.NaT:
        return ("na" if value is pd.NA else "nat"), []
    if isinstance(value, datetime.datetime | datetime.timedelta | pd.Period):
        return "item", [pd.Series([value]).array]
    return _zone_parts(value) if isinstance(value, datetime.tzinfo) else None


def _kind(value: Any, kinds: dict[str, type]) -> str:
    return next((name for name, kind in kinds.items() if type(value) is kind), "plain")


def _values(column: pd.Series | pd.Index) -> Any:
    return column.to_numpy() if isinstance(column.dtype, np.dtype) else column.array


def _array_parts(values: Any) -> Parts:
    dtype = values.dtype
    if isinstance(values, pd.Categorical):
        return "factor", [values.codes, dtype]
    if isinstance(dtype, pd.StringDtype):
        return "text", [values.to_numpy(object, na_value=None), dtype.na_value is pd.NA]
    if type(values) in MASKED.values():
        return "masked", [values.to_numpy(dtype.numpy_dtype, na_value=0), values.isna()]
    if isinstance(values, arrays.DatetimeArray) and values.tz is not None:
        return "zoned", [values.tz_convert(None).to_numpy(), values.tz]
    if isinstance(values, arrays.PeriodArray):
        return "periods", [values.asi8, values.freqstr]
    if isinstance(values, arrays.IntervalArray):
        return "intervals", [values.left, values.right, values.closed]
    if isinstance(values, arrays.SparseArray):
        return "sparse_column", [np.asarray(values), values.fill_value]
    if isinstance(dtype, pd.ArrowDtype):  # The machine that loads it may not have pyarrow.
        return "column", [pd.array(values.to_numpy(object, na_value=None))]
    return "column", [np.asarray(values)]


def _zone_parts(zone: datetime.tzinfo) -> Parts | None:
    if (offset := zone.utcoffset(None)) is not None and not isinstance(zone, ZoneInfo):
        return "offset", [offset.total_seconds()]
    # zoneinfo, pytz and dateutil each keep the name in a place of their own.
    for place in ("key", "zone", "_filename"):
        if name := getattr(zone, place, None):
            return "zone", [name.rpartition("zoneinfo/")[2]]
    return None


def _series(kind: str, values: Any, index: pd.Index, name: Any) -> pd.Series:
    require(len(values) == len(index), "series")
    return SERIES[kind](values, index, values.dtype, name)


def _frame(kind: str, values: Any, index: pd.Index, columns: pd.Index, attrs: dict) -> Any:
    if isinstance(values, list):
        rows = pd.RangeIndex(len(index))
        own = {at: _series("plain", each, rows, None) for at, each in enumerate(values)}
        values = pd.DataFrame(own, rows)
    require(values.shape == (len(index), len(columns)), "frame")
    frame = FRAMES[kind](values)
    frame.index, frame.columns, frame.attrs = index, columns, attrs
    return frame


def _range_index(start: int, stop: int, step: int, name: Any) -> pd.Index:
    require_memory(8 * len(range(start, stop, step)), "This fit's labels", "")
    return pd.RangeIndex(start, stop, step, name=name)


def _factor(codes: np.ndarray, dtype: pd.CategoricalDtype) -> pd.Categorical:
    kind = ContrastedFactor if isinstance(dtype.categories.name, Contrasts) else pd.Categorical
    return kind.from_codes(codes, dtype=dtype)


def _text(values: np.ndarray, has_na: bool) -> Any:
    values = np.where(pd.isna(values), np.nan, values)
    return _values(pd.Series(values, dtype="string" if has_na else TEXT))


def _zoned(times: np.ndarray, zone: datetime.tzinfo) -> Any:
    require(isinstance(zone, datetime.tzinfo), "time zone")  # pandas reads some text as a path.
    # By name, so that each version of pandas uses its own kind of zone.
    return pd.DatetimeIndex(times, tz="UTC").tz_convert(getattr(zone, "key", zone)).array


BUILDERS: dict[str, Callable[..., Any]] = {
    "frame": _frame,
    "series": _series,
    "range_index": _range_index,
    "multi_index": lambda *levels: pd.MultiIndex.from_arrays(levels),
    "index": lambda values, name: pd.Index(values, values.dtype, name=name, tupleize_cols=False),
    "levels": pd.CategoricalDtype,
    "factor": _factor,
    "text": _text,
    "masked": lambda values, mask: MASKED[values.dtype.kind](values, mask),
    "zoned": _zoned,
    "periods": lambda ordinals, unit: pd.PeriodIndex.from_ordinals(ordinals, freq=unit).array,
    "intervals": arrays.IntervalArray.from_arrays,
    "sparse_column": lambda values, fill: arrays.SparseArray(values, fill_value=fill),
    "column": lambda values: values,
    "interval": pd.Interval,
    "na": lambda: pd.NA,
    "nat": lambda: pd.NaT,
    "item": lambda values: pd.Series(values).iloc[0],
    "offset": lambda seconds: datetime.timezone(datetime.timedelta(seconds=seconds)),
    "zone": ZoneInfo,
}
