"""tune scores a model by its own choice of class, and by its own deviance."""

import numpy as np
import pytest

from rstyle import data, glm, predict, rpart, tune

credit = data("credit")[:300].assign(z=lambda d: d.Default.astype("category"))
FOLDS = np.arange(300) % 2
train, test = credit[FOLDS == 1], credit[FOLDS == 0]


def test_a_trees_losses_choose_the_classes_that_are_scored():
    how = {"parms": {"loss": [[0, 1], [20, 0]]}, "xval": 0}
    classes = predict(rpart("z ~ age", train, **how), test, type="class")
    tuned = tune(rpart, "z ~ age", credit, foldid=FOLDS, **how)
    assert tuned.scores.iloc[0, 0] == pytest.approx(np.mean(np.asarray(classes) != test.Default))


def test_counts_are_scored_by_the_poisson_deviance():
    mean = predict(glm("duration ~ age", "poisson", train), test, type="response")
    expected = 2 * np.mean(test.duration * np.log(test.duration / mean) - (test.duration - mean))
    tuned = tune(glm, "duration ~ age", credit, family="poisson", foldid=FOLDS, measure="deviance")
    assert tuned.scores.iloc[0, 0] == pytest.approx(expected)
