"""R's `formula=` keyword, for functions whose first argument is a formula or x."""

from typing import Any


def formula_or_x(x: Any, y: Any, formula: Any) -> tuple[Any, Any]:
    """The first two arguments of `prepare`. As in R, `f(frame, formula=...)` works."""
    if formula is None:
        if x is None:
            raise TypeError('Pass a formula such as "y ~ ." with data=, or x and the response.')
        return x, y
    if not isinstance(formula, str):
        raise TypeError('formula must be text, such as "y ~ a + b".')
    if isinstance(x, str) or y is not None:
        raise TypeError("With formula=, pass data= and leave out x and the response.")
    return formula, x
