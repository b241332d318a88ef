"""Read damaged copies of R's files, under a cap on time and memory.

Usage: python -m tests.io.fuzz_rfiles COUNT SEED [FILE ...]

Each copy must give objects that can be printed, or one of the reader's own errors.
"""

import io
import json
import os
import random
import sys
import time
import warnings
from collections import Counter
from pathlib import Path

import numpy as np
import psutil

from rstyle import NamedMatrix, load, readRDS
from rstyle.base.memory import LIMIT_VARIABLE, TooLargeError
from rstyle.io.rfiles.stream import Stream
from tests.recorded import FOLDER

MOST_SECONDS = 2
MOST_BYTES = 2 * 10**9
# Lengths at the edges, and the codes of types.
WORDS = [-(2**31), -2, -1, 10**5, 10**7, 2**31 - 1, 0x7FF00000, *range(27), *range(238, 256)]


def mutated(content, rng):
    content = bytearray(content)
    for _ in range(rng.choice([1, 1, 1, 2, 5])):
        at, size = rng.randrange(len(content) + 1), rng.choice([1, 4, 8, 50])
        way = rng.choices(["bit", "word", "delete", "repeat", "end"], [8, 12, 1, 1, 1])[0]
        if way == "bit":
            content[at : at + 1] = bytes(b ^ 1 << rng.randrange(8) for b in content[at : at + 1])
        elif way == "word":
            at = max(content.find(b"\0\0", at), 0)  # Most such pairs begin an integer.
            content[at : at + 4] = rng.choice(WORDS).to_bytes(4, signed=True)
        elif way == "repeat":
            content[at:at] = content[at : at + size] * rng.choice([1, 1000])
        else:
            del content[at : at + size if way == "delete" else None]
    return bytes(content)


def use(value):
    """Touch what a matrix points to, and show whatever else there is."""
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            use(item)
    elif isinstance(value, NamedMatrix):
        if value.shape[0] < 10**6:
            value.values.T @ value.values.sum(axis=1)
    else:
        repr(value)


def outcome(reader, content, looks):
    start = time.process_time()
    try:
        value = reader(io.BytesIO(content))
    except TooLargeError:
        return "too large"
    except ValueError as error:
        if not any(words in str(error) for words in ("cannot be read", "encoding=", "Read it")):
            raise
        return "refused"
    finally:
        assert time.process_time() - start < MOST_SECONDS
    if looks:
        with np.errstate(all="ignore"):
            use(value)
    return "read"


def main(count, seed, files):
    os.environ[LIMIT_VARIABLE] = "0.2"
    if sys.platform == "linux":  # Other systems do not enforce the cap.
        import resource

        cap = psutil.Process().memory_info().vms + MOST_BYTES
        resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
    warnings.simplefilter("error")
    warnings.simplefilter("ignore", UserWarning)
    rng, tally = random.Random(seed), Counter()
    for number in range(count):
        file = rng.choice(files)
        content = file.read_bytes()
        if rng.random() < 0.9:  # Otherwise the damage is to the compressed bytes.
            content = Stream(content).peek(10**6)
        reader = load if file.suffix == ".rda" else readRDS
        try:
            tally[outcome(reader, mutated(content, rng), looks=number % 3 == 0)] += 1
        except Exception as error:
            tally["failed"] += 1
            print(f"Copy {number}, of {file.name}: {error!r:.200}", file=sys.stderr)
    print(json.dumps(tally))


if __name__ == "__main__":
    given = [Path(name) for name in sys.argv[3:]]
    main(int(sys.argv[1]), int(sys.argv[2]), given or sorted(FOLDER.glob("rfiles*.rd[as]")))
