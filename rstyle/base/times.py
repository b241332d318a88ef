"""Dates, times and durations, and the numbers that they count as.

pandas has no type for dates, and stores numpy's as datetime64[s]. So that is what a date is here:
datetime64[s] with no zone and no time of day. `datetime.date` and Arrow's dates are dates too.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

DAY = 86_400
# pandas has no type for a duration in hours, so `attrs` holds the seconds per unit, by column.
DURATION_UNITS = "duration_units"


@dataclass(frozen=True)
class Clock:
    """What numbers count: as in R, days for dates and seconds for times, both since 1970."""

    is_duration: bool = False
    # Seconds per unit: DAY or 1, or the unit of a duration from R.
    unit: int = 1
    zone: Any = None

    def __str__(self) -> str:
        if self.is_duration:
            return "durations"
        zone = "no time zone" if self.zone is None else f"the time zone {self.zone}"
        return "dates" if self.unit == DAY else f"times with {zone}"

    def count(self, values: Any) -> np.ndarray:
        """Times or durations as numbers. Those with no zone are read in this clock's."""
        times = _as_index(values, self.is_duration)
        if isinstance(times, pd.DatetimeIndex):
            if times.tz is None and self.zone is not None:
                earlier = np.ones(len(times), dtype=bool)
                times = times.tz_localize(self.zone, earlier, "shift_forward")
            if times.tz is not None:
                times = times.tz_localize(None) if self.unit == DAY else times.tz_convert(None)
        ticks = times.to_numpy()
        since = ticks if self.is_duration else ticks - np.datetime64(0, "s")
        return since / np.timedelta64(self.unit, "s")

    def read(self, numbers: Any) -> Any:
        """The inverse of `count`, as a pandas Index, to the microsecond."""
        since = np.round(np.asarray(numbers, dtype=float) * (self.unit * 1e6)).astype("m8[us]")
        if self.is_duration:
            return pd.TimedeltaIndex(since)
        times = pd.DatetimeIndex(np.datetime64(0, "us") + since)
        return times if self.zone is None else times.tz_localize("UTC").tz_convert(self.zone)


DATES = Clock(unit=DAY)


def as_dates(days: Any) -> np.ndarray:
    """Days since 1970 (NaN is missing), or numpy's dates, as a column of dates."""
    days = np.asarray(days)
    return (days if days.dtype.kind == "M" else np.floor(days)).astype("M8[D]").astype("M8[s]")


def noted_unit(column: Any) -> int | None:
    """The seconds per unit, if `column` is a Series of durations from R."""
    is_series = isinstance(column, pd.Series)
    return column.attrs.get(DURATION_UNITS, {}).get(column.name) if is_series else None


def clock_of(column: Any, unit: int | None = None) -> Clock | None:
    """How an array or a Series counts, or None unless it holds dates, times or durations.

    A duration counts in `unit` seconds, or in the unit that its Series notes, if there is one.
    """
    dtype = column.dtype
    if dtype.kind == "m" and (unit := unit or noted_unit(column)):
        return Clock(True, unit)
    if dtype.kind not in "MmO" or isinstance(dtype, pd.StringDtype | pd.CategoricalDtype):
        return None
    kind = pd.api.types.infer_dtype(pd.Series(column).dropna())
    if kind == "date":
        return DATES
    if not kind.startswith(("datetime", "timedelta")):
        return None
    is_duration = kind.startswith("timedelta")
    times = _as_index(column, is_duration)
    if (zone := getattr(times, "tz", None)) is not None:
        return Clock(zone=zone)
    in_days = Clock(is_duration, DAY)
    return in_days if times.unit == "s" and is_whole(in_days.count(times)) else Clock(is_duration)


def is_whole(numbers: np.ndarray) -> bool:
    return not np.any(numbers % 1 > 0)


def _as_index(values: Any, is_duration: bool) -> Any:
    if isinstance(values.dtype, pd.ArrowDtype):
        values = pd.Series(values).astype(object)
    if is_duration:
        return pd.TimedeltaIndex(values)
    if values.dtype != object:
        return pd.DatetimeIndex(values)
    zones = {getattr(value, "tzinfo", None) for value in values if not pd.isna(value)}
    return pd.DatetimeIndex(pd.to_datetime(values, utc=len(zones) > 1))
