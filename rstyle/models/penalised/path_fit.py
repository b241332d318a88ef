"""What a gamlr and a glmnet fit share: a model per segment, their criteria and predictions."""

import math
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from rstyle.base.arguments import choice, whole
from rstyle.base.errors import counted
from rstyle.base.positions import NumberedSeries, numbered
from rstyle.design.blueprint import NewData
from rstyle.fits.fit import Fit
from rstyle.models.penalised import output
from rstyle.models.penalised.criteria import (
    CRITERIA,
    criterion,
    information,
    log_likelihood,
    segment_labels,
)
from rstyle.models.penalised.output import Chosen
from rstyle.solvers.path import Path
from rstyle.solvers.path.result import Sample


@dataclass(frozen=True, repr=False, eq=False)
class PathFit(Fit):
    """A fit with one model per segment. Segments are labelled from 1."""

    family: str
    path: Path
    _sample: Sample
    # The argument that is added to the link: one number for any row, or the fitted rows' total.
    _offset: float | np.ndarray
    # What `predict` calls that argument.
    OFFSET_NAME: ClassVar[str]

    @property
    def nobs(self) -> int:
        return self.path.nobs

    @property
    def lambda_(self) -> NumberedSeries:
        return numbered(self.path.lambdas.copy(), "lambda")

    @property
    def deviance(self) -> NumberedSeries:
        return numbered(self.path.deviance.copy(), "deviance")

    @property
    def df(self) -> NumberedSeries:
        return numbered(self.path.df.copy(), "df")

    def size_in_words(self) -> str:
        sizes = counted(self.path.ncol, "input"), counted(len(self.path.lambdas), "segment")
        return f"{sizes[0]} and {sizes[1]}, on {counted(self.nobs, 'row')}"

    def _parameters(self) -> np.ndarray:
        """The degrees of freedom that the criteria charge for."""
        return self.path.df

    def _information(self, k: float, corrected: bool) -> np.ndarray:
        loglik = log_likelihood(self.family, self.path.deviance, self._sample)
        return information(loglik, self._parameters(), self._sample.rows, k, corrected)

    def logLik(self) -> NumberedSeries:
        """The log likelihood of each segment, up to a constant."""
        return numbered(log_likelihood(self.family, self.path.deviance, self._sample), "logLik")

    def AIC(self, k: float = 2) -> NumberedSeries:
        """−2 logLik + k df, for each segment."""
        return numbered(self._information(k, False), "AIC")

    def AICc(self, k: float = 2) -> NumberedSeries:
        """−2 logLik + k df n / (n − df − 1), for each segment."""
        return numbered(self._information(k, True), "AICc")

    def BIC(self) -> NumberedSeries:
        """−2 logLik + df log n, for each segment."""
        return numbered(self._information(math.log(self._sample.rows), False), "BIC")

    def _segments(self, select: Any, k: float = 2, corrected: bool = True) -> int | np.ndarray:
        """The position, or positions, of what `select` names."""
        count = len(self.path.lambdas)
        if isinstance(select, str):
            if select in ("min", "1se"):
                raise ValueError(f"select={select!r} needs a cross-validated fit.")
            select = choice("select", select, (*CRITERIA, "all"))
        if select is None or (isinstance(select, str) and select != "all"):
            rule = criterion(select, k, corrected, self._sample.rows)
            return int(np.argmin(self._information(*rule)))
        if np.ndim(select) == 1 and len(select):
            return np.array([whole("select", label, 1, count) - 1 for label in select])
        label = 0 if isinstance(select, str) else whole("select", select, 0, count)
        return label - 1 if label else np.arange(count)

    def _choose(self, select: Any, k: float = 2, corrected: bool = True) -> Chosen:
        segments = self._segments(select, k, corrected)
        return Chosen(self.path, segments, segment_labels(np.atleast_1d(segments)))

    def _default_select(self) -> Any:
        """The `select` of the one model that stands for the fit."""
        return None

    def predict_coded(self, new: NewData, select: Any = None) -> np.ndarray:
        chosen = self._choose(self._default_select() if select is None else select)
        return output.inverse_link(self.family, self._link(chosen, new, self._new_offset(new)))

    def expected(self, newdata: Any = None, select: Any = None) -> Any:
        """The mean response of each row, or for a classifier a frame of class probabilities."""
        chosen = self._choose(self._default_select() if select is None else select)
        return self._predict(chosen, newdata, "response" if self.classes is None else "prob")

    def _new_offset(self, new: NewData, given: Any = None) -> np.ndarray | None:
        if given is None and isinstance(self._offset, float):
            return new.total_offset(self.OFFSET_NAME, self._offset or None, required=False)
        return new.total_offset(self.OFFSET_NAME, given, required=True)

    def _fitted_offset(self, fitted: NewData) -> np.ndarray | None:
        return self._offset if isinstance(self._offset, np.ndarray) else self._new_offset(fitted)

    def _link(self, chosen: Chosen, new: NewData, offset: np.ndarray | None) -> np.ndarray:
        output.require_prediction_room(len(new.index), chosen.path.intercepts[chosen.segments].size)
        link = chosen.path.link(new.x, segments=chosen.segments)
        output.add_offset(link, offset)
        return link

    def _predict(self, chosen: Chosen, newdata: Any, kind: str, given_offset: Any = None) -> Any:
        new = self._replay(newdata)
        is_fitted = newdata is None and given_offset is None
        offset = self._fitted_offset(new) if is_fitted else self._new_offset(new, given_offset)
        link = self._link(chosen, new, offset)
        if isinstance(chosen.segments, int):
            predicted = output.one_prediction(self.family, link, kind, self.classes, new)
        else:
            predicted = output.several_predictions(
                self.family, link, kind, self.classes, new, chosen
            )
        return self.record.padded(predicted) if newdata is None else predicted


def kept_offset(given: Any, total: np.ndarray | None) -> float | np.ndarray:
    """What a fit keeps of its offset argument. `total` includes the formula's offset() terms."""
    if total is None:
        return 0.0
    return float(given or 0) if np.ndim(given) == 0 and not isinstance(given, str) else total.copy()
