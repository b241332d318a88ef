"""regsubsets beside leaps (tests/reference/selection.R), and beside trying every subset."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from rstyle import coef, data, lm, plot, predict, regsubsets, summary, vcov, which_min
from rstyle.base.memory import TooLargeError
from rstyle.models.regsubsets import fitting
from tests.recorded import answers

R = answers("selection")
D = pd.DataFrame(R["d"])


@pytest.mark.parametrize("case", R["subsets"])
def test_subsets_are_leaps(case):
    rows = D if case["data"] == "d" else data(case["data"])
    fit = regsubsets(case["formula"], rows, **dict(case["arguments"]))
    found = summary(fit)
    assert found.which.columns.tolist() == case["names"]
    assert ["".join(map(str, row)) for row in found.which.to_numpy(int)] == case["which"]
    if "force_out" in case["arguments"]:
        # leaps' error variance has the RSS with the barred column, but the df without it.
        left, shift = fit.nobs - len(case["names"]), 2 * (found.which.index + 1) - fit.nobs
        case = case | {"cp": (case["cp"] - shift) * left / (left + 1) + shift}
    for name in ("rsq", "rss", "adjr2", "cp", "bic"):
        assert_allclose(getattr(found, name), case[name], rtol=1e-8, err_msg=name)
    assert coef(fit, 3).to_dict() == pytest.approx(case["coef"], rel=1e-8)
    assert_allclose(vcov(fit, 3), case["vcov"], rtol=1e-8)
    assert repr(found).split(f"Algorithm: {fit.method}\n")[1].split("\n") == case["text"]


def every_rss(x, y, weights, size, forced):
    """Of all the subsets of this size whose columns are independent, from the least up."""
    roots, found = np.sqrt(weights), []
    for columns in combinations(range(x.shape[1]), size):
        z = np.column_stack([np.ones(len(y)), x[:, columns]]) * roots[:, None]
        beta, _, rank, _ = np.linalg.lstsq(z, y * roots, rcond=1e-9)
        if rank == size + 1 and set(forced) <= set(columns):
            found.append(np.sum((y * roots - z @ beta) ** 2))
    return sorted(found)


@pytest.mark.parametrize("seed", range(24))
@pytest.mark.filterwarnings("ignore:Linear dependencies")
def test_the_exhaustive_search_misses_nothing(seed):
    rng = np.random.default_rng(seed)
    rows, nbest, nvmax = rng.choice([7, 30, 30]), rng.choice([1, 3, 20]), rng.integers(2, 10)
    x = rng.normal(size=(rows, 8)) + rng.normal(size=(rows, 1))
    if seed % 2:
        x[:, 2], x[:, 5], x[:, 6] = x[:, 0] - x[:, 1], 2 * x[:, 4], 0.1
    y, weights = x[:, 2] + rng.normal(size=rows), rng.uniform(0.5, 2, rows)
    forced = [4] * (seed % 3 == 0)
    found = summary(regsubsets(x, y, weights=weights, nbest=nbest, nvmax=nvmax, force_in=forced))
    sizes = range(len(forced) + 1, min(nvmax, 8) + 1)
    expected = [rss for size in sizes for rss in every_rss(x, y, weights, size, forced)[:nbest]]
    assert_allclose(found.rss, expected, rtol=1e-8, atol=1e-12)


@pytest.mark.parametrize("method", ["exhaustive", "forward", "backward"])
def test_each_model_is_lms_on_its_columns(method):
    """leaps gives another model's coefficients after an aliased column."""
    with pytest.warns(UserWarning, match="explain 'ab'"):
        fit = regsubsets("y ~ a + b + ab + c + e", D, weights="w - 1", method=method, nbest=2)
    found = summary(fit)
    for id in found.rss.index:
        same = lm("y ~ " + " + ".join(coef(fit, id).index[1:]), D, weights="w - 1")
        assert_allclose(coef(fit, id), coef(same))
        assert_allclose(vcov(fit, id), vcov(same))
        assert_allclose(predict(fit, D[:5], id), predict(same, D[:5]))
        assert_allclose(found.adjr2[id], summary(same).adj_r_squared)
    assert_allclose(predict(fit), predict(fit, D, id=which_min(found.bic)))
    assert summary(fit, all_best=False).rss.index.tolist() == [1, 3, 5, 7]


def test_the_printout_marks_the_forced_columns():
    text = repr(regsubsets("y ~ a + b + c + e", D, force_in="c", force_out=[0]))
    assert text.split("\n")[2:] == [
        "4 Variables  (and intercept)",
        "  Forced in Forced out",
        "c      TRUE      FALSE",
        "b     FALSE      FALSE",
        "e     FALSE      FALSE",
        "a     FALSE       TRUE",
        "1 subsets of each size up to 3",
        "Selection Algorithm: exhaustive",
    ]


@pytest.mark.parametrize(("scale", "best"), [("bic", 6), ("Cp", 10), ("adjr2", 11), ("r2", 19)])
def test_the_plot_has_the_best_model_on_top(scale, best):
    fit = regsubsets("Salary ~ .", data("Hitters"), nvmax=19)
    ax = plot(fit, scale=scale)
    names = np.array([label.get_text() for label in ax.get_xticklabels()])
    assert names[~ax.collections[0].get_array().mask[-1]].tolist() == list(coef(fit, best).index)


def test_a_search_too_large_to_finish_is_refused(monkeypatch):
    rng = np.random.default_rng(1)
    x, y = rng.normal(size=(200, 100)), rng.normal(size=200)
    with pytest.raises(TooLargeError, match="up to 8 of 100 columns"):
        regsubsets(x, y)
    assert regsubsets(x, y, nvmax=2).nvmax == 2
    assert regsubsets(x, y, method="forward").nvmax == 8
    monkeypatch.setattr(fitting, "BUDGET", 1)
    with pytest.raises(TooLargeError, match="really_big"):
        regsubsets(x[:, :50], y, nvmax=50)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"force_in": "f"}, "no column named 'f'"),
        ({"force_in": "a", "force_out": "a"}, "in both"),
        ({"force_in": ["a", "b"], "nvmax": 2}, "nvmax must be more"),
        ({"force_in": ["a", "b", "ab"]}, "explain 'ab'"),
        ({"force_out": range(5)}, "no columns left"),
        ({"method": "seqrep"}, "method must be one of"),
    ],
)
def test_errors_name_the_cause(options, message):
    with pytest.raises(ValueError, match=message):
        regsubsets("y ~ a + b + ab + f", D, **options)


@pytest.mark.parametrize("id", [0, 3, 1.5])
def test_ids_count_from_1(id):
    with pytest.raises(ValueError, match="id must be"):
        coef(regsubsets("y ~ a + b", D), id)
