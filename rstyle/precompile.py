"""Compiling every kernel ahead of its first use, by making small calls that run them all.

A new kernel needs a call here: tests/test_precompile.py names any that none reaches.
"""

import io
import time
import warnings
from collections.abc import Callable
from contextlib import redirect_stderr

import numpy as np
from scipy import sparse

import rstyle as r
from rstyle.parallel.mapping import parallel_map
from rstyle.parallel.tasks import thread_count


def compile_all() -> None:
    """Fill numba's cache, on several processes: one process compiles on one core."""
    start, workers = time.perf_counter(), min(thread_count(), len(CALLS))
    with r.makeCluster(workers) as cl:
        parallel_map(run_quietly, CALLS, cl=cl, verb=True, description="compiling")
    print(f"rstyle's solvers are compiled, in {time.perf_counter() - start:.0f} s.")


def run_quietly(_: None, calls: Callable[[], None]) -> None:
    """Neither the notice of each solver nor a warning about these toy fits is of any use."""
    with redirect_stderr(io.StringIO()), warnings.catch_warnings(action="ignore"):
        calls()


def _numbers(rows: int, columns: int) -> np.ndarray:
    return np.random.default_rng(0).normal(size=(rows, columns))


def _counts(rows: int, columns: int, filled: float) -> sparse.csc_array:
    return sparse.csc_array(np.random.default_rng(0).poisson(filled, (rows, columns)) * 1.0)


def _paths() -> None:
    glass = r.data("fgl")
    r.cv_gamlr("RI ~ . + I(2 * Mg)", data=glass)
    r.cv_glmnet("type ~ Mg + Al", data=glass, family="multinomial")
    r.dmr(None, "type ~ Mg + Al", data=glass, cv=True)
    x = _numbers(40, 3)
    r.cv_gamlr(x, x[:, 0] > x[:, 1] ** 2, family="binomial")
    r.glmnet(_counts(200, 2000, 0.01), _numbers(200, 1)[:, 0], alpha=0, nlambda=3)


def _grouped_paths() -> None:
    r.glmnet("type ~ Mg + Al", data=r.data("fgl"), family="multinomial", type_multinomial="grouped")


def _trees() -> None:
    glass = r.data("fgl")
    for formula in ("type ~ .", "RI ~ ."):
        r.predict(r.rpart(formula, data=glass), glass)
        r.cv_tree(r.tree(formula, data=glass))
        forest = r.randomForest(formula, data=glass, ntree=5, importance=True, proximity=True)
        r.predict(forest, glass)
    r.predict(r.gbm("RI ~ .", data=glass, distribution="gaussian", n_trees=5), glass, n_trees=5)
    r.gbm("RI ~ .", data=glass, n_trees=5, bins=255)
    forest = r.randomForest("type ~ .", data=glass, ntree=5)
    r.predict(forest, glass, type="prob")
    r.partialPlot(forest, glass, "Mg", plot=False)


def _neighbours() -> None:
    """A scan, a tree, products, and a sparse search."""
    for x in (_numbers(30, 2), _numbers(3000, 2), _numbers(400, 120), _counts(400, 500, 0.01)):
        classes = np.arange(x.shape[0]) % 2
        r.knn(x, x, classes, k=3)
        r.knn_curve(x, classes, k=[1, 3])


def _clusters() -> None:
    for x in (_numbers(100, 3), _counts(400, 600, 0.02)):
        for algorithm in ("Hartigan-Wong", "Lloyd"):
            r.predict(r.kmeans(x, 3, algorithm=algorithm), x)
    r.hclust(r.dist(_counts(400, 600, 0.02)))


def _text() -> None:
    r.topics(_counts(40, 30, 1.0), K=2)
    r.prcomp(_counts(1000, 800, 0.02), rank_=2)


def _regression() -> None:
    glass = r.data("fgl")
    r.regsubsets("RI ~ .", data=glass)
    r.lm("y ~ factor(level)", {"y": _numbers(8000, 1)[:, 0], "level": np.arange(8000) % 2000})
    r.cv_glm(glass, r.glm("I(Mg > 2) ~ Al", r.binomial, glass), K=2)
    r.boot(glass, lambda d, i: r.coef(r.lm("RI ~ Al", d, subset=i)), R=2)
    r.lowess(glass["Mg"], glass["RI"])
    r.sample_int(10, 3)
    r.rbinom(3, 10, 0.5)


# The longest come first.
CALLS = (_paths, _trees, _grouped_paths, _neighbours, _clusters, _regression, _text)
