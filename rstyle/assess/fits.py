"""Class probabilities, and the true classes, from any fitted classifier."""

import inspect
from typing import Any

import numpy as np
import pandas as pd

from rstyle.assess import inputs
from rstyle.base.errors import listing, suggestion
from rstyle.design.evaluation import Evaluator
from rstyle.design.sources import Table
from rstyle.design.terms import expand


def is_fit(value: Any) -> bool:
    return callable(getattr(type(value), "predict", None))


def class_probabilities(fit: Any, newdata: Any) -> pd.DataFrame:
    """A column per class, from one of our classifiers or from one with scikit-learn's methods.

    A fit whose probabilities are not `type="response"` names its own in `probability_type`.
    """
    if hasattr(fit, "predict_proba"):
        return pd.DataFrame(fit.predict_proba(newdata), columns=pd.Index(fit.classes_))
    classes = getattr(fit, "classes", None)
    if classes is None:
        raise TypeError(
            f"This {type(fit).__name__} is not a classifier. Fit it to a factor, or with "
            'family="binomial" or "multinomial".'
        )
    parameters = inspect.signature(fit.predict).parameters.values()
    takes_type = any(each.name == "type" or each.kind is each.VAR_KEYWORD for each in parameters)
    options = {"type": getattr(fit, "probability_type", "response")} if takes_type else {}
    predicted = inputs.unwrapped(fit.predict(newdata, **options))
    if np.ndim(predicted) == 1:
        return inputs.both_classes(np.asarray(predicted), classes.seen)
    if isinstance(predicted, pd.DataFrame) and list(predicted.columns) == list(classes.levels):
        return predicted
    raise ValueError(
        "The fit predicts at every λ of its path. Fit it with one lambda_, or use cv_glmnet."
    )


def column_of(name: str, column: str, data: Any) -> Any:
    """The column of `data` that the argument `name` names."""
    columns = list(getattr(data, "columns", []))
    if column not in columns:
        raise ValueError(
            f"{name}={column!r} is not among the columns of data ({listing(columns)})."
            + suggestion(column, columns)
        )
    return data[column]


def formula_of(fit: Any) -> str | None:
    return getattr(getattr(fit, "blueprint", None), "formula", None)


def true_classes(fit: Any, truth: Any, data: Any) -> Any:
    """`truth`, or the column of `data` that it names, or else the response in the fit's formula."""
    if truth is not None:
        return column_of("truth", truth, data) if isinstance(truth, str) else truth
    if (formula := formula_of(fit)) is None:
        raise TypeError("Pass truth=: the true classes, or the name of their column in data.")
    table = Table("data", data)
    response = expand(formula, tuple(table), table.rows or 0).response
    assert response is not None
    return Evaluator(formula, table).column(response)
