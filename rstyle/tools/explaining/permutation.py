"""`importance` and `varImpPlot`."""

from typing import Any, Unpack

import numpy as np
import pandas as pd
from pandas.api.types import is_list_like

from rstyle.base.arguments import checked, flag, whole
from rstyle.base.memory import require_memory
from rstyle.base.random import stream
from rstyle.design.row_arguments import per_row_value
from rstyle.parallel.mapping import parallel_map
from rstyle.plots.parameters import PlotOptions
from rstyle.resample.measures import MEASURES
from rstyle.tools.explaining.inputs import (
    Inputs,
    class_position,
    inputs_of,
    replayed,
    require_supervised,
    shuffled,
)
from rstyle.tools.explaining.scoring import Scorer, row_weights

REPEATS = 5


@checked
def importance(
    x: Any,
    type: int | None = None,
    class_: Any = None,
    scale: bool = True,
    *,
    data: Any = None,
    truth: Any = None,
    measure: str | None = None,
    nrep: int | None = None,
    weights: Any = None,
    cl: Any = None,
    verb: Any = None,
) -> Any:
    """How much worse a fit predicts when each of its inputs is shuffled.

    The table has a row for each input: the mean loss as `importance`, and its `sd` over the
    shuffles. Its `attrs` hold the `measure`, and as `baseline` the score with nothing shuffled.
    A forest gives its own measures instead, as in R, unless one of `data` to `weights` is passed.

    Args:
        x: A fitted regression or classifier.
        type: For a forest's own measures, 1 for the rise in out-of-bag error when the predictor is
            shuffled, which needs `importance=True` in the fit; 2 for the fall in impurity from its
            splits. By default, all that the fit has.
        class_: With `type=1`, the class whose error is meant.
        scale: Whether to divide the measures of type 1 by their standard errors.
        data: The rows to score, best held out. By default, the fitted rows. Those that lack a
            response or a prediction are left out.
        truth: The response, or its column's name, where the fit has no formula to find it by.
        measure: "mse" (the default for numbers), "rmse", "mae", "R2" or "deviance" (the default
            for classes); for classes also "misclassification", "auc" or "brier".
        nrep: How many times to shuffle; by default 5. The shuffles follow `set_seed`.
        weights: A weight for each row, or a column's name. By default, all count alike.
        cl: A cluster. By default the work shares this machine's cores. The result is the same.
        verb: Whether to show progress. By default, only when it takes a while.

    Example:
        >>> from rstyle import *
        >>> seats = data("Carseats")
        >>> fit = lm("Sales ~ poly(Price, 2) + ShelveLoc + Urban", data=seats[:300])
        >>> which_min(importance(fit, data=seats[300:]).importance)
        'Urban'
        >>> forest = randomForest("log(Salary) ~ .", data=data("Hitters"), importance=True)
        >>> list(importance(forest).columns)
        ['%IncMSE', 'IncNodePurity']
    """
    require_supervised(x)
    if is_list_like(type):
        raise TypeError("Pass the rows by name, as data=.")
    asks_to_shuffle = any(each is not None for each in (data, truth, measure, nrep, weights))
    if hasattr(x, "own_importance") and not asks_to_shuffle:
        if class_ is None:
            return x.own_importance(type, None, scale)
        position = class_position("class_", class_, x)
        return x.own_importance(type, x.classes.present[position], scale)
    if type is not None or class_ is not None or not flag("scale", scale):
        raise ValueError(
            "type, class_ and scale choose among a forest's own measures. To score shuffled "
            "rows, leave them out and choose a measure=."
        )
    nrep = REPEATS if nrep is None else whole("nrep", nrep, 1, 10**4)
    left = x.blueprint.response
    if truth is not None and left is not None and left.kind != "name":
        raise ValueError(f"Leave out truth=: the fit computes {x.record.y_name} from data.")
    new = replayed(x, data, "data")
    response = per_row_value("truth", truth, len(new.index), new.table)
    response = x.observed(data) if response is None else response
    scorer = Scorer.of(x, response, row_weights("weights", weights, new), measure)
    table = _by_shuffling(inputs_of(x, new, scorer.rows), scorer, nrep, cl, verb)
    table.attrs["rows"] = "fitted" if data is None else "given"
    return table


def _by_shuffling(inputs: Inputs, scorer: Scorer, nrep: int, cl: Any, verb: Any) -> pd.DataFrame:
    if not np.isfinite(baseline := scorer(inputs.predict({}))):
        raise ValueError(
            f"{scorer.measure} is not defined on these rows, whose response may have only one "
            "value, or an infinite one."
        )
    require_memory(8 * nrep * inputs.size, f"{nrep:,} shuffles", "Pass a smaller nrep.")
    # Every input gets the same shuffles, so that its figure does not depend on the others.
    orders = [stream().indices(inputs.size, inputs.size) for _ in range(nrep)]
    scores = parallel_map(
        _shuffled_scores,
        range(len(inputs.names)),
        shared=(inputs, scorer, orders),
        cl=cl,
        verb=verb,
        description="importance",
    )
    after = np.reshape(scores, (-1, nrep))
    is_gain = MEASURES[scorer.measure].higher_is_better
    losses = pd.DataFrame(baseline - after if is_gain else after - baseline, inputs.names)
    table = pd.DataFrame({"importance": losses.mean(axis=1), "sd": losses.std(axis=1)})
    table.attrs = {"measure": scorer.measure, "baseline": baseline}
    return table


def _shuffled_scores(shared: tuple[Inputs, Scorer, list[np.ndarray]], at: int) -> list[float]:
    inputs, scorer, orders = shared
    column = inputs.column(at)
    return [scorer(inputs.predict({at: shuffled(column, order)})) for order in orders]


def varImpPlot(
    x: Any,
    sort: bool = True,
    n_var: int = 30,
    type: int | None = None,
    class_: Any = None,
    scale: bool = True,
    *,
    data: Any = None,
    truth: Any = None,
    measure: str | None = None,
    nrep: int | None = None,
    weights: Any = None,
    cl: Any = None,
    verb: Any = None,
    **options: Unpack[PlotOptions],
) -> Any:
    """Draw a dot chart of `importance`, with bars of one sd each way, and return the axes.

    A forest's own overall measures get a panel each.

    Args:
        x: A fitted regression or classifier, or the table that `importance` made by shuffling.
        sort: Whether the most important inputs come first.
        n_var: How many inputs to show, if sorted.
        type: As in `importance`.
        class_: As in `importance`.
        scale: As in `importance`.
        data: As in `importance`.
        truth: As in `importance`.
        measure: As in `importance`.
        nrep: As in `importance`.
        weights: As in `importance`.
        cl: As in `importance`.
        verb: As in `importance`.
        **options: `main`, `xlab`, `xlim`, `col`, `ax` and the like.

    Example:
        >>> from rstyle import *
        >>> fgl = data("fgl")
        >>> varImpPlot(lda("type ~ .", data=fgl[::2]), data=fgl[1::2], measure="auc").get_xlabel()
        'Fall in auc when shuffled'
        >>> varImpPlot(randomForest("type ~ .", data=fgl)).get_xlabel()
        'MeanDecreaseGini'
    """
    from rstyle.plots.trees_curves import draw_dot_charts

    if is_list_like(sort):
        raise TypeError("Pass the rows by name, as data=.")
    sort, n_var = flag("sort", sort), whole("n_var", n_var, 1)
    scoring = {"data": data, "truth": truth, "measure": measure, "nrep": nrep, "weights": weights}
    if not (isinstance(table := x, pd.DataFrame) and "measure" in table.attrs):
        table = importance(x, type, class_, scale, **scoring, cl=cl, verb=verb)
    elif any(each is not None for each in (type, class_, *scoring.values())):
        raise ValueError("x is a finished table. To measure it another way, pass the fit.")
    if "measure" not in table.attrs:
        own = [values for _, values in pd.DataFrame(table).iloc[:, -2:].items()]
        return draw_dot_charts([each.nlargest(n_var) if sort else each for each in own], options)
    name = table.attrs["measure"]
    label = f"{'Fall' if MEASURES[name].higher_is_better else 'Rise'} in {name} when shuffled"
    label += ", on the fitted rows" if table.attrs["rows"] == "fitted" else ""
    table = table.nlargest(n_var, "importance") if sort else table
    return draw_dot_charts([table["importance"].rename(label)], options, table["sd"].to_numpy())
