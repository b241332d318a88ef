"""From numba's typed code to LLVM's in few instructions, for kernels with no reference counts.

Each instruction is a Python object, then text, then work for LLVM, and numba spends 150 on a slice
and 100 on a loop. The commonest forms are written here in brief. All others are left to numba.
"""

from collections import Counter
from collections.abc import Iterator
from functools import partial
from typing import Any

from numba import types
from numba.core import cgutils, ir, ir_utils, lowering


class BriefLowering(lowering.Lower):
    def init(self) -> None:
        super().init()
        assigned = {
            label: [statement.target.name for statement in block.find_insts(ir.Assign)]
            for label, block in self.blocks.items()
        }
        times = Counter(name for names in assigned.values() for name in names)
        # What only the first block assigns, such as an argument, needs no place on the stack.
        self._singly_assigned_vars |= {name for name in assigned[self.firstblk] if times[name] == 1}
        self.counting = set(map(id, self._counting_steps()))

    def storevar(self, value: Any, name: str, argidx: int | None = None) -> None:
        if name in self._singly_assigned_vars and not self._disable_sroa_like_opt:
            self._blk_local_varmap[name] = value
        else:
            self.builder.store(value, self.getvar(name))

    def lower_expr(self, kind: Any, expression: Any) -> Any:
        """The steps of a `for` loop."""
        builder, step = self.builder, expression.op
        if step in ("pair_first", "pair_second"):
            pair = self.loadvar(expression.value.name)
            return builder.extract_value(pair, int(step == "pair_second"))
        if id(expression) not in self.counting:
            return super().lower_expr(kind, expression)
        # A range begins (start, stop), and its iterator (the counter's address, stop).
        source = self.loadvar(expression.value.name)
        first, second = builder.extract_value(source, 0), builder.extract_value(source, 1)
        if step == "getiter":
            counter = cgutils.alloca_once_value(builder, first)
            fields = (counter, second)
        else:
            now = builder.load(first)
            builder.store(builder.add(now, now.type(1), flags=["nsw"]), first)
            fields = (now, builder.icmp_signed("<", now, second))
        result = self.context.get_constant_null(kind)
        return builder.insert_value(builder.insert_value(result, fields[0], 0), fields[1], 1)

    def _counting_steps(self) -> Iterator[Any]:
        """The start and the step of each `for _ in range(...)` that counts int64 up by one."""
        source: Any = partial(ir_utils.guard, ir_utils.get_definition, self.func_ir)
        for block in self.blocks.values():
            for step in block.find_exprs("iternext"):
                start = source(step.value)
                call: Any = source(start.value) if getattr(start, "op", "") == "getiter" else None
                if (
                    getattr(call, "op", "") == "call"
                    and getattr(self.typeof(call.func.name), "typing_key", None) is range
                    and self.typeof(start.value.name) == types.range_state64_type
                    and len(self.fndesc.calltypes[call].args) < 3
                ):
                    yield from (start, step)

    def lower_getitem(self, kind: Any, expr: Any, array: Any, index: Any, signature: Any) -> Any:
        whole = self.typeof(array.name)
        if _is_contiguous(whole, 1) and self.typeof(index.name) == types.slice2_type:
            item = self._slice(array, index)
        elif (address := self._address(array, index)) is not None:
            item = self.context.unpack_value(self.builder, whole.dtype, address)
        else:
            return super().lower_getitem(kind, expr, array, index, signature)
        return self.context.cast(self.builder, item, signature.return_type, kind)

    def lower_setitem(self, array: Any, index: Any, value: Any, signature: Any) -> None:
        if (address := self._address(array, index)) is None:
            super().lower_setitem(array, index, value, signature)
        else:
            kind = self.typeof(array.name).dtype
            self.context.pack_value(self.builder, kind, self._cast_var(value, kind), address)

    def _address(self, array: Any, index: Any) -> Any:
        """Of `array[index]`, if that is one element of a contiguous array, and otherwise None."""
        builder, index_kind = self.builder, self.typeof(index.name)
        several = isinstance(index_kind, types.BaseTuple)
        kinds = list(index_kind) if several else [index_kind]
        if not (
            _is_contiguous(self.typeof(array.name), len(kinds))
            and all(isinstance(kind, types.Integer) for kind in kinds)
            and not self.context.enable_boundscheck
        ):
            return None
        fields, field = self.loadvar(array.name), self._field_numbers(array)
        places, offset = self.loadvar(index.name), None
        for axis, kind in enumerate(kinds):
            place = builder.extract_value(places, axis) if several else places
            place = self.context.cast(builder, place, kind, types.intp)
            length = builder.extract_value(fields, [field("shape"), axis])
            place = self._from_start(place, length) if kind.signed else place
            offset = builder.add(builder.mul(offset, length), place) if axis else place
        return builder.gep(builder.extract_value(fields, field("data")), [offset])

    def _slice(self, array: Any, index: Any) -> Any:
        builder, view, field = self.builder, self.loadvar(array.name), self._field_numbers(array)
        length = builder.extract_value(view, [field("shape"), 0])

        def clamped(end: int, least: Any) -> Any:
            place = self._from_start(builder.extract_value(self.loadvar(index.name), end), length)
            place = builder.select(builder.icmp_signed("<", place, least), least, place)
            return builder.select(builder.icmp_signed(">", place, length), length, place)

        start = clamped(0, length.type(0))
        count = builder.sub(clamped(1, start), start)
        data = builder.gep(builder.extract_value(view, field("data")), [start])
        view = builder.insert_value(view, data, field("data"))
        view = builder.insert_value(view, count, field("nitems"))
        return builder.insert_value(view, count, [field("shape"), 0])

    def _from_start(self, place: Any, length: Any) -> Any:
        negative = self.builder.icmp_signed("<", place, place.type(0))
        return self.builder.select(negative, self.builder.add(place, length), place)

    def _field_numbers(self, array: Any) -> Any:
        return self.context.data_model_manager[self.typeof(array.name)].get_field_position


def _is_contiguous(kind: Any, axes: int) -> bool:
    return type(kind) is types.Array and (kind.layout, kind.aligned, kind.ndim) == ("C", True, axes)
