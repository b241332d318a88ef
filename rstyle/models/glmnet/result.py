"""A glmnet fit."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Unpack

import numpy as np
import pandas as pd

from rstyle.base.arguments import choice, flag, forwards
from rstyle.base.factors import find_levels
from rstyle.base.matrices.named import NamedMatrix
from rstyle.base.positions import NumberedFrame, NumberedSeries, numbered
from rstyle.base.printing import brief
from rstyle.base.results import Section
from rstyle.base.vectors import as_numbers
from rstyle.design.blueprint import NewData
from rstyle.design.matching import column_order
from rstyle.design.responses import Classes
from rstyle.models.glmnet.freedom import lasso_df, shrunken_df
from rstyle.models.glmnet.interpolation import interpolated
from rstyle.models.penalised import output
from rstyle.models.penalised.criteria import one_of, segment_labels
from rstyle.models.penalised.output import Chosen
from rstyle.models.penalised.path_fit import PathFit
from rstyle.plots import paths
from rstyle.plots.canvas import panel_options
from rstyle.plots.parameters import PlotOptions
from rstyle.solvers.path import GlmnetSettings, Path

# A λ copied from a printout may be this far outside the path.
ROUNDING = 1e-6
MAX_PANELS = 30


def _fitted_data(
    *, data: Any = None, weights: Any = None, offset: Any = None, subset: Any = None
) -> None:
    """The arguments with which R's `exact=True` must be given the fitted data again."""


def class_offsets(name: str, offset: Any, given: Any, classes: Classes) -> np.ndarray | None:
    """A multinomial offset, with a column for each class that occurs."""
    if offset is None or (offset.ndim == 1 and not offset.any()):
        return None
    if offset.ndim != 2:
        raise ValueError(f"A multinomial {name} needs a column per class.")
    labels = getattr(given, "columns", pd.RangeIndex(offset.shape[1]))
    order = column_order(name, labels, classes.levels, named=True)
    return np.ascontiguousarray((offset if order is None else offset[:, order])[:, classes.present])


@dataclass(frozen=True, repr=False, eq=False)
class GlmnetFit(PathFit):
    """A glmnet path. `lambda_`, `a0`, `df` and `dev_ratio` are labelled by segment, from 1."""

    settings: GlmnetSettings
    # Whether the first segment is also the fit at any greater λ.
    _starts_empty: bool
    _weights: np.ndarray | None
    OFFSET_NAME = "newoffset"

    @property
    def offset(self) -> bool:
        """Whether the fit had an offset per row, so that predictions need `newoffset`."""
        return not isinstance(self._offset, float)

    @property
    def a0(self) -> NumberedSeries | NumberedFrame:
        """The intercepts; for multinomial, classes × segments."""
        intercepts = self.path.intercepts.copy()
        if intercepts.ndim == 1:
            return numbered(intercepts, "a0")
        return NumberedFrame(intercepts.T, self.classnames, self.lambda_.index)

    @property
    def beta(self) -> pd.DataFrame:
        """The coefficients, with a column per segment; for multinomial, `beta[class]` is that."""
        return self.coef().iloc[1:]

    @property
    def nulldev(self) -> float:
        return self.path.null_deviance

    @property
    def dev_ratio(self) -> NumberedSeries:
        """The share of the null deviance explained."""
        explained = self.nulldev - self.path.deviance
        return numbered(
            explained / self.nulldev if self.nulldev > 0 else 0 * explained, "dev_ratio"
        )

    @property
    def classnames(self) -> pd.Index | None:
        return None if self.classes is None else self.classes.seen

    def _parameters(self) -> np.ndarray:
        if self.settings.alpha == 1 and not self.settings.grouped:
            return lasso_df(self.path, self.settings)
        return self._shrunken_df

    @cached_property
    def _shrunken_df(self) -> np.ndarray:
        """Computed when first asked for, since it can cost more than the fit."""
        new = self._replay(None)
        weights = np.ones(self.nobs) if self._weights is None else self._weights
        return shrunken_df(self.path, self.settings, new.x, weights, self._fitted_offset(new))

    def _default_select(self) -> int:
        if len(self.path.lambdas) > 1:
            raise ValueError(
                "A glmnet path has a model for every λ, and none is chosen. Fit it with one "
                "lambda_, or use cv_glmnet."
            )
        return 1

    def _at(self, s: Any, select: Any, exact: bool, given: Mapping[str, Any]) -> Chosen:
        if one_of(select, s) is None:
            return self._choose("all" if len(self.path.lambdas) > 1 else 1)
        if s is None:
            return self._choose(select)
        if isinstance(s, str):
            raise ValueError(f"s={s!r} needs cv_glmnet. Here s is a λ, and select= takes 'aicc'.")
        wanted = as_numbers("s", np.atleast_1d(s))
        if not len(wanted) or not np.all(wanted >= 0):
            raise ValueError("s must be λ values, which are not negative.")
        path = self.path
        if flag("exact", exact) and not np.isin(wanted, path.lambdas).all():
            path = self._exact_path(wanted, given)
        else:
            self._require_on_path(wanted)
        segments = 0 if np.ndim(s) == 0 else np.arange(len(wanted))
        return Chosen(interpolated(path, wanted), segments, pd.Index(wanted, name="s"))

    def _require_on_path(self, wanted: np.ndarray) -> None:
        first, last = self.path.lambdas[[0, -1]]
        above = wanted > first * (1 + ROUNDING)
        outside = (wanted < last * (1 - ROUNDING)) | (above & (not self._starts_empty))
        if outside.any():
            raise ValueError(
                f"s={brief(wanted[outside][0], 7)} is outside the fitted path, from "
                f"{brief(first, 7)} to {brief(last, 7)}. Pass exact=True, or fit with lambda_=."
            )

    def _exact_path(self, wanted: np.ndarray, given: Mapping[str, Any]) -> Path:
        changes = {name: value for name, value in given.items() if value is not None}
        if "x" in changes:
            changes = {"formula": None, "data": None, "y": None} | changes
        earlier = self.path.lambdas[self.path.lambdas > wanted.min()]
        refit = self.required_call("exact=True").again(
            lambda_=np.union1d(earlier, wanted), intercept=self.settings.intercept, **changes
        )
        if refit.path.lambdas[-1] > wanted.min():
            raise ValueError("The refit passes pmax before it reaches s. Fit with a greater pmax.")
        is_same = refit.nobs == self.nobs and refit.blueprint.columns.equals(self.blueprint.columns)
        if not (is_same and math.isclose(refit.nulldev, self.nulldev, rel_tol=1e-6)):
            raise ValueError("exact=True got other data than the fit's. Leave the data out.")
        return refit.path

    def _new_offset(self, new: NewData, given: Any = None) -> np.ndarray | None:
        offset = super()._new_offset(new, given)
        if self.family != "multinomial" or self.classes is None:
            return offset
        return class_offsets("newoffset", offset, given, self.classes)

    @forwards(_fitted_data)
    def coef(
        self,
        s: Any = None,
        exact: bool = False,
        *,
        select: Any = None,
        sparse: bool = False,
        x: Any = None,
        y: Any = None,
        **given: Any,
    ) -> Any:
        """The coefficients: by default, of the whole path.

        A multinomial fit gives a column per class, or for several λ, per (class, λ).

        Args:
            s: One or more λ values. Between fitted ones, coefficients are interpolated.
            exact: Refit at `s` instead. The fit's data may be passed again, as R requires.
            select: Instead of `s`: segments by label, from 1, or "aicc", "aic", "bic".
            sparse: Return a sparse NamedMatrix, as more than 50 million numbers must be.
            x: For `exact`.
            y: For `exact`.
            **given: For `exact`.
        """
        return self._coefficients(self._at(s, select, exact, {**given, "x": x, "y": y}), sparse)

    def _coefficients(
        self, chosen: Chosen, as_sparse: bool
    ) -> pd.Series | pd.DataFrame | NamedMatrix:
        rows, labels = self.blueprint.columns.insert(0, "(Intercept)"), chosen.labels
        if self.family == "multinomial" and self.classes is not None:
            labels = chosen.by_class(self.classes.seen)
        return output.path_coefficients(chosen, rows, labels, as_sparse)

    @forwards(_fitted_data)
    def predict(  # type: ignore[override]  # The arguments are R's.
        self,
        newdata: Any = None,
        s: Any = None,
        type: str = "link",
        exact: bool = False,
        newoffset: Any = None,
        *,
        newx: Any = None,
        select: Any = None,
        x: Any = None,
        y: Any = None,
        **given: Any,
    ) -> Any:
        """Predictions: by default, with a column for each segment of the path.

        Args:
            newdata: The rows to predict; by default, the fitted rows. A row with a missing number
                gets a missing prediction.
            s: As in `coef`.
            type: "link", "response", "coefficients", or "nonzero" for the names of the columns in
                the model; for a classifier also "class" or "prob".
            exact: As in `coef`.
            newoffset: The new rows' offset. It is required if the fit had one per row.
            newx: R's name for `newdata`.
            select: As in `coef`.
            x: For `exact`.
            y: For `exact`.
            **given: For `exact`.
        """
        if newdata is not None and newx is not None:
            raise TypeError("newx is R's name for newdata. Pass only one of them.")
        kind = choice("type", type, (*output.TYPES, "coefficients", "nonzero"))
        chosen = self._at(s, select, exact, {**given, "x": x, "y": y})
        if kind == "coefficients":
            return self._coefficients(chosen, False)
        if kind == "nonzero":
            return self._nonzero(chosen)
        return self._predict(chosen, newx if newdata is None else newdata, kind, newoffset)

    def _nonzero(self, chosen: Chosen) -> Any:
        """A list of names; a dict of them by class for multinomial, and by λ for several."""
        names = np.asarray(self.blueprint.columns[chosen.path.columns], object)
        seen = [] if self.classes is None else list(self.classes.seen)

        def listed(values: np.ndarray) -> Any:
            if values.ndim == 1:
                return names[values != 0].tolist()
            return dict(zip(seen, map(listed, values.T), strict=True))

        values = chosen.path.values[chosen.segments]
        if isinstance(chosen.segments, int):
            return listed(values)
        return dict(zip(chosen.labels, map(listed, values), strict=True))

    def _summary_columns(self) -> dict[str, np.ndarray]:
        return {
            "Df": self.path.df.astype(int),
            "%Dev": 100 * self.dev_ratio.to_numpy().round(12) + 0.0,
            "Lambda": self.path.lambdas,
        }

    def summary(self) -> NumberedFrame:
        """R's printout: a row per segment with Df, %Dev and Lambda."""
        return NumberedFrame(self._summary_columns(), self.lambda_.index)

    def plot(
        self,
        xvar: str = "norm",
        label: bool = False,
        classes: Any = None,
        **options: Unpack[PlotOptions],
    ) -> Any:
        """The coefficients' paths, with the count of nonzero ones along the top.

        Args:
            xvar: "norm" for their L1 norm, "lambda" for log λ, or "dev" for deviance explained.
            label: Name the largest.
            classes: For multinomial, which classes get a panel; all by default.
            **options: `main`, `xlab`, `ylab`, `xlim`, `ylim`, `col`, `add`, `ax`.
        """
        path, xvar = self.path, choice("xvar", xvar, ("norm", "lambda", "dev"))
        if xvar == "norm":
            xlab, position = "L1 norm", np.abs(np.atleast_3d(path.values)).sum(axis=(1, 2))
        elif xvar == "lambda":
            xlab, position = "log lambda", paths.log_lambda(path.lambdas)
        else:
            xlab, position = "fraction of deviance explained", self.dev_ratio.to_numpy()
        names = list(self.blueprint.columns[path.columns]) if flag("label", label) else None

        def draw(values: np.ndarray, main: Any, each: PlotOptions) -> Any:
            top = np.count_nonzero(values, axis=1)
            return paths.coefficient_paths(
                position, values, each, xlab=xlab, top=top, main=main, color=None, labels=names
            )

        if self.family != "multinomial" or self.classes is None:
            return draw(path.values, None, options)
        seen = self.classes.seen
        shown = find_levels("classes", seen if classes is None else classes, seen)
        if len(shown) > MAX_PANELS:
            raise ValueError(
                f"There are {len(shown)} classes. Choose up to {MAX_PANELS} with classes=."
            )
        panels = zip(shown, panel_options(len(shown), options), strict=True)
        return np.array([draw(path.values[:, :, k], seen[k], each) for k, each in panels])

    def _sections(self) -> Iterator[Section]:
        alpha = brief(self.settings.alpha, 7)
        yield f"{self.family} glmnet with alpha = {alpha}, {self.size_in_words()}."
        columns, count = self._summary_columns(), len(self.path.lambdas)
        columns["%Dev"] = columns["%Dev"].round(2)
        shown = np.linspace(0, count - 1, 12 if count > 20 else count).round().astype(int)
        yield pd.DataFrame(
            {name: each[shown] for name, each in columns.items()}, segment_labels(shown)
        )
        yield "summary() lists every segment." if count > 20 else ""
        yield from output.fit_notes(self.record, self.family)
