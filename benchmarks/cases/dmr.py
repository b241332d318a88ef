"""dmr, beside a Poisson glmnet for each column on all of R's cores."""

import os
import pickle
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from scipy import sparse, special

import rstyle
from benchmarks.harness import Measured, Row, best_time, data_file, measure, run_r
from benchmarks.path_data import correlated
from benchmarks.path_peers import OBJECTIVE_MARGIN
from rstyle import dmr

BASELINE_COLUMNS = 200

BASELINE = """
suppressMessages({library(glmnet); library(parallel)})
lambdas <- matrix(lambdas, ncol = ncol(counts))
one <- function(k) {
  y <- counts[, k]
  fit <- suppressWarnings(glmnet(x, y, family = "poisson", offset = mu, lambda = lambdas[, k]))
  list(deviance = deviance(fit), beta = fit$beta)
}
seconds <- best_time(function() mclapply(seq_len(ncol(counts)), one, mc.cores = cores), budget = 1)
spread <- sqrt(colMeans(x^2) - colMeans(x)^2)
objective <- function(k) {
  fit <- last_value[[k]]
  size <- colSums(abs(fit$beta) * spread)
  unname(fit$deviance / 2 + nrow(x) * lambdas[seq_along(size), k] * size)
}
result <- list(seconds = seconds, objectives = lapply(seq_len(ncol(counts)), objective))
"""


def dmr_row(name: str, x: np.ndarray, counts: sparse.csc_array, target: float) -> Row:
    ours = measure(lambda: dmr(None, x, counts), repeats=3, inputs=(x, counts))
    classes = counts.shape[1]
    chosen = np.unique(np.linspace(0, classes - 1, BASELINE_COLUMNS).astype(int))
    names, mu = list(ours.value), np.log(counts.sum(axis=1))
    paths = [ours.value[names[k]].path for k in chosen]
    lambdas = np.concatenate([path.lambdas for path in paths])
    given = {"x": x, "mu": mu, "lambdas": lambdas, "cores": os.cpu_count()}
    peer = run_r(BASELINE, counts=counts[:, chosen], **given)
    excess = -np.inf
    for k, path, theirs in zip(chosen, paths, peer["objectives"], strict=True):
        means = np.exp(path.link(x) + mu[:, None])
        objectives = special.kl_div(counts[:, [k]].toarray(), means).sum(axis=0)
        objectives += len(x) * path.lambdas * (x.std(axis=0) @ np.abs(path.coefficients()))
        excess = max(excess, (objectives[: np.size(theirs)] - theirs).max() / objectives[0])
    note = f"objective at most {excess:.0e} of the null above glmnet's"
    if len(chosen) < classes:
        note += f"; glmnet is timed on {len(chosen)} evenly spaced columns, and scaled up"
    peers = {"glmnet per column": peer["seconds"] * classes / len(chosen)}
    return Row(name, replace(ours, value=None), peers, target, excess <= OBJECTIVE_MARGIN, note)


def simulated_counts(x: np.ndarray, classes: int, per_row: int) -> sparse.csc_array:
    """Words of power-law frequencies, each drawn to the rows that its own slopes favour."""
    rng, n = np.random.default_rng(classes), x.shape[0]
    frequencies = 1 / (np.arange(classes) + 50.0)
    totals = 3 + rng.poisson(n * per_row * frequencies / frequencies.sum())
    tastes = np.exp(0.7 * x @ rng.standard_normal((x.shape[1], 64)) / np.sqrt(x.shape[1]))
    columns = np.repeat(np.arange(classes), totals)
    rows = np.empty(len(columns), int)
    for taste, weights in enumerate(tastes.T):
        own = columns % tastes.shape[1] == taste
        rows[own] = rng.choice(n, own.sum(), p=weights / weights.sum())
    # One more word in every row, so that none is dropped as empty.
    rows, columns = np.append(rows, np.arange(n)), np.append(columns, np.zeros(n, int))
    return sparse.csc_array((np.ones(len(rows)), (rows, columns)), shape=(n, classes))


def we8there() -> Iterator[Row]:
    if file := data_file("we8there.rda"):
        loaded = rstyle.load(file)
        x, counts = loaded["we8thereRatings"].to_numpy(float), loaded["we8thereCounts"].tocsc()
        name = "`dmr`, we8there, 6,166 × 2,640 counts on 5 ratings"
        yield dmr_row(name, x, counts, 20)


def congress() -> Iterator[Row]:
    if file := data_file("congress109.rda"):
        loaded = rstyle.load(file)
        x = loaded["congress109Ideology"][["repshare", "cs1", "cs2"]].to_numpy(float)
        name = "`dmr`, congress109, 529 × 1,000 counts on 3 continuous covariates"
        yield dmr_row(name, x, loaded["congress109Counts"].tocsc(), 5)


def continuous() -> Iterator[Row]:
    for width in (5, 20):
        x = correlated(6_000, width)
        name = f"`dmr`, 6,000 × 600 counts on {width} continuous covariates"
        yield dmr_row(name, x, simulated_counts(x, 600, 10), 5)


def many_classes() -> Iterator[Row]:
    x = np.random.default_rng(0).integers(0, 3, (20_000, 3)).astype(float)
    small, large = (simulated_counts(x, classes, classes // 1000) for classes in (10_000, 100_000))
    tenth = best_time(lambda: dmr(None, x, small), repeats=2)
    fits = []
    seconds = best_time(lambda: fits.append(dmr(None, x, large)), repeats=2, budget=60)
    finite = np.isfinite(fits[0].coef().to_numpy()).all()
    name = "`dmr`, 20,000 × 100,000 sparse counts on 3 covariates"
    note = f"the fit, with its counts, pickles to {len(pickle.dumps(fits[0])) / 1e6:.0f} MB"
    allowed = {"12 × a tenth of the job": 12 * tenth}
    yield Row(name, Measured(seconds, 0, None), allowed, 1, finite, note)


CASES = {
    "we8there": we8there,
    "congress109": congress,
    "continuous": continuous,
    "many classes": many_classes,
}
