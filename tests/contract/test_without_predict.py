"""The contract, for the models that make no predictions for new rows."""

import copy
import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose

from rstyle import doubleML, knn_curve, knn_cv, set_seed

# Each takes (x, y) or a formula, and gives its result and the numbers in it.
MODELS = {
    "knn_cv": ("three", knn_cv, lambda result: result.probs),
    "knn_curve": ("three", knn_curve, lambda result: result.error),
    "doubleML": ("y", None, lambda result: result.coef()),
}
pytestmark = pytest.mark.parametrize("name", MODELS)


def fit(name, rows, as_formula=False, **arguments):
    response, function, _ = MODELS[name]
    set_seed(1)
    if function is None and as_formula:
        return doubleML("y ~ a + b", d="count", data=rows, **arguments)
    if function is None:
        return doubleML(rows[["a", "b"]], rows["count"], rows.y, **arguments)
    if as_formula:
        return function(f"{response} ~ a + b", data=rows, k=5, **arguments)
    return function(rows[["a", "b"]], rows[response], k=5, **arguments)


def numbers(name, *args, **arguments):
    return np.asarray(MODELS[name][2](fit(name, *args, **arguments)))


def test_formula_subset_and_missing_rows_agree(name, rows):
    expected = numbers(name, rows[:99])
    assert_allclose(numbers(name, rows[:99], True), expected)
    assert_allclose(numbers(name, rows, subset=range(99)), expected)
    holed = rows.assign(a=rows.a.mask(rows.index == 99)).set_axis([0] * 100)
    assert_allclose(numbers(name, holed, True)[: len(expected)], expected)
    assert "1 observation deleted" in repr(fit(name, holed, True))


def test_a_shift_changes_nothing(name, rows):
    rows = rows.assign(a=(rows.a * 2**20).round() / 2**20)
    assert_allclose(numbers(name, rows.assign(a=rows.a + 1e9)), numbers(name, rows), atol=1e-5)


def test_bad_input_is_refused(name, rows):
    for bad, message in [(np.inf, "infinite values, in 'b'"), (np.nan, "missing values, in 'b'")]:
        with pytest.raises(ValueError, match=message):
            fit(name, rows.assign(b=rows.b.mask(rows.index == 3, bad)))
    with pytest.raises(ValueError, match="no rows"):
        fit(name, rows[:0])
    with pytest.raises(TypeError, match="Did you mean 'subset'"):
        fit(name, rows, subst=[1])


def test_the_result_survives_pickle_and_deepcopy(name, rows):
    result, read = fit(name, rows, True), MODELS[name][2]
    for twin in (copy.deepcopy(result), pickle.loads(pickle.dumps(result))):
        assert_allclose(read(twin), read(result))
