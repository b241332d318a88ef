"""multinom: arguments in, a fit out."""

from typing import Any

import numpy as np
import pandas as pd

from rstyle.base.arguments import flag, whole
from rstyle.base.errors import warn
from rstyle.base.magnitudes import require_column_scales
from rstyle.base.matrices.named import NamedMatrix
from rstyle.base.memory import require_memory
from rstyle.base.vectors import has_names
from rstyle.design.responses import Classes, class_response
from rstyle.design.training import Training, prepare
from rstyle.fits.decorator import model
from rstyle.fits.record import Record
from rstyle.models.multinom.results import MultinomFit, Rows, class_offsets
from rstyle.solvers.glm.basis import find_basis
from rstyle.solvers.multinomial import fit_multinomial
from rstyle.solvers.triangular import suited_blas

# A column is aliased if less than this share of its spread is new.
TOL = 1e-7
# Each step factors a square matrix of this size.
MAX_COEFFICIENTS = 5000


@model()
def multinom(
    x: Any = None,
    y: Any = None,
    *,
    data: Any = None,
    subset: Any = None,
    weights: Any = None,
    offset: Any = None,
    maxit: int = 100,
    trace: bool = False,
    Hess: bool = False,
    MaxNWts: int = MAX_COEFFICIENTS,
) -> MultinomFit:
    """Fit the log odds of each class against the first, by maximum likelihood.

    Args:
        x: A formula, or the predictors, to which an intercept is added.
        y: The classes, or a matrix of counts with a column per class. After a formula, the data.
        data: The formula's data. Rows with missing values are left out.
        subset: The rows to use: positions, names, a mask, or an R expression as text.
        weights: How many times each row counts.
        offset: A matrix that adds to each class's linear predictor. With two classes, a vector or
            an `offset()` term adds to the log odds.
        maxit: The most of Newton's steps.
        trace: Print the final value, which is half the deviance, and whether the fit converged.
        Hess: Accepted for R's sake. `vcov` always works.
        MaxNWts: The most coefficients. Time grows as their square, and then as their cube.

    Example:
        >>> from rstyle import *
        >>> fit = multinom("ShelveLoc ~ Sales + Price", data=data("Carseats"))
        >>> coef(fit).round(3)
                (Intercept)  Sales  Price
        Good        -20.432  1.346  0.084
        Medium       -6.016  0.514  0.031
    """
    maxit, limit = whole("maxit", maxit, 1), whole("MaxNWts", MaxNWts, 1)
    prints = flag("trace", trace)
    flag("Hess", Hess)
    training = prepare(
        x,
        y,
        data=data,
        subset=subset,
        per_row={"weights": weights, "offset": offset},
        takes_offset=True,
        needs_x=False,
    )
    is_matrix = isinstance(training.y, NamedMatrix) and training.y.shape[1] > 1
    shares, totals, classes = _response(training, is_matrix, limit)
    if training.offset is not None and np.ndim(offset) == 2:
        raise TypeError("Pass the offset as a matrix or as an offset() term, but not as both.")
    shift = class_offsets(training.total_offset("offset"), classes)
    require_column_scales(training.x, training.columns)
    used, intercept = totals > 0, training.blueprint.intercept
    with suited_blas(len(training.columns) * len(classes.present)):
        basis, z, reduced = find_basis(training.x, shares[:, 0], totals, intercept, TOL)
        if not len(basis.kept):
            raise ValueError("The model has no coefficients. Give it an intercept or a predictor.")
        counts, known = (shares * totals[:, None])[used], None if shift is None else shift[used]
        estimate = fit_multinomial(z[used], reduced.factor, counts, known, maxit)
    if estimate.separated:
        warn(
            "Fitted probabilities numerically 0 or 1 occurred: there is perfect separation of some "
            f"classes of {training.y_name}. Some coefficients have no finite estimate, and their "
            "standard errors mean nothing. Drop or merge the predictors with huge errors, merge "
            "rare classes, or use glmnet."
        )
    elif not estimate.converged:
        warn(f"The fit did not converge with maxit={maxit}. Raise maxit.")
    if prints:
        outcome = "converged" if estimate.converged else "stopped"
        print(f"final  value {estimate.deviance / 2:f}\n{outcome}")
    rows, is_binomial = Rows(z, shares, totals, shift), len(classes.present) == 2 and not is_matrix
    return MultinomFit(
        Record.of(training, classes), basis, estimate, is_binomial, offset is not None, rows
    )


def _response(
    training: Training, is_matrix: bool, limit: int
) -> tuple[np.ndarray, np.ndarray, Classes]:
    """Each row's shares of the classes that have any weight, its weight, and those classes."""
    weights = training.weights("weights")
    if is_matrix:
        counts, classes = _count_matrix(training)
        _require_room(training, counts.shape[1], limit)
    else:
        codes, classes = class_response(training, weights)
        _require_room(training, len(classes.present), limit)
        counts = (codes[:, None] == np.arange(len(classes.present))).astype(float)
    sizes = counts.sum(axis=1)
    shares = counts / np.where(sizes > 0, sizes, 1)[:, None]
    totals = sizes if weights is None else sizes * weights
    if len(present := np.flatnonzero(totals @ shares)) < 2:
        raise ValueError(f"The response {training.y_name} needs counts in two or more classes.")
    return shares[:, present], totals, Classes(classes.dtype, classes.present[present])


def _count_matrix(training: Training) -> tuple[np.ndarray, Classes]:
    y, name = training.y, training.y_name
    assert isinstance(y, NamedMatrix)
    labels = y.columns if has_names(y.columns) else pd.RangeIndex(1, y.shape[1] + 1)
    if not labels.is_unique:
        raise ValueError(f"The columns of the response {name} need different names.")
    counts = y.toarray().astype(float)
    if counts.min() < 0:
        raise ValueError(f"The response {name} has the negative count {counts.min():g}.")
    return counts, Classes(pd.CategoricalDtype(labels), np.arange(len(labels)))


def _require_room(training: Training, classes: int, limit: int) -> None:
    rows, width = len(training.x), len(training.columns) + training.blueprint.intercept
    if (size := width * (classes - 1)) > limit:
        raise ValueError(
            f"{classes:,} classes and {width:,} columns make {size:,} coefficients, over "
            f"MaxNWts={limit}. Raise it, or use glmnet or dmr."
        )
    require_memory(
        8 * (5 * size**2 + rows * (3 * width + 10 * classes)),
        f"A fit to {rows:,} rows with {size:,} coefficients",
        "Use fewer columns, or glmnet or dmr.",
    )
