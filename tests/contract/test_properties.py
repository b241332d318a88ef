"""Changes that must not change a fit, and what every fit survives."""

import copy
import io
import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import rstyle
from rstyle.parallel import contention, mapping
from tests.contract.models import example

where = pytest.mark.where
seeds = pytest.mark.parametrize("seed", range(3))
has_a_fit = where(holds=lambda model: model.function != "knn")
not_random = where(holds=lambda model: not model.random)
WITHOUT_A_PLOT = ("qda", "knn3", "ivreg", "multinom", "naiveBayes", "ranger")  # R has none either.
QUICKER = {
    **{name: {"nlambda": 5} for name in ("gamlr", "cv_gamlr", "dmr")},
    "cv_glmnet": {"lambda_": [0.1, 0.03], "nfolds": 3},
    "randomForest": {"ntree": 4, "nodesize": 200},
    "rpart": {"xval": 2},
}


def moved(rows, shift, factor):
    return rows.assign(a=rows.a * factor + shift)


@seeds
@pytest.mark.parametrize("storage", [np.asarray, sparse.csc_array])
def test_a_timestamp_fits_as_well_as_a_small_number(model, new, seed, storage):
    # On a grid of 2⁻²⁰, adding 1e9 is exact.
    rows, new = (
        frame.assign(a=(frame.a * 2**20).round() / 2**20) for frame in (example(seed=seed), new)
    )
    x, x_new = (storage(moved(frame, 1e9, 1)[["a", "b"]].to_numpy()) for frame in (rows, new))
    found = model.predict(model.fit(x, rows[model.response]), x_new)
    assert_allclose(found, model.predict(model.matrix(rows), new), atol=1e-4)


@where(holds=lambda model: "knn" not in model.function)  # Distances have units, as in R.
@pytest.mark.parametrize("factor", [1e-8, 1e8])
def test_the_units_of_a_column_do_not_matter(model, rows, new, factor):
    found = model.predict(model.formula(moved(rows, 0, factor)), moved(new, 0, factor))
    assert_allclose(found, model.predict(model.formula(rows), new), atol=1e-5)


@not_random
@seeds
def test_the_order_of_rows_does_not_matter(model, new, seed):
    rows = example(seed=seed)
    found = model.predict(model.formula(rows.sample(frac=1, random_state=seed)), new)
    assert_allclose(found, model.predict(model.formula(rows), new), atol=1e-4)


# Trees break a tie between equally good splits by the order of the columns, as in R.
@where(
    holds=lambda m: (
        m.function not in ("randomForest", "ranger")
        and not (m.predicts_missing and m.is_classifier)
    )
)
def test_the_order_of_columns_does_not_matter(model, rows):
    found = model.predict(model.formula(rows, "b + a"), rows)
    assert_allclose(found, model.predict(model.formula(rows, "a + b"), rows), atol=1e-4)


@where(holds=lambda model: model.weights_are_repeats)
@seeds
def test_whole_weights_are_repeated_rows(model, rows, new, seed):
    counts = np.random.default_rng(seed).integers(0, 4, 100)
    found = model.predict(model.formula(rows, weights=counts), new)
    assert_allclose(
        found, model.predict(model.formula(rows.loc[rows.index.repeat(counts)]), new), atol=1e-5
    )


@where(holds=lambda model: model.codes_missing_levels or model.function in ("lm", "glm"))
def test_the_first_of_two_equal_columns_takes_the_effect(model, rows, new, recwarn):
    fit = model.formula(rows.assign(twin=rows.a), "a + b + twin")
    twin = np.asarray(fit.coef().loc["twin"])
    assert (np.isnan(twin) if model.function in ("lm", "glm") else twin == 0).all()
    expected = model.predict(model.formula(rows, "a + b"), new)
    assert_allclose(model.predict(fit, new.assign(twin=new.a)), expected, atol=1e-4)


def test_the_callers_data_is_never_modified(model, rows, new):
    before, x, y = (
        rows.copy(deep=True),
        rows[["a", "b"]].to_numpy().copy(),
        rows[model.response].array,
    )
    x.flags.writeable = False
    model.predict(model.fit(x, y), x)
    model.predict(model.formula(rows), rows)
    pd.testing.assert_frame_equal(rows, before)


@has_a_fit
def test_a_fit_does_not_follow_later_changes_to_the_data(model, rows, new):
    x = rows[["a", "b"]].to_numpy().copy()
    fit = model.fit(x, rows[model.response])
    before = model.predict(fit, new[["a", "b"]])
    x[:] = 0
    assert_array_equal(model.predict(fit, new[["a", "b"]]), before)


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda fit: pickle.loads(pickle.dumps(fit))])
def test_a_fit_survives_pickle_and_deepcopy(model, rows, new, clone):
    fit = model.formula(rows, "poly(a, 2) + exp(b) + factor(f)")
    twin = clone(fit)
    assert_array_equal(model.predict(twin, new), model.predict(fit, new))
    assert repr(twin) == repr(fit)


@pytest.fixture(scope="module")
def tall():
    """Enough rows and columns that every model shares its work among threads."""
    noise = np.random.default_rng(3).normal(size=(52_000, 17))
    return example(52_000).join(pd.DataFrame(noise).add_prefix("x"))


def test_the_number_of_threads_does_not_matter(model, tall, monkeypatch):
    shared_work, run_on_threads = set(), mapping.run_on_threads

    def watched(function, *arguments):
        for number, outcome in enumerate(run_on_threads(function, *arguments)):
            if number and mapping.thread_count() > 1:
                shared_work.add(function.__module__)
            yield outcome

    for module in (mapping, contention):
        monkeypatch.setattr(module, "run_on_threads", watched)
    data = tall.drop(columns=list({"y", "count", "spread", "two", "three"} - {model.response}))
    found = []
    for count in "13":
        monkeypatch.setenv("RSTYLE_NUM_THREADS", count)
        fit = model.formula(data, ".", **QUICKER.get(model.function, {}))
        found.append(model.predict(fit, data[:500] if "knn" in model.function else data))
    assert_array_equal(*found)
    # One tree grows on one thread. Every other model shares more than the building of its matrix.
    own = {module for module in shared_work if not module.startswith("rstyle.design")}
    assert shared_work if model.function == "tree" else own


@has_a_fit
def test_users_text_stays_text(model, rows):
    hostile = r"<b>$\nope{5} to $10"
    rows = rows.rename(columns={"a": hostile}).replace({"f": {"cherry": hostile}})
    if model.is_classifier:
        y = rstyle.factor(rows[model.response])
        rows[model.response] = y.rename_categories(lambda level: hostile + level)
    fit = model.formula(rows[[hostile, "b", "f", model.response]], ".")
    assert "<b>" not in fit._repr_html_()
    if model.function not in WITHOUT_A_PLOT:
        for figure in {ax.figure for ax in np.ravel(rstyle.plot(fit, main=hostile))}:
            figure.savefig(io.BytesIO(), format="svg")  # Read as mathematics, this would raise.
