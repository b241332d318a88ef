"""Users' values as places on an axis: numbers, levels, dates and logarithms."""

from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd

from rstyle.base.factors import level_numbers
from rstyle.base.times import DAY, Clock, clock_of
from rstyle.base.vectors import as_array, as_numbers, as_vector

# matplotlib counts dates in days. This remembers what R counts on each axis: days or seconds.
_clocks: "WeakKeyDictionary[Any, Clock]" = WeakKeyDictionary()


def as_column(name: str, value: Any) -> Any:
    """A value or a vector as an array that keeps its type, so that dates stay dates."""
    if isinstance(value, range) or not pd.api.types.is_list_like(value):
        value = list(value) if isinstance(value, range) else [np.asarray(value)[()]]
    return as_array(name, value)


def flattened(value: Any) -> Any:
    """A matrix as one vector, column by column: R's way with `barplot`'s midpoints."""
    is_matrix = isinstance(value, np.ndarray | pd.DataFrame) and value.ndim == 2
    return np.ravel(value, order="F") if is_matrix else value


def is_grouping(name: str, column: Any) -> bool:
    """Whether the column is text, a factor or logical."""
    return not isinstance(as_vector(name, column), np.ndarray)


def plain_numbers(name: str, column: Any) -> np.ndarray:
    """As R reads coordinates: a factor counts as its codes, from 1."""
    vector = as_vector(name, column)
    return level_numbers(vector) if isinstance(vector, pd.Categorical) else as_numbers(name, vector)


def show_dates(axis: Any, clock: Clock | None) -> None:
    """Make this an axis of dates, if the clock is one of dates or times."""
    from matplotlib.dates import AutoDateLocator, ConciseDateFormatter

    if clock is None or clock.is_duration or axis in _clocks:
        return
    _clocks[axis] = clock
    axis.axis_date(clock.zone)
    axis.set_major_locator(locator := AutoDateLocator(clock.zone, minticks=3, maxticks=8))
    axis.set_major_formatter(ConciseDateFormatter(locator, clock.zone))


def share_scale(axis: Any, extra: Any) -> None:
    """Give a second axis of the same panel its dates or logarithms."""
    if axis in _clocks or is_log(axis):
        extra.set_ticks(axis.get_majorticklocs())
        extra.set_major_formatter(axis.get_major_formatter())


def is_empty(ax: Any) -> bool:
    """Whether nothing has set the panel's scales. `type="n"` sets them and draws nothing."""
    return not np.isfinite(ax.dataLim.get_points()).any()


def places(axis: Any, value: Any, name: str | None = None) -> np.ndarray:
    """Where values go on `axis`. The first dates on an empty panel make it an axis of dates."""
    name = name or axis.axis_name
    column = as_column(name, flattened(value))
    if axis in _clocks and pd.api.types.infer_dtype(column) == "string":
        column = pd.to_datetime(column).array
    own = clock_of(column)
    if is_empty(axis.axes):
        show_dates(axis, own)
    if (clock := _clocks.get(axis)) is None:
        return plain_numbers(name, column)
    counts = plain_numbers(name, column) if own is None else clock.count(column)
    return counts * (clock.unit / DAY) + _day_of_1970()


def r_limits(axis: Any) -> np.ndarray:
    """The ends of the axis, in the numbers that `places` takes."""
    ends, clock = np.array(axis.get_view_interval()), _clocks.get(axis)
    return ends if clock is None else (ends - _day_of_1970()) * (DAY / clock.unit)


def _day_of_1970() -> float:
    from matplotlib.dates import date2num

    return float(date2num(np.datetime64(0, "s")))


def is_log(axis: Any) -> bool:
    return axis.get_scale() == "log"


def whole_ticks(axis: Any, most: Any = 12, steps: Any = None) -> None:
    """Ticks at whole numbers only, with up to `most` gaps, each a multiple of one of `steps`."""
    from matplotlib.ticker import MaxNLocator

    axis.set_major_locator(MaxNLocator(most, integer=True, steps=steps, min_n_ticks=1))


def label_logarithms(axis: Any) -> None:
    """Ticks at 1, 2, 5 and 10, written as plain numbers, as R has them."""
    from matplotlib import ticker

    if not isinstance(axis.get_major_locator(), ticker.LogLocator):
        return
    decades = np.ptp(np.log10(axis.get_view_interval()))
    multiples = (1, 2, 5) if decades < 3 else (1,)
    axis.set_major_locator(
        ticker.AutoLocator() if decades < 1 else ticker.LogLocator(subs=multiples)
    )
    axis.set_major_formatter("{x:g}")
    axis.set_minor_locator(ticker.NullLocator())
