"""lm and glm on factors with many levels and on sparse x, beside R and beside dense columns."""

import json
import tracemalloc
import warnings
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

from rstyle import (
    add1,
    anova,
    coef,
    confint,
    drop1,
    glm,
    glm_nb,
    hatvalues,
    lm,
    model_matrix,
    predict,
    rnorm,
    runif,
    set_seed,
    step,
    summary,
    vcov,
    vcovCL,
    vcovHC,
    vif,
)
from rstyle.solvers.glm import split

CASES = json.loads((Path(__file__).parents[1] / "reference/many_levels.json").read_text())["cases"]


def stores(n=4000, levels=150):
    set_seed(3)
    store, week = np.floor(runif(n) * levels).astype(int), np.floor(runif(n) * 14).astype(int)
    a, noise = rnorm(n), rnorm(n)
    factors = {"store": store, "week": week, "region": store % 12, "shelf": store * week % 17}
    return pd.DataFrame({name: pd.Categorical(codes) for name, codes in factors.items()}).assign(
        size=np.sqrt(store % 40),
        a=a,
        w=np.arange(1, n + 1) % 4,
        y=a + np.sin(store) + noise,
        hit=1.0 * (a / 2 + np.sin(store) / 3 + noise > 0),
        count=np.floor(np.exp(1 + noise / 2 + a / 4)),
    )


SIM = stores()


def is_split(fit):
    return isinstance(fit.solution.whole.z, split.SplitColumns)


def close(actual, expected, rtol=1e-8):
    expected = np.asarray(expected, dtype=float)
    scale = np.abs(expected[np.isfinite(expected)]).max(initial=0)
    assert_allclose(np.asarray(actual, dtype=float), expected, rtol=rtol, atol=rtol * scale / 100)


@pytest.fixture(autouse=True)
def small_is_split(monkeypatch):
    monkeypatch.setattr(split, "FROM_WIDTH", 0)
    monkeypatch.setattr(split, "FROM_WORK", 0)


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["formula"])
def test_fits_are_rs(case):
    def some(values):
        return np.asarray(values)[np.linspace(0, len(values) - 1, 8).round().astype(int)]

    model = partial(glm, family=case["family"]) if "family" in case else lm
    fit, expect = model(case["formula"], data=SIM, weights=case.get("weights")), case["expect"]
    assert is_split(fit)
    assert list(fit.names[coef(fit).isna()]) == expect["aliased"]
    table = summary(fit).coefficients.to_numpy()
    found = {
        "deviance": lambda: fit.deviance,
        "coef": lambda: some(table[:, 0]),
        "se": lambda: some(table[:, 1]),
        "se_fit": lambda: some(predict(fit, se_fit=True).se_fit),
        "squares": lambda: anova(fit)["Sum Sq"],
        "hat": lambda: some(hatvalues(fit)),
        "hc": lambda: some(np.diag(vcovHC(fit, "HC1"))),
        "cl": lambda: some(np.diag(vcovCL(fit, "region"))),
    }
    for name in expect.keys() - {"aliased"}:
        close(found[name](), expect[name])


TERMS = ["a", "size", "region", "week", "a:region", "size:week", "region:shelf", "I(a + size)"]


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.filterwarnings("ignore:HC. is undefined")
def test_a_formula_gives_what_its_dense_matrix_does(seed):
    rng, frame = np.random.default_rng(seed), stores(700, 60)
    terms = rng.permutation(["store", *rng.choice(TERMS, 3, replace=False)])
    is_linear = seed % 3 > 0
    model, y = (lm, "y") if is_linear else (partial(glm, family="Gamma"), "count")
    frame["count"] += 1
    given = {"weights": frame.w if seed % 2 else None, "offset": frame.a / 100}
    formula = f"{y} ~ {' + '.join(terms)}"
    x = model_matrix(formula, frame).toarray()[:, 1:]
    fit, dense = model(formula, data=frame, **given), model(x, frame[y], **given)
    assert is_split(fit) and not is_split(dense)
    for value in (coef, vcov, hatvalues, vcovHC, lambda f: f.null_deviance, lambda f: f.fitted()):
        close(value(fit), value(dense), 1e-7)
    for kind in ("HC1", "HC2"):
        close(*(vcovCL(f, frame[["week", "region"]], kind) for f in (fit, dense)), 1e-6)
    # Shuffling each column apart breaks what aliased some of them.
    shuffled = frame.apply(lambda column: column.sample(frac=1, random_state=rng).array)
    new, found = pd.concat([frame[:50], shuffled[:50]]), []
    for each, rows in [(fit, new), (dense, model_matrix(formula, new).toarray()[:, 1:])]:
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            predicted = predict(each, rows, se_fit=True, offset=0)
        found.append((predicted, [str(warning.message).split(". They")[0] for warning in caught]))
    close(found[0][0].fit, found[1][0].fit, 1e-7)
    close(found[0][0].se_fit, found[1][0].se_fit, 1e-7)
    assert found[0][1] == found[1][1]


def test_what_goes_by_term_is_as_with_dense_columns(monkeypatch):
    frame = stores(900, 30)

    def results():
        linear = lm("y ~ a + store + week", frame)
        counts = glm("count ~ region + a + store", "poisson", frame)
        by_term = predict(linear, frame[:20], type="terms", se_fit=True)
        return is_split(linear) and is_split(counts), [
            by_term.fit,
            by_term.se_fit,
            anova(linear),
            anova(counts),
            vif(linear),
            anova(lm("y ~ region", frame), linear),
            summary(linear).fstatistic,
            confint(counts, ["(Intercept)", "a", "store5"]),
            drop1(counts, test="Rao"),
            add1(linear, "~ . + size + shelf", test="F"),
            coef(step(linear, trace=0)),
            coef(glm_nb("I(count^2) ~ a + store", frame)),
        ]

    was_split, found = results()
    monkeypatch.undo()
    is_still_split, expected = results()
    assert was_split and not is_still_split
    for pair in zip(found, expected, strict=True):
        close(*pair, 1e-6)


def test_a_lone_factor_gives_its_levels_means():
    fit, by_store = lm("y ~ store - 1", SIM), SIM.groupby("store", observed=True).y
    assert is_split(fit)
    close(coef(fit), by_store.mean())
    close(np.diag(vcovHC(fit, "HC2")), by_store.var() / by_store.size())
    close(predict(fit, SIM, se_fit=True).se_fit ** 2, fit.dispersion / by_store.transform("size"))


def test_a_sparse_x_stays_sparse_and_new_rows_may_overlap():
    rng = np.random.default_rng(1)
    x = sparse.random_array((5000, 120), density=0.02, rng=rng)
    y, new = x @ rng.normal(size=120) + rng.normal(size=5000), rng.normal(size=(5, 120))
    fit, dense = lm(x, y), lm(x.toarray(), y)
    assert is_split(fit)
    close(summary(fit).coefficients, summary(dense).coefficients)
    close(predict(fit, new, se_fit=True).se_fit, predict(dense, new, se_fit=True).se_fit)
    close(predict(dense, x), predict(fit))


@pytest.mark.parametrize("noise", [1e-11, 1e-8, 1e-5])
def test_a_nearly_aliased_number_follows_the_columns_order(noise):
    frame = SIM.assign(near=SIM["size"] + noise * np.cos(np.arange(len(SIM))))
    x = model_matrix("y ~ near + store", frame).toarray()[:, 1:]
    close(coef(lm("y ~ near + store", frame)), coef(lm(x, frame.y)), 1e-6)


def test_a_nested_factor_is_aliased_beside_a_barely_new_number():
    frame = SIM.assign(near=SIM["size"] + 5e-6 * np.cos(np.arange(len(SIM))))
    formula = "y ~ region + store + near"
    fit = lm(formula, frame)
    assert is_split(fit) and coef(fit).isna().sum() == 11
    close(coef(fit), coef(lm(model_matrix(formula, frame).toarray()[:, 1:], frame.y)), 1e-6)


def test_ill_conditioned_columns_keep_their_digits():
    year, level = 1950.0 + np.arange(len(SIM)) % 71, SIM.store.cat.codes.astype(float)
    frame = SIM.assign(t=year, y=1 + year + year**2 + year**3 + level)
    formula, exact = "y ~ t + I(t^2) + I(t^3) + store", [1, 1, 1, 1, *range(1, 150)]
    fits = lm(formula, frame), lm(model_matrix(formula, frame).toarray()[:, 1:], frame.y)
    error, dense_error = (np.abs(coef(fit) / exact - 1).max() for fit in fits)
    assert is_split(fits[0]) and error <= 10 * dense_error


def test_a_level_with_one_row_has_a_leverage_of_one():
    frame = SIM[(SIM.store != 7) & (SIM.week != 3) | ~SIM.store.duplicated() & (SIM.store == 7)]
    frame = pd.concat([frame, SIM[(SIM.week == 3) & (SIM.store != 7)][:1]])
    leverage = hatvalues(lm("y ~ a + store + week", frame))
    assert np.array_equal(leverage == 1, (frame.store == 7) | (frame.week == 3))


@pytest.mark.parametrize("level", [0, 7])
def test_a_level_with_no_successes_is_separation(level):
    frame = SIM.assign(hit=SIM.hit * (SIM.store != level))
    with pytest.warns(UserWarning, match="perfect separation"):
        fit = glm("hit ~ a + store", "binomial", frame)
    rest = glm("hit ~ a + store", "binomial", frame[frame.store != level])
    close(*(summary(each).coefficients.loc["a"][:2] for each in (fit, rest)), 1e-5)


def test_memory_does_not_grow_with_rows_times_levels():
    frame = stores(40_000, 2000)
    tracemalloc.start()
    fit = lm("y ~ a + region + store + week", frame)
    summary(fit), hatvalues(fit), anova(fit), predict(fit, frame, se_fit=True)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * len(frame) * fit.rank / 10


def test_a_long_glm_counts_its_iterations(monkeypatch):
    counted = []
    monkeypatch.setattr(
        "rstyle.solvers.glm.scoring.progress",
        lambda turns, description: (counted.append(turn) or turn for turn in turns),
    )
    fit = glm("hit ~ a + store", "binomial", SIM)
    assert len(counted) >= fit.iter - 1
