"""tune takes every model, and scores it as fitting each fold by hand would."""

import numpy as np
import pytest

import rstyle
from rstyle import tune

FOLDS = np.arange(100) % 2


def arguments(model):
    """The model's function, and its first option as a range. A path is tuned at one λ."""
    options = model.options | ({"lambda_": 0.03} if model.function == "glmnet" else {})
    ranges = {name: [options.pop(name)] for name in list(options)[:1]}
    return getattr(rstyle, model.function), {"ranges": ranges, "foldid": FOLDS, **options}


def test_both_forms_give_the_scores_of_fits_made_by_hand(model, rows):
    function, how = arguments(model)
    how["measure"] = "brier" if model.is_classifier else "mse"
    rstyle.set_seed(1)
    tuned = tune(function, f"{model.response} ~ a + b", data=rows, **how)
    rstyle.set_seed(1)
    from_matrix = tune(function, rows[["a", "b"]], rows[model.response], **how)
    np.testing.assert_allclose(from_matrix.scores, tuned.scores)
    assert tuned.best_parameters == {name: values[0] for name, values in how["ranges"].items()}
    assert tuned.best_model.nobs == 100
    assert len(tuned.best_model.expected(rows[:3])) == 3
    assert model.function in repr(tuned)

    train, test = rows[FOLDS == 1], rows[FOLDS == 0]
    predicted, y = model.predict(model.formula(train, "a + b"), test), test[model.response]
    if model.is_classifier:
        y = np.eye(len(y.unique()))[rstyle.factor(y).codes][:, -predicted.shape[1] :]
    by_hand = np.square(np.reshape(np.asarray(y), predicted.shape) - predicted).sum(axis=1).mean()
    # A random model gets another seed in a fold.
    assert tuned.scores.iloc[0, 0] == pytest.approx(by_hand, rel=0.4 if model.random else 1e-4)
