"""Whether probabilities come true as often as they say."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Unpack

import numpy as np
import pandas as pd

from rstyle.assess import inputs
from rstyle.assess.curve_sets import curve_for_each
from rstyle.assess.rates import exact_interval, share
from rstyle.assess.rows import Assessment
from rstyle.base.arguments import checked, choice, number, whole
from rstyle.base.factors import cut
from rstyle.base.printing import brief
from rstyle.base.results import Section, dropped_note
from rstyle.base.text import level_text
from rstyle.base.vectors import as_numbers
from rstyle.plots import assessment
from rstyle.plots.parameters import Axes, PlotOptions
from rstyle.resample.measures import MEASURES, Truth

MAX_BINS = 10_000
# Up to this many, comparing with every edge is quicker than a binary search.
FEW_BINS = 50


@dataclass(frozen=True, repr=False, eq=False)
class Calibration(Assessment):
    """`table` has a row per bin: n, events, predicted and observed rates, and an interval."""

    table: pd.DataFrame
    positive: Any
    brier: float
    log_loss: float
    conf_level: float

    @property
    def ece(self) -> float:
        """The expected calibration error: the mean gap between the two rates, over the rows."""
        gaps = (self.table.observed - self.table.predicted).abs()
        return float((gaps * self.table.n).sum() / self.table.n.sum())

    def plot(self, label: Any = None, **options: Unpack[PlotOptions]) -> Axes:
        """Observed against predicted rates, with intervals. Good ones lie on the diagonal."""
        return assessment.reliability(self.table[self.table.n > 0], label, options)

    def headline(self) -> pd.Series:
        return pd.Series({"brier": self.brier, "log_loss": self.log_loss, "ece": self.ece})

    def _sections(self) -> Iterator[Section]:
        yield (
            f"Calibration. Positive class: {level_text(self.positive)}. "
            f"Exact {100 * self.conf_level:g}% intervals for the observed rate."
        )
        yield self.table.round(4)
        yield (
            f"Brier score {brief(self.brier)}, log loss {brief(self.log_loss)}, "
            f"expected calibration error {brief(self.ece)}"
        )
        yield dropped_note(self.dropped)


@checked
def calibration(
    p: Any,
    y: Any,
    bins: Any = 10,
    type: str = "uniform",
    positive: Any = None,
    conf_level: float = 0.95,
    *,
    na_rm: bool = False,
) -> Any:
    """How often the positive class occurs among rows with similar predicted probabilities.

    Args:
        p: Probabilities of the positive class. A dict of them gives a result per model, and a
            table of 3 or more classes a result per class.
        y: The true classes.
        bins: How many bins, or their edges. By default [0, 0.1], (0.1, 0.2], and so on.
        type: "uniform" bins have equal widths, and "quantile" bins about equal counts.
        positive: The class that `p` is for, against all the rest. By default the second level.
        conf_level: For each bin's interval.
        na_rm: Leave out the rows that have a missing value. Otherwise they are an error.

    Example:
        >>> from rstyle import *
        >>> calibration([0.1, 0.2, 0.7, 0.9], [0, 1, 1, 1], bins=2).table.observed.tolist()
        [0.5, 1.0]
    """
    by_quantile = choice("type", type, ("uniform", "quantile")) == "quantile"
    conf_level = number("conf_level", conf_level, 0, 1, strict=True)

    def build(pair: inputs.Binary) -> Calibration:
        table = _binned(pair, _edges(pair.scores, bins, by_quantile), conf_level)
        truth = Truth("binomial", pair.outcome)
        brier, deviance = (MEASURES[name](truth, pair.scores) for name in ("brier", "deviance"))
        return Calibration(table, pair.positive, brier, deviance / 2, conf_level)

    return curve_for_each(build, "Calibration", p, y, positive, na_rm, probabilities=True)


def _edges(p: np.ndarray, bins: Any, by_quantile: bool) -> np.ndarray:
    if np.ndim(bins) == 0:
        count = whole("bins", bins, 1, MAX_BINS)
        steps = np.arange(count + 1) / count  # Unlike linspace, this gives 0.3 exactly.
        edges = np.unique(np.quantile(p, steps)) if by_quantile else steps
        return edges if len(edges) > 1 else np.array([0.0, 1.0])
    edges = as_numbers("bins", bins)
    if by_quantile:
        raise ValueError('With type="quantile", bins must be a count.')
    if not (2 <= len(edges) <= MAX_BINS + 1 and np.all(np.diff(edges) > 0)):
        raise ValueError(f"bins must be a count, or up to {MAX_BINS:,} edges in rising order.")
    if p.min() < edges[0] or p.max() > edges[-1]:
        raise ValueError(
            f"bins must cover p, which runs from {brief(p.min())} to {brief(p.max())}."
        )
    return edges


def _bin_codes(p: np.ndarray, inner_edges: np.ndarray) -> np.ndarray:
    if len(inner_edges) > FEW_BINS:
        return np.searchsorted(inner_edges, p)
    codes = np.zeros(len(p), dtype=np.int8)
    for edge in inner_edges:
        codes += p > edge
    return codes.astype(np.intp)


def _binned(pair: inputs.Binary, edges: np.ndarray, conf_level: float) -> pd.DataFrame:
    labels = cut(edges, edges, include_lowest=True).categories
    codes = _bin_codes(pair.scores, edges[1:-1])
    n = np.bincount(codes, minlength=len(labels))
    events = np.bincount(np.compress(pair.outcome, codes), minlength=len(labels))
    totals = np.bincount(codes, pair.scores, len(labels))
    lower, upper = exact_interval(events, n, conf_level)
    columns = {
        "n": n,
        "events": events,
        "predicted": share(totals, n),
        "observed": share(events, n),
        "lower": lower,
        "upper": upper,
    }
    return pd.DataFrame(columns, labels.rename("bin"))
