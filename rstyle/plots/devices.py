"""Plots to files: `pdf`, `png` and `dev_off`."""

import atexit
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rstyle.base.arguments import choice, flag, number, refuse_unknown
from rstyle.base.errors import warn
from rstyle.plots.pages import Device, devices
from rstyle.plots.palette import color

PDF_COSMETICS = (
    *("title", "fonts", "version", "paper", "encoding", "fg", "pagecentre", "colormodel"),
    *("useDingbats", "useKerning", "fillOddEven", "compress"),
)
PAGE_NUMBER = re.compile(r"%\d*d")
PER_INCH = {"in": 1.0, "cm": 2.54, "mm": 25.4}
MAX_INCHES = 200
MAX_PIXELS = 32_767


@dataclass(eq=False, kw_only=True)
class FileDevice(Device):
    # None discards the pages, as R's pdf(NULL) does.
    path: Path | None
    format: str
    dpi: float = 72
    is_one_file: bool = False

    def write(self) -> None:
        from matplotlib.backends.backend_pdf import PdfPages

        if self.path is None:
            return
        if not self.pages:
            warn(f"Nothing was plotted, so {self.path.name} was not written.")
        elif self.is_one_file:
            with PdfPages(self._path_of(self.path, 1)) as book:
                for page in self.pages:
                    book.savefig(page)
        else:
            files = {self._path_of(self.path, n): page for n, page in enumerate(self.pages, 1)}
            for path, page in files.items():
                page.savefig(path, format=self.format, dpi=self.dpi)
            if len(files) < len(self.pages):
                warn(
                    f"{self.path.name} holds only the last of {len(self.pages)} pages. For a file "
                    f"each, name it {self.path.stem}%d{self.path.suffix}."
                )

    @staticmethod
    def _path_of(pattern: Path, page: int) -> Path:
        return pattern.with_name(PAGE_NUMBER.sub(lambda found: found[0] % page, pattern.name))


def _open(file: Any, inches: tuple[float, float], style: dict[str, Any], **kind: Any) -> None:
    path = None if file is None else Path(file).expanduser().absolute()
    if path is not None and not path.parent.is_dir():
        raise FileNotFoundError(f"There is no folder {str(path.parent)!r} to write {path.name} in.")
    for name, length in zip(("width", "height"), inches, strict=True):
        number(f"{name}, in inches,", length, 0, MAX_INCHES, strict=True)
    lasting = {
        "cex": number("pointsize", style.get("pointsize", 12), 0, strict=True) / 12,
        "bg": color(style["bg"]) if "bg" in style else None,
        "family": style.get("family"),
    }
    lasting = {name: value for name, value in lasting.items() if value is not None}
    devices.append(FileDevice(inches, style=lasting, path=path, **kind))


def pdf(
    file: Any = "Rplots.pdf",
    width: float = 7,
    height: float = 7,
    onefile: bool = True,
    **options: Any,
) -> None:
    """Send the plots that follow to a PDF file, a page each, until `dev_off()`.

    As in R, they are not shown, and the file starts with the default `par`.

    Args:
        file: Its path.
        width, height: In inches.
        onefile: False writes a file for each page, with its number for a `%d` in the name.
        **options: `pointsize`, `bg` and `family`. R's others have no effect.

    Example:
        >>> from rstyle import *
        >>> import tempfile
        >>> pdf(f"{tempfile.mkdtemp()}/glass.pdf", width=5, height=4)
        >>> ax = plot("RI ~ Al", data("fgl"))
        >>> dev_off()
    """
    known = ("file", "width", "height", "onefile", "pointsize", "bg", "family", *PDF_COSMETICS)
    refuse_unknown("pdf", options, known)
    _open(file, (width, height), options, format="pdf", is_one_file=flag("onefile", onefile))


def png(
    filename: Any = "Rplot%03d.png",
    width: float = 480,
    height: float = 480,
    units: str = "px",
    pointsize: float = 12,
    bg: Any = "white",
    res: float | None = None,
    **options: Any,
) -> None:
    """Send the plots that follow to PNG files, until `dev_off()`.

    Args:
        filename: Its path. A `%d` in the name stands for the page's number.
        width, height: In `units`.
        units: "px", "in", "cm" or "mm".
        pointsize: The size of text, where 12 is the usual.
        bg: The page's colour.
        res: Pixels per inch; by default 72.
        **options: `family`. R's `type` and `antialias` have no effect.

    Example:
        >>> from rstyle import *
        >>> import tempfile
        >>> png(f"{tempfile.mkdtemp()}/glass.png", width=600, height=400)
        >>> ax = plot("RI ~ Al", data("fgl"))
        >>> dev_off()
    """
    own = ("filename", "width", "height", "units", "pointsize", "bg", "res")
    refuse_unknown("png", options, (*own, "file", "family", "type", "antialias"))
    dpi = 72 if res is None else number("res", res, 1)
    per_inch = PER_INCH.get(choice("units", units, ("px", *PER_INCH)), dpi)
    inches = number("width", width) / per_inch, number("height", height) / per_inch
    if max(inches) * dpi > MAX_PIXELS:
        raise ValueError(
            f"That is {max(inches) * dpi:,.0f} pixels; a side can have {MAX_PIXELS:,}."
        )
    style = {**options, "pointsize": pointsize, "bg": bg}
    _open(options.get("file", filename), inches, style, format="png", dpi=dpi)


def dev_off() -> None:
    """Write the file that `pdf` or `png` began. With none, close the figure and reset `par`.

    Example:
        >>> from rstyle import *
        >>> import tempfile
        >>> pdf(f"{tempfile.mkdtemp()}/two_pages.pdf")
        >>> first, second = plot([3, 1, 2]), plot([1, 2, 3])
        >>> dev_off()
    """
    from matplotlib import pyplot

    if isinstance(device := devices[-1], FileDevice):
        devices.pop()
        device.write()
    else:
        devices[-1] = Device()
        pyplot.close()


@atexit.register
def _write_open_files() -> None:
    """As R does when it quits."""
    while isinstance(devices[-1], FileDevice):
        dev_off()
