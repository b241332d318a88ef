"""The result of `pls` and `pcr`."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Unpack

import numpy as np
import pandas as pd

from rstyle.base.arguments import choice, whole
from rstyle.base.errors import counted
from rstyle.base.positions import NumberedFrame, NumberedSeries, numbered
from rstyle.base.results import Section, dropped_note
from rstyle.design.blueprint import NewData
from rstyle.fits.fit import Fit
from rstyle.models.glm.fitting import lm
from rstyle.plots.canvas import panel_options
from rstyle.plots.parameters import PlotOptions
from rstyle.resample.curves import best_and_simplest
from rstyle.resample.folds import Folds
from rstyle.solvers.directions import Directions

MOST_PANELS = 6
TITLES = {"pls": "Partial least squares", "pcr": "Principal components regression"}
PREFIXES = {"pls": "z", "pcr": "PC"}


@dataclass(frozen=True, eq=False)
class Validation:
    """The held-out mean squared error at each K, and its standard error."""

    folds: Folds
    mean: np.ndarray
    error: np.ndarray


@dataclass(frozen=True, repr=False, eq=False)
class DirectionsFit(Fit):
    """A regression on a few directions of x, which are x @ `loadings` − `shift`.

    Where a method takes `K`, it is a number of directions, or after cross-validation "min" or
    "1se". By default it is the field `K`.
    """

    method: str
    _model: Directions
    _validation: Validation | None
    _scores: np.ndarray
    _y: np.ndarray

    @property
    def K(self) -> int:
        """How many directions the fit uses: all, or after cross-validation `K_min`."""
        return len(self._model.slopes) if self._validation is None else self.K_min

    @property
    def loadings(self) -> pd.DataFrame:
        """Columns × directions, in x's own units."""
        return pd.DataFrame(self._model.loadings, self.blueprint.columns, self._names(), copy=True)

    @property
    def shift(self) -> pd.Series:
        """What centres each direction."""
        return pd.Series(self._model.centres @ self._model.loadings, self._names())

    @property
    def directions(self) -> pd.DataFrame:
        """Rows × directions."""
        scores = pd.DataFrame(self._scores, self.record.index, self._names(), copy=True)
        return self.record.padded(scores)

    @property
    def y(self) -> np.ndarray:
        """The response."""
        return self.record.padded(self._y.copy())

    @property
    def fwdmod(self) -> Any:
        """The `lm` of y on the first `K` directions."""
        scores = pd.DataFrame(self._scores, self.record.index, self._names()).iloc[:, : self.K]
        return lm("y ~ .", data=scores.assign(y=self._y))

    @property
    def cvm(self) -> NumberedSeries:
        """The held-out mean squared error of each K."""
        return numbered(self._validated().mean.copy(), "cvm", "K")

    @property
    def cvs(self) -> NumberedSeries:
        """The standard error of `cvm`."""
        return numbered(self._validated().error.copy(), "cvs", "K")

    @property
    def foldid(self) -> np.ndarray:
        """Each row's fold, from 1."""
        return self._validated().folds.foldid

    @property
    def K_min(self) -> int:
        """The K of least `cvm`."""
        return best_and_simplest(self._validated().mean, self._validated().error)[0] + 1

    @property
    def K_1se(self) -> int:
        """The least K within one standard error of the best."""
        return best_and_simplest(self._validated().mean, self._validated().error)[1] + 1

    def _validated(self) -> Validation:
        if self._validation is None:
            raise AttributeError(
                f"This fit was not cross-validated. Pass cv=True to {self.method}."
            )
        return self._validation

    def _names(self) -> list[str]:
        return [f"{PREFIXES[self.method]}{k + 1}" for k in range(len(self._model.slopes))]

    def _chosen(self, K: Any, ncomp: Any = None) -> int:
        if K is not None and ncomp is not None:
            raise TypeError("ncomp is another name for K. Pass one of them.")
        K = ncomp if K is None else K
        if not isinstance(K, str):
            return self.K if K is None else whole("K", K, 1, len(self._model.slopes))
        if self._validation is None:
            raise ValueError(f"K={K!r} needs a fit with cv=True. Pass a number of directions.")
        return self.K_min if choice("K", K, ("min", "1se")) == "min" else self.K_1se

    def coef(self, K: Any = None, *, ncomp: Any = None) -> pd.Series:
        """The intercept and a slope for each column, in x's own units."""
        fit, count = self._model, self._chosen(K, ncomp)
        slopes = fit.loadings[:, :count] @ fit.slopes[:count]
        names = self.blueprint.columns.insert(0, "intercept")
        return pd.Series(np.append(fit.mean - fit.centres @ slopes, slopes), names)

    def predict(  # type: ignore[override]  # The arguments are R's.
        self, newdata: Any = None, type: str = "response", K: Any = None, *, ncomp: Any = None
    ) -> Any:
        """The predicted response, or the directions.

        Args:
            newdata: The rows to predict. By default, the fitted rows.
            type: "response", or "reduction" for a frame of the directions.
            K: How many directions to use.
            ncomp: The name that R's `pcr` has for `K`.
        """
        kind, count = choice("type", type, ("response", "reduction")), self._chosen(K, ncomp)
        if newdata is None:
            scores, index = self._scores, self.record.index
        else:
            new = self._replay(newdata)
            scores, index = new.blank(self._model.scores(new.x)), new.index
        predicted: Any
        if kind == "response":
            predicted = self._model.predictions(scores)[:, count - 1].copy()
        else:
            predicted = pd.DataFrame(scores[:, :count], index, self._names()[:count], copy=True)
        return self.record.padded(predicted) if newdata is None else predicted

    def predict_coded(self, new: NewData) -> np.ndarray:
        return self._model.predictions(self._model.scores(new.x))[:, self.K - 1].copy()

    def fitted(self) -> pd.DataFrame:
        """As in R, a column for each k from 1: the fitted values from the first k directions."""
        return self._by_count(self._model.predictions(self._scores))

    def residuals(self) -> pd.DataFrame:
        """The response less each column of `fitted`."""
        return self._by_count(self._y[:, None] - self._model.predictions(self._scores))

    def _by_count(self, values: np.ndarray) -> pd.DataFrame:
        counts = pd.Index(np.arange(1, values.shape[1] + 1), name="K")
        return self.record.padded(pd.DataFrame(values, self.record.index, counts))

    @cached_property
    def _r_squared(self) -> np.ndarray:
        explained = np.cumsum(np.square(self._scores * self._model.slopes).sum(axis=0))
        total = np.square(self._y - self._model.mean).sum()
        return explained / (total or np.nan)

    def summary(self) -> NumberedFrame:
        """A row for each K, with r2, and after cross-validation cvm and cvs."""
        columns = {"r2": numbered(self._r_squared.copy(), label="K")}
        if self._validation is not None:
            columns |= {"cvm": self.cvm, "cvs": self.cvs}
        return NumberedFrame(columns)

    def plot(self, K: Any = None, **options: Unpack[PlotOptions]) -> Any:
        """Fitted values by the response, a panel for each K; or the cross-validation curve.

        Args:
            K: One or more numbers of directions. By default the first 6, or the curve if any.
            **options: R's common plotting arguments.
        """
        from rstyle.plots.text import choice_of_k, fitted_by_response

        if K is None and self._validation is not None:
            marks = [self.K_min, self.K_1se]
            return choice_of_k(
                self.cvm, self._validation.error, marks, "mean squared error", options
            )
        given = range(1, min(self.K, MOST_PANELS) + 1) if K is None else np.ravel(K).tolist()
        counts, shares = list(map(self._chosen, given)), self.summary()["r2"]
        fitted = self._model.predictions(self._scores)
        axes = [
            fitted_by_response(
                self._y, fitted[:, k - 1], f"K = {k}, corr {shares[k] ** 0.5:.2f}", own
            )
            for k, own in zip(counts, panel_options(len(counts), options), strict=True)
        ]
        return axes[0] if len(axes) == 1 else np.array(axes)

    def _sections(self) -> Iterator[Section]:
        yield (
            f"{TITLES[self.method]} with {counted(self.K, 'direction')} of "
            f"{counted(len(self._model.centres), 'input')}, on {self.nobs:,} rows."
        )
        yield self.summary()
        if self._validation is not None:
            yield (
                f"{self._validation.folds.count}-fold cross-validation gives K_min = {self.K_min} "
                f"and K_1se = {self.K_1se}."
            )
        yield dropped_note(self.dropped)
