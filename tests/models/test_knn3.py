"""knn3 beside caret's, and the arguments that the knn functions share with other models."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from rstyle import data, knn, knn3, knn_curve, knn_cv, predict, runif, set_seed

REFERENCE = json.loads((Path(__file__).parents[1] / "reference" / "knn3.json").read_text())
GLASS = data("fgl")
GLASS["rich"] = pd.cut(GLASS.Ca, [0, 8.3, 9, 20], labels=["low", "mid", "high"], ordered=False)
GLASS["type"] = GLASS.type.cat.set_categories([*GLASS.type.cat.categories, "none"])
TEST = GLASS.iloc[::5]
TRAIN = GLASS.drop(TEST.index)


@pytest.mark.parametrize(
    "case", REFERENCE["cases"], ids=lambda case: "{formula}-{k}".format(**case)
)
def test_shares_classes_and_draws_equal_carets(case):
    given = (case["formula"], TRAIN) if case["formula"] else (TRAIN.iloc[:, :9], TRAIN.type)
    fit = knn3(*given, case["k"])
    set_seed(case["k"])
    shares = predict(fit, TEST)
    np.testing.assert_allclose(shares[case["columns"]], case["prob"], atol=1e-9)
    assert (shares["none"] == 0).all()
    assert list(predict(fit, TEST, type="class")) == case["class"]
    assert runif(1)[0] == pytest.approx(case["next_uniform"], abs=1e-9)


def test_the_printout_is_carets():
    lines = [line.rstrip() for line in repr(knn3("type ~ .", TRAIN)).splitlines()]
    assert lines == [line.rstrip() for line in REFERENCE["printout"][:-1]]


def test_the_fit_keeps_its_own_rows_and_can_be_updated():
    x = np.array(TRAIN.iloc[:, :9], order="C")
    fit, expected = knn3(x, TRAIN.type, k=3), knn(x, x[:20], TRAIN.type, k=3).probs
    new = x[:20].copy()
    x[:] = 0
    np.testing.assert_array_equal(fit.expected(new), expected)
    assert list(predict(fit.update(k=1), new, type="class")) == list(TRAIN.type[:20])


def test_incomplete_rows_are_missing_and_exclude_pads():
    holed = TRAIN.assign(Mg=TRAIN.Mg.mask(TRAIN.index == 2))
    fit = knn3(formula="type ~ Mg + Al", data=holed, na_action="exclude")
    for shares in predict(fit), predict(fit, holed):
        assert list(shares.index[shares.isna().any(axis=1)]) == [2]
    assert list(holed.index[predict(fit, type="class").isna()]) == [2]


@pytest.mark.parametrize("function", [knn, knn_cv, knn_curve])
def test_the_other_functions_take_the_common_arguments(function):
    def run(**arguments):
        set_seed(1)
        return repr(function(**arguments, **({"test": TEST} if function is knn else {})))

    given = run(formula="type ~ Mg + I(times * Al)", data=TRAIN, env={"times": 3})
    assert given == run(train="type ~ Mg + I(3 * Al)", data=TRAIN)
