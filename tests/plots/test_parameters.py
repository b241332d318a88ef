"""Graphical parameters, colours and errors, which all plots share."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from matplotlib.colors import to_hex, to_rgba

import rstyle
from rstyle import (
    abline,
    boxplot,
    decision_regions,
    dev_off,
    hist,
    lda,
    legend,
    lines,
    lm,
    par,
    pdf,
    plot,
    png,
    roc,
    rpart,
    text,
)  # fmt: skip

COSMETIC = {"mgp": (2, 1, 0), "tck": -0.02, "cex_axis": 0.8, "font_lab": 3, "las": 1, "lwd": 2}
PLOTS = [
    *("plot(x)", "hist(x)", "boxplot(x)", "barplot(x[:3])", "matplot(x)", "qqnorm(x)"),
    *("curve(np.sin)", "mosaicplot(np.eye(2))", "pairs(fgl.iloc[:, :2])"),
    *("plot(lm('RI ~ Al', fgl), which=1)", "plot(roc(x, x > 0))", "plot(rpart('RI ~ Al', fgl))"),
]
LAYERS = [
    *("lines(x)", "points(x)", "abline(0, 1)", "text(1, 1)", "segments(0, 0, 1)", "title('a')"),
    *("mtext('a')", "axis(3)", "legend('top', 'a')", "qqline(x)", "par(bty='n')"),
]


@pytest.mark.parametrize("call", PLOTS + LAYERS)
def test_cosmetic_parameters_pass_and_misspelt_ones_do_not(call, fgl):
    names = {name: getattr(rstyle, name) for name in rstyle.__all__}
    names |= {"np": np, "fgl": fgl, "x": fgl.RI, "cosmetic": COSMETIC}
    if call in LAYERS:
        plot(fgl.RI)
    with pytest.raises(TypeError, match="Did you mean 'cex_lab'"):
        eval(call[:-1] + ", cex_lba=2)", names)
    eval(call[:-1] + ", **cosmetic)", names)
    assert len(pyplot.get_fignums()) == 1


def test_a_models_curve_takes_the_parameters_and_its_guide_does_not(fgl):
    ax = plot(roc(fgl.Mg, fgl.type == "WinF"), lty=3, lwd=2, xaxt="n", sub="below", col_lab=2)
    guide, drawn = ax.lines
    assert (drawn.get_linestyle(), drawn.get_linewidth()) == (":", 3)
    assert (guide.get_linestyle(), guide.get_linewidth()) == ("--", 1)
    assert (ax.get_xticklabels(), ax.texts[-1].get_text()) == ([], "below")
    assert to_hex(ax.xaxis.label.get_color()) == "#df536b"


def test_par_lasts_until_it_is_reset():
    par(pch=19, col="red", bty="l")
    assert to_hex(plot([1]).collections[0].get_facecolor()) == "#ff0000"
    assert to_hex(plot([1], col=1).collections[0].get_facecolor()) == "#000000"
    par()
    assert plot([1]).spines["top"].get_visible()


@pytest.mark.parametrize("col", ["Urban", "text", "list"])
def test_text_chooses_colours_and_gets_a_legend(seats, col):
    seats["Urban"] = seats.Urban.astype(str)
    col = {"text": seats.Urban, "list": list(seats.Urban)}.get(col, col)
    ax = plot("Sales ~ Price", seats, col=col)
    drawn = list(map(to_hex, ax.collections[0].get_edgecolors()))
    assert drawn == list(seats.Urban.map({"No": "#000000", "Yes": "#df536b"}))
    assert [label.get_text() for label in ax.get_legend().texts] == ["No", "Yes"]
    alone = plot("Sales ~ Price", seats, col=col, subset="Urban == 'Yes'").collections[0]
    assert set(map(to_hex, alone.get_edgecolors())) == {"#df536b"}


def test_colour_names_in_a_column_are_colours():
    ax = plot([1, 2, 3], col=pd.Series(["violetred", "transparent", None]))
    assert ax.get_legend() is None
    assert ax.collections[0].get_edgecolors()[:, 3].tolist() == [1, 0, 0]


def test_a_class_has_one_colour_in_every_plot(fgl):
    fit = lda("type ~ Mg + Al", fgl)
    scatter = plot("RI ~ Al", fgl, col="type").get_legend().legend_handles
    expected = [to_hex(key.get_markeredgecolor()) for key in scatter]
    for ax in (plot(fit), decision_regions(fit, fgl, n=10)):
        keys = ax.get_legend().legend_handles
        assert [to_hex(key.get_facecolor()[0]) for key in keys] == expected
    boxes = plot("RI ~ type", fgl, col="type").patches
    assert [to_hex(box.get_facecolor()) for box in boxes] == expected
    leaves = plot(rpart("type ~ Ba", fgl[fgl.type != "WinF"])).texts
    (head,) = (leaf for leaf in leaves if leaf.get_text().startswith("Head"))
    tint = 1 - 0.35 * (1 - np.array(to_rgba(expected[-1])))
    assert to_hex(head.get_bbox_patch().get_facecolor()) == to_hex(tint)


def test_ten_classes_have_ten_colours_which_a_legend_can_number():
    ax = plot(range(10), col=pd.Categorical(range(10)))
    legend("top", range(10), fill=range(1, 11))
    drawn = list(map(to_hex, ax.collections[0].get_edgecolors()))
    assert [to_hex(key.get_facecolor()) for key in ax.get_legend().legend_handles] == drawn
    assert len(set(drawn)) == 10


def test_the_diagnostics_labels_stay_apart(fgl):
    axes = plot(lm("RI ~ Ca + Ba", fgl), id_n=5)
    axes[0].figure.draw_without_rendering()
    for ax in axes:
        boxes = [pyplot.Text.get_window_extent(label) for label in ax.texts]
        assert len(boxes) == 5
        assert not any(one.overlaps(other) for one, other in combinations(boxes, 2))


def test_users_text_is_not_mathematics():
    ax = plot(pd.Series([1, 2], ["$a_$", "b"]), main="$^$", pch="$")
    text(1, 1, "$\\x$")
    legend("top", ["_$_$"], title="$^$")
    ax.figure.draw_without_rendering()
    assert len(ax.get_legend().texts) == 1


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: plot([1, 2], col=["red", "bleu"]), "'bleu' is not a colour. Did you mean 'blue'"),
        (lambda: plot([1, 2], [1, 2, 3]), "x has 2 values, but y has 3"),
        (lambda: plot([1], type="q"), "type must be one of"),
        (lambda: plot([1], lty="wavy", type="l"), "lty must be one of"),
        (lambda: hist([1, 5], [0, 1, 2]), "leave out 1 of x's values"),
        (lambda: hist(["a"]), "must be numbers"),
        (lambda: boxplot([1], [2], names=["a"]), "names has 1 values, for 2 boxes"),
        (lambda: lines([1, 2]), r"lines\(\) needs an earlier plot"),
        (lambda: abline(h=0), r"abline\(\) needs an earlier plot"),
        (lambda: plot(lm("RI ~ Al", rstyle.data("fgl")), add=True), r"add=True\).*abline\(fit\)"),
        (lambda: pdf("no such folder/a.pdf"), "There is no folder"),
        (lambda: png("a.png", 600, 400, units="in"), "pixels"),
    ],
)
def test_a_refusal_names_its_cause_and_leaves_no_figure(call, message):
    with pytest.raises((TypeError, ValueError, FileNotFoundError), match=message):
        call()
    assert pyplot.get_fignums() == []


def test_a_png_warns_when_it_drops_pages(tmp_path):
    png(tmp_path / "a.png", 200, 200)
    plot([1])
    plot([2])
    with pytest.warns(UserWarning, match="only the last of 2 pages"):
        dev_off()


def test_usr_is_in_logarithms_on_a_log_axis():
    ax = plot([1, 10], log="y")
    par(usr=(0, 1, 0, 2))
    assert ax.axis() == pytest.approx((0, 1, 1, 100))
    assert par("usr") == pytest.approx([0, 1, 0, 2])
