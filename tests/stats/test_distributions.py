import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import rstyle
from rstyle import mvrnorm, pnorm, rbinom, rgamma, rpois, runif, set_seed
from tests.recorded import answers

R = answers("distributions")


@pytest.mark.parametrize("call", R["calls"], ids=lambda call: call["name"])
def test_d_p_and_q_are_rs(call):
    arguments = {name.replace(".", "_"): value for name, value in call["args"].items()}
    found = getattr(rstyle, call["name"])(np.array(call["first"], dtype=float), **arguments)
    assert_allclose(found, np.array(call["value"], dtype=float), rtol=1e-8, atol=1e-300)


@pytest.mark.parametrize(("seed", "case"), list(enumerate(R["binomials"])))
def test_rbinom_is_rs_draw_for_draw(seed, case):
    set_seed(seed)
    drawn = rbinom(50_000, case["size"], case["prob"])
    assert (drawn[:5].tolist(), drawn.sum()) == (case["first"], case["total"])
    assert runif(1)[0] * 2**32 == case["after"]


def test_qbinom_inverts_every_upper_tail():
    counts = np.arange(20.0, 128)
    tails = rstyle.pbinom(counts, 128, 0.1, lower_tail=False)[::-1]
    tiny = tails < 1e-8
    assert_allclose(rstyle.qbinom(tails[tiny], 128, 0.1, lower_tail=False), counts[::-1][tiny])
    found = rstyle.qbinom(1e-30, [0, 1, 3, 4, np.nan], 0.5, lower_tail=False)
    assert_allclose(found, [0, 1, 3, 4, np.nan])


@pytest.mark.parametrize("p", [1e-8, 1e-9, 1e-16, 1e-100, 1e-120])
def test_the_betas_far_quantiles_invert_its_closed_forms(p):
    # Near 0, the distribution function is x^a / (a B(a, b)).
    assert rstyle.qbeta(p, 0.5, 3) == pytest.approx((p * 8 / 15) ** 2, rel=1e-12, abs=0)
    assert rstyle.qbeta(p**2, 2, 50) == pytest.approx(p / np.sqrt(25 * 51), rel=1e-7, abs=0)
    upper = rstyle.qbeta(p, 1, 4000, lower_tail=False)
    assert upper == pytest.approx(-np.expm1(np.log(p) / 4000), rel=1e-12)


@pytest.mark.parametrize("x", [1e5, 1e12, 1e160, 1e300])
def test_the_far_tail_of_t_on_one_degree_is_cauchys(x):
    tail = np.arctan(1 / x) / np.pi
    found = [rstyle.pt(-x, 1), rstyle.pt(x, 1, lower_tail=False), -rstyle.pt(x, 1, log_p=True)]
    assert_allclose(found, [tail, tail, -np.log1p(-tail)], rtol=1e-12)
    assert rstyle.pt(-x, 1, log_p=True) == pytest.approx(np.log(tail), rel=1e-12)
    log_density = -np.log(np.pi) - 2 * np.log(np.hypot(1, x))
    assert rstyle.dt(x, 1, log=True) == pytest.approx(log_density, rel=1e-12)


def test_the_log_probability_of_no_successes_is_not_silently_infinite():
    with pytest.warns(UserWarning, match="below 1e-250"):
        rstyle.pbinom(0, 10_000, 0.5, log_p=True)
    assert rstyle.pbinom(3, 10, 1, log_p=True) == -np.inf


def test_labels_are_kept():
    assert pnorm(pd.Series([0.0], ["a"])).to_dict() == {"a": 0.5}


def test_mvrnorm_uses_rs_normals():
    set_seed(3)
    found = mvrnorm(4, [1, 2, 3], np.diag([9, 4, 1]))
    assert_allclose(abs(found - [1, 2, 3]), abs(np.subtract(R["normal"], [1, 2, 3])))


def test_the_other_draws_have_their_moments_and_follow_the_seed():
    sigma = pd.DataFrame([[2, -1], [-1, 1]], list("ab"), list("ab"))
    draws = []
    for _ in range(2):
        set_seed(1)
        normal = mvrnorm(50_000, pd.Series({"b": 5, "a": 0}), sigma)
        draws.append([rpois(50_000, 7), rgamma(50_000, 3, 2), rgamma(50_000, 3, scale=2), normal.b])
    assert np.array_equal(*draws)
    assert_allclose(np.mean(draws[0], axis=1), [7, 1.5, 6, 5], rtol=0.01)
    assert_allclose(np.var(draws[0], axis=1), [7, 0.75, 12, 1], rtol=0.03)
    assert_allclose(normal[["a", "b"]].cov(), sigma, atol=0.04)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: rstyle.qnorm(1.5), "p must be between 0 and 1"),
        (lambda: rstyle.dnorm(0, sd=-1), "sd must be above 0"),
        (lambda: rstyle.dbinom(1, 2.5, 0.5), "whole number"),
        (lambda: rbinom(3, 1, [0.2, 1.4]), "between 0 and 1"),
        (lambda: rpois(3, -1), "negative"),
        (lambda: mvrnorm(2, [0, 0], [[1, 2], [2, 1]]), "positive definite"),
        (lambda: mvrnorm(2, [0], np.eye(2)), "a row and a column for each"),
    ],
)
def test_bad_parameters_are_refused(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_the_normal_quantile_inverts_a_log_probability_of_any_size():
    for lower_tail, z in [(True, -400), (False, 400)]:
        logs = pnorm(z, 1, 2, lower_tail, log_p=True)
        assert rstyle.qnorm(logs, 1, 2, lower_tail, log_p=True) == pytest.approx(z, rel=1e-10)


def test_a_log_probability_that_underflows_is_not_silently_infinite():
    with pytest.warns(UserWarning, match="below 1e-250"):
        rstyle.pchisq(2000, 3, lower_tail=False, log_p=True)
    with pytest.warns(UserWarning, match="below 1e-250"):
        rstyle.qchisq(-1000, 3, lower_tail=False, log_p=True)


@pytest.mark.parametrize("name", ["dbeta", "pbeta", "qbeta"])
def test_the_betas_ncp_is_not_read_as_a_flag(name):
    with pytest.raises(TypeError):
        getattr(rstyle, name)(0.3, 2, 3, 1)


def test_series_in_different_orders_are_not_paired():
    values = pd.Series([1.0, 2.0, 3.0])
    with pytest.raises(ValueError, match="q and mean have the same row labels in different"):
        pnorm(values, mean=values[::-1])


@pytest.mark.parametrize("log_p", [False, True])
@pytest.mark.parametrize("lower_tail", [False, True])
@pytest.mark.parametrize(("size", "prob"), [(3, 0.5), (10, 0.3), (20, 0.6)])
def test_qbinom_inverts_pbinom(size, prob, lower_tail, log_p):
    counts, how = np.arange(size), {"lower_tail": lower_tail, "log_p": log_p}
    tails = rstyle.pbinom(counts, size, prob, **how)
    assert list(rstyle.qbinom(tails, size, prob, **how)) == list(counts)


def test_a_quantile_beyond_scipys_reach_is_not_given_in_silence():
    with pytest.warns(UserWarning, match="may be inexact"):
        rstyle.qbeta(1e-300, 200, 30)


def test_the_binomial_keeps_its_digits_at_a_huge_size():
    expected = np.log(1e10 * 1e-12) + (1e10 - 1) * np.log1p(-1e-12)
    assert rstyle.dbinom(1, 1e10, 1e-12, log=True) == pytest.approx(expected, rel=1e-12)
    assert np.isnan(rstyle.pbinom(5, 3, np.nan, log_p=True))
