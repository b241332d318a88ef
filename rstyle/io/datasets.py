"""The data sets that ship with the package. data/README.md has their origins."""

import pandas as pd

from rstyle.base.arguments import checked
from rstyle.base.errors import listing, suggestion
from rstyle.io.shipped import shipped

NO_YES = ["No", "Yes"]
FACTOR_LEVELS = {
    "credit": {
        "history": ["good", "poor", "terrible"],
        "purpose": ["newcar", "usedcar", "goods/repair", "edu", "biz"],
        "foreign": ["foreign", "german"],
        "rent": ["FALSE", "TRUE"],
    },
    "fgl": {"type": ["WinF", "WinNF", "Veh", "Con", "Tabl", "Head"]},
    "spam": {"type": ["nonspam", "spam"]},
    "Carseats": {"ShelveLoc": ["Bad", "Good", "Medium"], "Urban": NO_YES, "US": NO_YES},
    "Smarket": {"Direction": ["Down", "Up"]},
    "Hitters": {"League": ["A", "N"], "Division": ["E", "W"], "NewLeague": ["A", "N"]},
    "Auto": {},
    "Boston": {},
    "Default": {"default": NO_YES, "student": NO_YES},
    "USArrests": {},
}
WITH_ROW_NAMES = ("Auto", "USArrests")


@checked
def data(name: str | None = None) -> pd.DataFrame:
    """A fresh copy of a data set. Unlike R's, this returns it: write `fgl = data("fgl")`.

    Args:
        name: "credit", "fgl", "spam", "Carseats", "Smarket", "Hitters", "Auto", "Boston",
            "Default" or "USArrests". With none, a list.

    Example:
        >>> from rstyle import *
        >>> data("fgl").shape
        (214, 10)
        >>> int(data().loc["credit", "rows"])
        1000
    """
    if name is None:
        shapes = {name: data(name).shape for name in FACTOR_LEVELS}
        return pd.DataFrame(shapes, index=["rows", "columns"]).T
    if name not in FACTOR_LEVELS:
        raise ValueError(
            f"There is no data set {name!r}.{suggestion(name, FACTOR_LEVELS)} "
            f"The data sets are {listing(FACTOR_LEVELS)}."
        )
    factors = {column: pd.CategoricalDtype(order) for column, order in FACTOR_LEVELS[name].items()}
    index_col = 0 if name in WITH_ROW_NAMES else None
    frame = pd.read_csv(shipped("data") / f"{name}.csv", dtype=factors, index_col=index_col)
    if name == "Auto":  # ISLR leaves out five incomplete cars, but keeps their names as levels.
        levels = sorted(frame["name"].unique(), key=lambda car: car.replace("-", " "))
        return frame.astype({"name": pd.CategoricalDtype(levels)}).dropna()
    return frame
