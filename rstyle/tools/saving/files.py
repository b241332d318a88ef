"""`save_fit` and `load_fit`."""

import os
import pkgutil
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from rstyle.base.arguments import checked, flag
from rstyle.base.errors import listing
from rstyle.base.memory import TooLargeError
from rstyle.tools.saving import archive
from rstyle.tools.saving.archive import require
from rstyle.tools.saving.coding import BY_PATH, Decoder, Encoder, path_of
from rstyle.tools.saving.table import FORMAT

SIGNATURE = "rstyle fit"


class NewerFormatError(ValueError):
    pass


@checked
def save_fit(fit: Any, path: str | os.PathLike[str], keep_data: bool = False) -> None:
    """Write a fit to a file of data, which every later version of rstyle can open.

    Args:
        fit: What a model function returned.
        path: The file. One that exists is replaced, but only by a whole new file.
        keep_data: Also store the training rows, for `residuals`, `summary`, `fitted` and the like.
            Printing, `coef`, predicting new rows and `update(fit, data=...)` do not need them.

    Example:
        >>> from rstyle import *
        >>> import tempfile
        >>> path = tempfile.mkdtemp() + "/glass.rstyle"
        >>> save_fit(lm("RI ~ Na + Mg", data=data("fgl")), path)
        >>> nobs(load_fit(path))
        214
    """
    if not _is_model(fit):
        from rstyle.tools.tuning.methods import Deferred  # Slow, and loading never needs it.

        if isinstance(fit, Deferred):
            raise TypeError("knn has no fit to save. Tune knn3, or fit it with the best k.")
        raise TypeError(
            f"save_fit takes the fit of one of rstyle's models, not a {type(fit).__name__}."
        )
    target, encoder = Path(path).expanduser(), Encoder(fit, flag("keep_data", keep_data))
    release = pkgutil.resolve_name("rstyle:__version__")
    document = {"kind": SIGNATURE, "release": release, **encoder.document()}
    # A fit that could not be loaded is refused now, while the user still has it.
    Decoder(encoder.arrays.__getitem__, {}).fit(document)
    archive.write(target, document, encoder.arrays)


@checked
def load_fit(path: str | os.PathLike[str], functions: Any = None) -> Any:
    """Read a fit that `save_fit` wrote. Nothing in the file is run as code.

    Args:
        path: The file.
        functions: Your own functions that the fit uses: a list, or a dict by the name that the
            formula has, such as `{"np.log": np.log}`. A loaded fit can call no others of yours.

    Example:
        >>> from rstyle import *
        >>> import tempfile
        >>> path = tempfile.mkdtemp() + "/glass.rstyle"
        >>> def half(x):
        ...     return x / 2
        >>> save_fit(lm("RI ~ half(Na)", data=data("fgl")), path)
        >>> predict(load_fit(path, functions=[half]), data("fgl")).shape
        (214,)
    """
    given = _by_name(functions)
    with Path(path).expanduser().open("rb") as file:
        try:
            opened = archive.Archive(file)
            document, decoder = opened.document(), Decoder(opened.array, given)
            _require_known_format(document, path)
            fit = decoder.fit(document)
            require(_is_model(fit), "fit")
        except (NewerFormatError, TooLargeError, ImportError):
            raise
        except Exception as problem:  # zipfile, json, numpy and pandas each have their own kinds.
            cause = (str(problem) or type(problem).__name__)[:200].rstrip(".")
            raise ValueError(f"{path} is damaged, or is not from save_fit. ({cause}.)") from problem
    if names := list(decoder.missing):
        raise TypeError(
            f"The fit's formula calls your own {listing(names)}, and a file holds no code. Pass "
            f'functions={{"{names[0]}": {names[0]}{", ..." * (len(names) > 1)}}}.'
        )
    return fit


def _is_model(value: Any) -> bool:
    stored = BY_PATH.get(path_of(type(value)))
    return stored is not None and bool(stored.made_by)


def _by_name(functions: Any) -> dict[str, Callable[..., Any]]:
    if isinstance(functions, Sequence):
        functions = {getattr(each, "__name__", None): each for each in functions}
    given = {} if functions is None else functions
    if not isinstance(given, Mapping) or not all(
        isinstance(name, str) and callable(each) for name, each in given.items()
    ):
        raise TypeError('functions must be a list of functions, or a dict such as {"f": f}.')
    return dict(given)


def _require_known_format(document: Any, path: Any) -> None:
    version = document["format"]
    require(document["kind"] == SIGNATURE and type(version) is int and version >= 1, "heading")
    if version > FORMAT:
        raise NewerFormatError(
            f"{path} has format {version}, from rstyle {document.get('release')!s:.20}, and this "
            f"version reads formats up to {FORMAT}. Upgrade rstyle."
        )
