"""Choosing the number of trees for a `gbm` fit."""

from typing import Unpack

import numpy as np
import pandas as pd

from rstyle.base.arguments import checked, choice, flag
from rstyle.models.trees.gbm_fit import Gbm
from rstyle.models.trees.inputs import require_fit
from rstyle.plots.canvas import panel_options
from rstyle.plots.parameters import PlotOptions

LOSS_NAMES = {
    "gaussian": "Squared error loss",
    "bernoulli": "Bernoulli deviance",
    "adaboost": "AdaBoost exponential bound",
    "poisson": "Poisson deviance",
    "multinomial": "Multinomial deviance",
}
NEEDS = {"test": "train_fraction below 1", "cv": "cv_folds above 1", "OOB": "bag_fraction below 1"}


@checked
def gbm_perf(
    object: Gbm,
    plot_it: bool = True,
    oobag_curve: bool = False,
    method: str | None = None,
    **options: Unpack[PlotOptions],
) -> int:
    """Estimate the best number of trees for a `gbm` fit, and draw its error curves.

    Args:
        object: A fit by `gbm`.
        plot_it: Whether to draw the curves.
        oobag_curve: Whether to draw the out-of-bag improvements too, in a second plot.
        method: "test" (the rows that `train_fraction` left out), "cv" or "OOB"; by default the
            first of these that the fit has. "OOB" tends to choose too few trees.
        **options: `main`, `ylim`, `ax` and the like.

    Example:
        >>> from rstyle import *
        >>> set_seed(1)
        >>> fit = gbm("Default ~ .", data=data("credit"), n_trees=200, cv_folds=5)
        >>> gbm_perf(fit, method="cv") == which_min(fit.cv_error)
        True
    """
    require_fit("object", object, Gbm, "gbm()")
    best = object.best_iterations()
    if object.oobag_improve.notna().all():
        smooth = _loess(object.oobag_improve.to_numpy())
        best["OOB"] = int(np.argmax(np.cumsum(smooth))) + 1
    method = next(iter(best), "cv") if method is None else choice("method", method, NEEDS)
    for needed in (method, *["OOB"] * flag("oobag_curve", oobag_curve)):
        if needed not in best:
            raise ValueError(f"The {needed} estimate needs a fit with {NEEDS[needed]}.")
    if flag("plot_it", plot_it):
        from rstyle.plots.trees_curves import draw_errors

        curves = {"train": object.train_error, "test": object.valid_error, "cv": object.cv_error}
        errors = pd.DataFrame({name: curves[name] for name in curves if name in ("train", *best)})
        panels = [(errors, LOSS_NAMES[object.distribution])]
        if oobag_curve:
            gains = pd.DataFrame({"OOB": object.oobag_improve, "smoothed": smooth})
            panels.append((gains, "OOB improvement"))
        for (table, label), own in zip(panels, panel_options(len(panels), options), strict=True):
            draw_errors(table, "Iteration", label, best[method], own)
    return best[method]


def _loess(values: np.ndarray) -> np.ndarray:
    """Loess against position, at the span that R's gbm.perf uses.

    As in R, quadratics are fitted at a few knots and blended (Cleveland and Grosse, 1991).
    """
    from scipy.interpolate import CubicHermiteSpline

    n = len(values)
    if n < 5:
        return values
    neighbours = int(n * 3.6 / min(max(4, n / 10), 50) + 1e-5)
    knots, cells = [-0.005 * (n - 1), 1.005 * (n - 1)], [(0, n - 1)]
    for first, last in cells:
        if last - first >= max(neighbours // 5, 1):
            knots.append(middle := (first + last) // 2)
            cells += [(first, middle), (middle + 1, last)]
    places, fits = np.arange(n), []
    for knot in sorted(knots):
        offsets = places - knot
        radius = np.sort(np.abs(offsets))[neighbours - 1]
        near = np.abs(offsets) < radius
        root_weights = (1 - np.abs(offsets[near] / radius) ** 3) ** 1.5
        design = np.vander(offsets[near], 3, increasing=True) * root_weights[:, None]
        fits.append(np.linalg.lstsq(design, values[near] * root_weights)[0][:2])
    return CubicHermiteSpline(sorted(knots), *np.transpose(fits))(places)
