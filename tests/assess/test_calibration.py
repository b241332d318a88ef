import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from rstyle import R2, binomial, brier, calibration, data, log_loss, plot, recalibrate, softmax


def test_bins_match_caret(recorded):
    table = calibration(recorded["p"], recorded["y"]).table
    assert table.index[[0, 1, -1]].tolist() == ["[0,0.1]", "(0.1,0.2]", "(0.9,1]"]
    assert_array_equal(table.events, recorded["bins"]["Count"])
    for ours, theirs in [("observed", "Percent"), ("lower", "Lower"), ("upper", "Upper")]:
        expected = np.array(recorded["bins"][theirs], dtype=float)
        assert_allclose(100 * table[ours][table.n > 0], expected[table.n > 0], rtol=1e-10)


def test_quantile_bins_match_r(recorded):
    table = calibration(recorded["p"], recorded["y"], bins=5, type="quantile").table
    assert_array_equal(table.n, recorded["quantile_counts"])


def test_an_empty_bin_is_kept_but_not_drawn():
    result = calibration([0, 0.3, 0.3, 1], [0, 1, 0, 1])
    assert result.table.n.tolist() == [1, 0, 2, 0, 0, 0, 0, 0, 0, 1]
    assert result.ece == pytest.approx(0.1)
    assert (result.brier, result.log_loss) == pytest.approx((0.58 / 4, -np.log(0.21) / 4))
    assert_allclose(plot(result).lines[-1].get_xydata(), [[0, 0], [0.3, 0.5], [1, 1]])


@pytest.mark.parametrize("bins", [10, 100])
def test_bins_are_closed_on_the_right(bins):
    p = np.arange(bins + 1) / bins
    assert calibration(p, p > 0.5, bins=bins).table.n.tolist() == [2] + [1] * (bins - 1)


def test_equal_probabilities_make_one_quantile_bin():
    assert calibration([0.5, 0.5], [0, 1], type="quantile").table.n.tolist() == [2]


@pytest.mark.parametrize("bins", [[0.2, 1], [0, 0.5, 0.4, 1], 0, 1e9])
def test_bad_bins(bins):
    with pytest.raises(ValueError, match="bins must"):
        calibration([0.1, 0.9], [0, 1], bins=bins)


def test_recalibration_matches_glm(recorded):
    fit = recalibrate(recorded["p"], recorded["y"])
    intercept, slope = recorded["recalibrated"]
    assert_allclose(fit.coef(), [intercept, slope], rtol=1e-8)
    new = np.array([0.1, np.nan, 0.7])
    expected = 1 / (1 + np.exp(-intercept - slope * new))
    assert_allclose(fit.predict(new), expected, rtol=1e-8)
    assert_allclose(fit.predict(pd.DataFrame({1: new, 0: 1 - new}, columns=[1, 0])), expected)


def test_true_probabilities_need_no_correction():
    p, y = [0.25] * 4 + [0.5] * 2, [0, 0, 0, 1, 0, 1]
    assert_allclose(recalibrate(p, y, logit=True).coef(), [0, 1], atol=1e-7)
    assert_allclose(recalibrate([3] * 4, y[:4]).predict(3), 0.25)


def test_recalibration_of_separating_scores_warns():
    with pytest.warns(UserWarning, match="separate"):
        fit = recalibrate([1, 2, 3, 4], [0, 0, 1, 1])
    assert_allclose(fit.predict([1, 4]), [0, 1], atol=1e-3)


def test_scores_of_several_classes(reference):
    p, y = np.array(reference["glass"]["posterior"]), data("fgl").type
    assert log_loss(p, y) == pytest.approx(reference["glass"]["log_loss"], rel=1e-10)
    assert brier(p, y) == pytest.approx(((p - pd.get_dummies(y)) ** 2).sum(axis=1).mean())
    assert brier(p, y, positive="WinF") == pytest.approx(((p[:, 0] - (y == "WinF")) ** 2).mean())
    shares = y.value_counts(normalize=True)
    assert R2(y, p, "multinomial") == pytest.approx(1 + log_loss(p, y) / (shares @ np.log(shares)))


def test_a_sure_mistake_has_infinite_log_loss():
    assert log_loss([0, 1], [1, 1]) == np.inf
    assert log_loss([0, 1], [1, 1], eps=0.01) == pytest.approx(np.log(100) / 2)


@pytest.mark.parametrize("family", ["gaussian", "binomial", "poisson"])
def test_r2_matches_glm(reference, family):
    case = reference["R2"][family]
    assert R2(case["y"], case["pred"], family) == pytest.approx(case["R2"], rel=1e-10)


def test_r2_takes_factors_and_family_objects():
    for family in ("binomial", "quasibinomial", binomial, binomial(link="probit")):
        assert R2(["no", "yes"], [0.75, 0.25], family) == pytest.approx(-1)


@pytest.mark.parametrize(
    ("y", "pred", "family", "message"),
    [
        (["a", "b"], [0.1, 0.9], "gaussian", 'family="binomial"'),
        ([0.1, 0.9], [0, 1], "binomial", "swapped"),
        ([0, 3], [-1, 1], "poisson", 'type="response"'),
        ([0.1, 0.1, 0.1], [1, 2, 3], "gaussian", "constant"),
        ([1, 2], [1, np.nan], "gaussian", "missing"),
    ],
)
def test_r2_refusals(y, pred, family, message):
    with pytest.raises((ValueError, TypeError), match=message):
        R2(y, pred, family)


def test_softmax_keeps_names_and_does_not_overflow():
    scores = pd.DataFrame({"a": [2000, -np.inf, np.nan], "b": [2000 + np.log(3), 0, 0]})
    expected = pd.DataFrame({"a": [0.25, 0, np.nan], "b": [0.75, 1, np.nan]})
    pd.testing.assert_frame_equal(softmax(scores), expected)
    with pytest.raises(ValueError, match="two or more"):
        softmax([[1], [2]])


def test_the_legend_of_many_curves_is_beside_them(reference):
    ax = plot(calibration(np.array(reference["glass"]["posterior"]), data("fgl").type))
    ax.figure.draw_without_rendering()
    legend = ax.get_legend().get_window_extent()
    assert ax.bbox.x1 <= legend.x0 < legend.x1 <= ax.figure.bbox.x1
