"""One kind of curve for each of several models or classes, printed and drawn together."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from rstyle.assess import inputs
from rstyle.assess.rows import Assessment, usable_rows
from rstyle.base.errors import listing
from rstyle.base.positions import LabelError
from rstyle.base.results import Section, dropped_note
from rstyle.base.text import level_text
from rstyle.plots.palette import class_color, colors
from rstyle.plots.parameters import Axes


@dataclass(frozen=True, repr=False, eq=False)
class Curves(Assessment, Mapping[Any, Any]):
    """A mapping from each model's or class's name to its own result."""

    title: str
    curves: dict[Any, Any]
    # If the curves are of classes, their positions among the levels, which fix their colours.
    codes: tuple[int, ...] = ()

    def __getitem__(self, name: Any) -> Any:
        if name not in self.curves:
            raise LabelError(f"There is no curve {name!r}. They are {listing(self.curves)}.")
        return self.curves[name]

    def __iter__(self) -> Iterator[Any]:
        return iter(self.curves)

    def __len__(self) -> int:
        return len(self.curves)

    def summary(self) -> pd.DataFrame:
        """A row of headline figures for each curve."""
        return pd.DataFrame([curve.headline() for curve in self.values()], list(self))

    @property
    def auc(self) -> pd.Series:
        """The area under each ROC curve."""
        return pd.Series([curve.auc for curve in self.values()], list(self), name="auc")

    def plot(self, *args: Any, **options: Any) -> Axes:
        """All the curves on one panel. `col` gives a colour each; the rest is as for one curve."""
        palette = list(map(class_color, self.codes)) or None
        if options.get("col") is not None:
            palette = colors(options, len(self))
        for position, (name, curve) in enumerate(self.items()):
            own = {"col": palette and [palette[position]], "label": name}
            ax = curve.plot(*args, **{**options, **own})
            options = {**options, "ax": ax, "add": True}
        return ax

    def _sections(self) -> Iterator[Section]:
        yield self.title
        yield self.summary().round(4)
        yield dropped_note(self.dropped)


def curve_for_each(
    build: Callable[[inputs.Binary], Any],
    title: str,
    p: Any,
    y: Any,
    positive: Any,
    na_rm: Any,
    probabilities: bool,
) -> Any:
    """`build` for `p`; or for each model in a dict; or for each of a table's 3 or more classes.

    `na_rm` leaves the same rows out of every curve.
    """
    if isinstance(p, Mapping) and not p:
        raise ValueError("p is an empty dict. It should map models' names to predictions.")
    given = {f"p[{name!r}]": own for name, own in p.items()} if isinstance(p, Mapping) else {"p": p}
    (*predictions, y), dropped = usable_rows({**given, "y": y}, na_rm)
    if not probabilities:
        predictions = list(map(inputs.ranks_if_ordered, given, predictions))

    def curve(pair: inputs.Binary) -> Any:
        return replace(build(pair), dropped_rows=dropped)

    if isinstance(p, Mapping):
        truth = inputs.read_truth(("p", "y"), y)
        pairs = {
            name: inputs.read_binary(own, truth, positive, (label, "y"), probabilities)
            for name, label, own in zip(p, given, predictions, strict=True)
        }
        positives = list(dict.fromkeys(level_text(pair.positive) for pair in pairs.values()))
        title = f"{title}. Positive class: {', '.join(positives)}"
        curves = {name: curve(pair) for name, pair in pairs.items()}
        return Curves(title, curves, dropped_rows=dropped)
    scores, truth = inputs.read_pair(predictions[0], y, probabilities=probabilities)
    is_table = isinstance(scores, pd.DataFrame)
    if positive is None and is_table and len(inputs.classes_in_play(scores, truth)) > 2:
        codes = np.unique(truth.codes).tolist()
        occurring = truth.categories[codes].tolist()
        curves = {name: curve(inputs.one_class(scores, truth, name)) for name in occurring}
        title = f"{title}: each class against the rest"
        return Curves(title, curves, tuple(codes), dropped_rows=dropped)
    return curve(inputs.one_class(scores, truth, positive))
