"""What lm, glm, lda and qda report, recomputed from awkward random data in plain numpy."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import special, stats

import rstyle
from rstyle import glm, lda, lm, predict, qda, summary

# The mean, its derivative, and the variance at the linear predictor.
SHAPES = {
    ("gaussian", "identity"): lambda eta: (eta, eta**0, eta**0),
    ("poisson", "log"): lambda eta: (np.exp(eta),) * 3,
    ("quasipoisson", "log"): lambda eta: (np.exp(eta),) * 3,
    ("binomial", "logit"): lambda eta: (p := special.expit(eta), p * (1 - p), p * (1 - p)),
    ("binomial", "probit"): lambda eta: (p := special.ndtr(eta), stats.norm.pdf(eta), p * (1 - p)),
}


def awkward(rng, rows):
    """A mostly-zero column, one with ties, and one with missing values."""
    return pd.DataFrame(
        {
            "rare": rng.exponential(size=rows) * (rng.random(rows) < 0.2),
            "tied": rng.integers(3, size=rows) * 1.0,
            "gappy": np.where(rng.random(rows) < 0.1, np.nan, rng.normal(size=rows)),
        }
    )


def deviances(family, y, mu):
    if family == "gaussian":
        return (y - mu) ** 2
    if family == "binomial":
        return 2 * (special.rel_entr(y, mu) + special.rel_entr(1 - y, 1 - mu))
    return 2 * special.kl_div(y, mu)


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize(("family", "link"), SHAPES)
def test_regressions(family, link, seed):
    rng = np.random.default_rng(seed)
    data = awkward(rng, 300).assign(
        f=rng.integers(2 + seed, size=300), w=rng.integers(4, size=300), o=rng.normal(size=300) / 5
    )
    data["twice"] = 2 * data.tied
    mean = SHAPES[family, link](data.rare / 3 - data.tied / 4 + data.o)[0]
    draw = {"gaussian": rng.normal, "binomial": lambda p: rng.binomial(1, p)}
    data["y"] = draw.get(family, rng.poisson)(mean)
    formula = "y ~ rare + tied + twice + gappy + factor(f) + offset(o)"
    if family == "gaussian":
        fit = lm(formula, data, weights="w")
    else:
        fit = glm(formula, getattr(rstyle, family)(link), data, weights="w")

    used = data.dropna()
    levels = np.eye(2 + seed)[used.f][:, 1:]
    x = np.column_stack([np.ones(len(used)), used[["rare", "tied", "gappy"]], levels])
    y, w, o = (used[name].to_numpy() for name in "ywo")
    mu, slope, variance = SHAPES[family, link](x @ fit.coef(complete=False) + o)
    assert_allclose(x.T @ (w * (y - mu) * slope / variance), 0, atol=1e-7)
    count, rank = np.count_nonzero(w), x.shape[1]
    assert (fit.nobs, fit.rank, fit.df_residual, fit.df_null) == (
        count,
        rank,
        count - rank,
        count - 1,
    )
    assert (fit.dropped, list(fit.index)) == (300 - len(used), list(used.index))
    residuals = {
        "response": y - mu,
        "working": (y - mu) / slope,
        "pearson": (y - mu) * np.sqrt(w / variance),
        "deviance": np.sign(y - mu) * np.sqrt(w * deviances(family, y, mu)),
    }
    for kind, values in residuals.items():
        assert_allclose(fit.residuals(kind), values, atol=1e-9)
    assert_allclose(fit.deviance, w @ deviances(family, y, mu))
    is_fixed = family in ("binomial", "poisson")
    dispersion = 1 if is_fixed else np.sum(residuals["pearson"] ** 2) / (count - rank)
    scaled = x * (slope * np.sqrt(w / variance))[:, None]
    unscaled = np.linalg.inv(scaled.T @ scaled)
    assert_allclose(fit.vcov(complete=False), dispersion * unscaled, atol=1e-9)
    hat = np.diag(scaled @ unscaled @ scaled.T)
    assert_allclose(fit.hatvalues(), hat, atol=1e-11)
    spread = np.sqrt(dispersion * (1 - hat))
    assert_allclose(fit.rstandard(), residuals["deviance"] / spread, atol=1e-9)
    cook = (residuals["pearson"] / spread) ** 2 * hat / (1 - hat) / rank
    assert_allclose(fit.cooks_distance(), cook, atol=1e-9)


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("model", [lda, qda])
def test_discriminants(model, seed):
    rng = np.random.default_rng(seed)
    count = 2 + 3 * seed
    data = awkward(rng, 80 * count).assign(y=rng.integers(count, size=80 * count))
    data["gappy"] += data.y % 3
    prior, method = rng.dirichlet(np.ones(count)), ("moment", "mle")[seed % 2]
    fit = model("y ~ .", data, prior=prior, method=method)

    used, cost = data.dropna(), int(method == "moment")
    x, y = used.drop(columns="y").to_numpy(), used.y.to_numpy()
    means = np.array([x[y == k].mean(axis=0) for k in range(count)])
    pooled = np.cov((x - means[y]).T, ddof=cost * count)
    spreads = [pooled if model is lda else np.cov(x[y == k].T, ddof=cost) for k in range(count)]
    densities = [
        stats.multivariate_normal.pdf(x, *each) for each in zip(means, spreads, strict=True)
    ]
    joint = np.transpose(densities) * prior
    assert_allclose(fit.means, means)
    assert list(fit.counts) == list(np.bincount(y))
    for found in (predict(fit), predict(fit, used)):
        assert_allclose(found.posterior, joint / joint.sum(axis=1, keepdims=True), atol=1e-10)
        assert list(found.class_) == list(joint.argmax(axis=1))
    if model is lda:
        scaling = fit.scaling.to_numpy()
        assert_allclose(scaling.T @ pooled @ scaling, np.eye(len(fit.svd)), atol=1e-10)
    else:
        assert_allclose(fit.ldet, np.linalg.slogdet(spreads)[1])


def returned(result):
    """The arrays and tables among the public fields, and what methods give without arguments."""
    for name in dir(result):
        if name.startswith("_") or name in ("plot", "update", "summary", "fit"):
            continue
        try:
            value = getattr(result, name)
            value = value() if callable(value) else value
        except TypeError:
            continue
        parts = vars(value).values() if name == "predict" and hasattr(value, "class_") else [value]
        yield from (
            each for each in parts if isinstance(each, np.ndarray | pd.Series | pd.DataFrame)
        )


@pytest.mark.parametrize("name", ["lm", "binary", "trials", "lda", "qda"])
def test_no_returned_value_can_change_a_fit(name):
    rng = np.random.default_rng(0)
    data = awkward(rng, 100).assign(y=rng.integers(2, size=100), n=rng.integers(1, 5, size=100))
    fit = {
        "lm": lambda: lm("y ~ rare + gappy", data, weights="n"),
        "binary": lambda: glm("y ~ rare + gappy", "binomial", data),
        "trials": lambda: glm("cbind(y, n) ~ rare + gappy", "binomial", data),
        "lda": lambda: lda("y ~ rare + gappy", data),
        "qda": lambda: qda("y ~ rare + gappy", data),
    }[name]()
    before = list(map(repr, [*returned(fit), *returned(summary(fit))]))
    for value in [*returned(fit), *returned(summary(fit))]:
        if isinstance(value, np.ndarray):
            value[...] = 7
            continue
        value.iloc[:] = value.iloc[::-1].to_numpy()
        for axis in value.axes:
            axis.name = "changed"
    assert list(map(repr, [*returned(fit), *returned(summary(fit))])) == before
