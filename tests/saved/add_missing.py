"""`python -m tests.saved.add_missing` saves each case that has no file in the current format.

It never replaces a file: those of released formats stand for the files that users have.
"""

import json
import sys
from pathlib import Path

import pandas as pd

from rstyle import save_fit
from rstyle.tools.saving.table import FORMAT
from tests.saved.cases import ABOUT_ROWS, CASES, table

HERE = Path(__file__).parent


def add_missing(folder):
    folder.mkdir(exist_ok=True)
    if not (rows := folder / "new.json").exists():
        new = table(6, seed=1)
        rows.write_text(new.to_json(orient="split", date_format="iso", double_precision=15))
    for name, case in (CASES | ABOUT_ROWS).items():
        if not (path := folder / f"{name}.rstyle").exists():
            fit = case.fitted(table())
            save_fit(fit, path, keep_data=name in ("terms", "split", "pruned-tree"))
            predicted = case.numbers(fit, new_rows(folder)).tolist()
            path.with_suffix(".json").write_text(json.dumps(predicted) + "\n")
            print("Added", path)


def new_rows(folder):
    rows = pd.DataFrame(**json.loads((folder / "new.json").read_text()))
    return rows.assign(day=pd.to_datetime(rows["day"], utc=True))


if __name__ == "__main__":
    add_missing(Path(sys.argv[1]) if sys.argv[1:] else HERE / f"format{FORMAT}")
