"""Shortened names and lesser arguments, as R's scripts have them."""

import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from matplotlib.colors import to_rgba_array
from numpy.testing import assert_allclose

from rstyle import (
    boxplot,
    cooks_distance,
    hatvalues,
    hist,
    kmeans,
    legend,
    lines,
    lm,
    plot,
    pls,
    qqnorm,
    text,
    tree,
)  # fmt: skip


def test_the_beginning_of_a_name_will_do():
    ax = plot([3, 1, 2])
    legend("top", h=True, leg=["a", "b"], lty=[1, 0], pch=[-1, 16])
    text([1, 2], [3, 1], label=["p", "q"])
    ax.figure.draw_without_rendering()
    first, second = (each.get_window_extent() for each in ax.get_legend().get_texts())
    assert first.y0 == pytest.approx(second.y0)
    assert ax.get_legend().get_lines()[0].get_markersize() == 0
    assert [each.get_text() for each in ax.texts] == ["p", "q"]
    assert hist([1, 2, 3], br=[0, 2, 4], lab=["x", "y"]).counts.tolist() == [2, 1]
    assert [each.get_text() for each in pyplot.gca().texts] == ["x", "y"]


def test_an_ambiguous_or_repeated_beginning_is_an_error():
    plot([3, 1, 2])
    with pytest.raises(TypeError, match="no argument 'pt'"):
        legend("top", ["a"], pt=2)
    with pytest.raises(TypeError, match="'horiz' twice"):
        legend("top", ["a"], h=True, horiz=False)


def test_a_trees_text_still_takes_label(seats):
    ax = plot(fit := tree("Sales ~ Price", seats))
    text(fit, label="yval", col="red")
    assert ax.texts[0].get_color() in ("red", "#FF0000")


@pytest.mark.parametrize("draw", [plot, boxplot, qqnorm])
def test_frame_removes_the_box(draw):
    draw([3, 1, 2], frame=False)
    assert not pyplot.gca().spines["top"].get_visible()


def test_a_sorted_series_is_drawn_by_position():
    errors = pd.Series([0.3, 0.1, 0.2], pd.Index([1, 5, 9], name="k"))
    assert plot(errors, type="l").lines[0].get_xdata().tolist() == [1, 5, 9]
    assert plot(errors.sort_values(), type="l").lines[0].get_xdata().tolist() == [1, 2, 3]


def test_lines_adds_a_histogram():
    first, second = hist([1, 2, 3], [0, 2, 4]), hist([1, 3, 3, 3], [0, 2, 4], plot=False)
    lines(second, col="transparent")
    assert [bar.get_height() for bar in pyplot.gca().patches] == [*first.counts, 1, 3]


@pytest.mark.parametrize("zone", [None, "America/Chicago"])
def test_dates_are_counted_by_the_calendar(zone):
    days = pd.Series(pd.date_range("2024-01-15", "2024-04-01", tz=zone))
    assert hist(days, "months", freq=True).counts.tolist() == [17, 29, 31, 1]
    assert hist(days, "weeks").counts.tolist() == [7] * 11 + [1]


def test_boxes_in_lexical_order(seats):
    found = boxplot("Sales ~ Urban * US", seats, sep=":", lex_order=True, plot=False)
    assert found.names == ["No:No", "No:Yes", "Yes:No", "Yes:Yes"]
    assert_allclose(found.stats[2], seats.groupby(["Urban", "US"], observed=True).Sales.median())


def test_a_regressions_plots_take_rs_arguments(seats):
    fit = lm("Sales ~ Price", seats)
    ax = plot(fit, 1, caption="Mine", add_smooth=False, labels_id=["z"] * 400, sub_caption="")
    assert (ax.get_title(), [each.get_text() for each in ax.texts]) == ("Mine", ["z"] * 3)
    assert len(ax.lines) == len(plot(fit, 1).lines) - 1
    leverage, drawn = hatvalues(fit), plot(fit, which=6).lines[0].get_xydata()
    assert_allclose(drawn, np.column_stack([leverage / (1 - leverage), cooks_distance(fit)]))


@pytest.mark.parametrize(
    ("col", "expected"),
    [((1, 0, 0, 0.5), (1, 0, 0, 0.5)), ((0, 0, 1), (0, 0, 1, 1)), ((1, 1, 1), (0, 0, 0, 1))],
)
def test_a_tuple_of_shares_is_one_colour(col, expected):
    hist([1, 2, 3, 4, 5], col=col)
    assert {bar.get_facecolor() for bar in pyplot.gca().patches} == {expected}


def test_a_models_points_take_a_style_for_each_row(seats):
    fills, is_us = np.where(seats.Urban == "Yes", "red", "blue"), (seats.US == "Yes").to_numpy()
    ax = plot(pls("Sales ~ Price + Age", seats), pch=21 + is_us, bg=fills, cex=1 + is_us)
    (drawn,) = ax.collections
    assert_allclose(drawn.get_facecolor(), to_rgba_array(fills))
    assert_allclose(drawn.get_sizes() / drawn.get_sizes().min(), (1 + is_us) ** 2)
    assert [len(path) == 5 for path in drawn.get_paths()] == is_us.tolist()
    ax = plot(kmeans(seats[["Price", "Age"]], 2), col=fills)
    assert_allclose(ax.collections[0].get_facecolor()[:, :3], to_rgba_array(fills)[:, :3])
