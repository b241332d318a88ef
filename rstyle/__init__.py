"""R's statistical modelling in Python, with formulas.

Start with `from rstyle import *`, then `vignette()` for worked examples.
"""

import gc as _gc

import lazy_loader

from rstyle.base import spelling as _spelling

# __init__.pyi lists the public names once, for this loader and for editors.
_load, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
_spelling.advise_in_ipython(__all__)


def __getattr__(name: str) -> object:
    if name not in __all__:
        advice = "" if name.startswith("_") else _spelling.name_advice(name, __all__)
        raise AttributeError(f"rstyle has no {name!r}.{advice}")
    globals()[name] = _load_uncollected(name)
    return globals()[name]


def _load_uncollected(name: str) -> object:
    """Imports make many objects and little garbage. Searching them takes a tenth of start-up."""
    if not _gc.isenabled() or _gc.get_freeze_count():  # The caller manages the collector.
        return _load(name)
    _gc.disable()
    try:
        return _load(name)
    finally:
        # This moves them to the oldest generation unsearched. They can still be collected.
        _gc.freeze()
        _gc.unfreeze()
        _gc.enable()
