"""The forms that rstyle types and lowers itself mean what they do in Python."""

from itertools import product

import numba
import numpy as np
import pytest
from numba.core import registry
from numba.core.errors import TypingError

from rstyle.jit.kernels import kernel

ENDS = range(-7, 8)


def compiled(function):
    result = kernel(allocates=False)(function)
    result._cache.disable()
    return result


def test_slices_wrap_and_clamp():
    def mark(x, start, stop):
        both, head, tail = x[start:stop], x[:stop], x[start:]
        for i in range(both.size):
            both[i] += 1
        for i in range(len(head)):
            head[i] += 10
        if len(tail):
            tail[-1] += 100 * len(tail[1:])

    quick = compiled(mark)
    for ends in product(ENDS, ENDS):
        ours, pythons = np.zeros(5), np.zeros(5)
        quick(ours, *ends)
        mark(pythons, *ends)
        assert list(ours) == list(pythons), ends


@pytest.mark.parametrize("order", "CF")
def test_indices_wrap_on_every_axis(order):
    def exchange(x, i, j, k):
        old = x[i, j, k]
        x[i, j, k] = 1000.75
        return old

    quick = compiled(exchange)
    for i, j, k in product(range(-2, 2), range(-3, 3), range(4)):
        ours = np.arange(24, dtype=np.int16).reshape(2, 3, 4).copy(order)
        pythons, index = ours.copy(), (i, np.int8(j), np.uint8(k))
        assert quick(ours, *index) == exchange(pythons, *index)
        assert np.array_equal(ours, pythons)


def test_loops_count_as_in_python():
    def visit(start, stop, step):
        trace, i = 0, 99
        for i in range(start, stop):
            for j in range(i):
                trace += i * j
                i += 1
            stop -= 1
        for j in range(start, stop, step):
            trace = 2 * trace + j
        return trace, i

    quick = compiled(visit)
    for limits in product(ENDS, ENDS, (-2, 1)):
        assert quick(*limits) == visit(*limits)
    with pytest.raises(ValueError, match="must not be zero"):
        quick(0, 1, 0)


def test_min_and_max_are_numbas():
    def extremes(x, y, n):
        return min(x, y), max(x, y), min(n, x, 2), max(n, 1), max((x, y))

    quick, usual = compiled(extremes), numba.njit(extremes)
    for x, y in product((-1.5, 3.0, np.nan, np.inf), repeat=2):
        assert str(quick(x, y, np.uint32(2))) == str(usual(x, y, np.uint32(2)))


def test_a_read_only_array_is_not_written():
    def clear(x):
        x[0] = 0.0

    quick, x = compiled(clear), np.ones(1)
    quick(x)
    x.flags.writeable = False
    with pytest.raises(TypingError):
        quick(x)


def test_variables_keep_their_values_under_a_profiler(monkeypatch):
    """NUMBA_ENABLE_PROFILING and NUMBA_DEBUGINFO put every variable on the stack."""
    monkeypatch.setattr("numba.config.DEBUGINFO_DEFAULT", 1)

    def line(a, b):
        return a * b + 1

    assert compiled(line)(2.0, 3.0) == 7


def test_a_kernels_options_reach_no_other_function():
    """numba keeps its helper for `**`, with the first caller's options, for every later caller."""

    def is_missing(x, n):
        return np.isnan(x**n)

    careless = kernel(fastmath={"nnan"})(is_missing)
    careless._cache.disable()
    helpers = registry.cpu_target.target_context.cached_internal_func
    before = set(helpers)
    assert not careless(np.float32(2), np.int16(3))
    assert numba.njit(error_model="numpy")(is_missing)(np.float32("nan"), np.int16(3))
    assert not any(helpers[key].target_context.fastmath for key in set(helpers) - before)
