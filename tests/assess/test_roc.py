import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from rstyle import auc, calibration, ci_auc, data, levels, plot, precision_recall, roc, roc_test
from rstyle.stats import ranking

CLOSE = {"rtol": 1e-10, "atol": 1e-14}


def test_the_curve_matches_proc(recorded):
    curve = roc(recorded["p"], recorded["y"])
    for field in ("auc", "var", "sensitivities", "specificities"):
        assert_allclose(getattr(curve, field), recorded[field], **CLOSE)
    assert_allclose(curve.thresholds, [-np.inf, *recorded["thresholds"], np.inf], **CLOSE)
    assert_allclose(ci_auc(curve, conf_level=0.9), recorded["ci_90"], **CLOSE)
    expected = pd.DataFrame(recorded["at"]).rename(columns={"fdr": "false_discovery_rate"})
    assert_allclose(curve.at([0.25, 0.55])[expected.columns], expected, **CLOSE)


def test_precision_matches_proc(recorded):
    curve = precision_recall(recorded["p"], recorded["y"])
    precision = np.array(recorded["precision"], dtype=float)
    assert_allclose(curve.precision, precision, **CLOSE)
    assert_allclose(curve.recall, recorded["sensitivities"], **CLOSE)
    steps = -np.diff(recorded["sensitivities"])
    assert_allclose(curve.average_precision, steps @ precision[:-1], **CLOSE)


@pytest.mark.parametrize("alternative", ["two.sided", "less", "greater"])
def test_the_paired_test_matches_proc(recorded, alternative):
    test = roc_test(*(roc(recorded[name], recorded["y"]) for name in "pq"), alternative)
    for field in ("statistic", "p_value", "conf_int"):
        assert_allclose(getattr(test, field), recorded["paired"][alternative][field], **CLOSE)


def test_the_unpaired_test_matches_proc(reference):
    smooth, tied = reference["sets"].values()
    curves = roc(smooth["p"], smooth["y"]), roc(tied["q"], tied["y"])
    test = roc_test(*curves)
    assert "independent rows" in repr(test)
    for field in ("statistic", "p_value", "df"):
        assert_allclose(getattr(test, field), reference["unpaired"][field], **CLOSE)
    with pytest.raises(ValueError, match="same true classes"):
        roc_test(*curves, paired=True)


def test_a_curve_against_itself(recorded):
    curve = roc(recorded["p"], recorded["y"])
    assert roc_test(curve, curve).p_value == 1


def test_each_class_against_the_rest(reference):
    glass, truth = reference["glass"], data("fgl").type
    table = pd.DataFrame(glass["posterior"], columns=levels(truth))
    assert_allclose(auc(table, truth), glass["auc"], **CLOSE)
    assert_allclose(ci_auc(table, truth).auc, glass["auc"], **CLOSE)
    for p, positive in [(table, "Veh"), (table.Veh, None), (table.Veh.to_numpy(), "Veh")]:
        assert_allclose(auc(p, truth, positive), glass["auc"][2], **CLOSE)


@given(st.lists(st.tuples(st.integers(-3, 3), st.booleans())))
def test_auc_counts_pairs(rows):
    p, y = map(np.array, zip(*rows, (0, True), (1, False), strict=True))
    assert auc(p, y) == pytest.approx((np.sign(p[y][:, None] - p[~y]).mean() + 1) / 2)


def test_it_is_never_flipped():
    curve = roc([0.9, 0.8, 0.2, 0.1], [0, 0, 1, 1])
    assert curve.auc == 0
    assert "never flipped" in repr(curve)


def test_adjacent_doubles_stay_apart():
    low = np.nextafter(1.0, 2)
    curve = roc([low, np.nextafter(low, 2)], [0, 1])
    assert_array_equal([curve.sensitivities, curve.specificities], [[1, 1, 0], [0, 1, 1]])


def test_a_long_curve_is_drawn_with_few_points():
    rng = np.random.default_rng(1)
    y = rng.random(300_000) < 0.3
    p = np.where(rng.random(len(y)) < 0.3, 0.5, rng.normal(size=len(y)) + y)
    curve = roc(p, y)
    assert curve.auc == pytest.approx(np.trapezoid(curve.sensitivities, curve.specificities))
    x, height = plot(curve).lines[-1].get_data()
    assert len(x) < 20_000
    assert np.trapezoid(height, 1 - x) == pytest.approx(curve.auc, abs=1e-4)


def test_the_plot_marks_cutoffs_and_overlays(lecture):
    p, y = lecture
    ax = plot(roc(p, y), cutoffs=0.2, label="_$a$")
    assert ax.texts[0].xy == pytest.approx((1 - 0.1514286, 0.9733333), abs=1e-6)
    assert plot(roc({"b": -p}, y), add=True) is ax
    labels = [text.get_text() for text in ax.get_legend().get_texts()]
    assert labels == [rf"_\$a\$ (AUC {auc(p, y):.3f})", f"b (AUC {1 - auc(p, y):.3f})"]
    assert len({line.get_color() for line in ax.get_legend().get_lines()}) == 2


@pytest.mark.parametrize(
    ("p", "y", "message"),
    [
        ([0, 0, 1, 1], [0.9, 0.8, 0.2, 0.1], "swapped"),
        (["a", "a", "b", "b"], [9, 8, 2, 1], "swapped"),
        ([0, 0, 1, 1], [9, 8, 2, 1], "swapped"),
        ([0.1, 0.2], [1, 1], "both classes"),
        ([0.1, 0.2, 0.3], ["a", "b", "c"], "positive="),
        ([0.1, np.inf], [0, 1], "infinite"),
    ],
)
def test_refusals(p, y, message):
    with pytest.raises((ValueError, TypeError), match=message):
        roc(p, y)


@pytest.mark.parametrize("rate", [0.3, 0.7])
def test_scores_that_are_taken_in_parts(rate, monkeypatch):
    monkeypatch.setattr(ranking, "SCORES_AT_A_TIME", 7)
    rng = np.random.default_rng(0)
    p, y = rng.integers(1, 20, 200) / 20, rng.random(200) < rate
    assert_allclose(roc(p, y).auc, np.mean(1 + np.sign(p[y, None] - p[~y])) / 2, **CLOSE)
    precisions = [y[p >= score].mean() for score in p[y]]
    assert_allclose(precision_recall(p, y).average_precision, np.mean(precisions), **CLOSE)
    fit, chances = calibration(p, y), np.where(y, p, 1 - p)
    assert_allclose(
        [fit.brier, fit.log_loss], np.mean([(p - y) ** 2, -np.log(chances)], 1), **CLOSE
    )


def test_a_class_keeps_its_colour_when_another_level_is_unused():
    truth = pd.Categorical(list("abcd") * 3)
    table = pd.DataFrame(np.random.default_rng(0).dirichlet(np.ones(4), 12), columns=list("abcd"))

    def colours(rows):
        lines = plot(roc(table[rows], truth[rows])).get_legend().get_lines()
        return [line.get_color() for line in lines]

    assert colours(truth != "a") == colours(truth.notna())[1:]
