"""R's `rpart`: CART with surrogate splits and a cross-validated table of subtrees."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from rstyle.base.arguments import checked, choice, number, refuse_unknown, whole
from rstyle.base.per_class import one_each
from rstyle.base.random import stream
from rstyle.design.responses import Classes, is_categorical
from rstyle.design.training import Training, prepare
from rstyle.fits.decorator import model
from rstyle.fits.record import Record
from rstyle.jit.kernels import read_only
from rstyle.models.trees.inputs import (
    coded,
    given_folds,
    loss_matrix,
    positive_per_class,
    refuse_for_regression,
    require_fit,
    tree_classes,
    tree_numbers,
    tree_weights,
)
from rstyle.models.trees.rpart_fit import Rpart, RpartControl, cp_table
from rstyle.models.trees.rpart_structure import RpartStructure
from rstyle.models.trees.single import Cases
from rstyle.models.trees.structure import Wording
from rstyle.resample.folds import Folds
from rstyle.resample.runner import cross_validate
from rstyle.solvers.trees.cart import CartProblem, grow_cart
from rstyle.solvers.trees.layout import ENTROPY, FOLLOW_MAJORITY, GINI, SQUARES, STAY, Rules

MAX_KEPT_SPLITS = 1000


@checked
def rpart_control(
    minsplit: int | None = None,
    minbucket: int | None = None,
    cp: float = 0.01,
    maxcompete: int = 4,
    maxsurrogate: int = 5,
    usesurrogate: int = 2,
    xval: Any = 10,
    surrogatestyle: int = 0,
    maxdepth: int = 30,
) -> RpartControl:
    """The settings of an `rpart` fit, for its `control`. `rpart` also takes them directly.

    Args:
        minsplit: The fewest rows in a node that is split: 20, or three times a given `minbucket`.
        minbucket: The fewest rows in a leaf: a third of `minsplit`.
        cp: Splits must save more than this share of the root's error, on average.
        maxcompete: How many runners-up to record for each split.
        maxsurrogate: How many surrogates to find for each split.
        usesurrogate: For a row whose split variable is missing. 0: it stops. 1: it follows the
            surrogates. 2: it follows the surrogates, and failing those the majority.
        xval: The number of folds; 0 for none; or a fold number for each row.
        surrogatestyle: 0 ranks surrogates by how many rows they place correctly. R's other
            style is not available.
        maxdepth: The greatest depth of a node. The root's is 0.

    Example:
        >>> from rstyle import *
        >>> rpart_control(minsplit=10).minbucket
        3
    """
    if minsplit is None:
        minsplit = 20 if minbucket is None else 3 * whole("minbucket", minbucket)
    minsplit = whole("minsplit", minsplit)
    if whole("surrogatestyle", surrogatestyle, 0, 1):
        raise ValueError("surrogatestyle=1 is not available. Leave it at 0.")
    if np.ndim(xval) == 0 and (xval := whole("xval", xval)) == 1:
        raise ValueError("xval must be 2 or more, or 0 for no cross-validation.")
    if np.ndim(xval):
        folds = read_only(np.array(xval))
        xval = pd.Series(folds, xval.index, copy=False) if isinstance(xval, pd.Series) else folds
    return RpartControl(
        minsplit,
        round(minsplit / 3) if minbucket is None else whole("minbucket", minbucket),
        number("cp", cp),
        whole("maxcompete", maxcompete),
        whole("maxsurrogate", maxsurrogate, 0, MAX_KEPT_SPLITS),
        whole("usesurrogate", usesurrogate, 0, 2),
        xval,
        0,
        whole("maxdepth", maxdepth, 1, 2**30),
    )


@model()
def rpart(
    x: Any,
    y: Any = None,
    *,
    data: Any = None,
    weights: Any = None,
    subset: Any = None,
    method: str | None = None,
    parms: dict[str, Any] | None = None,
    control: RpartControl | None = None,
    cost: Any = None,
    cl: Any = None,
    verb: bool | None = None,
    minsplit: int | None = None,
    minbucket: int | None = None,
    cp: float | None = None,
    maxcompete: int | None = None,
    maxsurrogate: int | None = None,
    usesurrogate: int | None = None,
    xval: Any = None,
    surrogatestyle: int | None = None,
    maxdepth: int | None = None,
) -> Rpart:
    """Grow a classification or regression tree and cross-validate its subtrees, as R's `rpart`.

    Rows with missing predictors are used, through surrogate splits. The folds are R's, seed for
    seed.

    Args:
        x: A formula, or the predictors.
        y: The response. After a formula, the data.
        data: The formula's data.
        weights: A weight for each row.
        subset: The rows to use.
        method: "anova" or "class". By default "anova" for numbers, and otherwise "class".
        parms: For classes, a dict with any of `prior` (a probability for each class), `loss`
            (a row for each true class and a column for each prediction) and `split` ("gini" or
            "information").
        control: `rpart_control(...)`, in place of the arguments from `minsplit` to `maxdepth`.
        cost: A number for each predictor, which divides the improvement of its splits.
        cl: A cluster for the folds. By default they run on threads.
        verb: Whether to show progress. By default, once the work has taken two seconds.
        minsplit: The fewest rows in a node that is split: 20, or three times a given `minbucket`.
        minbucket: The fewest rows in a leaf: a third of `minsplit`.
        cp: Splits must save more than this share of the root's error, on average: 0.01.
        maxcompete: As in `rpart_control`.
        maxsurrogate: As in `rpart_control`.
        usesurrogate: As in `rpart_control`.
        xval: The number of folds (10); 0 for none; or a fold number for each row.
        surrogatestyle: As in `rpart_control`.
        maxdepth: The greatest depth of a node: 30.

    Example:
        >>> from rstyle import *
        >>> rpart("log(Salary) ~ Years + Hits", data=data("Hitters"), cp=0.1)
        n=263 (59 observations deleted due to missingness)
        <BLANKLINE>
        node), split, n, deviance, yval
              * denotes terminal node
        <BLANKLINE>
        1) root 263 207.15370 5.927222
          2) Years< 4.5 90  42.35317 5.106790 *
          3) Years>=4.5 173  72.70531 6.354036
            6) Hits< 117.5 90  28.09371 5.998380 *
            7) Hits>=117.5 83  20.88307 6.739687 *
    """
    named = {
        "minsplit": minsplit, "minbucket": minbucket, "cp": cp, "maxcompete": maxcompete,
        "maxsurrogate": maxsurrogate, "usesurrogate": usesurrogate, "xval": xval,
        "surrogatestyle": surrogatestyle, "maxdepth": maxdepth,
    }  # fmt: skip
    settings: dict[str, Any] = {name: value for name, value in named.items() if value is not None}
    if control is not None:
        require_fit("control", control, RpartControl, "rpart_control()")
        if settings:
            raise TypeError(f"Put {', '.join(settings)} inside control=rpart_control(...).")
    control = control or rpart_control(**settings)
    training = prepare(
        x, y, data=data, subset=subset, coding="variables", keep_missing=True,
        per_row={"weights": weights},
    )  # fmt: skip
    training = _informative_rows(training)
    row_weights = tree_weights(training)
    if method is None:
        method = "class" if is_categorical(training) else "anova"
    method = choice("method", method, ("anova", "class"))
    if method == "class":
        response, classes = tree_classes(training, row_weights)
        parms = _class_parms(parms, classes, np.bincount(response, row_weights))
    else:
        refuse_for_regression(parms=parms)
        response, classes = tree_numbers(training), None
    costs = np.ones(training.x.shape[1])
    if cost is not None:
        costs = one_each("cost", cost, training.columns, "predictor", 1)
    if np.any(costs <= 0):
        raise ValueError("cost must be positive for every predictor.")
    problem = CartProblem(
        coded(training.x, training.blueprint), np.array(response, float), row_weights,
        parms["prior"] if parms else None, parms["loss"] if parms else None, costs, control.cp,
        _rules(control, parms, len(costs)),
    )  # fmt: skip
    folds = _folds(control.xval, training, row_weights)
    cart, *fold_trees = cross_validate(
        grow_cart, problem, folds, training.x, with_full_fit=True, cl=cl, verb=verb
    )
    structure = RpartStructure(*cart)
    return Rpart(
        Record.of(training, classes), structure,
        Wording.of(training.blueprint, ("< ", ">=", "="), training.x),
        Cases(problem.y, row_weights, structure.reach(training.x)),
        method, control, parms, cp_table(problem, cart, fold_trees),
    )  # fmt: skip


def _informative_rows(training: Training) -> Training:
    """Leave out the rows in which every predictor is missing."""
    kept = np.flatnonzero(~np.isnan(training.x).all(axis=1))
    if not len(kept):
        raise ValueError("There are no rows to fit: in each one, every predictor is missing.")
    if lost := len(training.rows) - len(kept):
        return replace(training.take(kept), dropped=training.dropped + lost)
    return training


def _class_parms(given: Any, classes: Classes, totals: np.ndarray) -> dict[str, Any]:
    if not isinstance(given := {} if given is None else given, dict):
        raise TypeError('parms must be a dict, such as {"prior": [0.5, 0.5]}.')
    refuse_unknown("parms=dict", given, ("prior", "loss", "split"))
    prior = totals / totals.sum()
    if given.get("prior") is not None:
        prior = positive_per_class("prior", given["prior"], classes)
        if abs(prior.sum() - 1) > 1e-8:
            raise ValueError(
                f"prior must sum to 1 over the classes that occur, not to {prior.sum():g}."
            )
    loss = loss_matrix(given.get("loss"), classes)
    if loss.diagonal().any():
        raise ValueError("loss must have zeros on its diagonal.")
    split = choice("split", given.get("split", "gini"), ("gini", "information"))
    return {"prior": prior, "loss": loss, "split": split}


def _rules(control: RpartControl, parms: dict[str, Any] | None, p: int) -> Rules:
    return Rules(
        criterion=SQUARES if parms is None else GINI if parms["split"] == "gini" else ENTROPY,
        min_split=max(control.minsplit, 2 * control.minbucket),
        min_leaf=max(control.minbucket, 1),
        max_depth=control.maxdepth,
        unplaced=FOLLOW_MAJORITY if control.usesurrogate == 2 else STAY,
        n_competitors=min(control.maxcompete, p - 1),
        n_surrogates=min(control.maxsurrogate, p - 1),
        use_surrogates=control.usesurrogate > 0,
        orient=True,
    )


def _folds(xval: Any, training: Training, weights: np.ndarray) -> Folds:
    n = len(weights)
    if np.ndim(xval) == 0:
        if xval == 0 or n < 2:
            return Folds(np.empty(0, int), 0)
        xval = stream().indices(n, n) % xval
    return given_folds("xval", xval, weights, Record.of(training))
