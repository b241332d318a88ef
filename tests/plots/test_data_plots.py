import numpy as np
import pandas as pd
import pytest
from matplotlib import dates
from numpy.testing import assert_allclose

from rstyle import abline, lines, lm, par, plot, table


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


@pytest.mark.parametrize(
    ("values", "across"),
    [
        ([3, 1, 2], [1, 2, 3]),
        (pd.Series([3, 1, 2], [7, 0, 4]), [1, 2, 3]),
        (pd.Series([3, 1, 2], ["c", "a", "b"]), [1, 2, 3]),
        (pd.Series([3, 1, 2], pd.Index([5, 10, 20], name="k")), [5, 10, 20]),
    ],
)
def test_one_vector_is_points_against_an_index_from_1(values, across):
    ax = plot(values)
    lines(values)
    assert_allclose(ax.collections[0].get_offsets().T, [across, [3, 1, 2]])
    assert_allclose(ax.lines[0].get_xdata(), across)


@pytest.mark.parametrize(
    "times",
    [
        pd.date_range("2024-01-01", periods=5, freq="30D", unit="s"),
        pd.date_range("2024-01-01", periods=5, freq="h"),
        pd.date_range("2024-01-01", periods=5, freq="h", tz="Asia/Tokyo"),
        pd.date_range("2024-01-01", periods=5).date,
    ],
)
def test_dates_are_dates(times):
    frame = pd.DataFrame({"t": times, "y": np.arange(5.0)})
    expected = dates.date2num(list(times))
    for ax in (plot(frame.t, frame.y), plot(frame.set_index("t").y), plot("y ~ t", frame)):
        assert_allclose(ax.collections[0].get_offsets()[:, 0], expected, rtol=1e-13)
        assert isinstance(ax.xaxis.get_major_formatter(), dates.ConciseDateFormatter)
    abline(lm("y ~ t", frame), v=times[1])
    fitted, upright = ax.lines
    assert_allclose(np.interp(expected, *fitted.get_data()), frame.y, atol=1e-6)
    assert upright.get_xdata()[0] == pytest.approx(expected[1], rel=1e-13)
    by_matplotlib = ax.axvline(pd.Timestamp(times[2])).get_xydata()
    assert by_matplotlib[0, 0] == pytest.approx(expected[2], rel=1e-13)


def test_the_summary_of_a_gbm_fit_is_not_drawn_twice():
    with pytest.raises(TypeError, match=r"plot\(summary\(fit\)\)"):
        plot(pd.DataFrame({"var": ["a", "b"], "rel_inf": [60.0, 40.0]}))


def test_rows_in_another_order_are_refused(fgl):
    with pytest.raises(ValueError, match="different orders"):
        plot(fgl.RI, fgl.Al, col=fgl.sort_values("RI").type)
