"""R's dates, times and durations as pandas holds them. What it cannot hold becomes missing."""

import re
from collections.abc import Callable, Mapping
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd

from rstyle.base.errors import counted
from rstyle.base.times import DAY, DURATION_UNITS, as_dates, is_whole

Report = Callable[[str], None]

FIELDS = ("year", "mon", "mday", "hour", "min", "sec", "isdst")
SECONDS = {"secs": 1, "mins": 60, "hours": 3600, "days": DAY, "weeks": 7 * DAY}
# Microseconds overflow 64 bits a little beyond this many seconds, which is 285,000 years.
FARTHEST = 9e12
FIXED_ZONE = re.compile(r"(?:[A-Za-z]{3,}|<[\w+-]+>)([+-]?)([01]?\d|2[0-3])(?::([0-5]\d))?")


def dates(days: np.ndarray, report: Report) -> Any:
    days = _within(days, -FARTHEST / DAY, FARTHEST / DAY, report)
    if not is_whole(days):
        report("has dates with a fraction of a day, which is dropped")
    return pd.array(as_dates(days))


def durations(counts: np.ndarray, units: str, report: Report) -> Any:
    unit = SECONDS[units]
    seconds = _within(counts, -FARTHEST / unit, FARTHEST / unit, report) * unit
    counts_in_days = unit >= DAY and is_whole(seconds / DAY)
    return pd.array(seconds.astype("m8[s]") if counts_in_days else _microseconds(seconds))


def with_unit(values: Any, units: str) -> pd.Series:
    """Durations that note the `units` in which R's models count them."""
    series = pd.Series(values)
    series.attrs[DURATION_UNITS] = {None: SECONDS[units]}
    return series


def instants(seconds: np.ndarray, zone_name: str | None, report: Report) -> Any:
    """A POSIXct, from its seconds since 1970."""
    zone = _zone(zone_name, report)
    return _clock_times(_within(seconds, *_span(zone), report)).tz_localize(UTC).tz_convert(zone)


def from_fields(fields: Mapping[str, np.ndarray], zone_name: str | None, report: Report) -> Any:
    """A POSIXlt. As in R, short fields are recycled, and the 32nd of January is in February."""
    count = max(len(fields[name]) for name in FIELDS)
    year, month, day, hour, minute, second, summer = (
        np.resize(fields[name], count) for name in FIELDS
    )
    months = np.clip((year - 70) * 12 + month, -1e9, 1e9).astype("M8[M]")
    days = (months.astype("M8[D]") - np.datetime64(0, "D")) / np.timedelta64(1, "D") + day - 1
    whole = np.where(np.isinf(second), second, days * DAY + hour * 3600 + minute * 60)
    zone = _zone(zone_name, report)
    first, last = _span(zone, by_clock=True)
    # The seconds are added apart, because a double would round their fraction in a far year.
    is_held = ~np.isnan(_within(whole + np.floor(second), first, last, report))
    clock = _clock_times(np.where(is_held, whole, np.nan))
    clock = clock + _microseconds(np.where(is_held, second, np.nan))
    times = clock.tz_localize(zone, ambiguous=summer != 0, nonexistent="NaT")
    if skipped := int(times.isna().sum() - clock.isna().sum()):
        report(f"has {counted(skipped, 'time')} that the clocks skipped in {zone}, now missing")
    return times


def _within(numbers: np.ndarray, first: float, last: float, report: Report) -> np.ndarray:
    outside = (numbers < first) | (numbers >= last)
    if outside.any():
        count = counted(int(outside.sum()), "value")
        report(f"has {count} too far off for pandas, or infinite, now missing")
    return np.where(outside, np.nan, numbers)


def _microseconds(seconds: np.ndarray) -> np.ndarray:
    whole = np.floor(seconds)
    return whole.astype("m8[s]") + np.round((seconds - whole) * 1e6).astype("m8[us]")


def _clock_times(seconds: np.ndarray) -> Any:
    return pd.array(np.datetime64(0, "us") + _microseconds(seconds))


def _span(zone: tzinfo, by_clock: bool = False) -> tuple[float, float]:
    """The seconds that pandas can show in a zone: the years 1 to 9999, both there and in UTC."""
    if zone is UTC:
        return -FARTHEST, FARTHEST
    ends = [
        [end.replace(tzinfo=own).timestamp() for own in (UTC, zone)]
        for end in (datetime.min, datetime.max)
    ]
    if by_clock:
        ends = [[in_utc, 2 * in_utc - in_zone] for in_utc, in_zone in ends]
    return max(ends[0]), min(ends[1])


def _zone(name: str | None, report: Report) -> tzinfo:
    if not name or name == "UTC":
        return UTC
    try:
        return ZoneInfo(name)
    except (LookupError, OSError, ValueError):
        if fixed := FIXED_ZONE.fullmatch(name):
            # POSIX counts westward: "UTC+2" is two hours behind UTC.
            west = timedelta(hours=int(fixed[2]), minutes=int(fixed[3] or 0))
            return timezone(west if fixed[1] == "-" else -west)
    report(f"has the unknown time zone {name!r}, and is given in UTC")
    return UTC
