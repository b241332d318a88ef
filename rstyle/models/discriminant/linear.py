"""Linear discriminant analysis."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any, Unpack

import numpy as np
import pandas as pd

from rstyle.base.arguments import flag, number, whole
from rstyle.base.errors import listing, warn
from rstyle.base.printing import matrix_text, vector_text
from rstyle.base.results import Section
from rstyle.design.blueprint import NewData
from rstyle.fits.decorator import model
from rstyle.models.discriminant.common import Discriminant, Sample
from rstyle.plots.parameters import PlotOptions
from rstyle.solvers.discriminant import (
    discriminants,
    linear_left_out,
    posteriors,
    sphering,
    squared_lengths,
)
from rstyle.solvers.triangular import ROUNDING, column_norms, independent_columns, suited_blas

# Class means that are closer than this, in standard deviations, differ only by rounding.
SAME_MEANS = 1e-12
MOST_PLOTTED = 3


@dataclass(frozen=True, repr=False, eq=False)
class LdaFit(Discriminant):
    """A linear discriminant analysis."""

    function = "lda"

    # Columns × discriminants. The scores have unit variance within classes.
    _directions: np.ndarray
    # For each discriminant, the standard deviation between classes over that within them.
    svd: np.ndarray

    @property
    def scaling(self) -> pd.DataFrame:
        return pd.DataFrame(self._directions, self.blueprint.column_names, self._names(), copy=True)

    def _names(self) -> list[str]:
        return [f"LD{number + 1}" for number in range(len(self.svd))]

    def coef(self) -> pd.DataFrame:
        """The coefficients of the linear discriminants: the field `scaling`."""
        return self.scaling

    def predict(  # type: ignore[override]  # The positions are R's.
        self,
        newdata: Any = None,
        prior: Any = None,
        dimen: int | None = None,
        method: str = "plug-in",
        *,
        type: str | None = None,
    ) -> Any:
        """An object with `class_`, `posterior`, and the discriminant scores `x`.

        Args:
            newdata: The rows to classify. By default, the fitted rows.
            prior: Class probabilities to use in place of the fit's.
            dimen: Use only this many discriminants.
            method: Only R's default, "plug-in".
            type: "class" or "prob" gives only `class_` or `posterior`.
        """
        new = self._replay(newdata)
        scores, shares = self._classify(new, self._prior_for(prior, method), dimen)
        return self._report(newdata, new, shares, type, scores)

    def predict_coded(self, new: NewData) -> np.ndarray:
        return self._classify(new, self._prior, None)[1]

    def _classify(
        self, new: NewData, prior: np.ndarray, dimen: int | None
    ) -> tuple[pd.DataFrame, np.ndarray]:
        """The scores, which are 0 at the prior's mean of the classes, and the probabilities."""
        directions = self._directions[:, : None if dimen is None else whole("dimen", dimen, 1)]
        centres = self.groups.centres @ directions
        middle = prior @ centres
        centres -= middle
        scores = np.empty((len(new.x), len(middle)))

        def log_densities(block: slice) -> np.ndarray:
            scores[block] = (new.x[block] - self.groups.origin) @ directions - middle
            return centres @ scores[block].T - squared_lengths(centres)[:, None] / 2

        shares, names = posteriors(log_densities, prior, *new.x.shape), self._names()[: len(middle)]
        return pd.DataFrame(new.blank(scores), new.index, names, copy=False), shares

    def plot(self, dimen: int | None = None, **options: Unpack[PlotOptions]) -> Any:
        """The fitted rows' scores: histograms by class for one discriminant, else scatter plots.

        Args:
            dimen: How many discriminants to show; by default, up to 3. Each pair has a panel.
            **options: R's common plotting arguments.
        """
        from rstyle.plots.discriminants import score_plots

        shown = MOST_PLOTTED if dimen is None else dimen
        table = self._classify(self._replay(None), self._prior, shown)[0]
        classes = self.classes.label(self.groups.codes)
        return score_plots(table, classes, self.record.y_name, options)

    def _sections(self) -> Iterator[Section]:
        yield from super()._sections()
        yield f"Coefficients of linear discriminants:\n{matrix_text(self.scaling)}"
        if len(self.svd) > 1:
            shares = pd.Series(self.svd**2 / np.sum(self.svd**2), self._names())
            yield f"Proportion of trace:\n{vector_text(shares.round(4))}"


@model(response="grouping")
def lda(
    x: Any = None,
    grouping: Any = None,
    prior: Any = None,
    *,
    data: Any = None,
    subset: Any = None,
    tol: float = 1e-4,
    method: str = "moment",
    CV: bool = False,
) -> Any:
    """Linear discriminant analysis: normal classes that share one covariance matrix.

    The fit has the fields `prior`, `counts`, `means`, `scaling`, `svd`, `lev` and `N`.

    Args:
        x: A formula, or the predictors.
        grouping: Each row's class. After a formula, the data.
        prior: The class probabilities, in level order or by name. By default, the class shares.
        data: The formula's data. Rows with missing values are left out.
        subset: The rows to use: positions, names, a mask, or an R expression as text.
        tol: A combination of the standardised columns is left out, with a warning, if its standard
            deviation within classes is below this.
        method: "moment" for the unbiased covariance, or "mle" for maximum likelihood.
        CV: In place of the fit, give the leave-one-out `class_` and `posterior`.

    Example:
        >>> from rstyle import *
        >>> Smarket = data("Smarket")
        >>> fit = lda("Direction ~ Lag1 + Lag2", data=Smarket, subset="Year < 2005")
        >>> fit.scaling
                   LD1
        Lag1 -0.642019
        Lag2 -0.513529
        >>> later = Smarket[Smarket.Year == 2005]
        >>> int((predict(fit, later).class_ == later.Direction).sum())
        141
    """
    tol, leaves_out = number("tol", tol, 0, 1, strict=True), flag("CV", CV)
    sample = Sample.of(x, grouping, data, subset, prior, method)
    groups, rows, count = sample.groups, len(sample.record.index), len(sample.prior)
    with suited_blas(groups.shape[1]):
        sphere = _sphere(sample, tol)
    divisor = rows - sample.cost * count
    if leaves_out:
        return sample.left_out(partial(linear_left_out, groups, sphere, divisor - 1))
    sphere = sphere * np.sqrt(divisor)
    if np.count_nonzero(sample.prior) < 2:
        raise ValueError("prior must be above 0 for at least two classes.")
    directions, spreads = discriminants(groups.centres @ sphere, sample.prior, tol)
    if not len(spreads) or spreads[0] < SAME_MEANS:
        raise ValueError("The classes have the same means, so no direction tells them apart.")
    ratios = spreads * np.sqrt(rows / (count - sample.cost))
    return LdaFit(sample.record, groups, sample.prior, sphere @ directions, ratios)


def _sphere(sample: Sample, tol: float) -> np.ndarray:
    """What whitens the sums of squares and products within classes."""
    factor, blueprint = sample.groups.pooled_factor(), sample.record.blueprint
    norms, sizes = column_norms(factor), sample.groups.sizes()
    if (constant := norms <= ROUNDING * sizes).any():
        raise ValueError(
            f"The column {listing(blueprint.columns[constant])} is constant within every class, "
            "so it has no variance to scale by. Leave it out."
        )
    sphere = sphering(factor, norms, tol)
    if sphere.shape[1] < len(norms):
        explained = blueprint.columns.delete(independent_columns(factor, 10 * tol * norms, sizes))
        cause = f": within classes, earlier ones explain {listing(explained)}"
        warn(
            f"The variables are collinear{cause if len(explained) else ''}. "
            f"The fit uses {sphere.shape[1]} combinations of the {len(norms)} columns."
        )
    return sphere
