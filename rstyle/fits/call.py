"""The call that made a fit, kept so that it can be made again."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from numbers import Number
from typing import Any

from rstyle.base.errors import user_frame
from rstyle.base.families import Family
from rstyle.base.text import level_text
from rstyle.design.context import Context, checked_env
from rstyle.fits.snapshots import restored
from rstyle.fits.stand_ins import SEALED, LeftOut, LeftOutError, SealedVariables


@dataclass(frozen=True, repr=False, eq=False)
class Call:
    """A model function and the arguments that it was given, all by name.

    A formula is under "formula" and its data under "data", however the user passed them.
    """

    function: Callable[..., Any]
    # These two hold snapshots. `outside` is what the formula found among the caller's variables.
    arguments: Mapping[str, Any]
    outside: Mapping[str, Any] = field(default_factory=dict)
    # The function's names for its predictors and its response.
    inputs: tuple[str, str] = ("x", "y")

    def argument(self, name: str) -> Any:
        """The value that was given, or None."""
        if isinstance(value := self.arguments.get(name), LeftOut):
            raise LeftOutError(
                f"This call needs the fit's {name}, which was left out when the fit was saved. "
                f"Save it with keep_data=True, or pass {name}= to update()."
            )
        return restored(name, value)

    def variables(self) -> dict[str, Any]:
        found = {name: restored(name, value) for name, value in self.outside.items()}
        return SealedVariables(found) if SEALED in found else found

    def context(self) -> Context:
        """Under this, a formula finds what it found when the call was made."""
        earlier, text = self.variables(), self._text
        contrasts = self.argument("contrasts") or {}
        return Context(user_frame()[0], earlier=earlier, contrasts=contrasts, earlier_text=text)

    @property
    def _text(self) -> str:
        return " ".join(value for value in self.arguments.values() if isinstance(value, str))

    def again(self, **changes: Any) -> Any:
        """The call with some arguments changed. None stands for an argument's default."""
        kept = {name: self.argument(name) for name in self.arguments if name not in changes}
        given = {name: value for name, value in changes.items() if value is not None}
        variables = self.variables()
        if SEALED in self.outside:  # By exact name, so that a formula cannot reach their methods.
            variables.update(checked_env(given.pop("env", None)))
        return self.function(**kept, **given, _earlier=(variables, self._text))

    def __repr__(self) -> str:
        shown = ", ".join(f"{name} = {_text(name, v)}" for name, v in self.arguments.items())
        return f"{self.function.__name__}({shown})"


def _text(name: str, value: Any) -> str:
    if name == "formula" or isinstance(value, Family):
        return " ".join(str(value).split())
    if isinstance(value, str):
        return f'"{value}"'
    return level_text(value) if isinstance(value, Number) else getattr(value, "__name__", "...")
