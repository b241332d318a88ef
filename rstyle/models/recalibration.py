"""Correcting probabilities that do not come true as often as they say."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Unpack

import numpy as np
import pandas as pd
from scipy.special import expit

from rstyle.assess import inputs
from rstyle.assess.rows import Assessment, usable_rows
from rstyle.base.arguments import checked, choice, flag
from rstyle.base.errors import warn
from rstyle.base.probabilities import Probabilities
from rstyle.base.results import Section, dropped_note
from rstyle.base.text import level_text
from rstyle.plots import assessment
from rstyle.plots.parameters import Axes, PlotOptions
from rstyle.solvers.path import GamlrSettings, gamlr_path


@dataclass(frozen=True, repr=False, eq=False)
class Recalibration(Assessment):
    """A logistic regression of the class on one score."""

    intercept: float
    slope: float
    positive: Any
    negative: Any
    logit: bool
    # The least and greatest score that it was fitted to.
    range: tuple[float, float]

    def coef(self) -> pd.Series:
        return pd.Series({"intercept": self.intercept, "slope": self.slope})

    def predict(self, newdata: Any, type: str = "response") -> np.ndarray:
        """Corrected probabilities (or with type="link", log odds) for new scores."""
        scores = inputs.read_scores("newdata", newdata, allow_missing=True)
        if isinstance(scores, pd.DataFrame):
            if inputs.is_positional(scores, [self.positive]):
                raise ValueError("newdata has unnamed columns. Pass the positive class's alone.")
            scores = scores.iloc[:, inputs.find_positive(self.positive, scores.columns)]
        else:
            inputs.named_class(scores, [self.negative, self.positive], self.positive)
        x = _log_odds("newdata", scores) if self.logit else scores.to_numpy()
        link = self.intercept + self.slope * x
        if choice("type", type, ("response", "link")) == "link":
            return link
        return Probabilities.of(expit(link), self.positive, self.negative)

    def plot(self, **options: Unpack[PlotOptions]) -> Axes:
        """The corrected probability against the score."""
        scores = np.linspace(*self.range, 200)
        return assessment.correction(scores, self.predict(scores), options)

    def _sections(self) -> Iterator[Section]:
        score = "the log odds of the prediction" if self.logit else "the prediction"
        yield f"Logistic regression on {score}. Positive class: {level_text(self.positive)}"
        yield self.coef()
        yield dropped_note(self.dropped)


def _log_odds(name: str, scores: pd.Series) -> np.ndarray:
    p = inputs.as_probabilities(name, scores).to_numpy()
    if np.any((p == 0) | (p == 1)):
        raise ValueError(
            f"{name} has probabilities of exactly 0 or 1, whose log odds are infinite. "
            "Use logit=False, or clip them."
        )
    return np.log(p) - np.log1p(-p)


@checked
def recalibrate(
    p: Any, y: Any, positive: Any = None, logit: bool = False, *, na_rm: bool = False
) -> Recalibration:
    """Learn to turn scores into honest probabilities, by logistic regression on the score.

    Fit it on rows that the model did not see, then `predict` with it on new scores.

    Args:
        p: Probabilities or any other scores for the positive class.
        y: The true classes.
        positive: The class that `p` is for, against all the rest. By default the second level.
        logit: Regress on the log odds of `p`. Intercept 0 and slope 1 then mean no correction.
        na_rm: Leave out the rows that have a missing value. Otherwise they are an error.

    Example:
        >>> from rstyle import *
        >>> fix = recalibrate([0.1] * 4 + [0.9] * 4, [0, 0, 0, 1, 0, 1, 1, 1])
        >>> predict(fix, [0.1, 0.9]).round(4)
        array([0.25, 0.75])
    """
    logit = flag("logit", logit)
    (p, y), dropped = usable_rows({"p": p, "y": y}, na_rm)
    pair = inputs.read_binary(p, y, positive, probabilities=logit)
    x = _log_odds("p", pd.Series(pair.scores)) if logit else pair.scores
    cases, controls = x[pair.outcome], x[~pair.outcome]
    if not (len(cases) and len(controls)):
        raise ValueError("y has only one class. Recalibration needs both.")
    if np.ptp(x) and (cases.min() >= controls.max() or cases.max() <= controls.min()):
        warn("The scores separate the classes, so the slope is arbitrarily steep. Use more rows.")
    settings = GamlrSettings(family="binomial", lambda_start=0.0, tol=1e-14)
    path = gamlr_path(x[:, None], pair.outcome.astype(float), settings)
    intercept, slope = float(path.intercepts[0]), float(path.coefficients(0)[0])
    span = (float(pair.scores.min()), float(pair.scores.max()))
    return Recalibration(
        intercept, slope, pair.positive, pair.negative, logit, span, dropped_rows=dropped
    )
