"""Awkward random data for the tree models: many classes, mostly-zero columns, ties and holes."""

import numpy as np
import pandas as pd


def awkward(random, n, n_classes, holes=0.0, unused_level=False):
    """A frame whose first column is y. With no classes, y is a number."""
    signal = random.normal(size=n)

    def near(noise):
        return signal + noise * random.normal(size=n)

    def binned(values, count):
        return np.searchsorted(np.quantile(values, np.arange(1, count) / count), values)

    levels = list("abcdefg")
    groups = random.permutation(5)[binned(near(1.5), 5)]
    if unused_level:
        groups += groups >= random.integers(6)
    columns = {
        "smooth": near(1).round(4),
        "tied": near(1).round(0),
        "zeros": np.maximum(near(0.7) - 0.6, 0).round(3),
        "rare": np.maximum(-near(0.7) - 1, 0).round(1),
        "dummy": (near(1) > 0.7).astype(float),
        "noise": random.normal(size=n).round(3),
        "group": pd.Categorical.from_codes(groups, levels[: 5 + unused_level]),
        "grade": pd.Categorical.from_codes(binned(near(1.5), 4), levels[:4], ordered=True),
    }
    frame = pd.DataFrame(columns)
    for name in frame.columns[1:] if holes else ():
        frame[name] = frame[name].mask(random.random(n) < holes)
    y = near(0.6)
    if n_classes:
        y = pd.Categorical.from_codes(
            random.permutation(n_classes)[binned(y, n_classes)], [f"c{k}" for k in range(n_classes)]
        )
    frame.insert(0, "y", y)
    return frame
