"""lmtest's coeftest."""

from typing import Any, ClassVar

import numpy as np
import pandas as pd

from rstyle.base.arguments import number
from rstyle.base.results import PrintedFrame
from rstyle.fits.fit import Fit
from rstyle.models.glm import wald
from rstyle.models.glm.estimated import Estimated

DIGITS = 5


class CoefficientTests(PrintedFrame):
    """A data frame of estimates, standard errors, statistics and p-values, printed as R does."""

    _metadata: ClassVar[list[str]] = ["fit", "df"]
    # The fit that was tested, and the degrees of freedom, which are infinite for z tests.
    fit: Any = None
    df = np.inf

    def __repr__(self) -> str:
        if list(self.columns) not in (wald.headings(True), wald.headings(False)):
            return repr(pd.DataFrame(self))  # The user has added or renamed a column.
        table = wald.tests_text(list(self.index), list(self.columns), self.to_numpy(), DIGITS)
        return f"{self.columns[2][0]} test of coefficients:\n\n{table}"


def coeftest(
    x: Any, vcov: Any = None, df: float | None = None, *, vcov_: Any = None, **options: Any
) -> CoefficientTests:
    """Test each coefficient against 0, with standard errors of your choice.

    Args:
        x: A fit with `coef` and `vcov`, such as one of lm, glm, ivreg or doubleML.
        vcov: A covariance matrix, or a function of the fit such as `vcovHC`. By default, the fit's.
        df: The degrees of freedom of the t tests; 0 or infinity gives z tests. By default a glm
            gets z tests, and the others t tests on the residual degrees of freedom.
        vcov_: R's full name for `vcov`.
        **options: Arguments for the function `vcov`, such as `type=` or `cluster=`.

    Example:
        >>> from rstyle import *
        >>> fit = lm("Sales ~ Price", data=data("Carseats"))
        >>> tests = coeftest(fit, vcov=vcovHC, type="HC1")
        >>> round(float(tests.loc["Price", "Std. Error"]), 5)
        0.00528
    """
    if not (isinstance(x, Fit) and hasattr(x, "vcov")):
        raise TypeError(f"coeftest() needs a fit with standard errors, not a {type(x).__name__}.")
    estimates, vcov = wald.named_estimates(x), wald.either_vcov(vcov, vcov_)
    covariance = None
    if vcov is not None or options or not isinstance(x, Estimated):
        covariance = wald.given_covariance(x, x.vcov() if vcov is None else vcov, **options)
    errors = np.full(len(estimates), np.nan)
    errors[estimates.notna()] = wald.errors_of(x, covariance)
    freedom = degrees_of_freedom(x, df)
    table = wald.wald_tests(estimates.to_numpy(), errors, freedom)
    # As in R, aliased coefficients are listed only with the fit's own covariance.
    shown = estimates.notna().to_numpy() | (vcov is None)
    tests = CoefficientTests(table[shown], estimates.index[shown], wald.headings(freedom < np.inf))
    tests.fit, tests.df = x, freedom
    return tests


def degrees_of_freedom(fit: Any, df: Any) -> float:
    """Infinite for z tests."""
    if df is None:
        is_linear = isinstance(fit, Estimated) and fit.default_residuals == "response"
        return fit.df_residual if is_linear else np.inf
    return np.inf if df == np.inf else number("df", df, 0) or np.inf
