"""Time pyreadr on one file. It needs its own environment, so this runs as a script in that one.

Usage: python pyreadr_peer.py FILE
"""

import sys
import timeit


def main(file: str) -> None:
    import pyreadr

    print(min(timeit.repeat(lambda: pyreadr.read_r(file), number=1, repeat=3)))


if __name__ == "__main__":
    main(*sys.argv[1:])
