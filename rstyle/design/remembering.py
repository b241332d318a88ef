"""R's functions that look at all the rows, so that predictions reuse what they saw in the fit."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from pandas.arrays import BooleanArray

from rstyle.base import factors
from rstyle.base.matrices.named import NamedMatrix
from rstyle.base.vectors import as_factor, as_numbers, recode
from rstyle.design.contrasts import C
from rstyle.design.functions import Value, as_option, numbers, scalar
from rstyle.design.polynomials import Powers
from rstyle.design.splines import Splines
from rstyle.stats.scaling import scale_columns

# Runs its argument when fitting and gives that same result when predicting.
Remember = Callable[[Callable[[], Any]], Any]


def _summary(function: Callable[..., Any]) -> Callable[..., Value]:
    def apply(remember: Remember, x: Value, *options: Value, na_rm: Any = False) -> Value:
        def compute() -> np.ndarray:
            values = numbers(x).ravel()
            missing = np.isnan(values)
            if missing.any() and not scalar(na_rm):
                raise ValueError("There are missing values, so the result is NA. Add na.rm=TRUE.")
            return np.atleast_1d(function(values[~missing], *map(numbers, options)))

        return remember(compute)

    return apply


def _quantile(remember: Remember, x: Value, probs: Any = None, na_rm: Any = False) -> Value:
    shares = np.linspace(0, 1, 5) if probs is None else probs
    return _summary(np.quantile)(remember, x, shares, na_rm=na_rm)


def _scale(remember: Remember, x: Value, center: Any = True, scale: Any = True) -> Value:
    values = numbers(x).reshape(len(x), -1)
    options = [scalar(o) if isinstance(o, BooleanArray) else o for o in (center, scale)]
    centers, scales = remember(lambda: scale_columns(values, *options)[1:])
    scaled = (values - centers) / scales
    return NamedMatrix(scaled, x.columns) if isinstance(x, NamedMatrix) else scaled[:, 0]


def _poly(remember: Remember, *values: Value, degree: Any = None, raw: Any = False) -> Value:
    if degree is None and len(values) > 1 and len(values[-1]) == 1:
        values, degree = values[:-1], values[-1]
    inputs = list(np.column_stack([numbers(value) for value in values]).T)
    return remember(lambda: Powers.on(inputs, scalar(degree), scalar(raw)))(*inputs)


def _bs(
    remember: Remember,
    x: Value,
    df: Any = None,
    knots: Any = None,
    degree: Any = 3,
    intercept: Any = False,
    Boundary_knots: Any = None,
) -> Value:
    at, placing = as_numbers("x", x), (scalar(df), knots, scalar(intercept), Boundary_knots)
    return remember(lambda: Splines.placed_on(at, *placing, degree=scalar(degree)))(at)


def _ns(
    remember: Remember,
    x: Value,
    df: Any = None,
    knots: Any = None,
    intercept: Any = False,
    Boundary_knots: Any = None,
) -> Value:
    at, placing = as_numbers("x", x), (scalar(df), knots, scalar(intercept), Boundary_knots)
    return remember(lambda: Splines.placed_on(at, *placing, is_natural=True))(at)


def _with_contrasts(remember: Remember, x: Value, *values: Any, **options: Any) -> Value:
    named = {name: as_option(value) for name, value in options.items()}
    # The levels carry the contrasts.
    known = remember(lambda: C(x, *map(as_option, values), **named).categories)
    found = as_factor("C", x)
    return factors.with_known_levels("It", found, known, bool(found.ordered))


def _with_fitted_levels(remember: Remember, x: pd.Categorical) -> pd.Categorical:
    """`x` with the levels that it had when fitting, whichever of them occur now."""
    known = remember(lambda: x.categories)
    return factors.with_known_levels("It", x, known, bool(x.ordered))


def _factor(
    remember: Remember,
    x: Value,
    levels: Any = None,
    labels: Any = None,
    ordered: Any = None,
    **exclude: Any,
) -> Value:
    found = factors.factor(x, **exclude)
    if levels is None:
        found = _with_fitted_levels(remember, found)
        levels = found.categories
    wanted = as_factor("levels", levels)
    codes = factors.match_levels(found.categories, wanted)
    chosen = recode(found.codes, codes, list(wanted), bool(found.ordered))
    return factors.factor(chosen, list(wanted), labels, scalar(ordered))


def _relevel(remember: Remember, x: Value, ref: Value) -> Value:
    return factors.relevel(_with_fitted_levels(remember, as_factor("relevel", x)), scalar(ref))


def _as_numeric(remember: Remember, x: Value) -> Value:
    if not isinstance(x, pd.Categorical):
        return numbers(x)
    return factors.level_numbers(_with_fitted_levels(remember, x))


def _cut(remember: Remember, x: Value, breaks: Value, labels: Any = None, **options: Any) -> Value:
    edges = remember(lambda: factors.cut_points(numbers(x), numbers(breaks)))
    labels = scalar(labels) if isinstance(labels, BooleanArray) else labels
    return factors.cut(x, edges, labels, **{name: scalar(v) for name, v in options.items()})


REMEMBERING: dict[str, Callable[..., Value]] = {
    "mean": _summary(lambda x: np.mean(x)),
    "median": _summary(lambda x: np.median(x)),
    "sum": _summary(lambda x: np.sum(x)),
    "min": _summary(lambda x: np.min(x)),
    "max": _summary(lambda x: np.max(x)),
    "range": _summary(lambda x: [np.min(x), np.max(x)]),
    "sd": _summary(lambda x: np.std(x, ddof=1)),
    "var": _summary(lambda x: np.var(x, ddof=1)),
    "quantile": _quantile,
    "scale": _scale,
    "poly": _poly,
    "bs": _bs,
    "ns": _ns,
    "C": _with_contrasts,
    "cut": _cut,
    "factor": _factor,
    "ordered": functools.partial(_factor, ordered=True),
    "relevel": _relevel,
    "levels": lambda remember, x: remember(lambda: as_factor("levels", factors.levels(x))),
    "as.numeric": _as_numeric,
    "as.double": _as_numeric,
    "as.integer": lambda remember, x: np.trunc(_as_numeric(remember, x)),
}
