"""Covariances that allow for unequal variances and for clusters, as in R's sandwich package."""

from collections.abc import Iterator
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from rstyle.base.arguments import checked, choice, flag
from rstyle.base.errors import counted, listing, warn
from rstyle.models.glm.clusters import cluster_codes
from rstyle.models.glm.estimated import Estimated
from rstyle.models.glm.regression import Regression
from rstyle.models.glm.results import LmFit
from rstyle.solvers.glm.split import Columns, SplitColumns
from rstyle.solvers.triangular import suited_blas

CLUSTER_TYPES = ("HC", "HC0", "HC1", "HC2", "HC3")
ROW_TYPES = ("const", *CLUSTER_TYPES, "HC4", "HC4m", "HC5")
# A share of a variance this small is rounding.
NEGLIGIBLE = 1e-10
MAX_WAYS = 8


@checked
def vcovHC(x: Any, type: str = "HC3") -> pd.DataFrame:
    """The covariance of the coefficients, allowing each row a variance of its own.

    Aliased coefficients and rows with weight 0 are left out.

    Args:
        x: A fit of lm, glm, glm_nb, ivreg or doubleML.
        type: "HC0" (or "HC") is White's. "HC1" multiplies it by n / (n − k). "HC2" and "HC3" divide
            each squared residual by 1 − leverage and by its square; "HC4", "HC4m" and "HC5" use
            powers that grow with the leverage. "const" is the fit's usual covariance.

    Example:
        >>> from rstyle import *
        >>> fit = lm("Sales ~ Price", data=data("Carseats"))
        >>> round(float(vcovHC(fit).loc["Price", "Price"] ** 0.5), 5)
        0.00532
    """
    fit, kind = _as_estimated("vcovHC", x), choice("type", type, ROW_TYPES)
    if kind == "const":
        return fit.vcov(complete=False)
    scores, undefined = _scores(fit), np.zeros(fit.rank, dtype=bool)
    with suited_blas(fit.solution.width):
        if kind == "HC1":
            scores *= np.sqrt(fit.nobs / fit.df_residual)
        elif kind not in ("HC", "HC0"):
            leverage = fit.leverages()[fit.solution.used]
            exact, power = leverage == 1, _power(kind, leverage)
            _check_leverages(kind, leverage, power)
            scores /= np.where(exact, np.inf, np.abs(1 - leverage)) ** (power / 2)
            undefined = _resting_on(fit, exact, kind)
        covariance = _covariance(fit, fit.score_sums(scores))
    covariance[undefined] = covariance[:, undefined] = np.nan
    return _labelled(fit, covariance)


@checked
def vcovCL(
    x: Any,
    cluster: Any = None,
    type: str | None = None,
    *,
    fix: bool = False,
    cadjust: bool = True,
    multi0: bool = False,
) -> pd.DataFrame:
    """The covariance of the coefficients, allowing any correlation within clusters of rows.

    Args:
        x: A fit of lm, glm, glm_nb, ivreg or doubleML.
        cluster: A vector with a value for each row of the data or of the fit, a column's name, or a
            formula such as "~ firm". For several ways of clustering, a list or a data frame of
            them, or "~ firm + year". By default each row is its own cluster.
        type: "HC1" (lm's default) multiplies by (n − 1) / (n − k), and "HC0" (the others') does
            not. "HC2" and "HC3" adjust each cluster's residuals for its leverage.
        fix: Set negative eigenvalues to 0. Clustering in several ways can give them.
        cadjust: Multiply by G / (G − 1), for G clusters.
        multi0: With several ways, use White's covariance for the intersection of them all.

    Example:
        >>> from rstyle import *
        >>> fit = lm("mpg ~ weight", data=data("Auto"))
        >>> round(float(vcovCL(fit, cluster="year").loc["weight", "weight"] ** 0.5), 6)
        0.000669
    """
    fit = _as_estimated("vcovCL", x)
    default = "HC1" if isinstance(fit, LmFit) else "HC0"
    kind = choice("type", default if type is None else type, CLUSTER_TYPES)
    fix, cadjust, multi0 = flag("fix", fix), flag("cadjust", cadjust), flag("multi0", multi0)
    if kind in ("HC2", "HC3") and not isinstance(fit, Regression):
        raise ValueError(f'Clustered {kind} is for lm and glm fits. Use "HC0" or "HC1".')
    ways = [np.arange(fit.nobs)] if cluster is None else cluster_codes(fit, cluster)
    if len(ways) > MAX_WAYS:
        raise ValueError(f"cluster has {len(ways)} variables, over the limit of {MAX_WAYS}.")
    scores, total = _scores(fit), np.zeros((fit.rank, fit.rank))
    with suited_blas(fit.solution.width):
        for size in range(1, len(ways) + 1):
            for chosen in combinations(ways, size):
                if multi0 and size == len(ways) > 1:
                    part = _covariance(fit, fit.score_sums(scores))
                else:
                    part = _one_way(fit, scores, _intersection(chosen), kind, cadjust)
                total += part if size % 2 else -part
        if fix:
            values, vectors = np.linalg.eigh(total)
            total = (vectors * values.clip(0)) @ vectors.T if (values < 0).any() else total
    return _labelled(fit, total)


def _as_estimated(function: str, fit: Any) -> Estimated:
    if not isinstance(fit, Estimated):
        raise TypeError(
            f"{function}() takes a fit of lm, glm, ivreg or doubleML, not a {type(fit).__name__}."
        )
    if fit.df_residual == 0:
        raise ValueError("The fit has as many coefficients as rows, so it has no residuals to use.")
    if fit.solution.separated:
        warn(
            "The fit has perfect separation. Its residuals vanish there, so robust errors make "
            "the infinite coefficients look precise. They are not."
        )
    return fit


def _scores(fit: Estimated) -> np.ndarray:
    """Each row's term in the estimating equations is this times its columns."""
    return (fit.row_residuals("working") * fit.weights)[fit.solution.used]


def _covariance(fit: Estimated, sums: Columns) -> np.ndarray:
    whole = fit.solution.root.sandwich(sums, fit.solution.own_root)
    # A coefficient that exactly fitted rows determine has a variance of 0, give or take rounding.
    np.fill_diagonal(whole, whole.diagonal().clip(0))
    return whole


def _labelled(fit: Estimated, covariance: np.ndarray) -> pd.DataFrame:
    names = fit.names[fit.solution.basis.kept]
    return pd.DataFrame(covariance, names, names, copy=False)


def _power(kind: str, leverage: np.ndarray) -> np.ndarray | float:
    """Of 1 − leverage, by which a squared residual is divided."""
    if kind in ("HC2", "HC3"):
        return 1.0 if kind == "HC2" else 2.0
    ratio = leverage * len(leverage) / max(round(leverage.sum()), 1)
    if kind == "HC4":
        return np.minimum(ratio, 4)
    if kind == "HC4m":
        return np.minimum(ratio, 1) + np.minimum(ratio, 1.5)
    return np.minimum(ratio, max(4, 0.7 * ratio.max())) / 2


def _check_leverages(kind: str, leverage: np.ndarray, power: np.ndarray | float) -> None:
    """An ivreg's leverage can pass 1."""
    if leverage.max() > 1:
        cause = f'a row has the leverage {leverage.max():.3g}, above 1. Use "HC1".'
        if np.any((leverage > 1) & (power % 2 != 0)):
            raise ValueError(f"{kind} is undefined, because {cause}")
        warn(f"{kind} is unreliable, because {cause}")


def _resting_on(fit: Estimated, exact: np.ndarray, kind: str) -> np.ndarray:
    """Which coefficients depend on the rows that are fitted exactly, whose variance is 0 / 0."""
    if not exact.any():
        return np.zeros(fit.rank, dtype=bool)
    solution = fit.solution
    rows = solution.root.whitened(fit.score_sums(np.sqrt(fit.weights[solution.used]))[exact])
    shares = np.square(solution.own_root.times(rows.T) / fit.unit_errors()[:, None]).sum(axis=1)
    undefined = shares > NEGLIGIBLE
    warn(
        f"{kind} is undefined for {listing(fit.names[fit.solution.basis.kept[undefined]])}, "
        f"because of {counted(int(exact.sum()), 'row')} with leverage 1, such as the only row of "
        "a level. The other coefficients are not affected."
    )
    return undefined


def _intersection(ways: tuple[np.ndarray, ...]) -> np.ndarray:
    groups = ways[0]
    for other in ways[1:]:
        groups = pd.factorize(groups * (other.max() + 1) + other)[0]
    return groups


def _one_way(
    fit: Estimated, scores: np.ndarray, groups: np.ndarray, kind: str, cadjust: bool
) -> np.ndarray:
    count = int(groups.max()) + 1
    scale = count / (count - 1) if cadjust else 1.0
    if kind == "HC1":
        scale *= (fit.nobs - 1) / fit.df_residual
    elif kind in ("HC2", "HC3"):
        scores = _adjusted_for_leverage(fit, scores, groups, 0.5 if kind == "HC2" else 1.0)
        scale *= (count - 1) / count
    return scale * _covariance(fit, fit.score_sums(scores, groups))


def _adjusted_for_leverage(
    fit: Estimated, scores: np.ndarray, groups: np.ndarray, power: float
) -> np.ndarray:
    """Each cluster's scores times (I − H)^−power, where H is its block of X (X'WX)⁻¹ X'W."""
    roots = np.sqrt(fit.weights[fit.solution.used])
    adjusted = scores * roots
    for rows, orthonormal in _whitened_clusters(fit, roots, groups):
        # H is this times its transpose. The product in either order has its eigenvalues.
        is_tall = orthonormal.shape[1] > orthonormal.shape[2]
        short = orthonormal.mT if is_tall else orthonormal
        leverages, directions = np.linalg.eigh(short @ short.mT)
        # No residual is left along a cluster's own fixed effect, so there is nothing to enlarge.
        gains = np.expm1(-power * np.log1p(-np.where(1 - leverages > NEGLIGIBLE, leverages, 0)))
        if is_tall:  # These directions' squared lengths are the leverages.
            directions, gains = orthonormal @ directions, gains / np.where(leverages, leverages, 1)
        along = np.einsum("gij,gi->gj", directions, adjusted[rows])
        adjusted[rows] += np.einsum("gij,gj->gi", directions, gains * along)
    return adjusted / roots


def _whitened_clusters(
    fit: Estimated, roots: np.ndarray, groups: np.ndarray
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Stacks of clusters of one size: their rows' positions, and those rows, whitened."""
    z, root = fit.score_sums(roots), fit.solution.root
    sizes, order = np.bincount(groups), np.argsort(groups, kind="stable")
    starts = np.cumsum(sizes) - sizes
    for size in np.unique(sizes):
        rows = order[starts[sizes == size, None] + np.arange(size)]
        if isinstance(z, SplitColumns):  # Each cluster has its own few levels.
            for own in rows:
                yield own[None], root.whitened(z[own], every_column=False)[None]
        else:
            yield rows, root.whitened(z[rows.ravel()]).reshape(*rows.shape, fit.rank)
