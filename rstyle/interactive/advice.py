"""Advice for code that is spelt as in R."""

import re
import sys
import traceback
from collections.abc import Collection
from pathlib import Path
from typing import Any

from rstyle.base.errors import PACKAGE_FOLDER, name_advice
from rstyle.base.r_names import whereabouts

# What a line that Python cannot parse may contain, and the way to write it.
_R_SYNTAX = {
    r"[\w)]\s*~": 'A formula goes in quotes: "y ~ x".',
    r"\w\$\w": "For R's x$name, write x.name.",
    r"\.lambda\b|\blambda[.=]": "lambda is a keyword. Write lambda_, lambda_min or lambda_1se.",
    r"\.class\b": "class is a keyword. Write class_.",
    r"[(,]\s*\w+(\.\w+)+\s*=(?!=)": "Dots in R's argument names become underscores: n_trees=.",
    r"\.\d[a-z]": "Dots in R's field names become underscores: seg_1se.",
}


def no_such_name(name: str, functions: Collection[str]) -> str:
    known = whereabouts(name)
    return f"rstyle has no {name!r}.{f' {known}' if known else name_advice(name, functions)}"


def error_advice(error: BaseException | None, functions: Collection[str]) -> str | None:
    """How to write the line that failed, if it failed by being R."""
    if isinstance(error, SyntaxError):
        code = re.sub(r"""(["']).*?\1|#.*""", "", error.text or "")
        return next((advice for r, advice in _R_SYNTAX.items() if re.search(r, code)), None)
    if not isinstance(error, NameError | AttributeError) or error.__traceback__ is None:
        return None
    frames = traceback.extract_tb(error.__traceback__)
    users = [frame for frame in frames if PACKAGE_FOLDER not in Path(frame.filename).parents]
    line = users[-1].line or ""
    for dotted in re.findall(r"\w+(?:\.\w+)+", line):
        if error.name in dotted.split(".") and (ours := dotted.replace(".", "_")) in functions:
            return f"For R's {dotted}, write {ours}."
        if error.name in dotted.split(".") and (advice := whereabouts(dotted)):
            return advice
    if isinstance(error, NameError) and (advice := whereabouts(error.name or "")):
        return advice
    if isinstance(error, NameError) and f"data({error.name})" in line:
        return f'For R\'s data({error.name}), write {error.name} = data("{error.name}").'
    if isinstance(error, NameError) and line.startswith(f"{error.name} <-"):
        return "For R's <-, write =."
    return None


def advise_in_ipython(functions: Collection[str]) -> None:
    """Print advice under a failed cell. `set.seed(1)` fails before any code of ours can see it."""
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None

    def advise(result: Any) -> None:
        error = result and (result.error_before_exec or result.error_in_exec)
        if advice := error_advice(error, functions):
            print(f"rstyle: {advice}", file=sys.stderr)

    if shell is not None:
        shell.events.register("post_run_cell", advise)
