"""R's statistical modelling in Python, with formulas.

Start with `from rstyle import *`, then `vignette()` for worked examples.
"""

import lazy_loader

# __init__.pyi lists the public names once, for this loader and for editors.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
