"""Inputs on which the tree models once gave a wrong number in silence."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from rstyle import (
    cv_tree,
    data,
    gbm,
    importance,
    partialPlot,
    predict,
    prune,
    prune_misclass,
    randomForest,
    residuals,
    rpart,
    set_seed,
    summary,
    tree,
)
from tests.reference.tree_random import awkward

MODELS = [tree, rpart, randomForest, gbm]


def seeded(model, *arguments, **options):
    set_seed(1)
    return model(*arguments, **options)


@pytest.fixture
def rows():
    return awkward(np.random.default_rng(1), 200, 0)


@pytest.fixture
def answers(rows):
    return rows.assign(y=np.where(rows.y > 0.5, "yes", "no"))


def test_surrogates_on_mostly_zero_columns_with_many_classes():
    """The values are those of rpart 4.1.19."""
    fit = rpart("type ~ .", data("fgl"), parms={"split": "information"}, xval=0)
    surrogates = fit.splits.query("node == 6 and role == 'surrogate'").improve
    assert (surrogates.index[0], surrogates.iloc[0]) == ("K", pytest.approx(0.875))
    assert fit.variable_importance["Ba"] == pytest.approx(66.914, abs=1e-3)
    assert "Fe" not in fit.variable_importance


def test_loss_and_prior_go_by_label(answers):
    loss = pd.DataFrame([[0, 1], [9, 0]], ["no", "yes"], ["no", "yes"])
    for labels, y in [(["no", "yes"], answers.y), ([False, True], answers.y == "yes")]:
        table, frame = loss.set_axis(labels).set_axis(labels, axis=1), answers.assign(y=y)
        expected = rpart("y ~ .", frame, parms={"loss": loss.to_numpy()}, xval=0)
        found = rpart("y ~ .", frame, parms={"loss": table.iloc[::-1, ::-1]}, xval=0)
        pd.testing.assert_frame_equal(found.frame, expected.frame)
        grown = tree("y ~ .", frame)
        assert_array_equal(
            prune_misclass(grown, loss=table.iloc[::-1, ::-1]).dev,
            prune_misclass(grown, loss=loss.to_numpy()).dev,
        )
    misspelt = pd.Series([0.8, 0.2], ["Yes", "No"])
    for call in (
        lambda: rpart("y ~ .", answers, parms={"prior": misspelt}),
        lambda: rpart("y ~ .", answers, parms={"loss": loss.rename(index=str.title)}),
        lambda: randomForest("y ~ .", answers, classwt=misspelt),
        lambda: randomForest("y ~ .", answers, cutoff=misspelt),
        lambda: randomForest("y ~ .", answers, sampsize=misspelt * 50),
    ):
        with pytest.raises(ValueError, match=r"Yes.*not among"):
            call()


@pytest.mark.parametrize("scale", [1e-12, 1e9, 1e40])
def test_a_poisson_gbm_is_the_same_in_any_units(rows, scale):
    counts = rows.assign(y=np.random.default_rng(1).poisson(np.exp(rows.y - 1)))
    fits = [
        seeded(gbm, "y ~ .", counts.assign(y=counts.y * unit), distribution="poisson", n_trees=30)
        for unit in (1, scale)
    ]
    assert_allclose(fits[1].fitted() / scale, fits[0].fitted(), 1e-8)


def test_a_row_with_next_to_no_exposure_does_not_move_a_poisson_gbm(rows):
    counts = rows.assign(y=np.random.default_rng(1).poisson(np.exp(rows.y)), exposure=1.0)
    counts.loc[0, ["y", "exposure"]] = 0, 1e-15
    options = {"distribution": "poisson", "bag_fraction": 1, "n_minobsinnode": 1, "n_trees": 5}
    fits = [gbm("y ~ tied + offset(log(exposure))", d, **options) for d in (counts, counts[1:])]
    assert_allclose(fits[0].fitted()[1:], fits[1].fitted(), 0.05)


@pytest.mark.parametrize("model", MODELS)
def test_a_response_in_extreme_units_gives_the_same_fit_or_an_error(model, rows):
    plain = seeded(model, "y ~ .", rows).predict(rows)
    for scale in (2.0**300, 2.0**-300):
        assert_allclose(
            seeded(model, "I(y * scale) ~ .", rows, env={"scale": scale}).predict(rows) / scale,
            plain,
            1e-8,
        )
    for scale in (1e160, 1e-170):
        with pytest.raises(ValueError, match=r"(?i)response.*scale"):
            model("y ~ .", rows.assign(y=rows.y * scale))


@pytest.mark.parametrize("scale", [2.0**300, 2.0**-300])
def test_standard_errors_survive_extreme_units(rows, scale):
    both = rows, rows.assign(y=rows.y * scale)
    assert_allclose(*(seeded(rpart, "y ~ .", frame).cptable for frame in both), 1e-8)
    forests = (seeded(randomForest, "y ~ .", frame, ntree=20, importance=True) for frame in both)
    assert_allclose(*(importance(forest, type=1) for forest in forests), 1e-8)


@pytest.mark.parametrize("model", [tree, rpart])
@pytest.mark.parametrize("scale", [1e160, 1e-170])
def test_weights_in_extreme_units_are_refused(model, scale, rows):
    with pytest.raises(ValueError, match=r"weights.*scale"):
        model("y ~ .", rows, weights=np.full(200, scale))


def test_gbm_folds_with_no_weight_to_train_on(rows):
    outcomes = []
    for other in range(1, 9):
        weights = np.isin(np.arange(200), [0, other]) * 1.0
        try:
            fit = seeded(gbm, "y ~ .", rows, weights=weights, cv_folds=2, n_trees=3)
            outcomes.append(np.isfinite(fit.cv_error).all())
        except ValueError as error:
            outcomes.append("weights" if "weights are not 0" in str(error) else error)
    assert set(outcomes) == {True, "weights"}


@pytest.mark.parametrize("model", MODELS)
def test_changing_a_field_does_not_change_the_fit(model, answers):
    options = {gbm: {"cv_folds": 2}, randomForest: {"ntree": 30, "importance": True}}
    fit = seeded(model, "y ~ .", answers, **options.get(model, {}))

    def numbers():
        fields = [getattr(fit, name) for name in dir(fit) if not name.startswith("_")]
        fields += [*fit.parms.values(), prune(fit, 0).cptable] if model is rpart else []
        return [
            value for value in fields if isinstance(value, np.ndarray | pd.Series | pd.DataFrame)
        ]

    before = [value.copy() for value in numbers()]
    for value in numbers():
        if isinstance(value, pd.DataFrame):
            value[value.select_dtypes("number").columns] = -1
        else:
            value *= -1
    for old, new in zip(before, numbers(), strict=True):
        assert pd.DataFrame(old).equals(pd.DataFrame(new))


@pytest.mark.parametrize("model", MODELS)
def test_a_declared_level_that_the_rows_lack(model, rows):
    """R stops a tree at the split, and takes the level as missing in rpart and gbm."""
    frame = rows.assign(y=rows.y + 3 * rows.group.isin(["a", "d"]))
    fit, new = seeded(model, "y ~ .", frame[frame.group != "c"]), frame[frame.group == "c"]
    assert np.isfinite(predict(fit, new)).all()
    if model is not randomForest:
        missing = new.assign(group=new.group.where(new.group != "c"))
        assert_array_equal(predict(fit, new), predict(fit, missing))
    if model is tree:
        assert np.isfinite(cv_tree(fit).dev).all()


@pytest.fixture
def days():
    day = pd.date_range("2024-01-01", periods=120, freq="2D", unit="s")
    return pd.DataFrame({"day": day, "y": (day > "2024-03-02") + np.sin(np.arange(120)) / 50})


def test_splits_on_dates_show_dates(days):
    assert "day < 2024-03-02 " in repr(tree("y ~ day", days))
    assert "< 2024-03-02 to the left" in repr(summary(rpart("y ~ day", days)))


def test_partial_plots_show_dates(days):
    forest, boosted = randomForest("y ~ day", days, ntree=10), gbm("y ~ day", days)
    for grid in (
        partialPlot(forest, days, "day", plot=False).x,
        boosted.plot(return_grid=True).day,
    ):
        assert (grid.min(), grid.max()) == (days.day.min(), days.day.max())
    for ax in (partialPlot(forest, days, "day"), boosted.plot()):
        assert ax.lines[0].get_xydata()[0, 0] == ax.convert_xunits(days.day.min())
        ax.figure.canvas.draw()
        assert "2024" in ax.get_xticklabels()[0].get_text()


def test_partial_plots_name_their_class_and_scale(answers):
    forest, boosted = randomForest("y ~ .", answers, ntree=10), gbm("y ~ .", answers)
    label = partialPlot(forest, answers, "smooth").get_ylabel()
    assert label == "Centred log share of votes for no"
    assert boosted.plot().get_ylabel() == "Log odds of yes"
    assert boosted.plot(type="response").get_ylabel() == "Probability of yes"


@pytest.mark.parametrize(("model", "chance"), [(tree, 11 / 17), (rpart, 1 / 8)])
def test_residuals_of_classes_are_rs(model, chance):
    """In R, the first row's leaf gives its class this `chance`."""
    fit = model("type ~ .", data("fgl"))
    assert residuals(fit, type="pearson")[0] == pytest.approx((1 - chance) / chance)
    assert residuals(fit, type="deviance")[0] == pytest.approx(-2 * np.log(chance))


@pytest.mark.parametrize(
    "call",
    [
        lambda rows, given: rpart("y ~ smooth", rows, xval=given),
        lambda rows, given: cv_tree(tree("y ~ smooth", rows), given),
        lambda rows, given: randomForest("y ~ smooth", rows, xtest=rows, ytest=given, ntree=2),
    ],
    ids=["xval", "rand", "ytest"],
)
def test_folds_and_test_responses_in_another_order_are_refused(rows, call):
    given, rows = pd.Series(np.arange(len(rows)) % 3 + 1), rows.sort_values("smooth")
    call(rows, given.loc[rows.index])
    with pytest.raises(ValueError, match="same row labels in different orders"):
        call(rows, given)
