"""dmr's table of coefficients, which can predict, as it does in R."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from scipy import sparse

from rstyle.base.arguments import checked, choice
from rstyle.base.matrices.named import NamedMatrix
from rstyle.base.matrices.storage import as_dense
from rstyle.design.blueprint import Blueprint, NewData
from rstyle.design.responses import Classes
from rstyle.models.dmr.blocks import Selection
from rstyle.models.penalised import output

LINKS_AT_A_TIME = 500_000


@dataclass(frozen=True, eq=False)
class Multinomial:
    """Class probabilities are the softmax of each class's intercept + x slopes."""

    blueprint: Blueprint
    classes: Classes
    selection: Selection

    def table(self, as_sparse: bool) -> Any:
        rows = self.blueprint.columns.insert(0, "intercept")
        intercepts, slopes = self.selection.intercepts, self.selection.slopes
        used, levels = np.arange(slopes.shape[0]), self.classes.levels
        plain = output.coefficient_table(intercepts, slopes, used, rows, levels, as_sparse)
        return (SparseDmrCoefficients if as_sparse else DmrCoefficients).of(plain, self)

    def link(self, x: Any) -> np.ndarray:
        slopes = self.selection.slopes
        is_full = slopes.nnz > 0.05 * slopes.shape[0] * slopes.shape[1]
        link = as_dense(x @ (slopes.toarray() if is_full else slopes))
        link += self.selection.intercepts
        return link

    def predict(self, new: NewData, type: str) -> Any:
        kind = choice("type", type, output.TYPES)
        rows, width = len(new.index), len(self.classes.levels)
        if kind == "class":
            x = sparse.csr_array(new.x) if sparse.issparse(new.x) else new.x
            step = max(1, LINKS_AT_A_TIME // width)
            starts = range(0, max(rows, 1), step)
            codes = [self.link(x[start : start + step]).argmax(axis=1) for start in starts]
            return self.classes.label(np.concatenate(codes), new.missing)
        output.require_prediction_room(rows, width)
        return output.one_prediction("multinomial", self.link(new.x), kind, self.classes, new)


class _Predicts:
    _model: Multinomial

    @classmethod
    def of(cls: Any, table: pd.DataFrame | NamedMatrix, model: Multinomial) -> Any:
        self = cls(table)
        self._model = model
        return self

    @checked
    def predict(self: Any, newdata: Any, type: str = "link") -> Any:
        """What the fit's `predict` gives. `type` is "link", "response", "prob" or "class"."""
        original = self._model.table(isinstance(self, NamedMatrix))
        same_labels = self.index.equals(original.index) and self.columns.equals(original.columns)
        if not same_labels or (self.values != original.values).sum():
            raise ValueError(
                "This table has been changed since coef() made it, so it cannot predict."
            )
        return self._model.predict(self._model.blueprint.replay(newdata), type)


class DmrCoefficients(_Predicts, pd.DataFrame):
    """A data frame that also predicts. Anything derived from it is a plain data frame."""

    _metadata: ClassVar[list[str]] = ["_model"]

    @property
    def _constructor(self) -> Callable[..., pd.DataFrame]:
        return pd.DataFrame


class SparseDmrCoefficients(_Predicts, NamedMatrix):
    """A NamedMatrix that also predicts."""
