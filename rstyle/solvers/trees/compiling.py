"""How the tree kernels are compiled."""

from pathlib import Path
from typing import Any

import numpy as np

from rstyle.jit.linking import LinkedKernels

_kernels = LinkedKernels(Path(__file__).parent, private=True, no_rewrites=True)
entry, inner, inlined = _kernels.entry, _kernels.inner, _kernels.inlined

# In a kernel, `int` would leave an unsigned integer unsigned.
as_int: Any = np.int64
