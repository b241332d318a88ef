"""The numbers behind the plots, beside R's."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.colors import to_hex
from numpy.testing import assert_allclose, assert_array_equal

from rstyle import barplot, boxplot, hist, qqnorm
from rstyle.plots.palette import color
from tests.recorded import answers

R = answers("graphics")
MATRIX = np.array([[1, 3, 5], [2, 4, 6]])


@pytest.mark.parametrize("case", R["samples"])
def test_a_samples_bins_box_and_quantiles(case):
    counted = hist(case["x"], case["rule"], right=case["right"], plot=False)
    assert_allclose(counted.breaks, case["breaks"], rtol=1e-12, atol=1e-12 * np.ptp(case["breaks"]))
    assert_array_equal(counted.counts, case["counts"])
    box = boxplot(case["x"], range=case["range"], plot=False)
    assert_allclose(box.stats[:, 0], case["stats"])
    assert_allclose(box.conf[:, 0], case["conf"])
    assert_allclose(box.out, case["out"])
    assert_allclose(qqnorm(case["x"], plot_it=False).x, case["quantiles"], atol=1e-12)


def test_boxes_of_two_factors(seats):
    found = boxplot("Sales ~ Urban * ShelveLoc", seats, plot=False)
    assert found.names == R["boxes"]["names"]
    for field in ("stats", "n", "conf", "out", "group"):
        assert_allclose(getattr(found, field), R["boxes"][field])


def test_uneven_bins(seats):
    found = hist(seats.Price, [0, 100, 120, 200], plot=False)
    assert not found.equidist
    for field, expected in R["uneven"].items():
        assert_allclose(getattr(found, field), expected)


@pytest.mark.parametrize(
    ("name", "arguments", "options"),
    [
        ("plain", ([1, 2, 3],), {}),
        ("stacked", (MATRIX,), {}),
        ("beside", (MATRIX,), {"beside": True}),
        ("widths", (MATRIX, [1, 2]), {"beside": True}),
        ("spaces", (MATRIX, 1, [0.1, 2]), {"beside": True}),
        ("uneven", ([1, 2, 3], [1, 2, 3], [1, 0, 0.5]), {}),
        ("sideways", ([1, 2, 3],), {"space": 0, "horiz": True}),
    ],
)
def test_the_midpoints_of_bars(name, arguments, options):
    assert_allclose(barplot(*arguments, **options, plot=False), R["bars"][name])


def test_colours():
    assert {name: to_hex(color(name)).upper() for name in R["colors"]} == R["colors"]


@given(
    st.lists(st.floats(-(2.0**40), 2.0**40, width=32), min_size=1),
    st.integers(1, 50),
    st.booleans(),
)
def test_every_value_is_counted_once(x, breaks, right):
    assert hist(x, breaks, right=right, plot=False).counts.sum() == len(x)
