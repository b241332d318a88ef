"""A tree drawn with its labels, laid out so that none of them overlap."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from rstyle.base.arguments import number
from rstyle.plots.canvas import layer, panel
from rstyle.plots.palette import colors
from rstyle.plots.parameters import PlotOptions, plain

# Lengths are in units of the font size.
CHARACTER_WIDTH = 0.6
LINE_HEIGHT = 1.25
GAP = 1.5
BRANCH = 2.2
FONT_POINTS = 9.0
LARGEST_INCHES = (22.0, 14.0)
# Past these, the deepest splits are left out: nobody could read them.
MAX_NODES = 250
MAX_WIDTH = 320
NODE_LABEL = "rstyle-node"
TEXT_ARGUMENTS = (
    *("pretty", "splits", "label", "all", "digits", "use_n", "minlength", "fancy"),
    *("fwidth", "fheight"),
)


class TreeOptions(PlotOptions, total=False):
    """With what R's plot takes to arrange a tree. Here the layout follows from the labels."""

    branch: Any
    compress: Any
    nspace: Any
    margin: Any
    minbranch: Any


class DrawnNode(NamedTuple):
    """Nodes come parent first, then its left side, then its right.

    `shade` is a leaf's class, among all the levels, or its value scaled to run from 0 to 1.
    """

    parent: int
    lines: list[str]
    improvement: float
    shade: float


def draw_tree(
    nodes: list[DrawnNode],
    has_classes: bool,
    uniform: bool,
    cex: float | None,
    options: PlotOptions,
) -> Any:
    from matplotlib.collections import LineCollection

    depths = [0] * len(nodes)
    for node in range(1, len(nodes)):
        depths[node] = depths[nodes[node].parent] + 1
    deepest = int(np.count_nonzero(np.cumsum(np.bincount(depths)) < MAX_NODES)) - 1
    while True:
        children, is_cut_short = _visible_part(nodes, depths, deepest)
        labels = {node: nodes[node].lines + ["…"] * is_cut_short[node] for node in children}
        widths = {node: CHARACTER_WIDTH * max(map(len, labels[node])) + GAP for node in children}
        x = _across(children, widths, uniform)
        left = min(x[node] - widths[node] / 2 for node in x)
        right = max(x[node] + widths[node] / 2 for node in x)
        if deepest <= 1 or (right - left) * (cex or 1) <= MAX_WIDTH:
            break
        deepest -= 1
    y = _down(nodes, children, uniform)
    top, bottom = (
        LINE_HEIGHT + 1,
        min(y[node] - LINE_HEIGHT * len(labels[node]) for node in y) - 2.5,
    )
    size = np.array([right - left, top - bottom])
    inches = np.clip(size * FONT_POINTS * (cex or 1) / 72 + 0.5, (6.4, 4.0), LARGEST_INCHES)
    general = {key: value for key, value in options.items() if key in PlotOptions.__annotations__}
    with panel(general, inches=tuple(inches)) as ax:
        corners = [
            [(x[node], y[node]), (x[child], y[node]), (x[child], y[child])]
            for node in children
            for child in children[node]
        ]
        ax.add_collection(LineCollection(corners, colors="0.45", linewidths=1))
        ax.set(xlim=(left, right), ylim=(bottom, top))
        ax.set_axis_off()
        room = _room_in_points(ax)
        points = min(FONT_POINTS + 2, *(room / size)) if cex is None else FONT_POINTS * cex
        n_shades = int(max(node.shade for node in nodes)) + 1
        palette = colors(options, n_shades, None if has_classes else "C0")
        for node, lines in labels.items():
            box = {"boxstyle": "round,pad=0.25", "facecolor": "white", "edgecolor": "none"}
            is_leaf = not children[node] and not is_cut_short[node]
            if is_leaf:
                shade = nodes[node].shade
                fill = palette[int(shade)] if has_classes else palette[0]
                box.update(
                    facecolor=_tint(fill, 0.35 if has_classes else 0.05 + 0.55 * shade),
                    edgecolor="0.45",
                )
            ax.text(
                x[node], y[node], "\n".join(map(plain, lines)), fontsize=points, bbox=box,
                ha="center", va="top" if not children[node] else "center", in_layout=False,
                gid=NODE_LABEL,
            )  # fmt: skip
        if children[0]:
            note = "Left where the condition holds." + " Deeper splits are left out." * any(
                is_cut_short
            )
            ax.text(
                0,
                0,
                note,
                transform=ax.transAxes,
                fontsize=min(points, 8),
                color="0.4",
                va="bottom",
            )
    return ax


def restyle_labels(options: Mapping[str, Any]) -> None:
    """R's `text(fit)`. The labels are there already, so only their size and colour can change."""
    ax, style = layer("text", options, *TEXT_ARGUMENTS)
    if not (labels := [text for text in ax.texts if text.get_gid() == NODE_LABEL]):
        raise ValueError("text(fit) labels the plot of a tree. Call plot(fit) first.")
    for label, ink in zip(labels, colors(style, len(labels), "black"), strict=True):
        label.set_color(ink)
        if "cex" in style:  # They are as large as fits.
            wanted = (FONT_POINTS + 2) * number("cex", style["cex"], 0, strict=True)
            label.set_fontsize(min(wanted, label.get_fontsize()))


def _room_in_points(ax: Any) -> np.ndarray:
    inches, cell = ax.figure.get_size_inches(), ax.get_subplotspec()
    if cell is None or ax.figure.get_layout_engine() is None:
        return ax.get_position().size * inches * 72
    # The layout has yet to run. It will give the axes their cell of the grid, less margins.
    rows, columns = cell.get_geometry()[:2]
    share = len(cell.colspan) / columns, len(cell.rowspan) / rows
    return np.maximum(inches * share - (0.5 if rows * columns == 1 else 0.7), 0.5) * 72


def _tint(color: Any, strength: float) -> Any:
    from matplotlib.colors import to_rgb

    return tuple(1 - strength * (1 - np.array(to_rgb(color))))


def _visible_part(
    nodes: list[DrawnNode], depths: list[int], deepest: int
) -> tuple[dict[int, list[int]], list[bool]]:
    """The children of each node that is drawn, and which nodes have children that are not."""
    children: dict[int, list[int]] = {0: []}
    is_cut_short = [False] * len(nodes)
    for node in range(1, len(nodes)):
        if depths[node] <= deepest:
            children[node] = []
            children[nodes[node].parent].append(node)
        else:
            is_cut_short[nodes[node].parent] = True
    return children, is_cut_short


def _across(
    children: dict[int, list[int]], widths: dict[int, float], by_level: bool
) -> dict[int, float]:
    """Push sibling subtrees as close as their outlines allow (Reingold and Tilford, 1981)."""
    outlines: dict[int, np.ndarray] = {}  # The least and greatest x at each level of a subtree.
    reach: dict[int, float] = {}
    for node in reversed(children):
        outline = np.array([[-widths[node] / 2, widths[node] / 2]])
        if children[node]:
            left, right = (outlines.pop(child) for child in children[node])
            shared = min(len(left), len(right))
            reach[node] = max((left[:shared, 1] - right[:shared, 0]).max(), widths[node]) / 2
            below = (left - reach[node] if len(left) > shared else right + reach[node]).copy()
            below[:shared, 0], below[:shared, 1] = (
                left[:shared, 0] - reach[node],
                right[:shared, 1] + reach[node],
            )
            bar = reach[node] + GAP / 2
            outline = np.vstack([[-bar, bar], below])
        outlines[node] = outline if by_level else np.array([[outline.min(), outline.max()]])
    x = {0: 0.0}
    for node in sorted(reach):
        x[children[node][0]], x[children[node][1]] = x[node] - reach[node], x[node] + reach[node]
    return x


def _down(
    nodes: list[DrawnNode], children: dict[int, list[int]], uniform: bool
) -> dict[int, float]:
    tallest = max(len(nodes[node].lines) for node in children)
    level = max(LINE_HEIGHT * tallest + 1, BRANCH + 1)
    largest = max(node.improvement for node in nodes) or 1.0
    y = {0: 0.0}
    for node, below in children.items():
        length = level if uniform else max(BRANCH, 3 * level * nodes[node].improvement / largest)
        y.update((child, y[node] - length) for child in below)
    return y
