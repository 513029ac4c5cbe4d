"""Binomial draws in which each entry has a random stream of its own, keyed by content.

NumPy's generators are sequential, so with them an entry would depend on the rest of the batch.
"""

import math

import numpy as np
from numba import njit

from qkcore.execution import keys

_mix = njit(inline="always")(keys.mix)
_STEP = np.uint64(0x9E3779B97F4A7C15)
_GRID = 2.0**40


@njit(inline="always")
def _uniform(state: np.uint64) -> float:
    return (np.int64(_mix(state) >> np.uint64(12)) + 0.5) * 2.0**-52


@njit(inline="always", error_model="numpy")
def _by_inversion(n: int, p: float, state: np.uint64) -> float:
    u, odds = _uniform(state), p / (1 - p)
    if u <= 1 - n * p:  # At most P(0), which spares most small entries the exponential.
        return 0.0
    mass, k = math.exp(n * math.log1p(-p)), 0.0
    while u > mass > 0 and k < n:
        u -= mass
        k += 1
        mass *= odds * (n - k + 1) / k
    return k


@njit(inline="always", error_model="numpy")
def _by_rejection(n: int, p: float, state: np.uint64) -> float:
    """Hörmann's transformed rejection with squeeze (BTRS, 1993), valid for n·p ≥ 10."""
    spread = math.sqrt(n * p * (1 - p))
    b = 1.15 + 2.53 * spread
    a = -0.0873 + 0.0248 * b + 0.01 * p
    while True:
        u, v = _uniform(state) - 0.5, _uniform(state + _STEP)
        state += _STEP + _STEP
        margin = 0.5 - abs(u)
        k = np.floor((2 * a / margin + b) * u + n * p + 0.5)
        if k < 0 or k > n:
            continue
        if margin >= 0.07 and v <= 0.92 - 4.2 / b:
            return k
        mode = np.floor((n + 1) * p)
        height = (
            math.lgamma(mode + 1) + math.lgamma(n - mode + 1) - math.lgamma(k + 1) - math.lgamma(n - k + 1)
        )
        if math.log(v * (2.83 + 5.1 / b) * spread / (a / margin**2 + b)) <= height + (k - mode) * math.log(
            p / (1 - p)
        ):
            return k


@njit(cache=True, nogil=True, error_model="numpy")
def draw_means(
    means: np.ndarray, low: float, shots: int, row_keys: np.ndarray, column_keys: np.ndarray, symmetric: bool
) -> None:
    """Replace the exact means of observables worth `low` or 1 by their means over `shots` draws."""
    for i in range(means.shape[0]):
        for j in range(i if symmetric else 0, means.shape[1]):
            # Rounding keeps the last bits, which differ between routes, from choosing the branch.
            p = np.rint((means[i, j] - low) / (1 - low) * _GRID) / _GRID
            rare = max(min(p, 1 - p), 0.0)
            state = _mix(row_keys[i] + column_keys[j])
            hits = (
                _by_inversion(shots, rare, state) if shots * rare < 15 else _by_rejection(shots, rare, state)
            )
            means[i, j] = low + (1 - low) * ((shots - hits if p > 0.5 else hits) / shots)
    if symmetric:
        for start in range(0, means.shape[0], 32):
            for i in range(start, means.shape[0]):
                for j in range(start, min(start + 32, i)):
                    means[i, j] = means[j, i]
