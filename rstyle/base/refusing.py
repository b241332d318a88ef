"""The base of objects that stand where a user may expect a value, and that say so when used."""

from typing import NoReturn

ARITHMETIC = ("add", "sub", "mul", "truediv", "floordiv", "pow", "matmul", "mod")
USES_OF_A_VALUE = (
    *ARITHMETIC,
    *(f"r{name}" for name in ARITHMETIC),
    *("neg", "abs", "invert", "round", "float", "int", "index", "lt", "le", "gt", "ge"),
    *("getitem", "setitem", "contains", "iter", "len", "array"),
)


class Refusing:
    """Arithmetic, ordering, indexing and conversion all end in `refuse`."""

    def refuse(self) -> NoReturn:
        raise NotImplementedError


for _use in USES_OF_A_VALUE:
    setattr(Refusing, f"__{_use}__", lambda self, *args, **kwargs: self.refuse())
