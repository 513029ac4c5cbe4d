"""What is known of a sampled matrix's errors, and how their variance depends on an entry's true value."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

_MAX_GAIN = 8.0  # Three-point zero-noise extrapolation multiplies a variance by 5.2.


@dataclass(frozen=True)
class ShotNoise:
    """What is known of the error in a raw matrix."""

    variance: np.ndarray
    """Of each entry, from its counts. It is inflated near the ends of the range, and 0 where exact."""
    shots: int
    low: float | None = None
    """If set, and entries are `independent`, each is the plain mean of `shots` draws worth `low` or 1."""
    unit_diagonal: bool = False
    """Whether the true diagonal is known to be 1."""
    independent: bool = True
    """Whether each entry has shots of its own. A projected kernel's entries share their rows' errors."""


@dataclass(frozen=True)
class VarianceLaw:
    """The variance of an entry, as a function of its true value between `low` and `high`."""

    curve: Callable[[np.ndarray], np.ndarray]
    low: float
    high: float
    observed: np.ndarray
    """An estimate for each entry from its own counts, which is right on average."""

    def __call__(self, values: np.ndarray, margin: np.ndarray) -> np.ndarray:
        """The variance vanishes at the ends, so uncertain values are kept `margin` away from them."""
        margin = np.minimum(margin, (self.high - self.low) / 2)
        return self.curve(np.clip(values, self.low + margin, self.high - margin))


def variance_law(raw: np.ndarray, noise: ShotNoise) -> VarianceLaw:
    if noise.low is None:
        return _fitted_law(raw, noise)
    low, shots = noise.low, noise.shots

    def curve(values: np.ndarray) -> np.ndarray:
        return (values - low) * (1 - values) / shots

    if shots == 1:  # One draw shows no scatter, so take that of a row's draws.
        by_row = curve((raw.sum(axis=1) - raw.diagonal()) / (len(raw) - 1))
        return VarianceLaw(curve, low, 1, np.sqrt(np.outer(by_row, by_row)))
    return VarianceLaw(curve, low, 1, np.maximum(curve(raw), 0) * (shots / (shots - 1)))


def _fitted_law(raw: np.ndarray, noise: ShotNoise) -> VarianceLaw:
    """A mitigation scales and shifts the binomial parabola, so fit one to the error bars."""
    upper = np.triu(np.ones(raw.shape, dtype=bool), 1)
    values, variances, n = raw[upper], noise.variance[upper], noise.shots + 4
    # Error bars hold two pseudo-counts at each end. Left in, they would pass small entries off as noise.
    share = (values.clip(0, 1) * noise.shots + 2) / n
    gain = min(variances.mean() / np.mean(share * (1 - share) / n), _MAX_GAIN)
    variances = variances - min(2 * gain / n**2, variances.min())
    centre, scale = values.mean(), np.ptp(values) + 1e-6
    powers = np.vander((values - centre) / scale, 3)
    parabola = np.linalg.lstsq(powers.T @ powers, powers.T @ variances, rcond=1e-10)[0]
    floor = 0.02 * variances.mean()

    def curve(values: np.ndarray) -> np.ndarray:
        return np.maximum(np.polyval(parabola, (values - centre) / scale), floor)

    return VarianceLaw(curve, values.min(), values.max(), curve(raw.clip(values.min(), values.max())))
