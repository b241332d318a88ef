"""Forests, boosting and single trees: fitting, and predicting as many new rows."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.harness import Row, best_time, in_turns, measure, run_r
from rstyle import data, gbm, predict, randomForest, rpart, set_seed
from rstyle.parallel.tasks import thread_count

ROWS, COLUMNS = 20_000, 30
# Shorter calls have no target, and no row.
SHORTEST_SECONDS = 0.02
# Five short calls can all fall within one slow spell of a shared machine.
PREDICT_REPEATS = 20


def simulate(n: int, p: int, classes: int = 2, levels: int = 0, seed: int = 1) -> pd.DataFrame:
    """y depends on ten normal columns, not all linearly. With `classes=0` it is a number."""
    random = np.random.default_rng(seed)
    x = random.normal(size=(n, p))
    frame = pd.DataFrame(x, columns=[f"x{j + 1}" for j in range(p)])
    signal = x[:, 0] + x[:, 1] * x[:, 2] + np.sin(2 * x[:, 3]) + 0.5 * x[:, 4:10].sum(axis=1)
    if levels:
        codes = random.permutation(n) % levels
        frame["group"] = pd.Categorical([f"g{code}" for code in codes])
        signal += np.sin(codes)
    y = signal + random.logistic(size=n)
    if classes:
        y = pd.qcut(y, classes, labels=[f"c{k:02}" for k in range(classes)]).as_unordered()
    return frame.assign(y=y)


def error(predicted: Any, y: pd.Series) -> float:
    return float(np.mean(predicted != y if y.dtype == "category" else (predicted - y) ** 2))


def seeded(model: Any, *args: Any, **options: Any) -> Any:
    set_seed(1)
    return model(*args, **options)


def _worth_timing(*rows: Row) -> Iterator[Row]:
    """A short call still gets its row if its answer is wrong."""
    return (row for row in rows if row.ours.seconds >= SHORTEST_SECONDS or not row.accurate)


def _large(train: pd.DataFrame) -> list[pd.DataFrame]:
    """The input, if it is large enough for the target on memory to mean something."""
    return [train] if train.size > 250_000 else []


FOREST_PEERS = """
loss <- function(p, y) if (is.factor(y)) mean(p != y) else mean((p - y)^2)
x <- train[names(train) != "y"]; result <- list(fit = list(), predict = list(), error = list())
set.seed(1)
result$fit$ranger <- best_time(function() ranger::ranger(x = x, y = train$y, num.trees = trees,
  mtry = mtry, respect.unordered.factors = "order", verbose = FALSE))
fit <- last_value
result$predict$ranger <- best_time(function() predict(fit, test, verbose = FALSE)$predictions,
  repeats)
result$error$ranger <- loss(last_value, test$y)
if (with_original) {
  result$fit$randomForest <- best_time(function() randomForest::randomForest(x, train$y,
    ntree = trees))
  fit <- last_value
  result$predict$randomForest <- best_time(function() predict(fit, test), repeats)
  result$error$randomForest <- loss(last_value, test$y)
}
"""


def forest(
    name: str,
    train: pd.DataFrame,
    test: pd.DataFrame,
    trees: int,
    target: float,
    original: bool = False,
) -> Iterator[Row]:
    """Against ranger, scikit-learn where there is no factor, and randomForest if `original`."""
    from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

    fit = measure(
        lambda: seeded(randomForest, "y ~ .", data=train, ntree=trees), inputs=_large(train)
    )
    predicted = measure(lambda: predict(fit.value, test), PREDICT_REPEATS)
    mtry = fit.value.mtry
    peers = run_r(
        FOREST_PEERS,
        train=train,
        test=test,
        trees=trees,
        mtry=mtry,
        repeats=PREDICT_REPEATS,
        with_original=original,
    )
    x, new = train.drop(columns="y"), test.drop(columns="y")
    has_factor = not x.select_dtypes("category").empty
    if not has_factor:
        is_numeric = train.y.dtype != "category"
        peer = (RandomForestRegressor if is_numeric else RandomForestClassifier)(
            trees, max_features=mtry, min_samples_split=6 if is_numeric else 2, oob_score=True,
            n_jobs=thread_count(), random_state=1,
        )  # fmt: skip
        peers["fit"]["scikit-learn"] = best_time(lambda: peer.fit(x, train.y))
        seconds, peers["predict"]["scikit-learn"] = in_turns(
            [lambda: predict(fit.value, test), lambda: peer.predict(new)], PREDICT_REPEATS // 4, 4
        )
        predicted = replace(predicted, seconds=seconds)
        peers["error"]["scikit-learn"] = error(peer.predict(new), test.y)
    ours = error(predicted.value, test.y)
    note = f"test error {ours:.4f}; " + ", ".join(f"{k} {v:.4f}" for k, v in peers["error"].items())
    titles = f"randomForest, {name}, {trees} trees", f"predict, that forest, {len(test):,} rows"
    # About three standard errors of an error rate on this many rows.
    is_level = ours <= min(peers["error"].values()) * (1 + 6 / len(test) ** 0.5)
    yield from _worth_timing(
        Row(titles[0], fit, peers["fit"], target, is_level, note),
        Row(titles[1], predicted, peers["predict"], min(target, 5), is_level),
    )


def simulated_forest(
    name: str, trees: int, target: float, n: int, p: int, original: bool = False, **shape: Any
) -> Iterator[Row]:
    train, test = (simulate(n, p, seed=seed, **shape) for seed in (1, 2))
    yield from forest(f"{n:,} × {p:,}{name}", train, test, trees, target, original)


def spam_forest() -> Iterator[Row]:
    spam = data("spam").set_axis([*(f"x{j}" for j in range(57)), "y"], axis=1)
    yield from forest("spam", spam.iloc[::2], spam.iloc[1::2], 200, 2)


def factor_forest() -> Iterator[Row]:
    train, test = (simulate(ROWS, COLUMNS, seed=seed) for seed in (1, 2))
    for frame in (train, test):
        for name in frame.columns[:COLUMNS:3]:
            bins = pd.cut(frame[name], [-9, -0.8, -0.3, 0.3, 0.8, 9], labels=list("cadbe"))
            frame[name] = bins.cat.reorder_categories(list("abcde"), ordered=False)
    yield from forest(f"{ROWS:,} × {COLUMNS}, ten of them factors", train, test, 25, 2, True)


GBM_PEER = """
result <- list(fit = best_time(function() { set.seed(1); gbm::gbm(y ~ ., data = train,
  distribution = distribution, n.trees = trees, interaction.depth = 4) }))
fit <- last_value
result$predict <- best_time(function() predict(fit, test, n.trees = trees))
result$link <- last_value
"""


def boosting(
    name: str, train: pd.DataFrame, test: pd.DataFrame, trees: int, target: float
) -> Iterator[Row]:
    from lightgbm import LGBMClassifier, LGBMRegressor

    is_binary = train.y.nunique() == 2
    distribution = "bernoulli" if is_binary else "gaussian"
    fit = measure(
        lambda: seeded(
            gbm, "y ~ .", data=train, distribution=distribution, n_trees=trees, interaction_depth=4
        ),
        3,
        _large(train),
    )
    predicted = measure(lambda: predict(fit.value, test))
    peer = run_r(GBM_PEER, train=train, test=test, trees=trees, distribution=distribution)
    binned = (LGBMClassifier if is_binary else LGBMRegressor)(
        n_estimators=trees,
        num_leaves=5,
        min_child_samples=10,
        subsample=0.5,
        subsample_freq=1,
        verbose=-1,
    )
    x, new = train.drop(columns="y"), test.drop(columns="y")
    beside_fit = {"LightGBM": best_time(lambda: binned.fit(x, train.y), budget=1)}
    beside_predict = {"LightGBM": best_time(lambda: binned.predict(new), budget=1)}
    gap = np.abs(predicted.value - peer["link"]).max()
    note = f"the same seed's predictions are within {gap:.0e} of gbm's"
    title = f"gbm, {name}, {trees:,} trees of 4 splits"
    yield Row(title, fit, {"gbm": peer["fit"]}, target, gap < 1e-8, note, beside_fit)
    title = f"predict, that model, {len(test):,} rows"
    yield from _worth_timing(
        Row(title, predicted, {"gbm": peer["predict"]}, target, gap < 1e-8, "", beside_predict)
    )


def binned_boosting(
    n: int, p: int, trees: int, splits: int, classes: int, seeds: int
) -> Iterator[Row]:
    """LightGBM runs with and without our half samples; scikit-learn has none.

    An error on half samples is the mean over `seeds`. The samples decide how soon the trees find
    the interaction, so one seed's error on the regression has a standard deviation of 2%.
    """
    from lightgbm import LGBMClassifier, LGBMRegressor
    from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor

    train, test = (simulate(n, p, classes, seed=seed) for seed in (1, 2))
    x, new = train.drop(columns="y"), test.drop(columns="y")
    light = partial(
        LGBMClassifier if classes else LGBMRegressor, n_estimators=trees, num_leaves=splits + 1,
        min_child_samples=10, n_jobs=thread_count(), verbose=-1,
    )  # fmt: skip
    peers = {
        "LightGBM": light(),
        "LightGBM, half samples": light(subsample=0.5, subsample_freq=1),
        "scikit-learn": (
            HistGradientBoostingClassifier if classes else HistGradientBoostingRegressor
        )(max_iter=trees, max_leaf_nodes=splits + 1, min_samples_leaf=10, early_stopping=False),
    }
    ours = partial(gbm, "y ~ .", data=train, n_trees=trees, interaction_depth=splits, bins=255)
    fit = measure(partial(seeded, ours), 3, [train])
    seconds = {name: best_time(partial(peer.fit, x, train.y), 3) for name, peer in peers.items()}
    errors = {name: error(peer.predict(new), test.y) for name, peer in peers.items()}

    def seeded_errors(seed: int) -> list[float]:
        set_seed(seed)
        predicted = predict(ours(), test, type="class" if classes else "response")
        peer = peers["LightGBM, half samples"].set_params(random_state=seed).fit(x, train.y)
        return [error(predicted, test.y), error(peer.predict(new), test.y)]

    by_seed = [seeded_errors(seed) for seed in range(1, seeds + 1)]
    own, errors["LightGBM, half samples"] = np.mean(by_seed, axis=0)
    note = f"test error {own:.4f}; " + ", ".join(f"{k} {v:.4f}" for k, v in errors.items())
    kind = "" if classes else ", regression"
    title = f"gbm(bins=255), {n:,} × {p}{kind}, {trees} trees of {splits} splits"
    yield Row(title, fit, seconds, 1, own <= 1.01 * min(errors.values()), note)


def simulated_boosting() -> Iterator[Row]:
    train, test = (simulate(ROWS, COLUMNS, seed=seed) for seed in (1, 2))
    train["y"] = train.y.cat.codes
    yield from boosting(f"{ROWS:,} × {COLUMNS}", train, test, 500, 10)


def carseats_boosting() -> Iterator[Row]:
    seats = data("Carseats").rename(columns={"Sales": "y"})
    yield from boosting("Carseats", seats, seats, 1000, 2)


RPART_PEER = """
result <- list(fit = best_time(function() { set.seed(1); rpart::rpart(y ~ ., train, cp = cp) }))
fit <- last_value
result$predict <- best_time(function() predict(fit, test))
result$predicted <- as.vector(t(last_value)); result$xerror <- I(fit$cptable[, "xerror"])
"""


def single_tree(
    name: str, train: pd.DataFrame, test: pd.DataFrame, cp: float, target: float
) -> Iterator[Row]:
    fit = measure(lambda: seeded(rpart, "y ~ .", data=train, cp=cp), inputs=_large(train))
    predicted = measure(lambda: predict(fit.value, test))
    peer = run_r(RPART_PEER, train=train, test=test, cp=cp)
    gap = np.abs(np.ravel(predicted.value) - peer["predicted"]).max()
    errors = fit.value.cptable["xerror"].to_numpy()
    table_gap = (
        np.abs(errors - peer["xerror"]).max() if len(errors) == len(peer["xerror"]) else np.inf
    )
    note = f"predictions within {gap:.0e} of rpart's, xerror within {table_gap:.0e}"
    # A fold's tree can take the other of two splits that tie, which moves a few held-out rows.
    is_same = gap < 1e-8 and table_gap < 5e-3
    yield Row(
        f"rpart, {name}, with its 10-fold table", fit, {"rpart": peer["fit"]}, target, is_same, note
    )
    title = f"predict, that tree, {len(test):,} rows"
    yield from _worth_timing(Row(title, predicted, {"rpart": peer["predict"]}, target, is_same))


def simulated_tree(name: str, cp: float, target: float, **shape: Any) -> Iterator[Row]:
    train, test = (simulate(ROWS, COLUMNS, seed=seed, **shape) for seed in (1, 2))
    yield from single_tree(f"{ROWS:,} × {COLUMNS}{name}", train, test, cp, target)


CASES = {
    "forest": partial(simulated_forest, "", 100, 6, ROWS, COLUMNS, original=True),
    "forest-three": partial(simulated_forest, ", three classes", 60, 6, 15_000, 45, classes=3),
    "gbm-bins": partial(binned_boosting, 200_000, COLUMNS, 200, 6, 2, seeds=3),
    "gbm-bins-regression": partial(binned_boosting, 80_000, 70, 100, 15, 0, seeds=20),
    "gbm": simulated_boosting,
    "rpart": partial(simulated_tree, "", 0.01, 3),
    "forest-regression": partial(simulated_forest, ", regression", 25, 6, ROWS, COLUMNS, classes=0),
    "forest-classes": partial(simulated_forest, ", 20 classes", 25, 6, 10_000, COLUMNS, classes=20),
    "forest-levels": partial(
        simulated_forest, " and a factor of 2,000 levels", 40, 2, ROWS, 10, levels=2000
    ),
    "forest-wide": partial(simulated_forest, "", 200, 2, 500, 5000),
    "forest-spam": spam_forest,
    "forest-factors": factor_forest,
    "gbm-carseats": carseats_boosting,
    "rpart-regression": partial(simulated_tree, ", regression, cp = 0.001", 0.001, 2, classes=0),
}
