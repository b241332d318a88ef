"""step and regsubsets beside R's stats and leaps."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd

from benchmarks.cases.regression import simulate
from benchmarks.harness import Row, measure, run_r
from rstyle import data, formula, glm, regsubsets, step, summary

R_STEP = """
options(warn = -1)
start <- glm(as.formula(start), family, frame)
search <- function() step(start, as.formula(scope), direction = direction, trace = 0)
seconds <- best_time(search, 1)
result <- list(seconds = seconds, steps = I(c(last_value$anova$Step)), aic = last_value$anova$AIC)
"""
R_SUBSETS = """
library(leaps)
search <- function() summary(regsubsets(as.formula(model), frame, nvmax = ncol(frame)))
result <- list(seconds = best_time(search), rss = last_value$rss)
"""


def spam_columns(count: int) -> pd.DataFrame:
    spam = data("spam")
    return spam.iloc[:, :count].assign(y=1.0 * (spam.type == "spam"))


def steps() -> Iterator[Row]:
    frame = spam_columns(30)
    scope = "y ~ " + " + ".join(frame.columns[:-1])
    for family, direction, target in (
        ("binomial", "forward", 10),
        ("binomial", "backward", 2),
        ("gaussian", "both", 2),
    ):
        start = glm(scope if direction == "backward" else "y ~ 1", family, frame)
        ours = measure(partial(step, start, scope, direction=direction, trace=0), 3)
        given = {"start": formula(start), "scope": scope, "family": family, "direction": direction}
        r = run_r(R_STEP, frame=frame, **given)
        path = ours.value.anova
        same = path.Step.tolist() == r["steps"] and np.allclose(path.AIC, r["aic"], rtol=1e-6)
        case = f"step, {direction}, {family}, 30 columns of spam"
        yield Row(case, ours, {"R": r["seconds"]}, target, same, "R's steps, and its AICs to 1e-6")


def subsets() -> Iterator[Row]:
    frames = {
        "Hitters": data("Hitters").rename(columns={"Salary": "y"}),
        "30 columns of spam": spam_columns(30),
    }
    x, y = simulate(500, 30, "gaussian")
    frames["500 × 30"] = pd.DataFrame(x).add_prefix("x").assign(y=y)
    for name, frame in frames.items():
        ours = measure(lambda frame=frame: summary(regsubsets("y ~ .", frame, nvmax=None)))
        r = run_r(R_SUBSETS, frame=frame, model="y ~ .")
        same, note = np.allclose(ours.value.rss, r["rss"], rtol=1e-8), "leaps' RSS, to 1e-8"
        yield Row(f"regsubsets, every size, {name}", ours, {"leaps": r["seconds"]}, 1, same, note)


CASES = {"step": steps, "regsubsets": subsets}
