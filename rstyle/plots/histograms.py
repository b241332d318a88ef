"""R's `hist`."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from rstyle.base.arguments import flag, number
from rstyle.base.errors import warn
from rstyle.base.printing import brief
from rstyle.base.results import Result, Section
from rstyle.base.times import Clock, clock_of
from rstyle.base.vectors import as_numbers
from rstyle.plots.abbreviations import abbreviable
from rstyle.plots.annotations import label_texts
from rstyle.plots.canvas import panel
from rstyle.plots.distributions import UNBOXED, outlined
from rstyle.plots.palette import colors
from rstyle.plots.parameters import PLOT_PARAMETERS, check_options, recycled
from rstyle.plots.scales import flattened, places, show_dates
from rstyle.plots.variables import variable
from rstyle.stats.binning import bin_counts, histogram_breaks

# Hatching is drawn as a plain fill.
HATCHING = ("density", "angle")
# Past this, the bars are drawn as one outline: each is narrower than its border.
MOST_BARS = 1000
MOST_PRINTED = 12
# R's units of the calendar, as pandas' periods. Weeks start on Monday.
CALENDAR = {"day": "D", "week": "W", "month": "M", "quarter": "Q", "year": "Y"}
# As a share of the longest. Bins of dates that differ no more count as equal.
SHORTEST_MONTH = 0.9


@dataclass(frozen=True, repr=False, eq=False)
class Histogram(Result):
    """What `hist` counted. Dates count as days, and times as seconds."""

    breaks: np.ndarray
    counts: np.ndarray
    xname: str
    _clock: Clock | None

    @property
    def density(self) -> np.ndarray:
        return self.counts / (self.counts.sum() * np.diff(self.breaks))

    @property
    def mids(self) -> np.ndarray:
        return (self.breaks[1:] + self.breaks[:-1]) / 2

    @property
    def equidist(self) -> bool:
        return bool(np.ptp(np.diff(self.breaks)) < 1e-7 * np.ptp(self.breaks))

    def plot(
        self, freq: bool | None = None, border: Any = None, labels: Any = False, **options: Any
    ) -> Any:
        """Draw it. The arguments are those of `hist`."""
        options = {key: value for key, value in options.items() if key not in HATCHING}
        freq = self.equidist if freq is None else flag("freq", freq)
        widths = np.diff(self.breaks)
        is_calendar = self._clock is not None and widths.min() >= SHORTEST_MONTH * widths.max()
        if freq and not (self.equidist or is_calendar):
            warn("The bins differ in width, so the bars' areas mislead. Use freq=False.")
        heights, count = self.counts if freq else self.density, len(self.counts)
        main, ylab = f"Histogram of {self.xname}", "Frequency" if freq else "Density"
        with panel({**UNBOXED, **options}, main=main, xlab=self.xname, ylab=ylab) as ax:
            if not options.get("add"):
                show_dates(ax.xaxis, self._clock)
            edges, fills = places(ax.xaxis, self.breaks), colors(options, count, "lightgray")
            if count > MOST_BARS:
                ax.stairs(heights, edges, fill=True, color=colors(options, 1, "grey30")[0])
                return ax
            look = outlined(options, border, count)
            drawn = ax.bar(edges[:-1], heights, np.diff(edges), align="edge", color=fills, **look)
            if labels is not False:
                texts = label_texts(heights.round(3) if labels is True else labels)
                ax.bar_label(drawn, recycled(texts, count))
        return ax

    def lines(self, **options: Any) -> None:
        """Draw it on the current plot, as R's `lines` does."""
        self.plot(add=True, **options)

    def _sections(self) -> Iterator[Section]:
        def first(values: np.ndarray) -> str:
            more = " …" if len(values) > MOST_PRINTED else ""
            return " ".join(brief(value, 7) for value in values[:MOST_PRINTED]) + more

        yield f"breaks: {first(self.breaks)}\ncounts: {first(self.counts)}"


@abbreviable("border", "labels", *HATCHING)
def hist(
    x: Any,
    breaks: Any = "Sturges",
    freq: bool | None = None,
    probability: bool | None = None,
    include_lowest: bool = True,
    right: bool = True,
    *,
    fuzz: float = 1e-7,
    plot: bool = True,
    nclass: int | None = None,
    **options: Any,
) -> Histogram:
    """Draw a histogram with R's breaks, and return `breaks`, `counts`, `density` and `mids`.

    Args:
        x: Numbers or dates. Missing and infinite values are left out.
        breaks: The edges; about how many bins; "Sturges", "Scott" or "FD"; or a function of x.
            For dates, also "days", "weeks", "months", "quarters" or "years".
        freq: Counts, or densities if False. By default, counts if the bins are of one width.
        probability: The opposite of `freq`. `prob` will do.
        include_lowest: Close the one open end too.
        right: Bins are (a, b]; otherwise [a, b).
        fuzz: The share of a bin's width by which a value may overshoot an edge.
        plot: False only counts.
        nclass: The same as a number for `breaks`.
        **options: `col`, `border`, `labels`, `add` and R's graphical parameters.

    Example:
        >>> from rstyle import *
        >>> hist(data("credit").age, breaks=5, col="lightblue")
        breaks: 10 20 30 40 50 60 70 80
        counts: 16 395 315 161 68 39 6
    """
    own = ("breaks", "freq", "probability", "right", "plot", "border", "labels", *HATCHING)
    check_options(options, "hist", (*own, *PLOT_PARAMETERS))
    if probability is not None:
        if freq is not None and bool(freq) == bool(probability):
            raise ValueError("freq and probability are opposites. Give one of them.")
        freq = not flag("probability", probability)
    name, column = variable("x", flattened(x))
    values, clock = as_numbers("x", column), clock_of(column)
    if not (values := values[np.isfinite(values)]).size:
        raise ValueError("x has no finite values to count.")
    unit = CALENDAR.get(breaks.removesuffix("s")) if isinstance(breaks, str) else None
    if unit is not None and clock is not None and not clock.is_duration:
        breaks, right = _calendar_breaks(clock.read(values), unit), False
        freq = False if freq is None else freq
    if clock is not None and np.ndim(breaks) and clock_of(pd.Series(breaks)):
        breaks = clock.count(pd.Series(breaks))
    edges = histogram_breaks(values, breaks if nclass is None else nclass)
    closed = flag("right", right), flag("include_lowest", include_lowest) or np.size(breaks) == 1
    found = Histogram(
        edges, bin_counts(values, edges, *closed, number("fuzz", fuzz, 0)), name, clock
    )
    if flag("plot", plot):
        found.plot(freq, **options)
    return found


def _calendar_breaks(times: Any, unit: str) -> pd.DatetimeIndex:
    """The start of each period that the times span, and of the next."""
    first, last = (end.tz_localize(None).to_period(unit) for end in (times.min(), times.max()))
    starts = pd.period_range(first, last + 1).start_time
    # Where midnight comes twice or never, a day starts at its first moment.
    return starts.tz_localize(times.tz, np.ones(len(starts), bool), "shift_forward")
