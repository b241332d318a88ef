"""Ten times the job may take twelve times as long. The path, dmr and knn groups have more."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from benchmarks.cases.dmr import simulated_counts
from benchmarks.cases.trees import simulate
from benchmarks.harness import Row, measure
from benchmarks.path_data import correlated, response, word_counts
from rstyle import cv_glmnet, dmr, gbm, glm, glmnet, predict, randomForest, rpart

Call = Callable[[], Any]
SHORT_PATH = {"lambda_min_ratio": 0.01, "nlambda": 50}


def cross_validation(scale: int) -> Call:
    x = correlated(10_000 * scale, 50)
    y = response(x, "binomial")
    return partial(cv_glmnet, x, y, family="binomial", nfolds=5, **SHORT_PATH)


def classes(scale: int) -> Call:
    x = correlated(2_000, 10)
    y = response(x, "multinomial", classes=4 * scale)
    return partial(glmnet, x, y, "multinomial", **SHORT_PATH)


def dmr_columns(scale: int) -> Call:
    x = word_counts(2_000, 100 * scale, 0.02)
    return partial(dmr, None, x, simulated_counts(x, 20, 10))


def whole_path(scale: int) -> Call:
    x = correlated(10_000 * scale, 50)
    return partial(predict, glmnet(x, response(x, "binomial"), "binomial", **SHORT_PATH), x)


def by_formula(model: Any, scale: int, classes: int = 2, **options: Any) -> Call:
    return partial(model, "y ~ .", data=simulate(10_000 * scale, 30, classes), **options)


def tenfold(name: str, job: Callable[[int], Call]) -> Iterator[Row]:
    small, large = (measure(job(scale), 3) for scale in (1, 10))
    times, memory = large.seconds / small.seconds, large.peak_bytes / small.peak_bytes
    note = f"{times:.1f}× the time and {memory:.1f}× the memory"
    yield Row(name, large, {"12 × a tenth of the job": 12 * small.seconds}, 1, note=note)


JOBS: dict[str, tuple[str, Callable[[int], Call]]] = {
    "cv": ("`cv_glmnet`, binomial, rows to 100,000 × 50", cross_validation),
    "classes": ("`glmnet`, multinomial 2,000 × 10, classes to 40", classes),
    "dmr": ("`dmr`, 2,000 × 20 counts, sparse covariates to 1,000", dmr_columns),
    "predict": ("predict, the whole path, rows to 100,000", whole_path),
    "glm": ("glm, logit, rows to 100,000 × 30", partial(by_formula, glm, family="binomial")),
    "forest": ("randomForest, rows to 100,000 × 30", partial(by_formula, randomForest, ntree=8)),
    "rpart": ("rpart, rows to 100,000 × 30", partial(by_formula, rpart)),
    "gbm": (
        "gbm, rows to 100,000 × 30",
        partial(by_formula, gbm, classes=0, distribution="gaussian", n_trees=50),
    ),
}
CASES = {key: partial(tenfold, name, job) for key, (name, job) in JOBS.items()}
