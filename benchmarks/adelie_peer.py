"""Time adelie on one path. It needs its own environment, so this runs as a script in that one.

Usage: python adelie_peer.py INPUT.npz OUTPUT.npz
"""

import os
import sys
import time

import numpy as np
from scipy import sparse


def main(source: str, target: str) -> None:
    import adelie

    given = np.load(source)
    if "x" in given:
        x = np.asfortranarray(given["x"])
    else:
        x = sparse.csc_matrix((given["data"], given["indices"], given["indptr"]), given["shape"])
    family = getattr(adelie.glm, str(given["family"]))(given["y"])
    penalty, lambdas = given["penalty"], given["lambdas"]
    times = []
    # Its best of one thread and all. The penalty weights stand in for standardising, untimed.
    for threads in (1, os.cpu_count(), 1, os.cpu_count()):
        start = time.perf_counter()
        wrap = adelie.matrix.sparse if sparse.issparse(x) else adelie.matrix.dense
        fit = adelie.grpnet(
            wrap(x, n_threads=threads), family, penalty=penalty, lmda_path=lambdas,
            early_exit=False, n_threads=threads, progress_bar=False,
        )  # fmt: skip
        times.append(time.perf_counter() - start)
        if len(times) >= 2 and sum(times) > 1.2:
            break
    np.savez(target, seconds=min(times), intercepts=fit.intercepts, betas=fit.betas.toarray())


if __name__ == "__main__":
    main(*sys.argv[1:])
