"""R's objects as a file stores them, before they are given Python types."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

NA_INTEGER = -(2**31)
# Among doubles, NA is the NaN whose lower half is this number.
NA_PAYLOAD = 1954
NA_DOUBLE = float(np.uint64(0x7FF8 << 48 | NA_PAYLOAD).view(float))


@dataclass(frozen=True)
class Unconverted:
    """Stands for an R object that is not data, such as a function."""

    kind: str

    def __repr__(self) -> str:
        return f"<R {self.kind}, which has no Python form>"


@dataclass(slots=True)
class RObject:
    """`kind` is R's `typeof`, or words for something that has no `values`.

    `values` is an array for an atomic vector, with R's own NA for integers and logicals; a list of
    objects for a list; and the text of a name.
    """

    kind: str
    values: Any = None
    attributes: dict[str, "RObject"] = field(default_factory=dict)

    def plain(self, attribute: str) -> list[Any]:
        """The values of an attribute that is an atomic vector; none if it is absent."""
        values = getattr(self.attributes.get(attribute), "values", None)
        return values.tolist() if isinstance(values, np.ndarray) else []

    def inherits(self, name: str) -> bool:
        return name in self.plain("class")
