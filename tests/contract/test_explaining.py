"""Importance and partial dependence on every model, recomputed from its own `predict`."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from rstyle import importance, partialPlot, sample_int, set_seed
from tests.contract.models import example

pytestmark = pytest.mark.where(holds=lambda model: model.function != "knn")


def one_model(model):
    """A glmnet path stands for no one model, unless it has one λ."""
    return {"lambda_": model.predicting["s"]} if "s" in model.predicting else {}


def loss(model, fit, rows):
    """The mean squared error, which for classes is the Brier score."""
    y = rows[model.response].to_numpy()[:, None]
    if model.is_classifier:
        y = y == (["yes"] if model.response == "two" else list(fit.classes.levels))
    return np.square(model.predict(fit, rows) - y).sum(axis=1).mean()


@pytest.mark.parametrize("form", ["formula", "matrix"])
def test_importance_is_the_loss_from_shuffling_a_column(model, rows, form):
    fit, new = getattr(model, form)(rows, **one_model(model)), example(30, seed=1)
    set_seed(2)
    table = importance(fit, data=new, truth=model.response, measure="mse", nrep=2)
    set_seed(2)
    orders, before = [np.asarray(sample_int(30)) for _ in range(2)], loss(model, fit, new)
    assert list(table.index) == (["a", "b", "f"] if form == "formula" else ["a", "b"])
    for name, found in table.iterrows():
        shuffles = [new.assign(**{name: new[name].to_numpy()[order]}) for order in orders]
        rises = np.array([loss(model, fit, each) for each in shuffles]) - before
        assert_allclose(found, [rises.mean(), rises.std(ddof=1)], atol=1e-10)


def test_partial_dependence_is_the_mean_prediction(model, rows, new):
    fit = model.formula(rows, **one_model(model))
    shown = {"type": "prob", "which_class": fit.classes.levels[-1]} if model.is_classifier else {}
    table = partialPlot(fit, new, ["a", "f"], plot=False, n_pt=2, **shown)
    assert set(table.x1) == {new.a.min(), new.a.max()}
    assert set(table.x2) == set(rows.f)
    for a, f, y in table.itertuples(index=False):
        assert_allclose(y, model.predict(fit, new.assign(a=a, f=f))[:, -1].mean(), atol=1e-10)
