"""An estimator class for each model, since scikit-learn reads parameters from `__init__`."""

import functools
import inspect
from collections.abc import Callable, Iterable
from typing import Any

from rstyle.base.arguments import refuse_unknown
from rstyle.fits.per_row import ALWAYS_PER_ROW, WEIGHTS
from rstyle.tools.scikit.abilities import Abilities, input_names
from rstyle.tools.scikit.estimators import Classifier, Regressor, Transformer, Weighted

BASES = {"classifier": Classifier, "regressor": Regressor, "transformer": Transformer}
# Rows are scikit-learn's to choose, and a cluster cannot be cloned.
NOT_PARAMETERS = ("data", "subset", "na_action", "xtest", "ytest", "cl", *ALWAYS_PER_ROW)


def defaults_of(model: Callable[..., Any]) -> dict[str, Any]:
    left_out = (*input_names(model), *NOT_PARAMETERS)
    return {
        name: None if parameter.default is parameter.empty else parameter.default
        for name, parameter in inspect.signature(model).parameters.items()
        if name not in left_out
    } | {"random_state": None}


def check_parameters(model: Callable[..., Any], names: Iterable[str]) -> None:
    known = defaults_of(model)
    for name in names:
        if name not in known and name in inspect.signature(model).parameters:
            raise TypeError(
                f"{name} cannot be a parameter of an estimator. Pass the rows to fit(X, y), "
                "weights as its sample_weight, an offset in the formula, and workers as n_jobs."
            )
    refuse_unknown(model.__name__, names, known)


@functools.cache
def estimator_class(model: Callable[..., Any], abilities: Abilities) -> type:
    defaults = defaults_of(model)

    def __init__(self: Any, **arguments: Any) -> None:
        refuse_unknown(model.__name__, arguments, defaults)
        vars(self).update(defaults | arguments)

    def __reduce__(self: Any) -> tuple[Any, ...]:
        # No module holds the class, so a pickle says how to make it.
        return _blank, (model, abilities), self.__getstate__()

    slot = inspect.Parameter
    parameters = [slot(name, slot.KEYWORD_ONLY, default=value) for name, value in defaults.items()]
    own = slot("self", slot.POSITIONAL_OR_KEYWORD)
    vars(__init__)["__signature__"] = inspect.Signature([own, *parameters])
    taken = inspect.signature(model).parameters
    weights = next((name for name in WEIGHTS if name in taken), None)
    members = {
        "__init__": __init__,
        "__reduce__": __reduce__,
        "__module__": __name__,
        "__doc__": f"`{model.__name__}` as a {abilities.kind}; see `as_sklearn`.",
        "_model": staticmethod(model),
        "_abilities": abilities,
        "_defaults": defaults,
        "_weights": weights,
    }
    bases = (*([Weighted] if weights else []), BASES[abilities.kind])
    return type(f"{model.__name__}_{abilities.kind}", bases, members)


def _blank(model: Callable[..., Any], abilities: Abilities) -> Any:
    return estimator_class(model, abilities)()
