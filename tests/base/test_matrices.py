import operator
import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from rstyle import (
    NamedMatrix,
    cbind,
    coef,
    colMeans,
    colSums,
    data,
    factor,
    lm,
    rbind,
    rowMeans,
    rowSums,
    sparse_model_matrix,
    sparseMatrix,
)
from tests.recorded import answers

R = answers("matrices")
ROWS, COLUMNS = np.array(R["i"]) - 1, np.array(R["j"]) - 1
AS_IN_R = {
    "x": lambda x: x,
    "pattern": lambda x: sparseMatrix(ROWS, COLUMNS, dimnames=R["names"]),
    "shares": lambda x: x / rowSums(x),
    "present": lambda x: x > 0,
    "abs": abs,
    "log1p": lambda x: np.log1p(np.abs(x)),
    "exp": np.exp,
    "rows": lambda x: np.array(R["d"]) * x,
    "squares": lambda x: x**2,
    "shifted": lambda x: 1 - x,
    "columns": lambda x: x / colSums(x),
    "both": lambda x: (x > 0) & (x < 5),
    "counted": lambda x: (x > 0) + (x > 2),
    "together": lambda x: (x > 0).T @ (x > 0),
    "ratio": lambda x: x / abs(x),
    "larger": lambda x: x > 2 * x,
    "rounded": lambda x: round(x / 3, 1),
    "dropped": lambda x: x.drop(index="cy", columns=1),
    "common": lambda x: x[rowSums(x) > 0, colSums(x > 0) > 1],
    "first": lambda x: cbind(d=R["d"], x=x),
    "ones": lambda x: cbind(one=1, x=x),
    "stacked": lambda x: rbind(x, ed=[1, 0, 2]),
    "margins": lambda x: cbind(s=rowSums(x), m=rowMeans(x)),
    "totals": lambda x: rbind(s=colSums(x), m=colMeans(x)),
}
DENSE = {"exp", "shifted", "ratio", "margins", "totals"}


@pytest.fixture
def x():
    return sparseMatrix(ROWS, COLUMNS, R["v"], dimnames=R["names"])


@pytest.fixture
def s():
    return sparse_model_matrix("RI ~ Na + Mg + Al", data("fgl"))


@pytest.mark.parametrize("is_sparse", [True, False])
@pytest.mark.parametrize("name", R["results"])
def test_matches_the_matrix_package(x, name, is_sparse):
    before, expected = x.toarray(), R["results"][name]
    result = AS_IN_R[name](x if is_sparse else NamedMatrix(x.to_frame()))
    assert (list(result.index), list(result.columns)) == (expected["rows"], expected["columns"])
    assert_allclose(result.toarray(), np.array(expected["values"], float), rtol=1e-14)
    assert not is_sparse or result.is_sparse == (name not in DENSE)
    assert_array_equal(x.toarray(), before)


@pytest.mark.parametrize(
    "name", ["add", "sub", "mul", "truediv", "pow", "mod", "lt", "ge", "eq", "ne"]
)
def test_sparse_arithmetic_is_dense_arithmetic(name):
    random, operation = np.random.default_rng(1), getattr(operator, name)
    pool = [0] * 6 + [1, -2, 0.5, 3, np.nan, np.inf]
    for shape in [(), (7, 1), (1, 4), (7, 4)] * 8:
        a, b = random.choice(pool, (7, 4)), random.choice(pool[random.choice([0, 5]) :], shape)
        x = NamedMatrix(sparse.csr_array(a))
        for other in [b, NamedMatrix(sparse.csr_array(b))] if shape else [b]:
            with np.errstate(all="ignore"):
                expected = operation(a, b), operation(b, a)
            assert_allclose(operation(x, other).toarray(), expected[0], rtol=1e-15)
            assert_allclose(operation(other, x).toarray(), expected[1], rtol=1e-15)


def test_a_matrix_too_large_to_be_dense_stays_sparse():
    size = 400_000
    x = sparseMatrix(np.arange(size), np.arange(size) // 2, 3.0)
    x = np.log1p(abs(-x) / rowSums(x)) * (x > 0) / colMeans(x)
    x = rbind(x, x).drop(columns=0)
    assert cbind(one=1, x=x).nnz == 4 * size - 4
    with pytest.raises(MemoryError, match="Zeros would not stay zero"):
        x + 1


def test_renaming(s):
    s.columns = ["a", "b", "c", "d"]
    assert_array_equal(s[:, "b"], data("fgl").Na)
    assert list(pickle.loads(pickle.dumps(s.rename(columns={"a": "z"}))).columns) == list("zbcd")
    with pytest.raises(ValueError, match="2 names, for 4 columns"):
        s.columns = ["a", "b"]
    with pytest.raises(KeyError, match="typo"):
        s.rename(columns={"typo": "z"})
    assert list(s.columns) == list("abcd")


@pytest.mark.parametrize("key", [-1, -2, [-1, -2], -np.arange(1, 3)])
def test_negative_positions_name_drop(s, key):
    with pytest.raises(ValueError, match=r"drop\(columns="):
        s[:, key]
    with pytest.raises(ValueError, match=r"drop\(index="):
        s[key, :]


def test_drop_asks_whether_numbers_are_labels(s):
    with pytest.raises(ValueError, match="labels or positions"):
        s[10:].drop(index=[12])


def test_a_square_matrix_goes_by_labels_or_asks():
    values = np.array([[1.0, 3], [0, 2]])
    x = NamedMatrix(sparse.csc_array(values), ["a", "b"])
    assert_array_equal((x / rowSums(x)).toarray(), [[0.25, 0.75], [0, 1]])
    assert_array_equal((x / colSums(x)).toarray(), [[1, 0.6], [0, 0.4]])
    for matrix, vector in [(x, [1, 2]), (NamedMatrix(values), rowSums(values))]:
        with pytest.raises(ValueError, match="square"):
            matrix * vector
    assert_array_equal((x * np.c_[[1, 2]]).toarray(), [[1, 3], [0, 4]])
    assert_array_equal((x * [[1, 2]]).toarray(), [[1, 6], [0, 4]])


def test_labels_in_another_order_are_refused(x, s):
    shuffled = data("fgl").sort_values("Na").RI
    for attempt in [
        lambda: x / rowSums(x)[::-1],
        lambda: x / colSums(x)[::-1],
        lambda: x + x[::-1],
        lambda: x + x[:, ::-1],
        lambda: x[:, colSums(x)[::-1] > 6],
        lambda: cbind(x, n=rowSums(x)[::-1]),
        lambda: s * shuffled,
        lambda: s + s[::-1],
        lambda: cbind(d=shuffled, x=s),
    ]:
        with pytest.raises(ValueError, match="order"):
            attempt()


def test_a_named_column_first_in_a_model(s):
    fgl = data("fgl")
    fit = lm(cbind(K=fgl.K, x=s[:, 1:]), fgl.RI)
    pd.testing.assert_series_equal(coef(fit), coef(lm("RI ~ K + Na + Mg + Al", fgl)))


def test_sparse_matrix_from_factors():
    site = factor(["b", "a", "b"], levels=["b", "unused", "a"])
    x = sparseMatrix(["u", "v", "u"], site, [1, 2, 3])
    assert x.to_frame().to_dict("list") == {"b": [4, 0], "unused": [0, 0], "a": [0, 2]}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"i": [1, 2], "dims": (2, 2)}, "counted from 0. R counts from 1: pass i - 1"),
        ({"j": [1, 2], "dimnames": {"id": None, "site": ["a", "b"]}}, "pass j - 1"),
        ({"i": [0, -1]}, "whole numbers from 0"),
        ({"i": [0, 0.5]}, "whole numbers from 0"),
        ({"i": ["a", None]}, "missing"),
        ({"x": [1, 2, 3]}, "one length"),
        ({"dims": 2}, "a pair"),
        ({"j": [0, 10**14]}, "would take"),
        ({"dims": (2, 2), "dimnames": [None, ["a"]]}, "1 name, for 2 columns"),
    ],
)
def test_sparse_matrix_refusals(arguments, message):
    with pytest.raises(ValueError, match=message):
        sparseMatrix(**{"i": [0, 1], "j": [0, 1], **arguments})


def test_positions_from_one_get_a_warning():
    with pytest.warns(UserWarning, match="subtract 1"):
        assert sparseMatrix([1, 2], [1, 3]).shape == (3, 4)


@pytest.mark.parametrize("storage", [np.array, pd.DataFrame, sparse.csr_array])
def test_margins_and_missing_values(storage):
    x = storage(np.array([[1, np.nan, 0], [2, 4, 6]]))
    assert_array_equal(rowSums(x), [np.nan, 12])
    assert_array_equal(rowMeans(x, na_rm=True), [0.5, 4])
    assert_array_equal(colSums(x, na_rm=True), [3, 4, 6])
    assert_array_equal(colMeans(x), [1.5, np.nan, 3])


def test_a_frame_or_an_array_divided_by_its_row_sums():
    frame = pd.DataFrame({"a": [1, 2, 0], "b": [3, 2, 5]})
    assert (frame / rowSums(frame)).to_dict("list") == {"a": [0.25, 0.5, 0], "b": [0.75, 0.5, 1]}
    assert_array_equal(frame.to_numpy() / (2 * rowMeans(frame.to_numpy())), frame / rowSums(frame))
    assert (frame > colMeans(frame)).a.tolist() == [False, True, False]


def test_reductions(x):
    assert (x.max(), np.min(x), x.any(), (x > -2).all()) == (7, -1, True, True)
    assert x.max(axis=0).to_dict() == {"p": 6, "q": 7, "r": 5}
    assert x.all(axis=1).tolist() == [False, False, False, True]


def test_rbind_matches_columns_by_name(x):
    assert_array_equal(rbind(x, x[:, ::-1]).toarray(), np.tile(x.toarray(), (2, 1)))
    with pytest.raises(ValueError, match="Only some have 'p'"):
        rbind(x, x[:, 1:])
    with pytest.raises(ValueError, match="same number of columns"):
        rbind(x, [1, 2])


def test_a_loop_may_start_from_none():
    assert (rbind(None, [1, 2]).shape, cbind(None, [1, 2]).shape) == ((1, 2), (2, 1))


def test_rbind_of_frames_keeps_factors():
    first = pd.DataFrame({"g": factor(["z"]), "n": [1]})
    stacked = rbind(first, pd.DataFrame({"n": [2], "g": factor(["a"])}), {"g": "m", "n": 3})
    assert stacked.to_dict() == {"g": {0: "z", 1: "a", 2: "m"}, "n": {0: 1, 1: 2, 2: 3}}
    assert list(stacked.g.cat.categories) == ["z", "a", "m"]
    fgl = data("fgl")
    pd.testing.assert_frame_equal(rbind(fgl[:100], fgl[100:]), fgl)
