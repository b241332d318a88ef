"""tidy, glance, augment and the notebook's view, on every model."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from rstyle import augment, glance, stargazer, tidy
from tests.contract.test_protocol import has_a_fit, holed


def choice_of(model):
    return {name: value for name, value in model.predicting.items() if name != "type"}


def predicted(model, table):
    if ".prob.yes" in table:
        return table[[".prob.yes"]]
    return table.filter(like=".prob." if model.response == "three" else ".fitted")


@has_a_fit
def test_every_fit_can_be_reported(model, rows, new):
    rows = holed(rows, model).set_axis(rows.index[::-1] * 2)
    fit, chosen = model.formula(rows), choice_of(model)
    overall = glance(fit)
    assert len(overall) == 1 and overall.shape[1] > 1 and overall.nobs[0] == fit.nobs
    assert np.isfinite(overall.to_numpy(float)).all()

    scale = {"type_predict": "response"} if model.function in ("glm", "glm_nb") else {}
    table = augment(fit, newdata=new, **chosen, **scale)
    assert table[new.columns].equals(new)
    assert_allclose(predicted(model, table), model.predict(fit, new))
    if model.is_classifier and not scale:
        assert_array_equal(table[".fitted"], model.table(fit, new).idxmax(axis=1))
    elif not scale:
        assert_allclose(table[".resid"], new[model.response] - table[".fitted"])
    assert ".resid" not in augment(fit, newdata=new[["a", "b", "f"]], **chosen)

    own = augment(fit, rows, **chosen, **scale)
    assert own.index.equals(fit.record.index) and own.index.equals(augment(fit, **chosen).index)
    if model.function not in ("randomForest", "ranger"):  # Their own rows are predicted out of bag.
        assert_allclose(predicted(model, own), model.predict(fit, own[rows.columns]))
    with pytest.raises(ValueError, match="differs from what was fitted"):
        augment(fit, rows[::-1].set_axis(rows.index), **chosen)

    if not hasattr(fit, "coef"):
        with pytest.raises(TypeError, match="no coefficients"):
            tidy(fit)
        return
    chosen |= {"regsubsets": {"id": 2}, "cv_glmnet": {"s": "lambda_1se"}}.get(model.function, {})
    terms, values = tidy(fit, **chosen), fit.coef(**chosen)
    assert_array_equal(np.sort(terms.estimate), np.sort(np.ravel(values)))
    assert ("p.value" in terms) == hasattr(fit, "vcov") and "a" in set(terms.term)
    if model.function not in ("glmnet", "lda"):
        assert "Observations" in repr(stargazer(fit))


@has_a_fit
def test_excluded_rows_keep_their_places(model, rows):
    rows, chosen = holed(rows, model), choice_of(model)
    table = augment(model.formula(rows, na_action="exclude"), rows, **chosen)
    assert table[rows.columns].equals(rows)
    assert list(np.flatnonzero(table[".fitted"].isna())) == [3, 7]


@has_a_fit
def test_tab_hides_plumbing_and_no_data(model, rows):
    fit = model.matrix(rows)
    assert len(augment(fit, newdata=rows[["a", "b"]], **choice_of(model))) == len(rows)
    hidden = {name for name in object.__dir__(fit) if name[0] != "_"} - set(dir(fit))
    assert {"record", "predict_coded", "required_call"} <= hidden
    for name in hidden & vars(fit).keys():
        assert not isinstance(getattr(fit, name), np.ndarray | pd.Series | pd.DataFrame), name
