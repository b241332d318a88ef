"""How the tree kernels are compiled.

An edit in this folder renews their cache. One to what they take from jit/ or from
path/compiled/families.py does not: after it, delete the `__pycache__` folders here.
"""

from pathlib import Path
from typing import Any

import numpy as np

from rstyle.jit.linking import LinkedKernels

_kernels = LinkedKernels(Path(__file__).parent, private=True, no_rewrites=True)
entry, inner, inlined = _kernels.entry, _kernels.inner, _kernels.inlined

# In a kernel, `int` would leave an unsigned integer unsigned.
as_int: Any = np.int64
