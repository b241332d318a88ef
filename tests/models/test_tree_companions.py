"""getTree against the forest's own predictions, and gbm_more against R's."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from rstyle import gbm, gbm_more, gbm_perf, getTree, predict, randomForest, runif, set_seed, update
from tests.reference.tree_data import arguments, load_data, new_rows, numbers, reference

MORE = reference("gbm_more")


def walk(table, row, frame):
    """A row's prediction, by the rules in R's help for getTree."""
    node = table[1]
    while node["status"] != -1:
        column, point = frame[node["split var"]], node["split point"]
        value = row[node["split var"]]
        if column.dtype == "category":
            code = column.cat.categories.get_loc(value)
            is_left = code + 1 <= point if column.cat.ordered else int(point) >> code & 1
        else:
            is_left = value <= point
        node = table[node["left daughter" if is_left else "right daughter"]]
    return node["prediction"]


@pytest.mark.parametrize("response", ["Sales", "Education"])
def test_walking_the_table_gives_the_trees_predictions(response):
    frame = load_data("levels")
    set_seed(1)
    fit = randomForest(f"{response} ~ .", frame, ntree=3)
    each = predict(fit, frame, predict_all=True).individual
    for k in (1, 3):
        table = getTree(fit, k, labelVar=True).to_dict("index")
        assert [walk(table, row, frame) for row in frame.to_dict("records")] == list(each[:, k - 1])


def test_the_table_is_numbered_as_in_r():
    glass = load_data("glass")
    set_seed(1)
    fit = randomForest("type ~ .", glass, ntree=2, maxnodes=4)
    table, named = getTree(fit, 2), getTree(fit, 2, labelVar=True)
    assert table["left daughter"].tolist() == [2, 4, 6, 0, 0, 0, 0]
    assert table["right daughter"].tolist() == [3, 5, 7, 0, 0, 0, 0]
    assert table.status.tolist() == [1, 1, 1, -1, -1, -1, -1]
    assert list(glass.columns[table["split var"][:3]]) == list(named["split var"][:3])
    assert list(glass.type.cat.categories[table.prediction[3:] - 1]) == list(named.prediction[3:])
    assert not table.prediction[:3].any() and not table["split var"][3:].any()
    with pytest.raises(ValueError, match="k"):
        getTree(fit, 0)


@pytest.mark.parametrize("name", MORE)
def test_gbm_more_is_rs(name):
    case = MORE[name]
    frame = load_data(case["data"])
    frame = frame[frame.iloc[:, 0].notna()]
    set_seed(1)
    first = gbm(case["formula"], data=frame, n_trees=10, **arguments(case, frame))
    set_seed(2)
    fit = gbm_more(first, 15)
    assert_allclose(runif(1), case["next_uniform"])
    assert (first.n_trees, len(first.train_error), fit.n_trees) == (10, 10, 25)
    assert_allclose(fit.fit[:20], case["fit"])
    for curve in ("train_error", "valid_error", "oobag_improve"):
        assert_allclose(getattr(fit, curve), numbers(case[curve]), atol=1e-10)
    assert_allclose(fit.summary(plotit=False, order=False).rel_inf, case["influence"])
    assert_allclose(predict(fit, new_rows(frame), n_trees=25)[:20], case["link"])
    if first.cv_folds:
        assert gbm_perf(fit, method="cv") == gbm_perf(first, method="cv")


@pytest.mark.parametrize(
    ("data", "formula", "options"),
    [
        ("glass", "type ~ .", {"subset": range(10, 214)}),
        ("high_holes", "High ~ .", {"distribution": "adaboost", "na_action": "omit"}),
        ("air", "Ozone ~ Wind + offset(log(Temp))", {"distribution": "poisson"}),
        ("credit", "Default == 1 ~ duration + history", {"offset": np.linspace(0, 1, 1000)}),
    ],
)
def test_gbm_more_goes_on_where_the_fit_stopped(data, formula, options):
    set_seed(1)
    longer = gbm_more(gbm(formula, data=load_data(data), n_trees=5, **options), 7)
    set_seed(1)
    whole = update(longer)
    assert whole.n_trees == 12
    assert_allclose(longer.train_error, whole.train_error)
    assert_allclose(predict(longer), predict(whole))
    assert_array_equal(longer.initF, whole.initF)
