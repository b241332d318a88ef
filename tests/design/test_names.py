"""Where a formula finds the names that are not in its data."""

import ast
import enum
from functools import partial

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from rstyle import (
    add1,
    coef,
    data,
    fitted,
    lm,
    load_fit,
    makeCluster,
    model_matrix,
    parLapply,
    predict,
    residuals,
    save_fit,
    sparse_model_matrix,
    update,
    vcovCL,
)
from rstyle.base.errors import FormulaError

GLASS = data("fgl")
deg = 2


def width(**options):
    return model_matrix("~ poly(Mg, deg) - 1", GLASS, **options).shape[1]


def test_an_enclosing_function_comes_before_the_globals():
    def in_comprehensions(deg):
        return [[model_matrix("~ poly(Mg, deg)", t).shape[1] for t in [GLASS]] for _ in "a"]

    def in_a_callback(deg):
        return GLASS.pipe(lambda t: len(coef(lm("RI ~ poly(Mg, deg)", t))))

    assert in_comprehensions(5) == [[6]] and in_a_callback(4) == 5
    assert [model_matrix("~ poly(Mg, deg)", t).shape[1] for t in [GLASS]] == [3]


def maker(deg, other=None):
    return other(GLASS) if other else lambda t: lm("RI ~ poly(Mg, deg)", t)


class Maker:
    def make(self, deg):
        return lambda t: lm("RI ~ poly(Mg, deg)", t)


@pytest.mark.parametrize(
    "call", [lambda: maker(5)(GLASS), lambda: Maker().make(5)(GLASS), lambda: maker(3, maker(5))]
)
def test_a_variable_that_is_gone_is_never_replaced_by_another(call):
    with pytest.raises(FormulaError, match=r'env=\{"deg": deg\}'):
        call()


CELL = """
lost = {deg: lambda: lm("RI ~ poly(Mg, deg)", GLASS) for deg in (4, 5)}
kept = [lambda deg=deg: lm("RI ~ poly(Mg, deg)", GLASS) for deg in (4, 5)]
running = [(lambda: lm("RI ~ poly(Mg, deg)", GLASS))() for deg in (4, 5)]
unrelated = [lambda: lm("RI ~ poly(Mg, deg)", GLASS) for other in (4, 5)]
"""


def test_a_finished_comprehension_still_hides_a_global(tmp_path):
    (path := tmp_path / "cell.py").write_text(CELL)
    made = {"lm": lm, "GLASS": GLASS, "deg": 2}
    for statement in ast.parse(CELL).body:  # A notebook runs them one by one, and keeps no code.
        exec(compile(ast.Module([statement], []), path, "exec"), made)
    with pytest.raises(FormulaError, match="deg=deg"):
        made["lost"][4]()
    fits = [*(fit() for fit in made["kept"]), *made["running"], made["unrelated"][0]()]
    assert [len(coef(fit)) for fit in fits] == [5, 6, 5, 6, 3]


def test_env_comes_before_the_callers_variables():
    assert (width(), width(env={"deg": 4})) == (2, 4)
    assert sparse_model_matrix("~ poly(Mg, k)", GLASS, env={"k": 3}).shape[1] == 4
    with pytest.raises(TypeError, match="env must be a dict"):
        width(env=3)


@pytest.mark.parametrize("left", ["residuals(fit)", "resid(fit)", "fit$residuals"])
def test_a_formula_can_ask_a_fit(left):
    fit = lm("RI ~ Al", GLASS)
    rows = GLASS.assign(r=residuals(fit), p=fitted(fit))
    expected = coef(lm("r ~ Mg + I(p^2)", rows)).to_numpy()
    for right in ("fitted(fit)", "fit$fitted.values", "predict(fit, GLASS)"):
        second = lm(f"{left} ~ Mg + I({right}^2)", GLASS)
        assert_allclose(coef(second), expected)
        with pytest.raises(ValueError, match="no column"):
            predict(second, GLASS)
    del fit
    assert_allclose(coef(update(second)), expected)
    assert np.isfinite(second.expected()).all()


def test_a_column_may_be_labelled_by_an_enum_of_text():
    label = enum.Enum("Column", {"size": "size"}, type=str).size
    frame = pd.DataFrame([[1, 3], [2, 5], [4, 9]], columns=pd.Index([label, "y"], dtype=object))
    assert coef(lm("y ~ .", frame)).tolist() == pytest.approx([1, 2])


def test_your_own_function_hides_rs_of_that_name(tmp_path):
    def log(x):
        return np.log10(x)

    fit, decimal = lm("RI ~ log(Na)", GLASS), lm("RI ~ log10(Na)", GLASS)
    save_fit(fit, tmp_path / "fit")
    loaded = load_fit(tmp_path / "fit", functions={"log": log})
    inner = (lambda: lm("RI ~ log(Na)", GLASS))()
    with makeCluster(1) as cl:
        (remote,) = parLapply(cl, [0], lambda _: lm("RI ~ log(Na)", GLASS))
    for each in (fit, update(fit, ". ~ ."), loaded, inner, remote):
        assert_allclose(coef(each), coef(decimal))
        assert_allclose(predict(each, GLASS[:3]), predict(decimal, GLASS[:3]))


def test_only_env_lets_an_imported_function_hide_rs():
    from statistics import mean  # noqa: F401  (the formula must not find it)

    log, scale = np.log10, 3  # noqa: F841
    x = model_matrix("~ log(Na) + I(scale(Na) + mean(Na)) - 1", GLASS).toarray()
    assert_allclose(x[:, 0], np.log(GLASS.Na))
    assert_allclose(x[:, 1], (GLASS.Na - GLASS.Na.mean()) / GLASS.Na.std() + GLASS.Na.mean())
    x = model_matrix("~ log(Na) - 1", GLASS, env={"log": log}).toarray()
    assert_allclose(x[:, 0], np.log10(GLASS.Na))


def test_a_column_that_is_newer_than_the_fit_is_explained():
    glass = GLASS.copy()
    fit = lm("RI ~ Na", glass)
    glass["newer"] = glass.Mg > 2
    for use in (
        lambda: update(fit, ". ~ . + newer"),
        lambda: add1(fit, "~ . + newer"),
        lambda: vcovCL(fit, cluster="~ newer"),
    ):
        with pytest.raises(FormulaError, match="keeps its data as it was"):
            use()


def test_a_function_defined_after_a_fit_does_not_change_it():
    space = {"lm": lm, "update": update, "add1": add1, "GLASS": GLASS}
    use = "update(fit).fitted(), fit.predict(GLASS), add1(fit, '~ . + Al').to_numpy()"
    exec("fit = lm('RI ~ log(Na)', GLASS, offset='log(Ca)')", space)
    before = eval(use, space)
    exec("def log(x): return x / 100", space)
    for now, then in zip(eval(use, space), before, strict=True):
        assert_allclose(now, then)


def test_a_loaded_fit_does_not_put_rs_function_for_yours(tmp_path):
    save_fit(lm("RI ~ Na", GLASS, offset="log(Ca)", env={"log": np.log10}), tmp_path / "fit")
    with pytest.raises(FormulaError, match="cannot see your function 'log'"):
        predict(load_fit(tmp_path / "fit"), GLASS)


def test_a_function_that_python_has_let_go_is_not_replaced_by_rs():
    def make(scale):
        def log(x):
            return x / 100

        return lambda formula: lm(formula, GLASS)

    with pytest.raises(FormulaError, match="Pass env="):
        make(2)("RI ~ log(Na)")
    assert_allclose(coef(make(2)("RI ~ scale(Na)"))[:1], GLASS.RI.mean())


class Hundredth:
    def __call__(self, x):
        return x / 100


@pytest.mark.parametrize(
    "log",
    [
        np.vectorize(lambda x: x / 100),
        partial(np.multiply, 0.01),
        Hundredth(),
        Hundredth().__call__,
    ],
)
def test_any_kind_of_callable_of_yours_hides_rs(log):
    def c(*values):
        raise AssertionError("This one is for use outside formulas.")

    x = model_matrix("~ log(Na) + base::log(Ca) + cut(Na, c(0, 13, 20))", GLASS).toarray()
    assert_allclose(x[:, 1:3], np.column_stack([GLASS.Na / 100, np.log(GLASS.Ca)]))
