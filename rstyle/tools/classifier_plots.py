"""Two pictures of a classifier: its fit by class, and its regions in a plane."""

import textwrap
from collections.abc import Mapping, Sequence
from typing import Any, Unpack

import numpy as np
import pandas as pd

from rstyle.assess import inputs as read
from rstyle.assess.rows import usable_rows
from rstyle.base.arguments import checked, number, whole
from rstyle.base.errors import listing
from rstyle.base.factors import used_levels
from rstyle.base.printing import brief
from rstyle.base.random import private_stream
from rstyle.base.text import level_text
from rstyle.base.vectors import (
    as_factor,
    as_frame,
    as_numbers,
    as_vector,
    recode,
    require_same_order,
)
from rstyle.plots.boxplots import boxes_by_group
from rstyle.plots.parameters import Axes, PlotOptions
from rstyle.plots.regions import regions
from rstyle.plots.variables import Variable
from rstyle.resample.any_fit import class_probabilities, column_of, is_fit, true_classes

MARGIN = 0.04


@checked
def fit_plot(
    probabilities: Any,
    truth: Any = None,
    *,
    data: Any = None,
    positive: Any = None,
    na_rm: bool = False,
    **options: Unpack[PlotOptions],
) -> Axes:
    """Boxes of the probability given to the true class, by class. Wider boxes have more rows.

    Args:
        probabilities: A table with a column per class, the second level's probabilities alone, or
            a fitted classifier.
        truth: The true classes, or their column in `data`. A fit's formula can supply them.
        data: With a fit, the rows to predict. Those that it cannot predict are left out.
        positive: Show this one class's probability in every box instead.
        na_rm: Leave out the rows that have a missing value. Otherwise they are an error.
        **options: `main`, `col`, `ax` and the rest, as for `plot`.

    Example:
        >>> from rstyle import *
        >>> fgl = data("fgl")
        >>> fit_plot(knn_cv(scale(fgl[["RI", "Mg"]]), fgl.type, k=9), fgl.type).get_ylabel()
        'probability of the true class'
    """
    names = ("probabilities", "truth")
    if is_fit(probabilities):
        if data is None and np.ndim(truth) == 2:
            truth, data = None, truth
        if data is None:
            raise TypeError("With a fitted model, pass the rows to predict as data=.")
        require_same_order({"data": data, "truth": truth})
        truth = as_vector("truth", true_classes(probabilities, truth, data))
        probabilities, na_rm = class_probabilities(probabilities, data), True
        read.require_same_rows(("data", "truth"), probabilities, truth)
    else:
        truth = true_classes(None, truth, data)
    (probabilities, truth), _ = usable_rows({names[0]: probabilities, "truth": truth}, na_rm)
    scores, classes = read.read_pair(probabilities, truth, names)
    if isinstance(scores, pd.DataFrame) and positive is None:
        heights, shown = scores.to_numpy()[np.arange(len(classes)), classes.codes], "the true class"
    else:
        pair = read.one_class(scores, classes, positive, names)
        heights, shown = pair.scores, level_text(pair.positive)
        if positive is None and len(read.classes_in_play(scores, classes)) == 2:
            heights, shown = np.where(pair.outcome, heights, 1 - heights), "the true class"
    response = Variable(f"probability of {shown}", heights)
    own = {"ylim": (-0.02, 1.02), "varwidth": True, "boxwex": 0.8, **options}
    return boxes_by_group(response, [Variable("true class", used_levels(classes))], own)[1]


@checked
def decision_regions(
    fit: Any,
    data: Any,
    truth: Any = None,
    *,
    inputs: Sequence[str] | None = None,
    at: Mapping[str, Any] | None = None,
    cutoff: float | None = None,
    n: int = 300,
    **options: Unpack[PlotOptions],
) -> Axes:
    """Colour a plane by the class that a classifier predicts, and draw the data on top.

    Args:
        fit: A fitted classifier, or a function from a data frame of new rows to their classes or
            probabilities, such as `lambda new: knn(x, new, y, k=5)`.
        data: The rows to draw, which also set the limits.
        truth: Their classes, or that column's name. A fit's formula can supply them.
        inputs: The two numeric columns for the axes, if there are more than two.
        at: Values for the other inputs. By default, the median or the commonest level.
        cutoff: With two classes, predict the second where its probability is above this.
            By default the most probable class is predicted.
        n: How many grid points along each axis.
        **options: `main`, `xlim`, `col`, `ax` and the rest, as for `plot`.

    Example:
        >>> from rstyle import *
        >>> fgl = data("fgl")
        >>> x = fgl[["Mg", "Al"]]
        >>> decision_regions(lambda new: knn(x, new, fgl.type, k=5), x, fgl.type).get_xlabel()
        'Mg'
    """
    if not (is_fit(fit) or callable(fit)):
        raise TypeError(
            "fit must be a fitted classifier, or a function of new rows such as "
            "lambda new: knn(x, new, y, k=5)."
        )
    n = whole("n", n, 2, 2000)
    require_same_order({"data": data, "truth": truth})
    frame = _input_frame(fit, data, truth)
    actual = as_factor("truth", true_classes(fit, truth, data))
    read.require_same_rows(("data", "truth"), frame, actual)
    plane = _plane(frame, inputs)
    held = _held_values(frame.drop(columns=plane.columns), at or {})
    limits = options.get("xlim"), options.get("ylim")
    xs, ys = (_grid_line(plane.iloc[:, j], limits[j], n) for j in range(2))
    grid = dict(zip(plane.columns, [np.tile(xs, n), np.repeat(ys, n)], strict=True))
    new = pd.DataFrame(grid | held)[frame.columns]
    with private_stream(0):  # knn breaks ties at random; a plot should not move the user's stream.
        predicted = class_probabilities(fit, new) if is_fit(fit) else fit(new)
    guessed = _predicted_classes(predicted, actual, cutoff)
    read.require_same_rows(("The grid", "its prediction"), new, guessed)
    codes, classes = _on_common_levels(guessed, actual)
    texts = {name: brief(v) if isinstance(v, float) else level_text(v) for name, v in held.items()}
    values = ", ".join(f"{name}={text}" for name, text in texts.items())
    notes = textwrap.wrap(f"at {values}", 60, max_lines=3) if held else []
    if cutoff is None and (tied := _tied_votes(predicted)).any():
        codes = np.where(tied, -1, codes)
        notes.append("white where the votes are tied")
    note = "\n".join(notes)
    return regions(xs, ys, codes.reshape(n, n), plane, classes, note, options)


def _tied_votes(predicted: Any) -> np.ndarray:
    """Where knn tossed a coin. Its choices there would be drawn as noise."""
    if not (isinstance(predicted, pd.Categorical) and hasattr(predicted, "probs")):
        return np.zeros(1, dtype=bool)
    shares = predicted.probs.to_numpy()
    return (shares == shares.max(axis=1, keepdims=True)).sum(axis=1) > 1


def _input_frame(fit: Any, data: Any, truth: Any) -> pd.DataFrame:
    """The columns of `data` that the classifier takes."""
    frame = pd.DataFrame(data) if isinstance(data, np.ndarray) else as_frame("data", data)
    if isinstance(truth, str):
        frame = frame.drop(columns=truth, errors="ignore")
    if not hasattr(fit, "blueprint"):
        return frame
    needed = fit.blueprint.inputs
    is_unnamed = not fit.blueprint.named or isinstance(frame.columns, pd.RangeIndex)
    if is_unnamed and frame.shape[1] == len(needed):
        return frame.set_axis(needed, axis=1)
    if lacking := [name for name in needed if name not in frame.columns]:
        raise ValueError(f"data lacks the model's inputs {listing(lacking)}.")
    return frame[needed]


def _plane(frame: pd.DataFrame, inputs: Sequence[str] | None) -> pd.DataFrame:
    if inputs is None:
        inputs = [name for name, column in frame.items() if column.dtype.kind in "fiu"]
        if len(inputs) != 2:
            raise ValueError(
                f"A plane needs two numeric inputs, but there are {len(inputs)} "
                f"({listing(inputs)}). Choose two with inputs=[...]."
            )
    if isinstance(inputs, str) or len(set(inputs)) != 2 or len(inputs) != 2:
        raise ValueError("inputs must be the names of two columns.")
    columns = {name: column_of("inputs", name, frame) for name in inputs}
    return pd.DataFrame({name: as_numbers(str(name), own) for name, own in columns.items()})


def _held_values(others: pd.DataFrame, at: Mapping[str, Any]) -> dict[Any, Any]:
    if unknown := [name for name in at if name not in others.columns]:
        raise ValueError(
            f"at has {listing(unknown)}, but the inputs to hold are {listing(others) or 'none'}."
        )
    held = {}
    for name, column in others.items():
        is_measured = column.dtype.kind in "fiu" and column.nunique() > 2
        if name in at:
            held[name] = at[name]
        elif is_measured:  # One of its own values, in case the formula makes a factor of it.
            held[name] = column.quantile(0.5, interpolation="lower")
        else:
            held[name] = column.value_counts().idxmax()
    return held


def _grid_line(values: pd.Series, limits: Sequence[float] | None, n: int) -> np.ndarray:
    if limits is not None:
        return np.linspace(limits[0], limits[1], n)
    low, high = values.min(), values.max()
    if not (np.isfinite(high - low) and low < high):
        raise ValueError(f"{values.name} must be finite and vary. Or pass xlim= and ylim=.")
    margin = MARGIN * (high - low)
    # A positive input stays positive, in case the formula takes its logarithm.
    return np.linspace(max(low - margin, low / 2) if low > 0 else low - margin, high + margin, n)


def _predicted_classes(predicted: Any, actual: pd.Categorical, cutoff: Any) -> pd.Categorical:
    name = "The prediction"
    predicted = getattr(predicted, "class_", predicted) if cutoff is None else predicted
    if cutoff is None and (np.ndim(predicted) == 1 or np.shape(predicted)[1:] == (1,)):
        vector = as_vector(name, predicted)
        if not isinstance(vector, np.ndarray) or not np.any(vector % 1 > 0):
            return as_factor(name, vector)
    scores = read.as_probabilities(name, read.read_scores(name, predicted, allow_missing=True))
    if isinstance(scores, pd.Series):
        levels = read.classes_in_play(scores, actual)
        if len(levels) != 2:
            raise ValueError(f"One probability per row needs two classes, not {listing(levels)}.")
        scores = read.as_table(scores, levels)
    elif read.is_positional(scores, actual.categories):
        scores = read.match_columns(scores, actual, (name, "truth"))[0]
    values = scores.to_numpy()
    if cutoff is None:
        codes = values.argmax(axis=1)
    elif values.shape[1] == 2:
        codes = (values[:, 1] > number("cutoff", cutoff, 0, 1)).astype(int)
    else:
        raise ValueError(f"cutoff needs two classes, not {listing(scores.columns)}.")
    return pd.Categorical.from_codes(np.where(np.isnan(values[:, 0]), -1, codes), scores.columns)


def _on_common_levels(
    guessed: pd.Categorical, actual: pd.Categorical
) -> tuple[np.ndarray, pd.Categorical]:
    """The predictions' codes, and the truth with any levels added that only they have."""
    positions = read.match_classes(guessed.categories, actual.categories)
    if len(positions) and positions.max() < 0:
        raise ValueError(
            f"The predicted classes are {listing(guessed.categories)}, but truth has "
            f"{listing(actual.categories)}."
        )
    levels = [*actual.categories, *guessed.categories[positions < 0]]
    positions[positions < 0] = np.arange(len(actual.categories), len(levels))
    codes = recode(guessed.codes, positions, levels).codes
    return codes, pd.Categorical.from_codes(actual.codes, levels)
