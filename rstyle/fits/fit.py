"""`Fit`: the questions that every fitted model answers, so that tools never ask which it is."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from rstyle.base.arguments import choice
from rstyle.base.probabilities import Probabilities
from rstyle.base.results import Result
from rstyle.design.blueprint import Blueprint, NewData
from rstyle.design.responses import Classes
from rstyle.design.updating import updated
from rstyle.fits import fitted_data
from rstyle.fits.call import Call
from rstyle.fits.copies import CopiesFields
from rstyle.fits.record import Record

CLASS_TYPES = ("class", "prob")


@dataclass(frozen=True, repr=False, eq=False)
class Fit(CopiesFields, Result):
    """A subclass adds its own state as fields, `predict_coded` and `_sections`."""

    record: Record
    # Set by `@model`. A fit that is a part of another, such as one class of a dmr, has none.
    call: Call | None = field(default=None, kw_only=True)

    def predict_coded(self, new: NewData) -> np.ndarray:
        """The one numeric method, at the fit's default settings. The caller may write to it.

        It gives a mean for each row, or a column of probabilities for each class that was seen.
        With two classes, a vector is the probability of the second.
        """
        raise NotImplementedError

    @property
    def blueprint(self) -> Blueprint:
        return self.record.blueprint

    @property
    def classes(self) -> Classes | None:
        """None unless the model is a classifier."""
        return self.record.classes

    @property
    def nobs(self) -> int:
        """How many rows the fit used."""
        return len(self.record.index)

    @property
    def dropped(self) -> int:
        """How many rows were left out for missing values."""
        return self.record.dropped

    @property
    def formula(self) -> str:
        """The formula as it was written, or one that stands for x and y."""
        left = "" if self.blueprint.empty_response is None else f"{self.record.y_name} "
        return self.blueprint.formula or f"{left}~ x"

    def predict(self, newdata: Any = None, type: str | None = None) -> Any:
        """Predictions, one for each row.

        Args:
            newdata: The rows to predict. By default, the fitted rows.
            type: For a classifier, "class" (the default) or "prob". Otherwise "response".
        """
        kinds = ("response",) if self.classes is None else CLASS_TYPES
        return self._predict_as(newdata, kinds[0] if type is None else choice("type", type, kinds))

    def expected(self, newdata: Any = None) -> Any:
        """The mean response of each row, or for a classifier a frame of class probabilities."""
        return self._predict_as(newdata, "response" if self.classes is None else "prob")

    def observed(self, newdata: Any = None) -> Any:
        """The response, as the fit would read it from `newdata`. By default, of the fitted rows."""
        if newdata is None:
            return fitted_data.response(self.record, self.required_call("observed()"))
        return self.blueprint.response_in(newdata, self.record.y_name)

    def model_frame(self) -> pd.DataFrame:
        """The response and each variable of the formula, in the rows that the fit used."""
        return fitted_data.model_frame(self.record, self.required_call("model_frame()"))

    def fitted_inputs(self) -> Any:
        """The rows that the fit used, as they would be passed to `predict`."""
        return fitted_data.inputs(self.record, self.required_call("Reading the fitted rows"))

    def update(self, formula: str | None = None, **changes: Any) -> Any:
        """Fit again with a changed formula or arguments; see `update`."""
        call = self.required_call("update()")
        if not isinstance(formula, str | None):
            raise TypeError('formula must be text, such as ". ~ . - x". Pass new rows as data=.')
        if formula is None:
            return call.again(**changes)
        if self.blueprint.formula is None:
            names = " or ".join(f"{name}=" for name in call.inputs)
            raise TypeError(f"This fit has no formula to change. Pass {names} instead.")
        return call.again(formula=updated(self.blueprint.full_formula, formula), **changes)

    def required_call(self, purpose: str) -> Call:
        if self.call is None:
            raise TypeError(
                f"{purpose} needs the call that made the fit, and this one is a part of another "
                "fit. Use that one."
            )
        return self.call

    def _predict_as(self, newdata: Any, kind: str) -> Any:
        new = self._replay(newdata)
        predicted = self._label(self.predict_coded(new), new, kind)
        return self.record.padded(predicted) if newdata is None else predicted

    def _replay(self, newdata: Any) -> NewData:
        return self.blueprint.replay(self.fitted_inputs() if newdata is None else newdata)

    def _label(self, values: np.ndarray, new: NewData, kind: str) -> Any:
        """`values`, as `predict_coded` gives them, as a "response", "prob" or "class"."""
        return labelled(new.blank(values), self.classes, new.index, kind)


def labelled(values: np.ndarray, classes: Classes | None, index: pd.Index, kind: str) -> Any:
    """Means or probabilities, with NaN in the rows that have none, as `kind` asks for them."""
    if classes is None:
        if kind in CLASS_TYPES:
            raise ValueError(
                f'type="{kind}" is for classifiers. Fit the model to a factor, or with '
                'family="binomial" or "multinomial".'
            )
        return values
    if values.ndim == 1:
        if kind == "response":
            return Probabilities.of(values, classes.seen[1], classes.seen[0])
        values = np.column_stack([1 - values, values])
    if kind == "class":
        return classes.label(values.argmax(axis=1), np.isnan(values[:, 0]))
    return classes.table(values, index)
