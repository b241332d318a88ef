import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from rstyle import NamedMatrix, model_matrix, sparse_model_matrix
from rstyle.design.training import prepare
from tests.recorded import answers

R = answers("formulas")
DATA = pd.DataFrame(R["data"])
DATA["o"] = pd.Categorical(DATA.o, ["low", "mid", "high", "top"], ordered=True)
M = NamedMatrix(np.array(R["M"]), ["p", "q"])


@pytest.mark.parametrize("case", R["matrices"], ids=lambda case: case["formula"])
def test_columns_names_and_order_are_rs(case):
    dense = model_matrix(case["formula"], DATA)
    assert list(dense.columns) == case["columns"]
    assert len(dense) == case["rows"]
    assert_allclose(np.sin(dense.index + 1).to_numpy() @ dense.values, case["digest"], 1e-10, 1e-10)
    sparse = sparse_model_matrix(case["formula"], DATA)
    assert sparse.is_sparse and sparse.values.has_canonical_format
    assert_array_equal(sparse.toarray(), dense.values)


@pytest.mark.parametrize("case", R["replays"], ids=lambda case: case["formula"])
def test_new_data_is_coded_as_r_codes_it(case):
    new = DATA.iloc[[4, 0, 8]].assign(a=lambda rows: rows.a + 0.125)
    blueprint = prepare(case["formula"], data=DATA).blueprint
    assert_allclose(blueprint.replay(new).x, case["x"], atol=1e-11)


@pytest.mark.parametrize("case", R["matrices"][:100], ids=lambda case: case["formula"])
def test_one_row_replays_as_it_was_fitted(case):
    training = prepare(
        case["formula"],
        data=DATA,
        coding="declared",
        takes_offset=True,
        needs_y=False,
        needs_x=False,
    )
    one = {**DATA.iloc[[1]].to_dict("series"), "M": M[[1]]}
    assert_allclose(training.blueprint.replay(one).x, training.x[[1]], atol=1e-12)
