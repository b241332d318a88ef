"""One kind of curve for each of several models or classes, printed and drawn together."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import pandas as pd

from rstyle.assess import inputs
from rstyle.base.errors import listing
from rstyle.base.positions import LabelError
from rstyle.base.results import Result, Section
from rstyle.base.text import level_text
from rstyle.plots.canvas import colors

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True, repr=False, eq=False)
class Curves(Result, Mapping[Any, Any]):
    """A mapping from each model's or class's name to its own result."""

    title: str
    curves: dict[Any, Any]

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

    def plot(self, *args: Any, **options: Any) -> "Axes":
        """All the curves on one panel. `col` gives a colour each; the rest is as for one curve."""
        palette = None if options.get("col") is None else colors({"col": options["col"]}, len(self))
        for position, (name, curve) in enumerate(self.items()):
            own = {"col": palette and [palette[position]], "label": name}
            ax = curve.plot(*args, **{**options, **own})
            options = {**options, "ax": ax, "add": True}
        return ax

    def _sections(self) -> Iterator[Section]:
        yield self.title
        yield self.summary().round(4)


def curve_for_each(
    build: Callable[[inputs.Binary], Any],
    title: str,
    p: Any,
    y: Any,
    positive: Any,
    probabilities: bool,
) -> Any:
    """`build` for `p`; or for each model in a dict; or for each of a table's 3 or more classes."""
    if isinstance(p, Mapping):
        if not p:
            raise ValueError("p is an empty dict. It should map models' names to predictions.")
        truth = inputs.read_truth(("p", "y"), y)
        pairs = {
            name: inputs.read_binary(own, truth, positive, (f"p[{name!r}]", "y"), probabilities)
            for name, own in p.items()
        }
        positives = list(dict.fromkeys(level_text(pair.positive) for pair in pairs.values()))
        title = f"{title}. Positive class: {', '.join(positives)}"
        return Curves(title, {name: build(pair) for name, pair in pairs.items()})
    scores, truth = inputs.read_pair(p, y, probabilities=probabilities)
    is_table = isinstance(scores, pd.DataFrame)
    if positive is None and is_table and len(inputs.classes_in_play(scores, truth)) > 2:
        occurring = truth.categories[truth.value_counts().to_numpy() > 0].tolist()
        curves = {name: build(inputs.one_class(scores, truth, name)) for name in occurring}
        return Curves(f"{title}: each class against the rest", curves)
    return build(inputs.one_class(scores, truth, positive))
