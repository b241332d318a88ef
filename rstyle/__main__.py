"""`python -m rstyle [FOLDER]` runs the classification lecture's analyses."""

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
    folder = Path(parser.parse_args().folder).absolute()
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
