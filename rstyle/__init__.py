"""R's statistical modelling in Python, with formulas.

Start with `from rstyle import *`, then `vignette()` for worked examples.
"""

import lazy_loader

from rstyle.interactive import advice as _advice

__version__ = "0.2.0"

# __init__.pyi lists the public names once, for this loader and for editors.
_load, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
_advice.advise_in_ipython(__all__)


def __getattr__(name: str) -> object:
    if name not in __all__:
        raise AttributeError(_advice.no_such_name(name, __all__), name=name)
    globals()[name] = _load(name)
    return globals()[name]
