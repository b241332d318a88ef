"""The numbers behind histograms, box plots and Q-Q plots."""

import math
from typing import Any, NamedTuple

import numpy as np
from scipy import special

from rstyle.base.arguments import choice, number
from rstyle.base.vectors import as_numbers

MAX_BINS = 1_000_000
# A step of 1 gives way to 2, 5 and 10 past these wanted widths, as R's default biases have it.
STEPS = ((7.0, 10), (2.8, 5), (1.4, 2), (0.0, 1))


def round_breaks(low: float, high: float, count: int) -> np.ndarray:
    """R's `pretty`: about `count` equal steps, of 1, 2 or 5 times a power of 10, over a range."""
    size = max(abs(low), abs(high))
    width = (high - low) / count
    if high - low <= 1e-15 * count * size:  # There is no range, so the values' size decides.
        width = 0.75 * (9 + size / 10 if size > 10 else size or 1)
    base = 10.0 ** math.floor(math.log10(width))
    step = base * next(multiple for least, multiple in STEPS if width > least * base)
    first, last = math.floor(low / step + 1e-10), math.ceil(high / step - 1e-10)
    if first == last:
        first, last = (first - 1, last) if first >= 0 else (first, last + 1)
    return np.linspace(first * step, last * step, last - first + 1)


def _bin_count(x: np.ndarray, rule: str) -> int:
    rule = choice("breaks", rule.lower(), ("sturges", "scott", "fd", "freedman-diaconis"))
    if rule == "sturges" or np.ptp(x) == 0:
        return math.ceil(math.log2(len(x)) + 1) if rule == "sturges" else 1
    spread = 3.5 * x.std(ddof=1)
    if rule != "scott":
        # Where the quartiles are tied, go further out.
        for tail in 0.5 ** np.arange(2, 10):
            if (gap := np.ptp(np.quantile(x, [tail, 1 - tail]))) > 0:
                spread = gap / (1 - 2 * tail)
                break
    return math.ceil(np.ptp(x) / (spread * len(x) ** (-1 / 3)))


def histogram_breaks(x: np.ndarray, breaks: Any) -> np.ndarray:
    """The edges for finite `x`. `breaks` is the edges, a count, a rule's name or a function."""
    if callable(breaks):
        breaks = breaks(x)
    if isinstance(breaks, str):
        breaks = min(_bin_count(x, breaks), MAX_BINS)
    if np.size(breaks) == 1:
        count = number("breaks", np.ravel(breaks)[0], 1, MAX_BINS)
        return round_breaks(x.min(), x.max(), int(count))
    edges = np.sort(as_numbers("breaks", breaks))
    if len(edges) < 2 or not np.all(np.diff(edges) > 0) or not np.isfinite(edges).all():
        raise ValueError("breaks must be distinct finite numbers.")
    return edges


def bin_counts(
    x: np.ndarray, edges: np.ndarray, right: bool, include_lowest: bool, fuzz: float
) -> np.ndarray:
    """`fuzz`, a share of a bin's width, keeps a value on an edge from rounding across it."""
    slack = np.full(len(edges), fuzz * np.median(np.diff(edges)) * (1 if right else -1))
    if include_lowest:
        slack[0 if right else -1] *= -1
    bins = np.searchsorted(edges + slack, x, side="left" if right else "right") - 1
    if outside := np.count_nonzero((bins < 0) | (bins >= len(edges) - 1)):
        raise ValueError(
            f"The breaks, from {edges[0]:g} to {edges[-1]:g}, leave out {outside:,} of x's values, "
            f"which run from {x.min():g} to {x.max():g}."
        )
    return np.bincount(bins, minlength=len(edges) - 1)


class Box(NamedTuple):
    # The lower whisker, lower hinge, median, upper hinge and upper whisker.
    stats: np.ndarray
    n: int
    # The ends of the notch.
    conf: np.ndarray
    out: np.ndarray


def box_statistics(x: np.ndarray, reach: float) -> Box:
    """Tukey's hinges, and whiskers that go at most `reach` box lengths; 0 is no limit."""
    x = x[~np.isnan(x)]
    if not (n := len(x)):
        return Box(np.full(5, np.nan), 0, np.full(2, np.nan), x)
    hinge = (n + 3) // 2 / 2
    depths, ordered = np.array([1, hinge, (n + 1) / 2, n + 1 - hinge, n]) - 1, np.sort(x)
    with np.errstate(invalid="ignore"):  # A hinge may be infinite.
        stats = (ordered[np.floor(depths).astype(int)] + ordered[np.ceil(depths).astype(int)]) / 2
        length = stats[3] - stats[1]
        is_out = (reach > 0) & ((x < stats[1] - reach * length) | (x > stats[3] + reach * length))
        conf = stats[2] + np.array([-1.58, 1.58]) * length / math.sqrt(n)
    stats[[0, 4]] = x[~is_out].min(), x[~is_out].max()
    return Box(stats, n, conf, x[is_out])


def normal_scores(y: np.ndarray) -> np.ndarray:
    """The normal quantile for each value's rank, at R's `ppoints`. NaN stays NaN."""
    count = np.count_nonzero(~np.isnan(y))
    edge = 3 / 8 if count <= 10 else 1 / 2
    ranks = np.argsort(np.argsort(y, kind="stable")) + 1
    return np.where(np.isnan(y), np.nan, special.ndtri((ranks - edge) / (count + 1 - 2 * edge)))
