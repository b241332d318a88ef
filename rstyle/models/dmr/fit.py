"""dmr's arguments, and sending its classes out to be fitted."""

import copy
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from rstyle.base.arguments import flag, forwards
from rstyle.base.errors import listing, warn
from rstyle.base.magnitudes import require_scale
from rstyle.base.matrices.storage import as_csc
from rstyle.base.memory import require_memory
from rstyle.design.training import Training
from rstyle.fits.decorator import model
from rstyle.fits.record import Record
from rstyle.models.collapse import Cells, column_classes, count_response
from rstyle.models.dmr.blocks import BlockFit, Job, Selection, balanced_ranges, fit_block
from rstyle.models.dmr.result import DmrFit
from rstyle.models.gamlr import gamlr, gamlr_settings, prepare_for_gamlr
from rstyle.models.penalised.arguments import (
    COUNT_SIZES,
    require_fold_weights,
    row_weights,
    warn_of_trouble,
)
from rstyle.parallel.bars import is_quiet
from rstyle.parallel.blocks import ColumnBlock, is_dask_array, map_column_blocks, row_totals
from rstyle.parallel.cluster import check_cluster
from rstyle.parallel.mapping import parallel_imap, worker_count
from rstyle.resample.folds import make_folds
from rstyle.solvers.path import prepare_dmr, refine_dmr

# Larger paths are not kept: the fit holds the counts, and refits a class when asked for its path.
MAX_PATH_BYTES = 100e6


def _require_cluster_first(given: dict[str, Any]) -> None:
    if isinstance(given.get("cl"), str) or hasattr(given.get("cl"), "shape"):
        raise TypeError("dmr takes the cluster first: dmr(None, covars, counts) uses this machine.")


@model("covars", "counts", _require_cluster_first)
@forwards(gamlr, without=("family", "shift"))
def dmr(
    cl: Any,
    covars: Any = None,
    counts: Any = None,
    mu: Any = None,
    bins: int | None = None,
    verb: int | None = None,
    cv: bool = False,
    *,
    nfold: int = 5,
    foldid: Any = None,
    exact: bool = False,
    **options: Any,
) -> DmrFit:
    """Multinomial regression as a Poisson gamlr per class. The result maps classes to their fits.

    With one label per row this only approximates the multinomial logit; see `exact`.

    Args:
        cl: A cluster from `makeCluster`, a Dask client, or None for this machine's cores.
        covars: A formula, or the covariates.
        counts: A factor, a dense or sparse matrix with a column per class, or a Dask array.
        mu: The shift of each row. By default it is the log of the row's total, and rows whose
            total is 0 are dropped.
        bins: First merge rows into cells; see `collapse`.
        verb: 1 always shows a progress bar and 0 never does.
        cv: Select each class's segment by cross-validation, with the 1se rule, instead of AICc.
        nfold: How many folds, drawn anew for each class.
        foldid: A fold label per row, for all classes.
        exact: Go on to minimise the multinomial loss, with each class's selected penalty.
        **options: Any argument of `gamlr` but `family` and `shift`, such as `data` and `gamma`.

    Example:
        >>> from rstyle import *
        >>> fit = dmr(None, "type ~ .*RI", data=data("fgl"))
        >>> [which_min(AICc(path)) for path in fit.values()]
        [70, 60, 93, 98, 100, 58]
    """
    check_cluster(cl)
    cv, exact = flag("cv", cv), flag("exact", exact)
    if not cv and (foldid is not None or nfold != 5):
        raise ValueError("nfold and foldid are used only with cv=True.")
    if bins is not None and (foldid is not None or options["obsweight"] is not None):
        raise ValueError("bins merges rows, so it cannot be used with foldid or obsweight.")
    is_lazy = is_dask_array(counts)
    training = prepare_for_gamlr(
        covars,
        row_totals(counts, cl, verb) if is_lazy else counts,
        options,
        per_row={"mu": mu, "obsweight": options["obsweight"], "foldid": foldid},
        names=("covars", "counts"),
    )
    if is_lazy:
        classes, totals = (
            column_classes(pd.RangeIndex(counts.shape[1])),
            np.asarray(training.y, float),
        )
    else:
        counts, classes = count_response(training)
        totals = counts.sum(axis=1)
    cells = Cells.of(training.x, totals, training.total_offset("mu"), bins)
    if cells.membership is not None and bins is None:
        kept = training.take(cells.membership.indices)
    else:
        kept = training
    weights = kept.weights("obsweight")
    largest = totals.max() * (1 if weights is None else weights.max())
    require_scale("The largest weighted count", largest, *COUNT_SIZES)
    job = _job(cells, kept, counts.shape[1], options, cv, exact)
    if is_lazy:
        rows = sparse.eye_array(counts.shape[0], format="csr")[training.rows]
        job = replace(job, membership=cells.add_up(rows))
    else:
        counts = as_csc(cells.add_up(counts))
    draw_folds = _fold_drawer(job, nfold, kept.per_row["foldid"], counts.shape[1]) if cv else None
    blocks = _fit_blocks(job, counts, draw_folds, cl, verb)
    selection = Selection.joined([block.selection for block in blocks])
    if exact:
        selection = _refined(job, counts, blocks, selection, verb)
    else:
        _warn_of_classes(blocks, classes.levels)
    if not job.keeps_paths:  # Refits must not see what the caller does to its arrays later.
        job, counts = copy.deepcopy(job), counts if is_lazy else counts.copy()
    source = None if job.keeps_paths else (job, counts)
    return DmrFit(
        Record.of(training, classes),
        cells.mu.copy(),
        exact,
        job.design.settings,
        selection,
        [replace(block, penalties=None) for block in blocks],
        source,
    )


def _job(
    cells: Cells,
    training: Training,
    classes: int,
    options: Mapping[str, Any],
    cv: bool,
    exact: bool,
) -> Job:
    settings = gamlr_settings("poisson", training.columns, options)
    rows, width = cells.x.shape
    if exact:
        what = f"exact=True on {rows:,} rows, {width:,} covariates and {classes:,} classes"
        require_memory(64 * (rows + width) * classes, what, "Leave exact out, or merge classes.")
    design = prepare_dmr(cells.x, cells.mu, settings, weights=row_weights(training, "obsweight"))
    path_bytes = 8 * classes * settings.nlambda * (4 + min(width, rows))
    return Job(design, None, cv or path_bytes <= MAX_PATH_BYTES, exact)


def _fold_drawer(job: Job, nfold: Any, foldid: Any, classes: int) -> Callable[[range], np.ndarray]:
    rows = len(job.design.mu)
    what = f"The folds of {classes:,} classes on {rows:,} rows"
    require_memory(classes * rows, what, "Leave cv out, or merge rows with bins=.")

    def draw_one() -> np.ndarray:
        folds = make_folds(rows, nfold, foldid)
        require_fold_weights(folds.codes, job.design.weights)
        return folds.codes.astype(np.min_scalar_type(folds.count))

    return lambda columns: np.array([draw_one() for _ in columns])


def _fit_blocks(
    job: Job, counts: Any, draw_folds: Callable[[range], np.ndarray] | None, cl: Any, verb: Any
) -> list[BlockFit]:
    how: dict[str, Any] = {"shared": job, "cl": cl, "verb": verb, "description": "dmr"}
    if is_dask_array(counts):
        return list(map_column_blocks(fit_block, counts, extra=draw_folds, **how))
    ranges = list(balanced_ranges(counts, worker_count(cl)))
    blocks = (
        ColumnBlock(own, counts[:, own.start : own.stop], draw_folds(own) if draw_folds else None)
        for own in ranges
    )
    return list(parallel_imap(fit_block, blocks, total=len(ranges), **how))


def _warn_of_classes(blocks: list[BlockFit], names: pd.Index) -> None:
    separated = np.concatenate([block.separated for block in blocks])
    failed = ~np.concatenate([block.converged for block in blocks]) & ~separated
    if separated.any():
        warn(
            f"Class {listing(names[separated])}: the covariates separate its counts from its "
            "zeros, so only the penalty limits its coefficients."
        )
    if failed.any():
        warn(f"Class {listing(names[failed])}: the fit did not converge. Raise maxit.")


def _refined(
    job: Job, counts: Any, blocks: list[BlockFit], selection: Selection, verb: Any
) -> Selection:
    if job.membership is not None:
        counts = job.membership @ counts.compute()
    design = job.design
    penalties = np.concatenate([np.asarray(block.penalties) for block in blocks])
    x = design.x[design.cell_of_row]
    path = refine_dmr(
        x, counts, design.settings, penalties, weights=design.weights, quiet=is_quiet(verb)
    )
    warn_of_trouble(path)
    slopes = sparse.csc_array(path.coefficients(0))
    return replace(selection, intercepts=path.intercepts[0], slopes=slopes)
