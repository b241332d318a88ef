"""A fit as statsmodels' result, for that library's further tests and margins."""

from typing import Any

import numpy as np
import pandas as pd

from rstyle.base.arguments import checked
from rstyle.base.families import Family
from rstyle.models.glm.regression import Regression
from rstyle.models.glm.results import LmFit

DISTRIBUTIONS = {
    "gaussian": "Gaussian",
    "binomial": "Binomial",
    "poisson": "Poisson",
    "Gamma": "Gamma",
    "inverse.gaussian": "InverseGaussian",
    "Negative Binomial": "NegativeBinomial",
}
LINKS = {
    "identity": "Identity",
    "log": "Log",
    "logit": "Logit",
    "probit": "Probit",
    "cloglog": "CLogLog",
    "sqrt": "Sqrt",
    "inverse": "InversePower",
    "1/mu^2": "InverseSquared",
}


@checked
def to_statsmodels(fit: Any) -> Any:
    """The same model fitted by statsmodels, with the fit's own columns, rows and weights.

    Aliased columns and rows with weight 0 are left out. An lm gives an OLS or WLS result, whose
    response is less any offset. A glm gives a GLM result, with the weights as `var_weights`,
    and a grouped binomial response as successes and failures.

    Args:
        fit: A fit of lm or glm.

    Example:
        >>> from rstyle import *
        >>> fit = glm("default ~ balance", "binomial", data("Default"))
        >>> round(float(to_statsmodels(fit).get_margeff().margeff[0]), 6)
        0.000119
    """
    if not isinstance(fit, Regression):
        raise TypeError(f"to_statsmodels() takes a fit of lm or glm, not a {type(fit).__name__}.")
    from statsmodels.genmod.generalized_linear_model import GLM
    from statsmodels.regression.linear_model import OLS, WLS

    problem, used = fit.solution.problem, fit.solution.used
    estimates, index = fit.coef(complete=False), fit.index[used]
    x = pd.DataFrame(fit.model_columns()[used], index, estimates.index)
    y = pd.Series(problem.y, index, name=fit.record.y_name, copy=True)
    weights, offset = problem.weights.copy(), problem.offset.copy()
    if isinstance(fit, LmFit):
        # As in R, R² is about the mean only if the formula has an intercept.
        given = {"endog": y - offset, "exog": x, "hasconst": fit.blueprint.intercept}
        return (WLS(weights=weights, **given) if fit.is_weighted else OLS(**given)).fit(method="qr")
    family, response = fit.family, y
    if family.family == "binomial" and np.any(y * (1 - y) > 0):
        # Its likelihood needs the counts, and not only the shares.
        trials = weights if fit._trials is None else fit._trials
        response = pd.DataFrame({y.name: y * trials, "failures": (1 - y) * trials})
        weights = weights / trials
    model = GLM(response, x, _family(family), offset if offset.any() else None, var_weights=weights)
    # A number would also be used for the likelihood; "X2" is the same estimate as ours.
    scale = "X2" if family.has_dispersion else 1.0
    return model.fit(start_params=estimates.to_numpy(), scale=scale, use_t=family.has_dispersion)


def _family(family: Family) -> Any:
    from statsmodels.genmod import families

    link = getattr(families.links, LINKS[family.link])()
    alpha = [1 / theta for theta in family.parameters]
    return getattr(families, DISTRIBUTIONS[family.distribution])(link, *alpha, check_link=False)
