"""Negative binomial regression, as in R's MASS."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from rstyle.base.arguments import choice, number
from rstyle.base.errors import warn
from rstyle.base.families import Family, NegativeBinomial
from rstyle.base.results import Section
from rstyle.base.text import number_text
from rstyle.design.responses import numeric_response
from rstyle.design.training import Training
from rstyle.fits.decorator import model
from rstyle.models.glm.anova import are_nested
from rstyle.models.glm.fitting import (
    glm_control,
    regression_training,
    solve_checked,
    starting_link,
    trouble_with,
)
from rstyle.models.glm.regression import Regression, comparable
from rstyle.models.glm.results import GlmFit
from rstyle.models.glm.summaries import GlmSummary
from rstyle.models.likelihood_ratios import ratio_tests
from rstyle.solvers.glm.fitting import Solution
from rstyle.solvers.glm.scoring import Control
from rstyle.solvers.theta import best_theta, theta_error

# A relative change in θ this small ends the alternation.
SETTLED = 1e-9


@dataclass(frozen=True, repr=False, eq=False)
class NegbinSummary(GlmSummary):
    """A glm's summary, with `theta`, `SE_theta` and `twologlik`."""

    fit: "NegbinFit"

    @property
    def theta(self) -> float:
        return self.fit.theta

    @property
    def SE_theta(self) -> float:
        return self.fit.SE_theta

    @property
    def twologlik(self) -> float:
        return self.fit.twologlik

    def _sections(self) -> Iterator[Section]:
        yield from super()._sections()
        theta, error = "Inf", "NA"
        if np.isfinite(self.SE_theta):
            decimals = max(2 - int(np.floor(np.log10(self.SE_theta))), 0)
            theta, error = (f"{value:.{decimals}f}" for value in (self.theta, self.SE_theta))
        yield f"              Theta:  {theta}\n          Std. Err.:  {error.rjust(len(theta))}"
        yield f" 2 x log-likelihood:  {self.twologlik:.3f}"


@dataclass(frozen=True, repr=False, eq=False)
class NegbinFit(GlmFit):
    """A glm whose counts have the variance μ + μ² / `theta`. Its inference takes θ as known."""

    theta: float
    SE_theta: float

    @property
    def call_text(self) -> str:
        theta, link = number_text(self.theta, 10), self.family.link
        return f"glm_nb(formula = {self.formula}, init_theta = {theta}, link = {link})"

    @property
    def df(self) -> int:
        """The parameters that AIC counts: the coefficients and θ."""
        return self.rank + 1

    @property
    def twologlik(self) -> float:
        return 2 * self.logLik()

    @property
    def notes(self) -> str:
        poisson = "There is no overdispersion: this is the Poisson fit." * (self.theta == np.inf)
        return "\n".join(filter(None, [super().notes, poisson]))

    def summary(self, dispersion: float | None = None) -> GlmSummary:
        """The table of coefficients, the deviances and θ. `dispersion` is 1 by default."""
        return NegbinSummary.of(self, dispersion, self.notes)

    def anova(self, *others: Regression, test: Any = "Chisq") -> Any:
        """Likelihood ratio tests between fits, each with its own θ; or of the terms in order.

        Args:
            *others: More fits of glm_nb to the same rows.
            test: Only "Chisq" (or "LRT").
        """
        choice("test", test, ("Chisq", "LRT"))
        if not others:
            warn("These tests keep theta at the full model's. To re-estimate it, pass two fits.")
            return super().anova(test=test)
        fits = comparable("anova", self, others)
        for fit in fits:
            if not isinstance(fit, NegbinFit) or fit.family.link != self.family.link:
                raise ValueError("anova() compares glm_nb fits with the same link. Use AIC.")
            if not np.array_equal(fit.solution.problem.weights, self.solution.problem.weights):
                raise ValueError("The models have different weights, so they cannot be compared.")
        return ratio_tests("Negative Binomial Models", fits, _described, are_nested, "df")


def _described(fit: NegbinFit) -> dict[str, float]:
    return {"theta": fit.theta, "Resid. df": fit.df_residual, "2 x log-lik.": fit.twologlik}


@model()
def glm_nb(
    x: Any = None,
    y: Any = None,
    *,
    data: Any = None,
    subset: Any = None,
    weights: Any = None,
    offset: Any = None,
    link: str = "log",
    init_theta: float | None = None,
    start: Any = None,
    control: Mapping[str, Any] | None = None,
    epsilon: float = 1e-8,
    maxit: int = 100,
) -> NegbinFit:
    """Fit counts that vary more than Poisson's, with the variance μ + μ² / θ.

    The fit is a glm's, with `theta`, `SE_theta` and `twologlik`. Counts with no overdispersion
    give a warning, an infinite `theta`, and the Poisson fit.

    Args:
        x: A formula, or the predictors, to which an intercept is added.
        y: The counts. After a formula, the data.
        data: The formula's data. Rows with missing values are left out.
        subset: The rows to use: positions, names, a mask, or an R expression as text.
        weights: How many times each row counts.
        offset: A known part of each row's linear predictor, such as a log exposure.
        link: "log", "sqrt" or "identity".
        init_theta: The θ of the first fit. By default, that fit is Poisson's.
        start: Coefficients to start from, with the intercept first.
        control: `epsilon` and `maxit` in a dict.
        epsilon: As for `glm`.
        maxit: The most iterations of each fit, and the most estimates of θ.

    Example:
        >>> from rstyle import *
        >>> fit = glm_nb("HmRun ~ Hits + League", data=data("Hitters"))
        >>> round(fit.theta, 3), round(fit.SE_theta, 3)
        (2.384, 0.248)
    """
    link, limits = (
        choice("link", link, NegativeBinomial.links),
        glm_control(control, epsilon, maxit),
    )
    theta = np.inf if init_theta is None else number("init_theta", init_theta, 0, strict=True)
    training = regression_training(x, y, data, subset, weights, offset)
    first = None if start is None else starting_link(training, start, _family(theta, link))
    solution, theta = _alternate(training, link, limits, theta, first)
    problem, error = solution.problem, np.nan
    if np.isfinite(theta):
        error = theta_error(problem.y, solution.point.mu, problem.weights, theta)
    if trouble := trouble_with(solution, training, limits):
        warn(trouble)
    elif theta == np.inf:
        warn(
            f"{training.y_name} shows no overdispersion, so theta is infinite and this is the "
            "Poisson fit. Use glm with family=poisson, or quasipoisson for underdispersion."
        )
    return NegbinFit.of(solution, training, offset, theta=theta, SE_theta=error)


def _family(theta: float, link: str) -> Family:
    if theta == np.inf:
        return Family("poisson", link)
    return Family(f"Negative Binomial({number_text(round(theta, 4), 15)})", link, (theta,))


def _counts(training: Training, weights: np.ndarray | None) -> np.ndarray:
    y, name = numeric_response(training, "negative binomial"), training.y_name
    if y.min() < 0:
        raise ValueError(f"The response {name} has the negative value {y.min():g}, not a count.")
    if not (y if weights is None else y * weights).any():
        raise ValueError(f"The response {name} is 0 in every row used, so theta has no estimate.")
    if np.abs(y - np.rint(y)).max() > 1e-3:
        warn(
            f"The response {name} has counts that are not whole numbers, so theta, the standard "
            "errors and AIC do not apply. Use glm with family=quasipoisson."
        )
    return y


def _alternate(
    training: Training, link: str, limits: Control, theta: float, start: np.ndarray | None
) -> tuple[Solution, float]:
    """The coefficients and θ in turn. Their estimates are nearly independent, so few turns do."""
    weights = training.weights("weights")
    y = _counts(training, weights)
    for turn in range(limits.maxit):
        solution = solve_checked(training, y, weights, _family(theta, link), limits, True, start)
        problem, fitted_theta = solution.problem, theta
        # From 1, the search cannot miss a finite maximum for a lower one at infinity.
        guess = theta if turn and np.isfinite(theta) else 1.0
        theta = best_theta(problem.y, solution.point.mu, problem.weights, guess)
        if theta == fitted_theta or abs(1 / theta - 1 / fitted_theta) < _slack(theta, solution):
            # As in R, only the last fit's steps count, and it starts where it ends.
            return replace(
                solution, iterations=max(solution.iterations - bool(turn), 1)
            ), fitted_theta
        start = solution.whole.times(solution.point.beta)
    return replace(solution, converged=False), fitted_theta


def _slack(theta: float, solution: Solution) -> float:
    """In 1 / θ. For a huge θ, rounding in the means moves it by more than its share."""
    return SETTLED / theta + 1e-13 / solution.point.mu.mean()
