"""Predictions and the truth from any fit: ours by the protocol, or one of scikit-learn's."""

from typing import Any

import pandas as pd

from rstyle.base.errors import listing, suggestion

NOT_A_CLASSIFIER = (
    'The fit is not a classifier. Fit it to a factor, or with family="binomial" or "multinomial".'
)


def is_fit(value: Any) -> bool:
    return callable(getattr(type(value), "predict", None))


def expected(fit: Any, newdata: Any) -> Any:
    """Each row's mean response, or a frame of class probabilities."""
    if hasattr(fit, "expected"):
        return fit.expected(newdata)
    if hasattr(fit, "predict_proba"):
        return pd.DataFrame(fit.predict_proba(newdata), columns=pd.Index(fit.classes_))
    if hasattr(fit, "classes_"):
        raise TypeError(f"This {type(fit).__name__} gives classes, but not their probabilities.")
    return fit.predict(newdata)


def class_probabilities(fit: Any, newdata: Any) -> pd.DataFrame:
    if not isinstance(table := expected(fit, newdata), pd.DataFrame):
        raise TypeError(NOT_A_CLASSIFIER)
    return table


def true_classes(fit: Any, truth: Any, data: Any) -> Any:
    """`truth`, or the column of `data` that it names, or else the fit's response there."""
    if truth is not None:
        return column_of("truth", truth, data) if isinstance(truth, str) else truth
    if not hasattr(fit, "observed"):
        raise TypeError("Pass truth=: the true classes, or the name of their column in data.")
    return fit.observed(data)


def column_of(name: str, column: str, data: Any) -> Any:
    """The column of `data` that the argument `name` names."""
    columns = list(getattr(data, "columns", []))
    if column not in columns:
        raise ValueError(
            f"{name}={column!r} is not among the columns of data ({listing(columns)})."
            + suggestion(column, columns)
        )
    return data[column]
