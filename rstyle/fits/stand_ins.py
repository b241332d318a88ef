"""What a loaded fit has in place of the things that its file does not hold."""

from dataclasses import dataclass
from typing import Any, NoReturn

from rstyle.base.errors import FormulaError
from rstyle.base.refusing import Refusing

# This key among a call's outside variables says that they are the only ones that it may see. No
# formula can spell it, and every refit inherits it with the variables.
SEALED = ""


class LeftOutError(ValueError):
    def __init__(self, message: str = "") -> None:
        super().__init__(
            message
            or "This call needs the training rows, which were left out when the fit was saved. "
            "Save it with keep_data=True."
        )


@dataclass(frozen=True, eq=False, repr=False)
class LeftOut(Refusing):
    """Values of the training rows that were not saved. Any use but of their shape is an error."""

    shape: tuple[int, ...]

    @property
    def ndim(self) -> int:
        return len(self.shape)

    def __len__(self) -> int:
        return self.shape[0] if self.shape else self.refuse()

    def __repr__(self) -> str:
        return "<left out of the saved fit: save it with keep_data=True>"

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):  # Libraries probe for these.
            raise AttributeError(name)
        self.refuse()

    def refuse(self, *args: Any) -> NoReturn:
        raise LeftOutError

    __bool__ = __eq__ = refuse
    __hash__ = object.__hash__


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
