"""What users call around a penalised fit, beside the same calls of R's glmnet; and read_csv."""

import io
import os
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import rstyle
from benchmarks.harness import Row, best_time, data_file, measure, run_r
from benchmarks.path_data import correlated, response, word_counts
from rstyle import (
    coef,
    cv_gamlr,
    cv_glmnet,
    data,
    dmr,
    gamlr,
    glmnet,
    makeCluster,
    plot,
    predict,
    read_csv,
    sparse_model_matrix,
)

QUICK_REPEATS = 30
AS_IN_R = "R's numbers, to 1e-3"
DMR_CLASSES, DMR_BASELINE_CLASSES = 200, 10

# best_time collects garbage before each call, which takes far longer than these do.
R_GLMNET = """
suppressMessages(library(glmnet))
quick_time <- function(call) min(replicate(10, {
  start <- Sys.time(); last_value <<- call(); as.numeric(Sys.time() - start, units = "secs")
}))
"""
R_METHODS = """
if (family == "multinomial") y <- factor(y)
path <- function(...) glmnet(x, y, family = family, lambda.min.ratio = 0.01, ...)
fit <- path(thresh = 1e-11)
calls <- list(
  fit = path,
  coef = function() coef(fit, s = s),
  predict = function() predict(fit, x, s = s, type = "response"),
  print = function() capture.output(print(fit)),
  plot = function() { png(tempfile(), 640, 480); plot(fit); dev.off() }
)
result <- lapply(calls[strsplit(steps, " ")[[1]]], quick_time)
result$predictions <- drop(calls$predict())
"""
R_CV = """
seconds <- best_time(function() cv.glmnet(
  x, y, family = family, foldid = foldid, lambda.min.ratio = 0.01
), budget = 1)
result <- list(cv = seconds, least = min(last_value$cvm))
result$fit <- best_time(function() glmnet(x, y, family, lambda.min.ratio = 0.01), 2)
fit <- last_value
result$predict <- best_time(function() predict(fit, x, type = "response"), 2)
result$predictions <- last_value[1:100, 30]
"""
R_DMR_CV = """
one <- function(k) suppressWarnings(cv.glmnet(
  x, counts[, k], family = "poisson", offset = mu, foldid = foldids[, k], lambda.min.ratio = 0.01
))$cvm
seconds <- best_time(function() parallel::mclapply(seq_len(ncol(counts)), one, mc.cores = cores), 1)
result <- list(seconds = seconds, least = sapply(last_value, min))
"""


def is_close(ours: Any, theirs: Any) -> bool:
    return np.allclose(ours, theirs, rtol=1e-3, atol=1e-3)


def png_of(fit: Any) -> int:
    from matplotlib import pyplot

    pyplot.switch_backend("agg")
    plot(fit)
    pyplot.gcf().savefig(file := io.BytesIO(), format="png")
    pyplot.close("all")
    return file.tell()


def course_size(name: str, formula: str, frame: Any, family: str, steps: str) -> Iterator[Row]:
    """We start from the formula and the data frame. R is given the matrix."""
    x = sparse_model_matrix(formula, data=rstyle.naref(frame))[:, 1:].toarray()
    y, s = pd.factorize(frame[formula.split()[0]], sort=True)[0], 0.02
    r = run_r(R_GLMNET + R_METHODS, x=x, y=y, family=family, s=s, steps=steps)
    fit = glmnet(formula, data=frame, family=family, lambda_min_ratio=0.01)
    calls: dict[str, Callable[[], Any]] = {
        "fit": lambda: glmnet(formula, data=frame, family=family, lambda_min_ratio=0.01),
        "coef": lambda: coef(fit, s=s),
        "predict": lambda: predict(fit, frame, s=s, type="response"),
        "print": lambda: repr(fit),
        "plot": lambda: png_of(fit),
    }
    accurate = is_close(calls["predict"](), r["predictions"])
    for step in steps.split():
        ours = measure(calls[step], 5 if step == "plot" else QUICK_REPEATS)
        case = f"`glmnet`, {name}, by formula: {step}" + " to a PNG" * (step == "plot")
        note = AS_IN_R * (step not in ("print", "plot"))
        yield Row(case, ours, {"glmnet": r[step]}, 2, accurate, note)


def credit() -> Iterator[Row]:
    steps = "fit coef predict print plot"
    return course_size("credit", "Default ~ .^2", data("credit"), "binomial", steps)


def glass() -> Iterator[Row]:
    return course_size("glass, multinomial", "type ~ .", data("fgl"), "multinomial", "predict")


def cv_row(name: str, call: Callable[[], Any], r: dict[str, Any], *inputs: Any) -> Row:
    ours = measure(call, 3, inputs)
    least = ours.value.cvm.min()
    note = f"least CV deviance {least:.4f}, against {r['least']:.4f}"
    return Row(name, ours, {"cv.glmnet": r["cv"]}, 5, is_close(least, r["least"]), note)


def whole_path_row(name: str, fit: Any, x: Any, r: dict[str, Any]) -> Row:
    ours = measure(lambda: predict(fit, x, type="response"))
    accurate = is_close(ours.value[30].iloc[:100], r["predictions"])
    case = f"predict, the whole path, {name}"
    return Row(case, ours, {"glmnet": r["predict"]}, 2, accurate, AS_IN_R)


def dense() -> Iterator[Row]:
    x, size = correlated(10_000, 100, order="C"), "binomial 10,000 × 100"
    y, foldid = response(x, "binomial"), np.arange(len(x)) % 5 + 1
    r = run_r(R_GLMNET + R_CV, x=x, y=y, family="binomial", foldid=foldid)
    frame = pd.DataFrame(x).add_prefix("x").assign(y=y)
    ours = measure(lambda: gamlr("y ~ .", data=frame, family="binomial"), inputs=(frame,))
    accurate = is_close(predict(ours.value, frame[:100], "response", 30), r["predictions"])
    yield Row(f"`gamlr`, {size}, by formula", ours, {"glmnet": r["fit"]}, 2, accurate, AS_IN_R)
    how = {"family": "binomial", "foldid": foldid, "lambda_min_ratio": 0.01}
    yield cv_row(f"`cv_glmnet`, {size}, row-major", lambda: cv_glmnet(x, y, **how), r, x, y)
    with makeCluster(2) as cl:
        name = f"`cv_gamlr`, {size}, on a cluster of two"
        yield cv_row(name, lambda: cv_gamlr(x, y, cl=cl, **how), r)
    fit = glmnet("y ~ .", data=frame, family="binomial", lambda_min_ratio=0.01)
    yield whole_path_row(f"{size}, by formula", fit, frame, r)


def words() -> Iterator[Row]:
    x, size = word_counts(20_000, 5_000), "gaussian sparse 20,000 × 5,000"
    y, foldid = response(x, "gaussian"), np.arange(x.shape[0]) % 5 + 1
    r = run_r(R_GLMNET + R_CV, x=x, y=y, family="gaussian", foldid=foldid)
    yield cv_row(f"`cv_gamlr`, {size}", lambda: cv_gamlr(x, y, foldid=foldid), r, x, y)
    yield whole_path_row(size, glmnet(x, y, lambda_min_ratio=0.01), x, r)


def we8there() -> Iterator[Row]:
    if not (file := data_file("we8there.rda")):
        return
    loaded = rstyle.load(file)
    x, counts = loaded["we8thereRatings"].to_numpy(float), loaded["we8thereCounts"].tocsc()
    mu, counts = np.log(counts.sum(axis=1)), counts[:, :DMR_CLASSES]
    ours = measure(lambda: dmr(None, x, counts, mu=mu, cv=True), 2)
    fits = list(ours.value.values())[:DMR_BASELINE_CLASSES]
    foldids = np.column_stack([fit.foldid for fit in fits])
    given = {"x": x, "mu": mu, "foldids": foldids, "cores": os.cpu_count()}
    r = run_r(R_GLMNET + R_DMR_CV, counts=counts[:, : len(fits)], **given)
    peers = {"cv.glmnet per column": r["seconds"] * DMR_CLASSES / len(fits)}
    accurate = is_close([fit.cvm.min() for fit in fits], r["least"])
    note = f"the least CV deviances are R's, to 1e-3; R is timed on {len(fits)} columns, and scaled"
    yield Row(f"`dmr`, cv=True, {DMR_CLASSES} columns of we8there", ours, peers, 5, accurate, note)


def files() -> Iterator[Row]:
    credit = data("credit")
    large = credit.sample(200_000, replace=True, random_state=1, ignore_index=True)
    large["amount"] = large.amount.mask(large.age > 60) + correlated(len(large), 1)[:, 0].round(2)
    for name, frame in {"credit": credit, "200,000 × 9 with text and blanks": large}.items():
        with tempfile.TemporaryDirectory() as folder:
            frame.to_csv(path := Path(folder, "table.csv"), index=False)
            ours = measure(lambda: read_csv(path))
            code = "result <- list(best_time(function() read.csv(path), budget = 0.5))"
            peers = {"read.csv": run_r(code, path=str(path))[0]}
            beside = {"pandas": best_time(lambda: pd.read_csv(path))}
        accurate = np.allclose(ours.value.amount, frame.amount, 1e-15, equal_nan=True)
        yield Row(f"`read_csv`, {name}", ours, peers, 2, accurate, beside=beside)


CASES = {
    "credit": credit,
    "glass": glass,
    "dense": dense,
    "words": words,
    "we8there": we8there,
    "files": files,
}
