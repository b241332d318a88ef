"""Coefficient paths and cross-validation curves."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from rstyle.plots.canvas import panel
from rstyle.plots.palette import colors
from rstyle.plots.parameters import Axes, PlotOptions, plain

TOP_TICKS = 5
MAX_LABELS = 15


def log_lambda(lambdas: np.ndarray) -> np.ndarray:
    """log λ, with NaN, which is not drawn, at λ = 0."""
    if not lambdas.any():
        raise ValueError("This fit has no penalty, so there is no path to plot.")
    return np.log(np.where(lambdas > 0, lambdas, np.nan))


def coefficient_paths(
    position: np.ndarray,
    values: np.ndarray,
    options: PlotOptions,
    *,
    xlab: str,
    top: np.ndarray | None,
    marks: Sequence[float] = (),
    main: Any = None,
    color: Any = "navy",
    labels: Sequence[Any] | None = None,
) -> Axes:
    """A line for each column of `values` (segments × coefficients). `top` labels the segments."""
    from matplotlib.collections import LineCollection

    with panel(options, xlab=xlab, ylab="coefficient", main=main) as ax:
        lines = np.stack([np.broadcast_to(position, values.T.shape), values.T], axis=-1)
        ink = colors(options, max(len(lines), 1), color)
        ax.add_collection(LineCollection(list(lines), colors=ink, linewidths=1))
        ax.plot(position, np.zeros(len(position)), color="grey", linewidth=0.5)
        if len(position) == 1:
            ax.scatter(lines[:, 0, 0], lines[:, 0, 1], c=ink[: len(lines)], s=12)
        ax.autoscale_view()
        if labels is not None:
            _label_ends(ax, position, values[-1], labels, ink)
        _annotate(ax, position, top, marks)
    return ax


def _label_ends(
    ax: Axes, position: np.ndarray, ends: np.ndarray, labels: Sequence[Any], ink: list[Any]
) -> None:
    """Name the largest coefficients, skipping names that would overlap."""
    side = 1 if position[-1] >= position[0] else -1
    room = np.ptp(ax.get_ylim()) / 28
    placed: list[float] = []
    for j in np.argsort(-np.abs(ends))[:MAX_LABELS]:
        if ends[j] and all(abs(ends[j] - other) > room for other in placed):
            placed.append(ends[j])
            ax.annotate(
                plain(labels[j]),
                (position[-1], ends[j]),
                (3 * side, 0),
                textcoords="offset points",
                ha="left" if side > 0 else "right",
                va="center",
                fontsize=8,
                color=ink[j],
            )
    letters = max((len(text.get_text()) for text in ax.texts), default=0)
    ax.update_datalim([(position[-1] + 0.035 * min(letters, 25) * (position[-1] - position[0]), 0)])
    ax.autoscale_view()


def error_curve(
    lambdas: np.ndarray,
    mean: np.ndarray,
    error: np.ndarray,
    options: PlotOptions,
    *,
    ylab: str,
    top: np.ndarray | None,
    marks: Sequence[int],
    color: str = "navy",
) -> Axes:
    position = log_lambda(lambdas)
    with panel(options, xlab="log lambda", ylab=ylab) as ax:
        ax.vlines(position, mean - error, mean + error, color="0.72", linewidth=1)
        ax.plot(position, mean, "o", markersize=3, color=colors(options, 1, color)[0])
        _annotate(ax, position, top, position[list(marks)].tolist())
    return ax


def _annotate(
    ax: Axes, position: np.ndarray, top: np.ndarray | None, marks: Sequence[float]
) -> None:
    for mark in marks:
        ax.axvline(mark, color="0.25", linestyle=":", linewidth=1.2)
    drawn = np.flatnonzero(np.isfinite(position))
    if top is None or not len(drawn):
        return
    wanted = np.linspace(position[drawn].min(), position[drawn].max(), TOP_TICKS)
    nearest = np.unique(drawn[np.abs(position[drawn, None] - wanted).argmin(axis=0)])
    above = ax.secondary_xaxis("top")
    above.set_xticks(position[nearest], [f"{count:.0f}" for count in top[nearest]])
    above.tick_params(length=2)
