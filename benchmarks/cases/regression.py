"""Regression, discriminants and decompositions beside R's, statsmodels and scikit-learn."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

import rstyle
from benchmarks.harness import Row, best_time, measure, run_r
from rstyle import (
    coef,
    confint,
    data,
    doubleML,
    eigen,
    glm,
    lda,
    lm,
    model_matrix,
    predict,
    qda,
    summary,
    svd,
)

# A peer gets this long, or one run. A quick call gets many runs, since one is mostly noise.
REPEATS, BUDGET = 200, 0.3
SAME_DEVIANCE = "the deviance is R's, to 1e-8"
SAME_POSTERIOR = "probabilities are R's, to 1e-8"

# best_time collects garbage before each run, which would take most of this group's time.
R_TIMER = f"""
timed <- function(call) {{
  times <- best_time(call, 1)
  while (length(times) < {REPEATS} && sum(times) < {BUDGET}) {{
    start <- Sys.time(); call()
    times <- c(times, as.numeric(Sys.time() - start, units = "secs"))
  }}
  min(times)
}}
"""
R_REGRESSION = """
model <- as.formula(formula)
if (exists("x")) frame <- list(x = x, y = y)
fit <- if (family == "gaussian") function() lm(model, frame) else
  function() glm(model, get(family)(link), frame)
result <- list(seconds = timed(function() suppressWarnings(fit())), deviance = deviance(last_value))
"""
R_DISCRIMINANT = """
model <- getExportedValue("MASS", name)
fit <- if (exists("x")) function() model(x, y) else function() model(as.formula(formula), frame)
new <- if (exists("x")) x[1:20000, ] else frame
result <- list(fit = timed(fit))
fitted <- last_value
result$predict <- timed(function() predict(fitted, new))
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
R_DECOMPOSITIONS = """
result <- list(eigen = timed(function() eigen(covariance)), values = last_value$values,
               svd = timed(function() svd(x)), d = last_value$d)
"""
LINKS = {"gaussian": "identity", "binomial": "logit", "poisson": "log"}


def timed(call: Callable[[], Any]) -> float:
    return best_time(call, REPEATS, BUDGET)


def repeats_for(x: Any) -> int:
    """About as many runs as a peer gets."""
    return REPEATS if x.size < 2e4 else 30 if len(x) <= 20_000 and x.size < 2e6 else 3


def large_inputs(*inputs: Any) -> tuple[Any, ...]:
    """Course-size fits have no target for memory."""
    return inputs if inputs[0].size > 1e5 else ()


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
    return timed(lambda: model(y, x).fit(**options))


def fitter(family: str, link: str) -> Callable[..., Any]:
    return lm if family == "gaussian" else partial(glm, family=getattr(rstyle, family)(link))


def title(family: str, link: str) -> str:
    return "lm" if family == "gaussian" else f"glm, {family if link == 'log' else link}"


def matrix_row(rows: int, width: int, family: str, link: str = "", correlation: float = 0.3) -> Row:
    link = link or LINKS[family]
    x, y = simulate(rows, width, family, correlation)
    r = run_r(R_TIMER + R_REGRESSION, x=x, y=y, formula="y ~ x", family=family, link=link)
    # After R, so that BLAS's threads are no longer spinning from the last row's peer.
    ours = measure(partial(fitter(family, link), x, y), repeats_for(x), large_inputs(x, y))
    with_ones = np.column_stack([np.ones(rows), x])
    peers = {"R": r["seconds"], "statsmodels": statsmodels_seconds(with_ones, y, family, link)}
    name = f"{title(family, link)}, {rows:,} × {width}, correlation {correlation}"
    accurate = np.isclose(ours.value.deviance, r["deviance"], rtol=1e-8)
    return Row(name, ours, peers, 2, accurate, SAME_DEVIANCE)


def formula_row(name: str, formula: str, frame: pd.DataFrame, family: str) -> Row:
    link = LINKS[family]
    r = run_r(R_TIMER + R_REGRESSION, frame=frame, formula=formula, family=family, link=link)
    fit = partial(fitter(family, link), formula, data=frame)
    ours = measure(fit, repeats_for(frame), large_inputs(frame))
    beside = {}
    if len(frame) < 5000:
        x = model_matrix(formula, frame).toarray()
        beside["statsmodels, given the matrix"] = statsmodels_seconds(x, ours.value.y, family, link)
    accurate = np.isclose(ours.value.deviance, r["deviance"], rtol=1e-8)
    name = f"{title(family, link)}, {name}, by formula"
    return Row(name, ours, {"R": r["seconds"]}, 2, accurate, SAME_DEVIANCE, beside)


def course_size() -> Iterator[Row]:
    yield formula_row("Carseats", "Sales ~ .", data("Carseats"), "gaussian")
    yield formula_row("Smarket", "Direction ~ . - Year - Today", data("Smarket"), "binomial")
    yield formula_row("credit", "Default ~ .", data("credit"), "binomial")
    yield matrix_row(1000, 10, "gaussian")
    yield matrix_row(1000, 10, "binomial")


def large() -> Iterator[Row]:
    yield matrix_row(10_000, 20, "binomial")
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


def age_error(found: Any) -> float:
    return coef(found).loc["age", "Std. Error"]


def printed_summary(fit: Any) -> Any:
    str(found := summary(fit))
    return found


def inference() -> Iterator[Row]:
    credit = data("credit")
    fit = glm("Default ~ .", family="binomial", data=credit)
    r = run_r(
        R_TIMER
        + """
        fit <- glm(Default ~ ., binomial, credit)
        result <- list(
          summary = timed(function() summary(fit)),
          printed = timed(function() capture.output(summary(fit))),
          predict = timed(function() predict(fit, credit, type = "response", se.fit = TRUE)),
          errors = unname(last_value$se.fit),
          confint = timed(function() suppressMessages(confint(fit))),
          age = unname(last_value["age", ]),
          error = coef(summary(fit))["age", 2])
        """,
        credit=credit,
    )
    for name, call, pick, expected in [
        ("summary", summary, age_error, r["error"]),
        ("printed", printed_summary, age_error, r["error"]),
        (
            "predict",
            partial(predict, newdata=credit, type="response", se_fit=True),
            lambda found: found.se_fit,
            r["errors"],
        ),
        ("confint", confint, lambda found: found.loc["age"], r["age"]),
    ]:
        # A copy has none of what a fit works out on first use.
        ours = measure(lambda call=call: call(replace(fit)), 3 if name == "confint" else REPEATS)
        accurate = np.allclose(pick(ours.value), expected, rtol=1e-3)
        case = f"glm, credit, {'printed summary' if name == 'printed' else name}"
        yield Row(case, ours, {"R": r[name]}, 2, accurate, "R's numbers, to 1e-3")


def discriminant_rows(name: str, size: str, x: Any, y: Any, **by_formula: Any) -> Iterator[Row]:
    from sklearn import discriminant_analysis as peer

    model = {"lda": lda, "qda": qda}[name]
    new = by_formula["frame"] if by_formula else x[:20_000]
    inputs = tuple(by_formula.values()) or (x, y)
    fit = measure(partial(model, *inputs), repeats_for(x), large_inputs(x, y))
    found = measure(partial(predict, fit.value, new), repeats_for(new))
    r = run_r(R_TIMER + R_DISCRIMINANT, name=name, **(by_formula or {"x": x, "y": y}))
    # R sorts the levels that it reads from a file.
    posterior = found.value.posterior[sorted(fit.value.lev)]
    accurate = np.allclose(posterior[:20], r["posterior"], rtol=0, atol=1e-8)
    rivals = [peer.QuadraticDiscriminantAnalysis()]
    if name == "lda":
        rivals = [peer.LinearDiscriminantAnalysis(solver) for solver in ("eigen", "svd")]
    fit_seconds = min(timed(partial(rival.fit, x, y)) for rival in rivals)
    peers = {"MASS": r["fit"], "scikit-learn": fit_seconds}
    yield Row(f"{name}, {size}", fit, peers, 2, accurate, SAME_POSTERIOR)
    methods = ["predict", "predict_proba"] + ["transform"] * (name == "lda")
    seconds = timed(lambda: [getattr(rivals[0], method)(x[:20_000]) for method in methods])
    peers = {"MASS": r["predict"], "scikit-learn": seconds}
    note = f"{SAME_POSTERIOR}; scikit-learn runs {', '.join(methods)}"
    yield Row(f"{name}, {size}, predict {len(new):,} rows", found, peers, 2, accurate, note)


def discriminants() -> Iterator[Row]:
    fgl, smarket = data("fgl"), data("Smarket")
    yield from discriminant_rows(
        "lda", "glass, by formula", fgl.iloc[:, :9], fgl.type, formula="type ~ .", frame=fgl
    )
    lags, formula = smarket[["Lag1", "Lag2"]], "Direction ~ Lag1 + Lag2"
    yield from discriminant_rows(
        "qda", "Smarket, by formula", lags, smarket.Direction, formula=formula, frame=smarket
    )
    x, score = simulate(50_000, 50, "gaussian")
    for name in ("lda", "qda"):
        yield from discriminant_rows(
            name, "50,000 × 50, 5 classes", x, np.digitize(score, [-1, 0, 1, 2])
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
    x, _ = simulate(2000, 200, "gaussian")
    covariance = np.cov(x.T)
    r = run_r(R_TIMER + R_DECOMPOSITIONS, x=x, covariance=covariance)
    for name, matrix, field, ours, numpy_own in [
        ("eigen", covariance, "values", eigen, np.linalg.eigh),
        ("svd", x, "d", svd, partial(np.linalg.svd, full_matrices=False)),
    ]:
        found = measure(partial(ours, matrix), repeats_for(matrix))
        peers = {"R": r[name], "numpy": timed(partial(numpy_own, matrix))}
        accurate = np.allclose(getattr(found.value, field), r[field], rtol=1e-8)
        size = f"{len(matrix):,} × {matrix.shape[1]}"
        yield Row(f"{name}, {size}", found, peers, None, accurate, "all three call LAPACK")


CASES = {
    "course": course_size,
    "large": large,
    "factors": factors,
    "inference": inference,
    "discriminants": discriminants,
    "doubleML": double_ml,
    "decompositions": decompositions,
}
