import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import sparse, special, stats

from rstyle import data, naiveBayes, predict
from tests.recorded import answers

R = answers("classes")
MADE = pd.DataFrame(R["made"]).astype({"flag": "boolean"})


@pytest.mark.parametrize("case", R["naiveBayes"], ids=lambda case: case["formula"])
def test_fits_are_rs(case):
    frame, options = MADE if case["set"] == "made" else data(case["set"]), dict(case["options"])
    fit = naiveBayes(case["formula"], frame, laplace=case["laplace"])
    assert list(fit.apriori) == case["apriori"]
    assert fit.tables.keys() == case["tables"].keys()
    for name, table in fit.tables.items():
        assert_allclose(table, case["tables"][name], 1e-8)
    assert_allclose(predict(fit, frame[:20], type="raw", **options), case["raw"], 1e-8)
    assert list(predict(fit, frame[:20], **options)) == case["class"]


def test_far_from_the_data_the_densities_still_decide():
    fit = naiveBayes("y ~ a", MADE)
    logs = stats.norm.logpdf(60, *fit.tables["a"].to_numpy().T) + np.log(fit.apriori.to_numpy())
    assert_allclose(predict(fit, {"a": [60]}, type="raw").iloc[0], special.softmax(logs))
    assert predict(fit, {"a": [1e100]})[0] == fit.tables["a"].sd.idxmax()


def test_a_constant_column_is_no_evidence_however_far_the_new_value():
    fits = [naiveBayes(f"y ~ a {more}", MADE.assign(k=0.1)) for more in ("", "+ k")]
    assert_allclose(*(predict(fit, MADE.assign(k=1e9), type="raw") for fit in fits))


@pytest.mark.parametrize("columns", [["a", "flag"], ["flag"]])
def test_a_logical_column_is_categorical_without_a_formula_too(columns):
    rows = MADE.dropna().astype({"flag": bool})
    expected = predict(naiveBayes(f"y ~ {' + '.join(columns)}", rows), rows, type="raw")
    x = rows[columns] if len(columns) > 1 else rows[columns].to_numpy()
    fit = naiveBayes(x, rows.y)
    assert_allclose(predict(fit, x, type="raw"), expected)
    with pytest.raises(TypeError, match="True/False"):
        predict(fit, x * 2)


def test_a_logical_column_with_gaps_is_categorical():
    fit = naiveBayes({name: R["made"][name] for name in ("a", "flag")}, MADE.y)
    assert_allclose(fit.tables["flag"], R["naiveBayes"][0]["tables"]["flag"], 1e-8)


def test_a_row_with_no_values_gets_the_prior():
    fit = naiveBayes(MADE[["b", "f", "flag"]], MADE.y)
    row = MADE[2:3].assign(flag=pd.array([None], "boolean"))
    assert_allclose(predict(fit, row, type="raw").iloc[0], fit.apriori / 80)


@pytest.mark.parametrize(
    ("formula", "frame", "message"),
    [
        ("y ~ a * b", MADE, "interaction"),
        ("y ~ a", MADE.assign(a=MADE.a.mask(MADE.y == "B")), "B.* too few values of a"),
        ("y ~ f", MADE.assign(f=MADE.f.mask(MADE.y == "B")), "B.* too few values of f"),
    ],
)
def test_bad_input_is_named(formula, frame, message):
    with pytest.raises(ValueError, match=message):
        naiveBayes(formula, frame)


@pytest.mark.parametrize("kind", [float, bool])
def test_sparse_x_gives_the_dense_fit(kind):
    rng = np.random.default_rng(1)
    y = rng.integers(3, size=200)
    x = rng.poisson(0.1 + 0.1 * y[:, None], (200, 9)).astype(float)
    # Empty, constant in one class, far from 0, and with gaps.
    x[:, 0], x[:, 1], x[:, 2], x[::7, 3] = 0, y == 1, 1e9 + rng.normal(size=200) + y, np.nan
    x = x.astype(kind)
    new = x[:, [0, 4, 2, 3, 5, 6, 7, 8, 1]]
    dense, fit = naiveBayes(x, y, 0.5), naiveBayes(sparse.csr_array(x), y, 0.5)
    assert fit.blueprint.allows_sparse
    for name, table in dense.tables.items():
        assert_allclose(fit.tables[name], table, 1e-12)
    for rows, eps in ((x, 0), (new, 0), (new, 0.01)):
        expected = predict(dense, rows, type="prob", eps=eps)
        assert_allclose(predict(fit, sparse.csr_array(rows), type="prob", eps=eps), expected, 1e-9)
