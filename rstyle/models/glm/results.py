"""What glm and lm return."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from rstyle.base.arguments import choice, flag
from rstyle.base.printing import brief
from rstyle.base.results import Section, dropped_note
from rstyle.fits.fit import CLASS_TYPES
from rstyle.models.glm import intervals, prediction, summaries
from rstyle.models.glm.anova import AnovaTable, analyse
from rstyle.models.glm.diagnostics import Diagnosable
from rstyle.models.glm.regression import Regression


@dataclass(frozen=True, repr=False, eq=False)
class LmFit(Diagnosable):
    """A linear model."""

    default_residuals = "response"

    @property
    def call_text(self) -> str:
        return f"lm(formula = {self.formula})"

    def predict(  # type: ignore[override]  # The arguments are R's.
        self,
        newdata: Any = None,
        *,
        se_fit: bool = False,
        interval: str = "none",
        level: float = 0.95,
        type: str = "response",
        offset: Any = None,
        weights: Any = None,
        terms: Any = None,
    ) -> Any:
        """Predicted means, as an array.

        Args:
            newdata: The rows to predict. By default, the fitted rows.
            se_fit: Give an object with `fit`, `se_fit`, `df` and `residual_scale`.
            interval: "confidence" (for the mean) or "prediction" (for a new response) makes the
                predictions a data frame with the columns fit, lwr and upr.
            level: The intervals' coverage.
            type: "response" or "link", which are the same here; or "terms", for a frame of what
                each term adds to the average prediction, which is in its `attrs["constant"]`.
            offset: The new rows' offset, if the fit was given one as a vector.
            weights: The new rows' weights, for prediction intervals from a weighted fit.
            terms: With type="terms", the names or positions of those wanted.
        """
        kind = choice("interval", interval, ("none", "confidence", "prediction"))
        if choice("type", type, ("response", "link", "terms")) == "terms":
            if kind != "none":
                raise TypeError('type="terms" has no intervals. Pass se_fit=True for its errors.')
            return prediction.predict_terms(self, newdata, terms, flag("se_fit", se_fit))
        prediction.refuse_terms(terms)
        return prediction.predict_linear(
            self, newdata, offset, flag("se_fit", se_fit), kind, level, weights
        )

    def summary(self) -> summaries.LmSummary:
        """The table of coefficients, the residual standard error, R² and the F test."""
        return summaries.LmSummary.of(self)

    def confint(self, parm: Any = None, level: float = 0.95, vcov: Any = None) -> pd.DataFrame:
        """t intervals for the coefficients `parm` (names or positions; by default, all).

        `vcov` is another covariance matrix, or a function of the fit such as `vcovHC`.
        """
        return intervals.wald_intervals(self, parm, level, vcov, self.df_residual)

    def anova(self, *others: Regression, test: Any = "F") -> AnovaTable:
        """Test the terms in order, or compare nested fits. `test` is "F", "Chisq" or False."""
        return analyse(self, others, test, is_lm=True)


@dataclass(frozen=True, repr=False, eq=False)
class GlmFit(Diagnosable):
    """A generalised linear model."""

    default_residuals = "deviance"

    @property
    def call_text(self) -> str:
        return f"glm(formula = {self.formula}, family = {self.family})"

    @property
    def aic(self) -> float:
        return self.AIC()

    @property
    def iter(self) -> int:
        """The iterations that it took for the deviance to settle to within `epsilon`."""
        return self.solution.iterations

    @property
    def converged(self) -> bool:
        return self.solution.converged

    @property
    def notes(self) -> str:
        """Lines for printouts: which class is the success, and what went wrong."""
        lines = [] if self.classes is None else [self.classes.success_note()]
        if self.solution.separated:
            lines.append("There is perfect separation: some estimates are not finite.")
        elif not self.converged:
            lines.append("The fit did not converge.")
        return "\n".join(lines)

    def predict(  # type: ignore[override]  # The arguments are R's.
        self,
        newdata: Any = None,
        type: str = "link",
        *,
        se_fit: bool = False,
        offset: Any = None,
        terms: Any = None,
    ) -> Any:
        """Predictions, as an array.

        Args:
            newdata: The rows to predict. By default, the fitted rows.
            type: "link" for the linear predictor, or "response" for the mean. With two classes that
                is the second's probability; "prob" gives a frame of both, and "class" the likelier.
                "terms" gives a frame of what each term adds to the average link.
            se_fit: Give an object with `fit`, `se_fit` and `residual_scale`.
            offset: The new rows' offset, if the fit was given one as a vector.
            terms: With type="terms", the names or positions of those wanted.
        """
        kind = choice("type", type, ("link", "response", "terms", *CLASS_TYPES))
        if kind == "terms":
            return prediction.predict_terms(self, newdata, terms, flag("se_fit", se_fit))
        prediction.refuse_terms(terms)
        return prediction.predict_general(self, newdata, offset, flag("se_fit", se_fit), kind)

    def summary(self, dispersion: float | None = None) -> summaries.GlmSummary:
        """The table of coefficients and the deviances. `dispersion` fixes it at a known value."""
        return summaries.GlmSummary.of(self, dispersion, self.notes)

    def confint(self, parm: Any = None, level: float = 0.95, vcov: Any = None) -> pd.DataFrame:
        """Profile-likelihood intervals for the coefficients `parm` (names or positions).

        With `vcov`, a covariance matrix or a function such as `vcovHC`, they are normal intervals.
        """
        if vcov is not None:
            return intervals.wald_intervals(self, parm, level, vcov, np.inf)
        return intervals.profile_intervals(self, parm, level)

    def anova(self, *others: Regression, test: Any = None) -> AnovaTable:
        """Test the terms in order, or compare nested fits.

        Args:
            *others: More fits to the same rows.
            test: "Chisq" (or "LRT"), "F", or False for none. By default, "F" if the dispersion is
                estimated and "Chisq" otherwise.
        """
        return analyse(self, others, test, is_lm=False)

    def _sections(self) -> Iterator[Section]:
        yield f"Call:  {self.call_text}"
        yield self._coefficient_lines()
        lines = [
            f"Degrees of Freedom: {self.df_null} Total (i.e. Null);  {self.df_residual} Residual",
            dropped_note(self.dropped),
            f"Null Deviance:     {brief(self.null_deviance)}",
            f"Residual Deviance: {brief(self.deviance)}    AIC: {brief(self.aic)}",
            self.notes,
        ]
        yield "\n".join(filter(None, lines))
