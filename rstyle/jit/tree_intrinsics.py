"""The vector additions that the tree grower needs and numba does not emit."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic


@intrinsic
def add_item(typing_context: Any, tally: Any, item: Any) -> Any:
    """`tally[:4] += ` the item's first four fields, in one instruction. numba would use four."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        four = ir.VectorType(ir.DoubleType(), 4)
        sums = context.make_array(signature.args[0])(context, builder, arguments[0]).data
        places = [builder.bitcast(start, four.as_pointer()) for start in (sums, arguments[1])]
        before, added = (builder.load(place, align=8, typ=four) for place in places)
        builder.store(builder.fadd(before, added), places[0], align=8)

    return types.void(tally, item), generate


@intrinsic
def add_pair(typing_context: Any, pairs: Any, place: Any, first: Any, second: Any) -> Any:
    """`pairs.reshape(-1, 2)[place] += first, second`, in one instruction."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        two = ir.VectorType(ir.DoubleType(), 2)
        start = context.make_array(signature.args[0])(context, builder, arguments[0]).data
        pair, added = (
            builder.gep(builder.bitcast(start, two.as_pointer()), [arguments[1]]),
            two(None),
        )
        for lane, number in enumerate(arguments[2:]):
            added = builder.insert_element(added, number, ir.IntType(32)(lane))
        builder.store(builder.fadd(builder.load(pair, align=8, typ=two), added), pair, align=8)

    return types.void(pairs, types.int64, types.float64, types.float64), generate
