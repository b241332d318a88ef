"""Whether probabilities come true as often as they say, and correcting those that do not."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np
import pandas as pd

from rstyle.assess import inputs
from rstyle.assess.curve_sets import one_or_several
from rstyle.assess.rates import exact_interval, share
from rstyle.assess.scores import mean_surprise
from rstyle.base.arguments import checked, choice, flag, number, whole
from rstyle.base.errors import warn
from rstyle.base.factors import cut
from rstyle.base.results import Result, Section
from rstyle.base.text import level_text
from rstyle.base.vectors import as_numbers
from rstyle.plots import assessment
from rstyle.plots.canvas import PlotOptions
from rstyle.stats.ranking import in_parts

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MAX_BINS = 10_000
# Up to this many, comparing with every edge is quicker than a binary search.
FEW_BINS = 50


@dataclass(frozen=True, repr=False, eq=False)
class Calibration(Result):
    """`table` has a row per bin: n, events, predicted and observed rates, and an interval."""

    table: pd.DataFrame
    positive: Any
    brier: float
    log_loss: float
    conf_level: float

    @property
    def ece(self) -> float:
        """The expected calibration error: the mean gap between the two rates, over the rows."""
        gaps = (self.table.observed - self.table.predicted).abs()
        return float((gaps * self.table.n).sum() / self.table.n.sum())

    def plot(self, label: Any = None, **options: Unpack[PlotOptions]) -> "Axes":
        """Observed against predicted rates, with intervals. Good ones lie on the diagonal."""
        return assessment.reliability(self.table[self.table.n > 0], label, options)

    def _headline(self) -> pd.Series:
        return pd.Series({"brier": self.brier, "log_loss": self.log_loss, "ece": self.ece})

    def _sections(self) -> Iterator[Section]:
        yield (
            f"Calibration. Positive class: {level_text(self.positive)}. "
            f"Exact {100 * self.conf_level:g}% intervals for the observed rate."
        )
        yield self.table.round(4)
        yield (
            f"Brier score {self.brier:.4f}, log loss {self.log_loss:.4f}, "
            f"expected calibration error {self.ece:.4f}"
        )


@checked
def calibration(
    p: Any,
    y: Any,
    bins: Any = 10,
    type: str = "uniform",
    positive: Any = None,
    conf_level: float = 0.95,
) -> Any:
    """How often the positive class occurs among rows with similar predicted probabilities.

    Args:
        p: Probabilities of the positive class. A dict of them gives a result per model, and a
            table of 3 or more classes a result per class.
        y: The true classes.
        bins: How many bins, or their edges. By default [0, 0.1], (0.1, 0.2], and so on.
        type: "uniform" bins have equal widths, and "quantile" bins about equal counts.
        positive: The class that `p` is for, against all the rest. By default the second level.
        conf_level: For each bin's interval.

    Example:
        >>> from rstyle import *
        >>> calibration([0.1, 0.2, 0.7, 0.9], [0, 1, 1, 1], bins=2).table.observed.tolist()
        [0.5, 1.0]
    """
    by_quantile = choice("type", type, ("uniform", "quantile")) == "quantile"
    conf_level = number("conf_level", conf_level, 0, 1, strict=True)

    def build(pair: inputs.Binary) -> Calibration:
        table = _binned(pair, _edges(pair.scores, bins, by_quantile), conf_level)
        totals = np.zeros(2)
        for scores, outcome in zip(in_parts(pair.scores), in_parts(pair.outcome), strict=True):
            chances = np.abs(scores - ~outcome)  # p for a case, and 1 − p for a control.
            totals += np.sum((1 - chances) ** 2), mean_surprise(chances) * len(chances)
        brier, log_loss = (totals / len(pair.scores)).tolist()
        return Calibration(table, pair.positive, brier, log_loss, conf_level)

    return one_or_several(build, "Calibration", p, y, positive, probabilities=True)


def _edges(p: np.ndarray, bins: Any, by_quantile: bool) -> np.ndarray:
    if np.ndim(bins) == 0:
        count = whole("bins", bins, 1, MAX_BINS)
        steps = np.arange(count + 1) / count  # Unlike linspace, this gives 0.3 exactly.
        edges = np.unique(np.quantile(p, steps)) if by_quantile else steps
        return edges if len(edges) > 1 else np.array([0.0, 1.0])
    edges = as_numbers("bins", bins)
    if by_quantile:
        raise ValueError('With type="quantile", bins must be a count.')
    if not (2 <= len(edges) <= MAX_BINS + 1 and np.all(np.diff(edges) > 0)):
        raise ValueError(f"bins must be a count, or up to {MAX_BINS:,} edges in rising order.")
    if p.min() < edges[0] or p.max() > edges[-1]:
        raise ValueError(f"bins must cover p, which runs from {p.min():.4g} to {p.max():.4g}.")
    return edges


def _bin_codes(p: np.ndarray, inner_edges: np.ndarray) -> np.ndarray:
    if len(inner_edges) > FEW_BINS:
        return np.searchsorted(inner_edges, p)
    codes = np.zeros(len(p), dtype=np.int8)
    for edge in inner_edges:
        codes += p > edge
    return codes.astype(np.intp)


def _binned(pair: inputs.Binary, edges: np.ndarray, conf_level: float) -> pd.DataFrame:
    labels = cut(edges, edges, include_lowest=True).categories
    codes = _bin_codes(pair.scores, edges[1:-1])
    n = np.bincount(codes, minlength=len(labels))
    events = np.bincount(np.compress(pair.outcome, codes), minlength=len(labels))
    totals = np.bincount(codes, pair.scores, len(labels))
    lower, upper = exact_interval(events, n, conf_level)
    columns = {
        "n": n,
        "events": events,
        "predicted": share(totals, n),
        "observed": share(events, n),
        "lower": lower,
        "upper": upper,
    }
    return pd.DataFrame(columns, labels.rename("bin"))


@dataclass(frozen=True, repr=False, eq=False)
class Recalibration(Result):
    """A logistic regression of the class on one score."""

    intercept: float
    slope: float
    positive: Any
    logit: bool
    # The least and greatest score that it was fitted to.
    range: tuple[float, float]

    def coef(self) -> pd.Series:
        return pd.Series({"intercept": self.intercept, "slope": self.slope})

    @checked
    def predict(self, newdata: Any, type: str = "response") -> np.ndarray:
        """Corrected probabilities (or with type="link", log odds) for new scores."""
        from scipy.special import expit

        scores = inputs.read_scores("newdata", newdata, allow_missing=True)
        if isinstance(scores, pd.DataFrame):
            if inputs.is_positional(scores, [self.positive]):
                raise ValueError("newdata has unnamed columns. Pass the positive class's alone.")
            scores = scores.iloc[:, inputs.find_positive(self.positive, scores.columns)]
        x = _log_odds("newdata", scores) if self.logit else scores.to_numpy()
        link = self.intercept + self.slope * x
        return link if choice("type", type, ("response", "link")) == "link" else expit(link)

    def plot(self, **options: Unpack[PlotOptions]) -> "Axes":
        """The corrected probability against the score."""
        scores = np.linspace(*self.range, 200)
        return assessment.correction(scores, self.predict(scores), options)

    def _sections(self) -> Iterator[Section]:
        score = "the log odds of the prediction" if self.logit else "the prediction"
        yield f"Logistic regression on {score}. Positive class: {level_text(self.positive)}"
        yield self.coef()


def _log_odds(name: str, scores: pd.Series) -> np.ndarray:
    p = inputs.as_probabilities(name, scores).to_numpy()
    if np.any((p == 0) | (p == 1)):
        raise ValueError(
            f"{name} has probabilities of exactly 0 or 1, whose log odds are infinite. "
            "Use logit=False, or clip them."
        )
    return np.log(p) - np.log1p(-p)


@checked
def recalibrate(p: Any, y: Any, positive: Any = None, logit: bool = False) -> Recalibration:
    """Learn to turn scores into honest probabilities, by logistic regression on the score.

    Fit it on rows that the model did not see, then `predict` with it on new scores.

    Args:
        p: Probabilities or any other scores for the positive class.
        y: The true classes.
        positive: The class that `p` is for, against all the rest. By default the second level.
        logit: Regress on the log odds of `p`. Intercept 0 and slope 1 then mean no correction.

    Example:
        >>> from rstyle import *
        >>> fix = recalibrate([0.1] * 4 + [0.9] * 4, [0, 0, 0, 1, 0, 1, 1, 1])
        >>> predict(fix, [0.1, 0.9]).round(4)
        array([0.25, 0.75])
    """
    from rstyle.solvers.path import GamlrSettings, gamlr_path

    logit = flag("logit", logit)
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
    return Recalibration(intercept, slope, pair.positive, logit, span)
