import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from rstyle import data, decision_regions, fit_plot, gamlr, knn, lda, runif, set_seed

GLASS = data("fgl")
CREDIT = data("credit")


def medians(ax):
    return [line.get_ydata()[0] for line in ax.lines if line.get_linewidth() == 2]


def drawn_grid(ax, names):
    """The middle of each coloured cell, and its class's code (−1 for none)."""
    codes = ax.images[0].get_array().filled(-1)
    xs, ys = np.meshgrid(
        *(np.linspace(*ends, len(codes)) for ends in (ax.get_xlim(), ax.get_ylim()))
    )
    return pd.DataFrame(dict(zip(names, [xs.ravel(), ys.ravel()], strict=True))), codes.ravel()


def test_the_fit_plot_shows_the_true_classes_probability():
    fit = lda("type ~ .", data=GLASS)
    table = fit.predict(GLASS).posterior
    expected = [table[level][GLASS.type == level].median() for level in table]
    for ax in (
        fit_plot(table, GLASS.type),
        fit_plot(fit.predict(GLASS), "type", data=GLASS),
        fit_plot(fit, GLASS),
        fit_plot(fit, GLASS.type, data=GLASS),
    ):
        assert_allclose(medians(ax), expected)
    widths = np.array([np.ptp(box.get_path().vertices[:, 0]) for box in ax.patches])
    assert_allclose((widths / widths.max()) ** 2 * 76, GLASS.type.value_counts(sort=False))


def test_the_fit_plot_of_two_classes():
    assert_allclose(medians(fit_plot([0.2, 0.7], [0, 1])), [0.8, 0.7])
    assert_allclose(medians(fit_plot([0.2, 0.7], [0, 1], positive=1)), [0.2, 0.7])
    frame = CREDIT.assign(age=CREDIT.age.mask(CREDIT.index < 5))
    fit = gamlr("(Default == 1) ~ age", data=frame, family="binomial")
    p = fit.predict(frame, type="response")
    assert medians(fit_plot(fit, data=frame))[1] == np.nanmedian(p[frame.Default == 1])


def test_regions_are_the_fits_predictions():
    x = GLASS[["Mg", "Al"]].to_numpy()
    formula_fit, matrix_fit = lda("type ~ Mg + Al", data=GLASS), lda(x, GLASS.type)
    for ax in (
        decision_regions(formula_fit, GLASS, n=30),
        decision_regions(matrix_fit, x, GLASS.type, n=30),
    ):
        grid, codes = drawn_grid(ax, ["Mg", "Al"])
        assert_array_equal(codes, formula_fit.predict(grid).class_.codes)
        assert [text.get_text() for text in ax.get_legend().texts] == list(
            GLASS.type.cat.categories
        )


def test_other_inputs_are_held():
    fit = gamlr("Default ~ log(amount) + duration + age + history", data=CREDIT, family="binomial")
    names = ["amount", "duration"]
    ax = decision_regions(fit, CREDIT, inputs=names, at={"age": 20}, cutoff=0.3, n=30)
    grid, codes = drawn_grid(ax, names)
    p = fit.predict(grid.assign(age=20, history="poor"), type="response")
    assert_array_equal(codes, p > 0.3)
    assert 0 < codes.mean() < 1
    assert ax.texts[0].get_text() == "at age=20, history=poor"


def test_a_function_may_give_classes_or_probabilities():
    frame = pd.DataFrame({"a": [-1.0, 1.0], "b": [0.0, 1.0], "y": ["left", "right"]})
    for function in (
        lambda new: np.where(new.a > 0, "right", "left"),
        lambda new: 1 / (1 + np.exp(-new.a)),
        lambda new: np.column_stack([new.a <= 0, new.a > 0]),
    ):
        grid, codes = drawn_grid(decision_regions(function, frame, "y", n=10), "ab")
        assert_array_equal(codes, grid.a > 0)


def test_knns_ties_are_blank_and_draw_nothing_from_the_stream():
    x = GLASS[["Mg", "Al"]]
    set_seed(1)
    ax = decision_regions(lambda new: knn(x, new, GLASS.type, k=2), x, GLASS.type, n=20)
    assert runif(1)[0] == pytest.approx(0.2655087)
    grid, codes = drawn_grid(ax, x.columns)
    votes = knn(x, grid, GLASS.type, k=2)
    assert_array_equal(codes[votes.prob == 1], votes.codes[votes.prob == 1])
    assert np.any(codes == -1)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "Choose two with inputs="),
        ({"inputs": ["Mg", "al"]}, "Did you mean 'Al'"),
        ({"inputs": ["Mg", "Al"], "at": {"Fe": 0}}, "at has 'Fe'"),
        ({"inputs": ["Mg", "Al"], "cutoff": 0.2}, "two classes"),
        ({"input": ["Mg", "Al"]}, "Did you mean 'inputs'"),
    ],
)
def test_refusals(options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        decision_regions(lda("type ~ Mg + Al + RI", data=GLASS), GLASS, n=5, **options)
