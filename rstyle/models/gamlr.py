"""The gamma lasso."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Unpack

import numpy as np
import pandas as pd

from rstyle.base.arguments import choice, flag, number, whole
from rstyle.base.errors import counted
from rstyle.base.positions import NumberedFrame, NumberedSeries, numbered, resolve_positions
from rstyle.base.printing import brief
from rstyle.base.results import Section
from rstyle.design.responses import Classes
from rstyle.design.training import Training, prepare
from rstyle.fits.decorator import model
from rstyle.fits.record import Record
from rstyle.models.penalised import output
from rstyle.models.penalised.arguments import (
    path_family,
    per_column,
    row_weights,
    vector_response,
    warn_of_trouble,
)
from rstyle.models.penalised.criteria import one_of
from rstyle.models.penalised.path_fit import PathFit, kept_offset
from rstyle.parallel.bars import is_quiet
from rstyle.plots import paths
from rstyle.plots.parameters import PlotOptions
from rstyle.solvers.path import GamlrSettings, Path, gamlr_path
from rstyle.solvers.path.result import Sample

MAX_SEGMENTS = 100_000


@model()
def gamlr(
    x: Any,
    y: Any = None,
    family: Any = "gaussian",
    gamma: Any = 0,
    nlambda: int = 100,
    lambda_start: float = math.inf,
    lambda_min_ratio: float = 0.01,
    free: Any = None,
    standardize: bool = True,
    obsweight: Any = None,
    varweight: Any = None,
    tol: float = 1e-7,
    maxit: float = 1e5,
    verb: bool | None = None,
    *,
    shift: Any = None,
    lmr: float | None = None,
    data: Any = None,
    subset: Any = None,
) -> "GamlrFit":
    """A lasso, or gamma lasso, path. `coef` and `predict` use the segment of least AICc.

    Args:
        x: A formula, or predictors: a data frame, an array, a sparse matrix or a NamedMatrix.
            Each level of a factor gets a column, as after `naref`.
        y: The response. For the binomial family, the second level or True is the success.
        family: "gaussian", "binomial" or "poisson", or the function of that name.
        gamma: How fast a coefficient's penalty falls as it grows; 0 is the lasso. One number, or
            one per column.
        nlambda: How many segments.
        lambda_start: The first λ. By default, the least at which every penalised coefficient is
            0. With 0, there is one unpenalised fit.
        lambda_min_ratio: The last λ over the first.
        free: Columns with no penalty: names, positions from 0, or a mask.
        standardize: Multiply each penalty by its column's standard deviation.
        obsweight: A weight per row, for any family.
        varweight: A multiplier of the penalty, per column.
        tol: The convergence tolerance. The default is tight enough to select as a converged fit.
        maxit: The most passes over the data.
        verb: True prints each segment when the fit is done. False hides a long fit's progress bar.
        shift: A value per row that is added to the link. A formula may use `offset()` instead.
        lmr: Short for `lambda_min_ratio`.
        data: The formula's data.
        subset: The rows to fit: positions from 0, names, a mask, or a condition as text.

    Example:
        >>> from rstyle import *
        >>> fit = gamlr("Default ~ .^2", data=data("credit"), family="binomial")
        >>> which_min(AICc(fit)), int((coef(fit) != 0).sum())
        (51, 21)
    """
    problem = GamlrProblem.pose(x, y, locals())
    fit = problem.result(problem.solve(quiet=is_quiet(verb)))
    if verb:
        print(fit.summary().to_string())
    return fit


def gamlr_settings(family: str, columns: pd.Index, options: Mapping[str, Any]) -> GamlrSettings:
    """Check the arguments of `gamlr` that do not depend on the rows."""
    varweight = per_column("varweight", options["varweight"], columns, 1)
    if options["free"] is not None:
        free = resolve_positions("free", options["free"], len(columns), columns, unit="column")
        varweight[free] = 0
    ratio = options["lambda_min_ratio"]
    if options["lmr"] is not None:
        if ratio != GamlrSettings.lambda_min_ratio:
            raise TypeError("lmr is short for lambda_min_ratio. Pass only one of them.")
        ratio = options["lmr"]
    return GamlrSettings(
        family=family,
        gamma=per_column("gamma", options["gamma"], columns, 0),
        varweight=varweight,
        standardize=flag("standardize", options["standardize"]),
        nlambda=whole("nlambda", options["nlambda"], 1, MAX_SEGMENTS),
        lambda_start=number("lambda_start", options["lambda_start"], 0, infinite=True),
        lambda_min_ratio=number("lambda_min_ratio", ratio, 0, 1, strict=True),
        tol=number("tol", options["tol"], 0, strict=True),
        maxit=whole("maxit", options["maxit"], 1, 2**62),
    )


def prepare_for_gamlr(x: Any, y: Any, options: Mapping[str, Any], **how: Any) -> Training:
    """`prepare`, with gamlr's coding of factors and naming of columns."""
    chosen = {"data": options["data"], "subset": options["subset"]}
    training = prepare(x, y, coding="naref", sparse=None, prefix="", **chosen, **how)
    if not training.blueprint.intercept:
        raise ValueError(
            "gamlr always fits an intercept, and already gives each level a column. Remove the "
            "- 1 or + 0 from the formula, or use glmnet."
        )
    return training


@dataclass(frozen=True, eq=False)
class GamlrProblem:
    """Checked input, ready for the solver."""

    training: Training
    y: np.ndarray
    classes: Classes | None
    weights: np.ndarray | None
    shift: np.ndarray | None
    kept_shift: float | np.ndarray
    settings: GamlrSettings

    @classmethod
    def pose(cls, x: Any, y: Any, options: Mapping[str, Any], **per_row: Any) -> "GamlrProblem":
        """`options` holds every other argument of `gamlr`."""
        family = path_family(options["family"])
        given = options["shift"]
        per_row |= {"obsweight": options["obsweight"], "shift": given}
        training = prepare_for_gamlr(x, y, options, per_row=per_row, takes_offset=True)
        weights, shift = row_weights(training, "obsweight"), training.total_offset("shift")
        if shift is not None and shift.ndim != 1:
            raise ValueError("shift must be a vector, with one value per row.")
        response, classes = vector_response(training, family, weights)
        settings = gamlr_settings(family, training.columns, options)
        return cls(training, response, classes, weights, shift, kept_offset(given, shift), settings)

    def solve(
        self, rows: np.ndarray | None = None, lambdas: np.ndarray | None = None, quiet: bool = False
    ) -> Path:
        return gamlr_path(
            self.training.x,
            self.y,
            self.settings,
            weights=self.weights,
            shift=self.shift,
            rows=rows,
            lambdas=lambdas,
            quiet=quiet,
        )

    def result(self, path: Path, rows: np.ndarray | None = None) -> "GamlrFit":
        warn_of_trouble(path)
        record = Record.of(self.training, self.classes)
        weights = self.weights if self.weights is None or rows is None else self.weights[rows]
        sample = Sample.of(path.nobs, weights)
        return GamlrFit(record, self.settings.family, path, sample, self.kept_shift, self.settings)


@dataclass(frozen=True, repr=False, eq=False)
class GamlrFit(PathFit):
    """A gamlr path. `lambda_`, `alpha`, `df` and `deviance` are labelled by segment, from 1."""

    settings: GamlrSettings
    OFFSET_NAME = "shift"

    @property
    def alpha(self) -> NumberedSeries:
        """The intercepts."""
        return numbered(self.path.intercepts.copy(), "alpha")

    @property
    def beta(self) -> pd.DataFrame:
        """The coefficients, with a column per segment."""
        return self.coef(select=0).iloc[1:]

    @property
    def gamma(self) -> float | pd.Series:
        gamma = pd.Series(self.settings.gamma, self.blueprint.columns, copy=True)
        return float(gamma.iloc[0]) if gamma.nunique() == 1 else gamma

    @property
    def free(self) -> list[str]:
        """The columns that have no penalty."""
        return list(self.blueprint.columns[self.settings.varweight == 0])

    def coef(
        self,
        select: Any = None,
        k: float = 2,
        corrected: bool = True,
        *,
        s: Any = None,
        sparse: bool = False,
    ) -> Any:
        """A Series for one segment, and a data frame for several.

        Args:
            select: Segments by label, from 1; 0 or "all"; or "aicc" (the default), "aic", "bic".
            k: The criterion's charge for each degree of freedom.
            corrected: False selects by AIC instead of AICc.
            s: Short for `select`.
            sparse: Return a sparse NamedMatrix, as more than 50 million numbers must be.
        """
        chosen = self._choose(one_of(select, s), k, corrected)
        rows = self.blueprint.columns.insert(0, "intercept")
        return output.path_coefficients(chosen, rows, chosen.labels, sparse)

    def predict(  # type: ignore[override]  # The arguments are R's.
        self,
        newdata: Any = None,
        type: str = "link",
        select: Any = None,
        k: float = 2,
        corrected: bool = True,
        *,
        s: Any = None,
        shift: Any = None,
    ) -> Any:
        """A vector for one segment, and a data frame for several.

        Args:
            newdata: The rows to predict; by default, the fitted rows. A row with a missing number
                gets a missing prediction.
            type: "link" or "response"; for the binomial family also "class" or "prob".
            select: As in `coef`.
            k: As in `coef`.
            corrected: As in `coef`.
            s: Short for `select`.
            shift: The new rows' shift. It is required if the fit had one per row.
        """
        chosen = self._choose(one_of(select, s), k, corrected)
        return self._predict(chosen, newdata, choice("type", type, output.TYPES), shift)

    def summary(self) -> NumberedFrame:
        """A row per segment: lambda, par (nonzero coefficients), df, r2 and aicc."""
        path = self.path
        columns = {
            "lambda": path.lambdas,
            "par": 1 + path.nonzero,
            "df": path.df,
            "r2": 1 - path.deviance / path.deviance[0] if path.deviance[0] > 0 else 0.0,
            "aicc": self._information(2, True),
        }
        return NumberedFrame(columns, self.lambda_.index)

    def plot(
        self,
        against: str = "pen",
        select: bool = True,
        df: bool = True,
        **options: Unpack[PlotOptions],
    ) -> Any:
        """The coefficients' paths.

        Args:
            against: "pen" for log λ, or "dev" for the deviance.
            select: Mark the segment of least AICc.
            df: Show degrees of freedom along the top.
            **options: `main`, `xlab`, `ylab`, `xlim`, `ylim`, `col`, `add`, `ax`.
        """
        path = self.path
        by_penalty = choice("against", against, ("pen", "dev")) == "pen"
        position = paths.log_lambda(path.lambdas) if by_penalty else path.deviance
        penalised = np.asarray(self.settings.varweight)[path.columns] > 0
        return paths.coefficient_paths(
            position,
            path.values[:, penalised],
            options,
            xlab="log lambda" if by_penalty else "deviance",
            top=path.df if flag("df", df) else None,
            marks=[position[self._segments(None)]] if flag("select", select) else [],
        )

    def _sections(self) -> Iterator[Section]:
        best = self._segments(None)
        nonzero = counted(1 + self.path.nonzero[best], "nonzero coefficient")
        yield (
            f"{self.family} gamlr with {self.size_in_words()}.\nAICc selects segment {best + 1}: "
            f"lambda = {brief(self.path.lambdas[best])}, with {nonzero}."
        )
        yield from output.fit_notes(self.record, self.family)
