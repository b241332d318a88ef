import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from rstyle import acf, fdr_cut, lowess, p_adjust, plot
from tests.recorded import answers

R = answers("inference_basics")


def assert_close(ours, theirs):
    assert_allclose(ours, np.array(theirs, dtype=float), rtol=1e-9, atol=1e-10)


@pytest.mark.parametrize("method", R["adjusted"])
def test_adjusted_p_values_are_rs(method):
    for n, expected in zip([None, 25], R["adjusted"][method], strict=True):
        assert_close(p_adjust(R["p"], method, n), expected)


def test_p_adjust_keeps_labels_and_leaves_its_input():
    p = pd.DataFrame({"a": [0.01, np.nan], "b": [0.02, 0.5]}, ["u", "v"])
    pd.testing.assert_frame_equal(p_adjust(p, "bonf"), (3 * p).clip(upper=1))
    pd.testing.assert_series_equal(p_adjust(p.b, "bonf"), 2 * p.b)
    assert p.b.tolist() == [0.02, 0.5]
    assert p_adjust(0.01, n=5) == 0.05
    assert p_adjust([]).size == 0


def test_fdr_cut_keeps_what_the_adjustment_keeps():
    p = np.random.default_rng(1).uniform(size=200) ** 4
    assert_array_equal(p <= fdr_cut([*p, np.nan], 0.1), p_adjust(p, "BH") <= 0.1)
    assert fdr_cut([0.08, 0.08], 0.1) == 0  # Both have rank 1.


def test_the_fdr_plot_shows_every_test():
    from matplotlib import pyplot

    fdr_cut([0.9, 0, 0.01, 0.5], 0.1, plotit=True)
    others, found, zeros, line = pyplot.gca().lines
    assert [list(each.get_xdata()) for each in (zeros, found, others)] == [[1], [2], [3, 4]]
    assert_close(line.get_ydata(), [0.025, 0.05, 0.075, 0.1])


@pytest.mark.parametrize(
    ("name", "series", "options"),
    [
        ("correlation", "series", {}),
        ("covariance", "series", {"type": "cov"}),
        ("partial", "series", {"type": "partial"}),
        ("raw", "series", {"demean": False, "lag_max": 100}),
        ("holed", "holed", {"na_action": "na.pass"}),
        ("holed_partial", "holed", {"na_action": "pass", "type": "partial", "lag_max": 5}),
    ],
)
def test_autocorrelations_are_rs(name, series, options):
    assert_close(acf(R[series], plot=False, **options).acf, R["acf"][name])


def test_acf_prints_and_plots_as_r_does():
    found = acf(pd.Series(R["series"], name="sales"), plot=False)
    assert str(found).splitlines()[2:] == [line.rstrip() for line in R["printout"]]
    ax = plot(found)
    assert ax.get_title() == "Series sales"
    assert_close([bar[1, 1] for bar in ax.collections[0].get_segments()], found.acf)
    assert ax.lines[-1].get_ydata()[0] == pytest.approx(1.959964 / 40**0.5)


@pytest.mark.parametrize("name", R["lowess"])
def test_lowess_is_rs(name):
    case = R["lowess"][name]
    for settings, expected in zip(R["settings"], case["smooth"], strict=True):
        smooth = lowess(case["x"], case["y"], **settings)
        assert_array_equal(smooth.x, sorted(case["x"]))
        assert_close(smooth.y, expected)


def test_lowess_takes_one_vector_or_two_columns():
    y = R["series"]
    assert_array_equal(lowess(y).y, lowess(pd.DataFrame({"t": range(1, 41), "y": y})).y)
    assert lowess([1], [5]).y.tolist() == [5]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: p_adjust([0.1, 2]), "from 0 to 1"),
        (lambda: p_adjust([0.1, 0.2], n=1), "n must be at least 2"),
        (lambda: p_adjust([0.1], "bh"), "Did you mean 'BH'"),
        (lambda: fdr_cut([0.1], 10), "q must be at most 1"),
        (lambda: acf(R["holed"]), "missing values"),
        (lambda: acf([0.1] * 7), "constant"),
        (lambda: acf(np.eye(3)), "must be a vector"),
        (lambda: acf([1, 2], lagmax=1), "Did you mean 'lag_max'"),
        (lambda: lowess([1, 2], [1, None]), "missing"),
        (lambda: lowess([1, 2], [1]), "x has 2 values and y 1"),
    ],
)
def test_bad_input_is_refused_by_its_cause(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call()


def test_lowess_takes_no_rounding_error_for_an_outlier():
    """With a span of three, the farthest point has no weight, so each line meets its point."""
    for y in np.random.default_rng(0).normal(size=(100, 8)):
        assert_close(lowess(1.5 ** np.arange(8), y, f=3 / 8).y, y)
