"""Time glum and pyfixest on one model. They need their own environment, so this runs in that one.

Usage: python levels_peer.py INPUT.npz FAMILY
"""

import json
import sys
import timeit

import numpy as np
import pandas as pd

if __name__ == "__main__":
    import glum
    import pyfixest

    frame, family = pd.DataFrame(dict(np.load(sys.argv[1]))), sys.argv[2]
    frame = frame.astype({"f": "category", "g": "category"})
    x = frame.drop(columns="y")

    def by_glum() -> object:
        model = glum.GeneralizedLinearRegressor(family=family, alpha=0, drop_first=True)
        return model.fit(x, frame.y)

    def by_pyfixest() -> object:
        if family == "gaussian":
            return pyfixest.feols("y ~ a + b | f + g", frame)
        return pyfixest.feglm("y ~ a + b | f + g", frame, family="logit")

    # glum's square matrix of every level would take minutes beyond this.
    has_glum = len(frame.f.cat.categories) <= 5000
    calls = {"pyfixest": by_pyfixest} | ({"glum": by_glum} if has_glum else {})
    slopes = by_pyfixest().coef().tolist()
    seconds = {name: min(timeit.repeat(call, number=1, repeat=4)) for name, call in calls.items()}
    print(json.dumps({"seconds": seconds, "slopes": slopes}))
