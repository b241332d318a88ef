"""The format: its table, old files, awkward values, formulas' reach, and damage."""

import dataclasses
import datetime
import functools
import inspect
import io
import json
import os
import pickle
import subprocess
import sys
import zipfile
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import rstyle
from rstyle import coef, lm, load_fit, predict, save_fit, update
from rstyle.fits.fit import Fit
from rstyle.tools.saving import coding
from rstyle.tools.saving.table import FORMAT, MIGRATIONS, MODEL_NAMES, OPTION_NAMES, TABLE
from rstyle.tools.tuning.methods import Deferred
from tests.contract.test_saving import NEW, ROWS, assert_no_rows, reloaded
from tests.saved.add_missing import HERE, new_rows
from tests.saved.cases import ABOUT_ROWS, CASES
from tests.saved.damage import as_bytes, members, write

CURRENT = HERE / f"format{FORMAT}"
calls = []


def spy(x):
    calls.append(x)
    return x * 2


@pytest.fixture
def path(tmp_path):
    return tmp_path / "fit"


@pytest.mark.parametrize("stored", TABLE, ids=lambda stored: stored.tag)
def test_the_table_has_each_field_of_its_class(stored):
    assert coding.path_of(stored.kind) == f"rstyle.{stored.path}"
    listed = {field.attribute for field in stored.own_fields}
    assert listed == set(inspect.signature(stored.kind).parameters), "See docs/saving.md."
    for field in stored.kept_fields:
        assert isinstance(getattr(stored.kind, field.attribute), functools.cached_property)


def test_every_model_has_a_line_and_a_file():
    def leaves(kind):
        ours = [each for each in kind.__subclasses__() if each.__module__.startswith("rstyle.")]
        return {leaf for each in ours for leaf in leaves(each)} or {kind}

    public = {name: getattr(rstyle, name) for name in rstyle.__all__}
    assert leaves(Fit) - {Deferred} <= {stored.kind for stored in TABLE}, "See docs/saving.md."
    assert {*MODEL_NAMES, *OPTION_NAMES} <= public.keys()
    assert len(coding.BY_TAG) == len(TABLE)
    assert set(MIGRATIONS) == set(range(1, FORMAT))
    files = list(CURRENT.glob("*.rstyle"))
    assert {*CASES, *ABOUT_ROWS} <= {each.stem for each in files}, "Run tests.saved.add_missing."
    assert {type(load_fit(each)) for each in files} == {s.kind for s in TABLE if s.made_by}


@pytest.mark.parametrize(
    "file", sorted(HERE.glob("*/*.rstyle")), ids=lambda file: f"{file.parent.name}-{file.stem}"
)
def test_an_old_file_prints_and_predicts_as_it_did(file):
    fit, case = load_fit(file), (CASES | ABOUT_ROWS)[file.stem]
    expected = json.loads(file.with_suffix(".json").read_text())
    assert_allclose(case.numbers(fit, new_rows(file.parent)), expected, rtol=1e-9, atol=1e-12)
    assert repr(fit)
    assert b"rstyle." not in members(file)["fit.json"]


def edit(path, tag, change):
    """`change` gets the fields of each object with this tag."""
    content = members(path)
    document = json.loads(content["fit.json"])
    for own, fields in [("", document), *document["objects"]]:
        if own == tag:
            change(fields)
    write(path, content | {"fit.json": json.dumps(document)})


def test_a_migration_opens_an_older_format(path, monkeypatch):
    def renamed(tag, fields):
        return tag, {name.replace("weighted?", "is_weighted"): v for name, v in fields.items()}

    save_fit(lm("y ~ a", ROWS, weights="w1"), path)
    edit(path, "lm", lambda fields: fields.update({"weighted?": fields.pop("is_weighted")}))
    monkeypatch.setattr(coding, "FORMAT", FORMAT + 1)
    monkeypatch.setitem(MIGRATIONS, FORMAT, renamed)
    assert load_fit(path).is_weighted


def test_kept_data_has_its_types(tmp_path):
    days = pd.date_range("2021-03-27", periods=4)
    frame = pd.DataFrame(
        {
            "y": [1.0, 3, 2, np.inf],
            "a": np.float32([1, 2, 4, np.nan]),
            "whole": pd.array([1, None, 2**60, 4]),
            "flag": pd.array([True, None, False, True]),
            "text": ["é\0", None, "\n", "<b>"],
            "string": pd.array(["a", None, "c", ""], "string"),
            "mixed": [(1, 2), Decimal("1.5"), datetime.date(2020, 1, 1), pd.NA],
            "bins": pd.cut([1, 2, 3, 4], 2),
            "naive": days,
            "zoned": days.tz_localize("Europe/Paris"),
            "utc": days.tz_localize("UTC"),
            "span": days - days[0],
            "month": days.to_period("M"),
            "sparse": pd.arrays.SparseArray([0, 0, 1.5, 0], fill_value=0),
        }
    ).set_axis(pd.MultiIndex.from_product([["p", "q"], [1, 2]], names=["g", None]))
    loaded = reloaded(lm("y ~ a", frame), tmp_path, keep_data=True)
    pd.testing.assert_frame_equal(loaded.call.argument("data"), frame)


@pytest.mark.parametrize("keep_data", [False, True])
@pytest.mark.parametrize(
    "make",
    [
        lambda: lm("y ~ a + f", pl.DataFrame(ROWS[["y", "a", "f"]].to_dict("list"))),
        lambda: lm("y ~ a + f", dict(ROWS[["y", "a", "f"]].items())),
        lambda: lm("y ~ f + a + I(2 * a)", ROWS, contrasts={"f": rstyle.contr_sum}, weights="w1"),
        lambda: lm("y ~ a + f", ROWS.assign(f=rstyle.C(ROWS["f"], "contr.helmert"))),
        lambda: rstyle.glm("cbind(w1, w2) ~ factor(count > 0)", rstyle.binomial, ROWS),
        lambda: rstyle.glm("two ~ a", rstyle.binomial("probit"), ROWS),
        lambda: rstyle.gamlr("y ~ a * f", data=rstyle.naref(ROWS)),
        lambda: rstyle.rpart("y ~ day + grade", ROWS, control=rstyle.rpart_control(xval=0)),
        lambda: rstyle.randomForest("two ~ a + f", ROWS, ntree=9, importance=True, proximity=True),
        lambda: rstyle.gbm("y ~ f", data=ROWS, distribution="gaussian", n_trees=5, cv_folds=2),
        lambda: rstyle.dmr(None, "three ~ a", data=ROWS, cv=True),
    ],
)
def test_other_ways_of_fitting(make, keep_data, tmp_path):
    fit = make()
    loaded = reloaded(fit, tmp_path, keep_data=keep_data)
    assert repr(loaded) == repr(fit)
    assert_array_equal(predict(loaded, NEW), predict(fit, NEW))
    assert repr(pickle.loads(pickle.dumps(loaded))) == repr(fit)
    if keep_data:
        pd.testing.assert_frame_equal(loaded.model_frame(), fit.model_frame())


@pytest.mark.parametrize("function", ["gamlr", "knn3"])
def test_sparse_rows(function, tmp_path):
    x = sparse.csr_array(ROWS[["w1", "w2", "w3"]])
    fit = getattr(rstyle, function)(x, ROWS["y" if function == "gamlr" else "two"])
    assert_array_equal(predict(reloaded(fit, tmp_path, keep_data=True)), predict(fit))


def test_a_very_long_sum(tmp_path):
    fit = lm("y ~ I(" + " + ".join(["a"] * 1500) + ")", ROWS)
    assert_array_equal(predict(reloaded(fit, tmp_path), NEW), predict(fit, NEW))


def test_a_large_dmr_stores_its_paths_only_with_its_rows(tmp_path, monkeypatch):
    monkeypatch.setattr("rstyle.models.dmr.fit.MAX_PATH_BYTES", 0)
    fit = rstyle.dmr(None, "three ~ a + b", data=ROWS)
    assert_array_equal(reloaded(fit, tmp_path, keep_data=True).AIC(), fit.AIC())
    loaded = reloaded(fit, tmp_path)
    assert_array_equal(coef(loaded), coef(fit))
    with pytest.raises(ValueError, match="keep_data=True"):
        loaded.AIC()


def test_a_learner_is_ours_or_is_passed(tmp_path):
    fit = rstyle.doubleML("y ~ b", d="a", data=ROWS, dreg=lm, yreg=lambda x, y: lm(x, y))
    with pytest.raises(ValueError, match=r"functions=.*yreg"):
        update(reloaded(fit, tmp_path), data=ROWS)
    assert update(load_fit(tmp_path / "fit", {"yreg": lm}), data=ROWS).nobs == len(ROWS)


def test_the_steps_of_step_are_kept(tmp_path):
    fit = CASES["step"].fitted(ROWS)
    loaded = reloaded(fit, tmp_path, keep_data=True)
    pd.testing.assert_frame_equal(loaded.anova, fit.anova)
    assert repr(rstyle.anova(loaded)) == repr(rstyle.anova(fit))


def test_outside_constants_are_kept_and_outside_rows_are_not(tmp_path):
    env = {"z": ROWS["b"], "k": 2, "first": lm("a ~ f", ROWS)}
    fit = lm("y ~ I(a^k) + z + residuals(first)", ROWS[["y", "a"]], env=env)
    loaded = reloaded(fit, tmp_path)
    assert_no_rows(tmp_path / "fit", ROWS, "aby")
    with pytest.raises(ValueError, match="keep_data=True"):
        update(loaded, data=ROWS)
    again = update(loaded, ". ~ . - residuals(first)", data=ROWS[["y", "a"]], env={"z": ROWS["b"]})
    assert_allclose(coef(again), coef(lm("y ~ I(a^2) + b", ROWS)))
    kept = reloaded(fit, tmp_path, keep_data=True)
    pd.testing.assert_series_equal(coef(update(kept)), coef(fit))


def test_a_needed_function_is_named(path):
    save_fit(fit := lm("y ~ spy(a) + np.tanh(b)", ROWS), path)
    with pytest.raises(TypeError, match=r"np\.tanh"):
        load_fit(path, functions=[spy])
    with pytest.raises(TypeError, match="functions must be"):
        load_fit(path, functions={"np": np})
    loaded = load_fit(path, functions={"spy": spy, "np.tanh": np.tanh})
    assert_array_equal(predict(loaded, NEW), predict(fit, NEW))
    assert_array_equal(coef(update(loaded, data=ROWS)), coef(fit))


@pytest.mark.parametrize("argument", ["offset", "weights", "subset"])
def test_text_arguments_reach_only_the_functions_passed(argument, path):
    fit = lm("y ~ a", ROWS, **{argument: "spy(w1) > 0" if argument == "subset" else "spy(w1)"})
    save_fit(fit, path, keep_data=True)
    uses = {"offset": lambda fit: predict(fit, NEW), "weights": rstyle.model_frame}
    for use in (update, uses.get(argument, update)):
        calls.clear()
        with pytest.raises(ValueError, match=r"functions=.*spy"):
            use(load_fit(path))
        assert not calls
        assert repr(use(load_fit(path, [spy]))) == repr(use(fit))


@pytest.mark.parametrize("term", ["spy(a)", "np.tanh(a)", "ROWS$b", "save_fit(a)"])
def test_a_changed_formula_reaches_nothing_of_the_callers(term, path):
    save_fit(lm("y ~ a", ROWS), path)
    content = members(path)
    text = content["fit.json"].replace(b"y ~ a", f"y ~ {term}".encode())
    write(path, content | {"fit.json": text})
    loaded = load_fit(path)
    calls.clear()
    for formula in (None, ". ~ . + b"):
        with pytest.raises(ValueError, match=r"cannot see|neither a column"):
            update(loaded, formula, data=ROWS)
    with pytest.raises(ValueError, match=r"cannot see|neither a column"):
        update(loaded, data=ROWS, env={"np": np, "ROWS": ROWS})
    refit = update(loaded, "y ~ b", data=ROWS)
    with pytest.raises(ValueError, match=r"cannot see|neither a column"):
        update(refit, f". ~ {term}")
    assert not calls


@pytest.mark.parametrize(
    "fields", [{"function": "read_csv"}, {"arguments": {"dict": [["env"], [None]]}}]
)
def test_a_call_is_to_a_model(fields, path):
    save_fit(lm("y ~ a", ROWS), path)
    edit(path, "call", lambda own: own.update(fields))
    with pytest.raises(ValueError, match="damaged"):
        load_fit(path)


def test_what_cannot_be_saved_leaves_the_old_file(path, monkeypatch):
    def fail(descriptor):
        raise OSError("The disk is full.")

    save_fit(fit := lm("y ~ a", ROWS), path)
    before = path.read_bytes()
    with pytest.raises(TypeError, match="not a DataFrame"):
        save_fit(ROWS, path)
    tuned = rstyle.tune(rstyle.knn, "two ~ a", data=ROWS, ranges={"k": [1, 3]})
    with pytest.raises(TypeError, match="knn3"):
        save_fit(tuned.best_model, path)
    with pytest.raises(TypeError, match="cannot hold the object"):
        save_fit(lm("y ~ a", ROWS.assign(odd=object())), path, keep_data=True)
    with pytest.raises(ValueError, match="loaded without its rows"):
        save_fit(load_fit(path), path, keep_data=True)
    with pytest.raises(ValueError, match="Invalid"):
        save_fit(dataclasses.replace(fit, is_weighted="no"), path)
    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(OSError, match="full"):
        save_fit(fit, path, keep_data=True)
    assert path.read_bytes() == before
    assert list(path.parent.iterdir()) == [path]


def test_damaged_newer_and_oversized_files(path, monkeypatch):
    save_fit(fit := lm("y ~ a", ROWS), path)
    whole, content = path.read_bytes(), members(path)
    for broken in (b"", whole[:-40], whole[:90] + b"?!" + whole[92:], pickle.dumps(fit)):
        path.write_bytes(broken)
        with pytest.raises(ValueError, match="damaged, or is not from save_fit"):
            load_fit(path)
    write(path, content | {"0.npy": as_bytes(np.array([{}]))})
    with pytest.raises(ValueError, match=r"Invalid 0\.npy"):
        load_fit(path)
    edit(path, "", lambda document: document.update(format=FORMAT + 1))
    with pytest.raises(ValueError, match="Upgrade rstyle"):
        load_fit(path)
    write(path, content | {"0.npy": bytes(10**7)})
    monkeypatch.setenv("RSTYLE_MAX_GB", "0.01")
    monkeypatch.setattr(zipfile.ZipFile, "open", None)
    with pytest.raises(MemoryError, match="over the limit"):
        load_fit(path)


@pytest.mark.parametrize(
    ("field", "column", "value"),
    [
        ("steps", "jump", 1),  # Its LOW child would be itself.
        ("steps", "jump", 10**6),
        ("steps", "variable", 3),
        ("detours", "fallback", -1),
        ("detours", "last", 10**6),
        ("detours", "n_surrogates", 99),
    ],
)
@pytest.mark.parametrize("name", ["rpart-y", "randomForest-three", "gbm-y"])
def test_a_step_cannot_loop_or_leave_its_tree(name, field, column, value, path):
    content = members(CURRENT / f"{name}.rstyle")
    trees = dict(json.loads(content["fit.json"])["objects"])["trees"]
    member = f"{dict(zip(*trees[field]['records'][0]['dict'], strict=True))[column]['array']}.npy"
    array = np.load(io.BytesIO(content[member]))
    array[0] = value
    write(path, content | {member: as_bytes(array)})
    with pytest.raises(ValueError, match="damaged"):
        load_fit(path)


def test_changed_files_neither_crash_nor_hang():
    command = [sys.executable, "-m", "tests.saved.damage", "1", "200"]
    done = subprocess.run(command, cwd=HERE.parents[1], capture_output=True, timeout=300)
    assert done.returncode == 0, done.stderr.decode()
    assert min(map(int, done.stdout.split())) > 20  # Some were refused, and some were used.
