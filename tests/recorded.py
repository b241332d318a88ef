"""R's recorded answers."""

import json
from pathlib import Path

import pandas as pd

FOLDER = Path(__file__).parent / "reference"


def answers(name):
    return json.loads((FOLDER / f"{name}.json").read_text(encoding="utf-8"))


def frame(name):
    return pd.read_csv(FOLDER / name)
