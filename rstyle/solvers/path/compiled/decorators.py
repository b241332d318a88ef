"""How the path kernels are compiled."""

from pathlib import Path

from rstyle.base.kernels import REORDER_SUMS
from rstyle.base.linking import LinkedKernels

_kernels = LinkedKernels(Path(__file__).parent, fastmath=REORDER_SUMS)
entry, inner, inlined = _kernels.entry, _kernels.inner, _kernels.inlined
