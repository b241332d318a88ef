"""What the penalised models report, recomputed from the data in plain numpy."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse, special, stats

from rstyle import AIC, BIC, AICc, coef, cv_gamlr, cv_glmnet, dmr, doubleML, gamlr, glmnet, predict

VECTOR_FAMILIES = ["gaussian", "binomial", "poisson"]
FAMILIES = [*VECTOR_FAMILIES, "multinomial"]
SHORT = {"nlambda": 8, "lambda_min_ratio": 0.03}


def draw(seed, family, n=120):
    """Rows with ties, mostly-zero columns, missing values and weights, some of them 0."""
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(n, 7))
    x[:, 2:4] = x[:, 2:4].round()
    x[:, 4:] *= rng.random((n, 3)) < 0.15
    links = x[:, :5] @ rng.normal(size=(5, rng.integers(3, 8))) / 2
    y = {
        "gaussian": links[:, 0] + rng.normal(size=n),
        "binomial": 1.0 * (links[:, 0] > rng.logistic(size=n)),
        "poisson": rng.poisson(np.exp(links[:, 0])),
        "multinomial": (links + rng.gumbel(size=links.shape)).argmax(axis=1),
    }[family]
    weights = rng.uniform(0.3, 3, n) * (rng.random(n) > 0.1) * 10.0 ** rng.integers(-3, 4)
    frame = pd.DataFrame(x).add_prefix("x").assign(y=y)
    frame.iloc[rng.integers(n, size=4), 1] = np.nan
    return frame, weights if seed % 3 else np.ones(n)


def complete(frame, weights, family):
    kept = frame.notna().all(axis=1).to_numpy()
    x, y = frame.to_numpy()[kept, :-1], frame.y.to_numpy()[kept]
    return x, 1.0 * (y[:, None] == np.unique(y)) if family == "multinomial" else y, weights[kept]


def means(family, x, beta):
    link = beta[0] + x @ beta[1:]
    if family == "multinomial":
        return special.softmax(link, axis=1)
    return {"gaussian": np.positive, "binomial": special.expit, "poisson": np.exp}[family](link)


def deviances(family, y, mean):
    if family == "gaussian":
        return (y - mean) ** 2
    each = special.kl_div(y, mean) + (
        special.kl_div(1 - y, 1 - mean) if family == "binomial" else 0
    )
    return 2 * each.reshape(len(y), -1).sum(axis=1)


def assert_criteria(fit, family, deviance, df, weights):
    n = np.count_nonzero(weights)
    misfit = n * np.log(deviance / n) if family == "gaussian" else deviance * n / weights.sum()
    assert_allclose(fit.deviance, deviance, 1e-7)
    assert_allclose(AIC(fit), misfit + 2 * df, atol=1e-3)
    assert_allclose(BIC(fit), misfit + np.log(n) * df, atol=1e-3)
    assert_allclose(AICc(fit), misfit + 2 * df * n / (n - df - 1), atol=2e-3)


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("family", VECTOR_FAMILIES)
def test_gamlrs_deviance_df_and_criteria(family, seed):
    frame, weights = draw(seed, family)
    gamma = 2.0 * (seed % 2)
    fit = gamlr("y ~ .", frame, family, gamma, obsweight=weights, tol=1e-12, **SHORT)
    x, y, w = complete(frame, weights, family)
    spread = np.sqrt(w @ (x - x.mean(axis=0)) ** 2 / w.sum())
    deviance, df, pull = [], [], np.zeros(7)
    for segment, penalty in fit.lambda_.items():
        beta = coef(fit, select=segment).to_numpy()
        mean = means(family, x, beta)
        deviance.append(w @ deviances(family, y, mean))
        pull = np.where(beta[1:] == 0, abs(x.T @ (w * (y - mean))) / spread, pull)
        scale = gamma * (deviance[-1] if family == "gaussian" else w.sum()) / np.count_nonzero(w)
        shares = stats.gamma.cdf(pull, len(x) * penalty / scale, scale=scale) if gamma else 0
        df.append(1 + np.sum(shares if gamma else beta[1:] != 0))
    assert_allclose(fit.df, df, atol=1e-4)
    assert_criteria(fit, family, np.array(deviance), np.array(df), w)


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("family", FAMILIES)
def test_a_glmnet_lassos_deviance_df_and_criteria(family, seed):
    frame, weights = draw(seed, family)
    fit = glmnet("y ~ .", frame, family, weights, **SHORT)
    x, y, w = complete(frame, weights, family)
    betas = [coef(fit, select=segment).to_numpy() for segment in fit.lambda_.index]
    deviance = np.array([w @ deviances(family, y, means(family, x, beta)) for beta in betas])
    df = np.array([np.count_nonzero(beta) for beta in betas])
    if family == "multinomial":
        df = np.array([sum(len(set(row)) - 1 for row in beta[1:]) + len(y.T) - 1 for beta in betas])
    assert list(fit.df) == [beta[1:].reshape(7, -1).any(axis=1).sum() for beta in betas]
    assert_allclose(fit.dev_ratio, 1 - deviance / deviance[0], atol=1e-7)
    assert_criteria(fit, family, deviance, df, w)


def charged_df(fit):
    return (AIC(fit, k=1) - AIC(fit, k=0)).to_numpy()


@pytest.mark.parametrize("stored", [np.asarray, sparse.csc_array])
@pytest.mark.parametrize(
    ("family", "options"),
    [
        ("binomial", {"alpha": 0.3, "penalty_factor": [0, 2, 1, 1, 1, 1, 1]}),
        ("binomial", {"lower_limits": -0.1, "upper_limits": 0.2}),
        ("poisson", {"alpha": 0, "standardize": False}),
        ("poisson", {"alpha": 0.5, "intercept": False, "offset": np.linspace(0, 1, 40)}),
        ("multinomial", {}),
        ("multinomial", {"alpha": 0.4}),
        ("multinomial", {"type_multinomial": "grouped"}),
        ("multinomial", {"type_multinomial": "grouped", "alpha": 0.5}),
    ],
    ids=lambda value: value if isinstance(value, str) else "-".join(value),
)
def test_df_is_how_far_the_fitted_values_follow_the_response(family, options, stored):
    """Σ ∂ fitted / ∂ y, by nudging each response in turn and fitting again."""
    rng = np.random.default_rng(1)
    x, weights = rng.normal(size=(40, 7)) * [1, 5, 1, 1, 1, 1, 0.1], rng.uniform(1, 3, 40)
    x[:, 3:] *= rng.random((40, 4)) < 0.4
    shares = special.softmax(x[:, [0, 2, 3]] + rng.normal(size=(40, 3)), axis=1)
    y = shares if family == "multinomial" else shares[:, 0]
    fit = partial(glmnet, family=family, weights=weights, lambda_=0.03, thresh=1e-18, **options)
    fitted = np.asarray(predict(fit(x, y), type="response"))
    divergence, step = 0, 1e-5
    for cell in np.ndindex(y[:, 1:].shape if y.ndim == 2 else y.shape):
        nudged = y.copy()
        nudged[cell] += step
        if y.ndim == 2:
            nudged[cell[0], -1] -= step
        divergence += (np.asarray(predict(fit(x, nudged), type="response")) - fitted)[cell] / step
    assert charged_df(fit(stored(x), y)) == pytest.approx(divergence, abs=0.01)


def test_a_gaussian_ridges_df_is_the_trace_of_its_hat_matrix():
    x, y, _ = complete(*draw(0, "gaussian"), "gaussian")
    fit = glmnet(x * 1e-8 + [10, 0, 0, 0, 0, 0, 0], y, alpha=0, nlambda=10)
    squares = np.linalg.svd((x - x.mean(axis=0)) / x.std(axis=0))[1] ** 2
    df = [1 + np.sum(squares / (squares + len(y) * each / y.std())) for each in fit.lambda_]
    assert_allclose(charged_df(fit), [1, *df[1:]], 1e-5)


def test_too_many_coefficients_for_a_df_are_refused():
    x = np.random.default_rng(0).normal(size=(10, 2001))
    with pytest.raises(MemoryError, match=r"2,000 nonzero coefficients.*cv_glmnet"):
        AIC(glmnet(x, x[:, 0], alpha=0, nlambda=2))


@pytest.mark.parametrize("family", FAMILIES)
def test_a_ridge_has_every_column_from_its_first_segment(family):
    frame = draw(0, family)[0].assign(constant=1.0)
    fit = cv_glmnet("y ~ .", frame, family=family, alpha=0, exclude="x0", nfolds=3, nlambda=5)
    assert list(fit.glmnet_fit.df) == list(fit.nzero) == [6] * 5


@pytest.mark.parametrize("seed", range(1, 4))
@pytest.mark.parametrize("family", VECTOR_FAMILIES)
def test_cv_gamlrs_scores(family, seed):
    frame, weights = draw(seed, family)
    options = {"family": family, "gamma": seed % 2, "tol": 1e-12, **SHORT}
    fit = cv_gamlr("y ~ .", frame, 3, np.arange(120) % 3, obsweight=weights, **options)
    x, y, w = complete(frame, weights, family)
    scores = []
    for held in fit.foldid == np.arange(1, 4)[:, None]:
        own = gamlr(x[~held], y[~held], obsweight=w[~held], lambda_start=fit.lambda_[1], **options)
        each = [deviances(family, y, means(family, x, b)) for b in coef(own, 0).to_numpy().T]
        scores.append(np.average(each, 1, w * held))
    cvm, cvs = np.mean(scores, axis=0), np.std(scores, axis=0, ddof=1) / np.sqrt(2)
    assert_allclose([fit.cvm, fit.cvs], [cvm, cvs], 1e-5)
    assert fit.seg_min == 1 + cvm.argmin()
    assert fit.seg_1se == 1 + np.argmax(cvm <= (cvm + cvs)[cvm.argmin()])


def score(measure, family, y, mean, w):
    if measure == "auc":
        pairs = np.outer(w * y, w * (1 - y))
        return (
            np.sum(pairs * (1 + np.sign(mean.round(12)[:, None] - mean.round(12))))
            / 2
            / pairs.sum()
        )
    if measure == "deviance":
        return np.average(deviances(family, y, mean), weights=w)
    if family == "binomial":
        y, mean = np.column_stack([1 - y, y]), np.column_stack([1 - mean, mean])
    if measure == "class":
        return np.average(y.argmax(axis=1) != mean.argmax(axis=1), weights=w)
    return w @ (abs(y - mean) ** (1 + (measure == "mse"))).reshape(len(y), -1).sum(axis=1) / w.sum()


@pytest.mark.parametrize("seed", [1, 2])
@pytest.mark.parametrize(
    ("family", "measure"),
    [(family, measure) for family in FAMILIES for measure in ("deviance", "mse", "mae")]
    + [("binomial", "auc"), ("binomial", "class"), ("multinomial", "class")],
)
def test_cv_glmnets_scores(family, measure, seed):
    frame, weights = draw(seed, family)
    options = {"family": family, "alpha": 0.8, "lambda_": [0.2, 0.1, 0.04], "thresh": 1e-14}
    folds = {"foldid": np.arange(120) % 3, "type_measure": measure}
    fit = cv_glmnet("y ~ .", frame, weights=weights, **folds, **options)
    x, y, w = complete(frame, weights, family)
    scores, totals = [], np.bincount(fit.foldid, w)[1:]
    for held in fit.foldid == np.arange(1, 4)[:, None]:
        own = glmnet(x[~held], y[~held], weights=w[~held], **options)
        each = [means(family, x[held], coef(own, select=t).to_numpy()) for t in (1, 2, 3)]
        scores.append([score(measure, family, y[held], mean, w[held]) for mean in each])
    cvm = np.average(scores, 0, totals)
    cvsd = np.sqrt(np.average((scores - cvm) ** 2, 0, totals) / 2)
    assert_allclose([fit.cvm, fit.cvsd], [cvm, cvsd], 1e-5, 1e-9)


@pytest.mark.parametrize("seed", range(4))
def test_each_class_of_a_dmr_selects_its_least_aicc(seed):
    frame, weights = draw(seed, "multinomial")
    fit = dmr(None, "y ~ .", frame, obsweight=weights, **SHORT)
    x, y, w = complete(frame, weights, "multinomial")
    for counts, (name, own) in zip(y.T, fit.items(), strict=True):
        betas = coef(own, select=0).to_numpy().T
        deviance = [w @ deviances("poisson", counts, means("poisson", x, beta)) for beta in betas]
        assert_criteria(own, "poisson", np.array(deviance), 1 + (betas[:, 1:] != 0).sum(1), w)
        assert_allclose(BIC(fit)[name], BIC(own))
        assert_allclose(coef(fit)[name], betas[AICc(own).idxmin() - 1])


def selected_models(scale):
    rng = np.random.default_rng(2)
    x, weights = rng.normal(size=(200, 20)), scale * rng.uniform(0.5, 2, 200)
    counts = rng.poisson(np.exp(x[:, :3] / 2))
    counts[:, 2] = np.arange(200) == 7  # One fold's training set has no count of this class.
    y, two, folds = counts[:, 0], counts[:, 0] > 0, {"foldid": np.arange(200) % 3}
    for gamma in (0, 3):
        for family, response in zip(VECTOR_FAMILIES, (y, two, y), strict=True):
            fit = gamlr(x, response, family, gamma, obsweight=weights)
            yield from (fit.df, coef(fit), coef(fit, select="bic"))
        yield coef(dmr(None, x, counts[:, :2], gamma=gamma, obsweight=weights))
    yield dmr(None, x[:, :3], counts, cv=True, obsweight=weights, **folds, **SHORT)[3].cvm
    yield coef(doubleML(x, two, x[:, 0] + y, family="binomial", obsweight=weights, **folds))
    for response in (two, counts):
        for alpha in (1, 0.5):
            family = "binomial" if response is two else "multinomial"
            yield AICc(glmnet(x, response, family, weights, alpha=alpha, **SHORT))


@pytest.mark.filterwarnings("ignore:.*separate")
@pytest.mark.parametrize("scale", [1 / 500, 1000])
def test_the_scale_of_the_weights_changes_no_selection(scale):
    for scaled, plain in zip(selected_models(scale), selected_models(1), strict=True):
        assert_allclose(scaled, plain, 1e-4, 1e-5)


def test_counts_are_observations_and_not_weights():
    frame = draw(0, "binomial")[0].dropna()
    x, y = frame.drop(columns="y"), frame.y.to_numpy()
    counted = glmnet(x, 5 * np.column_stack([1 - y, y]), "binomial", weights=np.full(len(y), 7))
    repeated = glmnet(pd.concat([x] * 5), np.tile(y, 5), "binomial")
    assert_allclose(AIC(counted), AIC(repeated), 1e-6)


@pytest.mark.parametrize("stored", [np.asarray, sparse.csc_array])
def test_collinear_free_columns_count_as_their_rank_all_along(stored, monkeypatch):
    monkeypatch.setattr("rstyle.solvers.path.solver.largest_gram", lambda design: 0)
    rng = np.random.default_rng(0)
    home, away = np.eye(12)[rng.integers(12, size=(2, 600))]
    free = np.column_stack([home - away, home, 1e9 + home[:, 0] + 2 * away[:, 1]])
    x = np.column_stack([free, rng.normal(size=(600, 10))])
    y = rng.poisson(np.exp(x[:, 0] / 2 + x[:, -1] / 3))
    factors, rank = 1.0 * (np.arange(35) >= 25), 1 + 11 + 11
    fit = gamlr(stored(x), y, "poisson", varweight=factors, **SHORT)
    net = glmnet(stored(x), y, "poisson", penalty_factor=factors, **SHORT)
    classes = dmr(None, stored(x), np.column_stack([y, y]), mu=0, varweight=factors, **SHORT)
    for each in (fit, net, classes[1]):
        assert_array_equal(charged_df(each).round(6), rank + (each.beta[25:] != 0).sum())
    design = np.column_stack([np.ones(600), home, away])
    for each in (fit, net, classes[1]):
        assert_allclose(design.T @ (y - predict(each, x, select=4, type="response")), 0, atol=0.05)
    for intercept in (True, False):
        options = {"penalty_factor": factors[12:], "intercept": intercept, **SHORT}
        both = np.column_stack([home, home[:, :3].sum(axis=1), x[:, 25:]])
        three = glmnet(stored(both), np.arange(600) // 7 % 3, "multinomial", **options)
        assert charged_df(three)[0] == pytest.approx(2 * 12)
        shares = predict(three, select=4, type="prob").to_numpy()
        assert_allclose(home.T @ (shares - np.eye(3)[np.arange(600) // 7 % 3]), 0, atol=0.05)
    assert gamlr(stored(x), y, lambda_start=0).df[1] == rank + 10


FITS = {
    "gamlr": gamlr,
    "cv_gamlr": partial(cv_gamlr, foldid=np.arange(116) % 3),
    "glmnet": partial(glmnet, alpha=0.5),
    "cv_glmnet": partial(cv_glmnet, foldid=np.arange(116) % 3),
    "doubleML": lambda x, y: doubleML(x[:, 1:], x[:, 0], y, foldid=np.arange(116) % 3),
}


@pytest.mark.parametrize("name", FITS)
def test_a_response_in_any_units_gives_the_same_fit_or_an_error(name):
    x, y, _ = complete(*draw(0, "gaussian"), "gaussian")
    for scale in (1e55, 1e-55):
        assert_allclose(coef(FITS[name](x, y * scale)) / scale, coef(FITS[name](x, y)), 1e-5, 1e-7)
    for scale in (1e160, 1e100, 1e-100, 1e-170):
        with pytest.raises(ValueError, match="Rescale it"):
            FITS[name](x, y * scale)


@pytest.mark.parametrize("scale", [1e160, 1e-60, 1e-170])
def test_counts_and_weights_beyond_the_solvers_range_are_refused(scale):
    x, y, w = complete(*draw(0, "poisson"), "poisson")
    counts = np.column_stack([y, y[::-1]])
    for fit in (
        lambda: gamlr(x, y * scale, "poisson"),
        lambda: glmnet(x, y, "poisson", w * scale),
        lambda: dmr(None, x, counts * scale),
        lambda: dmr(None, x, counts, obsweight=w * scale),
    ):
        with pytest.raises(ValueError, match="Rescale it"):
            fit()


def returned_values(fit):
    public = [getattr(fit, name) for name in dir(fit) if not name.startswith("_")]
    called = [getattr(fit, name)() for name in ("coef", "summary", "AICc") if hasattr(fit, name)]
    arrays = pd.Series | pd.DataFrame | np.ndarray
    return [value for value in public + called if isinstance(value, arrays)]


@pytest.mark.parametrize("name", [*FITS, "dmr"])
def test_no_returned_value_can_change_a_fit(name):
    x, y, _ = complete(*draw(0, "poisson"), "poisson")
    fit = dmr(None, x, np.column_stack([y, y + 1])) if name == "dmr" else FITS[name](x, y)
    before = [value.copy() for value in returned_values(fit)]
    for value in returned_values(fit):
        getattr(value, "iloc", value)[:] = 7
    for value, original in zip(returned_values(fit), before, strict=True):
        assert_array_equal(value, original)


@pytest.mark.parametrize("function", [gamlr, cv_gamlr, partial(glmnet, lambda_=0.01), cv_glmnet])
def test_a_declared_level_that_no_fitted_row_has_gets_no_effect(function):
    frame = draw(0, "gaussian")[0]
    frame["g"] = pd.Categorical(np.where(frame.y > 0, "up", "down"), ["down", "flat", "up"])
    fit = function("y ~ x0 + g", frame)
    new = pd.DataFrame({"x0": [2.0], "g": ["flat"]})
    assert_allclose(predict(fit, new), coef(fit).iloc[0] + 2 * coef(fit)["x0"])


def test_k_leaves_a_cross_validated_choice_alone():
    fit = cv_gamlr("y ~ .", draw(0, "gaussian")[0])
    with pytest.warns(match="no effect"):
        assert_array_equal(coef(fit, k=50), coef(fit))
    assert_array_equal(coef(fit, "aic", k=50), coef(fit.gamlr, k=50, corrected=False))
    assert_array_equal(predict(fit, select="aic", k=50), predict(fit.gamlr, select="aic", k=50))
