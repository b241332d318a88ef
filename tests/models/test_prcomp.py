"""Principal components, against R and against the SVD."""

import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

from rstyle import biplot, coef, data, gamlr, glm, plot, prcomp, predict, scale, summary
from rstyle.solvers import components
from tests.recorded import answers

R = answers("unsupervised")["prcomp"]
arrests = data("USArrests")
CALLS = {
    "plain": {},
    "scaled": {"scale": True},
    "uncentred": {"center": False, "scale": True},
    "given": {"center": [5, 100, 50, 20], "scale": [1, 20, 5, 2]},
    "rank": {"scale": True, "rank_": 2},
    "tol": {"scale": True, "tol": 0.3},
    "formula": {"x": "~ log(Assault) + Murder + Rape", "data": arrests, "subset": "UrbanPop > 50"},
}


@pytest.mark.parametrize("case", CALLS)
def test_it_gives_rs_components_up_to_sign(case):
    fit, r = prcomp(**{"x": arrests, **CALLS[case]}), R[case]
    signs = np.sign(fit.rotation.iloc[0] * r["rotation"][0])
    assert_allclose(fit.sdev, r["sdev"], rtol=1e-10)
    assert_allclose(fit.rotation * signs, r["rotation"], atol=1e-10)
    assert_allclose(predict(fit, arrests[:3]) * signs, r["scores"], atol=1e-9)
    assert repr(summary(fit)) == r["summary"]


def awkward(kind, rows, width):
    rng = np.random.default_rng(1)
    x = rng.poisson(0.2, (rows, width)) + np.eye(rows, width)[:, ::-1]
    x[0] += 1
    if kind == "collinear and far from 0":
        x[:, 1], x[:, 2] = x[:, 0], 1e9 + rng.normal(size=rows)
    if kind == "three distinct columns":
        x = x[:, np.arange(width) % 3]
    if kind == "repeated eigenvalues":
        x = sparse.block_diag([x[: rows // 4, : width // 4]] * 4).toarray()
    return x


@pytest.mark.parametrize("shape", [(400, 120), (120, 400), (32, 8)])
@pytest.mark.parametrize(
    "kind", ["counts", "collinear and far from 0", "three distinct columns", "repeated eigenvalues"]
)
@pytest.mark.parametrize(
    ("form", "rank"), [(np.asarray, None), *((sparse.csr_array, k) for k in (None, 6))]
)
def test_every_method_gives_the_svd(shape, kind, form, rank):
    x = awkward(kind, *shape)
    fit, z = prcomp(form(x), scale=True, rank_=rank), np.asarray(scale(x))
    sdev, rotation = fit.sdev, fit.rotation.to_numpy()
    expected = np.linalg.svd(z, compute_uv=False) / np.sqrt(len(x) - 1)
    assert_allclose(sdev, expected[:rank], rtol=1e-9, atol=1e-11)
    assert_allclose(rotation.T @ rotation, np.eye(len(sdev)), atol=1e-9)
    assert_allclose(z.T @ z @ rotation / (len(x) - 1), rotation * sdev**2, atol=1e-8)
    assert_allclose(fit.x, z @ rotation, atol=1e-9)
    assert_allclose(summary(fit).importance.iloc[1], sdev**2 / x.shape[1])
    assert np.all(rotation.max(axis=0) >= -rotation.min(axis=0) - 1e-8)


@pytest.mark.parametrize("form", [np.asarray, sparse.csc_array])
def test_weak_components_keep_their_digits(form):
    rng = np.random.default_rng(1)
    left, right = (np.linalg.qr(rng.normal(size=(rows, 60)))[0] for rows in (900, 60))
    values = np.logspace(0, -9, 60)
    fit = prcomp(form(left * values @ right), center=False)
    assert_allclose(fit.sdev * np.sqrt(899), values, rtol=1e-6)


@pytest.mark.parametrize("unit", [1e-100, 1e100])
def test_units_do_not_matter_to_the_leading_components(unit):
    x = sparse.csc_array(awkward("counts", 200, 60))
    assert_allclose(prcomp(x * unit, rank_=3).sdev / unit, prcomp(x).sdev[:3], rtol=1e-10)


def test_with_a_rank_sparse_x_is_never_made_dense():
    x = sparse.random_array((20_000, 5000), density=0.001, rng=1, format="csc")
    x = x @ sparse.diags_array(1 / np.arange(1, 5001))
    prcomp(x[:200, :50], rank_=2)
    tracemalloc.start()
    scores = predict(prcomp(x, rank_=3), x)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert scores.shape == (20_000, 3)
    assert peak < 20e6


def test_too_many_components_are_refused(monkeypatch):
    monkeypatch.setenv("RSTYLE_MAX_GB", "0.1")
    with pytest.raises(MemoryError, match="rank_"):
        prcomp(sparse.eye_array(50_000))


def test_of_two_equal_loadings_the_first_is_positive():
    assert (prcomp(arrests[["Murder", "Rape"]], scale=True).rotation.iloc[0] > 0).all()


@pytest.mark.parametrize("form", [lambda x: x, sparse.csc_array])
@pytest.mark.parametrize("value", [0, 0.1, 1e9 / 3])
def test_a_constant_column_cannot_be_scaled(form, value):
    x = form(arrests.assign(V5=value))
    with pytest.raises(ValueError, match="'V5' is constant"):
        prcomp(x, scale=True)
    assert prcomp(x).sdev[-1] < 1e-9


def test_a_column_whose_squares_vanish_is_not_called_constant():
    with pytest.raises(ValueError, match="'tiny' is on a scale of"):
        prcomp(arrests.assign(tiny=arrests.Murder * 1e-170), scale=True)


def test_scores_go_straight_into_a_regression():
    fit = prcomp(arrests.drop(columns="Murder"), scale=True, retx=False)
    assert fit.x is None
    scores = predict(fit)
    reduced = glm("Murder ~ .", data=scores.assign(Murder=arrests.Murder))
    assert_allclose(reduced.deviance, glm("Murder ~ .", data=arrests).deviance)
    assert list(coef(gamlr(scores, arrests.Murder)).index) == ["intercept", "PC1", "PC2", "PC3"]


def test_the_scree_plot_shows_the_variances():
    fit = prcomp(arrests, scale=True)
    assert_allclose([bar.get_height() for bar in plot(fit).patches], fit.sdev**2)
    assert_allclose(plot(fit, npcs=3, type="lines").lines[0].get_ydata(), fit.sdev[:3] ** 2)


def test_the_biplots_points_and_arrows_multiply_to_the_data():
    x = arrests[["Murder", "Rape"]].rename(columns={"Rape": "$a$"})
    ax = biplot(prcomp(x))
    ax.figure.canvas.draw()
    places = {text.get_text(): np.array(text.get_position()) for text in ax.texts}
    ratio = ax.child_axes[0].get_xlim()[1] / ax.get_xlim()[1]
    products = [places["Ohio"] @ places[name] * ratio for name in ("Murder", r"\$a\$")]
    assert_allclose(products, x.loc["Ohio"] - x.mean())
    with pytest.raises(ValueError, match="choices must be at least 1"):
        biplot(prcomp(x), (0, 1))


def test_scale_may_have_its_dot_as_an_underscore():
    fit = prcomp(data("USArrests"), scale_=True)
    assert_allclose(np.sum(fit.sdev**2), 4)
    assert fit.update(scale=False).scale is False


def test_a_biplots_arrows_stretch_or_go():
    fit = prcomp(data("USArrests"), scale=True)
    usual, short = biplot(fit), biplot(fit, expand=0.5, var_axes=False, arrow_len=0.1)
    assert (len(usual.texts), len(short.texts)) == (58, 54)
    assert_allclose(short.texts[50].get_position(), np.divide(usual.texts[50].get_position(), 2))


def test_products_shared_among_threads_give_the_same_components(monkeypatch):
    x = sparse.random_array((3000, 30), density=0.05, rng=1)
    monkeypatch.setattr(components, "ENTRIES_FOR_A_THREAD", 1)
    assert_allclose(prcomp(x, rank_=3).x, prcomp(x.toarray(), rank_=3).x, atol=1e-8)
