"""One number for how good predictions are, and softmax to make probabilities of scores."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from rstyle.assess import inputs
from rstyle.assess.rows import usable_rows
from rstyle.base.arguments import checked, choice, number
from rstyle.base.matrices.named import as_pandas
from rstyle.base.vectors import as_vector, labelled_like
from rstyle.resample.measures import MEASURES, Truth
from rstyle.stats.families import FAMILIES, as_family


@checked
def brier(p: Any, y: Any, positive: Any = None, *, na_rm: bool = False) -> float:
    """The Brier score: the mean of (p − y)², summed over the classes if there are more than two.

    Args:
        p: Probabilities of the positive class, or a table with a column per class.
        y: The true classes.
        positive: The class to score against the rest. For a vector, by default the second level.
        na_rm: Leave out the rows that have a missing value. Otherwise they are an error.

    Example:
        >>> from rstyle import *
        >>> brier([0.5, 1.0], [0, 1])
        0.125
    """
    (p, y), _ = usable_rows({"p": p, "y": y}, na_rm)
    table, truth = inputs.read_probability_table(p, y, positive)
    in_play = truth.set_categories(inputs.classes_in_play(table, truth))
    columns = truth.categories.get_indexer(in_play.categories)
    return MEASURES["brier"](Truth.of_classes(in_play), table.to_numpy()[:, columns])


@checked
def log_loss(
    p: Any, y: Any, positive: Any = None, eps: float = 0.0, *, na_rm: bool = False
) -> float:
    """The mean of −log(probability of the true class): half of the deviance per row.

    Args:
        p: Probabilities of the positive class, or a table with a column per class.
        y: The true classes.
        positive: The class to score against the rest. For a vector, by default the second level.
        eps: Count smaller probabilities as this. Without it, one sure mistake gives infinity.
        na_rm: Leave out the rows that have a missing value. Otherwise they are an error.

    Example:
        >>> from rstyle import *
        >>> round(log_loss([0.5, 0.5], [0, 1]), 4)
        0.6931
    """
    (p, y), _ = usable_rows({"p": p, "y": y}, na_rm)
    table, classes = inputs.read_probability_table(p, y, positive)
    truth = Truth.of_classes(classes, least_probability=number("eps", eps, 0, 0.5))
    return MEASURES["deviance"](truth, table.to_numpy()) / 2


@checked
def R2(y: Any, pred: Any, family: Any = "gaussian", *, na_rm: bool = False) -> float:
    """1 − deviance / null deviance, where the null predicts the mean of this `y`.

    On new rows this is the out-of-sample R², and it can be negative.

    Args:
        y: The true values. They come first.
        pred: Predictions on the scale of the response (`type="response"`).
        family: "gaussian", "binomial", "poisson" or "multinomial", or one of glm's families.
        na_rm: Leave out the rows that have a missing value. Otherwise they are an error.

    Example:
        >>> from rstyle import *
        >>> R2([1, 2, 3], [1, 2, 4])
        0.5
    """
    (y, pred), _ = usable_rows({"y": y, "pred": pred}, na_rm)
    if isinstance(family, str):
        family = choice("family", family, [*FAMILIES, "multinomial"])
    family = "binomial" if family == "multinomial" else as_family(family).distribution
    if family == "binomial":  # Read as a table of any number of classes.
        table, classes = inputs.read_probability_table(pred, y, names=("pred", "y"))
        truth, predicted = Truth.of_classes(classes), table.to_numpy()
    else:
        truth, predicted = _read_numbers(y, pred, family)
    if np.isnan(explained := MEASURES["R2"](truth, predicted)):
        raise ValueError("y is constant, so there is no deviance to explain.")
    return explained


def _read_numbers(y: Any, pred: Any, family: str) -> tuple[Truth, np.ndarray]:
    advice = 'If y is classes, pass family="binomial" or "multinomial".'
    if isinstance(y := as_vector("y", y), pd.Categorical):
        raise TypeError(f"y is text or a factor, but the {family} family needs numbers. {advice}")
    actual, predicted = (
        inputs.read_scores(name, value, advice).to_numpy()
        for name, value in [("y", y), ("pred", pred)]
    )
    if predicted.ndim != 1:
        raise ValueError(f"pred must be a vector for the {family} family. {advice}")
    inputs.require_same_rows(("y", "pred"), actual, predicted)
    if family == "poisson" and actual.min() < 0:
        raise ValueError("y has negative values, but the poisson family needs counts.")
    if family == "poisson" and predicted.min() < 0:
        raise ValueError('pred has negative values. For a link, ask predict() for type="response".')
    return Truth(family, actual), predicted


@checked
def softmax(x: Any) -> Any:
    """Probabilities in proportion to exp(x), without overflow. Names are kept.

    Args:
        x: A score per class, or a table with a row per case and a column per class.

    Example:
        >>> from rstyle import *
        >>> softmax([1000, 1000])
        array([0.5, 0.5])
    """
    x = as_pandas(x)
    values = np.asarray(x, dtype=float)
    if values.ndim not in (1, 2) or values.shape[-1] < 2:
        raise ValueError("x must have a score for each of two or more classes, in its columns.")
    if np.isinf(values.max(axis=-1)).any():
        raise ValueError("x has a score of +inf, or a row in which every score is -inf.")
    return labelled_like(x, special.softmax(values, axis=-1))
