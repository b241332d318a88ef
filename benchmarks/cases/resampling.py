"""boot, cv_glm and tune, beside R's boot and e1071 and scikit-learn's grid search."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

import rstyle
from benchmarks.harness import Row, best_time, measure, run_r
from rstyle import boot, coef, cv_glm, data, glm, makeCluster, set_seed, tune

AGREES = "agrees to 1e-6"
CREDIT = "Default ~ duration + amount + age + history + purpose"
BOOT = """
statistic <- function(d, i) coef(glm(as.formula(formula), binomial, d[i, ]))
run <- function(...) { set.seed(1); boot::boot(d, statistic, R, ...) }
forked <- best_time(function() run(parallel = "multicore", ncpus = parallel::detectCores()), 1)
result <- list(forked = forked, seconds = best_time(run, 1), slope = last_value$t[, 2])
"""
CV_GLM = """
fit <- do.call(glm, list(as.formula(formula), family, quote(d)))
seconds <- best_time(function() { set.seed(1); boot::cv.glm(d, fit, K = K) }, 3)
result <- list(seconds = seconds, delta = last_value$delta)
"""
TUNE = """
seconds <- best_time(function() {
  set.seed(1)
  e1071::tune(%s, type ~ ., data = d, tunecontrol = e1071::tune.control(cross = 5), %s,
    predict.func = function(...) predict(..., type = "class"))
}, 5, 7)
result <- list(seconds = seconds, error = last_value$best.performance)
"""


def seeded(function: Any, *args: Any, **kwargs: Any) -> Any:
    set_seed(1)
    return function(*args, **kwargs)


def simulated(rows: int, width: int = 20) -> tuple[pd.DataFrame, str]:
    rng = np.random.default_rng(1)
    frame = pd.DataFrame(rng.normal(size=(rows, width))).add_prefix("x")
    return frame.assign(y=(frame.x0 + rng.logistic(size=rows) > 0).astype(int)), "y ~ ."


def boot_rows(case: str, frame: pd.DataFrame, formula: str, count: int) -> Iterator[Row]:
    def statistic(d: pd.DataFrame, i: np.ndarray) -> pd.Series:
        return coef(glm(formula, "binomial", d.iloc[i]))

    def row(name: str, cl: Any, peer_seconds: float) -> Row:
        ours = measure(lambda: seeded(boot, frame, statistic, count, cl=cl), 2)
        agrees = np.allclose(ours.value.t[:, 1], peer["slope"], rtol=1e-6)
        return Row(name, ours, {"boot": peer_seconds}, 5, agrees, AGREES)

    peer = run_r(BOOT, d=frame, formula=formula, R=count)
    name = f"boot of a binomial glm, {case}, R = {count}"
    yield row(name, None, peer["seconds"])
    with makeCluster(rstyle.detectCores()) as cl:
        yield row(f"{name}, both with a process per core", cl, peer["forked"])


def bootstraps() -> Iterator[Row]:
    yield from boot_rows("credit", data("credit"), CREDIT, 300)
    yield from boot_rows("Default", data("Default"), "default ~ income + balance", 100)
    yield from boot_rows("3,000 × 10", *simulated(3000, 10), 200)
    yield from boot_rows("5,000 × 10", *simulated(5000, 10), 200)
    yield from boot_rows("20,000 × 20", *simulated(20_000), 30)


def cv_row(case: str, frame: pd.DataFrame, formula: str, family: str, folds: int) -> Row:
    peer = run_r(CV_GLM, d=frame, formula=formula, family=family, K=folds)
    fit = glm(formula, family, frame)
    ours = measure(lambda: seeded(cv_glm, frame, fit, K=folds), 3)
    agrees = np.allclose(ours.value.delta, peer["delta"], rtol=1e-6)
    return Row(f"cv_glm, {case}", ours, {"boot": peer["seconds"]}, 5, agrees, AGREES)


def cross_validations() -> Iterator[Row]:
    auto = data("Auto")
    yield cv_row("Auto, linear, leave-one-out", auto, "mpg ~ poly(weight, 2)", "gaussian", 392)
    yield cv_row("credit, binomial, leave-one-out", data("credit"), CREDIT, "binomial", 1000)
    yield cv_row("50,000 × 20, binomial, 10 folds", *simulated(50_000), "binomial", 10)


def tune_rows(
    case: str, method: Any, in_r: tuple[str, str], search: Any, **how: Any
) -> Iterator[Row]:
    spam = data("spam")
    peer = run_r(TUNE % in_r, d=spam)
    ours = measure(lambda: seeded(tune, method, "type ~ .", spam, cross=5, **how))
    x, y = spam.drop(columns="type").to_numpy(), spam.type.cat.codes.to_numpy()
    peers = {"scikit-learn": best_time(lambda: search.fit(x, y), 5, 7)}
    is_level = ours.value.best_performance < peer["error"] + 0.005
    note = f"error {ours.value.best_performance:.4f}, R {peer['error']:.4f}"
    yield Row(f"tune, {case}", ours, peers, 2, is_level, note)
    yield Row(f"tune, {case}, against R", ours, {"e1071": peer["seconds"]}, 5, is_level, note)


def searches() -> Iterator[Row]:
    from sklearn.ensemble import RandomForestClassifier
    from sklearn.model_selection import GridSearchCV, KFold
    from sklearn.tree import DecisionTreeClassifier

    how = {"cv": KFold(5, shuffle=True, random_state=1), "n_jobs": -1}
    yield from tune_rows(
        "a forest of 50 trees on spam, 3 settings × 5 folds",
        rstyle.randomForest,
        ("randomForest::randomForest", "ntree = 50, ranges = list(mtry = c(3, 7, 14))"),
        GridSearchCV(RandomForestClassifier(50), {"max_features": [3, 7, 14]}, **how),
        ranges={"mtry": [3, 7, 14]},
        ntree=50,
    )
    depths = [2, 4, 6, 8, 12, 16]
    plain = {"xval": 0, "cp": 0, "maxcompete": 0, "maxsurrogate": 0}
    in_r = "".join(f"{name} = {value}, " for name, value in plain.items())
    tree = DecisionTreeClassifier(min_samples_split=20, min_samples_leaf=7)
    yield from tune_rows(
        "rpart on spam, 6 settings × 5 folds",
        rstyle.rpart,
        ("rpart::rpart", f"{in_r}ranges = list(maxdepth = c{tuple(depths)})"),
        GridSearchCV(tree, {"max_depth": depths}, **how),
        ranges={"maxdepth": depths},
        **plain,
    )


CASES = {"boot": bootstraps, "cv_glm": cross_validations, "tune": searches}
