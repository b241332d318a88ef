"""Dates, times and durations in a formula: one unit within an expression, and in new data."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from rstyle.base.times import DATES, DAY, Clock, clock_of, is_whole
from rstyle.design.functions import COMPARISONS

# Given times, these give times.
KEEP_THE_CLOCK = (
    "I", "min", "max", "range", "mean", "median", "quantile", "pmin", "pmax", "ifelse", "c", "seq",
)  # fmt: skip


@dataclass(frozen=True, eq=False)
class Timed:
    """Numbers, and what they count."""

    numbers: np.ndarray
    clock: Clock

    def __len__(self) -> int:
        return len(self.numbers)

    def on(self, clock: Clock) -> np.ndarray:
        return self.numbers if clock == self.clock else clock.count(self.clock.read(self.numbers))


def untimed(value: Any) -> Any:
    return value.numbers if isinstance(value, Timed) else value


def constant(values: Any, clock: Clock) -> Timed:
    """A constant counts in days if it can, so that dates minus a midnight are still days."""
    timed, in_days = Timed(clock.count(values), clock), replace(clock, unit=DAY)
    if clock.zone is None and is_whole(days := timed.on(in_days)):
        return Timed(days, in_days)
    return timed


def in_one_unit(function: str, args: Sequence[Any]) -> tuple[list[Any], Clock | None]:
    """The arguments of an operator or function as numbers in one unit, and its result's clock."""
    if function == "as.Date":
        dates = [_parsed(arg, DATES) if isinstance(arg, pd.Categorical) else arg for arg in args]
        return [each.on(DATES) if isinstance(each, Timed) else each for each in dates], DATES
    clocks = [arg.clock for arg in args if isinstance(arg, Timed)]
    if not clocks:
        return list(args), None
    if function in (*COMPARISONS, "-", "pmin", "pmax"):
        args = [_parsed(arg, clocks[0]) if isinstance(arg, pd.Categorical) else arg for arg in args]
        clocks = [arg.clock for arg in args if isinstance(arg, Timed)]
    instants = sum(not clock.is_duration for clock in clocks)
    if function in COMPARISONS and 0 < instants < len(clocks):
        raise TypeError("A duration cannot be compared with a date or a time.")
    # As in R, durations keep a unit that they share, and all else counts in days or seconds.
    units = {clock.unit for clock in clocks}
    unit = min(units) if len(units) == 1 or min(units) == DAY else 1
    zone = next((clock.zone for clock in clocks if clock.zone is not None), None)
    instant, duration = Clock(False, unit, zone), Clock(True, unit)
    numbers = [
        arg.on(duration if arg.clock.is_duration else instant) if isinstance(arg, Timed) else arg
        for arg in args
    ]
    if function in KEEP_THE_CLOCK or (function in ("+", "-") and instants < 2):
        return numbers, instant if instants else duration
    is_scaled = function in ("*", "/", "abs") and len(clocks) == 1 and not instants
    return numbers, duration if function == "-" or is_scaled else None


def _parsed(text: pd.Categorical, like: Clock) -> Timed:
    """Text beside a time, such as "2020-02-01". Other orders of day and month are ambiguous."""
    written = np.asarray(text, dtype=object)
    try:
        values = (
            pd.to_timedelta(written)
            if like.is_duration
            else pd.to_datetime(written, format="ISO8601")
        )
    except ValueError:
        example = "3 days" if like.is_duration else "2020-02-01 13:30"
        raise ValueError(f'Write text beside {like} as in "{example}".') from None
    return constant(values, clock_of(values) or like)


def as_fitted(name: str, column: Any, fitted: Clock | None) -> Timed | None:
    """A new column in the units of the fit, or None if neither has to do with time."""
    given = clock_of(column)
    if given is None and fitted is None:
        return None
    if pd.isna(column).all():
        return Timed(np.full(len(column), np.nan), fitted or Clock())
    if given is None or fitted is None or given.is_duration != fitted.is_duration:
        way_out = "Convert it to the type that it had."
    elif fitted.unit == DAY and not fitted.is_duration and not is_whole(fitted.count(column)):
        way_out = "Drop the time of day with .dt.normalize()."
    elif DAY not in (given.unit, fitted.unit) and _lacks_zone(given.zone, fitted.zone):
        way_out = "Set or remove the zone with .dt.tz_localize()."
    else:
        return Timed(fitted.count(column), fitted)
    other = "no dates or times"
    raise TypeError(
        f"Column {name!r} held {fitted or other} in the fit, but now holds {given or other}. "
        + way_out
    )


def _lacks_zone(one: Any, other: Any) -> bool:
    """Times with no zone count as UTC, which says nothing of how they relate to another zone."""
    return (one is None) != (other is None) and str(one or other) != "UTC"
