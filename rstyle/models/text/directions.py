"""`pls` and `pcr`: their arguments, and choosing K by cross-validation."""

from typing import Any

import numpy as np

from rstyle.base.arguments import choice, flag, whole
from rstyle.base.errors import counted, listing, warn
from rstyle.base.magnitudes import largest_magnitude, require_scale
from rstyle.base.matrices.storage import Matrix
from rstyle.base.memory import require_memory
from rstyle.base.random import stream
from rstyle.design.responses import numeric_response
from rstyle.design.training import Training, prepare
from rstyle.fits.decorator import model, second_name
from rstyle.fits.record import Record
from rstyle.models.text.directions_fit import DirectionsFit, Validation
from rstyle.models.unsupervised.inputs import LARGEST_VALUE
from rstyle.resample.curves import gamlr_mean_and_error
from rstyle.resample.folds import Folds, make_folds
from rstyle.resample.measures import MEASURES, Truth
from rstyle.resample.runner import cross_validate
from rstyle.solvers.directions import (
    Finder,
    centres_and_spreads,
    marginal_loadings,
    principal_loadings,
    regress,
)

FINDERS: dict[str, Finder] = {"pls": marginal_loadings, "pcr": principal_loadings}
# The most directions where K is not given.
PLS_CANDIDATES, PCR_COMPONENTS = 10, 100
SEGMENTS = 10
# Scores of squared errors are squared again for their standard error.
LARGEST_RESPONSE = 1e70


@model()
def pls(
    x: Any = None,
    y: Any = None,
    K: int | None = None,
    scale: bool = True,
    verb: int | None = None,
    *,
    cv: bool = False,
    nfold: int = 5,
    foldid: Any = None,
    cl: Any = None,
    data: Any = None,
    subset: Any = None,
) -> DirectionsFit:
    """textir's partial least squares, with `loadings`, `shift`, `directions` and `fwdmod`.

    Each direction weights the columns by their correlations with what is left of y.

    Args:
        x: A formula, or a dense or sparse matrix.
        y: The numeric response.
        K: The number of directions, by default 1. With `cv`, the most to try, by default 10.
        scale: Divide each column by its standard deviation.
        verb: 1 always shows a progress bar over the folds and 0 never does.
        cv: Choose K by cross-validation. The fit gains `cvm`, `cvs`, `K_min` and `K_1se`.
        nfold: How many folds.
        foldid: A fold label per row.
        cl: A cluster for the folds, or None for this machine's cores.
        data: The formula's data.
        subset: The rows to use: positions, names, a mask, or an R expression as text.

    Example:
        >>> from rstyle import *
        >>> fit = pls("Salary ~ .", data=data("Hitters"), K=3)
        >>> fit.directions.shape
        (263, 3)
    """
    training = prepare(x, y, data=data, subset=subset, sparse=None, per_row={"foldid": foldid})
    default = PLS_CANDIDATES if flag("cv", cv) else 1
    return _fit("pls", training, K, default, scale, _folds(training, cv, nfold), cl, verb)


@model(arrange=second_name("ncomp", "K"))
def pcr(
    x: Any = None,
    y: Any = None,
    K: int | None = None,
    scale: bool = False,
    verb: int | None = None,
    *,
    cv: bool = False,
    nfold: int = 5,
    foldid: Any = None,
    cl: Any = None,
    data: Any = None,
    subset: Any = None,
    ncomp: int | None = None,
    validation: str = "none",
) -> DirectionsFit:
    """Regression on the first principal components. The fit has the fields of one from `pls`.

    Args:
        x: A formula, or a dense or sparse matrix.
        y: The numeric response.
        K: The number of components, or with `cv` the most to try. By default all, up to 100.
        scale: Divide each column by its standard deviation. As in `prcomp`, it is off by default.
        verb: 1 always shows a progress bar over the folds and 0 never does.
        cv: Choose K by cross-validation, finding the components again in each fold.
        nfold: How many folds.
        foldid: A fold label per row.
        cl: A cluster for the folds, or None for this machine's cores.
        data: The formula's data.
        subset: The rows to use: positions, names, a mask, or an R expression as text.
        ncomp: R's name for `K`.
        validation: In place of `cv`, R's "CV" (its ten folds, seed for seed) or "LOO". `cvm` is
            then R's MSEP.

    Example:
        >>> from rstyle import *
        >>> set_seed(1)
        >>> fit = pcr("Salary ~ .", data=data("Hitters"), scale=True, cv=True)
        >>> len(fit.cvm), fit.K == which_min(fit.cvm)
        (19, True)
    """
    training = prepare(x, y, data=data, subset=subset, sparse=None, per_row={"foldid": foldid})
    folds = _folds(training, flag("cv", cv), nfold)
    if is_pooled := (rule := choice("validation", validation, ("none", "CV", "LOO"))) != "none":
        if folds is not None:
            raise ValueError("Pass cv=True or validation, not both.")
        folds = _segments(len(training.index), rule)
    return _fit("pcr", training, K, PCR_COMPONENTS, scale, folds, cl, verb, is_pooled)


def _folds(training: Training, cv: bool, nfold: Any) -> Folds | None:
    foldid = training.per_row["foldid"]
    if not cv and (foldid is not None or nfold != 5):
        raise ValueError("nfold and foldid are used only with cv=True.")
    return make_folds(len(training.index), nfold, foldid) if cv else None


def _segments(rows: int, rule: str) -> Folds:
    """The folds of R's `pcr`, which deals the shuffled rows out in turn."""
    if rule == "LOO":
        return make_folds(rows, rows, drawn=np.arange(rows))
    dealt = np.argsort(stream().indices(rows, rows)) % SEGMENTS
    return make_folds(rows, SEGMENTS, name="The number of folds", drawn=dealt)


def _fit(
    method: str,
    training: Training,
    K: Any,
    default: int,
    scale: Any,
    folds: Folds | None,
    cl: Any,
    verb: Any,
    is_pooled: bool = False,
) -> DirectionsFit:
    """With `is_pooled`, the held-out error is a mean over the rows, and not over the folds."""
    x, y = training.x, numeric_response(training).copy()
    count = _count(K, default, x)
    _require_usable(training, y, scale := flag("scale", scale))
    job = FINDERS[method], x, y, count, scale
    if folds is not None:
        full, *errors = cross_validate(
            _fit_rows, job, folds, x, with_full_fit=True, cl=cl, verb=verb
        )
        scores = np.array(errors)[:, : len(full.slopes)]
        mean, error = gamlr_mean_and_error(scores)
        if is_pooled:
            mean = np.average(scores, axis=0, weights=np.bincount(folds.codes))
        validation = Validation(folds, mean, error)
    else:
        full, validation = _fit_rows(job, None, None), None
    if K is not None and len(full.slopes) < count and np.ptp(y):
        warn(
            f"K={count}, but there is nothing left to fit after "
            f"{counted(len(full.slopes), 'direction')}, so the fit has only those."
        )
    return DirectionsFit(Record.of(training), method, full, validation, full.scores(x), y)


def _count(given: Any, default: int, x: Matrix) -> int:
    rows, width = x.shape
    if rows < 2:
        raise ValueError("There is only 1 row, and a direction needs 2 or more.")
    most = min(rows - 1, width)
    count = min(default, most) if given is None else whole("K", given, 1)
    if count > most:
        raise ValueError(
            f"K={count} is too many: {rows:,} rows and {counted(width, 'column')} have at most "
            f"{counted(most, 'direction')}."
        )
    what = f"{count:,} directions of a {rows:,} × {width:,} matrix"
    require_memory(24 * count * (rows + width), what, "Ask for a smaller K.")
    return count


def _require_usable(training: Training, y: np.ndarray, scale: bool) -> None:
    x = training.x
    require_scale("x", largest_magnitude(x), LARGEST_VALUE)
    require_scale(f"The response {training.y_name}", largest_magnitude(y), LARGEST_RESPONSE)
    if scale and (constant := centres_and_spreads(x)[1] == 0).any():
        raise ValueError(
            f"The column {listing(training.columns[constant])} is constant, so it cannot be scaled "
            "to unit variance. Leave it out, or pass scale=False."
        )


def _fit_rows(job: tuple[Finder, Matrix, np.ndarray, int, bool], train: Any, test: Any) -> Any:
    """The fit to all the rows, or a fold's held-out error at each K."""
    find, x, y, count, scale = job
    if train is None:
        return regress(find, x, y, count, scale)
    fit = regress(find, x[train], y[train], count, scale)
    errors = MEASURES["mse"].scores(
        Truth("gaussian", y[test]), fit.predictions(fit.scores(x[test]))
    )
    return np.pad(errors, (0, count - len(errors)), mode="edge")
