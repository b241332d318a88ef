"""vcovHC, vcovCL, coeftest and confint(vcov=)."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from rstyle import coeftest, confint, gamlr, glm, lm, multinom, vcov, vcovCL, vcovHC
from tests.models.robust_cases import CASES, R, assert_as_in_r, dataset, fitted_case, words

SIM = dataset()


def brief(covariance):
    values = covariance.to_numpy()
    return [*values.diagonal(), *values[0, 1:]]


@pytest.mark.parametrize("name", CASES)
def test_vcovHC_is_sandwichs(name):
    fit, expect = fitted_case(name), CASES[name]["expect"]
    assert list(vcovHC(fit).columns) == expect["names"]
    for kind, values in expect["hc"].items():
        assert_as_in_r(name, brief(vcovHC(fit, kind)), values)


@pytest.mark.parametrize("name", CASES)
def test_vcovCL_is_sandwichs(name):
    fit, case = fitted_case(name), CASES[name]
    for recorded in case["expect"]["cl"]:
        options = dict(recorded["options"])
        cluster = R["ways"][case["data"]][: options.pop("ways")] or None
        assert_as_in_r(name, brief(vcovCL(fit, cluster, **options)), recorded["value"])


@pytest.mark.parametrize("name", CASES)
def test_coeftest_and_intervals_are_lmtests(name):
    fit, expect = fitted_case(name), CASES[name]["expect"]
    assert_as_in_r(name, coeftest(fit), expect["tests"])
    assert_as_in_r(name, coeftest(fit, vcovHC), expect["robust_tests"])
    assert words(repr(coeftest(fit, vcov_=vcovHC(fit)))) == words("\n".join(expect["printout"]))
    assert_as_in_r(name, confint(fit, level=0.9, vcov=vcovHC).dropna(), expect["intervals"])


def test_every_spelling_of_a_cluster_agrees():
    data = SIM.set_axis(SIM.index[::-1] + 100)
    fit = lm("y ~ a + holes", data, subset="z > -1")
    used = data.loc[fit.index]
    unused_level = pd.Categorical(data.firm, [*sorted(set(data.firm)), "none"])
    for cluster in (data.firm, list(data.firm), used.firm, used.firm.to_numpy(), unused_level):
        assert_allclose(vcovCL(fit, cluster), vcovCL(fit, "~ firm"), rtol=1e-12)
    both = data[["firm", "year"]]
    for cluster in (
        both,
        both.to_numpy(),
        dict(both),
        [used.firm, "year"],
        "~ firm + factor(year)",
    ):
        assert_allclose(vcovCL(fit, cluster), vcovCL(fit, ["firm", "year"]), rtol=1e-12)


def test_clusters_of_fits_without_a_data_frame():
    y, holes, firm = (SIM[name].to_numpy() for name in ("y", "holes", "firm"))
    expected = vcovCL(lm("y ~ holes", SIM), "firm")
    for fit in (lm("y ~ holes", env={"y": y, "holes": holes}), lm(holes, y, na_action="exclude")):
        assert_allclose(vcovCL(fit, firm), expected)
        assert_allclose(vcovCL(fit, "~ firm"), expected)


def test_a_resampled_fit_finds_its_clusters():
    rows = np.random.default_rng(0).integers(len(SIM), size=len(SIM))
    fit, expected = lm("y ~ a", SIM, subset=rows), vcovCL(lm("y ~ a", SIM.iloc[rows]), "firm")
    for cluster in ("firm", SIM.firm, SIM.firm.iloc[rows]):
        assert_allclose(vcovCL(fit, cluster), expected)
    with pytest.raises(ValueError, match="data's order or in the fit's"):
        vcovCL(fit, SIM.firm.to_numpy())


@pytest.mark.parametrize(
    ("cluster", "message"),
    [
        (np.ones(90), "one cluster"),
        (["firm", np.ones(90)], "one cluster"),
        (SIM.firm[:50], "50 values, but the data has 90 rows, of which the fit used 87"),
        (list(SIM.firm[:50]), "50 values"),
        ("gaps", "gaps is missing in 2 rows"),
        ("frim", "Did you mean 'firm'"),
        ("~ firm:year", "sum of variables"),
        ("~ 1", "no variable"),
        (SIM.firm[::-1], "different orders"),
    ],
)
def test_bad_clusters_are_refused(cluster, message):
    with pytest.raises(ValueError, match=message):
        vcovCL(lm("y ~ holes", SIM), cluster)


def test_a_row_alone_in_its_level_costs_only_that_levels_error():
    data = SIM.assign(f=["s", *SIM.f[1:]])
    with pytest.warns(UserWarning, match="undefined for 'fs', because of 1 row"):
        covariance = vcovHC(lm("y ~ a + f", data))
    assert covariance["fs"].isna().all()
    assert_allclose(covariance.iloc[:-1, :-1], vcovHC(lm("y ~ a + f", data[1:])))


def test_clustered_hc3_is_the_jackknife_even_with_fixed_effects():
    fit = lm("y ~ a + firm", SIM)
    slopes = [fit.update(data=SIM[SIM.firm != firm]).coef()["a"] for firm in set(SIM.firm)]
    jackknife = np.sum((np.array(slopes) - fit.coef()["a"]) ** 2)
    assert vcovCL(fit, "firm", "HC3").loc["a", "a"] == pytest.approx(jackknife, rel=1e-9)


def test_separation_is_not_passed_off_as_precision():
    with pytest.warns(UserWarning, match="perfect separation"):
        fit = glm("I(a > 0) ~ a", "binomial", SIM)
    with pytest.warns(UserWarning, match="look precise"):
        vcovHC(fit)


def test_a_distant_column_keeps_its_digits():
    near, far = (lm("y ~ year + a", SIM.assign(year=SIM.year + shift)) for shift in (0, 1e9))
    assert_allclose(vcovHC(far).iloc[1:, 1:], vcovHC(near).iloc[1:, 1:], rtol=1e-7)


def test_a_covariance_is_matched_by_name_or_by_size():
    fit = fitted_case("aliased")
    robust, expected = vcovHC(fit, "HC1"), coeftest(fit, vcovHC, type="HC1")
    for given in (robust.iloc[::-1, ::-1], robust.to_numpy()):
        assert_allclose(coeftest(fit, given), expected)
    for given in (vcov, vcov(fit).to_numpy(), vcovHC(fit, "const")):
        assert_allclose(coeftest(fit, given), coeftest(fit).dropna())
    assert "z value" in coeftest(fit, df=np.inf)
    assert "t value" in coeftest(glm("hit ~ a", "binomial", SIM), df=11)


def test_bad_arguments_are_refused():
    fit = lm("y ~ a", SIM)
    for other in ("y ~ b", "y ~ a + b"):
        with pytest.raises(ValueError, match="of another fit"):
            coeftest(fit, vcovHC(lm(other, SIM)))
    with pytest.raises(ValueError, match="3 rows, but the fit has 2"):
        confint(fit, vcov=np.eye(3))
    with pytest.raises(TypeError, match="only a function"):
        coeftest(fit, cluster="firm")
    with pytest.raises(TypeError, match="no argument 'cluster'"):
        coeftest(fit, vcovHC, cluster="firm")
    with pytest.raises(TypeError, match="not a Gamlr"):
        vcovHC(gamlr("y ~ a + b", SIM))
    with pytest.raises(ValueError, match="as many coefficients as rows"):
        vcovHC(lm("y ~ a", SIM[:2]))
    with pytest.warns(UserWarning, match="negative variance"):
        assert coeftest(fit, np.diag([1, -1]))["Std. Error"].isna().tolist() == [False, True]


def test_coeftest_reads_a_table_of_coefficients():
    fit = multinom("f ~ a + b", data=SIM)
    tests = coeftest(fit)
    assert tests.loc["r:a", "Estimate"] == fit.coef().loc["r", "a"]
    assert tests.loc["q:b", "Std. Error"] == pytest.approx(fit.standard_errors().loc["q", "b"])
    assert "z value" in tests
