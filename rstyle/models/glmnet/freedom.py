"""A glmnet path's degrees of freedom: how closely its fitted values follow the response."""

from collections.abc import Iterator
from itertools import combinations_with_replacement

import numpy as np

from rstyle.base.matrices.storage import Matrix
from rstyle.base.memory import TooLargeError
from rstyle.models.penalised.output import add_offset, inverse_link
from rstyle.solvers.path import GlmnetSettings, Path
from rstyle.solvers.path.collinear import conditioned, cross_products
from rstyle.solvers.path.glmnet import glmnet_penalty
from rstyle.solvers.path.standardise import standardise
from rstyle.stats.families import as_family

# Each segment solves a system with a row for each of its coefficients.
MAX_COEFFICIENTS = 2000
# Adding one number to every class changes nothing. This share of the diagonal rules such moves out.
JITTER = 1e-10


def lasso_df(path: Path, settings: GlmnetSettings) -> np.ndarray:
    """The coefficients that are free to move. Only differences between classes matter."""
    moving = _moving(path, settings)
    most = max(moving.shape[2] - 1, 1)
    return moving.sum(axis=2).clip(max=most).sum(axis=1) + most * settings.intercept


def shrunken_df(
    path: Path, settings: GlmnetSettings, x: Matrix, weights: np.ndarray, offset: np.ndarray | None
) -> np.ndarray:
    """The trace of (H + P)⁻¹ H, where H and P are the Hessians of the loss and of the penalty.

    They are taken over the coefficients that are free to move. For the lasso, P is 0.
    """
    moving, first = _moving(path, settings), int(settings.intercept)
    if (most := moving.sum(axis=(1, 2)).max()) > MAX_COEFFICIENTS:
        raise TooLargeError(
            f"The degrees of freedom of an elastic net or a grouped fit are computed for up to "
            f"{MAX_COEFFICIENTS:,} nonzero coefficients, not {most:,}. Choose λ with cv_glmnet."
        )
    df = np.zeros(len(moving))
    if not (first or most):
        return df
    design, _, sizes = conditioned(x, path.columns, weights, settings.intercept)
    data = standardise(x, weights, centre=settings.intercept, screened=False)
    penalty = glmnet_penalty(data, weights.sum(), path.null_deviance, settings)
    # From here on everything is in the units of `design`, and any intercept is column 0.
    padding = ((0, 0), (first, 0), (0, 0))
    values = np.pad(np.atleast_3d(path.values), padding) * sizes[:, None]
    moving = np.pad(moving, padding, constant_values=True)
    ridge = np.pad(np.asarray(penalty.ridge)[path.columns], (first, 0)) / sizes / sizes
    factors = np.pad(penalty.factors[path.columns], (first, 0)) / sizes
    for t, loss in enumerate(_loss_hessians(path, settings, x, weights, offset, design, moving)):
        classes, columns = moving[t].T.nonzero()
        bend = np.diag(penalty.l2_share * ridge[columns])
        if penalty.grouped:  # A group's norm bends in every direction but its own.
            norms = np.linalg.norm(values[t], axis=1)[columns].clip(1e-150)
            unit = values[t, columns, classes] / norms
            across = np.eye(len(unit)) - np.outer(unit, unit) * (columns[:, None] == columns)
            bend += penalty.l1_share * factors[columns] / norms * across
        total = loss + path.lambdas[t] * bend
        spread = np.sqrt(total.diagonal().clip(1e-300))
        scale = np.outer(spread, spread)
        df[t] = np.linalg.solve(total / scale + JITTER * np.eye(len(scale)), loss / scale).trace()
    return df


def _moving(path: Path, settings: GlmnetSettings) -> np.ndarray:
    """Segments × columns × classes: whether a coefficient is neither 0 nor at a limit."""
    values = np.atleast_3d(path.values)
    lower, upper = (
        np.broadcast_to(limit, path.ncol)[path.columns, None] * (1 - 1e-9)
        for limit in (settings.lower_limits, settings.upper_limits)
    )
    return (values != 0) & (values > lower) & (values < upper)


def _loss_hessians(
    path: Path,
    settings: GlmnetSettings,
    x: Matrix,
    weights: np.ndarray,
    offset: np.ndarray | None,
    design: Matrix,
    moving: np.ndarray,
) -> Iterator[np.ndarray]:
    """For each segment, with a row for each moving coefficient, class by class."""
    if settings.family == "gaussian":
        gram = cross_products(design, weights, design)
        yield from (gram[np.ix_(own, own)] for own in moving[:, :, 0])
        return
    for t, own in enumerate(moving):
        link = path.link(x, segments=t)
        add_offset(link, offset)
        mean = inverse_link(settings.family, link)
        parts = [design[:, np.flatnonzero(columns)] for columns in own.T]
        if mean.ndim == 1:
            variance = as_family(settings.family).variance(mean)
            yield cross_products(parts[0], weights * variance, parts[0])
            continue
        blocks = {}
        for j, k in combinations_with_replacement(range(len(parts)), 2):
            covariance = mean[:, j] * ((j == k) - mean[:, k])
            blocks[j, k] = cross_products(parts[j], weights * covariance, parts[k])
            blocks[k, j] = blocks[j, k].T
        yield np.block([[blocks[j, k] for k in range(len(parts))] for j in range(len(parts))])
