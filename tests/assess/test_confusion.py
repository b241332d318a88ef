import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from rstyle import confusionMatrix, data, factor, knn_cv, levels

CARET_NAMES = {
    "sensitivity": "Sensitivity",
    "specificity": "Specificity",
    "ppv": "Pos Pred Value",
    "npv": "Neg Pred Value",
    "f1": "F1",
    "prevalence": "Prevalence",
    "balanced_accuracy": "Balanced Accuracy",
}


def assert_matches_caret(result, expected):
    assert_array_equal(result.table, expected["table"])
    assert result.overall.index.tolist() == list(expected["overall"])
    overall = np.array(list(expected["overall"].values()), dtype=float)
    assert_allclose(result.overall, overall, rtol=1e-10, atol=1e-300)
    for ours, theirs in CARET_NAMES.items():
        values = np.array(expected["byClass"][theirs], dtype=float)
        # caret's F1 is missing without a true positive, where 2 TP / (2 TP + FP + FN) is 0.
        values = np.nan_to_num(values) if ours == "f1" else values
        assert_allclose(getattr(result, ours), values, rtol=1e-10)


def from_counts(table):
    predicted, truth = np.indices(np.shape(table)).reshape(2, -1).repeat(np.ravel(table), axis=1)
    return predicted, truth


def test_the_lectures_figures(lecture):
    result = confusionMatrix(*lecture, cutoff=1 / 5)
    lines = {line.split()[0]: line for line in repr(result).splitlines() if line}
    assert "0.6704289" in lines["false_discovery_rate"]
    assert "false positive rate" in lines["false_discovery_rate"]
    assert "0.07017544" in lines["false_omission_rate"]
    assert "0.9733333" in lines["sensitivity"]
    assert "0.1514286" in lines["specificity"]
    assert lines["Positive"].startswith("Positive class: 1")
    assert (result.fpr, result.fnr) == pytest.approx((1 - 0.1514286, 1 - 0.9733333), abs=1e-7)


def test_two_classes_match_caret(recorded):
    p, y = np.array(recorded["p"]), recorded["y"]
    assert_matches_caret(confusionMatrix(p, y, cutoff=0.3), recorded["positive_1"])
    assert_matches_caret(confusionMatrix(p > 0.3, y, positive=1), recorded["positive_1"])
    assert_matches_caret(confusionMatrix(p > 0.3, y, positive="0"), recorded["positive_0"])


def test_empty_cells_match_caret(reference):
    for expected in reference["edges"]:
        assert_matches_caret(confusionMatrix(*from_counts(expected["table"]), positive=1), expected)


def test_several_classes_match_caret(reference):
    glass, truth = reference["glass"], data("fgl").type
    table = pd.DataFrame(glass["posterior"], columns=levels(truth))
    for predicted in (table, table.iloc[:, ::-1], table.to_numpy(), table.idxmax(axis=1)):
        assert_matches_caret(confusionMatrix(predicted, truth), glass)
    assert_matches_caret(
        confusionMatrix(*from_counts(reference["three"]["table"])), reference["three"]
    )
    head = confusionMatrix(table, truth, positive="Head")
    assert head.sensitivity == pytest.approx(glass["byClass"]["Sensitivity"][-1])


def test_one_class_against_the_rest_at_a_cutoff():
    fgl = data("fgl")
    votes = knn_cv(fgl[["Mg", "Al"]], fgl.type, k=7)
    result = confusionMatrix(votes, fgl.type, positive="Head", cutoff=0.3)
    assert result.table.columns.tolist() == ["not Head", "Head"]
    assert_array_equal(result.table, pd.crosstab(votes.probs.Head > 0.3, fgl.type == "Head"))


def test_two_class_labels_need_the_positive_class():
    with pytest.raises(ValueError, match=r"positive='yes'.*positive='no'"):
        confusionMatrix(["no", "yes"], ["no", "no"])


def test_labels_are_matched_by_name_not_by_code():
    predicted = factor(["a", "b", "b"], levels=["b", "a"])
    assert confusionMatrix(predicted, ["a", "b", "b"], positive="b").accuracy == 1


def test_true_means_the_positive_class():
    result = confusionMatrix([True, False, False], ["no", "yes", "no"], positive="no")
    assert (result.sensitivity, result.specificity) == (0.5, 1)


def test_a_test_set_may_lack_a_class():
    result = confusionMatrix(factor(["a", "b", "c"]), ["a", "b", "b"])
    assert result.table.shape == (3, 3)
    assert np.isnan(result.sensitivity["c"])


@pytest.mark.parametrize(
    ("predicted", "truth", "options", "message"),
    [
        ([0.2, 0.7], [0, 1], {}, "cutoff="),
        ([0, 1], [0.2, 0.7], {"cutoff": 0.5}, "swapped"),
        ([0, 1], [1, 2], {"positive": 1}, "same levels"),
        ([True, False], ["a", "b"], {}, "which class True means"),
        (["a", "b"], ["a", "b"], {"positive": "B"}, "Did you mean 'b'"),
        ([0.2, 0.7], [0, 1], {"cutoff": 20}, "at most 1"),
        (["a", None], ["a", "b"], {"positive": "a"}, "predicted has missing"),
    ],
)
def test_refusals(predicted, truth, options, message):
    with pytest.raises(ValueError, match=message):
        confusionMatrix(predicted, truth, **options)
