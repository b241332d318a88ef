"""Comparing a run of numbers with a bound at once, for the neighbour searches.

numba has no vector types, and LLVM does not turn a loop of comparisons into one bit mask.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.cpython.unsafe.numbers import trailing_zeros
from numba.extending import intrinsic

__all__ = ["LANES", "mask_at_most", "trailing_zeros"]

LANES = 32


@intrinsic
def mask_at_most(context: Any, matrix: Any, row: Any, column: Any, bound: Any) -> Any:
    """A bit for each of `matrix[row, column : column + LANES] <= bound`, in vector instructions."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        array = context.make_array(matrix)(context, builder, arguments[0])
        offset = builder.mul(arguments[1], builder.extract_value(array.shape, 1))
        first = builder.gep(array.data, [builder.add(offset, arguments[2])])
        vector = ir.VectorType(arguments[3].type, LANES)
        values = builder.load(builder.bitcast(first, vector.as_pointer()), align=4)
        bounds = ir.Constant(vector, None)
        for lane in range(LANES):
            bounds = builder.insert_element(bounds, arguments[3], ir.IntType(32)(lane))
        within = builder.fcmp_ordered("<=", values, bounds)
        return builder.zext(builder.bitcast(within, ir.IntType(LANES)), ir.IntType(64))

    return types.uint64(matrix, types.intp, types.intp, matrix.dtype), generate
