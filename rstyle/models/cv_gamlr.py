"""The gamma lasso, cross-validated."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Unpack

import numpy as np

from rstyle.base.arguments import flag, forwards
from rstyle.base.errors import warn
from rstyle.base.positions import NumberedFrame, NumberedSeries, numbered
from rstyle.base.results import Section
from rstyle.fits.decorator import model
from rstyle.models.gamlr import GamlrFit, GamlrProblem, gamlr
from rstyle.models.penalised.arguments import (
    classes_for_folds,
    require_fold_weights,
    warn_of_trouble,
)
from rstyle.models.penalised.criteria import one_of
from rstyle.models.penalised.curve import CrossValidatedPath
from rstyle.models.penalised.scoring import Scorer
from rstyle.parallel.bars import is_quiet
from rstyle.parallel.cluster import check_cluster
from rstyle.plots import paths
from rstyle.plots.parameters import PlotOptions
from rstyle.resample.curves import gamlr_mean_and_error
from rstyle.resample.folds import make_folds
from rstyle.resample.runner import cross_validate
from rstyle.solvers.path import Path, gamlr_lambdas


@model()
@forwards(gamlr)
def cv_gamlr(
    x: Any,
    y: Any = None,
    nfold: int = 5,
    foldid: Any = None,
    verb: bool | None = None,
    cl: Any = None,
    **options: Any,
) -> "CvGamlrFit":
    """A gamlr path with its cross-validated deviance. `coef` and `predict` use the 1se rule.

    Args:
        x: A formula, or the predictors.
        y: The response.
        nfold: How many folds. After `set_seed` they are R's folds.
        foldid: A fold label per row, instead of random folds.
        verb: True always shows a progress bar and False never does.
        cl: A cluster for the folds. None uses this machine's cores.
        **options: Any argument of `gamlr`, such as `family` and `data`.

    Example:
        >>> from rstyle import *
        >>> set_seed(1)
        >>> fit = cv_gamlr("Default ~ .^2", data=data("credit"), family="binomial")
        >>> fit.seg_1se, int((coef(fit) != 0).sum())
        (23, 13)
    """
    check_cluster(cl)
    problem = GamlrProblem.pose(x, y, options, foldid=foldid)
    settings, weights = problem.settings, problem.weights
    classes = classes_for_folds(settings.family, problem.y, problem.classes, weights)
    folds = make_folds(len(problem.y), nfold, problem.training.per_row["foldid"], classes=classes)
    require_fold_weights(folds.codes, weights)
    x = problem.training.x
    lambdas = gamlr_lambdas(
        x, problem.y, settings, weights=weights, shift=problem.shift, quiet=is_quiet(verb)
    )
    path, *scores = cross_validate(
        _fit_or_score, (problem, lambdas), folds, x, with_full_fit=True, cl=cl, verb=verb
    )
    fit = problem.result(path)
    return CvGamlrFit(fit.record, fit, folds, *gamlr_mean_and_error(np.array(scores)))


def _fit_or_score(
    job: tuple[GamlrProblem, np.ndarray], train: np.ndarray | None, test: np.ndarray | None
) -> Path | np.ndarray:
    problem, lambdas = job
    if test is None:
        return problem.solve()
    path = problem.solve(train, lambdas)
    warn_of_trouble(path, is_fold=True)
    scorer = Scorer(
        problem.settings.family, problem.training.x, problem.y, problem.weights, problem.shift
    )
    return scorer.score(path, test)


@dataclass(frozen=True, repr=False, eq=False)
class CvGamlrFit(CrossValidatedPath[GamlrFit]):
    """`gamlr` is the path on all rows. `cvm` and `cvs` are labelled by segment, from 1."""

    @property
    def gamlr(self) -> GamlrFit:
        return self._whole_path(gamlr)

    @property
    def nfold(self) -> int:
        return self._folds.count

    @property
    def cvs(self) -> NumberedSeries:
        """The standard error of `cvm`."""
        return numbered(self._error.copy(), "cvs")

    def coef(
        self,
        select: Any = None,
        k: float = 2,
        corrected: bool = True,
        *,
        s: Any = None,
        sparse: bool = False,
    ) -> Any:
        """The coefficients.

        Args:
            select: "1se" (the default), "min", or anything that a gamlr fit takes.
            k: As for a gamlr fit, with a criterion as `select`. As in R, it does not change the
                segments that cross-validation chose.
            corrected: Likewise.
            s: Short for `select`.
            sparse: Return a sparse NamedMatrix.
        """
        return self._fit.coef(
            self._rule(one_of(select, s), k, corrected), k, corrected, sparse=sparse
        )

    def _rule(self, select: Any, k: float, corrected: bool) -> Any:
        rule = self._select(select)
        if (k, corrected) != (2, True) and not isinstance(rule, str):
            warn(
                "k and corrected have no effect on a cross-validated choice, as in R. To select "
                "by the criterion, use the fit's gamlr field, as in coef(fit.gamlr, k=...)."
            )
        return rule

    def predict(  # type: ignore[override]  # The arguments are R's.
        self,
        newdata: Any = None,
        select: Any = None,
        type: str = "link",
        *,
        k: float = 2,
        corrected: bool = True,
        s: Any = None,
        shift: Any = None,
    ) -> Any:
        """Predictions.

        Args:
            newdata: The rows to predict; by default, the fitted rows.
            select: As in `coef`.
            type: "link" or "response"; for the binomial family also "class" or "prob".
            k: As in `coef`.
            corrected: As in `coef`.
            s: Short for `select`.
            shift: The new rows' shift. It is required if the fit had one per row.
        """
        rule = self._rule(one_of(select, s), k, corrected)
        return self.gamlr.predict(newdata, type, rule, k, corrected, shift=shift)

    def _summary_columns(self) -> dict[str, np.ndarray]:
        fit, null = self._fit, self._mean[0]
        r2 = 1 - self._mean / null if 0 < null < np.inf else np.full(len(self._mean), np.nan)
        return {"lambda": fit.path.lambdas, "par": 1 + fit.path.nonzero, "oos_r2": r2}

    def summary(self) -> NumberedFrame:
        """A row per segment: lambda, par (nonzero coefficients) and the out-of-sample R²."""
        return NumberedFrame(self._summary_columns(), self.lambda_.index)

    def plot(self, select: bool = True, df: bool = True, **options: Unpack[PlotOptions]) -> Any:
        """The error curve, with bars of one standard error.

        Args:
            select: Mark the min and 1se segments.
            df: Show degrees of freedom along the top.
            **options: `main`, `xlab`, `ylab`, `xlim`, `ylim`, `col`, `add`, `ax`.
        """
        path = self._fit.path
        return paths.error_curve(
            path.lambdas,
            self._mean,
            self._error,
            options,
            ylab="mean squared error" if self.family == "gaussian" else f"{self.family} deviance",
            top=path.df if flag("df", df) else None,
            marks=[self.seg_min - 1, self.seg_1se - 1] if flag("select", select) else [],
        )

    def _sections(self) -> Iterator[Section]:
        yield f"{self.nfold}-fold {self.family} cv_gamlr with {self._fit.size_in_words()}."
        columns = self._summary_columns() | {"cvm": self._mean, "cvs": self._error}
        yield from self._closing_sections("seg", columns)
