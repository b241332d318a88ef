"""R's plotting characters, as matplotlib's markers."""

import functools
from typing import Any, NamedTuple

from rstyle.base.arguments import whole

# For pch 0 to 25. Two letters are two markers, one over the other.
SHAPES = (
    *("s", "o", "^", "+", "x", "D", "v", "sx", "+x", "D+", "o+", "^v", "s+", "ox", "s^"),
    *("s", "o", "^", "D", "o", "o", "o", "s", "D", "^", "v"),
)
SMALLER = {5: 0.85, 18: 0.7, 20: 0.67, 23: 0.85}
# Points across, at cex=1.
SYMBOL_SIZE = 4.8


class Symbol(NamedTuple):
    marker: Any
    size: float
    # What is inside it: nothing (""), or the colour of "col" or of "bg".
    fill: str
    edge_width: float = 0.8


@functools.cache
def symbol(pch: Any) -> Symbol:
    from matplotlib.markers import MarkerStyle
    from matplotlib.path import Path

    if isinstance(pch, str):
        return _character(pch[:1])
    number = whole("pch", pch, -31, 127)
    if not 0 <= number < len(SHAPES):
        return _character(chr(number) if number > 32 else "")
    size = SYMBOL_SIZE * SMALLER.get(number, 1)
    fill = "" if number < 15 else "col" if number <= 20 else "bg"
    if SHAPES[number] in ("s", "o", "^", "D", "v"):
        return Symbol(SHAPES[number], size, fill)
    parts = [MarkerStyle(shape) for shape in SHAPES[number]]
    paths = [part.get_path().transformed(part.get_transform()) for part in parts]
    return Symbol(Path.make_compound_path(*paths), 1.2 * size, fill)


def _character(letter: str) -> Symbol:
    from matplotlib.textpath import TextPath
    from matplotlib.transforms import Affine2D

    if letter.strip() in ("", "."):
        return Symbol("s", 1.0 if letter == "." else 0.0, "col", 0)
    outline = TextPath((0, 0), letter.replace("$", r"\$"), size=10)
    box = outline.get_extents()
    centred = outline.transformed(Affine2D().translate(*-box.get_points().mean(axis=0)))
    return Symbol(centred, max(box.size), "col", 0)
