"""Each row's empirical influence on a statistic, from which a BCa interval gets its skew."""

import numpy as np

from rstyle.base.memory import require_memory
from rstyle.parallel.apply import apply_each
from rstyle.tools.bootstrap.replicates import Resampling
from rstyle.tools.bootstrap.resamples import Statistic, evaluate, on_resample
from rstyle.tools.bootstrap.values import Values, as_columns

# The share of a row's weight by which R differentiates a statistic of weights.
NUDGE = 1e-3


def influences(resampling: Resampling, t: np.ndarray, column: int | None) -> np.ndarray | None:
    """For the replicates `t`, which are the statistic's `column` unless that is None."""
    if column is None:
        return _by_regression(resampling, t)
    found = None if resampling.statistic.stype == "w" else _by_regression(resampling, t)
    return _by_jackknife(resampling.statistic, column) if found is None else found


def _by_regression(resampling: Resampling, t: np.ndarray) -> np.ndarray | None:
    """The slopes of the replicates on each row's share of them, or None if they are too few."""
    strata, usable = resampling.statistic.strata, np.isfinite(t)
    rows = len(strata.codes)
    # A stratum's shares sum to 1, so its first row is the baseline.
    free = np.delete(np.arange(rows), np.unique(strata.codes, return_index=True)[1])
    if usable.sum() <= len(free):
        return None
    require_memory(24 * rows * len(t), "The regression for a BCa interval", "Pass L=.")
    counts = np.array([np.bincount(each, minlength=rows) for each in resampling.positions[usable]])
    shares = counts[:, free] / strata.totals()[free]
    shares -= shares.mean(axis=0)
    slopes, _, rank, _ = np.linalg.lstsq(shares, t[usable] - t[usable].mean(), rcond=None)
    if rank < len(free):
        return None
    influence = np.zeros(rows)
    influence[free] = slopes
    return influence - strata.totals(influence) / strata.totals()


def _by_jackknife(statistic: Statistic, column: int) -> np.ndarray:
    """From leaving out each row in turn or, for weights, from adding a little to each."""
    sizes = statistic.strata.totals()
    original = on_resample(np.arange(len(sizes)), statistic)
    # A stratum's only row is in every resample, so it has no influence.
    rows = np.flatnonzero(sizes > 1)
    is_weighted = statistic.stype == "w"
    changed = _nudged if is_weighted else _without_row
    results = apply_each(None, rows.tolist(), changed, (statistic,), {}, alike=True)
    changes = as_columns(original, results)[:, column] - original.numbers[column]
    influence = np.zeros(len(sizes))
    influence[rows] = changes * (len(sizes) / NUDGE if is_weighted else 1 - sizes[rows])
    return influence


def _without_row(row: int, statistic: Statistic) -> Values:
    return on_resample(np.delete(np.arange(len(statistic.strata.codes)), row), statistic)


def _nudged(row: int, statistic: Statistic) -> Values:
    codes = statistic.strata.codes
    step = NUDGE / len(codes)
    weights = (1 - step * (codes == codes[row])) / statistic.strata.totals()
    weights[row] += step
    return evaluate(weights, statistic)
