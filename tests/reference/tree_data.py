"""The data sets of the tree references, as tree_data.R builds them, and R's recorded answers."""

import json
from pathlib import Path

import numpy as np
import pandas as pd

from rstyle import data

FOLDER = Path(__file__).parent


def reference(topic):
    return json.loads((FOLDER / f"{topic}.json").read_text())["cases"]


def with_holes(frame):
    rows = np.arange(1, len(frame) + 1)
    holed = {
        name: frame[name].mask((rows * (j + 2) + j * j) % 23 < 2)
        for j, name in enumerate(frame.columns[1:], 2)
    }
    return frame.assign(**holed)


def load_data(name):
    if name.endswith("_holes"):
        return with_holes(load_data(name.removesuffix("_holes")))
    if name == "air":
        return pd.read_csv(FOLDER / "tree_airquality.csv")
    if name == "hitters":
        kept = ["Salary", "Years", "Hits", "RBI", "Walks", "PutOuts", "CHits", "League", "Division"]
        return data("Hitters")[kept]
    if name == "glass":
        return data("fgl").iloc[:, [9, *range(9)]]
    if name in ("credit", "spam"):
        return data(name)
    frame = data("Carseats")
    if name == "high":
        frame.insert(0, "High", pd.Categorical(np.where(frame.pop("Sales") > 8, "Yes", "No")))
    if name == "levels":
        frame["Education"] = pd.Categorical(frame.Education)
        frame["Age"] = pd.Categorical(frame.Age // 3)
        frame["ShelveLoc"] = pd.Categorical(frame.ShelveLoc, ["Bad", "Medium", "Good"], True)
    return frame


def case_weights(frame):
    return 0.5 + np.arange(1, len(frame) + 1) % 4 * 0.75


def new_rows(frame):
    return with_holes(frame.iloc[::7])


def arguments(case, frame):
    """A case's arguments under their Python names."""
    given = {name.replace(".", "_"): value for name, value in (case["args"] or {}).items()}
    return {**given, "weights": case_weights(frame)} if case["weighted"] else given


def numbers(values):
    """R's numbers, among which NA and the infinities are text."""
    return np.array(
        np.where(np.array(values, object) == "NA", "nan", np.array(values, object)), float
    )


def words(text):
    """A printout's lines, without regard to spaces at their ends or to blank lines."""
    lines = text.splitlines() if isinstance(text, str) else text
    return [line.rstrip() for line in lines if line.strip()]
