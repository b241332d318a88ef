"""Binomial draws from uniforms, by the published algorithm that R's help page names.

Kachitvichyanukul and Schmeiser (1988), "Binomial random variate generation", Communications of the
ACM 31: inversion for small means, and BTPE (triangle, parallelogram, exponential tails) otherwise.
"""

import math

import numpy as np

from rstyle.jit.kernels import kernel

LEAST_MEAN_FOR_REJECTION = 30
# Inversion starts again past this count, which rounding alone can reach.
LONGEST_SEARCH = 110
REJECTED = -1


@kernel()
def fill(
    uniforms: np.ndarray, drawn: np.ndarray, filled: int, sizes: np.ndarray, probs: np.ndarray
) -> tuple[int, int]:
    """Go on filling `drawn` until the uniforms run out. Gives how many are filled, and used."""
    used = 0
    while filled < len(drawn):
        n, p = sizes[filled], min(probs[filled], 1 - probs[filled])
        needed = 1 if n * p < LEAST_MEAN_FOR_REJECTION else 2
        if used + needed > len(uniforms):
            break
        if needed == 1:
            count = _inverted(n, p, uniforms[used])
        else:
            count = _proposed(n, p, uniforms[used], uniforms[used + 1])
        used += needed
        if count != REJECTED:
            drawn[filled] = n - count if probs[filled] > 0.5 else count
            filled += 1
    return filled, used


@kernel()
def _inverted(n: float, p: float, u: float) -> int:
    odds, mass = p / (1 - p), (1 - p) ** n
    for count in range(LONGEST_SEARCH + 2):
        if u < mass:
            return count
        u -= mass
        mass *= odds * (n + 1) / (count + 1) - odds
    return REJECTED


@kernel()
def _proposed(n: float, p: float, u: float, v: float) -> int:
    """One attempt. `u` picks a region under the envelope and a place in it, and `v` a height."""
    q, peak = 1 - p, n * p + p
    mode = int(peak)
    triangle = int(2.195 * math.sqrt(n * p * q) - 4.6 * q) + 0.5
    middle = mode + 0.5
    left, right = middle - triangle, middle + triangle
    height = 0.134 + 20.5 / (15.3 + mode)
    slope = (peak - left) / (peak - left * p)
    left_rate = slope * (1 + slope / 2)
    slope = (right - peak) / (right * q)
    right_rate = slope * (1 + slope / 2)
    body = triangle * (1 + 2 * height)
    with_left_tail = body + height / left_rate
    u *= with_left_tail + height / right_rate
    if u <= triangle:
        return int(middle - triangle * v + u)
    if u <= body:
        x = left + (u - triangle) / height
        v = v * height + 1 - abs(middle - x) / triangle
    elif u <= with_left_tail:
        x = left + math.log(v) / left_rate
        v *= (u - body) * left_rate
    else:
        x = right - math.log(v) / right_rate
        v *= (u - with_left_tail) * right_rate
    count = int(x)
    is_possible = 0 <= count <= n and 0 < v <= 1
    return count if is_possible and math.log(v) <= _log_ratio(n, p, mode, count) else REJECTED


@kernel()
def _log_ratio(n: float, p: float, mode: int, count: int) -> float:
    """The logarithm of the mass at `count` over that at the mode."""
    q, distance, variance = 1 - p, abs(count - mode), n * p * (1 - p)
    if distance <= 20 or distance >= variance / 2 - 1:
        ways = math.lgamma(mode + 1) + math.lgamma(n - mode + 1)
        ways -= math.lgamma(count + 1) + math.lgamma(n - count + 1)
        return ways + (count - mode) * math.log(p / q)
    # The paper's use of Stirling's series, kept term for term so that the same draws pass.
    a, b, c, d = count + 1.0, mode + 1.0, n + 1 - mode, n + 1 - count
    ratio = (mode + 0.5) * math.log(b / a) + (n - mode + 0.5) * math.log(c / d)
    ratio += (count - mode) * math.log(d * p / (a * q))
    for z in (a, b, c, d):
        ratio += (13860 - (462 - (132 - (99 - 140 / z**2) / z**2) / z**2) / z**2) / z / 166320
    return ratio
