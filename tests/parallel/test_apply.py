"""parLapply and its relatives."""

import os
import random
import sys
import threading
import warnings

import numpy as np
import pandas as pd
import pytest

from rstyle import (
    clusterCall,
    clusterExport,
    clusterSetRNGStream,
    cv_compare,
    data,
    lm,
    parLapply,
    parSapply,
    runif,
    set_seed,
)
from rstyle.parallel.apply import portable
from rstyle.parallel.mapping import parallel_map
from rstyle.parallel.pool import Pool

OFFSET = 100


def shifted(x):
    return x + OFFSET


def test_lambdas_closures_globals_and_extra_arguments(cl):
    factor = 2
    results = parLapply(cl, range(70), lambda x, a, b: shifted(factor * x) + a - b, 5, b=4)
    assert results == [2 * x + 101 for x in range(70)]
    assert parLapply(cl, {"a": 1, "b": 4}, np.sqrt) == {"a": 1.0, "b": 2.0}
    assert parLapply(cl, pd.DataFrame({"u": [1, 2], "v": [3, 4]}), sum) == {"u": 3, "v": 7}
    assert parLapply(cl, [], abs) == []


def test_a_global_travels_with_its_current_value(cl, monkeypatch):
    monkeypatch.setitem(globals(), "OFFSET", 7)
    assert parLapply(cl, [1], shifted) == [8]


def test_an_instance_of_the_users_class_comes_back_as_one(cl):
    class Point:
        def __init__(self, x):
            self.x = shifted(x)

    (point,) = parLapply(cl, [1], Point)
    assert isinstance(point, Point)
    assert point.x == 101


def test_errors_and_warnings_name_the_element(cl):
    with pytest.raises(ZeroDivisionError, match=r"^element 'b': division"):
        parLapply(cl, {"a": 1, "b": 0}, lambda x: 1 / x)
    with pytest.warns(UserWarning, match="^element 0, element 2: even$"):
        parLapply(cl, range(3), lambda x: x % 2 or warnings.warn("even", stacklevel=1))


def test_each_element_has_a_stream_that_no_cluster_or_chunk_size_changes(cl):
    def draw(_):
        return runif(1)[0]

    set_seed(1)
    expected = [parLapply(None, range(6), draw, chunk_size=6) for _ in range(2)]
    set_seed(1)
    assert [parLapply(cl, range(6), draw) for _ in range(2)] == expected
    assert len(np.unique(expected)) == 12
    assert runif(1)[0] == pytest.approx(0.26550866)  # As in R, the caller's stream has not moved.


def test_a_clusters_own_seed_covers_numpy_and_random(cluster):
    is_pool = isinstance(cluster, Pool)  # Dask's own threads draw from `random` too.

    def draw(_):
        return runif(1)[0], np.random.rand(), (random.random if is_pool else np.random.rand)()

    runs = []
    for seed in (5, 6, 5):
        clusterSetRNGStream(cluster, seed)
        runs.append(parLapply(cluster, range(4), draw))
    clusterSetRNGStream(cluster, None)
    assert runs[0] == runs[2]
    assert len(np.unique(runs[:2])) == 24


def test_exports_stay_until_exported_again_and_are_not_sent_twice(fork, monkeypatch):
    monkeypatch.setitem(globals(), "OFFSET", np.ones(100_000))
    clusterExport(fork, ["shifted", "OFFSET"])
    sent = fork.bytes_shared
    monkeypatch.setitem(globals(), "OFFSET", np.zeros(100_000))
    assert parLapply(fork, [1, 2], lambda x: shifted(x)[0]) == [2, 3]
    assert fork.bytes_shared - sent < 10_000
    clusterExport(fork, "OFFSET")
    assert parLapply(fork, [1, 2], lambda x: shifted(x)[0]) == [1, 2]


def test_cluster_call_runs_once_in_each_worker_and_its_globals_stay(cluster):
    def set_up(value):
        global loaded
        loaded = [value, rate]  # noqa: F821

    pids = clusterCall(cluster, os.getpid)
    assert len({*pids, os.getpid()}) == 3
    assert len(set(clusterCall(cluster, lambda: runif(1)[0]))) == 2
    clusterExport(cluster, "rate", envir={"rate": 2})
    assert clusterCall(cluster, set_up, 1) == [None, None]
    clusterCall(cluster, lambda: loaded.append(3))
    assert parLapply(cluster, range(4), lambda _: loaded) == [[1, 2, 3]] * 4


def test_sapply_simplifies_as_r_does():
    np.testing.assert_array_equal(parSapply(None, [1, 2], lambda x: np.array([x])), [1, 2])
    np.testing.assert_array_equal(
        parSapply(None, [1, 2], lambda x: (x, 10 * x, 0)), [[1, 2], [10, 20], [0, 0]]
    )
    assert parSapply(None, ["a", "bc"], len).to_dict() == {"a": 1, "bc": 2}
    assert list(parSapply(None, ["a", "bc"], len, USE_NAMES=False)) == [1, 2]
    assert parSapply(None, pd.Series({"u": -1, "v": 2}), abs).to_dict() == {"u": 1, "v": 2}
    frame = pd.DataFrame({"u": [1.0, 3.0], "v": [2.0, 8.0]})
    table = parSapply(None, frame, lambda column: column.agg(["min", "max"]))
    assert table.to_dict() == {"u": {"min": 1, "max": 3}, "v": {"min": 2, "max": 8}}
    assert parSapply(None, [1, 2], lambda n: [0] * n) == [[0], [0, 0]]
    assert parSapply(None, [1, 2], abs, simplify=False) == [1, 2]
    assert list(parSapply(None, iter([1, "a"]), lambda x: x)) == [1, "a"]
    assert parSapply(None, [], abs) == []


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: parLapply(None, 3, abs), TypeError, r"range\(3\)"),
        (lambda: parLapply(None, abs, [1]), TypeError, "fun must be a function"),
        (lambda: parLapply([1], abs, None), TypeError, "cl must be"),
        (lambda: parLapply(None, [1], abs, chunk_size=0), ValueError, "chunk_size"),
        (lambda: clusterExport(None, "OFSET"), NameError, "Did you mean 'OFFSET'"),
        (lambda: clusterExport(None, [OFFSET]), TypeError, "names of variables"),
        (lambda: clusterExport(None, "k", envir={"k": 1}), ValueError, "assign 'k'"),
        (lambda: clusterSetRNGStream(None, 1), ValueError, "set_seed"),
    ],
)
def test_slips_are_explained(call, error, message):
    with pytest.raises(error, match=message):
        call()


def test_sys_exit_is_an_error_that_names_the_element(cl):
    with pytest.raises(RuntimeError, match=r"element 1: The function called sys.exit\(0\)"):
        parLapply(cl, range(3), lambda x: x == 1 and sys.exit(0))
    with pytest.raises(RuntimeError, match=r"called sys.exit\(\)"):
        clusterCall(cl, sys.exit)
    assert parLapply(cl, [-1], abs) == [1]


SEATS = data("Carseats")
DEGREE, OLDEST, POWER = 3, 50, 2
TEMPLATE = "Sales ~ poly(Price, DEGREE) + {}"
UNSENDABLE = threading.Lock()


def raised(values):
    return values**POWER


def test_a_formula_finds_the_globals_that_only_its_text_names(cl):
    def fit(term):
        assert term != "UNSENDABLE"
        return lm(TEMPLATE.format(term), SEATS, subset="Age < OLDEST").coef().to_numpy()

    young = SEATS[SEATS.Age < 50]
    found = parLapply(cl, ["np.cbrt(Age)", "raised(Age)"], fit)
    for coefficients, column in zip(found, [np.cbrt(young.Age), young.Age**2], strict=True):
        x = np.column_stack([np.vander(young.Price / 100, 4), column])
        assert len(coefficients) == 5
        assert coefficients[-1] == pytest.approx(np.linalg.lstsq(x, young.Sales, rcond=None)[0][-1])
    sizes = clusterCall(cl, lambda text: len(lm(text, SEATS).coef()), "Sales ~ poly(Age, POWER)")
    assert set(sizes) == {3}


def test_a_formula_never_takes_a_global_that_an_enclosing_function_hides(cl):
    def sizes(DEGREE):
        return parLapply(cl, [1, 2], lambda _: len(lm("Sales ~ poly(Price, DEGREE)", SEATS).coef()))

    def maker(DEGREE):
        return lambda _: lm("Sales ~ poly(Price, DEGREE)", SEATS)

    assert sizes(5) == [6, 6]
    with pytest.raises(ValueError, match="env="):
        parLapply(cl, [1], maker(5))


def test_any_map_can_run_a_function_whose_formula_names_variables(cl):
    def sizes(degree):
        size = portable(cl, lambda _: len(lm("Sales ~ poly(Price, degree + DEGREE)", SEATS).coef()))
        return parallel_map(lambda function, task: function(task), [1, 2], shared=size, cl=cl)

    assert sizes(3) == [4 + DEGREE] * 2


def test_a_compared_model_sees_the_enclosing_functions_variables(monkeypatch):
    monkeypatch.setenv("RSTYLE_NUM_THREADS", "2")

    def errors(DEGREE):
        models = {
            "named": lambda train: lm("Sales ~ poly(Price, DEGREE)", train),
            "written": lambda train: lm("Sales ~ poly(Price, 5)", train),
        }
        return cv_compare(models, SEATS, "Sales", foldid=np.arange(400) % 2).table.mse

    named, written = errors(5)
    assert named == written
