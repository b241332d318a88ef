"""`python -m tests.saved.damage SEED COUNT` alters saved files, checksums too, and uses them.

Errors are expected. A crash, a hang, or an index that only a bounds check would catch is a fault:
run it with NUMBA_BOUNDSCHECK=1 and a NUMBA_CACHE_DIR of its own to see the last.
"""

import contextlib
import faulthandler
import io
import json
import random
import sys
import tempfile
import warnings
import zipfile
from pathlib import Path

import numpy as np

import rstyle
from tests.saved.cases import ABOUT_ROWS, CASES, table

NUMBERS = [-1, 0, 1, 2, 3, 7, 100, 2**31 - 1, -(2**31)]
SECONDS = 60


def members(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def write(path, content):
    with zipfile.ZipFile(path, "w") as archive:
        for name, data in content.items():
            archive.writestr(name, data)


def as_bytes(array):
    np.save(stream := io.BytesIO(), array)
    return stream.getvalue()


def _changed_array(data, rng):
    array = np.load(io.BytesIO(data))
    if array.size and rng.random() < 0.7:
        odd = [np.nan, np.inf, -np.inf] * (array.dtype.kind == "f")
        value = np.array(rng.choice(NUMBERS + odd)).astype(array.dtype)
        array.flat[rng.randrange(array.size)] = value
        return as_bytes(array)
    retyped = array.astype(rng.choice(["i1", "u4", "i8", "f4", "f8", "?"]))
    others = [array[:-1], array[..., :-1], array[:0], array.T, array[None], np.r_[array, array]]
    return as_bytes(rng.choice([retyped, *others]))


def _places(value):
    for key, each in value.items() if isinstance(value, dict) else enumerate(value):
        yield value, key
        if isinstance(each, dict | list):
            yield from _places(each)


def _changed_document(data, rng):
    document = json.loads(data)
    places = list(_places(document["objects"]))
    (holder, key), (other, other_key) = rng.choice(places), rng.choice(places)
    if rng.random() < 0.15:
        del holder[key]
    elif isinstance(holder[key], int):
        holder[key] = rng.choice([*NUMBERS, holder[key] + 1, holder[key] - 1, not holder[key]])
    else:
        holder[key] = json.loads(json.dumps(rng.choice([other[other_key], None, [], "", 0.5])))
    return json.dumps(document)


def _use(case, fit, new):
    uses = [repr, lambda fit: case.predict(fit, new), rstyle.coef, rstyle.predict]
    for use in uses:
        try:
            use(fit)
        except IndexError as problem:
            assert str(problem) != "index is out of bounds", "A kernel left its array."
        except Exception:
            pass


def run(seed, count, paths, scratch):
    """How many of the changed files were refused, and how many loaded."""
    rng, new, refused = random.Random(seed), table(40, seed=2), 0
    new.loc[new.index[::7], ["a", "f"]] = None
    for turn in range(count):
        faulthandler.dump_traceback_later(SECONDS, exit=True)
        content = members(path := paths[turn % len(paths)])
        name = "fit.json" if rng.random() < 0.4 else rng.choice(sorted(content))
        content[name] = (_changed_document if name == "fit.json" else _changed_array)(
            content[name], rng
        )
        write(scratch, content)
        try:
            fit = rstyle.load_fit(scratch)
        except ValueError:
            refused += 1
        else:
            _use((CASES | ABOUT_ROWS)[path.stem], fit, new)
    faulthandler.cancel_dump_traceback_later()
    return refused, count - refused


if __name__ == "__main__":
    faulthandler.enable()
    warnings.simplefilter("ignore")
    with contextlib.suppress(ImportError, ValueError):  # Only Linux has such a cap.
        import resource

        resource.setrlimit(resource.RLIMIT_AS, (4 * 10**9, 4 * 10**9))
    files = sorted(Path(__file__).parent.glob(f"*/{(sys.argv[3:] or ['*'])[0]}.rstyle"))
    with tempfile.TemporaryDirectory() as folder:
        print(*run(int(sys.argv[1]), int(sys.argv[2]), files, Path(folder, "changed")))
