"""R's `gbm`: gradient boosting."""

from typing import Any

import numpy as np
import pandas as pd

from rstyle.base.arguments import checked, choice, flag, number, whole
from rstyle.base.errors import listing, warn
from rstyle.base.memory import require_memory
from rstyle.base.per_class import one_each
from rstyle.base.positions import numbered
from rstyle.base.random import Stream, stream
from rstyle.design.blueprint import Blueprint
from rstyle.design.responses import (
    Classes,
    binary_response,
    is_categorical,
    numeric_response,
)
from rstyle.design.training import Training, prepare
from rstyle.fits.decorator import Arguments, model
from rstyle.fits.record import Record
from rstyle.models.trees.gbm_fit import Gbm
from rstyle.models.trees.inputs import (
    as_response,
    coded,
    level_counts,
    require_fit,
    tree_classes,
    tree_numbers,
)
from rstyle.parallel.cluster import check_cluster
from rstyle.resample.folds import Folds, make_folds
from rstyle.resample.runner import cross_validate
from rstyle.solvers.trees.binning import Binned, bin_columns
from rstyle.solvers.trees.boosting import DISTRIBUTIONS, Boosted, Problem, boost, staged_links
from rstyle.solvers.trees.layout import MISSING_BIN, Columns

BYTES_PER_NODE = 56


def _distribution_second(given: Arguments) -> None:
    """After a formula, R's second argument is the distribution."""
    if all(isinstance(given.get(name), str) for name in "xy") and "distribution" not in given:
        given["distribution"] = given.pop("y")


@model(arrange=_distribution_second)
def gbm(
    x: Any,
    y: Any = None,
    *,
    data: Any = None,
    distribution: str | None = None,
    weights: Any = None,
    offset: Any = None,
    subset: Any = None,
    var_monotone: Any = None,
    n_trees: int = 100,
    interaction_depth: int = 1,
    n_minobsinnode: int = 10,
    shrinkage: float = 0.1,
    bag_fraction: float = 0.5,
    train_fraction: float = 1,
    cv_folds: int = 0,
    class_stratify_cv: bool | None = None,
    bins: int | None = None,
    verbose: bool | None = None,
    cl: Any = None,
) -> Gbm:
    """Fit boosted trees, as R's `gbm` does. After the same seed, the samples and folds are R's.

    A missing predictor takes a third branch of its own at each split.

    Args:
        x: A formula, or the predictors.
        y: The response. After a formula, the data.
        data: The formula's data.
        distribution: "gaussian", "bernoulli", "adaboost", "poisson" or "multinomial". By default
            bernoulli for 0 and 1 or two classes, multinomial for more classes, and else gaussian.
        weights: A weight for each row.
        offset: A value for each row that is added to the link, like an `offset()` term.
        subset: The rows to use.
        var_monotone: For each predictor, in order or by name: 1 if a split on it may only raise
            the prediction, −1 if it may only lower it, and 0 if it may do either.
        n_trees: The number of iterations.
        interaction_depth: The number of splits in each tree.
        n_minobsinnode: The fewest rows in a leaf.
        shrinkage: The share of each tree's step that is taken.
        bag_fraction: The share of the training rows that each tree is grown on.
        train_fraction: The share of the rows, from the top, to train on. The rest are scored.
        cv_folds: The number of folds for `cv_error`; 0 for none.
        class_stratify_cv: Whether each fold gets its share of each class. By default, only for
            the multinomial.
        bins: For speed on many rows, cut each number only between this many bins (2 to 255) of
            about equal size. By default every cut is tried, as in R.
        verbose: Whether to show progress. By default, once the work has taken two seconds.
        cl: A cluster for the folds. By default they run on threads.

    Example:
        >>> from rstyle import *
        >>> set_seed(1)
        >>> gbm("Sales ~ .", data=data("Carseats"), n_trees=300, interaction_depth=2, cv_folds=5)
        gbm(formula = Sales ~ ., ...)
        A gradient boosted model with gaussian loss function.
        300 iterations were performed.
        The best cross-validation iteration was ...
    """
    check_cluster(cl)
    training = prepare(
        x, y, data=data, subset=subset, coding="variables", keep_missing=True, takes_offset=True,
        per_row={"weights": weights, "offset": offset},
    )  # fmt: skip
    n, given = len(training.rows), training.weights("weights")
    distribution = _distribution(distribution, training)
    response, classes = _response(distribution, training, given)
    row_weights = _row_weights(given, n)
    offsets = training.total_offset("offset")
    if offsets is not None and (distribution == "multinomial" or offsets.ndim != 1):
        raise ValueError("offset must be one value per row, and the multinomial takes none.")
    columns, binned = _columns(training.x, training.blueprint, bins)
    problem = Problem(
        columns,
        np.array(response, float),
        row_weights,
        np.zeros(n) if offsets is None else offsets,
        DISTRIBUTIONS.index(distribution),
        _n_links(distribution, classes),
        whole("n_trees", n_trees, 1),
        whole("interaction_depth", interaction_depth, 1, 10**6),
        whole("n_minobsinnode", n_minobsinnode, 1),
        number("shrinkage", shrinkage, 0, strict=True),
        _fraction("bag_fraction", bag_fraction),
        _monotone(var_monotone, training.blueprint, distribution),
        binned,
    )
    n_train = int(_fraction("train_fraction", train_fraction) * n)
    labels = (
        classes.label(problem.y.astype(np.intp), row_weights == 0)[:n_train] if classes else None
    )
    _check_training_rows(problem, n_train, labels, classes)
    cv_folds, is_training = whole("cv_folds", cv_folds), np.arange(n) < n_train
    _require_room(problem, cv_folds + 1)
    cv_error = cv_fitted = None
    if cv_folds > 1:
        stratify = (
            distribution == "multinomial"
            if class_stratify_cv is None
            else flag("class_stratify_cv", class_stratify_cv)
        )
        folds = _folds(n_train, cv_folds, labels, stratify)
        if len(np.unique(folds.codes[row_weights[:n_train] > 0])) < 2:
            raise ValueError(
                f"The {np.count_nonzero(row_weights[:n_train])} rows whose weights are not 0 fell "
                "in one fold, which leaves none to train on. Leave out the other rows with subset=."
            )
        fit, cv_error, cv_fitted = _cross_validate(problem, folds, cl, verbose)
    else:
        fit = boost(problem, is_training, ~is_training, stream(), verbose)
    _warn_if_diverged(fit.train_error)
    return Gbm(
        Record.of(training, classes),
        distribution=distribution,
        n_trees=problem.n_trees,
        interaction_depth=problem.n_splits,
        n_minobsinnode=problem.min_leaf,
        shrinkage=problem.shrinkage,
        bag_fraction=problem.bag_fraction,
        train_fraction=train_fraction,
        nTrain=n_train,
        cv_folds=cv_folds,
        train_error=numbered(fit.train_error, "train_error", "trees"),
        valid_error=numbered(fit.valid_error, "valid_error", "trees"),
        oobag_improve=numbered(fit.oobag_improve, "oobag_improve", "trees"),
        cv_error=None if cv_error is None else numbered(cv_error, "cv_error", "trees"),
        _ensemble=fit.ensemble,
        _link=fit.link.T + problem.offset[:, None],
        _cv_link=cv_fitted,
        _ranges=(np.fmin.reduce(training.x), np.fmax.reduce(training.x)),
        _seen={column: _codes_in(training.x[:, column]) for column in training.blueprint.factors},
        _offset=None if offsets is None else offsets.copy(),
        _needs_offset=offset is not None,
    )


@checked
def gbm_more(object: Gbm, n_new_trees: int = 100, *, verbose: bool | None = None) -> Gbm:
    """A `gbm` fit with more trees, as R's `gbm.more` gives it. The fit itself does not change.

    As in R, the folds are not run again. `cv_error` covers only the earlier trees, and so does the
    default `n_trees` of `predict` if it comes from there.

    Args:
        object: A fit by `gbm`.
        n_new_trees: The number of iterations to add.
        verbose: Whether to show progress. By default, once the work has taken two seconds.

    Example:
        >>> from rstyle import *
        >>> fit = gbm("Sales ~ .", data=data("Carseats"), n_trees=50)
        >>> gbm_more(fit, 30).n_trees
        80
    """
    require_fit("object", object, Gbm, "gbm()")
    call, blueprint, n = object.required_call("gbm_more()"), object.blueprint, object.nobs
    weights = None if call.argument("weights") is None else object.model_frame()["(weights)"]
    x = blueprint.replay(object.fitted_inputs()).x
    columns, binned = _columns(x, blueprint, call.argument("bins"))
    problem = Problem(
        columns,
        as_response("y", object.observed(), object.classes),
        _row_weights(None if weights is None else weights.to_numpy(float), n),
        np.zeros(n),
        DISTRIBUTIONS.index(object.distribution),
        _n_links(object.distribution, object.classes),
        whole("n_new_trees", n_new_trees, 1),
        object.interaction_depth,
        object.n_minobsinnode,
        object.shrinkage,
        object.bag_fraction,
        _monotone(call.argument("var_monotone"), blueprint, object.distribution),
        binned,
    )
    _require_room(problem, 1)
    longer = object.continued(problem, verbose)
    _warn_if_diverged(longer.train_error.to_numpy())
    return longer


def _columns(x: Any, blueprint: Blueprint, bins: Any) -> tuple[Columns, Binned | None]:
    if bins is None:
        return coded(x, blueprint), None
    return bin_columns(np.asarray(x), level_counts(blueprint), whole("bins", bins, 2, MISSING_BIN))


def _row_weights(given: np.ndarray | None, n: int) -> np.ndarray:
    weights = np.ones(n) if given is None else given / given.max()
    return weights / weights.mean()


def _n_links(distribution: str, classes: Classes | None) -> int:
    return len(classes.present) if classes and distribution == "multinomial" else 1


def _require_room(problem: Problem, n_fits: int) -> None:
    n, n_trees = len(problem.y), problem.n_trees * problem.n_links * n_fits
    n_nodes = min(3 * problem.n_splits, 2 * n // problem.min_leaf) + 1
    require_memory(
        BYTES_PER_NODE * n_trees * n_nodes + 32 * n * problem.n_links,
        f"{n_trees:,} trees",
        "Lower n_trees, or check that the response is not an identifier.",
    )


def _warn_if_diverged(train_error: np.ndarray) -> None:
    first, last = train_error[[0, -1]]
    if not last <= first + abs(first) + 1e-12:
        warn(f"The fit diverged: its training error rose to {last:.3g}. Lower shrinkage.")


def _codes_in(column: Any) -> np.ndarray:
    return np.unique(column[~np.isnan(column)]).astype(np.intp)


def _fraction(name: str, value: Any) -> float:
    return number(name, number(name, value, 0, strict=True), 0, 1)


def _distribution(given: Any, training: Training) -> str:
    if given is not None:
        return choice("distribution", given, DISTRIBUTIONS)
    if is_categorical(training):
        return "bernoulli" if len(tree_classes(training)[1].present) == 2 else "multinomial"
    values = np.unique(numeric_response(training))
    return "bernoulli" if values.tolist() == [0, 1] else "gaussian"


def _response(
    distribution: str, training: Training, weights: np.ndarray | None
) -> tuple[np.ndarray, Classes | None]:
    if distribution in ("gaussian", "poisson"):
        return tree_numbers(training, distribution), None
    return (tree_classes if distribution == "multinomial" else binary_response)(training, weights)


def _monotone(given: Any, blueprint: Blueprint, distribution: str) -> np.ndarray:
    if given is None:
        return np.zeros(len(blueprint.columns), np.int64)
    signs = one_each("var_monotone", given, blueprint.columns, "predictor", 0)
    if not np.isin(signs, (-1, 0, 1)).all():
        raise ValueError("var_monotone must be −1, 0 or 1 for each predictor.")
    factors = blueprint.factors.items()
    if unordered := [
        blueprint.columns[j] for j, factor in factors if signs[j] and not factor.ordered
    ]:
        raise ValueError(f"var_monotone must be 0 for the unordered factor {listing(unordered)}.")
    if signs.any() and distribution == "multinomial":
        raise ValueError("var_monotone has no meaning for the multinomial.")
    return signs.astype(np.int64)


def _check_training_rows(
    problem: Problem, n_train: int, labels: pd.Categorical | None, classes: Classes | None
) -> None:
    if n_train * problem.bag_fraction <= 2 * problem.min_leaf + 1:
        raise ValueError(
            f"Each tree would get {int(n_train * problem.bag_fraction)} rows, too few to split "
            f"with n_minobsinnode={problem.min_leaf}. Lower that, or raise bag_fraction."
        )
    if not problem.weights[:n_train].any():
        raise ValueError("Every training row has weight 0.")
    if labels is None or classes is None:
        return
    if absent := list(classes.seen[~np.isin(classes.present, labels.codes)]):
        raise ValueError(
            f"The training rows have no case, with any weight, of the class {listing(absent)}. "
            "train_fraction takes rows from the top, so shuffle sorted data first."
        )


def _folds(n_train: int, count: int, labels: pd.Categorical | None, stratify: bool) -> Folds:
    drawn = None
    if stratify:
        if labels is None:
            raise ValueError("class_stratify_cv is for a response that has classes.")
        drawn = np.empty(n_train, np.intp)
        for code in np.unique(labels.codes):
            size = int(np.sum(labels.codes == code))
            drawn[labels.codes == code] = stream().indices(size, size) % count
    return make_folds(n_train, count, classes=labels, name="cv_folds", drawn=drawn)


def _cross_validate(
    problem: Problem, folds: Folds, cl: Any, verbose: bool | None
) -> tuple[Boosted, np.ndarray, np.ndarray]:
    """The main fit, the cross-validated error, and the held-out links where that is least."""
    # As in R, each fold gets a seed, and the main fit goes on with the caller's stream.
    seeds = np.trunc(stream().uniforms(folds.count) * (2**32 - 1) - (2**31 - 1)).astype(int)
    codes, values = folds.codes, problem.columns.values
    shared = problem, stream().bits.state, seeds[codes]
    (fit, state), *others = cross_validate(
        _boost_fold, shared, folds, values, with_full_fit=True, cl=cl, verb=verbose
    )
    stream().bits.state = state
    # A fold counts by its number of rows, as in R, unless they all have weight 0.
    has_weight = np.bincount(codes, problem.weights[: len(codes)]) > 0
    sizes = (np.bincount(codes) * has_weight)[folds.used]
    errors = np.array([part.valid_error for part, _ in others])
    error = np.average(errors[sizes > 0], axis=0, weights=sizes[sizes > 0])
    link, best = np.empty((len(codes), problem.n_links)), np.argmin(error, keepdims=True) + 1
    for fold, (part, _) in zip(folds.used, others, strict=True):
        rows = np.flatnonzero(codes == fold)
        link[rows] = staged_links(part.ensemble, values[:, rows].T, best)[:, :, 0]
    return fit, error, link + problem.offset[: len(codes), None]


def _boost_fold(
    shared: tuple[Problem, Any, np.ndarray], train: Any, test: Any
) -> tuple[Boosted, Any]:
    """A fold's fit or the main one, and the state in which it leaves its random stream."""
    problem, state, seed_of_row = shared
    rows = np.arange(len(problem.y))
    if test is None:
        random, train, test = Stream(), *np.split(rows, [len(seed_of_row)])
        random.bits.state = state
    else:
        random = Stream(int(seed_of_row[test[0]]))
    fit = boost(problem, np.isin(rows, train), np.isin(rows, test), random, False)
    return fit, random.bits.state
