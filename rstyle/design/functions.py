"""R's operators and functions, as a formula sees them.

Every value is a Vector or a NamedMatrix; a scalar is a vector of length one, as in R.
"""

import functools
import itertools
import operator
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from pandas.arrays import BooleanArray
from scipy import special

from rstyle.base import factors
from rstyle.base.errors import listing
from rstyle.base.matrices.named import NamedMatrix
from rstyle.base.matrices.storage import as_dense
from rstyle.base.memory import require_memory
from rstyle.base.text import level_text
from rstyle.base.vectors import Vector, as_factor, as_numbers, as_vector, recode
from rstyle.design.contrasts import MAKERS, C
from rstyle.design.polynomials import Powers
from rstyle.design.splines import Splines
from rstyle.stats.scaling import scale_columns

Value: TypeAlias = Vector | NamedMatrix
# Runs its argument when fitting and gives that same result when predicting.
Remember = Callable[[Callable[[], Any]], Any]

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


def _interaction(*values: Value) -> pd.Categorical:
    parts = [as_factor("interaction", value) for value in _same_length(*values)]
    shape = [len(part.categories) for part in parts]
    require_memory(100 * np.prod(shape, dtype=float), "The interaction's levels", "Use f:g.")
    cells = itertools.product(*(map(level_text, part.categories) for part in parts[::-1]))
    codes = factors.combination_codes(parts)
    return pd.Categorical.from_codes(codes, [".".join(cell[::-1]) for cell in cells])


def _fold(function: np.ufunc) -> Callable[..., Value]:
    return lambda *values: functools.reduce(_elementwise(function), values)


def _option(value: Any) -> Any:
    return scalar(value) if isinstance(value, Value) and np.shape(value) == (1,) else value


def _contrast_maker(make: Callable[..., pd.DataFrame]) -> Callable[..., Value]:
    def apply(*values: Value, **options: Value) -> Value:
        return NamedMatrix(
            make(*map(_option, values), **{k: _option(v) for k, v in options.items()})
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


def _summary(function: Callable[..., Any]) -> Callable[..., Value]:
    def apply(remember: Remember, x: Value, *options: Value, na_rm: Any = False) -> Value:
        def compute() -> np.ndarray:
            values = numbers(x).ravel()
            missing = np.isnan(values)
            if missing.any() and not scalar(na_rm):
                raise ValueError("There are missing values, so the result is NA. Add na.rm=TRUE.")
            return np.atleast_1d(function(values[~missing], *map(numbers, options)))

        return remember(compute)

    return apply


def _quantile(remember: Remember, x: Value, probs: Any = None, na_rm: Any = False) -> Value:
    shares = np.linspace(0, 1, 5) if probs is None else probs
    return _summary(np.quantile)(remember, x, shares, na_rm=na_rm)


def _scale(remember: Remember, x: Value, center: Any = True, scale: Any = True) -> Value:
    values = numbers(x).reshape(len(x), -1)
    options = [scalar(o) if isinstance(o, BooleanArray) else o for o in (center, scale)]
    centers, scales = remember(lambda: scale_columns(values, *options)[1:])
    scaled = (values - centers) / scales
    return NamedMatrix(scaled, x.columns) if isinstance(x, NamedMatrix) else scaled[:, 0]


def _poly(remember: Remember, *values: Value, degree: Any = None, raw: Any = False) -> Value:
    if degree is None and len(values) > 1 and len(values[-1]) == 1:
        values, degree = values[:-1], values[-1]
    inputs = list(np.column_stack([numbers(value) for value in values]).T)
    return remember(lambda: Powers.on(inputs, scalar(degree), scalar(raw)))(*inputs)


def _bs(
    remember: Remember,
    x: Value,
    df: Any = None,
    knots: Any = None,
    degree: Any = 3,
    intercept: Any = False,
    Boundary_knots: Any = None,
) -> Value:
    at, placing = as_numbers("x", x), (scalar(df), knots, scalar(intercept), Boundary_knots)
    return remember(lambda: Splines.placed_on(at, *placing, degree=scalar(degree)))(at)


def _ns(
    remember: Remember,
    x: Value,
    df: Any = None,
    knots: Any = None,
    intercept: Any = False,
    Boundary_knots: Any = None,
) -> Value:
    at, placing = as_numbers("x", x), (scalar(df), knots, scalar(intercept), Boundary_knots)
    return remember(lambda: Splines.placed_on(at, *placing, is_natural=True))(at)


def _with_contrasts(remember: Remember, x: Value, *values: Any, **options: Any) -> Value:
    named = {name: _option(value) for name, value in options.items()}
    # The levels carry the contrasts.
    known = remember(lambda: C(x, *map(_option, values), **named).categories)
    found = as_factor("C", x)
    return factors.with_known_levels("It", found, known, bool(found.ordered))


def _with_fitted_levels(remember: Remember, x: pd.Categorical) -> pd.Categorical:
    """`x` with the levels that it had when fitting, whichever of them occur now."""
    known = remember(lambda: x.categories)
    return factors.with_known_levels("It", x, known, bool(x.ordered))


def _factor(
    remember: Remember,
    x: Value,
    levels: Any = None,
    labels: Any = None,
    ordered: Any = None,
    **exclude: Any,
) -> Value:
    found = factors.factor(x, **exclude)
    if levels is None:
        found = _with_fitted_levels(remember, found)
        levels = found.categories
    wanted = as_factor("levels", levels)
    codes = factors.match_levels(found.categories, wanted)
    chosen = recode(found.codes, codes, list(wanted), bool(found.ordered))
    return factors.factor(chosen, list(wanted), labels, scalar(ordered))


def _relevel(remember: Remember, x: Value, ref: Value) -> Value:
    return factors.relevel(_with_fitted_levels(remember, as_factor("relevel", x)), scalar(ref))


def _as_numeric(remember: Remember, x: Value) -> Value:
    if not isinstance(x, pd.Categorical):
        return numbers(x)
    return factors.level_numbers(_with_fitted_levels(remember, x))


def _cut(remember: Remember, x: Value, breaks: Value, labels: Any = None, **options: Any) -> Value:
    edges = remember(lambda: factors.cut_points(numbers(x), numbers(breaks)))
    labels = scalar(labels) if isinstance(labels, BooleanArray) else labels
    return factors.cut(x, edges, labels, **{name: scalar(v) for name, v in options.items()})


# These look at all the rows, so predictions reuse what they saw in the fit.
REMEMBERING: dict[str, Callable[..., Value]] = {
    "mean": _summary(lambda x: np.mean(x)),
    "median": _summary(lambda x: np.median(x)),
    "sum": _summary(lambda x: np.sum(x)),
    "min": _summary(lambda x: np.min(x)),
    "max": _summary(lambda x: np.max(x)),
    "sd": _summary(lambda x: np.std(x, ddof=1)),
    "var": _summary(lambda x: np.var(x, ddof=1)),
    "quantile": _quantile,
    "scale": _scale,
    "poly": _poly,
    "bs": _bs,
    "ns": _ns,
    "C": _with_contrasts,
    "cut": _cut,
    "factor": _factor,
    "ordered": functools.partial(_factor, ordered=True),
    "relevel": _relevel,
    "levels": lambda remember, x: remember(lambda: as_factor("levels", factors.levels(x))),
    "as.numeric": _as_numeric,
    "as.double": _as_numeric,
    "as.integer": lambda remember, x: np.trunc(_as_numeric(remember, x)),
}
