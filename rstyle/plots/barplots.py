"""R's `barplot` and `mosaicplot`."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from rstyle.base.arguments import flag
from rstyle.base.matrices.named import as_pandas
from rstyle.base.vectors import as_factor, as_numbers
from rstyle.plots.abbreviations import abbreviable
from rstyle.plots.canvas import panel
from rstyle.plots.distributions import MAX_GROUPS, UNBOXED, label_groups, mosaic, outlined
from rstyle.plots.legends import legend
from rstyle.plots.marks import BESIDE
from rstyle.plots.palette import colors, greys
from rstyle.plots.parameters import FONT_SIZE, PLOT_PARAMETERS, check_options, plain
from rstyle.plots.scales import as_column
from rstyle.plots.variables import from_formula
from rstyle.stats.tables import table

BAR_ARGUMENTS = (
    *("border", "axisnames", "cex_names", "plot", "offset", "args_legend", "data", "subset"),
    *("density", "angle", "inside", "axis_lty"),  # These have no effect.
)
MAX_BARS = 5000
# Pearson residuals past these get the lighter and the darker shade.
SHADES = {
    "below −4": "#E8584F",
    "−4 to −2": "#F7BDB8",
    "−2 to 2": "white",
    "2 to 4": "#BCC6F5",
    "above 4": "#5C72E0",
}


@abbreviable(*BAR_ARGUMENTS)
def barplot(
    height: Any,
    width: Any = 1,
    space: Any = None,
    names_arg: Any = None,
    legend_text: Any = None,
    beside: bool = False,
    horiz: bool = False,
    **options: Any,
) -> np.ndarray:
    """Draw bars, and return their midpoints: a matrix for a matrix with `beside`.

    Args:
        height: A vector; a table or matrix, whose columns are stacks; or a formula such as
            "y ~ group" or "y ~ part + group".
        width: Of each bar. After a formula, the data.
        space: The gap before each bar, in mean widths. With `beside`, (within, between) groups.
        names_arg: A name for each bar or group. `names` will do.
        legend_text: A name for each row, or True for the table's own. `legend` will do.
        beside: Put a column's bars side by side.
        horiz: Lay the bars on their sides.
        **options: `col`, `border`, `axisnames`, `cex_names`, `offset`, `args_legend` (a dict),
            `plot`, `data`, `subset` and R's graphical parameters.

    Example:
        >>> from rstyle import *
        >>> barplot(table(data("credit").history), col="tan").tolist()
        [0.7, 1.9, 3.1]
    """
    known = ("width", "space", "names_arg", "legend_text", "beside", "horiz", *BAR_ARGUMENTS)
    check_options(options, "barplot", (*known, *PLOT_PARAMETERS))
    if isinstance(height, str):
        data, width = (options["data"], width) if "data" in options else (width, 1)
        height, titles = _from_formula(height, None if np.isscalar(data) else data, options)
        options = dict(zip(("xlab", "ylab")[:: -1 if horiz else 1], titles, strict=True)) | options
    values, parts, groups = _heights(as_pandas(height))
    is_matrix = values.ndim == 2
    is_stacked = is_matrix and not flag("beside", beside)
    count = values.shape[1] if is_stacked else values.size
    if not 0 < values.size <= MAX_BARS:
        raise ValueError(f"barplot() draws 1 to {MAX_BARS:,} bars, not {values.size:,}.")
    if is_matrix and beside and (space is None or np.size(space) == 2):
        within, between = (0, 1) if space is None else space
        space = [between, *[within] * (len(values) - 1)]
    widths = np.resize(as_numbers("width", as_column("width", width)), count)
    gaps = np.resize(0.2 if space is None else space, count) * widths.mean()
    middles = np.round(np.cumsum(gaps + widths) - widths / 2, 12)
    shaped = middles.reshape(values.shape, order="F") if is_matrix and beside else middles
    names = groups if names_arg is None else as_column("names_arg", names_arg)
    spots = middles if names is None or len(names) == count else np.atleast_2d(shaped).mean(axis=0)
    if names is not None and len(names) != len(spots):
        raise ValueError(f"names_arg has {len(names)} names, for {len(spots)} bars or groups.")
    if not flag("plot", options.get("plot", True)):
        return shaped
    fills = colors(
        options, len(values) if is_stacked else count, greys(len(values)) if is_matrix else "grey"
    )
    general = {key: value for key, value in options.items() if key not in BAR_ARGUMENTS}
    with panel({**UNBOXED, **general}) as ax:
        stacks = values if is_stacked else values.reshape(1, -1, order="F")
        base = np.resize(options.get("offset", 0.0), count)
        for row, lengths in enumerate(stacks):
            look = outlined(options, options.get("border"), count)
            look["color"] = [fills[row]] if is_stacked else fills
            (ax.barh if flag("horiz", horiz) else ax.bar)(middles, lengths, widths, base, **look)
            base = base + np.nan_to_num(lengths)
        if not options.get("add"):
            _name_bars(ax.yaxis if horiz else ax.xaxis, spots, names, options)
        texts = parts if legend_text is True else None if legend_text is False else legend_text
        if texts is not None:
            # A stack's legend reads from its top.
            _add_legend(ax, texts, fills, -1 if is_stacked != bool(horiz) else 1, options)
    return shaped


def _heights(height: Any) -> tuple[np.ndarray, Any, Any]:
    """The numbers, and any names of their rows and of their columns."""
    if isinstance(height, Mapping):
        height = pd.Series(height)
    if isinstance(height, pd.DataFrame):
        columns = [as_numbers("height", column) for _, column in height.items()]
        return np.transpose(columns), height.index, height.columns
    if np.ndim(height) == 2:
        return np.asarray(height, dtype=float), None, None
    has_names = isinstance(height, pd.Series) and (
        not isinstance(height.index, pd.RangeIndex) or height.index.name is not None
    )
    names = height.index if has_names else None
    return as_numbers("height", as_column("height", height)), names, names


def _from_formula(formula: str, data: Any, options: Mapping[str, Any]) -> tuple[Any, list[str]]:
    response, factors, _ = from_formula(formula, data, options.get("subset"), {})
    if response is None or len(factors) > 2:
        raise ValueError(f'barplot() takes "y ~ group" or "y ~ part + group", not {formula!r}.')
    groups = [as_factor(*factor) for factor in factors]
    cells = pd.Series(as_numbers(*response)).groupby(groups, observed=False)
    if cells.size().max() > 1:
        raise ValueError("A group has several rows. Sum or average them first, with groupby.")
    heights = cells.first()
    return heights if len(groups) == 1 else heights.unstack(), [factors[-1].name, response.name]


def _name_bars(axis: Any, spots: np.ndarray, names: Any, options: Mapping[str, Any]) -> None:
    if names is None or not options.get("axisnames", True):
        spots, names = spots[:0], []
    step = max(-(-len(spots) // (MAX_GROUPS // 4)), 1)
    label_groups(axis, spots[::step], names[::step])
    axis.set_tick_params(length=0)
    if "cex_names" in options:
        axis.set_tick_params(labelsize=FONT_SIZE * options["cex_names"])


def _add_legend(ax: Any, texts: Any, fills: list[Any], order: int, options: Any) -> None:
    texts = list(as_column("legend_text", texts))
    own = {"legend": texts[::order], "fill": fills[: len(texts)][::order], "ax": ax}
    # By default it stands beside the plot, where it covers no bar.
    given = options.get("args_legend") or {}
    legend(**{"x": "topright" if given else "topleft", **own, **given})
    if not given:
        ax.get_legend().set(bbox_to_anchor=(1.02, 1), frame_on=False)


def mosaicplot(
    x: Any,
    data: Any = None,
    subset: Any = None,
    color: Any = None,
    shade: bool = False,
    border: Any = None,
    **options: Any,
) -> Any:
    """Draw a table as tiles whose areas are its counts, and return the axes.

    The last factor splits each column. With three or more, the others are combined across.

    Args:
        x: A table or matrix of counts, or a formula such as "~ a + b".
        data, subset: The formula's data, and its rows. After a table, the title comes second.
        color: A colour for each level of the last factor. `col` will do.
        shade: Colour each tile by its Pearson residual, under independence of across and up.
        border: The colour of the tiles' edges.
        **options: R's graphical parameters. `off`, `dir` and `sort` have no effect.

    Example:
        >>> from rstyle import *
        >>> mosaicplot("~ history + Default", data("credit"), color=[8, 2]).get_xlabel()
        'history'
    """
    own = ("data", "subset", "color", "shade", "border", "off", "dir", "sort")
    check_options(options, "mosaicplot", (*own, *PLOT_PARAMETERS))
    options = {key: value for key, value in options.items() if key not in own}
    if isinstance(x, str):
        response, factors, _ = from_formula(x, data, subset, {})
        x = table(*(pd.Series(v, name=n) for n, v in ([response] if response else []) + factors))
    elif isinstance(data, str):
        options["main"] = data
    elif data is not None or subset is not None:
        raise TypeError('data= and subset= go with a formula, such as "~ a + b".')
    counts = pd.DataFrame(as_pandas(x))
    if not all(dtype.kind in "fiu" for dtype in counts.dtypes) or not (counts >= 0).all(axis=None):
        raise ValueError('mosaicplot() takes counts, as table() gives, or a formula: "~ a + b".')
    if not isinstance(color, bool | None):
        options["col"] = color
    xlab = ", ".join(str(name) for name in counts.index.names if name is not None)
    ax = mosaic(counts, xlab, str(counts.columns.name or ""), options, border)
    if flag("shade", shade):
        _shade(ax, counts[counts.sum(axis=1) > 0])
    return ax


def _shade(ax: Any, counts: pd.DataFrame) -> None:
    from matplotlib.patches import Patch

    expected = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / counts.to_numpy().sum()
    residuals = (counts.to_numpy() - expected) / np.sqrt(np.where(expected > 0, expected, 1))
    shades = np.array(list(SHADES.values()))[np.digitize(residuals.T.ravel(), [-4, -2, 2, 4])]
    for tile, fill in zip(ax.patches[-counts.size :], shades, strict=True):
        tile.set_facecolor(fill)
    first = counts.iloc[0].to_numpy() / counts.iloc[0].sum()
    ax.set_yticks(1 - np.cumsum(first) + first / 2, map(plain, counts.columns))
    keys = [Patch(facecolor=fill, edgecolor="black", label=name) for name, fill in SHADES.items()]
    ax.legend(handles=keys[::-1], title="Pearson residual", **BESIDE)
