"""R's densities, distribution functions and quantiles, on scipy.

Arguments broadcast as in numpy, and a Series keeps its labels.
"""

import functools
import inspect
from collections.abc import Callable
from typing import Any, ParamSpec

import numpy as np

from rstyle.base.arguments import checked, flag
from rstyle.base.errors import warn
from rstyle.base.vectors import labelled_like, require_same_order
from rstyle.stats.laws import Beta, Binomial, Law, NoncentralChiSquared, Student

# R allows so much rounding in a count.
COUNT_FUZZ = 1e-7
P = ParamSpec("P")


def _elementwise(function: Callable[P, Any]) -> Callable[P, Any]:
    """`checked`, for a function that pairs its arguments' values by position."""
    names = list(inspect.signature(function).parameters)

    @functools.wraps(function)
    def paired(*args: P.args, **kwargs: P.kwargs) -> Any:
        require_same_order(dict(zip(names, args, strict=False)) | kwargs)
        return function(*args, **kwargs)

    return checked(paired)


def _parameter(name: str, value: Any, low: float, high: float = np.inf) -> np.ndarray:
    values = np.asarray(value, dtype=float)
    if np.any(outside := (values < low) | (values > high)):
        limits = f"at least {low:g}" if high == np.inf else f"between {low:g} and {high:g}"
        raise ValueError(f"{name} must be {limits}, not {values[outside].flat[0]:g}.")
    return values


def _positive(name: str, value: Any) -> np.ndarray:
    values = np.asarray(value, dtype=float)
    if np.any(values <= 0):
        raise ValueError(f"{name} must be above 0, not {np.nanmin(values):g}.")
    return values


def _normal(mean: Any, sd: Any) -> Any:
    return Law("norm", np.asarray(mean, dtype=float), _positive("sd", sd))


def _student(df: Any, ncp: Any) -> Any:
    df = _positive("df", df)
    return Student("t", df) if ncp is None else Law("nct", df, np.asarray(ncp, dtype=float))


def _chi_squared(df: Any, ncp: Any) -> Any:
    df = _positive("df", df)
    if ncp is None:
        return Law("chi2", df)
    return NoncentralChiSquared("ncx2", df, _parameter("ncp", ncp, 0))


def _binomial(size: Any, prob: Any) -> Any:
    trials = _counts(_parameter("size", size, 0))
    if np.any(trials % 1 > 0):
        raise ValueError("size must be a whole number.")
    return Binomial("binom", trials, _parameter("prob", prob, 0, 1))


def _beta(shape1: Any, shape2: Any) -> Any:
    return Beta("beta", _positive("shape1", shape1), _positive("shape2", shape2))


def _counts(x: Any) -> Any:
    values = np.asarray(x, dtype=float)
    whole = np.round(values)
    return np.where(np.isclose(values, whole, rtol=0, atol=COUNT_FUZZ), whole, values)


def _like(given: Any, values: Any) -> Any:
    return float(values) if np.ndim(values) == 0 else labelled_like(given, values)


def _density(law: Law, x: Any, log: Any) -> Any:
    if hasattr(law.dist, "pmf"):
        return _like(x, (law.logpmf if flag("log", log) else law.pmf)(_counts(x)))
    values = np.asarray(x, dtype=float)
    density, nothing = (law.logpdf, -np.inf) if flag("log", log) else (law.pdf, 0.0)
    if not (is_infinite := np.isinf(values)).any():
        return _like(x, density(values))
    # scipy can give NaN at infinity. Only a missing parameter should, and it does so at 1 too.
    found = density(np.where(is_infinite, 1.0, values))
    return _like(x, np.where(is_infinite & ~np.isnan(found), nothing, found))


def _probability(law: Law, q: Any, lower_tail: Any, log_p: Any) -> Any:
    values = _counts(q) if hasattr(law.dist, "pmf") else np.asarray(q, dtype=float)
    own, other = ("cdf", "sf") if flag("lower_tail", lower_tail) else ("sf", "cdf")
    if not flag("log_p", log_p):
        return _like(q, getattr(law, own)(values))
    rest = getattr(law, other)(values)
    with np.errstate(divide="ignore"):  # Near 1, only the other tail keeps its digits.
        logs = np.where(rest >= 0.5, getattr(law, f"log{own}")(values), np.log1p(-rest))
    if hasattr(law.dist, "pmf"):
        is_possible = np.isfinite(law.logpmf(np.floor(values) + (own == "sf")))
    else:
        is_possible = (law.support()[0] < values) & (values < law.support()[1])
    _warn_of_underflow(np.isneginf(logs) & is_possible)
    return _like(q, logs)


def _warn_of_underflow(is_lost: np.ndarray) -> None:
    if np.any(is_lost):
        warn("A probability below 1e-250 was taken as 0. Only the normal's log_p has no limit.")


def _quantile(law: Law, p: Any, lower_tail: Any, log_p: Any) -> Any:
    own, other = (law.ppf, law.isf) if flag("lower_tail", lower_tail) else (law.isf, law.ppf)
    if flag("log_p", log_p):
        logs = _parameter("p", p, -np.inf, 0)
        _warn_of_underflow(np.isfinite(logs) & (np.exp(logs) == 0))
        values = np.where(logs > -0.5, other(-np.expm1(logs)), own(np.exp(logs)))
    else:
        values = own(_parameter("p", p, 0, 1))
    # scipy puts the 0 quantile of a count at −1.
    return _like(p, np.maximum(values, law.support()[0]))


@_elementwise
def dnorm(x: Any, mean: Any = 0, sd: Any = 1, log: bool = False) -> Any:
    """The normal density.

    Args:
        x: The values.
        mean: The mean.
        sd: The standard deviation.
        log: Give the logarithm.

    Example:
        >>> from rstyle import *
        >>> round(dnorm(0), 4)
        0.3989
    """
    return _density(_normal(mean, sd), x, log)


@_elementwise
def pnorm(q: Any, mean: Any = 0, sd: Any = 1, lower_tail: bool = True, log_p: bool = False) -> Any:
    """The normal distribution function.

    Args:
        q: The values.
        mean: The mean.
        sd: The standard deviation.
        lower_tail: False gives the probability above `q`.
        log_p: Give the logarithm.

    Example:
        >>> from rstyle import *
        >>> round(pnorm(1.96), 4)
        0.975
    """
    return _probability(_normal(mean, sd), q, lower_tail, log_p)


@_elementwise
def qnorm(p: Any, mean: Any = 0, sd: Any = 1, lower_tail: bool = True, log_p: bool = False) -> Any:
    """The normal quantiles.

    Args:
        p: The probabilities.
        mean: The mean.
        sd: The standard deviation.
        lower_tail: False reads `p` as the probability above.
        log_p: `p` holds logarithms.

    Example:
        >>> from rstyle import *
        >>> round(qnorm(0.975), 4)
        1.96
    """
    law = _normal(mean, sd)
    if not flag("log_p", log_p):
        return _quantile(law, p, lower_tail, False)
    from scipy.special import ndtri_exp

    z = ndtri_exp(_parameter("p", p, -np.inf, 0))
    return _like(p, law.mean() + law.std() * (z if flag("lower_tail", lower_tail) else -z))


@_elementwise
def dt(x: Any, df: Any, ncp: Any = None, log: bool = False) -> Any:
    """The t density.

    Args:
        x: The values.
        df: The degrees of freedom.
        ncp: The non-centrality.
        log: Give the logarithm.

    Example:
        >>> from rstyle import *
        >>> round(dt(0, df=10), 4)
        0.3891
    """
    return _density(_student(df, ncp), x, log)


@_elementwise
def pt(q: Any, df: Any, ncp: Any = None, lower_tail: bool = True, log_p: bool = False) -> Any:
    """The t distribution function.

    Args:
        q: The values.
        df: The degrees of freedom.
        ncp: The non-centrality.
        lower_tail: False gives the probability above `q`.
        log_p: Give the logarithm.

    Example:
        >>> from rstyle import *
        >>> round(pt(2, df=10), 4)
        0.9633
    """
    return _probability(_student(df, ncp), q, lower_tail, log_p)


@_elementwise
def qt(p: Any, df: Any, ncp: Any = None, lower_tail: bool = True, log_p: bool = False) -> Any:
    """The t quantiles.

    Args:
        p: The probabilities.
        df: The degrees of freedom.
        ncp: The non-centrality.
        lower_tail: False reads `p` as the probability above.
        log_p: `p` holds logarithms.

    Example:
        >>> from rstyle import *
        >>> round(qt(0.975, df=10), 4)
        2.2281
    """
    return _quantile(_student(df, ncp), p, lower_tail, log_p)


@_elementwise
def dchisq(x: Any, df: Any, ncp: Any = None, log: bool = False) -> Any:
    """The chi-squared density.

    Args:
        x: The values.
        df: The degrees of freedom.
        ncp: The non-centrality.
        log: Give the logarithm.

    Example:
        >>> from rstyle import *
        >>> round(dchisq(1, df=1), 4)
        0.242
    """
    return _density(_chi_squared(df, ncp), x, log)


@_elementwise
def pchisq(q: Any, df: Any, ncp: Any = None, lower_tail: bool = True, log_p: bool = False) -> Any:
    """The chi-squared distribution function.

    Args:
        q: The values.
        df: The degrees of freedom.
        ncp: The non-centrality.
        lower_tail: False gives the probability above `q`.
        log_p: Give the logarithm.

    Example:
        >>> from rstyle import *
        >>> round(pchisq(3.84, df=1), 4)
        0.95
    """
    return _probability(_chi_squared(df, ncp), q, lower_tail, log_p)


@_elementwise
def qchisq(p: Any, df: Any, ncp: Any = None, lower_tail: bool = True, log_p: bool = False) -> Any:
    """The chi-squared quantiles.

    Args:
        p: The probabilities.
        df: The degrees of freedom.
        ncp: The non-centrality.
        lower_tail: False reads `p` as the probability above.
        log_p: `p` holds logarithms.

    Example:
        >>> from rstyle import *
        >>> round(qchisq(0.95, df=1), 4)
        3.8415
    """
    return _quantile(_chi_squared(df, ncp), p, lower_tail, log_p)


@_elementwise
def dbinom(x: Any, size: Any, prob: Any, log: bool = False) -> Any:
    """The binomial probability of each count.

    Args:
        x: The values.
        size: The number of trials.
        prob: The chance of success in each.
        log: Give the logarithm.

    Example:
        >>> from rstyle import *
        >>> round(dbinom(3, 10, 0.5), 4)
        0.1172
    """
    return _density(_binomial(size, prob), x, log)


@_elementwise
def pbinom(q: Any, size: Any, prob: Any, lower_tail: bool = True, log_p: bool = False) -> Any:
    """The binomial distribution function.

    Args:
        q: The values.
        size: The number of trials.
        prob: The chance of success in each.
        lower_tail: False gives the probability above `q`.
        log_p: Give the logarithm.

    Example:
        >>> from rstyle import *
        >>> round(pbinom(3, 10, 0.5), 4)
        0.1719
    """
    return _probability(_binomial(size, prob), q, lower_tail, log_p)


@_elementwise
def qbinom(p: Any, size: Any, prob: Any, lower_tail: bool = True, log_p: bool = False) -> Any:
    """The binomial quantiles.

    Args:
        p: The probabilities.
        size: The number of trials.
        prob: The chance of success in each.
        lower_tail: False reads `p` as the probability above.
        log_p: `p` holds logarithms.

    Example:
        >>> from rstyle import *
        >>> round(qbinom(0.5, 10, 0.5), 4)
        5.0
    """
    return _quantile(_binomial(size, prob), p, lower_tail, log_p)


# R's fourth argument is the non-centrality, which scipy's beta lacks. Hence the keywords.
@_elementwise
def dbeta(x: Any, shape1: Any, shape2: Any, *, log: bool = False) -> Any:
    """The beta density.

    Args:
        x: The values.
        shape1: The first shape.
        shape2: The second.
        log: Give the logarithm.

    Example:
        >>> from rstyle import *
        >>> round(dbeta(0.5, 2, 3), 4)
        1.5
    """
    return _density(_beta(shape1, shape2), x, log)


@_elementwise
def pbeta(q: Any, shape1: Any, shape2: Any, *, lower_tail: bool = True, log_p: bool = False) -> Any:
    """The beta distribution function.

    Args:
        q: The values.
        shape1: The first shape.
        shape2: The second.
        lower_tail: False gives the probability above `q`.
        log_p: Give the logarithm.

    Example:
        >>> from rstyle import *
        >>> round(pbeta(0.5, 2, 3), 4)
        0.6875
    """
    return _probability(_beta(shape1, shape2), q, lower_tail, log_p)


@_elementwise
def qbeta(p: Any, shape1: Any, shape2: Any, *, lower_tail: bool = True, log_p: bool = False) -> Any:
    """The beta quantiles.

    Args:
        p: The probabilities.
        shape1: The first shape.
        shape2: The second.
        lower_tail: False reads `p` as the probability above.
        log_p: `p` holds logarithms.

    Example:
        >>> from rstyle import *
        >>> round(qbeta(0.5, 2, 3), 4)
        0.3857
    """
    return _quantile(_beta(shape1, shape2), p, lower_tail, log_p)
