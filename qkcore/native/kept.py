"""Keeps the states of the last long right side, since a model's support vectors come with each new row."""

from dataclasses import replace

import numpy as np

from qkcore.native.device import Array
from qkcore.native.overlaps import Factor

MAX_BYTES = 2**28
_LONGER = 8

_kept: tuple[object, np.ndarray, list[Array]] | None = None


def keeping_right(
    way: object, factors: list[Factor], left: np.ndarray, right: np.ndarray, budget: int
) -> list[Factor]:
    """The factors, with their right states if those are worth keeping. `way` made them, and is their key."""
    global _kept
    size = len(right) * sum(factor.source.row_bytes for factor in factors) + right.nbytes
    scratch = max((factor.source.least_scratch for factor in factors), default=0)
    if len(right) < _LONGER * len(left) or size > min(MAX_BYTES, (budget - scratch) // 4):
        return factors
    kept = _kept
    if kept is None or kept[0] is not way or not np.array_equal(kept[1], right):
        kept = _kept = None  # Freed before the next is loaded.
        kept = _kept = way, right.copy(), [factor.source.load(right, budget - size) for factor in factors]
    return [replace(factor, right=states) for factor, states in zip(factors, kept[2], strict=True)]
