"""How the tree kernels are compiled. None of them allocates memory."""

from rstyle.base.kernels import kernel

# Without reference counts, handing arrays from one kernel to the next costs nothing.
outer = kernel(_nrt=False, no_rewrites=True)
# For kernels that only other kernels call.
inner = kernel(_nrt=False, no_rewrites=True, no_cpython_wrapper=True)
inlined = kernel(_nrt=False, no_rewrites=True, no_cpython_wrapper=True, forceinline=True)
