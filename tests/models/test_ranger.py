"""ranger against R's, within sampling error, and against its own definitions."""

import re

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from rstyle import predict, ranger, runif, set_seed
from tests.reference.tree_data import arguments, load_data, reference, words

R = reference("ranger")
SEEDS = 20


@pytest.mark.parametrize("name", R["fits"])
def test_errors_importances_and_predictions_agree_with_r_over_20_seeds(name):
    case = R["fits"][name]
    frame = load_data(case["data"]).dropna()
    options = arguments(case, frame)
    options["case_weights"] = options.pop("weights", None)
    fits = [ranger(case["formula"], frame, num_trees=60, seed=s, **options) for s in range(SEEDS)]
    measures = {
        "error": lambda fit: [fit.prediction_error],
        "r_squared": lambda fit: [fit.r_squared],
        "importance": lambda fit: fit.variable_importance,
        "local": lambda fit: fit.variable_importance_local.mean(),
        "predicted": lambda fit: np.reshape(predict(fit, frame[:5]).predictions, (5, -1))[:, 0],
    }
    for measure, expected in case["measures"].items():
        ours = np.array([measures[measure](fit) for fit in fits])
        error = np.sqrt((ours.var(axis=0, ddof=1) + np.square(expected["sd"])) / SEEDS)
        scores = (ours.mean(axis=0) - expected["mean"]) / np.maximum(error, 1e-12)
        assert np.abs(scores).max() < 4, (measure, scores.round(1))


@pytest.mark.parametrize("case", R["printed"])
def test_the_printouts_are_rs(case):
    def fixed(text):
        lines = [line for line in words(text) if not line.startswith(" ranger(")]
        return [re.sub(r"\d+\.\d+", "#", line) for line in lines]

    frame = load_data(case["data"])
    fit = ranger(case["formula"], frame, num_trees=20, **arguments(case, frame))
    assert fixed(repr(fit)) == fixed(case["fit"])
    assert fixed(repr(predict(fit, data=frame))) == fixed(case["prediction"])


@pytest.mark.parametrize("probability", [False, True])
def test_predictions_are_the_trees_recounted(probability):
    glass = load_data("glass")
    fit = ranger("type ~ .", glass, num_trees=40, probability=probability, keep_inbag=True, seed=1)
    each = predict(fit, glass, predict_all=True).predictions
    if not probability:
        each = each[:, None, :] == glass.type.cat.categories.to_numpy(object)[:, None]
    assert_allclose(predict(fit, glass, type="prob"), each.mean(axis=2))
    assert_allclose(predict(fit, glass, num_trees=7, type="prob"), each[:, :, :7].mean(axis=2))
    unseen = (fit.inbag_counts.T == 0)[:, None]
    shares = (each * unseen).sum(axis=2) / unseen.sum(axis=2)
    assert_allclose(predict(fit, type="prob"), shares)
    if probability:
        assert_allclose(fit.predictions, shares)
        assert_allclose(
            fit.prediction_error, np.mean((1 - shares[range(214), glass.type.cat.codes]) ** 2)
        )
    else:
        assert_array_equal(fit.predictions.codes, shares.argmax(axis=1))
        assert_allclose(fit.prediction_error, np.mean(fit.predictions != glass.type))
        assert_allclose(fit.prediction_error, 1 - np.trace(fit.confusion_matrix) / 214)


def test_rows_in_one_terminal_node_get_one_prediction():
    seats = load_data("carseats")
    fit = ranger(dependent_variable_name="Sales", data=seats, num_trees=1, max_depth=2, seed=1)
    nodes = predict(fit, seats, type="terminalNodes").predictions[:, 0]
    assert (
        len(set(nodes)) == len(set(zip(nodes, predict(fit, seats).predictions, strict=True))) == 4
    )


def test_a_seed_of_its_own_leaves_the_stream_alone_on_any_number_of_threads():
    seats = load_data("carseats")
    set_seed(1)
    expected = runif(1)
    set_seed(1)
    one, two = (ranger("Sales ~ .", seats, num_trees=99, seed=3, num_threads=k) for k in (1, 2))
    assert_array_equal(one.predictions, two.predictions)
    assert runif(1) == expected


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"splitrule": "extratrees"}, "splitrule"),
        ({"importance": "impurity_corrected"}, "importance"),
        ({"sample_fraction": [0.5, 0.5]}, "one number"),
        ({"sample_fraction": 0.001}, "no rows"),
        ({"local_importance": True}, "permutation"),
        ({"probability": True}, "fractions"),
        ({"mtry": lambda p: p + 1}, "only 10 predictors"),
    ],
)
def test_bad_arguments_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        ranger("Sales ~ .", load_data("carseats"), **options)
