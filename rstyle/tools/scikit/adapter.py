"""`as_sklearn`, which loads scikit-learn on first use."""

import inspect
from collections.abc import Callable
from importlib.util import find_spec
from typing import Any

from rstyle.fits.fit import Fit
from rstyle.tools.scikit.abilities import abilities_of, input_names


def as_sklearn(model: Callable[..., Any], *, kind: str | None = None, **arguments: Any) -> Any:
    """A model as a scikit-learn classifier, regressor or transformer.

    Its parameters are the model's arguments and `random_state`. Once fitted, it has the model's
    own result as `fit_`. It needs the extra `sklearn`.

    Args:
        model: A model's function, such as `gamlr`, `randomForest` or `prcomp`.
        kind: "classifier" or "regressor", for a model such as a tree that can be either.
        **arguments: The model's arguments, but for its data. `formula` is on the columns of X,
            as in "~ poly(age, 2) + job". `random_state` is a seed; by default `set_seed` rules.

    Example:
        >>> from rstyle import *
        >>> from sklearn.model_selection import GridSearchCV
        >>> credit = data("credit")
        >>> lasso = as_sklearn(gamlr, family="binomial", formula="~ duration + history")
        >>> search = GridSearchCV(lasso, {"gamma": [0, 2]}, cv=3).fit(credit, credit.Default)
        >>> search.predict_proba(credit).shape
        (1000, 2)
    """
    if find_spec("sklearn") is None:
        raise ImportError(
            'as_sklearn needs scikit-learn. In rstyle\'s checkout, run: pip install ".[sklearn]"'
        )
    from rstyle.tools.scikit.classes import check_parameters, estimator_class

    if not inspect.isfunction(model) or "formula" not in inspect.signature(model).parameters:
        raise TypeError("model must be a model's function, as in as_sklearn(gamlr, gamma=1).")
    signature = inspect.signature(model)
    required = {name for name, each in signature.parameters.items() if each.default is each.empty}
    result = signature.return_annotation
    is_no_fit = isinstance(result, type) and result is not Any and not issubclass(result, Fit)
    if is_no_fit or required - {"cl", *input_names(model)}:
        raise TypeError(
            f"{model.__name__} gives no fit that predicts new rows. For nearest neighbours, use "
            "knn3."
        )
    check_parameters(model, arguments)
    return estimator_class(model, abilities_of(model, arguments, kind))(**arguments)
