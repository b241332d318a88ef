"""What every fit answers, so that tools need not ask which model they hold."""

import gc
import inspect
import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import rstyle
from rstyle import formula, model_frame, nobs, predict, set_seed, update
from tests.contract import test_unsupervised
from tests.contract.models import MODELS, example, unwrapped

where = pytest.mark.where
has_a_fit = where(holds=lambda model: model.function != "knn")
classifiers = where(holds=lambda model: model.is_classifier and model.function != "knn")
both_forms = pytest.mark.parametrize("form", ["formula", "matrix"])

# These make no predictions for new rows, and have test_without_predict.py.
WITHOUT_PREDICT = {"doubleML", "knn_cv", "knn_curve"}
# The other functions that live among the models. A new one must go here or under the contract.
NOT_MODELS = {
    *("collapse", "odds_ratio", "recalibrate"),
    *("cv_tree", "prune", "prune_misclass", "prune_tree", "printcp", "plotcp", "gbm_perf"),
    *("getTree", "gbm_more"),
    *("rpart_control", "tree_control"),
    *("vcovHC", "vcovCL", "coeftest", "to_statsmodels", "resid", "sigma", "df_residual"),
    *("hatvalues", "rstandard", "rstudent", "cooks_distance", "vif"),
    *("biplot", "kIC", "as_dist", "hclust", "cutree", "acf"),
    *("mnlm", "srproj", "tfidf", "corr", "sdev", "DocumentTermMatrix", "removeSparseTerms"),
}


def test_every_public_model_is_under_contract():
    functions = {name: getattr(rstyle, name) for name in rstyle.__all__}
    candidates = {
        name
        for name, function in functions.items()
        if function.__module__.startswith("rstyle.models.")
        or "na_action" in inspect.signature(function).parameters
    }
    covered = {model.function for model in [*MODELS, *test_unsupervised.MODELS.values()]}
    assert candidates - covered == WITHOUT_PREDICT | NOT_MODELS


def updated(fit, *args, **changes):
    set_seed(1)
    return update(fit, *args, **changes)


def same(model, one, other, new):
    assert_allclose(model.predict(one, new), model.predict(other, new), atol=1e-10)


def holed(rows, model):
    """Row 3 lacks its response, and row 7 a predictor."""
    y = rows[model.response].mask(rows.index == 3)
    return rows.assign(a=rows.a.mask(rows.index == 7), **{model.response: y})


@classifiers
def test_classes_are_the_likeliest_of_the_probabilities(model, rows, new):
    fit, new = model.formula(rows), new.set_axis(list("abcdefghijkl"))
    shares, classes = model.table(fit, new), model.predict_classes(fit, new)
    assert list(shares.columns) == list(classes.categories) == rstyle.levels(rows[model.response])
    assert shares.index.equals(new.index)
    assert_allclose(shares.sum(axis=1), 1)
    assert_array_equal(shares.to_numpy()[np.arange(12), classes.codes], shares.max(axis=1))


@where(holds=lambda model: not model.is_classifier)
def test_a_regression_has_no_probabilities(model, rows, new):
    with pytest.raises(ValueError, match="prob"):
        model.predict(model.formula(rows), new, type="prob")


@where(holds=lambda model: model.function not in ("knn", "glmnet"))
def test_expected_is_the_default_prediction(model, rows, new):
    fit = model.formula(rows)
    assert_array_equal(fit.expected(new), model.table(fit, new))


@has_a_fit
@both_forms
def test_the_response_is_read_from_new_data(model, rows, new, form):
    fit = getattr(model, form)(rows)
    assert list(fit.observed(new)) == list(new[model.response])
    assert list(fit.observed()) == list(rows[model.response])


@has_a_fit
def test_a_formula_can_be_passed_by_name(model, rows, new):
    set_seed(1)
    function = model.call or getattr(rstyle, model.function)
    fit = function(formula=f"{model.response} ~ a + b + f", data=rows, **model.options)
    same(model, fit, model.formula(rows), new)


@has_a_fit
def test_nobs_formula_and_model_frame(model, rows):
    data = holed(rows, model)[["a", "b", "f", model.response]]
    fit = model.formula(data, ". - b + exp(b)", subset=range(90), na_action="omit")
    used = rows[:90].drop(index=[3, 7])
    assert (nobs(fit), fit.dropped) == (88, 2)
    assert formula(fit) == f"{model.response} ~ a + f + exp(b)"
    frame = model_frame(fit)
    assert list(frame) == [model.response, "a", "f", "exp(b)"]
    assert frame.index.equals(used.index) and list(frame.f) == list(used.f)
    assert_allclose(frame["exp(b)"], np.exp(used.b))


@has_a_fit
def test_the_model_frame_of_x_and_y(model, rows):
    frame = model_frame(model.matrix(rows, subset=range(10, 100)))
    assert list(frame) == [model.response, "a", "b"]
    assert_array_equal(frame.b, rows.b[10:])


@has_a_fit
def test_update_changes_the_formula(model, rows, new):
    fit = updated(model.formula(rows, "a + b"), ". ~ . - b + f")
    assert formula(fit) == f"{model.response} ~ a + f"
    same(model, fit, model.formula(rows, "a + f"), new)


@has_a_fit
def test_update_changes_the_data_or_an_argument(model, rows, new):
    other, fit = example(80, seed=5), model.formula(rows)
    same(model, updated(fit, data=other), model.formula(other), new)
    fewer = updated(fit, subset=range(70))
    same(model, fewer, model.formula(rows[:70]), new)
    same(model, updated(fewer, subset=None), fit, new)
    with pytest.raises(TypeError, match="Did you mean 'subset'"):
        update(fit, subst=[1])


@has_a_fit
def test_update_of_x_and_y(model, rows, new):
    fit = model.matrix(rows)
    same(model, updated(fit, subset=range(70)), model.matrix(rows[:70]), new)
    with pytest.raises(TypeError, match="no formula"):
        update(fit, ". ~ . - a")


@has_a_fit
def test_a_refit_needs_none_of_the_callers_variables(model, rows, new):
    def fit_in_a_function():
        data, degree, z = rows.copy(), 2, rows.b.to_numpy().copy()  # noqa: F841
        set_seed(1)
        function = model.call or getattr(rstyle, model.function)
        fit = function(f"{model.response} ~ poly(a, degree) + z + f", data=data, **model.options)
        data.loc[:, "a"], z[:] = 0.0, 0.0
        return fit

    fit, degree = pickle.loads(pickle.dumps(fit_in_a_function())), 5  # noqa: F841
    gc.collect()
    expected = model.formula(rows.assign(z=rows.b), "poly(a, 2) + z")
    same(model, updated(fit, ". ~ . - f"), expected, new.assign(z=new.b))


@has_a_fit
@both_forms
def test_na_action(model, rows, new, form):
    fit, data = getattr(model, form), holed(rows, model)
    complete = fit(rows.drop(index=[3, 7]))
    same(model, fit(data, na_action="omit"), complete, new)
    same(model, fit(data, na_action="exclude"), complete, new)
    with pytest.raises(ValueError, match="missing"):
        fit(data, na_action="fail")
    same(model, fit(rows, na_action="fail"), fit(rows), new)


@has_a_fit
@pytest.mark.parametrize("generic", [rstyle.fitted, rstyle.residuals, predict])
def test_exclude_pads_what_omit_gives(model, rows, generic):
    omitted, excluded = (
        model.formula(holed(rows, model), na_action=rule) for rule in ("omit", "exclude")
    )
    options = model.predicting | {"type": "class"} if model.is_classifier else model.predicting
    options = options if generic is predict else {}
    try:
        set_seed(1)
        short = pd.DataFrame(unwrapped(generic(omitted, **options)))
    except (TypeError, ValueError) as refusal:  # As in R, not every model has all three.
        with pytest.raises(type(refusal)):
            generic(excluded, **options)
        return
    set_seed(1)
    padded = pd.DataFrame(unwrapped(generic(excluded, **options))).reset_index(drop=True)
    assert len(short) == 98 and padded.loc[[3, 7]].isna().all(axis=None)
    pd.testing.assert_frame_equal(padded.drop(index=[3, 7]).set_axis(short.index), short)


@has_a_fit
def test_no_returned_value_can_change_a_fit(model, rows, new):
    fit = model.formula(rows)
    names = [name for name in object.__dir__(fit) if not name.startswith("_")]
    generics = [name for name in ("coef", "fitted", "residuals", "vcov") if name in names]

    def values():
        found = [getattr(fit, name, None) for name in names]
        found += [getattr(fit, name)() for name in generics]
        return [each for each in found if isinstance(each, np.ndarray | pd.Series | pd.DataFrame)]

    before = repr(fit), repr(values()), model.predict(fit, new).tolist()
    for value in values():
        if np.asarray(value).dtype.kind in "fi" and getattr(value, "flags", None) is not None:
            if isinstance(value, np.ndarray) and not value.flags.writeable:
                continue
            value *= 3
    assert (repr(fit), repr(values()), model.predict(fit, new).tolist()) == before


@where(holds=lambda model: model.function not in ("knn", "glmnet"))
def test_cv_compare_scores_what_a_loop_would(model, rows):
    foldid = np.arange(100) % 2
    result = rstyle.cv_compare({"it": model.formula}, rows, model.response, foldid=foldid)
    losses = []
    for fold in (0, 1):
        test = rows[foldid == fold]
        predicted = model.table(model.formula(rows[foldid != fold]), test)
        y = test[model.response]
        losses += list(
            predicted.idxmax(axis=1) != y if model.is_classifier else (predicted - y) ** 2
        )
    assert_allclose(result.table.iloc[0, 0], np.mean(losses))
