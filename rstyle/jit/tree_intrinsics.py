"""The one instruction that the tree grower needs and numba does not emit."""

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
