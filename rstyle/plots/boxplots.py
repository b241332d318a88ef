"""R's `boxplot`."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from rstyle.base.arguments import flag, number
from rstyle.base.factors import combination_codes
from rstyle.base.results import Result, Section
from rstyle.base.text import level_text
from rstyle.base.times import clock_of
from rstyle.base.vectors import as_factor, as_numbers, to_pandas
from rstyle.plots.abbreviations import abbreviable
from rstyle.plots.canvas import panel
from rstyle.plots.distributions import label_groups, require_few
from rstyle.plots.marks import line_styles, point_key
from rstyle.plots.pages import with_par
from rstyle.plots.palette import color_classes, paints
from rstyle.plots.parameters import PLOT_PARAMETERS, check_options, recycled
from rstyle.plots.scales import as_column, places, plain_numbers, show_dates
from rstyle.plots.variables import Variable, as_columns, from_formula
from rstyle.stats.binning import Box, box_statistics

# R styles each part of a box by names such as outpch and whisklty. Those of outliers have effect.
PART_STYLES = (
    *("boxfill", "staplewex", "outwex", "show_names"),
    *map(
        "".join,
        itertools.product(
            ("box", "med", "whisk", "staple", "out"), ("lty", "lwd", "col", "pch", "cex", "bg")
        ),
    ),
)
BOX_ARGUMENTS = (
    *("range", "width", "varwidth", "notch", "outline", "names", "border", "horizontal", "at"),
    *("boxwex", "pars", *PART_STYLES),
)
GROUPING = ("drop", "sep", "lex_order")
STATISTICS = ("lower whisker", "lower hinge", "median", "upper hinge", "upper whisker")


@dataclass(frozen=True, repr=False, eq=False)
class BoxStatistics(Result):
    """What `boxplot` drew. `stats` and `conf` have a column per box."""

    stats: np.ndarray
    n: np.ndarray
    conf: np.ndarray
    # The outliers, and the box of each, numbered from 1 as on the axis.
    out: np.ndarray
    group: np.ndarray
    names: list[str]

    def _sections(self) -> Iterator[Section]:
        yield pd.DataFrame(self.stats, STATISTICS, self.names)


@abbreviable(*BOX_ARGUMENTS, *GROUPING)
def boxplot(
    x: Any, *more: Any, data: Any = None, subset: Any = None, plot: bool = True, **options: Any
) -> BoxStatistics:
    """Draw box plots at 1, 2, …, and return `stats`, `n`, `conf`, `out`, `group` and `names`.

    Args:
        x: A formula such as "y ~ g" or "y ~ g * h", whose groups may be numbers; a vector; or a
            frame, matrix, dict or list of vectors, with a box for each.
        *more: More vectors. After a formula, the data.
        data, subset: The formula's data, and its rows.
        plot: False only computes.
        **options: `range` (1.5: how many box lengths a whisker may reach), `varwidth`, `width`,
            `boxwex`, `notch`, `outline`, `names`, `border`, `horizontal`, `at`, `drop` (leave out
            empty groups), `sep`, `lex_order`, and R's graphical parameters.

    Example:
        >>> from rstyle import *
        >>> boxplot("age ~ Default", data("credit"), col=["pink", "lightblue"]).stats[2].tolist()
        [34.0, 31.0]
    """
    check_options(
        options, "boxplot", ("data", "subset", *GROUPING, *BOX_ARGUMENTS, *PLOT_PARAMETERS)
    )
    grouping = {name: options.pop(name) for name in GROUPING if name in options}
    if isinstance(x, str):
        response, factors, options = from_formula(x, more[0] if more else data, subset, options)
        if response is None:
            raise ValueError(f'boxplot() needs a formula like "y ~ group", not {x!r}.')
        return boxes_by_group(response, factors, options, plot, **grouping)[0]
    if data is not None or subset is not None:
        raise TypeError('data= and subset= go with a formula, such as "y ~ group".')
    samples = _samples(to_pandas(x), more)
    numbers = [plain_numbers(name, column) for name, column in samples]
    labels = [name for name, _ in samples]
    return _boxes(numbers, labels, ("", ""), clock_of(samples[0].values), options, plot)[0]


def _samples(x: Any, more: Sequence[Any]) -> list[Variable]:
    named: Any
    if more or (isinstance(x, list | tuple) and any(map(np.ndim, x))):
        named = enumerate([x, *more] if more else x, 1)
    elif isinstance(x, Mapping) or np.ndim(x) == 2:
        named = (x if isinstance(x, Mapping) else as_columns(x)).items()
    else:
        named = [("", x)]
    if not (found := [Variable(level_text(k), as_column("x", values)) for k, values in named]):
        raise ValueError("There is nothing to plot.")
    return found


def boxes_by_group(
    response: Variable,
    factors: list[Variable],
    options: Mapping[str, Any],
    plot: bool = True,
    drop: bool = False,
    sep: str = ".",
    lex_order: bool = False,
) -> tuple[BoxStatistics, Any]:
    """A box for each combination of levels, and the axes.

    The first factor changes fastest, or with `lex_order` the last.
    """
    each, xlab = [as_factor(*factor) for factor in factors], " : ".join(f.name for f in factors)
    order = -1 if flag("lex_order", lex_order) else 1
    each = each[::order]
    shape = [len(factor.categories) for factor in each]
    require_few(range(int(np.prod(shape, dtype=float))), xlab)
    combinations = itertools.product(*(factor.categories for factor in each[::-1]))
    labels = np.array([sep.join(map(level_text, levels[::-order])) for levels in combinations])
    groups = pd.Categorical.from_codes(combination_codes(each), range(len(labels)))
    groups = groups.remove_unused_categories() if flag("drop", drop) else groups
    y = as_numbers(*response)
    samples = [y[groups.codes == code] for code in range(len(groups.categories))]
    names, own = (xlab, response.name), colored_by_group(options, groups)
    kept = labels[groups.categories].tolist()
    return _boxes(samples, kept, names, clock_of(response.values), own, plot)


def colored_by_group(options: Mapping[str, Any], groups: pd.Categorical) -> dict[str, Any]:
    """Turn a `col` with a class for each row into one for each group, or drop it if they mix."""
    own, classes = dict(options), color_classes(options.get("col"))
    if classes is not None and len(classes) == len(groups):
        by_group = pd.Series(classes).groupby(groups, observed=False)
        own["col"] = by_group.first() if by_group.nunique().max() == 1 else None
    return own


def _boxes(
    samples: list[np.ndarray],
    labels: list[str],
    axis_names: tuple[str, str],
    clock: Any,
    options: Mapping[str, Any],
    plot: bool,
) -> tuple[BoxStatistics, Any]:
    require_few(samples, "x")
    options = {**options.get("pars", {}), **options}
    found = [
        box_statistics(each, number("range", options.get("range", 1.5), 0)) for each in samples
    ]
    if not any(box.n for box in found):
        raise ValueError("There are no values to plot.")
    for name in ("names", "at", "width"):
        if options.get(name) is not None and np.size(options[name]) != len(found):
            raise ValueError(f"{name} has {np.size(options[name])} values, for {len(found)} boxes.")
    if options.get("names") is not None:
        labels = list(map(level_text, as_column("names", options["names"])))
    result = BoxStatistics(
        np.column_stack([box.stats for box in found]),
        np.array([box.n for box in found]),
        np.column_stack([box.conf for box in found]),
        np.concatenate([box.out for box in found]),
        np.repeat(np.arange(1, len(found) + 1), [len(box.out) for box in found]),
        labels,
    )
    return result, _draw(found, labels, axis_names, clock, options) if flag("plot", plot) else None


def _draw(
    found: list[Box],
    labels: list[str],
    axis_names: tuple[str, str],
    clock: Any,
    options: Mapping[str, Any],
) -> Any:
    style = with_par(options)
    at = as_numbers("at", as_column("at", style.get("at", range(1, len(found) + 1))))
    sizes = np.ones(len(found))
    if flag("varwidth", style.get("varwidth", False)):
        sizes = np.sqrt([box.n for box in found])
    sizes = np.ravel(style.get("width", sizes))
    widths = sizes / sizes.max() * np.asarray(style.get("boxwex", 0.8 if len(found) > 1 else 0.4))
    order = -1 if flag("horizontal", style.get("horizontal", False)) else 1
    general = {key: value for key, value in options.items() if key not in BOX_ARGUMENTS}
    # As in R, ylim is for the values whichever way the boxes lie.
    limits = [general.pop("xlim", None), general.pop("ylim", None)]
    if limits[0] is None and not style.get("add"):
        limits[0] = at.min() - 0.6, at.max() + 0.6
    general |= dict(zip(("xlim", "ylim")[::order], limits, strict=True))
    xlab, ylab = axis_names[::order]
    with panel(general, xlab=xlab, ylab=ylab, restyle=False) as ax:
        along, across = (ax.xaxis, ax.yaxis)[::order]
        show_dates(across, clock)
        edges = line_styles({**style, "col": style.get("border")}, len(found))
        fills = paints(style.get("boxfill", style.get("col")), len(found), "lightgrey")
        for box, place, width, edge, fill in zip(found, at, widths, edges, fills, strict=True):
            if box.n:
                ax.bxp([_placed(box, across)], [place], widths=[width], **_look(style, edge, fill))
        if not style.get("add"):
            label_groups(along, *((at, labels) if any(labels) else ([], [])))
    return ax


def _placed(box: Box, axis: Any) -> dict[str, Any]:
    """The box's statistics as places on the axis, under matplotlib's names."""
    names = ("whislo", "q1", "med", "q3", "whishi", "cilo", "cihi")
    ends = dict(zip(names, places(axis, np.append(box.stats, box.conf)), strict=True))
    return ends | {"fliers": places(axis, box.out)}


def _look(style: Mapping[str, Any], edge: dict[str, Any], fill: Any) -> dict[str, Any]:
    """The arguments of matplotlib's `bxp` for one box."""
    pch, bg, cex = (
        recycled(style.get(f"out{key}", style.get(key, default)), 1)[0]
        for key, default in [("pch", 1), ("bg", 0), ("cex", 1)]
    )
    ink = paints(style.get("outcol"), 1, edge["color"])[0]
    return {
        "patch_artist": True,
        "manage_ticks": False,
        "orientation": "horizontal" if style.get("horizontal") else "vertical",
        "shownotches": flag("notch", style.get("notch", False)),
        "showfliers": flag("outline", style.get("outline", True)),
        "boxprops": {"facecolor": fill, "edgecolor": edge["color"], "lw": edge["linewidth"]},
        "medianprops": edge | {"linewidth": 2 * edge["linewidth"], "solid_capstyle": "butt"},
        "whiskerprops": edge | ({} if "lty" in style else {"linestyle": "--"}),
        "capprops": edge,
        "flierprops": {"marker": ""} | point_key(pch, ink, paints(bg, 1)[0], 0.85 * cex),
    }
