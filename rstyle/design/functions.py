"""R's operators and the functions that work row by row, as a formula sees them.

Every value is a Vector or a NamedMatrix; a scalar is a vector of length one, as in R.
"""

import functools
import itertools
import math
import operator
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from pandas.arrays import BooleanArray
from scipy import special

from rstyle.base import factors
from rstyle.base.arguments import flag, refuse_unknown
from rstyle.base.errors import listing
from rstyle.base.matrices.named import NamedMatrix
from rstyle.base.matrices.storage import as_dense
from rstyle.base.memory import require_memory
from rstyle.base.text import level_text
from rstyle.base.vectors import Vector, as_factor, as_numbers, as_vector
from rstyle.design.contrasts import MAKERS

Value: TypeAlias = Vector | NamedMatrix

NUMPY_NAMES = (
    "sqrt exp expm1 log1p log2 log10 abs sign floor trunc sin cos tan sinh cosh tanh "
    "asin acos atan atan2 asinh acosh atanh"
)
COMPARISONS = ("<", ">", "<=", ">=", "==", "!=", "%in%")


def numbers(value: Value) -> np.ndarray:
    if isinstance(value, NamedMatrix):
        return as_dense(value.values).astype(float, copy=False)
    return as_numbers("This value", value)


def scalar(value: Any) -> Any:
    """An option such as `degree`, which arrives as a vector of length one, as a Python value."""
    if not isinstance(value, Value):
        return value
    if len(value) != 1:
        raise ValueError(f"Expected one value, not {len(value)}.")
    return np.asarray(value).tolist()[0]


def _logical(values: np.ndarray, missing: np.ndarray) -> BooleanArray:
    return BooleanArray(*(np.array(a, dtype=bool) for a in np.broadcast_arrays(values, missing)))


def truth(value: Value) -> BooleanArray:
    values = numbers(value)
    return _logical(values != 0, np.isnan(values))


def _same_length(*values: Any) -> list[Any]:
    """Only scalars are recycled: R would also recycle a shorter vector, usually by mistake."""
    lengths = {len(value) for value in values} - {1}
    if len(lengths) > 1:
        raise ValueError(f"The lengths differ: {listing(sorted(lengths))}.")
    length = lengths.pop() if lengths else 1
    return [v if len(v) == length else v[np.zeros(length, dtype=np.intp)] for v in values]


def _elementwise(function: Callable[..., Any]) -> Callable[..., Value]:
    def apply(*values: Value) -> Value:
        if len(values) != getattr(function, "nin", len(values)):
            raise TypeError("Wrong number of arguments.")
        arrays = [numbers(value) for value in _same_length(*values)]
        matrix = next((value for value in values if isinstance(value, NamedMatrix)), None)
        if matrix is None:
            return function(*arrays)
        result = function(*(array.reshape(len(array), -1) for array in arrays))
        return NamedMatrix(result, matrix.columns)

    return apply


def _texts(value: Value) -> np.ndarray:
    found = as_factor("This value", value)
    return np.array([*map(level_text, found.categories), None], dtype=object)[found.codes]


def _comparison(compare: Callable[[Any, Any], Any]) -> Callable[[Value, Value], BooleanArray]:
    def apply(left: Any, right: Any) -> BooleanArray:
        sides = _same_length(left, right)
        missing = pd.isna(sides[0]) | pd.isna(sides[1])
        among = [side for side in sides if isinstance(side, pd.Categorical)]
        if not among:
            if all(isinstance(side, np.ndarray) for side in sides):
                return _logical(compare(*sides), missing)
            return _logical(compare(*map(numbers, sides)), missing)
        if compare in (operator.eq, operator.ne):
            return _logical(compare(_texts(left), _texts(right)), missing)
        order = next((side.categories for side in among if side.ordered), None)
        if order is None:
            raise TypeError("Text and unordered factors can be compared only with == and !=.")
        ranks = [factors.factor(side, levels=order).codes for side in sides]
        return _logical(compare(*ranks), missing | (np.minimum(*ranks) < 0))

    return apply


def _connective(join: Callable[[Any, Any], Any]) -> Callable[[Value, Value], BooleanArray]:
    return lambda left, right: join(*_same_length(truth(left), truth(right)))


def _is_in(x: Value, table: Value) -> BooleanArray:
    return _logical(pd.Series(_texts(x)).isin(_texts(table)).to_numpy(), np.array(False))


def _sequence(start: Value, stop: Value) -> np.ndarray:
    first, last = float(scalar(start)), float(scalar(stop))
    require_memory(8 * abs(last - first), "This sequence", "Shorten it.")
    return first + np.sign(last - first) * np.arange(np.floor(abs(last - first)) + 1)


def _seq(*values: Value, **named: Value) -> np.ndarray:
    """Its arguments are matched here, because Python cannot name one `from`."""
    names = ["from", "to", "by", "length_out"]
    named = {"length_out" if name == "length" else name: v for name, v in named.items()}
    refuse_unknown("seq", named, names)
    named |= zip([name for name in names if name not in named], values, strict=False)
    start, to, by, length_out = map(named.get, names)
    if start is None or to is None:
        raise TypeError("In a formula, seq needs both from and to.")
    if by is None and length_out is None:
        return _sequence(start, to)
    if by is not None and (length_out is not None or scalar(by) == 0):
        raise TypeError("Pass either a by that is not 0, or length.out.")
    first, last = float(scalar(start)), float(scalar(to))
    # R allows so much rounding in the last step.
    count = scalar(length_out) if by is None else 1 + (last - first) / scalar(by) + 1e-10
    if count < 1:
        raise ValueError("The sequence has no values. Check the sign of by.")
    require_memory(8 * count, "This sequence", "Shorten it.")
    if by is None:
        return np.linspace(first, last, math.ceil(count))
    return np.clip(first + scalar(by) * np.arange(int(count)), min(first, last), max(first, last))


BINARY: dict[str, Callable[..., Value]] = {
    "+": _elementwise(np.add),
    "-": _elementwise(np.subtract),
    "*": _elementwise(np.multiply),
    "/": _elementwise(np.divide),
    "^": _elementwise(np.power),
    "%%": _elementwise(np.mod),
    "%/%": _elementwise(np.floor_divide),
    "<": _comparison(operator.lt),
    ">": _comparison(operator.gt),
    "<=": _comparison(operator.le),
    ">=": _comparison(operator.ge),
    "==": _comparison(operator.eq),
    "!=": _comparison(operator.ne),
    "&": _connective(operator.and_),
    "|": _connective(operator.or_),
    "%in%": _is_in,
    ":": _sequence,
}
UNARY: dict[str, Callable[..., Value]] = {
    "+": _elementwise(np.positive),
    "-": _elementwise(np.negative),
    "!": lambda value: ~truth(value),
}


def _log(x: Value, base: Value | None = None) -> Value:
    log = _elementwise(np.log)
    return log(x) if base is None else BINARY["/"](log(x), log(base))


def _round(x: Value, digits: Any = 0) -> Value:
    return _elementwise(lambda values: np.round(values, int(scalar(digits))))(x)


def _ifelse(test: Value, yes: Any, no: Any) -> Value:
    # A bare NA has no type of its own.
    typed = [side for side in (yes, no) if len(side) > 1 or not np.all(pd.isna(side))]
    chosen, yes, no = _same_length(truth(test), yes, no)
    take = chosen.to_numpy(dtype=bool, na_value=False)
    if isinstance(yes, pd.Categorical) or isinstance(no, pd.Categorical):
        texts = np.where(chosen.isna(), np.nan, np.where(take, _texts(yes), _texts(no)))
        return as_factor("ifelse", texts)
    values = np.where(chosen.isna(), np.nan, np.where(take, numbers(yes), numbers(no)))
    is_logical = bool(typed) and all(isinstance(side, BooleanArray) for side in typed)
    return truth(values) if is_logical else values


def _combine(*values: Value) -> Value:
    if any(isinstance(value, pd.Categorical) for value in values):
        return as_factor("c", np.concatenate([_texts(value) for value in values]))
    if all(isinstance(value, np.ndarray) for value in values):
        return np.concatenate(values)
    joined = np.concatenate([numbers(value) for value in values])
    return truth(joined) if all(isinstance(v, BooleanArray) for v in values) else joined


def _cbind(*values: Value, names: list[str]) -> NamedMatrix:
    blocks = [numbers(value) for value in _same_length(*values)]
    labels: list[str] = []
    for name, value in zip(names, values, strict=True):
        labels += list(map(str, value.columns)) if isinstance(value, NamedMatrix) else [name]
    return NamedMatrix(np.column_stack(blocks), labels if any(labels) else None)


def _interaction(*values: Value, drop: Any = False, sep: Any = ".") -> pd.Categorical:
    parts = [as_factor("interaction", value) for value in _same_length(*values)]
    shape = [len(part.categories) for part in parts]
    require_memory(100 * np.prod(shape, dtype=float), "The interaction's levels", "Use f:g.")
    cells = itertools.product(*(map(level_text, part.categories) for part in parts[::-1]))
    levels = [level_text(scalar(sep)).join(cell[::-1]) for cell in cells]
    if len(set(levels)) < len(levels):
        raise ValueError("Two combinations of levels get the same name. Pass another sep.")
    found = pd.Categorical.from_codes(factors.combination_codes(parts), levels)
    return factors.used_levels(found) if flag("drop", scalar(drop)) else found


def _fold(function: np.ufunc) -> Callable[..., Value]:
    return lambda *values: functools.reduce(_elementwise(function), values)


def as_option(value: Any) -> Any:
    return scalar(value) if isinstance(value, Value) and np.shape(value) == (1,) else value


def _contrast_maker(make: Callable[..., pd.DataFrame]) -> Callable[..., Value]:
    def apply(*values: Value, **options: Value) -> Value:
        return NamedMatrix(
            make(*map(as_option, values), **{k: as_option(v) for k, v in options.items()})
        )

    return apply


ROW_WISE: dict[str, Callable[..., Value]] = {
    **{name: _elementwise(getattr(np, name)) for name in NUMPY_NAMES.split()},
    "ceiling": _elementwise(np.ceil),
    "gamma": _elementwise(special.gamma),
    "lgamma": _elementwise(special.gammaln),
    "plogis": _elementwise(special.expit),
    "qlogis": _elementwise(special.logit),
    "pnorm": _elementwise(special.ndtr),
    "qnorm": _elementwise(special.ndtri),
    "log": _log,
    "round": _round,
    "pmin": _fold(np.minimum),
    "pmax": _fold(np.maximum),
    "ifelse": _ifelse,
    "c": _combine,
    "seq": _seq,
    "cbind": _cbind,
    "interaction": _interaction,
    "I": lambda x: x,
    "offset": lambda x: numbers(x),
    "is.na": lambda x: as_vector("is.na", pd.isna(x)),
    "as.logical": truth,
    "as.Date": _elementwise(np.floor),  # Its argument arrives as days; see timing.py.
    "as.character": lambda x: as_factor("as.character", _texts(x)),
    "as.factor": lambda x: as_factor("as.factor", x),
    **{name: _contrast_maker(make) for name, make in MAKERS.items()},
}
