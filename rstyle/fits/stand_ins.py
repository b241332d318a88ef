"""What a loaded fit has in place of the things that its file does not hold."""

from dataclasses import dataclass
from typing import Any, NoReturn

from rstyle.base.errors import FormulaError

# This key among a call's outside variables says that they are the only ones that it may see. No
# formula can spell it, and every refit inherits it with the variables.
SEALED = ""
_USES = (
    "array iter getitem setitem contains bool float int index neg abs invert eq ne lt le gt ge "
    "add sub mul truediv floordiv pow matmul radd rsub rmul rtruediv rfloordiv rpow rmatmul"
)


class LeftOutError(ValueError):
    def __init__(self, message: str = "") -> None:
        super().__init__(
            message
            or "This call needs the training rows, which were left out when the fit was saved. "
            "Save it with keep_data=True."
        )


@dataclass(frozen=True, eq=False, repr=False)
class LeftOut:
    """Values of the training rows that were not saved. Any use but of their shape is an error."""

    shape: tuple[int, ...]

    @property
    def ndim(self) -> int:
        return len(self.shape)

    def __len__(self) -> int:
        return self.shape[0] if self.shape else self._refuse()

    def __repr__(self) -> str:
        return "<left out of the saved fit: save it with keep_data=True>"

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):  # Libraries probe for these.
            raise AttributeError(name)
        self._refuse()

    def _refuse(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise LeftOutError


for _use in _USES.split():
    setattr(LeftOut, f"__{_use}__", LeftOut._refuse)


@dataclass(frozen=True, eq=False)
class NamedFunction:
    """A function that a file only names. As one of a formula's variables, it counts as absent."""

    name: str
    # Whether it is rstyle's function of that name.
    is_ours: bool = False
    # What the printed call shows.
    label: str = ""

    @property
    def __name__(self) -> str:
        return self.label or self.name

    def __call__(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise FormulaError(
            f"A loaded fit cannot see your function {self.name!r}. Pass it to load_fit, as "
            f'functions={{"{self.name}": ...}}.'
        )


class SealedVariables(dict[str, Any]):
    """These answer for every name, so that a formula never goes on to the caller's variables."""

    def __contains__(self, name: object) -> bool:
        return True

    def __missing__(self, name: str) -> NamedFunction:
        return NamedFunction(name)
