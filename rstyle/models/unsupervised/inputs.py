"""The input of a model that has no response."""

from typing import Any

from rstyle.base.errors import listing
from rstyle.base.magnitudes import largest_magnitude, require_scale
from rstyle.base.matrices.named import NamedMatrix
from rstyle.base.results import Result
from rstyle.base.vectors import to_pandas
from rstyle.design.training import Training, prepare

# Beyond this size or its reciprocal, sums of squares would overflow or vanish.
LARGEST_VALUE = 1e140


def numeric_rows(function: str, x: Any, data: Any, subset: Any) -> Training:
    """The rows of x, or of a one-sided formula. Sparse x stays sparse. As in R, no factors."""
    x = to_pandas(x)
    if isinstance(x, Result) and not isinstance(x, NamedMatrix):
        raise TypeError(f"{function} takes rows of data, not a {type(x).__name__}.")
    stays_sparse = hasattr(x, "tocsc") and (not isinstance(x, NamedMatrix) or x.is_sparse)
    training = prepare(
        x, data=data, subset=subset, needs_y=False, sparse=None if stays_sparse else False
    )
    if training.y is not None:
        raise ValueError(f'{function} has no response. Write a one-sided formula, as in "~ a + b".')
    variables = training.blueprint.variables
    if factors := [label for label, each in variables.items() if each.kind == "factor"]:
        raise TypeError(
            f"{function} needs numbers, but {listing(factors)} is text or a factor. Leave it out, "
            "or code it with model_matrix."
        )
    require_scale("x", largest_magnitude(training.x), LARGEST_VALUE)
    return training
