import pickle

import dask.array
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from rstyle import AICc, coef, collapse, dmr, gamlr, makeCluster, plot, predict, set_seed
from tests.contract.models import example

ROWS = example()
X = ROWS[["a", "b"]]
RATES = np.exp(np.outer(ROWS.a, [0.8, 0, -0.5, 0.3]) - 1)
COUNTS = pd.DataFrame(np.random.default_rng(0).poisson(RATES), columns=list("pqrs"))
USED = COUNTS.sum(axis=1).to_numpy() > 0


def test_each_class_is_a_poisson_gamlr_on_the_rows_with_counts():
    assert not USED.all()
    weights = np.linspace(1, 2, 100)
    fit = dmr(None, X, sparse.csr_array(COUNTS), gamma=1, obsweight=weights)
    shift = np.log(COUNTS[USED].sum(axis=1))
    alone = gamlr(X[USED], COUNTS.q[USED], "poisson", 1, obsweight=weights[USED], shift=shift)
    assert list(fit) == [1, 2, 3, 4] and fit.nobs == USED.sum()
    assert_allclose(coef(fit[2], select=0), coef(alone, select=0), atol=1e-5)
    assert_allclose(AICc(fit)[2], AICc(alone), 1e-7)


def test_foldid_is_subset_with_the_rows():
    foldid = np.arange(100) % 4
    fit = dmr(None, X, COUNTS, cv=True, foldid=foldid)
    kept = dmr(None, X[USED], COUNTS[USED], cv=True, foldid=foldid[USED])
    assert_array_equal(fit["p"].cvm, kept["p"].cvm)
    assert_array_equal(coef(fit, select="min")["p"], coef(fit["p"], select="min"))


@pytest.mark.parametrize("options", [{}, {"cv": True}, {"exact": True}], ids=str)
def test_a_category_with_no_counts_has_probability_zero(options):
    fit = dmr(None, X, COUNTS.assign(never=0), **options)
    assert not predict(fit, X, type="response").never.any()
    assert "never" not in list(predict(fit, X, type="class"))


def test_one_seed_gives_one_answer_on_a_cluster():
    set_seed(1)
    here = coef(dmr(None, X, COUNTS, cv=True))
    with makeCluster(2) as cl:
        set_seed(1)
        assert_array_equal(coef(dmr(cl, X, COUNTS, cv=True)), here)


@pytest.mark.parametrize(
    "options", [{}, {"bins": 4}, {"subset": range(10, 90)}, {"exact": True}], ids=str
)
def test_counts_may_be_a_dask_array(options):
    lazy = dask.array.from_array(COUNTS.to_numpy(), chunks=(40, 3))
    assert_allclose(coef(dmr(None, X, lazy, **options)), coef(dmr(None, X, COUNTS, **options)))


def test_paths_too_large_to_keep_are_refitted(monkeypatch):
    kept = dmr(None, X, COUNTS)
    monkeypatch.setattr("rstyle.models.dmr.fit.MAX_PATH_BYTES", 0)
    x = X.to_numpy().copy()
    compact = dmr(None, x, COUNTS)
    x[:] = 0
    assert_array_equal(compact["r"].beta, kept["r"].beta)
    assert_array_equal(coef(compact, select="bic"), coef(kept, select="bic"))


@pytest.mark.parametrize("as_sparse", [False, True])
def test_only_the_unchanged_table_predicts(as_sparse):
    fit = dmr(None, X, COUNTS)
    table = pickle.loads(pickle.dumps(coef(fit, sparse=as_sparse)))
    assert_array_equal(predict(table, X, type="response"), predict(fit, X, type="response"))
    for derived in (2 * table, table.iloc[:, :2], table.copy()):
        with pytest.raises(TypeError):
            predict(derived, X)
    table.columns = table.columns[::-1]
    with pytest.raises(ValueError, match="changed"):
        predict(table, X)


def test_collapse_cuts_at_quantiles_closed_on_the_right():
    counts = np.array([[1, 0], [0, 2], [3, 0], [0, 0], [0, 0], [0, 0], [1, 1]])
    cells = collapse(np.arange(7.0), counts, bins=3)  # Cuts at 2 and 4; the middle cell is empty.
    assert_allclose(cells.v.values[:, 0], [1, 5.5])
    assert cells.counts.toarray().tolist() == [[4, 2], [1, 1]]
    assert_allclose(cells.mu, np.log([6, 2]))
    assert list(cells.nbin) == [3, 2]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"mu": 0, "bins": 3}, "mu cannot"),
        ({"obsweight": 1, "bins": 3}, "merges rows"),
        ({"nfold": 3}, "cv=True"),
        ({"counts": COUNTS - 1}, "'p' has a negative"),
        ({"counts": COUNTS * 0}, "Every count is 0"),
    ],
)
def test_bad_arguments(arguments, message):
    with pytest.raises(ValueError, match=message):
        dmr(None, X, **{"counts": COUNTS} | arguments)


def test_the_cluster_comes_first():
    with pytest.raises(TypeError, match=r"dmr\(None"):
        dmr(X, COUNTS)


def test_a_warning_names_the_class():
    with pytest.warns(UserWarning, match="Class 'p'.*did not converge"):
        dmr(None, X, COUNTS, maxit=1)


def test_a_panel_per_class():
    fit = dmr(None, X, COUNTS)
    assert [ax.get_title() for ax in plot(fit)] == list("pqrs")
    with pytest.raises(KeyError, match="Did you mean 'p'"):
        fit["P"]
