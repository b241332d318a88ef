"""Rows to explain a fit on, and its predictions for them with some inputs changed."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from rstyle.base.errors import listing
from rstyle.base.matrices.named import NamedMatrix
from rstyle.base.matrices.storage import as_csc, as_dense
from rstyle.base.per_class import match_classes
from rstyle.design.blueprint import NewData
from rstyle.design.sources import as_value
from rstyle.fits.fit import Fit
from rstyle.fits.fitted_data import refuse_vector_offset


def require_supervised(fit: Any) -> None:
    if not isinstance(fit, Fit):
        raise TypeError(
            f"x is a {type(fit).__name__}, but it must be a fitted model. For nearest neighbours, "
            "fit knn3."
        )
    if fit.blueprint.empty_response is None or type(fit).predict_coded is Fit.predict_coded:
        raise TypeError(f"x is a {type(fit).__name__}, which predicts no response to explain.")


def class_position(name: str, label: Any, fit: Fit) -> int:
    """Where the class `label` is among those that the fit saw."""
    if fit.classes is None:
        raise ValueError(
            f"{name} is for classification, but the response is numeric. "
            "If its values are classes, write factor(...) around it."
        )
    if (position := match_classes([label], fit.classes.seen)[0]) < 0:
        raise ValueError(
            f"{name} must be one of the classes {listing(fit.classes.seen)}, not {label!r}."
        )
    return int(position)


def replayed(fit: Fit, data: Any, name: str) -> NewData:
    """`data`, or by default the fitted rows, as the fit reads them."""
    if fit.call is not None:
        refuse_vector_offset(fit.call, "Changed rows")
    return fit.blueprint.replay(fit.fitted_inputs() if data is None else data, name)


@dataclass(frozen=True, eq=False)
class Inputs:
    """Some rows, by the names of what can be changed in them."""

    fit: Fit
    names: list[str]
    size: int

    def column(self, at: int) -> Any:
        """An input's values: a Series, or a NamedMatrix if it is a matrix in the formula."""
        raise NotImplementedError

    def _with(self, changes: Mapping[int, Any]) -> NewData:
        raise NotImplementedError

    def predict(self, changes: Mapping[int, Any]) -> np.ndarray:
        """Means, or rows × the classes seen, with the inputs at these positions replaced."""
        new = self._with(changes)
        values = new.blank(self.fit.predict_coded(new))
        if np.isnan(values).any():
            changed = listing([self.names[at] for at in changes]) or "nothing"
            raise ValueError(
                f"With {changed} changed, some rows have no prediction. A term such as "
                "log(a - b) may be undefined there: make it a column of the data."
            )
        if self.fit.classes is None:
            return values.reshape(self.size)
        return np.column_stack([1 - values, values]) if values.ndim == 1 else values


@dataclass(frozen=True, eq=False)
class OwnColumns(Inputs):
    """The user's columns, from which every term is built anew."""

    frame: pd.DataFrame
    matrices: dict[str, NamedMatrix]

    def column(self, at: int) -> Any:
        name = self.names[at]
        return self.matrices[name] if name in self.matrices else self.frame[name]

    def _with(self, changes: Mapping[int, Any]) -> NewData:
        data: Any = self.frame.copy(deep=False)
        if self.matrices:
            data = dict(data.items()) | self.matrices
        for at, values in changes.items():
            data[self.names[at]] = values
        return self.fit.blueprint.replay(data)


@dataclass(frozen=True, eq=False)
class CodedColumns(Inputs):
    """The columns of the model's matrix, which after a fit to a matrix are the user's."""

    new: NewData

    def column(self, at: int) -> Any:
        return pd.Series(as_dense(self.new.x[:, [at]])[:, 0])

    def _with(self, changes: Mapping[int, Any]) -> NewData:
        x: Any = self.new.x.copy()
        for at, values in changes.items():
            column = np.asarray(values, dtype=float)[:, None]
            if sparse.issparse(x):
                x = as_csc(sparse.hstack([x[:, :at], sparse.csc_array(column), x[:, at + 1 :]]))
            else:
                x[:, [at]] = column
        return replace(self.new, x=x)


def inputs_of(fit: Fit, new: NewData, rows: np.ndarray, coded: bool = False) -> Inputs:
    """These rows of `new`: as the user's columns, unless `coded` or they came as a matrix."""
    blueprint, table = fit.blueprint, new.table
    if coded or blueprint.terms is None or table is None:
        offset = None if new.offset is None else new.offset[rows]
        kept = NewData(new.x[rows], new.index[rows], new.missing[rows], offset)
        return CodedColumns(fit, blueprint.column_names, len(rows), kept)
    frame = pd.DataFrame(index=range(len(rows))) if table.rows is None else table.frame.iloc[rows]
    frame, names = frame.reset_index(drop=True).rename(columns=str), blueprint.inputs
    matrices = {
        name: shuffled(as_value(name, table[name]), rows)
        for name in names
        if name in table.matrices
    }
    # What naref split into a value and a flag is one input again.
    for name in () if matrices else blueprint.fills:
        value, is_missing = parts = f"{name}.x", f"{name}.miss"
        if value in frame and is_missing in frame:
            frame[name] = frame[value].mask(frame[is_missing] == 1)
            frame = frame.drop(columns=list(parts))
            names = list(dict.fromkeys(name if each in parts else each for each in names))
    return OwnColumns(fit, names, len(rows), frame, matrices)


def shuffled(column: Any, rows: np.ndarray) -> Any:
    """These rows of an input, without the labels that would put them back in order."""
    if isinstance(column, NamedMatrix):
        return NamedMatrix(column.values[rows], column.columns)
    return column.iloc[rows].reset_index(drop=True)
