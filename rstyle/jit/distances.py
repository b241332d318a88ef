"""Distances to a block of centres, or from a tile of rows, at once, for k-means.

LLVM will not keep such short runs in vector registers itself.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

BLOCK, TILE = 16, 64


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


@intrinsic
def rank_centre(context: Any, tile: Any, mean: Any, half: Any, label: Any, best: Any) -> Any:
    """Score each row of a tile as `half - mean @ row`, and bring `best` up to date.

    All is float32. `tile` is coordinates × TILE. `best` is 3 × TILE, and holds each row's least
    score, the next least, and the `label` that had the least.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        rows, centre, results = (
            context.make_array(signature.args[at])(context, builder, arguments[at])
            for at in (0, 1, 4)
        )
        width, fused = builder.extract_value(rows.shape, 0), ["contract"]
        total = cgutils.alloca_once_value(builder, _repeated(builder, arguments[2], TILE))
        with cgutils.for_range(builder, width) as loop:
            value = _repeated(builder, builder.load(builder.gep(centre.data, [loop.index])), TILE)
            column = builder.load(_vector_at(builder, rows, loop.index, TILE), align=4)
            product = builder.fmul(value, column, flags=fused)
            builder.store(builder.fsub(builder.load(total), product, flags=fused), total)
        places = [_vector_at(builder, results, width.type(row), TILE) for row in range(3)]
        least, second, nearest = (builder.load(place, align=4) for place in places)
        score = builder.load(total)
        is_least = builder.fcmp_ordered("<", score, least)
        loser = builder.select(is_least, least, score)
        updated = (
            builder.select(is_least, score, least),
            builder.select(builder.fcmp_ordered("<", loser, second), loser, second),
            builder.select(is_least, _repeated(builder, arguments[3], TILE), nearest),
        )
        for values, place in zip(updated, places, strict=True):
            builder.store(values, place, align=4)
        return context.get_dummy_value()

    return types.none(tile, mean, types.float32, types.float32, best), generate


def _vector_at(builder: Any, array: Any, block: Any, lanes: int = BLOCK) -> Any:
    first = builder.gep(array.data, [builder.mul(block, block.type(lanes))])
    return builder.bitcast(first, ir.VectorType(builder.load(first).type, lanes).as_pointer())


def _repeated(builder: Any, value: Any, lanes: int = BLOCK) -> Any:
    empty = ir.Constant(ir.VectorType(value.type, lanes), None)
    first = builder.insert_element(empty, value, ir.IntType(32)(0))
    return builder.shuffle_vector(
        first, empty, ir.Constant(ir.VectorType(ir.IntType(32), lanes), None)
    )
