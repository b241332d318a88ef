"""Predictions from anywhere and the true classes, checked and matched by position."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from rstyle.base.errors import listing, suggestion
from rstyle.base.factors import match_levels, used_levels
from rstyle.base.matrices.named import NamedMatrix
from rstyle.base.per_class import match_classes
from rstyle.base.printing import brief
from rstyle.base.probabilities import ClassColumn, ScoreTable, remembered_classes
from rstyle.base.text import level_text
from rstyle.base.vectors import (
    as_factor,
    as_numbers,
    as_vector,
    has_names,
    recode,
    sorted_factor,
    to_pandas,
)
from rstyle.resample.any_fit import is_fit

# One score per row, or a column per class.
Scores: TypeAlias = pd.Series | pd.DataFrame
# The name of the columns' axis where an array had none, so that 0, 1, … are not taken for classes.
UNNAMED = "position"

# How far a probability may stray outside [0, 1] by rounding.
SLACK = 1e-9


@dataclass(frozen=True, eq=False)
class Binary:
    """Scores for one class, and which rows are of it. They may share the caller's memory."""

    scores: np.ndarray
    outcome: np.ndarray
    positive: Any
    negative: Any


def find_positive(positive: Any, levels: Any, owner: str = "the classes") -> int:
    position = match_classes([positive], levels)[0]
    if position < 0:
        raise ValueError(
            f"positive={positive!r} is not among {owner}, {listing(levels)}."
            + suggestion(positive, levels)
        )
    return int(position)


def refuse_missing(name: str, missing: np.ndarray) -> None:
    if missing.any():
        raise ValueError(
            f"{name} has missing values in {missing.sum():,} of {len(missing):,} rows (the first "
            f"is at position {missing.argmax()}). Pass na_rm=True to leave them out."
        )


def require_same_rows(names: Sequence[str], first: Any, second: Any) -> None:
    if len(first) != len(second):
        raise ValueError(
            f"{names[0]} has {len(first):,} rows, but {names[1]} has {len(second):,}. "
            "They are matched by position, so they must be for the same rows."
        )


def read_classes(name: str, value: Any, advice: str = "") -> pd.Categorical:
    """A complete factor. Logicals, and numbers that are all 0 or 1, get both their levels."""
    vector = as_vector(name, value)
    if len(vector) == 0:
        raise ValueError(f"{name} is empty.")
    refuse_missing(name, np.asarray(pd.isna(vector)))
    if isinstance(vector, pd.Categorical):
        return vector
    if isinstance(vector, pd.arrays.BooleanArray):
        return _two_levels(vector.to_numpy(dtype=bool), [False, True])
    if np.count_nonzero(ones := vector == 1) == np.count_nonzero(vector):
        return _two_levels(ones, [0, 1])
    if np.any(fractional := vector != np.round(vector)):
        raise ValueError(
            f"{name} must be classes, but it has fractions such as {brief(vector[fractional][0])}. "
            + advice
        )
    return sorted_factor(vector)


def _two_levels(is_second: np.ndarray, levels: list[Any]) -> pd.Categorical:
    return pd.Categorical.from_codes(is_second.view(np.int8), levels, validate=False)


def read_truth(names: Sequence[str], y: Any) -> pd.Categorical:
    return read_classes(names[1], y, _order_advice(names))


def _order_advice(names: Sequence[str]) -> str:
    return f"Are the arguments swapped? {names[0]} is the prediction, and {names[1]} the truth."


def unwrapped(p: Any) -> Any:
    """The probabilities inside knn's or lda's prediction. Anything else stays as it is."""
    p = to_pandas(p)
    if isinstance(p, pd.DataFrame | pd.Series | np.ndarray):
        return p
    if isinstance(p, NamedMatrix):
        return p.to_frame() if has_names(p.columns) else p.toarray()
    for field in ("probs", "posterior"):
        if hasattr(p, field):
            return getattr(p, field)
    return p


def refuse_fit(name: str, p: Any) -> None:
    if is_fit(p):
        raise TypeError(f"{name} is a fitted model. Pass its predictions: predict(fit, newdata).")


def read_scores(name: str, p: Any, advice: str = "", allow_missing: bool = False) -> Scores:
    """`p` as finite floats."""
    p = unwrapped(p)
    refuse_fit(name, p)
    if isinstance(p, ScoreTable) and p.shape[1] > 1:
        raise ValueError(
            f"{name} has a column for each of {p.shape[1]} models, not for each class. Pass one "
            f"column, or dict({name}.items()) to compare them."
        )
    try:
        if np.ndim(p) == 2 and np.shape(p)[1] != 1:
            table = (
                p if isinstance(p, pd.DataFrame) else pd.DataFrame(p).rename_axis(columns=UNNAMED)
            )
            values = np.column_stack([as_numbers(name, column) for _, column in table.items()])
            scores: Scores = pd.DataFrame(values, table.index, table.columns, copy=False)
        else:
            scores = _one_score(name, p.iloc[:, 0] if isinstance(p, pd.DataFrame) else p)
            values = scores.to_numpy()
    except TypeError as error:
        raise TypeError(
            f'{error} Ask predict() for probabilities (type="response" or "prob"). {advice}'.strip()
        ) from None
    if len(values) == 0:
        raise ValueError(f"{name} is empty.")
    if not np.isfinite(values).all():
        if not allow_missing:
            refuse_missing(name, np.isnan(values).reshape(len(values), -1).any(axis=1))
        if np.isinf(values).any():
            raise ValueError(f"{name} has infinite values.")
    return scores


def _one_score(name: str, p: Any) -> pd.Series:
    """A ClassColumn, if `p` remembers its class."""
    index, label = (p.index, p.name) if isinstance(p, pd.Series) else (None, None)
    values = np.asarray(as_numbers(name, np.atleast_1d(p) if np.isscalar(p) else p))
    positive, negative = remembered_classes(p)
    if positive is not None:
        column = ClassColumn(values, index, name=positive, copy=False)
        column.attrs["negative"] = negative
        return column
    kind = ClassColumn if isinstance(p, ClassColumn) else pd.Series
    return kind(values, index, name=label, copy=False)


def read_cutoffs(cutoffs: Any) -> np.ndarray:
    """One or more numbers, of which ±∞ may be the ends."""
    values = as_numbers("cutoffs", [cutoffs] if np.ndim(cutoffs) == 0 else cutoffs)
    if not len(values) or np.isnan(values).any():
        raise ValueError("cutoffs must be one or more numbers, with none missing.")
    return values


def ranks_if_ordered(name: str, p: Any) -> Any:
    """An ordered factor as scores: its levels, if they are rising numbers, or else 1, 2, …"""
    vector = unwrapped(p)
    if not getattr(getattr(vector, "dtype", None), "ordered", False):
        return p
    factor = as_factor(name, vector)
    levels = pd.to_numeric(factor.categories, errors="coerce").to_numpy(dtype=float)
    are_scores = np.isfinite(levels).all() and np.all(np.diff(levels) > 0)
    return np.append(levels if are_scores else np.arange(len(levels)) + 1, np.nan)[factor.codes]


def as_probabilities(name: str, scores: Scores) -> Scores:
    """`scores`, if they are probabilities. Missing values pass."""
    values = scores.to_numpy()
    low, high = np.fmin.reduce(values, axis=None), np.fmax.reduce(values, axis=None)
    if low < -SLACK or high > 1 + SLACK:
        raise ValueError(
            f"{name} must be probabilities, but it runs from {brief(low)} to {brief(high)}. "
            'For a link, ask predict() for type="response"; for other scores, '
            "see softmax() and recalibrate()."
        )
    if values.ndim == 2:
        totals = values.sum(axis=1)
        # A table that was rounded to two decimals passes.
        if np.any(astray := np.abs(totals - 1) > min(0.005 * values.shape[1], 0.05) + SLACK):
            raise ValueError(
                f"Each row of {name} must add up to 1, with a column per class, but the row at "
                f"position {astray.argmax()} adds up to {brief(totals[astray][0])}. For several "
                "models, pass a dict."
            )
    return scores.clip(0, 1) if low < 0 or high > 1 else scores


def read_pair(
    p: Any, y: Any, names: Sequence[str] = ("p", "y"), probabilities: bool = True
) -> tuple[Scores, pd.Categorical]:
    """Scores and the truth. If the scores are a table, its columns are the truth's levels."""
    truth = read_truth(names, y)
    scores = read_scores(names[0], p, _order_advice(names))
    require_same_rows(names, scores, truth)
    if probabilities:
        scores = as_probabilities(names[0], scores)
    if isinstance(scores, pd.Series):
        return scores, truth
    return match_columns(scores, truth, names)


def is_positional(table: pd.DataFrame, levels: Any) -> bool:
    """Whether the columns are an array's, or are numbered 0, 1, … while the classes are not."""
    if table.columns.name == UNNAMED:
        return True
    return not has_names(table.columns) and match_classes(levels, table.columns).min() < 0


def match_columns(
    table: pd.DataFrame, truth: pd.Categorical, names: Sequence[str]
) -> tuple[pd.DataFrame, pd.Categorical]:
    """Columns are matched to classes by name, or in the order of the levels if they have none."""
    if is_positional(table, truth.categories):
        truth = truth if table.shape[1] == len(truth.categories) else used_levels(truth)
        if table.shape[1] != len(truth.categories):
            raise ValueError(
                f"{names[0]} has {table.shape[1]} unnamed columns, but {names[1]} has the classes "
                f"{listing(truth.categories)}. Pass a data frame whose columns are the classes."
            )
        return table.set_axis(truth.categories, axis=1), truth
    if table.columns.has_duplicates:
        raise ValueError(f"{names[0]} repeats a column's name: {listing(table.columns)}.")
    columns = match_classes(truth.categories, table.columns)
    if np.any(lacking := (columns < 0) & (truth.value_counts().to_numpy() > 0)):
        raise ValueError(
            f"{names[0]} has no column for the class {listing(truth.categories[lacking])} of "
            f"{names[1]}. Its columns are {listing(table.columns)}. "
            "For several models, pass a dict."
        )
    if len(columns) == table.shape[1] and np.all(columns >= 0):
        return table.iloc[:, columns].set_axis(truth.categories, axis=1), truth
    return table, recode(truth.codes, columns, table.columns)


def named_class(scores: Scores, levels: Any, positive: Any) -> Any:
    """The class that `scores` remember or, as `probs["Yes"]`, are named after. Else `positive`."""
    is_ours = isinstance(scores, ClassColumn)
    name = scores.name if isinstance(scores, pd.Series) else None
    if name is None or not (is_ours or isinstance(name, str)):
        return positive
    if is_ours and not isinstance(name, str):
        # A model of one class against the rest calls them 1 and 0, whatever the truth calls them.
        other = scores.attrs.get("negative")
        is_recoded = other is not None and match_classes([other], levels)[0] < 0
        if (is_recoded and len(levels) > 1) or (positive is not None and len(levels) > 2):
            return positive
    own = (match_classes if is_ours else match_levels)([name], levels)[0]
    if own < 0:
        if is_ours and positive is None and all(isinstance(each, str) for each in [name, *levels]):
            raise ValueError(
                f"The probabilities are of {name!r}, which is not among the classes "
                f"{listing(levels)}. Pass positive= to say which of them it is."
            )
        return positive
    name = pd.Index(levels).tolist()[own]
    if positive is not None and find_positive(positive, levels) != own:
        raise ValueError(
            f"The scores are for the class {name!r}, but positive={positive!r}. "
            "For the other of two classes, pass 1 - p."
        )
    return name


def as_table(scores: pd.Series, levels: pd.Index) -> pd.DataFrame:
    """A column for each of two levels. `scores` are of the second, unless they say otherwise."""
    positive = named_class(scores, levels, None)
    if positive is not None and find_positive(positive, levels) == 0:
        return both_classes(scores.to_numpy(), levels[::-1]).iloc[:, ::-1]
    return both_classes(scores.to_numpy(), levels)


def classes_in_play(scores: Scores, truth: pd.Categorical) -> pd.Index:
    """The levels, less those beyond two that neither occur nor are given any probability."""
    if len(truth.categories) <= 2:
        return truth.categories
    in_play = truth.value_counts().to_numpy() > 0
    if isinstance(scores, pd.DataFrame):
        in_play |= scores.to_numpy().any(axis=0)
    return truth.categories[in_play]


def one_class(
    scores: Scores, truth: pd.Categorical, positive: Any, names: Sequence[str] = ("p", "y")
) -> Binary:
    """`positive` against the rest. By default it is the second of two levels, as in the models."""
    levels = classes_in_play(scores, truth)
    positive = named_class(scores, truth.categories, positive)
    if positive is None and len(levels) != 2:
        is_swapped = isinstance(scores, pd.Series) and scores.nunique() == 2 and len(levels) > 2
        raise ValueError(
            f"{names[1]} has {len(levels)} {'class' if len(levels) == 1 else 'classes'} "
            f"({listing(levels)}), not two. Pass positive= to say which class {names[0]} is for. "
            + (_order_advice(names) if is_swapped else "")
        )
    code = find_positive(levels[1] if positive is None else positive, truth.categories)
    positive = truth.categories.tolist()[code]
    others = [level for level in levels.tolist() if level != positive]
    negative = others[0] if len(others) == 1 else f"not {level_text(positive)}"
    column = scores if isinstance(scores, pd.Series) else scores.iloc[:, code]
    return Binary(column.to_numpy(), truth.codes == code, positive, negative)


def read_binary(
    p: Any, y: Any, positive: Any, names: Sequence[str] = ("p", "y"), probabilities: bool = True
) -> Binary:
    return one_class(*read_pair(p, y, names, probabilities), positive, names)


def read_probability_table(
    p: Any, y: Any, positive: Any = None, names: Sequence[str] = ("p", "y")
) -> tuple[pd.DataFrame, pd.Categorical]:
    """Probabilities with a column per level of the truth. With `positive`, it against the rest."""
    scores, truth = read_pair(p, y, names)
    if isinstance(scores, pd.DataFrame) and positive is None:
        return scores, truth
    pair = one_class(scores, truth, positive, names)
    levels = [pair.negative, pair.positive]
    return both_classes(pair.scores, levels), _two_levels(pair.outcome, levels)


def both_classes(p: np.ndarray, levels: Any, index: Any = None) -> pd.DataFrame:
    """The probability of the second of two levels, as a table."""
    return pd.DataFrame(np.column_stack([1 - p, p]), index, pd.Index(list(levels)), copy=False)
