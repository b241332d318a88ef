"""How the path kernels are compiled."""

from pathlib import Path

from rstyle.jit.kernels import REORDER_SUMS
from rstyle.jit.linking import LinkedKernels
from rstyle.parallel.tasks import core_count

_kernels = LinkedKernels(Path(__file__).parent, assisted=core_count() > 1, fastmath=REORDER_SUMS)
entry, inner, inlined = _kernels.entry, _kernels.inner, _kernels.inlined
