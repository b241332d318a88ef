"""glm and lm: arguments in, a fit out."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from rstyle.base.arguments import flag, number, refuse_unknown, whole
from rstyle.base.errors import listing, warn
from rstyle.base.families import Family
from rstyle.base.magnitudes import extent, largest_magnitude, require_column_scales, require_scale
from rstyle.base.matrices.named import NamedMatrix
from rstyle.base.matrices.storage import Matrix, as_dense
from rstyle.base.vectors import as_numbers
from rstyle.design.blueprint import DENSE_ONLY
from rstyle.design.responses import Classes, binary_response, numeric_response
from rstyle.design.training import Training, prepare
from rstyle.fits.decorator import Arguments, model
from rstyle.models.glm.results import GlmFit, LmFit
from rstyle.solvers.glm.fitting import Solution, fit_model
from rstyle.solvers.glm.scoring import Control
from rstyle.solvers.glm.split import dense_width, repays_splitting, should_split
from rstyle.solvers.triangular import suited_blas
from rstyle.stats.families import as_family, gaussian, is_family

# R's glm keeps columns that are closer to aliased than its lm does.
LM_TOL, GLM_TOL = 1e-7, 1e-11
# A linear predictor this near to its bound, for its size, is held there.
AT_THE_EDGE = 1e-8
EDGES = {
    "binomial": "probabilities numerically 0 or 1",
    **dict.fromkeys(["Gamma", "inverse.gaussian"], "means numerically 0 or infinite"),
}
# Beyond these sizes and their reciprocals, a response's squares or its link cannot be held.
LARGEST_LINEAR, LARGEST_LINKED = 1e135, 1e100
# The same, for the entries of an x that stays sparse.
LARGEST_SPARSE = 1e100


@model()
def lm(
    x: Any = None,
    y: Any = None,
    *,
    data: Any = None,
    subset: Any = None,
    weights: Any = None,
    offset: Any = None,
    singular_ok: bool = True,
    tol: float = LM_TOL,
) -> LmFit:
    """Fit a linear model by least squares.

    Args:
        x: A formula, or the predictors, to which an intercept is added.
        y: The response. After a formula, the data.
        data: The formula's data. Rows with missing values are left out.
        subset: The rows to use: positions, names, a mask, or an R expression as text.
        weights: Inverse variances. A row with weight 0 is predicted, but not counted.
        offset: A known part of each row's mean.
        singular_ok: Whether a column that the earlier ones explain gets a missing coefficient.
            Otherwise it is an error.
        tol: A column counts as explained when less than this share of its spread is left.

    Example:
        >>> from rstyle import *
        >>> fit = lm("Sales ~ Price + Urban + US", data=data("Carseats"))
        >>> round(float(coef(fit)["Price"]), 6), round(summary(fit).r_squared, 4)
        (-0.054459, 0.2393)
    """
    training = regression_training(x, y, data, subset, weights, offset)
    control = Control(number("tol", tol, 0, 1))
    response, prior = numeric_response(training), training.weights("weights")
    solution = solve_checked(training, response, prior, gaussian(), control, singular_ok)
    return LmFit.of(solution, training, offset)


def _place_family(given: Arguments) -> None:
    """R's glm takes the family right after the formula; ours also takes it after x and y."""
    place = "y" if isinstance(given.get("x"), str) else "data"
    if is_family(given.get(place)):
        if given.get("family") is not None:
            raise TypeError("glm() got the family twice: by position, and as family=.")
        given["family"] = given.pop(place)


@model(arrange=_place_family)
def glm(
    x: Any = None,
    y: Any = None,
    data: Any = None,
    *,
    family: Any = None,
    subset: Any = None,
    weights: Any = None,
    offset: Any = None,
    start: Any = None,
    control: Mapping[str, Any] | None = None,
    epsilon: float = 1e-8,
    maxit: int = 100,
    singular_ok: bool = True,
) -> GlmFit:
    """Fit a generalised linear model by maximum likelihood.

    Args:
        x: A formula, or the predictors, to which an intercept is added.
        y: The response. After a formula, the family (as in R) or the data. A binomial response is
            0 and 1, logical, a factor whose second level is the success, proportions with the
            trials as `weights`, or two columns: successes and failures.
        data: The formula's data. Rows with missing values are left out.
        family: gaussian (the default), binomial, poisson, quasibinomial, quasipoisson, Gamma or
            inverse_gaussian: as text, as the function, or as its call, such as
            `binomial(link="probit")`.
        subset: The rows to use: positions, names, a mask, or an R expression as text.
        weights: Prior weights. A row with weight 0 is predicted, but not counted.
        offset: A known part of each row's linear predictor.
        start: Coefficients to start from, with the intercept first.
        control: `epsilon` and `maxit` in a dict.
        epsilon: The relative change in deviance at which `iter` stops counting and separation is
            looked for. The fit itself always runs to convergence.
        maxit: The most iterations.
        singular_ok: Whether a column that the earlier ones explain gets a missing coefficient.
            Otherwise it is an error.

    Example:
        >>> from rstyle import *
        >>> Smarket = data("Smarket")
        >>> fit = glm("Direction ~ Lag1 + Lag2", binomial, Smarket, subset="Year < 2005")
        >>> predict(fit, {"Lag1": [1.2, 1.5], "Lag2": [1.1, -0.8]}, type="response").round(7)
        array([0.4791462, 0.4960939])
    """
    if isinstance(family, str) and family == "multinomial":
        raise ValueError(
            "glm has no multinomial family. Use multinom, or for a penalised fit glmnet or dmr."
        )
    chosen = gaussian() if family is None else as_family(family)
    limits = glm_control(control, epsilon, maxit)
    training = regression_training(x, y, data, subset, weights, offset)
    response, prior, trials, classes = _response(training, chosen)
    first = None if start is None else starting_link(training, start, chosen)
    if first is None and trials is not None and weights is not None:
        first = _start_from_trials(training, response, trials, chosen)
    solution = solve_checked(training, response, prior, chosen, limits, singular_ok, first)
    if trouble := trouble_with(solution, training, limits):
        warn(trouble)
    return GlmFit.of(solution, training, offset, classes, trials)


def glm_control(control: Mapping[str, Any] | None, epsilon: float, maxit: int) -> Control:
    if not isinstance(control, Mapping | None):
        raise TypeError('control must be a dict, such as {"maxit": 200}.')
    settings = {"epsilon": epsilon, "maxit": maxit, **(control or {})}
    refuse_unknown("glm_control", settings, ("epsilon", "maxit"))
    return Control(
        GLM_TOL,
        number("epsilon", settings["epsilon"], 0, strict=True),
        whole("maxit", settings["maxit"], 1),
    )


def regression_training(
    x: Any, y: Any, data: Any, subset: Any, weights: Any, offset: Any
) -> Training:
    per_row = {"weights": weights, "offset": offset}
    return prepare(
        x,
        y,
        data=data,
        subset=subset,
        sparse=repays_splitting,
        per_row=per_row,
        takes_offset=True,
        needs_x=False,
    )


def _response(
    training: Training, family: Family
) -> tuple[np.ndarray, np.ndarray | None, np.ndarray | None, Classes | None]:
    """y, the prior weights, the trials of a two-column response, and a binary one's classes."""
    weights, name = training.weights("weights"), training.y_name
    trials = classes = None
    if family.distribution != "binomial":
        y = counts = numeric_response(training, family.family)
        if len(wrong := y[~family.law.can_give(y)]):
            raise ValueError(f"The response {name} has {wrong[0]:g}, which {family} cannot give.")
    elif isinstance(training.y, NamedMatrix) and training.y.shape[1] > 1:
        counts = training.y.toarray().astype(float)
        if counts.shape[1] != 2 or counts.min() < 0:
            raise ValueError(
                f"The binomial response {name} must have two columns with no negative values: "
                "the successes and the failures."
            )
        trials = counts.sum(axis=1)
        y = counts[:, 0] / np.where(trials > 0, trials, 1)
        weights = trials if weights is None else weights * trials
        if not weights.any():
            raise ValueError(f"The response {name} has no trials in the rows used.")
    else:
        y, classes = binary_response(training, weights, proportions=True)
        (shares,) = (y * (1 - y) > 0).nonzero()
        if not len(shares):
            return y, weights, None, classes
        counts, classes = (y if weights is None else y * weights)[shares], None
    if not family.has_dispersion and np.abs(counts - np.rint(counts)).max(initial=0) > 1e-3:
        advice = "Pass the trials as weights=, or use" if family.family == "binomial" else "Use"
        warn(
            f"The response {name} gives counts that are not whole numbers, so {family.family} "
            f"standard errors and AIC do not apply. {advice} quasi{family.family}."
        )
    return y, weights, trials, classes


def starting_link(training: Training, start: Any, family: Family) -> np.ndarray:
    values, intercept = as_numbers("start", np.atleast_1d(start)), int(training.blueprint.intercept)
    count = len(training.columns) + intercept
    if len(values) != count or not np.isfinite(values).all():
        raise ValueError(f"start must be {count} finite numbers, one for each coefficient.")
    link = training.x @ values[intercept:] + values[:intercept].sum()
    offset = training.total_offset("offset")
    if not family.allows(link if offset is None else link + offset):
        raise ValueError(f"start gives means that are impossible with {family}.")
    return link


def _start_from_trials(
    training: Training, y: np.ndarray, trials: np.ndarray, family: Family
) -> np.ndarray:
    """R starts a two-column response from its trials alone, whatever the weights."""
    link = family.linkfun(family.law.starting_means(y, trials))
    offset = training.total_offset("offset")
    return link if offset is None or offset.ndim != 1 else link - offset


def solve_checked(
    training: Training,
    y: np.ndarray,
    weights: np.ndarray | None,
    family: Family,
    control: Control,
    singular_ok: Any,
    start: np.ndarray | None = None,
) -> Solution:
    allows_aliases = flag("singular_ok", singular_ok)
    offset, intercept = training.total_offset("offset"), training.blueprint.intercept
    if offset is not None and offset.ndim != 1:
        raise ValueError("offset must be a vector, with one value for each row.")
    _require_moderate(training.y_name, y, weights, family)
    if offset is not None and family.is_linear:
        _require_moderate(f"{training.y_name}, less the offset,", y - offset, weights, family)
    with suited_blas(dense_width(training.x)):
        x = checked_columns(training)
        solution = fit_model(x, y, weights, offset, family, intercept, control, start)
    if len(solution.basis.aliased) and not allows_aliases:
        names = training.columns[solution.basis.aliased - intercept]
        raise ValueError(
            f"The fit is singular: earlier columns explain {listing(names)}. "
            "Leave them out, or pass singular_ok=True."
        )
    return solution


def checked_columns(training: Training) -> Matrix:
    """x, which stays sparse if that pays, and if its entries' squares can be held."""
    x: Any = training.x
    if should_split(x):
        is_tiny = (x.data < 1 / LARGEST_SPARSE) & (x.data > -1 / LARGEST_SPARSE)
        if largest_magnitude(x) < LARGEST_SPARSE and not x.data[is_tiny].any():
            return x
    x = as_dense(x, DENSE_ONLY)
    require_column_scales(x, training.blueprint.column_names)
    return x


def _require_moderate(name: str, y: np.ndarray, weights: np.ndarray | None, family: Family) -> None:
    limit = LARGEST_LINEAR if family.is_linear else LARGEST_LINKED
    size = largest_magnitude(y if weights is None else y[weights > 0])
    require_scale(f"The response {name}", size, limit)
    if weights is not None:
        weighted = size * float(weights.max()) ** 0.5
        require_scale(f"The response {name}, times the roots of the weights,", weighted, limit)


def trouble_with(solution: Solution, training: Training, control: Control) -> str:
    """The one warning that a fit deserves, if any."""
    problem, point = solution.problem, solution.point
    family = problem.family
    edge = EDGES.get(family.distribution, "rates numerically 0")
    if solution.separated:
        return (
            f"Fitted {edge} occurred: there is perfect separation of {training.y_name} in some or "
            "all rows. Some coefficients have no finite estimate, and their standard errors mean "
            "nothing. Drop or merge the predictors with huge errors, or use gamlr or glmnet."
        )
    if not solution.converged:
        advice = "" if family.has_default_link else ", or use the default link"
        return f"The fit did not converge with maxit={control.maxit}. Raise maxit{advice}."
    ends = extent(point.eta)
    gap = min(abs(end - bound) for end in ends for bound in family.link_bounds)
    # Under 1/mu^2 the means cannot reach the edge, though ordinary ones seem near it.
    if family.link != "1/mu^2" and gap < AT_THE_EDGE * max(map(abs, ends)):
        return (
            f"Fitted {edge} occurred: the fit converged to the edge of what {family} allows, where "
            "its standard errors do not apply. Use the default link."
        )
    is_beyond = family.limited(point.eta) != point.eta
    if is_beyond.any() and np.any(is_beyond & (np.abs(problem.y - point.mu) > 1e-6)):
        return (
            f"Fitted {edge} occurred in rows whose response says otherwise, so the residuals "
            "and AIC are not exact, nor are a probit or cloglog fit's estimates. "
            "Look for outliers among the predictors."
        )
    return ""
