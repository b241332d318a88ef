"""Eight numbers side by side, for kernels whose loops LLVM does not vectorise by itself.

Two vectors of one kind add, subtract, multiply, divide and compare. LLVM fits them to whatever
registers the processor has.
"""

import operator
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

WIDTH = 8


class Vector(types.Type):
    def __init__(self, number: Any) -> None:
        self.number = number
        super().__init__(f"Vector({number})")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        number = manager.lookup(vector.number).get_value_type()
        super().__init__(manager, vector, ir.VectorType(number, WIDTH))


def _define(operation: Any, on_floats: str | None, on_unsigned: str | None) -> None:
    """Each is the name of a method of llvmlite's builder, or the sign of a comparison."""
    compares = not (on_floats or on_unsigned or "").strip("<>=!")

    @type_callable(operation)
    def typing(context: Any) -> Any:
        def result(left: Any, right: Any) -> Any:
            if isinstance(left, Vector) and left == right:
                return Vector(types.boolean) if compares else left
            return None

        return result

    @lower_builtin(operation, Vector, Vector)
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        if signature.args[0].number == types.float64:
            name, compare = on_floats, builder.fcmp_ordered
        else:
            name, compare = on_unsigned, builder.icmp_unsigned
        return compare(name, *arguments) if compares else getattr(builder, name or "")(*arguments)


_define(operator.add, "fadd", "add")
_define(operator.sub, "fsub", "sub")
_define(operator.mul, "fmul", "mul")
_define(operator.truediv, "fdiv", None)
_define(operator.and_, None, "and_")
_define(operator.rshift, None, "lshr")
_define(operator.gt, ">", ">")
_define(operator.ge, ">=", ">=")
_define(operator.ne, "!=", "!=")


@intrinsic
def each(typing_context: Any, number: Any) -> Any:
    """A vector with `number` in every lane."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector = context.get_value_type(signature.return_type)(None)
        for lane in range(WIDTH):
            vector = builder.insert_element(vector, arguments[0], ir.IntType(32)(lane))
        return vector

    return Vector(number)(number), generate


@intrinsic
def where(typing_context: Any, condition: Any, chosen: Any, other: Any) -> Any:
    """As `np.where`."""
    return chosen(condition, chosen, chosen), lambda _, builder, __, parts: builder.select(*parts)


def _row_pointer(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    start = context.make_array(signature.args[0])(context, builder, arguments[0]).data
    vector = context.get_value_type(Vector(signature.args[0].dtype))
    return builder.gep(builder.bitcast(start, vector.as_pointer()), [arguments[1]])


@intrinsic
def load(typing_context: Any, matrix: Any, row: Any) -> Any:
    """`matrix[row]`, of a contiguous matrix with WIDTH columns."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector = context.get_value_type(signature.return_type)
        return builder.load(
            _row_pointer(context, builder, signature, arguments), align=4, typ=vector
        )

    return Vector(matrix.dtype)(matrix, types.int64), generate


@intrinsic
def store(typing_context: Any, matrix: Any, row: Any, vector: Any) -> Any:
    """`matrix[row] = vector`, for a contiguous matrix with WIDTH columns."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], _row_pointer(context, builder, signature, arguments), align=4)

    return types.void(matrix, types.int64, Vector(matrix.dtype)), generate
