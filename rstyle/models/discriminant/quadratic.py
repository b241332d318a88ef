"""Quadratic discriminant analysis."""

from dataclasses import dataclass
from functools import partial
from typing import Any, Unpack

import numpy as np
import pandas as pd

from rstyle.base.arguments import flag
from rstyle.base.errors import listing
from rstyle.design.blueprint import NewData
from rstyle.fits.decorator import model
from rstyle.models.discriminant.common import Discriminant, Sample
from rstyle.plots.parameters import PlotOptions
from rstyle.solvers.discriminant import posteriors, quadratic_left_out, quadratic_log_densities
from rstyle.solvers.triangular import (
    ROUNDING,
    column_norms,
    independent_columns,
    inverse,
    suited_blas,
)

# A column is collinear if less than this share of its spread within a class is new.
TOL = 1e-7
MOST_PLOTTED = 3


@dataclass(frozen=True, repr=False, eq=False)
class QdaFit(Discriminant):
    """A quadratic discriminant analysis."""

    function = "qda"

    # For each class: the upper triangle that whitens it, and its covariance's log determinant.
    _spheres: np.ndarray
    ldet: np.ndarray

    @property
    def scaling(self) -> np.ndarray:
        """As in R, `scaling[:, :, k]` belongs to class k."""
        return np.moveaxis(self._spheres, 0, -1).copy()

    def predict(  # type: ignore[override]  # The positions are R's.
        self,
        newdata: Any = None,
        prior: Any = None,
        method: str = "plug-in",
        *,
        type: str | None = None,
    ) -> Any:
        """An object with `class_` and `posterior`.

        Args:
            newdata: The rows to classify. By default, the fitted rows.
            prior: Class probabilities to use in place of the fit's.
            method: Only R's default, "plug-in".
            type: "class" or "prob" gives only `class_` or `posterior`.
        """
        new, shares = self._replay(newdata), self._prior_for(prior, method)
        return self._report(newdata, new, self.predict_coded(new, shares), type)

    def predict_coded(self, new: NewData, prior: np.ndarray | None = None) -> np.ndarray:
        def log_densities(block: slice) -> np.ndarray:
            points = new.x[block] - self.groups.origin
            return quadratic_log_densities(points, self.groups.centres, self._spheres, self.ldet)

        return posteriors(log_densities, self._prior if prior is None else prior, *new.x.shape)

    def plot(self, **options: Unpack[PlotOptions]) -> Any:
        """The fitted rows in their first three columns, with each class's 95% ellipse."""
        from rstyle.plots.discriminants import score_plots

        x = self._replay(None).x[:, :MOST_PLOTTED]
        table = pd.DataFrame(x, columns=self.blueprint.columns[:MOST_PLOTTED])
        classes = self.classes.label(self.groups.codes)
        return score_plots(table, classes, self.record.y_name, options, ellipses=True)


@model(response="grouping")
def qda(
    x: Any = None,
    grouping: Any = None,
    prior: Any = None,
    *,
    data: Any = None,
    subset: Any = None,
    method: str = "moment",
    CV: bool = False,
) -> Any:
    """Quadratic discriminant analysis: normal classes, each with its own covariance matrix.

    The fit has the fields `prior`, `counts`, `means`, `scaling`, `ldet`, `lev` and `N`.

    Args:
        x: A formula, or the predictors.
        grouping: Each row's class. After a formula, the data.
        prior: The class probabilities, in level order or by name. By default, the class shares.
        data: The formula's data. Rows with missing values are left out.
        subset: The rows to use: positions, names, a mask, or an R expression as text.
        method: "moment" for unbiased covariances, or "mle" for maximum likelihood.
        CV: In place of the fit, give the leave-one-out `class_` and `posterior`.

    Example:
        >>> from rstyle import *
        >>> Smarket = data("Smarket")
        >>> fit = qda("Direction ~ Lag1 + Lag2", data=Smarket, subset="Year < 2005")
        >>> later = Smarket[Smarket.Year == 2005]
        >>> int((predict(fit, later).class_ == later.Direction).sum())
        151
    """
    leaves_out = flag("CV", CV)
    sample = Sample.of(x, grouping, data, subset, prior, method)
    groups, width = sample.groups, sample.groups.shape[1]
    if (small := groups.counts <= width + leaves_out).any():
        raise ValueError(
            f"The class {listing(sample.classes.seen[small])} is too small for qda: each class "
            f"needs more than {width + leaves_out} rows here, and the smallest has "
            f"{groups.counts.min()}. Use fewer predictors, merge classes, or use lda."
        )
    divisors = groups.counts - sample.cost
    with suited_blas(groups.shape[1]):
        spheres = np.array([_sphere(sample, code) * np.sqrt(n) for code, n in enumerate(divisors)])
    ldet = -2 * np.log(spheres.diagonal(axis1=1, axis2=2)).sum(axis=1)
    if leaves_out:
        return sample.left_out(partial(quadratic_left_out, groups, spheres, ldet, divisors))
    return QdaFit(sample.record, groups, sample.prior, spheres, ldet)


def _sphere(sample: Sample, code: int) -> np.ndarray:
    """The triangle with a positive diagonal that whitens a class's sums of squares and products."""
    factor = sample.groups.class_factor(code)
    norms, sizes = column_norms(factor), sample.groups.sizes(code)
    kept = independent_columns(factor, TOL * norms, sizes)
    if len(kept) < len(norms):
        columns, constant = sample.record.blueprint.columns, norms <= ROUNDING * sizes
        fault = "constant" if constant.any() else "collinear with earlier ones"
        raise ValueError(
            f"The column {listing(columns[constant] if constant.any() else columns.delete(kept))} "
            f"is {fault} in the class {listing(sample.classes.seen[[code]])}, whose covariance is "
            "therefore singular. Leave it out, or use lda."
        )
    return inverse(factor) * np.sign(factor.diagonal())
