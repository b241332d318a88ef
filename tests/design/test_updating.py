import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from rstyle.design.training import prepare
from rstyle.design.updating import updated
from tests.recorded import answers

ROWS = pd.DataFrame(np.random.default_rng(0).uniform(1, 2, (9, 6)), columns=[*"ysnab", "a b"])
ROWS["f"] = pd.Categorical(list("uvw") * 3, list("wuv"))


def blueprint(*given, **options):
    return prepare(*given, takes_offset=True, needs_x=False, needs_y=False, **options).blueprint


def test_formulas_change_as_in_r():
    for old, change, expected in answers("inputs")["updates"]:
        assert updated(blueprint(old, data=ROWS).full_formula, change) == expected, (old, change)


def test_changes_that_r_ignores_in_silence_are_made():
    assert updated("y ~ a + offset(n)", ". ~ . - offset(n)") == "y ~ a"
    assert updated("y ~ 1", ". ~ . * z") == "y ~ z"


def test_a_formula_without_a_response():
    assert updated("~ a", ". ~ . + b") == "~ a + b"
    with pytest.raises(ValueError, match="no response"):
        updated("~ a", "log(.) ~ .")


def test_a_dot_is_written_out():
    assert blueprint("y ~ . - s - n", data=ROWS).full_formula == "y ~ a + b + `a b` + f"


def test_the_response_is_read_from_new_data_as_it_was_fitted():
    new = ROWS[:2].assign(f=["v", "z"], k=[2, 7], ok=[1, 0])
    rows = ROWS.assign(k=np.arange(9) % 3, ok=ROWS.y > 1.5)

    def read(left):
        return blueprint(f"{left} ~ a", data=rows).response_in(new, left)

    assert_allclose(read("log(y)"), np.log(new.y))
    assert_allclose(read("scale(y)"), (new.y - ROWS.y.mean()) / ROWS.y.std())
    assert list(read("y > median(y)")) == list(new.y > ROWS.y.median())
    assert_array_equal(read("cbind(s, n)").values, new[["s", "n"]])
    assert read("ok").dtype == "boolean" and list(read("ok")) == [True, False]
    assert list(read("f")) == ["v", "z"] and list(read("f").categories) == list("wuvz")
    assert list(read("factor(k)")) == [2, 7] and list(read("factor(k)").categories) == [0, 1, 2, 7]
    with pytest.raises(ValueError, match="no column 'y'"):
        blueprint("y ~ a", data=ROWS).response_in(new[["a"]], "y")
    with pytest.raises(TypeError, match="must be numbers"):
        blueprint("y ~ a", data=ROWS).response_in(new.assign(y="high"), "y")


def test_the_response_of_a_fit_to_x_and_y_is_found_by_name():
    assert_array_equal(blueprint(ROWS[["a"]], ROWS.s).response_in(ROWS, "s"), ROWS.s)
    both = blueprint(ROWS[["a"]], ROWS[["n", "s"]]).response_in(ROWS, "y")
    assert_array_equal(both.values, ROWS[["n", "s"]])
    with pytest.raises(TypeError, match="truth="):
        blueprint(ROWS[["y"]], ROWS.s.to_numpy()).response_in(ROWS, "y")
