"""Typical base graphics, ported by the porting guide's three rules. Each docstring is the R."""

import re
from pathlib import Path

import numpy as np
import pytest
from matplotlib import image, pyplot
from matplotlib.colors import to_hex
from numpy.testing import assert_allclose
from scipy import stats

from rstyle import (
    abline,
    axis,
    barplot,
    boxplot,
    coef,
    curve,
    dev_off,
    dnorm,
    gamlr,
    hist,
    legend,
    levels,
    lines,
    lm,
    lowess,
    matplot,
    mosaicplot,
    mtext,
    pairs,
    par,
    pdf,
    plot,
    png,
    points,
    qqline,
    qqnorm,
    segments,
    table,
    text,
    title,
    tree,
    which_max,
)  # fmt: skip

RED, GREEN = "#df536b", "#61d04f"


def words(texts):
    return [each.get_text() for each in texts]


def test_a_scatter_plot_with_its_line(seats):
    """plot(s$Price, s$Sales, pch=20, bty="n"); abline(fit, col=2, lwd=3); abline(h=c(5, 10))"""
    fit = lm("Sales ~ Price", seats)
    ax = plot(seats.Price, seats.Sales, pch=20, bty="n")
    limits = ax.axis()
    abline(fit, col=2, lwd=3)
    abline(h=[5, 100], lty=2)
    line, *level = ax.lines
    x, y = line.get_data()
    assert_allclose(y, np.polyval(np.polyfit(seats.Price, seats.Sales, 1), x))
    assert (tuple(x), to_hex(line.get_color()), line.get_linewidth()) == (limits[:2], RED, 3)
    assert [(each.get_ydata()[0], each.get_linestyle()) for each in level] == [
        (5, "--"),
        (100, "--"),
    ]
    assert ax.axis() == limits


def test_a_smooth_and_a_legend(seats):
    """plot(Sales ~ Price, s); lines(lowess(s$Price, s$Sales), col="navyblue")
    legend("topleft", legend=c("a", "b"), fill=2:3, bty="n")"""
    ax = plot("Sales ~ Price", seats)
    lines(smooth := lowess(seats.Price, seats.Sales), col="navyblue")
    legend("topleft", legend=["a", "b"], fill=[2, 3], bty="n")
    assert_allclose(ax.lines[0].get_data(), [smooth.x, smooth.y])
    key = ax.get_legend()
    assert [to_hex(box.get_facecolor()) for box in key.legend_handles] == [RED, GREEN]
    assert (words(key.texts), key.get_frame_on()) == (["a", "b"], False)
    corner = key.get_window_extent().transformed(ax.transAxes.inverted())
    assert_allclose([corner.x0, corner.y1], [0, 1], atol=1e-9)


def test_a_histogram_with_a_density(fgl):
    """h <- hist(fgl$RI, freq=FALSE, col="grey"); curve(dnorm, add=TRUE)
    curve(dnorm(x, 1, sd=3), from=-5, to=5, add=TRUE)"""
    h = hist(fgl.RI, freq=False, col="grey")
    curve(dnorm, add=True)
    curve("dnorm(x, 1, sd=3)", from_=-5, to=5, add=True)
    ax = pyplot.gca()
    assert_allclose([bar.get_x() for bar in ax.patches], h.breaks[:-1])
    assert sum(bar.get_width() * bar.get_height() for bar in ax.patches) == pytest.approx(1)
    assert (ax.get_title(), ax.get_ylabel()) == ("Histogram of RI", "Density")
    standard, wide = ax.lines
    assert_allclose(standard.get_ydata(), stats.norm.pdf(np.linspace(*ax.get_xlim(), 101)))
    assert_allclose(wide.get_ydata(), stats.norm.pdf(np.linspace(-5, 5, 101), 1, 3))


def test_an_axis_of_ones_own():
    """plot(c(3, 1, 2), xaxt="n", yaxt="n"); axis(1, at=1:4, labels=letters[1:4], las=2); axis(4)"""
    ax = plot([3, 1, 2], xaxt="n", yaxt="n")
    assert ax.get_xticklabels() == ax.get_yticklabels() == []
    axis(1, at=[1, 2, 3, 4], labels=["a", "b", "c", "d"], las=2)
    axis(4)
    assert words(ax.get_xticklabels()) == ["a", "b", "c", "d"]
    assert ax.get_xticklabels()[0].get_rotation() == 90
    assert ax.get_xlim()[1] < 4
    assert ax.child_axes[0].yaxis.get_ticks_position() == "right"


def test_spikes_on_a_log_axis():
    """plot(c(10, 1000, 100), type="h", log="y"); abline(0, 1)"""
    ax = plot([10, 1000, 100], type="h", log="y")
    abline(0, 1)
    feet, tops = np.transpose(ax.collections[0].get_segments(), (1, 0, 2))
    assert_allclose(tops, [[1, 10], [2, 1000], [3, 100]])
    assert (ax.get_yscale(), feet[:, 1].max() < ax.get_ylim()[0]) == ("log", True)
    assert_allclose(ax.lines[0].get_ydata(), 10 ** ax.lines[0].get_xdata())


def test_a_grid_with_margins_and_titles(fgl):
    """old <- par(mfrow=c(1, 2), mai=c(.8, .8, .1, .1), cex.lab=1.5); plot(fit); plot(RI ~ Al, fgl)
    title("Al"); mtext("Both", outer=TRUE); mtext("note", side=4, line=1); par(old)"""
    old = par(mfrow=(1, 2), mai=(0.8, 0.8, 0.1, 0.1), cex_lab=1.5)
    left, right = plot(gamlr("RI ~ .", data=fgl)), plot("RI ~ Al", fgl)
    title("Al")
    mtext("Both", outer=True)
    mtext("note", side=4, line=1)
    par(old)
    assert left.figure is right.figure
    assert [ax.xaxis.label.get_size() for ax in (left, right, plot([1]))] == [15, 15, 10]
    assert (left.get_title(), right.get_title(), right.figure.get_suptitle()) == ("", "Al", "Both")
    assert right.texts[0].get_window_extent().x0 > right.bbox.x1


def test_a_tree_and_its_text(seats):
    """plot(fit); text(fit, pretty=0, cex=.5)"""
    fit = tree("Sales ~ ShelveLoc", seats)
    ax = plot(fit)
    before = words(ax.texts)
    text(fit, pretty=0, cex=0.5)
    assert words(ax.texts) == before
    assert ("ShelveLoc" in before[0], ax.texts[0].get_size()) == (True, 5.5)


def test_boxes_by_a_number(credit):
    """boxplot(age ~ Default, data=credit, col=c("pink", "dodgerblue"), horizontal=TRUE)"""
    boxplot("age ~ Default", data=credit, col=["pink", "dodgerblue"], horizontal=True)
    ax = pyplot.gca()
    spans = [box.get_path().get_extents().intervalx for box in ax.patches]
    halves = [np.sort(ages).reshape(2, -1) for _, ages in credit.groupby("Default").age]
    assert_allclose(spans, [np.median(each, axis=1) for each in halves])
    assert [to_hex(box.get_facecolor()) for box in ax.patches] == ["#ffc0cb", "#1e90ff"]
    assert (words(ax.get_yticklabels()), ax.get_xlabel()) == (["0", "1"], "age")


def test_bars_with_their_counts(seats):
    """m <- barplot(counts, beside=TRUE, legend.text=TRUE); text(m, counts, counts, pos=3)"""
    counts = table(seats.US, seats.ShelveLoc)
    m = barplot(counts, beside=True, legend_text=True)
    text(m, counts, counts, pos=3)
    ax = pyplot.gca()
    tops = [(bar.get_center()[0], bar.get_height()) for bar in ax.patches]
    assert_allclose([label.get_position() for label in ax.texts], tops)
    assert words(ax.texts) == ["34", "62", "24", "61", "84", "135"]
    assert words(ax.get_xticklabels()) == ["Bad", "Good", "Medium"]
    assert words(ax.get_legend().texts) == ["No", "Yes"]


def test_stacked_bars():
    """barplot(rbind(1:2, 3:4), names.arg=c("a", "b"), horiz=TRUE)"""
    barplot([[1, 2], [3, 4]], names_arg=["a", "b"], horiz=True)
    spans = [(bar.get_x(), bar.get_width()) for bar in pyplot.gca().patches]
    assert spans == [(0, 1), (0, 2), (1, 3), (2, 4)]


def test_marking_the_best():
    """plot(v, type="l"); points(which.max(v), max(v), col="red", cex=2, pch=20)
    segments(1:3, v - 1, 1:3, v + 1)"""
    v = np.array([1.0, 3, 2])
    ax = plot(v, type="l")
    points(which_max(v) + 1, max(v), col="red", cex=2, pch=20)
    segments([1, 2, 3], v - 1, [1, 2, 3], v + 1)
    dot, bars = ax.collections
    assert (dot.get_offsets().tolist(), to_hex(dot.get_facecolor())) == ([[2, 3]], "#ff0000")
    assert bars.get_segments()[1].tolist() == [[2, 2], [2, 4]]


def test_names_in_place_of_points(fgl):
    """plot(RI ~ Al, fgl, type="n"); text(RI ~ Al, fgl, labels=type, col=type, subset=Al > 3)"""
    ax = plot("RI ~ Al", fgl, type="n")
    text("RI ~ Al", fgl, labels="type", col="type", subset="Al > 3")
    kept = fgl[fgl.Al > 3]
    assert (len(ax.collections), len(ax.lines), words(ax.texts)) == (0, 0, list(kept.type))
    assert_allclose([label.get_position() for label in ax.texts], kept[["Al", "RI"]])
    assert ax.get_xlim()[1] > fgl.Al.max()


def test_classes_and_their_legend(fgl):
    """plot(RI ~ Al, fgl, pch=21, bg=fgl$type)
    legend("top", levels(fgl$type), pch=21, pt.bg=1:6)"""
    ax = plot("RI ~ Al", fgl, pch=21, bg=fgl.type)
    legend("top", levels(fgl.type), pch=21, pt_bg=range(1, 7))
    key = ax.get_legend()
    fills = [to_hex(each.get_markerfacecolor()) for each in key.legend_handles]
    by_class = dict(zip(words(key.texts), fills, strict=True))
    assert list(map(to_hex, ax.collections[0].get_facecolors())) == [by_class[t] for t in fgl.type]
    assert not ax.artists  # The plot's own legend has gone.


def test_pairs(fgl):
    """pairs(~ RI + Na + Mg, fgl, upper.panel=NULL)"""
    axes = pairs("~ RI + Na + Mg", fgl, upper_panel=None)
    assert_allclose(axes[2, 1].collections[0].get_offsets(), fgl[["Na", "Mg"]])
    assert [ax.texts[0].get_text() for ax in axes.diagonal()] == ["RI", "Na", "Mg"]
    assert not axes[0, 1].get_visible()


def test_matplot(fgl):
    """matplot(fgl$RI, fgl[, 2:3], type="l")"""
    first, second = matplot(fgl.RI, fgl.iloc[:, 1:3], type="l").lines
    assert_allclose(second.get_xydata(), fgl[["RI", "Mg"]])
    assert (first.get_linestyle(), second.get_linestyle()) == ("-", "--")
    assert to_hex(second.get_color()) == RED


def test_a_mosaic(seats):
    """mosaicplot(~ ShelveLoc + US, s, color=2:3)"""
    tiles = mosaicplot("~ ShelveLoc + US", seats, color=[2, 3]).patches
    areas = [400 * tile.get_width() * tile.get_height() for tile in tiles]
    assert_allclose(areas, [34, 24, 84, 62, 61, 135])
    assert [to_hex(tile.get_facecolor()) for tile in tiles] == [RED] * 3 + [GREEN] * 3


def test_normal_quantiles(fgl):
    """qqnorm(fgl$RI); qqline(fgl$RI)"""
    drawn = qqnorm(fgl.RI)
    qqline(fgl.RI)
    ax = pyplot.gca()
    assert_allclose(ax.collections[0].get_offsets().T, [drawn.x, fgl.RI])
    quartiles = np.interp(stats.norm.ppf([0.25, 0.75]), *ax.lines[0].get_data())
    assert_allclose(quartiles, fgl.RI.quantile([0.25, 0.75]))


def test_a_second_scale():
    """plot(1:3); par(new=TRUE); plot(c(300, 200, 100), axes=FALSE, ann=FALSE); axis(4)"""
    first = plot([1, 2, 3])
    par(new=True)
    second = plot([300, 200, 100], axes=False, ann=False)
    axis(4)
    assert_allclose(first.get_position(), second.get_position())
    assert (first.figure is second.figure, second.get_xlabel()) == (True, "")
    assert par("usr")[3] > 300 > first.get_ylim()[1]


def test_a_pdf_of_several_pages(fgl, tmp_path):
    """pdf("a.pdf", width=8, height=4); par(mfrow=c(1, 2)); for (j in 1:3) hist(fgl[, j])
    abline(coef(fit)); dev.off()"""
    pdf(tmp_path / "a.pdf", width=8, height=4)
    par(mfrow=(1, 2))
    for j in range(3):
        hist(fgl.iloc[:, j])
    abline(coef(lm("RI ~ Al", fgl)))
    dev_off()
    written = (tmp_path / "a.pdf").read_bytes()
    assert re.findall(rb"/MediaBox \[(.*?)\]", written) == [b" 0 0 576 288 "] * 2
    assert (pyplot.get_fignums(), par("mfrow")) == ([], (1, 1))


def test_a_png_for_each_page(tmp_path):
    """png("a%02d.png", 300, 200); plot(1); plot(2); dev.off()"""
    png(tmp_path / "a%02d.png", 300, 200)
    plot(1)
    plot(2)
    dev_off()
    sizes = {file.name: image.imread(file).shape[:2] for file in tmp_path.iterdir()}
    assert sizes == {"a01.png": (200, 300), "a02.png": (200, 300)}


def test_the_manuals_code_runs(tmp_path, monkeypatch):
    page = (Path(__file__).parents[2] / "docs" / "graphics.md").read_text("utf-8")
    monkeypatch.chdir(tmp_path)
    exec("".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL)), {})
    assert (len(pyplot.get_fignums()), Path("seats.pdf").exists()) == (3, True)
