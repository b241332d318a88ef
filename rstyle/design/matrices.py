"""R's `model.matrix` and `sparse.model.matrix`."""

from collections.abc import Mapping
from typing import Any

from rstyle.base.arguments import checked
from rstyle.base.errors import user_frame
from rstyle.base.matrices.named import NamedMatrix
from rstyle.design.context import Context, checked_contrasts, checked_env
from rstyle.design.training import prepare


@checked
def model_matrix(
    formula: str,
    data: Any = None,
    contrasts: Mapping[str, Any] | None = None,
    *,
    env: Mapping[str, Any] | None = None,
) -> NamedMatrix:
    """The dense design matrix, with R's columns, names and order.

    As in R, rows with a missing value are left out; `.index` labels the rest, and the printout
    counts them. Pass `naref(data)` for a column per level.

    Args:
        formula: With or without a response.
        data: A data frame or a dict. Other names are looked up among your variables.
        contrasts: R's `contrasts.arg`: a dict such as `{"f": "contr.sum"}`, with values as for `C`.
        env: A dict of variables, searched after the data and before your own.

    Example:
        >>> from rstyle import *
        >>> list(model_matrix("Default ~ age * foreign", data=data("credit")).columns)
        ['(Intercept)', 'age', 'foreigngerman', 'age:foreigngerman']
    """
    return _design(formula, data, contrasts, env, sparse=False)


@checked
def sparse_model_matrix(
    formula: str,
    data: Any = None,
    contrasts: Mapping[str, Any] | None = None,
    *,
    env: Mapping[str, Any] | None = None,
) -> NamedMatrix:
    """The same matrix as `model_matrix`, stored sparse.

    Args:
        formula: With or without a response.
        data: A data frame or a dict. Other names are looked up among your variables.
        contrasts: R's `contrasts.arg`: a dict such as `{"f": "contr.sum"}`, with values as for `C`.
        env: A dict of variables, searched after the data and before your own.

    Example:
        >>> from rstyle import *
        >>> sparse_model_matrix("Default ~ .^2", data=naref(data("credit")))[:, 1:].shape
        (1000, 121)
    """
    return _design(formula, data, contrasts, env, sparse=True)


def _design(formula: str, data: Any, contrasts: Any, env: Any, sparse: bool) -> NamedMatrix:
    if not isinstance(formula, str):
        raise TypeError(f'formula must be text, such as "~ .", not a {type(formula).__name__}.')
    chosen = checked_contrasts(contrasts)
    with Context(user_frame()[0], checked_env(env), contrasts=chosen).active():
        training = prepare(
            formula,
            data=data,
            coding="declared",
            sparse=sparse,
            takes_offset=True,
            needs_y=False,
            needs_x=False,
            intercept_column=True,
        )
    return NamedMatrix(training.x, training.columns, training.index, training.dropped)
