"""Principal components."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Unpack

import numpy as np
import pandas as pd

from rstyle.base.arguments import choice, flag, number, whole
from rstyle.base.errors import listing
from rstyle.base.magnitudes import require_scale
from rstyle.base.matrices.storage import Matrix
from rstyle.base.memory import require_memory
from rstyle.base.printing import matrix_text, named_text
from rstyle.base.results import Result, Section, dropped_note
from rstyle.design.blueprint import NewData
from rstyle.fits.decorator import model, second_name
from rstyle.fits.fit import Fit
from rstyle.fits.record import Record
from rstyle.models.unsupervised.inputs import LARGEST_VALUE, numeric_rows
from rstyle.plots.parameters import PlotOptions
from rstyle.solvers.components import Standardised, column_means, column_spreads, components
from rstyle.solvers.triangular import suited_blas
from rstyle.stats.scaling import scale_columns

MOST_PRINTED = 40


def component_names(count: int) -> list[str]:
    return [f"PC{number}" for number in range(1, count + 1)]


@dataclass(frozen=True, repr=False, eq=False)
class PrcompSummary(Result):
    """`importance` has a column for each component. The first `kept` of them are printed."""

    importance: pd.DataFrame
    kept: int

    def _sections(self) -> Iterator[Section]:
        count = self.importance.shape[1]
        which = f"first k={self.kept} (out of {count}) " if self.kept < count else ""
        shown = self.importance.iloc[:, : self.kept].copy()
        shown.iloc[1:] = shown.iloc[1:].round(5)
        yield f"Importance of {which}components:\n{matrix_text(shown, 4)}"


@dataclass(frozen=True, repr=False, eq=False)
class PrcompFit(Fit):
    """Principal components."""

    # The components' standard deviations. For sparse x with `rank_`, only the first.
    sdev: np.ndarray
    # Columns × components.
    _rotation: np.ndarray
    # None where the columns were not centred, or not scaled.
    _center: np.ndarray | None
    _scale: np.ndarray | None
    # Of all the components, found or not.
    total_variance: float
    # Rows × components, or None with retx=False.
    _scores: np.ndarray | None

    @property
    def rotation(self) -> pd.DataFrame:
        """The loadings: a row for each column of x, and a column for each component."""
        return pd.DataFrame(self._rotation, self.blueprint.columns, self._names(), copy=True)

    @property
    def x(self) -> pd.DataFrame | None:
        """The scores of the fitted rows."""
        if self._scores is None:
            return None
        scores = pd.DataFrame(self._scores, self.record.index, self._names(), copy=True)
        return self.record.padded(scores)

    @property
    def center(self) -> pd.Series | bool:
        """What was taken from each column, or False."""
        return self._by_column(self._center)

    @property
    def scale(self) -> pd.Series | bool:
        """What each column was divided by, or False."""
        return self._by_column(self._scale)

    def _by_column(self, values: np.ndarray | None) -> pd.Series | bool:
        return False if values is None else pd.Series(values, self.blueprint.columns, copy=True)

    def _names(self) -> list[str]:
        return component_names(self._rotation.shape[1])

    def predict(self, newdata: Any = None) -> pd.DataFrame:  # type: ignore[override]
        """The scores, with a column for each component.

        Args:
            newdata: Rows to centre, scale and rotate as the fitted ones were. By default, those.
        """
        if newdata is None and (scores := self.x) is not None:
            return scores
        new = self._replay(newdata)
        values = new.blank(self.predict_coded(new))
        scores = pd.DataFrame(values, new.index, self._names(), copy=False)
        return self.record.padded(scores) if newdata is None else scores

    def predict_coded(self, new: NewData) -> np.ndarray:
        with suited_blas(len(self._rotation)):
            return _standardised(new.x, self._center, self._scale).times(self._rotation)

    def summary(self) -> PrcompSummary:
        """Each component's standard deviation and share of the variance, as `importance`."""
        shares = self.sdev**2 / self.total_variance
        rows = ["Standard deviation", "Proportion of Variance", "Cumulative Proportion"]
        values = np.array([self.sdev, shares, shares.cumsum()])
        importance = pd.DataFrame(values, rows, component_names(len(shares)))
        return PrcompSummary(importance, self._rotation.shape[1])

    def plot(self, npcs: int = 10, type: str = "barplot", **options: Unpack[PlotOptions]) -> Any:
        """The scree plot: the variance of each component.

        Args:
            npcs: The most components to show.
            type: "barplot" or "lines".
            **options: R's common plotting arguments.
        """
        from rstyle.plots.components import scree

        variances = self.sdev[: whole("npcs", npcs, 1)] ** 2
        return scree(variances, choice("type", type, ("barplot", "lines")) == "lines", options)

    def _sections(self) -> Iterator[Section]:
        count, (width, kept) = len(self.sdev), self._rotation.shape
        deviations = named_text(component_names(count), self.sdev)
        yield f"Standard deviations (1, .., p={count}):\n{deviations}"
        heading = f"Rotation (n x k) = ({width} x {kept}):"
        if max(width, kept) <= MOST_PRINTED:
            yield f"{heading}\n{matrix_text(self.rotation)}"
        else:
            yield from (heading, self.rotation)
        yield dropped_note(self.dropped)


@model(arrange=second_name("scale_", "scale"))
def prcomp(
    x: Any = None,
    data: Any = None,
    *,
    subset: Any = None,
    retx: bool = True,
    center: Any = True,
    scale: Any = False,
    tol: float | None = None,
    rank_: int | None = None,
    scale_: Any = None,
) -> PrcompFit:
    """Principal components, with the fields `sdev`, `rotation`, `x`, `center` and `scale`.

    Each component's largest loading is positive, so a sign can differ from R's.

    Args:
        x: A numeric data frame, a dense or sparse matrix, or a formula such as "~ a + b".
        data: The formula's data. Rows with missing values are left out.
        subset: The rows to use: positions, names, a mask, or an R expression as text.
        retx: Whether to keep the scores, as the field `x`.
        center: True for the means, False for none, or a value per column.
        scale: True for unit variances, False for none, or a value per column.
        tol: Leave out components whose standard deviation is at most this share of the first's.
        rank_: The most components to keep. For sparse x, only these are computed.
        scale_: The same as `scale`, which R spells `scale.`.

    Example:
        >>> from rstyle import *
        >>> pca = prcomp(data("USArrests"), scale=True)
        >>> pca.sdev.round(3)
        array([1.575, 0.995, 0.597, 0.416])
        >>> predict(pca, data("USArrests")[:2]).round(2)
                  PC1   PC2   PC3   PC4
        Alabama  0.98 -1.12 -0.44 -0.15
        Alaska   1.93 -1.06  2.02  0.43
    """
    retx, tol = flag("retx", retx), None if tol is None else number("tol", tol, 0)
    training = numeric_rows("prcomp", x, data, subset)
    rows, width = training.x.shape
    rank = min(rows, width, width if rank_ is None else whole("rank_", rank_, 1))
    what = f"{rank:,} components of a {rows:,} × {width:,} matrix"
    require_memory(8 * rank * (rows + width), what, "Ask for fewer, with rank_.")
    centres, scales, variance = _moments(training.x, training.columns, center, scale)
    matrix, root = _standardised(training.x, centres, scales), np.sqrt(max(rows - 1, 1))
    values, rotation = components(matrix, rank)
    if tol is not None:
        rotation = rotation[:, : max(np.count_nonzero(values > tol * values[0]), 1)].copy()
    with suited_blas(width):
        scores = matrix.times(rotation) if retx else None
    return PrcompFit(
        Record.of(training), values / root, rotation, centres, scales, variance, scores
    )


def _moments(
    x: Matrix, columns: pd.Index, center: Any, scale: Any
) -> tuple[np.ndarray | None, np.ndarray | None, float]:
    """The centres, the scales, and the total variance that they leave."""
    # With no rows, this only reads and checks the values that were given per column.
    _, centres, scales = scale_columns(np.empty((0, len(columns))), center, scale, columns)
    if _is(center, True):
        centres = column_means(x)
    spreads = column_spreads(x, centres)
    for column in np.flatnonzero(spreads < 1 / LARGEST_VALUE) if _is(scale, True) else ():
        require_scale(
            f"The column {listing(columns[[column]])}", abs(x[:, [column]]).max(), LARGEST_VALUE
        )
    constant = spreads == 0
    if constant.all():
        raise ValueError("Every row of x is the same, so there is no variance to explain.")
    if _is(scale, True):
        if constant.any():
            raise ValueError(
                f"The column {listing(columns[constant])} is constant, so it cannot be scaled to "
                "unit variance. Leave it out."
            )
        scales = spreads
    return (
        None if _is(center, False) else centres.copy(),
        None if _is(scale, False) else scales.copy(),
        float(np.sum((spreads / scales) ** 2)),
    )


def _is(argument: Any, value: bool) -> bool:
    return isinstance(argument, bool | np.bool_) and bool(argument) == value


def _standardised(x: Matrix, centres: np.ndarray | None, scales: np.ndarray | None) -> Standardised:
    zeros = np.zeros(x.shape[1])
    return Standardised.of(
        x, zeros if centres is None else centres, zeros + 1 if scales is None else scales
    )


def biplot(
    x: PrcompFit,
    choices: Any = (1, 2),
    scale: float = 1,
    pc_biplot: bool = False,
    *,
    xlabs: Any = None,
    ylabs: Any = None,
    expand: float = 1,
    var_axes: bool = True,
    arrow_len: Any = None,
    **options: Unpack[PlotOptions],
) -> Any:
    """Draw the rows' scores on two components, with an arrow for each column's loadings.

    The arrows' scales are on the top and the right.

    Args:
        x: A fit from `prcomp`.
        choices: The two components, numbered from 1 as in their names.
        scale: From 0 to 1. The loadings are multiplied, and the scores divided, by the singular
            values to this power. With 0, both are drawn as they are.
        pc_biplot: Multiply the scores, and divide the loadings, by the root of the number of rows.
        xlabs: A label for each row. By default their names, or dots if there are over 500.
        ylabs: A label for each column. By default their names; only the 50 longest arrows show.
        expand: Stretches the arrows, and their scales with them.
        var_axes: False names the columns without arrows.
        arrow_len: Has no effect.
        **options: R's common plotting arguments. `col` and `cex` may have one value for the rows
            and one for the columns.

    Example:
        >>> from rstyle import *
        >>> biplot(prcomp(data("USArrests"), scale=True), scale=0).get_xlabel()
        'PC1'
    """
    from rstyle.plots.components import scores_and_loadings

    if not isinstance(x, PrcompFit):
        raise TypeError(f"biplot() takes a fit from prcomp, not a {type(x).__name__}.")
    loadings = x.rotation
    if np.shape(choices) != (2,):
        raise ValueError("choices must be two components, such as (1, 2).")
    pair = [whole("choices", each, 1, loadings.shape[1]) - 1 for each in choices]
    stretch = (x.sdev[pair] * np.sqrt(x.nobs)) ** number("scale", scale, 0, 1)
    if not stretch.all():
        raise ValueError("One of these components has no variance. Pass scale=0.")
    if flag("pc_biplot", pc_biplot):
        stretch /= np.sqrt(x.nobs)
    scores = x.predict().iloc[:, pair] / stretch
    arrows = number("expand", expand, 0, strict=True), flag("var_axes", var_axes)
    return scores_and_loadings(
        scores, loadings.iloc[:, pair] * stretch, xlabs, ylabs, *arrows, options
    )
