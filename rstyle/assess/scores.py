"""One number for how good predictions are, and softmax to make probabilities of scores."""

from typing import Any

import numpy as np
import pandas as pd

from rstyle.assess import inputs
from rstyle.base.arguments import checked, choice, number
from rstyle.base.named_matrix import NamedMatrix
from rstyle.base.vectors import as_vector, to_pandas

FAMILIES = ("gaussian", "binomial", "poisson", "multinomial", "quasibinomial", "quasipoisson")


def squared_errors(table: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """Each row's Brier score. Two classes count once, as is usual, and more are summed."""
    errors = table.copy()
    errors[np.arange(len(codes)), codes] -= 1
    return np.einsum("ij,ij->i", errors, errors) / (2 if table.shape[1] == 2 else 1)


def mean_surprise(chances: np.ndarray, floor: float = 0.0) -> float:
    """The mean of −log of the probabilities that were given to what happened."""
    with np.errstate(divide="ignore"):
        return float(0.0 - np.log(np.maximum(chances, floor)).mean())


@checked
def brier(p: Any, y: Any, positive: Any = None) -> float:
    """The Brier score: the mean of (p − y)², summed over the classes if there are more than two.

    Args:
        p: Probabilities of the positive class, or a table with a column per class.
        y: The true classes.
        positive: The class to score against the rest. For a vector, by default the second level.

    Example:
        >>> from rstyle import *
        >>> brier([0.5, 1.0], [0, 1])
        0.125
    """
    table, truth = inputs.read_probability_table(p, y, positive)
    in_play = truth.set_categories(inputs.classes_in_play(table, truth))
    columns = truth.categories.get_indexer(in_play.categories)
    return float(squared_errors(table.to_numpy()[:, columns], in_play.codes).mean())


@checked
def log_loss(p: Any, y: Any, positive: Any = None, eps: float = 0.0) -> float:
    """The mean of −log(probability of the true class): half of the deviance per row.

    Args:
        p: Probabilities of the positive class, or a table with a column per class.
        y: The true classes.
        positive: The class to score against the rest. For a vector, by default the second level.
        eps: Count smaller probabilities as this. Without it, one sure mistake gives infinity.

    Example:
        >>> from rstyle import *
        >>> round(log_loss([0.5, 0.5], [0, 1]), 4)
        0.6931
    """
    chances = inputs.of_true_class(*inputs.read_probability_table(p, y, positive))
    return mean_surprise(chances, number("eps", eps, 0, 0.5))


@checked
def R2(y: Any, pred: Any, family: Any = "gaussian") -> float:
    """1 − deviance / null deviance, where the null predicts the mean of this `y`.

    On new rows this is the out-of-sample R², and it can be negative.

    Args:
        y: The true values. They come first, as in the course.
        pred: Predictions on the scale of the response (`type="response"`).
        family: "gaussian", "binomial", "poisson" or "multinomial", or one of glm's families.

    Example:
        >>> from rstyle import *
        >>> R2([1, 2, 3], [1, 2, 4])
        0.5
    """
    family = family() if callable(family) else family
    family = choice("family", getattr(family, "family", family), FAMILIES).removeprefix("quasi")
    if family in ("binomial", "multinomial"):
        table, truth = inputs.read_probability_table(pred, y, names=("pred", "y"))
        shares = np.bincount(truth.codes) / len(truth)
        fitted = mean_surprise(inputs.of_true_class(table, truth))
        null = mean_surprise(shares[truth.codes])
    else:
        fitted, null = _numeric_deviances(y, pred, family)
    if null <= 0:
        raise ValueError("y is constant, so there is no deviance to explain.")
    return 1 - fitted / null


def _numeric_deviances(y: Any, pred: Any, family: str) -> tuple[float, float]:
    from scipy.special import kl_div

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
    if actual.min() == actual.max():
        return 0.0, 0.0
    if family == "gaussian":
        return float(np.mean((actual - predicted) ** 2)), float(actual.var())
    if actual.min() < 0:
        raise ValueError("y has negative values, but the poisson family needs counts.")
    if predicted.min() < 0:
        raise ValueError('pred has negative values. For a link, ask predict() for type="response".')
    return float(kl_div(actual, predicted).mean()), float(kl_div(actual, actual.mean()).mean())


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
    x = x.to_frame() if isinstance(x, NamedMatrix) else to_pandas(x)
    values = np.asarray(x, dtype=float)
    if values.ndim not in (1, 2) or values.shape[-1] < 2:
        raise ValueError("x must have a score for each of two or more classes, in its columns.")
    top = values.max(axis=-1, keepdims=True)
    if np.isinf(top).any():
        raise ValueError("x has a score of +inf, or a row in which every score is -inf.")
    shares = np.exp(values - top)
    shares /= shares.sum(axis=-1, keepdims=True)
    if isinstance(x, pd.DataFrame):
        return pd.DataFrame(shares, x.index, x.columns)
    return pd.Series(shares, x.index, name=x.name) if isinstance(x, pd.Series) else shares
