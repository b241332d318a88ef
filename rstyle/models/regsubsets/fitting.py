"""regsubsets: arguments in, a fit out."""

import math
from typing import Any

import numpy as np
import pandas as pd

from rstyle.base.arguments import choice, flag, whole
from rstyle.base.errors import listing, warn
from rstyle.base.magnitudes import require_column_scales, require_scale
from rstyle.base.memory import TooLargeError, require_memory
from rstyle.base.positions import resolve_positions
from rstyle.design.responses import numeric_response
from rstyle.design.training import prepare
from rstyle.fits.decorator import model
from rstyle.fits.record import Record
from rstyle.models.glm.fitting import LARGEST_LINEAR, LM_TOL
from rstyle.models.regsubsets.results import RegsubsetsFit
from rstyle.solvers.subsets import searches
from rstyle.solvers.subsets.triangle import Triangle
from rstyle.solvers.triangular import column_norms, suited_blas

METHODS = ("exhaustive", "backward", "forward")
# Without really_big, an exhaustive search of many subsets is not begun on many columns, nor on more
# columns than rows, where no bound cuts it short. Others get a few seconds' worth of operations.
MANY_COLUMNS, MANY_SUBSETS, BUDGET = 50, 10**8, 5e9
MAX_NBEST = 10_000


@model()
def regsubsets(
    x: Any = None,
    y: Any = None,
    *,
    data: Any = None,
    subset: Any = None,
    weights: Any = None,
    nbest: int = 1,
    nvmax: int | None = 8,
    force_in: Any = None,
    force_out: Any = None,
    intercept: bool = True,
    method: str = "exhaustive",
    really_big: bool = False,
) -> RegsubsetsFit:
    """Find the columns, of each number, that give the least residual sum of squares.

    Args:
        x: A formula, or the predictors. A factor's columns are chosen one by one.
        y: The response. After a formula, the data.
        data: The formula's data. Rows with missing values are left out.
        subset: The rows to use: positions, names, a mask, or an R expression as text.
        weights: Inverse variances. A row with weight 0 is not counted.
        nbest: How many subsets of each size to keep.
        nvmax: The most columns in a subset, or None for no limit.
        force_in: Columns for every subset: names, positions from 0, or a mask.
        force_out: Columns for none.
        intercept: Whether every model has an intercept.
        method: "exhaustive" (by branch and bound), "forward" or "backward".
        really_big: Run an exhaustive search however long it takes.

    Example:
        >>> from rstyle import *
        >>> fit = regsubsets("Salary ~ .", data("Hitters"), nvmax=19)
        >>> which_min(summary(fit).bic)
        6
        >>> coef(fit, 2).index.tolist()
        ['(Intercept)', 'Hits', 'CRBI']
    """
    method, nbest = choice("method", method, METHODS), whole("nbest", nbest, 1, MAX_NBEST)
    is_patient = flag("really_big", really_big)
    training = prepare(x, y, data=data, subset=subset, per_row={"weights": weights})
    has_intercept = flag("intercept", intercept) and training.blueprint.intercept
    names, (rows, width) = training.columns, training.x.shape
    largest = width if nvmax is None else whole("nvmax", nvmax, 1)
    forced, barred = _chosen("force_in", force_in, names), _chosen("force_out", force_out, names)
    if len(both := np.intersect1d(forced, barred)):
        raise ValueError(f"{listing(names[both])} cannot be in both force_in and force_out.")
    if largest <= len(forced) < width:
        raise ValueError(f"nvmax must be more than the {len(forced)} columns of force_in.")
    free = np.setdiff1d(np.arange(width), [*forced, *barred])
    room = min(largest - len(forced), len(free))
    is_wide = method == "exhaustive" and len(free) > min(MANY_COLUMNS, rows - 2) and not is_patient
    if is_wide and math.comb(len(free), min(room, len(free) // 2)) > MANY_SUBSETS:
        raise _too_large(len(free), room)
    require_memory(40 * width**2, f"A search among {width:,} columns", "Use gamlr or glmnet.")
    response, prior = numeric_response(training), training.weights("weights")
    prior = np.ones(rows) if prior is None else prior
    require_column_scales(training.x, names)
    require_scale(f"The response {training.y_name}", float(np.abs(response).max()), LARGEST_LINEAR)
    with suited_blas(width):
        triangle = Triangle.of(training.x, response, prior, has_intercept, LM_TOL)
        kept = triangle.independent(np.concatenate([forced, free]))
        free = _searchable(triangle, forced, free, kept, names, method)
        room = min(room, len(kept) - len(forced))
        found = _search(triangle, forced, free, room, nbest, method, is_patient)
        which = np.zeros((len(found), width), dtype=bool)
        for row, columns in zip(which, found, strict=True):
            row[forced] = row[free[columns]] = True
        rss = np.array([triangle.rss(np.flatnonzero(row)) for row in which])
    settings = has_intercept, forced, barred, nbest, method, int(np.count_nonzero(prior))
    return RegsubsetsFit(Record.of(training), triangle, which, rss, *settings)


def _chosen(name: str, given: Any, names: pd.Index) -> np.ndarray:
    if given is None:
        return np.empty(0, dtype=np.intp)
    return np.unique(resolve_positions(name, given, len(names), names, unit="column"))


def _searchable(
    triangle: Triangle,
    forced: np.ndarray,
    free: np.ndarray,
    kept: np.ndarray,
    names: pd.Index,
    method: str,
) -> np.ndarray:
    """The free columns, once it is sure that there is something to search.

    `kept` are those, forced and then free, that the ones before them do not explain.
    """
    if len(kept) == len(forced) + len(free) > len(forced):
        return free
    if len(aliased := np.setdiff1d(forced, kept)):
        raise ValueError(f"In force_in, the other columns explain {listing(names[aliased])}.")
    if len(kept) == len(forced):
        raise ValueError("There are no columns left to choose from, or none that vary.")
    if len(aliased := np.setdiff1d(free, kept)):
        outcome = "No subset has columns that depend on each other."
        outcome = "Backward selection starts without them." if method == "backward" else outcome
        warn(f"Linear dependencies: earlier columns explain {listing(names[aliased])}. {outcome}")
    if method == "backward":
        return kept[len(forced) :]
    # A column that the forced ones explain would only weaken the bounds.
    idle = [at for at in aliased if at not in triangle.independent(np.append(forced, at))]
    return np.setdiff1d(free, idle)


def _search(
    triangle: Triangle,
    forced: np.ndarray,
    free: np.ndarray,
    room: int,
    nbest: int,
    method: str,
    is_patient: bool,
) -> list[np.ndarray]:
    """Subsets, as positions in `free`."""
    columns = np.concatenate([forced, free])
    r = triangle.reduced(columns)[len(forced) :, len(forced) :]
    # At a length of 1, no square can overflow.
    lengths = column_norms(r)
    r, floors = r / np.where(lengths, lengths, 1), triangle.floors[free] / lengths[:-1]
    if method == "forward":
        return searches.forward(r, floors, room, nbest)
    if method == "backward":
        return searches.backward(r, room, nbest)
    found = searches.exhaustive(r, floors, room, nbest, math.inf if is_patient else BUDGET)
    if found is None:
        raise _too_large(len(free), room)
    return found


def _too_large(width: int, room: int) -> TooLargeError:
    return TooLargeError(
        f"An exhaustive search for up to {room:,} of {width:,} columns may never finish. Lower "
        'nvmax, use method="forward", or pass really_big=True to wait for it.'
    )
