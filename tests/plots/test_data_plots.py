import numpy as np
import pytest
from numpy.testing import assert_allclose

from rstyle import par, plot, table


def test_numbers_by_numbers_is_a_scatter_plot(fgl):
    ax = plot("RI ~ Al", data=fgl, subset="type != 'Head'", col=fgl.type)
    kept = fgl[fgl.type != "Head"]
    assert_allclose(ax.collections[0].get_offsets(), kept[["Al", "RI"]])
    assert len(np.unique(ax.collections[0].get_edgecolors(), axis=0)) == 5
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("Al", "RI")


def test_numbers_by_a_factor_is_a_box_plot(fgl):
    ax = plot(fgl.type, fgl.RI, varwidth=True)
    widths = np.array([box.get_path().get_extents().width for box in ax.patches])
    assert_allclose(widths / widths.max(), np.sqrt(table(fgl.type) / 76))


def test_a_factor_by_a_factor_is_a_mosaic(credit):
    ax = plot("factor(Default) ~ history", credit)
    areas = [block.get_width() * block.get_height() for block in ax.patches]
    assert_allclose(areas, table(credit.Default, credit.history).to_numpy().ravel() / 1000)


def test_par_fills_a_grid_and_then_starts_another(fgl):
    par(mfrow=(2, 2))
    axes = [plot(fgl.RI) for _ in range(5)]
    par(mfrow=(1, 1))
    assert [ax.get_subplotspec().num1 for ax in axes] == [0, 1, 2, 3, 0]
    assert axes[0].figure is axes[3].figure is not axes[4].figure


def test_add_draws_on_the_latest_plot(fgl):
    first = plot("RI ~ Al", fgl)
    assert plot("Na ~ Al", fgl, add=True) is first
    assert first.get_ylabel() == "RI"


def test_an_unknown_argument_gets_a_suggestion(fgl):
    with pytest.raises(TypeError, match="Did you mean 'main'"):
        plot("RI ~ Al", fgl, title="Glass")


def test_a_two_way_table_is_a_mosaic(credit):
    counts = table(credit.rent, credit.Default)
    areas = [block.get_width() * block.get_height() for block in plot(counts).patches]
    assert_allclose(areas, counts.to_numpy().T.ravel() / 1000)


def test_a_factor_chooses_symbols_and_fills(fgl):
    by_symbol = plot("RI ~ Al", fgl, pch=fgl.type, subset="type != 'Head'").collections
    assert [len(points.get_offsets()) for points in by_symbol] == [70, 76, 17, 13, 9]
    (filled,) = plot("RI ~ Al", fgl, pch=21, bg=fgl.type).collections
    assert len(np.unique(filled.get_facecolors(), axis=0)) == 6
    assert len(np.unique(filled.get_edgecolors(), axis=0)) == 1


def test_line_box_and_label_styles(fgl):
    ax = plot(fgl.RI, type="l", lty=2, bty="n", las=2)
    assert ax.lines[0].get_linestyle() == "--"
    assert not ax.spines["top"].get_visible()
    assert ax.get_xticklabels()[0].get_rotation() == 90
