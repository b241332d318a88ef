"""Double machine learning: treatment effects, with the controls taken out by any learner."""

import inspect
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from rstyle.base.arguments import forwards
from rstyle.base.errors import listing, suggestion, warn
from rstyle.base.matrices.named import NamedMatrix
from rstyle.base.text import backticked
from rstyle.base.vectors import as_frame, rows_of, to_pandas
from rstyle.design.blueprint import Blueprint
from rstyle.design.sources import Table, as_table_or_matrix
from rstyle.design.terms import expand
from rstyle.design.training import Training, prepare
from rstyle.fits.decorator import model
from rstyle.fits.fit import Fit
from rstyle.fits.record import Record
from rstyle.models.gamlr import GamlrProblem, gamlr, gamlr_settings, prepare_for_gamlr
from rstyle.models.glm.fitting import LM_TOL, solve_checked
from rstyle.models.glm.instruments import missing_marks
from rstyle.models.glm.results import LmFit
from rstyle.models.learners import Learner, held_out_residuals
from rstyle.models.penalised.arguments import (
    classes_for_folds,
    path_family,
    require_fold_weights,
    row_weights,
    vector_response,
)
from rstyle.models.penalised.output import inverse_link
from rstyle.parallel.cluster import check_cluster
from rstyle.resample.folds import Folds, make_folds
from rstyle.resample.runner import cross_validate, cross_validate_each
from rstyle.solvers.glm.scoring import Control
from rstyle.stats.families import gaussian

# A treatment with less than this share of its variance left is as good as one of the controls.
LEAST_LEFT = 1e-3


@dataclass(frozen=True, repr=False, eq=False)
class DoubleMlFit(LmFit):
    """The lm of the response's held-out residuals, `y`, on the treatments', `x`."""

    _x: pd.DataFrame
    _folds: Folds
    # The input of the learners. `record` is that of the last regression.
    _controls: Record

    @property
    def x(self) -> pd.DataFrame:
        return self._x.copy()

    @property
    def foldid(self) -> np.ndarray:
        return self._folds.foldid

    @property
    def formula(self) -> str:
        return f"{self.record.y_name} ~ {' + '.join(self.blueprint.columns)} - 1"

    @property
    def call_text(self) -> str:
        return f"{super().call_text}, on doubleML's residuals from {self._folds.count} folds"

    def fitted_inputs(self) -> pd.DataFrame:
        return self.x

    def observed(self, newdata: Any = None) -> Any:
        """The response's residuals."""
        return np.array(self.y) if newdata is None else super().observed(newdata)

    def model_frame(self) -> pd.DataFrame:
        """The residuals of the response and of each treatment."""
        response = pd.Series(self.observed(), self._x.index, name=self.record.y_name)
        return pd.concat([response, self.x], axis=1)

    def update(self, formula: str | None = None, **changes: Any) -> Any:
        """Run doubleML again. A formula changes the response or the controls."""
        return Fit(self._controls, call=self.call).update(formula, **changes)


@model()
@forwards(gamlr, without=("shift",))
def doubleML(
    x: Any,
    d: Any,
    y: Any = None,
    nfold: int = 2,
    foldid: Any = None,
    family: Any = "gaussian",
    cl: Any = None,
    verb: bool | None = None,
    *,
    dreg: Any = None,
    yreg: Any = None,
    **options: Any,
) -> DoubleMlFit:
    """Estimate the effect of treatments on a response, given many controls.

    The response and each treatment are predicted from the controls, out of sample: by default, by
    `gamlr` at its AICc segment. The result is the `lm` of these residuals, with no intercept, so
    `vcovHC` and `vcovCL` apply to it.

    Args:
        x: The controls, or a formula of the response on them. Terms that involve a treatment are
            left out, so "y ~ ." works.
        d: The treatments: a vector, a matrix or a data frame; or the names of columns of `data`
            (or of x). A factor is compared with its first level.
        y: The numeric response. After a formula, the data.
        nfold: How many folds to draw.
        foldid: Each row's fold, in place of drawn ones.
        family: How the treatments are modelled: "gaussian", "binomial" or "poisson".
        cl: A cluster for the folds. None uses this machine's cores.
        verb: True always shows a progress bar and False never does.
        dreg: The learner for each treatment: a model such as `randomForest` or `cv_gamlr`, or a
            function of (x, d) that returns a fit, or that returns a function of new x. It is also
            passed `family` and the weights, if there are any.
        yreg: Likewise, for the response.
        **options: Any argument of `gamlr` but `shift`, for the default learner. `obsweight` weights
            every fit.

    Example:
        >>> from rstyle import *
        >>> set_seed(1)
        >>> fit = doubleML("Sales ~ .", d="Price", data=data("Carseats"), nfold=5)
        >>> round(float(coef(fit)["Price"]), 2)
        -0.1
    """
    check_cluster(cl)
    family = path_family(family)
    if dreg is not None and yreg is not None:
        _refuse_lasso_options(options)
    controls, training, treatments = _controls_and_treatments(x, d, y, foldid, options)
    weights, names = row_weights(training, "obsweight"), treatments.columns
    settings = gamlr_settings("gaussian", training.columns, options)
    response, _ = vector_response(training, "gaussian", weights)
    outcome = GamlrProblem(training, response, None, weights, None, 0.0, settings)
    problems = [outcome]
    for name, column in zip(names, treatments.x.T, strict=True):
        if np.ptp(column if weights is None else column[weights > 0]) == 0:
            raise ValueError(f"The treatment {name} is constant, so it has no effect to estimate.")
        values, classes = vector_response(replace(training, y=column, y_name=name), family, weights)
        own = replace(settings, family=family)
        problems.append(replace(outcome, y=values, classes=classes, settings=own))
    rarest = min(problems[1:], key=lambda problem: np.count_nonzero(problem.y))
    needed = classes_for_folds(family, rarest.y, rarest.classes, weights)
    folds = make_folds(len(outcome.y), nfold, training.per_row["foldid"], classes=needed)
    require_fold_weights(folds.codes, weights)
    learners = [Learner.of("yreg", yreg, "gaussian", weights)]
    learners += [Learner.of("dreg", dreg, family, weights)] * len(names)
    labels = [training.y_name, *names]
    residuals = _cross_fitted(problems, learners, labels, controls, folds, cl=cl, verb=verb)
    left = residuals[:, 1:]
    if (explained := left.var(axis=0) < LEAST_LEFT * treatments.x.var(axis=0)).any():
        warn(
            f"The controls predict the treatment {listing(names[explained])} almost exactly, so "
            "its effect cannot be told from theirs. Check that it is not among them."
        )
    blueprint = Blueprint(names, "contrasts", False, False, intercept=False)
    per_row: dict[str, Any] = {"weights": weights, "offset": None}
    last = replace(training, x=left, blueprint=blueprint, per_row=per_row)
    solution = solve_checked(last, residuals[:, 0], weights, gaussian(), Control(LM_TOL), True)
    table = pd.DataFrame(left, training.index, names)
    return DoubleMlFit.of(
        solution, last, None, _x=table, _folds=folds, _controls=Record.of(training)
    )


def _refuse_lasso_options(options: dict[str, Any]) -> None:
    defaults = inspect.signature(gamlr).parameters
    if unused := [
        name
        for name, value in options.items()
        if name not in ("data", "subset", "obsweight") and value is not defaults[name].default
    ]:
        raise TypeError(
            f"{listing(unused)} would go to gamlr, which dreg and yreg replace. Give a learner its "
            "arguments in a function, such as lambda x, d: cv_gamlr(x, d, lmr=1e-4)."
        )


def _cross_fitted(
    problems: list[GamlrProblem],
    learners: list[Learner | None],
    labels: list[str],
    controls: Any,
    folds: Folds,
    **how: Any,
) -> np.ndarray:
    """Each problem's held-out residuals, from its learner or else from the lasso."""
    training = problems[0].training
    residuals = np.empty((len(training.rows), len(problems)))
    if lassos := [place for place, learner in enumerate(learners) if learner is None]:
        chosen = [problems[place] for place in lassos]
        parts = cross_validate(_lasso_residuals, chosen, folds, training.x, **how)
        for fold, part in zip(folds.used, parts, strict=True):
            residuals[np.ix_(folds.codes == fold, lassos)] = part
    if others := [(place, each) for place, each in enumerate(learners) if each is not None]:
        if isinstance(controls, str):
            x = NamedMatrix(training.x, training.columns, training.index)
        else:
            x = rows_of(controls, training.rows)
        tasks = {f"{each.name} for {labels[at]}": (each, problems[at].y) for at, each in others}
        results = cross_validate_each(held_out_residuals, tasks, x, folds, training.x, **how)
        for (place, _), parts in zip(others, results.values(), strict=True):
            for fold, part in zip(folds.used, parts, strict=True):
                residuals[folds.codes == fold, place] = part
    return residuals


def _lasso_residuals(problems: list[GamlrProblem], train: Any, test: Any) -> np.ndarray:
    columns = []
    for problem in problems:
        fit = problem.result(problem.solve(train), train)
        best = int(fit.AICc().to_numpy().argmin())
        link = fit.path.link(problem.training.x, test, best)
        columns.append(problem.y[test] - inverse_link(problem.settings.family, link))
    return np.column_stack(columns)


def _controls_and_treatments(
    x: Any, d: Any, y: Any, foldid: Any, options: dict[str, Any]
) -> tuple[Any, Training, Training]:
    """x without the treatments; then that and the treatments, coded and on the same rows."""
    x, d = to_pandas(x), to_pandas(d)
    labels = d.index if isinstance(d, pd.Series | pd.DataFrame) else None
    if isinstance(x, str):
        table = Table("data", y if options["data"] is None else options["data"])
    else:
        table = Table("x", x if isinstance(x, pd.DataFrame) else None)
    names = _names_in(d, x.columns if isinstance(x, NamedMatrix) else table)
    if names is not None:
        source = x if isinstance(x, NamedMatrix) else table
        d = as_frame("d", {name: source[name] for name in names})
    elif np.ndim(d) == 1:
        label = getattr(d, "name", None)
        d = as_frame("d", {label if isinstance(label, str) else "d": d})
    d = as_table_or_matrix("d", d)
    marks = missing_marks(d, labels)
    if isinstance(x, str):
        x = _without_terms(x, table, [name for name in d.columns if name in table])
    elif isinstance(x, pd.DataFrame | NamedMatrix) and names is not None:
        x = x.iloc[:, ~x.columns.isin(names)]
    per_row = {"obsweight": options["obsweight"], "foldid": foldid, "d": marks}
    training = prepare_for_gamlr(x, y, options, per_row=per_row)
    rows = None if len(training.rows) == len(d) and options["subset"] is None else training.rows
    return x, training, prepare(d, subset=rows, needs_y=False, names=("d", "y"), prefix="d")


def _names_in(d: Any, columns: Any) -> list[str] | None:
    """The columns that `d` names, or None if it holds values."""
    if isinstance(d, str):
        if d not in columns:
            raise ValueError(
                f"d={d!r} is not a column of the data.{suggestion(d, columns)} "
                "Pass a column's name, or the treatment's values."
            )
        return [d]
    is_text = isinstance(d, list | tuple) and all(isinstance(name, str) for name in d)
    if is_text and len(set(d)) == len(d) > 0:
        return [name for each in d for name in _names_in(each, columns) or []]
    return None


def _without_terms(formula: str, table: Table, treatments: list[str]) -> str:
    """`formula`, less each term that involves a treatment. Rows that lack one are then dropped."""
    if not treatments:
        return formula
    terms = expand(formula, tuple(table), table.rows or 0)
    involved = {
        label
        for label, node in terms.variables.items()
        if any(part.kind == "name" and part.text in treatments for part in node.walk())
    }
    removed = [":".join(term) for term in terms.terms if involved.intersection(term)]
    return " - ".join([formula, *removed, *map(backticked, treatments)])
