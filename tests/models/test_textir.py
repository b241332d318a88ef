"""textir's functions against R's answers, and pcr against the pls package's."""

import tracemalloc
from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from rstyle import (
    NamedMatrix,
    coef,
    corr,
    fitted,
    lm,
    mnlm,
    pcr,
    plot,
    pls,
    predict,
    sdev,
    set_seed,
    srproj,
    summary,
    tfidf,
)
from tests.recorded import answers, frame

TEXTIR, TEXT, WORDS = answers("textir"), answers("text"), frame("words.csv")
COUNTS, Y = WORDS.iloc[:, 2:], WORDS.v1
FOLDS = np.arange(len(Y)) % 4
close = partial(assert_allclose, rtol=1e-6, atol=1e-9)
both_methods = pytest.mark.parametrize("method", [pls, pcr])


@pytest.fixture(params=["frame", "array", "csr", "named"])
def x(request):
    named = NamedMatrix(sparse.csc_array(COUNTS), COUNTS.columns)
    forms = {"frame": COUNTS, "array": COUNTS.to_numpy(), "csr": sparse.csr_matrix(COUNTS)}
    return forms.get(request.param, named)


def dense(x):
    return x.toarray() if hasattr(x, "toarray") else np.asarray(x)


def test_column_statistics(x):
    close(sdev(x), TEXTIR["sdev"])
    close(corr(x, Y), TEXTIR["corr_v1"])
    close(corr(x, WORDS[["v1", "v2"]]), WORDS.corr().iloc[2:, :2])
    close(dense(tfidf(x))[:10], TEXTIR["tfidf"])
    close(dense(tfidf(x, normalize=False))[:10], TEXTIR["tfidf_unnormalized"])
    assert sparse.issparse(tfidf(x)) if sparse.issparse(x) else type(tfidf(x)) is type(x)


def test_empty_documents_and_constant_columns():
    x = sparse.csr_array([[0, 0, 0], [1, 0, 2], [3, 0, 1]])
    assert_array_equal(tfidf(x).toarray()[0], 0)
    with pytest.warns(UserWarning, match="column 1 of x is constant"):
        assert list(corr(x, [1, 2, 4]).isna()) == [False, True, False]
    for method in (pls, pcr):
        with pytest.raises(ValueError, match="'V2' is constant"):
            method(x, [1, 2, 4], scale=True)
        assert coef(method(x, [1, 2, 4], 1, scale=False))["V2"] == 0


@pytest.mark.parametrize("case", ["pls", "pls_unscaled"])
def test_pls(x, case):
    fit, expected = pls(x, Y, K=3, scale=case == "pls"), TEXTIR[case]
    close(fit.loadings, expected["loadings"])
    close(fit.shift, expected["shift"])
    close(fit.directions[:10], expected["directions"])
    close(fitted(fit)[:10], expected["fitted"])
    close(coef(fit.fwdmod), expected["forward_coef"])
    close(predict(fit, x, type="reduction")[:10], expected["directions"])
    close(predict(fit, x, K=2)[:10], np.array(expected["fitted"])[:, 1])


def test_scaled_pls_fits_as_plsr_does():
    close(fitted(pls(COUNTS, Y, K=6))[:10], TEXT["plsr"])


@pytest.mark.parametrize("case", ["pcr", "pcr_unscaled"])
def test_pcr_and_its_cross_validation(x, case):
    fit = pcr(x, Y, K=4, scale=case == "pcr", cv=True, foldid=FOLDS)
    close(fitted(fit)[:10], TEXT[case]["fitted"])
    close(fit.cvm, TEXT[case]["mse"])


@both_methods
def test_cross_validation_refits_each_fold_and_sets_k(method):
    # This word is in one fold only, so one training set has it constant.
    x = COUNTS.assign(rare=np.arange(len(Y)) == 0) * 1
    fit, errors = method(x, Y, 5, True, cv=True, foldid=FOLDS), []
    for fold in range(4):
        train, test = fold != FOLDS, fold == FOLDS
        part = method(x.loc[train, x[train].any()], Y[train], 5, True)
        errors.append([np.mean((predict(part, x[test], K=k) - Y[test]) ** 2) for k in range(1, 6)])
    close(fit.cvm, np.mean(errors, axis=0))
    close(fit.cvs, np.std(errors, axis=0, ddof=1) / np.sqrt(3))
    assert fit.K == fit.K_min == fit.cvm.idxmin() >= fit.K_1se
    close(predict(fit, x), fitted(fit)[fit.K])
    close(predict(fit, x, K="1se"), coef(fit, fit.K_1se) @ np.c_[np.ones(len(x)), x].T)
    assert_array_equal(plot(fit).lines[0].get_ydata(), fit.cvm)


@both_methods
def test_every_direction_together_is_least_squares(method):
    rows = WORDS.iloc[:, :6].assign(w1=WORDS.w1 + 1e6)
    fit, full = method("v1 ~ .", rows, K=5), lm("v1 ~ .", rows)
    close(coef(fit), coef(full))
    close(summary(fit).r2[5], summary(full).r_squared)
    assert len(plot(fit, K=[1, 5])) == 2
    with pytest.warns(UserWarning, match="after 5 directions"):
        close(predict(method("v1 ~ . + I(2 * w2)", rows, K=6)), predict(full))
    with pytest.raises(ValueError, match="at most 5 directions"):
        method("v1 ~ .", rows, K=6)


def test_sparse_x_is_never_dense():
    rng = np.random.default_rng(0)
    x = sparse.random_array((3000, 4000), density=0.005, rng=rng, format="csc")
    y = rng.normal(size=3000)
    pcr(x[:50, :50], y[:50], 2)  # Imports are not counted.
    set_seed(1)
    tracemalloc.start()
    for fit in (pls(x, y, 3, cv=True, nfold=2), pcr(x, y, 2)):
        predict(fit, x)
    tfidf(x), sdev(x), corr(x, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * 3000 * 4000 / 5


def test_srproj(x):
    fit = mnlm(None, WORDS[["v1", "v2"]], x, tol=1e-14)
    z = srproj(fit, x)
    assert list(z) == ["v1", "v2", "m"]
    assert_allclose(z[:10], TEXTIR["srproj"], atol=1e-6)
    close(srproj(coef(fit), x, dir="v2"), z[["v2", "m"]])
    close(srproj(fit, x, select=1)[["v1", "v2"]], 0)


def test_srproj_matches_words_by_name_and_keeps_empty_documents():
    fit = mnlm(None, WORDS[["v1"]], COUNTS)
    close(srproj(fit, COUNTS.iloc[:, ::-1].assign(new=3)), srproj(fit, COUNTS))
    assert_array_equal(srproj(fit, 0 * COUNTS[:2]), 0)
    with pytest.raises(ValueError, match="no column 'w3'"):
        srproj(fit, COUNTS.drop(columns="w3"))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: tfidf(-COUNTS), "negative"),
        (lambda: sdev(COUNTS.mask(COUNTS > 50)), "missing values, in row 0"),
        (lambda: sdev(COUNTS.assign(w1="a")), "all numbers"),
        (lambda: corr(COUNTS, [1, 2]), "y has 2"),
        (lambda: corr(COUNTS, Y[::-1]), "order"),
        (lambda: pls(COUNTS, Y, nfold=3), "cv=True"),
        (lambda: predict(pls(COUNTS, Y), K="min"), "cv=True"),
        (lambda: predict(pls(COUNTS, Y), K=2), "at most 1"),
        (lambda: srproj(pls(COUNTS, Y), COUNTS), "fit from mnlm"),
    ],
)
def test_bad_input_is_refused(call, message):
    with pytest.raises((TypeError, ValueError), match=message):
        call()


@pytest.mark.parametrize("rule", ["CV", "LOO"])
def test_pcr_takes_rs_arguments_and_gives_its_held_out_errors(fgl, rule):
    set_seed(1)
    fit = pcr("RI ~ Na + Mg + Al + Si + K + Ca", fgl[:47], scale=True, ncomp=4, validation=rule)
    assert_allclose(fit.cvm, answers("pcr_validation")[rule], rtol=1e-8)
    assert_allclose(predict(fit, fgl[:47], ncomp=2), fitted(fit)[2])
    assert_array_equal(coef(fit, ncomp=2), coef(fit, K=2))
    with pytest.raises(ValueError, match="not both"):
        pcr("RI ~ Na + Mg", fgl, cv=True, validation=rule)
