"""How much each row matters to a regression, and the plots of that."""

from dataclasses import dataclass
from typing import Any, Unpack

import numpy as np
import pandas as pd

from rstyle.base.arguments import choice
from rstyle.models.glm.regression import Regression
from rstyle.plots.parameters import Axes, PlotOptions


@dataclass(frozen=True, repr=False, eq=False)
class Diagnosable(Regression):
    """A regression whose rows' influence can be measured."""

    def rstandard(self, type: str = "deviance") -> np.ndarray:
        """The "deviance" or "pearson" residuals over their standard errors.

        They are missing where the model could not but fit the row exactly. A linear model also has
        "predictive", the errors of leaving each row out.
        """
        linear = ("sd.1", "predictive") if self.family.is_linear else ()
        kind, leverage = choice("type", type, ("deviance", "pearson", *linear)), self.leverages()
        if kind == "predictive":
            room = np.where(leverage < 1, 1 - leverage, np.nan)
            return self.record.padded(self.row_residuals("pearson") / room)
        kind = "pearson" if kind == "sd.1" else kind
        return self.record.padded(self._standardized(kind, leverage))

    def cooks_distance(self) -> np.ndarray:
        """How far leaving out each row would move the fit."""
        return self.record.padded(self._cooks_distances(self.leverages()))

    def rstudent(self) -> np.ndarray:
        """The residuals over their standard errors, with each row left out of its own."""
        leverage, deviances = self.leverages(), self.row_residuals("deviance")
        room = np.where((leverage < 1) & (not self.solution.is_perfect), 1 - leverage, np.nan)
        squares = deviances**2 + leverage * self.row_residuals("pearson") ** 2 / room
        if self.family.family not in ("binomial", "poisson"):
            left = np.maximum(self.deviance - deviances**2 / room, 0)
            with np.errstate(divide="ignore", invalid="ignore"):
                squares *= (self.df_residual - 1 if self.df_residual > 1 else np.nan) / left
        return self.record.padded(np.sign(deviances) * np.sqrt(squares))

    def _standardized(self, kind: str, leverage: np.ndarray) -> np.ndarray:
        dispersion = 0 if self.solution.is_perfect else self.dispersion
        spread = np.sqrt(dispersion * (1 - leverage))
        return self.row_residuals(kind) / np.where(spread > 0, spread, np.nan)

    def _cooks_distances(self, leverage: np.ndarray) -> np.ndarray:
        squares = self._standardized("pearson", leverage) ** 2
        with np.errstate(divide="ignore", invalid="ignore"):
            return squares * leverage / ((1 - leverage) * self.rank)

    def plot(
        self, which: Any = (1, 2, 3, 5), id_n: int = 3, **options: Unpack[PlotOptions]
    ) -> "Axes | list[Axes]":
        """R's diagnostic plots. One panel gives its axes, and several give a list.

        Args:
            which: 1 residuals against fitted values, 2 normal Q-Q, 3 scale-location, 4 Cook's
                distances, 5 residuals against leverage, 6 Cook's distances against leverage.
            id_n: How many of the most extreme rows to label.
            **options: `caption`, `labels_id`, `add_smooth`, `qqline` and R's common plotting
                arguments.
        """
        from rstyle.plots.diagnostics import diagnostic_plots

        leverage, is_glm = self.leverages(), self.default_residuals == "deviance"
        rows = {
            "fitted": self.linear_predictors,
            "residual": self.row_residuals("pearson" if is_glm else "response"),
            "standardized": self._standardized("deviance", leverage),
            "pearson": self._standardized("pearson", leverage),
            "leverage": leverage,
            "cook": self._cooks_distances(leverage),
        }
        shown = pd.DataFrame(rows, self.index).iloc[self.solution.used]
        return diagnostic_plots(shown, self.rank, is_glm, which, id_n, options)
