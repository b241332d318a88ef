"""lm's correct digits beside R's, on NIST's linear cases. The truth is from rational arithmetic."""

import json
import math
from fractions import Fraction
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from rstyle import coef, lm, summary

CASES = json.loads((Path(__file__).parents[1] / "reference" / "nist.json").read_text())["cases"]
rational = np.vectorize(Fraction, otypes=[object])


def recorded(name, field):
    return np.array([float.fromhex(text) for text in CASES[name][field]])


def problem(name):
    y = recorded(name, "y")
    return recorded(name, "x").reshape(len(y), -1), y, CASES[name]["intercept"]


@cache
def truth(name):
    x, y, intercept = problem(name)
    x, y = rational(np.column_stack([np.ones((len(y), int(intercept))), x])), rational(y)
    width = x.shape[1]
    table = np.column_stack([x.T @ x, rational(np.eye(width))])
    for k in range(width):
        pivot = table[k] / table[k, k]
        table = table - np.outer(table[:, k], pivot)
        table[k] = pivot
    beta = table[:, width:] @ (x.T @ y)
    squares = sum((y - x @ beta) ** 2)
    variance = squares / (len(y) - width)
    return {
        "coef": beta,
        "errors": [math.sqrt(variance * each) for each in table[:, width:].diagonal()],
        "sigma": [math.sqrt(variance)],
        "r_squared": [1 - squares / sum((y - intercept * sum(y) / len(y)) ** 2)],
    }


def digits(found, exact):
    """NIST's log relative error, for the worst entry. Where the truth is 0 it is absolute."""
    errors = [
        abs(Fraction(a) - Fraction(b)) / (abs(b) or 1) for a, b in zip(found, exact, strict=True)
    ]
    return -math.log10(max(*errors, 1e-15))


def results(name):
    x, y, intercept = problem(name)
    frame = pd.DataFrame(x).add_prefix("x").assign(y=y)
    tol = 1e-12 if name == "like_Filip" else 1e-7  # As R needs, to keep the tenth power.
    fit = lm("y ~ ." if intercept else "y ~ . - 1", frame, tol=tol)
    found = summary(fit)
    return {
        "coef": coef(fit),
        "errors": coef(found)["Std. Error"],
        "sigma": [found.sigma],
        "r_squared": [found.r_squared],
    }


@pytest.mark.parametrize("name", CASES)
def test_within_one_digit_of_r(name):
    for field, found in results(name).items():
        exact = truth(name)[field]
        assert digits(found, exact) >= digits(recorded(name, field), exact) - 1, field


@pytest.mark.parametrize("name", ["Wampler1", "Wampler5", "Longley", "like_Pontius"])
def test_many_weighted_rows_keep_the_coefficients_digits(name):
    """Copies of the rows change nothing, but take the route for large data."""
    x, y, _ = problem(name)
    copies = 300_000 // len(y)
    weights = np.repeat(np.arange(copies) % 3, len(y))
    fit = lm(np.tile(x, (copies, 1)), np.tile(y, copies), weights=weights)
    exact = truth(name)["coef"]
    assert digits(coef(fit), exact) >= digits(recorded(name, "many"), exact) - 1
