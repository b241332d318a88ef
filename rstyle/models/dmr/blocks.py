"""The work that is sent out: fitting one block of count columns."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Any

import numpy as np
from scipy import sparse

from rstyle.base.arguments import choice, whole
from rstyle.base.matrices.storage import as_csc
from rstyle.models.penalised.criteria import CRITERIA, criterion, information, log_likelihood
from rstyle.parallel.blocks import ColumnBlock
from rstyle.resample.curves import best_and_simplest, gamlr_mean_and_error
from rstyle.resample.folds import Folds
from rstyle.resample.runner import cross_validate
from rstyle.solvers.path import DmrDesign, DmrPaths, fit_dmr
from rstyle.solvers.path.dmr import score_fold

BLOCKS_PER_WORKER = 8
CLASSES_PER_BLOCK = 256


@dataclass(frozen=True, eq=False)
class Job:
    """What each worker gets once."""

    design: DmrDesign
    # Turns a block's rows into the design's rows. None if they are the same.
    membership: sparse.csr_array | None
    keeps_paths: bool
    exact: bool


@dataclass(frozen=True, eq=False)
class Selection:
    """One segment of each class."""

    segments: np.ndarray
    lambdas: np.ndarray
    intercepts: np.ndarray
    slopes: sparse.csc_array

    @classmethod
    def of(cls, paths: DmrPaths, segments: np.ndarray) -> "Selection":
        lambdas = paths.lambdas[np.arange(len(paths)), segments]
        return cls(segments, lambdas, *paths.coefficients_at(segments))

    @classmethod
    def joined(cls, parts: list["Selection"]) -> "Selection":
        return cls(
            np.concatenate([part.segments for part in parts]),
            np.concatenate([part.lambdas for part in parts]),
            np.concatenate([part.intercepts for part in parts]),
            sparse.hstack([part.slopes for part in parts], format="csc"),
        )


@dataclass(frozen=True, eq=False)
class BlockFit:
    columns: range
    selection: Selection
    converged: np.ndarray
    separated: np.ndarray
    paths: DmrPaths | None
    # Classes × rows, from 0, if cross-validated.
    fold_codes: np.ndarray | None
    # What exact=True needs: classes × covariates.
    penalties: np.ndarray | None


def fit_paths(job: Job, counts: Any, fold_codes: np.ndarray | None = None) -> DmrPaths:
    """With `fold_codes` (classes × rows), each path gets its folds' held-out deviances."""
    counts = as_csc(counts if job.membership is None else job.membership @ counts)
    paths = fit_dmr(job.design, counts)
    if fold_codes is None:
        return paths
    count = int(fold_codes.max()) + 1
    held_out = np.full((len(paths), count, paths.lambdas.shape[1]), np.nan)
    # Classes that have the same folds share their cells and solvers.
    for _, run in groupby(range(len(paths)), lambda c: fold_codes[c].tobytes()):
        grids = {c: paths.lambdas[c, : paths.lengths[c]] for c in run}
        folds, shared = Folds(fold_codes[min(grids)], count), (job.design, counts, grids)
        scores = cross_validate(score_fold, shared, folds, job.design.x, verb=False)
        for c, own in zip(grids, zip(*scores, strict=True), strict=True):
            held_out[c, :, : paths.lengths[c]] = own
    return replace(paths, held_out=held_out)


def fit_block(job: Job, block: ColumnBlock) -> BlockFit:
    paths = fit_paths(job, block.values, block.extra)
    segments = choose_segments(paths, None)
    return BlockFit(
        block.columns,
        Selection.of(paths, segments),
        paths.converged,
        paths.separated,
        paths if job.keeps_paths else None,
        block.extra,
        paths.penalties_at(job.design, segments) if job.exact else None,
    )


def class_information(paths: DmrPaths, k: float, corrected: bool) -> np.ndarray:
    """Classes × segments, with NaN past the end of a class's path."""
    loglik = log_likelihood("poisson", paths.deviance, paths.sample)
    return information(loglik, paths.df, paths.sample.rows, k, corrected)


def choose_segments(
    paths: DmrPaths, select: Any, k: float = 2, corrected: bool = True
) -> np.ndarray:
    """Each class's position for `select`. The default is 1se if cross-validated, else AICc."""
    if select is not None and not isinstance(select, str):
        # A class with nothing to fit has one segment, which stands for them all.
        return np.minimum(whole("select", select, 1, paths.lambdas.shape[1]), paths.lengths) - 1
    if paths.held_out is None:
        if select in ("min", "1se"):
            raise ValueError(f"select={select!r} needs a fit with cv=True.")
        rule = select and choice("select", select, CRITERIA)
    else:
        default = "1se" if (k, corrected) == (2, True) else "aicc"
        rule = choice("select", select or default, ("min", "1se", *CRITERIA))
        if rule in ("min", "1se"):
            curves = (
                gamlr_mean_and_error(s[:, :n])
                for s, n in zip(paths.held_out, paths.lengths, strict=True)
            )
            return np.array([best_and_simplest(*curve)[rule == "1se"] for curve in curves])
    return np.nanargmin(
        class_information(paths, *criterion(rule, k, corrected, paths.sample.rows)), axis=1
    )


def balanced_ranges(counts: sparse.csc_array, workers: int) -> Iterator[range]:
    """Runs of columns with about equal work: each class costs its path, plus its entries."""
    classes = counts.shape[1]
    blocks = max(BLOCKS_PER_WORKER * workers, -(-classes // CLASSES_PER_BLOCK))
    work = counts.indptr + np.arange(classes + 1.0) * counts.shape[0]
    edges = np.unique(np.searchsorted(work, np.linspace(0, work[-1], blocks + 1))).tolist()
    return map(range, edges[:-1], edges[1:])
