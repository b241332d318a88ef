"""Regression, discriminants and decompositions beside R's, statsmodels and scikit-learn."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

import rstyle
from benchmarks.harness import Row, best_time, measure, run_r
from rstyle import coef, doubleML, glm, lda, lm, predict, qda, svd

REPEATS = 3
SAME_DEVIANCE = "the deviance is R's, to 1e-8"
SAME_POSTERIOR = "probabilities are R's, to 1e-8"

R_REGRESSION = """
model <- as.formula(formula)
if (exists("x")) frame <- list(x = x, y = y)
fit <- if (family == "gaussian") function() lm(model, frame) else
  function() glm(model, get(family)(link), frame)
result <- list(seconds = best_time(function() suppressWarnings(fit()), 1),
               deviance = deviance(last_value))
"""
R_DISCRIMINANT = """
model <- getExportedValue("MASS", name)
result <- list(fit = best_time(function() model(x, y), 1))
fitted <- last_value
result$predict <- best_time(function() predict(fitted, x), 1)
result$posterior <- unname(last_value$posterior[1:20, ])
"""
R_DOUBLE_ML = """
suppressMessages(library(glmnet))
left <- function(v) {
  out <- v
  for (fold in unique(foldid)) {
    held <- foldid == fold
    n <- sum(!held)
    fit <- glmnet(x[!held, ], v[!held], lambda.min.ratio = 0.01)
    aicc <- n * log(deviance(fit) / n) + 2 * (fit$df + 1) * n / (n - fit$df - 2)
    out[held] <- v[held] - predict(fit, x[held, ], s = fit$lambda[which.min(aicc)])
  }
  out
}
seconds <- best_time(function() lm(left(y) ~ left(d) - 1), 1)
result <- list(seconds = seconds, estimate = unname(coef(last_value)))
"""
R_SVD = "result <- list(seconds = best_time(function() svd(x), 1), d = last_value$d)"
LINKS = {"gaussian": "identity", "binomial": "logit", "poisson": "log"}


def simulate(rows: int, width: int, family: str, correlation: float = 0.3) -> Any:
    rng = np.random.default_rng(1)
    x = rng.normal(size=(rows, width)) * np.sqrt(1 - correlation)
    x += rng.normal(size=(rows, 1)) * np.sqrt(correlation)
    link = x @ rng.normal(size=width) / np.sqrt(width)
    if family == "gaussian":
        return x, link + rng.normal(size=rows)
    is_binary = family == "binomial"
    return x, 1.0 * (link + rng.logistic(size=rows) > 0 if is_binary else rng.poisson(np.exp(link)))


def statsmodels_seconds(x: np.ndarray, y: np.ndarray, family: str, link: str) -> float:
    """Its fastest fit, on a matrix that is already built. Its GLM is slower than these."""
    import statsmodels.api as sm

    model = {"identity": sm.OLS, "logit": sm.Logit, "probit": sm.Probit, "log": sm.Poisson}[link]
    options = {} if family == "gaussian" else {"disp": False}
    return best_time(lambda: model(y, x).fit(**options))


def fitter(family: str, link: str) -> Callable[..., Any]:
    return lm if family == "gaussian" else partial(glm, family=getattr(rstyle, family)(link))


def title(family: str, link: str) -> str:
    return "lm" if family == "gaussian" else f"glm, {family if link == 'log' else link}"


def matrix_row(rows: int, width: int, family: str, link: str = "", correlation: float = 0.3) -> Row:
    link = link or LINKS[family]
    x, y = simulate(rows, width, family, correlation)
    r = run_r(R_REGRESSION, x=x, y=y, formula="y ~ x", family=family, link=link)
    # After R, so that BLAS's threads are no longer spinning from the last row's peer.
    ours = measure(partial(fitter(family, link), x, y), REPEATS, (x, y))
    with_ones = np.column_stack([np.ones(rows), x])
    peers = {"R": r["seconds"], "statsmodels": statsmodels_seconds(with_ones, y, family, link)}
    name = f"{title(family, link)}, {rows:,} × {width}, correlation {correlation}"
    accurate = np.isclose(ours.value.deviance, r["deviance"], rtol=1e-8)
    return Row(name, ours, peers, 2, accurate, SAME_DEVIANCE)


def formula_row(name: str, formula: str, frame: pd.DataFrame, family: str) -> Row:
    link = LINKS[family]
    r = run_r(R_REGRESSION, frame=frame, formula=formula, family=family, link=link)
    fit = partial(fitter(family, link), formula, data=frame)
    ours = measure(fit, REPEATS, (frame,))
    accurate = np.isclose(ours.value.deviance, r["deviance"], rtol=1e-8)
    name = f"{title(family, link)}, {name}, by formula"
    return Row(name, ours, {"R": r["seconds"]}, 2, accurate, SAME_DEVIANCE)


def large() -> Iterator[Row]:
    yield matrix_row(200_000, 50, "gaussian")
    yield matrix_row(5000, 500, "gaussian", correlation=0.9)
    yield matrix_row(100_000, 50, "binomial")
    yield matrix_row(100_000, 20, "binomial", "probit")
    yield matrix_row(300_000, 5, "poisson")


def factors() -> Iterator[Row]:
    x, y = simulate(30_000, 3, "binomial")
    rng = np.random.default_rng(2)
    levels = {name: rng.choice(list("abcdefgh"), len(y)) for name in ("f", "g")}
    frame = pd.DataFrame(x, columns=["a", "b", "c"]).assign(y=y, **levels)
    frame = frame[(frame.f != "h") | (frame.g != "h")]
    yield formula_row("30,000 rows of factors, one cell empty", "y ~ . + f:g", frame, "binomial")


def discriminant_rows(name: str, size: str, x: Any, y: Any) -> Iterator[Row]:
    from sklearn import discriminant_analysis as peer

    model = {"lda": lda, "qda": qda}[name]
    fit = measure(partial(model, x, y), REPEATS, (x, y))
    found = measure(partial(predict, fit.value, x), REPEATS)
    r = run_r(R_DISCRIMINANT, name=name, x=x, y=y)
    # R sorts the levels that it reads from a file.
    posterior = found.value.posterior[sorted(fit.value.lev)]
    accurate = np.allclose(posterior[:20], r["posterior"], rtol=0, atol=1e-8)
    rivals = [peer.QuadraticDiscriminantAnalysis()]
    if name == "lda":
        rivals = [peer.LinearDiscriminantAnalysis(solver) for solver in ("eigen", "svd")]
    fit_seconds = min(best_time(partial(rival.fit, x, y)) for rival in rivals)
    peers = {"MASS": r["fit"], "scikit-learn": fit_seconds}
    yield Row(f"{name}, {size}", fit, peers, 2, accurate, SAME_POSTERIOR)
    methods = ["predict", "predict_proba"] + ["transform"] * (name == "lda")
    seconds = best_time(lambda: [getattr(rivals[0], method)(x) for method in methods])
    peers = {"MASS": r["predict"], "scikit-learn": seconds}
    note = f"{SAME_POSTERIOR}; scikit-learn runs {', '.join(methods)}"
    yield Row(f"{name}, {size}, predict", found, peers, 2, accurate, note)


def discriminants() -> Iterator[Row]:
    x, score = simulate(200_000, 50, "gaussian")
    for name in ("lda", "qda"):
        yield from discriminant_rows(
            name, "200,000 × 50, 5 classes", x, np.digitize(score, [-1, 0, 1, 2])
        )


def double_ml() -> Iterator[Row]:
    x, d = simulate(10_000, 100, "gaussian")
    y = d / 2 + x[:, 0] + np.random.default_rng(2).normal(size=len(d))
    foldid = np.arange(len(y)) % 5 + 1
    ours = measure(lambda: doubleML(x, d, y, foldid=foldid), 3, (x, d, y))
    r = run_r(R_DOUBLE_ML, x=x, d=d, y=y, foldid=foldid)
    accurate = np.isclose(coef(ours.value).item(), r["estimate"], rtol=1e-3)
    peers = {"the same steps with glmnet": r["seconds"]}
    yield Row("doubleML, 10,000 × 100, 5 folds", ours, peers, 2, accurate, "same estimate, to 1e-3")


def decompositions() -> Iterator[Row]:
    x, _ = simulate(10_000, 200, "gaussian")
    r = run_r(R_SVD, x=x)
    found = measure(partial(svd, x), REPEATS)
    peers = {"R": r["seconds"], "numpy": best_time(partial(np.linalg.svd, x, full_matrices=False))}
    accurate = np.allclose(found.value.d, r["d"], rtol=1e-8)
    yield Row("svd, 10,000 × 200", found, peers, None, accurate, "all three call LAPACK")


CASES = {
    "large": large,
    "factors": factors,
    "discriminants": discriminants,
    "doubleML": double_ml,
    "decompositions": decompositions,
}
