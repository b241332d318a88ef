"""A call's `contrasts=`, matched to the variables of its model."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from rstyle.base.contrasts import own_contrasts
from rstyle.base.errors import FormulaError, suggestion
from rstyle.base.scopes import ABSENT
from rstyle.design import context
from rstyle.design.contrasts import C
from rstyle.design.sources import Table
from rstyle.design.syntax import Node, deparse, parse
from rstyle.design.variables import Variable


def choose_contrasts(
    chosen: Mapping[str, Any], variables: Mapping[str, Variable], data: Table
) -> None:
    """Give the variables their chosen contrasts, in place of any that they carry."""
    for key, contr in chosen.items():
        node = _node(str(key), data)
        variable = variables.get(key) or variables.get(deparse(node))
        if variable is None:
            _require_left_out(key, node, variables, data)
        elif variable.kind not in ("factor", "logical"):
            raise TypeError(f"contrasts= names {key!r}, which is not a factor. Use factor().")
        else:
            empty = pd.Categorical([], variable.levels, variable.ordered)
            # As in R, a matrix is used as it is here, however few columns it has.
            width = np.shape(contr)[1] if np.ndim(contr) == 2 else None
            try:
                variable.contrasts = own_contrasts(C(empty, contr, width))
            except ValueError as problem:
                raise ValueError(f"Cannot use contrasts= for {key!r}. {problem}") from None


def _node(key: str, data: Table) -> Node:
    try:
        return Node("name", key, 0) if key in data else parse(key)
    except FormulaError:
        return Node("name", key, 0)


def _require_left_out(key: str, node: Node, variables: Mapping[str, Variable], data: Table) -> None:
    """A variable that the model lacks is fine, since `update` and `step` take terms out."""
    for label, variable in variables.items():
        is_inside = any(deparse(part) == deparse(node) for part in variable.node.walk())
        if is_inside and variable.kind == "factor":
            raise ValueError(f"contrasts= names {key!r}, but the model's variable is {label!r}.")
    names = [part.text for part in node.walk() if part.kind == "name"][:1]
    if not any(name in data or context.current().find(name) is not ABSENT for name in names):
        raise ValueError(
            f"contrasts= names {key!r}, which is not a variable." + suggestion(key, variables)
        )
