"""Penalised paths and their cross-validation, beside R's glmnet and adelie.

Every path has 100 λ values down to 0.01 of the first, with no early stop.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache, partial
from typing import Any

import numpy as np
from scipy import sparse, stats

import rstyle
from benchmarks.harness import Measured, Row, data_file, measure, run_r
from benchmarks.path_data import correlated, factor_levels, interactions, response, word_counts
from benchmarks.path_peers import OBJECTIVE_MARGIN, Lasso
from rstyle import cv_gamlr, cv_glmnet, data, gamlr, glmnet, sparse_model_matrix

GAUSSIAN, BINOMIAL, POISSON, MULTINOMIAL = "gaussian", "binomial", "poisson", "multinomial"


def simulated(design: Callable[[], Any], family: str, **options: Any) -> Callable[[], Lasso]:
    def problem() -> Lasso:
        x = design()
        drawn = {name: value for name, value in options.items() if name in ("classes", "level")}
        fitted = {name: value for name, value in options.items() if name not in drawn}
        return Lasso(x, response(x, family, **drawn), family, **fitted)

    return problem


def hockey() -> Lasso | None:
    if (file := data_file("hockey.rda")) is None:
        return None
    loaded = rstyle.load(file)
    parts = [loaded[name].tocsc() for name in ("config", "team", "player")]
    y = loaded["goal"]["homegoal"].to_numpy(float)
    free = parts[0].shape[1] + parts[1].shape[1]
    return Lasso(sparse.hstack(parts, format="csc"), y, BINOMIAL, standardize=False, free=free)


TALL, WIDE = partial(correlated, 50_000, 200), partial(correlated, 500, 10_000)
MEDIUM, WORDS = partial(correlated, 20_000, 200), partial(word_counts, 50_000, 5_000)
CLASSES = partial(correlated, 10_000, 100)
MAIN: dict[str, Callable[[], Lasso | None]] = {
    "gaussian, 50,000 × 200": simulated(TALL, GAUSSIAN),
    "binomial, 50,000 × 200": simulated(TALL, BINOMIAL),
    "poisson, 20,000 × 200": simulated(MEDIUM, POISSON),
    "gaussian, 500 × 10,000": simulated(WIDE, GAUSSIAN),
    "binomial, 500 × 10,000": simulated(WIDE, BINOMIAL),
    "gaussian, sparse 50,000 × 5,000": simulated(WORDS, GAUSSIAN),
    "binomial, sparse 50,000 × 5,000": simulated(WORDS, BINOMIAL),
    "multinomial, 10,000 × 100, 8 classes": simulated(CLASSES, MULTINOMIAL),
    "hockey, 69,449 × 2,776": hockey,
}
OTHER: dict[str, Callable[[], Lasso | None]] = {
    "gaussian, 500 × 10,000, row-major": simulated(partial(WIDE, order="C"), GAUSSIAN),
    "gaussian, 500 × 10,000, correlation 0.9": simulated(partial(WIDE, 0.9), GAUSSIAN),
    "binomial, 20,000 × 200, correlation 0.9, row-major": simulated(
        partial(MEDIUM, 0.9, "C"), BINOMIAL
    ),
    "binomial, 20,000 × 200, 1% successes": simulated(MEDIUM, BINOMIAL, level=-6.5),
    "binomial, interactions 10,000 × 325": simulated(partial(interactions, 10_000, 25), BINOMIAL),
    "binomial, 100,000 rows, factors of 50, 3,000 and 500 levels": simulated(
        partial(factor_levels, 100_000, (50, 3_000, 500)), BINOMIAL
    ),
    "gaussian, 3,000 × 2,000": simulated(partial(correlated, 3_000, 2_000), GAUSSIAN),
    "elastic net, gaussian, 500 × 10,000": simulated(WIDE, GAUSSIAN, alpha=0.5),
    "ridge, gaussian, 500 × 5,000": simulated(partial(correlated, 500, 5_000), GAUSSIAN, alpha=0.0),
    "ridge, binomial, 200 × 5,000": simulated(partial(correlated, 200, 5_000), BINOMIAL, alpha=0.0),
    "elastic net at α = 0.1, binomial, 500 × 3,000": simulated(
        partial(correlated, 500, 3_000), BINOMIAL, alpha=0.1
    ),
    "poisson, sparse 30,000 × 3,000": simulated(partial(word_counts, 30_000, 3_000), POISSON),
    "binomial, sparse 20,000 × 50,000, 60 words a row": simulated(
        partial(word_counts, 20_000, 50_000, 60 / 50_000), BINOMIAL
    ),
    "gaussian, sparse 2,000 × 30,000": simulated(
        partial(word_counts, 2_000, 30_000, 0.003), GAUSSIAN
    ),
    "multinomial, sparse 10,000 × 2,000": simulated(
        partial(word_counts, 10_000, 2_000), MULTINOMIAL
    ),
    "grouped multinomial, 5,000 × 50": simulated(
        partial(correlated, 5_000, 50), MULTINOMIAL, grouped=True
    ),
    "grouped multinomial, 200 × 2,000, 4 classes": simulated(
        partial(correlated, 200, 2_000), MULTINOMIAL, classes=4, grouped=True
    ),
    "multinomial, 5,000 × 30, 40 classes": simulated(
        partial(correlated, 5_000, 30), MULTINOMIAL, classes=40
    ),
}


def fitter(problem: Lasso) -> Callable[[], Any]:
    """gamlr where it has the model, and otherwise glmnet on the grid that has no early stop."""
    x, y, family = problem.x, problem.y, problem.family
    if family != MULTINOMIAL and problem.alpha == 1:
        free = np.arange(problem.free)
        return lambda: gamlr(x, y, family, free=free, standardize=problem.standardize)
    kind = "grouped" if problem.grouped else "ungrouped"
    fit = partial(glmnet, x, y, family, alpha=problem.alpha, type_multinomial=kind)
    first = fit(nlambda=2, lambda_min_ratio=0.9).path.lambdas[0]
    return partial(fit, lambda_=first * np.geomspace(1, 0.01, 100))


def tables_of(path: Any) -> list[sparse.csc_array]:
    intercepts = path.intercepts.reshape(len(path.lambdas), -1)
    slopes = path.coefficients().reshape(path.ncol, -1, len(path.lambdas))
    return [sparse.csc_array(np.vstack([a, slopes[:, k]])) for k, a in enumerate(intercepts.T)]


@cache
def path_row(name: str) -> Row | None:
    problem = (MAIN | OTHER)[name]()
    if problem is None:
        return None
    ours = measure(fitter(problem), repeats=4, inputs=(problem.x, problem.y))
    lambdas = ours.value.path.lambdas
    answers = {"glmnet": problem.glmnet(lambdas), "adelie": problem.adelie(lambdas)}
    peers = {peer: answer for peer, answer in answers.items() if answer}
    objectives = problem.objectives(tables_of(ours.value.path), lambdas)
    excess = -np.inf
    for answer in peers.values():
        theirs = problem.objectives(answer.tables, lambdas)
        excess = max(excess, (objectives[: len(theirs)] - theirs).max() / objectives[0])
    seconds = {peer: answer.seconds for peer, answer in peers.items()}
    note = f"objective at most {excess:.0e} of the null above a peer's"
    accurate = excess <= OBJECTIVE_MARGIN
    return Row(f"Path, {name}", replace(ours, value=None), seconds, 2.5, accurate, note)


def one_path(name: str) -> Iterator[Row]:
    yield from filter(None, [path_row(name)])


def geometric_mean() -> Iterator[Row]:
    rows = [row for name in MAIN if (row := path_row(name))]
    ours = Measured(stats.gmean([row.ours.seconds for row in rows]), 0, None)
    fastest = stats.gmean([min(row.peers.values()) for row in rows])
    yield Row(f"Paths, geometric mean of the {len(rows)} above", ours, {"fastest": fastest}, 5)


def gamma_lasso() -> Iterator[Row]:
    for name in ("binomial, 50,000 × 200", "gaussian, 500 × 10,000"):
        problem, lasso = MAIN[name](), path_row(name)
        assert problem and lasso
        fit = partial(gamlr, problem.x, problem.y, problem.family, gamma=2)
        ours = measure(fit, inputs=(problem.x, problem.y))
        error = np.abs(ours.value.deviance / fit(tol=1e-12).deviance - 1).max()
        note = f"the peers fit γ = 0, and no df; deviance within {error:.0e} of a tight fit's"
        yield Row(f"Path, γ = 2, {name}", ours, lasso.peers, None, error < 1e-3, note)


def growth() -> Iterator[Row]:
    """Ten times the job may take twelve times as long."""
    sizes = {
        "rows, binomial 200,000 × 200": [MEDIUM, partial(correlated, 200_000, 200)],
        "columns, binomial 500 × 100,000": [WIDE, partial(correlated, 500, 100_000)],
        "rows, binomial sparse 500,000 × 5,000": [WORDS, partial(word_counts, 500_000, 5_000)],
    }
    for name, designs in sizes.items():
        problems = (simulated(design, BINOMIAL)() for design in designs)
        small, large = (measure(fitter(each), 2, (each.x, each.y)) for each in problems)
        allowed = {"12 × a tenth of the job": 12 * small.seconds}
        converged = large.value.path.converged.all()
        yield Row(f"Path, ten times the {name}", large, allowed, 1, converged)


CV_GLMNET = """
suppressMessages(library(glmnet))
if (family == "multinomial") y <- factor(y)
fit <- function(x) suppressWarnings(cv.glmnet(x, y, family = family, foldid = foldid,
  lambda.min.ratio = ratio, type.multinomial = kind))
result <- list(seconds = best_time(function() fit(x)), cvm = last_value$cvm)
x <- as(x, "CsparseMatrix")
if (also_sparse) result$seconds <- min(result$seconds, best_time(function() fit(x)))
"""


def cv_row(name: str, ours: Measured, peer: dict[str, Any]) -> Row:
    """The two differ in their folds' grids and in tolerance, so the least errors are compared."""
    least, theirs = ours.value.cvm.min(), min(peer["cvm"])
    note = f"least CV deviance {least:.4f}, against {theirs:.4f}"
    accurate = abs(least / theirs - 1) < 0.01
    return Row(name, ours, {"cv.glmnet": peer["seconds"]}, 5, accurate, note)


def cv_credit() -> Iterator[Row]:
    credit, formula = data("credit"), "Default ~ .^2"
    x = sparse_model_matrix(formula, data=rstyle.naref(credit))[:, 1:]
    y, foldid = credit["Default"].to_numpy(float), np.arange(len(credit)) % 5 + 1
    peer = run_r(
        CV_GLMNET, x=x.toarray(), y=y, family=BINOMIAL, foldid=foldid, ratio=0.01,
        kind="ungrouped", also_sparse=True,
    )  # fmt: skip
    fit = partial(cv_gamlr, family=BINOMIAL, foldid=foldid)
    yield cv_row("`cv_gamlr`, credit, matrix", measure(lambda: fit(x, y)), peer)
    yield cv_row("`cv_gamlr`, credit, formula", measure(lambda: fit(formula, data=credit)), peer)


def cv_glass() -> Iterator[Row]:
    glass, formula = data("fgl"), "type ~ .*RI"
    x, y = sparse_model_matrix(formula, data=glass)[:, 1:].toarray(), glass["type"].cat.codes
    foldid = np.arange(len(glass)) % 10 + 1
    for kind in ("ungrouped", "grouped"):
        peer = run_r(
            CV_GLMNET, x=x, y=y, family=MULTINOMIAL, foldid=foldid, ratio=1e-4, kind=kind,
            also_sparse=False,
        )  # fmt: skip
        fit = partial(cv_glmnet, family=MULTINOMIAL, foldid=foldid, type_multinomial=kind)
        ours = measure(partial(fit, formula, data=glass))
        yield cv_row(f"`cv_glmnet`, glass, {kind}, formula", ours, peer)


CV_GLMNET_WITH_FREE = """
suppressMessages(library(glmnet))
seconds <- best_time(function() cv.glmnet(x, y, family = "binomial", foldid = foldid,
  lambda = lambdas, standardize = FALSE, penalty.factor = factors))
result <- list(seconds = seconds, cvm = last_value$cvm)
"""


def cv_hockey() -> Iterator[Row]:
    if (problem := hockey()) is None:
        return
    x, y, factors = problem.x, problem.y, problem.factors
    foldid, free = np.arange(len(y)) % 5 + 1, np.arange(problem.free)
    fit = partial(cv_gamlr, x, y, family=BINOMIAL, free=free, standardize=False, foldid=foldid)
    ours = measure(fit, repeats=2)
    lambdas = ours.value.gamlr.path.lambdas * factors.mean()
    peer = run_r(CV_GLMNET_WITH_FREE, x=x, y=y, foldid=foldid, lambdas=lambdas, factors=factors)
    yield cv_row(f"`cv_gamlr`, hockey, {problem.free} free columns", ours, peer)


CASES = {
    **{f"main {name}": partial(one_path, name) for name in MAIN},
    "main mean": geometric_mean,
    **{f"other {name}": partial(one_path, name) for name in OTHER},
    "gamma": gamma_lasso,
    "growth": growth,
    "cv credit": cv_credit,
    "cv glass": cv_glass,
    "cv hockey": cv_hockey,
}
