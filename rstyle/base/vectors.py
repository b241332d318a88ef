"""Whatever users hold, as one of R's three kinds of vector, or as a data frame."""

from collections.abc import Mapping
from typing import Any, TypeAlias

import narwhals
import numpy as np
import pandas as pd
from pandas.api.extensions import ExtensionArray
from pandas.arrays import BooleanArray
from scipy import sparse

from rstyle.base.text import collation_key
from rstyle.base.times import clock_of

# Numbers (NaN is missing), logicals, and factors. Text becomes a factor.
Vector: TypeAlias = np.ndarray | BooleanArray | pd.Categorical

NUMBER_KINDS = ("integer", "floating", "mixed-integer-float", "decimal", "empty")
# Past this, float64 cannot hold every whole number.
MAX_EXACT = 2**53


def to_pandas(value: Any) -> Any:
    """A polars (or other) frame or series as pandas. Anything else is returned as it is."""
    if isinstance(value, (np.ndarray, pd.DataFrame, pd.Series, ExtensionArray)):
        return value
    if isinstance(value, sparse.dok_array | sparse.dok_matrix):
        return value.tocsc()  # Otherwise it would pass for a dict of columns.
    wrapped = narwhals.from_native(value, pass_through=True, allow_series=True)
    if isinstance(wrapped, narwhals.LazyFrame):
        wrapped = wrapped.collect()
    if isinstance(wrapped, narwhals.DataFrame):
        return pd.DataFrame({column.name: _series(column) for column in wrapped.iter_columns()})
    return _series(wrapped) if isinstance(wrapped, narwhals.Series) else value


def _series(column: Any) -> pd.Series:
    # Not `.to_pandas()`, which needs pyarrow and orders unordered levels by first appearance.
    if column.dtype == narwhals.Enum:
        levels = list(column.dtype.categories)
        return pd.Series(pd.Categorical(column.to_list(), levels), name=column.name)
    has_gaps = column.dtype.is_integer() and 0 < column.null_count() < len(column)
    if has_gaps and max(column.max(), -column.min()) > MAX_EXACT:
        return pd.Series(column.to_list(), name=column.name, dtype=object)
    return pd.Series(column.to_numpy(), name=column.name)


def as_frame(name: str, value: Any) -> pd.DataFrame:
    """The argument `name` as a data frame. A dict of scalars is one row."""
    value = to_pandas(value)
    if isinstance(value, pd.DataFrame):
        return value
    if isinstance(value, Mapping):
        require_same_order(value)
        columns = {key: to_pandas(column) for key, column in value.items()}
        columns = {key: getattr(column, "array", column) for key, column in columns.items()}
        lengths = {key: len(column) for key, column in columns.items() if np.ndim(column)}
        if len(set(lengths.values())) > 1:
            raise ValueError(f"The columns of {name} differ in length: {lengths}.")
        return pd.DataFrame(columns, index=None if lengths else [0])
    if hasattr(value, "to_frame"):
        return value.to_frame()
    raise TypeError(f"{name} must be a data frame or a dict, not a {type(value).__name__}.")


def rows_of(values: Any, rows: np.ndarray) -> Any:
    """Some rows of any kind of data, by position."""
    values = to_pandas(values)
    if isinstance(values, dict):
        return {name: rows_of(column, rows) for name, column in values.items()}
    if sparse.issparse(values):
        return values.tocsr()[rows]
    values = pd.Series(values) if isinstance(values, list | tuple | range) else values
    return getattr(values, "iloc", values)[rows]


def has_names(labels: pd.Index) -> bool:
    """False for the 0, 1, 2, … that pandas makes up."""
    if isinstance(labels, pd.RangeIndex):
        return range(labels.start, labels.stop, labels.step) != range(len(labels))
    return labels.dtype.kind != "i" or not labels.equals(pd.RangeIndex(len(labels)))


def labelled_like(given: Any, values: Any) -> Any:
    """`values` under the labels of `given`, if that is a Series or a frame of the same shape."""
    if isinstance(given, pd.Series) and np.shape(values) == given.shape:
        return pd.Series(values, given.index, name=given.name)
    if isinstance(given, pd.DataFrame) and np.shape(values) == given.shape:
        return pd.DataFrame(values, given.index, given.columns)
    return values


def require_same_order(inputs: Mapping[Any, Any]) -> None:
    """Refuse inputs, given by name, that have the same distinct row labels in different orders.

    Rows are matched by position, and pandas would match these by label. Inputs without labels pass.
    """
    seen: dict[Any, pd.Index] = {}
    for name, value in inputs.items():
        labels = getattr(value, "index", None)
        is_pandas = isinstance(value, pd.Series | pd.DataFrame)
        if not isinstance(labels, pd.Index) or (not is_pandas and type(labels) is pd.RangeIndex):
            continue
        if any(labels.equals(earlier) for earlier in seen.values()):
            continue
        for first, earlier in seen.items():
            if len(earlier) == len(labels) and earlier.is_unique and earlier.isin(labels).all():
                raise ValueError(
                    f"{first} and {name} have the same row labels in different orders. To match "
                    f"rows by label, pass {name}.loc[{first}.index]; to match them by position, "
                    f"pass {name}.to_numpy()."
                )
        seen[name] = labels


def is_vector(value: Any) -> bool:
    """Whether `value` is a Vector as it stands."""
    if type(value) is np.ndarray:
        return value.ndim == 1 and (value.dtype == float or value.dtype.kind in "iu")
    return isinstance(value, (pd.Categorical, BooleanArray))


def as_vector(name: str, value: Any) -> Vector:
    """`value` as a Vector, without its index. The result may share memory: don't write to it."""
    values = as_array(name, value)
    if is_vector(values):
        return values
    if isinstance(values, np.ndarray) and values.dtype.kind in "fb":
        return pd.array(values, "boolean") if values.dtype.kind == "b" else values.astype(float)
    if isinstance(values.dtype, pd.StringDtype):
        return sorted_factor(values)
    series = pd.Series(values)
    missing = series.isna().to_numpy()
    kind = pd.api.types.infer_dtype(series[~missing] if missing.any() else series)
    if kind == "string":
        return sorted_factor(series)
    if kind == "boolean":
        return BooleanArray(series.to_numpy(dtype=bool, na_value=False), missing)
    if kind in NUMBER_KINDS or missing.all() or series.dtype.kind in "fiu":
        return series.to_numpy(dtype=float, na_value=np.nan)
    if (clock := clock_of(value if isinstance(value, pd.Series) else series)) is not None:
        return clock.count(series)
    types = sorted({type(item).__name__ for item in series[~missing][:10_000]})
    raise TypeError(
        f"{name} holds {' and '.join(types)} values. "
        "Make it all numbers (pd.to_numeric), all text (.astype(str)) or all True/False."
    )


def as_array(name: str, value: Any) -> Any:
    """`value` as a one-dimensional array of numpy's or pandas', with the type that it has."""
    value = to_pandas(value)
    if isinstance(value, pd.DataFrame) and value.shape[1] == 1:
        value = value.iloc[:, 0]
    if isinstance(value, (pd.Series, pd.Index)):
        if isinstance(value.dtype, np.dtype):
            return value.to_numpy()
        value = value.array
    arrow_type = getattr(getattr(value, "dtype", None), "pyarrow_dtype", None)
    if hasattr(arrow_type, "index_type"):
        # An unordered dictionary lists its values by first appearance, which means nothing.
        found = value.__arrow_array__().to_pandas().array
        return found if found.ordered else sorted_factor(np.asarray(found))
    if isinstance(value, ExtensionArray):
        return value
    if isinstance(value, np.ma.MaskedArray):
        value = np.where(np.ma.getmaskarray(value), np.nan, value.data.astype(object))
    if isinstance(value, list | tuple):
        value = np.array(value, dtype=object)  # numpy would turn [1, "a"] and NaN into text.
        if value.ndim == 1:
            return as_array(name, pd.Series(value).infer_objects())
    array = np.asarray(value)
    if array.ndim == 2 and array.shape[1] == 1:
        return array[:, 0]
    if array.ndim != 1:
        shape = getattr(value, "shape", array.shape)
        found = f"of shape {shape}" if shape else f"a single {type(value).__name__}"
        raise ValueError(f"{name} must be a vector, not {found}.")
    return array


def sorted_factor(values: Any) -> pd.Categorical:
    """A factor whose levels are the distinct values, in R's order. Whole numbers become ints."""
    codes, distinct = pd.factorize(values)
    levels = np.asarray(distinct).tolist()
    if all(isinstance(level, float) and level.is_integer() for level in levels):
        levels = [int(level) for level in levels]
    is_text = bool(levels) and isinstance(levels[0], str)
    keys = [collation_key(level) for level in levels] if is_text else levels
    order = sorted(range(len(levels)), key=keys.__getitem__)
    return recode(codes, np.argsort(order), [levels[position] for position in order])


def recode(codes: np.ndarray, new_codes: Any, levels: Any, ordered: bool = False) -> pd.Categorical:
    """The factor in which old code i becomes `new_codes[i]`. Missing (−1) stays missing."""
    recoded = np.append(new_codes, -1).astype(np.intp)[codes]
    return pd.Categorical.from_codes(recoded, levels, ordered=ordered, validate=False)


def as_factor(name: str, value: Any) -> pd.Categorical:
    """`value` as a factor. One that is already a factor keeps all its levels, in its own order."""
    if isinstance(value, pd.Categorical):
        return value
    values = as_array(name, value)
    if is_single_precision(values):
        return sorted_factor(as_decimals(values))
    if has_long_integers(values):
        return sorted_factor(values)
    vector = as_vector(name, values)
    if isinstance(vector, pd.Categorical):
        return vector
    found = sorted_factor(vector)
    if (clock := clock_of(values)) is not None:
        # Each by itself, so that a time has one name whichever others it comes with.
        names = [str(each).removesuffix(" 00:00:00") for each in clock.read(found.categories)]
        return found.rename_categories(names)
    return found


def is_single_precision(values: Any) -> bool:
    return values.dtype.kind == "f" and getattr(values.dtype, "itemsize", None) == 4


def as_decimals(values: Any) -> np.ndarray:
    """float32 as the numbers that it prints as: 0.1, and not 0.10000000149."""
    distinct, places = np.unique(as_numbers("x", values).astype(np.float32), return_inverse=True)
    return distinct.astype(str).astype(float)[places]


def has_long_integers(values: Any) -> bool:
    """Whether there are whole numbers, such as IDs, that would merge as floats."""
    if values.dtype.kind not in "iu" and values.dtype != object:
        return False
    known = values[~pd.isna(values)]
    is_whole = len(known) > 0 and pd.api.types.infer_dtype(known) == "integer"
    return is_whole and max(int(known.max()), -int(known.min())) > MAX_EXACT


def as_numbers(name: str, value: Any) -> np.ndarray:
    """`value` as a float64 vector, with NaN for missing. Logicals count as 0 and 1."""
    vector = as_vector(name, value)
    if isinstance(vector, np.ndarray):
        return vector.astype(float, copy=False)
    if isinstance(vector, pd.Categorical):
        if vector.isna().all():
            return np.full(len(vector), np.nan)
        raise TypeError(f"{name} must be numbers, but it is text or a factor.")
    return vector.to_numpy(dtype=float, na_value=np.nan)
