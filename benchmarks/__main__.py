"""Run the benchmark and print its table: `python -m benchmarks [group ...]`."""

import argparse
import importlib
import os
import pkgutil
from pathlib import Path

from benchmarks import cases
from benchmarks.harness import Measured, Row

HEADER = (
    "| Case | rstyle (s) | Peers (s) | Ratio | Target | Peak (MB) | Accuracy and notes |\n"
    "|---|--:|---|--:|---|--:|---|"
)


def memory_cell(ours: Measured) -> str:
    peak = f"{ours.peak_bytes / 1e6:.1f}" if ours.peak_bytes else ""
    if not ours.allowed_bytes:
        return peak
    verdict = "of" if ours.peak_bytes <= ours.allowed_bytes else "**over**"
    return f"{peak} {verdict} {ours.allowed_bytes / 1e6:.1f}"


def table_line(row: Row) -> str:
    peers = [f"{name} {seconds:.3g}" for name, seconds in row.peers.items()]
    peers += [f"({name} {seconds:.3g})" for name, seconds in row.beside.items()]
    target = ""
    if row.target is not None:
        target = f"{row.target:g}× " + ("met" if row.ratio >= row.target else "**missed**")
    cells = [
        row.case,
        f"{row.ours.seconds:.3g}",
        ", ".join(peers),
        f"{row.ratio:.2f}×" if row.peers else "",
        target,
        memory_cell(row.ours),
        row.note if row.accurate else f"**inaccurate**: {row.note}",
    ]
    return "| " + " | ".join(cells) + " |"


def main() -> None:
    groups = [module.name for module in pkgutil.iter_modules(cases.__path__)]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("groups", nargs="*", default=groups, help=", ".join(groups))
    parser.add_argument("--only", default="", help="run the cases whose key contains this text")
    parser.add_argument("--data", help="the folder with hockey.rda, we8there.rda, congress109.rda")
    parser.add_argument("--rscript", help="the Rscript that has the R peers")
    parser.add_argument("--adelie", help="the python of an environment that has adelie")
    parser.add_argument("--pyreadr", help="the python of an environment that has pyreadr")
    parser.add_argument("--glum", help="the python of an environment that has glum and pyfixest")
    arguments = parser.parse_args()
    for option in ("data", "rscript", "adelie", "pyreadr", "glum"):
        if value := getattr(arguments, option):
            os.environ[f"RSTYLE_BENCH_{option.upper()}"] = str(Path(value).absolute())
    print(HEADER)
    accurate = True
    for group in arguments.groups:
        for key, case in importlib.import_module(f"benchmarks.cases.{group}").CASES.items():
            for row in case() if arguments.only in key else ():
                accurate &= row.accurate
                print(table_line(row), flush=True)
    raise SystemExit(0 if accurate else 1)


if __name__ == "__main__":
    main()
