"""R's statistical modelling in Python, with formulas.

Start with `from rstyle import *`, then `vignette()` for worked examples.
"""

import lazy_loader

from rstyle.base.errors import name_advice as _name_advice
from rstyle.interactive.advice import advise_in_ipython as _advise_in_ipython

# __init__.pyi lists the public names once, for this loader and for editors.
_load, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
_advise_in_ipython(__all__)


def __getattr__(name: str) -> object:
    if name not in __all__:
        advice = "" if name.startswith("_") else _name_advice(name, __all__)
        raise AttributeError(f"rstyle has no {name!r}.{advice}")
    globals()[name] = _load(name)
    return globals()[name]
