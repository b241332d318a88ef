"""A cross-validated path: its error curve and the two segments that it selects."""

import inspect
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any, Generic, TypeVar

import numpy as np
import pandas as pd

from rstyle.base.arguments import choice
from rstyle.base.positions import NumberedSeries, numbered
from rstyle.base.results import Section
from rstyle.design.blueprint import NewData
from rstyle.fits.fit import Fit
from rstyle.models.penalised.criteria import CRITERIA
from rstyle.models.penalised.output import fit_notes
from rstyle.models.penalised.path_fit import PathFit
from rstyle.resample.curves import best_and_simplest
from rstyle.resample.folds import STRATIFIED_NOTE, Folds

Whole = TypeVar("Whole", bound=PathFit)


@dataclass(frozen=True, repr=False, eq=False)
class CrossValidatedPath(Generic[Whole], Fit):
    _fit: Whole
    _folds: Folds
    _mean: np.ndarray
    _error: np.ndarray

    @property
    def family(self) -> str:
        return self._fit.family

    @property
    def nobs(self) -> int:
        return self._fit.nobs

    def _whole_path(self, function: Callable[..., Whole]) -> Whole:
        """The fit to all the rows, with the call of `function` that would make it."""
        if self.call is None:
            return self._fit
        known = inspect.signature(function).parameters.keys() - {"verb"}
        arguments = {name: value for name, value in self.call.arguments.items() if name in known}
        return replace(self._fit, call=replace(self.call, function=function, arguments=arguments))

    def predict_coded(self, new: NewData) -> np.ndarray:
        return self._fit.predict_coded(new, self.seg_1se)

    def expected(self, newdata: Any = None) -> Any:
        """The mean response of each row, or a frame of class probabilities, at the 1se segment."""
        return replace(self._fit, call=self.call).expected(newdata, self.seg_1se)

    @property
    def lambda_(self) -> NumberedSeries:
        return self._fit.lambda_

    @property
    def foldid(self) -> np.ndarray:
        """Each row's fold, from 1."""
        return self._folds.foldid

    @property
    def cvm(self) -> NumberedSeries:
        """The mean held-out score of each segment."""
        return numbered(self._mean.copy(), "cvm")

    def _loss(self) -> np.ndarray:
        """The scores, with less being better."""
        return self._mean

    @property
    def seg_min(self) -> int:
        """The label of the best segment."""
        return best_and_simplest(self._loss(), self._error)[0] + 1

    @property
    def seg_1se(self) -> int:
        """The label of the first segment within one standard error of the best."""
        return best_and_simplest(self._loss(), self._error)[1] + 1

    @property
    def lambda_min(self) -> float:
        return float(self._fit.path.lambdas[self.seg_min - 1])

    @property
    def lambda_1se(self) -> float:
        return float(self._fit.path.lambdas[self.seg_1se - 1])

    def _select(self, select: object) -> object:
        """`select` with "min" and "1se", the default, turned into segment labels."""
        if select is None:
            return self.seg_1se
        if not isinstance(select, str):
            return select
        rule = choice("select", select, ("min", "1se", *CRITERIA, "all"))
        return {"min": self.seg_min, "1se": self.seg_1se}.get(rule, rule)

    def _closing_sections(self, label: str, columns: dict[str, np.ndarray]) -> Iterator[Section]:
        """The min and 1se rows of `columns`, after a column `label` of their segments; notes."""
        chosen = np.array([self.seg_min, self.seg_1se])
        rows = {name: column[chosen - 1] for name, column in columns.items()}
        yield pd.DataFrame({label: chosen, **rows}, ["min", "1se"])
        yield from fit_notes(self.record, self.family)
        yield STRATIFIED_NOTE if self._folds.stratified else ""
