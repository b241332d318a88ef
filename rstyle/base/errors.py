"""The wording of errors and warnings."""

import difflib
import re
import sys
import warnings
from collections.abc import Collection, Iterable
from pathlib import Path
from types import FrameType

PACKAGE_FOLDER = Path(__file__).parent.parent
INSIDE_PACKAGE = str(PACKAGE_FOLDER / "_")[:-1]


class FormulaError(ValueError):
    """A formula that cannot be parsed or evaluated. The message points at the place."""


def listing(items: Iterable[object], limit: int = 6) -> str:
    """`'a', 'b' and 3 more`, short however many items there are."""
    texts = [repr(str(item)) if isinstance(item, str) else str(item) for item in items]
    if len(texts) > limit:
        return f"{', '.join(texts[:limit])} and {len(texts) - limit:,} more"
    return ", ".join(texts)


def counted(count: int, noun: str) -> str:
    """`1 row`, `1,000 rows`."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def closest(name: object, options: Iterable[object]) -> str | None:
    """The option that `name` was probably meant to be. Case, dots and underscores don't count."""
    by_letters = {_letters(option): str(option) for option in options}
    letters = _letters(name)
    # One more letter makes another word of a very short one: bs is no slip for abs.
    matches = difflib.get_close_matches(letters, by_letters, 1, 0.8 if len(letters) > 2 else 1)
    # In a short word, two swapped letters leave too little in common.
    matches = matches or [word for word in by_letters if sorted(word) == sorted(letters)]
    return by_letters[matches[0]] if matches else None


def suggestion(name: object, options: Iterable[object]) -> str:
    """` Did you mean 'x'?`, or nothing."""
    match = closest(name, options)
    return f" Did you mean {match!r}?" if match else ""


def name_advice(name: str, known: Collection[str]) -> str:
    """` Did you mean …?`, or nothing. R's `seg.min` reaches us as `seg`, so beginnings count."""
    begun = [option for option in known if option.startswith(name + "_")]
    return f" Did you mean {' or '.join(map(repr, begun))}?" if begun else suggestion(name, known)


def _letters(name: object) -> str:
    return re.sub(r"[._ ]", "", str(name)).lower()


def user_frame() -> tuple[FrameType, int]:
    """The nearest calling frame outside this package, and its distance from our caller."""
    frame, distance = sys._getframe(1), 0
    while frame.f_back is not None and frame.f_code.co_filename.startswith(INSIDE_PACKAGE):
        frame, distance = frame.f_back, distance + 1
    return frame, distance


def warn(message: str) -> None:
    """Warn at the user's line, not ours."""
    warnings.warn(message, UserWarning, stacklevel=user_frame()[1] + 1)
