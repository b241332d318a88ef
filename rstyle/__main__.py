"""`python -m rstyle [FOLDER]` runs the classification lecture's analyses.

`python -m rstyle --compile` compiles every kernel, so that no first call has to.
"""

import argparse
from pathlib import Path


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="python -m rstyle",
        description="Run the credit and glass analyses: print the tables and save the figures.",
    )
    parser.add_argument(
        "folder", nargs="?", default="figures", help="where the figures go (default: ./figures)"
    )
    parser.add_argument(
        "--compile",
        action="store_true",
        help="run no analysis, but compile every solver now, so that no first call has to",
    )
    arguments = parser.parse_args()
    if arguments.compile:
        from rstyle.precompile import compile_all

        compile_all()
        return

    folder = Path(arguments.folder).absolute()
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        parser.error(f"cannot make the folder {folder}: {error.strerror}")

    import matplotlib

    from rstyle import demo

    matplotlib.use("Agg")
    demo.run(folder)


if __name__ == "__main__":
    main()
