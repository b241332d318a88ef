"""Squared distances from a point to a block of centres at once, for k-means.

LLVM will not vectorise across a short run of centres by itself. numba's cache misses edits here:
after one, delete the `__pycache__` of solvers/clusters/.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

BLOCK = 16


@intrinsic
def block_distances(context: Any, point: Any, blocks: Any, block: Any, out: Any) -> Any:
    """Write the distances to the columns of `blocks[block]` into that block's part of `out`.

    `blocks` is blocks × coordinates × BLOCK. Each sum adds the coordinates in order and fuses
    nothing, so it is the plain loop's, bit for bit.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        values, centres, results = (
            context.make_array(signature.args[at])(context, builder, arguments[at])
            for at in (0, 1, 3)
        )
        vector = ir.VectorType(ir.DoubleType(), BLOCK)
        width = builder.extract_value(centres.shape, 1)
        first = builder.mul(arguments[2], width)
        total = cgutils.alloca_once_value(builder, ir.Constant(vector, None))
        with cgutils.for_range(builder, width) as loop:
            value = builder.load(builder.gep(values.data, [loop.index]))
            place = _vector_at(builder, centres, builder.add(first, loop.index))
            gap = builder.fsub(_repeated(builder, value), builder.load(place, align=8))
            builder.store(builder.fadd(builder.load(total), builder.fmul(gap, gap)), total)
        builder.store(builder.load(total), _vector_at(builder, results, arguments[2]), align=8)
        return context.get_dummy_value()

    return types.none(point, blocks, types.intp, out), generate


@intrinsic
def products_below(context: Any, values: Any, weights: Any, block: Any, bound: Any) -> Any:
    """A bit for each of a block's `values * weights <= bound`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        arrays = (
            context.make_array(signature.args[at])(context, builder, arguments[at]) for at in (0, 1)
        )
        factors = [builder.load(_vector_at(builder, a, arguments[2]), align=8) for a in arrays]
        below = builder.fcmp_ordered("<=", builder.fmul(*factors), _repeated(builder, arguments[3]))
        return builder.zext(builder.bitcast(below, ir.IntType(BLOCK)), ir.IntType(64))

    return types.int64(values, weights, types.intp, types.float64), generate


def _vector_at(builder: Any, array: Any, block: Any) -> Any:
    first = builder.gep(array.data, [builder.mul(block, block.type(BLOCK))])
    return builder.bitcast(first, ir.VectorType(ir.DoubleType(), BLOCK).as_pointer())


def _repeated(builder: Any, value: Any) -> Any:
    vector = ir.Constant(ir.VectorType(value.type, BLOCK), None)
    for lane in range(BLOCK):
        vector = builder.insert_element(vector, value, ir.IntType(32)(lane))
    return vector
