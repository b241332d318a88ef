"""One set of checks, run on every model that has no response."""

import copy
import pickle
import threading
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import rstyle
from rstyle import NamedMatrix, formula, model_frame, nobs, plot, predict, set_seed, update
from rstyle.parallel import threads


@dataclass(frozen=True)
class Model:
    """`fields` are arrays or tables, and `per_row` has a row for each fitted one."""

    function: str
    fields: tuple[str, ...]
    per_row: str
    options: dict = field(default_factory=dict)
    # For `update`: arguments that change the answer.
    changes: dict = field(default_factory=dict)
    # For a model that runs tasks: data and arguments with which it runs several.
    many_tasks: Callable | None = None
    is_fit: bool = True
    tolerance: float = 1e-9

    def __call__(self, *args, **options):
        set_seed(1)
        return getattr(rstyle, self.function)(*args, **self.options | options)

    def numbers(self, fit):
        return np.concatenate([np.ravel(getattr(fit, name)) for name in self.fields])

    def same(self, one, other):
        assert_allclose(self.numbers(one), self.numbers(other), atol=self.tolerance)


def counts(rows, seed=1):
    rng = np.random.default_rng(seed)
    rates = np.array([[6, 3, 1, 0.2, 0.2], [0.2, 1, 2, 5, 1], [1, 0.2, 6, 0.2, 4]])
    values = rng.poisson(rates[np.arange(rows) % 3]).astype(float)
    return pd.DataFrame(values, [f"r{row}" for row in range(rows)], list("abcde"))


CLUSTERS = "kmeans", ("centers", "cluster", "size", "withinss"), "cluster"
STARTS = {"centers": 3, "nstart": 3, "iter_max": 50}


def many_starts():
    return counts(2000), {"centers": 9, "nstart": 6, "iter_max": 200}


MODELS = {
    "prcomp": Model(
        "prcomp", ("sdev", "rotation", "x", "center", "scale"), "x", {"scale": True}, {"rank_": 2}
    ),
    "kmeans": Model(*CLUSTERS, STARTS, {"centers": 2}, many_starts),
    "lloyd": Model(*CLUSTERS, STARTS | {"algorithm": "Lloyd"}, {"centers": 2}, many_starts),
    "topics": Model(
        "topics",
        ("theta", "omega"),
        "omega",
        {"K": 3},
        {"K": 2},
        lambda: (counts(3000), {"nstart": 4}),
    ),
    "dist": Model("dist", ("values",), "labels", is_fit=False),
}


def on(holds):
    chosen = {name: learner for name, learner in MODELS.items() if holds(learner)}
    return pytest.mark.parametrize("learner", chosen.values(), ids=chosen)


every_model, every_fit = on(lambda learner: True), on(lambda learner: learner.is_fit)


@pytest.fixture
def x():
    return counts(45)


@pytest.fixture
def new():
    return counts(6, seed=2)


def holed(x):
    return x.assign(b=x.b.mask(x.index == "r3"))


def with_repeats_and_stored_zeros(x):
    rows, columns = np.indices(x.shape).reshape(2, -1)
    halves = np.tile(x.to_numpy().ravel() / 2, 2)
    return sparse.coo_array((halves, (np.tile(rows, 2), np.tile(columns, 2))))


def read_only(x):
    values = x.to_numpy(copy=True)
    values.flags.writeable = False
    return values


FORMS = {
    "rows first": lambda x: np.ascontiguousarray(x),
    "strided": lambda x: np.repeat(x.to_numpy(), 2, axis=1)[:, ::2],
    "read-only": read_only,
    "small integers": lambda x: x.astype(np.uint8),
    "single precision": lambda x: x.to_numpy(np.float32),
    "nullable": lambda x: x.astype("Int64"),
    "lists": lambda x: x.to_numpy().tolist(),
    "polars": lambda x: pl.DataFrame(x.to_dict("list")),
    "csr": sparse.csr_matrix,
    "untidy coo": with_repeats_and_stored_zeros,
    "named sparse": lambda x: NamedMatrix(sparse.csc_array(x), x.columns, x.index),
}


@every_model
@pytest.mark.parametrize("form", FORMS)
def test_every_kind_of_matrix_gives_the_same_and_is_left_alone(learner, form, x, new):
    given = FORMS[form](x)
    before = copy.deepcopy(given)
    fit, plain = learner(given), learner(x)
    learner.same(fit, plain)
    assert_array_equal(*(m.toarray() if hasattr(m, "toarray") else m for m in (given, before)))
    if learner.is_fit:
        assert_allclose(predict(fit, FORMS[form](new)), predict(plain, new), atol=learner.tolerance)


@every_model
def test_a_one_sided_formula_gives_the_same(learner, x):
    learner.same(learner("~ .", data=x), learner(x))
    learner.same(
        learner(formula="~ . - e", data=x, subset="a < 7"), learner(x[x.a < 7].drop(columns="e"))
    )
    learner.same(learner(x, subset=range(5, 40)), learner(x[5:40]))


@every_model
@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda learner, x: learner(holed(x)), "missing values, in 'b'"),
        (lambda learner, x: learner(sparse.csr_array(holed(x))), "missing values, in 'V2'"),
        (
            lambda learner, x: learner("~ .", data=holed(x), na_action="fail"),
            "missing values in 'b'",
        ),
        (lambda learner, x: learner(holed(x).fillna(np.inf)), "infinite"),
        (lambda learner, x: learner(x.assign(kind=list("uvw") * 15)), "'kind' is text or a factor"),
        (lambda learner, x: learner("a ~ .", data=x), "one-sided"),
        (lambda learner, x: learner(x[:0]), "no rows"),
        (lambda learner, x: learner(x[[]]), "no predictors"),
        (lambda learner, x: learner(x * 1e200), "too large"),
        (lambda learner, x: learner(x, subsets=[1, 2]), "Did you mean 'subset'"),
    ],
)
def test_bad_input_is_refused_by_name(learner, call, message, x):
    with pytest.raises((TypeError, ValueError), match=message):
        call(learner, x)


@every_model
def test_incomplete_rows_are_left_out_on_request_or_by_a_formula(learner, x):
    for fit in (learner("~ .", data=holed(x)), learner(holed(x), na_action="omit")):
        learner.same(fit, learner(x.drop("r3")))
        assert fit.dropped == 1
        assert "1 observation deleted" in repr(fit)


@every_fit
def test_excluded_rows_keep_their_places(learner, x):
    fit = learner(holed(x), na_action="exclude")
    assert nobs(fit) == 44
    for values in map(pd.DataFrame, (getattr(fit, learner.per_row), predict(fit))):
        assert values.index.equals(x.index)
        assert list(values.index[values.isna().any(axis=1)]) == ["r3"]


@every_fit
@pytest.mark.parametrize("by_formula", [False, True])
def test_new_data_is_matched_by_name(learner, by_formula, x, new):
    fit = learner("~ .", data=x) if by_formula else learner(x)
    expected = predict(fit, newdata=new)
    assert expected.index.equals(new.index)
    assert_allclose(predict(fit, new.iloc[:, ::-1].assign(other="text")), expected)
    assert_allclose(predict(fit, new[2:3]), expected[2:3], atol=learner.tolerance)
    assert len(predict(fit, new[:0])) == 0
    with pytest.raises((KeyError, ValueError), match="'c'"):
        predict(fit, new.drop(columns="c"))
    with pytest.raises(ValueError, match="column"):
        predict(fit, new.to_numpy()[:, :4])


@every_fit
def test_an_incomplete_new_row_is_blank_and_spoils_no_other(learner, x, new):
    fit = learner(x)
    predicted = predict(fit, holed(new))
    assert np.all(pd.isna(predicted.loc["r3"]))
    assert_allclose(predicted.drop("r3"), predict(fit, new).drop("r3"), atol=learner.tolerance)


@every_fit
def test_the_fitted_rows_are_predicted_as_they_were_fitted(learner, x):
    fit = learner(x)
    assert_allclose(predict(fit), predict(fit, x), atol=learner.tolerance)
    assert_array_equal(model_frame(fit), x)


@every_fit
def test_update_changes_the_formula_the_data_or_an_argument(learner, x):
    fit = learner("~ .", data=x)
    for changes, expected in [
        ({"formula": "~ . - b"}, learner(x.drop(columns="b"))),
        ({"data": x[:30]}, learner(x[:30])),
        (learner.changes, learner(x, **learner.changes)),
    ]:
        set_seed(1)
        learner.same(update(fit, **changes), expected)
    assert formula(fit).replace(" ", "") == "~a+b+c+d+e"


@every_model
def test_a_pickle_is_as_good(learner, x, new):
    fit = learner("~ .", data=x)
    loaded = pickle.loads(pickle.dumps(fit))
    learner.same(loaded, fit)
    assert repr(loaded) == repr(fit)
    if learner.is_fit:
        assert_array_equal(predict(loaded, new), predict(fit, new))


def spoil(values):
    if isinstance(values, np.ndarray):
        values[...] = 7
    else:
        values.iloc[:] = 7


@every_fit
def test_a_fit_shares_no_memory_with_its_input_or_its_output(learner, x, new):
    given = x.to_numpy(copy=True)
    fit = learner(given)
    before = learner.numbers(fit), np.array(predict(fit, new)), np.array(predict(fit))
    for values in (given, predict(fit), *(getattr(fit, name) for name in learner.fields)):
        spoil(values)
    after = learner.numbers(fit), predict(fit, new), predict(fit)
    for one, other in zip(before, after, strict=True):
        assert_array_equal(one, other)
    set_seed(1)
    learner.same(update(fit), fit)


@on(lambda learner: learner.many_tasks)
def test_the_number_of_threads_changes_nothing(learner, monkeypatch):
    rows, options = learner.many_tasks()
    monkeypatch.setenv("RSTYLE_NUM_THREADS", "1")
    alone = learner.numbers(learner(rows, **options))
    run_task, workers, both_started = threads.run_task, set(), threading.Event()

    def run_beside_another(*args):
        workers.add(threading.get_ident())
        if len(workers) > 1:
            both_started.set()
        both_started.wait(5)
        return run_task(*args)

    monkeypatch.setattr(threads, "run_task", run_beside_another)
    monkeypatch.setenv("RSTYLE_NUM_THREADS", "3")
    assert_array_equal(learner.numbers(learner(rows, **options)), alone)
    assert both_started.is_set()


@every_model
def test_names_stay_text(learner, x):
    x = x.rename(columns={"a": "<b>$^$"}, index={"r0": "<b>$^$"})
    fit = learner(x)
    assert "<b>" not in fit._repr_html_()
    if learner.is_fit:
        np.ravel(plot(fit))[0].figure.canvas.draw()
