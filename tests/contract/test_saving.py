"""Every model survives a file, with or without its rows."""

import contextlib
import functools
import io
import re

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import rstyle
from rstyle import load_fit, save_fit, set_seed, update
from rstyle.fits.stand_ins import LeftOut
from tests.saved.cases import CASES, table
from tests.saved.damage import members

ROWS, NEW = table(), table(12, seed=1)
every_case = pytest.mark.parametrize("name", CASES)
QUESTIONS = [
    "coef",
    "summary",
    "fitted",
    "residuals",
    "predict",
    "model_frame",
    "nobs",
    "vcov",
    "AIC",
    "deviance",
]


@functools.cache
def fitted(name):
    return CASES[name].fitted(ROWS)


def reloaded(fit, folder, **options):
    save_fit(fit, folder / "fit", **options)
    return load_fit(folder / "fit")


def answers(fit):
    """Each question that the model takes, as a function and its answer in print."""
    found = {}
    for question in QUESTIONS:
        options = {"plotit": False} if (question, type(fit).__name__) == ("summary", "Gbm") else {}
        ask = functools.partial(getattr(rstyle, question), **options)
        set_seed(1)
        with contextlib.suppress(TypeError, ValueError):
            found[question] = ask, repr(ask(fit))
    return found


@every_case
def test_without_its_rows_a_fit_prints_and_predicts_the_same(name, tmp_path):
    fit, case = fitted(name), CASES[name]
    loaded = reloaded(fit, tmp_path)
    assert type(loaded) is type(fit)
    assert repr(loaded) == re.sub(r"(?s)Clustering vector:.*?\n\n", "", repr(fit))
    assert_array_equal(case.numbers(loaded, NEW), case.numbers(fit, NEW), strict=True)
    assert repr(reloaded(loaded, tmp_path)) == repr(loaded)
    for question, (ask, answer) in answers(fit).items():
        try:
            found = repr(ask(loaded))
        except ValueError as problem:
            found = answer if "keep_data=True" in str(problem) and question != "coef" else problem
        assert found == answer or found == repr(loaded), question


@every_case
def test_with_its_rows_a_fit_answers_everything(name, tmp_path):
    loaded = reloaded(fitted(name), tmp_path, keep_data=True)
    for question, (ask, answer) in answers(fitted(name)).items():
        set_seed(1)
        assert repr(ask(loaded)) == answer, question


@every_case
def test_a_loaded_fit_is_refitted_to_new_data(name, tmp_path):
    fits, other = [fitted(name), reloaded(fitted(name), tmp_path)], table(70, seed=3)
    with pytest.raises(ValueError, match="keep_data=True"):
        update(fits[1])
    refits = [(set_seed(1), update(fit, data=other))[1] for fit in fits]
    assert_array_equal(*(CASES[name].numbers(fit, NEW) for fit in refits))


def assert_no_rows(path, rows, columns):
    """A column's least and greatest values may be there, as a spline's or a plot's range."""
    inner = np.concatenate([np.sort(rows[column].dropna())[1:-1] for column in columns])
    for name, content in members(path).items():
        if name.endswith(".npy"):
            array = np.load(io.BytesIO(content))
            assert not np.isin(array, inner).any(), name
        else:
            assert b"secret" not in content
            assert not any(repr(value).encode() in content for value in inner.tolist())


@every_case
def test_the_file_has_no_training_value_or_row_label(name, tmp_path):
    save_fit(fitted(name), tmp_path / "fit")
    # knn3 is its predictors, and a forest's leaf may hold one row's response.
    columns = {"knn3-three": "y", "randomForest-y": "ab", "ranger-y": "ab"}.get(name, "aby")
    assert_no_rows(tmp_path / "fit", ROWS, columns)


@pytest.mark.where(holds=lambda model: model.function != "knn")
def test_x_and_y_with_gaps_and_a_value_per_row(model, tmp_path):
    rows = table(83).assign(w=lambda rows: 1 + rows["w1"] / np.pi + np.arange(83) / 97)
    rows.loc["secret3", "a"] = np.nan
    given = {model.weights: rows["w"], model.offset: rows["w"].to_numpy()}
    given = {name: value for name, value in given.items() if name}
    if model.function == "glm":
        given.pop("weights")  # A binomial warns of fractions.
    fit = model.matrix(rows, na_action="exclude", **given)
    loaded, shift = reloaded(fit, tmp_path), {model.new_offset: 0.5} if model.offset else {}
    assert_array_equal(*(model.predict(each, NEW[["a", "b"]], **shift) for each in (fit, loaded)))
    assert repr(loaded) == repr(fit)
    assert isinstance(loaded.record.index, LeftOut)
    # The total weight of a class in a node may be that of one row.
    columns = {"knn3": "w", "tree": "ab", "rpart": "ab"}.get(model.function, "abw")
    assert_no_rows(tmp_path / "fit", rows, columns)
    kept = reloaded(fit, tmp_path, keep_data=True)
    pd.testing.assert_frame_equal(kept.model_frame(), fit.model_frame())
