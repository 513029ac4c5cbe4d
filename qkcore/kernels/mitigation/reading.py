"""Means with their errors, as each mitigation passes them to the next."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np

from qkcore.execution.estimate import Estimate


@dataclass(frozen=True)
class Reading:
    """The errors are functions, so that callers who need none pay for none."""

    mean: np.ndarray
    variance: Callable[[], np.ndarray]
    """For error bars: never 0 by chance, and with the error of any calibration."""
    scatter: Callable[[], np.ndarray]
    """An unbiased estimate of the variance from each mean's own shots."""

    @classmethod
    def of(cls, estimate: Estimate) -> Self:
        return cls(estimate.mean, estimate.variance, estimate.scatter)


def weighted_sum(weights: np.ndarray, readings: list[Reading]) -> Reading:
    """Of independent readings."""
    if len(readings) == 1:
        return readings[0]

    def error(kind: str) -> np.ndarray:
        return np.tensordot(weights**2, [getattr(reading, kind)() for reading in readings], 1)

    # Summed term by term, because a matrix product would round differently in different batches.
    mean = np.sum([weight * reading.mean for weight, reading in zip(weights, readings, strict=True)], axis=0)
    return Reading(mean, partial(error, "variance"), partial(error, "scatter"))
