"""How the tree kernels are compiled. None of them allocates memory."""

from typing import Any

import numpy as np

from rstyle.base.kernels import kernel

# Without reference counts, handing arrays from one kernel to the next costs nothing.
outer = kernel(_nrt=False, no_rewrites=True)
# For kernels that only other kernels call.
inner = kernel(_nrt=False, no_rewrites=True, no_cpython_wrapper=True)
inlined = kernel(_nrt=False, no_rewrites=True, no_cpython_wrapper=True, forceinline=True)

# In a kernel, this makes a plain signed integer of an unsigned one, and of a constant, for which
# numba would otherwise compile a callee of its own.
as_int: Any = np.int64
