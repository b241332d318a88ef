"""Allowing for many tests at once: `p_adjust` and `fdr_cut`."""

from collections.abc import Mapping
from typing import Any, Unpack

import numpy as np
import pandas as pd

from rstyle.base.arguments import checked, choice, flag, number, whole
from rstyle.base.matrices.named import as_pandas
from rstyle.base.memory import require_memory
from rstyle.base.vectors import as_numbers, labelled_like
from rstyle.plots.inference import plot_discoveries
from rstyle.plots.parameters import PlotOptions

# R's names for the methods, and statsmodels'.
METHODS = {
    "holm": "holm",
    "hochberg": "simes-hochberg",
    "hommel": "hommel",
    "bonferroni": "bonferroni",
    "BH": "fdr_bh",
    "BY": "fdr_by",
    "fdr": "fdr_bh",
    "none": None,
}


@checked
def p_adjust(p: Any, method: str = "holm", n: int | None = None) -> Any:
    """p-values adjusted for the number of tests, in the shape of `p` and with its labels.

    Args:
        p: p-values. Missing ones stay missing, and do not count as tests.
        method: "holm", "hochberg", "hommel" or "bonferroni" bound the chance of any false
            discovery. "BH" (or "fdr") and "BY" bound their expected share. "none" changes nothing.
        n: The number of tests, if `p` holds only the smallest p-values.

    Example:
        >>> from rstyle import *
        >>> p_adjust([0.01, 0.02, 0.6], "BH").round(3).tolist()
        [0.03, 0.03, 0.6]
    """
    rule = METHODS[choice("method", method, METHODS)]
    p = _labelled(p)
    adjusted = _p_values("p", p).copy()
    known = ~np.isnan(adjusted)
    count = int(known.sum())
    tests = count if n is None else whole("n", n, count)
    if rule and count:
        require_memory(48 * tests, f"Adjusting for {tests:,} tests", "Check n.")
        every = np.append(adjusted[known], np.ones(tests - count))
        adjusted[known] = _adjusted(every, rule)[:count]
    return labelled_like(p, adjusted.reshape(np.shape(p))[()])


@checked
def fdr_cut(pvals: Any, q: float, plotit: bool = False, **options: Unpack[PlotOptions]) -> float:
    """The Benjamini and Hochberg cut-off: the largest p-value that is at most q * rank / tests.

    Tests with p-values up to it are the discoveries. It is 0 if there are none.

    Args:
        pvals: p-values. Missing ones are left out, and ties take their lowest rank.
        q: The false discovery rate to allow.
        plotit: Draw the sorted p-values and the line q * rank / tests, with discoveries in red.
        **options: As for `plot`.

    Example:
        >>> from rstyle import *
        >>> fdr_cut([0.001, 0.03, 0.2, 0.9], q=0.1)
        0.03
    """
    rate, p = number("q", q, 0, 1), _p_values("pvals", _labelled(pvals))
    p = np.sort(p[~np.isnan(p)])
    if not len(p):
        raise ValueError("pvals has no p-values that are not missing.")
    ranks = np.searchsorted(p, p) + 1
    cut = float(p[p <= rate * ranks / len(p)].max(initial=0))
    if flag("plotit", plotit):
        plot_discoveries(p, rate, cut, options)
    return cut


def _adjusted(p: np.ndarray, rule: str) -> np.ndarray:
    if rule == "holm":  # statsmodels runs the garbage collector here, for 0.1 s a call.
        order = np.argsort(p)
        rising = np.maximum.accumulate(p[order] * np.arange(len(p), 0, -1))
        return np.minimum(rising, 1)[np.argsort(order)]
    from statsmodels.stats.multitest import multipletests

    return multipletests(p, method=rule)[1]


def _labelled(p: Any) -> Any:
    p = as_pandas(p)
    return pd.Series(p) if isinstance(p, Mapping) else p


def _p_values(name: str, p: Any) -> np.ndarray:
    values = as_numbers(name, p if np.ndim(p) == 1 else np.ravel(p))
    if (outside := values[(values < 0) | (values > 1)]).size:
        raise ValueError(f"{name} must hold p-values, from 0 to 1, but it has {outside[0]:g}.")
    return values
